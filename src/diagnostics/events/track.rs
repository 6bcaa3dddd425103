//! The points along which events lie: those of x, or the rows of the data.

use gibbous_samplers::mixing::{Statistics, median};
use gibbous_samplers::model::Readout;

use super::EventKind;
use crate::data::Calendar;
use crate::problem::spec::OperatorKind;
use crate::problem::{Grid, Problem};

/// A normal law's sd over its median absolute deviation.
const SD_PER_MAD: f64 = 1.4826;
/// A row of a matrix may reach everywhere, and its width then counts as this share of the length.
const WIDEST_BLUR: f64 = 0.05;

pub(super) struct Track<'a> {
    grid: &'a Grid,
    pub positions: &'a [f64],
    calendar: Option<Calendar>,
    /// The mean of x, or the data.
    pub curve: Vec<f64>,
    pub range: f64,
    /// The blur's standard deviation, in points.
    pub blur: usize,
    /// For each point, the last before it and the first from it on that are no gaps.
    measured: Vec<[Option<usize>; 2]>,
    noise: Noise<'a>,
    /// Whether each point of x is the height of a decay of its own, and not a density.
    has_amplitudes: bool,
}

enum Noise<'a> {
    /// The positions and values of the data that are neither gaps nor clipped, and the scatter that rounding may hide.
    Data(Vec<(f64, f64)>, f64),
    /// The data lie on another axis, so the uncertainty of x stands for them.
    Posterior(&'a [Statistics]),
}

impl<'a> Track<'a> {
    /// `None` unless x lies on a line.
    pub fn of_signal(problem: &'a Problem, x: &'a [Statistics]) -> Option<Self> {
        let (layout, model) = (problem.layout(), problem.model());
        let positions = layout.grid.positions()?;
        let mut gaps = vec![false; positions.len()];
        let noise = match layout.data.positions().filter(|_| layout.direct) {
            Some(rows) => {
                for observed in [false, true] {
                    let rows =
                        (0..).zip(rows).filter(|(i, _)| model.likelihood().is_observed(*i) == observed);
                    let points =
                        rows.filter_map(|(_, at)| positions.binary_search_by(|p| p.total_cmp(at)).ok());
                    points.for_each(|point| gaps[point] = !observed);
                }
                Noise::of(problem, rows)
            }
            None => Noise::Posterior(x),
        };
        let measured = measured(&gaps);
        // Beyond the data, as in a forecast, x may wander far.
        let within = x.iter().zip(&gaps).filter(|(_, gap)| !**gap);
        Some(Self {
            grid: &layout.grid,
            positions,
            calendar: layout.calendar,
            curve: x.iter().map(|point| point.mean).collect(),
            range: range(within.map(|(point, _)| point.median)),
            blur: blur_width(problem).min(WIDEST_BLUR * positions.len() as f64).round() as usize,
            measured,
            noise,
            has_amplitudes: matches!(
                problem.spec().operator.kind,
                Some(OperatorKind::Exponential | OperatorKind::Transient)
            ),
        })
    }

    /// `None` for an image.
    pub fn of_data(problem: &'a Problem) -> Option<Self> {
        let (grid, data) = (&problem.layout().data, problem.data());
        let positions = grid.positions()?;
        // A clipped datum does not say how far off it lies, or that it does.
        let is_silent = |i: usize| data[i].is_nan() || problem.model().likelihood().is_clipped(i);
        Some(Self {
            grid,
            positions,
            calendar: problem.spec().data.calendar,
            curve: problem.model().data().to_vec(),
            range: range(data.iter().copied()),
            blur: 0,
            measured: measured(&(0..data.len()).map(is_silent).collect::<Vec<_>>()),
            noise: Noise::of(problem, positions),
            has_amplitudes: false,
        })
    }

    pub fn points(&self) -> usize {
        self.positions.len()
    }

    pub fn length(&self) -> f64 {
        self.positions[self.points() - 1] - self.positions[0]
    }

    pub fn calendar(&self) -> Option<Calendar> {
        self.calendar
    }

    pub fn place(&self, point: usize) -> String {
        self.calendar
            .map_or_else(|| self.grid.place(point), |calendar| calendar.format(self.positions[point]))
    }

