//! Photographs: one blurred here, so that the truth is known, and one blurred by a moving camera.

use std::ops::Range;
use std::path::Path;

use gibbous::Fit;
use gibbous::data::{Image, read_image};
use gibbous::problem::{Arrays, KernelArray, Problem, Spec};
use gibbous::run::{Settings, Silent};
use gibbous::samplers::operator::{ImageBlur, Operator, Outside};
use gibbous::samplers::stream;
use gibbous::samplers::variate::fill_standard_normal;
use nalgebra::DVector;

fn crop(name: &str, rows: Range<usize>, columns: Range<usize>) -> Image {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/test_images");
    let whole = read_image(folder.join(name)).unwrap();
    let values = rows.clone().flat_map(|i| whole.values[i * whole.columns..][columns.clone()].to_vec());
    Image { values: values.collect(), rows: rows.len(), columns: columns.len() }
}

/// A square of `side` data from `scene`, under a Gaussian blur of 2 pixels, with noise of 1% of white.
fn photograph(scene: &Image, side: usize, outside: Outside) -> Arrays {
    let profile = DVector::from_fn(17, |i, _| (-(i as f64 - 8.0).powi(2) / 8.0).exp());
    let psf = &profile * profile.transpose() / profile.sum().powi(2);
    let (mut values, mut noise) = (vec![0.0; side * side], vec![0.0; side * side]);
    ImageBlur::new(side, side, &psf, (8, 8), outside).unwrap().apply(&scene.values, &mut values);
    fill_standard_normal(&mut stream(1, 0), &mut noise);
    values.iter_mut().zip(noise).for_each(|(value, noise)| *value += 2.55 * noise);
    Arrays::image(Image { rows: side, columns: side, values })
}

fn sample(keys: &str, arrays: Arrays, draws: Option<usize>) -> Fit {
    let problem = Problem::new(Spec::parse(keys, &[]).unwrap(), arrays).unwrap();
    let settings = Settings { draws, seed: Some(1), keep_theta: false, report: false, ..Settings::default() };
    gibbous::sample(&problem, &settings, None, &Silent).unwrap()
}

fn converged(keys: &str, arrays: Arrays) -> Fit {
    let fit = sample(keys, arrays, None);
    assert!(fit.summary().unwrap().convergence().converged, "{keys}");
    fit
}

fn means(fit: &Fit) -> Vec<f64> {
    fit.summary().unwrap().x.iter().map(|pixel| pixel.mean).collect()
}

fn rms_error(found: &[f64], truth: &[f64], pixels: impl Fn(&usize) -> bool) -> f64 {
    let squares: Vec<f64> = (0..truth.len()).filter(pixels).map(|j| (found[j] - truth[j]).powi(2)).collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

const BLUR: &str = "operator = { kind = 'gaussian', width = 2 }\n";

#[test]
#[ignore = "needs ../shared/data"]
fn a_periodic_image_under_a_shared_prior_gives_its_noise_level() {
    let truth = crop("camera.png", 100..164, 200..264);
    let keys = "operator = { kind = 'gaussian', width = 2, outside = 'periodic' }\nprior.kind = 'shared'";
    let data = photograph(&truth, 64, Outside::Periodic);
    let fit = converged(keys, data.clone());
    let noise = fit.summary().unwrap().scalar("noise_variance").unwrap();
    assert!((noise.mean - 2.55 * 2.55).abs() < 4.0 * noise.sd, "{noise:?}");
    assert!(
        rms_error(&means(&fit), &truth.values, |_| true) < rms_error(&data.values, &truth.values, |_| true)
    );
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_default_beats_a_shared_prior_on_a_crop_and_does_not_ring() {
    let (scene, truth) =
        (crop("camera.png", 72..128, 172..228), crop("camera.png", 80..120, 180..220).values);
    let data = photograph(&scene, 40, Outside::Unknown);
    let fit = converged(BLUR, data.clone());
    let (local, shared) =
        (means(&fit), means(&converged(&format!("{BLUR}prior.kind = 'shared'"), data.clone())));
    assert!(rms_error(&local, &truth, |_| true) < rms_error(&shared, &truth, |_| true));
    let border = |j: &usize| [j / 40, j % 40].iter().any(|place| !(3..37).contains(place));
    assert!(rms_error(&local, &truth, border) < rms_error(&data.values, &truth, border));
    let pixels = fit.summary().unwrap().x.iter().zip(&truth);
    assert!(pixels.filter(|(pixel, truth)| (pixel.lower..=pixel.upper).contains(truth)).count() > 1440);
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_horizontal_line_sharpens_the_clock() {
    let data = crop("clock_motion.png", 144..156, 110..310);
    let line = KernelArray::Image(Image { rows: 1, columns: 37, values: vec![1.0; 37] });
    let fit = sample(
        "operator.kind = 'kernel'",
        Arrays { kernel: Some(line), ..Arrays::image(data.clone()) },
        Some(50),
    );
    let steepest = |values: &[f64]| {
        let profile: Vec<f64> = (0..200).map(|j| values.iter().skip(j).step_by(200).sum()).collect();
        profile.windows(5).map(|run| (run[4] - run[0]).abs()).fold(0.0, f64::max)
    };
    assert!(steepest(&means(&fit)) > 3.0 * steepest(&data.values));
}
