//! Draws of a whole image from its prior.

use crate::engine::iterative::solver::Iterative;
use crate::error::Result;
use crate::gaussian::Gaussian;
use crate::mixing::median;
use crate::model::{
    Constraint, Likelihood, LinearProblem, Model, NoiseState, NoiseVariance, Signal, Variances,
};
use crate::moves::conjugate::DrawTheta;
use crate::moves::dependence::Dependence;
use crate::moves::{Context, Move};
use crate::operator::Sparse;

/// Gibbs steps between one draw from a local prior and the next.
const PRIOR_STEPS: usize = 4;

/// A draw from a lattice's prior, with its first pixel pinned at 0, or its median if it is rectified. The increments round a loop must sum
/// to zero, so under a local prior they are not independent, and the draws are a Markov chain.
#[derive(Default)]
pub(crate) struct DrawLatticePrior {
    theta: DrawTheta,
}

impl DrawLatticePrior {
    /// The engine for this prior with one datum, which says that the first pixel is 0.
    pub fn engine(model: &Model) -> Result<Iterative> {
        let pin = Sparse::new(1, model.unknowns(), [(0, 0, 1.0)])?;
        let (likelihood, signal) = (
            Likelihood::white(vec![0.0], NoiseVariance::Known(1.0))?,
            model.leading().clone().with_constraint(Constraint::None),
        );
        Iterative::new(&LinearProblem::of(&Model::new(likelihood, pin, [signal])?)?)
    }
}

impl Move<Iterative> for DrawLatticePrior {
    fn name(&self) -> &'static str {
        "lattice prior"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence::WHOLE_STATE
    }

    fn step(&mut self, pinned: &mut Iterative, context: &mut Context) -> Result<()> {
        let (model, state) = (context.model, &mut *context.state);
        if let Some(hyperprior) = model.leading().prior().hyperprior() {
            // θ/θ₀ is independent of θ₀, so the chain carries over to a fresh scale.
            let (scale, theta) = (hyperprior.scale.draw(context.rng), &mut state.variances.theta);
            theta.iter_mut().for_each(|theta| *theta = *theta / state.theta_scales[0] * scale);
            state.theta_scales[0] = scale;
            if model.leading().prior().is_shared() {
                hyperprior.law.fill(context.rng, &mut theta[..1])?;
                let shared = theta[0] * scale;
                theta.fill(shared);
            }
        }
        let local = model.leading().prior().is_local();
        for _ in 0..if local { PRIOR_STEPS } else { 1 } {
            let state = &mut *context.state;
            let theta = state.variances.theta.clone();
            let noise_variance = theta.iter().copied().fold(f64::MAX, f64::min) / model.unknowns() as f64;
            pinned.condition(&Variances {
                theta,
                noise: NoiseState { variance: noise_variance, ..NoiseState::default() },
                ..Variances::default()
            })?;
            state.signal = Signal { background: Vec::new(), ..Signal::zeros(model) };
            pinned.draw(&mut state.signal, context.rng)?;
            let (signal, is_rectified) = (&mut state.signal, model.leading().is_rectified());
            let level = if is_rectified { median(signal.x.iter().copied()) } else { signal.x[0] };
            signal.x.iter_mut().for_each(|x| *x -= level);
            if is_rectified {
                signal.parts.clone_from(&signal.x);
                model.sum_components(signal, &[]);
            }
            state.signal.background.resize(model.background_terms(), 0.0);
            if local {
                self.theta.step(pinned, context)?;
            }
        }
        Ok(())
    }
}
