//! The proposals of the sources engine, each alone, and then whole sweeps.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::along_a_line::check_whole_sweep;
use super::assert_keeps_the_joint_law;
use super::stacked::{correlated, learned};
use crate::engine::Engine;
use crate::engine::sources::step::{Effort, MoveSources};
use crate::model::*;
use crate::moves::listed;
use crate::moves::sweep::Sweep;
use crate::operator::{Banded, ImageBlur, Operator, OperatorFamily, Outside, Parameter, Surface};

const DATA: usize = 20;
const POINTS: usize = DATA + 3;
const NONE: Effort = Effort { births: 0.0, flips: 0.0, shifts: 0, walks: 0, refits: 0 };

/// It ends in a row that differs from the rest.
fn decaying(rate: f64) -> Arc<dyn Operator> {
    let mut operator = Banded::new(POINTS);
    (0..DATA).for_each(|i| operator.push_row(i as isize + 1, &[rate.powi(3), rate * rate, rate, 1.0]));
    Arc::new(operator)
}

fn events(name: String, role: Role, features: Features) -> Component {
    let slab = learned(Law::InverseGamma { shape: 1.0 }, 2.0);
    let prior = Prior::Sparse { slab, sparsity: Sparsity { first: 2.0, further: 0.7 } };
    Component::of_features(name, role, features, prior).unwrap()
}

/// Sources are many, and only just seen, so that every proposal is often taken.
fn model(
    shapes: &[Shape],
    operator: impl Into<OperatorFamily>,
    noise: impl FnOnce(Likelihood) -> Likelihood,
) -> Model {
    let mut weights = vec![1.0; DATA];
    (weights[3], weights[10], weights[11]) = (2.5, 0.0, 0.0);
    let variance = NoiseVariance::InverseGamma { shape: 3.0, scale: 2.0 };
    let likelihood = noise(Likelihood::new(vec![0.0; DATA], weights, variance).unwrap());
    let sources = shapes.iter().enumerate().map(|(k, shape)| {
        events(format!("sources_{k}"), Role::Signal, Features::new(shape.clone(), POINTS, None).unwrap())
            .positive()
    });
    let positions: Vec<f64> = (0..DATA).map(|i| i as f64 + 0.3 * (i as f64).sin()).collect();
    let spline =
        Features::new(Shape::Spline { knots: (0..DATA - 1).step_by(3).collect() }, DATA, Some(&positions));
    let stiffness = Prior::Shared(learned(Law::InverseGamma { shape: 1.0 }, 0.001));
    let cells = Prior::Cells { hyperprior: learned(Law::LogNormal { std_dev: 1.5 }, 0.3), size: 2 };
    let season =
        Component::new("season", Role::Background, Transform::Line(Line::coefficients(2, 0)), cells).unwrap();
    let others = [
        Component::of_features(
            "background",
            Role::Background,
            spline.unwrap().holding(&mut (0..2)),
            stiffness,
        )
        .unwrap(),
        season
            .with_basis(Arc::new(DMatrix::from_fn(DATA, 2, |i, j| (1.3 * i as f64 + j as f64).sin())))
            .unwrap(),
        events(
            "outliers".into(),
            Role::Outliers,
            Features::new(Shape::Spikes, DATA, Some(&positions)).unwrap(),
        ),
    ];
    Model::new(likelihood, operator, sources.chain(others)).unwrap()
}

const PEAKS: Shape = Shape::Peaks { widths: [0.7, 3.0] };

fn check(model: Model, runs: usize, effort: Effort) {
    assert_keeps_the_joint_law(model, runs, |model| {
        let mut sources = MoveSources::new(model);
        sources.effort = effort;
        Sweep::checked(model, (), listed(Some(sources))).unwrap()
    });
}

#[test]
fn sizes_and_the_background_keep_the_joint_law() {
    check(model(&[Shape::Spikes, PEAKS], decaying(0.6), correlated), 2000, NONE);
}

