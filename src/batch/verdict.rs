//! How each signal of a batch came out.

use std::fmt::{self, Display};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::data::CsvWriter;
use crate::text::counted;
use crate::{Fit, Result};

/// The closing text names this many of the signals that have no draws.
const MOST_NAMED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Converged,
    NotConverged,
    /// The signal could not be read or sampled.
    Failed,
    /// The batch was stopped before this signal was done.
    Unfinished,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::NotConverged => "not-converged",
            Self::Failed => "failed",
            Self::Unfinished => "unfinished",
        }
    }
}

/// One row of `verdicts.csv`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SignalVerdict {
    pub signal: String,
    pub verdict: Status,
    /// Sampling this signal alone with this seed gives the same draws.
    pub seed: Option<u64>,
    /// In each chain.
    pub draws: Option<usize>,
    pub r_hat: Option<f64>,
    pub ess_bulk: Option<f64>,
    pub ess_tail: Option<f64>,
    /// The posterior median, where it is learned.
    pub noise_sd: Option<f64>,
    /// Why it failed or did not converge, or what its checks found; and any clipping or rounding.
    pub message: String,
    /// See [`Fit::passed`]. A signal without draws has none, and nor has one that release 0.1 sampled.
    #[serde(default)]
    pub passed: Option<bool>,
    /// Whether its model is unchecked, and from another release's defaults.
    #[serde(skip)]
    other_defaults: bool,
}

impl SignalVerdict {
    pub(super) fn of(name: &str, fit: &Fit) -> Result<Self> {
        let summary = fit.summary()?;
        let convergence = summary.convergence();
        let findings = match convergence.converged {
            true => fit.quick_check()?.notable().map(String::from).collect(),
            false => vec![convergence.to_string()],
        };
        Ok(Self {
            signal: name.into(),
            verdict: if convergence.converged { Status::Converged } else { Status::NotConverged },
            seed: Some(fit.record.seed),
            draws: Some(fit.record.draws),
            r_hat: convergence.r_hat,
            ess_bulk: convergence.ess_bulk,
            ess_tail: convergence.ess_tail,
            noise_sd: summary.scalar("noise_sd").map(|noise| noise.median),
            message: Vec::from_iter(findings.into_iter().chain(fit.problem.readout_summary())).join(" "),
            passed: fit.passed()?,
            other_defaults: false,
        })
    }

    /// Says so, if another `release` sampled it.
    pub(super) fn of_release(self, release: Option<&str>) -> Self {
        let Some(release) = release else { return self };
        let message = format!("Sampled by gibbous {release}, whose defaults may differ. {}", self.message);
        Self { message: message.trim_end().into(), other_defaults: true, ..self }
    }

    pub(super) fn without_draws(name: &str, verdict: Status, message: String) -> Self {
        let (r_hat, ess_bulk, ess_tail, noise_sd) = Default::default();
        Self {
            signal: name.into(),
            verdict,
            seed: None,
            draws: None,
            r_hat,
            ess_bulk,
            ess_tail,
            noise_sd,
            message,
            passed: None,
            other_defaults: false,
        }
    }
}

/// The verdicts of a whole batch. `Display` counts them, and gives the first few failures.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdicts(pub(super) Vec<SignalVerdict>);

impl Verdicts {
    /// One for each signal.
    pub fn rows(&self) -> &[SignalVerdict] {
        &self.0
    }

    /// Whether all converged, which decides the exit status.
    pub fn passed(&self) -> bool {
        self.with(Status::Converged).count() == self.0.len()
    }

    /// The number of signals that converged, but fail a quick check.
    pub fn failing_checks(&self) -> usize {
        self.with(Status::Converged).filter(|row| row.passed == Some(false)).count()
    }

    /// The number of signals that another release sampled and this call did not name, so that their models may
    /// differ from the others'.
    pub fn under_other_defaults(&self) -> usize {
        self.0.iter().filter(|row| row.other_defaults).count()
    }

    fn with(&self, status: Status) -> impl Iterator<Item = &SignalVerdict> {
        self.0.iter().filter(move |row| row.verdict == status)
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        let mut csv = CsvWriter::create(path)?;
        csv.header([
            "signal", "verdict", "seed", "draws", "r_hat", "ess_bulk", "ess_tail", "noise_sd", "message",
            "passed",
        ])?;
        for row in &self.0 {
            let [seed, draws] = [row.seed, row.draws.map(|draws| draws as u64)]
                .map(|count| count.map(|count| count.to_string()));
            csv.text(&row.signal)
                .text(row.verdict.name())
                .text(&seed.unwrap_or_default())
                .text(&draws.unwrap_or_default());
            csv.numbers(
                [row.r_hat, row.ess_bulk, row.ess_tail, row.noise_sd]
                    .map(|figure| figure.unwrap_or(f64::NAN)),
            );
            csv.text(&row.message)
                .text(&row.passed.map(|passed| passed.to_string()).unwrap_or_default())
                .end_row()?;
        }
        csv.finish()
    }
}

impl Display for Verdicts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} of {} signals converged", self.with(Status::Converged).count(), self.0.len())?;
        for (status, words) in [
            (Status::NotConverged, "did not"),
            (Status::Failed, "failed"),
            (Status::Unfinished, "are left for the same call to finish"),
        ] {
            if let count @ 1.. = self.with(status).count() {
                write!(out, "; {count} {words}")?;
            }
        }
        writeln!(out, ".")?;
        if let count @ 1.. = self.failing_checks() {
            writeln!(
                out,
                "The model fails a check against the data for {}, so do not trust those envelopes yet. verdicts.csv \
                 says which, and why.",
                counted(count, "signal")
            )?;
        }
        if let count @ 1.. = self.under_other_defaults() {
            writeln!(
                out,
                "The folder may mix models: another release of gibbous sampled {} under its own defaults. \
                 verdicts.csv says which. A call that includes them compares their models with today's.",
                counted(count, "signal")
            )?;
        }
        self.with(Status::Failed)
            .take(MOST_NAMED)
            .try_for_each(|row| writeln!(out, "{}: {}", row.signal, row.message))
    }
}
