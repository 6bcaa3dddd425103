//! Every variate against its own distribution function, at everyday and at extreme parameters.

use std::f64::consts::{LN_2, PI};

use gibbous_samplers::variate::{
    Gig, LogGamma, draw_gamma_above, fill_gamma, fill_gig, fill_standard_normal, fill_uniform, math,
};
use gibbous_samplers::{Error, Stream, stream};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use statrs::distribution::{ContinuousCDF, Normal};

const DRAWS: usize = 50_000;

/// Kolmogorov–Smirnov. A right sampler passes 2.6 for one seed in 370,000, and there are some 200 cases.
#[track_caller]
fn assert_follows(name: &str, mut draws: Vec<f64>, cdf: impl Fn(f64) -> f64) {
    assert!(draws.iter().all(|draw| draw.is_finite()), "{name}: a draw is not finite");
    draws.sort_unstable_by(f64::total_cmp);
    let n = draws.len() as f64;
    let gaps = draws.iter().enumerate().map(|(i, &draw)| (cdf(draw) * n - (i as f64 + 0.5)).abs() + 0.5);
    let statistic = gaps.max_by(f64::total_cmp).unwrap() / n.sqrt();
    assert!(statistic < 2.6, "{name}: √n D = {statistic}");
}

/// The distribution function of a density `∝ exp(log_density)` on `range`, by the midpoint rule over its bulk.
fn quadrature(log_density: impl Fn(f64) -> f64, mut range: (f64, f64)) -> impl Fn(f64) -> f64 {
    const CELLS: usize = 20_000;
    let heights = |(low, high): (f64, f64)| {
        let logs: Vec<f64> =
            (0..CELLS).map(|i| log_density(low + (high - low) * (i as f64 + 0.5) / CELLS as f64)).collect();
        let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        logs.iter().map(|log| (log - top).exp()).collect::<Vec<f64>>()
    };
    for _ in 0..3 {
        let (heights, step) = (heights(range), (range.1 - range.0) / CELLS as f64);
        let first = heights.iter().position(|&height| height > 1e-12).unwrap().saturating_sub(1);
        let last = (heights.iter().rposition(|&height| height > 1e-12).unwrap() + 2).min(CELLS);
        range = (range.0 + first as f64 * step, range.0 + last as f64 * step);
    }
    let mut sums = vec![0.0];
    heights(range).iter().for_each(|height| sums.push(sums[sums.len() - 1] + height));
    move |value| {
        let place = ((value - range.0) / (range.1 - range.0)).clamp(0.0, 1.0) * CELLS as f64;
        let cell = (place as usize).min(CELLS - 1);
        (sums[cell] + (place - cell as f64) * (sums[cell + 1] - sums[cell])) / sums[CELLS]
    }
}

/// Filled in slices of every length up to 300, so that partial blocks are tested too.
fn filled(count: usize, mut fill: impl FnMut(&mut Stream, &mut [f64])) -> Vec<f64> {
    let (mut draws, mut rng) = (vec![f64::NAN; count], stream(1, 0));
    let mut rest = draws.as_mut_slice();
    for length in (0..=300).cycle() {
        let (slice, after) = rest.split_at_mut(length.min(rest.len()));
        fill(&mut rng, slice);
        rest = after;
        if rest.is_empty() {
            break;
        }
    }
    draws
}

fn drawn(mut draw: impl FnMut(&mut Stream) -> f64) -> Vec<f64> {
    filled(DRAWS, |rng, out| out.fill_with(|| draw(rng)))
}

fn logs(draws: Vec<f64>) -> Vec<f64> {
    draws.into_iter().map(f64::ln).collect()
}

#[test]
fn uniforms_are_uniform() {
    assert_follows("uniform", filled(1_000_000, fill_uniform), |u| u);
}

#[test]
fn normals_are_normal_in_the_bulk_and_in_the_tails() {
    let normal = Normal::standard();
    assert_follows("normal", filled(1_000_000, fill_standard_normal), |x| normal.cdf(x));

    let (mut rng, mut block, mut tail) = (stream(2, 0), vec![0.0; 10_000], Vec::new());
    for _ in 0..4_000 {
        fill_standard_normal(&mut rng, &mut block);
        tail.extend(block.iter().map(|x| x.abs()).filter(|&x| x > 4.0));
    }
    let expected = 4e7 * 2.0 * normal.sf(4.0);
    assert!((tail.len() as f64 - expected).abs() < 4.0 * expected.sqrt(), "{} beyond 4", tail.len());
    assert_follows("normal tail", tail, |x| 1.0 - normal.sf(x) / normal.sf(4.0));
}

#[test]
fn any_two_normals_of_a_slice_are_independent() {
    let (mut rng, mut draws) = (stream(3, 0), vec![[0.0; 8]; DRAWS]);
    draws.iter_mut().for_each(|slice| fill_standard_normal(&mut rng, slice));
    for other in 1..8 {
        let angles = draws.iter().map(|slice| slice[0].atan2(slice[other])).collect();
        assert_follows("angle", angles, |angle| 0.5 + 0.5 * angle / PI);
        let squares = draws.iter().map(|slice| slice[0].powi(2) + slice[other].powi(2)).collect();
        assert_follows("squared radius", squares, |square| 1.0 - (-0.5 * square).exp());
    }
}

/// Of the logarithm of a unit gamma variate above `exp(low)`.
fn log_gamma_cdf(shape: f64, low: f64) -> impl Fn(f64) -> f64 {
    quadrature(move |t| shape * t - t.exp(), (low, 50.0))
}

