//! Moves the prior's scale together with how far the dark pixels of a rectified image lie below 0.
//!
//! The data say nothing of that, but given it the scale could hardly move.

use super::non_centred::{dependence, grow_scale, log_prior};
use crate::error::Result;
use crate::model::Model;
use crate::moves::dependence::Dependence;
use crate::moves::metropolis::{StepSize, accepts};
use crate::moves::{Context, Move, Tuning};

const TRIES: usize = 2;
/// The unit of a step in the log of the spread, times the root of the number of pixels.
const STEP: f64 = 4.0;

#[derive(Clone, Default)]
pub(crate) struct ScaleDepths {
    step: StepSize,
    values: Vec<f64>,
    increments: Vec<f64>,
}

impl ScaleDepths {
    /// `None` unless the image is rectified, and has a scale to learn.
    pub fn new(model: &Model) -> Option<Self> {
        (model.leading().is_rectified() && model.leading().prior().has_unknown_scale()).then(Self::default)
    }
}

impl<G> Move<G> for ScaleDepths {
    fn name(&self) -> &'static str {
        "scale and depths"
    }

    fn dependence(&self, model: &Model) -> Dependence {
        dependence(model)
    }

    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let (model, state, rng) = (context.model, &mut *context.state, &mut *context.rng);
        let dark = state.signal.parts.iter().filter(|&&value| value < 0.0).count() as f64;
        self.increments.resize(state.signal.increments.len(), 0.0);
        for _ in 0..TRIES {
            let growth = self.step.draw(rng) * STEP / (model.unknowns() as f64).sqrt();
            self.values.clear();
            self.values.extend(
                state.signal.parts.iter().map(|value| value.min(0.0) * growth.exp() + value.max(0.0)),
            );
            model.leading().transform().apply(&self.values, &mut self.increments);
            let log_ratio = dark * growth + log_prior(model, state, &self.increments, growth)
                - log_prior(model, state, &state.signal.increments, 0.0);
            let accepted = accepts(log_ratio, rng);
            if accepted {
                std::mem::swap(&mut state.signal.parts, &mut self.values);
                std::mem::swap(&mut state.signal.increments, &mut self.increments);
                grow_scale(model, state, growth);
            }
            self.step.tune(accepted, context.warmup);
        }
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.step)
    }
}
