//! Numbers of an operator that are learned, and the kernels that have them.

use gibbous::Error;
use gibbous::data::Image;
use gibbous::error::{Fault, Refusal};
use gibbous::problem::spec::{Auto, Estimable, OperatorKind, OperatorSpec};
use gibbous::problem::{Arrays, KernelArray, Overrides, Problem, Spec};
use gibbous::samplers::operator::{Operator, OperatorFamily, Parameter};
use gibbous::samplers::stream;
use gibbous::simulate::simulate;
use nalgebra::DMatrix;
use rand::RngExt;

use crate::saving::assert_survives_saving;
use crate::{assert_close, boxcar, folder, problem, spec};

fn parameters(problem: &Problem) -> &[Parameter] {
    problem.model().operator_family().parameters()
}

fn names(problem: &Problem) -> String {
    Vec::from_iter(parameters(problem).iter().map(|parameter| parameter.name.as_str())).join(" ")
}

fn picture() -> Arrays {
    let values =
        (0..24 * 30).map(|k| f64::from(k / 30 > 9 && k % 30 > 12) + 0.01 * f64::from(k * k % 7)).collect();
    Arrays::image(Image { rows: 24, columns: 30, values })
}

/// A pulse of sd 2 at index 20, on a floor of 0.05 with this much noise.
fn pulse(noise: f64) -> Option<KernelArray> {
    let mut rng = stream(1, 0);
    let value =
        |k: i32| (-f64::from((k - 20).pow(2)) / 8.0).exp() + 0.05 + noise * rng.random_range(-1.0..1.0);
    Some(KernelArray::Curve { positions: None, values: (0..200).map(value).collect() })
}

fn with_pulse() -> Arrays {
    let decay = (0..200).map(|i| if i < 21 { 0.0 } else { (-f64::from(i - 21) / 30.0).exp() });
    Arrays { kernel: pulse(0.01), ..Arrays::signal(decay.collect(), None) }
}

#[test]
fn each_learned_number_is_named_after_its_key_and_its_family_survives_saving() {
    for (keys, arrays, expected) in [
        ("operator.width=0.02:0.05", boxcar(), "width"),
        ("operator.fwhm=auto;operator.outside=periodic", boxcar(), "fwhm"),
        ("operator.kind=lorentzian;operator.width={ uniform = [0.01, 0.02] }", boxcar(), "width"),
        ("operator.width=0.02;operator.lorentzian_fwhm=auto", boxcar(), "lorentzian_fwhm"),
        ("operator.kind=box;operator.width=auto;grid.points=50", boxcar(), "width"),
        ("operator.decay=auto;operator.rise=0.01:0.1", boxcar(), "decay rise"),
        (
            "operator.center=20;operator.shift=-1:2;operator.stretch=auto;operator.baseline=auto",
            with_pulse(),
            "shift stretch baseline",
        ),
        ("operator.kind=exponential;grid.points=9", with_pulse(), "shift baseline"),
        ("operator.width=1:2", picture(), "width"),
        ("operator.width=auto,1:2", picture(), "width_rows width_columns"),
        ("operator.kind=box;operator.fwhm=3,2:4", picture(), "fwhm_columns"),
    ] {
        let built = problem(keys, arrays);
        assert_eq!(names(&built), expected, "{keys}");
        assert_survives_saving(&built);
        let folder = folder(&[]);
        built.save(folder.path()).unwrap();
        // The keys record the bounds that `auto` chose, and give the same family again.
        let copies = [Problem::open(folder.path()), Problem::load(folder.path().join("problem.toml"), &[])];
        let values: Vec<_> = parameters(&built).iter().map(|parameter| parameter.at_share(0.9)).collect();
        let member = |problem: &Problem| problem.model().operator_family().at(&values).unwrap().to_dense();
        for copy in copies.map(Result::unwrap) {
            assert_eq!(parameters(&copy), parameters(&built), "{keys}");
            assert_eq!(member(&copy), member(&built), "{keys}");
        }
        assert_ne!(member(&built), built.model().operator().to_dense(), "{keys}");
    }
}

