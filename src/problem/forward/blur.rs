//! A signal seen directly, or through a blur.

use gibbous_samplers::model::Start;
use gibbous_samplers::operator::{Axis, BlurRecipe, Convolution, KernelRecipe, Outside, Recipe};

use super::formula::Span;
use super::whittle::{self, Periodogram};
use super::{Forward, Inputs};
use crate::Result;
use crate::error::Fault;
use crate::problem::grid::{Usual, distinct};
use crate::problem::kernel::{Role, Sampling, measured};
use crate::problem::learned::Learned;
use crate::problem::spec::{Estimable, OperatorKind, PriorSpec, Spacing};
use crate::problem::{Spec, list_order, room};

/// With fewer unknowns than this, a needlessly fine grid costs little.
const SLOW_POINTS: usize = 500;

pub(super) fn forward(spec: &mut Spec, inputs: &Inputs) -> Result<Forward> {
    let mut notes = Vec::new();
    let sampled = distinct(&inputs.data.positions)?;
    let count = sampled.positions().len();
    let span = [sampled.position(0), sampled.position(count as isize - 1)];
    let grid = match &mut spec.grid {
        Some(grid) => {
            grid.axis(Usual { between: span, points: count, spacing: Spacing::Linear }, spec.data.calendar)?
        }
        None => sampled.clone(),
    };
    let ends = [grid.position(0), grid.position(grid.positions().len() as isize - 1)];
    let extent = Span::of(&grid).extent;
    // Only a measured kernel can carry x to data that lie apart from it.
    if spec.operator.kind != Some(OperatorKind::Kernel) && (span[1] < ends[0] || span[0] > ends[1]) {
        return Err(Fault::Conflict.of(
            "grid.between",
            format!("the grid misses the data, which lie from {} to {}", span[0], span[1]),
        ));
    }
    if span[0] < ends[0] - 10.0 * extent || span[1] > ends[1] + 10.0 * extent {
        let cause =
            format!("the data, {} to {}, reach far beyond it; widen it, or set data.range", span[0], span[1]);
        return Err(Fault::Conflict.of("grid.between", cause));
    }
    if count < inputs.data.positions.len() {
        notes.push(format!("The data lie at {count} distinct positions; repeats are separate measurements."));
    }

    if super::rise::is_seen(spec, inputs, Span::of(&grid))? {
        spec.operator.rise = Some(Estimable::AUTO);
        notes.push(
            "The transients take time to rise. To make them start at once, use `operator.rise=0`.".into(),
        );
    }
    let (mut learned, is_measured) = (Learned::default(), spec.operator.kind == Some(OperatorKind::Kernel));
    let kernel = match is_measured {
        true => measured_blur(spec, inputs, [&sampled, &grid], &mut learned, &mut notes)?,
        false => spec.operator.formula(Span::of(&grid), &mut learned)?,
    };
    let (outside, positions) = (*spec.operator.outside.get_or_insert_default(), &inputs.data.positions);
    let start = spec.prior.start_of_blur();
    // Bounds that allow too large an operator are refused now, and not in the middle of a run.
    for extreme in kernel.extremes(&learned.parameters)? {
        let entries = Convolution::entries(&extreme, &grid, positions, outside);
        room::for_entries(entries as usize, outside == Outside::Periodic)?;
        Convolution::padding(&extreme, &grid, positions, outside, start)?;
    }
    // The spectrum of a kernel of several terms is not that of its first.
    let depends_on_values = (0..learned.parameters.len()).any(|index| kernel.is_size(index))
        && kernel.terms(&learned.nominal())?.len() == 1;
    if depends_on_values {
        whittle::estimate(&mut learned.parameters, &[(&kernel, &Periodogram::of_line(spec, inputs))])?;
    }
    let recipe =
        BlurRecipe::new(kernel, &learned.parameters, grid.clone(), positions.clone(), outside, start)?;
    let padding = recipe.padding;
    let family = learned.family(Recipe::Blur(recipe), &mut notes)?;
    Ok(Forward { notes, depends_on_values, ..Forward::line(spec, family, &grid, padding)? })
}

/// For data that are `sampled` at some positions, of a signal on `grid`.
fn measured_blur(
    spec: &mut Spec,
    inputs: &Inputs,
    [sampled, grid]: [&Axis; 2],
    learned: &mut Learned,
    notes: &mut Vec<String>,
) -> Result<KernelRecipe> {
    let (mut keys, extent) = (spec.operator.kernel_keys(), Span::of(grid).extent);
    let sampling = Sampling { step: sampled.step(), rows: list_order::followed(spec, inputs.arrays) };
    let curve = measured(&mut keys, inputs.arrays, sampling, Role::Blur, notes)?;
    let middle = keys.shift.and_then(|shift| shift.ends()).map_or(0.0, |[low, high]| 0.5 * (low + high));
    let kernel = curve.recipe(&mut keys, middle, learned)?;
    if let Some(shift) = learned.of(kernel.shift) {
        shift.period = grid.is_even().then_some(grid.step());
    }
    spec.operator.set_kernel_keys(keys);
    let enough = (extent / curve.axis.step()).ceil() as usize;
    if spec.grid.is_none() && sampled.positions().len() > (2 * enough).max(SLOW_POINTS) {
        notes.push(format!(
            "The data are finer than the kernel, so `grid.points={enough}` would be far quicker."
        ));
    }
    let kernel = KernelRecipe::Measured(kernel);
    for [least, greatest] in kernel.extremes(&learned.parameters)?.iter().map(|extreme| extreme.reach()) {
        if least.abs().max(greatest.abs()) > 20.0 * extent {
            let cause = format!(
                "the kernel reaches from {least} to {greatest} about its centre, but the signal is only {extent} \
                 long; check operator.center, and that both files use the same unit of position"
            );
            return Err(Fault::Conflict.of("operator", cause));
        }
    }
    Ok(kernel)
}

impl PriorSpec {
    /// Least squares would have nothing to say about padding, and at order 0 there is no start.
    pub(super) fn start_of_blur(&self) -> Start {
        self.differences().filter(|(order, _)| *order > 0).map_or(Start::Free, |(_, start)| start)
    }
}
