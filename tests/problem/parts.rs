//! Models of several parts.

use std::sync::Arc;

use gibbous::problem::{Arrays, KernelArray, Problem, Spec};
use gibbous::samplers::model::{Component, Prior, Role, Signal, Variances};
use gibbous::samplers::solver;
use nalgebra::DMatrix;

use crate::{assert_close, boxcar, fingerprint, problem, spec};

fn names(problem: &Problem) -> String {
    problem.model().components().iter().map(Component::name).collect::<Vec<_>>().join(" ")
}

/// The components that have flat directions, and how many.
fn holders(problem: &Problem) -> Vec<(&str, usize)> {
    let counts = problem.model().components().iter().map(|one| (one.name(), one.transform().free()));
    counts.filter(|(_, count)| *count > 0).collect()
}

fn under(matrix: DMatrix<f64>) -> Arrays {
    Arrays { matrix: Some(Arc::new(matrix)), truth: None, ..boxcar() }
}

const DRIFT: &str = "{ name = 'drift', role = 'background', kind = 'shared', order = 2 }";

#[test]
fn a_line_has_the_usual_parts_unless_it_states_others() {
    let usual = problem("operator.width=0.03", boxcar());
    assert_eq!(usual.layout().parts, ["jumps", "kinks", "smooth", "smooth", "outliers"]);
    assert!(usual.notes().iter().any(|note| note.contains("jumps, kinks and a smooth part")));
    let (jumps, layout) = (usual.model().leading().features().unwrap(), usual.layout());
    assert!(layout.visible.iter().zip(&layout.increments).all(|(&k, site)| jumps.point(site.unwrap()) == k));

    for (keys, expected) in [
        ("", "jumps kinks smooth outliers"),
        ("operator.width=0.03;prior.signal=spikes, jumps,spikes", "jumps spikes outliers"),
        ("prior.signal=spikes;background.kind=smooth", "spikes background"),
        ("prior.signal=kinks;noise.law=student;background.periods=0.2,0.1", "kinks season_1 season_2"),
        ("prior.order=1", "signal"),
        ("prior.nonnegative=true", "jumps kinks smooth outliers"),
        ("prior.nonnegative=true;prior.kind=shared", "signal"),
        ("operator.kind=exponential;data.truth=;grid.points=80;data.range=0.01,1", "signal"),
        ("data.range=0,0.1", "signal"),
        ("prior.kind=shared;background.periods=0.2", "stated season"),
        (&format!("component=[{DRIFT}, {{ name = 'steps' }}]"), "steps drift"),
        (&format!("prior.signal=jumps;component=[{DRIFT}]"), "jumps drift outliers"),
        ("operator.width=0.03;component=[{ name = 'a', signal = 'smooth,kinks' }]", "a a_smooth a_bumps"),
        ("component=[{ name = 'a', kind = 'shared', nonnegative = true }]", "signal"),
    ] {
        let problem = problem(keys, boxcar());
        assert_eq!(names(&problem), expected, "{keys}");
        assert_eq!(problem.layout().parts.len(), problem.model().components().len());
    }
}

#[test]
fn the_level_and_slope_are_given_away_once() {
    let wavelet = Some(KernelArray::Curve { positions: None, values: vec![-1.0, 2.0, -1.0] });
    let differences = DMatrix::from_fn(80, 81, |i, j| f64::from(j == i + 1) - f64::from(j == i));
    for (keys, arrays, expected) in [
        ("", boxcar(), &[("jumps", 1), ("kinks", 1)][..]),
        ("prior.signal=smooth", boxcar(), &[("smooth", 2)]),
        ("prior.start=zero", boxcar(), &[]),
        ("background.kind=constant", boxcar(), &[("kinks", 1), ("background", 1)]),
        ("background.kind=linear", boxcar(), &[("background", 2)]),
        ("operator.width=0.03;background.kind=smooth", boxcar(), &[("background", 2)]),
        (&format!("component=[{DRIFT}]"), boxcar(), &[("drift", 2)]),
        ("operator.normalize=false", Arrays { kernel: wavelet, ..boxcar() }, &[]),
        ("", under(differences), &[("kinks", 1)]),
    ] {
        assert_eq!(holders(&problem(keys, arrays)), expected, "{keys}");
    }
    assert_eq!(problem("background.kind=linear", boxcar()).layout().background.len(), 2);
    assert!(problem("background.length=0.3", boxcar()).layout().background.is_empty());
}

