use std::sync::Arc;

use gibbous_samplers::operator::{Operator, OperatorFamily};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::Transfer;
use crate::data::{FitsHeader, Image, Table};

/// A problem's numbers, in memory. Each array takes the place of the file or column that would hold it.
#[derive(Clone, Default)]
pub struct Arrays {
    /// The data, in any order of position. NaN marks a gap.
    pub values: Vec<f64>,
    /// Rows and columns, if the values are an image, row after row.
    pub shape: Option<[usize; 2]>,
    /// Left out: 0, 1, 2, …
    pub positions: Option<Vec<f64>>,
    /// Each value's standard error.
    pub errors: Option<Vec<f64>>,
    /// The errors' covariance, with a row and a column for each value.
    pub covariance: Option<Arc<DMatrix<f64>>>,
    /// The true x: one number for each value, or for each point of the grid.
    pub truth: Option<Vec<f64>>,
    /// A measured kernel, or the response of an exponential one.
    pub kernel: Option<KernelArray>,
    /// The standard error of each of its values.
    pub kernel_errors: Option<Vec<f64>>,
    /// A measured frequency response.
    pub transfer: Option<Transfer>,
    /// A, as a `DMatrix<f64>`, a sparse matrix or an operator of your own.
    pub matrix: Option<Arc<dyn Operator>>,
    /// An operator of your own that has parameters to learn. `matrix` is then its nominal member.
    pub family: Option<OperatorFamily>,
    /// The header of the FITS array that the values were read from.
    pub fits: Option<FitsHeader>,
    pub tables: Tables,
}

/// Data frames and grids in memory. Each is read just as a file of it would be, where no array takes its place.
#[derive(Clone, Default)]
pub struct Tables {
    pub data: Option<Arc<Table>>,
    /// A single column, of numbers, dates or times.
    pub positions: Option<Arc<Table>>,
    pub kernel: Option<Arc<Table>>,
    pub transfer: Option<Arc<Table>>,
    pub matrix: Option<Arc<Table>>,
    /// Each pixel's standard error.
    pub errors: Option<Image>,
    pub truth: Option<Image>,
}

/// A measured blur.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum KernelArray {
    /// Without positions, the values are one step of the data apart.
    Curve { positions: Option<Vec<f64>>, values: Vec<f64> },
    /// A point spread function.
    Image(Image),
}

impl Arrays {
    /// A signal, at 0, 1, 2, … unless `positions` are given.
    pub fn signal(values: Vec<f64>, positions: Option<Vec<f64>>) -> Self {
        Self { values, positions, ..Self::default() }
    }

    pub(super) fn has_kernel(&self) -> bool {
        self.kernel.is_some() || self.tables.kernel.is_some()
    }

    pub(super) fn has_transfer(&self) -> bool {
        self.transfer.is_some() || self.tables.transfer.is_some()
    }

    pub(super) fn has_matrix(&self) -> bool {
        self.matrix.is_some() || self.tables.matrix.is_some()
    }

    pub fn image(image: Image) -> Self {
        Self { values: image.values, shape: Some([image.rows, image.columns]), ..Self::default() }
    }
}
