//! Clipped and rounded readings, from the data to the verdict.

use gibbous::Fit;
use gibbous::batch::Signals;
use gibbous::credibility::CalibrationSettings;
use gibbous::diagnostics::EventKind;
use gibbous::problem::{Arrays, Problem, Spec};
use gibbous::run::{Settings, Silent};
use gibbous::samplers::model::{Autoregression, Likelihood, NoiseVariance, Readout, StudentT};
use gibbous::samplers::stream;
use gibbous::store::Variable;

use crate::{normals, problem, steps};

const POINTS: usize = 240;

fn clipped(keys: &str) -> Problem {
    problem(keys, Arrays::signal(steps(POINTS, 80, 0.05, 1).iter().map(|b| b.max(0.0)).collect(), None))
}

fn truth(point: usize) -> f64 {
    (point / 80 % 2) as f64
}

fn settings() -> Settings {
    Settings { seed: Some(1), ..Settings::default() }
}

/// It converges on two jumps and nothing else, within 3.5 posterior sds of the noise level, and passes its checks.
#[track_caller]
fn assert_recovered(fit: &Fit, noise_sd: f64) {
    let summary = fit.summary().unwrap();
    assert!(summary.convergence().converged, "{}", summary.convergence());
    let events = summary.events().iter().filter(|event| event.is_probable());
    let events: Vec<_> = events.map(|event| (event.kind, event.position)).collect();
    assert_eq!(events, [(EventKind::Jump, 80.0), (EventKind::Jump, 160.0)]);
    let found = summary.scalar("noise_sd").unwrap();
    assert!((found.mean - noise_sd).abs() < 3.5 * found.sd && found.sd < 0.15 * noise_sd, "{found:?}");
    let check = gibbous::check(fit).unwrap();
    assert!(check.passed, "{check}");
}

#[test]
fn clipped_data_keep_their_noise_and_their_jumps_through_a_stored_run() {
    let folder = tempfile::tempdir().unwrap();
    let run = folder.path().join("run");
    gibbous::sample(&clipped(""), &settings(), Some(&run), &Silent).unwrap();
    assert_recovered(&gibbous::load(&run).unwrap(), 0.05);
}

#[test]
fn so_do_rounded_data_in_a_run_that_kept_no_readings() {
    let values = steps(POINTS, 80, 0.05, 2).iter().map(|b| 20.0 + (6.3 * b).round()).collect();
    let problem = problem("", Arrays::signal(values, None));
    let fit =
        gibbous::sample(&problem, &Settings { keep_theta: false, ..settings() }, None, &Silent).unwrap();
    assert_recovered(&fit, 6.3 * 0.05);
}

#[test]
fn the_estimate_is_not_pulled_inside_the_limit() {
    for keys in ["", "prior.kind=local", "prior.kind=local; noise.law=student"] {
        let estimate = gibbous::map(&clipped(keys), &Silent).unwrap();
        let errors: Vec<f64> = (0..POINTS).filter(|&j| truth(j) == 0.0).map(|j| estimate.map[j]).collect();
        // The mean of the clipped data is 0.02, and that of 160 true readings has an sd of 0.004.
        let bias = errors.iter().sum::<f64>() / errors.len() as f64;
        assert!(bias.abs() < 0.012 && estimate.check.passed, "{keys}: {bias}, {}", estimate.check);
        assert!((estimate.noise_variance().sqrt() / 0.05 - 1.0).abs() < 0.25, "{keys}");
    }
}

#[test]
fn a_calibration_with_a_flat_level_says_that_its_replicates_are_exact() {
    let problem =
        problem("prior.variance=0.1; noise.sd=0.1; noise.step=0.5", Arrays::signal(normals(12, 1), None));
    let settings = CalibrationSettings { replicates: Some(20), sampling: settings(), engine: None };
    let text = gibbous::calibrate(&problem, &settings, &Silent).unwrap().to_string();
    assert!(text.contains("neither clipped nor rounded"), "{text}");
}

#[test]
fn the_likelihood_of_intervals_is_how_often_they_are_simulated() {
    const TRIALS: usize = 40_000;
    let (fit, data) = ([0.3, -0.4], vec![0.5, -0.5]);
    let readout = Readout::clipping([-0.5, 1.0]).unwrap().rounding(0.5, 0.0).unwrap();
    let plain = Likelihood::new(data.clone(), vec![1.0, 3.0], NoiseVariance::Known(0.2)).unwrap();
    let plain = plain.with_readout(Some(readout));
    let student = plain.clone().with_mixture(Some(std::sync::Arc::new(StudentT::new(2.0).unwrap())));
    // Under a correlation the likelihood is approximate, though to less than this test can see.
    let correlated = plain.clone().with_autoregression(Some(Autoregression::given(&[0.5]).unwrap())).unwrap();
    for likelihood in [plain, student, correlated] {
        let (noise, rng) = (likelihood.state(0.2), &mut stream(1, 0));
        let hits = (0..TRIALS).filter(|_| {
            let mut drawn = fit;
            likelihood.simulate(&noise, &mut drawn, rng);
            drawn[..] == data[..]
        });
        let (found, expected) =
            (hits.count() as f64, TRIALS as f64 * likelihood.log_density(&noise, &fit).exp());
        assert!((found - expected).abs() < 4.0 * expected.sqrt(), "{found} for {expected}: {likelihood:?}");
    }
}

#[test]
fn a_resumed_run_with_readings_has_the_draws_of_an_unbroken_one() {
    let (folder, problem) = (tempfile::tempdir().unwrap(), clipped(""));
    let (run, of) =
        (folder.path().join("run"), |draws| Settings { draws: Some(draws), chains: 2, ..settings() });
    gibbous::sample(&problem, &of(30), Some(&run), &Silent).unwrap();
    let resumed = gibbous::resume(&run, &of(60), &Silent).unwrap();
    let whole = gibbous::sample(&problem, &of(60), None, &Silent).unwrap();
    assert!(resumed.draws().to_array(Variable::X).unwrap() == whole.draws().to_array(Variable::X).unwrap());
}

#[test]
fn a_batch_says_which_of_its_signals_are_clipped() {
    let (folder, exact) = (tempfile::tempdir().unwrap(), steps(POINTS, 80, 0.05, 1));
    let named = vec![("clipped".into(), exact.iter().map(|b| b.max(0.0)).collect()), ("exact".into(), exact)];
    let signals = Signals::of_values(Spec::default(), Arrays::default(), named).unwrap();
    let verdicts = gibbous::batch(&signals, &settings(), &folder.path().join("out"), &Silent).unwrap();
    for (row, is_clipped) in verdicts.rows().iter().zip([true, false]) {
        assert_eq!(row.message.contains("clipped at 0 (noise.limits)"), is_clipped, "{row:?}");
        assert!((row.noise_sd.unwrap() / 0.05 - 1.0).abs() < 3.5 / (POINTS as f64).sqrt(), "{row:?}");
    }
}
