//! The 1-D blurs and the decay kernel, against their definitions.

use std::f64::consts::TAU;

use gibbous_samplers::model::Start;
use gibbous_samplers::operator::{Axis, Banded, Convolution, Kernel, Outside, Tabulated, exponential};
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const OUTSIDES: [Outside; 4] = [Outside::Unknown, Outside::Zero, Outside::Periodic, Outside::Reflect];

fn even(points: usize, step: f64) -> Axis {
    Axis::new((0..points).map(|j| j as f64 * step).collect()).unwrap()
}

fn blur(kernel: &Kernel, grid: &Axis, outside: Outside) -> Convolution {
    Convolution::new(kernel, grid, grid.positions(), outside, Start::Free).unwrap()
}

fn taps(values: &[f64], center: f64) -> Tabulated {
    Tabulated::new(&even(values.len(), 1.0), values, center).unwrap()
}

#[test]
fn a_lopsided_kernel_of_even_length_is_a_convolution_under_every_boundary() {
    let (values, n) = ([0.1, 0.5, 0.25, 0.15], 7_isize);
    for (outside, center) in
        OUTSIDES.into_iter().flat_map(|outside| (0..4).map(move |center| (outside, center)))
    {
        let built = blur(&Kernel::Measured(taps(&values, center as f64)), &even(n as usize, 1.0), outside);
        let padding =
            if outside == Outside::Unknown { [3 - center as usize, center as usize] } else { [0, 0] };
        assert_eq!(built.padding, padding);
        let mut expected = DMatrix::zeros(n as usize, n as usize + padding[0] + padding[1]);
        for (i, (k, value)) in (0..n).flat_map(|i| (0..).zip(values).map(move |tap| (i, tap))) {
            let source = match (outside, i - (k - center)) {
                (Outside::Unknown, j) => j + padding[0] as isize,
                (_, j) if (0..n).contains(&j) => j,
                (Outside::Zero, _) => continue,
                (Outside::Periodic, j) => (j + n) % n,
                (Outside::Reflect, j) => (if j < 0 { -1 } else { 2 * n - 1 }) - j,
            };
            expected[(i as usize, source as usize)] += value;
        }
        assert!((built.operator.to_dense() - expected).amax() < 1e-15, "{outside:?}, centre {center}");
        assert_eq!(built.operator.downcast::<Banded>().is_none(), outside == Outside::Periodic);
    }
}

#[test]
fn a_gaussian_is_sampled_and_cut_short_by_a_zero_boundary() {
    let (step, width) = (1.0 / 160.0, 0.05);
    let found = blur(&Kernel::Gaussian { width }, &even(160, step), Outside::Zero).operator.to_dense();
    let entry = |i: usize, j: usize| {
        (-0.5 * ((i as f64 - j as f64) * step / width).powi(2)).exp() * step / (width * TAU.sqrt())
    };
    assert!((found - DMatrix::from_fn(160, 160, entry)).amax() < 2e-9 * entry(0, 0));
}

#[test]
fn padding_is_four_widths_and_never_precedes_a_zero_start() {
    let (kernel, grid) = (Kernel::Gaussian { width: 0.3 }, even(50, 0.1));
    assert_eq!(blur(&kernel, &grid, Outside::Unknown).padding, [12, 12]);
    let built = Convolution::new(&kernel, &grid, grid.positions(), Outside::Unknown, Start::Zero).unwrap();
    assert_eq!(built.padding, [0, 12]);
    let sums = built.operator.to_dense().column_sum();
    assert!(sums[0] < 0.6 && (sums[49] - 1.0).abs() < 1e-14);
}

#[test]
fn a_gaussian_narrower_than_a_step_is_the_identity() {
    let built = blur(&Kernel::Gaussian { width: 1e-9 }, &even(5, 1.0), Outside::Unknown);
    assert_eq!((built.padding, built.operator.to_dense()), ([0, 0], DMatrix::identity(5, 5)));
}

#[test]
fn on_an_uneven_grid_a_line_is_displaced_by_the_kernels_mean_and_a_parabola_raised_by_its_variance() {
    let grid = Axis::new((0..400).map(|j| 0.05 * j as f64 + 0.02 * (j as f64).sin()).collect()).unwrap();
    assert!(!grid.is_even());
    // Straight pieces between samples add 1/6 to the samples' variance.
    let lopsided = (Kernel::Measured(taps(&[0.5, 0.3, 0.2], 0.0)), 0.7, 0.61 + 1.0 / 6.0);
    for (kernel, mean, variance) in
        [(Kernel::Identity, 0.0, 0.0), (Kernel::Gaussian { width: 0.8 }, 0.0, 0.64), lopsided]
    {
        let at = [8.013, 9.5, 11.77];
        let matrix =
            Convolution::new(&kernel, &grid, &at, Outside::Zero, Start::Free).unwrap().operator.to_dense();
        let line = DVector::from_column_slice(grid.positions());
        let (first, second) = (&matrix * &line, &matrix * line.map(|s| s * s));
        for (i, t) in at.iter().enumerate() {
            assert!((first[i] - (t - mean)).abs() < 1e-7, "{kernel:?}");
            // Chords lie above a parabola by at most a quarter of the step squared.
            assert!(
                (-1e-6..0.07 * 0.07 / 4.0).contains(&(second[i] - first[i].powi(2) - variance)),
                "{kernel:?}"
            );
        }
    }
}

