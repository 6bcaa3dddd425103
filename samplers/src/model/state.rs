//! Values of a model's unknowns. Those of all components lie end to end, in the order of the components.

use super::{Home, Model, NoiseState};
use crate::operator::OperatorState;

/// The unknowns that enter the data linearly.
#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    /// The sum of the signal's components, on the model's whole grid, padding included.
    pub x: Vec<f64>,
    /// The values of the signal's components. Empty where x itself is the only one.
    pub parts: Vec<f64>,
    /// The values of the background's components.
    pub background: Vec<f64>,
    /// Kept beside the values because differencing those rounds the smallest increments to zero.
    pub increments: Vec<f64>,
    /// `Σ wᵢ rᵢ²` for the residuals r, under the weights w that this signal was computed with.
    pub squared_residual: f64,
}

impl Signal {
    pub fn zeros(model: &Model) -> Self {
        Self {
            x: vec![0.0; model.unknowns()],
            parts: vec![0.0; model.values_in(Home::Parts)],
            background: vec![0.0; model.background_terms()],
            increments: vec![0.0; model.increment_count()],
            squared_residual: 0.0,
        }
    }

    /// The values and the increments of component number `index`.
    pub(crate) fn component_mut(&mut self, model: &Model, index: usize) -> (&mut [f64], &mut [f64]) {
        let place = &model.places[index];
        let home = match place.home {
            Home::X => &mut self.x,
            Home::Parts => &mut self.parts,
            Home::Background => &mut self.background,
        };
        (&mut home[place.values.clone()], &mut self.increments[place.increments.clone()])
    }

    /// The values of a signal that has one component.
    pub(crate) fn values(&self) -> &[f64] {
        if self.parts.is_empty() { &self.x } else { &self.parts }
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        if self.parts.is_empty() { &mut self.x } else { &mut self.parts }
    }

    /// Gives such a signal the x and the increments of its values.
    pub(crate) fn follow_values(&mut self, model: &Model) {
        model.sum_components(self, &[]);
        let (values, increments) = self.component_mut(model, 0);
        model.leading().transform().apply(values, increments);
    }

    fn home(&self, home: Home) -> &[f64] {
        [&self.x, &self.parts, &self.background][home as usize]
    }
}

/// Everything that must be given for the posterior of the [`Signal`] to be Gaussian.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variances {
    /// One variance for each increment. Those of a component with a shared prior are all equal.
    pub theta: Vec<f64>,
    /// What places the components' features, beside their sites: the centres and widths of bumps.
    pub marks: Vec<f64>,
    pub noise: NoiseState,
    /// ψ.
    pub operator: OperatorState,
}

impl Variances {
    /// One θ for all increments, no outliers, and the nominal operator.
    pub fn uniform(model: &Model, theta: f64, noise_variance: f64) -> Self {
        Self {
            theta: vec![theta; model.increment_count()],
            marks: vec![0.0; model.mark_count()],
            noise: model.likelihood.state(noise_variance),
            operator: model.family.state(),
        }
    }

    /// The θ and the marks of component number `index`.
    pub(crate) fn component(&self, model: &Model, index: usize) -> (&[f64], &[f64]) {
        let place = &model.places[index];
        (self.theta.get(place.increments.clone()).unwrap_or_default(), &self.marks[place.marks.clone()])
    }

    /// Copies `other` without allocating.
    pub(crate) fn assign(&mut self, other: &Self) {
        self.theta.clone_from(&other.theta);
        self.marks.clone_from(&other.marks);
        self.noise.assign(&other.noise);
        self.operator.clone_from(&other.operator);
    }
}

/// One draw of every unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub signal: Signal,
    pub variances: Variances,
    /// For each component, its hyperprior's scale θ₀; 1 under a fixed prior.
    pub theta_scales: Vec<f64>,
    /// The log density of the data, with any outlier weights integrated out.
    pub log_likelihood: f64,
}

/// One component's share of a [`State`].
pub struct ComponentState<'a> {
    pub values: &'a [f64],
    pub increments: &'a [f64],
    pub theta: &'a [f64],
    pub marks: &'a [f64],
    pub theta_scale: &'a f64,
}

/// The same, to be changed. [`Model::sum_components`] then brings x up to date.
pub struct ComponentStateMut<'a> {
    pub values: &'a mut [f64],
    pub increments: &'a mut [f64],
    pub theta: &'a mut [f64],
    pub marks: &'a mut [f64],
    pub theta_scale: &'a mut f64,
}

impl State {
    /// A signal of zeros. Whatever the model gives has its value, there are no events, each other θ is its
    /// scale, and the rest are 1.
    pub fn new(model: &Model) -> Self {
        let variances = Variances::uniform(model, 1.0, model.likelihood.variance().known().unwrap_or(1.0));
        let mut state = Self::given(model, Signal::zeros(model), variances);
        for (index, component) in model.components.iter().enumerate() {
            let share = state.component_mut(model, index);
            match component.prior().fixed() {
                Some(theta) => share.theta.copy_from_slice(theta),
                None if component.prior().sparsity().is_some() => share.theta.fill(0.0),
                None => share.theta.fill(*share.theta_scale),
            }
        }
        state
    }

    /// This signal and these variances. A scale that is to be learned is 1, and there is no log-likelihood yet.
    pub fn given(model: &Model, signal: Signal, variances: Variances) -> Self {
        let scales = model.components.iter().map(|component| component.prior().known_scale().unwrap_or(1.0));
        Self { signal, variances, theta_scales: scales.collect(), log_likelihood: f64::NAN }
    }

    /// The share of component number `index`. Its θ is empty if the state has none.
    pub fn component(&self, model: &Model, index: usize) -> ComponentState<'_> {
        let (place, (theta, marks)) = (&model.places[index], self.variances.component(model, index));
        ComponentState {
            values: &self.signal.home(place.home)[place.values.clone()],
            increments: &self.signal.increments[place.increments.clone()],
            theta,
            marks,
            theta_scale: &self.theta_scales[index],
        }
    }

    pub fn component_mut(&mut self, model: &Model, index: usize) -> ComponentStateMut<'_> {
        let (place, (values, increments)) = (&model.places[index], self.signal.component_mut(model, index));
        ComponentStateMut {
            values,
            increments,
            theta: self.variances.theta.get_mut(place.increments.clone()).unwrap_or_default(),
            marks: &mut self.variances.marks[place.marks.clone()],
            theta_scale: &mut self.theta_scales[index],
        }
    }

    /// Adds the term of component number `index` to `out`: a part of x, or of the data.
    pub fn add_term(&self, model: &Model, index: usize, out: &mut [f64]) {
        let share = self.component(model, index);
        model.components[index].add_to(share.values, share.marks, out);
    }

    /// Whether it has all the variances, which one rebuilt from only some blocks may lack.
    pub fn is_whole(&self, model: &Model) -> bool {
        self.variances.theta.len() == model.increment_count()
            && model.likelihood.is_whole(&self.variances.noise)
    }

    /// Copies `other` without allocating.
    pub(crate) fn assign(&mut self, other: &Self) {
        self.signal.x.clone_from(&other.signal.x);
        self.signal.parts.clone_from(&other.signal.parts);
        self.signal.background.clone_from(&other.signal.background);
        self.signal.increments.clone_from(&other.signal.increments);
        self.signal.squared_residual = other.signal.squared_residual;
        self.variances.assign(&other.variances);
        self.theta_scales.clone_from(&other.theta_scales);
        self.log_likelihood = other.log_likelihood;
    }
}
