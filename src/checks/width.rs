//! Whether the data refute a stated width.
//!
//! Too wide a kernel cannot draw a sharp edge, so x rings around each one and leaves residuals that look fine. The
//! question therefore goes to the model in which the width is learned: first to the slope of its evidence at the run's
//! own draws, and only if that points down, to a short chain.
//!
//! The test is one-sided. A smoother x mimics a wider kernel exactly, so the data cannot refute a width for being too
//! small.

use std::sync::Arc;

use gibbous_samplers::mixing::{median, quantile};
use gibbous_samplers::model::{Component, Model};
use gibbous_samplers::{Options, Sampler, State, Variances, solver};

use super::learned::{can_be_sharp, is_sharp, shrinks_jumps};
use super::{Finding, Outcome, Topic, short_chain};
use crate::Result;
use crate::problem::{Problem, StatedWidth};
use crate::text::significant;

/// The freed width's bounds, as factors on the stated one.
const BOUNDS: [f64; 2] = [0.25, 1.25];
/// The evidence is compared at this step in the log width to either side.
const STEP: f64 = 0.01;
/// The most draws that the slope is taken at.
const STATES: usize = 12;
/// A score below minus this calls for the short chain. On the `kernel` trials a width 20% too large scores about −2 to −5.
const SUSPECT: f64 = 1.5;
/// The draws of the short chain, which has a whole warm-up.
const DRAWS: usize = 60;
/// A width is refuted if it lies this many standard deviations above those draws,
const REFUTED: f64 = 3.5;
/// and matters if it is this many times their median.
const MATERIAL: f64 = 1.04;

/// `None` unless a width is stated, and x can have the sharp features that test it. A smooth prior would blame the
/// kernel for an edge that it cannot draw.
pub(super) fn examine(problem: &Problem, states: &[State]) -> Option<Finding> {
    let model = problem.model();
    let tests = |component: &Component| can_be_sharp(component) && !shrinks_jumps(component);
    let is_testable = model.binding_constraint().is_none() && model.components().iter().any(tests);
    let stated = problem.stated_width().filter(|_| is_testable)?;
    Some(test(problem, &stated, states).unwrap_or_else(|cause| {
        Finding::note(Topic::Kernel, format!("The kernel's {} was not tested: {cause}.", stated.key))
    }))
}

fn test(problem: &Problem, stated: &StatedWidth, states: &[State]) -> Result<Finding> {
    let (model, StatedWidth { key, value }) = (problem.model(), *stated);
    let family = problem.family_of_widths(BOUNDS.map(|factor| factor * value))?;
    let freed = Model::new(model.likelihood().clone(), family, model.components().to_vec())?;
    let finding = |outcome, sentence: String| Finding { outcome, ..Finding::note(Topic::Kernel, sentence) };
    let allowed = || finding(Outcome::Passed, format!("The data do not call for a kernel of smaller {key}."));
    if score(&freed, value, states)? > -SUSPECT {
        return Ok(allowed());
    }
    let sampler = Sampler::posterior(Arc::new(freed), Options::default())?;
    let draws = short_chain(&sampler, 0, sampler.default_warmup(), DRAWS, &|| Ok(()))?;
    let mut widths: Vec<f64> = draws.iter().map(|draw| draw.variances.operator.values()[0]).collect();
    widths.sort_by(f64::total_cmp);
    let [lower, middle, upper] = [0.16, 0.5, 0.84].map(|share| quantile(&widths, share));
    let spread = (0.5 * (upper - lower)).max(upper - middle);
    let limit = (middle + REFUTED * spread).max(MATERIAL * middle).max(widths[DRAWS - 1]);
    // With no sharp feature, it is the prior and not the data that prefers one width to another.
    if value < limit || !is_sharp(model, &draws) {
        return Ok(allowed());
    }
    let [low, high] = [0.6 * middle, 1.1 * value].map(|end| significant(end, 2));
    Ok(finding(
        Outcome::Failed,
        format!(
            "The data refute the kernel's {key} of {value}: a short chain that was free to learn it found {}. Too wide \
             a kernel makes jumps too large and adds false ones. Set operator.{key} to the range {low}:{high}, which \
             learns it.",
            significant(middle, 3)
        ),
    ))
}

/// The slope of the log evidence in the log width, over the root of its curvature.
///
/// The slope given a draw's variances, averaged over the draws, is the slope with them integrated out (Fisher's
/// identity). The curvature given them is the larger, so under the right width this varies less than a standard normal.
fn score(freed: &Model, width: f64, states: &[State]) -> Result<f64> {
    let (mut gaussian, mut evidences) = (solver(freed, None)?, Vec::new());
    for steps in [-1.0, 0.0, 1.0] {
        let mut operator = freed.operator_family().state();
        operator.values_mut()[0] = width * (steps * STEP).exp();
        // Built here, it is shared by all the copies.
        freed.operator_family().in_state(&operator);
        let at = |state: &State| {
            gaussian.condition(&Variances { operator: operator.clone(), ..state.variances.clone() })?;
            Ok(gaussian.evidence().map_or(f64::NAN, |found| found.log_density - found.log_flat_volume))
        };
        evidences.push(
            states.iter().step_by(states.len().div_ceil(STATES)).map(at).collect::<Result<Vec<f64>>>()?,
        );
    }
    let count = evidences[0].len();
    let slope = (0..count).map(|k| 0.5 * (evidences[2][k] - evidences[0][k])).sum::<f64>() / count as f64;
    let curvature = median((0..count).map(|k| 2.0 * evidences[1][k] - evidences[0][k] - evidences[2][k]));
    Ok(slope / curvature.max(STEP * STEP).sqrt())
}
