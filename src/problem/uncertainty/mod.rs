//! Carries the stated uncertainties of a kernel or a frequency response into the posterior.
//!
//! An error δA in the operator adds `δA x` to the data. With a pilot's estimate in place of x, that is `J ξ` for a
//! known matrix J and standard normal ξ: the approximation error of Kaipio and Somersalo (2007).

mod kernel;
mod modes;
mod pilot;
mod signal;
mod transfer;

use std::sync::Arc;

use gibbous_samplers::model::{Component, Line, Model, Prior, Role, Transform};
use gibbous_samplers::operator::Operator;
use nalgebra::DMatrix;

use self::pilot::Pilot;
use super::{Problem, components, room};
use crate::Result;
use crate::error::Fault;
use crate::text::{counted, significant};

/// The name of the part of the data that the operator's error adds.
pub(crate) const PART: &str = "operator_error";
/// The most data that a whole covariance matrix is formed for.
const MOST_CORRELATED: usize = 5000;

impl Problem {
    /// The same problem, allowing for any stated uncertainties of its operator.
    pub(super) fn with_uncertain_operator(mut self) -> Result<Self> {
        let of_transfer = self.arrays.transfer.as_ref().is_some_and(|transfer| transfer.errors.is_some());
        let (what, key) = match (of_transfer, self.spec.operator.response.is_some()) {
            (true, _) => ("response", "operator.transfer"),
            _ if self.arrays.kernel_errors.is_none() => return Ok(self),
            (_, true) => ("response", "operator.response.error"),
            _ => ("kernel", "operator.error"),
        };
        let (has_parts, rows) = (self.model.leading().features().is_some(), self.model.data().len());
        let errors = (!of_transfer).then(|| kernel::Errors::new(&self, key)).transpose()?;
        if !has_parts && rows > MOST_CORRELATED {
            let cause = format!(
                "under one prior, a {what}'s uncertainties can be carried for {MOST_CORRELATED} data, not {rows}. \
                 Crop them with data.range, use prior.signal, or leave the uncertainties out"
            );
            return Err(Fault::TooLarge.of(key, cause));
        }
        let pilot = Pilot::run(&self.model)?;
        let effect: Box<dyn Operator> = match errors {
            Some(errors) => Box::new(errors.effect(&self, &pilot)?),
            None => Box::new(transfer::Effect::new(&self, &pilot)?),
        };
        let likelihood = self.model.likelihood();
        let modes = modes::leading(&*effect, likelihood.stated_weights(), pilot.noise.variance)?;
        if modes.is_empty() {
            self.notes.push(format!("The {what}'s uncertainties are too small to matter beside the noise."));
            return Ok(self);
        }
        let taken = format!("The {what}'s errors are taken as independent from row to row");
        let model = if has_parts {
            let (size, count) =
                (significant(modes.norm() / (rows as f64).sqrt(), 2), counted(modes.ncols(), "direction"));
            self.notes
                .push(format!("{taken}. They move the data by about {size}, in {count}: the part `{PART}`."));
            self.with_part(modes)?
        } else {
            room::for_entries(4 * rows * rows, false)?;
            let mut covariance = modes::covariance(&*effect);
            let size = significant(covariance.diagonal().mean().sqrt(), 2);
            self.notes.push(format!(
                "{taken}. They move the data by about {size}, and count as correlated noise. The data's own noise \
                 level is then held at {}.",
                significant(pilot.noise.variance.sqrt(), 3)
            ));
            likelihood.add_covariance(&pilot.noise, &mut covariance);
            let likelihood = likelihood.with_known_covariance(&covariance, pilot.noise.variance)?;
            self.model.with_likelihood(likelihood)?
        };
        Ok(Self { model: Arc::new(model), ..self })
    }

    /// The model with these columns in its background, under standard normal coefficients. Outliers stay last.
    fn with_part(&mut self, modes: DMatrix<f64>) -> Result<Model> {
        if self.layout.parts.iter().any(|name| name == PART) {
            return Err(components::taken(PART));
        }
        let (count, mut components) = (modes.ncols(), self.model.components().to_vec());
        let coefficients = Transform::Line(Line::coefficients(count, 0));
        let part = Component::new(PART, Role::Background, coefficients, Prior::Fixed(vec![1.0; count]))?;
        let place =
            components.iter().position(|one| one.role() == Role::Outliers).unwrap_or(components.len());
        components.insert(place, part.with_basis(Arc::new(modes))?);
        self.layout.parts.insert(place, PART.into());
        Ok(Model::new(self.model.likelihood().clone(), self.model.operator_family().clone(), components)?)
    }
}
