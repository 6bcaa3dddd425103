//! Householder QR of a ridge regression, `min ‖y − X z‖² + Σ precisionₖ zₖ²`.
//!
//! Orthogonal factors keep twice the digits of the normal equations, which nearly noise-free data need.

use pulp::{Arch, Simd, WithSimd};

use super::reflections::{Reflections, reflect};
use crate::simd::{Aligned, dot_with};

/// Columns are padded to a multiple of this, so that no vector loop has a tail.
const PADDING: usize = 8;

/// The columns of X and then y. Factorising leaves each reflector in its column, and the residuals in y's.
#[derive(Clone, Default)]
pub(crate) struct Ridge {
    height: usize,
    columns: Aligned,
    /// Each unknown's prior precision; 0 for a flat prior.
    precisions: Vec<f64>,
    /// The triangular factor R and then `Qᵀy`, column after column.
    triangle: Vec<f64>,
    reflections: Reflections,
}

impl Ridge {
    /// Starts a regression with no columns.
    pub fn reset(&mut self, rows: usize) {
        self.height = rows.max(1).next_multiple_of(PADDING);
        self.columns.clear();
        self.precisions.clear();
    }

    /// Adds an unknown, and returns its column of zeros to be filled.
    pub fn push(&mut self, precision: f64) -> &mut [f64] {
        self.precisions.push(precision);
        self.push_data()
    }

    /// Adds y, which comes last.
    pub fn push_data(&mut self) -> &mut [f64] {
        let start = self.columns.len();
        self.columns.resize(start + self.height, 0.0);
        &mut self.columns[start..]
    }

    pub fn unknowns(&self) -> usize {
        self.precisions.len()
    }

    /// The number of rows, with their padding.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Column `j` of R, with zeros below the diagonal. The one after the last is `Qᵀy`.
    pub fn factor_column(&self, j: usize) -> &[f64] {
        &self.triangle[j * self.unknowns()..][..self.unknowns()]
    }

    /// What is left of y.
    pub fn residuals(&self) -> &[f64] {
        &self.columns[self.unknowns() * self.height..]
    }

    /// Factorises, and returns the log determinant of the posterior precision of the first `integrated`
    /// unknowns, less that of their prior precision where it is proper.
    pub fn factorise(&mut self, integrated: usize) -> f64 {
        struct Factorise<'a>(&'a mut Ridge);
        impl WithSimd for Factorise<'_> {
            type Output = ();
            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                self.0.factorise_with(simd);
            }
        }
        Arch::new().dispatch(Factorise(self));
        // One logarithm serves many factors.
        let (mut sum, mut product) = (0.0, 1.0);
        for (k, &precision) in self.precisions[..integrated].iter().enumerate() {
            let pivot = self.factor_column(k)[k];
            product *= pivot * pivot / if precision > 0.0 { precision } else { 1.0 };
            if !(1e-100..1e100).contains(&product) {
                (sum, product) = (sum + f64::ln(product), 1.0);
            }
        }
        sum + product.ln()
    }

    #[inline(always)]
    fn factorise_with<S: Simd>(&mut self, simd: S) {
        let (height, unknowns) = (self.height, self.unknowns());
        self.triangle.clear();
        self.triangle.resize(unknowns * (unknowns + 1), 0.0);
        self.reflections.truncate(0);
        for (k, &precision) in self.precisions.iter().enumerate() {
            let (reflector, later) = self.columns[k * height..].split_at_mut(height);
            let (pivot, gains) = self.reflections.push(dot_with(simd, reflector, reflector), precision);
            self.triangle[k * unknowns + k] = pivot;
            let mut entry = (k + 1) * unknowns + k;
            let mut fours = later.chunks_exact_mut(4 * height);
            for four in &mut fours {
                for value in reflect::<S, 4>(simd, reflector, gains, four) {
                    (self.triangle[entry], entry) = (value, entry + unknowns);
                }
            }
            for one in fours.into_remainder().chunks_exact_mut(height) {
                let [value] = reflect::<S, 1>(simd, reflector, gains, one);
                (self.triangle[entry], entry) = (value, entry + unknowns);
            }
        }
    }

    /// Treats `column` as y was treated: it becomes its residuals, and `top` its `Qᵀ column`.
    pub fn project(&mut self, column: &mut [f64], top: &mut Vec<f64>) {
        top.clear();
        self.reflections.apply(&self.columns, column, top);
    }

    /// Solves the first `count` rows of `R z = rhs` for the start of `z`, whose rest is given. `rhs` is spent.
    pub fn substitute(&self, count: usize, rhs: &mut [f64], z: &mut [f64]) {
        for j in (0..self.unknowns()).rev() {
            let column = self.factor_column(j);
            if j < count {
                z[j] = rhs[j] / column[j];
            }
            rhs[..j.min(count)].iter_mut().zip(column).for_each(|(rhs, entry)| *rhs -= entry * z[j]);
        }
    }

    /// The posterior variance of `weights · z`, in units of the noise's. `weights` is spent.
    pub fn variance_of(&self, weights: &mut [f64]) -> f64 {
        for j in 0..self.unknowns() {
            let column = self.factor_column(j);
            weights[j] = (weights[j] - crate::simd::dot(&column[..j], &weights[..j])) / column[j];
        }
        crate::simd::dot(weights, weights)
    }
}
