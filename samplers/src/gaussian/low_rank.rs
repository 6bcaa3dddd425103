//! The posterior of `z ~ N(0, D)` given a few numbers `y = B z + e`, worked in the space of the data.
//!
//! Everything follows from the r × r matrix `M = cov(e) + B D Bᵀ`, which stays finite as θ → 0.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Mat, MatMut, Par};
use nalgebra::{DMatrix, DMatrixView};

use crate::error::{Numerical, Result};
use crate::linalg::{column, reshape, view, view_mut};
use crate::simd::{Aligned, LANES, add_scaled, combine, deflate, dot, project, sum_by, vectorised};
use crate::stream::Stream;
use crate::variate::{fill_standard_normal, math};

/// Cholesky loses as many digits as a pivot falls below its diagonal entry; past this, use QR.
const SMALLEST_PIVOT: f64 = 1e-9;

/// B, with rows of zeros added up to a whole number of vectors. They carry no information and change nothing.
#[derive(Clone)]
pub(crate) struct Loadings {
    pub matrix: DMatrix<f64>,
    /// This many leading rows are observed without noise.
    pub constraints: usize,
}

impl Loadings {
    pub fn new(constraints: DMatrixView<f64>, noisy: DMatrixView<f64>) -> Self {
        let height = (constraints.nrows() + noisy.nrows()).max(1).next_multiple_of(LANES);
        let mut matrix = DMatrix::zeros(height, noisy.ncols());
        matrix.rows_mut(0, constraints.nrows()).copy_from(&constraints);
        matrix.rows_mut(constraints.nrows(), noisy.nrows()).copy_from(&noisy);
        Self { matrix, constraints: constraints.nrows() }
    }

    pub fn rank(&self) -> usize {
        self.matrix.nrows()
    }

    /// The first `rank` rows.
    pub fn head(&self, rank: usize) -> Self {
        Self { matrix: self.matrix.rows(0, rank).into_owned(), constraints: self.constraints }
    }

    /// Overwrites `out` with `B z`.
    pub fn apply(&self, increments: &[f64], out: &mut [f64]) {
        combine(self.matrix.as_slice(), self.rank(), increments, out);
    }
}

/// A factorisation of M that can follow changes of single θ_j.
#[derive(Clone, Default)]
pub(crate) struct LowRank {
    /// The diagonal of `cov(e)`.
    noise: Vec<f64>,
    /// `B √D`.
    scaled: DMatrix<f64>,
    /// The lower Cholesky factor of M, as it was at [`LowRank::factorise`].
    cholesky: DMatrix<f64>,
    /// Any T with `TᵀT = M⁻¹`, followed by the column `T y`. Empty until it is needed.
    root: Aligned,
    y: Vec<f64>,
    /// `y − B z` for the latest solution.
    error: Vec<f64>,
    scratch: [Vec<f64>; 3],
}

impl LowRank {
    pub fn rank(&self) -> usize {
        self.y.len()
    }

    pub fn factorise(
        &mut self,
        loadings: &Loadings,
        y: &[f64],
        theta: &[f64],
        noise_variance: f64,
    ) -> Result<()> {
        let r = loadings.rank();
        if self.scaled.shape() != loadings.matrix.shape() {
            reshape(&mut self.scaled, r, theta.len());
            reshape(&mut self.cholesky, r, r);
            self.error.resize(r, 0.0);
            self.scratch
                .iter_mut()
                .zip([r, r, theta.len()])
                .for_each(|(scratch, len)| scratch.resize(len, 0.0));
        }
        self.root.clear();
        y.clone_into(&mut self.y);
        self.noise.clear();
        self.noise.extend((0..r).map(|i| if i < loadings.constraints { 0.0 } else { noise_variance }));
        vectorised(
            #[inline(always)]
            || {
                let columns = loadings.matrix.as_slice().chunks_exact(r).zip(theta);
                for (scaled, (column, theta)) in self.scaled.as_mut_slice().chunks_exact_mut(r).zip(columns) {
                    let sd = theta.sqrt();
                    for (scaled, column) in
                        scaled.as_chunks_mut::<LANES>().0.iter_mut().zip(column.as_chunks::<LANES>().0)
                    {
                        *scaled = column.map(|value| value * sd);
                    }
                }
            },
        );
        if !self.factorise_by_cholesky() {
            self.factorise_by_qr();
        }
        if self.cholesky.diagonal().iter().all(|pivot| pivot.is_normal()) {
            return Ok(());
        }
        Err(Numerical::VarianceOverflow.into())
    }

    fn factorise_by_cholesky(&mut self) -> bool {
        let (r, scaled, whole) = (self.rank(), view(&self.scaled), BlockStructure::Rectangular);
        let lower = BlockStructure::TriangularLower;
        let gram = view_mut(&mut self.cholesky);
        matmul(gram, lower, Accum::Replace, scaled, whole, scaled.transpose(), whole, 1.0, Par::Seq);
        let diagonal = &mut self.scratch[0];
        for (i, entry) in diagonal.iter_mut().enumerate() {
            self.cholesky[(i, i)] += self.noise[i];
            *entry = self.cholesky[(i, i)];
        }
        let mut memory = MemBuffer::new(cholesky_in_place_scratch::<f64>(r, Par::Seq, Default::default()));
        let (gram, stack) = (view_mut(&mut self.cholesky), MemStack::new(&mut memory));
        cholesky_in_place(gram, Default::default(), Par::Seq, stack, Default::default()).is_ok()
            && (0..r).all(|i| self.cholesky[(i, i)].powi(2) > SMALLEST_PIVOT * diagonal[i])
    }

