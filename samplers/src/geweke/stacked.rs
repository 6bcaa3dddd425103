//! The moves of the stacked engine, each alone, on a line that is cut into several blocks and windows.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::assert_keeps_the_joint_law;
use crate::Sampler;
use crate::engine::stacked::events::{Effort, Events};
use crate::engine::stacked::scales::{DrawAndStretch, RescaleComponent};
use crate::engine::stacked::solver::Stacked;
use crate::model::*;
use crate::moves::archive::Sighting;
use crate::moves::conjugate::{DrawSignal, given_signal};
use crate::moves::noise::MoveNoise;
use crate::moves::sweep::Sweep;
use crate::moves::{Move, Moves};
use crate::operator::{Banded, Operator};

const DATA: usize = 24;
const NONE: Effort = Effort {
    births: 0.0,
    cells: 0.0,
    shifts: 0.0,
    splits: 0.0,
    bump_splits: 0.0,
    trades: 0.0,
    clusters: 0.0,
    recalls: 0.0,
    exchanges: 0,
    crests: 0,
};

/// What only a model of several components, or with correlated noise, has.
pub(super) fn families(model: &Model, state: &State) -> Vec<(&'static str, Vec<f64>)> {
    let partials = &state.variances.noise.partials;
    let innovation = state.variances.noise.variance * Autoregression::innovation_share(partials);
    let mut families = vec![
        ("innovations", partials.first().map(|_| innovation.ln().abs()).into_iter().collect()),
        ("partial autocorrelation", partials.clone()),
        ("squared partial autocorrelation", partials.iter().map(|partial| partial * partial).collect()),
        ("order of the noise", partials.iter().map(|&partial| f64::from(partial != 0.0)).collect()),
    ];
    for (index, component) in model.components().iter().enumerate() {
        let Some(features) = component.features() else { continue };
        let share = state.component(model, index);
        let sites: Vec<usize> = (0..share.theta.len()).filter(|&site| share.theta[site] > 0.0).collect();
        let sum = |of: &dyn Fn(usize) -> f64| sites.iter().map(|&site| of(site)).sum::<f64>();
        let bell =
            |site| features.bell(site, share.marks).unwrap_or(Bell { centre: site as f64, width: 1.0 });
        let peak = |site| features.peak(site, share.marks);
        let close =
            |within: usize| sites.windows(2).filter(|pair| pair[1] - pair[0] <= within).count() as f64;
        let name = match features.shape() {
            Shape::Spikes => "spikes",
            Shape::Jumps => "jumps",
            Shape::Kinks => "kinks",
            Shape::Spline { .. } => "spline",
            Shape::Bumps { .. } => "bumps",
            Shape::Peaks { .. } => "peaks",
        };
        let log_ratio = |site: usize| (share.theta[site] / share.theta_scale).ln().tanh();
        let values = [
            sites.len() as f64,
            share.theta_scale.ln(),
            sum(&|site| site as f64 / share.theta.len() as f64 - 0.5),
            sum(&log_ratio),
            sum(&|site| log_ratio(site).abs()),
            sum(&|site| bell(site).width.ln()),
            sum(&|site| (bell(site).centre - site as f64).abs()),
            sum(&|site| peak(site).map_or(0.0, |peak| peak.skew)),
            sum(&|site| peak(site).map_or(0.0, |peak| peak.skew.abs())),
            sum(&|site| peak(site).map_or(0.0, |peak| peak.wings)),
            sum(&|site| (share.increments[site] / share.theta_scale.sqrt()).tanh().powi(2)),
            close(1),
            close(4),
        ];
        families.extend(values.map(|value| (name, vec![value])));
    }
    families
}

pub(super) fn learned(law: Law, typical: f64) -> Hyperprior {
    Hyperprior { law, scale: Scale::LogUniform { low: 0.3 * typical, high: 3.0 * typical } }
}

/// Events are many, and only just seen, so that every move is often taken.
fn model(noise: impl FnOnce(Likelihood) -> Likelihood) -> Model {
    model_from(0..2, noise)
}

/// With these of the level and the slope `free`.
pub(super) fn model_from(mut free: Free, noise: impl FnOnce(Likelihood) -> Likelihood) -> Model {
    let n = DATA + 2;
    let mut blur = Banded::new(n);
    (0..DATA).for_each(|i| blur.push_row(i as isize, &[0.2, 0.5, 0.3]));
    let mut weights = vec![1.0; DATA];
    (weights[3], weights[10], weights[11]) = (2.5, 0.0, 0.0);
    let variance = NoiseVariance::InverseGamma { shape: 3.0, scale: 2.0 };
    let likelihood = noise(Likelihood::new(vec![0.0; DATA], weights, variance).unwrap());

    let positions: Vec<f64> = (0..n).map(|j| j as f64 + 0.3 * (j as f64).sin()).collect();
    let mut on_the_line = |shape| Features::new(shape, n, Some(&positions)).unwrap().holding(&mut free);
    let events = |name, role, features, typical| {
        let slab = learned(Law::InverseGamma { shape: 1.0 }, typical);
        let prior = Prior::Sparse { slab, sparsity: Sparsity { first: 2.0, further: 0.6 } };
        Component::of_features(name, role, features, prior).unwrap()
    };
    let cells =
        |typical, size| Prior::Cells { hyperprior: learned(Law::LogNormal { std_dev: 1.5 }, typical), size };
    let waves = DMatrix::from_fn(DATA, 2, |i, j| (1.3 * i as f64 + j as f64).sin());
    let season =
        Component::new("season", Role::Background, Transform::Line(Line::coefficients(2, 0)), cells(0.3, 2));
    let components = [
        events("jumps", Role::Signal, on_the_line(Shape::Jumps), 1.0),
        events("kinks", Role::Signal, on_the_line(Shape::Kinks), 0.1),
        Component::of_features(
            "smooth",
            Role::Signal,
            on_the_line(Shape::Spline { knots: (0..n - 1).step_by(2).collect() }),
            cells(0.003, 2),
        )
        .unwrap(),
        events("bumps", Role::Signal, on_the_line(Shape::Bumps { widths: [0.5, 2.0] }), 1.0),
        season.unwrap().with_basis(Arc::new(waves)).unwrap(),
        events("outliers", Role::Outliers, Features::new(Shape::Spikes, DATA, None).unwrap(), 3.0),
    ];
    Model::new(likelihood, Arc::new(blur) as Arc<dyn Operator>, components).unwrap()
}

