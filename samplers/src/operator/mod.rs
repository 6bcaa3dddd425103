//! The forward map A, from the unknowns to the data.

mod absent;
mod axis;
mod banded;
mod convolution;
mod dense;
mod exponential;
mod family;
mod image;
mod kernel;
mod recipe;
mod sparse;
mod state;
mod stored;
mod superposition;
mod surface;

use std::any::Any;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

pub use absent::AbsentOperator;
pub use axis::Axis;
pub use banded::Banded;
pub use convolution::Convolution;
pub use exponential::exponential;
pub use family::{OperatorFamily, Parameter};
pub use image::ImageBlur;
pub use kernel::{Kernel, Tabulated, Transient, Voigt};
pub use recipe::{BlurRecipe, DecayRecipe, ImageRecipe, KernelRecipe, MeasuredKernel, Number, Recipe};
pub use sparse::Sparse;
pub use state::OperatorState;
pub use surface::Surface;

/// The most entries that a built operator may store: 1.6 GB of them.
pub const MAX_ENTRIES: usize = 200_000_000;

/// The most unknowns, padding included.
pub const MAX_UNKNOWNS: usize = 20_000_000;

/// What x is beyond the edges of the data, where a blur still reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outside {
    /// More unknowns: the grid is padded as far as the kernel reaches.
    #[default]
    Unknown,
    Zero,
    Periodic,
    /// Mirrored about the edge, which lies half a step beyond the last point.
    Reflect,
}

/// What x is before the grid begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    /// It is 0, so every point has an increment.
    Zero,
    /// Unknown: the first `order` points have a flat prior, and no increment.
    Free,
}

/// A linear map from n unknowns to m data. Implement it to bring an operator of your own.
pub trait Operator: Any + Send + Sync {
    /// m.
    fn rows(&self) -> usize;
    /// n.
    fn columns(&self) -> usize;
    /// Overwrites `out` with `A x`.
    fn apply(&self, x: &[f64], out: &mut [f64]);
    /// Overwrites `out` with `Aᵀ y`.
    fn adjoint(&self, y: &[f64], out: &mut [f64]);

    /// Adds `A x` to `out`.
    fn add_product(&self, x: &[f64], out: &mut [f64]) {
        let mut product = vec![0.0; out.len()];
        self.apply(x, &mut product);
        crate::simd::add_scaled(out, 1.0, &product);
    }

    /// Roughly how many multiply-adds one product takes. It decides how a sampler divides its work.
    fn cost(&self) -> f64 {
        100.0 * (self.rows() + self.columns()) as f64
    }

    /// A as an m × n matrix.
    fn to_dense(&self) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.rows(), self.columns());
        let mut impulse = vec![0.0; self.columns()];
        for (j, column) in matrix.as_mut_slice().chunks_exact_mut(self.rows().max(1)).enumerate() {
            crate::interrupt::poll();
            impulse[j] = 1.0;
            self.apply(&impulse, column);
            impulse[j] = 0.0;
        }
        matrix
    }
}

impl dyn Operator {
    /// The concrete operator, for engines that exploit its structure.
    pub fn downcast<T: Operator>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}
