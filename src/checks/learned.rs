//! Whether the data determine the numbers that an operator learns.

use gibbous_samplers::State;
use gibbous_samplers::model::{Component, Law, Model, Role, Shape};
use gibbous_samplers::operator::Parameter;

use super::{Finding, Topic};
use crate::problem::Problem;
use crate::text::resolved;

/// A 95% interval that covers this share of the prior's range says little that the prior did not.
const FILLED: f64 = 0.5;
/// An interval lies against a bound if the gap is below this share of its length. A normal law's does once the bound
/// cuts off about 1% of it.
const AGAINST: f64 = 0.1;

/// A note on each parameter that the data leave open. `interval` gives its 95% interval, and `states` are a few draws.
pub(crate) fn examine(
    problem: &Problem,
    states: &[State],
    interval: impl Fn(usize, &Parameter) -> Option<[f64; 2]>,
) -> Vec<Finding> {
    let model = problem.model();
    let is_blurred_image = problem.layout().direct && model.leading().transform().lattice().is_some();
    let is_smooth =
        problem.layout().direct && model.leading().features().is_some() && !is_sharp(model, states);
    let is_rounded =
        problem.layout().direct && can_be_sharp(model.leading()) && shrinks_jumps(model.leading());
    let note = |(index, parameter): (usize, &Parameter)| {
        let ([lower, upper], name) =
            (interval(index, parameter)?.map(|end| parameter.share(end)), &parameter.name);
        let bound = |side: &str, bound: f64| {
            format!(
                "The {name} lies against its {side} bound of {}, so the bound decides it, and not the data. Widen its \
                 range, unless nothing beyond is possible.",
                resolved(bound, parameter.high - parameter.low)
            )
        };
        let sentence = if upper - lower > FILLED {
            format!(
                "The data do not determine the {name}: its interval fills {:.0}% of the range that it was given. The \
                 envelope allows for that, and so depends on that range.",
                100.0 * (upper - lower)
            )
        } else if lower < AGAINST * (upper - lower) {
            bound("lower", parameter.low)
        } else if 1.0 - upper < AGAINST * (upper - lower) {
            bound("upper", parameter.high)
        } else if is_smooth && parameter.logarithmic {
            format!(
                "Only sharp features determine a kernel's {name}, and x has no jump or spike. So its interval rests on \
                 the prior's idea of a smooth curve, which favours too wide a kernel. Measure it if you can."
            )
        } else if is_blurred_image && parameter.logarithmic {
            format!(
                "The prior of an image expects more fine detail than most scenes have, and so favours too wide a kernel, \
                 often by 10% to 25%. The interval of the {name} does not allow for that. Measure it if you can."
            )
        } else if is_rounded && parameter.logarithmic {
            format!(
                "This prior rounds every edge, and so favours too narrow a kernel. The interval of the {name} does not \
                 allow for that. To learn it well, leave the prior out."
            )
        } else {
            return None;
        };
        Some(Finding::note(Topic::Kernel, sentence))
    };
    model.operator_family().parameters().iter().enumerate().filter_map(note).collect()
}

/// Whether a part of x can hold a few jumps or spikes.
pub(super) fn can_be_sharp(component: &Component) -> bool {
    let is_abrupt = match component.features() {
        Some(features) => matches!(features.shape(), Shape::Jumps | Shape::Spikes),
        None => component.transform().line().is_some_and(|line| line.order() < 2),
    };
    let prior = component.prior();
    component.role() == Role::Signal && is_abrupt && (prior.is_local() || prior.sparsity().is_some())
}

/// Exponential tails, as those of total variation, round every edge, and so ask for too narrow a kernel.
pub(super) fn shrinks_jumps(component: &Component) -> bool {
    component.prior().hyperprior().is_some_and(|hyperprior| matches!(hyperprior.law, Law::Gamma { .. }))
}

/// Whether most draws have a jump or a spike.
pub(super) fn is_sharp(model: &Model, states: &[State]) -> bool {
    let has_one = |state: &&State| {
        let mut sharp =
            model.components().iter().enumerate().filter(|(_, component)| can_be_sharp(component));
        sharp.any(|(index, _)| state.component(model, index).theta.iter().any(|&theta| theta > 0.0))
    };
    2 * states.iter().filter(has_one).count() >= states.len()
}
