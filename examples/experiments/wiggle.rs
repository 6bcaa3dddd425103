//! Experiment 2: one slope cannot suit a signal that is flat in most places and steep in one.

use std::path::Path;

use gibbous::report::Figure;

use crate::common::{load, show_map};

pub fn run(figures: &Path) -> gibbous::Result<()> {
    let mut plots = vec![show_map("slope 1 everywhere", &load("wiggle-fixed", &[])?)?];
    for slope in [3, 10, 100] {
        let region = format!("prior.region=[{{ between = [0.401, 0.599], slope = {slope} }}]");
        plots.push(show_map(
            &format!("slope {slope} inside, 0.1 outside"),
            &load("wiggle-regions", &[&region])?,
        )?);
    }
    Figure::grid(2, plots).save(figures.join("wiggle.svg"))
}
