//! The start of warm-up, in which the tallest sources are found first.
//!
//! A supple baseline or correlated noise could take up a wide peak, and would not give it back. So the noise is white
//! and falls slowly to its level, while the baseline is held stiff.

use crate::model::{Model, Role, Shape, State};

/// The share of warm-up in which the noise falls, and the share of that in which it is white.
const COOLING: f64 = 0.4;
const WHITE: f64 = 0.6;
/// It falls from this share of the data's variance.
const HOTTEST: f64 = 0.1;
/// Until then a baseline smooths over at least this many spacings of its knots.
const STIFFEST: f64 = 1.3;

/// How much of the cooling has passed, unless it is over.
pub(super) fn cooled(warmup: Option<f64>) -> Option<f64> {
    warmup.map(|passed| passed / COOLING).filter(|&cooled| cooled < 1.0)
}

/// Raises σ² in `state`, and makes the noise white.
pub(super) fn heat(model: &Model, state: &mut State, cooled: f64) {
    let (likelihood, noise) = (model.likelihood(), &mut state.variances.noise);
    let weighted = || likelihood.stated_weights().iter().zip(likelihood.data());
    let mean = weighted().map(|(w, b)| w * b).sum::<f64>() / likelihood.stated_weights().iter().sum::<f64>();
    let spread = weighted().map(|(w, b)| w * (b - mean).powi(2)).sum::<f64>() / likelihood.observed() as f64;
    let coolest = likelihood.variance().estimate_given(0.0, 0.0);
    noise.variance = noise.variance.max(coolest * (HOTTEST * spread / coolest).powf(1.0 - cooled));
    if cooled < WHITE && likelihood.learns_correlation() {
        noise.partials.fill(0.0);
    }
}

/// Takes out the sources of x up to this point. The data see only the tail of one before them, so it could grow huge while
/// the baseline cancelled it.
pub(super) fn clear_until(model: &Model, state: &mut State, last: usize) {
    for (index, _) in
        model.components().iter().enumerate().filter(|(_, component)| component.role() == Role::Signal)
    {
        let share = state.component_mut(model, index);
        [share.values, share.theta]
            .into_iter()
            .for_each(|all| all.iter_mut().take(last + 1).for_each(|value| *value = 0.0));
    }
    model.sum_components(&mut state.signal, &state.variances.marks);
}

/// The greatest θ that a component may have while the noise cools.
pub(super) fn stiffest(model: &Model, state: &State, index: usize) -> f64 {
    let spline = model.components()[index]
        .features()
        .filter(|features| matches!(features.shape(), Shape::Spline { .. }));
    spline.map_or(f64::INFINITY, |spline| {
        let likelihood = model.likelihood();
        let weight = likelihood.stated_weights().iter().sum::<f64>() / spline.points() as f64;
        let length = STIFFEST * spline.points() as f64 / spline.sites() as f64;
        state.variances.noise.variance / weight / length.powi(6)
    })
}