#[test]
fn births_and_deaths_keep_the_joint_law() {
    check(model(&[Shape::Spikes, PEAKS], decaying(0.6), correlated), 2000, Effort { births: 3.0, ..NONE });
}

#[test]
fn flips_and_shifts_keep_the_joint_law() {
    check(
        model(&[Shape::Spikes], decaying(0.6), correlated),
        2000,
        Effort { flips: 30.0, shifts: 3, ..NONE },
    );
}

#[test]
fn walks_of_peaks_keep_the_joint_law() {
    check(model(&[PEAKS], decaying(0.6), |white| white), 2000, Effort { walks: 6, ..NONE });
}

#[test]
fn refits_of_peaks_keep_the_joint_law() {
    check(model(&[PEAKS], decaying(0.6), |white| white), 2000, Effort { refits: 2, ..NONE });
}

/// Stars on a smooth part, under a lopsided blur.
fn sky(outside: Outside, constraint: Constraint) -> Model {
    let psf = DMatrix::from_row_slice(3, 3, &[0.1, 0.5, 0.2, 0.4, 1.0, 0.6, 0.0, 0.3, 0.3]);
    let blur = ImageBlur::new(4, 5, &psf, (1, 1), outside).unwrap();
    let weights = (0..DATA).map(|i| if i == 7 { 0.0 } else { 1.0 + (i % 3) as f64 }).collect();
    let variance = NoiseVariance::Bounded { shape: 3.0, scale: 2.0, least: 0.7 };
    let stars =
        events("stars".into(), Role::Signal, Features::new(Shape::Spikes, blur.columns(), None).unwrap())
            .positive();
    let (surface, prior) =
        (Surface::new(blur.grid().into(), [1, 2]).unwrap(), learned(Law::InverseGamma { shape: 4.0 }, 0.3));
    let waves = Transform::Line(Line::coefficients(surface.columns(), 1));
    let smooth = Component::new("smooth", Role::Signal, waves, Prior::Shared(prior))
        .unwrap()
        .with_basis(Arc::new(surface));
    let likelihood = Likelihood::new(vec![0.0; DATA], weights, variance).unwrap();
    Model::new(likelihood, blur, [stars, smooth.unwrap().with_constraint(constraint)]).unwrap()
}

#[test]
fn moves_in_an_image_keep_the_joint_law() {
    check(sky(Outside::Unknown, Constraint::NonNegative), 3000, NONE);
    check(sky(Outside::Reflect, Constraint::None), 1500, Effort { births: 3.0, ..NONE });
    check(sky(Outside::Periodic, Constraint::None), 1500, Effort { flips: 30.0, shifts: 3, ..NONE });
    check_whole_sweep(sky(Outside::Unknown, Constraint::NonNegative), 1000, Engine::Sources);
}

fn uncertain_decay() -> OperatorFamily {
    let rate =
        Parameter { name: "rate".into(), low: 0.1, high: 1.5, nominal: 0.6, logarithmic: true, period: None };
    OperatorFamily::new(vec![rate], |values| Ok(decaying(values[0]))).unwrap()
}

#[test]
fn steps_for_the_operator_keep_the_joint_law() {
    check(model(&[Shape::Spikes], uncertain_decay(), |white| white), 4000, NONE);
}

#[test]
fn whole_sweeps_keep_the_joint_law() {
    let student = |white| correlated(white).with_mixture(Some(Arc::new(StudentT::new(4.0).unwrap())));
    check_whole_sweep(model(&[Shape::Spikes, PEAKS], uncertain_decay(), student), 1000, Engine::Sources);
    let dense: Arc<dyn Operator> = Arc::new(decaying(0.6).to_dense());
    check_whole_sweep(model(&[Shape::Spikes], dense, |white| white), 1000, Engine::Sources);
}

