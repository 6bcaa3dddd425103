//! Elementary functions with no branch or call, so that a loop over them vectorises.
//!
//! They pay off inside [`vectorised`](crate::simd::vectorised). They use no fused multiply-add, and so give
//! the same bits on every processor.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

const MANTISSA_BITS: u32 = 52;
const MANTISSA: u64 = (1 << MANTISSA_BITS) - 1;
const ONE: u64 = 1f64.to_bits();
const TWO_TO_52: f64 = (1u64 << MANTISSA_BITS) as f64;

/// ln 2 with enough trailing zeros that its product with any exponent is exact, and what that leaves out.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xFFFF_FFFF);
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;

/// The natural logarithm, within 2 units in the last place.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let (scale, shift) = if x < f64::MIN_POSITIVE { (TWO_TO_52, 52.0) } else { (1.0, 0.0) };
    let (exponent, mantissa) = split(x * scale);
    let value = ln_of_parts(exponent - shift, mantissa);
    let value = if x < f64::INFINITY { value } else { x };
    let value = if x == 0.0 { f64::NEG_INFINITY } else { value };
    if x < 0.0 { f64::NAN } else { value }
}

/// [`ln`] of a number known to be positive, finite and not subnormal.
#[inline(always)]
pub(crate) fn ln_of_normal(x: f64) -> f64 {
    let (exponent, mantissa) = split(x);
    ln_of_parts(exponent, mantissa)
}

/// `x = 2^exponent · mantissa`, with the mantissa between √½ and √2.
#[inline(always)]
fn split(x: f64) -> (f64, f64) {
    let low = FRAC_1_SQRT_2.to_bits();
    let bits = x.to_bits().wrapping_add(ONE - low);
    // AVX2 cannot convert 64-bit integers, so the exponent is written into the last bits of 2⁵².
    let exponent = f64::from_bits(TWO_TO_52.to_bits() | (bits >> MANTISSA_BITS)) - (TWO_TO_52 + 1023.0);
    (exponent, f64::from_bits((bits & MANTISSA).wrapping_add(low)))
}

#[inline(always)]
fn ln_of_parts(exponent: f64, mantissa: f64) -> f64 {
    const ATANH: [f64; 10] = {
        let (mut terms, mut k) = ([0.0; 10], 0);
        while k < terms.len() {
            terms[k] = 2.0 / (2 * k + 3) as f64;
            k += 1;
        }
        terms
    };
    // ln(1 + f) = 2 atanh s, and writing 2s as f − sf keeps the leading term exact.
    let f = mantissa - 1.0;
    let s = f / (mantissa + 1.0);
    let correction = s * (f - s * s * polynomial(ATANH, s * s));
    exponent * LN_2_HIGH + (f - (correction - exponent * LN_2_LOW))
}

/// The exponential, within 2 units in the last place.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Adding this rounds to a whole number, which the last bits of the sum then hold.
    const ROUND: f64 = 1.5 * TWO_TO_52;
    let power_of_two = |rounded: f64| f64::from_bits((rounded.to_bits() << MANTISSA_BITS).wrapping_add(ONE));
    let x = x.clamp(-750.0, 710.0);
    let k = (x * LOG2_E + ROUND) - ROUND;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    let exp_r = 1.0 + (r + r * r * polynomial(const { taylor::<12>(2, 1, 1.0) }, r));
    // 2ᵏ in two factors, so that overflow and gradual underflow come out right.
    let half = 0.5 * k + ROUND;
    exp_r * power_of_two(half) * power_of_two(k - (half - ROUND) + ROUND)
}

/// The sine and cosine of an angle within ±π/4.
#[inline(always)]
pub(crate) fn sin_cos_near_zero(angle: f64) -> (f64, f64) {
    let square = angle * angle;
    let sin = angle * polynomial(const { taylor::<8>(1, 2, -1.0) }, square);
    (sin, 1.0 - square * polynomial(const { taylor::<8>(2, 2, -1.0) }, square))
}

/// The coefficients `signᵏ / (first + k · step)!`.
const fn taylor<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let (mut terms, mut k) = ([0.0; N], 0);
    let (mut factorial, mut order) = (1.0, 0);
    while k < N {
        while order < first + k * step {
            order += 1;
            factorial *= order as f64;
        }
        terms[k] = if k % 2 == 0 { 1.0 } else { sign } / factorial;
        k += 1;
    }
    terms
}

/// An even number of coefficients, lowest power first. Horner's rule over fours has a quarter of the latency.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f64; N], x: f64) -> f64 {
    let square = x * x;
    let pair = |k: usize| coefficients[k] + coefficients[k + 1] * x;
    let four = |k: usize| if k + 2 < N { pair(k) + pair(k + 2) * square } else { pair(k) };
    let mut sum = four((N - 1) / 4 * 4);
    for k in (0..(N - 1) / 4).rev() {
        sum = sum * (square * square) + four(4 * k);
    }
    sum
}
