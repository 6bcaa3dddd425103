//! Non-centred steps for the scale of a component that is not sparse (Papaspiliopoulos, Roberts and Sköld 2007).

use rand::RngExt;
use rand_distr::StandardNormal;

use super::solver::Stacked;
use crate::error::Result;
use crate::gaussian::Gaussian;
use crate::model::{Model, Role};
use crate::moves::dependence::Dependence;
use crate::moves::evidence::{EvidenceStep, rescalable, rescale};
use crate::moves::metropolis::StepSize;
use crate::moves::{Context, Move, Tuning};
use crate::simd::{add_scaled, dot};
use crate::slice::Slice;

/// The share of steps in a log scale that are leaps, and their size. A part that has died away has a wide, flat
/// posterior, and one that is needed a narrow one.
const LEAP: (f64, f64) = (0.2, 5.0);
/// The width of a slice in a log scale, which is about that of the flat posterior.
const SLICE: f64 = 20.0;

/// With every component integrated out.
pub(crate) struct RescaleComponent {
    component: usize,
    size: StepSize,
    step: EvidenceStep<Stacked>,
}

impl RescaleComponent {
    pub fn all(model: &Model) -> impl Iterator<Item = Self> {
        rescalable(model).map(|component| Self {
            component,
            size: StepSize::default(),
            step: EvidenceStep::default(),
        })
    }
}

impl Move<Stacked> for RescaleComponent {
    fn name(&self) -> &'static str {
        "rescale a component"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence::INTEGRATES_SIGNAL
    }

    fn step(&mut self, stacked: &mut Stacked, context: &mut Context) -> Result<()> {
        let leaps = context.rng.random_bool(LEAP.0);
        let shift = if leaps {
            LEAP.1 * context.rng.sample::<f64, _>(StandardNormal)
        } else {
            self.size.draw(context.rng)
        };
        let accepted = self
            .step
            .take(stacked, context, |model, state, _| rescale(model, state, self.component, shift))?;
        self.size.tune(accepted, context.warmup.filter(|_| !leaps));
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.size)
    }
}

/// Draws the signal, and then stretches each such component along with its scale. While a part is too small for the
/// data to see, that gives its scale a fresh value in each sweep.
#[derive(Default)]
pub(crate) struct DrawAndStretch {
    values: Vec<f64>,
    term: Vec<f64>,
    seen: Vec<f64>,
    whitened: Vec<f64>,
}

impl Move<Stacked> for DrawAndStretch {
    fn name(&self) -> &'static str {
        "signal and its scales"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence::DRAWS_SIGNAL
    }

    fn step(&mut self, stacked: &mut Stacked, context: &mut Context) -> Result<()> {
        let (Context { model, state, rng, .. }, Self { values, term, seen, whitened }) = (context, self);
        stacked.condition(&state.variances)?;
        stacked.draw(&mut state.signal, rng)?;
        for index in rescalable(model) {
            let (component, share) = (&model.components()[index], state.component(model, index));
            let (Some(hyperprior), free) = (component.prior().hyperprior(), component.transform().free())
            else {
                continue;
            };
            share.values.clone_into(values);
            values[..free].fill(0.0);
            term.clear();
            term.resize(component.length(), 0.0);
            component.add_to(values, share.marks, term);
            if component.role() == Role::Signal {
                seen.resize(model.data().len(), 0.0);
                model.operator_at(&state.variances).apply(term, seen);
            } else {
                seen.clone_from(term);
            }
            stacked.regression.whitening.apply(seen, whitened);

            let (pull, size) = (dot(whitened, &stacked.innovations), dot(whitened, whitened));
            let log_density = |shift: f64| {
                let excess = (0.5 * shift).exp_m1();
                hyperprior.log_density_of_factor(share.theta[0], *share.theta_scale, shift.exp())
                    + excess * (pull - 0.5 * excess * size) / state.variances.noise.variance
            };
            let shift = Slice::of_width(SLICE).step(0.0, log_density, false, rng);
            let (excess, share) = ((0.5 * shift).exp_m1(), state.component_mut(model, index));
            hyperprior.grow(share.theta, share.theta_scale, shift.exp());
            add_scaled(share.values, excess, values);
            share.increments.copy_from_slice(&share.values[free..]);
            if component.role() == Role::Signal {
                add_scaled(&mut state.signal.x, excess, term);
            }
            add_scaled(&mut stacked.innovations, -excess, whitened);
        }
        state.signal.squared_residual = dot(&stacked.innovations, &stacked.innovations);
        Ok(())
    }
}