pub(super) fn correlated(likelihood: Likelihood) -> Likelihood {
    likelihood.with_autoregression(Some(Autoregression::learned(3, 100))).unwrap()
}

pub(super) fn check(
    model: Model,
    runs: usize,
    moves: impl Fn(&Stacked) -> Moves<Stacked>,
    then: impl Fn(&Model) -> Moves<Stacked>,
) {
    assert_keeps_the_joint_law(model, runs, |model| {
        let stacked = Stacked::new(model, Some(4)).unwrap();
        let moves = moves(&stacked).into_iter().chain([Box::new(DrawSignal) as _]).chain(then(model));
        Sweep::checked(model, stacked.clone(), moves.collect()).unwrap()
    });
}

fn check_events(model: Model, runs: usize, blocks: usize, effort: Effort) {
    let events = |stacked: &Stacked| -> Moves<Stacked> {
        let mut events = Events::new(stacked, Some(blocks)).unwrap();
        events.effort = effort;
        events.crests = (1..10)
            .map(|k| Bell { centre: 2.6 * f64::from(k), width: 0.8 + 0.3 * f64::from(k % 3) })
            .collect();
        vec![Box::new(events)]
    };
    check(model, runs, events, |_| Vec::new());
}

#[test]
fn births_and_deaths_keep_the_joint_law() {
    check_events(model(correlated), 1500, 4, Effort { births: 3.0, ..NONE });
}

#[test]
fn births_and_deaths_keep_the_joint_law_under_a_covariance_matrix() {
    check_events(
        super::correlated::with_covariance(model(|white| white)),
        800,
        4,
        Effort { births: 3.0, ..NONE },
    );
}

#[test]
fn shifts_keep_the_joint_law() {
    check_events(model(correlated), 1500, 4, Effort { shifts: 4.0, ..NONE });
}

#[test]
fn splits_and_merges_keep_the_joint_law() {
    check_events(model(|white| white), 1500, 4, Effort { splits: 40.0, ..NONE });
}

#[test]
fn splits_and_merges_of_bumps_keep_the_joint_law() {
    check_events(model(|white| white), 3000, 6, Effort { bump_splits: 80.0, ..NONE });
}

#[test]
fn trades_of_bumps_keep_the_joint_law() {
    check_events(model(|white| white), 4000, 6, Effort { trades: 120.0, ..NONE });
}

#[test]
fn replacing_clusters_keeps_the_joint_law() {
    check_events(model(|white| white), 1500, 4, Effort { clusters: 60.0, ..NONE });
}

/// The states that are recalled are draws of the prior, so they owe nothing to the chain's.
#[test]
fn recalls_keep_the_joint_law() {
    let model = model(correlated);
    let mut prior = Sampler::prior(Arc::new(model.clone())).unwrap().chain(3, 0, 0).unwrap();
    let seen: Vec<Sighting> =
        (0..100).map(|k| Sighting::new(&model, prior.step().unwrap().unwrap(), k / 2, false)).collect();
    let events = |stacked: &Stacked| -> Moves<Stacked> {
        let mut events = Events::new(stacked, Some(4)).unwrap();
        events.effort = Effort { recalls: 3.0, ..NONE };
        events.meet(&stacked.model, &[&seen]);
        vec![Box::new(events)]
    };
    check(model.clone(), 1500, events, |_| Vec::new());
}

#[test]
fn steps_for_cells_keep_the_joint_law() {
    check_events(model(correlated), 1500, 4, Effort { cells: 3.0, ..NONE });
}

#[test]
fn exchanges_of_events_for_variance_keep_the_joint_law() {
    check_events(model(|white| white), 1500, 6, Effort { cells: 3.0, exchanges: 6, ..NONE });
}

#[test]
fn exchanges_at_crests_keep_the_joint_law() {
    check_events(model(|white| white), 3000, 6, Effort { cells: 3.0, crests: 60, ..NONE });
}

#[test]
fn rescaling_keeps_the_joint_law() {
    let rescales = |stacked: &Stacked| {
        RescaleComponent::all(&stacked.model).map(|rescale| Box::new(rescale) as _).collect()
    };
    check(model(correlated), 1500, rescales, |_| Vec::new());
}

#[test]
fn stretching_keeps_the_joint_law() {
    check(model(correlated), 1500, |_| Vec::new(), |_| vec![Box::<DrawAndStretch>::default()]);
}

#[test]
fn collapsed_steps_for_the_noise_keep_the_joint_law() {
    let steps =
        |stacked: &Stacked| (0..6).map(|_| Box::new(MoveNoise::new(&stacked.model).unwrap()) as _).collect();
    check(model(correlated), 4000, steps, |_| Vec::new());
}

#[test]
fn conditionals_keep_the_joint_law_under_correlated_student_noise() {
    let student = |white| correlated(white).with_mixture(Some(Arc::new(StudentT::new(4.0).unwrap())));
    check(model(student), 3000, |_| Vec::new(), given_signal);
}
