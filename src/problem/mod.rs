//! From a problem file, a data file or arrays in memory to a [`Model`] and its [`Layout`].
//!
//! A [`Spec`] holds the keys and [`Arrays`] the numbers, and a [`ProblemBuilder`] makes a problem of them.
//! `docs/problem-file.md` lists the keys.

mod arrays;
mod background;
mod build;
mod builder;
mod columns;
mod components;
mod counts;
mod covariance;
mod format_1;
mod forward;
mod gaps;
mod grid;
mod image_parts;
mod kernel;
mod keys;
mod layout;
mod learned;
mod list_order;
mod lists;
mod measurements;
mod noise;
mod overrides;
mod parse;
mod parts;
pub mod path_text;
mod paths;
mod peaks;
mod pictures;
mod place;
mod planes;
mod prior;
mod quantity;
mod read;
mod readout;
mod recognition;
mod resolved;
mod room;
mod sameness;
mod save;
mod scales;
mod seasons;
mod section;
mod sizes;
pub mod spec;
mod supplied;
mod transfer;
mod uncertainty;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use gibbous_samplers::State;
use gibbous_samplers::mixing::median;
use gibbous_samplers::model::{Model, Role, Shape};

pub use arrays::{Arrays, KernelArray, Tables};
pub use builder::ProblemBuilder;
pub use columns::SignalColumns;
pub(crate) use forward::StatedWidth;
pub(crate) use image_parts::blur_width;
pub use layout::{Grid, Labels, Layout};
pub(crate) use noise::learned_process;
pub use overrides::Overrides;
pub use quantity::Quantity;
pub(crate) use resolved::MODEL;
pub(crate) use save::write_columns;
pub use spec::Spec;
pub use supplied::Supplied;
pub use transfer::Transfer;
pub(crate) use uncertainty::PART as OPERATOR_ERROR;

use crate::Result;

/// A problem ready to solve. It cannot be changed, so its keys always describe its model.
///
/// Cloning it shares the model.
#[derive(Clone)]
pub struct Problem {
    spec: Spec,
    model: Arc<Model>,
    layout: Layout,
    truth: Option<Vec<f64>>,
    quantities: Vec<Quantity>,
    notes: Vec<String>,
    arrays: Arc<Arrays>,
    /// What other signals can share. A problem that was opened has none.
    forward: Option<Arc<forward::Forward>>,
}

impl Problem {
    /// States a problem step by step.
    pub fn builder() -> ProblemBuilder {
        ProblemBuilder::default()
    }

    /// Reads a problem file (`.toml`) or a data file. Each override is `KEY=VALUE`, as in `operator.width=0.05`.
    pub fn load(path: impl AsRef<Path>, overrides: &[String]) -> Result<Self> {
        Self::load_under(path.as_ref(), &Overrides::parse(overrides)?)
    }

    pub(crate) fn load_under(path: &Path, overrides: &Overrides) -> Result<Self> {
        Self::new(Spec::stated(Some(path), overrides)?, Arrays::default())
            .map_err(|error| error.in_file(path))
    }

    /// Builds a problem from arrays. Whatever they lack is read from the files that `spec` names.
    pub fn new(spec: Spec, arrays: Arrays) -> Result<Self> {
        ProblemBuilder::new(spec, arrays).build()
    }

    /// The keys, with defaults filled in.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// The same layout around another model, which the keys do not describe.
    #[cfg(test)]
    pub(crate) fn with_model(self, model: Model) -> Self {
        Self { model: Arc::new(model), ..self }
    }

    /// The same problem, whose operator is at these values of its parameters wherever a state gives no others.
    pub(crate) fn centred(&self, values: impl IntoIterator<Item = f64>) -> Result<Cow<'_, Self>> {
        if self.model.operator_family().parameters().is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        let (family, parts) =
            (self.model.operator_family().centred(&Vec::from_iter(values))?, self.model.components());
        let model = Model::new(self.model.likelihood().clone(), family, parts.to_vec())?;
        Ok(Cow::Owned(Self { model: Arc::new(model), ..self.clone() }))
    }

    /// [`Self::centred`] on the medians of some draws.
    pub(crate) fn centred_on(&self, draws: &[State]) -> Result<Cow<'_, Self>> {
        let parameters = 0..self.model.operator_family().parameters().len();
        self.centred(parameters.map(|k| median(draws.iter().map(|draw| draw.variances.operator.values()[k]))))
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The true x on the user's grid, where it is known.
    pub fn truth(&self) -> Option<&[f64]> {
        self.truth.as_deref()
    }

    pub fn quantities(&self) -> &[Quantity] {
        &self.quantities
    }

    /// What was read and what was chosen, as sentences for the user.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether the leading prior puts its changes in increments, with no event to mark them. A spline, or a curve
    /// under a shared prior, is smooth by assumption, so a list of its jumps would mislead.
    pub(crate) fn has_plain_increments(&self) -> bool {
        let leading = self.model.leading();
        let is_spline =
            leading.features().is_some_and(|features| matches!(features.shape(), Shape::Spline { .. }));
        !is_spline && !leading.prior().is_shared() && leading.prior().sparsity().is_none()
    }

    /// Whether anything is added to the image of x in the data.
    pub fn has_background(&self) -> bool {
        self.model.components().iter().any(|component| component.role() == Role::Background)
    }

    /// Whether lists without positions follow rows whose positions fall.
    pub(crate) fn lists_fall(&self) -> bool {
        list_order::followed(&self.spec, &self.arrays).is_some_and(list_order::fall)
    }

    /// Whether each datum came with a standard error, on which σ is then a factor.
    pub fn has_stated_errors(&self) -> bool {
        self.arrays.errors.is_some()
    }

    /// The standard errors of a table's rows, in the order of [`Layout::data`]. The model has none for its gaps.
    pub(crate) fn stated_errors(&self) -> Vec<f64> {
        let (Some(errors), Some(used)) = (&self.arrays.errors, self.layout.data.positions()) else {
            return Vec::new();
        };
        let position =
            |row: usize| self.arrays.positions.as_ref().map_or(row as f64, |positions| positions[row]);
        let [first, last] = [f64::min, f64::max].map(|end| used.iter().copied().fold(f64::NAN, end));
        let mut rows: Vec<_> =
            (0..errors.len()).filter(|&row| (first..=last).contains(&position(row))).collect();
        if used.is_sorted() {
            rows.sort_by(|&a, &b| position(a).total_cmp(&position(b)));
        }
        rows.into_iter().map(|row| errors[row]).collect()
    }

    /// The data as the user gave them, in the order of [`Layout::data`], with NaN at each gap.
    pub fn data(&self) -> Vec<f64> {
        let mut data = self.model.data().to_vec();
        self.layout.restore_data(&mut data);
        self.model.likelihood().mark_gaps(&mut data);
        data
    }
}

impl std::fmt::Debug for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Problem")
            .field("spec", &self.spec)
            .field("notes", &self.notes)
            .finish_non_exhaustive()
    }
}
