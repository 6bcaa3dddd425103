use pulp::{Arch, Simd, WithSimd};
use realfft::RealFftPlanner;
use realfft::num_complex::Complex;

/// Up to about this lag, plain products cost less than a Fourier transform.
pub(super) const DIRECT_LAGS: usize = 32;
/// Lags found in one pass over the draws.
const BATCH: usize = 8;

/// Sums of lagged products over several series, found only as far as they are asked for.
#[derive(Default)]
pub(super) struct Autocovariance {
    sums: Vec<f64>,
    planner: Option<RealFftPlanner<f64>>,
    signal: Vec<f64>,
    spectrum: Vec<Complex<f64>>,
    power: Vec<Complex<f64>>,
    scratch: Vec<Complex<f64>>,
}

impl Autocovariance {
    /// Forgets the last series.
    pub fn clear(&mut self) {
        self.sums.clear();
    }

    /// `Σ x[i] x[i + lag]` over series of `length` values, each followed by [`DIRECT_LAGS`] zeros.
    #[inline]
    pub fn sum_at(&mut self, lag: usize, series: &[f64], length: usize) -> f64 {
        while lag >= self.sums.len() {
            let first = self.sums.len();
            // So slow a decay will not end within the direct lags.
            let slow = first > 0 && self.sums[first - 1] > 0.25 * self.sums[0];
            if slow || first == DIRECT_LAGS {
                self.transform(series, length);
            } else {
                self.sums.extend(Arch::new().dispatch(LaggedProducts { series, first }));
            }
        }
        self.sums[lag]
    }

    /// Every lag at once. The series' power spectra are added, so one inverse transform serves them all.
    fn transform(&mut self, series: &[f64], length: usize) {
        let power_of_two = (2 * length).next_power_of_two().max(16);
        let sizes = [5, 6, 8].map(|eighths| power_of_two / 8 * eighths);
        let size = sizes.into_iter().find(|&size| size >= 2 * length).unwrap_or(power_of_two);
        let planner = self.planner.get_or_insert_with(RealFftPlanner::new);
        let (forward, inverse) = (planner.plan_fft_forward(size), planner.plan_fft_inverse(size));
        let zero = Complex::default();
        self.scratch.resize(forward.get_scratch_len().max(inverse.get_scratch_len()), zero);
        self.spectrum.resize(size / 2 + 1, zero);
        self.power.clear();
        self.power.resize(size / 2 + 1, zero);
        for one in series.chunks_exact(length + DIRECT_LAGS) {
            self.signal.clear();
            self.signal.extend_from_slice(&one[..length]);
            self.signal.resize(size, 0.0);
            forward
                .process_with_scratch(&mut self.signal, &mut self.spectrum, &mut self.scratch)
                .expect("the buffers were sized for this plan");
            self.power.iter_mut().zip(&self.spectrum).for_each(|(power, term)| power.re += term.norm_sqr());
        }
        inverse
            .process_with_scratch(&mut self.power, &mut self.signal, &mut self.scratch)
            .expect("a power spectrum is real");
        let factor = 1.0 / size as f64;
        self.sums.clear();
        self.sums.extend(self.signal[..length].iter().map(|sum| factor * sum));
    }
}

/// The sums at [`BATCH`] lags from `first`. The zeros keep each series from meeting the next.
struct LaggedProducts<'a> {
    series: &'a [f64],
    first: usize,
}

impl WithSimd for LaggedProducts<'_> {
    type Output = [f64; BATCH];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let count = self.series.len() - DIRECT_LAGS;
        let (head, tail) = S::as_simd_f64s(&self.series[..count]);
        let lagged: [_; BATCH] =
            std::array::from_fn(|lag| S::as_simd_f64s(&self.series[self.first + lag..][..count]));
        let mut sums = [simd.splat_f64s(0.0); BATCH];
        for (i, &values) in head.iter().enumerate() {
            for lag in 0..BATCH {
                sums[lag] = simd.mul_add_e_f64s(values, lagged[lag].0[i], sums[lag]);
            }
        }
        let mut totals = [0.0; BATCH];
        for lag in 0..BATCH {
            let rest: f64 = tail.iter().zip(lagged[lag].1).map(|(a, b)| a * b).sum();
            totals[lag] = simd.reduce_sum_f64s(sums[lag]) + rest;
        }
        totals
    }
}
