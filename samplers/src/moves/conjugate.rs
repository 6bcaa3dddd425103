//! The textbook Gibbs steps: each unknown from its conditional given all the others.

use super::{Context, Move, Tuning};
use crate::Result;
use crate::gaussian::Gaussian;
use crate::model::Prior;
use crate::slice::Slice;
use crate::variate::fill_gamma;

/// `x | θ, σ²`.
pub(crate) struct DrawSignal;

impl<G: Gaussian> Move<G> for DrawSignal {
    fn step(&mut self, gaussian: &mut G, context: &mut Context) -> Result<()> {
        gaussian.condition(&context.state.variances)?;
        gaussian.draw(&mut context.state.signal, context.rng)
    }
}

/// `θ | x, θ₀`.
#[derive(Default)]
pub(crate) struct DrawTheta {
    scratch: Vec<f64>,
}

impl<G> Move<G> for DrawTheta {
    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let state = &mut *context.state;
        let (theta, increments, scale) =
            (&mut state.variances.theta, &state.signal.increments, state.theta_scale);
        match &context.model.prior {
            Prior::Fixed(_) => {}
            Prior::Local(hyperprior) => {
                hyperprior.law.redraw(theta, increments, scale, &mut self.scratch, context.rng)?
            }
            Prior::Shared(hyperprior) => {
                let (rank, squares) =
                    (context.model.increments.rank(), crate::simd::dot(increments, increments));
                let u = hyperprior.law.draw_given(theta[0] / scale, rank, squares / scale, context.rng)?;
                if (u * scale).is_normal() {
                    theta.fill(u * scale);
                }
            }
        }
        Ok(())
    }
}

/// `θ₀ | θ`, by slice sampling, which serves every law and any bounds.
#[derive(Default)]
pub(crate) struct DrawThetaScale(Slice);

impl<G> Move<G> for DrawThetaScale {
    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let (model, state) = (context.model, &mut *context.state);
        let (hyperprior, theta, surplus) = match &model.prior {
            Prior::Fixed(_) => return Ok(()),
            Prior::Shared(hyperprior) => (hyperprior, &state.variances.theta[..1], 0),
            // A lattice has more increments than free values, and the normaliser of its prior depends on θ₀.
            Prior::Local(hyperprior) => {
                (hyperprior, &state.variances.theta[..], model.increments.count() - model.increments.rank())
            }
        };
        let scale_at = |shift: f64| state.theta_scale * shift.exp();
        let log_density = |shift: f64| match scale_at(shift) {
            scale if !hyperprior.scale.allows(scale) => f64::NEG_INFINITY,
            scale => hyperprior.law.log_likelihood(theta, scale) + 0.5 * surplus as f64 * shift,
        };
        state.theta_scale = scale_at(self.0.step(0.0, log_density, context.warmup.is_some(), context.rng));
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.0)
    }
}

/// `σ² | x`.
pub(crate) struct DrawNoiseVariance;

impl<G> Move<G> for DrawNoiseVariance {
    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let (noise, state) = (&context.model.noise, &mut *context.state);
        state.variances.noise_variance =
            noise.variance.draw_given(noise.observed(), state.signal.squared_residual, context.rng)?;
        Ok(())
    }
}

/// Each datum's weight under Student-t noise: `Gamma((ν + 1)/2, rate (ν + w r²/σ²)/2)`.
#[derive(Default)]
pub(crate) struct DrawOutlierWeights {
    residuals: Vec<f64>,
}

impl<G> Move<G> for DrawOutlierWeights {
    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let (model, state) = (context.model, &mut *context.state);
        let Some(nu) = model.noise.degrees_of_freedom else { return Ok(()) };
        self.residuals.resize(model.data.len(), 0.0);
        model.residuals(&state.signal, &mut self.residuals);
        let precision = 1.0 / state.variances.noise_variance;
        let latent = &mut state.variances.outlier_weights;
        fill_gamma(0.5 * (nu + 1.0), context.rng, latent);
        state.signal.squared_residual = 0.0;
        for ((latent, residual), weight) in latent.iter_mut().zip(&self.residuals).zip(&model.noise.weights) {
            let square = weight * residual * residual;
            *latent = if *weight > 0.0 { *latent * 2.0 / (nu + square * precision) } else { 1.0 };
            state.signal.squared_residual += *latent * square;
        }
        Ok(())
    }
}
