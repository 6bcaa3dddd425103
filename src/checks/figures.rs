use serde::{Deserialize, Serialize};

use super::Finding;

/// Whether one result can be believed. A figure that does not apply, or was not computed, is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// No finding failed.
    pub passed: bool,
    pub(crate) findings: Vec<Finding>,
    /// `log p(b)`, where it has a closed form. It compares priors that leave the same directions free.
    pub log_evidence: Option<f64>,
    /// `bᵀ (σ²I + A L⁻¹ D L⁻ᵀ Aᵀ)⁻¹ b`, which is χ² if the data come from the prior.
    pub chi_squared: Option<f64>,
    pub(crate) degrees_of_freedom: Option<usize>,
    pub(crate) residuals: Option<Residuals>,
    pub(crate) gamma: Option<GammaComparison>,
    pub(crate) plug_in: Option<PlugIn>,
    pub(crate) influence: Option<Influence>,
    pub(crate) truth: Option<TruthInside>,
}

impl Check {
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Those of `chi_squared`.
    pub fn degrees_of_freedom(&self) -> Option<usize> {
        self.degrees_of_freedom
    }

    pub fn residuals(&self) -> Option<&Residuals> {
        self.residuals.as_ref()
    }

    pub fn gamma(&self) -> Option<&GammaComparison> {
        self.gamma.as_ref()
    }

    pub fn plug_in(&self) -> Option<&PlugIn> {
        self.plug_in.as_ref()
    }

    pub fn influence(&self) -> Option<&Influence> {
        self.influence.as_ref()
    }

    pub fn truth(&self) -> Option<&TruthInside> {
        self.truth.as_ref()
    }
}

/// Medians over posterior draws, of residuals in units of the noise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Residuals {
    /// χ²/m: near 1 if the noise level is right.
    pub mean_square: f64,
    /// Between neighbours.
    pub autocorrelation: f64,
    pub largest: f64,
    /// The learned factor on the stated errors, where there is one.
    pub error_factor: Option<f64>,
}

/// The draws against the closed form, on the user's grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GammaComparison {
    /// How many draws were compared.
    pub draws: usize,
    /// `E[x_MAP(θ)]`: for a fixed θ, the MAP itself.
    pub mean: Vec<f64>,
    /// The root of `E[Γ_jj(θ)] + Var(E[x_j | θ])`: for a fixed θ, `√Γ_jj`.
    pub sd: Vec<f64>,
    /// The standard deviation of the same draws.
    pub sample_sd: Vec<f64>,
    /// The mean over points of the sample variance over the analytic one.
    pub variance_ratio: f64,
    /// The share of draws within two analytic standard deviations, which should be 0.9545.
    pub inside: f64,
    /// The worst disagreement of a point's mean, in Monte Carlo standard errors.
    pub mean_error: f64,
    /// The same for its variance.
    pub variance_error: f64,
    /// The same for its share inside the envelope.
    pub envelope_error: f64,
    /// The largest error that passes, given the number of comparisons.
    pub limit: f64,
}

/// The envelope `map ± 2 sd` at the MAP θ, which leaves out the uncertainty of θ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlugIn {
    pub map: Vec<f64>,
    pub sd: Vec<f64>,
    /// The median over points of the posterior's standard deviation over `sd`.
    pub median_ratio: f64,
    pub largest_ratio: f64,
    /// The share of posterior draws inside it, averaged over points. It claims 0.9545.
    pub inside: f64,
}

/// Where the prior, and not the data, decides the answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Influence {
    /// At each point, the share of the variance that comes from the prior and not from the noise.
    pub prior_share: Vec<f64>,
    /// The points of the user's grid, counted from 0, of which the data say next to nothing.
    pub decided_by_prior: Vec<usize>,
}

/// How much of a known truth the envelopes hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TruthInside {
    pub points: usize,
    /// Points inside `map ± 2 sd` under a fixed prior, and otherwise inside the pointwise 95% interval.
    pub inside: usize,
    /// Whether the simultaneous 95% band holds the whole truth.
    pub inside_band: bool,
    /// Under a fixed prior, each point's chance of being inside over repeated noise.
    pub coverage: Option<Vec<f64>>,
    pub mean_coverage: Option<f64>,
}
