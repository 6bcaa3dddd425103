//! What the Poisson law adds to the log-likelihood of its normal stand-in.
//!
//! Every proposal is made under the stand-in, and this then joins its ratio. It is a function of the whitened residuals.

use super::patch::Patch;
use crate::model::{Counting, Likelihood};
use crate::simd::vectorised;

const LANES: usize = 4;

/// A gap has 0 in both.
pub(super) struct Excess {
    /// The data as counts, and by how much a whitened residual of 1 lowers the rate from there.
    counts: Vec<f64>,
    slopes: Vec<f64>,
}

impl Excess {
    /// `None` unless the data have the Poisson law.
    pub fn of(likelihood: &Likelihood) -> Option<Self> {
        let law = likelihood.counting()?;
        let datum = |(&datum, &weight): (&f64, &f64)| match weight > 0.0 {
            true => (law.counts(datum), (law.gain() * weight.sqrt()).recip()),
            false => (0.0, 0.0),
        };
        let (counts, slopes) = likelihood.data().iter().zip(likelihood.stated_weights()).map(datum).unzip();
        Some(Self { counts, slopes })
    }

    /// Over the rectangle that holds these `patches`, at σ = 1. The `residuals` are of all the data.
    pub fn under<'a>(&self, residuals: &Patch, patches: impl Iterator<Item = &'a Patch> + Clone) -> f64 {
        let mut sums = [0.0; LANES];
        vectorised(
            #[inline(always)]
            || {
                for run in residuals.runs_under(patches) {
                    let [(residuals, last), (counts, last_counts), (slopes, last_slopes)] =
                        [residuals.values(), &self.counts, &self.slopes]
                            .map(|all| all[run.clone()].as_chunks::<LANES>());
                    for ((residuals, counts), slopes) in residuals.iter().zip(counts).zip(slopes) {
                        for k in 0..LANES {
                            sums[k] += term(residuals[k], counts[k], slopes[k]);
                        }
                    }
                    for k in 0..last.len() {
                        sums[k] += term(last[k], last_counts[k], last_slopes[k]);
                    }
                }
            },
        );
        sums.iter().sum()
    }

    pub fn total(&self, residuals: &Patch) -> f64 {
        self.under(residuals, [residuals].into_iter())
    }

    /// Turns the `residuals` into the derivatives of the total in them.
    pub fn gradient(&self, residuals: &mut [f64]) {
        for ((residual, &count), slope) in residuals.iter_mut().zip(&self.counts).zip(&self.slopes) {
            *residual -= slope * Counting::score(count.max(0.0), count - slope * *residual);
        }
    }
}

#[inline(always)]
fn term(residual: f64, count: f64, slope: f64) -> f64 {
    Counting::log_likelihood(count.max(0.0), count - slope * residual) + 0.5 * residual * residual
}
