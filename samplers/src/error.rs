/// Why a model cannot be solved or sampled.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A size or parameter is out of range, or two choices cannot be combined.
    #[error("{0}")]
    Invalid(String),
    /// The posterior (or, for prior draws, the prior) does not integrate to one.
    #[error("improper distribution: {0}")]
    Improper(String),
    /// The model is valid, but floating point could not carry the computation.
    #[error("numerical failure: {0}")]
    Numerical(String),
}

pub type Result<T> = std::result::Result<T, Error>;

pub(crate) fn require_positive(name: &str, value: f64) -> Result<()> {
    if value.is_finite() && value > 0.0 {
        return Ok(());
    }
    Err(Error::Invalid(format!("{name} must be positive and finite, not {value}")))
}
