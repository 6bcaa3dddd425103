//! Counts: their variances, a camera's readings of them, and errors that are their roots.

use gibbous::problem::spec::NoiseLaw;
use gibbous::problem::{Arrays, Problem};
use gibbous::samplers::stream;
use gibbous::simulate::simulate;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;
use rand_distr::Poisson;

use crate::{problem, spec};

fn counts(rates: impl Iterator<Item = f64>, seed: u64) -> Vec<f64> {
    let mut rng = stream(seed, 0);
    rates.map(|rate| rng.sample(Poisson::new(rate).unwrap())).collect()
}

/// The weighted mean of the model's data, and its standard error.
fn mean(problem: &Problem) -> (f64, f64) {
    let likelihood = problem.model().likelihood();
    let total: f64 = likelihood.stated_weights().iter().sum();
    let sum: f64 =
        likelihood.stated_weights().iter().zip(likelihood.data()).map(|(weight, datum)| weight * datum).sum();
    (sum / total, total.sqrt().recip())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn weights_neither_bias_a_rate_nor_overstate_its_precision(log_rate in -4.0..8.0f64, seed: u64) {
        let rate = log_rate.exp();
        let arrays = Arrays::signal(counts(std::iter::repeat_n(rate, 5000), seed), None);
        let (found, error) = mean(&problem("noise.law=counts;prior.kind=shared", arrays));
        let exact = (rate / 5000.0).sqrt();
        prop_assert!((found - rate).abs() < 4.0 * exact, "{found} for {rate}");
        prop_assert!(error > 0.9 * exact && (rate < 0.25 || error < 1.1 * exact), "{error} for {exact}");
    }
}

#[test]
fn a_tall_peak_leaves_the_variances_beside_it_low() {
    let rate = |j: usize| 0.5 + 500.0 * (-0.5 * ((j as f64 - 150.0) / 3.0).powi(2)).exp();
    let problem = problem("noise.law=counts", Arrays::signal(counts((0..300).map(rate), 1), None));
    for (j, weight) in problem.model().likelihood().stated_weights().iter().enumerate() {
        assert!((0.25..4.0).contains(&(weight * rate(j))), "the variance at {j} is {}", weight.recip());
    }
    assert_eq!(problem.model().likelihood().variance().least(), 1.0);
}

#[test]
fn a_camera_is_read_as_it_is_simulated() {
    let keys = "noise.law=counts;noise.gain=2.5;noise.offset=100;noise.read_sd=6";
    let readings = simulate(spec(keys), Arrays::signal(vec![10.0; 4000], None), 0.0, 1).unwrap().arrays;
    let (stated, given) = (problem(keys, readings.clone()), readings.values.clone());
    let (found, error) = mean(&stated);
    let exact = ((2.5 * 10.0 + 36.0) / 4000f64).sqrt();
    assert!((found - 10.0).abs() < 4.0 * exact && (error / exact - 1.0).abs() < 0.05, "{found} ± {error}");
    assert!(stated.data().iter().zip(given).all(|(shown, given)| (shown - given).abs() < 1e-9));
    let refusal = |keys: &str| Problem::new(spec(keys), readings.clone()).unwrap_err().to_string();
    assert!(refusal("noise.law=counts;noise.offset=100").contains("noise.read_sd"));
    assert!(refusal("noise.gain=2").contains("does not apply"));
}

#[test]
fn errors_that_are_roots_make_counts_of_which_no_zero_is_lost() {
    let values = counts((0..100).map(|j| if j < 50 { 0.5 } else { 30.0 }), 2);
    let with_errors = |unit: f64, error: &dyn Fn(f64) -> f64| Arrays {
        errors: Some(values.iter().map(|&count| unit * error(count)).collect()),
        ..Arrays::signal(values.iter().map(|count| unit * count).collect(), None)
    };
    let plain = problem("noise.law=counts", Arrays::signal(values.clone(), None));
    let printed = |count: f64| (100.0 * count.sqrt()).round() / 100.0;
    for (unit, error) in
        [(1.0, &f64::sqrt as &dyn Fn(f64) -> f64), (1.0, &printed), (0.2, &|count| count.sqrt().max(1.0))]
    {
        let found = problem("", with_errors(unit, error));
        let pairs = found
            .model()
            .likelihood()
            .stated_weights()
            .iter()
            .zip(plain.model().likelihood().stated_weights());
        assert!(
            pairs.into_iter().all(|(found, plain)| (found * unit * unit / plain - 1.0).abs() < 0.2),
            "{:?}",
            found.notes()
        );
        assert_eq!(found.model().likelihood().observed(), 100);
        Problem::new(found.spec().clone(), with_errors(unit, error)).unwrap();
    }
    for (keys, error) in
        [("noise.law=gaussian", &f64::sqrt as &dyn Fn(f64) -> f64), ("", &|count| (count + 2.0).sqrt())]
    {
        assert_eq!(problem(keys, with_errors(1.0, error)).spec().noise.law, Some(NoiseLaw::Gaussian));
    }
}
