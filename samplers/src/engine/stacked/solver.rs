//! The Gaussian posterior of all the components at once.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::design::Design;
use super::filter::{Backward, Forward, channel_values};
use super::regression::{Block, Feature, Regression, Standing, Towards};
use super::responses::Bump;
use crate::error::{Improper, Invalid, Numerical, Result};
use crate::gaussian::reduction::{Reduction, Units};
use crate::gaussian::{Evidence, Gaussian, Marginals};
use crate::linalg::{column, column_mut};
use crate::model::{Features, Model, Role, Signal, Variances};
use crate::moves::evidence::Collapsible;
use crate::operator::AbsentOperator;
use crate::simd::dot;
use crate::stream::Stream;
use crate::variate::fill_standard_normal;

#[derive(Clone)]
pub(crate) struct Stacked {
    pub model: Arc<Model>,
    pub(super) regression: Regression,
    pub(super) forward: Forward,
    /// What `regression` stands for.
    loaded: Variances,
    /// Whether `forward` is a pass over `regression` as it stands.
    pub(super) passed: bool,
    /// The design before the latest change of the operator, which a refused proposal goes back to.
    last_design: Option<Arc<Design>>,
    polynomials: Vec<f64>,
    residuals: Vec<f64>,
    /// The whitened residuals of the latest mean or draw.
    pub(super) innovations: Vec<f64>,
}

impl Stacked {
    /// With blocks of about `rows` rows, or of the size that is quickest.
    pub fn new(model: &Arc<Model>, rows: Option<usize>) -> Result<Self> {
        let regression = Regression::new(Arc::new(Design::new(model, rows)?));
        let (forward, loaded, last_design, polynomials, residuals, innovations) = Default::default();
        let mut stacked = Self {
            model: model.clone(),
            regression,
            forward,
            loaded,
            passed: false,
            last_design,
            polynomials,
            residuals,
            innovations,
        };
        stacked.load_noise(&Variances::uniform(model, 1.0, 1.0));
        stacked.log_flat_volume()?;
        Ok(stacked)
    }

    /// Brings the regression to these variances, without a pass over it.
    pub(super) fn load(&mut self, variances: &Variances) {
        let (old, new) = (&self.loaded.noise, &variances.noise);
        let same_noise = (&old.partials, &old.outlier_weights, &old.readings)
            == (&new.partials, &new.outlier_weights, &new.readings);
        let same_operator = self.load_operator(variances);
        if !(same_noise && same_operator) {
            self.load_noise(variances);
        }
        let Regression { design, components, noise_variance, .. } = &mut self.regression;
        *noise_variance = new.variance;
        for (index, (component, active)) in self.model.components().iter().zip(components).enumerate() {
            let (theta, marks) = variances.component(&self.model, index);
            let (free, responses) =
                (component.transform().free(), &design.channels[active.channel].responses);
            active.list.clear();
            let Some(features) = component.features() else {
                let variances = std::iter::repeat_n(f64::INFINITY, free).chain(theta.iter().copied());
                let column =
                    |(index, variance)| Feature { point: index, index, variance, size: 0.0, bump: None };
                active.list.extend(variances.enumerate().map(column));
                continue;
            };
            let shaped = |site| features.bell(site, marks).zip(features.profile(site, marks));
            for (site, theta) in theta.iter().enumerate().filter(|(_, theta)| **theta != 0.0) {
                let (index, variance) = (free + site, theta * features.gain(site).powi(2));
                match shaped(site).map(|(bell, profile)| Bump::new(responses, bell, profile)) {
                    None => active.list.push(Feature {
                        point: features.point(site),
                        index,
                        variance,
                        size: 0.0,
                        bump: None,
                    }),
                    Some((point, bump)) => active.insert(Feature {
                        point,
                        index,
                        variance,
                        size: 0.0,
                        bump: Some(Arc::new(bump)),
                    }),
                }
            }
        }
        self.stands_for(variances);
        self.passed = false;
    }

    /// Returns whether the regression had this operator already.
    fn load_operator(&mut self, variances: &Variances) -> bool {
        let operator = self.model.operator_at(variances);
        if Arc::ptr_eq(operator, &self.regression.design.operator) {
            return true;
        }
        let design = match self.last_design.take() {
            Some(last) if Arc::ptr_eq(operator, &last.operator) => last,
            _ => Arc::new(self.regression.design.under(&self.model, operator)),
        };
        self.last_design = Some(self.regression.replace_design(design));
        false
    }

