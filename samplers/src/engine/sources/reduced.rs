//! Many data that say little, as under a sum of decays, cut to as many as the operator's rank.

use crate::gaussian::reduction::{Reduction, Units};
use crate::linalg::column_mut;
use crate::model::{Component, Likelihood, Model, Role};
use crate::operator::{Banded, ImageBlur};
use crate::simd::dot;

/// A model with the same states, and the same likelihood of them given σ².
pub(super) struct Reduced {
    pub model: Model,
    /// The squares of the whitened data that no state can explain.
    pub rest: f64,
}

impl Reduced {
    /// `None` unless the operator has no band, all of the design is fixed, and the data are at least halved.
    pub fn of(model: &Model) -> Option<Self> {
        let (likelihood, operator) = (model.likelihood(), model.operator());
        let is_plain = likelihood.autoregression().is_none() && likelihood.counting().is_none();
        let has_band = operator.downcast::<Banded>().is_some() || operator.downcast::<ImageBlur>().is_some();
        (is_plain && model.has_fixed_design() && !has_band).then_some(())?;
        let (signal, others): (Vec<_>, Vec<_>) =
            model.components().iter().partition(|one| one.role() == Role::Signal);
        let columns = match others[..] {
            [] => None,
            [only] if model.components().last()?.role() == Role::Background => Some(only.flat_columns()?),
            _ => return None,
        };

        let terms = columns.map_or(0, |columns| columns.ncols());
        let mut matrix = operator.to_dense().insert_columns(0, terms, 0.0);
        columns.iter().for_each(|columns| matrix.columns_mut(0, terms).copy_from(columns));
        let mut rest = likelihood.data().to_vec();
        let whiten = |values: &mut [f64]| {
            values
                .iter_mut()
                .zip(likelihood.stated_weights())
                .for_each(|(value, weight)| *value *= weight.sqrt())
        };
        (0..matrix.ncols()).for_each(|j| whiten(column_mut(&mut matrix, j)));
        whiten(&mut rest);
        let reduction =
            Reduction::new(matrix, terms, Units::Separate).ok().filter(|cut| 2 * cut.rank() <= rest.len())?;
        let mut data = vec![0.0; reduction.rank()];
        reduction.split(&mut rest, &mut data);

        let background = Component::background(reduction.coefficients.columns(0, terms).into());
        let model = Model::new(
            Likelihood::white(data, likelihood.variance()).ok()?,
            reduction.coefficients.remove_columns(0, terms),
            signal.into_iter().cloned().chain(background),
        );
        Some(Self { model: model.ok()?, rest: dot(&rest, &rest) })
    }
}
