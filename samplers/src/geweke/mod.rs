//! Joint-distribution tests of every move (Geweke 2004).
//!
//! Draw the unknowns from the prior, then alternate fresh data with the move. If the move is right, the unknowns
//! and data keep their joint law. Many short runs, each from its own prior draw, give exact standard errors.

mod along_a_line;
mod correlated;
mod on_an_image;
mod operator;
mod order;
mod readings;
mod sources;
mod stacked;
mod truncated;

use std::sync::Arc;

use rand::RngExt;
use rand_distr::{Gamma, StandardNormal};

use crate::model::{Model, State, Whitening};
use crate::moves::Context;
use crate::moves::metropolis::accepts;
use crate::moves::resolution::Resolution;
use crate::moves::sweep::AnySweep;
use crate::sampler::Sampler;
use crate::stream::{Stream, stream};
use crate::support::Vary;

/// The chance that any of some 100 right statistics strays this far is about 1 in 1,500.
const STANDARD_ERRORS: f64 = 4.5;
const ROUNDS: usize = 4;

/// Panics unless the sweep from `build` keeps the joint law of `model`, whose own data are ignored.
pub(crate) fn assert_keeps_the_joint_law(
    model: Model,
    runs: usize,
    build: impl Fn(&Arc<Model>) -> Box<dyn AnySweep>,
) {
    let prior = Sampler::prior(Arc::new(model.clone())).unwrap();
    let (mut prior, mut rng) = (prior.chain(1, 0, prior.default_warmup()).unwrap(), stream(2, 0));
    let mut sums: Vec<(String, f64, f64)> = Vec::new();
    for _ in 0..runs {
        let mut state = loop {
            if let Some(state) =
                prior.step().unwrap().and_then(|state| at_any_level(&model, state.clone(), &mut rng))
            {
                break state;
            }
        };
        if let Some((shape, rate)) = model.likelihood().mixture().and_then(|mixture| mixture.gamma_mixing()) {
            state
                .variances
                .noise
                .outlier_weights
                .fill_with(|| rng.sample(Gamma::new(shape, 1.0 / rate).unwrap()));
        }
        let mut current = with_fresh_data(&model, &mut state, &mut rng);
        let before = statistics(&current, &state);
        for round in 0..ROUNDS {
            if round > 0 {
                current = with_fresh_data(&model, &mut state, &mut rng);
            }
            let (mut moves, resolution) = (build(&current), &mut Resolution::new(0.3));
            for sweep in 0..3 {
                let (state, rng) = (&mut state, &mut rng);
                moves
                    .step(&mut Context { model: &current, state, rng, sweep, warmup: None, resolution })
                    .unwrap();
            }
        }
        assert_consistent(&current, &state);
        sums.resize(before.len(), Default::default());
        for (sum, ((name, before), (_, after))) in
            sums.iter_mut().zip(before.into_iter().zip(statistics(&current, &state)))
        {
            *sum = (format!("{name:?}"), sum.1 + after - before, sum.2 + (after - before).powi(2));
        }
    }
    assert!(sums.iter().any(|sum| sum.2 > 0.0), "the move changed nothing");
    for (name, sum, squares) in sums.into_iter().filter(|sum| sum.2 != 0.0) {
        let errors = sum / squares.sqrt();
        assert!(errors.abs() < STANDARD_ERRORS, "{name} drifted by {errors:.1} standard errors");
    }
}

