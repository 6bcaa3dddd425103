//! Markov moves that suit any engine, and the kernels that several engines share. Each move leaves the posterior
//! unchanged, and a [`sweep::Sweep`] is a list of them.

pub(crate) mod anchors;
pub(crate) mod archive;
pub(crate) mod collapsed;
pub(crate) mod conjugate;
pub(crate) mod correlation;
pub(crate) mod dependence;
pub(crate) mod every;
pub(crate) mod evidence;
pub(crate) mod hamiltonian;
pub(crate) mod marginal;
pub(crate) mod metropolis;
pub(crate) mod noise;
pub(crate) mod operator;
pub(crate) mod readings;
pub(crate) mod rescale;
pub(crate) mod resolution;
pub(crate) mod site;
pub(crate) mod sweep;
pub(crate) mod visits;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::archive::Sighting;
use self::dependence::Dependence;
use self::resolution::Resolution;
use crate::error::{Invalid, Result};
use crate::model::{Model, State};
use crate::stream::Stream;

/// One step of a chain, using an engine's workspace of type `G`.
///
/// A step depends only on the [`Context`], the move's [`Tuning`] and the latest meeting. Checkpoints hold all three.
pub(crate) trait Move<G>: Send {
    /// A checkpoint holds the tuning under this name, so a tuning of another layout needs another name.
    fn name(&self) -> &'static str;

    /// What it conditions on in this model, and what it leaves stale.
    fn dependence(&self, model: &Model) -> Dependence;

    fn step(&mut self, gaussian: &mut G, context: &mut Context) -> Result<()>;

    /// Shows it the states that some chains have been in, its own chain's first.
    fn meet(&mut self, _model: &Model, _chains: &[&[Sighting]]) {}

    /// Whatever the move remembers from one step to the next.
    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        None
    }
}

pub(crate) type Moves<G> = Vec<Box<dyn Move<G>>>;

/// A list of this move, if there is one.
pub(crate) fn listed<G>(step: Option<impl Move<G> + 'static>) -> Moves<G> {
    step.into_iter().map(|step| Box::new(step) as _).collect()
}

/// The chain, as a move sees it.
pub(crate) struct Context<'a> {
    pub model: &'a Model,
    pub state: &'a mut State,
    pub rng: &'a mut Stream,
    /// The number of sweeps before this one.
    pub sweep: usize,
    /// How much of warm-up has passed, from 0 to 1. After warm-up it is `None`, and tuning is frozen.
    pub warmup: Option<f64>,
    pub resolution: &'a mut Resolution,
}

pub(crate) trait Tuning {
    fn save(&self) -> Vec<u8>;
    fn restore(&mut self, bytes: &[u8]) -> Result<()>;
}

impl<T: Serialize + DeserializeOwned> Tuning for T {
    fn save(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("plain numbers always serialise")
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        *self = postcard::from_bytes(bytes).map_err(|_| Invalid::Checkpoint)?;
        Ok(())
    }
}
