//! The statement of a posterior, and the values that its unknowns take.
//!
//! `b ~ likelihood(A(ψ) x + background)`, where x and the background are each a sum of components.

mod block;
mod component;
mod constraint;
mod features;
mod likelihood;
mod line_parts;
mod linear;
mod peak;
mod prior;
mod sparsity;
mod state;
mod stored;
mod transform;

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use block::{Block, Extent};
pub use component::{Component, Role};
pub use constraint::Constraint;
pub use features::{Bell, Features, Shape};
pub use likelihood::*;
pub use line_parts::{Free, LineParts};
pub(crate) use linear::LinearProblem;
pub use peak::Peak;
pub(crate) use prior::IncrementLaw;
pub use prior::{CustomLaw, Hyperprior, Law, Prior, Scale};
pub use sparsity::Sparsity;
pub use state::{ComponentState, ComponentStateMut, Signal, State, Variances};
pub use stored::AbsentPart;
pub use transform::*;

use crate::error::{Invalid, Result, Unsupported, require_count};
pub use crate::operator::Start;
use crate::operator::{Operator, OperatorFamily};

/// A likelihood, an operator and a list of components, whose sizes agree.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "stored::Parts")]
pub struct Model {
    likelihood: Likelihood,
    #[serde(rename = "operator")]
    family: OperatorFamily,
    components: Vec<Component>,
    #[serde(skip)]
    places: Vec<Place>,
}

/// Where a component's numbers lie in a [`State`].
#[derive(Clone)]
struct Place {
    home: Home,
    values: Range<usize>,
    increments: Range<usize>,
    marks: Range<usize>,
}

/// The field of a [`Signal`] that holds a component's values.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    X,
    Parts,
    Background,
}

impl Model {
    /// The first component must belong to the signal.
    pub fn new(
        likelihood: Likelihood,
        operator: impl Into<OperatorFamily>,
        components: impl IntoIterator<Item = Component>,
    ) -> Result<Self> {
        let (family, components) = (operator.into(), Vec::from_iter(components));
        let (m, n) = (family.nominal().rows(), family.nominal().columns());
        if components.first().map(Component::role) != Some(Role::Signal) {
            return Err(Invalid::NoLeadingSignal.into());
        }
        require_count("data", likelihood.data().len(), m)?;
        for component in &components {
            match component.role() {
                Role::Signal => require_count("unknowns in the prior", component.length(), n)?,
                Role::Background | Role::Outliers => require_count("background rows", component.length(), m)?,
            }
        }
        if n == 0 {
            return Err(Invalid::Empty("unknowns").into());
        }
        if components.iter().any(|component| component.marks() > 0 && component.role() != Role::Signal)
            || components[0].projects_x && components[0].features().is_none()
        {
            return Err(Unsupported::Components.into());
        }
        let is_image = |component: &Component| {
            component.transform().lattice().is_some() && !component.has_coefficients()
        };
        if components
            .iter()
            .any(|component| component.is_rectified() && !(is_image(component) && components.len() == 1))
        {
            return Err(Unsupported::ConstrainedImage.into());
        }
        let model = Self { likelihood, family, places: places(&components), components };
        model.require_distinct_names()?;
        let noise = &model.likelihood;
        if noise.counting().is_some()
            && (!model.has_sources() || noise.has_latents() || noise.autoregression().is_some())
        {
            return Err(Unsupported::Counting.into());
        }
        Ok(model)
    }

    /// The same model of other data.
    pub fn with_data(&self, data: Vec<f64>) -> Result<Self> {
        Ok(Self { likelihood: self.likelihood.with_data(data)?, ..self.clone() })
    }

    pub fn with_likelihood(&self, likelihood: Likelihood) -> Result<Self> {
        Self::new(likelihood, self.family.clone(), self.components.clone())
    }

    /// The same model with another first component.
    pub fn with_leading(&self, leading: Component) -> Result<Self> {
        let others = self.components[1..].iter().cloned();
        Self::new(self.likelihood.clone(), self.family.clone(), [leading].into_iter().chain(others))
    }

    /// The model that remains when the noise has these partial autocorrelations, if they were to be learned.
    pub fn given_correlation(&self, partials: &[f64]) -> Self {
        Self { likelihood: self.likelihood.given_correlation(partials), ..self.clone() }
    }

    /// The model that remains when the operator's parameters have these values.
    pub fn given_operator(&self, parameters: &[f64]) -> Result<Self> {
        Self::new(self.likelihood.clone(), self.family.at(parameters)?, self.components.clone())
    }

    pub fn likelihood(&self) -> &Likelihood {
        &self.likelihood
    }

    /// b. A gap holds any finite number.
    pub fn data(&self) -> &[f64] {
        self.likelihood.data()
    }

    pub fn operator_family(&self) -> &OperatorFamily {
        &self.family
    }

    /// A, at the nominal values of any parameters.
    pub fn operator(&self) -> &Arc<dyn Operator> {
        self.family.nominal()
    }

    /// A, at the parameters that `variances` holds.
    pub fn operator_at<'a>(&'a self, variances: &'a Variances) -> &'a Arc<dyn Operator> {
        self.family.in_state(&variances.operator)
    }

    pub fn components(&self) -> &[Component] {
        &self.components
    }

    /// The first component, which belongs to the signal. Its variances are the ones named plainly `theta`.
    pub fn leading(&self) -> &Component {
        &self.components[0]
    }

