//! Reading users' files, and writing plain ones.

mod arrays;
mod columns;
mod damage;
mod dates;
mod formats;
mod frames;
mod images;
mod layouts;
mod numbers;
mod properties;
mod questions;
mod writing;

use std::path::Path;

use gibbous::data::{Hints, Table};
use gibbous::problem::Problem;
use gibbous::{Error, Result};

/// Runs `read` on a file that holds `bytes`.
fn with_file<T>(bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sample");
    std::fs::write(&path, bytes).unwrap();
    read(&path)
}

fn table(bytes: impl AsRef<[u8]>) -> Table {
    with_file(bytes, |path| gibbous::data::read_table(path)).unwrap()
}

/// The problem that a file poses under these keys.
fn problem(bytes: impl AsRef<[u8]>, keys: &[&str]) -> Result<Problem> {
    let keys: Vec<_> = keys.iter().map(|&key| key.to_owned()).collect();
    with_file(bytes, |path| Problem::load(path, &keys))
}

fn positions(problem: &Problem) -> &[f64] {
    problem.layout().data.positions().unwrap()
}

/// The numbers of each column that could be a position or a value.
fn columns_with(bytes: impl AsRef<[u8]>, hints: Hints) -> Result<Vec<Vec<f64>>> {
    let table = with_file(bytes, |path| hints.read_table(path))?;
    table.candidates().into_iter().map(|column| table.numbers(column)).collect()
}

#[track_caller]
fn assert_reads(text: &str, expected: &[&[f64]]) {
    // Comparing as text lets a gap equal a gap.
    let found = columns_with(text, Hints::default());
    assert_eq!(format!("{found:?}"), format!("Ok({expected:?})"), "in {text:?}");
}

/// Asserts a refusal as bad input, whose message names the file and each of `parts`.
#[track_caller]
fn assert_refusal<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let Err(error @ Error::Input(_)) = result else {
        panic!("expected a refusal with {parts:?}, got {result:?}")
    };
    let message = gibbous::explain(&error, gibbous::Interface::Command);
    for part in parts.iter().chain(&["sample"]) {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, parts: &[&str]) {
    assert_refusal(columns_with(bytes, Hints::default()), parts);
}
