//! From problem files, data files and arrays to models.

mod builder;
mod building;
mod companions;
mod counts;
mod covariance;
mod defaults;
mod kernels;
mod learned;
mod parts;
mod properties;
mod reading;
mod readout;
mod refusals;
mod regression;
mod saving;
mod seasons;
mod simulating;
mod transfers;

use gibbous::problem::{Arrays, Problem, Spec};
use gibbous::samplers::model::Model;
use gibbous::simulate::{TestSignal, simulate};
use tempfile::TempDir;

fn overrides(keys: &str) -> Vec<String> {
    keys.split(';').filter(|key| !key.is_empty()).map(String::from).collect()
}

/// A spec from overrides that semicolons separate.
fn spec(keys: &str) -> Spec {
    Spec::parse("", &overrides(keys)).unwrap()
}

fn problem(keys: &str, arrays: Arrays) -> Problem {
    Problem::new(spec(keys), arrays).unwrap_or_else(|error| panic!("{keys}: {error}"))
}

/// A blurred boxcar of 80 points, with noise of sd 0.02.
fn boxcar() -> Arrays {
    let signal = TestSignal::Boxcar.arrays(80, 1).unwrap();
    simulate(spec("operator.width=0.03;noise.sd=0.02"), signal, 0.0, 1).unwrap().arrays
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// Every number in a model, as text that tells any two floats apart.
fn fingerprint(model: &Model) -> String {
    let parts: Vec<_> = (model.components().iter())
        .map(|one| {
            let basis = one.basis().map(|basis| basis.to_dense());
            (one.name(), basis, one.features(), one.transform(), one.prior(), one.constraint())
        })
        .collect();
    format!("{:?}", (model.operator().to_dense(), model.likelihood(), parts))
}

#[track_caller]
fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!((found - expected).abs() <= relative * expected.abs(), "{found} is not {expected}");
}
