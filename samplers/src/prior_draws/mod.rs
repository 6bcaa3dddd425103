//! Draws from the prior, with any direction that has a flat prior pinned at 0.

mod components;
mod lattice;
mod line;
mod noise;
mod truncated;

use std::sync::Arc;

use self::components::DrawComponents;
use self::lattice::DrawLatticePrior;
use self::line::DrawPrior;
use self::noise::DrawPriorNoise;
use self::truncated::DrawTruncatedPrior;
use crate::engine::plan::{Plan, Warmup};
use crate::engine::sources::admit_sources;
use crate::engine::stacked::admit_components;
use crate::error::{Improper, Result, Unsupported};
use crate::model::{Constraint, LinearProblem, Model, State, Transform};
use crate::moves::Move;
use crate::moves::sweep::{AnySweep, Sweep};

/// Sweeps in which the chain on a lattice's local prior forgets its start. All other draws are independent.
const LATTICE_WARMUP: usize = 50;

/// Fails for a prior that cannot be drawn from, when a sweep is built or at its first step.
pub(crate) fn prior_plan(model: &Arc<Model>) -> Plan {
    let signal = model.leading();
    let is_chain = signal.transform().lattice().is_some() && signal.prior().is_local();
    let (of_start, of_sweep) = (model.clone(), model.clone());
    Plan {
        gaussian: None,
        warmup: Warmup { sweeps: if is_chain { LATTICE_WARMUP } else { 0 }, thins: false },
        threshold: 1.0,
        start: Box::new(move |_| State::new(&of_start)),
        sweep: Box::new(move || sweep(&of_sweep)),
        reuse: None,
    }
}

fn sweep(model: &Model) -> Result<Box<dyn AnySweep>> {
    if model.leading().features().is_some() {
        if model.has_sources() { admit_sources(model) } else { admit_components(model) }?;
        return with_noise(model, (), DrawComponents);
    }
    LinearProblem::admit(model)?;
    let signal = model.leading();
    match (signal.transform(), signal.constraint()) {
        (transform, _) if transform.count() == 0 => Err(Improper::NoPrior.into()),
        (Transform::Line(line), Constraint::None) => with_noise(model, (), DrawPrior(line.clone())),
        (Transform::Line(line), Constraint::NonNegative) => {
            with_noise(model, (), DrawTruncatedPrior(DrawPrior(line.clone())))
        }
        (Transform::Lattice(_), Constraint::None | Constraint::Rectified) => {
            signal.prior().require_proper_under(signal.transform())?;
            with_noise(model, DrawLatticePrior::engine(model)?, DrawLatticePrior::default())
        }
        (Transform::Lattice(_), _) => Err(Unsupported::ConstrainedImagePrior.into()),
        _ => Err(Unsupported::PriorOfTransform.into()),
    }
}

fn with_noise<G: Send + 'static>(
    model: &Model,
    gaussian: G,
    draw: impl Move<G> + 'static,
) -> Result<Box<dyn AnySweep>> {
    Sweep::checked(model, gaussian, vec![Box::new(draw), Box::new(DrawPriorNoise::default())])
}
