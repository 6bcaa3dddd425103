//! Peaks and spikes whose areas or times were measured in another way.

use std::path::{Path, PathBuf};

use gibbous::Fit;
use gibbous::problem::Problem;
use gibbous::run::{Settings, Silent};

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(file)
}

fn sample(file: &str, keys: &[&str]) -> Fit {
    let problem = Problem::load(path(file), &Vec::from_iter(keys.iter().map(|key| key.to_string()))).unwrap();
    gibbous::sample(
        &problem,
        &Settings { seed: Some(1), draws: Some(150), ..Settings::default() },
        None,
        &Silent,
    )
    .unwrap()
}

/// The lower end of the interval, the median and the upper end.
fn area(file: &str, keys: &[&str], between: &str) -> [f64; 3] {
    let quantity = format!("quantity=[{{name='area',kind='integral',between=[{between}]}}]");
    let fit = sample(file, &[keys, &["prior.signal=peaks", &quantity]].concat());
    let area = fit.summary().unwrap().scalar("area").unwrap();
    [area.lower, area.median, area.upper]
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_chromatograms_main_peak_has_the_instruments_area_in_any_range() {
    let [wide, narrow] = ["data.range=2.9,15", "data.range=4.2,12"]
        .map(|range| area("chromatogram/shimadzu.txt", &["data.lines=127,1928", range], "7.442,8.95"));
    assert!(
        [wide, narrow].iter().all(|area| (area[1] / 47_315.0 - 1.0).abs() < 0.15),
        "{wide:?}, {narrow:?}"
    );
    assert!(wide[0].max(narrow[0]) < wide[2].min(narrow[2]), "{wide:?}, {narrow:?}");
}

/// The spans are those of four methods of pybaselines 1.2.1.
#[test]
#[ignore = "needs ../shared/data"]
fn polystyrenes_raman_lines_have_the_areas_that_baseline_methods_give() {
    let keys = ["data.position=Raman Shift", "data.value=Dark Subtracted #1", "data.range=550,1100"];
    for (between, span) in [("605,635", 58_000.0..67_000.0), ("985,1015", 640_000.0..669_000.0)] {
        let [_, found, _] = area("formats/bwtek_raman_polystyrene.txt", &keys, between);
        assert!((0.92 * span.start..1.08 * span.end).contains(&found), "{found} between {between}");
    }
}

/// OASIS, at the best of three settings, has a correlation of 0.708 in bins of 40 ms.
#[test]
#[ignore = "needs ../shared/data"]
fn calcium_transients_follow_the_recorded_spikes() {
    let keys =
        ["prior.signal=spikes", "prior.nonnegative=true", "operator.decay=auto", "background.kind=smooth"];
    let fit = sample("calcium/fast_1.csv", &keys);
    let (times, means) = (fit.problem.layout().grid.positions().unwrap(), &fit.summary().unwrap().x);
    let centred = |events: &mut dyn Iterator<Item = (f64, f64)>| {
        let mut bins = vec![0.0; ((times[times.len() - 1] - times[0]) / 0.04) as usize + 1];
        events.for_each(|(time, size)| {
            bins.get_mut(((time - times[0]) / 0.04) as usize).into_iter().for_each(|bin| *bin += size)
        });
        let mean = bins.iter().sum::<f64>() / bins.len() as f64;
        nalgebra::DVector::from_vec(bins).add_scalar(-mean).normalize()
    };
    let recorded = std::fs::read_to_string(path("calcium/fast_1_spikes.txt")).unwrap();
    let recorded = centred(&mut recorded.lines().map(|line| (line.trim().parse().unwrap(), 1.0)));
    let at = |delay: i32| {
        centred(&mut times.iter().zip(means).map(|(time, x)| (time - 0.01 * f64::from(delay), x.mean)))
            .dot(&recorded)
    };
    let correlation = (-2..=8).map(at).fold(0.0, f64::max);
    assert!(correlation > 0.708, "{correlation}");
}
