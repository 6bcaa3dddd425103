//! Vector kernels, with the instruction set chosen at run time.

mod aligned;
mod columns;

pub(crate) use aligned::Aligned;
pub(crate) use columns::{LANES, combine, combine_with, deflate, project};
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
