//! Correlation of an image with a kernel, at the places where the kernel fits wholly inside.

use nalgebra::DMatrix;
use rustfft::num_complex::Complex64;

use crate::fourier::{Fourier, Spectrum};
use crate::simd::vectorised;

/// Two transforms cost about as much for each pixel as this many multiply-adds in a direct sum.
const FOURIER_COST: f64 = 80.0;

/// `out[i, j] = Σ kernel[a, b] · source[i + a, j + b]` for sources of one size, by the cheapest method.
pub(super) struct Stencil {
    /// The shape of the source.
    pub source: (usize, usize),
    result: (usize, usize),
    method: Method,
}

enum Method {
    Direct(Taps),
    Separable { down: Taps, along: Taps },
    Fourier { plan: Fourier, response: Vec<Complex64> },
}

#[derive(Default)]
pub(super) struct Scratch {
    real: Vec<f64>,
    spectrum: Spectrum,
}

impl Stencil {
    /// `factors`, if given, are a column and a row whose product is the kernel.
    pub fn new(kernel: &DMatrix<f64>, factors: Option<[Vec<f64>; 2]>, result: (usize, usize)) -> Self {
        let source = (result.0 + kernel.nrows() - 1, result.1 + kernel.ncols() - 1);
        let entries = (0..kernel.nrows()).flat_map(|a| (0..kernel.ncols()).map(move |b| (a, b)));
        let direct = match factors {
            Some([down, along]) => Method::Separable {
                down: Taps::new(down.into_iter().enumerate().map(|(a, weight)| (a * source.1, weight))),
                along: Taps::new(along.into_iter().enumerate()),
            },
            None => {
                Method::Direct(Taps::new(entries.clone().map(|(a, b)| (a * source.1 + b, kernel[(a, b)]))))
            }
        };
        let direct = Self { source, result, method: direct };
        let (rows, columns) = (Fourier::fast_length(source.0), Fourier::fast_length(source.1));
        if direct.cost() <= FOURIER_COST * (rows * columns) as f64 {
            return direct;
        }
        let plan = Fourier::new(rows, columns);
        let mut image = vec![0.0; rows * columns];
        entries.for_each(|(a, b)| image[a * columns + b] = kernel[(a, b)] / (rows * columns) as f64);
        let mut spectrum = Spectrum::default();
        plan.forward(&mut image, &mut spectrum);
        let response = spectrum.values.iter().map(Complex64::conj).collect();
        Self { source, result, method: Method::Fourier { plan, response } }
    }

    /// The work of one application, in multiply-adds.
    pub fn cost(&self) -> f64 {
        let (rows, columns) = self.result;
        match &self.method {
            Method::Direct(taps) => (taps.0.len() * rows * columns) as f64,
            Method::Separable { down, along } => {
                (rows * (down.0.len() * self.source.1 + along.0.len() * columns)) as f64
            }
            Method::Fourier { plan, .. } => FOURIER_COST * (plan.rows * plan.columns) as f64,
        }
    }

    pub fn apply(&self, source: &[f64], out: &mut [f64], scratch: &mut Scratch) {
        let width = self.source.1;
        let out_rows = out.chunks_exact_mut(self.result.1).enumerate();
        match &self.method {
            Method::Direct(taps) => out_rows.for_each(|(i, out)| taps.apply(&source[i * width..], out)),
            Method::Separable { down, along } => {
                scratch.real.resize(width, 0.0);
                for (i, out) in out_rows {
                    down.apply(&source[i * width..], &mut scratch.real);
                    along.apply(&scratch.real, out);
                }
            }
            Method::Fourier { plan, response } => {
                let Scratch { real, spectrum } = scratch;
                real.clear();
                real.resize(plan.rows * plan.columns, 0.0);
                for (padded, row) in real.chunks_exact_mut(plan.columns).zip(source.chunks_exact(width)) {
                    padded[..width].copy_from_slice(row);
                }
                plan.forward(real, spectrum);
                spectrum.values.iter_mut().zip(response).for_each(|(value, response)| *value *= response);
                plan.inverse(spectrum, real);
                out_rows.for_each(|(i, out)| out.copy_from_slice(&real[i * plan.columns..][..out.len()]));
            }
        }
    }
}

/// Offsets into a source, each with a weight.
struct Taps(Vec<(usize, f64)>);

impl Taps {
    fn new(taps: impl Iterator<Item = (usize, f64)>) -> Self {
        Self(taps.filter(|(_, weight)| *weight != 0.0).collect())
    }

    fn apply(&self, source: &[f64], out: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || match out.len() {
                32.. => self.apply_in_blocks::<32>(source, out),
                8.. => self.apply_in_blocks::<8>(source, out),
                _ => self.apply_in_blocks::<1>(source, out),
            },
        );
    }

    /// Keeps `N` sums in registers across all taps. The last block overlaps the one before it.
    #[inline(always)]
    fn apply_in_blocks<const N: usize>(&self, source: &[f64], out: &mut [f64]) {
        for start in (0..out.len()).step_by(N) {
            let start = start.min(out.len() - N);
            let mut sums = [0.0; N];
            for &(offset, weight) in &self.0 {
                let values = &source[start + offset..][..N];
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
            }
            out[start..start + N].copy_from_slice(&sums);
        }
    }
}
