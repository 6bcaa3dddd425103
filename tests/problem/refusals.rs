use gibbous::Error;
use gibbous::data::Image;
use gibbous::problem::{Arrays, Problem, Spec};

use crate::{boxcar, overrides};

#[track_caller]
fn assert_refused(text: &str, keys: &str, arrays: Arrays, expected: &str) {
    match Spec::parse(text, &overrides(keys)).and_then(|spec| Problem::new(spec, arrays)) {
        Err(error @ Error::Input(_)) => {
            let message = gibbous::explain(&error, gibbous::Interface::Command);
            assert!(message.contains(expected), "{keys}: {message}");
        }
        other => panic!("{keys}: {other:?}"),
    }
}

#[test]
fn each_bad_key_is_named() {
    for (keys, expected) in [
        ("operator.widht=1", "unknown key `operator.widht`; did you mean `width`?"),
        ("priors.kind=local", "did you mean `prior`?"),
        ("prior.kind=locl", "prior.kind: unknown value `locl`; did you mean `local`?"),
        ("operator.width=wide", "operator.width: expected a number, \"auto\" or a range"),
        ("noise=3", "noise: invalid type: integer `3`, expected a table"),
        ("operator.width", "expected KEY=VALUE"),
        ("operator.width=-1", "operator.width: expected a positive number, not -1"),
        ("operator.width=nan", "operator.width"),
        ("operator.width=5", "wider than the whole signal"),
        ("operator.width=0.1;operator.fwhm=0.1", "one of `width` and `fwhm`"),
        ("operator.kind=identity;operator.width=1", "operator.width does not apply"),
        ("operator.kind=kernel", "operator.file"),
        ("grid.points=1000000000000", "grid.points"),
        ("grid.between=0,1;grid.spacing=log", "grid.between"),
        ("grid.between=0,1e-6", "grid.between"),
        ("grid.between=100,200", "misses the data"),
        ("data.range=2,3", "data.range"),
        ("noise.sd=0", "noise.sd"),
        ("noise.sd=1e-200", "noise.sd"),
        ("noise.law=counts", "a count cannot be"),
        ("prior.order=3", "prior.order"),
        ("prior.kind=fixed", "`slope` and `variance`"),
        ("prior.slope=1;prior.order=2", "prior.slope"),
        ("prior.slope=1;prior.region=[{ between = [2, 3], slope = 2 }]", "prior.region.between"),
        ("prior.kind=local;prior.hyperprior.law=flat", "improper"),
        ("prior.hyperprior.scale.log_uniform=0,1", "improper"),
        ("prior.hyperprior.shape=-2", "prior.hyperprior.shape"),
        ("prior.kind=local;prior.start=free;background.kind=constant", "cannot tell it from the free level"),
        ("prior.signal=jumps,kink", "prior.signal: unknown value `kink`; did you mean `kinks`?"),
        ("prior.signal=[]", "prior.signal"),
        ("prior.signal=jumps;prior.order=1", "one prior in its place"),
        (
            "background.kind=smooth;prior.kind=shared;prior.nonnegative=true",
            "background.kind: it cannot be combined",
        ),
        ("background.periods=0.2;prior.kind=none", "least squares"),
        ("background.periods=weekly", "expected \"auto\", \"none\" or periods"),
        ("background.periods=0.02", "units of position"),
        ("background.periods=0.2,0.2", "twice"),
        ("background.periods=0.2;background.harmonics=13", "background.harmonics"),
        ("background.kind=linear;background.length=1", "background.length does not apply"),
        ("background.length=1e-4", "less than a step"),
        ("noise.correlation=1.2", "noise.correlation"),
        ("noise.correlation=yes", "expected \"learned\", \"none\" or"),
        ("prior.standardize=true", "prior.standardize does not apply"),
        ("component=[{ name = 'a' }, { name = 'a' }]", "\"a\" is taken"),
        ("component=[{ name = 'jumps', role = 'background' }]", "\"jumps\" is taken"),
        ("component=[{ name = 'a' }, { name = 'log_likelihood' }]", "is taken"),
        ("component=[{ name = 'a' }, { name = 'b', order = 3 }]", "component \"b\""),
        ("component=[{ name = 'a' }, { nonnegative = true }]", "component.nonnegative"),
        ("quantity=[{ kind = 'maximum', name = 'a' }, { kind = 'mean', name = 'a_position' }]", "is taken"),
        ("prior.mean=1,2", "prior.mean"),
        ("quantity=[{ kind = 'mean', name = 'theta' }]", "quantity.name"),
    ] {
        assert_refused("", keys, boxcar(), expected);
    }
    assert_refused("[noise]\nsd = 1\nlaw = student", "", boxcar(), "line 3");
}

#[test]
fn unusable_arrays_are_refused() {
    let image = || Arrays::image(Image { rows: 2, columns: 2, values: vec![1.0, 2.0, 3.0, 5.0] });
    for (keys, arrays, expected) in [
        ("", Arrays::default(), "no data"),
        ("", Arrays::signal(vec![f64::NAN; 3], None), "every value is a gap"),
        ("", Arrays::signal(vec![1.0, f64::INFINITY], None), "index 1"),
        ("", Arrays::signal(vec![1.0, 2.0], Some(vec![1.0])), "1 positions for 2 data"),
        ("", Arrays::signal(vec![1.0], None), "too few"),
        ("prior.order=2", image(), "prior.order"),
        ("prior.signal=jumps", image(), "of no other parts"),
        ("noise.correlation=learned", image(), "not to an image"),
        ("data.rows=0,2", image(), "data.rows"),
        ("operator.kind=exponential", image(), "operator.kind"),
    ] {
        assert_refused("", keys, arrays, expected);
    }
}
