//! A summary as CSV and as images.

use std::io::Write;
use std::path::Path;

use gibbous_samplers::mixing::Statistics;

use super::Summary;
use crate::Result;
use crate::data::{CsvWriter, FitsHeader};
use crate::outputs::{Group, Outputs};
use crate::problem::{Grid, Layout};

const POINTS: &str = "summary.csv";
const QUANTITIES: &str = "quantities.csv";
const JUMPS: &str = "jumps.csv";
const EVENTS: &str = "events.csv";
const TIFFS: [&str; 5] = ["mean.tiff", "sd.tiff", "band_lower.tiff", "band_upper.tiff", "edges.tiff"];
const FITS: [&str; 5] = ["mean.fits", "sd.fits", "band_lower.fits", "band_upper.fits", "edges.fits"];

/// A variable's figures, in the order of [`Summary::column_names`]. NaN marks one that is undefined.
pub type Row = [f64; 11];

impl Summary {
    /// Writes `summary.csv`, `quantities.csv` and `jumps.csv` into a folder. An image has pictures of its mean,
    /// sd, band and edge probabilities in place of `jumps.csv`. They replace only an earlier summary's files.
    pub fn write(&self, folder: &Path) -> Result<()> {
        Outputs::new(folder).publish(Group::Summary, |staging| self.write_files(staging))
    }

    /// Names for which to make sure of room before sampling. One that is left out is still safe, but a clash
    /// is then found only once the draws are made.
    pub(crate) fn expected_files(layout: &Layout) -> Vec<&'static str> {
        let (tables, pictures): (&[&str], &[&str]) = match (&layout.grid, &layout.fits) {
            (Grid::Image { .. }, None) => (&[], &TIFFS),
            (Grid::Image { .. }, Some(_)) => (&[], &FITS),
            (Grid::Line { .. }, None) => (&[JUMPS, EVENTS], &[]),
            (Grid::Line { .. }, Some(_)) => (&[JUMPS, EVENTS], &FITS[..4]),
            (Grid::Named { .. }, _) => (&[], &[]),
        };
        [&[POINTS, QUANTITIES], tables, pictures].concat()
    }

    pub(crate) fn write_files(&self, folder: &Path) -> Result<()> {
        let names = if let Grid::Named { names } = &self.grid { names.as_slice() } else { &[] };
        let mut csv = CsvWriter::create(&folder.join(POINTS))?;
        let labels = [self.grid.place_names(), if names.is_empty() { &[] } else { &["name"] }].concat();
        csv.header(self.header(&labels))?;
        for point in 0..self.x.len() {
            self.grid.write_place(&mut csv, point);
            names.get(point).map(|name| csv.text(name));
            csv.numbers(self.row(point)).end_row()?;
        }
        csv.finish()?;

        let mut csv = CsvWriter::create(&folder.join(QUANTITIES))?;
        csv.header(self.header(&["name"]))?;
        self.figures().try_for_each(|scalar| csv.text(&scalar.name).numbers(scalar.row()).end_row())?;
        csv.finish()?;

        if self.grid.positions().is_some() || self.events().are_sought() {
            self.events().table().write(&folder.join(EVENTS))?;
        }
        let band = &self.envelope.simultaneous;
        for (stem, values) in [
            ("mean", self.x.iter().map(|point| point.mean).collect()),
            ("sd", self.x.iter().map(|point| point.sd).collect()),
            ("band_lower", band.lower.clone()),
            ("band_upper", band.upper.clone()),
        ] {
            self.grid.write_picture(&folder.join(stem), values, self.fits.as_ref())?;
        }
        match (&self.grid, &self.jumps) {
            (Grid::Image { .. }, Some(jumps)) => {
                let header = self.fits.as_ref().map(FitsHeader::without_unit);
                self.grid.write_picture(&folder.join("edges"), jumps.probabilities.clone(), header.as_ref())
            }
            (_, Some(_)) => {
                let mut csv = CsvWriter::create(&folder.join(JUMPS))?;
                self.write_jumps(&mut csv)?;
                csv.finish()
            }
            _ => Ok(()),
        }
    }

    /// Writes every variable in one table: `variable`, then the columns of `summary.csv`.
    pub(crate) fn write_variables(&self, csv: &mut CsvWriter<impl Write>) -> Result<()> {
        csv.header(self.header(&[&["variable"], self.grid.place_names()].concat()))?;
        for point in 0..self.x.len() {
            self.grid.write_place(csv.text(&self.variable_name(point)), point);
            csv.numbers(self.row(point)).end_row()?;
        }
        let nowhere = self.grid.place_names().iter().map(|_| f64::NAN);
        self.figures().try_for_each(|scalar| {
            csv.text(&scalar.name).numbers(nowhere.clone().chain(scalar.row())).end_row()
        })
    }

    /// Writes the table of `jumps.csv`: for each point, how probably the increment that ends there passes `size`.
    pub(crate) fn write_jumps(&self, csv: &mut CsvWriter<impl Write>) -> Result<()> {
        csv.header([self.grid.place_names(), &["probability", "size"]].concat())?;
        let Some(jumps) = &self.jumps else { return Ok(()) };
        (0..self.x.len()).try_for_each(|point| {
            self.grid.write_place(csv, point);
            csv.numbers([jumps.probabilities[point], jumps.size]).end_row()
        })
    }

    /// The names of a [`Row`]'s figures. Those of the outer quantiles follow the level: `q2.5`, `q97.5`.
    pub fn column_names(&self) -> [String; 11] {
        let [lower, upper] = [-50.0, 50.0].map(|half| {
            let percent = 50.0 + half * self.envelope.level;
            format!("q{}", (percent * 1e9).round() / 1e9)
        });
        #[rustfmt::skip]
        let names = [
            "mean", "sd", &lower, "q50", &upper, "band_lower", "band_upper",
            "mcse_mean", "ess_bulk", "ess_tail", "r_hat",
        ];
        names.map(String::from)
    }

    /// The figures of one point of x.
    pub fn row(&self, point: usize) -> Row {
        let band = &self.envelope.simultaneous;
        row(&self.x[point], [band.lower[point], band.upper[point]])
    }

    /// `x[1]` for the first point, as in an export, or else the point's own name.
    pub fn variable_name(&self, point: usize) -> String {
        match &self.grid {
            Grid::Named { names } => names[point].clone(),
            _ => format!("x[{}]", point + 1),
        }
    }

    fn header(&self, labels: &[&str]) -> Vec<String> {
        labels.iter().map(|label| label.to_string()).chain(self.column_names()).collect()
    }
}

