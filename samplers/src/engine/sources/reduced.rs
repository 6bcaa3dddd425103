//! Many data that say little, as under a sum of decays, cut to as many as the operator's rank.
//!
//! An operator with parameters is cut to the span of all its members, and these are then read from a [`Table`].

use std::sync::Arc;

use nalgebra::DMatrix;

use super::table::{FEWEST_CELLS, Table, stencil};
use crate::error::Result;
use crate::gaussian::reduction::{Reduction, Units};
use crate::linalg::{column, product, view};
use crate::model::{Component, Likelihood, Model, Role};
use crate::operator::{Banded, ImageBlur, OperatorFamily};
use crate::simd::dot;

/// The span is that of the members at these shares of each parameter's range, and of the nominal one.
const SPANNING: [f64; 4] = [0.0, 0.3, 0.7, 1.0];
/// A table may change the whole fit by this share of one datum's error.
const TOLERANCE: f64 = 0.03;
/// Halving the cells is trusted to cut the error by no more than this. One cell may miss the kinks of a measured curve.
const GAIN: f64 = 6.0;
/// With more than these, a table would cost more than it saves.
const MOST_PARAMETERS: usize = 3;
const MOST_CELLS: usize = 8192;

/// A model with the same states, and the same likelihood of them given σ².
pub(super) struct Reduced {
    pub model: Model,
    /// The squares of the whitened data that no state can explain.
    pub rest: f64,
}

impl Reduced {
    /// `None` unless the operator has no band, the weights are fixed, any background is of plain columns, and the data
    /// are at least halved.
    pub fn of(model: &Model) -> Option<Self> {
        let (likelihood, operator) = (model.likelihood(), model.operator());
        let is_plain = likelihood.autoregression().is_none()
            && likelihood.counting().is_none()
            && !likelihood.has_latents();
        let has_band = operator.downcast::<Banded>().is_some() || operator.downcast::<ImageBlur>().is_some();
        let parameters = model.operator_family().parameters();
        (is_plain && !has_band && parameters.len() <= MOST_PARAMETERS).then_some(())?;
        let roots = likelihood.stated_weights().iter().map(|weight| weight.sqrt()).collect();
        let whitened = Whitened { family: model.operator_family().clone(), roots };
        let mut spanning = Vec::new();
        for other in model.components().iter().filter(|one| one.role() != Role::Signal) {
            spanning.push(whitened.of(other.basis()?.downcast::<DMatrix<f64>>()?.clone()));
        }
        spanning.push(whitened.of(operator.to_dense()));
        for (k, share) in (0..parameters.len()).flat_map(|k| SPANNING.map(|share| (k, share))) {
            spanning.push(whitened.along(k, share).ok()?);
        }
        let mut rest: Vec<f64> = model.data().iter().zip(&whitened.roots).map(|(b, root)| b * root).collect();
        let all = spanning.iter().flatten().copied();
        let all = DMatrix::from_iterator(rest.len(), spanning.iter().map(DMatrix::ncols).sum(), all);
        let reduction =
            Reduction::new(all, 0, Units::Separate).ok().filter(|cut| 2 * cut.rank() <= rest.len())?;
        let mut data = vec![0.0; reduction.rank()];
        reduction.split(&mut rest, &mut data);
        let rest = dot(&rest, &rest);

        let mut matrices = spanning.iter().scan(0, |end, own| {
            *end += own.ncols();
            Some(reduction.coefficients.columns(*end - own.ncols(), own.ncols()).into_owned())
        });
        let reduced = |one: &Component| match one.role() {
            Role::Signal => Some(one.clone()),
            _ => one.clone().with_basis(Arc::new(matrices.next()?)).ok(),
        };
        let components = model.components().iter().map(reduced).collect::<Option<Vec<_>>>()?;
        let family = match parameters {
            [] => matrices.next()?.into(),
            _ => {
                let noise = likelihood.variance().estimate_given(likelihood.observed() as f64, rest);
                whitened.tabulated(reduction.basis, TOLERANCE * (noise / dot(&data, &data)).sqrt())?
            }
        };
        let likelihood = Likelihood::white(data, likelihood.variance()).ok()?;
        Some(Self { model: Model::new(likelihood, family, components).ok()?, rest })
    }
}

/// Operators, with each row times the root of its weight.
struct Whitened {
    family: OperatorFamily,
    roots: Vec<f64>,
}

impl Whitened {
    fn of(&self, mut matrix: DMatrix<f64>) -> DMatrix<f64> {
        for column in matrix.as_mut_slice().chunks_exact_mut(self.roots.len()) {
            column.iter_mut().zip(&self.roots).for_each(|(value, root)| *value *= root);
        }
        matrix
    }

    fn at(&self, values: &[f64]) -> Result<DMatrix<f64>> {
        Ok(self.of(self.family.at(values)?.to_dense()))
    }

    /// With parameter `k` at this share of its range, and the others nominal.
    fn along(&self, k: usize, share: f64) -> Result<DMatrix<f64>> {
        let mut state = self.family.state();
        state.values_mut()[k] = self.family.parameters()[k].at_share(share);
        self.at(state.values())
    }

