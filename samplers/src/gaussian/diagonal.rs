//! The evidence for one shared θ, in coordinates where the data are independent (Fox and Norton 2016).

use crate::simd::sum_pairs_by;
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
        let inside = sum_pairs_by(
            &self.squared_gains,
            &self.squared_data,
            #[inline(always)]
            |gain, datum| {
                let spread = 1.0 + ratio * gain;
                math::ln(spread) + precision * datum / spread
            },
        );
        -0.5 * (inside + self.degrees_of_freedom as f64 * noise_variance.ln() + precision * self.outside)
    }
}