#[test]
fn a_learned_number_at_a_value_gives_the_operator_of_that_stated_value() {
    for (key, others, arrays) in [
        ("fwhm", "", boxcar()),
        ("fwhm", "operator.kind=lorentzian", boxcar()),
        ("lorentzian_width", "operator.fwhm=0.05", boxcar()),
        ("rise", "operator.decay=0.1", boxcar()),
        ("shift", "operator.center=20", with_pulse()),
        ("baseline", "operator.center=20;operator.causal=true", with_pulse()),
    ] {
        let built = |value: &str| {
            problem(&format!("{others};operator.outside=reflect;operator.{key}={value}"), arrays.clone())
        };
        let member = built("0.01:0.05").model().operator_family().at(&[0.03]).unwrap().to_dense();
        assert!((member - built("0.03").model().operator().to_dense()).amax() < 1e-12, "{key}");
    }
}

#[test]
fn flags_setters_and_files_state_the_same_range() {
    let flags = |name: &str, text: &str, file: &str| {
        let (mut overrides, folder) = (Overrides::default(), folder(&[("p.toml", file)]));
        overrides.set_short(name, text).unwrap();
        Spec::stated(Some(&folder.path().join("p.toml")), &overrides).unwrap().operator
    };
    let (gaussian, range) = (
        OperatorSpec::default().kind(OperatorKind::Gaussian),
        Estimable::LogUniform { log_uniform: [10.0, 30.0] },
    );
    // This is also a time of day.
    assert_eq!(flags("blur", "10:30", "operator.decay = 3"), gaussian.clone().width(range));
    assert_eq!(flags("blur", "auto", ""), gaussian.clone().width(Auto::Auto));
    assert_eq!(flags("blur", "2,3", ""), gaussian.width([2.0, 3.0]));
    assert_eq!(
        flags("fwhm", "2", "operator.kind = 'box'"),
        OperatorSpec::default().kind(OperatorKind::Box).fwhm(2.0)
    );
    assert_eq!(
        Spec::parse("operator.decay.log_uniform = [10, 30]", &[]).unwrap(),
        spec("operator.decay=10:30")
    );
    assert_eq!(spec("operator.shift=-1:1").operator.shift, Some(Estimable::Uniform { uniform: [-1.0, 1.0] }));
}

#[test]
fn the_nominal_kernel_is_near_the_true_one() {
    for seed in 0..5 {
        let mut rng = stream(seed, 0);
        let steps = (0..400).scan(0.0, |level, j| {
            *level += if j % 60 == 40 { rng.random_range(-1.0..1.0) } else { 0.0 };
            Some(*level)
        });
        let steps: Vec<f64> = steps.collect();
        let spikes: Vec<f64> = (0..2000).map(|_| f64::from(rng.random_bool(0.02))).collect();
        for (truth, key, value, others) in [
            (&steps, "width", 1.5, ""),
            (&steps, "width", 8.0, ""),
            (&steps, "width", 9.0, "operator.kind=box"),
            (&spikes, "decay", 20.0, "prior.signal=spikes"),
        ] {
            let keys = |value: String| format!("{others};operator.{key}={value}");
            let data =
                simulate(spec(&keys(value.to_string())), Arrays::signal(truth.clone(), None), 0.01, seed);
            let built = problem(&keys("auto".into()), data.unwrap().arrays);
            assert_close(parameters(&built)[0].nominal, value, 0.3);
        }
    }
    let steps = Arrays::signal((0..400).map(|j| f64::from((j * j / 9000) % 2)).collect(), None);
    let blurred_steps = simulate(spec("operator.width=3.2"), steps, 0.01, 1).unwrap().arrays;
    let stretched = problem(
        "operator.center=20;operator.baseline=0.05;operator.stretch=auto",
        Arrays { kernel: pulse(0.0), ..blurred_steps },
    );
    assert_close(parameters(&stretched)[0].nominal, 1.6, 0.15);
    assert_eq!(parameters(&problem("operator.width=0.1:0.2", boxcar()))[0].nominal, 0.1);
}

#[test]
fn the_bounds_of_a_dark_level_follow_the_noise_of_the_floor() {
    let built = |noise: f64| {
        problem("operator.center=20;operator.baseline=auto", Arrays { kernel: pulse(noise), ..with_pulse() })
    };
    let [quiet, noisy] = [0.002, 0.02].map(|noise| parameters(&built(noise))[0].clone());
    assert!(quiet.low < 0.05 && 0.05 < quiet.high && quiet.high - quiet.low < 0.002, "{quiet:?}");
    assert_close(noisy.high - noisy.low, 10.0 * (quiet.high - quiet.low), 0.3);
    assert_eq!(names(&built(0.0)), "");
}

