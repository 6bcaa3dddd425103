//! The moves for clipped and rounded readings, each alone, and then whole sweeps on each engine.
//!
//! Limits tie the data to the level, so the models that have them start from zero.

use std::sync::Arc;

use super::along_a_line::{
    BLUR, KNOWN, LEARNED, STUDENT, check_banded, check_whole_sweep, local, model, shared, with_outliers,
};
use super::{assert_keeps_the_joint_law, on_an_image, stacked};
use crate::engine::Engine;
use crate::engine::stacked::solver::Stacked;
use crate::model::{Autoregression, Constraint, Model, Prior, Readout};
use crate::moves::readings::{CarriedNoise, DrawReadings, RaiseTents, ShiftStretches};
use crate::moves::sweep::Sweep;
use crate::operator::{Outside, Start};
use crate::support::Vary;

fn read(model: Model, readout: Readout) -> Model {
    model.under(model.likelihood().clone().with_readout(Some(readout)))
}

fn clipped(model: Model) -> Model {
    read(model, Readout::clipping([0.3, 0.9]).unwrap())
}

fn rounded(model: Model) -> Model {
    read(model, Readout::clipping(Readout::UNLIMITED).unwrap().rounding(1.0, 0.2).unwrap())
}

fn both(model: Model) -> Model {
    read(model, Readout::clipping([0.0, 1.5]).unwrap().rounding(0.5, 0.0).unwrap())
}

fn correlated(model: Model, process: Autoregression) -> Model {
    model.under(model.likelihood().clone().with_autoregression(Some(process)).unwrap())
}

fn line(prior: Prior) -> Model {
    model(8, BLUR, 1, Start::Zero, prior)
}

/// Under white, Student-t and autoregressive noise. The line has a gap, across which the process reaches.
fn variety() -> [Model; 4] {
    let plain = || line(local(STUDENT, KNOWN));
    [
        clipped(plain()),
        rounded(with_outliers(plain())),
        clipped(correlated(plain(), Autoregression::given(&[0.8]).unwrap())),
        both(correlated(with_outliers(plain()), Autoregression::given(&[0.9, -0.4]).unwrap())),
    ]
}

/// The sweep is built for each data set, since its moves know which data are intervals.
fn check<G: Send + 'static>(
    model: Model,
    runs: usize,
    build: impl Fn(&Arc<Model>) -> (G, crate::moves::Moves<G>),
) {
    assert_keeps_the_joint_law(model, runs, |model| {
        let (gaussian, moves) = build(model);
        Sweep::checked(model, gaussian, moves).unwrap()
    });
}

#[test]
fn gibbs_steps() {
    for model in variety() {
        check_banded(model, 2000, || vec![Box::new(DrawReadings::default())]);
    }
}

#[test]
fn noise_with_its_readings() {
    let learned = |model| correlated(model, Autoregression::learned(2, 100));
    let plain = || line(local(STUDENT, KNOWN));
    for model in
        variety().into_iter().chain([clipped(learned(plain())), both(learned(with_outliers(plain())))])
    {
        check(model, 3000, |model| ((), vec![Box::new(CarriedNoise::new(model).unwrap())]));
    }
}

#[test]
fn shifts_of_stretches() {
    let constrained = clipped(line(local(STUDENT, KNOWN))).with_constraint(Constraint::NonNegative);
    for model in variety().into_iter().chain([constrained]) {
        check(model, 1500, |model| {
            (super::along_a_line::banded(model), vec![Box::new(ShiftStretches::new(model))])
        });
    }
    let parts = stacked::model_from(0..0, |white| white);
    check(read(parts, Readout::clipping([-1.0, 2.0]).unwrap()), 1000, |model| {
        (Stacked::new(model, Some(4)).unwrap(), vec![Box::new(ShiftStretches::new(model))])
    });
}

fn image() -> Model {
    rounded(on_an_image::uneven(&on_an_image::general(), Outside::Periodic, local(STUDENT, KNOWN)))
}

#[test]
fn tents() {
    check(image(), 1500, |model| ((), vec![Box::new(RaiseTents::new(model).unwrap())]));
}

#[test]
fn whole_sweeps() {
    for engine in [Engine::Dense, Engine::Banded, Engine::Iterative] {
        check_whole_sweep(clipped(line(local(STUDENT, LEARNED))), 400, engine);
        check_whole_sweep(both(line(shared(STUDENT, LEARNED))), 400, engine);
    }
    for engine in [Engine::Dense, Engine::Banded] {
        check_whole_sweep(
            both(with_outliers(model(8, &[1.0], 1, Start::Zero, local(STUDENT, KNOWN)))),
            400,
            engine,
        );
        check_whole_sweep(
            clipped(line(shared(STUDENT, LEARNED))).with_constraint(Constraint::NonNegative),
            400,
            engine,
        );
    }
    check_whole_sweep(image(), 300, Engine::Iterative);
    let parts = stacked::model_from(0..0, stacked::correlated);
    check_whole_sweep(
        read(parts, Readout::clipping([-1.0, 3.0]).unwrap().rounding(1.0, 0.0).unwrap()),
        300,
        Engine::Stacked,
    );
}
