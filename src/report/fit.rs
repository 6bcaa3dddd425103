//! The report of draws from a posterior or a prior.

use gibbous_samplers::gaussian::Gaussian;
use gibbous_samplers::mixing::Statistics;
use gibbous_samplers::solver;

use super::page::{Banner, Section};
use super::plot::Palette;
use super::sampled::Sampled;
use super::signal::{Estimated, along, bulk, is_image, picture, places, share_plot, shifted};
use super::{Axis, Figure, Pen, Plot, Report, components, events, measured, mixing};
use crate::credibility::{Band, Check, Outcome, PlugIn, Topic, plug_in_envelope};
use crate::diagnostics::Summary;
use crate::problem::{Grid, Layout, Problem};
use crate::text::resolved;
use crate::{Fit, Result, run};

const POINTWISE: &str = "95% pointwise";
const SIMULTANEOUS: &str = "95% simultaneous";
/// With more unknowns than this, finding the MAP θ takes seconds, for an envelope too fine to see.
const MOST_ALTERNATED: usize = 10_000;

impl Report {
    /// Of a run, finished or not. Given the result of [`crate::check`], it shows that in place of the quick checks.
    pub fn of_fit(fit: &Fit, check: Option<&Check>) -> Result<Self> {
        fit.problem.require_whole()?;
        Self::of_run(fit, check, || solver(fit.problem.model(), None).ok())
    }

    /// `gaussian` gives an engine for the analytic envelope, which a run has set up already.
    pub(crate) fn of_run(
        fit: &Fit,
        check: Option<&Check>,
        gaussian: impl FnOnce() -> Option<Box<dyn Gaussian>> + Send,
    ) -> Result<Self> {
        let problem = &fit.problem;
        let (subject, verdict, sections) = if fit.draws.draws() == 0 {
            let verdict = Banner::new(Outcome::Failed, "Unfinished: this run has no draws yet.");
            (
                "Unfinished run",
                verdict.with(Outcome::Failed, fit.unfinished()),
                vec![measured::data(problem)?],
            )
        } else if fit.is_prior() {
            ("Prior", verdict(fit, fit.summary()?, None), Sections::new(fit)?.prior()?)
        } else {
            let summary = fit.summary()?;
            let ((run, check), analytic) = rayon::join(
                || (Sections::new(fit), check.map_or_else(|| fit.quick_check(), Ok)),
                || shows_analytic(problem).then(|| plug_in_envelope(fit, &mut *gaussian()?).ok()).flatten(),
            );
            let check = check?;
            ("Posterior", verdict(fit, summary, Some(check)), run?.posterior(check, analytic)?)
        };
        let mut report = Self::new(subject, problem, verdict, sections)?;
        let run::Record { chains, warmup, seed, .. } = fit.record;
        let draws = fit.draws.draws();
        report
            .notes
            .push(format!("{chains} × {draws} draws, after {warmup} sweeps of warm-up. Seed {seed}."));
        Ok(report)
    }
}

/// An image's Γ takes many solves, and a constraint makes it wrong. Even so there may be none: some priors have no MAP.
fn shows_analytic(problem: &Problem) -> bool {
    let (model, layout) = (problem.model(), problem.layout());
    let affordable = model.leading().prior().hyperprior().is_none() || model.unknowns() <= MOST_ALTERNATED;
    layout.grid.positions().is_some()
        && model.lower_bound() < 0.0
        && model.binding_constraint().is_none()
        && affordable
}

/// `check` is `None` for a prior.
fn verdict(fit: &Fit, summary: &Summary, check: Option<&Check>) -> Banner {
    let (outcome, headline) = match (fit.record.verdict, check) {
        (run::Verdict::Unfinished, _) => (Outcome::Failed, "Unfinished: everything below is provisional."),
        (run::Verdict::NotConverged, _) => {
            (Outcome::Failed, "Not converged: do not rely on these results yet.")
        }
        (_, None) => (Outcome::Note, "These draws are from the prior: they ignore the data."),
        (_, Some(check)) if check.outcome() == Outcome::Passed => {
            (Outcome::Passed, "The sampler converged, and the model passes its checks.")
        }
        (_, Some(check)) if check.passed => {
            (Outcome::Note, "The sampler converged and no check fails, but read these notes first.")
        }
        _ => (Outcome::Failed, "The sampler converged, but a check fails: do not trust the bands yet."),
    };
    let convergence = summary.convergence();
    let judged = fit.record.verdict != run::Verdict::Independent;
    let mixed = if convergence.converged { Outcome::Passed } else { Outcome::Failed };
    let findings = check.into_iter().flat_map(|check| &check.findings);
    Banner::new(outcome, headline)
        .with(Outcome::Failed, fit.unfinished())
        .with(mixed, judged.then(|| convergence.to_string()))
        .with_findings(findings.filter(|finding| finding.topic != Topic::Convergence))
}

