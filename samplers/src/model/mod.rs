//! The statement of a posterior: data, operator, noise and prior.

mod grid;
mod increments;
mod lattice;
mod law;
mod line;
mod noise;
mod prior;

use std::sync::Arc;

use nalgebra::DMatrix;

pub(crate) use grid::Grid;
pub use increments::Increments;
pub(crate) use lattice::Block;
pub use lattice::Lattice;
pub use line::{Line, Start};
pub use noise::{Noise, NoiseVariance};
pub use prior::{CustomLaw, Hyperprior, Law, Prior, Scale};

use crate::operator::Operator;
use crate::simd::add_scaled;
use crate::{Error, Result, Signal};

/// `b = A x + G β + e`, with increments `z = L x` that are `N(0, θ)` and a flat prior on the background β.
#[derive(Clone)]
pub struct Model {
    /// A.
    pub operator: Arc<dyn Operator>,
    /// b. A gap holds any finite number, and has weight 0 in [`Noise::weights`].
    pub data: Vec<f64>,
    pub noise: Noise,
    /// G: m rows, and one column for each background term (usually none).
    pub background: DMatrix<f64>,
    /// L.
    pub increments: Increments,
    pub prior: Prior,
    /// Truncates the joint law of x and θ to `x ≥ 0`.
    pub nonnegative: bool,
}

impl Model {
    /// A model with equally weighted Gaussian noise, no background and no constraint.
    pub fn new(
        operator: Arc<dyn Operator>,
        data: Vec<f64>,
        noise_variance: NoiseVariance,
        increments: Increments,
        prior: Prior,
    ) -> Self {
        let m = data.len();
        let noise = Noise { variance: noise_variance, weights: vec![1.0; m], degrees_of_freedom: None };
        Self {
            operator,
            data,
            noise,
            background: DMatrix::zeros(m, 0),
            increments,
            prior,
            nonnegative: false,
        }
    }

    /// n, padding included.
    pub fn unknowns(&self) -> usize {
        self.increments.unknowns()
    }

    /// The number of directions with a flat prior: those that L leaves free, then the background's.
    pub fn free(&self) -> usize {
        self.increments.free() + self.background.ncols()
    }

    /// Overwrites `out` with `A x + G β`.
    pub fn predict(&self, signal: &Signal, out: &mut [f64]) {
        self.operator.apply(&signal.x, out);
        for (column, &coefficient) in
            self.background.as_slice().chunks_exact(out.len()).zip(&signal.background)
        {
            add_scaled(out, coefficient, column);
        }
    }

    /// Overwrites `out` with `b − A x − G β`.
    pub fn residuals(&self, signal: &Signal, out: &mut [f64]) {
        self.predict(signal, out);
        out.iter_mut().zip(&self.data).for_each(|(out, b)| *out = b - *out);
    }

    /// Checks that sizes agree and that every parameter is in range.
    pub fn validate(&self) -> Result<()> {
        let (m, n) = (self.operator.rows(), self.operator.columns());
        for (name, found, expected) in [
            ("data", self.data.len(), m),
            ("noise weights", self.noise.weights.len(), m),
            ("background rows", self.background.nrows(), m),
            ("unknowns in the prior", self.unknowns(), n),
        ] {
            if found != expected {
                return Err(Error::Invalid(format!(
                    "the operator is {m} × {n}, but there are {found} {name}"
                )));
            }
        }
        if n == 0 {
            return Err(Error::Invalid("there are no unknowns".into()));
        }
        if let Some(i) = self.data.iter().position(|b| !b.is_finite()) {
            return Err(Error::Invalid(format!("datum {} is {}", i + 1, self.data[i])));
        }
        self.noise.validate()?;
        self.prior.validate(self.increments.count())
    }
}
