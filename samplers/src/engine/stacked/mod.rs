//! The engine for a line with several components, all integrated out together, and the sweep that it plans.
//!
//! Its cost follows the number of knots and events, and grows in proportion to the length of the signal.

mod design;
pub(crate) mod events;
mod filter;
mod regression;
mod responses;
pub(crate) mod scales;
pub(crate) mod solver;
mod starts;
#[cfg(test)]
mod tests;
mod window;

use std::sync::Arc;

pub use self::design::takes_operator;
pub(crate) use self::design::{admit_components, admit_operator, as_band};
use self::events::Events;
use self::scales::{DrawAndStretch, RescaleComponent};
use self::solver::Stacked;
pub(crate) use self::starts::Phase;
use self::starts::{Pilot, TryStarts};
use super::method::{Method, Suitability};
use super::plan::{Plan, Warmup};
use crate::error::Result;
use crate::gaussian::Gaussian;
use crate::model::Model;
use crate::moves::conjugate::{DrawSignal, given_signal};
use crate::moves::noise::MoveNoise;
use crate::moves::operator::MoveOperator;
use crate::moves::sweep::Sweep;
use crate::moves::{Moves, listed};
use crate::operator::Banded;

/// Half of it goes on trying starts.
const WARMUP: usize = 480;
/// About the numbers that one workspace holds for each datum: two passes, and their messages.
const VALUES_IN_A_ROW: usize = 200;

pub(crate) struct StackedMethod;

impl Method for StackedMethod {
    fn name(&self) -> &'static str {
        "stacked"
    }

    fn suitability(&self, model: &Model) -> Result<Suitability> {
        if model.leading().features().is_none() || model.has_sources() {
            return Ok(Suitability::No);
        }
        admit_components(model).and_then(|()| admit_operator(model)).map(|()| Suitability::Best)
    }

    fn matrix_values(&self, model: &Model, workspaces: usize) -> usize {
        let m = model.data().len();
        // A band's rows are mostly alike, and then stored once.
        let tables =
            if model.operator().downcast::<Banded>().is_some() { 0 } else { 6 * m * model.unknowns() };
        tables + workspaces * m * VALUES_IN_A_ROW
    }

    fn solver(&self, model: &Model) -> Result<Option<Box<dyn Gaussian>>> {
        Ok(Some(Box::new(Stacked::new(&Arc::new(model.clone()), None)?)))
    }

    /// Given x, a θ of 0 stays 0. So even a `plain` sweep moves the events.
    fn plan(&self, model: &Arc<Model>, plain: bool) -> Result<Option<Plan>> {
        for component in model.components() {
            component
                .prior()
                .require_seen(component.transform().rank().min(model.likelihood().observed()))?;
        }
        let mut stacked = Stacked::new(model, None)?;
        let pilot = Arc::new(Pilot::new(&mut stacked)?);
        let (of_start, model, starts) = (model.clone(), model.clone(), pilot.clone());
        Ok(Some(Plan {
            gaussian: Some(Arc::new(stacked.clone())),
            warmup: Warmup { sweeps: if model.closed_form().is_some() { 0 } else { WARMUP }, thins: !plain },
            threshold: 1.0,
            start: Box::new(move |rng| starts.first_state(&of_start, rng)),
            sweep: Box::new(move || {
                let mut moves: Moves<Stacked> = vec![Box::new(TryStarts::new(pilot.clone()))];
                moves.extend(collapsed_moves(&stacked, &pilot, plain));
                moves.push(if plain { Box::new(DrawSignal) } else { Box::<DrawAndStretch>::default() });
                moves.extend(given_signal(&model));
                Sweep::checked(&model, stacked.clone(), moves)
            }),
            reuse: None,
        }))
    }
}

fn collapsed_moves(stacked: &Stacked, pilot: &Pilot, plain: bool) -> Moves<Stacked> {
    let mut moves: Moves<Stacked> = Vec::new();
    if let Some(mut events) = Events::new(stacked, None) {
        events.crests = pilot.crests.clone();
        moves.push(Box::new(events));
    }
    if !plain {
        moves.extend(RescaleComponent::all(&stacked.model).map(|rescale| Box::new(rescale) as _));
        moves.extend(listed(MoveNoise::new(&stacked.model)));
    }
    moves.extend(listed(MoveOperator::new(&stacked.model)));
    moves
}
