use nalgebra::DMatrix;

use super::{Lattice, Line};

/// L: which differences of x the prior speaks about.
#[derive(Clone, Debug, PartialEq)]
pub enum Increments {
    /// Differences of order 0, 1 or 2 along a signal. Order 0 also serves images and regressions.
    Line(Line),
    /// Differences between neighbouring pixels.
    Lattice(Lattice),
}

impl Increments {
    /// n.
    pub fn unknowns(&self) -> usize {
        match self {
            Self::Line(line) => line.unknowns(),
            Self::Lattice(lattice) => lattice.rows * lattice.columns,
        }
    }

    /// The number of increments, E. On a lattice it exceeds the rank.
    pub fn count(&self) -> usize {
        match self {
            Self::Line(line) => line.count(),
            Self::Lattice(lattice) => lattice.count(),
        }
    }

    /// The rank of L, k.
    pub fn rank(&self) -> usize {
        self.unknowns() - self.free()
    }

    /// The dimension of L's null space: the level, and at order 2 the slope.
    pub fn free(&self) -> usize {
        match self {
            Self::Line(line) => line.free(),
            Self::Lattice(_) => 1,
        }
    }

    /// A basis of L's null space, as columns.
    pub fn free_directions(&self) -> DMatrix<f64> {
        match self {
            Self::Line(line) => line.free_directions(),
            Self::Lattice(_) => DMatrix::repeat(self.unknowns(), 1, 1.0),
        }
    }

    /// Overwrites `increments` with `L x`.
    pub fn apply(&self, x: &[f64], increments: &mut [f64]) {
        match self {
            Self::Line(line) => line.apply(x, increments),
            Self::Lattice(lattice) => lattice.apply(x, increments),
        }
    }

    /// Overwrites `x` with `Lᵀ increments`.
    pub fn adjoint(&self, increments: &[f64], x: &mut [f64]) {
        match self {
            Self::Line(line) => line.adjoint(increments, x),
            Self::Lattice(lattice) => lattice.adjoint(increments, x),
        }
    }
}