    /// n: the length of x, padding included.
    pub fn unknowns(&self) -> usize {
        self.leading().length()
    }

    /// The number of increments of all components.
    pub fn increment_count(&self) -> usize {
        self.places.last().map_or(0, |place| place.increments.end)
    }

    /// The number of marks of all components.
    pub fn mark_count(&self) -> usize {
        self.places.last().map_or(0, |place| place.marks.end)
    }

    /// The number of values of all the background's components.
    pub fn background_terms(&self) -> usize {
        self.values_in(Home::Background)
    }

    /// The number of directions with a flat prior, in all components.
    pub fn free(&self) -> usize {
        self.components.iter().map(|component| component.transform().free()).sum()
    }

    /// What keeps the posterior from being Gaussian once all the variances are given, if anything does.
    pub fn binding_constraint(&self) -> Option<Constraint> {
        self.components.iter().map(Component::constraint).find(|&constraint| constraint != Constraint::None)
    }

    /// Whether x has peaks, or events that are held to one sign. Their sizes cannot be integrated out.
    pub fn has_sources(&self) -> bool {
        self.components.iter().any(|component| {
            let has_peaks =
                component.features().is_some_and(|features| matches!(features.shape(), Shape::Peaks { .. }));
            has_peaks || component.prior().sparsity().is_some() && component.constraint() != Constraint::None
        })
    }

    /// Whether a draw's x is 0 wherever its components sum to less. They are sampled with no constraint, so this
    /// projects their posterior (Lin and Dunson 2014). [`Model::sum_components`] undoes it.
    pub fn is_projected(&self) -> bool {
        self.leading().projects_x
    }

    /// The least value that x can take, as far as the constraints alone tell.
    pub fn lower_bound(&self) -> f64 {
        let signal = self.components.iter().filter(|component| component.role() == Role::Signal);
        if self.is_projected() { 0.0 } else { signal.map(Component::lower_bound).sum() }
    }

    /// The variances, if they are all given and the posterior is Gaussian.
    pub fn closed_form(&self) -> Option<Variances> {
        let theta = self.components.iter().map(|component| component.prior().fixed());
        let (theta, noise) = (theta.collect::<Option<Vec<_>>>()?, self.likelihood.known_state()?);
        let gaussian = self.binding_constraint().is_none() && self.family.parameters().is_empty();
        gaussian.then(|| Variances { theta: theta.concat(), noise, ..Variances::default() })
    }

    /// Whether the operator, the data and their weights stay the same from sweep to sweep, while the noise is white.
    pub(crate) fn has_fixed_design(&self) -> bool {
        self.family.parameters().is_empty() && !self.likelihood.has_latents()
    }

    /// Whether `other` differs in nothing but its data and the numbers of its priors, so that set-up can be shared.
    /// Features are never taken for the same.
    pub(crate) fn has_design_of(&self, other: &Self) -> bool {
        let mut pairs = self.components.iter().zip(&other.components);
        Arc::ptr_eq(self.operator(), other.operator())
            && self.likelihood.has_design_of(&other.likelihood)
            && self.components.len() == other.components.len()
            && pairs.all(|(one, other)| one.has_design_of(other))
    }

    /// Overwrites `out` with `A x` plus the background and any outliers.
    pub fn predict(&self, signal: &Signal, variances: &Variances, out: &mut [f64]) {
        self.operator_at(variances).apply(&signal.x, out);
        self.add_components(Home::Background, &signal.background, &[], out);
    }

    /// Overwrites `out` with the data, or the latent readings that stand for them, less [`Model::predict`].
    pub fn residuals(&self, signal: &Signal, variances: &Variances, out: &mut [f64]) {
        self.predict(signal, variances, out);
        out.iter_mut().zip(self.likelihood.readings(&variances.noise)).for_each(|(out, b)| *out = b - *out);
    }

    /// Sets x to the sum of the signal's components.
    pub fn sum_components(&self, signal: &mut Signal, marks: &[f64]) {
        if !signal.parts.is_empty() {
            signal.x.fill(0.0);
            self.add_components(Home::Parts, &signal.parts, marks, &mut signal.x);
        }
    }

    fn add_components(&self, home: Home, values: &[f64], marks: &[f64], out: &mut [f64]) {
        for (component, place) in
            self.components.iter().zip(&self.places).filter(|(_, place)| place.home == home)
        {
            component.add_to(
                &values[place.values.clone()],
                marks.get(place.marks.clone()).unwrap_or_default(),
                out,
            );
        }
    }

    fn values_in(&self, home: Home) -> usize {
        self.places.iter().filter(|place| place.home == home).map(|place| place.values.len()).sum()
    }
}

fn places(components: &[Component]) -> Vec<Place> {
    let alone = components[1..].iter().all(|component| component.role() != Role::Signal);
    let (mut filled, mut increments, mut marks) = ([0; 3], 0, 0);
    let take = |end: &mut usize, count: usize| std::mem::replace(end, *end + count)..*end;
    let place = |component: &Component| {
        let home = match component.role() {
            Role::Signal if alone && !component.has_coefficients() && !component.is_rectified() => Home::X,
            Role::Signal => Home::Parts,
            Role::Background | Role::Outliers => Home::Background,
        };
        let transform = component.transform();
        let values = take(&mut filled[home as usize], transform.unknowns());
        Place {
            home,
            values,
            increments: take(&mut increments, transform.count()),
            marks: take(&mut marks, component.marks()),
        }
    };
    components.iter().map(place).collect()
}
