//! The estimate for a sum of features, whose spike-and-slab posterior has no useful joint mode.
//!
//! It is the Gaussian mean given the most probable events, with every other variance at a typical value. A rectified
//! image has such variances too.

use gibbous_samplers::gaussian::Gaussian;
use gibbous_samplers::mixing::median;
use gibbous_samplers::model::{Model, NoiseState};
use gibbous_samplers::{Signal, State, Variances};

use super::trace::Trace;
use super::{Method, Mode};
use crate::Result;

/// The most sets of events whose evidence is compared.
const CANDIDATES: usize = 60;

impl Mode {
    pub(super) fn typical(
        model: &Model,
        gaussian: &mut dyn Gaussian,
        draws: &[State],
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let (alike, candidates) = by_counts(model, draws);
        let (typical, mut best) = (medians(model, &alike), None::<(f64, Variances)>);
        // With the same numbers of events they are equally likely beforehand, so the evidence decides, or else the fit.
        for draw in alike[..candidates].iter().step_by(candidates.div_ceil(CANDIDATES)) {
            go_on()?;
            let variances = with_events_of(model, &typical, draw);
            gaussian.condition(&variances)?;
            let evidence = match gaussian.evidence() {
                Some(evidence) => evidence.log_density,
                None => {
                    -Self::given(Method::TypicalVariances, model, gaussian, variances.clone())?
                        .signal
                        .squared_residual
                }
            };
            if best.as_ref().is_none_or(|best| evidence > best.0) {
                best = Some((evidence, variances));
            }
        }
        let mut variances = best.expect("there are draws").1;
        loop {
            go_on()?;
            let mut mode = Self::given(Method::TypicalVariances, model, gaussian, variances)?;
            let mut state = State::given(model, mode.signal.clone(), mode.variances.clone());
            if !drop_forbidden(model, &mut state) {
                // What may still break a bound is an image's smooth part, or a sum that is to be projected.
                mode.signal.x.iter_mut().for_each(|x| *x = x.clamp(model.lower_bound(), f64::INFINITY));
                return Ok(mode);
            }
            variances = state.variances;
        }
    }

    /// For a rectified image, whose mode no solve gives: each pixel's median, which is exactly 0 where it is dark.
    pub(super) fn of_medians(model: &Model, gaussian: &mut dyn Gaussian, draws: &[State]) -> Result<Self> {
        let draws = Vec::from_iter(draws);
        let mut mode = Self::given(Method::Medians, model, gaussian, medians(model, &draws).variances)?;
        mode.signal.parts = each_median(&draws, |draw| &draw.signal.parts);
        model.sum_components(&mut mode.signal, &[]);
        Ok(mode)
    }

    pub(super) fn given(
        method: Method,
        model: &Model,
        gaussian: &mut dyn Gaussian,
        variances: Variances,
    ) -> Result<Self> {
        let (mut signal, trace) = (Signal::zeros(model), Trace::default());
        gaussian.condition(&variances)?;
        gaussian.mean(&mut signal)?;
        Ok(Self { method, signal, variances, held_theta: None, held_noise: false, converged: true, trace })
    }
}

/// Takes out each source whose size breaks its constraint. Returns whether there was one.
fn drop_forbidden(model: &Model, state: &mut State) -> bool {
    let mut found = false;
    for (index, component) in
        model.components().iter().enumerate().filter(|(_, one)| one.prior().sparsity().is_some())
    {
        let (least, share) = (component.constraint().lower_bound(), state.component_mut(model, index));
        for (theta, _) in share.theta.iter_mut().zip(&*share.increments).filter(|(_, size)| **size < least) {
            (*theta, found) = (0.0, true);
        }
    }
    found
}

/// The number of events in each component that has a spike-and-slab prior.
pub(crate) fn event_counts<'a>(
    model: &'a Model,
    state: &'a State,
) -> impl Iterator<Item = (usize, usize)> + 'a {
    let sparse =
        (0..model.components().len()).filter(|&index| model.components()[index].prior().sparsity().is_some());
    sparse.map(|index| {
        (index, state.component(model, index).theta.iter().filter(|&&theta| theta > 0.0).count())
    })
}

/// The draws whose numbers of events are the most central, and how many those are. The nearest others follow,
/// up to a quarter of all: a spline that stands in for some events must not be mixed with one that does not.
fn by_counts<'a>(model: &Model, draws: &'a [State]) -> (Vec<&'a State>, usize) {
    let counts: Vec<Vec<_>> = draws.iter().map(|draw| event_counts(model, draw).collect()).collect();
    let distance = |a: usize, b: usize| -> usize {
        counts[a].iter().zip(&counts[b]).map(|(a, b)| a.1.abs_diff(b.1)).sum()
    };
    let mut order: Vec<usize> = (0..draws.len()).collect();
    let central =
        (0..draws.len()).min_by_key(|&a| order.iter().map(|&b| distance(a, b)).sum::<usize>()).unwrap_or(0);
    order.sort_by_key(|&draw| distance(central, draw));
    let same = order.partition_point(|&draw| distance(central, draw) == 0);
    (order[..same.max(draws.len() / 4)].iter().map(|&draw| &draws[draw]).collect(), same)
}

/// Each variance and scale at its median.
fn medians(model: &Model, draws: &[&State]) -> State {
    let mut typical = State::new(model);
    typical.variances.theta = each_median(draws, |draw| &draw.variances.theta);
    typical.theta_scales = each_median(draws, |draw| &draw.theta_scales);
    typical.variances.noise = NoiseState {
        variance: median(draws.iter().map(|draw| draw.variances.noise.variance)),
        outlier_weights: each_median(draws, |draw| &draw.variances.noise.outlier_weights),
        partials: each_median(draws, |draw| &draw.variances.noise.partials),
        readings: mean_readings(draws),
    };
    typical
}

/// Given the variances, the mean of x is linear in the readings, so their means give its posterior mean.
pub(super) fn mean_readings(draws: &[&State]) -> Vec<f64> {
    let readings = |draw: usize| &draws[draw].variances.noise.readings;
    let excess = |i: usize| (0..draws.len()).map(|draw| readings(draw)[i] - readings(0)[i]).sum::<f64>();
    (0..readings(0).len()).map(|i| readings(0)[i] + excess(i) / draws.len() as f64).collect()
}

pub(super) fn each_median(draws: &[&State], values: fn(&State) -> &[f64]) -> Vec<f64> {
    (0..values(draws[0]).len()).map(|k| median(draws.iter().map(|draw| values(draw)[k]))).collect()
}

/// The `typical` variances, with the events of `draw`. Each of those has about its median θ given its size.
fn with_events_of(model: &Model, typical: &State, draw: &State) -> Variances {
    let mut state = typical.clone();
    for (index, _) in event_counts(model, draw) {
        let (share, drawn) = (state.component_mut(model, index), draw.component(model, index));
        for ((theta, &drawn), size) in share.theta.iter_mut().zip(drawn.theta).zip(drawn.increments) {
            *theta = if drawn > 0.0 { *share.theta_scale + 0.5 * size * size } else { 0.0 };
        }
    }
    Variances { marks: draw.variances.marks.clone(), ..state.variances }
}
