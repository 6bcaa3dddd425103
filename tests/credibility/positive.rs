//! Peaks, spikes, stars and dark fields, from the data to the verdict.

use gibbous::Fit;
use gibbous::data::Image;
use gibbous::diagnostics::{Event, EventKind};
use gibbous::problem::{Arrays, KernelArray, Problem};
use gibbous::report::Report;
use gibbous::run::{Conclusion, Settings, Silent};
use gibbous::samplers::stream;
use gibbous::store::Variable;
use rand::RngExt;
use rand_distr::Poisson;

use crate::{normals, problem};

/// The centre, width and area of each.
const PEAKS: [[f64; 3]; 3] = [[60.0, 3.0, 5.0], [140.0, 2.0, 1.5], [152.0, 2.5, 3.0]];
/// The row, column and flux of each, in an image of this side.
const STARS: [[f64; 3]; 3] = [[6.0, 15.0, 900.0], [14.0, 5.0, 150.0], [16.5, 16.3, 400.0]];
const SIDE: usize = 24;

fn bell(offset: f64, width: f64) -> f64 {
    (-0.5 * (offset / width).powi(2)).exp() / (width * std::f64::consts::TAU.sqrt())
}

fn spectrum(noise_sd: f64) -> Arrays {
    let datum = |(j, normal): (usize, &f64)| {
        let peaks: f64 =
            PEAKS.iter().map(|&[centre, width, area]| area * bell(j as f64 - centre, width)).sum();
        peaks + 2.0 + (j as f64 / 70.0).sin() + noise_sd * normal
    };
    Arrays::signal(normals(220, 1).iter().enumerate().map(datum).collect(), None)
}

/// Rare spikes of 1, each of which decays in 8 steps, on a slope.
fn trace() -> Arrays {
    let mut level = 0.0;
    let datum = |(j, normal): (usize, &f64)| {
        level = level * (-0.125f64).exp() + f64::from(j % 53 == 20);
        level + 0.002 * j as f64 + 0.05 * normal
    };
    Arrays::signal(normals(400, 2).iter().enumerate().map(datum).collect(), None)
}

fn image(mut pixel: impl FnMut(f64, f64) -> f64) -> Arrays {
    let values = (0..SIDE * SIDE).map(|k| pixel((k / SIDE) as f64, (k % SIDE) as f64)).collect();
    Arrays::image(Image { rows: SIDE, columns: SIDE, values })
}

fn sky(background: f64) -> Arrays {
    let mut rng = stream(3, 0);
    image(|i, j| {
        let stars: f64 =
            STARS.iter().map(|&[row, column, flux]| flux * bell(i - row, 1.5) * bell(j - column, 1.5)).sum();
        rng.sample(Poisson::new(stars + background * (1.0 + i / 24.0) + 1e-9).unwrap())
    })
}

/// A disc of height 1 and 81 pixels, on a field of 0.
fn disc() -> Arrays {
    let mut errors = normals(SIDE * SIDE, 4).into_iter();
    image(|i, j| f64::from((i - 12.0).hypot(j - 10.0) <= 5.0) + 0.1 * errors.next().unwrap())
}

fn settings(draws: Option<usize>) -> Settings {
    Settings { seed: Some(1), draws, ..Settings::default() }
}

/// It converges and passes `check`, and neither it nor `map` is ever negative.
#[track_caller]
fn sampled(problem: &Problem) -> Fit {
    let fit = gibbous::sample(problem, &settings(None), None, &Silent).unwrap();
    let check = gibbous::check(&fit).unwrap();
    assert!(check.passed, "{check}");
    assert!(fit.draws().to_array(Variable::X).unwrap().iter().all(|&x| x >= 0.0));
    assert!(!Report::of_fit(&fit, Some(&check)).unwrap().html().contains("NaN"));
    fit
}

/// Noise alone now and then makes a faint source more likely than not.
fn certain(fit: &Fit, kind: EventKind) -> Vec<Event> {
    fit.summary()
        .unwrap()
        .events()
        .iter()
        .filter(|event| event.probability > 0.95 && event.kind == kind)
        .cloned()
        .collect()
}

/// Within four posterior sds, of which the interval spans about four.
#[track_caller]
fn assert_has_size(event: &Event, size: f64) {
    assert!((event.size - size).abs() < event.size_upper - event.size_lower, "{event:?} for {size}");
    assert!(event.size_upper - event.size_lower < 0.5 * size, "{event:?} says little");
}

