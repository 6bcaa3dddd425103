//! What an engine must offer.

use std::sync::Arc;

use super::plan::Plan;
use crate::error::Result;
use crate::gaussian::Gaussian;
use crate::model::Model;

/// How well an engine suits a model. The most suitable is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Suitability {
    /// The model lacks the structure that it needs.
    No,
    /// It is right but too costly, so it is used only if it is asked for by name.
    IfNamed,
    LastResort,
    Good,
    Best,
}

/// An engine before any set-up. Where set-up shows that it does not suit after all, it gives `None`, and the next
/// most suitable is tried.
pub(crate) trait Method: Sync {
    fn name(&self) -> &'static str;

    /// Costs next to nothing. An error says why the engine takes no model of this kind.
    fn suitability(&self, model: &Model) -> Result<Suitability>;

    /// About how many numbers its matrices hold, for this many workspaces.
    fn matrix_values(&self, _model: &Model, _workspaces: usize) -> usize {
        0
    }

    /// A workspace for the Gaussian posterior given the variances.
    fn solver(&self, model: &Model) -> Result<Option<Box<dyn Gaussian>>>;

    /// How to sample a model with no constraint. A `plain` sweep is the textbook one.
    fn plan(&self, model: &Arc<Model>, plain: bool) -> Result<Option<Plan>>;

    /// How to sample a model that holds `x ≥ 0`. A `plain` sweep leaves every θ to its conditional.
    fn constrained_plan(&self, _model: &Arc<Model>, _plain: bool) -> Result<Option<Plan>> {
        Ok(None)
    }
}
