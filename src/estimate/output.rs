//! An estimate as files and as text.

use std::fmt::Write;
use std::path::Path;

use super::{Coefficient, Estimate, Method};
use crate::Result;
use crate::data::{CsvWriter, WholeFile};
use crate::problem::{Grid, Problem};
use crate::text::{resolved, significant};

const TABLE: &str = "map.csv";
const FIGURES: &str = "map.json";
/// A regression with more coefficients than this has them in `map.csv` alone.
const MOST_COEFFICIENTS: usize = 40;

impl Estimate {
    /// The files that every estimate has.
    pub(crate) const FILES: [&str; 2] = [TABLE, FIGURES];

    pub(crate) fn write_files(&self, problem: &Problem, folder: &Path) -> Result<()> {
        let grid = &problem.layout().grid;
        let (lower, upper) = (self.lower(), self.upper());
        let names = if let Grid::Named { names } = grid { names.as_slice() } else { &[] };
        let name_column: &[&str] = if names.is_empty() { &[] } else { &["name"] };

        let mut csv = CsvWriter::create(&folder.join(TABLE))?;
        csv.header([grid.place_names(), name_column, &["map", "sd", "lower", "upper", "theta"]].concat())?;
        for j in 0..self.map.len() {
            grid.write_place(&mut csv, j);
            names.get(j).map(|name| csv.text(name));
            csv.numbers([self.map[j], self.sd[j], lower[j], upper[j], self.theta[j]]).end_row()?;
        }
        // A regression's intercept belongs with its coefficients. Any other background is in map.json alone.
        for term in self.background.iter().filter(|_| !names.is_empty()) {
            let figures = [term.map, term.sd, term.lower, term.upper, f64::NAN];
            csv.number(f64::NAN).text(&term.name).numbers(figures).end_row()?;
        }
        csv.finish()?;

        let figures = serde_json::json!({
            "method": self.method,
            "converged": self.converged,
            "noise_sd": self.noise_variance.sqrt(),
            "noise_variance": self.noise_variance,
            "noise_correlation": self.noise_correlation,
            "theta_scale": self.theta_scale,
            "sd_relative_error": self.sd_relative_error,
            "allows_for_theta": self.allows_for_theta,
            "background": self.background,
            "operator": self.operator,
            "check": self.check,
            "notes": self.notes,
            "objective": self.objective,
        });
        WholeFile::write(&folder.join(FIGURES), format!("{figures:#}\n").as_bytes())?;
        self.write_iterates(grid, &folder.join("iterates.csv"))?;

        let pictures =
            [("map", self.map.clone()), ("sd", self.sd.clone()), ("lower", lower), ("upper", upper)];
        let header = problem.layout().fits.as_ref();
        pictures
            .into_iter()
            .try_for_each(|(stem, values)| grid.write_picture(&folder.join(stem), values, header))
    }

    fn write_iterates(&self, grid: &Grid, path: &Path) -> Result<()> {
        // The last iterate alone would repeat map.csv.
        if self.iterates.len() < 2 {
            return Ok(());
        }
        let mut csv = CsvWriter::create(path)?;
        csv.header([&["iteration", "objective"], grid.place_names(), &["x", "theta"]].concat())?;
        for iterate in &self.iterates {
            for (j, (&x, &theta)) in iterate.x.iter().zip(&iterate.theta).enumerate() {
                grid.write_place(
                    csv.numbers([iterate.iteration as f64, self.objective[iterate.iteration]]),
                    j,
                );
                csv.numbers([x, theta]).end_row()?;
            }
        }
        csv.finish()
    }

    /// A few lines to act on: how it was found, the noise level, any coefficients, the notes and the checks.
    pub fn describe(&self, problem: &Problem) -> String {
        let iterations = self.objective.len();
        let method = match self.method {
            Method::LeastSquares => "Least squares",
            Method::ClosedForm => "MAP in closed form",
            Method::Alternation => "MAP by alternation",
            Method::L1 => "The ℓ¹ mode",
            Method::TypicalVariances => "The mean at typical variances",
            Method::Medians => "The median of a short chain",
        };
        let mut text = match (self.converged, iterations) {
            (_, 0) => format!("{method}.\n"),
            (true, _) => format!("{method}: converged in {iterations} iterations.\n"),
            (false, _) => format!(
                "{method}: NOT converged in {iterations} iterations. Use `sample`, or a stronger prior.\n"
            ),
        };
        let mut line = |line: std::fmt::Arguments| writeln!(text, "{line}").expect("a string takes any text");
        if problem.model().likelihood().variance().is_learned() {
            let meaning = if problem.has_stated_errors() { "factor on the stated errors" } else { "level" };
            line(format_args!("Noise {meaning}: {}.", significant(self.noise_variance.sqrt(), 4)));
        }
        if let Some(correlation) = self.noise_correlation.filter(|&correlation| correlation != 0.0) {
            line(format_args!("Noise correlation between neighbours: {correlation:.2}."));
        }
        for Coefficient { name, map, lower, upper, .. } in &self.operator {
            let [map, low, high] = [map, lower, upper].map(|&value| resolved(value, upper - lower));
            line(format_args!("The kernel's {name}: {map} (95%: {low} to {high})."));
        }
        let names = match &problem.layout().grid {
            Grid::Named { names } if names.len() <= MOST_COEFFICIENTS => names.as_slice(),
            _ => &[],
        };
        let background = self.background.iter().map(|term| (&term.name, (&term.map, &term.sd)));
        for (name, (&map, &sd)) in background.chain(names.iter().zip(self.map.iter().zip(&self.sd))) {
            match map {
                0.0 => line(format_args!("{name}: 0")),
                _ => line(format_args!("{name}: {} (sd {})", resolved(map, 0.01 * sd), significant(sd, 4))),
            }
        }
        for quantity in problem.quantities() {
            line(format_args!("{}: {}", quantity.name, significant(quantity.evaluate(&self.map), 5)));
        }
        self.notes.iter().for_each(|note| line(format_args!("{note}")));
        text + &self.check.brief()
    }
}
