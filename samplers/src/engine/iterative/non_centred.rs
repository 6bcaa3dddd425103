//! Moves the prior's scale together with the part of an image that the data do not see.
//!
//! Given x, its many unseen directions hold the scale far more tightly than the data do, so Gibbs steps
//! on the scale crawl. Here each wave of x grows with the scale, in the measure that the prior decides it: a
//! partially non-centred parametrisation (Papaspiliopoulos, Roberts and Sköld 2007).

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::grid::PixelGrid;
use crate::error::Result;
use crate::gaussian::basis::Basis;
use crate::model::{Model, Signal, State};
use crate::moves::dependence::Dependence;
use crate::moves::metropolis::{StepSize, accepts};
use crate::moves::{Context, Move, Tuning};
use crate::operator::OperatorState;
use crate::simd::{sum_by, sum_pairs_by, vectorised};
use crate::slice::Slice;
use crate::stream::stream;
use crate::variate::{fill_standard_normal, math};

const PROBES: usize = 32;
const TRIES: usize = 2;
/// The unit of a step in the log of the spread, times the root of the number of pixels.
const STEP: f64 = 8.0;

/// Where the law of an increment is closed-form this integrates θ out.
#[derive(Clone)]
pub(crate) struct NonCentredScale {
    basis: Basis,
    /// For each wave, the data's precision over the prior's, where θ and σ² are equal.
    visibilities: Arc<[f64]>,
    roughness: Arc<[f64]>,
    /// What the visibilities stand for.
    operator: OperatorState,
    tuned: Tuned,
    coefficients: Vec<f64>,
    grown: Vec<f64>,
    proposal: Signal,
    residuals: Vec<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Tuned {
    /// The θ of a Gaussian prior as rough as this one, over σ².
    ratio: f64,
    step: StepSize,
    given_x: Slice,
}

impl NonCentredScale {
    /// `None` if there is no scale to learn.
    pub fn new(model: &Model, grid: &PixelGrid) -> Option<Self> {
        if !model.leading().prior().has_unknown_scale() {
            return None;
        }
        let (zeros, basis) = (vec![0.0; model.unknowns()], Basis::new(&grid.lattice));
        let mut new = Self {
            visibilities: Arc::default(),
            roughness: grid.roughness(&basis).into(),
            basis,
            operator: model.operator_family().state(),
            tuned: Tuned { ratio: 1.0, step: StepSize::default(), given_x: Slice::default() },
            coefficients: zeros.clone(),
            grown: zeros,
            proposal: Signal::zeros(model),
            residuals: vec![0.0; model.data().len()],
        };
        new.find_visibilities(model);
        Some(new)
    }

    fn find_visibilities(&mut self, model: &Model) {
        let Self { basis, coefficients, proposal, residuals: probe, .. } = self;
        let (mut powers, rng) = (vec![0.0; model.unknowns()], &mut stream(0, 0));
        for _ in 0..PROBES {
            fill_standard_normal(rng, probe);
            probe
                .iter_mut()
                .zip(model.likelihood().stated_weights())
                .for_each(|(probe, weight)| *probe *= weight.sqrt());
            model.operator_family().in_state(&self.operator).adjoint(probe, &mut proposal.x);
            basis.forward(&proposal.x, coefficients);
            powers.iter_mut().zip(&*coefficients).for_each(|(power, c)| *power += c * c / PROBES as f64);
        }
        self.visibilities =
            powers.iter().zip(&*self.roughness).map(|(power, roughness)| power / roughness).collect();
    }

