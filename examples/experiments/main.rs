//! Nine experiments in deconvolution, which `docs/experiments.md` walks through.
//!
//! `cargo run --example experiments -- 3` runs one, and with no number all of them. Each prints its numbers and saves
//! its figures in `target/figures`, or in the folder that a second argument names.

mod common;
mod envelope_misses;
mod learned_variance;
mod local_variances;
mod naive_inversion;
mod prior_draws;
mod regression;
mod slope_prior;
mod wiggle;
mod wrong_jumps;

use std::path::{Path, PathBuf};

type Experiment = fn(&Path) -> gibbous::Result<()>;

const EXPERIMENTS: [(&str, Experiment); 9] = [
    ("Naive inversion blows up", naive_inversion::run),
    ("θ trades bias against width", slope_prior::run),
    ("A local prior mends a local failure", wiggle::run),
    ("A tight envelope can miss the truth", envelope_misses::run),
    ("A false jump is harmless, and misplaced ones are ruinous", wrong_jumps::run),
    ("Learning one θ", learned_variance::run),
    ("What each hyperprior believes", prior_draws::run),
    ("Learning every θ: IAS, then the full posterior", local_variances::run),
    ("Least squares, ridge and the lasso", regression::run),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let chosen = match arguments.next().as_deref() {
        None | Some("all") => None,
        Some(text) => {
            Some(text.parse().ok().filter(|&n| n < EXPERIMENTS.len()).ok_or("expected 0 to 8, or all")?)
        }
    };
    let figures = PathBuf::from(arguments.next().unwrap_or("target/figures".into()));
    std::fs::create_dir_all(&figures)?;
    for (number, (title, run)) in EXPERIMENTS.iter().enumerate() {
        if chosen.is_none_or(|chosen: usize| chosen == number) {
            println!("\n{number}. {title}");
            run(&figures)?;
        }
    }
    println!("\nThe figures are in {}", figures.display());
    Ok(())
}
