//! The engine against dense linear algebra, and its sampler against enumeration.

use std::f64::consts::TAU;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use super::solver::Stacked;
use crate::gaussian::Gaussian;
use crate::mixing::Statistics;
use crate::model::*;
use crate::operator::{Banded, Operator};
use crate::sampler::{Options, Sampler};
use crate::stream::{Stream, stream};

/// A blur of random length on an uneven grid, with gaps, correlated noise, and every sort of component.
fn random_model(rng: &mut Stream) -> Model {
    let (m, length) = (rng.random_range(20..60), rng.random_range(1..8));
    let kernel: Vec<f64> = (0..length).map(|_| rng.random_range(0.1..1.0)).collect();
    let (n, mut blur) = (m + length - 1, Banded::new(m + length - 1));
    (0..m).for_each(|i| blur.push_row(i as isize, &kernel));
    let operator: Arc<dyn Operator> =
        if rng.random_bool(0.2) { Arc::new(blur.to_dense()) } else { Arc::new(blur) };
    let weights =
        (0..m).map(|_| if rng.random_bool(0.15) { 0.0 } else { rng.random_range(0.5..2.0) }).collect();
    let data = (0..m).map(|_| rng.random_range(-1.0..1.0)).collect();
    let likelihood = Likelihood::new(data, weights, NoiseVariance::Known(0.04)).unwrap();
    let likelihood = likelihood
        .with_autoregression(rng.random::<bool>().then(|| Autoregression::learned(3, 100)))
        .unwrap();

    let positions: Vec<f64> = (0..n).map(|j| j as f64 + rng.random_range(0.0..0.9)).collect();
    let signal = LineParts {
        points: n,
        positions: Some(&positions),
        range: [1.0; 2],
        noise: 0.2,
        resolution: 2.0,
        uneven_errors: false,
    };
    let (direct, mut free) = (LineParts { points: m, positions: None, ..signal }, 0..2);
    let mut background = vec![direct.outliers().unwrap()];
    match rng.random_range(0..3) {
        0 => background.push(direct.background(None, false, &mut free).unwrap()),
        1 => background.push(
            direct
                .season("season", DMatrix::from_fn(m, 4, |i, j| ((1 + j) * i) as f64).map(f64::sin))
                .unwrap(),
        ),
        _ => {
            background.extend(Component::background(DMatrix::repeat(m, 1, 1.0)));
            free.start = 1;
        }
    }
    let events =
        [signal.jumps(&mut free).unwrap(), signal.kinks(&mut free).unwrap(), signal.spikes().unwrap()];
    Model::new(
        likelihood,
        operator,
        events.into_iter().chain(signal.smooth(&mut free).unwrap()).chain(background),
    )
    .unwrap()
}

/// Variances with many events.
fn random_variances(model: &Model, rng: &mut Stream) -> Variances {
    let mut state = State::new(model);
    for (index, component) in model.components().iter().enumerate() {
        let share = state.component_mut(model, index);
        for site in (0..share.theta.len())
            .filter(|_| component.prior().sparsity().is_none() || rng.random_bool(0.1))
            .collect::<Vec<_>>()
        {
            share.theta[site] = 10f64.powf(rng.random_range(-5.0..-1.0));
            component.features().iter().for_each(|features| features.draw_marks(site, share.marks, rng));
        }
    }
    model
        .likelihood()
        .autoregression()
        .inspect(|process| process.draw(&mut state.variances.noise.partials, rng));
    state.variances
}

