//! The Poisson law of data that are counts, or a camera's readings of them.
//!
//! Under σ² > 1 the events come σ² at a time, which gives the quasi-likelihood of Wedderburn (1974).

use rand::RngExt;
use rand_distr::Poisson;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::gamma::{gamma_ur, ln_gamma};

use crate::error::{Result, require_positive};
use crate::stream::Stream;
use crate::variate::math;

/// Every rate has this much more, so that no count is impossible.
const DARK: f64 = 1e-6;
/// Above this rate, or this far out, the root of the deviance is as good as normal.
const NEARLY_NORMAL: (f64, f64) = (100.0, 6.0);

/// A datum is `gain` times a count, less `extra`: read noise acts like so many more counts (Snyder and others 1995).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Counting {
    gain: f64,
    extra: f64,
}

impl Counting {
    /// `read_sd` is in the units of the data.
    pub fn new(gain: f64, read_sd: f64) -> Result<Self> {
        require_positive("the gain", gain)?;
        Ok(Self { gain, extra: (read_sd / gain).powi(2) })
    }

    pub fn gain(self) -> f64 {
        self.gain
    }

    /// A datum as a count, or a noise-free one as a rate. Either may be negative.
    pub fn counts(self, value: f64) -> f64 {
        value / self.gain + self.extra
    }

    /// For the mean of two measurements.
    pub(super) fn doubled(self) -> Self {
        Self { gain: 0.5 * self.gain, extra: 2.0 * self.extra }
    }

    /// The log-likelihood of a rate, up to a constant. A negative rate gives no counts, and pays as its size would. A
    /// wall at 0 would do much the same, but chains could hardly move along it.
    #[inline(always)]
    pub(crate) fn log_likelihood(count: f64, rate: f64) -> f64 {
        count * math::ln_of_normal(rate.max(0.0) + DARK) - rate.abs()
    }

    /// Its derivative in the rate.
    #[inline(always)]
    pub(crate) fn score(count: f64, rate: f64) -> f64 {
        if rate > 0.0 { count / (rate + DARK) - 1.0 } else { 1.0 }
    }

    /// The log probability of a datum, at this `dispersion` σ².
    pub(super) fn log_mass(self, datum: f64, fitted: f64, dispersion: f64) -> f64 {
        let count = self.counts(datum).max(0.0) / dispersion;
        Self::log_likelihood(count, self.counts(fitted) / dispersion)
            - ln_gamma(count + 1.0)
            - dispersion.ln()
    }

    pub fn draw(self, fitted: f64, dispersion: f64, rng: &mut Stream) -> f64 {
        let rate = (self.counts(fitted) / dispersion).max(0.0) + DARK;
        // A rate too great to draw from has no noise that a float could show.
        self.gain * (dispersion * Poisson::new(rate).map_or(rate, |law| rng.sample(law)) - self.extra)
    }

    /// A residual that is standard normal under the law, however low the rate (Dunn and Smyth 1996).
    pub fn normal_score(self, datum: f64, fitted: f64, dispersion: f64, rng: &mut Stream) -> f64 {
        let (count, rate) = (self.counts(datum).max(0.0), self.counts(fitted).abs() + DARK);
        let deviance = 2.0 * (count * (count.max(DARK) / rate).ln() - count + rate);
        let mut score = deviance.max(0.0).sqrt().copysign(count - rate);
        if rate < NEARLY_NORMAL.0 && score.abs() < NEARLY_NORMAL.1 {
            let below = |count: f64| if count > DARK { gamma_ur(count, rate) } else { 0.0 };
            let share = below(count) + rng.random::<f64>() * (below(count + 1.0) - below(count));
            score = Normal::standard().inverse_cdf(share.clamp(f64::EPSILON, 1.0 - f64::EPSILON));
        }
        score / dispersion.sqrt()
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::Discrete;

    use super::*;
    use crate::stream::stream;

    #[test]
    fn its_mass_is_poissons_in_the_units_of_the_readings() {
        let (law, poisson) =
            (Counting::new(2.5, 5.0).unwrap(), statrs::distribution::Poisson::new(7.0).unwrap());
        for count in [0, 1, 7, 30] {
            let found = law.log_mass(2.5 * (count as f64 - 4.0), 7.5, 1.0);
            assert!((found - poisson.ln_pmf(count)).abs() < 1e-5, "{found} for {count}");
        }
    }

    #[test]
    fn the_scores_of_its_draws_are_standard_normal() {
        const DRAWS: usize = 20_000;
        let (law, rng) = (Counting::new(3.0, 0.0).unwrap(), &mut stream(1, 0));
        for rate in [0.0, 0.02, 1.3, 40.0, 5000.0] {
            let fitted = 3.0 * rate;
            let scores = (0..DRAWS).map(|_| law.normal_score(law.draw(fitted, 1.0, rng), fitted, 1.0, rng));
            let (sum, squares) =
                scores.fold((0.0, 0.0), |sums, score| (sums.0 + score, sums.1 + score * score));
            let count = DRAWS as f64;
            assert!(
                sum.abs() < 4.0 * count.sqrt() && (squares - count).abs() < 4.0 * (2.0 * count).sqrt(),
                "{rate}"
            );
        }
    }
}
