//! Moves a blur's parameters and the prior's scale together with the whole image.
//!
//! Each wave of x keeps its distance from the mean of a [`Stationary`] stand-in, counted in that one's standard
//! deviations: a non-centred parametrisation (Papaspiliopoulos, Roberts and Sköld 2007). If the stand-in were exact,
//! x would be as good as integrated out. A wider blur wants a rougher image, and warm-up measures by how much.

use serde::{Deserialize, Serialize};

use super::curvature::Curvature;
use super::stationary::Stationary;
use super::{at_bounds, moved};
use crate::engine::iterative::grid::PixelGrid;
use crate::engine::iterative::non_centred::{
    complete, dependence, equivalent_theta, grow_scale, log_posterior, step_scale,
};
use crate::error::Result;
use crate::gaussian::basis::Basis;
use crate::model::{Model, Signal, State};
use crate::moves::dependence::Dependence;
use crate::moves::metropolis::{StepSize, accepts};
use crate::moves::{Context, Move, Tuning};
use crate::operator::{ImageBlur, OperatorState, Outside};
use crate::slice::Slice;

/// Proposals in one step along each direction.
const TRIES: usize = 2;
/// Warm-up measures the curvature in one sweep of so many.
const MEASURE_EVERY: usize = 2;
/// The least weight of the present state in the stand-in's data.
const DATA_GAIN: f64 = 0.05;
/// A wave of the residuals is held within this many σ. Only rounding or a border makes one larger.
const LARGEST_RESIDUAL: f64 = 4.0;
/// A PSF counts as symmetric to within this share of its peak.
const SYMMETRY: f64 = 1e-6;

/// Its variables are the log of the prior's spread, if that is unknown, and then each parameter's share of its range.
/// Where the law of an increment is closed-form it integrates θ out.
#[derive(Clone)]
pub(crate) struct NonCentredOperator {
    basis: Basis,
    stationary: Stationary,
    tuned: Tuned,
    /// The waves of x, standardised.
    deviations: Vec<f64>,
    coefficients: Vec<f64>,
    proposal: Signal,
    residuals: Vec<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Tuned {
    /// The stand-in's θ over the prior's overall scale.
    theta: f64,
    /// The waves of the data, continued over the padding and the gaps, and the number of states that they came from.
    data: Vec<f64>,
    states: f64,
    curvature: Curvature,
    steps: Vec<StepSize>,
    given_x: Slice,
}

/// What goes with a proposed x.
struct Proposal {
    operator: OperatorState,
    growth: f64,
    /// The log Jacobian of x in its standardised waves.
    log_volume: f64,
    log_density: f64,
}

impl NonCentredOperator {
    /// `None` unless the operator is the blur of an image, and has parameters.
    pub fn new(model: &Model, grid: &PixelGrid) -> Option<Self> {
        let (n, parameters) = (model.unknowns(), model.operator_family().parameters().len());
        let blur = model.operator().downcast::<ImageBlur>().filter(|_| parameters > 0)?;
        let (basis, size) = (Basis::new(&grid.lattice), parameters + scales(model));
        (blur.grid() == (grid.lattice.rows, grid.lattice.columns)).then(|| Self {
            stationary: Stationary::new(model, grid, &basis),
            basis,
            tuned: Tuned {
                theta: 1.0,
                data: vec![0.0; n],
                states: 0.0,
                curvature: Curvature::new(size, n as f64),
                steps: vec![StepSize::default(); size],
                given_x: Slice::default(),
            },
            deviations: vec![0.0; n],
            coefficients: vec![0.0; n],
            proposal: Signal::zeros(model),
            residuals: vec![0.0; model.data().len()],
        })
    }

    /// Whether it needs no other move's help. The stand-in knows nothing of a PSF's phase, or of the step to 0 at a border.
    pub fn suffices(model: &Model) -> bool {
        let is_even = |blur: &ImageBlur| {
            let (window, (height, width)) = (blur.window(), blur.window().shape());
            let mirrors = |i: usize, j: usize| [window[(height - 1 - i, j)], window[(i, width - 1 - j)]];
            let slack = SYMMETRY * window.amax();
            blur.outside() != Outside::Zero
                && (0..height).all(|i| {
                    (0..width)
                        .all(|j| mirrors(i, j).iter().all(|other| (other - window[(i, j)]).abs() <= slack))
                })
        };
        at_bounds(model)
            .all(|values| model.operator_family().in_state(&values).downcast().is_some_and(is_even))
    }

