//! One term of the signal or of the background.

use std::mem::discriminant;
use std::sync::Arc;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::{Constraint, Features, Line, Prior, Transform};
use crate::error::{Result, require_count};
use crate::operator::{Operator, Surface};
use crate::simd::add_scaled;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Role {
    /// A term of x, which the data see through the operator.
    Signal,
    /// A term that is added to the data as it is.
    Background,
    /// Wild points. They are added to the data too, but belong to the errors and not to the fit.
    Outliers,
}

/// Values v whose increments `z = L v` are `N(0, θ)`. Its term is v itself, or `B v` for a basis B: an operator,
/// or features along a line.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    name: String,
    role: Role,
    #[serde(with = "crate::shared::optional")]
    basis: Option<Arc<dyn Operator>>,
    features: Option<Features>,
    transform: Transform,
    prior: Prior,
    constraint: Constraint,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) projects_x: bool,
}

impl Component {
    /// With no basis and no constraint.
    pub fn new(name: impl Into<String>, role: Role, transform: Transform, prior: Prior) -> Result<Self> {
        prior.validate(transform.count())?;
        Ok(Self {
            name: name.into(),
            role,
            basis: None,
            features: None,
            transform,
            prior,
            constraint: Constraint::None,
            projects_x: false,
        })
    }

    /// A sum of features. Its values are their coefficients, and the prior is that of the sites'.
    pub fn of_features(
        name: impl Into<String>,
        role: Role,
        features: Features,
        prior: Prior,
    ) -> Result<Self> {
        let free = features.free().len();
        let transform = Transform::Line(Line::coefficients(free + features.sites(), free));
        Ok(Self { features: Some(features), ..Self::new(name, role, transform, prior)? })
    }

    /// The component of a signal that has only one.
    pub fn signal(transform: Transform, prior: Prior) -> Result<Self> {
        Self::new("signal", Role::Signal, transform, prior)
    }

    /// A background that is any combination of these columns, with a flat prior. `None` if there are no columns.
    pub fn background(columns: DMatrix<f64>) -> Option<Self> {
        (columns.ncols() > 0).then(|| Self {
            name: "background".into(),
            role: Role::Background,
            transform: Transform::Line(Line::flat(columns.ncols())),
            basis: Some(Arc::new(columns)),
            features: None,
            prior: Prior::Fixed(Vec::new()),
            constraint: Constraint::None,
            projects_x: false,
        })
    }

    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Makes the values the coefficients of the columns of `basis`.
    pub fn with_basis(self, basis: Arc<dyn Operator>) -> Result<Self> {
        require_count("columns in the basis", basis.columns(), self.transform.unknowns())?;
        Ok(Self { basis: Some(basis), ..self })
    }

    pub fn with_constraint(self, constraint: Constraint) -> Self {
        Self { constraint, ..self }
    }

    /// Its values cannot be negative.
    pub fn positive(self) -> Self {
        self.with_constraint(Constraint::NonNegative)
    }

    /// For the first component of a sum of features: whether the model [is projected](super::Model::is_projected).
    pub fn projecting_x(self, projects_x: bool) -> Self {
        Self { projects_x, ..self }
    }

    /// The same name, role and constraint, with no basis, under another transform and prior.
    pub fn restated(&self, transform: Transform, prior: Prior) -> Result<Self> {
        Ok(Self::new(&self.name, self.role, transform, prior)?.with_constraint(self.constraint))
    }

    pub fn with_prior(&self, prior: Prior) -> Result<Self> {
        prior.validate(self.transform.count())?;
        Ok(Self { prior, ..self.clone() })
    }

    /// The same differences along a line that is zero before its grid. `None` unless it is a line with increments.
    pub fn starting_from_zero(&self) -> Option<Self> {
        let line = self.transform.line().filter(|line| line.count() > 0 && self.features.is_none())?;
        let prior = self
            .prior
            .fixed()
            .map_or(self.prior.clone(), |theta| Prior::Fixed([&vec![theta[0]; line.free()], theta].concat()));
        Some(Self { transform: Transform::Line(line.starting_from_zero()), prior, ..self.clone() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub fn basis(&self) -> Option<&Arc<dyn Operator>> {
        self.basis.as_ref()
    }

    /// Its basis, if that is a smooth image. A constraint is then on the coefficients of its B-splines.
    pub fn surface(&self) -> Option<&Surface> {
        self.basis()?.downcast()
    }

    pub fn features(&self) -> Option<&Features> {
        self.features.as_ref()
    }

    /// Whether its values are coefficients, and not the term itself.
    pub fn has_coefficients(&self) -> bool {
        self.basis.is_some() || self.features.is_some()
    }

    /// The number of its marks: what places its features, beside their sites.
    pub fn marks(&self) -> usize {
        self.features.as_ref().map_or(0, Features::marks)
    }

    pub fn transform(&self) -> &Transform {
        &self.transform
    }

    pub fn prior(&self) -> &Prior {
        &self.prior
    }

    pub fn constraint(&self) -> Constraint {
        self.constraint
    }

    pub fn is_rectified(&self) -> bool {
        self.constraint == Constraint::Rectified
    }

    /// The length of its term: that of x, or of the data.
    pub fn length(&self) -> usize {
        let plain = self.features.as_ref().map_or(self.transform.unknowns(), Features::points);
        self.basis.as_ref().map_or(plain, |basis| basis.rows())
    }

    /// Its basis, if that is a matrix whose coefficients have a flat prior and no constraint.
    pub fn flat_columns(&self) -> Option<&DMatrix<f64>> {
        self.basis()?
            .downcast()
            .filter(|_| self.transform.count() == 0 && self.constraint == Constraint::None)
    }

    /// Whether it is a sum of features or of columns, whose coefficients are independent and have no constraint.
    pub(crate) fn is_free_sum(&self) -> bool {
        let independent = self.transform.line().is_some_and(|line| line.order() == 0);
        self.has_coefficients() && independent && self.constraint == Constraint::None
    }

    /// Whether the prior draws each increment on its own. A loop of increments ties them, and so does a constraint.
    pub fn has_independent_increments(&self) -> bool {
        self.transform.count() == self.transform.rank() && self.constraint == Constraint::None
    }

    pub(super) fn has_design_of(&self, other: &Self) -> bool {
        let same_basis = match (&self.basis, &other.basis) {
            (Some(one), Some(other)) => {
                Arc::ptr_eq(one, other)
                    || one.downcast::<DMatrix<f64>>().is_some_and(|one| Some(one) == other.downcast())
            }
            (one, other) => one.is_none() && other.is_none(),
        };
        same_basis
            && self.features.is_none()
            && other.features.is_none()
            && discriminant(&self.prior) == discriminant(&other.prior)
            && (self.role, &self.transform, self.constraint)
                == (other.role, &other.transform, other.constraint)
    }

    pub(super) fn lower_bound(&self) -> f64 {
        let keeps_sign = self
            .features
            .as_ref()
            .map_or(self.basis.is_none() || self.surface().is_some(), |features| features.order() == 0);
        if keeps_sign { self.constraint.least_term() } else { f64::NEG_INFINITY }
    }

    /// Adds the term that these `values` and `marks` give to `out`.
    pub fn add_to(&self, values: &[f64], marks: &[f64], out: &mut [f64]) {
        match (&self.basis, &self.features) {
            (Some(basis), _) => basis.add_product(values, out),
            (_, Some(features)) => features.add_to(values, marks, out),
            _ if self.is_rectified() => {
                out.iter_mut().zip(values).for_each(|(out, value)| *out += value.max(0.0))
            }
            _ => add_scaled(out, 1.0, values),
        }
    }
}
