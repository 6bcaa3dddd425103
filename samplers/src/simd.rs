//! Vector kernels, with the instruction set chosen at run time.

use pulp::{Arch, Simd, WithSimd};

/// Runs `work` compiled for the widest vector instructions that this processor has.
///
/// Only code inlined into `work` gains, so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(work)
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Dot<'_> {
        type Output = f64;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            dot_with(simd, self.0, self.1)
        }
    }
    assert_eq!(a.len(), b.len());
    Arch::new().dispatch(Dot(a, b))
}

/// `y += factor · x`.
pub fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    assert_eq!(x.len(), y.len());
    vectorised(
        #[inline(always)]
        || y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x),
    );
}

#[inline(always)]
pub(crate) fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_tail), (b, b_tail)) = (S::as_simd_f64s(a), S::as_simd_f64s(b));
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    // Four independent sums hide the latency of a fused multiply-add.
    let mut sums = [simd.splat_f64s(0.0); 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        for lane in 0..4 {
            sums[lane] = simd.mul_add_e_f64s(a[lane], b[lane], sums[lane]);
        }
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        sums[0] = simd.mul_add_e_f64s(*a, *b, sums[0]);
    }
    let sum = simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
    a_tail.iter().zip(b_tail).fold(simd.reduce_sum_f64s(sum), |sum, (a, b)| sum + a * b)
}

/// `Σ term(value)`, vectorised if `term` is inlined and has no branches.
#[inline(always)]
pub fn sum_by(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    sum_pairs_by(
        values,
        values,
        #[inline(always)]
        |value, _| term(value),
    )
}

/// `Σ term(aᵢ, bᵢ)`, vectorised if `term` is inlined and has no branches.
#[inline(always)]
pub fn sum_pairs_by(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    const BLOCK: usize = 64;
    vectorised(
        #[inline(always)]
        || {
            // A sum for each place in the block leaves the compiler free to reorder the additions.
            let mut sums = [0.0; BLOCK];
            for (a, b) in a.chunks(BLOCK).zip(b.chunks(BLOCK)) {
                for (sum, (&a, &b)) in sums.iter_mut().zip(a.iter().zip(b)) {
                    *sum += term(a, b);
                }
            }
            let mut lanes = [0.0; 8];
            for block in sums.as_chunks::<8>().0 {
                (0..8).for_each(|lane| lanes[lane] += block[lane]);
            }
            lanes.iter().sum()
        },
    )
}

/// Heights that are a multiple of this need no scalar tail in [`combine`].
pub(crate) const LANES: usize = 4;

/// `out = Σⱼ factors[j] · columns[j · stride ..][.. out.len()]`: a matrix times a vector.
pub(crate) fn combine(columns: &[f64], stride: usize, factors: &[f64], out: &mut [f64]) {
    struct Combine<'a>(&'a [f64], usize, &'a [f64], &'a mut [f64]);
    impl WithSimd for Combine<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            combine_with(simd, self.0, self.1, self.2, self.3);
        }
    }
    Arch::new().dispatch(Combine(columns, stride, factors, out));
}

#[inline(always)]
pub(crate) fn combine_with<S: Simd>(
    simd: S,
    columns: &[f64],
    stride: usize,
    factors: &[f64],
    out: &mut [f64],
) {
    let (mut vectors, tail) = S::as_mut_simd_f64s(out);
    let mut row = 0;
    while !vectors.is_empty() {
        // As many sums as fit in registers, spread evenly over the passes.
        let count = vectors.len().div_ceil(vectors.len().div_ceil(12));
        let (now, later) = vectors.split_at_mut(count);
        let columns = columns.get(row..).unwrap_or_default();
        macro_rules! for_count {
            ($($n:literal)*) => {
                match count {
                    $($n => now.copy_from_slice(&combine_registers::<S, $n>(simd, columns, stride, factors)),)*
                    _ => unreachable!("a pass holds 1 to 12 vectors"),
                }
            };
        }
        for_count!(1 2 3 4 5 6 7 8 9 10 11 12);
        row += count * S::F64_LANES;
        vectors = later;
    }
    for (row, out) in (row..).zip(tail) {
        *out = factors.iter().enumerate().map(|(j, factor)| factor * columns[j * stride + row]).sum();
    }
}

#[inline(always)]
fn combine_registers<S: Simd, const N: usize>(
    simd: S,
    columns: &[f64],
    stride: usize,
    factors: &[f64],
) -> [S::f64s; N] {
    let mut sums = [simd.splat_f64s(0.0); N];
    for (j, &factor) in factors.iter().enumerate() {
        let (column, _) = S::as_simd_f64s(&columns[j * stride..][..N * S::F64_LANES]);
        let factor = simd.splat_f64s(factor);
        for i in 0..N {
            sums[i] = simd.mul_add_e_f64s(factor, column[i], sums[i]);
        }
    }
    sums
}

/// `out[j] = columnⱼ · vector` for adjacent columns as long as `vector`: a transposed matrix times a vector.
pub(crate) fn project(columns: &[f64], vector: &[f64], out: &mut [f64]) {
    struct Project<'a>(&'a [f64], &'a [f64], &'a mut [f64]);
    impl WithSimd for Project<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            for (j, out) in self.2.iter_mut().enumerate() {
                *out = dot_with(simd, &self.0[j * self.1.len()..][..self.1.len()], self.1);
            }
        }
    }
    Arch::new().dispatch(Project(columns, vector, out));
}

/// `column −= factor · (column · direction) · direction` for each of adjacent columns as long as `direction`.
/// `each` is told the column's index, that product, and the new column.
#[inline(always)]
pub(crate) fn deflate(
    columns: &mut [f64],
    direction: &[f64],
    factor: f64,
    each: impl FnMut(usize, f64, &[f64]),
) {
    struct Deflate<'a, F>(&'a mut [f64], &'a [f64], f64, F);
    impl<F: FnMut(usize, f64, &[f64])> WithSimd for Deflate<'_, F> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(columns, direction, factor, mut each) = self;
            for (j, column) in columns.chunks_exact_mut(direction.len().max(1)).enumerate() {
                let product = dot_with(simd, column, direction);
                add_scaled_with(simd, column, -factor * product, direction);
                each(j, product, column);
            }
        }
    }
    Arch::new().dispatch(Deflate(columns, direction, factor, each));
}

#[inline(always)]
pub(crate) fn add_scaled_with<S: Simd>(simd: S, y: &mut [f64], factor: f64, x: &[f64]) {
    let ((y, y_tail), (x, x_tail)) = (S::as_mut_simd_f64s(y), S::as_simd_f64s(x));
    let factors = simd.splat_f64s(factor);
    for (y, x) in y.iter_mut().zip(x) {
        *y = simd.mul_add_e_f64s(factors, *x, *y);
    }
    y_tail.iter_mut().zip(x_tail).for_each(|(y, x)| *y += factor * x);
}