/// A constrained image depends on its level, so that is drawn, from a range at whose top the constraint hardly acts.
fn at_any_level(model: &Model, mut state: State, rng: &mut Stream) -> Option<State> {
    if model.leading().is_rectified() {
        let shift = rng.random_range(-6.0..6.0) - state.signal.parts[0];
        state.signal.parts.iter_mut().for_each(|value| *value += shift);
        state.signal.follow_values(model);
        model.leading().constraint().allows(&state.signal.parts).then_some(())?;
    }
    for (index, component) in model.components().iter().enumerate() {
        let Some(surface) = component.surface() else { continue };
        let share = state.component_mut(model, index);
        share.values[0] =
            if component.transform().free() > 0 { rng.random_range(0.0..6.0) } else { share.increments[0] };
        component.constraint().allows(surface.coefficients(share.values).as_slice()).then_some(())?;
        model.sum_components(&mut state.signal, &state.variances.marks);
    }
    if let Some(law) = model.likelihood().counting() {
        // What a negative rate pays is no probability of any datum, and so belongs to the prior.
        let mut fit = vec![0.0; model.data().len()];
        model.predict(&state.signal, &state.variances, &mut fit);
        let observed = (0..fit.len()).filter(|&i| model.likelihood().is_observed(i));
        let paid: f64 = observed.map(|i| law.counts(fit[i]).min(0.0)).sum();
        accepts(paid / state.variances.noise.variance, rng).then_some(())?;
    }
    Some(state)
}

fn with_fresh_data(model: &Model, state: &mut State, rng: &mut Stream) -> Arc<Model> {
    let mut data = model.data().to_vec();
    model.predict(&state.signal, &state.variances, &mut data);
    let (noise, mut whitening) = (&state.variances.noise, Whitening::default());
    model.likelihood().given(noise).whitening(&mut whitening);
    let mut error = |i: usize| {
        let observed = model.likelihood().is_observed(i);
        if observed { noise.variance.sqrt() * rng.sample::<f64, _>(StandardNormal) } else { 0.0 }
    };
    let mut errors: Vec<f64> = (0..data.len()).map(&mut error).collect();
    whitening.invert(&mut errors);
    match model.likelihood().counting() {
        Some(_) => model.likelihood().simulate(noise, &mut data, rng),
        None => data.iter_mut().zip(errors).for_each(|(datum, error)| *datum += error),
    }
    let mut fresh = model.clone();
    if let Some(readout) = model.likelihood().readout() {
        // With its origin anywhere, a lattice whose step divides 1 favours no level.
        let readout = readout.clone().less(vec![rng.random(); data.len()]);
        state.variances.noise.readings.clone_from(&data);
        readout.record_all(&mut data);
        fresh = model.under(model.likelihood().clone().with_readout(Some(readout)));
    }
    let fresh = fresh.with_data(data).unwrap();
    state.signal.squared_residual = weighted_residuals(&fresh, state).iter().map(|r| r * r).sum();
    Arc::new(fresh)
}

fn weighted_residuals(model: &Model, state: &State) -> Vec<f64> {
    let mut residuals = vec![0.0; model.data().len()];
    model.residuals(&state.signal, &state.variances, &mut residuals);
    model.likelihood().given(&state.variances.noise).standardise(&mut residuals);
    residuals.iter().map(|residual| residual * state.variances.noise.variance.sqrt()).collect()
}

/// What a move keeps beside x must agree with x.
fn assert_consistent(model: &Model, state: &State) {
    let size = state.signal.x.iter().fold(1.0, |size: f64, x| size.max(x.abs()));
    let mut summed = state.signal.clone();
    model.sum_components(&mut summed, &state.variances.marks);
    for (sum, kept) in summed.x.iter().zip(&state.signal.x) {
        assert!((sum - kept).abs() < 1e-5 * size, "the components add up to {sum}, where x is {kept}");
    }
    for (index, component) in model.components().iter().enumerate() {
        let Some(surface) = component.surface() else { continue };
        let least = surface.coefficients(state.component(model, index).values).min();
        assert!(least > component.constraint().lower_bound() - 1e-9, "a coefficient is {least}");
    }
    for (i, &reading) in state.variances.noise.readings.iter().enumerate() {
        let datum = model.data()[i];
        let Some([low, high]) =
            model.likelihood().is_observed(i).then(|| model.likelihood().interval(i).unwrap_or([datum; 2]))
        else {
            continue;
        };
        assert!(
            (low - 1e-9 * size..high + 1e-9 * size).contains(&reading),
            "{reading} does not give {datum}"
        );
    }
    let mut increments = vec![0.0; model.leading().transform().count()];
    model.leading().transform().apply(state.component(model, 0).values, &mut increments);
    for (differenced, kept) in increments.iter().zip(&state.signal.increments) {
        assert!((differenced - kept).abs() < 1e-6 * size, "an increment of {differenced} is kept as {kept}");
    }
    let (squares, kept): (f64, _) =
        (weighted_residuals(model, state).iter().map(|r| r * r).sum(), state.signal.squared_residual);
    assert!(
        (squares - kept).abs() < 1e-6 * size * (1.0 + squares),
        "residuals of {squares} are kept as {kept}"
    );
}

