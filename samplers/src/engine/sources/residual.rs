//! What the sources leave of the data, with the background integrated out.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::anneal::{cooled, stiffest};
use super::background::Background;
use super::basis::Basis;
use super::patch::Patch;
use crate::error::Result;
use crate::model::{Model, Signal, State, Whitening};
use crate::moves::Context;
use crate::moves::evidence::{rescalable, rescale};
use crate::moves::metropolis::{StepSize, accepts};
use crate::operator::ImageBlur;
use crate::simd::{add_scaled, dot};
use crate::stream::Stream;

/// The steps in a sweep for each scale of the background. The last is a leap of this size in its logarithm.
const SCALE_STEPS: (usize, f64) = (3, 5.0);

/// What the whitened data see of something, and [what of that](Background::coupling) the background can explain.
#[derive(Clone, Default)]
pub(super) struct Column {
    pub whitened: Patch,
    coupling: Vec<f64>,
    /// Its product with itself.
    pub square: f64,
}

impl Column {
    #[inline]
    pub fn dot(&self, other: &Self) -> f64 {
        self.whitened.dot(&other.whitened) - dot(&self.coupling, &other.coupling)
    }
}

#[derive(Clone)]
pub(super) struct Residual {
    whitening: Arc<Whitening>,
    width: usize,
    /// `None` once it has been drawn.
    background: Option<Arc<Background>>,
    /// Its square is not kept.
    column: Column,
    pub noise_variance: f64,
}

impl Residual {
    /// `prepare` factorises the background.
    pub fn new(
        basis: Arc<Basis>,
        model: &Model,
        state: &mut State,
        prepare: impl FnOnce(&mut Background, &mut State),
    ) -> Result<Self> {
        let (mut whitening, mut raw, width) =
            (Whitening::default(), vec![0.0; model.data().len()], basis.width);
        model.likelihood().given(&state.variances.noise).whitening(&mut whitening);
        model.residuals(&state.signal, &state.variances, &mut raw);
        let mut whitened = Patch::whole(raw, width).whitened(&whitening, width);
        let mut background = Background::new(basis, model, state, &whitening, &whitened)?;
        prepare(&mut background, state);
        background.centre(&mut whitened);
        Ok(Self {
            whitening: Arc::new(whitening),
            width,
            column: Column { whitened, coupling: vec![0.0; background.size()], square: f64::NAN },
            background: Some(Arc::new(background)),
            noise_variance: state.variances.noise.variance,
        })
    }

    /// On the way it moves the background's scales, by steps of these `sizes`. An image's background is then drawn and
    /// held: it may have bounds, and a point of light hardly moves it.
    pub fn moved(basis: Arc<Basis>, context: &mut Context, sizes: &mut [StepSize]) -> Result<Self> {
        let Context { model, state, rng, warmup, .. } = context;
        let mut deviation = Vec::new();
        let mut residual = Self::new(basis, model, state, |background, state| {
            deviation = move_scales(background, model, state, (sizes, *warmup), rng);
        })?;
        if let Some(background) =
            residual.background.take_if(|_| model.operator().downcast::<ImageBlur>().is_some())
        {
            background.redraw(&mut deviation, residual.noise_variance.sqrt(), rng);
            background.settle(deviation, model, &mut state.signal, &mut residual.column.whitened);
            residual.column.coupling.clear();
        }
        Ok(residual)
    }

    /// Of a term that is added to the data.
    pub fn column(&self, term: &Patch) -> Column {
        let whitened = term.whitened(&self.whitening, self.width);
        let coupling =
            self.background.as_ref().map_or(Vec::new(), |background| background.coupling(&whitened));
        let column = Column { coupling, whitened, square: 0.0 };
        Column { square: column.dot(&column).max(0.0), ..column }
    }

    #[inline]
    pub fn dot(&self, column: &Column) -> f64 {
        self.column.dot(column)
    }

    /// Adds this `size` of a column to the fit.
    pub fn explain(&mut self, column: &Column, size: f64) {
        self.column.whitened.add(-size, &column.whitened);
        add_scaled(&mut self.column.coupling, -size, &column.coupling);
    }

    /// The same, and returns the gain in the log-likelihood.
    pub fn gain(&mut self, column: &Column, size: f64) -> f64 {
        let gain = size * (self.dot(column) - 0.5 * size * column.square) / self.noise_variance;
        self.explain(column, size);
        gain
    }

    /// Gives `signal` a draw of the background, or without `rng` its mean, and the sum of squares that is then left.
    pub fn finish(self, model: &Model, signal: &mut Signal, rng: Option<&mut Stream>) {
        let (Column { mut whitened, mut coupling, .. }, noise_sd) = (self.column, self.noise_variance.sqrt());
        if let Some(rng) = rng {
            coupling.iter_mut().for_each(|entry| *entry += noise_sd * rng.sample::<f64, _>(StandardNormal));
        }
        if let Some(background) = self.background {
            background.settle(coupling, model, signal, &mut whitened);
        }
        signal.squared_residual = dot(whitened.values(), whitened.values());
    }
}

/// Leaves the background factorised for the scales that it ends with. It keeps its deviation from the mean, which is
/// returned, and so a step is judged by the evidence and the bounds alone.
fn move_scales(
    background: &mut Background,
    model: &Model,
    state: &mut State,
    (sizes, warmup): (&mut [StepSize], Option<f64>),
    rng: &mut Stream,
) -> Vec<f64> {
    let (mut current, mut is_factorised) = (background.factorise(model, state), true);
    let deviation = background.deviation();
    for (index, size) in rescalable(model).zip(sizes) {
        for step in 1..=SCALE_STEPS.0 {
            let leaps = step == SCALE_STEPS.0;
            let shift =
                if leaps { SCALE_STEPS.1 * rng.sample::<f64, _>(StandardNormal) } else { size.draw(rng) };
            let share = state.component(model, index);
            let (theta, scale) = (share.theta.to_vec(), *share.theta_scale);
            let log_ratio = rescale(model, state, index, shift);
            let next = if log_ratio.is_finite() { background.factorise(model, state) } else { f64::NAN };
            is_factorised = accepts(next - current + log_ratio, rng) && background.allows(&deviation);
            if is_factorised {
                current = next;
            } else {
                let share = state.component_mut(model, index);
                share.theta.copy_from_slice(&theta);
                *share.theta_scale = scale;
            }
            size.tune(is_factorised, warmup.filter(|_| !leaps));
        }
        if cooled(warmup).is_some() {
            let (most, share) = (stiffest(model, state, index), state.component_mut(model, index));
            share.theta.iter_mut().for_each(|theta| *theta = theta.min(most));
            is_factorised = false;
        }
    }
    if !is_factorised {
        background.factorise(model, state);
    }
    deviation
}