#[test]
fn the_builder_takes_a_family_of_your_own() {
    let gain =
        Parameter { name: "gain".into(), low: 1.0, high: 4.0, nominal: 2.0, logarithmic: true, period: None };
    let scaled = |gain: &[f64]| {
        Ok(std::sync::Arc::new(DMatrix::<f64>::identity(80, 80) * gain[0]) as std::sync::Arc<dyn Operator>)
    };
    let family = OperatorFamily::new(vec![gain], scaled).unwrap();
    let builder = Problem::builder().values(boxcar().values).matrix(family.clone());
    let (built, folder) = (builder.clone().build().unwrap(), folder(&[]));
    assert_eq!(names(&built), "gain");
    built.save(folder.path()).unwrap();
    assert!(Problem::open(folder.path()).unwrap().require_whole().is_err());
    let opened =
        Problem::open_with(folder.path(), &gibbous::problem::Supplied::default().operator(family)).unwrap();
    assert_eq!(opened.model().operator_family().at(&[3.0]).unwrap().to_dense()[(5, 5)], 3.0);
    let refusal = builder.operator(OperatorSpec::default().degree(2)).build().unwrap_err().to_string();
    assert!(refusal.contains("used as it is"), "{refusal}");
}

#[test]
fn a_range_that_cannot_be_used_is_refused_by_its_key() {
    let psf = Some(KernelArray::Image(Image { rows: 1, columns: 3, values: vec![1.0, 2.0, 1.0] }));
    for (keys, arrays, fault, key) in [
        ("operator.width=0.05:0.02", boxcar(), Fault::Invalid, "operator.width"),
        ("operator.width=0:0.02", boxcar(), Fault::Invalid, "operator.width"),
        ("operator.fwhm=0.1:30", boxcar(), Fault::Invalid, "operator.fwhm"),
        ("operator.width=0.02,0.05", boxcar(), Fault::Invalid, "operator.width"),
        ("operator.rise=0.1", boxcar(), Fault::Missing, "operator.decay"),
        ("operator.decay=1:1000", boxcar(), Fault::Invalid, "operator.decay"),
        ("operator.kind=voigt;operator.width=0.1", boxcar(), Fault::Conflict, "operator"),
        ("operator.decay=1;operator.width=1", boxcar(), Fault::Unused, "operator.width"),
        ("operator.decay=auto;prior.mean=1", boxcar(), Fault::Conflict, "prior.mean"),
        ("operator.shift=auto", with_pulse(), Fault::Conflict, "operator.shift"),
        ("operator.baseline=0:2", with_pulse(), Fault::Invalid, "operator.baseline"),
        ("operator.kind=lorentzian;operator.width=1", picture(), Fault::Conflict, "operator.kind"),
        ("operator.decay=2", picture(), Fault::Conflict, "operator.kind"),
        ("operator.baseline=0:1", Arrays { kernel: psf, ..picture() }, Fault::Conflict, "operator.baseline"),
    ] {
        let Err(Error::Input(Refusal::Problem(refusal))) = Problem::new(spec(keys), arrays) else {
            panic!("{keys} was not refused");
        };
        assert_eq!((refusal.fault(), refusal.key()), (fault, Some(key)), "{keys}: {refusal}");
    }
}

#[test]
fn a_rise_is_learned_unasked_where_the_data_show_one() {
    let trace = |length: usize, rise: f64, seed: u64| {
        let (mut rng, mut values) = (stream(seed, 0), vec![0.0; length]);
        for start in 0..values.len() {
            let size = if rng.random_bool(0.02) { rng.random_range(0.5..1.5) } else { 0.0 };
            for (t, value) in (0..200).map(f64::from).zip(&mut values[start..]) {
                *value += size * (-t / 20.0).exp() * (1.0 - (-(t + 1.0) / rise).exp());
            }
            values[start] += rng.random_range(-0.1..0.1);
        }
        Arrays::signal(values, None)
    };
    let learned = |keys: &str, arrays| {
        names(&problem(&format!("prior.signal=spikes;prior.nonnegative=true;{keys}"), arrays))
    };
    for seed in 0..4 {
        for (length, rise) in [(3000, 4.0), (400, 1.5)] {
            assert_eq!(learned("operator.decay=auto", trace(length, rise, seed)), "decay rise");
            assert_eq!(learned("operator.decay=auto", trace(length, 1e-9, seed)), "decay");
        }
    }
    assert_eq!(learned("operator.decay=auto;operator.rise=0", trace(3000, 4.0, 0)), "decay");
    assert_eq!(learned("operator.decay=20", trace(3000, 4.0, 0)), "");
}
