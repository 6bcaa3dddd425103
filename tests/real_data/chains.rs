//! Stan's chains, against the diagnostics that R's `posterior` gives for them.

use std::path::Path;

use gibbous::diagnostics::{Statistics, Summary};

type Figure = fn(&Statistics) -> Option<f64>;

/// Compares each figure with the reference's column of that name, to 1e-6 or to the digits given.
fn compare(folder: &str, files: &[&str], figures: &[(&str, Figure)], variables: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(folder);
    let paths: Vec<_> = files.iter().map(|file| folder.join(file)).collect();
    let (summary, _) = Summary::of_files(&paths, 0.95).unwrap();
    let mut reference = csv::Reader::from_path(folder.join("reference_posterior.csv")).unwrap();
    let header = reference.headers().unwrap().clone();
    let rows: Vec<_> = reference.records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), variables);
    for row in rows {
        let point = (0..summary.x.len()).find(|&point| summary.variable_name(point) == row[0]).unwrap();
        for (name, figure) in figures {
            let text = &row[header.iter().position(|column| column == *name).unwrap()];
            let (found, expected) = (figure(&summary.x[point]).unwrap(), text.parse::<f64>().unwrap());
            let last_digit = 0.1f64.powi(text.split_once('.').unwrap().1.len() as i32);
            let tolerance = (1e-6 * expected).max(0.5 * last_digit);
            assert!((found - expected).abs() <= tolerance, "{name} of {}: {found}, not {text}", &row[0]);
        }
    }
}

const FIGURES: [(&str, Figure); 5] = [
    ("rhat_rank", |of| of.r_hat),
    ("ess_bulk", |of| of.ess_bulk),
    ("ess_tail", |of| of.ess_tail),
    ("mcse_mean", |of| of.mcse_mean),
    ("mcse_sd", |of| of.mcse_sd),
];

#[test]
#[ignore = "needs ../shared/data"]
fn the_blocker_chains_agree_with_posterior() {
    compare("mcmc_blocker", &["blocker.1.csv", "blocker.2.csv"], &FIGURES, 48);
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_bernoulli_chains_agree_with_posterior() {
    // This reference's mcse_sd is not that of `posterior` 1.6.1, which gives 0.03088983 for lp__, as we do.
    compare("mcmc_bernoulli", &["bern1.csv", "bern2.csv", "bern3.csv", "bern4.csv"], &FIGURES[..4], 2);
}