    /// Fits the stand-in to the present state, whose waves are in `deviations` and whose gains are set.
    fn fit(&mut self, model: &Model, state: &State) {
        let (tuned, noise) = (&mut self.tuned, &state.variances.noise);
        if !model.leading().prior().is_shared() {
            tuned.theta =
                equivalent_theta(&state.signal).max(f64::MIN_POSITIVE) / overall_scale(model, state);
        }

        // The data are the blurred x plus the residuals, which are 0 where there are no data.
        model.residuals(&state.signal, &state.variances, &mut self.residuals);
        let given = model.likelihood().given(noise);
        self.residuals.iter_mut().enumerate().for_each(|(i, residual)| *residual *= given.weight(i));
        model.operator_at(&state.variances).adjoint(&self.residuals, &mut self.proposal.x);
        self.basis.forward(&self.proposal.x, &mut self.coefficients);
        tuned.states += 1.0;
        let (weight, most) = (tuned.states.recip().max(DATA_GAIN), LARGEST_RESIDUAL * noise.variance.sqrt());
        for (f, (datum, gain)) in tuned.data.iter_mut().zip(&self.stationary.gains).enumerate() {
            let residual = (self.coefficients[f] / gain.max(f64::MIN_POSITIVE)).clamp(-most, most);
            *datum += weight * (gain * self.deviations[f] + residual - *datum);
        }
    }

    /// Conditions the stand-in on the prior's spread having grown by `exp(growth)`, and returns its log volume.
    fn condition(&mut self, model: &Model, state: &State, growth: f64) -> f64 {
        let theta = self.tuned.theta * overall_scale(model, state) * (2.0 * growth).exp();
        self.stationary.condition(&self.tuned.data, state.variances.noise.variance / theta)
    }

    /// Fills `proposal` with x after this change in the variables, and leaves `state` as it was. It ignores any
    /// constraint.
    fn propose(&mut self, model: &Model, state: &mut State, change: &[f64]) -> Option<Proposal> {
        let (growth, shares) = change.split_at(scales(model));
        let growth = growth.first().copied().unwrap_or(0.0);
        let mut operator = moved(model, &state.variances.operator, shares)?;
        self.stationary.see_through(model.operator_family().in_state(&operator).downcast()?);
        let log_volume = self.condition(model, state, growth);
        let Stationary { means, spreads, .. } = &self.stationary;
        for (((coefficient, mean), spread), deviation) in
            self.coefficients.iter_mut().zip(means).zip(spreads).zip(&self.deviations)
        {
            *coefficient = mean + spread * deviation;
        }
        self.basis.inverse(&self.coefficients, self.proposal.values_mut());
        std::mem::swap(&mut state.variances.operator, &mut operator);
        complete(model, state, &mut self.proposal, &mut self.residuals);
        std::mem::swap(&mut state.variances.operator, &mut operator);
        let log_density = log_volume + log_posterior(model, state, &self.proposal, growth);
        Some(Proposal { operator, growth, log_volume, log_density })
    }
}

/// How many of the variables are scales.
fn scales(model: &Model) -> usize {
    model.leading().prior().has_unknown_scale().into()
}

fn overall_scale(model: &Model, state: &State) -> f64 {
    model.leading().prior().overall_scale(&state.variances.theta, state.theta_scales[0])
}

impl<G> Move<G> for NonCentredOperator {
    fn name(&self) -> &'static str {
        "non-centred operator"
    }

    fn dependence(&self, model: &Model) -> Dependence {
        dependence(model)
    }

    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        if scales(context.model) > 0 {
            step_scale(&mut self.tuned.given_x, context);
        }
        let (model, state, rng) = (context.model, &mut *context.state, &mut *context.rng);
        let Some(blur) = model.operator_at(&state.variances).downcast() else { return Ok(()) };
        self.stationary.see_through(blur);
        self.basis.forward(state.signal.values(), &mut self.deviations);
        if context.warmup.is_some() {
            self.fit(model, state);
        }
        let mut log_density =
            self.condition(model, state, 0.0) + log_posterior(model, state, &state.signal, 0.0);
        let Stationary { means, spreads, .. } = &self.stationary;
        for ((deviation, mean), spread) in self.deviations.iter_mut().zip(means).zip(spreads) {
            *deviation = (*deviation - mean) / spread;
        }

        if context.warmup.is_some() && context.sweep.is_multiple_of(MEASURE_EVERY) {
            let mut curvature = self.tuned.curvature.clone();
            curvature.observe(|change| {
                self.propose(model, state, change).map_or(f64::NAN, |to| to.log_density - log_density)
            });
            self.tuned.curvature = curvature;
        }
        let directions = self.tuned.curvature.directions();
        for k in (0..TRIES).flat_map(|_| 0..directions.ncols()) {
            let change = self.tuned.steps[k].draw(rng) * directions.column(k);
            let accepted = self.propose(model, state, change.as_slice()).filter(|to| {
                model.leading().constraint().allows(&self.proposal.x)
                    && accepts(to.log_density - log_density, rng)
            });
            self.tuned.steps[k].tune(accepted.is_some(), context.warmup);
            if let Some(Proposal { operator, growth, log_volume, .. }) = accepted {
                std::mem::swap(&mut state.signal, &mut self.proposal);
                state.variances.operator = operator;
                grow_scale(model, state, growth);
                log_density = log_volume + log_posterior(model, state, &state.signal, 0.0);
            }
        }
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.tuned)
    }
}
