//! Fresh values for the latent variances and readings that a run did not keep.
//!
//! Each is drawn given the rest of its draw. That is a Gibbs step, so the whole is again a draw of the posterior,
//! and every test stays valid.

use gibbous_samplers::model::{Law, Model, Whitening};
use gibbous_samplers::simd::dot;
use gibbous_samplers::{Slice, State, Stream, interrupt};
use rand::RngExt;
use rand_distr::Gamma;

/// Slice steps in a log variance, each of which all but forgets the last, and their width.
const STEPS: usize = 6;
const WIDTH: f64 = 3.0;
/// Gibbs sweeps in which true readings forget their start, where they depend on each other or on outlier weights.
const READING_SWEEPS: usize = 200;

/// Makes `state` [whole](State::is_whole).
pub(crate) fn complete(model: &Model, state: &mut State, rng: &mut Stream) {
    if state.variances.theta.len() < model.increment_count() {
        state.variances.theta = State::new(model).variances.theta;
        (0..model.components().len()).for_each(|index| draw_theta(model, state, index, rng));
    }
    let likelihood = model.likelihood();
    if likelihood.is_whole(&state.variances.noise) {
        return;
    }
    if !likelihood.has_latent_readings() {
        return draw_weights(model, state, rng);
    }
    state.variances.noise.readings = model.data().to_vec();
    let are_independent = likelihood.mixture().is_none() && likelihood.autoregression().is_none();
    for _ in 0..if are_independent { 1 } else { READING_SWEEPS } {
        interrupt::poll();
        draw_weights(model, state, rng);
        draw_readings(model, state, rng);
    }
}

fn draw_readings(model: &Model, state: &mut State, rng: &mut Stream) {
    let (mut residuals, mut innovations) = (vec![0.0; model.data().len()], Vec::new());
    model.residuals(&state.signal, &state.variances, &mut residuals);
    let (likelihood, mut whitening) = (model.likelihood(), Whitening::default());
    likelihood.given(&state.variances.noise).whitening(&mut whitening);
    whitening.apply(&residuals, &mut innovations);
    likelihood.draw_readings(&whitening, &mut innovations, &mut state.variances.noise, rng);
    state.signal.squared_residual = dot(&innovations, &innovations);
}

fn draw_weights(model: &Model, state: &mut State, rng: &mut Stream) {
    let likelihood = model.likelihood();
    if let Some(mixture) = likelihood.mixture() {
        state.variances.noise.outlier_weights.clear();
        let mut squares = vec![0.0; model.data().len()];
        model.residuals(&state.signal, &state.variances, &mut squares);
        let noise = &mut state.variances.noise;
        likelihood.given(noise).standardise(&mut squares);
        squares.iter_mut().for_each(|residual| *residual *= *residual);
        noise.outlier_weights.resize(squares.len(), 1.0);
        mixture.draw_weights(&squares, &mut noise.outlier_weights, rng);
    }
}

fn draw_theta(model: &Model, state: &mut State, index: usize, rng: &mut Stream) {
    let (component, share) = (&model.components()[index], state.component_mut(model, index));
    let (prior, scale) = (component.prior(), *share.theta_scale);
    let Some(hyperprior) = prior.hyperprior() else { return };
    // Differencing leaves nothing of an increment below this.
    let least = (f64::EPSILON
        * share.values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs())))
    .powi(2);
    let size = prior.cell_size(share.theta.len());
    for (cell, (theta, increments)) in
        share.theta.chunks_mut(size).zip(share.increments.chunks(size)).enumerate()
    {
        interrupt::poll_at(cell);
        let squares = dot(increments, increments);
        if squares > 0.0 || prior.sparsity().is_none() {
            let squares = if squares > 0.0 { squares } else { least.max(1e-100 * scale) };
            let count = theta.len().min(component.transform().rank()) as f64;
            theta.fill(scale * draw_given(&hyperprior.law, count, squares / scale, rng));
        }
    }
}

/// A draw of `u = θ/θ₀`, given `count` increments whose sum of squares is `squares · θ₀`.
fn draw_given(law: &Law, count: f64, squares: f64, rng: &mut Stream) -> f64 {
    if let Law::InverseGamma { shape } = law {
        let gamma = Gamma::new(shape + 0.5 * count, 1.0).expect("the shape is positive");
        return (1.0 + 0.5 * squares) / rng.sample::<f64, _>(gamma);
    }
    let density =
        |log: f64| law.log_density(log.exp()) + (1.0 - 0.5 * count) * log - 0.5 * squares * (-log).exp();
    let starts = [0.0, 0.5, 1.0].map(|share| share * (squares / count).ln());
    let start = starts.into_iter().max_by(|&a, &b| density(a).total_cmp(&density(b))).unwrap_or(0.0);
    (0..STEPS).fold(start, |log, _| Slice::of_width(WIDTH).step(log, density, false, rng)).exp()
}

#[cfg(test)]
mod tests {
    use gibbous_samplers::stream;
    use rand_distr::StandardNormal;

    use super::*;

    /// u from its law, increments given u, and then u afresh: the new u has the law of the old, and is as close
    /// to the increments.
    #[test]
    fn a_fresh_variance_keeps_the_joint_law() {
        const TRIALS: usize = 4000;
        let laws = [
            Law::InverseGamma { shape: 0.5 },
            Law::Gamma { shape: 0.3 },
            Law::Horseshoe,
            Law::LogNormal { std_dev: 4.0 },
        ];
        for (law, count) in laws.iter().flat_map(|law| [(law, 1), (law, 12)]) {
            let (mut rng, mut old) = (stream(1, 0), vec![0.0; TRIALS]);
            law.fill(&mut rng, &mut old).unwrap();
            let (mut rose, mut chi_squared) = (0.0, 0.0);
            for u in old {
                let squares: f64 = (0..count).map(|_| u * rng.sample::<f64, _>(StandardNormal).powi(2)).sum();
                let new = draw_given(law, f64::from(count), squares, &mut rng);
                (rose, chi_squared) = (rose + f64::from(new > u), chi_squared + squares / new);
            }
            let (trials, freedom) = (TRIALS as f64, TRIALS as f64 * f64::from(count));
            let scores = [
                (rose - 0.5 * trials) / (0.25 * trials).sqrt(),
                (chi_squared - freedom) / (2.0 * freedom).sqrt(),
            ];
            assert!(scores.iter().all(|score| score.abs() < 4.0), "{law:?} × {count}: {scores:?}");
        }
    }
}
