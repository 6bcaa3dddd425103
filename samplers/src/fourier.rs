//! The two-dimensional Fourier transform of a real, row-major image.

use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftPlanner};

/// Plans for one size. A spectrum holds the column frequencies `0..=columns / 2` one after another,
/// each with all its row frequencies; the other half follows by conjugation. Nothing is normalised.
pub(crate) struct Fourier {
    pub rows: usize,
    pub columns: usize,
    along: Arc<dyn RealToComplex<f64>>,
    along_inverse: Arc<dyn ComplexToReal<f64>>,
    down: Arc<dyn Fft<f64>>,
    down_inverse: Arc<dyn Fft<f64>>,
}

/// A spectrum, and the room needed to compute it.
#[derive(Clone, Default)]
pub(crate) struct Spectrum {
    pub values: Vec<Complex64>,
    by_rows: Vec<Complex64>,
    scratch: Vec<Complex64>,
}

impl Fourier {
    pub fn new(rows: usize, columns: usize) -> Self {
        let (mut real, mut complex) = (RealFftPlanner::new(), FftPlanner::new());
        Self {
            rows,
            columns,
            along: real.plan_fft_forward(columns),
            along_inverse: real.plan_fft_inverse(columns),
            down: complex.plan_fft_forward(rows),
            down_inverse: complex.plan_fft_inverse(rows),
        }
    }

    /// The least length from `length` up that transforms quickly.
    pub fn fast_length(length: usize) -> usize {
        let is_smooth = |mut length: usize| {
            for prime in [2, 3, 5] {
                while length.is_multiple_of(prime) {
                    length /= prime;
                }
            }
            length == 1
        };
        (length.max(1)..)
            .find(|&length| is_smooth(length) && (length % 2 == 0 || length == 1))
            .unwrap_or(length)
    }

    /// The number of column frequencies in a spectrum.
    pub fn half(&self) -> usize {
        self.columns / 2 + 1
    }

    /// Gives `spectrum` the size for this plan.
    pub fn prepare(&self, spectrum: &mut Spectrum) {
        let scratch = [self.along.get_scratch_len(), self.along_inverse.get_scratch_len()]
            .into_iter()
            .chain([self.down.get_inplace_scratch_len(), self.down_inverse.get_inplace_scratch_len()]);
        spectrum.scratch.resize(scratch.max().unwrap_or(0), Complex64::ZERO);
        spectrum.values.resize(self.rows * self.half(), Complex64::ZERO);
        spectrum.by_rows.resize(self.rows * self.half(), Complex64::ZERO);
    }

    /// Transforms `image`, which is used as scratch.
    pub fn forward(&self, image: &mut [f64], spectrum: &mut Spectrum) {
        self.prepare(spectrum);
        let outputs = spectrum.by_rows.chunks_exact_mut(self.half());
        for (row, output) in image.chunks_exact_mut(self.columns).zip(outputs) {
            self.along
                .process_with_scratch(row, output, &mut spectrum.scratch)
                .expect("sizes match the plan");
        }
        transpose::transpose(&spectrum.by_rows, &mut spectrum.values, self.half(), self.rows);
        self.down.process_with_scratch(&mut spectrum.values, &mut spectrum.scratch);
    }

    /// Undoes [`Fourier::forward`] but for a factor of `rows · columns`. The spectrum is used as scratch.
    pub fn inverse(&self, spectrum: &mut Spectrum, image: &mut [f64]) {
        self.down_inverse.process_with_scratch(&mut spectrum.values, &mut spectrum.scratch);
        transpose::transpose(&spectrum.values, &mut spectrum.by_rows, self.rows, self.half());
        let inputs = spectrum.by_rows.chunks_exact_mut(self.half());
        for (input, row) in inputs.zip(image.chunks_exact_mut(self.columns)) {
            // These are real but for rounding, which realfft reports as an error.
            input[0].im = 0.0;
            if self.columns.is_multiple_of(2) {
                input[self.columns / 2].im = 0.0;
            }
            self.along_inverse
                .process_with_scratch(input, row, &mut spectrum.scratch)
                .expect("sizes match the plan");
        }
    }
}