/// Counts of about 1, with a stand-in that is far off. No level is free, since the law would not shift with it.
fn counted(model: Model, gain: f64, dispersion: f64) -> Model {
    let weights = model.likelihood().stated_weights().iter().map(|weight| 0.15 * weight).collect();
    let likelihood = Likelihood::new(vec![0.0; DATA], weights, NoiseVariance::Known(dispersion)).unwrap();
    let proper = |component: &Component| match component.basis().filter(|_| component.surface().is_some()) {
        Some(surface) => {
            let waves = Transform::Line(Line::coefficients(surface.columns(), 0));
            component.restated(waves, component.prior().clone()).unwrap().with_basis(surface.clone()).ok()
        }
        None => Some(component.clone()).filter(|_| component.transform().free() == 0),
    };
    let likelihood = likelihood.with_counting(Some(Counting::new(gain, 0.0).unwrap()));
    Model::new(likelihood, model.operator_family().clone(), model.components().iter().filter_map(proper))
        .unwrap()
}

#[test]
fn moves_on_a_line_of_counts_keep_the_joint_law() {
    let line = |shapes: &[Shape]| counted(model(shapes, uncertain_decay(), |white| white), 0.5, 1.5);
    check(line(&[Shape::Spikes]), 2000, NONE);
    check(line(&[PEAKS]), 1500, Effort { walks: 3, refits: 2, ..NONE });
    check_whole_sweep(line(&[Shape::Spikes, PEAKS]), 1000, Engine::Sources);
}

#[test]
fn moves_in_an_image_of_counts_keep_the_joint_law() {
    check(counted(sky(Outside::Unknown, Constraint::NonNegative), 0.3, 1.0), 3000, NONE);
    check_whole_sweep(counted(sky(Outside::Reflect, Constraint::None), 0.5, 1.0), 1000, Engine::Sources);
}

#[test]
fn moves_on_reduced_data_keep_the_joint_law() {
    let decays = DMatrix::from_fn(DATA, 8, |i, j| (-(i as f64) / (1.0 + j as f64)).exp());
    let peaks = events("peaks".into(), Role::Signal, Features::new(PEAKS, 8, None).unwrap()).positive();
    let components = [peaks].into_iter().chain(Component::background(DMatrix::from_element(DATA, 1, 1.0)));
    let likelihood = model(&[PEAKS], decaying(0.6), |white| white).likelihood().clone();
    let model = Model::new(likelihood, decays.clone(), components).unwrap();
    check_whole_sweep(model.clone(), 1500, Engine::Sources);

    let delay = Parameter {
        name: "delay".into(),
        low: -0.5,
        high: 1.0,
        nominal: 0.0,
        logarithmic: false,
        period: None,
    };
    // A cubic in the delay, which the table gives exactly.
    let delayed = move |delay: f64| {
        decays.map_with_location(|_, j, one| one * (1.0 + delay / (3.0 + j as f64)).powi(3))
    };
    let family = OperatorFamily::new(vec![delay], move |values| Ok(Arc::new(delayed(values[0])))).unwrap();
    let model = Model::new(model.likelihood().clone(), family, model.components().to_vec()).unwrap();
    check_whole_sweep(model, 1500, Engine::Sources);
}

/// With many counts and a rough surface, the data say much of it and of its scale.
#[test]
fn a_surface_under_many_counts_keeps_the_joint_law() {
    let sky = sky(Outside::Reflect, Constraint::None);
    let [stars, smooth] = sky.components() else { unreachable!() };
    let faint = Prior::Sparse {
        slab: learned(Law::InverseGamma { shape: 1.0 }, 1e-4),
        sparsity: Sparsity { first: 0.5, further: 0.3 },
    };
    let rough = Prior::Shared(learned(Law::InverseGamma { shape: 4.0 }, 3.0));
    let components = [stars.with_prior(faint).unwrap(), smooth.with_prior(rough).unwrap()];
    let sky = Model::new(sky.likelihood().clone(), sky.operator().clone(), components).unwrap();
    check(counted(sky, 0.15, 1.0), 3000, NONE);
}
