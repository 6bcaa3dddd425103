//! The engine for any operator on up to a few thousand unknowns along a line, and the sweeps that it plans.

pub(crate) mod collapsed;
pub(crate) mod coupling;
mod covariance;
mod diagonal_draws;
pub(crate) mod linearised;
pub(crate) mod solver;
pub(crate) mod surrogate;
pub(crate) mod transfer;

use std::sync::Arc;

use self::collapsed::CollapsedVariances;
use self::coupling::{CoupledRescale, CoupledVariances};
use self::diagonal_draws::{DiagonalDraws, Svd};
use self::linearised::Linearised;
use self::solver::Dense;
use self::surrogate::SurrogateTransition;
use self::transfer::Transfer;
use super::limits::{band_width, dense_is_faster, fits_band, fits_dense, require_short_signal};
use super::method::{Method, Suitability};
use super::plan::{Plan, Warmup, by_evidence};
use crate::error::Result;
use crate::gaussian::Gaussian;
use crate::model::{IncrementLaw, LinearProblem, Model, Variances};
use crate::moves::conjugate::{DrawSignal, variances_given_signal};
use crate::moves::correlation::DrawCorrelation;
use crate::moves::hamiltonian::Hamiltonian;
use crate::moves::rescale::{Rescale, Target};
use crate::moves::sweep::Steps;
use crate::moves::{Moves, listed};

/// Draws under a fixed or shared prior are nearly independent, so warm-up only tunes a few slice widths.
const DIAGONAL_WARMUP: Warmup = Warmup { sweeps: 64, thins: false };
/// So many rounds of coupled moves take about as long as one Hamiltonian path.
const COUPLED_ROUNDS: usize = 2;

pub(crate) struct DenseMethod;

impl Method for DenseMethod {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn suitability(&self, model: &Model) -> Result<Suitability> {
        LinearProblem::admit(model)?;
        let band = band_width(model).filter(|&width| fits_band(model, width));
        Ok(match model.leading().transform().line() {
            None => Suitability::No,
            Some(_) if fits_dense(model) && band.is_none_or(|width| dense_is_faster(model, width)) => {
                Suitability::Best
            }
            Some(_) => Suitability::IfNamed,
        })
    }

    fn matrix_values(&self, model: &Model, workspaces: usize) -> usize {
        let (m, n) = (model.data().len(), model.unknowns());
        // The rank is not known yet, and under a blur it is far below this.
        2 * m * n + workspaces * m.min(n) * n
    }

    fn solver(&self, model: &Model) -> Result<Option<Box<dyn Gaussian>>> {
        Ok(Some(Box::new(Dense::new(&LinearProblem::of(model)?)?)))
    }

    fn plan(&self, model: &Arc<Model>, plain: bool) -> Result<Option<Plan>> {
        plan(model, Dense::new(&LinearProblem::of(model)?)?, plain, None).map(Some)
    }

    fn constrained_plan(&self, model: &Arc<Model>, plain: bool) -> Result<Option<Plan>> {
        require_short_signal(model)?;
        truncated_plan(model, Dense::new(&LinearProblem::of(model)?)?, plain).map(Some)
    }
}

/// `svd` is that of an earlier model with the same design.
fn plan(model: &Arc<Model>, mut dense: Dense, plain: bool, mut svd: Option<Arc<Svd>>) -> Result<Plan> {
    let given_correlation = model.likelihood().autoregression().is_some_and(|process| !process.is_learned());
    if given_correlation && model.has_fixed_design() {
        // The whitened design then never changes, so all chains share it, and its SVD.
        dense.reweigh(&Variances::uniform(model, 1.0, 1.0))?;
    }
    let (prior, dense) = (model.leading().prior(), Arc::new(dense));
    let earlier = dense.clone();
    prior.require_seen(dense.directions_seen())?;
    let fixed = model.has_fixed_design();
    let planned = if !plain && !prior.is_local() && fixed && dense.line.count() > 0 {
        let fresh = Svd::new(&dense, prior, svd.as_ref())?;
        let svd = svd.insert(fresh).clone();
        let warmup = if model.likelihood().learns_correlation() {
            Warmup::on_a_line(model, false)
        } else {
            DIAGONAL_WARMUP
        };
        Plan::new(model, dense, warmup, move |model, dense| {
            let correlated =
                || moves(model, dense, false).into_iter().chain(variances_given_signal(model)).collect();
            let diagonal = || listed(Some(DiagonalDraws::new(dense, svd.clone())));
            if given_correlation {
                return diagonal().into();
            }
            Steps::by_noise(model, diagonal, correlated)
                .then(listed(DrawCorrelation::new(model)))
                .then(by_evidence(model, false))
        })?
    } else {
        Plan::collapsed(model, dense, plain, move |model, dense| {
            Steps::by_noise(model, || moves(model, dense, fixed), || moves(model, dense, false))
        })?
    };
    Ok(planned.reusable(move |model| {
        plan(model, earlier.with_data(&LinearProblem::of(model)?), plain, svd.clone())
    }))
}

/// A surrogate is the leading rows of one B, and so needs a design that is `fixed` from sweep to sweep.
fn moves(model: &Model, dense: &Dense, fixed: bool) -> Moves<Dense> {
    let (prior, sharp) = (model.leading().prior(), 2 * dense.design.loadings.rank() > dense.problem.observed);
    let rescale = Rescale::new(dense, Target::held_by_signal(model, sharp));
    let mut moves: Moves<Dense> = Vec::new();
    if prior.is_local() && fixed {
        moves.push(Box::new(SurrogateTransition::new(dense, rescale)));
        if let Some(IncrementLaw::Laplace { .. }) = prior.increment_law(1.0) {
            moves.push(Box::new(Transfer::default()));
        }
    } else {
        moves.extend(listed(rescale));
        moves.push(if prior.is_local() {
            Box::new(CollapsedVariances::default())
        } else {
            Box::new(DrawSignal)
        });
    }
    moves
}

fn truncated_plan(model: &Arc<Model>, dense: Dense, plain: bool) -> Result<Plan> {
    model.leading().prior().require_seen(dense.directions_seen())?;
    let dense = Arc::new(dense);
    let earlier = dense.clone();
    let planned =
        Plan::with_conditionals(model, dense, Warmup::on_a_line(model, plain), move |model, dense| {
            match model.operator_family().parameters() {
                [] if plain => listed(Some(Hamiltonian::new(model, dense, &dense.line, true))),
                [] => truncated_moves(model, dense),
                _ => listed(Some(Linearised::new(truncated_moves))),
            }
            .into()
        })?;
    Ok(planned
        .reusable(move |model| truncated_plan(model, earlier.with_data(&LinearProblem::of(model)?), plain)))
}

pub(crate) fn truncated_moves(model: &Model, dense: &Dense) -> Moves<Dense> {
    let prior = model.leading().prior();
    let mut moves: Moves<Dense> = vec![Box::new(Hamiltonian::new(model, dense, &dense.line, false))];
    for _ in (0..COUPLED_ROUNDS).filter(|_| prior.is_local()) {
        if prior.learns_scale() {
            moves.push(Box::new(CoupledRescale::new(model, dense)));
        }
        moves.push(Box::new(CoupledVariances::new(model, dense)));
    }
    moves
}
