//! Turns a user's file into numbers, and numbers into plain files.
//!
//! A file's format is told from its first bytes, never from its name. What is not a known binary format is read
//! as delimited text. `docs/data-files.md` gives the rules.

mod calendar;
mod columnar;
mod csv_writer;
mod entries;
mod fits;
mod hints;
mod image;
mod limits;
mod matrix_market;
mod member;
mod names;
mod npy;
mod npz;
mod picture;
mod roles;
mod series;
mod source;
mod table;
mod text;
mod whole_file;
mod workbook;

use std::path::Path;

use gibbous_samplers::operator::Sparse;
use nalgebra::DMatrix;

pub use calendar::Calendar;
pub use csv_writer::CsvWriter;
pub use fits::FitsHeader;
pub use hints::{DateOrder, Decimal, Hints};
pub use image::{Image, png_bytes, write_image};
pub use member::Member;
pub use names::{Column, nearest};
pub use series::Kind;
pub use table::Table;
pub use whole_file::WholeFile;
pub(crate) use whole_file::{require_no_source, require_vacant};

use crate::{Error, Result};
use source::Source;

/// An array with at most this many columns, and over three times as many rows, is a table and not an image.
const WIDEST_TABLE: usize = 3;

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
        self.open(path.as_ref())?.into_contents()
    }

    /// As [`read_table`].
    pub fn read_table(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.open(path.as_ref())?.into_table()
    }

    /// As [`read_image`].
    pub fn read_image(&self, path: impl AsRef<Path>) -> Result<Image> {
        self.open(path.as_ref())?.into_image()
    }

    /// As [`read_matrix`].
    pub fn read_matrix(&self, path: impl AsRef<Path>) -> Result<Matrix> {
        self.open(path.as_ref())?.into_matrix()
    }

    pub(crate) fn open<'a>(&self, path: &'a Path) -> Result<DataFile<'a>> {
        let (source, fits) = source::open(path, self).map_err(|cause| Error::input_at(path, cause))?;
        Ok(DataFile { path, source, fits })
    }
}

/// A file that has been read, before it is taken for a table, an image or a matrix.
pub(crate) struct DataFile<'a> {
    path: &'a Path,
    source: Source,
    pub fits: Option<FitsHeader>,
}

impl DataFile<'_> {
    pub fn into_contents(self) -> Result<Contents> {
        let path = self.path;
        let is_narrow = |width, length| width == 1 || width <= WIDEST_TABLE && length > 3 * WIDEST_TABLE;
        let array = match self.source {
            // One line of many numbers is a signal.
            Source::Table(table)
                if table.rows() == 1 && table.width() > WIDEST_TABLE && !table.has_names() =>
            {
                table.to_image()?
            }
            Source::Table(table) => return Ok(Contents::Table(table)),
            Source::Picture(image) => return finite(path, image).map(Contents::Image),
            source => array_of(path, source)?,
        };
        if is_narrow(array.columns, array.rows) {
            Table::of_array(path, &array).map(Contents::Table)
        } else if is_narrow(array.rows, array.columns) {
            Table::of_array(path, &array.transposed()).map(Contents::Table)
        } else {
            finite(path, array).map(Contents::Image)
        }
    }

    pub fn into_table(self) -> Result<Table> {
        let path = self.path;
        match self.source {
            Source::Table(table) => Ok(table),
            Source::Picture(_) => {
                Err(Error::input_at(path, "this is an image, where columns of numbers are needed"))
            }
            source => match array_of(path, source)? {
                row if row.rows == 1 => Table::of_array(path, &row.transposed()),
                array => Table::of_array(path, &array),
            },
        }
    }

    pub fn into_image(self) -> Result<Image> {
        finite(self.path, array_of(self.path, self.source)?)
    }

    fn into_matrix(self) -> Result<Matrix> {
        let path = self.path;
        match self.source {
            Source::Table(table) => table.to_matrix(),
            Source::Sparse(entries) => {
                entries.into_sparse().map(Matrix::Sparse).map_err(|cause| Error::input_at(path, cause))
            }
            Source::Array(array) | Source::Picture(array) => {
                refuse(path, &array, |value| !value.is_finite(), "and a matrix needs finite numbers")?;
                let values = DMatrix::from_row_slice(array.rows, array.columns, &array.values);
                Ok(Matrix::Dense { values, names: None })
            }
        }
    }
}

fn array_of(path: &Path, source: Source) -> Result<Image> {
    match source {
        Source::Table(table) => table.to_image(),
        Source::Picture(array) | Source::Array(array) => Ok(array),
        Source::Sparse(entries) => entries.into_array().map_err(|cause| Error::input_at(path, cause)),
    }
}

fn finite(path: &Path, image: Image) -> Result<Image> {
    refuse(path, &image, f64::is_infinite, "but a pixel must be finite, or NaN where it is missing")?;
    Ok(image)
}

fn refuse(path: &Path, array: &Image, is_bad: fn(f64) -> bool, reason: &str) -> Result<()> {
    let Some(at) = array.values.iter().position(|&value| is_bad(value)) else { return Ok(()) };
    let (row, column) = (at / array.columns + 1, at % array.columns + 1);
    Err(Error::input_at(path, format!("row {row}, column {column} holds {}, {reason}", array.values[at])))
}
