use gibbous::Fit;
use gibbous::credibility::{Check, Finding, Outcome, Topic, quick_check};
use gibbous::problem::{Arrays, Problem};
use gibbous::run::{Settings, Silent};
use gibbous::samplers::{Sampler, stream};
use gibbous::store::{Draws, Variable};

use crate::common::{assert_close, example, reference};
use crate::{finding, normals, problem, steps};

fn sample(problem: &Problem, seed: u64) -> Fit {
    gibbous::sample(problem, &Settings { seed: Some(seed), ..Settings::default() }, None, &Silent).unwrap()
}

fn check(problem: &Problem) -> Check {
    gibbous::check(&sample(problem, 1)).unwrap()
}

#[test]
fn conflicts_and_coverage_match_the_reference() {
    for (name, inside, passed) in [
        ("triangle-fixed", 147, false),
        ("wiggle-fixed", 100, false),
        ("wiggle-regions", 155, true),
        ("boxcar-fixed", 62, false),
        ("boxcar-known-jumps", 160, true),
        ("boxcar-false-jump", 160, true),
        ("boxcar-wrong-jumps", 4, false),
    ] {
        let fit = sample(&example(name, &[]), 1);
        let check = gibbous::check(&fit).unwrap();
        assert_eq!([check.passed, quick_check(&fit).unwrap().passed], [passed; 2], "{name}: {check}");
        assert_eq!(finding(&check, Topic::Conflict).outcome == Outcome::Passed, passed, "{name}: {check}");
        assert_eq!(finding(&check, Topic::Gamma).outcome, Outcome::Passed, "{name}: {check}");
        let truth = check.truth().unwrap();
        assert_eq!(truth.inside, inside, "{name}");
        assert_close(name, truth.coverage.as_ref().unwrap(), &reference(name, "coverage"), 1e-8);
    }
}

/// The same fit, with each x mapped to `change(x, its mean, its sd)`.
fn altered(fit: &Fit, change: impl Fn(f64, f64, f64) -> f64) -> Fit {
    let points = &fit.summary().unwrap().x;
    let arrays =
        Variable::ALL.into_iter().filter(|&variable| fit.draws().width(variable) > 0).map(|variable| {
            let mut values = fit.draws().to_array(variable).unwrap();
            if variable == Variable::X {
                values
                    .iter_mut()
                    .zip(points.iter().cycle())
                    .for_each(|(x, point)| *x = change(*x, point.mean, point.sd));
            }
            (variable, values)
        });
    let draws = Draws::from_arrays(fit.draws().chains(), fit.draws().draws(), arrays).unwrap();
    Fit::new(fit.problem.clone(), draws, fit.record().clone())
}

#[test]
fn draws_with_the_wrong_spread_or_centre_fail_against_gamma() {
    for name in ["wiggle-regions", "triangle-shared", "boxcar-inverse-gamma"] {
        let fit = sample(&example(name, &[]), 2);
        for (spread, shift, outcome) in [
            (1.0, 0.0, Outcome::Passed),
            (1.1, 0.0, Outcome::Failed),
            (1.0 / 1.1, 0.0, Outcome::Failed),
            (1.0, 0.2, Outcome::Failed),
        ] {
            let check = gibbous::check(&altered(&fit, |x, mean, sd| mean + spread * (x - mean) + shift * sd))
                .unwrap();
            assert_eq!(
                finding(&check, Topic::Gamma).outcome,
                outcome,
                "{name} × {spread} + {shift}: {check}"
            );
        }
    }
}

#[test]
fn the_envelope_at_the_map_theta_is_too_narrow_under_a_local_prior() {
    let check = check(&example("boxcar-inverse-gamma", &[]));
    let (plug_in, gamma) = (check.plug_in().unwrap(), check.gamma().unwrap());
    assert!(check.passed && plug_in.median_ratio > 1.3 && plug_in.inside < 0.9, "{check}");
    assert!((gamma.variance_ratio - 1.0).abs() < 0.1, "{check}");
}

#[test]
fn data_from_the_model_raise_false_alarms_at_no_more_than_the_stated_rate() {
    const TRIALS: u64 = 100;
    let noise = "noise.hyperprior={shape=5,scale=0.05}";
    let mut alarms = Vec::new();
    for keys in [
        "prior.variance=0.01; noise.sd=0.1".to_string(),
        format!("prior.kind=shared; prior.hyperprior={{shape=4,scale=0.03}}; {noise}"),
        format!("prior.hyperprior={{law='gamma',shape=2,scale=0.01}}; {noise}"),
    ] {
        let template = problem(&format!("{keys}; operator.width=1.5"), Arrays::signal(normals(24, 0), None));
        let prior = Sampler::prior(template.model().clone()).unwrap();
        for seed in 0..TRIALS {
            let truth = prior.chain(seed, 100, 0).unwrap().step().unwrap().unwrap().clone();
            let mut data = vec![0.0; 24];
            template.model().predict(&truth.signal, &truth.variances, &mut data);
            template.model().likelihood().simulate(&truth.variances.noise, &mut data, &mut stream(seed, 101));
            let settings = Settings { seed: Some(seed), chains: 1, draws: Some(150), ..Settings::default() };
            let fit = gibbous::sample(&with_values(&template, data), &settings, None, &Silent).unwrap();
            let check = gibbous::check(&fit).unwrap();
            // So short a chain fails on its ESS, which is no alarm about the model.
            let alarm =
                |finding: &Finding| finding.outcome == Outcome::Failed && finding.topic != Topic::Convergence;
            alarms
                .extend(check.findings().iter().any(alarm).then(|| format!("{keys}, seed {seed}: {check}")));
        }
    }
    // At a rate of 1%, more than 10 in 300 has a chance of 3 in 10,000.
    assert!(alarms.len() <= 10, "{}", alarms.join("\n"));
}

