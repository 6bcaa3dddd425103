//! Steps for the operator's parameters, given the sources' places and with the background integrated out.
//!
//! A longer decay or a narrower blur wants smaller sources. So all their sizes change too, by the factor that keeps the
//! length of what the data see of them.

use super::patch::Patch;
use super::residual::Residual;
use super::scene::Kind;
use super::sight::data_width;
use crate::model::State;
use crate::moves::Context;
use crate::moves::metropolis::{StepSize, accepts};
use crate::moves::operator::place;

/// For each parameter, in a sweep.
const STEPS: usize = 4;

pub(super) fn move_operator(residual: &mut Residual, context: &mut Context, sizes: &mut [StepSize]) {
    let Context { model, state, rng, warmup, .. } = context;
    let mut kinds = Kind::all(model, state);
    kinds.retain(Kind::is_signal);
    let seen = |state: &State, residual: &Residual| {
        let mut fit = vec![0.0; model.data().len()];
        model.operator_at(&state.variances).apply(&state.signal.x, &mut fit);
        residual.column(&Patch::whole(fit, data_width(model)))
    };
    // The column of the present fit, and the factor on it.
    let mut present = None;
    for k in (0..STEPS * sizes.len()).map(|step| step % model.operator_family().parameters().len()) {
        let (parameter, size) = (&model.operator_family().parameters()[k], &mut sizes[k]);
        let (old, grown) = present.get_or_insert_with(|| (seen(state, residual), 1.0));
        let operator = state.variances.operator.clone();
        let mut log_ratio = place(model, state, k, parameter.share(operator.values()[k]) + size.draw(rng));
        // An operator that cannot be built gives NaN.
        let new = Some(log_ratio).filter(|ratio| ratio.is_finite()).map(|_| seen(state, residual));
        let new = new.filter(|new| new.dot(new).is_finite());
        let mut accepted = false;
        if let Some(new) = new {
            let factor = if old.square > 0.0 && new.square > 0.0 {
                *grown * (old.square / new.square).sqrt()
            } else {
                1.0
            };
            for kind in &kinds {
                let share = state.component(model, kind.component);
                let events = share.values.iter().zip(share.theta).filter(|(_, theta)| **theta > 0.0);
                let change =
                    |(&size, _)| kind.log_density(factor * size) - kind.log_density(size) + factor.ln();
                log_ratio += events.map(change).sum::<f64>();
            }
            accepted = accepts(log_ratio + residual.gain(old, -*grown) + residual.gain(&new, factor), rng);
            if accepted {
                let scale = |values: &mut [f64]| values.iter_mut().for_each(|value| *value *= factor);
                kinds.iter().for_each(|kind| scale(state.component_mut(model, kind.component).values));
                scale(&mut state.signal.x);
                (*old, *grown) = (new, factor);
            } else {
                residual.explain(&new, -factor);
                residual.explain(old, *grown);
            }
        }
        if !accepted {
            state.variances.operator = operator;
        }
        size.tune(accepted, *warmup);
    }
}
