//! Operators as they are stored: by their weights, so that reading one samples no kernel and cuts no tail.

use std::borrow::Cow;

use nalgebra::DMatrix;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{AbsentOperator, Banded, ImageBlur, Operator, Outside, Sparse, Surface};
use crate::error::Result;

/// A new kind of operator needs a variant here, or it is stored as [`AbsentOperator`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
enum Stored<'a> {
    Dense(Matrix<'a>),
    Banded { columns: usize, rows: Vec<Sliding<Band<'a>>> },
    Sparse { columns: usize, rows: Vec<Sliding<Entries>> },
    ImageBlur { rows: usize, columns: usize, psf: Matrix<'a>, center: (usize, usize), outside: Outside },
    Surface { shape: [usize; 2], spans: [usize; 2] },
    Absent(AbsentOperator),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Matrix<'a> {
    rows: usize,
    columns: usize,
    /// Column after column.
    values: Cow<'a, [f64]>,
}

/// A row, and how many rows in all repeat it, each one column further on. A convolution is so stored as its kernel.
type Sliding<Row> = (Row, usize);
/// The first column, and the weights from there on.
type Band<'a> = (usize, Cow<'a, [f64]>);
/// Columns, each with its weight.
type Entries = Vec<(usize, f64)>;

fn sliding<Row>(
    rows: impl Iterator<Item = Row>,
    is_shifted: impl Fn(&Row, usize, &Row) -> bool,
) -> Vec<Sliding<Row>> {
    let mut runs: Vec<Sliding<Row>> = Vec::new();
    for row in rows {
        match runs.last_mut() {
            Some((first, count)) if is_shifted(first, *count, &row) => *count += 1,
            _ => runs.push((row, 1)),
        }
    }
    runs
}

/// Each row, as the first of its run and the number of columns by which that has slid.
fn slid<Row>(runs: &[Sliding<Row>]) -> impl Iterator<Item = (&Row, usize)> {
    runs.iter().flat_map(|(row, count)| (0..*count).map(move |shift| (row, shift)))
}

impl<'a> Stored<'a> {
    fn of(operator: &'a dyn Operator) -> Self {
        let (m, columns) = (operator.rows(), operator.columns());
        if let Some(dense) = operator.downcast::<DMatrix<f64>>() {
            Self::Dense(Matrix { rows: m, columns, values: dense.as_slice().into() })
        } else if let Some(banded) = operator.downcast::<Banded>() {
            let bands = (0..m).map(|i| banded.row(i)).map(|(run, weights)| (run.start, Cow::from(weights)));
            let rows = sliding(bands, |first, shift, row| {
                first.0 + shift == row.0 && (std::ptr::eq(&*first.1, &*row.1) || first.1 == row.1)
            });
            Self::Banded { columns, rows }
        } else if let Some(sparse) = operator.downcast::<Sparse>() {
            let rows = sliding((0..m).map(|i| sparse.row(i).collect()), |first: &Entries, shift, row| {
                first.iter().map(|&(j, weight)| (j + shift, weight)).eq(row.iter().copied())
            });
            Self::Sparse { columns, rows }
        } else if let Some(blur) = operator.downcast::<ImageBlur>() {
            let ([down, along], (height, width)) = (blur.axes(), blur.window().shape());
            let values = blur.window().iter().rev().copied().collect();
            let psf = Matrix { rows: height, columns: width, values };
            let (center, outside) = (blur.center(), blur.outside());
            Self::ImageBlur { rows: down.data, columns: along.data, psf, center, outside }
        } else if let Some([shape, spans]) = operator.downcast().map(Surface::sizes) {
            Self::Surface { shape, spans }
        } else {
            Self::Absent(AbsentOperator::of(operator))
        }
    }

    fn operator(self) -> Result<Box<dyn Operator>> {
        Ok(match self {
            Self::Dense(matrix) => Box::new(matrix.dense()?),
            Self::Banded { columns, rows } => {
                let mut banded = Banded::new(columns);
                for ((first, weights), shift) in slid(&rows) {
                    banded.push_row((first + shift) as isize, weights);
                }
                Box::new(banded)
            }
            Self::Sparse { columns, rows } => {
                let entries = slid(&rows)
                    .enumerate()
                    .flat_map(|(i, (row, shift))| row.iter().map(move |&(j, weight)| (i, j + shift, weight)));
                Box::new(Sparse::new(slid(&rows).count(), columns, entries)?)
            }
            Self::ImageBlur { rows, columns, psf, center, outside } => {
                Box::new(ImageBlur::new(rows, columns, &psf.dense()?, center, outside)?)
            }
            Self::Surface { shape, spans } => Box::new(Surface::new(shape, spans)?),
            Self::Absent(absent) => Box::new(absent),
        })
    }
}

impl Matrix<'_> {
    fn dense(self) -> Result<DMatrix<f64>> {
        let entries = self.rows.saturating_mul(self.columns);
        crate::error::require_count("entries in the matrix", self.values.len(), entries)?;
        Ok(DMatrix::from_vec(self.rows, self.columns, self.values.into_owned()))
    }
}

impl Serialize for dyn Operator {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        Stored::of(self).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Box<dyn Operator> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        Stored::deserialize(from)?.operator().map_err(de::Error::custom)
    }
}
