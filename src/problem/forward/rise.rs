//! Whether transients take time to rise. A long trace shows that in its spectrum, and a clean one at its onsets.

use gibbous_samplers::mixing::median;

use super::Inputs;
use super::formula::Span;
use super::whittle::{Periodogram, estimate};
use crate::Result;
use crate::problem::Spec;
use crate::problem::learned::Learned;
use crate::problem::spec::{Estimable, OperatorSpec};

/// One more number is needed if it gains this much in Whittle's log-likelihood.
const CLEAR: f64 = 3.0;
/// An onset is a step of this many times the median one, which is four standard deviations of normal noise.
const ONSET: f64 = 6.0;
/// It is gradual if the steps beside it add up to this many median ones, and to this share of its own size.
const BESIDE: (f64, f64) = (2.5, 0.15);
const FEWEST_GRADUAL: usize = 3;

/// Only for positive spikes whose decay is learned, and of whose rise nothing is said.
pub(super) fn is_seen(spec: &Spec, inputs: &Inputs, span: Span) -> Result<bool> {
    let keys = &spec.operator;
    if keys.rise.is_some()
        || matches!(keys.decay, None | Some(Estimable::Given(_)))
        || !spec.prior.has_sources()
    {
        return Ok(false);
    }
    let data = Periodogram::of_line(spec, inputs);
    let fitted = |rise: Option<Estimable>| -> Result<_> {
        let mut learned = Learned::default();
        let kernel = OperatorSpec { rise, ..keys.clone() }.formula(span, &mut learned)?;
        estimate(&mut learned.parameters, &[(&kernel, &data)])?;
        Ok((data.misfit(&kernel, &learned.nominal())?, learned.nominal()[0]))
    };
    let ((prompt, decay), (gradual, _)) = (fitted(None)?, fitted(Some(Estimable::AUTO))?);
    Ok(prompt - gradual > CLEAR || most_onsets_are_gradual(inputs, decay))
}

fn most_onsets_are_gradual(inputs: &Inputs, decay: f64) -> bool {
    let (times, values) = (&inputs.data.positions, &inputs.data.values);
    let is_observed = |&i: &usize| inputs.weights[i - 1] > 0.0 && inputs.weights[i] > 0.0;
    let step = |i: usize| values[i] - values[i - 1] * ((times[i - 1] - times[i]) / decay).exp();
    let steps: Vec<f64> = (1..values.len()).filter(is_observed).map(step).collect();
    if steps.is_empty() {
        return false;
    }
    let level = median(steps.iter().copied());
    let usual = median(steps.iter().map(|step| (step - level).abs()));
    let (gradual, prompt): (Vec<_>, Vec<_>) = steps
        .windows(3)
        .map(|three| [three[0] - level, three[1] - level, three[2] - level])
        .filter(|&[before, own, after]| own > (ONSET * usual).max(before).max(after))
        .partition(|[before, own, after]| before + after > (BESIDE.0 * usual).max(BESIDE.1 * own));
    gradual.len() > prompt.len() && gradual.len() >= FEWEST_GRADUAL
}
