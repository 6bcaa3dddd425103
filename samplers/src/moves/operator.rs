//! Metropolis steps for the operator's parameters, with x integrated out.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::dependence::Dependence;
use super::evidence::{Collapsible, EvidenceStep, rescalable, rescale};
use super::metropolis::StepSize;
use super::{Context, Move, Tuning};
use crate::error::Result;
use crate::model::{Model, Role, State};

/// The share of steps that are leaps, and their standard deviation as a share of the prior's range. How well the data
/// fix a width depends on the events, and so may change from one sweep to another.
const LEAP: (f64, f64) = (0.15, 0.15);
/// A wider blur wants a rougher signal. So half the leaps also move a log scale, with this standard deviation.
const SCALE_STEP: f64 = 1.5;
/// The chance in a sweep that a shift is proposed along with x, by one point.
const SLIDES: f64 = 0.3;

pub(crate) struct MoveOperator<G: Collapsible> {
    /// One for each parameter, as a share of its prior's range.
    sizes: Vec<StepSize>,
    step: EvidenceStep<G>,
}

impl<G: Collapsible> MoveOperator<G> {
    /// `None` if the operator has no parameters.
    pub fn new(model: &Model) -> Option<Self> {
        let count = model.operator_family().parameters().len();
        (count > 0).then(|| Self { sizes: vec![StepSize::default(); count], step: EvidenceStep::default() })
    }
}

/// Gives parameter `k` this share of its prior's range. Returns the log ratio of its prior.
pub(crate) fn place(model: &Model, state: &mut State, k: usize, share: f64) -> f64 {
    state.variances.operator.values_mut()[k] = model.operator_family().parameters()[k].at_share(share);
    if (0.0..=1.0).contains(&share) { 0.0 } else { f64::NEG_INFINITY }
}

/// Moves whatever belongs to single points of x by one, `back` or on. The last comes round to the other end, so the
/// prior stays the same.
fn slide(model: &Model, state: &mut State, back: bool) {
    let turn = |values: &mut [f64]| if back { values.rotate_left(1) } else { values.rotate_right(1) };
    for (index, component) in model.components().iter().enumerate() {
        let (prior, share) = (component.prior(), state.component_mut(model, index));
        if component.role() != Role::Signal || !(prior.is_local() || prior.sparsity().is_some()) {
            continue;
        }
        turn(share.theta);
        if let (centres @ [_, ..], widths) = share.marks.split_at_mut(share.marks.len() / 2) {
            turn(centres);
            turn(widths);
            let bumps = (0..).zip(centres).zip(&*share.theta).filter(|(_, theta)| **theta > 0.0);
            bumps.for_each(|((site, centre), _)| *centre += f64::from(site) - centre.round());
        }
    }
}

impl<G: Collapsible> Move<G> for MoveOperator<G> {
    fn name(&self) -> &'static str {
        "move the operator"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        EvidenceStep::<G>::DEPENDENCE
    }

    fn step(&mut self, gaussian: &mut G, context: &mut Context) -> Result<()> {
        for (k, parameter) in context.model.operator_family().parameters().iter().enumerate() {
            let value = |state: &State| state.variances.operator.values()[k];
            let leaps = context.rng.random_bool(LEAP.0);
            let normal = context.rng.sample::<f64, _>(StandardNormal);
            let change = if leaps { LEAP.1 * normal } else { self.sizes[k].draw(context.rng) };
            let accepted = self.step.take(gaussian, context, |model, state, rng| {
                let scaled = rescalable(model).next().filter(|_| leaps && rng.random());
                place(model, state, k, parameter.share(value(state)) + change)
                    + scaled.map_or(0.0, |index| {
                        rescale(model, state, index, SCALE_STEP * rng.sample::<f64, _>(StandardNormal))
                    })
            })?;
            self.sizes[k].tune(accepted, context.warmup.filter(|_| !leaps));

            if let Some(period) =
                parameter.period.filter(|_| !parameter.logarithmic && context.rng.random_bool(SLIDES))
            {
                self.step.take(gaussian, context, |model, state, rng| {
                    let back = rng.random();
                    slide(model, state, back);
                    place(
                        model,
                        state,
                        k,
                        parameter.share(value(state) + if back { period } else { -period }),
                    )
                })?;
            }
        }
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.sizes)
    }
}
