//! Whether the data would want correlated noise, if the model allowed it.
//!
//! Jumps and a spline can take up so much of a correlation that the residuals look white. So the question goes
//! to a short chain in which the correlation is learned.

use std::sync::Arc;

use gibbous_samplers::mixing::median;
use gibbous_samplers::model::Autoregression;
use gibbous_samplers::{Options, Sampler, State};

use super::{Finding, MATERIAL, Outcome, Topic, short_chain};
use crate::Result;
use crate::diagnostics::envelope::Band;
use crate::problem::spec::{Correlation, NoiseLaw};
use crate::problem::{Problem, learned_process};

/// The sweeps of warm-up and the draws of a first look, which nearly always settles white noise.
const GLANCE: (usize, usize) = (96, 12);
/// The draws of the second look, which has a whole warm-up.
const DRAWS: usize = 60;
/// The share of those that must have a material correlation.
const CONVINCING: f64 = 0.9;
/// A 95% envelope that holds this share of them is good enough, whatever the correlation.
const ENOUGH_INSIDE: f64 = 0.88;
/// Correlations are summed over this many lags.
const LAGS: usize = 64;

/// Whether the correlation is not learned, though x could take it up. Under a known noise level, a single prior's
/// residuals would show that.
fn could_be_learned(problem: &Problem) -> bool {
    let model = problem.model();
    let local = model.leading().prior().is_local()
        && problem.spec().noise.correlation == Some(Correlation::None)
        && problem.spec().noise.law != Some(NoiseLaw::Counts)
        && model.likelihood().variance().is_learned();
    (model.leading().features().is_some() || local)
        && problem.layout().direct
        && problem.layout().data.positions().is_some()
        && !model.likelihood().autoregression().is_some_and(Autoregression::is_from_covariance)
        && !model.likelihood().learns_correlation()
        && model.likelihood().counting().is_none()
}

/// `envelope` is the pointwise 95% one, on the user's grid. Residuals that are `patterned` need no first look.
pub(super) fn examine(problem: &Problem, envelope: &Band, patterned: bool) -> Option<Finding> {
    could_be_learned(problem).then(|| {
        test(problem, envelope, patterned).unwrap_or_else(|cause| {
            Finding::note(
                Topic::NoiseCorrelation,
                format!("The noise was not tested for correlation: {cause}."),
            )
        })
    })
}

fn test(problem: &Problem, envelope: &Band, patterned: bool) -> Result<Finding> {
    let model = problem.model();
    let process =
        learned_process(problem.layout().data.positions().unwrap_or_default(), &problem.spec().prior);
    let likelihood = model.likelihood().clone().with_autoregression(Some(process))?;
    let freed = model.with_likelihood(likelihood)?;
    let sampler = Sampler::posterior(Arc::new(freed), Options::default())?;
    let limit = MATERIAL * inflation(&model.likelihood().state(1.0).partials);
    let correlated = |draws: &[State]| {
        let material = draws.iter().filter(|draw| inflation(&draw.variances.noise.partials) > limit);
        material.count() as f64 / draws.len() as f64
    };
    let finding =
        |outcome, sentence: String| Finding { outcome, ..Finding::note(Topic::NoiseCorrelation, sentence) };
    let unwanted = || {
        finding(
            Outcome::Passed,
            "A short chain that was free to learn the noise's correlation found none that matters.".into(),
        )
    };
    if !patterned && correlated(&short_chain(&sampler, 0, GLANCE.0, GLANCE.1, &|| Ok(()))?) < 0.25 {
        return Ok(unwanted());
    }
    let draws = short_chain(&sampler, 1, sampler.default_warmup(), DRAWS, &|| Ok(()))?;
    if correlated(&draws) < CONVINCING {
        return Ok(unwanted());
    }
    let inside = |draw: &State| {
        problem.layout().user_x(&draw.signal.x).enumerate().filter(|&(j, x)| envelope.holds_at(j, x)).count()
    };
    let inside = draws.iter().map(inside).sum::<usize>() as f64 / (draws.len() * envelope.lower.len()) as f64;
    let neighbours = median(
        draws.iter().map(|draw| Autoregression::autocorrelations(&draw.variances.noise.partials, 2)[1]),
    );
    let found = format!(
        "The noise is correlated ({neighbours:.2} between neighbours), and the envelope holds {:.0}% of the posterior \
         that allows for it",
        100.0 * inside
    );
    Ok(match inside < ENOUGH_INSIDE {
        true => finding(
            Outcome::Failed,
            format!("{found}, so x may be following the noise. Set noise.correlation = \"learned\"."),
        ),
        false => {
            finding(Outcome::Note, format!("{found}. For a better one, set noise.correlation = \"learned\"."))
        }
    })
}

/// The factor by which a process multiplies the variance of a long sum of errors.
fn inflation(partials: &[f64]) -> f64 {
    2.0 * Autoregression::autocorrelations(partials, LAGS).iter().sum::<f64>() - 1.0
}
