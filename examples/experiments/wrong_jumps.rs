//! Experiment 4: a prior may allow what does not happen, but must not forbid what does.

use std::path::Path;

use gibbous::report::Figure;

use crate::common::{load, show_map};

pub fn run(figures: &Path) -> gibbous::Result<()> {
    let spare = show_map("a false third jump", &load("boxcar-false-jump", &[])?)?;
    let misplaced = show_map("both jumps misplaced", &load("boxcar-wrong-jumps", &[])?)?;
    Figure::grid(2, [spare, misplaced]).save(figures.join("wrong-jumps.svg"))
}
