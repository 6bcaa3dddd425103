//! A sparse matrix between its file and its use.

use gibbous_samplers::operator::Sparse;

use super::Image;
use super::limits::{check_cells, room_for};

/// A sparse matrix as its file lists it, counted from 0. Repeated entries add up.
pub(super) struct Entries {
    pub rows: usize,
    pub columns: usize,
    pub entries: Vec<(usize, usize, f64)>,
}

impl Entries {
    pub fn into_sparse(self) -> Result<Sparse, String> {
        Sparse::new(self.rows, self.columns, self.entries).map_err(|cause| cause.to_string())
    }

    pub fn into_array(self) -> Result<Image, String> {
        let mut array = zeros(self.rows, self.columns)?;
        for (i, j, value) in self.entries {
            array.values[i * self.columns + j] += value;
        }
        Ok(array)
    }
}

pub(super) fn zeros(rows: usize, columns: usize) -> Result<Image, String> {
    check_cells(rows, columns)?;
    let mut values = room_for(rows * columns)?;
    values.resize(rows * columns, 0.0);
    Ok(Image { rows, columns, values })
}
