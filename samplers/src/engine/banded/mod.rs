//! The engine for long signals under a short kernel, and the sweeps that it plans.

mod band;
mod covariance;
pub(crate) mod excursion;
mod kalman;
pub(crate) mod kalman_sweep;
pub(crate) mod sequential;
pub(crate) mod solver;
pub(crate) mod tiling;
pub(crate) mod windows;

use std::sync::Arc;

use self::excursion::Excursion;
use self::kalman_sweep::KalmanSweep;
use self::sequential::SequentialDraw;
use self::solver::BandedEngine;
use self::tiling::{Window, tilings};
use self::windows::Windows;
use super::limits::{band_width, fits_band, require_short_signal, too_large_to_constrain};
use super::method::{Method, Suitability};
use super::plan::{Plan, Warmup};
use crate::error::Result;
use crate::gaussian::Gaussian;
use crate::model::{LinearProblem, Model};
use crate::moves::conjugate::{DrawLatents, DrawSignal};
use crate::moves::every::Every;
use crate::moves::hamiltonian::Hamiltonian;
use crate::moves::rescale::{Rescale, Target};
use crate::moves::sweep::Steps;
use crate::moves::{Moves, listed};

/// Under a kernel no longer than this, x can follow the noise, and so holds σ² back.
const SHARP_WIDTH: usize = 8;
/// A global draw costs the square of the length of the kernel. It waits one more sweep for each so much of that.
const GLOBAL_DRAW_COST: usize = 1200;
/// The most sweeps from one global draw to the next.
const LONGEST_PERIOD: usize = 16;

pub(crate) struct BandedMethod;

impl Method for BandedMethod {
    fn name(&self) -> &'static str {
        "banded"
    }

    fn suitability(&self, model: &Model) -> Result<Suitability> {
        LinearProblem::admit(model)?;
        Ok(match band_width(model) {
            None => Suitability::No,
            Some(width) if fits_band(model, width) => Suitability::Good,
            Some(_) => Suitability::IfNamed,
        })
    }

    fn matrix_values(&self, model: &Model, workspaces: usize) -> usize {
        band_width(model).map_or(0, |width| model.unknowns() * (width + workspaces * (width + width.min(32))))
    }

    fn solver(&self, model: &Model) -> Result<Option<Box<dyn Gaussian>>> {
        Ok(Some(Box::new(BandedEngine::new(&LinearProblem::of(model)?)?)))
    }

    fn plan(&self, model: &Arc<Model>, plain: bool) -> Result<Option<Plan>> {
        let banded = set_up(model)?;
        let unblurred = is_unblurred(model, &banded) && model.likelihood().autoregression().is_none();
        let windowed = !plain && model.leading().prior().is_local() && !unblurred;
        let tilings = windowed.then(|| tilings(&banded.problem, &banded.line)).flatten();
        plan(model, banded, plain, tilings.map(Arc::new)).map(Some)
    }

    fn constrained_plan(&self, model: &Arc<Model>, plain: bool) -> Result<Option<Plan>> {
        require_short_signal(model)?;
        if !model.operator_family().parameters().is_empty() {
            return Err(too_large_to_constrain(model));
        }
        let banded = set_up(model)?;
        let planned =
            Plan::with_conditionals(model, banded, Warmup::on_a_line(model, plain), move |model, banded| {
                listed(Some(Hamiltonian::new(model, banded, &banded.line, plain))).into()
            });
        planned.map(Some)
    }
}

fn set_up(model: &Model) -> Result<Arc<BandedEngine>> {
    Ok(Arc::new(BandedEngine::new(&LinearProblem::of(model)?)?))
}

fn rescale(model: &Model, banded: &BandedEngine) -> Moves<BandedEngine> {
    listed(Rescale::new(banded, Target::held_by_signal(model, banded.width() <= SHARP_WIDTH)))
}

fn is_unblurred(model: &Model, banded: &BandedEngine) -> bool {
    banded.width() <= 1 && model.operator_family().parameters().is_empty()
}

fn plan(
    model: &Arc<Model>,
    banded: Arc<BandedEngine>,
    plain: bool,
    tilings: Option<Arc<Vec<Vec<Window>>>>,
) -> Result<Plan> {
    let kept = tilings.clone();
    let planned = Plan::collapsed(model, banded, plain, move |model, banded| {
        // Whitening is a blur too.
        let moves = |unblurred: bool| match &tilings {
            Some(tilings) if !unblurred => window_moves(model, banded, tilings),
            _ => global_moves(model, banded, unblurred),
        };
        Steps::by_noise(model, || moves(is_unblurred(model, banded)), || moves(false))
    })?;
    Ok(planned.reusable(move |model| plan(model, set_up(model)?, plain, kept.clone())))
}

/// Moves that each take in the whole signal.
fn global_moves(model: &Model, banded: &BandedEngine, unblurred: bool) -> Moves<BandedEngine> {
    let (mut moves, local) = (rescale(model, banded), model.leading().prior().is_local());
    let unblurred_order = unblurred.then(|| banded.line.order());
    match unblurred_order {
        _ if !local => moves.push(Box::new(DrawSignal)),
        Some(1) => {
            moves.insert(0, Box::new(KalmanSweep::<1>::default()));
            moves.push(Box::new(DrawSignal));
            if let Some(excursion) = Excursion::new(model, banded) {
                moves.extend([Box::new(excursion) as _, Box::new(DrawLatents::default()) as _]);
            }
        }
        Some(2) => {
            moves.insert(0, Box::new(KalmanSweep::<2>::default()));
            moves.push(Box::new(DrawSignal));
        }
        _ => moves.push(Box::new(SequentialDraw)),
    }
    moves
}

/// Windows, after a global draw that can change x where they keep it fixed.
fn window_moves(
    model: &Model,
    banded: &BandedEngine,
    tilings: &Arc<Vec<Vec<Window>>>,
) -> Moves<BandedEngine> {
    let mut moves = rescale(model, banded);
    // A rescale pays for the factorisation, and must be followed by a draw. Without one, the draw can wait.
    let period = if moves.is_empty() { 1 + banded.width().pow(2) / GLOBAL_DRAW_COST } else { 1 };
    moves.push(Box::new(Every { period: period.min(LONGEST_PERIOD), step: SequentialDraw }));
    moves.push(Box::new(Windows::new(tilings.clone())));
    moves
}
