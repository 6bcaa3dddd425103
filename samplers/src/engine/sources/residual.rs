//! What the sources leave of the data, with the background integrated out.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rand::RngExt;
use rand_distr::StandardNormal;

use super::anneal::{cooled, stiffest};
use super::background::Background;
use super::basis::Basis;
use super::leapfrog::{Landscape, Leapfrog};
use super::patch::Patch;
use super::poisson::Excess;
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
    repeated: OnceLock<Patch>,
    /// `None` once it has been drawn.
    background: Option<Arc<Background>>,
    /// Its square is not kept.
    column: Column,
    /// Under the Poisson law, for which the background is always drawn.
    excess: Option<Arc<Excess>>,
    pub noise_variance: f64,
}

impl Residual {
    /// `prepare` factorises the background.
    pub fn new(
        basis: Arc<Basis>,
        model: &Model,
        state: &mut State,
        prepare: impl FnOnce(&mut Background, &mut State, &Patch),
    ) -> Result<Self> {
        let (mut whitening, mut raw, width) =
            (Whitening::default(), vec![0.0; model.data().len()], basis.width);
        model.likelihood().given(&state.variances.noise).whitening(&mut whitening);
        model.residuals(&state.signal, &state.variances, &mut raw);
        let mut whitened = Patch::whole(raw, width).whitened(&whitening, width);
        let mut background = Background::new(basis, model, state, &whitening, &whitened)?;
        prepare(&mut background, state, &whitened);
        background.centre(&mut whitened);
        Ok(Self {
            whitening: Arc::new(whitening),
            width,
            repeated: OnceLock::new(),
            column: Column { whitened, coupling: vec![0.0; background.size()], square: f64::NAN },
            background: Some(Arc::new(background)),
            excess: None,
            noise_variance: state.variances.noise.variance,
        })
    }

    /// On the way it moves the background's scales, by steps of these `sizes`. An image's background is then drawn and
    /// held: it may have bounds, and a point of light hardly moves it. So is any under the Poisson law.
    pub fn moved(
        basis: Arc<Basis>,
        excess: Option<Arc<Excess>>,
        context: &mut Context,
        (sizes, leapfrog): (&mut [StepSize], &mut Leapfrog),
    ) -> Result<Self> {
        let Context { model, state, rng, warmup, .. } = context;
        let mut deviation = Vec::new();
        let mut residual = Self::new(basis, model, state, |background, state, residuals| {
            let counted = excess.as_deref().map(|excess| (excess, residuals));
            deviation = move_scales(background, counted, model, state, (sizes, *warmup), rng);
        })?;
        let is_held = excess.is_some() || model.operator().downcast::<ImageBlur>().is_some();
        if let Some(background) = residual.background.take_if(|_| is_held) {
            let noise_sd = residual.noise_variance.sqrt();
            match &excess {
                Some(_) if deviation.is_empty() => {}
                Some(excess) => {
                    let landscape = Landscape {
                        background: &background,
                        residuals: &residual.column.whitened,
                        excess,
                        noise_sd,
                    };
                    leapfrog.step(&landscape, &mut deviation, *warmup, rng);
                }
                None => background.redraw(&mut deviation, noise_sd, rng),
            }
            background.settle(deviation, model, &mut state.signal, &mut residual.column.whitened);
            residual.column.coupling.clear();
        }
        Ok(Self { excess, ..residual })
    }

    /// Of a term that is added to the data.
    pub fn column(&self, term: &Patch) -> Column {
        self.of_whitened(term.whitened(&self.whitening, self.width))
    }

    /// The same for a spike on a line. All that have a regular view, from some `rows`, are whitened only once.
    pub fn repeated_column(&self, rows: Option<Range<usize>>, term: impl FnOnce() -> Patch) -> Column {
        let Some(rows) = rows.filter(|rows| self.whitening.is_stationary_over(rows)) else {
            return self.column(&term());
        };
        let shape = self.repeated.get_or_init(|| term().whitened(&self.whitening, self.width));
        self.of_whitened(shape.starting_at(rows.start))
    }

    fn of_whitened(&self, whitened: Patch) -> Column {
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
        let before = self.excess_under([column].into_iter());
        self.explain(column, size);
        gain + self.excess_under([column].into_iter()) - before
    }

    /// How much more the Poisson law would gain than its stand-in, if these sizes of columns were added to the fit.
    pub fn excess_gain<'a>(&mut self, changes: impl Iterator<Item = (&'a Column, f64)> + Clone) -> f64 {
        if self.excess.is_none() {
            return 0.0;
        }
        let columns = changes.clone().map(|change| change.0);
        let before = self.excess_under(columns.clone());
        changes.clone().for_each(|(column, size)| self.explain(column, size));
        let after = self.excess_under(columns);
        changes.for_each(|(column, size)| self.explain(column, -size));
        after - before
    }

    fn excess_under<'a>(&self, columns: impl Iterator<Item = &'a Column> + Clone) -> f64 {
        let patches = columns.map(|column| &column.whitened);
        self.excess
            .as_ref()
            .map_or(0.0, |excess| excess.under(&self.column.whitened, patches) / self.noise_variance)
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
/// returned, and so a step is judged by the evidence and the bounds, and by any excess at the residuals of what is `counted`.
fn move_scales(
    background: &mut Background,
    counted: Option<(&Excess, &Patch)>,
    model: &Model,
    state: &mut State,
    (sizes, warmup): (&mut [StepSize], Option<f64>),
    rng: &mut Stream,
) -> Vec<f64> {
    let (evidence, mut is_factorised) = (background.factorise(model, state), true);
    let (deviation, noise_variance) = (background.deviation(), state.variances.noise.variance);
    let excess = |background: &Background| {
        counted.map_or(0.0, |(excess, present)| {
            excess.total(&background.residuals_at(&deviation, present)) / noise_variance
        })
    };
    let mut current = evidence + excess(background);
    for (index, size) in rescalable(model).zip(sizes) {
        for step in 1..=SCALE_STEPS.0 {
            let leaps = step == SCALE_STEPS.0;
            let shift =
                if leaps { SCALE_STEPS.1 * rng.sample::<f64, _>(StandardNormal) } else { size.draw(rng) };
            let share = state.component(model, index);
            let (theta, scale) = (share.theta.to_vec(), *share.theta_scale);
            let log_ratio = rescale(model, state, index, shift);
            let next = if log_ratio.is_finite() {
                background.factorise(model, state) + excess(background)
            } else {
                f64::NAN
            };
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
