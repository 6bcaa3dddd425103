//! The evidence for one shared θ, in coordinates where the data are independent (Fox and Norton 2016).

use pulp::{Arch, Simd, WithSimd};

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
        let (log_determinant, squares) = Arch::new().dispatch(Spreads(self, theta / noise_variance));
        let noise = self.degrees_of_freedom as f64 * noise_variance.ln();
        -0.5 * (log_determinant + noise + (squares + self.outside) / noise_variance)
    }
}

/// `Σ log dᵢ` and `Σ yᵢ² / dᵢ`, where `dᵢ = 1 + sᵢ² θ/σ²`.
struct Spreads<'a>(&'a Diagonal, f64);

impl WithSimd for Spreads<'_> {
    type Output = (f64, f64);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> (f64, f64) {
        let Self(diagonal, ratio) = self;
        let (gains, last_gains) = S::as_simd_f64s(&diagonal.squared_gains);
        let (data, last_data) = S::as_simd_f64s(&diagonal.squared_data);
        let (one, ratios) = (simd.splat_f64s(1.0), simd.splat_f64s(ratio));
        let (mut log_determinant, mut product, mut squares) = (0.0, one, simd.splat_f64s(0.0));
        for (gains, data) in gains.chunks(2).zip(data.chunks(2)) {
            for (&gain, &datum) in gains.iter().zip(data) {
                let spread = simd.mul_add_e_f64s(ratios, gain, one);
                product = simd.mul_f64s(product, spread);
                squares = simd.add_f64s(squares, simd.div_f64s(datum, spread));
            }
            // Logarithms are the cost, so take them only when the product grows large.
            if simd.reduce_max_f64s(product) > 1e35 {
                let lanes: &[f64] = pulp::bytemuck::cast_slice(std::slice::from_ref(&product));
                log_determinant += lanes.iter().map(|lane| lane.ln()).sum::<f64>();
                product = one;
            }
        }
        let whole = (log_determinant + simd.reduce_product_f64s(product).ln(), simd.reduce_sum_f64s(squares));
        last_gains.iter().zip(last_data).fold(whole, |(log_determinant, squares), (gain, datum)| {
            (log_determinant + (ratio * gain).ln_1p(), squares + datum / (1.0 + ratio * gain))
        })
    }
}
