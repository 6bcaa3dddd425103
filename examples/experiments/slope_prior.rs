//! Experiment 1: "the slope is at most about S" makes the problem solvable, and S sets the envelope's width.

use std::path::Path;

use gibbous::report::Figure;

use crate::common::{load, show_map};

pub fn run(figures: &Path) -> gibbous::Result<()> {
    let mut plots = Vec::new();
    for slope in [0.3, 1.0, 5.0, 30.0] {
        let problem = load("triangle-fixed", &[&format!("prior.slope={slope}")])?;
        plots.push(show_map(&format!("slope {slope}"), &problem)?);
    }
    Figure::grid(2, plots).save(figures.join("slope-prior.svg"))
}
