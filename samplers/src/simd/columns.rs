//! Products with small column-major matrices, whose columns fit in registers.

use pulp::{Arch, Simd, WithSimd};

use super::dot_with;

/// Heights that are a multiple of this need no scalar tail.
pub(crate) const LANES: usize = 4;

/// Runs `$kernel` with the constant `$n` set to `$count` if that is 1 to 12, which is what registers hold.
macro_rules! unrolled {
    ($count:expr, $n:ident => $kernel:expr, _ => $otherwise:expr) => {
        unrolled!($count, $n, $kernel, $otherwise; 1 2 3 4 5 6 7 8 9 10 11 12)
    };
    ($count:expr, $n:ident, $kernel:expr, $otherwise:expr; $($value:literal)*) => {
        match $count {
            $($value => { const $n: usize = $value; $kernel })*
            _ => $otherwise,
        }
    };
}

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
    #[inline(always)]
    fn pass<S: Simd, const N: usize>(
        simd: S,
        mut columns: &[f64],
        stride: usize,
        factors: &[f64],
    ) -> [S::f64s; N] {
        let (mut sums, mut others) = ([simd.splat_f64s(0.0); N], [simd.splat_f64s(0.0); N]);
        macro_rules! add_next {
            ($sums:ident, $factor:expr) => {
                let (column, factor) =
                    (S::as_simd_f64s(&columns[..N * S::F64_LANES]).0, simd.splat_f64s($factor));
                for i in 0..N {
                    $sums[i] = simd.mul_add_e_f64s(factor, column[i], $sums[i]);
                }
                columns = &columns[stride.min(columns.len())..];
            };
        }
        // Few sums cannot hide the latency of a multiply-add, so then every other column has its own.
        let (pairs, rest) = if N <= 6 { factors.as_chunks::<2>() } else { (&[][..], factors) };
        for &[first, second] in pairs {
            add_next!(sums, first);
            add_next!(others, second);
        }
        for &factor in rest {
            add_next!(sums, factor);
        }
        for i in 0..N {
            sums[i] = simd.add_f64s(sums[i], others[i]);
        }
        sums
    }
    let (mut vectors, tail) = S::as_mut_simd_f64s(out);
    let mut row = 0;
    while !vectors.is_empty() {
        let count = if vectors.len() <= 12 { vectors.len() } else { 8 };
        let ((now, later), columns) = (vectors.split_at_mut(count), columns.get(row..).unwrap_or_default());
        unrolled!(count, N => now.copy_from_slice(&pass::<S, N>(simd, columns, stride, factors)), _ => unreachable!());
        (row, vectors) = (row + count * S::F64_LANES, later);
    }
    for (row, out) in (row..).zip(tail) {
        *out = factors.iter().enumerate().map(|(j, factor)| factor * columns[j * stride + row]).sum();
    }
}

/// The number of whole vectors in `values`, or 0 if some are left over.
#[inline(always)]
fn whole_vectors<S: Simd>(values: &[f64]) -> usize {
    if values.len().is_multiple_of(S::F64_LANES) { values.len() / S::F64_LANES } else { 0 }
}

#[inline(always)]
fn short_dot<S: Simd, const N: usize>(simd: S, a: &[S::f64s; N], b: &[S::f64s; N]) -> f64 {
    let mut sums = [simd.splat_f64s(0.0); 2];
    for i in 0..N {
        sums[i % 2] = simd.mul_add_e_f64s(a[i], b[i], sums[i % 2]);
    }
    simd.reduce_sum_f64s(simd.add_f64s(sums[0], sums[1]))
}

/// `out[j] = columnⱼ · vector` for adjacent columns as long as `vector`: a transposed matrix times a vector.
pub(crate) fn project(columns: &[f64], vector: &[f64], out: &mut [f64]) {
    struct Project<'a>(&'a [f64], &'a [f64], &'a mut [f64]);
    impl WithSimd for Project<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(columns, vector, out) = self;
            unrolled!(whole_vectors::<S>(vector), N => {
                let vector = S::as_simd_f64s(vector).0.as_chunks::<N>().0[0];
                for (out, column) in out.iter_mut().zip(S::as_simd_f64s(columns).0.as_chunks::<N>().0) {
                    *out = short_dot(simd, column, &vector);
                }
            }, _ => for (j, out) in out.iter_mut().enumerate() {
                *out = dot_with(simd, &columns[j * vector.len()..][..vector.len()], vector);
            })
        }
    }
    Arch::new().dispatch(Project(columns, vector, out));
}

/// `column −= factor · (column · direction) · direction` for each of adjacent columns as long as `direction`.
pub(crate) fn deflate(columns: &mut [f64], direction: &[f64], factor: f64) {
    struct Deflate<'a>(&'a mut [f64], &'a [f64], f64);
    impl WithSimd for Deflate<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(columns, direction, factor) = self;
            unrolled!(whole_vectors::<S>(direction), N => {
                let direction = S::as_simd_f64s(direction).0.as_chunks::<N>().0[0];
                for column in S::as_mut_simd_f64s(columns).0.as_chunks_mut::<N>().0 {
                    let share = simd.splat_f64s(-factor * short_dot(simd, column, &direction));
                    for i in 0..N {
                        column[i] = simd.mul_add_e_f64s(share, direction[i], column[i]);
                    }
                }
            }, _ => for column in columns.chunks_exact_mut(direction.len()) {
                let share = -factor * dot_with(simd, column, direction);
                column.iter_mut().zip(direction).for_each(|(entry, direction)| *entry += share * direction);
            })
        }
    }
    Arch::new().dispatch(Deflate(columns, direction, factor));
}
