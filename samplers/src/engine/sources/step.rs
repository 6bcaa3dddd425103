//! The one move that makes all the proposals for sources, and then draws the background.

use std::sync::Arc;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::anneal::{clear_until, cooled, heat};
use super::basis::Basis;
use super::leapfrog::Leapfrog;
use super::operator::move_operator;
use super::poisson::Excess;
use super::reduced::Reduced;
use super::residual::Residual;
use super::scene::Scene;
use super::shapes::CLUSTER;
use super::sight::Sight;
use crate::error::Result;
use crate::model::Model;
use crate::moves::dependence::Dependence;
use crate::moves::evidence::rescalable;
use crate::moves::metropolis::StepSize;
use crate::moves::visits::Visits;
use crate::moves::{Context, Move, Tuning};
use crate::operator::Banded;

/// How many proposals of each sort a sweep makes.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// The factors on each site's learned rate.
    pub births: f64,
    pub flips: f64,
    /// For each spike, and for each peak.
    pub shifts: usize,
    pub walks: usize,
    pub refits: usize,
}

impl Default for Effort {
    /// Set on the `positive` and `sky` trials.
    fn default() -> Self {
        Self { births: 1.0, flips: 8.0, shifts: 2, walks: 3, refits: 1 }
    }
}

/// What all chains share. If the model can be reduced, the rest is of that one.
pub(super) struct Setup {
    reduced: Option<Reduced>,
    pub basis: Arc<Basis>,
    excess: Option<Arc<Excess>>,
    seen_best: Vec<usize>,
}

impl Setup {
    pub fn new(model: &Model) -> Self {
        let reduced = Reduced::of(model);
        let model = reduced.as_ref().map_or(model, |reduced| &reduced.model);
        Self {
            basis: Arc::new(Basis::new(model)),
            excess: Excess::of(model.likelihood()).map(Arc::new),
            seen_best: Sight::of(&**model.operator()).seen_best(),
            reduced,
        }
    }
}

pub(crate) struct MoveSources {
    pub effort: Effort,
    setup: Arc<Setup>,
    learned: Learned,
}

#[derive(Serialize, Deserialize)]
struct Learned {
    visits: Visits,
    /// For the background's scales, and for the operator's parameters.
    scales: Vec<StepSize>,
    parameters: Vec<StepSize>,
    leapfrog: Leapfrog,
}

impl MoveSources {
    #[cfg(test)]
    pub fn new(model: &Model) -> Self {
        Self::with_setup(model, Arc::new(Setup::new(model)))
    }

    pub(super) fn with_setup(model: &Model, setup: Arc<Setup>) -> Self {
        let learned = Learned {
            visits: Visits::new(model, 0.0),
            scales: rescalable(model).map(|_| StepSize::default()).collect(),
            parameters: vec![StepSize::default(); model.operator_family().parameters().len()],
            leapfrog: Leapfrog::default(),
        };
        Self { effort: Effort::default(), setup, learned }
    }
}

impl Move<()> for MoveSources {
    fn name(&self) -> &'static str {
        "sources"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence::WHOLE_STATE
    }

    fn step(&mut self, _: &mut (), context: &mut Context) -> Result<()> {
        let Setup { reduced, basis, excess, seen_best } = &*self.setup;
        let model = reduced.as_ref().map_or(context.model, |reduced| &reduced.model);
        let Context { state, rng, sweep, warmup, resolution, .. } = context;
        if reduced.is_some() {
            state.variances.operator.forget();
        }
        let context = &mut Context { model, state, rng, sweep: *sweep, warmup: *warmup, resolution };
        let (cooled, effort) = (cooled(context.warmup), self.effort);
        let Learned { visits, scales, parameters, leapfrog } = &mut self.learned;
        let (noise_variance, learning) =
            (context.state.variances.noise.variance, context.warmup.is_some() && cooled.is_none());
        if let Some(cooled) = cooled {
            heat(model, context.state, cooled);
            // Only along a band do the points before that one lie before the data.
            let first = seen_best.first().filter(|_| model.operator().downcast::<Banded>().is_some());
            first.into_iter().for_each(|&first| clear_until(model, context.state, first));
        }
        let excess = excess.clone().filter(|_| cooled.is_none());
        let mut residual = Residual::moved(basis.clone(), excess, context, (scales, leapfrog))?;
        move_operator(&mut residual, context, parameters);

        let (operator, rng) = (model.operator_at(&context.state.variances).clone(), &mut *context.rng);
        let mut scene = Scene::new(model, context.state, &*operator, seen_best, residual);
        for kind in 0..scene.kinds.len() {
            crate::interrupt::poll();
            scene.births_and_deaths(kind, visits, effort.births, learning, rng);
            if scene.kinds[kind].is_signal() && scene.kinds[kind].widths().is_none() {
                scene.flip(kind, visits, effort.flips, rng);
            }
        }
        // These keep the number of sources, so each is as likely to be picked on the way back.
        let count = scene.sources.len();
        for _ in 0..count {
            for turn in 0..effort.shifts.max(effort.walks) {
                let index = rng.random_range(0..count);
                match scene.sources[index].peak {
                    Some(_) if turn < effort.walks => _ = scene.walk(index, rng),
                    None if turn < effort.shifts => scene.shift(index, rng),
                    _ => {}
                }
            }
        }
        for first in (0..count).flat_map(|first| std::iter::repeat_n(first, effort.refits)) {
            let length = rng.random_range(2..=CLUSTER);
            [1, length]
                .into_iter()
                .for_each(|length| _ = scene.refit(first..first + length, cooled.is_some(), rng));
        }
        scene.resize(rng);
        scene.finish(context)?;
        if let Some(reduced) = reduced {
            context.state.signal.squared_residual += reduced.rest;
            context.state.variances.operator.forget();
        }

        context.state.variances.noise.variance = noise_variance;
        if learning {
            visits.learn(model, context.state);
        }
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.learned)
    }
}
