//! The Gaussian posterior of x given the variances, and the algebra that several engines share.
//!
//! `x | θ, b ~ N(x_MAP, Γ)`, where `Γ = (AᵀWA/σ² + LᵀD⁻¹L)⁻¹` and `x_MAP = Γ AᵀW b/σ²`.

pub(crate) mod basis;
pub(crate) mod canonical;
pub(crate) mod diagonal;
pub(crate) mod low_rank;
mod pilot;
pub(crate) mod reduction;
pub(crate) mod reflections;
pub(crate) mod ridge;

pub use pilot::pilot;

use crate::error::Result;
use crate::model::{Signal, Variances};
use crate::stream::Stream;

/// An engine's workspace. Set-up that depends only on the model is shared between forks.
///
/// Every result depends on the latest variances and the arguments alone, never on earlier calls,
/// so that a restored chain repeats an unbroken one bit for bit. Any constraint is ignored here.
pub trait Gaussian: Send + Sync {
    /// Factorises for these variances. It must precede the other calls, and is cheap if they have not changed.
    fn condition(&mut self, variances: &Variances) -> Result<()>;

    /// Overwrites `signal` with the mean, which is also the mode. An iterative engine starts from its value.
    fn mean(&mut self, signal: &mut Signal) -> Result<()>;

    /// Overwrites `signal` with an exact draw.
    fn draw(&mut self, signal: &mut Signal, rng: &mut Stream) -> Result<()>;

    /// The diagonal of Γ.
    fn marginals(&mut self) -> Result<Marginals>;

    /// The density of the data with the signal integrated out, where the engine has it in closed form.
    fn evidence(&mut self) -> Option<Evidence>;

    /// Another workspace, for another thread.
    fn fork(&self) -> Box<dyn Gaussian>;
}

/// Posterior variances for given θ and σ².
#[derive(Clone, Debug, PartialEq)]
pub struct Marginals {
    pub x: Vec<f64>,
    pub background: Vec<f64>,
    /// The relative standard error of each variance: 0 where they are exact.
    pub relative_error: f64,
}

/// `p(b | θ, σ²)`. Directions with a flat prior are projected out of the (weighted) data first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    pub log_density: f64,
    /// The log volume of what the data see of those directions. Less this, `log_density` gives each the density 1.
    pub log_flat_volume: f64,
    /// `min ‖b − Ax‖²/σ² + Σ z²/θ`, which is χ² if the data come from the prior.
    pub chi_squared: f64,
    /// The number of data less the number of free directions.
    pub degrees_of_freedom: usize,
}