    /// Never forms M, and so bears the square of the range of variances that Cholesky does.
    fn factorise_by_qr(&mut self) {
        let qr = self.stacked().qr();
        view_mut(&mut self.cholesky).copy_from(qr.thin_R().transpose());
    }

    /// `[√D Bᵀ; √cov(e)]`, whose Gram matrix is M.
    pub fn stacked(&self) -> Mat<f64> {
        let (r, k) = self.scaled.shape();
        Mat::from_fn(k + r, r, |i, j| match i.checked_sub(k) {
            None => self.scaled[(j, i)],
            Some(i) if i == j => self.noise[j].sqrt(),
            Some(_) => 0.0,
        })
    }

    /// `log det M` and `yᵀ M⁻¹ y`, as they were at [`LowRank::factorise`].
    pub fn log_determinant_and_chi_squared(&mut self) -> (f64, f64) {
        let [whitened, pivots, _] = &mut self.scratch;
        whitened.copy_from_slice(&self.y);
        for j in 0..self.y.len() {
            let column = &column(&self.cholesky, j)[j..];
            pivots[j] = column[0].abs();
            whitened[j] /= column[0];
            let (done, rest) = whitened.split_at_mut(j + 1);
            add_scaled(rest, -done[j], &column[1..]);
        }
        (2.0 * sum_by(pivots, math::ln), dot(whitened, whitened))
    }

    /// Must precede [`LowRank::whiten`] and [`LowRank::shift_variance`].
    pub fn invert(&mut self) {
        if !self.root.is_empty() {
            return;
        }
        let r = self.rank();
        self.root.clear();
        self.root.resize(r * (r + 1), 0.0);
        let (root, whitened) = self.root.split_at_mut(r * r);
        invert_lower_triangular(
            MatMut::from_column_major_slice_mut(root, r, r),
            view(&self.cholesky),
            Par::Seq,
        );
        combine(root, r, &self.y, whitened);
    }

    /// Overwrites `out` with `T vector`, so that dot products of such vectors are those under `M⁻¹`.
    #[inline]
    pub fn whiten(&self, vector: &[f64], out: &mut [f64]) {
        combine(&self.root, self.rank(), vector, out);
    }

    /// `T y`.
    #[inline]
    pub fn whitened_data(&self) -> &[f64] {
        &self.root[self.rank() * self.rank()..]
    }

    /// Follows `θ_j += change`, given `whitened = T b_j`, and brings `others` that were whitened up to date.
    ///
    /// Potter's square-root update: updating `M⁻¹` itself would lose twice as many digits.
    pub fn shift_variance(&mut self, whitened: &[f64], change: f64, others: &mut [f64]) {
        let root = (1.0 + change * dot(whitened, whitened)).sqrt();
        let factor = change / (root * (1.0 + root));
        for columns in [&mut self.root[..], others] {
            deflate(columns, whitened, factor);
        }
    }

    /// Overwrites `increments` with the mean of z or, given a stream, with a draw (Bhattacharya et al. 2016):
    /// `z = u + D Bᵀ M⁻¹ (y − B u − ε)` for u and ε drawn from their priors.
    pub fn solve(
        &mut self,
        loadings: &Loadings,
        theta: &[f64],
        increments: &mut [f64],
        rng: Option<&mut Stream>,
    ) {
        self.invert();
        if let Some(rng) = rng {
            for (values, variances) in [(&mut *increments, theta), (&mut self.error[..], &self.noise[..])] {
                fill_standard_normal(rng, values);
                vectorised(
                    #[inline(always)]
                    || {
                        values
                            .iter_mut()
                            .zip(variances)
                            .for_each(|(value, variance)| *value *= variance.sqrt())
                    },
                );
            }
        } else {
            increments.fill(0.0);
            self.error.fill(0.0);
        }
        self.correct(loadings, theta, increments);
    }

    /// As [`LowRank::solve`], for the u that `increments` holds and a given ε.
    pub fn solve_from(&mut self, loadings: &Loadings, theta: &[f64], increments: &mut [f64], noise: &[f64]) {
        self.invert();
        self.error.copy_from_slice(noise);
        self.correct(loadings, theta, increments);
    }

    fn correct(&mut self, loadings: &Loadings, theta: &[f64], increments: &mut [f64]) {
        let r = self.rank();
        let [misfit, whitened, gradient] = &mut self.scratch;
        // One pass is exact but for rounding, which a large θ magnifies; later passes take that out.
        for pass in 0..5 {
            loadings.apply(increments, misfit);
            (0..r).for_each(|i| misfit[i] = self.y[i] - misfit[i] - self.error[i]);
            let noisy = &misfit[loadings.constraints..];
            if pass > 0 && dot(noisy, noisy) <= 1e-16 * self.noise[r - 1] {
                break;
            }
            combine(&self.root, r, misfit, whitened);
            project(&self.root, whitened, misfit);
            project(loadings.matrix.as_slice(), misfit, gradient);
            increments
                .iter_mut()
                .zip(theta.iter().zip(&*gradient))
                .for_each(|(z, (theta, gradient))| *z += theta * gradient);
            (0..r).for_each(|i| self.error[i] += self.noise[i] * misfit[i]);
        }
    }

    /// `y − B z` for the z of the latest [`LowRank::solve`].
    pub fn error(&self) -> &[f64] {
        &self.error
    }
}
