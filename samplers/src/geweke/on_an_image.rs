//! Each move for images, alone, and then whole sweeps.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::along_a_line::check_whole_sweep;
use super::assert_keeps_the_joint_law;
use crate::engine::Engine;
use crate::engine::iterative::depths::ScaleDepths;
use crate::engine::iterative::grid::PixelGrid;
use crate::engine::iterative::multigrid::Multigrid;
use crate::engine::iterative::non_centred::NonCentredScale;
use crate::engine::iterative::parameters::{MeanShift, NonCentredOperator};
use crate::engine::iterative::solver::Iterative;
use crate::model::{
    Constraint, Hyperprior, Lattice, Law, Line, LinearProblem, Model, NoiseVariance, Prior, Scale, State,
    Transform,
};
use crate::moves::conjugate::DrawTheta;
use crate::moves::resolution::Resolution;
use crate::moves::sweep::Sweep;
use crate::moves::{Context, Move, listed};
use crate::operator::{ImageBlur, Operator, OperatorFamily, Outside, Parameter, Start};
use crate::stream::stream;
use crate::support::{Vary, plain_model};

const LAPLACE: Law = Law::Gamma { shape: 1.0 };
const STUDENT: Law = Law::InverseGamma { shape: 0.8 };
const KNOWN: Scale = Scale::Known(0.3);
const LEARNED: Scale = Scale::LogUniform { low: 0.01, high: 3.0 };
const NOISE: NoiseVariance = NoiseVariance::InverseGamma { shape: 3.0, scale: 0.1 };

fn separable() -> DMatrix<f64> {
    DMatrix::from_row_slice(2, 3, &[0.15, 0.35, 0.2, 0.06, 0.14, 0.08])
}

pub(super) fn general() -> DMatrix<f64> {
    DMatrix::from_row_slice(2, 2, &[0.5, 0.1, 0.15, 0.25])
}

fn local(law: Law, scale: Scale) -> Prior {
    Prior::Local(Hyperprior { law, scale })
}

fn shared(scale: Scale) -> Prior {
    Prior::Shared(Hyperprior { law: STUDENT, scale })
}

fn even(psf: &DMatrix<f64>, outside: Outside, prior: Prior) -> Model {
    let blur = ImageBlur::new(4, 5, psf, (0, 1), outside).unwrap();
    let (rows, columns) = blur.grid();
    let lattice = Lattice { rows, columns, periodic: outside == Outside::Periodic };
    plain_model(blur, vec![0.0; 20], NOISE, Transform::Lattice(lattice), prior)
}

pub(super) fn uneven(psf: &DMatrix<f64>, outside: Outside, prior: Prior) -> Model {
    masked(even(psf, outside, prior))
}

fn along_a_line(order: usize, prior: Prior) -> Model {
    let blur = ImageBlur::new(1, 9, &separable().rows(0, 1).into(), (0, 1), Outside::Periodic).unwrap();
    let line = Line::new(9, order, Start::Free).unwrap();
    plain_model(blur.to_dense(), vec![0.0; 9], NOISE, Transform::Line(line), prior)
}

/// A blur whose two widths are learned. Unless it is `separable`, its peak is raised.
fn learned_blur(outside: Outside, separable: bool) -> OperatorFamily {
    let parameter = |name: &str, logarithmic| Parameter {
        name: name.into(),
        low: 0.3,
        high: 1.5,
        nominal: 0.7,
        logarithmic,
        period: None,
    };
    let build = move |widths: &[f64]| {
        let height = |k: usize, width: f64| (-0.5 * ((k as f64 - 1.0) / width).powi(2)).exp();
        let mut psf = DMatrix::from_fn(3, 3, |i, j| height(i, widths[0]) * height(j, widths[1]));
        psf[(1, 1)] += if separable { 0.0 } else { 0.2 };
        Ok(Arc::new(ImageBlur::new(4, 5, &(&psf / psf.sum()), (1, 1), outside)?) as _)
    };
    OperatorFamily::new(vec![parameter("down", true), parameter("along", false)], build).unwrap()
}

