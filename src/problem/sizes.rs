//! The lines along which a model's parts lie, with the sizes in the data that set those parts' priors.

use gibbous_samplers::model::{Free, LineParts, Readout, are_uneven};
use gibbous_samplers::operator::{Axis, ImageBlur, Operator};

use super::forward::Forward;
use super::scales::{QUIETEST, Scales};

/// The share of the values at each end that the range of most of them leaves out.
const TAIL: f64 = 0.01;
/// The data cannot tell a direction from others that leave less than this share of it.
const DISTINCT: f64 = 1e-6;

/// The line of x, in its units, and that of the data, in theirs.
pub(super) struct Lines<'a> {
    pub signal: LineParts<'a>,
    pub data: LineParts<'a>,
}

/// The model's data, with their relative precisions.
#[derive(Clone, Copy)]
pub(super) struct Series<'a> {
    pub positions: &'a [f64],
    pub values: &'a [f64],
    pub weights: &'a [f64],
    /// How they were clipped and rounded.
    pub readout: Option<&'a Readout>,
}

impl Series<'_> {
    /// The entries of a column at which there is no gap.
    pub fn observed(&self, column: &[f64]) -> Vec<f64> {
        column
            .iter()
            .zip(self.weights)
            .filter(|(_, weight)| **weight > 0.0)
            .map(|(&entry, _)| entry)
            .collect()
    }

    pub fn typical_weight(&self) -> f64 {
        let mut weights = self.observed(self.weights);
        let middle = (weights.len() - 1) / 2;
        *weights.select_nth_unstable_by(middle, f64::total_cmp).1
    }

    pub fn mean_step(&self) -> f64 {
        (self.positions[self.positions.len() - 1] - self.positions[0]).abs()
            / (self.positions.len() - 1) as f64
    }

    /// Whether the rows run along an axis, which those of a matrix need not.
    pub fn is_ordered(&self) -> bool {
        self.positions.is_sorted() && self.positions.first() < self.positions.last()
    }
}

impl<'a> Lines<'a> {
    /// If nothing holds the data's level, x must reach them `from_zero`.
    pub fn new(
        forward: &'a Forward,
        series: Series<'a>,
        scales: &Scales,
        direct: bool,
        from_zero: bool,
    ) -> Self {
        let mut values = series.observed(series.values);
        values.sort_by(f64::total_cmp);
        let (last, tail) = (values.len() - 1, (TAIL * values.len() as f64) as usize);
        let (typical_weight, uneven_errors) = (series.typical_weight(), are_uneven(series.weights));
        let noise = scales.noise / typical_weight.sqrt();
        let reach = if from_zero || !direct { values[last].max(0.0) - values[0].min(0.0) } else { 0.0 };
        let whole = (values[last] - values[0]).max(reach).max(noise);
        let range = [(values[last - tail] - values[tail]).max(noise), whole];
        let noise = noise.max(QUIETEST * range[0]);

        let operator = &*forward.operator;
        let resolution = LineParts::resolution(operator, range[0], noise);
        let gain = step_gain(operator).unwrap_or(scales.rough_gain / typical_weight.sqrt());
        // A matrix may pass much less of a wavy x than of a step.
        let least_gain = if direct { gain } else { gain.min(scales.rough_gain / typical_weight.sqrt()) };
        let is_even = Axis::new(series.positions.to_vec()).is_ok_and(|axis| axis.is_even());
        Self {
            signal: LineParts {
                points: operator.columns(),
                positions: forward.uneven.as_deref(),
                range: [range[0] / gain, range[1] / least_gain],
                noise: noise / gain,
                resolution,
                uneven_errors,
            },
            data: LineParts {
                points: operator.rows(),
                positions: (series.is_ordered() && !is_even).then_some(series.positions),
                range,
                noise,
                resolution: if direct {
                    (resolution * operator.rows() as f64 / forward.visible.len() as f64).max(1.0)
                } else {
                    1.0
                },
                uneven_errors,
            },
        }
    }
}

fn seen(operator: &dyn Operator, x: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut data = vec![0.0; operator.rows()];
    operator.apply(&(0..operator.columns()).map(x).collect::<Vec<_>>(), &mut data);
    data
}

/// The most that a level or a step of 1 in x moves any datum.
fn step_gain(operator: &dyn Operator) -> Option<f64> {
    let steps = [0, operator.columns() / 2].map(|start| seen(operator, |j| f64::from(j >= start)));
    Some(steps.iter().flatten().fold(0.0, |most: f64, datum| most.max(datum.abs())))
        .filter(|&gain| gain > 0.0)
}

/// How many times less a lone point of x can move a datum than a step can.
pub(super) fn spike_loss(operator: &dyn Operator) -> f64 {
    let middle = operator
        .downcast::<ImageBlur>()
        .map(ImageBlur::grid)
        .map(|(rows, columns)| rows / 2 * columns + columns / 2);
    let spike = seen(operator, |j| f64::from(j == middle.unwrap_or(operator.columns() / 2)));
    let gain = spike.iter().fold(0.0, |most: f64, datum| most.max(datum.abs()));
    step_gain(operator).filter(|_| gain > 0.0).map_or(1.0, |step| (step / gain).max(1.0))
}

/// Which of the level and the slope of x the data can tell, beside a background that holds this many of its own.
pub(super) fn told_apart(forward: &Forward, series: Series, background: usize) -> Free {
    let operator = &*forward.operator;
    let position = |j: usize| forward.uneven.as_ref().map_or(j as f64, |uneven| uneven[j] - uneven[0]);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut basis: Vec<Vec<f64>> = Vec::new();
    let mut is_new = |column: Vec<f64>, size: f64| {
        let mut column = series.observed(&column);
        for unit in &basis {
            let share = dot(unit, &column);
            column.iter_mut().zip(unit).for_each(|(entry, unit)| *entry -= share * unit);
        }
        let left = dot(&column, &column).sqrt();
        let is_new = left > DISTINCT * size * (column.len() as f64).sqrt();
        basis.extend(is_new.then(|| column.iter().map(|entry| entry / left).collect()));
        is_new
    };
    let ramp = series.positions.iter().map(|position| position - series.positions[0]).collect();
    for column in [vec![1.0; operator.rows()], ramp].into_iter().take(background) {
        is_new(column, 0.0);
    }
    let gain = step_gain(operator).unwrap_or(0.0);
    let level = is_new(seen(operator, |_| 1.0), gain);
    let slope = is_new(seen(operator, position), gain * position(operator.columns() - 1));
    usize::from(!level)..1 + usize::from(slope)
}
