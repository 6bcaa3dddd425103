//! The textbook Gibbs steps: each unknown from its conditional given all the others.

use super::correlation::DrawCorrelation;
use super::dependence::{Dependence, Unknown};
use super::{Context, Move, Moves, Tuning, listed, readings};
use crate::error::Result;
use crate::gaussian::Gaussian;
use crate::model::{Component, Model};
use crate::slice::Slice;

/// A step for each other unknown of `model` but the operator's, given the signal.
pub(crate) fn given_signal<G: Gaussian>(model: &Model) -> Moves<G> {
    let of_noise = listed(DrawCorrelation::new(model)).into_iter().chain(readings::moves(model));
    variances_given_signal(model).into_iter().chain(of_noise).collect()
}

/// The same, but for the noise's correlation and any true readings.
pub(crate) fn variances_given_signal<G>(model: &Model) -> Moves<G> {
    let priors = || model.components().iter().map(Component::prior);
    let mut moves: Moves<G> = Vec::new();
    if priors().any(|prior| prior.hyperprior().is_some()) {
        moves.push(Box::new(DrawTheta::default()));
    }
    for (component, _) in priors().enumerate().filter(|(_, prior)| prior.learns_scale()) {
        moves.push(Box::new(DrawThetaScale::new(component)));
    }
    if model.likelihood().variance().is_learned() {
        moves.push(Box::new(DrawNoiseVariance));
    }
    if model.likelihood().has_latent_weights() {
        moves.push(Box::new(DrawLatents::default()));
    }
    moves
}

/// `x | θ, σ²`.
pub(crate) struct DrawSignal;

impl<G: Gaussian> Move<G> for DrawSignal {
    fn name(&self) -> &'static str {
        "signal"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence::DRAWS_SIGNAL
    }

    fn step(&mut self, gaussian: &mut G, context: &mut Context) -> Result<()> {
        gaussian.condition(&context.state.variances)?;
        gaussian.draw(&mut context.state.signal, context.rng)
    }
}

/// `θ | x, θ₀`, in every component.
#[derive(Default)]
pub(crate) struct DrawTheta {
    scratch: Vec<f64>,
}

impl<G> Move<G> for DrawTheta {
    fn name(&self) -> &'static str {
        "theta"
    }

    fn dependence(&self, model: &Model) -> Dependence {
        let mut hyperpriors =
            model.components().iter().filter_map(|component| component.prior().hyperprior());
        if hyperpriors.all(|hyperprior| hyperprior.law.is_conjugate()) {
            Dependence {
                redraws: &[Unknown::Theta],
                ..Dependence::given(&[Unknown::Signal, Unknown::ThetaScale])
            }
        } else {
            Dependence::given(&[Unknown::Signal, Unknown::Theta, Unknown::ThetaScale])
        }
    }

    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        for (index, component) in context.model.components().iter().enumerate() {
            let (share, rank) =
                (context.state.component_mut(context.model, index), component.transform().rank());
            component.prior().draw_theta(share, rank, &mut self.scratch, context.rng)?;
        }
        Ok(())
    }
}

/// `θ₀ | θ` in one component, by slice sampling, which serves every law and any bounds. A few events would hold it
/// close, so their θ are integrated out and drawn afresh.
pub(crate) struct DrawThetaScale {
    component: usize,
    slice: Slice,
}

impl DrawThetaScale {
    pub fn new(component: usize) -> Self {
        Self { component, slice: Slice::default() }
    }
}

impl<G> Move<G> for DrawThetaScale {
    fn name(&self) -> &'static str {
        "theta scale"
    }

    fn dependence(&self, model: &Model) -> Dependence {
        Dependence::given(if model.components()[self.component].prior().sparsity().is_some() {
            &[Unknown::Signal, Unknown::Theta, Unknown::ThetaScale]
        } else {
            &[Unknown::Theta, Unknown::ThetaScale]
        })
    }

    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let component = &context.model.components()[self.component];
        let (share, tunes) =
            (context.state.component_mut(context.model, self.component), context.warmup.is_some());
        let (prior, rank) = (component.prior(), component.transform().rank());
        if let Some(log_density) = prior.log_density_given_events(&share) {
            *share.theta_scale *= self.slice.step(0.0, log_density, tunes, context.rng).exp();
            return prior.draw_theta(share, rank, &mut Vec::new(), context.rng);
        }
        let log_density = prior.log_density_given_theta(share.theta, rank, *share.theta_scale);
        *share.theta_scale *= self.slice.step(0.0, log_density, tunes, context.rng).exp();
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.slice)
    }
}

/// `σ² | x`.
pub(crate) struct DrawNoiseVariance;

impl<G> Move<G> for DrawNoiseVariance {
    fn name(&self) -> &'static str {
        "noise variance"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence {
            redraws: &[Unknown::NoiseVariance],
            ..Dependence::given(&[Unknown::Signal, Unknown::Latents])
        }
    }

    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let (likelihood, state) = (context.model.likelihood(), &mut *context.state);
        state.variances.noise.variance = likelihood.variance_given(&state.variances.noise).draw_given(
            likelihood.observed(),
            state.signal.squared_residual,
            context.rng,
        )?;
        Ok(())
    }
}

/// The likelihood's latent values, given x and σ².
#[derive(Default)]
pub(crate) struct DrawLatents {
    residuals: Vec<f64>,
    scratch: Vec<f64>,
}

impl<G> Move<G> for DrawLatents {
    fn name(&self) -> &'static str {
        "latents"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence {
            redraws: &[Unknown::Latents],
            ..Dependence::given(&[Unknown::Signal, Unknown::NoiseVariance])
        }
    }

    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let (model, state) = (context.model, &mut *context.state);
        self.residuals.resize(model.data().len(), 0.0);
        model.residuals(&state.signal, &state.variances, &mut self.residuals);
        let noise = &mut state.variances.noise;
        state.signal.squared_residual =
            model.likelihood().draw_latents(&self.residuals, noise, &mut self.scratch, context.rng);
        Ok(())
    }
}
