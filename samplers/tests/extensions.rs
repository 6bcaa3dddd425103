//! A transform and a law of errors that the crate has never heard of, each stated in this file alone.

mod support;

use std::f64::consts::TAU;
use std::sync::Arc;

use gibbous_samplers::mixing::Statistics;
use gibbous_samplers::model::{
    CustomTransform, Hyperprior, Law, Line, Model, NoiseVariance, Prior, Scale, ScaleMixture, Start,
    Transform,
};
use gibbous_samplers::{Engine, Options, Sampler, Stream};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;
use support::{Vary, plain_model};

const CHAINS: usize = 4;

/// The engine chosen, and the statistics of each x_j.
fn sampled(model: Model) -> (Engine, Vec<Statistics>) {
    let unknowns = model.unknowns();
    let sampler = Sampler::posterior(Arc::new(model), Options::default()).unwrap();
    let draws_of = |index| {
        let mut chain = sampler.chain(1, index as u64, sampler.default_warmup()).unwrap();
        std::iter::repeat_with(move || chain.step().unwrap().map(|state| state.signal.x.clone()))
            .flatten()
            .take(2000)
    };
    let draws: Vec<Vec<f64>> = (0..CHAINS).flat_map(draws_of).collect();
    let of_point = |j| Statistics::of(&draws.iter().map(|x| x[j]).collect::<Vec<_>>(), CHAINS);
    (sampler.engine().unwrap(), (0..unknowns).map(of_point).collect())
}

#[derive(Debug)]
struct AsMatrix {
    matrix: DMatrix<f64>,
    level: DMatrix<f64>,
}

impl CustomTransform for AsMatrix {
    fn unknowns(&self) -> usize {
        self.matrix.ncols()
    }

    fn count(&self) -> usize {
        self.matrix.nrows()
    }

    fn point(&self, increment: usize) -> usize {
        increment + 1
    }

    fn free_directions(&self) -> &DMatrix<f64> {
        &self.level
    }

    fn apply(&self, x: &[f64], increments: &mut [f64]) {
        increments.copy_from_slice((&self.matrix * DVector::from_column_slice(x)).as_slice());
    }

    fn adjoint(&self, increments: &[f64], x: &mut [f64]) {
        x.copy_from_slice(self.matrix.tr_mul(&DVector::from_column_slice(increments)).as_slice());
    }

    fn precision_diagonal(&self, precisions: &[f64]) -> Vec<f64> {
        self.matrix.map(|entry| entry * entry).tr_mul(&DVector::from_column_slice(precisions)).data.into()
    }
}

#[test]
fn first_differences_as_a_custom_transform_have_the_posterior_of_the_built_in_ones() {
    let data = vec![0.1, -0.2, 0.0, 0.9, 1.2, 1.0];
    let matrix = DMatrix::from_fn(5, 6, |i, j| f64::from(j == i + 1) - f64::from(j == i));
    let custom = Transform::Custom(Arc::new(AsMatrix { matrix, level: DMatrix::repeat(6, 1, 1.0) }));
    let [(engine, custom), (_, built_in)] = [custom, Transform::Line(Line::new(6, 1, Start::Free).unwrap())]
        .map(|transform| {
            let scale = Scale::LogUniform { low: 0.01, high: 1.0 };
            let prior = Prior::Local(Hyperprior { law: Law::Gamma { shape: 1.0 }, scale });
            sampled(plain_model(
                DMatrix::<f64>::identity(6, 6),
                data.clone(),
                NoiseVariance::Known(0.05),
                transform,
                prior,
            ))
        });
    assert_eq!(engine, Engine::Iterative);
    for (a, b) in custom.iter().zip(&built_in) {
        let mean = (a.mean - b.mean) / a.mcse_mean.unwrap().hypot(b.mcse_mean.unwrap());
        let sd = (a.sd - b.sd) / a.mcse_sd.unwrap().hypot(b.mcse_sd.unwrap());
        assert!(mean.abs().max(sd.abs()) < 4.5, "{mean:.1} and {sd:.1} errors apart");
    }
}

/// One error in ten is five times as large.
#[derive(Debug)]
struct Contaminated;

/// Each latent weight, and its chance.
const KINDS: [(f64, f64); 2] = [(1.0, 0.9), (0.04, 0.1)];

fn densities(square: f64) -> [f64; 2] {
    KINDS.map(|(weight, chance)| chance * (weight / TAU).sqrt() * (-0.5 * weight * square).exp())
}

fn density(square: f64) -> f64 {
    densities(square).iter().sum()
}

impl ScaleMixture for Contaminated {
    fn log_normaliser(&self) -> f64 {
        density(0.0).ln()
    }

    fn deviance(&self, square: f64) -> f64 {
        2.0 * (density(0.0) / density(square)).ln()
    }

    fn draw_error(&self, rng: &mut Stream) -> f64 {
        let (weight, _) = KINDS[usize::from(rng.random_bool(KINDS[1].1))];
        rng.sample::<f64, _>(StandardNormal) / weight.sqrt()
    }

    fn draw_weights(&self, squares: &[f64], weights: &mut [f64], rng: &mut Stream) {
        for (weight, &square) in weights.iter_mut().zip(squares) {
            *weight = KINDS[usize::from(rng.random_bool(densities(square)[1] / density(square)))].0;
        }
    }
}

#[test]
fn a_level_under_contaminated_errors_agrees_with_quadrature() {
    let data = vec![0.3, -0.5, 0.1, 0.8, 6.0];
    let (flat, none) = (Transform::Line(Line::flat(1)), Prior::Fixed(Vec::new()));
    let model = plain_model(DMatrix::repeat(5, 1, 1.0), data.clone(), NoiseVariance::Known(1.0), flat, none);
    let model = model.under(model.likelihood().clone().with_mixture(Some(Arc::new(Contaminated))));

    let posterior = |level: f64| data.iter().map(|datum| density((datum - level).powi(2))).product::<f64>();
    let found = model.likelihood().log_density(&model.likelihood().state(1.0), &[0.4; 5]);
    assert!((found - posterior(0.4).ln()).abs() < 1e-12);

    let moment = |power| {
        (-3000..3000).map(|k| f64::from(k) / 100.0).map(|x| x.powi(power) * posterior(x)).sum::<f64>()
    };
    let mean = moment(1) / moment(0);
    let (sd, level) = ((moment(2) / moment(0) - mean * mean).sqrt(), &sampled(model).1[0]);
    assert!((level.mean - mean).abs() < 4.5 * level.mcse_mean.unwrap(), "{} for {mean}", level.mean);
    assert!((level.sd - sd).abs() < 4.5 * level.mcse_sd.unwrap(), "{} for {sd}", level.sd);
}
