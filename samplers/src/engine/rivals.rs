//! Other starts for a chain under one prior, where the pilot fit may lie in the wrong mode.
//!
//! Chains that all start from one fit agree with each other in its mode, however little probability that holds. So
//! where a close fit or a stiff one could be a rival, each chain tries them all, and goes on from the best.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::Gumbel;

use crate::error::Result;
use crate::gaussian::Gaussian;
use crate::mixing::median;
use crate::model::{Autoregression, Hyperprior, Law, Model, Signal, State, Variances, are_uneven};
use crate::moves::Context;
use crate::moves::resolution::Resolution;
use crate::moves::sweep::AnySweep;
use crate::stream::Stream;

/// The sweeps of a trial, and how many of the last are scored.
const TRIAL: (usize, usize) = (60, 24);
/// A fit leaves signal in its residuals if their mean square is this many times the noise's rough variance. Under
/// uneven errors it may also pass over a whole peak, which leaves a residual of this many standard deviations.
const LOOSE: (f64, f64) = (1.3, 4.5);
/// The factor by which θ rises until the fit is close, and the most such steps.
const RISE: (f64, usize) = (10.0, 12);
/// A stiff fit is a rival unless the pilot's would be better even after paying for this many jumps.
const JUMPS: f64 = 10.0;
/// The median of the square of a standard normal.
const MEDIAN_SQUARE: f64 = 0.455;

/// The starts that could be rivals of the `pilot`. There are none on an engine that has no evidence to judge them by.
pub(super) fn find(model: &Model, gaussian: &mut dyn Gaussian, pilot: &Variances) -> Result<Vec<Variances>> {
    gaussian.condition(pilot)?;
    let applies = model.leading().prior().hyperprior().is_some()
        && model
            .leading()
            .transform()
            .line()
            .is_some_and(|line| line.order() > 0 || model.leading().prior().is_local())
        && model.binding_constraint().is_none()
        && !has_one_mode(model);
    let Some(evidence) = applies.then(|| gaussian.evidence()).flatten() else { return Ok(Vec::new()) };
    let stiff = stiff(model, gaussian, pilot, evidence.log_density);
    Ok(close(model, gaussian, pilot).into_iter().chain(stiff).collect())
}

/// Whether the posterior of x is log-concave, as it is under total variation with every scale given.
fn has_one_mode(model: &Model) -> bool {
    let (prior, likelihood) = (model.leading().prior(), model.likelihood());
    let is_convex = |hyperprior: &Hyperprior| matches!(hyperprior.law, Law::Gamma { shape: 1.0.. });
    prior.is_local()
        && prior.hyperprior().is_some_and(is_convex)
        && prior.known_scale().is_some()
        && likelihood.known_state().is_some()
        && model.operator_family().parameters().is_empty()
}

/// σ² as it is known, or from the second differences of the data, which a smooth signal and a few jumps hardly move.
fn rough_noise(model: &Model) -> f64 {
    let likelihood = model.likelihood();
    let weighted = likelihood.data().iter().zip(likelihood.stated_weights());
    let observed: Vec<_> = weighted.filter(|(_, weight)| **weight > 0.0).collect();
    let square = |three: &[(&f64, &f64)]| {
        (three[0].0 - 2.0 * three[1].0 + three[2].0).powi(2)
            / (1.0 / three[0].1 + 4.0 / three[1].1 + 1.0 / three[2].1)
    };
    let count = observed.len() as f64;
    likelihood
        .variance()
        .estimate_given(count, count * median(observed.windows(3).map(square)) / MEDIAN_SQUARE)
}

/// A fit that follows the data to within their rough noise, unless the pilot's does.
fn close(model: &Model, gaussian: &mut dyn Gaussian, pilot: &Variances) -> Option<Variances> {
    let (level, weights) = (rough_noise(model), model.likelihood().stated_weights());
    let uneven = are_uneven(weights);
    let (mut signal, mut residuals) = (Signal::zeros(model), vec![0.0; weights.len()]);
    let mut is_loose = |variances: &Variances| {
        gaussian.condition(variances).and_then(|()| gaussian.mean(&mut signal)).ok()?;
        model.residuals(&signal, variances, &mut residuals);
        let stands_out =
            |(residual, weight): (&f64, &f64)| weight * residual * residual > LOOSE.1.powi(2) * level;
        let large = signal.squared_residual > LOOSE.0 * level * model.likelihood().observed() as f64;
        Some(large || uneven && residuals.iter().zip(weights).any(stands_out))
    };
    is_loose(pilot)?.then_some(())?;
    let mut close = pilot.clone();
    close.noise.variance = level;
    for _ in 0..RISE.1 {
        close.theta.iter_mut().for_each(|theta| *theta *= RISE.0);
        if !is_loose(&close)? {
            return Some(close);
        }
    }
    None
}