    fn load_noise(&mut self, variances: &Variances) {
        self.model.likelihood().given(&variances.noise).whitening(&mut self.regression.whitening);
        self.regression.whiten(self.model.likelihood().readings(&variances.noise));
        self.loaded.noise.assign(&variances.noise);
    }

    /// Records that a move has brought the regression to these variances itself.
    pub(super) fn stands_for(&mut self, variances: &Variances) {
        self.loaded.assign(variances);
    }

    fn degrees_of_freedom(&self) -> usize {
        self.model.likelihood().observed() - self.model.free()
    }

    /// The log density of the data, with each flat direction under the density 1.
    pub(super) fn log_evidence(&self) -> f64 {
        let Regression { noise_variance, whitening, .. } = &self.regression;
        let log_noise = self.degrees_of_freedom() as f64 * (TAU * noise_variance).ln();
        whitening.log_determinant()
            - 0.5 * (log_noise + self.forward.log_determinant() + self.forward.squares() / noise_variance)
    }

    /// The log volume of what the whitened data see of the flat directions. Fails if they miss one.
    fn log_flat_volume(&self) -> Result<f64> {
        let (mut columns, mut whitened) = (self.regression.design.flat_columns(&self.model), Vec::new());
        for j in 0..columns.ncols() {
            self.regression.whitening.apply(column(&columns, j), &mut whitened);
            column_mut(&mut columns, j).copy_from_slice(&whitened);
        }
        let (observed, free) = (self.model.likelihood().observed(), self.model.free());
        let reduction = Reduction::new(columns, free, Units::Separate).map_err(|direction| {
            let owners = self.model.components().iter();
            let mut owners =
                owners.flat_map(|owner| std::iter::repeat_n(owner.role(), owner.transform().free()));
            match owners.nth(direction) {
                _ if observed < free => Improper::TooFewData { observed, free },
                Some(Role::Signal) if direction == 0 => Improper::UnseenLevel,
                Some(Role::Signal) => Improper::UnseenSlope,
                _ => Improper::Background,
            }
        })?;
        Ok(reduction.coefficients.diagonal().iter().map(|pivot| pivot.ln()).sum())
    }

    fn solve(&mut self, signal: &mut Signal, perturb: impl FnMut(&mut [f64])) {
        let Self { model, regression, loaded, polynomials, residuals, innovations, .. } = self;
        self.forward.solve(regression, polynomials, perturb);
        for (index, (component, active)) in model.components().iter().zip(&regression.components).enumerate()
        {
            let (values, increments) = signal.component_mut(model, index);
            let free = component.transform().free();
            values.fill(0.0);
            for feature in &active.list {
                let gain = component.features().map_or(1.0, |features| features.gain(feature.index - free));
                values[feature.index] = feature.size / gain;
            }
            if let Some(features) = component.features() {
                values[..free].copy_from_slice(
                    &polynomials[regression.coefficients(active.channel).start..][features.free()],
                );
            }
            increments.copy_from_slice(&values[free..]);
        }
        let mut parts = model.components().iter().filter(|component| component.role() == Role::Signal);
        if parts.all(|part| part.prior().sparsity().is_some()) {
            // A coefficient that starts at 0 is only held near it, and x must be exactly 0 where it has no event.
            model.sum_components(signal, &loaded.marks);
        } else {
            channel_values(regression, polynomials, 0, &mut signal.x);
        }
        residuals.resize(model.data().len(), 0.0);
        model.residuals(signal, loaded, residuals);
        regression.whitening.apply(residuals, innovations);
        signal.squared_residual = dot(innovations, innovations);
    }

    /// The weights that give x at `point` from the unknowns of a block that was factorised towards neither end.
    fn weights_of_x(&self, index: usize, block: &Block, point: usize, weights: &mut Vec<f64>) {
        let regression = &self.regression;
        let positions = &regression.design.channels[0].responses.positions;
        let value = |&(component, i): &(usize, usize)| {
            let active = &regression.components[component];
            let feature = &active.list[i];
            match (point.checked_sub(feature.point).filter(|_| active.channel == 0), &feature.bump) {
                (None, _) => 0.0,
                (Some(beyond), Some(bump)) => bump.values.get(beyond).copied().unwrap_or(0.0),
                (Some(beyond), None) if active.order == 0 => f64::from(beyond == 0),
                _ => Features::polynomial(active.order, positions[point] - positions[feature.point])[0],
            }
        };
        weights.clear();
        weights.extend(block.features.iter().map(value));
        let distance = positions[point] - regression.cut(index, 0).origin;
        weights.extend(regression.coefficients(0).map(|k| Features::polynomial(k + 1, distance)[0]));
        weights.resize(block.ridge.unknowns(), 0.0);
    }
}

