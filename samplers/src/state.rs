use serde::{Deserialize, Serialize};

use crate::model::Model;

/// The unknowns that enter the data linearly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    /// On the model's whole grid, padding included.
    pub x: Vec<f64>,
    /// `z = L x`. Kept beside x because differencing x rounds the smallest increments to zero.
    pub increments: Vec<f64>,
    /// One coefficient for each column of [`Model::background`].
    pub background: Vec<f64>,
    /// `Σ wᵢ rᵢ²` for the residuals r, under the weights w that this signal was computed with.
    pub squared_residual: f64,
}

impl Signal {
    pub fn zeros(model: &Model) -> Self {
        Self {
            x: vec![0.0; model.unknowns()],
            increments: vec![0.0; model.increments.count()],
            background: vec![0.0; model.background.ncols()],
            squared_residual: 0.0,
        }
    }
}

/// Everything that must be given for the posterior of the [`Signal`] to be Gaussian.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Variances {
    /// One variance for each increment; all equal under a shared prior.
    pub theta: Vec<f64>,
    /// σ².
    pub noise_variance: f64,
    /// Under Student-t noise, each datum's latent factor on its precision. Otherwise empty.
    pub outlier_weights: Vec<f64>,
}

impl Variances {
    /// One θ for all increments, and no outliers.
    pub fn uniform(model: &Model, theta: f64, noise_variance: f64) -> Self {
        let latent = if model.noise.degrees_of_freedom.is_some() { model.data.len() } else { 0 };
        Self {
            theta: vec![theta; model.increments.count()],
            noise_variance,
            outlier_weights: vec![1.0; latent],
        }
    }

    /// Copies `other` without allocating.
    pub(crate) fn assign(&mut self, other: &Self) {
        self.theta.clone_from(&other.theta);
        self.noise_variance = other.noise_variance;
        self.outlier_weights.clone_from(&other.outlier_weights);
    }

    /// Datum `i` has variance `σ² / weight(i)`. A gap has weight 0.
    #[inline]
    pub fn weight(&self, model: &Model, i: usize) -> f64 {
        model.noise.weights[i] * self.outlier_weights.get(i).copied().unwrap_or(1.0)
    }
}

/// One draw of every unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub signal: Signal,
    pub variances: Variances,
    /// The hyperprior's scale θ₀; 1 under a fixed prior.
    pub theta_scale: f64,
    /// `log p(b | x, σ²)`, with any outlier weights integrated out.
    pub log_likelihood: f64,
}

impl State {
    /// Copies `other` without allocating.
    pub(crate) fn assign(&mut self, other: &Self) {
        self.signal.x.clone_from(&other.signal.x);
        self.signal.increments.clone_from(&other.signal.increments);
        self.signal.background.clone_from(&other.signal.background);
        self.signal.squared_residual = other.signal.squared_residual;
        self.variances.assign(&other.variances);
        (self.theta_scale, self.log_likelihood) = (other.theta_scale, other.log_likelihood);
    }
}
