//! `noise.limits` and `noise.step`: where the readings are clipped, and how they are rounded.

use std::cell::LazyCell;

use gibbous_samplers::model::{Likelihood, Model, Readout};

use super::keys::{positive, unused};
use super::recognition::Readings;
use super::spec::{Limits, NoiseLaw, NoiseSpec, PriorKind, Step};
use super::{Layout, Problem, Spec};
use crate::Result;
use crate::error::Fault;
use crate::text::{counted, listed, significant};

const LIMITS: &str = "noise.limits";
const STEP: &str = "noise.step";
/// A step below this share of the values is lost in their last digits.
const FINEST_STEP: f64 = 1e-12;

/// The rule that the keys state or the data show, if there is one. What is recognised is written into the keys.
///
/// `values` are the data as they were given, and a gap has a weight of 0.
pub(super) fn settle(
    spec: &mut Spec,
    layout: &Layout,
    (values, weights): (&[f64], &[f64]),
    has_errors: bool,
    notes: &mut Vec<String>,
) -> Result<Option<Readout>> {
    let noise = &mut spec.noise;
    let (limits, step) = (noise.limits.unwrap_or(Limits::Auto), noise.step.unwrap_or(Step::Auto));
    if noise.law == Some(NoiseLaw::Counts) {
        let stated =
            [("limits", matches!(limits, Limits::Given(_))), ("step", matches!(step, Step::Given(_)))];
        return unused("noise", &stated, "counts").map(|()| None);
    }
    let observed: Vec<f64> = values.iter().zip(weights).filter(|(_, w)| **w > 0.0).map(|(&b, _)| b).collect();
    // Noise shows only between neighbours, and under least squares nothing would bound x behind a clipped datum.
    let recognises = layout.direct && spec.prior.kind != Some(PriorKind::None);
    let readings = LazyCell::new(|| Readings::new(&observed, layout.data.positions().is_none()));

    let bounds = match limits {
        Limits::Given(ends) => ends,
        Limits::Auto if recognises => readings.limits(),
        Limits::Auto | Limits::None => Readout::UNLIMITED,
    };
    let size = match step {
        Step::Given(size) => Some(resolvable(positive(STEP, size)?, &observed)?),
        Step::Auto if recognises && !has_errors => readings.step(bounds, noise.sd),
        Step::Auto | Step::None => None,
    };
    let origin = size.and_then(|size| readings.origin(bounds, size));
    let Some(readout) = rule(bounds, size, origin.unwrap_or(observed[0]))? else { return Ok(None) };
    let readout = if origin.is_some() { readout.snapping() } else { readout };

    if bounds != Readout::UNLIMITED {
        notes.push(clipping_note(&readout, &observed, limits == Limits::Auto));
        noise.limits = Some(Limits::Given(bounds));
    }
    if let Some(size) = size {
        let way_out =
            if step == Step::Auto { r#" Set noise.step = "none" to take them as exact."# } else { "" };
        notes.push(format!(
            "The readings are rounded to steps of {}, so each stands for an interval.{way_out}",
            significant(size, 4)
        ));
        noise.step = Some(Step::Given(size));
    }
    Ok(Some(readout.less(layout.explained.clone())))
}

impl Problem {
    /// Says that its readings stand for intervals, where there is no room for the opening lines.
    pub(crate) fn readout_summary(&self) -> Option<String> {
        let readout = self.model().likelihood().readout()?;
        let limits = readout.limits().into_iter().filter(|limit| limit.is_finite());
        let rules = limits.map(|limit| format!("clipped at {limit} ({LIMITS})"));
        let step =
            readout.step().map(|step| format!("rounded to steps of {} ({STEP})", significant(step, 4)));
        Some(format!("The readings are taken as {}.", listed(rules.chain(step).collect::<Vec<_>>())))
    }
}

impl NoiseSpec {
    /// The rule that it states outright, for readings that are yet to be made. Its lattice goes through a limit, or 0.
    pub(crate) fn stated_readout(&self) -> Result<Option<Readout>> {
        let limits = if let Some(Limits::Given(ends)) = self.limits { ends } else { Readout::UNLIMITED };
        let step = if let Some(Step::Given(size)) = self.step { Some(positive(STEP, size)?) } else { None };
        rule(limits, step, limits.into_iter().find(|limit| limit.is_finite()).unwrap_or(0.0))
    }
}

fn rule(limits: [f64; 2], step: Option<f64>, origin: f64) -> Result<Option<Readout>> {
    let readout = match step {
        Some(step) => Readout::clipping(limits).and_then(|readout| readout.rounding(step, origin)),
        None if limits == Readout::UNLIMITED => return Ok(None),
        None => Readout::clipping(limits),
    };
    readout.map(Some).map_err(|cause| Fault::Invalid.of(LIMITS, cause))
}

fn resolvable(step: f64, values: &[f64]) -> Result<f64> {
    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    if step >= FINEST_STEP * largest && (step * step).is_normal() {
        return Ok(step);
    }
    Err(Fault::Invalid.of(STEP, format!("a step of {step:e} is out of scale with values up to {largest:e}")))
}

fn clipping_note(readout: &Readout, values: &[f64], recognised: bool) -> String {
    let side = |(end, beyond): (usize, &str)| {
        let limit = Some(readout.limits()[end]).filter(|limit| limit.is_finite())?;
        let is_open = |&&value: &&f64| readout.interval(0, value).is_some_and(|ends| ends[end].is_infinite());
        let count = counted(values.iter().filter(is_open).count(), "reading");
        Some(format!("{count} clipped at {limit}, which may truly be {beyond}"))
    };
    let sides: Vec<String> = [(0, "lower"), (1, "higher")].into_iter().filter_map(side).collect();
    let way_out = if recognised { r#" Set noise.limits = "none" to take them as exact."# } else { "" };
    format!("The data have {}.{way_out}", sides.join(", and "))
}

/// The weights, with 0 for each clipped datum as for a gap.
pub(super) fn unclipped(readout: Option<&Readout>, data: &[f64], weights: &[f64]) -> Vec<f64> {
    let interval = |i: usize| readout?.interval(i, data[i]);
    let is_clipped = |i: usize| interval(i).is_some_and(|[low, high]| (high - low).is_infinite());
    (0..data.len()).map(|i| if is_clipped(i) { 0.0 } else { weights[i] }).collect()
}

/// A clipped datum bounds the fit on one side only, so the others must determine whatever has a flat prior.
pub(super) fn require_proper(model: &Model) -> Result<()> {
    let likelihood = model.likelihood();
    if model.free() == 0 || !(0..model.data().len()).any(|i| likelihood.is_clipped(i)) {
        return Ok(());
    }
    let weights = unclipped(likelihood.readout(), model.data(), likelihood.stated_weights());
    let count = weights.iter().filter(|&&weight| weight > 0.0).count();
    let are_independent = || -> gibbous_samplers::Result<()> {
        let rest = Likelihood::new(model.data().to_vec(), weights, likelihood.variance())?;
        let rest = model.with_likelihood(rest)?;
        gibbous_samplers::solver(&rest, None).map(drop)
    };
    if count > model.free() && (model.increment_count() > 0 || are_independent().is_ok()) {
        return Ok(());
    }
    let cause = format!(
        "the {} within them cannot determine the {} with a flat prior; widen the limits, or give those a prior",
        counted(count, "reading"),
        counted(model.free(), "unknown")
    );
    Err(Fault::Conflict.of(LIMITS, cause))
}
