//! The Gaussian law of all but the sources: the background, and an image's smooth part.
//!
//! Its prior is simple in the components' own values, and the data are in the [`Basis`]. So it is factorised in the first,
//! and coupled to a source through the second.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use super::basis::Basis;
use super::patch::Patch;
use crate::error::{Numerical, Result};
use crate::gaussian::ridge::Ridge;
use crate::linalg::{column, column_mut, product, view};
use crate::model::{Model, Signal, State, Whitening};
use crate::simd::{add_scaled, dot};
use crate::stream::Stream;
use crate::variate::TruncatedNormal;

/// This share of the greatest precision is added to each, so that a basis function which no datum sees has some.
const JITTER: f64 = 1e-13;
/// The Gibbs scans in a draw that has bounds.
const SCANS: usize = 3;

/// For given noise. Errors are in units of σ.
#[derive(Clone)]
pub(super) struct Background {
    pub basis: Arc<Basis>,
    whitened: Vec<Patch>,
    /// A square design, and its data, that say of the values all that the real ones do.
    design: DMatrix<f64>,
    data: Vec<f64>,
    values: Vec<f64>,
    ridge: Ridge,
    /// Each function's column holds `R⁻ᵀ` of its row of [`Basis::of_values`], where R is the ridge's factor.
    couplings: DMatrix<f64>,
}

impl Background {
    /// `residuals` are whitened, and leave out the background that `state` has.
    pub fn new(
        basis: Arc<Basis>,
        model: &Model,
        state: &State,
        whitening: &Whitening,
        residuals: &Patch,
    ) -> Result<Self> {
        let whitened: Vec<Patch> =
            basis.functions.iter().map(|function| function.whitened(whitening, basis.width)).collect();
        let size = whitened.len();
        let mut gram =
            DMatrix::from_fn(size, size, |i, j| if i < j { 0.0 } else { whitened[i].dot(&whitened[j]) });
        let jitter = JITTER * gram.diagonal().iter().fold(f64::MIN_POSITIVE, |most, entry| most.max(*entry));
        (0..size).for_each(|i| gram[(i, i)] += jitter);
        let root = gram.cholesky().ok_or(Numerical::SingularPrecision)?.unpack();
        let design = product(view(&root).transpose(), view(&basis.of_values));
        let values: Vec<f64> = basis
            .components
            .iter()
            .flat_map(|&index| state.component(model, index).values)
            .copied()
            .collect();
        let mut data = DVector::from_iterator(size, whitened.iter().map(|function| function.dot(residuals)));
        root.solve_lower_triangular_unchecked_mut(&mut data);
        data += &design * DVector::from_column_slice(&values);
        let (ridge, couplings) = (Ridge::default(), DMatrix::zeros(size, size));
        Ok(Self { basis, whitened, design, data: data.data.into(), values, ridge, couplings })
    }

    pub fn size(&self) -> usize {
        self.values.len()
    }

    /// Factorises for the variances in `state`. Returns the log evidence given the sources, up to a constant.
    pub fn factorise(&mut self, model: &Model, state: &State) -> f64 {
        let (size, noise_variance) = (self.size(), state.variances.noise.variance);
        let precisions = self.basis.components.iter().flat_map(|&index| {
            let flat = std::iter::repeat_n(0.0, model.components()[index].transform().free());
            flat.chain(state.component(model, index).theta.iter().map(|theta| noise_variance / theta))
        });
        self.ridge.reset(size);
        for (j, precision) in precisions.enumerate() {
            self.ridge.push(precision)[..size].copy_from_slice(column(&self.design, j));
        }
        self.ridge.push_data()[..size].copy_from_slice(&self.data);
        let log_determinant = self.ridge.factorise(size);
        -0.5 * (log_determinant + dot(self.ridge.residuals(), self.ridge.residuals()) / noise_variance)
    }

    /// Follows the last factorisation. Moves the values to their mean, and the `residuals` with them.
    pub fn centre(&mut self, residuals: &mut Patch) {
        let size = self.size();
        self.couplings = self.basis.of_values.transpose();
        (0..size).for_each(|j| _ = self.ridge.variance_of(column_mut(&mut self.couplings, j)));
        let mut change = self.solved(self.ridge.factor_column(size).to_vec());
        add_scaled(&mut change, -1.0, &self.values);
        self.values = self.shifted(&change, residuals);
    }