struct Sections<'a> {
    fit: &'a Fit,
    layout: &'a Layout,
    summary: &'a Summary,
    sampled: Sampled,
}

impl<'a> Sections<'a> {
    fn new(fit: &'a Fit) -> Result<Self> {
        Ok(Self { fit, layout: fit.problem.layout(), summary: fit.summary()?, sampled: Sampled::of(fit)? })
    }

    fn each_point(&self, figure: fn(&Statistics) -> f64) -> Vec<f64> {
        self.summary.x.iter().map(figure).collect()
    }

    fn prior(&self) -> Result<Vec<Section>> {
        let (centre, sd) = (&self.each_point(|x| x.median), &self.each_point(|x| x.sd));
        let bands = vec![(POINTWISE, &self.summary.envelope.pointwise)];
        let spread =
            Estimated { problem: &self.fit.problem, label: "median", centre, sd, bands, observed: false };
        let caption = "Each is one signal that the prior finds plausible, on its own scale. If they are nothing like \
            the signals that you expect, change the prior. A level or slope that the prior leaves free is set to 0.";
        let mut sections =
            vec![Section::new("draws", "What the prior believes", caption).figure(self.separate_draws()?)];
        sections
            .extend(spread.sections("How far it ranges", "At each point, the band holds 95% of the draws.")?);
        sections.push(self.numbers());
        if self.fit.record.verdict != run::Verdict::Independent {
            sections.push(mixing::section(self.fit, self.summary)?);
        }
        Ok(sections)
    }

    fn posterior(&self, check: &Check, analytic: Option<(PlugIn, String)>) -> Result<Vec<Section>> {
        let (problem, envelope) = (&self.fit.problem, &self.summary.envelope);
        // Where no data reach, a heavy-tailed x may have no mean, and that of its draws is then wild.
        let (label, centre) = match self.summary.x.iter().all(|x| (x.lower..=x.upper).contains(&x.mean)) {
            true => ("posterior mean", &self.each_point(|x| x.mean)),
            false => ("posterior median", &self.each_point(|x| x.median)),
        };
        let bands = vec![(POINTWISE, &envelope.pointwise), (SIMULTANEOUS, &envelope.simultaneous)];
        let estimated =
            Estimated { problem, label, centre, sd: &self.each_point(|x| x.sd), bands, observed: true };
        let mut sections = estimated.sections(
            "The estimate",
            "Given the model, any one value lies in the pointwise band with a probability of 95%. The wider, \
             simultaneous band holds all of them at once with that probability.",
        )?;
        sections.push(self.numbers());
        let fitted = self.fit.fitted()?;
        sections.extend(events::section(problem, self.summary, &self.sampled)?);
        sections.extend(components::section(problem, fitted));
        let noise_sd = match problem.model().likelihood().variance().known() {
            Some(variance) => variance.sqrt(),
            _ => self.summary.scalar("noise_sd").map_or(f64::NAN, |noise| noise.median),
        };
        sections.push(match &fitted.data {
            Some(data) => measured::sampled_fit(problem, data, self.summary.events(), noise_sd),
            None => measured::fit(problem, &self.sampled.fitted, noise_sd)?,
        });
        sections.extend(self.posterior_draws()?);
        sections.extend(analytic.map(|(envelope, sentence)| self.analytic(&estimated, &envelope, &sentence)));
        if let Some(influence) = &check.influence {
            let caption = "The share of each value's variance that comes from the prior and not from the noise. \
                Near 1, the detail there is an assumption that the data cannot test.";
            let plot = share_plot(self.layout, "share from the prior", &influence.prior_share)?;
            sections.push(Section::new("influence", "Where the prior decides", caption).figure(plot));
        }
        sections.push(mixing::section(self.fit, self.summary)?);
        Ok(sections)
    }

