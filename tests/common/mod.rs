//! The example problems and their reference values.
#![allow(dead_code, reason = "each test binary uses its own share")]

use std::path::Path;

use gibbous::data::{Column, read_table};
use gibbous::problem::Problem;

/// A problem of `examples/problems`, with `KEY=VALUE` overrides.
pub fn example(name: &str, overrides: &[&str]) -> Problem {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/problems").join(name);
    let path = if path.extension().is_none() { path.with_extension("toml") } else { path };
    Problem::load(path, &overrides.iter().map(|text| text.to_string()).collect::<Vec<_>>()).unwrap()
}

/// One column of a problem's reference values.
pub fn reference(name: &str, column: &str) -> Vec<f64> {
    let table = read_table(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/reference/{name}.csv")))
        .unwrap();
    table.numbers(table.find(&Column::Name(column.into())).unwrap()).unwrap()
}

/// The two agree to within this share of the largest expected value.
#[track_caller]
pub fn assert_close(what: &str, found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let largest = expected.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    for (j, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance * largest, "{what} at {j}: {found}, not {expected}");
    }
}