    /// Follows the last factorisation. The coordinates of the values, from their mean.
    pub fn deviation(&self) -> Vec<f64> {
        let mut coordinates: Vec<f64> =
            self.ridge.factor_column(self.size()).iter().map(|entry| -entry).collect();
        self.values
            .iter()
            .enumerate()
            .for_each(|(j, &value)| add_scaled(&mut coordinates, value, self.ridge.factor_column(j)));
        coordinates
    }

    fn values_at(&self, deviation: &[f64]) -> Vec<f64> {
        let mut coordinates = self.ridge.factor_column(self.size()).to_vec();
        add_scaled(&mut coordinates, 1.0, deviation);
        self.solved(coordinates)
    }

    /// The residuals at this `deviation`, from the `present` ones.
    pub fn residuals_at(&self, deviation: &[f64], present: &Patch) -> Patch {
        let (mut change, mut residuals) = (self.values_at(deviation), present.clone());
        add_scaled(&mut change, -1.0, &self.values);
        self.shifted(&change, &mut residuals);
        residuals
    }

    /// The coefficients that have bounds, at this `deviation`.
    pub fn bounded(&self, deviation: &[f64]) -> Vec<f64> {
        let coefficients = &self.basis.of_values * DVector::from_vec(self.values_at(deviation));
        self.basis.bounded.iter().map(|&k| coefficients[k]).collect()
    }

    /// Follows [`Background::centre`]. Each column has the derivatives of one of those in the deviation.
    pub fn walls(&self) -> DMatrix<f64> {
        self.couplings.select_columns(&self.basis.bounded)
    }

    pub fn allows(&self, deviation: &[f64]) -> bool {
        self.basis.bounded.is_empty() || self.bounded(deviation).iter().all(|&coefficient| coefficient >= 0.0)
    }

    /// Follows [`Background::centre`]. Draws each entry of a `deviation` in turn, within the bounds.
    pub fn redraw(&self, deviation: &mut [f64], noise_sd: f64, rng: &mut Stream) {
        let (mut coefficients, slopes) = (self.bounded(deviation), self.walls().transpose());
        for j in (0..if coefficients.is_empty() { 1 } else { SCANS }).flat_map(|_| 0..self.size()) {
            let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
            for (&coefficient, &slope) in coefficients.iter().zip(column(&slopes, j)) {
                let limit = deviation[j] - coefficient.max(0.0) / slope;
                (low, high) = (
                    if slope > 0.0 { low.max(limit) } else { low },
                    if slope < 0.0 { high.min(limit) } else { high },
                );
            }
            let drawn =
                noise_sd * TruncatedNormal::new(low / noise_sd, high / noise_sd).quantile(rng.random());
            add_scaled(&mut coefficients, drawn - deviation[j], column(&slopes, j));
            deviation[j] = drawn;
        }
    }

    /// The coordinates of a whitened column in what the background can explain. The product of two columns, less that
    /// of these, is theirs with the background integrated out.
    pub fn coupling(&self, whitened: &Patch) -> Vec<f64> {
        let mut coupling = vec![0.0; self.size()];
        for (j, function) in
            self.whitened.iter().enumerate().filter(|(_, function)| function.overlaps(whitened))
        {
            add_scaled(&mut coupling, function.dot(whitened), column(&self.couplings, j));
        }
        coupling
    }

    /// Gives `signal` the values, moved by what has these `coordinates`.
    pub fn settle(&self, coordinates: Vec<f64>, model: &Model, signal: &mut Signal, residuals: &mut Patch) {
        let mut rest = &self.shifted(&self.solved(coordinates), residuals)[..];
        for &index in &self.basis.components {
            let (values, increments) = signal.component_mut(model, index);
            values.copy_from_slice(rest.split_off(..values.len()).expect("they lie end to end"));
            model.components()[index].transform().apply(values, increments);
        }
    }

    fn solved(&self, mut coordinates: Vec<f64>) -> Vec<f64> {
        let mut values = vec![0.0; self.size()];
        self.ridge.substitute(self.size(), &mut coordinates, &mut values);
        values
    }

    /// The values after a `change`, which the `residuals` follow.
    fn shifted(&self, change: &[f64], residuals: &mut Patch) -> Vec<f64> {
        let coefficients = &self.basis.of_values * DVector::from_column_slice(change);
        self.whitened.iter().zip(&coefficients).for_each(|(function, size)| residuals.add(-size, function));
        self.values.iter().zip(change).map(|(value, change)| value + change).collect()
    }
}
