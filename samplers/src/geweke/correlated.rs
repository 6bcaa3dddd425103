//! Correlated noise under one prior: each move alone, and then whole sweeps on each engine.

use nalgebra::DMatrix;

use super::along_a_line::{
    BLUR, KNOWN, LEARNED, STUDENT, check_banded, check_dense, check_whole_sweep, local, model, shared,
    with_background, with_outliers,
};
use crate::engine::Engine;
use crate::model::{Autoregression, Constraint, Law, Likelihood, Model, NoiseVariance};
use crate::moves::correlation::DrawCorrelation;
use crate::moves::listed;
use crate::moves::noise::MoveNoise;
use crate::operator::Start;
use crate::support::Vary;

fn with_process(model: Model, process: Autoregression) -> Model {
    model.under(model.likelihood().clone().with_autoregression(Some(process)).unwrap())
}

fn learned(model: Model) -> Model {
    with_process(model, Autoregression::learned(4, 100))
}

/// Neither stationary nor banded.
pub(super) fn with_covariance(model: Model) -> Model {
    let m = model.data().len();
    let covariance = DMatrix::from_fn(m, m, |i, j| {
        f64::from(i == j) + 0.8f64.powi(i.abs_diff(j) as i32) + (i as f64).sin() * (j as f64).sin()
    });
    let observed: Vec<usize> = (0..m).filter(|&i| model.likelihood().is_observed(i)).collect();
    with_process(model, Autoregression::of_covariance(&covariance, &observed).unwrap())
}

#[test]
fn the_correlation_given_the_signal() {
    let model = learned(model(12, BLUR, 1, Start::Free, local(STUDENT, KNOWN)));
    check_dense(model.clone(), 3000, |_| listed(DrawCorrelation::new(&model)));
    // A tight prior ties σ² to the correlation, so that it shows if one moves without the other.
    let few = super::along_a_line::model(4, BLUR, 0, Start::Zero, local(STUDENT, KNOWN));
    let tight = NoiseVariance::InverseGamma { shape: 200.0, scale: 200.0 };
    let few = learned(few.under(Likelihood::white(few.data().to_vec(), tight).unwrap()));
    check_dense(few.clone(), 3000, |_| listed(DrawCorrelation::new(&few)));
}

#[test]
fn the_correlation_with_the_signal_integrated_out() {
    let model = learned(with_background(model(12, BLUR, 0, Start::Zero, local(STUDENT, LEARNED))));
    check_dense(model.clone(), 2500, |_| {
        (0..6).flat_map(|_| listed(MoveNoise::if_correlated(&model, 0.1))).collect()
    });
    let model = learned(super::along_a_line::model(12, BLUR, 2, Start::Free, shared(STUDENT, LEARNED)));
    // At the chance above, a birth is proposed about as densely as its reverse, and a wrong ratio would not show.
    check_banded(model.clone(), 2500, || {
        (0..6).flat_map(|_| listed(MoveNoise::if_correlated(&model, 0.03))).collect()
    });
}

#[test]
fn whole_dense_sweeps() {
    let on_a_line = |prior| model(10, BLUR, 1, Start::Free, prior);
    check_whole_sweep(learned(on_a_line(local(Law::Gamma { shape: 1.0 }, LEARNED))), 1000, Engine::Dense);
    check_whole_sweep(learned(on_a_line(shared(STUDENT, LEARNED))), 2000, Engine::Dense);
    check_whole_sweep(learned(with_outliers(on_a_line(local(STUDENT, KNOWN)))), 800, Engine::Dense);
    let given = Autoregression::given(&[0.7, -0.3]).unwrap();
    check_whole_sweep(with_process(on_a_line(shared(STUDENT, LEARNED)), given), 2000, Engine::Dense);
    check_whole_sweep(with_covariance(on_a_line(local(STUDENT, LEARNED))), 800, Engine::Dense);
}

#[test]
fn whole_banded_sweeps() {
    let long = |kernel, order| model(30, kernel, order, Start::Free, local(STUDENT, LEARNED));
    check_whole_sweep(learned(long(BLUR, 2)), 500, Engine::Banded);
    check_whole_sweep(learned(with_outliers(long(&[1.0], 1))), 500, Engine::Banded);
    check_whole_sweep(with_covariance(long(BLUR, 1)), 300, Engine::Banded);
}

#[test]
fn whole_iterative_sweeps() {
    check_whole_sweep(
        learned(model(10, BLUR, 0, Start::Zero, shared(STUDENT, LEARNED))),
        1000,
        Engine::Iterative,
    );
}

#[test]
fn whole_truncated_sweeps() {
    let constrained =
        |prior| learned(model(8, BLUR, 1, Start::Zero, prior).with_constraint(Constraint::NonNegative));
    check_whole_sweep(constrained(local(STUDENT, LEARNED)), 500, Engine::Dense);
    check_whole_sweep(constrained(shared(STUDENT, LEARNED)), 800, Engine::Banded);
}
