//! The report of a MAP estimate.

use super::page::{Banner, Section};
use super::plot::Palette;
use super::signal::{Estimated, along, bulk, is_image, picture, places};
use super::{Axis, Figure, Pen, Plot, Report, measured};
use crate::Result;
use crate::credibility::{Band, Outcome};
use crate::estimate::{Estimate, Iterate, Method};
use crate::problem::{Grid, Problem};
use crate::text::{resolved, significant};

/// The most iterates shown before the last.
const EARLIER: usize = 5;

impl Report {
    /// Of the result of [`crate::map`] for this problem.
    pub fn of_estimate(problem: &Problem, estimate: &Estimate) -> Result<Self> {
        let band = Band { lower: estimate.lower(), upper: estimate.upper() };
        let (subject, label) = match estimate.method {
            Method::LeastSquares => ("Least-squares estimate", "least-squares estimate"),
            Method::TypicalVariances => ("Point estimate", "mean at typical variances"),
            Method::Medians => ("Point estimate", "median of a short chain"),
            _ => ("MAP estimate", "most probable value"),
        };
        let (name, caption) = match estimate.allows_for_theta {
            true => (
                "95%, allowing for θ",
                "The band holds any one value with a probability of about 95%, if the model is right. It is ±2 standard \
                 deviations, widened to hold the draws of a short chain.",
            ),
            false => (
                "±2 sd",
                "The band of ±2 standard deviations holds any one value with a probability of 95%, if the model and \
                 its variances are right.",
            ),
        };
        let (centre, sd, bands) = (&estimate.map, &estimate.sd, vec![(name, &band)]);
        let mut sections = Estimated { problem, label, centre, sd, bands, observed: true }
            .sections("The estimate", caption)?;
        sections.push(numbers(problem, estimate));
        sections.push(measured::fit(problem, &estimate.fitted, estimate.noise_variance.sqrt())?);
        sections.extend(theta(problem, estimate)?);
        sections.extend(iterations(problem, estimate)?);
        Self::new(subject, problem, verdict(estimate), sections)
    }
}

fn verdict(estimate: &Estimate) -> Banner {
    let is_clear = estimate.notes.is_empty() && estimate.check.outcome() == Outcome::Passed;
    let (outcome, headline) = match (estimate.converged, estimate.check.passed, is_clear) {
        (false, ..) => (Outcome::Failed, "Not converged: do not rely on this estimate."),
        (_, false, _) => {
            (Outcome::Failed, "An estimate was found, but a check fails: do not trust its band yet.")
        }
        (.., false) => (Outcome::Note, "No check fails, but read these notes before you quote the estimate."),
        _ => (Outcome::Passed, "An estimate was found, and no check fails."),
    };
    Banner::new(outcome, headline)
        .with(Outcome::Note, estimate.notes.clone())
        .with_findings(&estimate.check.findings)
}

fn numbers(problem: &Problem, estimate: &Estimate) -> Section {
    let plain = |name: &str, value: f64| [name.into(), significant(value, 5), String::new()];
    let with_sd =
        |name: &String, value: f64, sd: f64| [name.clone(), resolved(value, sd), significant(sd, 3)];
    let learned = problem.model().likelihood().variance().is_learned();
    let names = if let Grid::Named { names } = &problem.layout().grid { names.as_slice() } else { &[] };
    let rows =
        (problem.quantities().iter().map(|quantity| plain(&quantity.name, quantity.evaluate(&estimate.map))))
            .chain(learned.then(|| plain("noise_sd", estimate.noise_variance.sqrt())))
            .chain(estimate.theta_scale.map(|scale| plain("theta_scale", scale)))
            .chain(estimate.background.iter().map(|term| with_sd(&term.name, term.map, term.sd)))
            .chain(names.iter().enumerate().map(|(j, name)| with_sd(name, estimate.map[j], estimate.sd[j])));
    Section::new("numbers", "In numbers", "At the estimate. Sampling gives an interval for each.")
        .table(["name", "estimate", "standard deviation"], rows)
}

/// Where θ varies.
fn theta(problem: &Problem, estimate: &Estimate) -> Result<Option<Section>> {
    let (layout, theta) = (problem.layout(), &estimate.theta);
    let mut present = theta.iter().filter(|theta| !theta.is_nan());
    // A spike-and-slab θ is 0 nearly everywhere, which a logarithm cannot show.
    let sparse = problem.model().leading().prior().sparsity().is_some();
    if sparse || present.next().is_none_or(|first| present.all(|theta| theta == first)) {
        return Ok(None);
    }
    let plot = if is_image(&layout.grid) {
        let logarithms: Vec<f64> = theta.iter().map(|theta| theta.log10()).collect();
        picture(&layout.grid, &logarithms, bulk(&logarithms), Palette::Heat)?.title("log₁₀ θ along rows")
    } else {
        Plot::new(along(layout), Axis::log("θ")).height(140.0).line(
            "",
            &places(&layout.grid),
            theta,
            Pen::nth(2),
        )
    };
    let caption =
        "θ is the variance of the increment of x at each point. Where it is large, x is free to jump.";
    Ok(Some(Section::new("theta", "Where it may jump", caption).figure(plot)))
}

fn iterations(problem: &Problem, estimate: &Estimate) -> Result<Option<Section>> {
    let Some((last, earlier @ [_, ..])) = estimate.iterates.split_last() else { return Ok(None) };
    // Most happens early, so the gaps between those shown grow.
    let index = |k: usize| (earlier.len() as f64).powf(k as f64 / EARLIER as f64).round() as usize - 1;
    let mut shown: Vec<&Iterate> = (0..EARLIER).map(|k| &earlier[index(k)]).chain([last]).collect();
    shown.dedup_by_key(|iterate| iterate.iteration);

    let (layout, label) =
        (problem.layout(), |iterate: &Iterate| format!("iteration {}", iterate.iteration + 1));
    let numbers: Vec<f64> = (1..=estimate.objective.len()).map(|number| number as f64).collect();
    let least = estimate.objective.iter().copied().fold(f64::INFINITY, f64::min);
    let excess: Vec<f64> = estimate.objective.iter().map(|value| value - least).collect();
    let descent = Plot::new(Axis::whole("iteration"), Axis::log("F − least F")).height(110.0);
    let descent = descent.line("", &numbers, &excess, Pen::ESTIMATE);
    let figure = if is_image(&layout.grid) {
        let range = bulk(&last.x);
        let image = |at: &&Iterate| Ok(picture(&layout.grid, &at.x, range, Palette::Grey)?.title(label(at)));
        Figure::grid(2, shown.iter().map(image).chain([Ok(descent)]).collect::<Result<Vec<_>>>()?)
    } else {
        let places = places(&layout.grid);
        let (mut x, mut theta) =
            (Plot::of_signal(problem), Plot::new(along(layout), Axis::log("θ")).height(140.0));
        for (k, iterate) in shown.iter().enumerate() {
            let pen = if k + 1 == shown.len() { Pen::nth(EARLIER) } else { Pen::nth(k).wide(1.0) };
            x = x.line(&label(iterate), &places, &iterate.x, pen);
            theta = theta.line("", &places, &iterate.theta, pen);
        }
        Figure::grid(1, [x, theta, descent])
    };
    let caption = "The search alternates between the best x for the variances θ and the best θ for that x (IAS). Each \
        iteration lowers F, the negative logarithm of the posterior density, until nothing changes.";
    Ok(Some(Section::new("iterates", "How it was found", caption).figure(figure)))
}
