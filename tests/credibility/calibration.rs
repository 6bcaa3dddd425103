//! Every feature and every engine, calibrated on a tiny problem.

use std::sync::Arc;

use gibbous::credibility::{Calibration, CalibrationSettings, Calibrator};
use gibbous::data::Image;
use gibbous::problem::{Arrays, Problem};
use gibbous::run::{Settings, Silent};
use gibbous::samplers::Engine;
use nalgebra::DMatrix;

use crate::common::{assert_close, example, reference};
use crate::{normals, problem, steps};

const POINTS: usize = 12;
const BLUR: &str = "operator.width=1; operator.outside=zero";
const PERIODIC: &str = "operator.width=0.5; operator.outside=periodic";
const NOISE: &str = "noise.hyperprior={shape=3,scale=0.03}";
const FIXED: &str = "prior.variance=0.04";
const SHARED: &str = "prior.kind=shared; prior.hyperprior={shape=2,scale=0.04}";
const CORRELATED: &str = "noise.correlation=learned";
const LOCAL: &str = "prior.kind=local; prior.hyperprior={shape=1,scale={log_uniform=[1e-4,1e-1]}}";
const CLIPPED: &str = "prior.start=zero; noise.limits=-0.2,0.4";

fn settings(replicates: usize, engine: Option<Engine>) -> CalibrationSettings {
    let sampling = Settings { seed: Some(1), chains: 1, ..Settings::default() };
    CalibrationSettings { replicates: Some(replicates), sampling, engine }
}

fn signal() -> Arrays {
    Arrays::signal(steps(POINTS, 6, 0.1, 1), None)
}

fn image() -> Arrays {
    Arrays::image(Image { rows: 3, columns: 4, values: steps(POINTS, 6, 0.1, 1) })
}

fn few_counts() -> Vec<f64> {
    vec![1.0, 0.0, 2.0, 0.0, 1.0, 9.0, 4.0, 1.0, 0.0, 2.0, 1.0, 0.0]
}

fn calibrate(problem: &Problem, settings: &CalibrationSettings) -> Calibration {
    gibbous::calibrate(problem, settings, &Silent).unwrap()
}

/// A right sampler fails one calibration in a hundred, and this file holds dozens. So a failure is put to a
/// second, independent calibration of three times the size, which a real fault fails all the more surely.
#[track_caller]
fn assert_calibrated(keys: &[&str], arrays: Arrays, engine: Option<Engine>) {
    let problem = problem(&keys.join(";"), arrays);
    let mut calibration = calibrate(&problem, &settings(100, engine));
    if !calibration.passed {
        let mut again = settings(300, engine);
        again.sampling.seed = Some(2);
        calibration = calibrate(&problem, &again);
    }
    assert!(calibration.passed && calibration.failed() == 0, "{keys:?}: {calibration}");
}

macro_rules! calibrated {
    ($($name:ident: $keys:expr, $arrays:expr, $engine:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_calibrated(&$keys, $arrays, $engine);
        }
    )*};
}

