//! Experiment 3: an envelope is only as good as its prior.

use std::path::Path;

use gibbous::report::Figure;

use crate::common::{load, show_map};

pub fn run(figures: &Path) -> gibbous::Result<()> {
    let smooth = show_map("slope 1", &load("boxcar-fixed", &[])?)?;
    let with_jumps = show_map("slope 0.1, θ = ¼ at the jumps", &load("boxcar-known-jumps", &[])?)?;
    Figure::grid(2, [smooth, with_jumps]).save(figures.join("envelope-misses.svg"))
}
