//! Exact draws of a whole image, which cost too much to make in every sweep.

use serde::{Deserialize, Serialize};

use super::solver::Iterative;
use crate::error::Result;
use crate::model::Model;
use crate::moves::conjugate::DrawSignal;
use crate::moves::dependence::Dependence;
use crate::moves::{Context, Move, Tuning};

/// From this many iterations of conjugate gradients, exact draws get as much work as the local moves.
const STIFF: f64 = 400.0;
/// However few the iterations, they get this share of that work.
const LEAST_SHARE: f64 = 0.03;
/// The start is no guide to what follows, so warm-up looks again within this many sweeps.
const FIRST_REVIEW: usize = 30;

/// An exact draw of x in the first sweep and then now and again, for the directions that local moves find slow.
#[derive(Serialize, Deserialize)]
pub(crate) struct OccasionalDraw {
    /// The work of the local moves in one sweep.
    local_cost: f64,
    /// Fixed by the end of warm-up: a schedule that followed the state would bias the chain.
    period: usize,
    next: usize,
}

impl OccasionalDraw {
    pub fn new(local_cost: f64) -> Self {
        Self { local_cost, period: 0, next: 0 }
    }
}

impl Move<Iterative> for OccasionalDraw {
    fn name(&self) -> &'static str {
        "occasional exact draw"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence { redraws: &[], ..Dependence::DRAWS_SIGNAL }
    }

    fn step(&mut self, iterative: &mut Iterative, context: &mut Context) -> Result<()> {
        if context.sweep < self.next {
            return Ok(());
        }
        DrawSignal.step(iterative, context)?;
        let tune = context.warmup.is_some();
        if self.period == 0 || tune {
            // Local moves slow down as the condition number, and conjugate gradients only as its square root.
            let share = (iterative.iterations() as f64 / STIFF).powi(2).clamp(LEAST_SHARE, 1.0);
            self.period = (iterative.cost() / (share * self.local_cost)).ceil() as usize;
        }
        self.next =
            context.sweep + if tune { self.period.min(FIRST_REVIEW + context.sweep) } else { self.period };
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(self)
    }
}

/// Starts the warm-up of a constrained image at an unconstrained draw, or at its absolute value if that is not allowed.
pub(crate) struct ReflectedStart;

impl Move<Iterative> for ReflectedStart {
    fn name(&self) -> &'static str {
        "reflected start"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence::WHOLE_STATE
    }

    fn step(&mut self, iterative: &mut Iterative, context: &mut Context) -> Result<()> {
        if context.warmup.is_some() && context.state.signal.x.iter().all(|&x| x == 0.0) {
            DrawSignal.step(iterative, context)?;
            let (signal, leading) = (&mut context.state.signal, context.model.leading());
            if !leading.constraint().allows(&signal.x) {
                signal.x.iter_mut().for_each(|x| *x = x.abs());
            }
            if leading.is_rectified() {
                signal.parts.clone_from(&signal.x);
            }
            signal.follow_values(context.model);
        }
        Ok(())
    }
}