#[test]
fn gammas_follow_their_law() {
    for shape in [0.02, 0.2, 0.5, 0.99, 1.0, 1.01, 1.5, 2.0, 7.3, 5e4, 1e9] {
        let draws = filled(4 * DRAWS, |rng, out| fill_gamma(shape, rng, out));
        assert_follows(&format!("gamma {shape}"), logs(draws), log_gamma_cdf(shape, -1e4));
    }
    assert!(filled(DRAWS, |rng, out| fill_gamma(1e-3, rng, out)).iter().all(|draw| draw.is_normal()));
}

#[test]
fn log_gammas_follow_their_law_where_the_variate_underflows() {
    for shape in [1e-8, 1e-3, 0.5, 1.0, 1.5, 5e4] {
        let law = LogGamma::new(shape).unwrap();
        let cdf = log_gamma_cdf(shape, -50.0 / shape - 50.0);
        assert_follows(&format!("log gamma {shape}"), drawn(|rng| law.draw(rng)), cdf);
    }
}

#[test]
fn truncated_gammas_follow_their_law() {
    for shape in [-5e4, -0.5, 0.0, 1e-3, 0.5, 1.0, 79.0, 5e4] {
        for lower in [1e-300, 1e-3, 0.9, 75.0, 5.01e4, 1e8] {
            let draws = drawn(|rng| draw_gamma_above(shape, lower, rng).unwrap());
            assert!(draws.iter().all(|&draw| draw >= lower));
            assert_follows(
                &format!("gamma {shape} above {lower}"),
                logs(draws),
                log_gamma_cdf(shape, lower.ln()),
            );
        }
    }
}

fn assert_gig(p: f64, a: f64, b: f64, draws: Vec<f64>) {
    let (log_a, log_b) = (a.ln() - LN_2, b.ln() - LN_2);
    let cdf = quadrature(|t| p * t - (log_a + t).exp() - (log_b - t).exp(), (-1500.0, 1500.0));
    assert_follows(&format!("GIG({p}, {a:e}, {b:e})"), logs(draws), cdf);
}

const GIG_WALLS: [(f64, f64); 9] = [
    (2.0, 1e-300),
    (1e-200, 1e-250),
    (2e6, 1e-22),
    (1.0, 0.01),
    (2.0, 1.0),
    (0.3, 400.0),
    (1e-280, 1e283),
    (1e9, 1e9),
    (1e-300, 3.0),
];

#[test]
fn gigs_follow_their_law() {
    for p in [-5e4, -3.0, -0.5, -0.48, 0.0, 1e-3, 0.5, 1.0, 5e4] {
        for (a, b) in GIG_WALLS {
            let law = Gig::new(p, a, b).unwrap();
            assert_gig(p, a, b, drawn(|rng| law.draw(rng)));
        }
    }
}

#[test]
fn filled_gigs_follow_their_law() {
    let limits = [(0.5, (2.0, 0.0)), (-0.5, (0.0, 2.0)), (0.1, (2.0, 0.0)), (-2.0, (0.0, 2.0))];
    for (p, (a, b)) in GIG_WALLS.iter().flat_map(|&walls| [(0.5, walls), (-0.5, walls)]).chain(limits) {
        assert_gig(
            p,
            a,
            b,
            filled(DRAWS, |rng, out| fill_gig(p, a, &[b; 300][..out.len()], rng, out).unwrap()),
        );
    }
}

#[test]
fn parameters_outside_a_law_are_refused() {
    let rng = &mut stream(1, 0);
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(LogGamma::new(bad), Err(Error::Invalid(_))));
        assert!(matches!(Gig::new(1.0, bad, 1.0), Err(Error::Invalid(_))));
        assert!(matches!(fill_gig(0.5, 1.0, &[1.0, bad], rng, &mut [0.0; 2]), Err(Error::Invalid(_))));
        assert!(matches!(draw_gamma_above(1.0, bad, rng), Err(Error::Invalid(_))));
    }
    assert!(matches!(Gig::new(0.0, 1.0, 0.0), Err(Error::Improper(_))));
    assert!(matches!(Gig::new(0.5, 0.0, 1.0), Err(Error::Improper(_))));
    assert!(matches!(fill_gig(-0.5, 1.0, &[0.0], rng, &mut [0.0]), Err(Error::Improper(_))));
}

/// Two units in the last place from the truth, and one more for the standard library's own rounding.
fn agrees(ours: f64, theirs: f64) -> bool {
    ours.to_bits().abs_diff(theirs.to_bits()) <= 3 || (ours.is_nan() && theirs.is_nan())
}

#[test]
fn ln_and_exp_agree_with_the_standard_library_at_the_edges() {
    let edges =
        [0.0, 5e-324, f64::MIN_POSITIVE, 1.0, 708.5, 709.78, 709.79, 745.1, 745.2, f64::MAX, f64::INFINITY];
    for x in edges.into_iter().flat_map(|x| [x, -x]).chain([f64::NAN]) {
        assert!(agrees(math::ln(x), x.ln()), "ln {x}");
        assert!(agrees(math::exp(x), x.exp()), "exp {x}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn ln_and_exp_agree_with_the_standard_library(any in prop::num::f64::ANY, near in 0.4..2.5, wide in -750.0..715.0) {
        for x in [any, near, wide] {
            prop_assert!(agrees(math::ln(x), x.ln()), "ln {}", x);
            prop_assert!(agrees(math::exp(x), x.exp()), "exp {}", x);
        }
    }

    #[test]
    fn a_gig_draw_is_always_a_normal_number(p in -12.0..12.0f64, a in -700.0..700.0f64, b in -740.0..700.0f64) {
        let (rng, mut out) = (&mut stream(1, 0), [0.0]);
        for p in [p.sinh(), 1e-4 * p, 0.5f64.copysign(p)] {
            fill_gig(p, a.exp(), &[b.exp()], rng, &mut out).unwrap();
            prop_assert!(out[0].is_normal() && out[0] > 0.0);
        }
    }
}
