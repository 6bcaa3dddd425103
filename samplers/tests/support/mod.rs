//! Short ways to state a model and to vary it.
#![allow(dead_code)]

use std::sync::Arc;

use gibbous_samplers::model::{
    Component, Constraint, Likelihood, Model, NoiseVariance, Prior, StudentT, Transform,
};
use gibbous_samplers::operator::OperatorFamily;
use nalgebra::DMatrix;

/// One signal under equally weighted Gaussian noise.
pub fn plain_model(
    operator: impl Into<OperatorFamily>,
    data: Vec<f64>,
    variance: NoiseVariance,
    transform: Transform,
    prior: Prior,
) -> Model {
    let signal = Component::signal(transform, prior).unwrap();
    Model::new(Likelihood::white(data, variance).unwrap(), operator, [signal]).unwrap()
}

pub trait Vary {
    fn under(&self, likelihood: Likelihood) -> Model;
    fn with_operator(&self, operator: impl Into<OperatorFamily>) -> Model;
    /// `weight` is given each datum's index and its present weight.
    fn with_weights(&self, weight: impl FnMut(usize, f64) -> f64) -> Model;
    fn with_noise_variance(&self, variance: NoiseVariance) -> Model;
    fn with_student_noise(&self, degrees_of_freedom: f64) -> Model;
    fn with_columns(&self, background: DMatrix<f64>) -> Model;
    fn with_prior(&self, prior: Prior) -> Model;
    fn with_constraint(&self, constraint: Constraint) -> Model;
}

impl Vary for Model {
    fn under(&self, likelihood: Likelihood) -> Model {
        self.with_likelihood(likelihood).unwrap()
    }

    fn with_operator(&self, operator: impl Into<OperatorFamily>) -> Model {
        Model::new(self.likelihood().clone(), operator, self.components().to_vec()).unwrap()
    }

    fn with_weights(&self, mut weight: impl FnMut(usize, f64) -> f64) -> Model {
        let weights = self.likelihood().stated_weights().iter().enumerate().map(|(i, &old)| weight(i, old));
        restated(self, weights.collect(), self.likelihood().variance())
    }

    fn with_noise_variance(&self, variance: NoiseVariance) -> Model {
        restated(self, self.likelihood().stated_weights().to_vec(), variance)
    }

    fn with_student_noise(&self, degrees_of_freedom: f64) -> Model {
        let student = Arc::new(StudentT::new(degrees_of_freedom).unwrap());
        self.under(self.likelihood().clone().with_mixture(Some(student)))
    }

    fn with_columns(&self, background: DMatrix<f64>) -> Model {
        let components = [self.leading().clone()].into_iter().chain(Component::background(background));
        Model::new(self.likelihood().clone(), self.operator_family().clone(), components).unwrap()
    }

    fn with_prior(&self, prior: Prior) -> Model {
        self.with_leading(self.leading().with_prior(prior).unwrap()).unwrap()
    }

    fn with_constraint(&self, constraint: Constraint) -> Model {
        self.with_leading(self.leading().clone().with_constraint(constraint)).unwrap()
    }
}

fn restated(model: &Model, weights: Vec<f64>, variance: NoiseVariance) -> Model {
    let likelihood = Likelihood::new(model.data().to_vec(), weights, variance).unwrap();
    model.under(likelihood.with_mixture(model.likelihood().mixture().cloned()))
}

/// `[A G]`, for a model of one signal and flat background columns.
pub fn design(model: &Model) -> DMatrix<f64> {
    let background = model.components()[1..].iter().map(|one| one.flat_columns().unwrap().as_slice());
    let values = [model.operator().to_dense().as_slice(), &background.collect::<Vec<_>>().concat()].concat();
    DMatrix::from_vec(model.data().len(), model.unknowns() + model.background_terms(), values)
}
