//! The prior of the noise's variance σ².

use rand::RngExt;
use rand_distr::Exp1;
use serde::{Deserialize, Serialize};
use statrs::function::gamma::{gamma_lr, ln_gamma};

use crate::error::{Result, require_positive};
use crate::stream::Stream;
use crate::variate::LogGamma;

/// What is known of σ².
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum NoiseVariance {
    Known(f64),
    /// Learned, under the prior `∝ (σ²)^(−shape − 1) exp(−scale / σ²)`.
    InverseGamma {
        shape: f64,
        scale: f64,
    },
    /// The same, but never below `least`.
    Bounded {
        shape: f64,
        scale: f64,
        least: f64,
    },
}

impl NoiseVariance {
    pub fn known(&self) -> Option<f64> {
        if let Self::Known(variance) = *self { Some(variance) } else { None }
    }

    pub fn is_learned(&self) -> bool {
        self.known().is_none()
    }

    /// The shape and the scale of its prior, if it is learned.
    pub fn inverse_gamma(&self) -> Option<(f64, f64)> {
        match *self {
            Self::Known(_) => None,
            Self::InverseGamma { shape, scale } | Self::Bounded { shape, scale, .. } => Some((shape, scale)),
        }
    }

    /// The bound below it, or 0.
    pub fn least(&self) -> f64 {
        if let Self::Bounded { least, .. } = *self { least } else { 0.0 }
    }

    /// A central value of σ² given `count` errors and their weighted sum of `squares`: the inverse of its
    /// expected precision. With none, that of the prior.
    pub fn estimate_given(&self, count: f64, squares: f64) -> f64 {
        match *self {
            Self::Known(variance) => variance,
            Self::InverseGamma { shape, scale } | Self::Bounded { shape, scale, .. } => {
                ((scale + squares / 2.0) / (shape + count / 2.0)).max(self.least())
            }
        }
    }

    /// What is known after `count` errors with this weighted sum of `squares`.
    pub(super) fn updated(mut self, count: usize, squares: f64) -> Self {
        if let Self::InverseGamma { shape, scale } | Self::Bounded { shape, scale, .. } = &mut self {
            (*shape, *scale) = (*shape + 0.5 * count as f64, *scale + 0.5 * squares);
        }
        self
    }

    /// The prior log density of `log σ²`, up to a constant.
    pub(crate) fn log_density_of_log(&self, variance: f64) -> f64 {
        match *self {
            Self::Known(_) => 0.0,
            Self::Bounded { least, .. } if variance < least => f64::NEG_INFINITY,
            Self::InverseGamma { shape, scale } | Self::Bounded { shape, scale, .. } => {
                -shape * variance.ln() - scale / variance
            }
        }
    }

    /// The log density of `count` errors with this sum of `squares`, with σ² integrated out, up to a constant.
    pub(crate) fn log_marginal(&self, count: usize, squares: f64) -> f64 {
        match *self {
            Self::Known(variance) => -0.5 * squares / variance,
            Self::InverseGamma { shape, scale } => {
                shape * scale.ln() - (shape + 0.5 * count as f64) * (scale + 0.5 * squares).ln()
            }
            Self::Bounded { shape, scale, least } => {
                let mass = log_gamma_below(shape + 0.5 * count as f64, (scale + 0.5 * squares) / least);
                Self::InverseGamma { shape, scale }.log_marginal(count, squares) + mass
            }
        }
    }

    /// A draw of σ² given `count` errors and their weighted sum of `squares`; with none, from the prior.
    pub(crate) fn draw_given(&self, count: usize, squares: f64, rng: &mut Stream) -> Result<f64> {
        Ok(match *self {
            Self::Known(variance) => variance,
            Self::InverseGamma { shape, scale } | Self::Bounded { shape, scale, .. } => {
                let scale = scale + 0.5 * squares;
                let log_gamma = draw_log_gamma_below(shape + 0.5 * count as f64, scale / self.least(), rng)?;
                // A vague prior has mass beyond any float.
                let variance = scale * (-log_gamma).min(200.0).exp();
                if variance < self.least() { self.least() } else { variance }
            }
        })
    }

    pub(super) fn validate(&self) -> Result<()> {
        match *self {
            Self::Known(variance) => require_positive("the noise variance", variance),
            Self::InverseGamma { shape, scale } => {
                require_positive("the shape of the noise's hyperprior", shape)?;
                require_positive("the scale of the noise's hyperprior", scale)
            }
            Self::Bounded { shape, scale, least } => {
                require_positive("the least noise variance", least)?;
                Self::InverseGamma { shape, scale }.validate()
            }
        }
    }
}

/// The log probability that a gamma variate of this shape is below `most`, however small that is.
fn log_gamma_below(shape: f64, most: f64) -> f64 {
    if most.is_nan() || most >= shape {
        return if most.is_finite() { gamma_lr(shape, most).ln() } else { 0.0 };
    }
    let terms = (1..).scan(1.0, |term, k| {
        *term *= most / (shape + f64::from(k));
        Some(*term).filter(|&term| term > f64::EPSILON)
    });
    shape * most.ln() - most - ln_gamma(shape + 1.0) + terms.sum::<f64>().ln_1p()
}

/// The logarithm of a gamma variate that is below `most`.
fn draw_log_gamma_below(shape: f64, most: f64, rng: &mut Stream) -> Result<f64> {
    let (whole, is_far) = (LogGamma::new(shape)?, most < (shape - shape.sqrt()).max(0.5 * shape));
    loop {
        if is_far {
            // The density of the logarithm is log-concave, and so lies under its tangent at the bound.
            let below = rng.sample::<f64, _>(Exp1) / (shape - most);
            if rng.sample::<f64, _>(Exp1) > most * ((-below).exp_m1() + below) {
                return Ok(most.ln() - below);
            }
        } else if let Some(draw) = Some(whole.draw(rng)).filter(|draw| most.is_nan() || draw.exp() <= most) {
            return Ok(draw);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stream::stream;

    #[test]
    fn a_bounded_variance_has_the_law_that_its_marginal_gives() {
        const DRAWS: usize = 20_000;
        for (count, squares) in [(0, 0.0), (50, 60.0), (50, 20.0), (5000, 4900.0), (5000, 10.0)] {
            let bounded = |least| NoiseVariance::Bounded { shape: 0.5, scale: 0.02, least };
            let rng = &mut stream(1, 0);
            let mut draws: Vec<f64> =
                (0..DRAWS).map(|_| bounded(1.0).draw_given(count, squares, rng).unwrap()).collect();
            draws.sort_by(f64::total_cmp);
            assert!(draws[0] >= 1.0);
            for share in [0.1, 0.5, 0.9] {
                let [above, all] = [draws[(share * DRAWS as f64) as usize], 1.0]
                    .map(|least| bounded(least).log_marginal(count, squares));
                let error =
                    (1.0 - (above - all).exp() - share) / (share * (1.0 - share) / DRAWS as f64).sqrt();
                assert!(error.abs() < 4.0, "{error} standard errors at {share} for {count} data");
            }
        }
    }
}