    fn numbers(&self) -> Section {
        let names = if let Grid::Named { names } = &self.layout.grid { names.as_slice() } else { &[] };
        let figures = self.summary.quantities.iter().chain(&self.summary.scalars);
        let figures = figures.filter(|scalar| scalar.name != "noise_variance");
        let named =
            figures.map(|scalar| (&scalar.name, &scalar.statistics)).chain(names.iter().zip(&self.summary.x));
        let sparse = self.fit.problem.model().leading().prior().sparsity().is_some();
        let parameters = self.fit.problem.model().operator_family().parameters();
        let scale_of = |part: &str| format!(" (the scale of the variances of {part})");
        let row = |(name, of): (&String, &Statistics)| {
            let [median, lower, upper] =
                [of.median, of.lower, of.upper].map(|v| resolved(v, of.upper - of.lower));
            let meaning = match name.as_str() {
                "noise_sd" if self.fit.problem.has_stated_errors() => " (a factor on the stated errors)",
                "noise_sd" => " (the noise level)",
                "noise_correlation" => " (between neighbouring errors)",
                "noise_order" => " (how many earlier errors each depends on)",
                _ if parameters.iter().any(|parameter| parameter.name == *name) => " (of the kernel)",
                "theta_scale" if sparse => &scale_of(&self.layout.parts[0]),
                _ if name.ends_with("_theta_scale") => &scale_of(name.trim_end_matches("_theta_scale")),
                "theta" => " (the variance of each increment of x)",
                "theta_scale" => " (the scale of the increments' variances)",
                _ => "",
            };
            let rounded = |value: Option<f64>, decimals| {
                value.map_or("–".into(), |value| format!("{value:.decimals$}"))
            };
            let interval = format!("{lower} to {upper}");
            [format!("{name}{meaning}"), median, interval, rounded(of.ess_bulk, 0), rounded(of.r_hat, 3)]
        };
        let caption = "Each value lies in its interval with a probability of 95%, given the model.";
        Section::new("numbers", "In numbers", caption)
            .table(["name", "median", "95% interval", "ESS", "R-hat"], named.map(row))
    }

    fn posterior_draws(&self) -> Result<Option<Section>> {
        let figure = match &self.layout.grid {
            Grid::Line { positions } => {
                let add = |plot: Plot, (k, x): (usize, &Vec<f64>)| {
                    plot.line("", positions, x, Pen::nth(k).wide(1.0))
                };
                self.sampled.x.iter().enumerate().fold(Plot::of_signal(&self.fit.problem), add).into()
            }
            Grid::Image { .. } => self.separate_draws()?,
            Grid::Named { .. } => return Ok(None),
        };
        let caption = "Each is one complete answer that fits both the data and the prior. Believe what they have in \
            common. Where they differ, the data cannot decide.";
        Ok(Some(Section::new("draws", "A few plausible answers", caption).figure(figure)))
    }

    /// Each draw on its own scale, with its θ beside it if it is a curve.
    fn separate_draws(&self) -> Result<Figure> {
        let (grid, mut plots) = (&self.layout.grid, Vec::new());
        let places = places(grid);
        for (x, theta) in self.sampled.shown() {
            if is_image(grid) {
                plots.push(picture(grid, x, bulk(x), Palette::Grey)?);
                continue;
            }
            plots.push(Plot::of_signal(&self.fit.problem).height(110.0).line("", &places, x, Pen::nth(0)));
            let axes = Plot::new(along(self.layout), Axis::log("θ")).height(110.0);
            plots.extend(theta.map(|theta| axes.line("", &places, theta, Pen::nth(2).wide(0.8))));
        }
        Ok(Figure::grid(2, plots))
    }

    fn analytic(&self, estimated: &Estimated, envelope: &PlugIn, sentence: &str) -> Section {
        let [lower, upper] = [-2.0, 2.0].map(|sds| shifted(&envelope.map, sds, &envelope.sd));
        let plot = estimated.compared_with("analytic: MAP ± 2 sd", &Band { lower, upper });
        let caption = match self.fit.problem.model().leading().prior().hyperprior() {
            None => "With θ given, a formula yields the most probable signal (MAP) and an envelope, with no sampling. \
                The pointwise band should follow it closely."
                .into(),
            Some(_) => format!(
                "A formula yields an envelope without sampling, by taking the most probable (MAP) θ as certain. \
                 {sentence} Quote the sampled bands."
            ),
        };
        Section::new("analytic", "Against the analytic envelope", caption).figure(plot)
    }
}
