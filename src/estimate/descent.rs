//! The alternation between x and the variances, run to its fixed point.

use super::acceleration::Curvature;
use super::objective::{Objective, Point};
use crate::Result;

/// Past this many unknown variances, the descent stops once its progress no longer matters statistically.
pub(super) const LARGE: usize = 5000;

/// F's relative rounding error, with a margin.
const ROUNDING: f64 = 1e-14;

/// Lowers F from `point` until no variance would change by more than the share `tolerance`. Returns whether
/// that was reached. `visit` sees each iterate, and can end the descent with an error.
///
/// Each step is a quasi-Newton one if that lowers F, and otherwise the plain alternation's, which always does.
pub(super) fn descend(
    objective: &mut Objective,
    point: &mut Point,
    tolerance: f64,
    visit: &mut dyn FnMut(&Point) -> Result<()>,
) -> Result<bool> {
    objective.evaluate(point)?;
    visit(point)?;
    let size = point.position.len();
    // Where F has many minima, the plain steps must choose among them before any is lengthened.
    let (settled, reach) = if objective.unknown.is_convex() { (f64::INFINITY, 4.0) } else { (0.05, 0.25) };
    let (patience, progress) = if size > LARGE { (5, 2e-5 * size as f64) } else { (50, 0.0) };
    let (mut trial, mut curvature, mut direction) = (point.clone(), Curvature::default(), Vec::new());
    let mut values = vec![point.value];
    let mut previous_step = f64::INFINITY;

    for _ in 0..(20_000_000 / size.max(1)).clamp(500, 20_000) {
        let step = point.longest_step();
        let rounding = ROUNDING * (point.value.abs() + size as f64);
        let earlier = values.iter().rev().nth(patience);
        if step < tolerance || earlier.is_some_and(|earlier| earlier - point.value < progress + rounding) {
            return Ok(true);
        }
        let mut accelerated = false;
        if curvature.is_known() && step < settled && step > 0.3 * previous_step {
            curvature.solve(&point.gradient, &point.inverse_curvature, &mut direction);
            accelerated = [1.0, 0.3, 0.09].into_iter().any(|length| {
                let step = direction.iter().map(|uphill| (-length * uphill).clamp(-reach, reach));
                objective.advance(point, step, &mut trial).is_ok() && trial.value <= point.value + rounding
            });
            if !accelerated {
                curvature.forget();
            }
        }
        if !accelerated {
            objective.advance(point, point.step.iter().copied(), &mut trial)?;
        }
        // Plain steps that shrink fast need no help; once helped, they are helped to the end.
        previous_step = if accelerated { 0.0 } else { step };
        curvature.learn([&point.position, &trial.position], [&point.gradient, &trial.gradient]);
        std::mem::swap(point, &mut trial);
        values.push(point.value);
        visit(point)?;
    }
    Ok(false)
}
