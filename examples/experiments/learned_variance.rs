//! Experiment 5: one unknown θ under a flat hyperprior, by alternation and by sampling.

use std::path::Path;

use gibbous::report::Figure;
use gibbous::run::Silent;

use crate::common::{load, seeded, show_map, show_posterior};

pub fn run(figures: &Path) -> gibbous::Result<()> {
    let problem = load("triangle-flat-map", &[])?;
    let estimate = gibbous::map(&problem, &Silent)?;
    let fit = gibbous::sample(&problem, &seeded(), None, &Silent)?;
    let plots = [show_map("alternation", &problem)?, show_posterior("sampling", &fit)?];

    let theta = fit.summary()?.scalar("theta").expect("a shared θ is learned");
    println!("θ by alternation: {:.2e}, after {} iterations", estimate.theta[0], estimate.objective.len());
    println!("θ by sampling: {:.2e} (95%: {:.2e} to {:.2e})", theta.median, theta.lower, theta.upper);
    Figure::grid(2, plots).save(figures.join("learned-variance.svg"))
}
