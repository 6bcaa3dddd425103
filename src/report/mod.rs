//! Results as one self-contained HTML page, and the plots that it is made of.
//!
//! ```no_run
//! # fn main() -> gibbous::Result<()> {
//! let report = gibbous::report::Report::of_fit(&gibbous::load("run")?, None)?;
//! report.write("report.html")?;
//! report.figure("estimate").expect("a posterior has one").save("estimate.svg")
//! # }
//! ```

mod calibration;
mod estimate;
mod fit;
mod measured;
mod mixing;
mod page;
mod plot;
mod sampled;
mod signal;

use std::path::Path;

pub use plot::{Axis, Figure, Pen, Plot};

use crate::Result;
use crate::data::WholeFile;
use page::{Section, Verdict};

/// The name of the report in a folder of results.
pub(crate) const FILE: &str = "report.html";

/// A verdict in plain words, then figures and tables, then the problem that they come from.
pub struct Report {
    title: String,
    verdict: Verdict,
    sections: Vec<Section>,
    /// What was read and chosen.
    notes: Vec<String>,
    /// The problem file, with defaults filled in.
    problem: String,
}

impl Report {
    /// Writes [`Self::html`] to a file.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        WholeFile::write(path.as_ref(), self.html().as_bytes())
    }

    /// Each figure with its name, in the page's order.
    pub fn figures(&self) -> impl Iterator<Item = (&'static str, &Figure)> {
        self.sections.iter().filter_map(|section| Some((section.name, section.figure.as_ref()?)))
    }

    pub fn figure(&self, name: &str) -> Option<&Figure> {
        self.figures().find(|(other, _)| *other == name).map(|(_, figure)| figure)
    }
}

/// Whether this file is a report that gibbous wrote.
pub(crate) fn is_ours(path: &Path) -> bool {
    std::fs::read_to_string(path).is_ok_and(|page| page.contains("<footer>Made by gibbous"))
}