#[test]
fn peaks_get_their_places_and_areas_and_a_cosmic_ray_is_none() {
    let mut arrays = spectrum(0.01);
    arrays.values[100] += 0.5;
    let problem = problem("prior.signal=peaks", arrays);
    let fit = sampled(&problem);
    let peaks = certain(&fit, EventKind::Peak);
    assert_eq!(
        peaks.iter().map(|peak| peak.position).collect::<Vec<_>>(),
        PEAKS.map(|peak| peak[0]),
        "{peaks:?}"
    );
    peaks.iter().zip(PEAKS).for_each(|(peak, [.., area])| assert_has_size(peak, area));
    assert_eq!(
        certain(&fit, EventKind::Outlier).iter().map(|wild| wild.position).collect::<Vec<_>>(),
        [100.0]
    );

    let estimate = gibbous::map(&problem, &Silent).unwrap();
    assert!(estimate.map.iter().all(|&x| x >= 0.0) && (estimate.map[60] - 5.0 * bell(0.0, 3.0)).abs() < 0.04);
}

#[test]
fn noise_free_peaks_are_given_the_misfit_of_a_shape_unless_the_noise_is_stated() {
    let says = |problem: &Problem| problem.notes().iter().any(|note| note.contains("0.3% of the tallest"));
    let exact = problem("prior.signal=peaks", spectrum(0.0));
    assert!(says(&exact) && !says(&problem("prior.signal=peaks; noise.sd=1e-4", spectrum(0.0))));
    assert!(!says(&problem("prior.signal=peaks", spectrum(0.01))));
    certain(&sampled(&exact), EventKind::Peak)
        .iter()
        .zip(PEAKS)
        .for_each(|(peak, [.., area])| assert_has_size(peak, area));
}

#[test]
fn a_plain_run_names_the_flags_for_peaks_only_where_it_sees_some() {
    let wave = normals(220, 5)
        .iter()
        .enumerate()
        .map(|(j, normal)| (j as f64 / 9.0).sin() + 0.01 * normal)
        .collect();
    let boxes = normals(220, 6)
        .iter()
        .enumerate()
        .map(|(j, normal)| f64::from(j % 90 > 78) + 0.01 * normal)
        .collect();
    for (arrays, has_peaks) in
        [(spectrum(0.01), true), (Arrays::signal(wave, None), false), (Arrays::signal(boxes, None), false)]
    {
        let short = Settings { chains: 1, warmup: Some(20), ..settings(Some(10)) };
        let fit =
            gibbous::sample(&problem("background.periods=none", arrays), &short, None, &Silent).unwrap();
        assert_eq!(Conclusion::of(&fit).unwrap().to_string().contains("--signal peaks"), has_peaks);
    }
}

const TRANSIENTS: &str =
    "prior.signal=spikes; prior.nonnegative=true; operator.decay=auto; background.kind=smooth";

#[test]
fn transients_give_their_spikes_and_their_decay() {
    let fit = sampled(&problem(TRANSIENTS, trace()));
    let spikes = certain(&fit, EventKind::Spike);
    assert_eq!(
        spikes.iter().map(|spike| spike.position as usize).collect::<Vec<_>>(),
        Vec::from_iter((20..400).step_by(53))
    );
    spikes.iter().for_each(|spike| assert_has_size(spike, 1.0));
    let decay = *fit.summary().unwrap().scalar("decay").unwrap();
    assert!((decay.mean - 8.0).abs() < 4.0 * decay.sd && decay.sd < 0.4, "{decay:?}");
}

#[test]
fn an_image_of_counts_lists_its_stars() {
    for background in [1.0, 0.0] {
        let problem =
            problem("noise.law=counts; operator.width=1.5; prior.nonnegative=true", sky(background));
        let fit = sampled(&problem);
        let stars = certain(&fit, EventKind::Spike);
        assert_eq!(stars.len(), STARS.len(), "{stars:?}");
        for (star, [row, column, flux]) in stars.iter().zip(STARS) {
            assert!((star.row.unwrap()[0] - row).hypot(star.position - column) < 0.5, "{star:?}");
            assert_has_size(star, flux);
        }
        let estimate = gibbous::map(&problem, &Silent).unwrap();
        let brightest = (0..SIDE * SIDE).max_by(|&a, &b| estimate.map[a].total_cmp(&estimate.map[b]));
        assert!(brightest == Some(6 * SIDE + 15) && estimate.map.iter().all(|&x| x >= 0.0));
    }
}

