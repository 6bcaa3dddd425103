use super::autocovariance::{Autocovariance, DIRECT_LAGS};
use crate::simd::{dot, sum_by, vectorised};

/// Chains split in two, so that a drift within a chain shows as disagreement between its halves.
#[derive(Default)]
pub(super) struct Halves {
    /// Each half less its mean, followed by [`DIRECT_LAGS`] zeros.
    centered: Vec<f64>,
    means: Vec<f64>,
    length: usize,
    autocovariance: Autocovariance,
}

impl Halves {
    /// Takes `transform` of each draw, which should be at most of order 1. An odd chain loses its middle draw.
    #[inline(always)]
    pub fn load(&mut self, values: &[f64], chains: usize, transform: impl Fn(f64) -> f64) -> &mut Self {
        let draws = values.len() / chains;
        let length = draws / 2;
        self.length = length;
        self.centered.resize(2 * chains * (length + DIRECT_LAGS), 0.0);
        self.means.resize(2 * chains, 0.0);
        let slots = self.centered.chunks_exact_mut(length + DIRECT_LAGS).zip(&mut self.means);
        vectorised(
            #[inline(always)]
            || {
                for (k, (slot, mean)) in slots.enumerate() {
                    let half = &values[k / 2 * draws + k % 2 * (draws - length)..][..length];
                    let center = sum_by(half, &transform) / length as f64;
                    slot.iter_mut().zip(half).for_each(|(out, &value)| *out = transform(value) - center);
                    slot[length..].fill(0.0);
                    *mean = center;
                }
            },
        );
        self
    }

    pub fn r_hat(&self) -> Option<f64> {
        let n = self.length as f64;
        let within = dot(&self.centered, &self.centered) / (self.means.len() as f64 * (n - 1.0));
        // Halves that never move leave only the rounding of their means.
        (self.length >= 2 && within > 1e-26).then(|| (self.between() / within + (n - 1.0) / n).sqrt())
    }

    /// Sums autocorrelations in pairs, for as long as the pairs stay positive, and makes them fall: the initial
    /// monotone sequence of Geyer (1992), *Statistical Science* 7(4), 473–483.
    pub fn ess(&mut self) -> Option<f64> {
        if self.length < 3 {
            return None;
        }
        let (n, between) = (self.length as f64, self.between());
        let draws = n * self.means.len() as f64;
        self.autocovariance.clear();
        let mut covariance = |lag| self.autocovariance.sum_at(lag, &self.centered, self.length) / draws;
        let (within, total) = (covariance(0) * n / (n - 1.0), covariance(0) + between);
        if total <= 0.0 {
            return None;
        }
        let mut correlation = |lag| 1.0 - (within - covariance(lag)) / total;

        let (mut lag, mut even, mut odd) = (0, 1.0, correlation(1));
        let (mut sum, mut least_pair) = (0.0, f64::INFINITY);
        while lag + 5 < self.length && even + odd > 0.0 {
            least_pair = least_pair.min(even + odd);
            sum += least_pair;
            lag += 2;
            (even, odd) = (correlation(lag), correlation(lag + 1));
        }
        let last = if even + odd >= 0.0 { even } else { even.max(0.0) };
        // With no pair to go by, `posterior` counts half the draws.
        let time = if lag == 0 { 2.0 } else { 2.0 * sum - 1.0 + last };
        Some(draws / time.max(1.0 / draws.log10()))
    }

    /// The variance of the halves' means.
    fn between(&self) -> f64 {
        let count = self.means.len() as f64;
        let mean = self.means.iter().sum::<f64>() / count;
        self.means.iter().map(|half| (half - mean).powi(2)).sum::<f64>() / (count - 1.0)
    }
}
