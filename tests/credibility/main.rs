//! `map`, `check` and `calibrate`.

mod calibration;
mod check;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod estimates;
mod kernels;
mod modes;
mod parts;
mod positive;
mod readings;

use gibbous::credibility::{Check, Finding, Topic};
use gibbous::problem::{Arrays, Problem, Spec};
use gibbous::samplers::stream;
use gibbous::samplers::variate::fill_standard_normal;

/// A problem from arrays and `KEY=VALUE` pairs, separated by semicolons.
fn problem(keys: &str, arrays: Arrays) -> Problem {
    let keys: Vec<String> =
        keys.split(';').map(|key| key.trim().to_string()).filter(|key| !key.is_empty()).collect();
    Problem::new(Spec::parse("", &keys).unwrap(), arrays).unwrap()
}

fn finding(check: &Check, topic: Topic) -> &Finding {
    let found = check.findings().iter().find(|finding| finding.topic == topic);
    found.unwrap_or_else(|| panic!("no {topic:?} in {check}"))
}

fn normals(count: usize, seed: u64) -> Vec<f64> {
    let mut values = vec![0.0; count];
    fill_standard_normal(&mut stream(seed, 0), &mut values);
    values
}

/// Steps of height 1 every `period` points, under noise of this sd.
fn steps(count: usize, period: usize, sd: f64, seed: u64) -> Vec<f64> {
    normals(count, seed).iter().enumerate().map(|(j, noise)| (j / period % 2) as f64 + sd * noise).collect()
}
