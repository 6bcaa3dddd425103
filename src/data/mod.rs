//! Turns a user's file into numbers, and numbers into plain files.
//!
//! A file's format is told from its first bytes, never from its name. What is not a known binary format is read
//! as delimited text. `docs/data-files.md` gives the rules.

mod calendar;
mod csv_writer;
mod hints;
mod image;
mod names;
mod table;
mod whole_file;

use std::path::Path;

use gibbous_samplers::operator::Sparse;
use nalgebra::DMatrix;

pub use calendar::Calendar;
pub use csv_writer::CsvWriter;
pub use hints::{DateOrder, Decimal, Hints};
pub use image::{Image, png_bytes, write_image};
pub use names::{Column, nearest};
pub use table::{Kind, Table};
pub use whole_file::WholeFile;

use crate::Result;

/// What a data file holds.
#[derive(Clone, Debug)]
pub enum Contents {
    Table(Table),
    Image(Image),
}

/// The matrix of a linear operator.
#[derive(Clone, Debug)]
pub enum Matrix {
    /// `names` are those of the columns, where the file gives them.
    Dense {
        values: DMatrix<f64>,
        names: Option<Vec<String>>,
    },
    Sparse(Sparse),
}

/// Reads a table or an image, whichever the file holds.
pub fn read(path: impl AsRef<Path>) -> Result<Contents> {
    Hints::default().read(path)
}

/// Reads a file as columns of numbers.
pub fn read_table(path: impl AsRef<Path>) -> Result<Table> {
    Hints::default().read_table(path)
}

/// Reads a file as a grid of pixels: an image, or any array or table of numbers.
pub fn read_image(path: impl AsRef<Path>) -> Result<Image> {
    Hints::default().read_image(path)
}

/// Reads a file as a matrix, which has no gaps.
pub fn read_matrix(path: impl AsRef<Path>) -> Result<Matrix> {
    Hints::default().read_matrix(path)
}

impl Hints {
    /// As [`read`].
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Contents> {
        self.read_table(path).map(Contents::Table)
    }

    /// As [`read_table`].
    pub fn read_table(&self, path: impl AsRef<Path>) -> Result<Table> {
        let path = path.as_ref();
        let fault = |cause| crate::Error::input_at(path, cause);
        let mut reader = csv::ReaderBuilder::new().comment(Some(b'#')).from_path(path).map_err(fault)?;
        let names = reader.headers().map_err(fault)?.clone();
        let mut columns = vec![Vec::new(); names.len()];
        let mut lines = table::Lines::default();
        for (row, record) in reader.deserialize::<Vec<Option<f64>>>().enumerate() {
            lines.push(row, row + 2);
            for (column, cell) in columns.iter_mut().zip(record.map_err(fault)?) {
                column.push(cell.unwrap_or(f64::NAN));
            }
        }
        let rows = columns.first().map_or(0, Vec::len);
        let series = names.iter().zip(columns).map(|(name, values)| table::Series::of_numbers(name, values));
        Ok(Table::new(path, rows, series.collect()).with_lines(lines))
    }

    /// As [`read_image`].
    pub fn read_image(&self, path: impl AsRef<Path>) -> Result<Image> {
        self.read_table(path)?.into_image()
    }

    /// As [`read_matrix`].
    pub fn read_matrix(&self, path: impl AsRef<Path>) -> Result<Matrix> {
        self.read_table(path)?.into_matrix()
    }
}
