//! Why a model cannot be stated, solved or sampled. The messages name causes; an interface adds its own advice.

use thiserror::Error;

#[derive(Clone, Debug, PartialEq, Error)]
pub enum Error {
    /// A size or parameter is out of range, or two choices cannot be combined.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The model is valid, but no method here takes it.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// The posterior (or, for prior draws, the prior) does not integrate to one.
    #[error("improper distribution: {0}")]
    Improper(#[from] Improper),
    /// The model is valid, but floating point could not carry the computation.
    #[error("numerical failure: {0}")]
    Numerical(#[from] Numerical),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Indices count from 0, and messages from 1.
#[derive(Clone, Debug, PartialEq, Error)]
pub enum Invalid {
    #[error("{name} must be positive and finite, not {value}")]
    NotPositive { name: &'static str, value: f64 },
    #[error("{name} must be finite, not {value}")]
    NotFinite { name: &'static str, value: f64 },
    #[error("there are no {0}")]
    Empty(&'static str),
    #[error("there are {found} {name}, where {expected} are needed")]
    Count { name: &'static str, found: usize, expected: usize },

    #[error("datum {} is {value}", index + 1)]
    Datum { index: usize, value: f64 },
    #[error("datum {} has weight {value}", index + 1)]
    Weight { index: usize, value: f64 },

    #[error("the first component must belong to the signal")]
    NoLeadingSignal,
    #[error("two unknowns are both named {0}")]
    RepeatedName(String),
    #[error("the order must be 0, 1 or 2, not {0}")]
    Order(usize),
    #[error("there are too few points to have any increment")]
    NoIncrements,
    #[error("a flat hyperprior suits only a shared prior, not a local one")]
    FlatLocalLaw,
    #[error("a flat hyperprior has no scale to learn")]
    FlatLearnedScale,
    #[error("the odds of a further event must be below 1, not {0}")]
    FurtherOdds(f64),
    #[error("these autoregressive coefficients give errors that grow without bound")]
    NotStationary,
    #[error(
        "the upper limit of the readings, {high}, must lie above the lower, {low}, and by more than any step"
    )]
    Limits { low: f64, high: f64 },
    #[error("a covariance matrix must be symmetric and finite, but is not in row {} and column {}", row + 1, column + 1)]
    Asymmetric { row: usize, column: usize },
    #[error("the covariance matrix is singular, or not positive definite")]
    NotPositiveDefinite,

    #[error("the operator's {name} must lie from {low} to {high}, and cannot be {value}")]
    Parameter { name: String, low: f64, high: f64, value: f64 },
    #[error("the stored recipe no longer gives the operator that it did")]
    Recipe,
    #[error("the operator holds a value that is not finite")]
    OperatorNotFinite,
    #[error("the operator is zero wherever there are data")]
    OperatorIsZero,
    #[error(
        "the operator's adjoint is not its transpose: for random x and y, yᵀ(Ax) = {forward:.6e} but \
         (Aᵀy)ᵀx = {backward:.6e}"
    )]
    Adjoint { forward: f64, backward: f64 },
    #[error("positions must be finite, distinct and rising")]
    Positions,
    #[error("the times of a decay must rise")]
    DecayTimes,
    #[error("a kernel's values must be finite and have a positive sum")]
    KernelArea,
    #[error("a kernel needs one value for each position")]
    KernelLength,
    #[error("cannot build a {rows} × {columns} sparse matrix: {cause}")]
    Sparse { rows: usize, columns: usize, cause: String },
    #[error("the image has {rows} × {columns} pixels")]
    ImageShape { rows: usize, columns: usize },
    #[error(
        "the centre {center:?}, counted from 0, lies outside the {height} × {width} point spread function"
    )]
    PsfCenter { center: (usize, usize), height: usize, width: usize },
    #[error("the point spread function must be finite and not all zero")]
    PsfValues,

    #[error("GIG({p}, {a}, {b}) needs finite parameters, with a and b at least 0")]
    Gig { p: f64, a: f64, b: f64 },
    #[error("the spectral engine needs one θ for all increments")]
    UnequalVariances,
    #[error("`{step}` needs {unknown}, which `{cause}` left stale")]
    MoveOrder { step: &'static str, unknown: String, cause: &'static str },
    #[error("the checkpoint does not fit this sampler")]
    Checkpoint,
}

#[derive(Clone, Debug, PartialEq, Error)]
pub enum Unsupported {
    #[error("the {0} engine does not suit this model")]
    Engine(&'static str),
    #[error("no engine suits this model")]
    Model,
    #[error("this method takes one component of the signal, and a background of columns with a flat prior")]
    Components,
    #[error(
        "positive spikes and peaks can be joined only by wild points, and by a background without events"
    )]
    Sources,
    #[error("{count} sources are too many to solve for together; the limit is {limit}")]
    ManySources { count: usize, limit: usize },
    #[error("a background under spikes or peaks has {values} unknowns, and the limit is {limit}")]
    SourcesBackground { values: usize, limit: usize },
    #[error("a covariance matrix cannot be cut down to some of the data")]
    PartOfCovariance,
    #[error("a sum of features needs an operator with a short band, or with at most {limit} entries")]
    DenseFeatures { limit: usize },
    #[error("there is no method to draw from a prior under this transform")]
    PriorOfTransform,