impl Grid {
    /// The columns that say where a point lies.
    pub(crate) fn place_names(&self) -> &'static [&'static str] {
        if matches!(self, Grid::Image { .. }) { &["row", "column"] } else { &["position"] }
    }

    pub(crate) fn write_place(&self, csv: &mut CsvWriter<impl Write>, point: usize) {
        match self {
            Grid::Line { positions } => csv.number(positions[point]),
            Grid::Image { columns, .. } => csv.numbers([point / columns, point % columns].map(|i| i as f64)),
            Grid::Named { .. } => csv.number((point + 1) as f64),
        };
    }
}

impl super::Scalar {
    /// Its figures. The band of a single number is its interval.
    pub fn row(&self) -> Row {
        row(&self.statistics, [self.statistics.lower, self.statistics.upper])
    }
}

fn row(of: &Statistics, [band_lower, band_upper]: [f64; 2]) -> Row {
    let [mcse, bulk, tail, r_hat] =
        [of.mcse_mean, of.ess_bulk, of.ess_tail, of.r_hat].map(|x| x.unwrap_or(f64::NAN));
    let row =
        [of.mean, of.sd, of.lower, of.median, of.upper, band_lower, band_upper, mcse, bulk, tail, r_hat];
    row.map(|figure| if figure.is_finite() { figure } else { f64::NAN })
}