#[test]
fn a_wrong_noise_level_is_named_in_either_direction() {
    for (sd, words) in [("noise.sd=0.01", "times the noise"), ("noise.sd=0.05", "overstated")] {
        let check = check(&example("boxcar-known-jumps", &[sd]));
        let size = finding(&check, Topic::ResidualSize);
        assert!(size.outcome == Outcome::Failed && size.sentence.contains(words), "{check}");
    }
}

#[test]
fn correlated_noise_and_outliers_show_in_the_residuals() {
    let keys = "prior.variance=1e-8";
    let smoothed = normals(402, 3).windows(3).map(|window| window.iter().sum()).collect();
    let correlated =
        check(&problem(&format!("{keys}; noise.correlation=none"), Arrays::signal(smoothed, None)));
    assert_eq!(finding(&correlated, Topic::Autocorrelation).outcome, Outcome::Failed, "{correlated}");
    let mut spiked = normals(400, 3);
    spiked[123] = 9.0;
    let spiked = check(&problem(keys, Arrays::signal(spiked, None)));
    assert!(spiked.passed && finding(&spiked, Topic::Outliers).sentence.contains("at 123"), "{spiked}");
}

#[test]
fn a_smooth_prior_is_in_conflict_with_a_jump_and_says_where() {
    let check = check(&problem("prior.kind=shared", Arrays::signal(steps(200, 120, 0.02, 4), None)));
    let conflict = finding(&check, Topic::Conflict);
    assert!(conflict.outcome == Outcome::Failed && conflict.sentence.contains("near 120"), "{check}");
}

#[test]
fn stated_errors_are_called_generous_right_or_too_small() {
    for (stated, words) in [(0.13, "generous"), (0.1, "about right"), (0.07, "too small")] {
        let arrays =
            Arrays { errors: Some(vec![stated; 600]), ..Arrays::signal(steps(600, 600, 0.1, 5), None) };
        let check = check(&problem("prior.kind=shared", arrays));
        assert!(check.passed && finding(&check, Topic::StatedErrors).sentence.contains(words), "{check}");
    }
}

#[test]
fn the_prior_decides_in_a_gap_and_nowhere_else() {
    let mut data = steps(100, 100, 0.1, 6);
    data[40..60].fill(f64::NAN);
    let influence = check(&problem("prior.variance=1e-3; noise.sd=0.1", Arrays::signal(data, None)))
        .influence()
        .cloned()
        .unwrap();
    assert_eq!(influence.decided_by_prior, (40..60).collect::<Vec<_>>());
    assert!(
        influence.prior_share[50] > 0.8 && (influence.prior_share[20] - 0.5).abs() < 0.05,
        "{influence:?}"
    );
}

#[test]
fn a_run_without_theta_gets_every_test_and_one_without_a_closed_form_is_not_green() {
    let arrays = || Arrays::signal(steps(30, 15, 0.1, 7), None);
    let settings = Settings { seed: Some(1), keep_theta: false, ..Settings::default() };
    let check = |keys| {
        gibbous::check(&gibbous::sample(&problem(keys, arrays()), &settings, None, &Silent).unwrap()).unwrap()
    };
    for keys in
        ["prior.kind=local", "prior.kind=local; noise.law=student", "prior.hyperprior={law='horseshoe'}"]
    {
        let check = check(keys);
        let outcomes =
            [Topic::Gamma, Topic::Conflict, Topic::ResidualSize].map(|topic| finding(&check, topic).outcome);
        assert_eq!(outcomes, [Outcome::Passed; 3], "{keys}: {check}");
    }
    let check = check("prior.nonnegative=true; prior.kind=shared; prior.order=2");
    assert!(check.gamma().is_none() && finding(&check, Topic::Gamma).outcome == Outcome::Note, "{check}");
    assert!(check.outcome() == Outcome::Note && !check.to_string().contains("Passed"), "{check}");
    let prior = gibbous::prior(&problem("", arrays()), &settings, None, &Silent).unwrap();
    assert!(matches!(gibbous::check(&prior), Err(gibbous::Error::Input(_))));
}

fn with_values(template: &Problem, values: Vec<f64>) -> Problem {
    let positions = template.layout().data.positions().map(<[f64]>::to_vec);
    Problem::new(template.spec().clone(), gibbous::problem::Arrays::signal(values, positions)).unwrap()
}

#[test]
fn many_clear_jumps_do_not_fail_a_local_prior() {
    let (noise, levels) = (normals(3000, 1), normals(100, 2));
    let values = (0..3000).map(|i| levels[i / 30] + 1e-3 * noise[i]).collect();
    let settings = Settings { seed: Some(1), chains: 1, draws: Some(40), ..Settings::default() };
    let problem = problem("prior.kind=local", Arrays::signal(values, None));
    let check = quick_check(&gibbous::sample(&problem, &settings, None, &Silent).unwrap()).unwrap();
    let conflict = check.findings().iter().find(|finding| finding.topic == Topic::Conflict).unwrap();
    assert_eq!(conflict.outcome, Outcome::Note, "{check}");
}

#[test]
fn an_overstated_noise_is_not_called_correlated() {
    let problem = problem("noise.sd=0.4", Arrays::signal(steps(120, 60, 0.1, 1), None));
    let settings = Settings { seed: Some(1), draws: Some(100), ..Settings::default() };
    let check = gibbous::check(&gibbous::sample(&problem, &settings, None, &Silent).unwrap()).unwrap();
    assert_eq!(finding(&check, Topic::ResidualSize).outcome, Outcome::Failed);
    assert!(!check.to_string().contains("noise is correlated"), "{check}");
}