    /// Where an event at this point is listed, if the data can tell of it. A change within a gap shows after it.
    pub fn shown_at(&self, kind: EventKind, point: usize) -> Option<usize> {
        let [before, next] = *self.measured.get(point)?;
        match kind {
            _ if next == Some(point) && matches!(kind, EventKind::Outlier | EventKind::Spike) => next,
            EventKind::Outlier => None,
            EventKind::Spike => before.and(next).filter(|next| next - point <= self.blur),
            EventKind::Jump => before.and(next),
            EventKind::Peak => Some(point),
            EventKind::Kink => before.and(next).filter(|next| next + 1 < self.points()),
        }
    }

    /// The first point whose changes are listed at this one.
    pub fn earliest(&self, point: usize) -> usize {
        self.measured[point][0].map_or(point, |before| before + 1)
    }

    /// The step that follows a point, or at the end the one before it.
    pub fn step(&self, point: usize) -> f64 {
        let next = (point + 1).min(self.points() - 1);
        if next == 0 { 1.0 } else { self.positions[next] - self.positions[next - 1] }
    }

    /// The length that a point stands for, or 1 among amplitudes.
    pub fn cell(&self, point: usize) -> f64 {
        if self.has_amplitudes { 1.0 } else { 0.5 * (self.step(point.saturating_sub(1)) + self.step(point)) }
    }

    /// How far `curve` lies below its chord over `reach` points either side.
    pub fn below_chord(&self, curve: &[f64], point: usize, reach: usize) -> f64 {
        let (first, last) = (point.saturating_sub(reach), (point + reach).min(self.points() - 1));
        let at = self.positions;
        let share = (at[point] - at[first]) / (at[last] - at[first]);
        curve[first] + share * (curve[last] - curve[first]) - curve[point]
    }

    /// A robust standard deviation of the differences among `reach` data either side.
    pub fn scatter(&self, point: usize, reach: usize) -> f64 {
        match &self.noise {
            Noise::Posterior(x) => std::f64::consts::SQRT_2 * x[point].sd,
            Noise::Data(data, hidden) => {
                let row = data.partition_point(|datum| datum.0 < self.positions[point]);
                let around = &data[row.saturating_sub(reach)..(row + reach).min(data.len())];
                let differences = || around.windows(2).map(|two| two[1].1 - two[0].1);
                let usual = median(differences());
                hidden.max(SD_PER_MAD * median(differences().map(|difference| (difference - usual).abs())))
            }
        }
    }
}

impl Noise<'_> {
    fn of(problem: &Problem, positions: &[f64]) -> Self {
        let likelihood = problem.model().likelihood();
        let data = positions.iter().copied().zip(problem.data()).enumerate();
        let data = data.filter(|&(i, (_, value))| !value.is_nan() && !likelihood.is_clipped(i));
        let step = likelihood.readout().and_then(Readout::step).unwrap_or(0.0);
        Self::Data(data.map(|(_, datum)| datum).collect(), step / 6f64.sqrt())
    }
}

fn measured(gaps: &[bool]) -> Vec<[Option<usize>; 2]> {
    let mut measured = vec![[None; 2]; gaps.len()];
    let own = |point: usize| (!gaps[point]).then_some(point);
    for point in 1..gaps.len() {
        measured[point][0] = own(point - 1).or(measured[point - 1][0]);
    }
    for point in (0..gaps.len()).rev() {
        measured[point][1] = own(point).or(measured.get(point + 1).and_then(|next| next[1]));
    }
    measured
}

pub(in crate::diagnostics) fn range(values: impl Iterator<Item = f64>) -> f64 {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
    (high - low).max(0.0)
}

/// The spread of the points that the middle datum depends on; 0 if there are none, or the operator is absent.
fn blur_width(problem: &Problem) -> f64 {
    let operator = problem.model().operator();
    let (mut datum, mut row) = (vec![0.0; operator.rows()], vec![0.0; operator.columns()]);
    datum[operator.rows() / 2] = 1.0;
    operator.adjoint(&datum, &mut row);
    let total: f64 = row.iter().map(|weight| weight.abs()).sum();
    let mean = |of: &dyn Fn(f64) -> f64| {
        row.iter().enumerate().map(|(j, weight)| weight.abs() * of(j as f64)).sum::<f64>() / total
    };
    let centre = mean(&|j| j);
    mean(&|j| (j - centre).powi(2)).sqrt().max(0.0)
}