/// Bounded functions of unknowns and data, none of which changes along a direction with a flat prior.
fn statistics(model: &Model, state: &State) -> Vec<((&'static str, Option<usize>), f64)> {
    let bounded = |value: f64| 1.0 - 1.0 / (1.0 + value);
    let (theta, increments, noise) =
        (&state.variances.theta, &state.signal.increments, state.variances.noise.variance);
    let misfits: Vec<f64> = weighted_residuals(model, state).iter().map(|r| r / noise.sqrt()).collect();
    let large: Vec<f64> = theta.iter().map(|&theta| bounded(theta)).collect();
    let each = |values: &[f64], of: &dyn Fn(usize) -> f64| (0..values.len()).map(of).collect::<Vec<_>>();
    let pairs =
        |values: &[f64], lag: usize| values.iter().zip(values.iter().skip(lag)).map(|(a, b)| a * b).collect();
    let parameters = model.operator_family().parameters().iter().zip(state.variances.operator.values());
    let shares: Vec<f64> = parameters.map(|(parameter, &value)| parameter.share(value)).collect();
    // The weight of a gap multiplies 0, and so has no law to keep.
    let latent = state.variances.noise.outlier_weights.iter().zip(model.likelihood().stated_weights());
    let depths = state.signal.parts.iter().filter(|_| model.leading().is_rectified());
    let is_bounded = model.lower_bound() == 0.0;
    let families: [(&str, Vec<f64>); 18] = [
        ("θ₀", vec![state.theta_scales[0].ln()]),
        ("σ²", vec![noise.ln()]),
        ("ψ", shares.clone()),
        ("ψ²", each(&shares, &|k| (shares[k] - 0.5).powi(2))),
        ("ψ by θ₀", each(&shares, &|k| (shares[k] - 0.5) * state.theta_scales[0].ln())),
        ("θ", large.clone()),
        ("θ / θ₀", each(theta, &|j| bounded(theta[j] / state.theta_scales[0]))),
        ("tiny θ", each(theta, &|j| bounded(theta[j] * 1e6))),
        ("adjacent θ", pairs(&large, 1)),
        ("θ two apart", pairs(&large, 2)),
        ("z²", each(theta, &|j| bounded(increments[j].powi(2)))),
        ("z² / θ", each(theta, &|j| bounded(increments[j].powi(2) / theta[j].max(f64::MIN_POSITIVE)))),
        ("misfit", each(&misfits, &|i| bounded(misfits[i].powi(2)))),
        ("dark", state.signal.x.iter().filter(|_| is_bounded).map(|&x| f64::from(x == 0.0)).collect()),
        ("depth", depths.map(|value| bounded(-value.min(0.0))).collect()),
        (
            "least x",
            state
                .signal
                .x
                .iter()
                .copied()
                .reduce(f64::min)
                .filter(|_| is_bounded)
                .map(|x| (-3.0 * x).exp())
                .into_iter()
                .collect(),
        ),
        ("adjacent misfits", pairs(&misfits, 1)),
        (
            "outlier weight",
            latent.filter(|(_, known)| **known > 0.0).map(|(&weight, _)| bounded(weight)).collect(),
        ),
    ];
    let mut statistics = Vec::new();
    for (name, values) in
        families.into_iter().chain(stacked::families(model, state)).filter(|family| !family.1.is_empty())
    {
        statistics.push(((name, None), values.iter().sum()));
        // Mistakes gather at the ends, where proposals fall off the grid.
        let last = values.len() - 1;
        statistics.extend([0, 1.min(last), last / 2, last].map(|j| ((name, Some(j)), values[j])));
    }
    statistics
}
