//! Experiment 7: with a θ for each increment the data find the jumps. IAS gives the MAP, and sampling its doubt.

use std::path::Path;

use gibbous::report::{Figure, Report};
use gibbous::run::Silent;

use crate::common::{load, seeded, show_map, show_posterior};

pub fn run(figures: &Path) -> gibbous::Result<()> {
    let gamma = load("boxcar-gamma-map", &[])?;
    let report = Report::of_estimate(&gamma, &gibbous::map(&gamma, &Silent)?)?;
    report.figure("iterates").expect("IAS takes several").save(figures.join("ias-iterates.svg"))?;

    let mut plots = Vec::new();
    for (title, name) in [
        ("boxcar, gamma", "boxcar-gamma-map"),
        ("boxcar, inverse gamma", "boxcar-inverse-gamma"),
        ("steps, inverse gamma", "steps-inverse-gamma"),
    ] {
        let problem = load(name, &[])?;
        plots.push(show_map(&format!("{title}: IAS"), &problem)?);
        plots.push(show_posterior(
            &format!("{title}: draws"),
            &gibbous::sample(&problem, &seeded(), None, &Silent)?,
        )?);
    }
    Figure::grid(2, plots).save(figures.join("local-variances.svg"))?;

    // The same, with the noise level and the hyperprior's scale learned too.
    let fit = gibbous::sample(&load("boxcar-learned", &[])?, &seeded(), None, &Silent)?;
    show_posterior("boxcar, everything learned", &fit)?;
    Report::of_fit(&fit, None)?
        .figure("estimate")
        .expect("a posterior has one")
        .save(figures.join("boxcar-learned.svg"))
}