#[test]
fn counts_of_something_wide_keep_one_prior() {
    let mut rng = stream(7, 0);
    let stripes = image(|i, j| {
        rng.sample(Poisson::new(if ((i + j) as usize / 5).is_multiple_of(2) { 80.0 } else { 20.0 }).unwrap())
    });
    let problem = problem("noise.law=counts; operator.width=1", stripes);
    assert!(
        !problem.model().has_sources() && problem.notes().iter().any(|note| note.contains("points of light"))
    );
}

#[test]
fn a_dark_field_is_exactly_dark_and_leaves_the_rest_its_light() {
    let problem = problem("prior.nonnegative=true; quantity=[{name='light',kind='integral'}]", disc());
    let fit = sampled(&problem);
    let summary = fit.summary().unwrap();
    let (light, noise) = (summary.scalar("light").unwrap(), summary.scalar("noise_sd").unwrap());
    assert!((light.mean - 81.0).abs() < 4.0 * light.sd && light.sd < 2.0, "{light:?}");
    assert!((noise.mean - 0.1).abs() < 4.0 * noise.sd, "{noise:?}");
    assert!(summary.x[20 * SIDE..].iter().all(|x| x.median == 0.0));

    let estimate = gibbous::map(&problem, &Silent).unwrap();
    let (middle, lower, upper) = (12 * SIDE + 10, estimate.lower(), estimate.upper());
    assert!(estimate.map[20 * SIDE..].iter().all(|&x| x == 0.0) && lower.iter().all(|&x| x >= 0.0));
    assert!((estimate.map[middle] - 1.0).abs() < upper[middle] - lower[middle] && upper[middle] < 1.3);
}

#[test]
fn a_dark_line_keeps_its_parts_and_is_never_further_from_the_truth() {
    let truth = |j: usize| f64::from((40..70).contains(&j));
    let values = normals(120, 8).iter().enumerate().map(|(j, normal)| truth(j) + 0.05 * normal).collect();
    let arrays = Arrays::signal(values, None);
    let kept = problem("prior.nonnegative=true", arrays.clone());
    let fit = sampled(&kept);
    assert_eq!(
        certain(&fit, EventKind::Jump).iter().map(|jump| jump.position).collect::<Vec<_>>(),
        [40.0, 70.0]
    );
    assert!(gibbous::check(&fit).unwrap().gamma().is_some());
    let [kept_x, free_x] = [&kept, &problem("", arrays)].map(|problem| {
        let fit = gibbous::sample(problem, &settings(Some(20)), None, &Silent).unwrap();
        fit.draws().to_array(Variable::X).unwrap()
    });
    assert!(kept_x.contains(&0.0) && kept_x.iter().zip(free_x).all(|(&kept, free)| kept == free.max(0.0)));
    let estimate = gibbous::map(&kept, &Silent).unwrap();
    assert!(
        estimate.map.iter().chain(&estimate.lower()).all(|&x| x >= 0.0)
            && (estimate.map[55] - 1.0).abs() < 0.04
    );
}

/// With no source to find, a level under a flat prior has a gamma posterior.
#[test]
fn rare_counts_give_their_background_its_exact_posterior() {
    const POINTS: usize = 400;
    const COUNTS: usize = 4;
    let arrays = Arrays::signal((0..POINTS).map(|j| f64::from(j % (POINTS / COUNTS) == 50)).collect(), None);
    let keys = "noise.law=counts; noise.sd=1; operator.width=3; prior.signal=spikes; prior.nonnegative=true; background.kind=constant";
    let fit = gibbous::sample(&problem(keys, arrays), &settings(Some(1500)), None, &Silent).unwrap();
    let (mut levels, components) = (Vec::new(), fit.problem.model().components().len());
    fit.draws()
        .for_each_state(&fit.problem, 4, |_, state| {
            let is_empty = |index: usize| {
                state.component(fit.problem.model(), index).values.iter().all(|&size| size == 0.0)
            };
            levels.extend(
                (is_empty(0) && is_empty(components - 1)).then(|| state.signal.background[0] * POINTS as f64),
            );
        })
        .unwrap();
    let (count, shape) = (levels.len() as f64, COUNTS as f64 + 1.0);
    let mean = levels.iter().sum::<f64>() / count;
    assert!(count > 200.0 && (mean - shape).abs() < 4.0 * (shape / count).sqrt(), "{mean} of {count}");
}

