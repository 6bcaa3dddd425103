//! A width that is learned, and one that is stated and tested.

use gibbous::Fit;
use gibbous::credibility::{Outcome, Topic, quick_check};
use gibbous::data::Image;
use gibbous::problem::{Arrays, ProblemBuilder, Spec};
use gibbous::run::{Conclusion, Settings, Silent};
use gibbous::simulate::simulate;

use crate::{finding, problem, steps};

fn blurred(keys: &str, truth: Vec<f64>, noise: f64, seed: u64) -> Arrays {
    let keys: Vec<String> = keys.split(';').map(String::from).collect();
    simulate(Spec::parse("", &keys).unwrap(), Arrays::signal(truth, None), noise, seed).unwrap().arrays
}

/// Three jumps under a blur of 4.
fn edges(seed: u64) -> Arrays {
    blurred("operator.width=4", steps(160, 40, 0.0, 0), 0.005, seed)
}

fn settings() -> Settings {
    Settings { seed: Some(1), chains: 2, draws: Some(200), ..Settings::default() }
}

fn sample(keys: &str, arrays: Arrays) -> Fit {
    gibbous::sample(&problem(keys, arrays), &settings(), None, &Silent).unwrap()
}

fn error(fit: &Fit) -> f64 {
    let points = fit.summary().unwrap().x.iter().zip(fit.problem.truth().unwrap());
    points.map(|(x, truth)| (x.mean - truth).powi(2)).sum::<f64>().sqrt()
}

fn notes(fit: &Fit) -> String {
    let findings = quick_check(fit).unwrap().findings().to_vec();
    findings.into_iter().filter(|one| one.topic == Topic::Kernel).map(|one| one.sentence).collect()
}

#[test]
fn too_wide_a_kernel_is_refuted_and_the_advice_mends_it() {
    let stated = sample("operator.fwhm=11.3", edges(1));
    let check = quick_check(&stated).unwrap();
    let found = finding(&check, Topic::Kernel);
    assert!(found.outcome == Outcome::Failed && !check.passed, "{check}");
    assert!(Conclusion::of(&stated).unwrap().to_string().contains(&found.sentence));

    let range = found
        .sentence
        .split(' ')
        .find(|word| word.starts_with(char::is_numeric) && word.contains(':') && word.ends_with(','));
    let mended = sample(&format!("operator.fwhm={}", range.unwrap().trim_end_matches(',')), edges(1));
    let fwhm = mended.summary().unwrap().scalar("fwhm").unwrap();
    assert!((fwhm.mean - 4.0 * 2.3548).abs() < 4.0 * fwhm.sd && fwhm.sd < 0.2, "{fwhm:?}");
    assert!(error(&mended) < 0.2 * error(&stated), "{} after {}", error(&mended), error(&stated));
    assert_eq!(notes(&mended), "");
    assert!(Conclusion::of(&mended).unwrap().to_string().contains("The kernel's fwhm: 9."));
}

#[test]
fn a_run_under_a_refuted_kernel_ends_at_its_first_look() {
    let settings = Settings { seed: Some(1), ..Settings::default() };
    let fit = gibbous::sample(&problem("operator.width=4.8", edges(1)), &settings, None, &Silent).unwrap();
    let text = Conclusion::of(&fit).unwrap().to_string();
    assert_eq!((fit.record().draws(), fit.passed().unwrap()), (400, Some(false)), "{text}");
    assert!(text.contains("more draws would not help") && text.contains("The data refute"), "{text}");
}

#[test]
fn a_width_that_is_learned_under_total_variation_comes_with_a_warning() {
    let fit = sample("operator.width=1.5:8; prior.hyperprior.law=gamma", edges(2));
    assert!(notes(&fit).contains("too narrow a kernel"), "{}", notes(&fit));
}

#[test]
fn a_right_width_passes_and_a_smooth_prior_does_not_test_it() {
    for keys in ["operator.width=4", "operator.width=4; prior.kind=local"] {
        let check = quick_check(&sample(keys, edges(2))).unwrap();
        assert_eq!(finding(&check, Topic::Kernel).outcome, Outcome::Passed, "{keys}: {check}");
    }
    assert_eq!(notes(&sample("operator.width=4; prior.kind=shared; prior.order=2", edges(2))), "");
}

