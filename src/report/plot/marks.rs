//! What a plot shows, cut down to what its pixels can.

use gibbous_samplers::mixing::median;

use super::Pen;
use super::axis::{Axis, Extent};

/// About the width of the widest plot, in pixels.
const COLUMNS: usize = 700;
/// Half the length of the mark for a lone point, as a share of the axis.
const DASH: f64 = 0.002;

pub(super) type Point = (f64, f64);

#[derive(Clone, Debug)]
pub(super) struct Mark {
    pub label: String,
    pub shape: Shape,
    pub pen: Pen,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Line(Vec<Point>),
    MinorLine(Vec<Point>),
    Dots(Vec<Point>),
    /// Each x, with the lower and upper limit there.
    Band(Vec<[f64; 3]>),
    Level(f64),
}

impl Shape {
    /// Tells each axis what it must show, and what it should.
    pub fn claim(&self, across: &mut Extent, up: &mut Extent) {
        match self {
            Self::Line(points) | Self::Dots(points) => points.iter().for_each(|&(x, y)| {
                across.need(x);
                up.need(y);
            }),
            Self::MinorLine(points) => points.iter().for_each(|&(x, y)| {
                across.need(x);
                up.want(y);
            }),
            Self::Band(limits) => {
                limits.iter().for_each(|[x, ..]| across.need(*x));
                for side in [1, 2] {
                    let values = || limits.iter().map(|at| at[side]).filter(|value| value.is_finite());
                    values().for_each(|value| up.want(value));
                    if values().next().is_some() {
                        up.need(median(values()));
                    }
                }
            }
            Self::Level(y) => up.need(*y),
        }
    }
}

pub(super) fn pairs(x: &[f64], y: &[f64]) -> Vec<Point> {
    x.iter().copied().zip(y.iter().copied()).collect()
}

/// The lowest and the highest point in each column of pixels, in their own order.
pub(super) fn thinned_line(axis: &Axis, x: &[f64], y: &[f64]) -> Vec<Point> {
    let x = &x[..x.len().min(y.len())];
    if x.len() <= 2 * COLUMNS {
        return pairs(x, y);
    }
    let extremes = |column: std::ops::Range<usize>| {
        let present = || column.clone().filter(|&i| !y[i].is_nan());
        let by_height = |&i: &usize, &j: &usize| y[i].total_cmp(&y[j]);
        let [low, high] =
            [present().min_by(by_height), present().max_by(by_height)].map(|i| i.unwrap_or(column.start));
        [low.min(high), low.max(high)].map(|i| (x[i], y[i]))
    };
    let mut points: Vec<_> = columns(axis, x).flat_map(extremes).collect();
    points.dedup();
    points
}

/// The widest limits in each column of pixels.
pub(super) fn thinned_band(axis: &Axis, x: &[f64], lower: &[f64], upper: &[f64]) -> Vec<[f64; 3]> {
    let widest = |column: std::ops::Range<usize>| {
        let extreme = |limits: &[f64], pick| limits[column.clone()].iter().copied().fold(f64::NAN, pick);
        let middle = x[column.start].midpoint(x[column.end - 1]);
        [middle, extreme(lower, f64::min as fn(f64, f64) -> f64), extreme(upper, f64::max)]
    };
    columns(axis, &x[..x.len().min(lower.len()).min(upper.len())]).map(widest).collect()
}

/// The runs of points that share a column of pixels.
fn columns<'a>(axis: &'a Axis, x: &'a [f64]) -> impl Iterator<Item = std::ops::Range<usize>> + 'a {
    let [first, last] = [x.first(), x.last()].map(|x| axis.transform(*x.unwrap_or(&1.0)));
    let column = move |x: &f64| ((axis.transform(*x) - first) / (last - first) * COLUMNS as f64).floor();
    x.chunk_by(move |a, b| column(a) == column(b)).scan(0, |end, run| {
        *end += run.len();
        Some(*end - run.len()..*end)
    })
}

/// The unbroken parts of a line that lie between heights 0 and 1. Plotters would drag the rest along the edge.
pub(super) fn visible_runs(points: &[Point]) -> Vec<Vec<Point>> {
    let mut runs: Vec<Vec<Point>> = Vec::new();
    for pair in points.windows(2) {
        let (a, b) = (pair[0], pair[1]);
        if !(a.0 + a.1 + b.0 + b.1).is_finite() || a.1.max(b.1) < 0.0 || a.1.min(b.1) > 1.0 {
            continue;
        }
        let [from, to] = [a, b].map(|end| match end.1.clamp(0.0, 1.0) {
            y if y == end.1 => end,
            y => (a.0 + (b.0 - a.0) * (y - a.1) / (b.1 - a.1), y),
        });
        match runs.last_mut() {
            Some(run) if run.last() == Some(&from) => run.push(to),
            _ => runs.push(vec![from, to]),
        }
    }
    // A point between two gaps would not show at all.
    let lone = points.split(|point| !point.1.is_finite()).filter_map(|run| match *run {
        [(x, y)] if (0.0..=1.0).contains(&y) => Some(vec![(x - DASH, y), (x + DASH, y)]),
        _ => None,
    });
    runs.into_iter().chain(lone).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_lone_spikes_and_long_gaps() {
        let x: Vec<f64> = (0..100_000).map(f64::from).collect();
        let mut y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
        (y[12_345], y[12_346], y[70_001]) = (50.0, f64::NAN, -40.0);
        y[30_000..31_000].fill(f64::NAN);
        let axis = Axis::linear("");

        let line = thinned_line(&axis, &x, &y);
        assert!(line.len() <= 2 * COLUMNS + 2);
        assert!(line.contains(&(12_345.0, 50.0)) && line.contains(&(70_001.0, -40.0)));
        let gaps: Vec<_> = line.iter().filter(|point| point.1.is_nan()).collect();
        assert!(!gaps.is_empty() && gaps.iter().all(|gap| (30_000.0..31_000.0).contains(&gap.0)));

        let band = thinned_band(&axis, &x, &y, &y);
        assert!(band.len() <= COLUMNS + 1);
        assert!(band.iter().any(|at| at[2] == 50.0) && band.iter().any(|at| at[1] == -40.0));
    }

    #[test]
    fn a_line_is_cut_where_it_leaves_the_plot() {
        let runs =
            visible_runs(&[(0.0, 0.5), (1.0, 1.5), (2.0, 2.0), (3.0, 0.0), (4.0, f64::NAN), (5.0, 0.5)]);
        assert_eq!(
            runs,
            [[(0.0, 0.5), (0.5, 1.0)], [(2.5, 1.0), (3.0, 0.0)], [(5.0 - DASH, 0.5), (5.0 + DASH, 0.5)]]
        );
    }
}