#[test]
fn positions_are_even_up_to_their_printed_digits_but_not_with_one_missing() {
    let is_even = |position: fn(f64) -> f64| {
        Axis::new((1..=160).map(|j| position(j as f64)).collect()).unwrap().is_even()
    };
    assert!(is_even(|j| format!("{:.3}", j / 160.0).parse().unwrap()));
    assert!(is_even(|j| format!("{:.3e}", j * 0.743_484).parse().unwrap()));
    assert!(is_even(|j| f64::from((5000.0 + j / 77.0) as f32)));
    assert!(!is_even(|j| if j < 80.0 { j } else { j + 1.0 }));
    assert!(!is_even(|j| j + 0.05 * j.sin()));
}

#[test]
fn a_decay_after_a_response_matches_quadrature() {
    let response = taps(&[1.0, 4.0, 2.0, 0.5], -2.3);
    let (times, lifetimes) = ([0.5, 2.0, 3.3, 4.71, 6.0, 15.0], [0.2, 3.0, 1e7]);
    let found = exponential(&times, &lifetimes, Some(&response)).unwrap();
    let kernel = Kernel::Measured(response);
    let expected = DMatrix::from_fn(6, 3, |i, k| {
        let step = times[i] / 20_000.0;
        let lags = (0..20_000).map(|q| (q as f64 + 0.5) * step);
        lags.map(|lag| step * kernel.height(times[i] - lag) * (-lag / lifetimes[k]).exp()).sum::<f64>()
    });
    assert!((&found - expected).amax() < 1e-7);
    assert!((found[(5, 2)] - 1.0).abs() < 1e-5, "the response has unit area");
    assert_eq!(exponential(&[2.0], &[4.0], None).unwrap()[0], (-0.5_f64).exp());
}

#[test]
fn a_blur_with_too_many_entries_is_refused() {
    let grid = even(100_000, 1.0);
    let built = Convolution::new(
        &Kernel::Gaussian { width: 2e4 },
        &grid,
        grid.positions(),
        Outside::Zero,
        Start::Free,
    );
    assert!(built.is_err_and(|error| error.to_string().contains("limit")));
}

fn kernels() -> impl Strategy<Value = Kernel> {
    let measured = (prop::collection::vec(0.01..1.0, 2..9), -2.0..9.0);
    prop_oneof![
        Just(Kernel::Identity),
        (0.01..6.0).prop_map(|width| Kernel::Gaussian { width }),
        measured.prop_map(|(values, center)| Kernel::Measured(taps(&values, center))),
    ]
}

fn grids() -> impl Strategy<Value = Axis> {
    let rising =
        |steps: Vec<f64>| Axis::new((0..steps.len()).map(|j| steps[..j].iter().sum()).collect()).unwrap();
    prop_oneof![
        (1..20_usize, 0.2..3.0).prop_map(|(points, step)| even(points, step)),
        prop::collection::vec(0.05..3.0, 2..20).prop_map(rising),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_blur_passes_a_constant_and_has_the_right_adjoint(
        kernel in kernels(),
        grid in grids(),
        positions in prop::collection::vec(-5.0..25.0, 1..12),
        outside in prop::sample::select(&OUTSIDES[..]),
    ) {
        let operator = Convolution::new(&kernel, &grid, &positions, outside, Start::Free).unwrap().operator;
        let matrix = operator.to_dense();
        prop_assert!(matrix.min() > -1e-9);
        for sum in matrix.column_sum().iter() {
            prop_assert!(*sum < 1.0 + 1e-9 && (outside == Outside::Zero || *sum > 1.0 - 1e-12));
        }
        let x = DVector::from_fn(operator.columns(), |j, _| (j as f64).cos());
        let (mut forward, mut back) = (DVector::zeros(positions.len()), x.clone());
        operator.apply(x.as_slice(), forward.as_mut_slice());
        operator.adjoint(&positions, back.as_mut_slice());
        prop_assert!((forward.dot(&DVector::from_vec(positions)) - back.dot(&x)).abs() < 1e-10);
    }

    #[test]
    fn reflecting_is_the_periodic_blur_of_the_mirrored_signal(kernel in kernels(), grid in grids()) {
        let (positions, n) = (grid.positions(), grid.positions().len());
        prop_assume!(n > 1);
        let mirror = positions.iter().rev().map(|s| 2.0 * positions[n - 1] + grid.step() - s);
        let doubled = Axis::new(positions.iter().copied().chain(mirror).collect()).unwrap();
        let periodic = blur(&kernel, &doubled, Outside::Periodic).operator.to_dense();
        let folded = DMatrix::from_fn(n, n, |i, j| periodic[(i, j)] + periodic[(i, 2 * n - 1 - j)]);
        prop_assert!((blur(&kernel, &grid, Outside::Reflect).operator.to_dense() - folded).amax() < 1e-8);
    }
}