impl Collapsible for Stacked {
    type Spare = Forward;
    const REDRAWS: bool = false;

    fn log_marginal(&mut self) -> f64 {
        self.log_evidence()
    }

    fn set_aside(&mut self, spare: &mut Forward) {
        std::mem::swap(&mut self.forward, spare);
        self.passed = false;
    }

    fn take_back(&mut self, spare: &mut Forward, variances: &Variances) {
        std::mem::swap(&mut self.forward, spare);
        self.load(variances);
        self.passed = true;
    }
}

impl Gaussian for Stacked {
    fn condition(&mut self, variances: &Variances) -> Result<()> {
        if self.model.operator_at(variances).downcast::<AbsentOperator>().is_some() {
            return Err(Invalid::OperatorNotFinite.into());
        }
        if self.loaded != *variances {
            self.load(variances);
        }
        if !self.passed {
            self.forward.run(&self.regression);
            if !(self.forward.log_determinant() + self.forward.squares()).is_finite() {
                return Err(Numerical::VarianceOverflow.into());
            }
            self.passed = true;
        }
        Ok(())
    }

    fn mean(&mut self, signal: &mut Signal) -> Result<()> {
        self.solve(signal, |_| {});
        Ok(())
    }

    fn draw(&mut self, signal: &mut Signal, rng: &mut Stream) -> Result<()> {
        let features: usize = self.regression.components.iter().map(|active| active.list.len()).sum();
        let mut normals = vec![0.0; features + self.forward.messages[0].size];
        fill_standard_normal(rng, &mut normals);
        let (noise_sd, mut normals) = (self.regression.noise_variance.sqrt(), normals.into_iter());
        self.solve(signal, |rhs| {
            rhs.iter_mut().zip(&mut normals).for_each(|(rhs, normal)| *rhs += noise_sd * normal)
        });
        Ok(())
    }

    fn marginals(&mut self) -> Result<Marginals> {
        let (model, regression) = (&self.model, &self.regression);
        let (mut backward, mut block, mut weights) = (Backward::default(), Block::default(), Vec::new());
        backward.run(regression);
        let mut variances = Signal::zeros(model);
        for index in 0..regression.blocks() {
            let messages = [Some(&self.forward.messages[index]), backward.message(index + 1)];
            regression.factorise(index, messages, Towards::Neither, &mut block);
            for point in regression.cut(index, 0).seen..regression.cut(index + 1, 0).seen {
                self.weights_of_x(index, &block, point, &mut weights);
                variances.x[point] = regression.noise_variance * block.ridge.variance_of(&mut weights);
            }
            let mut variance_of = |unknown: usize| {
                weights.clear();
                weights.extend((0..block.ridge.unknowns()).map(|k| f64::from(k == unknown)));
                regression.noise_variance * block.ridge.variance_of(&mut weights)
            };
            for (unknown, &(c, i)) in block.features.iter().enumerate() {
                let (component, active) = (&model.components()[c], &regression.components[c]);
                let feature = &active.list[i];
                if active.channel > 0
                    && feature.standing(regression.cut(index, active.channel)) == Standing::Unseen
                {
                    let site = |free| feature.index - free;
                    let gain = component
                        .features()
                        .map_or(1.0, |features| features.gain(site(features.free().len())));
                    variances.component_mut(model, c).0[feature.index] = variance_of(unknown) / (gain * gain);
                }
            }
            for (c, component) in model.components().iter().enumerate().filter(|_| index == 0) {
                let first =
                    block.features.len() + regression.coefficients(regression.components[c].channel).start;
                for (value, k) in
                    component.features().into_iter().flat_map(|features| features.free()).enumerate()
                {
                    variances.component_mut(model, c).0[value] = variance_of(first + k);
                }
            }
        }
        Ok(Marginals { x: variances.x, background: variances.background, relative_error: 0.0 })
    }

    fn evidence(&mut self) -> Option<Evidence> {
        let log_flat_volume = self.log_flat_volume().ok()?;
        Some(Evidence {
            log_density: self.log_evidence() + log_flat_volume,
            log_flat_volume,
            chi_squared: self.forward.squares() / self.regression.noise_variance,
            degrees_of_freedom: self.degrees_of_freedom(),
        })
    }

    fn fork(&self) -> Box<dyn Gaussian> {
        Box::new(self.clone())
    }
}
