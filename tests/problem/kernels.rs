//! A measured kernel is never rescaled out of all meaning, shifted or mirrored.

use std::path::Path;

use gibbous::Result;
use gibbous::data::Image;
use gibbous::problem::{Arrays, KernelArray, Problem};
use gibbous::run::Silent;
use nalgebra::DMatrix;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::saving::assert_survives_saving;
use crate::{fingerprint, folder, overrides, problem, spec};

const NAN: f64 = f64::NAN;

fn load(data: &str, kernel: &str, keys: &str) -> Result<Problem> {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/problem/kernels");
    let kernel = samples.join(kernel).display().to_string();
    let keys = format!("operator.kind=kernel;operator.file={kernel};prior.order=0;prior.variance=1;{keys}");
    Problem::load(samples.join(data), &overrides(&keys))
}

/// The position and height of the highest point of the MAP estimate.
fn spike(problem: &Problem) -> (f64, f64) {
    let x = gibbous::map(problem, &Silent).unwrap().map;
    let at = (0..x.len()).max_by(|&a, &b| x[a].total_cmp(&x[b])).unwrap();
    (problem.layout().grid.positions().unwrap()[at], x[at])
}

/// Nine data at these positions, or at 0 to 8, under a kernel.
fn signal(rows: Option<Vec<f64>>, positions: Option<Vec<f64>>, values: &[f64]) -> Arrays {
    let kernel = Some(KernelArray::Curve { positions, values: values.to_vec() });
    Arrays { kernel, ..Arrays::signal(vec![1.0; 9], rows) }
}

fn image(rows: usize, values: &[f64]) -> Arrays {
    let psf = Image { rows, columns: values.len() / rows, values: values.to_vec() };
    let data = Image { rows: 3, columns: 3, values: vec![1.0; 9] };
    Arrays { kernel: Some(KernelArray::Image(psf)), ..Arrays::image(data) }
}

fn falling() -> Option<Vec<f64>> {
    Some((0..9).rev().map(f64::from).collect())
}

/// The data that a unit of x at the middle one of nine points gives.
fn impulse_response(problem: &Problem) -> Vec<f64> {
    let column = problem.model().operator().to_dense().column(problem.layout().visible[4]).into_owned();
    column.iter().map(|entry| (entry * 1e9).round() / 1e9).collect()
}

#[track_caller]
fn assert_refused(result: Result<Problem>, advice: &str) {
    let refusal = result.unwrap_err().to_string();
    assert!(refusal.contains(advice), "{refusal}");
}

#[test]
fn a_wavelet_is_refused_until_it_keeps_its_gain() {
    assert_refused(load("trace.txt", "wavelet.txt", "noise.sd=0.001"), "operator.normalize=false");
    let kept = load("trace.txt", "wavelet.txt", "noise.sd=0.001;operator.normalize=false").unwrap();
    assert_survives_saving(&kept);
    // The wavelet passes only a band of frequencies, so it takes a sparse prior to find the height.
    let sparse =
        "prior.kind=local;prior.variance=;prior.hyperprior={ law = 'gamma', shape = 1.5, scale = 1e-4 }";
    let sparse =
        load("trace.txt", "wavelet.txt", &format!("noise.sd=0.01;operator.normalize=false;{sparse}"));
    let (position, height) = spike(&sparse.unwrap());
    assert!(position == 40.0 && (height - 1.0).abs() < 0.05, "{height} at {position}");
}

#[test]
fn only_a_sum_that_means_something_is_scaled_unasked() {
    for values in [&[1.0, -1.0][..], &[-1.0, 2.1, -1.0], &[-1.0, -2.0, -1.0]] {
        for arrays in [signal(None, None, values), image(1, values)] {
            assert_refused(Problem::new(spec(""), arrays), "operator.normalize=false");
        }
    }
    let says_sum = |keys: &str, values: &[f64]| {
        problem(keys, signal(None, None, values)).notes().iter().any(|note| note.contains("scaled to 1"))
    };
    assert!(says_sum("", &[-0.2, 0.6, 1.0, 0.6, -0.2]));
    assert!(says_sum("operator.normalize=true", &[-1.0, 2.1, -1.0]));
    assert!(!says_sum("", &[-1.0, 3.0, -1.0]) && !says_sum("", &[0.33, 0.33, 0.33]));
}

#[test]
fn a_kept_gain_scales_every_kind_of_operator() {
    let values = [2.0, 5.0, 1.0];
    for (keys, key, arrays) in [
        ("", "operator", signal(None, None, &values)),
        ("grid.points=4", "operator", signal(None, Some(vec![-0.5, 0.0, 0.5]), &values)),
        ("operator.outside=periodic", "operator", signal(None, None, &values)),
        ("", "operator", image(3, &values)),
        ("operator.response={ shift = 0, baseline = 0 }", "operator.response", signal(None, None, &values)),
    ] {
        let dense = |keys: &str| problem(keys, arrays.clone()).model().operator().to_dense();
        let error = dense(&format!("{keys};{key}.normalize=false")) - 8.0 * dense(keys);
        assert!(error.amax() < 1e-12, "{keys}");
    }
}

