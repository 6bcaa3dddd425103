//! The quick checks of a model against its data: of the prior, and of the residuals.

pub(crate) mod conflict;
mod correlation;
mod figures;
mod finding;
pub(crate) mod latents;
pub(crate) mod learned;
mod prior_decides;
pub(crate) mod residuals;
mod short_chain;
pub(crate) mod tails;
mod width;

use std::fmt;

use gibbous_samplers::gaussian::{Evidence, Gaussian};
use gibbous_samplers::mixing::median;
use gibbous_samplers::model::Model;
use gibbous_samplers::{Signal, State, Variances};

pub use figures::{Check, GammaComparison, Influence, PlugIn, Residuals, TruthInside};
pub(crate) use finding::all_passed;
pub use finding::{Finding, Outcome, Topic};

pub(crate) use short_chain::short_chain;

use crate::Result;
use crate::diagnostics::envelope::Band;
use crate::problem::Problem;

/// Each of the four tests raises a false alarm with at most this chance, and so a whole check with at most 1%.
pub(crate) const LEVEL: f64 = 0.0025;
/// A variance that is wrong by this factor leaves a 95% interval holding 89%. Less than that fails no test,
/// however significant it is.
const MATERIAL: f64 = 1.5;
/// The share of a normal law that lies within two standard deviations.
pub(crate) const TWO_SDS: f64 = 0.954_499_736_103_641_6;

impl Check {
    /// The tests behind a run's verdict, on whole draws and their pointwise 95% `envelope`. `engine` is asked only
    /// if one is needed.
    pub(crate) fn quick(
        problem: &Problem,
        states: &[State],
        envelope: &Band,
        engine: impl FnOnce() -> Result<Box<dyn Gaussian>>,
    ) -> Self {
        let (model, known) = (problem.model(), problem.model().closed_form());
        let solved = || -> Result<_> {
            let (mut gaussian, mut found) = (engine()?, None);
            if let Some(variances) = &known {
                let mut mean = Signal::zeros(model);
                gaussian.condition(variances)?;
                gaussian.mean(&mut mean)?;
                found = Some(evidence(model, &mut *gaussian, variances, &mean));
            }
            let decided = prior_decides::applies(problem)
                .then(|| prior_decides::examine(problem, &mut *gaussian, states));
            Ok((found, decided.transpose()?.flatten()))
        };
        let (evidence, influence) = match (known.is_some() || prior_decides::applies(problem)).then(solved) {
            Some(Err(cause)) => {
                let sentence = format!("The prior's influence was not tested: {cause}.");
                (None, Some(Finding::note(Topic::Influence, sentence)))
            }
            solved => solved.and_then(Result::ok).unwrap_or_default(),
        };
        let mut check = Self::of_states(problem, states, evidence);
        let patterned = check
            .findings
            .iter()
            .any(|one| (one.topic, one.outcome) == (Topic::Autocorrelation, Outcome::Failed));
        // Beside an overstated level, a strong correlation would only be a way to lower the noise.
        let is_overstated =
            check.residuals.as_ref().is_some_and(|found| found.mean_square < MATERIAL.recip());
        let correlation =
            (!is_overstated).then(|| correlation::examine(problem, envelope, patterned)).flatten();
        check.findings.extend(correlation.into_iter().chain(influence));
        check.findings.extend(width::examine(problem, states));
        check.concluded()
    }

    pub(crate) fn of_states(problem: &Problem, states: &[State], evidence: Option<Evidence>) -> Self {
        let mut findings = Vec::from_iter(conflict::examine(problem, states, evidence));
        Self {
            residuals: residuals::examine(problem, states, false, &mut findings),
            findings,
            log_evidence: evidence.map(|evidence| evidence.log_density).filter(|log| log.is_finite()),
            chi_squared: evidence.map(|evidence| evidence.chi_squared),
            degrees_of_freedom: evidence.map(|evidence| evidence.degrees_of_freedom),
            ..Self::default()
        }
    }

    pub(crate) fn concluded(self) -> Self {
        Self { passed: all_passed(&self.findings), ..self }
    }

    /// The colour of the verdict. It is a note if nothing failed, but a finding urges caution or a test was skipped.
    pub fn outcome(&self) -> Outcome {
        let informs = |topic| matches!(topic, Topic::Evidence | Topic::Truth | Topic::PlugIn);
        let cautions = |finding: &Finding| finding.outcome == Outcome::Note && !informs(finding.topic);
        match self.passed {
            false => Outcome::Failed,
            true if self.findings.iter().any(cautions) => Outcome::Note,
            true => Outcome::Passed,
        }
    }

    pub(crate) fn refutes_kernel(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| (finding.topic, finding.outcome) == (Topic::Kernel, Outcome::Failed))
    }

    /// The sentences of the findings that call for attention.
    pub(crate) fn notable(&self) -> impl Iterator<Item = &str> {
        let notable = self.findings.iter().filter(|finding| finding.outcome != Outcome::Passed);
        notable.map(|finding| finding.sentence.as_str())
    }

    /// The verdict, then the findings that call for attention, a line for each. Empty if nothing was tested.
    pub(crate) fn brief(&self) -> String {
        let verdict = match self.outcome() {
            Outcome::Passed => "The quick checks of the model against the data passed.",
            Outcome::Note => "No quick check of the model against the data failed, but take note:",
            Outcome::Failed => "The model fails a check against the data, so do not trust the envelope yet.",
        };
        let verdict = self.findings.first().map(|_| verdict);
        verdict.into_iter().chain(self.notable()).map(|line| format!("{line}\n")).collect()
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.outcome() {
            Outcome::Passed => "Passed: nothing speaks against this run's envelopes.",
            Outcome::Note => "No test failed, but read the notes before you quote this run's envelopes.",
            Outcome::Failed => "Failed: do not trust this run's envelopes yet.",
        };
        writeln!(f, "{verdict}")?;
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))
    }
}

/// How many draws the cheap tests use. In a large problem, each draw says much the same.
pub(crate) fn few(model: &Model) -> usize {
    (50_000 / model.unknowns().max(model.data().len())).clamp(1, 21)
}

/// One p-value from those of several draws. The median is at or below α with a chance of at most 2α.
fn combined(p_values: impl Iterator<Item = f64>) -> f64 {
    (2.0 * median(p_values)).min(1.0)
}

/// For a conditioned engine and its mean. Every engine gives χ²; where it has no density, that is NaN.
pub(crate) fn evidence(
    model: &Model,
    gaussian: &mut dyn Gaussian,
    variances: &Variances,
    mean: &Signal,
) -> Evidence {
    gaussian.evidence().unwrap_or_else(|| {
        let roughness: f64 =
            mean.increments.iter().zip(&variances.theta).map(|(z, theta)| z * z / theta).sum();
        Evidence {
            log_density: f64::NAN,
            log_flat_volume: f64::NAN,
            chi_squared: mean.squared_residual / variances.noise.variance + roughness,
            degrees_of_freedom: model.likelihood().observed().saturating_sub(model.free()),
        }
    })
}