fn learning(outside: Outside, separable: bool, prior: Prior) -> Model {
    even(&DMatrix::repeat(3, 3, 1.0), outside, prior).with_operator(learned_blur(outside, separable))
}

/// With uneven errors and a masked pixel.
fn masked(model: Model) -> Model {
    model.with_weights(|i, _| if i == 7 { 0.0 } else { 1.0 + (i % 3) as f64 })
}

/// Pixels that are independent and not negative, under a learned blur.
fn non_negative() -> Model {
    let pixels = Transform::Line(Line::new(20, 0, Start::Free).unwrap());
    plain_model(learned_blur(Outside::Zero, true), vec![0.0; 20], NOISE, pixels, local(LAPLACE, LEARNED))
        .with_constraint(Constraint::NonNegative)
}

/// Independent pixels under a blur of unknown gain, which moves their mean far.
fn amplified() -> Model {
    let gain =
        Parameter { name: "gain".into(), low: 0.3, high: 5.0, nominal: 1.0, logarithmic: true, period: None };
    let build = |gain: &[f64]| {
        Ok(Arc::new(ImageBlur::new(4, 5, &(general() * gain[0]), (0, 1), Outside::Zero)?) as _)
    };
    let pixels = Transform::Line(Line::new(20, 0, Start::Free).unwrap());
    let family = OperatorFamily::new(vec![gain], build).unwrap();
    plain_model(family, vec![0.0; 20], NOISE, pixels, Prior::Fixed(vec![0.3; 20]))
}

/// After a warm-up on other data, so that the stand-in has a mean and the directions are oblique.
fn tuned(model: &Model, grid: &PixelGrid) -> Option<NonCentredOperator> {
    let model = &model.with_data((0..20).map(|i| f64::from(i % 5 < 2)).collect()).unwrap();
    let (mut scans, mut step) = (Multigrid::new(model, grid)?, NonCentredOperator::new(model, grid)?);
    let (state, rng, resolution) = (&mut State::new(model), &mut stream(3, 0), &mut Resolution::new(0.3));
    state.variances.noise.variance = 0.05;
    for sweep in 0..100 {
        let context =
            &mut Context { model, state, rng, sweep, warmup: Some(sweep as f64 / 100.0), resolution };
        scans.step(&mut (), context).unwrap();
        step.step(&mut (), context).unwrap();
    }
    Some(step)
}

/// The move, and then θ, which the move may have integrated out.
fn check<M: Move<()> + Clone + 'static>(model: Model, runs: usize, new: fn(&Model, &PixelGrid) -> Option<M>) {
    let step = new(&model, &PixelGrid::of(&model).unwrap()).unwrap();
    assert_keeps_the_joint_law(model, runs, |model| {
        Sweep::checked(model, (), vec![Box::new(step.clone()), Box::new(DrawTheta::default())]).unwrap()
    });
}

#[test]
fn scans_given_theta() {
    check(uneven(&separable(), Outside::Reflect, shared(KNOWN)), 600, Multigrid::new);
    check(uneven(&general(), Outside::Periodic, local(Law::Horseshoe, KNOWN)), 600, Multigrid::new);
    check(along_a_line(0, local(Law::Gamma { shape: 0.7 }, KNOWN)), 600, Multigrid::new);
}

#[test]
fn scans_under_laplace_increments() {
    check(uneven(&separable(), Outside::Unknown, local(LAPLACE, KNOWN)), 1000, Multigrid::new);
    let model = uneven(&general(), Outside::Zero, local(LAPLACE, KNOWN)).with_student_noise(3.0);
    check(model, 600, Multigrid::new);
}

#[test]
fn scans_under_student_increments() {
    check(uneven(&separable(), Outside::Periodic, local(STUDENT, KNOWN)), 1000, Multigrid::new);
    check(along_a_line(0, local(STUDENT, KNOWN)), 600, Multigrid::new);
    check(along_a_line(1, local(STUDENT, KNOWN)), 600, Multigrid::new);
}

