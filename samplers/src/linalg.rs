//! nalgebra's matrices seen through faer, whose kernels are several times as fast.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use nalgebra::DMatrix;

pub(crate) fn view(matrix: &DMatrix<f64>) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

pub(crate) fn view_mut(matrix: &mut DMatrix<f64>) -> MatMut<'_, f64> {
    let (rows, columns) = matrix.shape();
    MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), rows, columns)
}

pub(crate) fn owned(matrix: MatRef<'_, f64>) -> DMatrix<f64> {
    DMatrix::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
}

pub(crate) fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> DMatrix<f64> {
    let mut out = DMatrix::zeros(left.nrows(), right.ncols());
    matmul(view_mut(&mut out), Accum::Replace, left, right, 1.0, Par::Seq);
    out
}

#[inline(always)]
pub(crate) fn column(matrix: &DMatrix<f64>, j: usize) -> &[f64] {
    &matrix.as_slice()[j * matrix.nrows()..][..matrix.nrows()]
}

#[inline(always)]
pub(crate) fn column_mut(matrix: &mut DMatrix<f64>, j: usize) -> &mut [f64] {
    let rows = matrix.nrows();
    &mut matrix.as_mut_slice()[j * rows..][..rows]
}

/// Gives `matrix` another shape in the same memory, with arbitrary contents.
pub(crate) fn reshape(matrix: &mut DMatrix<f64>, rows: usize, columns: usize) {
    let mut values: Vec<f64> = std::mem::take(matrix).data.into();
    values.resize(rows * columns, 0.0);
    *matrix = DMatrix::from_vec(rows, columns, values);
}
