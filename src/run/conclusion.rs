//! The closing text: a few lines to act on.

use std::fmt::{self, Display};

use gibbous_samplers::operator::Parameter;

use super::fit::resume_command;
use crate::checks::{Check, Outcome, Topic};
use crate::diagnostics::{Scalar, Statistics, Summary};
use crate::outputs::REPORT;
use crate::problem::Grid;
use crate::problem::spec::NoiseLaw;
use crate::run::{Verdict, stopping};
use crate::text::{resolved, significant};
use crate::{Fit, Result};

/// A regression with more coefficients than this has them in `summary.csv` alone.
const MOST_COEFFICIENTS: usize = 20;

/// What a run found. `Display` gives the verdict, the noise level, the probable events, the derived figures and
/// where the files are; or, for an unfinished run, how to finish it.
pub struct Conclusion<'a> {
    fit: &'a Fit,
    summary: Option<&'a Summary>,
    /// Of a posterior. Slow chains would mislead most of the checks, but a kernel may be why they are slow.
    check: Option<&'a Check>,
}

impl<'a> Conclusion<'a> {
    pub fn of(fit: &'a Fit) -> Result<Self> {
        let summary = fit.record.finished().then(|| fit.summary()).transpose()?;
        let has_doubtful_kernel = fit.problem.stated_width().is_some()
            || !fit.problem.model().operator_family().parameters().is_empty();
        let checks =
            summary.is_some() && !fit.is_prior() && (fit.record.verdict.passed() || has_doubtful_kernel);
        let checks = checks && fit.problem.require_whole().is_ok();
        Ok(Self { fit, summary, check: checks.then(|| fit.quick_check()).transpose()? })
    }

    fn verdict(&self, summary: &Summary, out: &mut fmt::Formatter) -> fmt::Result {
        let (record, convergence) = (&self.fit.record, summary.convergence());
        if record.verdict == Verdict::Independent {
            return writeln!(
                out,
                "These are independent draws of the prior: they take no account of the data."
            );
        }
        writeln!(out, "{convergence}")?;
        if convergence.converged {
            return Ok(());
        }
        if self.check.is_some_and(Check::refutes_kernel) {
            return writeln!(
                out,
                "Do not rely on the figures below. The kernel is wrong, so more draws would not help."
            );
        }
        if record.until_converged {
            let cap = stopping::cap(record.chains, self.fit.problem.model());
            write!(out, "Convergence is out of reach within the cap of {cap} draws a chain. ")?;
        }
        write!(out, "Do not rely on the figures below.")?;
        if let Some(folder) = self.fit.location() {
            let draws = convergence.draws_needed.unwrap_or(0).max(2 * record.draws).next_multiple_of(1000);
            write!(out, " To draw more: {} --draws {draws}", resume_command(folder))?;
        }
        writeln!(out)
    }

    fn findings(&self, summary: &Summary, out: &mut fmt::Formatter) -> fmt::Result {
        let problem = &self.fit.problem;
        if let Some(noise) = summary.scalar("noise_sd") {
            let meaning = match problem.spec().noise.law {
                Some(NoiseLaw::Counts) => "as a factor on counting noise",
                _ if problem.has_stated_errors() => "as a factor on the stated errors",
                Some(NoiseLaw::Student) => "Student-t scale",
                _ => "standard deviation",
            };
            writeln!(out, "Noise level ({meaning}): {}.", estimate(noise))?;
        }
        if let Some(order) = summary.scalar("noise_order").filter(|order| order.median >= 1.0)
            && let Some(correlation) = summary.scalar("noise_correlation")
        {
            let (correlation, order) = (estimate(correlation), order.median.floor());
            writeln!(
                out,
                "Noise correlation (between neighbours; autoregressive, of order {order}): {correlation}."
            )?;
        }
        for Parameter { name, .. } in problem.model().operator_family().parameters() {
            summary
                .scalar(name)
                .iter()
                .try_for_each(|found| writeln!(out, "The kernel's {name}: {}.", estimate(found)))?;
        }
        write!(out, "{}", summary.events())?;
        let coefficients = match &summary.grid {
            Grid::Named { names } if names.len() <= MOST_COEFFICIENTS => names.as_slice(),
            _ => &[],
        };
        let background =
            summary.scalars.iter().filter(|scalar| problem.layout().background.contains(&scalar.name));
        let figures =
            background.chain(&summary.quantities).map(|Scalar { name, statistics }| (name, statistics));
        (coefficients.iter().zip(&summary.x).chain(figures))
            .try_for_each(|(name, statistics)| writeln!(out, "{name}: {}.", estimate(statistics)))
    }

    fn files(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let record = &self.fit.record;
        let seconds = significant(record.seconds.total(), 2);
        write!(out, "{} × {} draws in {seconds} s, seed {}.", record.chains, record.draws, record.seed)?;
        if let Some(folder) = self.fit.location() {
            let names = [
                REPORT,
                "summary.csv",
                "quantities.csv",
                "events.csv",
                "fit.csv",
                "components.csv",
                "draws/",
            ];
            let names: Vec<_> = names.into_iter().filter(|name| folder.join(name).exists()).collect();
            write!(out, " In {}: {}", folder.display(), names.join(", "))?;
        }
        writeln!(out)
    }
}

fn estimate(statistics: &Statistics) -> String {
    let Statistics { lower, median, upper, .. } = *statistics;
    let [median, lower, upper] = [median, lower, upper].map(|value| resolved(value, upper - lower));
    format!("{median} (95%: {lower} to {upper})")
}

impl Display for Conclusion<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(summary) = self.summary else {
            return writeln!(out, "{}", self.fit.unfinished().unwrap_or_default());
        };
        self.verdict(summary, out)?;
        if !self.fit.is_prior() {
            self.findings(summary, out)?;
        }
        match self.check {
            Some(check) if self.fit.record.verdict.passed() => out.write_str(&check.brief())?,
            Some(check) => (check.findings().iter())
                .filter(|finding| finding.topic == Topic::Kernel && finding.outcome != Outcome::Passed)
                .try_for_each(|finding| writeln!(out, "{}", finding.sentence))?,
            None => {}
        }
        if !self.fit.is_prior() && self.fit.problem.overlooks_peaks() {
            writeln!(
                out,
                "The data look like peaks on a baseline. For their areas, use --signal peaks --background smooth."
            )?;
        }
        self.files(out)
    }
}