#[test]
fn a_width_that_the_data_leave_open_is_said_to_be() {
    let ramp = || blurred("operator.width=2", (0..100).map(|j| f64::from(j) / 100.0).collect(), 0.05, 3);
    for (keys, arrays, words) in [
        ("operator.width=1:3", ramp(), "do not determine the width"),
        ("operator.width=2:3.9", edges(3), "against its upper bound"),
        ("operator.width=4.1:8", edges(3), "against its lower bound"),
    ] {
        let fit = sample(keys, arrays);
        let text = Conclusion::of(&fit).unwrap().to_string();
        assert!(notes(&fit).contains(words) && text.contains(words), "{keys}: {text}");
    }
}

#[test]
fn an_image_s_width_is_learned_with_a_warning_of_its_bias() {
    let square = |j: usize| f64::from((8..20).contains(&(j / 28)) && (8..20).contains(&(j % 28)));
    let truth = Arrays::image(Image { rows: 28, columns: 28, values: (0..28 * 28).map(square).collect() });
    let spec = Spec::parse("", &["operator.width=1.5".to_string()]).unwrap();
    let fit = sample("operator.width=0.8:3", simulate(spec, truth, 0.01, 1).unwrap().arrays);
    let width = fit.summary().unwrap().scalar("width").unwrap();
    assert!((1.4..1.9).contains(&width.mean) && width.sd < 0.15, "{width:?}");
    assert!(notes(&fit).contains("favours too wide a kernel"), "{}", notes(&fit));
}

/// The nominal operator is far from the truth here, so whatever took it as fixed would misfit the data.
#[test]
fn the_fit_the_checks_and_the_estimate_follow_the_learned_operator() {
    let arrays = edges(4);
    let family =
        problem("operator.width=2:6", arrays.clone()).model().operator_family().centred(&[3.3]).unwrap();
    let misfit = |fitted: &[f64]| {
        let squares = fitted.iter().zip(&arrays.values).map(|(fitted, datum)| (fitted - datum).powi(2));
        (squares.sum::<f64>() / 160.0).sqrt()
    };
    for prior in ["prior.signal=jumps", "prior.kind=local"] {
        let keys = Spec::parse("", &[prior.into()]).unwrap();
        let builder = ProblemBuilder::new(keys, Arrays::signal(arrays.values.clone(), None));
        let (problem, folder) =
            (builder.matrix(family.clone()).build().unwrap(), tempfile::tempdir().unwrap());
        gibbous::sample(&problem, &settings(), Some(folder.path()), &Silent).unwrap();
        let fit = gibbous::load(folder.path()).unwrap();
        let table = gibbous::data::read_table(folder.path().join("fit.csv")).unwrap();
        assert!(misfit(&table.numbers(table.find(&"fit".into()).unwrap()).unwrap()) < 0.006, "{prior}");
        let check = gibbous::check(&fit).unwrap();
        for topic in [Topic::Gamma, Topic::ResidualSize, Topic::Autocorrelation] {
            assert_eq!(finding(&check, topic).outcome, Outcome::Passed, "{prior}: {check}");
        }
        let estimate = gibbous::map(&problem, &Silent).unwrap();
        let [width] = estimate.operator() else { panic!("{:?}", estimate.operator()) };
        assert!((width.map - 4.0).abs() < 4.0 * width.sd && width.sd < 0.09, "{prior}: {width:?}");
        assert!(
            misfit(estimate.fitted()) < 0.006 && estimate.check.passed,
            "{}",
            estimate.describe(&problem)
        );
    }
}

#[test]
fn a_simulation_draws_its_width_from_the_range() {
    let simulated = |width: &str, seed| {
        let spec = Spec::parse("", &[format!("operator.width={width}")]).unwrap();
        simulate(spec, Arrays::signal(steps(60, 20, 0.0, 0), None), 0.0, seed).unwrap()
    };
    let [first, second] = [1, 2].map(|seed| simulated("1:3", seed));
    let width = first.operator[0].1;
    assert!((1.0..3.0).contains(&width) && width != second.operator[0].1);
    assert_eq!(first.arrays.values, simulated(&width.to_string(), 1).arrays.values);
}

#[test]
fn total_variation_does_not_refute_the_true_width() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/problems/boxcar-laplace.toml");
    let problem = gibbous::problem::Problem::load(std::path::Path::new(file), &[]).unwrap();
    assert_eq!(notes(&gibbous::sample(&problem, &settings(), None, &Silent).unwrap()), "");
}