    #[error("the data and the kernel reach over {unknowns:.3e} points of the grid, and the limit is {limit}")]
    BlurReach { unknowns: f64, limit: usize },
    #[error("the blur has {entries:.1e} entries, and the limit is {:.0e}", *limit as f64)]
    BlurEntries { entries: f64, limit: usize },
    #[error("{data} data by {lifetimes} lifetimes is more than the limit of {limit} entries")]
    DecayEntries { data: usize, lifetimes: usize, limit: usize },

    #[error(
        "{data} data and {unknowns} unknowns are too many for x ≥ 0, which takes {most_unknowns} unknowns and an \
         operator of {most_entries} entries (for sampling under a blur, {most_blurred} unknowns)"
    )]
    ConstrainedSize {
        data: usize,
        unknowns: usize,
        most_unknowns: usize,
        most_entries: usize,
        most_blurred: usize,
    },
    #[error(
        "a non-negative image needs no background, and a sparse matrix or a point spread function that is \
         separable or has at most 4,096 pixels"
    )]
    ConstrainedImage,
    #[error("prior draws of a non-negative image need a prior of order 0")]
    ConstrainedImagePrior,
    #[error("the non-negative mode of an image needs a prior of order 0")]
    ConstrainedImageMode,
    #[error(
        "the Poisson law needs x to be made of positive sources, and independent data that are read exactly"
    )]
    Counting,
    #[error("not one of {tries} draws from this prior was non-negative")]
    NoFeasibleDraw { tries: usize },
}

#[derive(Clone, Debug, PartialEq, Error)]
pub enum Improper {
    #[error("{observed} data cannot determine {free} unknowns that have a flat prior")]
    TooFewData { observed: usize, free: usize },
    #[error("the data cannot tell the background from the signal's free level")]
    Background,
    #[error(
        "column {} of the operator is zero or a combination of those before it, so least squares has no single answer",
        .0 + 1
    )]
    DependentColumn(usize),
    #[error("the operator cannot see the signal's level, which has a flat prior")]
    UnseenLevel,
    #[error("the operator cannot see the signal's slope, which has a flat prior")]
    UnseenSlope,
    #[error("neither the data nor the prior determine some combination of the unknowns")]
    Undetermined,
    #[error(
        "a flat hyperprior needs data that see at least 3 directions of the increments, and these see {seen}"
    )]
    FlatLaw { seen: usize },
    #[error("on this image a gamma hyperprior of shape {shape} puts infinite mass on a constant x")]
    GammaShape { shape: f64, least: f64 },
    #[error("a flat hyperprior with no bound cannot be drawn from")]
    UnboundedFlatLaw,
    #[error("least squares has no prior to draw from")]
    NoPrior,
    #[error("GIG({p}, {a}, {b}) needs a > 0 unless p < 0, and b > 0 unless p > 0")]
    Gig { p: f64, a: f64, b: f64 },
}

#[derive(Clone, Debug, PartialEq, Error)]
pub enum Numerical {
    #[error("a draw overflowed")]
    DrawOverflow,
    #[error("the variances overflowed")]
    VarianceOverflow,
    #[error("the noise is too small beside the prior's variances for a signal this long")]
    NoiseTooSmall,
    #[error("the posterior precision is singular to within rounding")]
    SingularPrecision,
    #[error("the operator's SVD did not converge")]
    Svd,
    #[error("conjugate gradients met a number that is not finite")]
    GradientsNotFinite,
    #[error(
        "conjugate gradients did not converge in {iterations} iterations: the data and the prior barely determine x"
    )]
    GradientsStalled { iterations: usize },
    #[error("the search for the non-negative mode went round in circles")]
    ActiveSetCycled,
    #[error("GIG({p:e}, {a:e}, {b:e}) is beyond floating point")]
    Gig { p: f64, a: f64, b: f64 },
    #[error("Gamma({shape:e}) above {lower:e} is beyond floating point")]
    GammaTail { shape: f64, lower: f64 },
}

pub(crate) fn require_positive(name: &'static str, value: f64) -> Result<()> {
    if value.is_finite() && value > 0.0 { Ok(()) } else { Err(Invalid::NotPositive { name, value }.into()) }
}

pub(crate) fn require_count(name: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Invalid::Count { name, found, expected }.into()) }
}