calibrated! {
    fixed: [BLUR, FIXED, "noise.sd=0.1"], signal(), None;
    fixed_with_learned_noise_and_padding: ["operator.width=1", FIXED, NOISE], signal(), None;
    shared: [BLUR, SHARED, NOISE], signal(), None;
    local_inverse_gamma: [BLUR, LOCAL, NOISE], signal(), None;
    local_gamma: [BLUR, LOCAL, "prior.hyperprior.law=gamma; prior.hyperprior.shape=0.3", NOISE], signal(), None;
    horseshoe: [BLUR, "prior.hyperprior={law='horseshoe',scale={log_uniform=[1e-4,1e-1]}}", NOISE], signal(), None;
    local_defaults: ["operator.width=1; prior.kind=local"], signal(), None;
    defaults: ["operator.width=1"], signal(), None;
    learned_width: ["operator.width=0.5:2"], signal(), None;
    learned_decay_under_a_local_prior: ["operator.decay=0.5:3", LOCAL, NOISE], signal(), None;
    defaults_without_blur: [NOISE, "noise.correlation=learned"], signal(), None;
    dense_correlated: [BLUR, LOCAL, NOISE, CORRELATED], signal(), Some(Engine::Dense);
    dense_shared_correlated: [BLUR, SHARED, NOISE, CORRELATED], signal(), Some(Engine::Dense);
    banded_correlated: [BLUR, LOCAL, NOISE, CORRELATED, "noise.law=student"], signal(), Some(Engine::Banded);
    banded_correlated_without_blur: [LOCAL, NOISE, CORRELATED], signal(), Some(Engine::Banded);
    iterative_correlated: [BLUR, SHARED, NOISE, CORRELATED], signal(), Some(Engine::Iterative);
    nonnegative_correlated: [BLUR, SHARED, NOISE, CORRELATED, "prior.nonnegative=true"], signal(), None;
    covariance: [BLUR, LOCAL, NOISE], Arrays { covariance: Some(Arc::new(DMatrix::from_fn(POINTS, POINTS, |i, j| 0.5 + 0.7f64.powi(i.abs_diff(j) as i32)))), ..signal() }, None;
    clipped_dense: [BLUR, SHARED, NOISE, CLIPPED], signal(), Some(Engine::Dense);
    clipped_banded: [BLUR, LOCAL, NOISE, CLIPPED, "noise.correlation=0.6"], signal(), Some(Engine::Banded);
    rounded_iterative: [BLUR, SHARED, NOISE, "prior.start=zero; noise.step=0.5; noise.law=student"], signal(), Some(Engine::Iterative);
    jumps_from_zero: [BLUR, NOISE, "prior.signal=jumps; prior.start=zero"], signal(), Some(Engine::Stacked);
    clipped_and_rounded_jumps: [BLUR, NOISE, CLIPPED, "prior.signal=jumps; noise.step=0.2"], signal(), Some(Engine::Stacked);
    clipped_and_rounded_with_a_season: [BLUR, SHARED, NOISE, CLIPPED, "background.periods=4; noise.step=0.2"], signal(), Some(Engine::Stacked);
    order_0: [BLUR, LOCAL, NOISE, "prior.order=0"], signal(), None;
    order_2: [BLUR, LOCAL, NOISE, "prior.order=2"], signal(), None;
    stated_errors: [BLUR, SHARED, NOISE], Arrays { errors: Some((0..POINTS).map(|i| 0.3 + (i % 3) as f64).collect()), ..signal() }, None;
    counts: [BLUR, SHARED, "noise.law=counts; noise.hyperprior={shape=3,scale=3e-4}"], Arrays::signal(steps(POINTS, 6, 0.0, 1).iter().map(|x| 100.0 + 900.0 * x).collect(), None), None;
    student_noise: [BLUR, LOCAL, NOISE, "noise.law=student"], signal(), None;
    background: [BLUR, LOCAL, NOISE, "background.kind=linear"], signal(), None;
    gaps: [BLUR, LOCAL, NOISE], Arrays::signal((0..POINTS).map(|i| if i % 5 < 2 { f64::NAN } else { i as f64 }).collect(), None), None;
    uneven_grid: [LOCAL, NOISE], Arrays { positions: Some((0..POINTS).map(|i| (i as f64).powf(1.6)).collect()), ..signal() }, None;
    nonnegative_shared: [BLUR, SHARED, NOISE, "prior.nonnegative=true"], signal(), None;
    nonnegative_local: [BLUR, LOCAL, NOISE, "prior.nonnegative=true; prior.order=0"], signal(), None;
    positive_spikes: ["operator.decay=0.5:3; prior.signal=spikes; prior.nonnegative=true; background.kind=smooth", NOISE], signal(), Some(Engine::Sources);
    peaks: ["prior.signal=peaks", NOISE, CORRELATED], signal(), Some(Engine::Sources);
    stars: [BLUR, "prior.signal=spikes,smooth; noise.hyperprior={shape=3,scale=0.03,bound=0.01}"], image(), Some(Engine::Sources);
    counted_stars: [BLUR, "noise.law=counts; prior.signal=spikes,smooth; prior.nonnegative=true"], Arrays::image(Image { rows: 3, columns: 4, values: few_counts() }), Some(Engine::Sources);
    counted_peaks: ["noise.law=counts; prior.signal=peaks; background.kind=constant"], Arrays::signal(few_counts(), None), Some(Engine::Sources);
    rectified: [BLUR, LOCAL, "prior.hyperprior.law=gamma; prior.nonnegative=true", NOISE], image(), Some(Engine::Iterative);
    least_squares: ["prior.kind=none; background.kind=constant"], Arrays { matrix: Some(Arc::new(DMatrix::from_vec(POINTS, 3, normals(3 * POINTS, 2)))), ..signal() }, None;
    banded_fixed: [BLUR, FIXED, NOISE], signal(), Some(Engine::Banded);
    banded_shared: [BLUR, SHARED, NOISE], signal(), Some(Engine::Banded);
    banded_local: [BLUR, LOCAL, NOISE], signal(), Some(Engine::Banded);
    banded_without_blur_with_student_noise: [LOCAL, NOISE, "noise.law=student"], signal(), Some(Engine::Banded);
    spectral_shared: [PERIODIC, SHARED, NOISE], image(), Some(Engine::Spectral);
    iterative_shared: [BLUR, SHARED, NOISE], image(), Some(Engine::Iterative);
    iterative_laplace: [BLUR, LOCAL, "prior.hyperprior.law=gamma", NOISE], image(), Some(Engine::Iterative);
    spectral_learned_width: ["operator.width=0.4:1; operator.outside=reflect", SHARED, NOISE], image(), Some(Engine::Spectral);
    iterative_learned_width: ["operator.width=0.4:1; operator.outside=reflect", LOCAL, "prior.hyperprior.law=gamma", NOISE], image(), Some(Engine::Iterative);
    iterative_learned_width_on_a_line: ["operator.width=0.5:2", SHARED, NOISE], signal(), Some(Engine::Iterative);
    iterative_on_a_line: [BLUR, SHARED, NOISE], signal(), Some(Engine::Iterative);
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads_and_one_replicate_at_a_time() {
    let problem = problem(&[BLUR, SHARED, NOISE].join(";"), signal());
    let mut settings = settings(12, None);
    let [one, three] = [1, 3].map(|threads| {
        settings.sampling.threads = Some(threads);
        calibrate(&problem, &settings)
    });
    let calibrator = Calibrator::new(&problem, &settings).unwrap();
    let mut replicates: Vec<_> = (0..12).map(|index| calibrator.replicate(index)).collect();
    assert!(one == three && one == calibrator.conclude(&replicates).unwrap());

    replicates[5] = Err(gibbous::error::Failure::Remote("out of luck".into()).into());
    let calibration = calibrator.conclude(&replicates).unwrap();
    assert!(
        !calibration.passed && calibration.failed() == 1 && calibration.to_string().contains("out of luck")
    );
}

#[test]
fn a_given_truth_is_reported_and_never_decides_the_verdict() {
    let calibration = calibrate(&example("boxcar-wrong-jumps", &[]), &settings(50, None));
    let truth = calibration.truth().unwrap();
    assert!(calibration.passed && truth.replicates == 0, "{calibration}");
    assert_close("coverage", &truth.coverage, &reference("boxcar-wrong-jumps", "coverage"), 1e-8);
}

#[test]
fn simulated_coverage_of_a_truth_agrees_with_the_closed_form() {
    let arrays = || Arrays { truth: Some(steps(POINTS, 6, 0.0, 1)), ..signal() };
    let [exact, simulated] = ["noise.sd=0.1", "noise.hyperprior={shape=1e6,scale=1e4}"].map(|noise| {
        calibrate(&problem(&["operator.width=1", FIXED, noise].join(";"), arrays()), &settings(1000, None))
            .truth()
            .cloned()
            .unwrap()
    });
    assert!(exact.mean_coverage < 0.9 && simulated.replicates == 100);
    for (exact, simulated) in exact.coverage.iter().zip(simulated.coverage) {
        // The 0.03 is for the levels, 95% and two sds, and for the simulated intervals' own Monte Carlo error.
        assert!(
            (simulated - exact).abs() < 0.03 + 4.0 * (exact * (1.0 - exact) / 100.0).sqrt(),
            "{simulated}, not {exact}"
        );
    }
}

#[test]
fn priors_that_give_no_truths_are_refused() {
    for problem in
        [example("triangle-flat-map", &[]), problem("prior.nonnegative=true; noise.law=student", image())]
    {
        let refusal = gibbous::calibrate(&problem, &settings(10, None), &Silent);
        assert!(
            matches!(refusal, Err(gibbous::Error::Input(cause)) if cause.to_string().contains("improper"))
        );
    }
}
