use std::f64::consts::{PI, TAU};

use rand_distr::{Distribution, StandardNormal, StudentT};
use statrs::function::gamma::ln_gamma;

use crate::error::require_positive;
use crate::variate::LogGamma;
use crate::{Error, Result, Stream};

/// Independent errors: datum i has variance `σ² / weights[i]` (under Student-t noise, that squared scale).
#[derive(Clone, Debug, PartialEq)]
pub struct Noise {
    pub variance: NoiseVariance,
    /// Known relative precisions. A gap has weight 0.
    pub weights: Vec<f64>,
    /// Makes the errors Student-t, to bear outliers.
    pub degrees_of_freedom: Option<f64>,
}

/// What is known of σ².
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoiseVariance {
    Known(f64),
    /// Learned, under the prior `∝ (σ²)^(−shape − 1) exp(−scale / σ²)`.
    InverseGamma {
        shape: f64,
        scale: f64,
    },
}

impl NoiseVariance {
    pub fn is_learned(&self) -> bool {
        matches!(self, Self::InverseGamma { .. })
    }

    /// The prior log density of `log σ²`, up to a constant.
    pub(crate) fn log_density_of_log(&self, variance: f64) -> f64 {
        match *self {
            Self::Known(_) => 0.0,
            Self::InverseGamma { shape, scale } => -shape * variance.ln() - scale / variance,
        }
    }

    /// A draw of σ² given `count` errors and their weighted sum of `squares`; with none, from the prior.
    pub(crate) fn draw_given(&self, count: usize, squares: f64, rng: &mut Stream) -> Result<f64> {
        Ok(match *self {
            Self::Known(variance) => variance,
            Self::InverseGamma { shape, scale } => {
                let log_gamma = LogGamma::new(shape + 0.5 * count as f64)?.draw(rng);
                // A vague prior has mass beyond any float.
                (scale + 0.5 * squares) * (-log_gamma).min(200.0).exp()
            }
        })
    }
}

impl Noise {
    /// The number of data that are not gaps.
    pub fn observed(&self) -> usize {
        self.weights.iter().filter(|&&weight| weight > 0.0).count()
    }

    /// The log density of one datum's error, as a function of its index and residual. It is 0 at a gap.
    pub fn log_density(&self, noise_variance: f64) -> impl Fn(usize, f64) -> f64 {
        let constant = match self.degrees_of_freedom {
            None => -0.5 * TAU.ln(),
            Some(nu) => ln_gamma(0.5 * (nu + 1.0)) - ln_gamma(0.5 * nu) - 0.5 * (nu * PI).ln(),
        };
        move |i, residual| {
            let precision = self.weights[i] / noise_variance;
            let square = precision * residual * residual;
            match self.degrees_of_freedom {
                _ if precision == 0.0 => 0.0,
                None => constant + 0.5 * (precision.ln() - square),
                Some(nu) => constant + 0.5 * (precision.ln() - (nu + 1.0) * (square / nu).ln_1p()),
            }
        }
    }

    /// Adds a draw of the errors to noise-free data. Gaps stay as they are.
    pub fn add_to(&self, data: &mut [f64], noise_variance: f64, rng: &mut Stream) {
        let student = self.degrees_of_freedom.and_then(|nu| StudentT::new(nu).ok());
        for (datum, &weight) in data.iter_mut().zip(&self.weights).filter(|(_, weight)| **weight > 0.0) {
            let error: f64 = student.map_or(StandardNormal.sample(rng), |student| student.sample(rng));
            *datum += error * (noise_variance / weight).sqrt();
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        if let Some(i) = self.weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
            return Err(Error::Invalid(format!("datum {} has weight {}", i + 1, self.weights[i])));
        }
        if self.observed() == 0 {
            return Err(Error::Invalid("there are no data".into()));
        }
        if let Some(nu) = self.degrees_of_freedom {
            require_positive("the noise's degrees of freedom", nu)?;
        }
        match self.variance {
            NoiseVariance::Known(variance) => require_positive("the noise variance", variance),
            NoiseVariance::InverseGamma { shape, scale } => {
                require_positive("the shape of the noise's hyperprior", shape)?;
                require_positive("the scale of the noise's hyperprior", scale)
            }
        }
    }
}