#[test]
fn a_kernel_that_hides_the_level_of_x_does_not_leave_it_free() {
    let keys = "operator.normalize=false";
    assert_eq!(problem(keys, signal(None, None, &[1.0, -1.0])).model().leading().transform().free(), 0);
    assert_refused(Problem::new(spec(keys), image(1, &[1.0, -1.0])), "prior.order=0");
}

#[test]
fn a_gap_keeps_its_place_in_a_kernel() {
    for center in ["", "operator.center=middle"] {
        let keys = format!("noise.sd=0.001;operator.outside=zero;{center}");
        let (position, height) = spike(&load("spike.txt", "kernel-with-gap.txt", &keys).unwrap());
        assert!(position == 12.0 && (height - 1.0).abs() < 1e-3, "{height} at {position}");
    }
    let expected = [0.0, 0.0, 0.0, 1.0, 4.0, 3.0, 2.0, 0.0, 0.0];
    for values in [
        &[0.0, 1.0, 4.0, NAN, 2.0][..],
        &[NAN, 1.0, 4.0, 3.0, 2.0],
        &[0.0, 1.0, 4.0, 3.0, 2.0, NAN, NAN],
        &[0.0, 1.0, 4.0, 3.0, 2.0, NAN, NAN, NAN, NAN],
    ] {
        let found = impulse_response(&problem("operator.normalize=false", signal(None, None, values)));
        assert_eq!(found, expected, "{values:?}");
    }
    assert_refused(
        Problem::new(spec(""), signal(None, None, &[NAN, NAN, 3.0, 2.0, 1.0, 1.0, 1.0])),
        "3 with",
    );
}

#[test]
fn a_kernel_whose_columns_are_swapped_is_refused() {
    let swapped = signal(None, Some(vec![0.1, 0.6, 1.0, 0.5, 0.2]), &[20.0, 21.0, 22.0, 23.0, 24.0]);
    assert_refused(Problem::new(spec(""), swapped), "operator.position");
}