    /// Fills `proposal` with x after the prior's spread has grown by `exp(growth)`, and returns the log Jacobian.
    fn propose(&mut self, model: &Model, state: &State, growth: f64) -> f64 {
        let Self { visibilities, coefficients, grown, proposal, residuals, .. } = self;
        let ratio = self.tuned.ratio;
        let share = move |visibility: f64| 1.0 / (1.0 + ratio * visibility);
        vectorised(
            #[inline(always)]
            || {
                for ((grown, c), &visibility) in grown.iter_mut().zip(&*coefficients).zip(&**visibilities) {
                    *grown = c * math::exp(growth * share(visibility));
                }
            },
        );
        self.basis.inverse(grown, proposal.values_mut());
        complete(model, state, proposal, residuals);
        growth * sum_by(visibilities, share)
    }
}

/// Gives `proposal` the background of `state`, and all that follows from its own values.
pub(super) fn complete(model: &Model, state: &State, proposal: &mut Signal, residuals: &mut [f64]) {
    proposal.background.copy_from_slice(&state.signal.background);
    proposal.follow_values(model);
    model.residuals(proposal, &state.variances, residuals);
    proposal.squared_residual = model.likelihood().given(&state.variances.noise).squared_residual(residuals);
}

/// The θ of a Gaussian prior that is as rough as this image.
pub(super) fn equivalent_theta(signal: &Signal) -> f64 {
    // Gaussian increments on a lattice have variance θ/2, and so the mean size √(θ/π).
    let size = sum_by(&signal.increments, f64::abs) / signal.increments.len() as f64;
    std::f64::consts::PI * size * size
}

/// [`log_prior`], with the log density of the data.
pub(super) fn log_posterior(model: &Model, state: &State, signal: &Signal, growth: f64) -> f64 {
    log_prior(model, state, &signal.increments, growth)
        - 0.5 * signal.squared_residual / state.variances.noise.variance
}

/// The log density of the increments and the log of their scale, after the scale of every θ has grown
/// by `exp(2 · growth)`. A learned θ₀ grows too.
pub(super) fn log_prior(model: &Model, state: &State, increments: &[f64], growth: f64) -> f64 {
    let (factor, theta) = ((2.0 * growth).exp(), &state.variances.theta);
    let prior = model.leading().prior();
    let unknown = prior.hyperprior().filter(|_| prior.has_unknown_scale());
    let of_scale =
        unknown.map_or(0.0, |law| law.log_density_of_factor(theta[0], state.theta_scales[0], factor));
    if of_scale == f64::NEG_INFINITY {
        return of_scale;
    }
    let scale = unknown.map_or(state.theta_scales[0], |law| law.scale_after(state.theta_scales[0], factor));
    let energy = match prior.increment_law(scale) {
        Some(law) => law.energy(increments, 0.0),
        None => 0.5 / factor * sum_pairs_by(increments, theta, |z, theta| z * z / theta),
    };
    of_scale - energy - model.leading().transform().rank() as f64 * growth
}

pub(super) fn grow_scale(model: &Model, state: &mut State, growth: f64) {
    if let Some(hyperprior) = model.leading().prior().hyperprior() {
        hyperprior.grow(&mut state.variances.theta, &mut state.theta_scales[0], (2.0 * growth).exp());
    }
}

/// A slice step for the scale given x.
pub(super) fn step_scale(slice: &mut Slice, context: &mut Context) {
    let (model, state) = (context.model, &mut *context.state);
    let log_density = |growth| log_prior(model, state, &state.signal.increments, growth);
    let growth = slice.step(0.0, log_density, context.warmup.is_some(), context.rng);
    grow_scale(model, state, growth);
}

/// That of a move which integrates θ out where the law of an increment is closed-form.
pub(super) fn dependence(model: &Model) -> Dependence {
    if model.leading().prior().increment_law(1.0).is_some() {
        Dependence::INTEGRATES_THETA
    } else {
        Dependence::WHOLE_STATE
    }
}

impl<G> Move<G> for NonCentredScale {
    fn name(&self) -> &'static str {
        "non-centred scale"
    }

    fn dependence(&self, model: &Model) -> Dependence {
        dependence(model)
    }

    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        step_scale(&mut self.tuned.given_x, context);
        let (model, state, rng) = (context.model, &mut *context.state, &mut *context.rng);
        if context.warmup.is_some() {
            self.tuned.ratio =
                (equivalent_theta(&state.signal) / state.variances.noise.variance).max(f64::MIN_POSITIVE);
        }
        if self.operator != state.variances.operator {
            self.operator.clone_from(&state.variances.operator);
            self.find_visibilities(model);
        }

        self.basis.forward(state.signal.values(), &mut self.coefficients);
        for _ in 0..TRIES {
            let log_density = |signal: &Signal, growth| log_posterior(model, state, signal, growth);
            let growth = self.tuned.step.draw(rng) * STEP / (model.unknowns() as f64).sqrt();
            let log_ratio = self.propose(model, state, growth) + log_density(&self.proposal, growth)
                - log_density(&state.signal, 0.0);
            let feasible = model.leading().constraint().allows(&self.proposal.x);
            let accept = feasible && accepts(log_ratio, rng);
            if accept {
                std::mem::swap(&mut state.signal, &mut self.proposal);
                std::mem::swap(&mut self.coefficients, &mut self.grown);
                grow_scale(model, state, growth);
            }
            self.tuned.step.tune(accept, context.warmup);
        }
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.tuned)
    }
}
