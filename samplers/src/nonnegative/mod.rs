//! The constraint `x ≥ 0`, which truncates the joint law of x and θ.
//!
//! Every conditional given x therefore stands, θ₀'s too: the truncated region is a cone, so its prior mass does not
//! depend on θ₀. What changes is the draw of x, and any move that integrates x out.

mod active_set;
mod billiard;
mod coupling;
mod fit;
mod frame;
mod hamiltonian;
mod mode;
mod path;
mod prior;
mod stretch;

pub(crate) use coupling::Coupling;
pub use mode::Mode;
pub(crate) use prior::DrawTruncatedPrior;

use self::coupling::{CoupledCollapse, CoupledRescale};
use self::hamiltonian::Hamiltonian;
use crate::gaussian::DENSE_LIMITS;
use crate::gaussian::dense::Dense;
use crate::model::{Increments, Line, Model, Prior};
use crate::sweeps::Moves;
use crate::{Engine, Error, Result};

/// The engine that the constraint calls for, if any. Images have moves of their own, pixel by pixel.
pub(crate) fn engine(model: &Model) -> Result<Option<Engine>> {
    match &model.increments {
        Increments::Line(line) if model.nonnegative => match require_tractable(model) {
            Ok(_) => Ok(Some(Engine::Dense)),
            Err(refusal) if line.order() > 0 => Err(refusal),
            Err(_) => Ok(None),
        },
        _ => Ok(None),
    }
}

/// The moves that stand in for a draw of x. A `plain` sweep leaves every θ to its conditional.
pub(crate) fn moves(dense: &Dense, plain: bool) -> Moves<Dense> {
    let mut moves: Moves<Dense> = vec![Box::new(Hamiltonian::new(dense, plain))];
    if let (Prior::Local(hyperprior), false) = (&dense.model.prior, plain) {
        for _ in 0..2 {
            if hyperprior.scale.is_learned() {
                moves.push(Box::new(CoupledRescale::new(dense)));
            }
            moves.push(Box::new(CoupledCollapse::default()));
        }
    }
    moves
}

/// The model's increments, or the reason that it cannot be held to `x ≥ 0`.
pub(crate) fn require_tractable(model: &Model) -> Result<&Line> {
    let (m, n) = (model.data.len(), model.unknowns());
    let (most_unknowns, most_entries) = DENSE_LIMITS;
    let refusal =
        |cause: String| Err(Error::Invalid(format!("prior.nonnegative {cause}, or remove the constraint")));
    match &model.increments {
        _ if n > most_unknowns => refusal(format!(
            "needs the covariance of all unknowns, and so takes at most {most_unknowns}, not {n}; \
             crop the data, use a coarser grid"
        )),
        _ if m * n > most_entries => refusal(format!(
            "takes an operator of at most {most_entries} entries, not {m} × {n}; crop the data, use a coarser grid"
        )),
        Increments::Lattice(_) => refusal(
            "has no mode or prior draws under differences between pixels; use `sample`, set prior.order = 0"
                .into(),
        ),
        Increments::Line(line) => Ok(line),
    }
}

/// Whether no value is negative or NaN.
fn is_feasible(x: &[f64]) -> bool {
    x.iter().fold(true, |all, &x| all & (x >= 0.0))
}
