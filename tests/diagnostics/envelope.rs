use gibbous::credibility::{Band, Envelope};
use gibbous::diagnostics::Statistics;
use gibbous::samplers::stream;
use nalgebra::DMatrix;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::autoregression;

/// A law, as a rising function of a standard normal variate and its inverse.
type Shape = (fn(f64) -> f64, fn(f64) -> f64);

const GAUSSIAN: Shape = (|z| z, |x| x);
const SKEWED: Shape = (f64::exp, |x| x.max(0.0).ln());
const HEAVY_TAILED: Shape = (|z| (2.0 * z).sinh(), |x| 0.5 * x.asinh());
/// As beside a jump whose place is uncertain: 2% of the draws lie far away.
const TWO_MODES: Shape =
    (|z| if z > 2.05 { z + 100.0 } else { z }, |x| if x > 102.05 { x - 100.0 } else { x.min(2.05) });

/// Independent points, each a chain with this correlation from one draw to the next.
fn columns(shape: Shape, points: usize, draws: usize, correlation: f64, seed: u64) -> DMatrix<f64> {
    let mut rng = stream(seed, 0);
    let mut values = Vec::with_capacity(points * draws);
    (0..points).for_each(|_| values.extend(autoregression(&mut rng, correlation).take(draws).map(shape.0)));
    DMatrix::from_vec(draws, points, values)
}

fn envelope(columns: &DMatrix<f64>, level: f64) -> Envelope {
    Envelope::at_levels(columns, &[level]).unwrap().remove(0)
}

/// The exact probability that the band holds a new draw.
fn coverage(band: &Band, shape: Shape) -> f64 {
    let below = |x: f64| Normal::standard().cdf(shape.1(x));
    band.lower.iter().zip(&band.upper).map(|(&lower, &upper)| below(upper) - below(lower)).product()
}

/// The mean coverage may be off by 4 standard errors, and by a fiftieth of the share that is missed: folds
/// stand in for the whole sample only approximately.
#[track_caller]
fn assert_covers(shape: Shape, points: usize, draws: usize, correlation: f64, replicates: u64) {
    let levels = [0.5, 0.95];
    let mut found = [Vec::new(), Vec::new()];
    for seed in 0..replicates {
        let envelopes =
            Envelope::at_levels(&columns(shape, points, draws, correlation, seed), &levels).unwrap();
        found.iter_mut().zip(envelopes).for_each(|(found, e)| found.push(coverage(&e.simultaneous, shape)));
    }
    for (level, found) in levels.into_iter().zip(found) {
        let Statistics { mean, sd, .. } = Statistics::of(&found, 1);
        let error = sd / (replicates as f64).sqrt();
        assert!(
            (mean - level).abs() < 4.0 * error + 0.02 * (1.0 - level),
            "held {mean} ± {error}, not {level}"
        );
    }
}

#[test]
fn bands_from_few_draws_hold_a_new_draw_as_stated() {
    for shape in [GAUSSIAN, SKEWED, HEAVY_TAILED, TWO_MODES] {
        assert_covers(shape, 3, 400, 0.0, 200);
        assert_covers(shape, 160, 400, 0.0, 60);
    }
}

#[test]
fn bands_from_many_draws_hold_a_new_draw_as_stated() {
    assert_covers(SKEWED, 20, 10_000, 0.0, 12);
}

#[test]
fn bands_from_correlated_draws_hold_a_new_draw_as_stated() {
    for shape in [GAUSSIAN, HEAVY_TAILED] {
        assert_covers(shape, 60, 4000, 0.9, 20);
    }
}

#[test]
fn bands_hold_when_points_far_outnumber_draws() {
    for shape in [GAUSSIAN, SKEWED] {
        assert_covers(shape, 5000, 200, 0.0, 12);
    }
}

#[test]
fn a_gaussian_band_is_nearly_the_narrowest_possible() {
    let band = envelope(&columns(GAUSSIAN, 160, 4000, 0.0, 1), 0.95).simultaneous;
    let exact = Normal::standard().inverse_cdf(0.5 + 0.5 * 0.95f64.powf(1.0 / 160.0));
    assert!(band.upper.iter().all(|upper| (upper / exact - 1.0).abs() < 0.08), "{:?}", band.upper);
}

#[test]
fn a_band_follows_skew_and_stops_at_a_far_mode() {
    let band = envelope(&columns(SKEWED, 20, 4000, 0.0, 1), 0.95).simultaneous;
    assert!(band.lower.iter().all(|&lower| lower > 0.0));
    let band = envelope(&columns(TWO_MODES, 160, 1000, 0.0, 1), 0.95).simultaneous;
    assert!(band.upper.iter().all(|upper| (102.0..110.0).contains(upper)), "{:?}", band.upper);
}

#[test]
fn a_band_scales_with_its_draws_and_holds_the_pointwise_one() {
    for shape in [GAUSSIAN, SKEWED] {
        let values = columns(shape, 30, 500, 0.0, 1);
        let base = envelope(&values, 0.9);
        assert!(
            base.simultaneous.holds(&base.pointwise.lower) && base.simultaneous.holds(&base.pointwise.upper)
        );
        for (factor, offset) in [(1e-200, 0.0), (1e200, 0.0), (1.0, 1e6)] {
            let band = envelope(&values.map(|x| factor * x + offset), 0.9).simultaneous;
            for (found, expected) in band.upper.iter().zip(&base.simultaneous.upper) {
                assert!(((found - offset) / factor / expected - 1.0).abs() < 1e-6);
            }
        }
    }
}

#[test]
fn a_constant_or_broken_point_leaves_the_others_alone() {
    for shape in [GAUSSIAN, SKEWED] {
        let values = columns(shape, 10, 400, 0.0, 1);
        let band =
            envelope(&values.clone().insert_column(10, 7.0).insert_column(11, f64::NAN), 0.95).simultaneous;
        assert_eq!(band.upper[..10], envelope(&values, 0.95).simultaneous.upper);
        assert_eq!((band.lower[10], band.upper[10]), (7.0, 7.0));
        assert!(band.upper[11].is_nan());
    }
}

#[test]
fn too_few_draws_give_no_band() {
    for draws in 1..60 {
        let band = envelope(&columns(SKEWED, 2, draws, 0.0, 1), 0.98).simultaneous;
        assert_eq!(band.upper[0].is_nan(), draws < 46, "{draws} draws");
        envelope(&columns(SKEWED, 2, draws, 0.99, 1), 0.01);
    }
    assert!(Envelope::at_levels(&DMatrix::zeros(100, 1), &[95.0]).is_err());
}
