//! Independent draws from the prior of components whose values are their own increments.

use crate::error::Result;
use crate::model::Model;
use crate::moves::dependence::Dependence;
use crate::moves::{Context, Move};
use crate::variate::fill_standard_normal;

/// Free directions, which have no distribution to draw from, stay at 0. A surface that cannot be negative rests on 0.
pub(crate) struct DrawComponents;

impl Move<()> for DrawComponents {
    fn name(&self) -> &'static str {
        "prior of components"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence::given(&[])
    }

    fn step(&mut self, _: &mut (), context: &mut Context) -> Result<()> {
        let Context { model, state, rng, .. } = context;
        for (index, component) in model.components().iter().enumerate() {
            let share = state.component_mut(model, index);
            component.prior().draw_variances(share.theta, share.theta_scale, rng)?;
            fill_standard_normal(rng, share.increments);
            // Adding 0 turns the −0 of an empty site into 0.
            share
                .increments
                .iter_mut()
                .zip(&*share.theta)
                .for_each(|(z, theta)| *z = *z * theta.sqrt() + 0.0);
            let is_bounded = component.constraint().lower_bound() == 0.0;
            if is_bounded && component.surface().is_none() {
                share.increments.iter_mut().for_each(|z| *z = z.abs());
            }
            share.values[component.transform().free()..].copy_from_slice(share.increments);
            if let Some(surface) = component.surface().filter(|_| is_bounded) {
                share.values[0] -= surface.coefficients(share.values).min();
            }
            share.marks.fill(0.0);
            let Some(features) = component.features() else { continue };
            for site in (0..features.sites()).filter(|&site| share.theta[site] > 0.0) {
                features.draw_marks(site, share.marks, rng);
            }
        }
        model.sum_components(&mut state.signal, &state.variances.marks);
        Ok(())
    }
}