#[test]
fn non_centred_scale() {
    for prior in
        [local(LAPLACE, LEARNED), local(STUDENT, LEARNED), local(Law::Horseshoe, LEARNED), shared(KNOWN)]
    {
        check(uneven(&separable(), Outside::Reflect, prior), 1000, NonCentredScale::new);
    }
    check(uneven(&general(), Outside::Periodic, shared(LEARNED)), 1000, NonCentredScale::new);
    check(along_a_line(0, local(LAPLACE, LEARNED)), 1000, NonCentredScale::new);
}

#[test]
fn rectified_images() {
    const NARROW: Scale = Scale::LogUniform { low: 0.1, high: 1.0 };
    let rectified = |psf, prior| uneven(&psf, Outside::Reflect, prior).with_constraint(Constraint::Rectified);
    check(rectified(separable(), local(LAPLACE, KNOWN)), 3000, Multigrid::new);
    check(
        rectified(general(), local(Law::InverseGamma { shape: 3.0 }, Scale::Known(1.0))),
        2000,
        Multigrid::new,
    );
    check(rectified(general(), Prior::Fixed(vec![0.5; 31])), 2000, Multigrid::new);
    check(rectified(separable(), local(LAPLACE, NARROW)), 2000, |model, _| ScaleDepths::new(model));
    check(rectified(separable(), local(LAPLACE, NARROW)), 1000, NonCentredScale::new);
    let learned =
        || learning(Outside::Reflect, true, local(LAPLACE, NARROW)).with_constraint(Constraint::Rectified);
    check(learned(), 1000, tuned);
    check_whole_sweep(learned(), 500, Engine::Iterative);
}

#[test]
fn scans_follow_the_operator() {
    check(masked(learning(Outside::Unknown, true, local(LAPLACE, KNOWN))), 400, Multigrid::new);
}

#[test]
fn non_centred_operator() {
    check(
        masked(learning(Outside::Unknown, true, local(LAPLACE, LEARNED))).with_student_noise(3.0),
        1000,
        tuned,
    );
    check(masked(learning(Outside::Reflect, false, shared(KNOWN))), 1000, tuned);
    check(learning(Outside::Periodic, true, local(STUDENT, KNOWN)), 600, tuned);
    check(learning(Outside::Reflect, true, local(Law::Horseshoe, LEARNED)), 600, tuned);
    check(
        learning(Outside::Reflect, true, Prior::Fixed((0..31).map(|j| 0.1 + 0.02 * f64::from(j)).collect())),
        600,
        tuned,
    );
    check(non_negative(), 1000, tuned);
    check(amplified(), 600, tuned);
}

#[test]
fn mean_shift() {
    let student = masked(learning(Outside::Reflect, false, local(STUDENT, KNOWN))).with_student_noise(3.0);
    for model in [amplified(), student, non_negative()] {
        assert_keeps_the_joint_law(model, 500, |model| {
            let iterative = Iterative::new(&LinearProblem::of(model).unwrap()).unwrap();
            Sweep::checked(model, iterative, listed(MeanShift::new(model))).unwrap()
        });
    }
}

#[test]
fn whole_sweeps_that_learn_a_blur() {
    check_whole_sweep(learning(Outside::Reflect, true, shared(LEARNED)), 600, Engine::Spectral);
    check_whole_sweep(
        masked(learning(Outside::Unknown, true, local(LAPLACE, LEARNED))),
        300,
        Engine::Iterative,
    );
    check_whole_sweep(masked(learning(Outside::Periodic, false, shared(LEARNED))), 300, Engine::Iterative);
    check_whole_sweep(non_negative(), 300, Engine::Iterative);
}

#[test]
fn whole_sweeps() {
    check_whole_sweep(even(&general(), Outside::Periodic, shared(LEARNED)), 1000, Engine::Spectral);
    check_whole_sweep(
        uneven(&separable(), Outside::Unknown, local(LAPLACE, LEARNED)),
        400,
        Engine::Iterative,
    );
}