/// Every θ at a stated scale, if the jumps that the pilot's fit needs may cost more than they gain.
fn stiff(model: &Model, gaussian: &mut dyn Gaussian, pilot: &Variances, of_pilot: f64) -> Option<Variances> {
    let prior = model.leading().prior();
    let (hyperprior, scale) =
        (prior.hyperprior()?, prior.known_scale().filter(|&scale| scale < pilot.theta[0])?);
    let mut stiff = Variances { theta: vec![scale; pilot.theta.len()], ..pilot.clone() };
    let mut evidence =
        |variances: &Variances| gaussian.condition(variances).ok().and_then(|()| gaussian.evidence());
    let first = evidence(&stiff)?;
    let squares = first.chi_squared * stiff.noise.variance;
    stiff.noise.variance =
        model.likelihood().variance().estimate_given(first.degrees_of_freedom as f64, squares);
    let cost = match prior.is_local() {
        true => JUMPS * hyperprior.log_density_of_logs(pilot.theta[0] * pilot.theta.len() as f64, scale),
        false => hyperprior.log_density_of_logs(pilot.theta[0], scale) - JUMPS,
    };
    (evidence(&stiff)?.log_density > of_pilot + cost.min(0.0)).then_some(stiff)
}

/// Runs a short chain from each of the `starts`, and returns the end of one. They are chosen in proportion to the
/// probability that their modes seem to hold, so chains spread over near ties.
pub(super) fn choose(
    model: &Model,
    gaussian: &Arc<dyn Gaussian>,
    starts: Vec<State>,
    sweep: &dyn Fn() -> Result<Box<dyn AnySweep>>,
    rng: &mut Stream,
) -> State {
    let (mut gaussian, mut best) = (gaussian.fork(), (f64::NEG_INFINITY, starts[0].clone()));
    for mut state in starts {
        let mut trial = || -> Result<f64> {
            let (mut sweep, mut resolution, mut sum) =
                (sweep()?, Resolution::new(state.variances.theta[0]), 0.0);
            for number in 0..TRIAL.0 {
                let (warmup, resolution) = (Some(number as f64 / TRIAL.0 as f64), &mut resolution);
                sweep.step(&mut Context {
                    model,
                    state: &mut state,
                    rng,
                    sweep: number,
                    warmup,
                    resolution,
                })?;
                resolution.learn();
                if number + TRIAL.1 >= TRIAL.0 {
                    gaussian.condition(&state.variances)?;
                    let evidence = gaussian.evidence();
                    sum += evidence.map_or(f64::NAN, |found| found.log_density - found.log_flat_volume)
                        + log_prior(model, &state);
                }
            }
            Ok(sum / TRIAL.1 as f64)
        };
        let score =
            trial().unwrap_or(f64::NAN) + rng.sample(Gumbel::new(0.0, 1.0).expect("the scale is positive"));
        if score > best.0 {
            best = (score, state);
        }
    }
    best.1
}

/// Of the logarithms of the variances. Each has about as much room in one mode as in another.
fn log_prior(model: &Model, state: &State) -> f64 {
    let (prior, noise) = (model.leading().prior(), &state.variances.noise);
    let distinct = state.variances.theta.iter().step_by(prior.cell_size(state.variances.theta.len()));
    let of_theta = |theta: &f64| Some(prior.hyperprior()?.log_density_of_logs(*theta, state.theta_scales[0]));
    let variance = noise.variance * Autoregression::innovation_share(&noise.partials);
    distinct.filter_map(of_theta).sum::<f64>() + model.likelihood().variance().log_density_of_log(variance)
}