#[test]
fn a_distribution_of_lifetimes_gathers_no_amplitude_where_it_has_none() {
    let lifetimes = Vec::from_iter((-10..=10).map(|k| (20.0 * (0.05 * f64::from(k)).exp(), 1.0 / 21.0)));
    let echo =
        |time: f64| lifetimes.iter().map(|(lifetime, share)| share * (-time / lifetime).exp()).sum::<f64>();
    let times = Vec::from_iter((1..=400).map(f64::from));
    let values =
        times.iter().zip(normals(400, 10)).map(|(&time, normal)| echo(time) + 0.002 * normal).collect();
    let fit = sampled(&problem(
        "operator.kind=exponential; prior.nonnegative=true",
        Arrays::signal(values, Some(times)),
    ));
    let summary = fit.summary().unwrap();
    for (name, truth) in [("total", 1.0), ("log_mean", 20.0), ("noise_sd", 0.002)] {
        let found = summary.scalar(name).unwrap();
        assert!((found.mean - truth).abs() < 3.0 * found.sd && found.sd < 0.05 * truth, "{name}: {found:?}");
    }
    assert!(summary.events().is_empty() && summary.x[..10].iter().all(|x| x.median == 0.0));
}

/// The channels are nearly as wide as the response, which comes 0.05 earlier than it was measured.
#[test]
fn photon_counts_under_a_response_give_their_lifetimes() {
    let (mut rng, times) = (stream(11, 0), Vec::from_iter((0..256).map(|i| 0.1 * f64::from(i))));
    let decay = |time: f64, lifetime: f64| {
        let ages = (0..25_000).map(|k| 0.001 * (f64::from(k) + 0.5));
        ages.map(|age| 0.001 * (-age / lifetime).exp() * bell(time - 1.95 - age, 0.12)).sum::<f64>()
    };
    let rate = |&time: &f64| 5.0 + 8e3 * decay(time, 0.8) + 12e3 * decay(time, 3.0);
    let counts = times.iter().map(|time| rng.sample(Poisson::new(rate(time)).unwrap())).collect();
    let values = times.iter().map(|time| bell(time - 2.0, 0.12)).collect();
    let kernel = Some(KernelArray::Curve { positions: Some(times.clone()), values });
    let keys = "operator.kind=exponential; prior.nonnegative=true; noise.law=counts; background.kind=constant; \
                grid.between=0.1,10";
    let fit = sampled(&problem(keys, Arrays { kernel, ..Arrays::signal(counts, Some(times)) }));
    for (name, truth) in [("total", 20e3), ("amplitude_weighted_mean", 2.12), ("shift", -0.05f64)] {
        let found = fit.summary().unwrap().scalar(name).unwrap();
        assert!(
            (found.mean - truth).abs() < 3.0 * found.sd && found.sd < 0.05 * truth.abs(),
            "{name}: {found:?}"
        );
    }
}

#[test]
fn spikes_among_lifetimes_are_amplitudes() {
    let times = Vec::from_iter((1..=100).map(|i| 0.1 * f64::from(i)));
    let values =
        times.iter().zip(normals(100, 9)).map(|(time, normal)| 5.0 * (-time / 2.0).exp() + 0.02 * normal);
    let keys = "operator.kind=exponential; prior.signal=spikes; prior.nonnegative=true; grid.between=0.5,8; grid.points=9";
    let fit = sampled(&problem(keys, Arrays::signal(values.collect(), Some(times.clone()))));
    assert_has_size(&certain(&fit, EventKind::Spike)[0], 5.0);
}

#[test]
fn each_has_prior_draws_and_resumes_as_if_it_had_never_stopped() {
    for (keys, arrays) in [
        ("prior.signal=peaks", spectrum(0.01)),
        (TRANSIENTS, trace()),
        ("noise.law=counts; operator.width=1.5; prior.nonnegative=true", sky(1.0)),
        ("prior.signal=spikes; background.kind=smooth; operator.width=1:2; noise.law=student", sky(9.0)),
        ("prior.nonnegative=true; operator.width=0.5", disc()),
        ("prior.nonnegative=true", trace()),
    ] {
        let (problem, folder) = (problem(keys, arrays), tempfile::tempdir().unwrap());
        let (run, of) = (folder.path().join("run"), |draws| Settings {
            chains: 2,
            warmup: Some(60),
            ..settings(Some(draws))
        });
        let x = |fit: Fit| fit.draws().to_array(Variable::X).unwrap();
        gibbous::sample(&problem, &of(10), Some(&run), &Silent).unwrap();
        let whole = x(gibbous::sample(&problem, &of(20), None, &Silent).unwrap());
        assert!(x(gibbous::resume(&run, &of(20), &Silent).unwrap()) == whole, "{keys}");
        let drawn =
            x(gibbous::prior(&problem, &of(20), Some(&folder.path().join("prior")), &Silent).unwrap());
        assert!(drawn.iter().all(|&x| x >= -1e-12) && drawn.iter().any(|&x| x > 0.0), "{keys}");
    }
}