#[test]
fn mean_variances_and_evidence_are_those_of_dense_algebra() {
    for seed in 0..60 {
        let rng = &mut stream(seed, 0);
        let model = Arc::new(random_model(rng));
        let variances = random_variances(&model, rng);
        let mut whitening = Whitening::default();
        model.likelihood().given(&variances.noise).whitening(&mut whitening);

        // One column for each value that is not held at 0: its effect on the whitened data, on x, and on the background.
        let (mut to_data, mut to_values, mut precisions, mut whitened) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, component) in model.components().iter().enumerate() {
            let flat = std::iter::repeat_n(f64::INFINITY, component.transform().free());
            for (value, theta) in flat
                .chain(variances.component(&model, index).0.to_vec())
                .enumerate()
                .filter(|(_, theta)| *theta > 0.0)
            {
                let (mut unit, mut fit) = (Signal::zeros(&model), vec![0.0; model.data().len()]);
                unit.component_mut(&model, index).0[value] = 1.0;
                model.sum_components(&mut unit, &variances.marks);
                model.predict(&unit, &Variances::default(), &mut fit);
                whitening.apply(&fit, &mut whitened);
                to_data.push(DVector::from_column_slice(&whitened) / 0.2);
                to_values.push(DVector::from_vec([unit.x, unit.background].concat()));
                precisions.push(theta.recip());
            }
        }
        let flat: Vec<_> = to_data
            .iter()
            .zip(&precisions)
            .filter(|(_, precision)| **precision == 0.0)
            .map(|(column, _)| column.clone())
            .collect();
        let [to_data, to_values, flat] =
            [to_data, to_values, flat].map(|columns| DMatrix::from_columns(&columns));
        whitening.apply(model.data(), &mut whitened);
        let data = DVector::from_vec(whitened) / 0.2;
        let factor = (to_data.tr_mul(&to_data) + DMatrix::from_diagonal(&precisions.clone().into()))
            .cholesky()
            .unwrap();
        let mean = factor.solve(&to_data.tr_mul(&data));
        let chi_squared = data.norm_squared() - data.dot(&(&to_data * &mean));
        let log_priors: f64 =
            precisions.iter().filter(|&&precision| precision > 0.0).map(|precision| precision.ln()).sum();
        let count = (model.likelihood().observed() - flat.ncols()) as f64;
        let log_determinant = factor.ln_determinant() - log_priors - flat.tr_mul(&flat).determinant().ln();
        let log_density =
            whitening.log_determinant() - 0.5 * (count * (TAU * 0.04).ln() + log_determinant + chi_squared);

        let mut stacked = Stacked::new(&model, Some(rng.random_range(1..12))).unwrap();
        let mut signal = Signal::zeros(&model);
        stacked.condition(&variances).unwrap();
        stacked.mean(&mut signal).unwrap();
        let (evidence, marginals) = (stacked.evidence().unwrap(), stacked.marginals().unwrap());
        let close = |found: f64, expected: f64, what: &str| {
            assert!(
                (found - expected).abs() < 1e-5 * (1.0 + expected.abs()),
                "seed {seed}: {what} is {found}, not {expected}"
            );
        };
        close(evidence.log_density, log_density, "the evidence");
        close(evidence.chi_squared, chi_squared, "χ²");
        let covariance = &to_values * factor.inverse() * to_values.transpose();
        for (j, (mean_found, expected)) in
            signal.x.iter().chain(&signal.background).zip(&(to_values * mean)).enumerate()
        {
            close(*mean_found, *expected, "a mean");
            close(
                *marginals.x.iter().chain(&marginals.background).nth(j).unwrap(),
                covariance[(j, j)],
                "a variance",
            );
        }
    }
}

/// Every choice of jumps and outliers among six points.
#[test]
fn the_chances_of_events_are_those_of_enumeration() {
    const DATA: [f64; 6] = [0.1, -0.2, 1.4, 0.9, 0.3, 1.2];
    const SPARSITY: Sparsity = Sparsity { first: 0.8, further: 0.5 };
    // A slab this narrow is its mean, to within the test's power.
    let slab = Hyperprior { law: Law::LogNormal { std_dev: 1e-3 }, scale: Scale::Known(0.7) };
    let component = |name, role, shape, mut free| {
        let features = Features::new(shape, 6, None).unwrap().holding(&mut free);
        Component::of_features(name, role, features, Prior::Sparse { slab: slab.clone(), sparsity: SPARSITY })
            .unwrap()
    };
    let components = [
        component("jumps", Role::Signal, Shape::Jumps, 0..1),
        component("outliers", Role::Outliers, Shape::Spikes, 0..0),
    ];
    let likelihood = Likelihood::white(DATA.to_vec(), NoiseVariance::Known(0.09)).unwrap();
    let model = Arc::new(
        Model::new(likelihood, Arc::new(Banded::identity(6)) as Arc<dyn Operator>, components).unwrap(),
    );

    let (mut total, mut chances) = (0.0, [0.0; 11]);
    for choice in 0u32..1 << 11 {
        let has = |site: usize| f64::from(choice >> site & 1);
        // A level of very large variance stands for a flat one.
        let entry = |i: usize, j: usize| {
            1e6 + 0.7 * (0..i.min(j)).map(has).sum::<f64>() + f64::from(i == j) * (0.09 + 0.7 * has(5 + i))
        };
        let (factor, data) =
            (DMatrix::from_fn(6, 6, entry).cholesky().unwrap(), DVector::from_row_slice(&DATA));
        let prior = |count: u32, sites: u32| {
            let ways: f64 = (0..count).map(|k| f64::from(sites - k) / f64::from(k + 1)).product();
            if count == 0 { 1.0 } else { 0.8 * 0.5f64.powi(count as i32 - 1) / ways }
        };
        let evidence = (-0.5 * (factor.ln_determinant() + data.dot(&factor.solve(&data)))).exp();
        let weight = evidence * prior((choice & 31).count_ones(), 5) * prior((choice >> 5).count_ones(), 6);
        total += weight;
        (0..11).for_each(|site| chances[site] += weight * has(site));
    }

    let (sampler, mut draws) = (Sampler::posterior(model, Options::default()).unwrap(), vec![Vec::new(); 11]);
    for index in 0..4 {
        let mut chain = sampler.chain(3, index, sampler.default_warmup()).unwrap();
        while draws[0].len() < 5000 * (1 + index as usize) {
            let theta = chain.step().unwrap().into_iter().flat_map(|state| &state.variances.theta);
            draws.iter_mut().zip(theta).for_each(|(draws, &theta)| draws.push(f64::from(theta > 0.0)));
        }
    }
    for (site, (draws, chance)) in draws.iter().zip(chances).enumerate() {
        let found = Statistics::of(draws, 4);
        let errors = (found.mean - chance / total) / found.mcse_mean.unwrap();
        assert!(
            errors.abs() < 4.0,
            "site {site}: {} for {}, {errors:.1} standard errors",
            found.mean,
            chance / total
        );
    }
}