#[test]
fn a_kernel_in_fourier_order_needs_a_stated_centre() {
    let wrapped = [4.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    for arrays in [signal(None, None, &wrapped), image(1, &wrapped), image(6, &wrapped)] {
        assert_refused(Problem::new(spec(""), arrays), "fftshift");
    }
}

#[test]
fn a_flat_top_is_centred_on_its_middle_and_a_skewed_peak_on_itself() {
    let slit = load("line.txt", "slit.txt", "noise.sd=0.0001;prior.nonnegative=true").unwrap();
    assert_eq!(spike(&slit).0, 500.0);
    let center = |keys: &str, positions: Vec<f64>, values: &[f64]| {
        let keys = format!("operator.normalize=false;{keys}");
        impulse_response(&problem(&keys, signal(None, Some(positions), values)))[4]
    };
    for (values, expected) in [
        (&[0.1, 1.0, 0.95, 0.9, 0.85, 0.8, 0.1][..], 0.9),
        (&[0.1, 0.9, 0.7, 0.6, 0.7, 1.0, 0.1], 0.6),
        (&[-0.1, -1.0, -0.95, -0.9, -0.1], -0.95),
        (&[1.0, 0.98, 0.96, 0.94], 0.97),
        (&[0.3, 1.0, 0.8, 0.64, 0.51, 0.41, 0.33], 1.0),
    ] {
        assert_eq!(center("", (20..20 + values.len()).map(|k| k as f64).collect(), values), expected);
    }
    // Samples that crowd on one side do not drag the centroid there.
    let places = vec![18.0, 19.0, 19.25, 19.5, 19.75, 20.0, 21.0, 22.0];
    let keys = "operator.center=centroid;operator.outside=zero";
    let triangle = signal(None, Some(places), &[0.0, 1.0, 1.25, 1.5, 1.75, 2.0, 1.0, 0.0]);
    let response = impulse_response(&problem(keys, triangle));
    assert!((response[3] - response[5]).abs() < 0.025, "{response:?}");
}

#[test]
fn lists_without_positions_follow_falling_rows() {
    let found = load("falling.csv", "falling-kernel.txt", "noise.sd=0.001;operator.outside=zero").unwrap();
    let (position, height) = spike(&found);
    assert!(position == 92.0 && (height - 1.0).abs() < 1e-3, "{height} at {position}");
    assert_survives_saving(&found);

    for keys in ["", "operator.center=1", "operator.causal=true", "operator.center=middle"] {
        let response = |rows| impulse_response(&problem(keys, signal(rows, None, &[2.0, 5.0, 2.0, 1.0])));
        assert!(response(falling()).into_iter().rev().eq(response(None)), "{keys}");
    }
    let dated = spec("operator.causal=true;data.calendar=days");
    assert_refused(Problem::new(dated, signal(falling(), None, &[2.0, 1.0])), "data.list_order");
}

#[test]
fn a_response_without_positions_goes_with_the_rows() {
    let pulse = [0.0, 3.0, 5.0, 1.0, 0.5, 0.0, 0.0, 0.0, 0.0];
    let operator = |rows: [usize; 9]| {
        let arrays = signal(Some(rows.map(|row| row as f64).to_vec()), None, &rows.map(|row| pulse[row]));
        problem("operator.response={ shift = 0, baseline = 0 }", arrays).model().operator().to_dense()
    };
    for rows in [[8, 7, 6, 5, 4, 3, 2, 1, 0], [3, 8, 0, 5, 1, 7, 2, 6, 4]] {
        assert_eq!(operator(rows), operator([0, 1, 2, 3, 4, 5, 6, 7, 8]));
    }
}

#[test]
fn a_prior_mean_follows_the_rows() {
    for (keys, rows, expected) in [
        ("", vec![3.0, 2.0, 1.0], [30.0, 20.0, 10.0]),
        ("", vec![2.0, 3.0, 2.0, 1.0], [30.0, 10.0, 20.0]),
        ("grid.points=3", vec![4.0, 3.0, 2.0, 1.0], [30.0, 20.0, 10.0]),
        ("data.list_order=rising", vec![3.0, 2.0, 1.0], [10.0, 20.0, 30.0]),
    ] {
        let keys = format!("prior.order=0;prior.variance=1;prior.mean=10,20,30;{keys}");
        let problem = problem(&keys, Arrays::signal(vec![0.0; rows.len()], Some(rows)));
        assert_eq!(problem.layout().user_x(&[0.0; 3]).collect::<Vec<_>>(), expected, "{keys}");
        assert_survives_saving(&problem);
    }
}

#[test]
fn simulated_data_meet_their_kernel_the_same_way_round() {
    let (keys, arrays) = ("operator.outside=zero", signal(falling(), None, &[2.0, 5.0, 1.0]));
    let simulated = gibbous::simulate::simulate(spec(keys), arrays.clone(), 0.0, 1).unwrap().arrays;
    let again = problem(keys, Arrays { kernel: arrays.kernel.clone(), ..simulated });
    assert_eq!(impulse_response(&again), impulse_response(&problem(keys, arrays)));
}

#[test]
fn a_problem_saved_in_format_1_keeps_its_model() {
    let data: String = (0..9).rev().map(|t| format!("{t},1\n")).collect();
    let open = |keys: &str, kernel: &str| {
        let text = format!(
            "data = {{ file = 'inputs/data.csv', position = 'position', value = 'value' }}\n\
             noise = {{ law = 'gaussian', sd = 1.0 }}\n\
             [prior]\nkind = 'fixed'\norder = 1\nstart = 'free'\nnonnegative = false\nvariance = 1.0\n\
             mean = [1, 2, 3, 4, 5, 6, 7, 8, 9]\n\
             [operator]\nkind = 'kernel'\noutside = 'unknown'\nfile = 'inputs/kernel.csv'\n\
             causal = false\nshift = 0.0\nbaseline = 0.0\n{keys}"
        );
        let (files, data) = (folder(&[("problem.toml", &text)]), format!("position,value\n{data}"));
        std::fs::create_dir(files.path().join("inputs")).unwrap();
        for (name, text) in [("data", &*data), ("kernel", kernel)] {
            std::fs::write(files.path().join(format!("inputs/{name}.csv")), text).unwrap();
        }
        let opened = Problem::open(files.path()).unwrap();
        assert_eq!(opened.layout().user_x(&[0.0; 20]).next(), Some(1.0));
        assert_eq!(fingerprint(assert_survives_saving(&opened).model()), fingerprint(opened.model()));
        impulse_response(&opened)[2..7].to_vec()
    };
    assert_eq!(open("center = 1.0", "value\n2\n5\n3\n"), [0.0, 0.2, 0.5, 0.3, 0.0]);
    assert_eq!(open("center = 1.0", "value\n-1\n2.1\n-1\n"), [0.0, -10.0, 21.0, -10.0, 0.0]);
    assert_eq!(open("center = 'middle'", "value\nNaN\nNaN\n2\n5\n3\n"), [0.0, 0.2, 0.5, 0.3, 0.0]);
    let bridged = [0.0, 0.095238095, 0.380952381, 0.285714286, 0.19047619];
    assert_eq!(open("center = 2.0", "value\n0\n1\n4\nNaN\n2\n"), bridged);
    let uneven = "position,value\n-3,1\n1,1\n2,1\n";
    assert_eq!(open("center = 'centroid'", uneven), open("center = 0.0", uneven));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_kept_kernel_is_the_plain_convolution_of_the_rows(
        values in prop::collection::vec(-5.0..5.0f64, 2..6),
        center in 0..2usize,
        falls: bool,
        periodic: bool,
    ) {
        let outside = if periodic { "periodic" } else { "zero" };
        let keys = format!("operator.normalize=false;operator.center={center};operator.outside={outside}");
        let found = problem(&keys, signal(falling().filter(|_| falls), None, &values)).model().operator().to_dense();
        let expected = DMatrix::from_fn(9, 9, |i, j| {
            let lag = center as isize + if falls { j as isize - i as isize } else { i as isize - j as isize };
            values.get(if periodic { lag.rem_euclid(9) } else { lag } as usize).copied().unwrap_or(0.0)
        });
        prop_assert!((found - expected).amax() < 1e-12);
    }
}
