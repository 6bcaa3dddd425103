//! A sum of exponential decays, seen directly or through an instrument's response.

use std::sync::Arc;

use gibbous_samplers::operator::exponential;

use super::{Forward, Inputs};
use crate::Result;
use crate::problem::Spec;
use crate::problem::grid::{Usual, distinct};
use crate::problem::kernel::{Role, measured};
use crate::problem::keys::refusal;
use crate::problem::spec::Spacing;

/// Noise leaves room to resolve only a few lifetimes in a decade, so this many points are plenty.
const LIFETIMES: usize = 100;

pub(super) fn forward(spec: &mut Spec, inputs: &Inputs) -> Result<Forward> {
    if inputs.data.shape.is_some() {
        return Err(refusal("operator.kind", "the exponential kernel needs a signal, not an image"));
    }
    let mut notes = Vec::new();
    let times = &inputs.data.positions;
    let (first, last) = (times[0], times[times.len() - 1]);
    let step = distinct(times)?.step();
    let has_response = spec.operator.response.is_some() || inputs.arrays.kernel.is_some();
    if first < 0.0 && !has_response {
        return Err(refusal(
            "data.range",
            format!("a decay starts at 0, but the data at {first}; crop them"),
        ));
    }
    let between = match times.iter().find(|&&time| time > 0.0) {
        Some(&earliest) if !has_response => [earliest, last],
        _ => [step, last - first],
    };
    let usual = Usual { between, points: LIFETIMES, spacing: Spacing::Log };
    let grid = spec.grid.get_or_insert_default().axis(usual, None)?;
    if grid.position(0) <= 0.0 {
        return Err(refusal("grid.between", format!("lifetimes must be positive, not {}", grid.position(0))));
    }

    let mut response = None;
    if has_response {
        let keys = spec.operator.response.get_or_insert_default();
        let all = inputs.arrays.positions.iter().flatten().copied();
        let role = Role::Response { first: all.reduce(f64::min).unwrap_or(0.0) };
        let curve = measured(keys, inputs.arrays, step, role, &mut notes)?;
        response = Some(curve.delayed(curve.given_shift()?)?);
    }
    let _ = inputs.weights;
    let operator = Arc::new(exponential(times, grid.positions(), response.as_ref())?);
    Ok(Forward { notes, ..Forward::line(spec, operator, &grid, [0, 0])? })
}
