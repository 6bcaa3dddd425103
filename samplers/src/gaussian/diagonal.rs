//! The evidence for one shared θ, in coordinates where the data are independent (Fox and Norton 2016).

use crate::simd::vectorised;
use crate::variate::math;

/// Data `yᵢ ~ N(0, σ² + θ sᵢ²)`, and further ones that are noise alone.
pub(crate) struct Diagonal {
    /// `sᵢ²`.
    pub squared_gains: Vec<f64>,
    /// `yᵢ²`.
    pub squared_data: Vec<f64>,
    /// The sum of squares of the data that are noise alone.
    pub outside: f64,
    /// The number of all data, less the free directions.
    pub degrees_of_freedom: usize,
}

impl Diagonal {
    /// `log p(y | θ, σ²)` up to a constant, in O(r).
    pub fn log_likelihood(&self, theta: f64, noise_variance: f64) -> f64 {
        let (ratio, precision) = (theta / noise_variance, 1.0 / noise_variance);
        let spread = |gain: f64| 1.0 + ratio * gain;
        let ((gains, last_gains), (data, last_data)) =
            (self.squared_gains.as_chunks::<16>(), self.squared_data.as_chunks::<16>());
        let inside = vectorised(
            #[inline(always)]
            || {
                let (mut sums, mut last) = ([0.0; 4], ([0.0; 16], [0.0; 16]));
                last.0[..last_gains.len()].copy_from_slice(last_gains);
                last.1[..last_data.len()].copy_from_slice(last_data);
                for (gains, data) in
                    gains.iter().zip(data).chain((!last_gains.is_empty()).then_some((&last.0, &last.1)))
                {
                    for (lane, sum) in sums.iter_mut().enumerate() {
                        // Four terms over a common denominator share one division and one logarithm.
                        let (mut numerator, mut denominator) = (0.0, 1.0);
                        for i in [lane, lane + 4, lane + 8, lane + 12] {
                            numerator = numerator * spread(gains[i]) + precision * data[i] * denominator;
                            denominator *= spread(gains[i]);
                        }
                        *sum += math::ln(denominator) + numerator / denominator;
                    }
                }
                sums.iter().sum::<f64>()
            },
        );
        // A product overflows only past a signal-to-noise ratio of 1e38, which no slice should enter.
        let total = inside + self.degrees_of_freedom as f64 * noise_variance.ln() + precision * self.outside;
        if total.is_finite() { -0.5 * total } else { f64::NEG_INFINITY }
    }
}
