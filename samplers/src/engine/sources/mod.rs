//! The engine for positive spikes and peaks, on a line or in an image, over any background, and the sweep that it plans.
//!
//! Their sizes cannot be integrated out, as the stacked engine's are. So each proposal draws those of the few sources
//! that it affects, against a running residual, at the cost of their length. The background is integrated out.

mod anneal;
mod background;
mod basis;
mod exchange;
mod flips;
mod leapfrog;
mod normal;
mod operator;
mod patch;
mod poisson;
mod reduced;
mod residual;
mod scene;
mod shapes;
mod sight;
mod solver;
pub(crate) mod step;
mod table;

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use self::basis::Basis;
use self::solver::GivenPlaces;
use self::step::{MoveSources, Setup};
use super::method::{Method, Suitability};
use super::plan::{Plan, Warmup, disperse_operator};
use super::stacked::solver::Stacked;
use super::stacked::{StackedMethod, admit_operator};
use crate::error::{Result, Unsupported};
use crate::gaussian::Gaussian;
use crate::model::{Component, Law, Model, Role, Scale, State};
use crate::moves::conjugate::variances_given_signal;
use crate::moves::correlation::DrawCorrelation;
use crate::moves::sweep::Sweep;
use crate::moves::{Moves, listed, readings};
use crate::operator::ImageBlur;
use crate::stream::Stream;

const WARMUP: usize = 400;
/// The standard deviation with which each log scale is scattered at a chain's start.
const SCATTER: f64 = 1.0;
/// About how many of a surface's B-splines cover each pixel, once they are blurred.
const SPLINES_AT_A_PIXEL: usize = 16;

pub(crate) struct SourcesMethod;

fn is_image(model: &Model) -> bool {
    model.operator().downcast::<ImageBlur>().is_some()
}

/// Fails unless x is made of sources, and the rest is a background that is not sparse. A line may also have wild points.
/// An image has only spikes, and under a known blur its x may also have a smooth part.
pub(crate) fn admit_sources(model: &Model) -> Result<()> {
    let is_student = |law: &Law| matches!(law, Law::InverseGamma { .. });
    let suits = |component: &Component| match (component.prior().sparsity(), component.surface()) {
        (Some(_), _) => {
            component.features().is_some_and(|features| features.order() == 0)
                && component.prior().hyperprior().is_some_and(|slab| is_student(&slab.law))
                && (!is_image(model) || component.role() == Role::Signal && component.marks() == 0)
        }
        (None, Some(_)) => {
            is_image(model)
                && (component.role() != Role::Signal || model.operator_family().parameters().is_empty())
        }
        (None, None) => component.role() == Role::Background && component.is_free_sum(),
    };
    let is_white = !is_image(model) || model.likelihood().autoregression().is_none();
    if is_white && model.components().iter().all(suits) {
        Basis::admit(model)
    } else {
        Err(Unsupported::Sources.into())
    }
}

/// Given the variances, and so the sources' places and shapes, those of a line are features like any others.
fn solver(model: &Arc<Model>, basis: impl FnOnce() -> Arc<Basis>) -> Result<Box<dyn Gaussian>> {
    Ok(if is_image(model) {
        Box::new(GivenPlaces::new(model, basis()))
    } else {
        Box::new(Stacked::new(model, None)?)
    })
}

impl Method for SourcesMethod {
    fn name(&self) -> &'static str {
        "sources"
    }

    fn suitability(&self, model: &Model) -> Result<Suitability> {
        if !model.has_sources() {
            return Ok(Suitability::No);
        }
        admit_sources(model)?;
        if is_image(model) { Ok(()) } else { admit_operator(model) }.map(|()| Suitability::Best)
    }

    fn matrix_values(&self, model: &Model, workspaces: usize) -> usize {
        match is_image(model) {
            true => (1 + workspaces) * SPLINES_AT_A_PIXEL * model.data().len(),
            false => StackedMethod.matrix_values(model, workspaces),
        }
    }

    fn solver(&self, model: &Model) -> Result<Option<Box<dyn Gaussian>>> {
        solver(&Arc::new(model.clone()), || Arc::new(Basis::new(model))).map(Some)
    }

    /// Given x, a θ of 0 stays 0. So a `plain` sweep is the same.
    fn plan(&self, model: &Arc<Model>, plain: bool) -> Result<Option<Plan>> {
        let (setup, of_start, model) = (Arc::new(Setup::new(model)), model.clone(), model.clone());
        Ok(Some(Plan {
            gaussian: Some(solver(&model, || setup.basis.clone())?.into()),
            warmup: Warmup { sweeps: WARMUP, thins: !plain },
            threshold: 1.0,
            start: Box::new(move |rng| first_state(&of_start, rng)),
            sweep: Box::new(move || {
                let sources = MoveSources::with_setup(&model, setup.clone());
                let moves = listed(Some(sources)).into_iter().chain(given_sources(&model));
                Sweep::checked(&model, (), moves.collect())
            }),
            reuse: None,
        }))
    }

    fn constrained_plan(&self, model: &Arc<Model>, plain: bool) -> Result<Option<Plan>> {
        self.plan(model, plain)
    }
}

fn given_sources(model: &Model) -> Moves<()> {
    let of_noise = listed(DrawCorrelation::new(model)).into_iter().chain(readings::moves_given_signal(model));
    variances_given_signal(model).into_iter().chain(of_noise).collect()
}

/// No sources yet, and each scale about the middle of its range.
fn first_state(model: &Model, rng: &mut Stream) -> State {
    let mut state = State::new(model);
    state.variances.noise.variance = model.likelihood().variance().estimate_given(0.0, 0.0);
    for (index, component) in model.components().iter().enumerate() {
        if let Some(scale @ Scale::LogUniform { low, high }) =
            component.prior().hyperprior().map(|prior| prior.scale)
        {
            let (share, scatter) =
                (state.component_mut(model, index), SCATTER * rng.sample::<f64, _>(StandardNormal));
            *share.theta_scale = scale.nearest(low.sqrt() * high.sqrt() * scatter.exp());
            share
                .theta
                .iter_mut()
                .filter(|theta| **theta > 0.0)
                .for_each(|theta| *theta = *share.theta_scale);
        }
    }
    disperse_operator(model, &mut state, rng);
    state
}