#[test]
fn correlation_is_learned_with_the_level_of_ordered_data() {
    let counts = Arrays::signal((0..40).map(|j| f64::from(j * j % 17)).collect(), None);
    for (keys, arrays, learned) in [
        ("", boxcar(), Some(true)),
        ("operator.width=0.03;prior.signal=jumps", boxcar(), Some(true)),
        ("noise.sd=0.02", boxcar(), None),
        ("noise.hyperprior.shape=2", boxcar(), None),
        ("noise.law=counts", counts, None),
        ("", under(DMatrix::identity(80, 80)), None),
        ("prior.kind=local", boxcar(), Some(true)),
        ("prior.nonnegative=true;noise.law=student", boxcar(), Some(true)),
        ("prior.kind=none;grid.points=10", boxcar(), None),
        ("noise.correlation=none", boxcar(), None),
        ("noise.sd=0.02;noise.correlation=learned", boxcar(), Some(true)),
        ("noise.correlation=0.5", boxcar(), Some(false)),
        ("noise.correlation=0.5,-0.2", boxcar(), Some(false)),
    ] {
        let problem = problem(keys, arrays);
        assert_eq!(
            problem.model().likelihood().autoregression().map(|one| one.is_learned()),
            learned,
            "{keys}"
        );
    }
}

#[test]
fn a_stated_prior_is_the_same_as_a_sum_of_features() {
    // The engine for features trims a kernel's faint tails, and this one has none.
    let kernel = Some(KernelArray::Curve { positions: None, values: vec![0.25, 0.5, 0.25] });
    let mut arrays = boxcar();
    arrays.positions.iter_mut().flatten().for_each(|position| *position += 0.3 * *position * *position);
    for (order, positions) in
        [(0, arrays.positions.clone()), (1, arrays.positions.clone()), (2, boxcar().positions)]
    {
        let keys = format!(
            "{{ order = {order}, variance = 1e-4, region = [{{ between = [0.2, 0.4], variance = 0.1 }}] }}"
        );
        let [plain, features] = [format!("prior={keys}"), format!("component=[{keys}]")].map(|keys| {
            let arrays = Arrays { positions: positions.clone(), kernel: kernel.clone(), ..arrays.clone() };
            let problem = problem(&format!("noise.sd=0.02;{keys}"), arrays);
            let model = problem.model();
            assert_eq!(model.leading().features().is_some(), keys.starts_with("component"));
            let Prior::Fixed(theta) = model.leading().prior().clone() else { panic!("it states variances") };
            let noise = model.likelihood().state(0.02 * 0.02);
            let (mut gaussian, mut mean) = (solver(model, None).unwrap(), Signal::zeros(model));
            gaussian.condition(&Variances { theta, noise, ..Variances::default() }).unwrap();
            gaussian.mean(&mut mean).unwrap();
            mean.x
        });
        assert!(plain.iter().zip(&features).all(|(a, b)| (a - b).abs() < 1e-4), "order {order}");
    }
}

#[test]
fn the_signals_sizes_are_in_its_own_units() {
    let bounds = |gain: f64, role: Role| {
        let kernel =
            Some(KernelArray::Curve { positions: None, values: vec![0.25 * gain, 0.5 * gain, 0.25 * gain] });
        let problem = problem("operator.normalize=false", Arrays { kernel, ..boxcar() });
        let component = problem.model().components().iter().find(|one| one.role() == role).unwrap();
        match component.prior().hyperprior().unwrap().scale {
            gibbous::samplers::model::Scale::LogUniform { low, high } => [low, high],
            known => panic!("{known:?}"),
        }
    };
    for (role, factor) in [(Role::Signal, 1e-6), (Role::Outliers, 1.0)] {
        for (scaled, plain) in bounds(1e3, role).into_iter().zip(bounds(1.0, role)) {
            assert_close(scaled, factor * plain, 1e-9);
        }
    }
}

#[test]
fn resolved_keys_state_the_same_model() {
    let seasonal = Arrays::signal(
        (0..90).map(|j| (0.7 * f64::from(j)).sin() + 0.01 * f64::from(j * j % 7)).collect(),
        None,
    );
    let regression = under(DMatrix::from_fn(80, 2, |i, j| ((i * i + j) % 9) as f64));
    for (keys, arrays) in [
        ("", boxcar()),
        ("", seasonal),
        ("operator.width=0.03;background.kind=constant", boxcar()),
        ("prior.signal=jumps;background.length=0.3;background.periods=0.25,0.1", boxcar()),
        ("prior.order=2;noise.correlation=0.3;background.kind=smooth", boxcar()),
        (&format!("component=[{DRIFT}, {{ slope = 2 }}, {{ signal = 'kinks' }}]"), boxcar()),
        ("operator.names=['a', 'b'];background.kind=constant", regression),
    ] {
        let first = problem(keys, arrays.clone());
        let again =
            Problem::new(Spec::parse(&first.spec().to_toml().unwrap(), &[]).unwrap(), arrays).unwrap();
        assert!(fingerprint(first.model()) == fingerprint(again.model()), "{first:?} became {again:?}");
        assert_eq!((first.spec(), first.layout()), (again.spec(), again.layout()));
        crate::saving::assert_survives_saving(&first);
    }
}

#[test]
fn an_override_displaces_the_other_way_of_stating_a_prior() {
    let over = |text: &str, key: &str| Spec::parse(text, &[key.into()]).unwrap();
    assert_eq!(over("prior.signal = ['jumps']", "prior.order=2"), spec("prior.order=2"));
    assert_eq!(
        over("prior = { kind = 'local', order = 1 }", "prior.signal=kinks"),
        spec("prior.signal=kinks")
    );
}
