//! A smooth image, from the sizes of its waves.

use std::f64::consts::PI;

use nalgebra::{DMatrix, DMatrixView};

use super::Operator;
use crate::error::{Invalid, Result};

/// A quadratic spline in two directions, whose coefficients are a sum of cosine waves.
///
/// The first wave is the level. The others are weighted so that independent sizes give the prior of a thin plate, and
/// the longest has the weight 1.
#[derive(Clone)]
pub struct Surface {
    /// Down the rows, and along them: each B-spline at each pixel, and each wave at each B-spline.
    splines: [DMatrix<f64>; 2],
    waves: [DMatrix<f64>; 2],
    /// A column for each wave down the rows.
    weights: DMatrix<f64>,
}

impl Surface {
    /// For an image of this `shape`, with this many spans between knots in each direction.
    pub fn new(shape: [usize; 2], spans: [usize; 2]) -> Result<Self> {
        if (0..2).any(|k| !(1..=shape[k]).contains(&spans[k])) {
            return Err(Invalid::ImageShape { rows: shape[0], columns: shape[1] }.into());
        }
        let splines = [0, 1].map(|k| {
            DMatrix::from_fn(shape[k], spans[k] + 2, |pixel, spline| {
                let distance =
                    ((pixel as f64 + 0.5) * spans[k] as f64 / shape[k] as f64 + 0.5 - spline as f64).abs();
                if distance < 0.5 {
                    0.75 - distance * distance
                } else {
                    0.5 * (1.5 - distance).max(0.0).powi(2)
                }
            })
        });
        let waves = spans.map(|spans| {
            DMatrix::from_fn(spans + 2, spans + 2, |j, wave| {
                (PI * wave as f64 * (j as f64 + 0.5) / (spans + 2) as f64).cos()
            })
        });
        let bending = |k: usize, wave: usize| {
            (wave as f64 * spans[k] as f64 / (shape[k] * (spans[k] + 2)) as f64).powi(2)
        };
        let least = bending(0, 1).min(bending(1, 1));
        let weights = DMatrix::from_fn(spans[1] + 2, spans[0] + 2, |b, a| {
            least / (bending(0, a) + bending(1, b)).max(least)
        });
        Ok(Self { splines, waves, weights })
    }

    pub(super) fn sizes(&self) -> [[usize; 2]; 2] {
        [
            self.splines.each_ref().map(DMatrix::nrows),
            self.splines.each_ref().map(|splines| splines.ncols() - 2),
        ]
    }

    /// The coefficient of each B-spline, row after row. If none is negative, nor is any pixel.
    pub(crate) fn coefficients(&self, sizes: &[f64]) -> DMatrix<f64> {
        let sizes = DMatrixView::from_slice(sizes, self.weights.nrows(), self.weights.ncols());
        &self.waves[1] * self.weights.component_mul(&sizes) * self.waves[0].transpose()
    }

    /// The image of one B-spline.
    pub(crate) fn spline(&self, index: usize) -> Vec<f64> {
        let [down, along] = &self.splines;
        (along.column(index % along.ncols()) * down.column(index / along.ncols()).transpose()).data.into()
    }
}

impl Operator for Surface {
    fn rows(&self) -> usize {
        self.splines[0].nrows() * self.splines[1].nrows()
    }

    fn columns(&self) -> usize {
        self.weights.len()
    }

    fn apply(&self, sizes: &[f64], out: &mut [f64]) {
        out.copy_from_slice(
            (&self.splines[1] * self.coefficients(sizes) * self.splines[0].transpose()).as_slice(),
        );
    }

    fn adjoint(&self, image: &[f64], out: &mut [f64]) {
        let [down, along] = [0, 1].map(|k| &self.splines[k] * &self.waves[k]);
        let image = DMatrixView::from_slice(image, along.nrows(), down.nrows());
        out.copy_from_slice((along.transpose() * image * down).component_mul(&self.weights).as_slice());
    }
}
