use serde::{Deserialize, Serialize};

use crate::checks::Check;

/// The most probable signal, and an envelope around it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub(crate) method: Method,
    /// On the user's grid.
    pub map: Vec<f64>,
    pub(crate) sd: Vec<f64>,
    pub(crate) sd_relative_error: f64,
    pub(crate) lower: Vec<f64>,
    pub(crate) upper: Vec<f64>,
    pub(crate) allows_for_theta: bool,
    /// The variance of the increment that ends at each point, or NaN where none does.
    pub theta: Vec<f64>,
    pub(crate) noise_variance: f64,
    pub(crate) noise_correlation: Option<f64>,
    pub(crate) theta_scale: Option<f64>,
    pub(crate) background: Vec<Coefficient>,
    #[serde(default)]
    pub(crate) operator: Vec<Coefficient>,
    pub(crate) fitted: Vec<f64>,
    /// F, the negative log posterior density up to a constant, after each iteration. Empty in closed form.
    pub objective: Vec<f64>,
    pub(crate) iterates: Vec<Iterate>,
    pub(crate) converged: bool,
    /// The cheap tests of the prior and the residuals.
    pub check: Check,
    /// What was decided on the user's behalf, and what the figures leave out.
    pub notes: Vec<String>,
}

/// How an [`Estimate`] was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// No prior, and the classical standard errors.
    LeastSquares,
    /// One solve, for given variances.
    ClosedForm,
    /// Solves for x and updates of the unknown variances, in turn. Under a local prior this is IAS.
    Alternation,
    /// The mode under Laplace increments: the lasso at order 0, total variation at order 1.
    L1,
    /// One solve, for the most probable events and typical variances of a short chain.
    TypicalVariances,
    /// Each pixel's median in a short chain, for a rectified image.
    Medians,
}

/// A term of the background, such as a regression's intercept; or a learned number of the operator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coefficient {
    pub name: String,
    pub map: f64,
    pub sd: f64,
    pub lower: f64,
    pub upper: f64,
}

/// One step of an alternation, on the user's grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Iterate {
    /// Counted from 0, as an index of [`Estimate::objective`].
    pub iteration: usize,
    pub x: Vec<f64>,
    /// The variances that gave this x.
    pub theta: Vec<f64>,
}

impl Estimate {
    /// `map − 2 sd`, or less where it [allows for θ](Self::allows_for_theta).
    pub fn lower(&self) -> Vec<f64> {
        self.lower.clone()
    }

    /// `map + 2 sd`, or more where it [allows for θ](Self::allows_for_theta).
    pub fn upper(&self) -> Vec<f64> {
        self.upper.clone()
    }

    /// Whether θ or the operator is unknown, and the limits have been widened for that to hold the draws of a short chain.
    pub fn allows_for_theta(&self) -> bool {
        self.allows_for_theta
    }

    pub fn method(&self) -> Method {
        self.method
    }

    /// `√Γ_jj` at the final variances.
    pub fn sd(&self) -> &[f64] {
        &self.sd
    }

    /// The relative standard error of each `sd`: 0 where Γ is exact.
    pub fn sd_relative_error(&self) -> f64 {
        self.sd_relative_error
    }

    pub fn noise_variance(&self) -> f64 {
        self.noise_variance
    }

    /// Between neighbouring errors, where they may be correlated.
    pub fn noise_correlation(&self) -> Option<f64> {
        self.noise_correlation
    }

    /// θ₀, where it was to be learned and has been held at its posterior median.
    pub fn theta_scale(&self) -> Option<f64> {
        self.theta_scale
    }

    pub fn background(&self) -> &[Coefficient] {
        &self.background
    }

    /// Each number that the operator learns: its median in a short chain, at which it is held, and its spread there.
    pub fn operator(&self) -> &[Coefficient] {
        &self.operator
    }

    /// `A x` plus the background, one for each datum. Wild points are no part of it.
    pub fn fitted(&self) -> &[f64] {
        &self.fitted
    }

    /// The first iterations, ever fewer of the later ones, and the last. Empty in closed form.
    pub fn iterates(&self) -> &[Iterate] {
        &self.iterates
    }

    /// False if the alternation ran out of iterations.
    pub fn converged(&self) -> bool {
        self.converged
    }
}
