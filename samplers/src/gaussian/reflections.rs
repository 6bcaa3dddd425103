//! A run of Householder reflections, each of which moves a column's share along one vector into a new top row.
//!
//! With no prior that is a step of modified Gram–Schmidt (Björck and Paige 1992).

use pulp::{Arch, Simd, WithSimd};

use crate::simd::dot_with;

/// This many are applied in one pass over a column, in their compact form (Schreiber and Van Loan 1989).
const GROUP: usize = 4;
/// What rounding leaves of dependent columns shrinks with each reflection. Below this its square would underflow.
const LEAST_PIVOT: f64 = 1e-145;

/// All but the vectors, which lie one after another in the caller's matrix.
#[derive(Clone, Default)]
pub(crate) struct Reflections {
    gains: Vec<Gains>,
    /// For each vector so far as it has been needed, its products with the earlier ones of its group.
    overlaps: Vec<[f64; GROUP - 1]>,
}

/// What turns a column's product with a vector into its entry in the top row, and into the share to subtract.
#[derive(Clone, Copy)]
pub(crate) struct Gains {
    pub entry: f64,
    pub share: f64,
}

impl Reflections {
    pub fn len(&self) -> usize {
        self.gains.len()
    }

    pub fn truncate(&mut self, count: usize) {
        self.gains.truncate(count);
        self.overlaps.truncate(count);
    }

    /// Adds the reflection for a vector whose unknown has this prior `precision`. Returns its pivot too.
    #[inline(always)]
    pub fn push(&mut self, squared_length: f64, precision: f64) -> (f64, Gains) {
        let pivot = (precision + squared_length).sqrt();
        let gains = match pivot > LEAST_PIVOT {
            true => Gains { entry: 1.0 / pivot, share: 1.0 / (pivot * (pivot + precision.sqrt())) },
            false => Gains { entry: 0.0, share: 0.0 },
        };
        self.gains.push(gains);
        (pivot, gains)
    }

    /// Reflects `column` in each of the `vectors`, and appends its entries in the new rows to `top`.
    pub fn apply(&mut self, vectors: &[f64], column: &mut [f64], top: &mut Vec<f64>) {
        struct Apply<'a>(&'a mut Reflections, &'a [f64], &'a mut [f64], &'a mut Vec<f64>);
        impl WithSimd for Apply<'_> {
            type Output = ();
            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                self.0.apply_with(simd, self.1, self.2, self.3);
            }
        }
        Arch::new().dispatch(Apply(self, vectors, column, top));
    }

    #[inline(always)]
    fn apply_with<S: Simd>(&mut self, simd: S, vectors: &[f64], column: &mut [f64], top: &mut Vec<f64>) {
        let height = column.len();
        let vector = |k: usize| &vectors[k * height..][..height];
        for k in self.overlaps.len()..self.gains.len() {
            let mut overlaps = [0.0; GROUP - 1];
            for (overlap, earlier) in overlaps.iter_mut().zip(k - k % GROUP..k) {
                *overlap = dot_with(simd, vector(earlier), vector(k));
            }
            self.overlaps.push(overlaps);
        }
        let groups = self.gains.chunks(GROUP).zip(self.overlaps.chunks(GROUP));
        for ((gains, overlaps), vectors) in groups.zip(vectors.chunks(GROUP * height)) {
            match gains.len() {
                1 => top.extend(reflect_in_group::<S, 1>(simd, vectors, gains, overlaps, column)),
                2 => top.extend(reflect_in_group::<S, 2>(simd, vectors, gains, overlaps, column)),
                3 => top.extend(reflect_in_group::<S, 3>(simd, vectors, gains, overlaps, column)),
                _ => top.extend(reflect_in_group::<S, GROUP>(simd, vectors, gains, overlaps, column)),
            }
        }
    }
}

/// Reflects one column in `N` adjacent vectors. Returns its entries in their rows.
#[inline(always)]
fn reflect_in_group<S: Simd, const N: usize>(
    simd: S,
    vectors: &[f64],
    gains: &[Gains],
    overlaps: &[[f64; GROUP - 1]],
    column: &mut [f64],
) -> [f64; N] {
    let (column, vectors) = (S::as_mut_simd_f64s(column).0, S::as_simd_f64s(vectors).0);
    let vectors: [_; N] = std::array::from_fn(|k| &vectors[k * column.len()..][..column.len()]);
    let mut entries = products(simd, column, vectors);
    let mut shares = [0.0; N];
    for k in 0..N {
        let product = (0..k).fold(entries[k], |product, j| product + shares[j] * overlaps[k][j]);
        (entries[k], shares[k]) = (gains[k].entry * product, -gains[k].share * product);
    }
    let shares: [_; N] = std::array::from_fn(|k| simd.splat_f64s(shares[k]));
    for (i, entry) in column.iter_mut().enumerate() {
        let mut sum = *entry;
        for k in 0..N {
            sum = simd.mul_add_e_f64s(shares[k], vectors[k][i], sum);
        }
        *entry = sum;
    }
    entries
}

/// Reflects `N` adjacent columns in one vector. Returns their entries in its row.
#[inline(always)]
pub(super) fn reflect<S: Simd, const N: usize>(
    simd: S,
    vector: &[f64],
    gains: Gains,
    columns: &mut [f64],
) -> [f64; N] {
    let vector = S::as_simd_f64s(vector).0;
    let mut columns = S::as_mut_simd_f64s(columns).0.chunks_exact_mut(vector.len());
    let columns: [_; N] = std::array::from_fn(|_| &mut columns.next().expect("N columns")[..vector.len()]);
    let products: [_; N] = products(simd, vector, std::array::from_fn(|j| &*columns[j]));
    let shares: [_; N] = std::array::from_fn(|j| simd.splat_f64s(-gains.share * products[j]));
    for (i, &entry) in vector.iter().enumerate() {
        for j in 0..N {
            columns[j][i] = simd.mul_add_e_f64s(shares[j], entry, columns[j][i]);
        }
    }
    std::array::from_fn(|j| gains.entry * products[j])
}

/// The product of `one` with each of the `others`.
#[inline(always)]
fn products<S: Simd, const N: usize>(simd: S, one: &[S::f64s], others: [&[S::f64s]; N]) -> [f64; N] {
    // Two sums for each hide the latency of a multiply-add.
    let (mut evens, mut odds) = ([simd.splat_f64s(0.0); N], [simd.splat_f64s(0.0); N]);
    let (pairs, rest) = one.as_chunks::<2>();
    for (i, &[even, odd]) in pairs.iter().enumerate() {
        for j in 0..N {
            let pair = others[j].as_chunks::<2>().0[i];
            evens[j] = simd.mul_add_e_f64s(even, pair[0], evens[j]);
            odds[j] = simd.mul_add_e_f64s(odd, pair[1], odds[j]);
        }
    }
    let mut products = [0.0; N];
    for j in 0..N {
        if let ([entry], [.., last]) = (rest, others[j]) {
            evens[j] = simd.mul_add_e_f64s(*entry, *last, evens[j]);
        }
        products[j] = simd.reduce_sum_f64s(simd.add_f64s(evens[j], odds[j]));
    }
    products
}
