//! The list of engines, and the choice among them. Each solves the Gaussian problem of some structure, and plans
//! the sweep that suits it.

pub(crate) mod banded;
pub(crate) mod dense;
pub(crate) mod iterative;
pub(crate) mod limits;
pub(crate) mod method;
pub(crate) mod plan;
mod rivals;
pub(crate) mod sources;
pub(crate) mod spectral;
pub(crate) mod stacked;

use std::cmp::Reverse;
use std::sync::Arc;

use self::banded::BandedMethod;
use self::dense::DenseMethod;
use self::iterative::IterativeMethod;
use self::method::{Method, Suitability};
use self::plan::Plan;
use self::spectral::SpectralMethod;
use crate::error::{Result, Unsupported};
use crate::gaussian::Gaussian;
use crate::model::{Constraint, Model};

/// How the Gaussian posterior of x is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// A line under any operator of moderate size, cut to its numerical rank.
    Dense,
    /// A short kernel along a long signal, in linear time.
    Banded,
    /// An image whose blur and prior are diagonal in Fourier or cosine waves.
    Spectral,
    /// Any other image, and any large operator, by conjugate gradients.
    Iterative,
    /// A line that is a sum of features, with any background, in linear time under a short kernel.
    Stacked,
    /// Positive spikes and peaks, on a line or in an image, over a background.
    Sources,
}

impl Engine {
    pub const ALL: [Self; 6] =
        [Self::Dense, Self::Banded, Self::Spectral, Self::Iterative, Self::Stacked, Self::Sources];

    fn method(self) -> &'static dyn Method {
        match self {
            Self::Dense => &DenseMethod,
            Self::Banded => &BandedMethod,
            Self::Spectral => &SpectralMethod,
            Self::Iterative => &IterativeMethod,
            Self::Stacked => &stacked::StackedMethod,
            Self::Sources => &sources::SourcesMethod,
        }
    }

    pub fn name(self) -> &'static str {
        self.method().name()
    }
}

/// A workspace of the engine that suits `model` best, or of the one named. It ignores any constraint.
pub fn solver(model: &Model, engine: Option<Engine>) -> Result<Box<dyn Gaussian>> {
    Ok(choose(model, engine, |method| method.solver(model))?.1)
}

/// About how many bytes of matrices the engine that suits `model` needs, for this many workspaces.
/// Vectors as long as x or the data come on top.
pub fn matrix_bytes(model: &Model, workspaces: usize) -> u64 {
    let values = choose(model, None, |method| Ok(Some(method.matrix_values(model, workspaces))));
    values.map_or(0, |(_, values)| (values * size_of::<f64>()) as u64)
}

/// How to sample the posterior of `model`, on the engine that suits it best or on the one named.
pub(crate) fn posterior_plan(
    model: &Arc<Model>,
    engine: Option<Engine>,
    plain: bool,
) -> Result<(Engine, Plan)> {
    for component in model.components() {
        component.prior().require_proper_under(component.transform())?;
    }
    choose(model, engine, |method| match model.binding_constraint() {
        None | Some(Constraint::None) => method.plan(model, plain),
        Some(Constraint::NonNegative | Constraint::Rectified) => method.constrained_plan(model, plain),
    })
}

/// Tries the engines from the most suitable down, until `set_up` gives something.
fn choose<T>(
    model: &Model,
    named: Option<Engine>,
    set_up: impl Fn(&dyn Method) -> Result<Option<T>>,
) -> Result<(Engine, T)> {
    let least = if named.is_some() { Suitability::IfNamed } else { Suitability::LastResort };
    let mut refusal = named.map_or(Unsupported::Model, |engine| Unsupported::Engine(engine.name())).into();
    let mut candidates = Vec::new();
    for engine in Engine::ALL.into_iter().filter(|&engine| named.is_none_or(|named| named == engine)) {
        match engine.method().suitability(model) {
            Ok(suitability) if suitability >= least => candidates.push((Reverse(suitability), engine)),
            Ok(_) => {}
            Err(cause) => refusal = cause,
        }
    }
    candidates.sort_by_key(|&(suitability, _)| suitability);
    for (_, engine) in candidates {
        if let Some(result) = set_up(engine.method())? {
            return Ok((engine, result));
        }
    }
    Err(refusal)
}