    /// Their coordinates in this `basis`. `None` unless those give each column to within this share of its length.
    fn tabulated(self, basis: DMatrix<f64>, tolerance: f64) -> Option<OperatorFamily> {
        let parameters = self.family.parameters().to_vec();
        // The errors along the parameters add up.
        let tolerance = tolerance / parameters.len() as f64;
        let error_at_nominal = |k: usize, cells: usize| {
            let node = |node: f64| self.along(k, node / cells as f64).ok();
            let nominal = parameters[k].share(parameters[k].nominal);
            let middle = (nominal * cells as f64).floor().min(cells as f64 - 1.0) + 0.5;
            let terms =
                stencil(middle / cells as f64, cells).map(|(at, weight)| Some(node(at as f64)? * weight));
            let between = terms.into_iter().reduce(|sum, term| Some(sum? + term?))??;
            let exact = node(middle)?;
            let error =
                product(view(&basis), view(&product(view(&basis).transpose(), view(&between)))) - &exact;
            let length = |matrix: &DMatrix<f64>, j: usize| dot(column(matrix, j), column(matrix, j)).sqrt();
            Some((0..exact.ncols()).map(|j| length(&error, j) / length(&exact, j)).fold(0.0, f64::max))
        };
        let axis = |k: usize| {
            let (mut cells, mut error) = (FEWEST_CELLS, error_at_nominal(k, FEWEST_CELLS)?);
            while error > tolerance {
                cells = Some(2 * cells).filter(|&cells| cells <= MOST_CELLS)?;
                error = error_at_nominal(k, cells)?.max(error / GAIN);
            }
            Some((parameters[k].clone(), cells))
        };
        let axes = (0..parameters.len()).map(axis).collect::<Option<Vec<_>>>()?;
        let table =
            Table::new(axes, move |values| Ok(product(view(&basis).transpose(), view(&self.at(values)?))));
        OperatorFamily::new(parameters, move |values| Ok(Arc::new(table.at(values)?))).ok()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::model::*;
    use crate::operator::{Axis, Parameter, Tabulated, exponential};
    use crate::stream::stream;

    const DATA: usize = 300;
    const LIFETIMES: [f64; 6] = [3.0, 6.0, 12.0, 25.0, 50.0, 100.0];

    /// Decays under a ragged response, whose delay and width are learned.
    fn family() -> OperatorFamily {
        let parameter = |name: &str, [low, nominal, high]: [f64; 3], logarithmic| Parameter {
            name: name.into(),
            low,
            high,
            nominal,
            logarithmic,
            period: None,
        };
        let parameters =
            vec![parameter("shift", [-3.0, 0.3, 3.0], false), parameter("width", [2.5, 3.0, 3.5], true)];
        let times = Vec::from_iter((0..DATA).map(|i| i as f64));
        let build = move |values: &[f64]| {
            let height =
                |t: &f64| (-0.5 * ((t - 30.0) / values[1]).powi(2)).exp() * (1.0 + 0.05 * (t * t).sin());
            let heights = Vec::from_iter(times.iter().map(height));
            let response = Tabulated::new(&Axis::new(times.clone())?, &heights, -values[0])?;
            Ok(Arc::new(exponential(&times, &LIFETIMES, Some(&response))?) as _)
        };
        OperatorFamily::new(parameters, build).unwrap()
    }

    #[test]
    fn a_tabulated_model_leaves_the_residuals_of_the_whole_one() {
        let (rng, family, mut data) = (&mut stream(1, 0), family(), vec![0.0; DATA]);
        let x = [0.0, 300.0, 0.0, 0.0, 700.0, 0.0];
        family.nominal().apply(&x, &mut data);
        data.iter_mut().for_each(|datum| *datum += rng.random_range(-2.0..2.0));
        let weights = (0..DATA).map(|i| [0.5, 1.0, 0.0, 2.0][i % 4]).collect();
        let likelihood = Likelihood::new(data, weights, NoiseVariance::Known(1.0)).unwrap();
        let slab = Hyperprior { law: Law::InverseGamma { shape: 1.0 }, scale: Scale::Known(1.0) };
        let prior = Prior::Sparse { slab, sparsity: Sparsity { first: 1.0, further: 0.7 } };
        let features = Features::new(Shape::Spikes, x.len(), None).unwrap();
        let spikes = Component::of_features("spikes", Role::Signal, features, prior).unwrap().positive();
        let background = Component::background(DMatrix::from_element(DATA, 1, 1.0));
        let whole = Model::new(likelihood, family, [spikes].into_iter().chain(background)).unwrap();
        let reduced = Reduced::of(&whole).unwrap();

        for _ in 0..50 {
            let (values, level) = ([rng.random_range(-3.0..3.0), rng.random_range(2.5..3.5)], rng.random());
            let squares = |model: &Model| {
                let (mut state, mut residuals) = (State::new(model), vec![0.0; model.data().len()]);
                state.variances.operator.values_mut().copy_from_slice(&values);
                state.component_mut(model, 0).values.copy_from_slice(&x);
                state.component_mut(model, 1).values[0] = level;
                model.sum_components(&mut state.signal, &[]);
                model.residuals(&state.signal, &state.variances, &mut residuals);
                model.likelihood().given(&state.variances.noise).squared_residual(&residuals)
            };
            let error = (squares(&reduced.model) + reduced.rest).sqrt() - squares(&whole).sqrt();
            assert!(error.abs() < TOLERANCE, "{error} at {values:?}");
        }
    }
}
