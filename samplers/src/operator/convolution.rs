use std::sync::Arc;

use super::Start;
use super::{Axis, Banded, Kernel, MAX_ENTRIES, MAX_UNKNOWNS, Operator, Outside, Sparse};
use crate::error::{Result, Unsupported};

/// A datum this close to a grid point, in steps, lies on it.
const ON_GRID: f64 = 1e-6;
/// Weights at the ends of a row that are below this share of its largest are rounding error.
const NEGLIGIBLE: f64 = 1e-11;

/// A 1-D blur, seen at any positions.
///
/// On an even grid that resolves the kernel, a row is the sampled kernel, normalised to sum to 1. On any other,
/// x is straight between its points and the kernel is integrated against it exactly. A transient is sampled on
/// every grid, and keeps its height.
pub struct Convolution {
    /// [`Banded`], or [`Sparse`] if periodic.
    pub operator: Arc<dyn Operator>,
    /// The numbers of unknowns added before and after the grid, in mean steps.
    pub padding: [usize; 2],
}

impl Convolution {
    /// The blur of a signal on `grid`, at each of `positions`. A zero `start` has no padding before the grid.
    pub fn new(
        kernel: &Kernel,
        grid: &Axis,
        positions: &[f64],
        outside: Outside,
        start: Start,
    ) -> Result<Self> {
        let padding = Self::padding(kernel, grid, positions, outside, start)?;
        Self::padded(kernel, grid, positions, outside, start, padding)
    }

    /// The padding that [`Self::new`] would give. It refuses an operator that is too large.
    pub fn padding(
        kernel: &Kernel,
        grid: &Axis,
        positions: &[f64],
        outside: Outside,
        start: Start,
    ) -> Result<[usize; 2]> {
        kernel.check()?;
        let overhang = overhang(kernel, grid, positions);
        check_size(grid, overhang, Self::entries(kernel, grid, positions, outside))?;
        Ok(match (outside, start) {
            (Outside::Unknown, Start::Free) => overhang.map(|points| points as usize),
            (Outside::Unknown, Start::Zero) => [0, overhang[1] as usize],
            _ => [0, 0],
        })
    }

    /// The same with any padding. Whatever reaches beyond it falls on the outermost unknown.
    pub(super) fn padded(
        kernel: &Kernel,
        grid: &Axis,
        positions: &[f64],
        outside: Outside,
        start: Start,
        padding: [usize; 2],
    ) -> Result<Self> {
        // The point before each datum, and how far past that it lies.
        let located = |&position: &f64| {
            let index = snap(grid.locate(position));
            (index.floor() as isize, index - index.floor())
        };
        let places: Vec<(isize, f64)> = match positions == grid.positions() {
            true => (0..positions.len() as isize).map(|point| (point, 0.0)).collect(),
            false => positions.iter().map(located).collect(),
        };
        let on_grid = || places.iter().all(|place| place.1 == 0.0);
        let resolved = grid.step() <= 1.01 * kernel.resolution();
        let sampled = grid.is_even() && (resolved || !matches!(kernel, Kernel::Measured(_)) && on_grid());
        let keeps_gain = matches!(kernel, Kernel::Transient(_));
        let extended = Extended { grid, outside, start, padding };
        let columns = extended.columns();

        let mut banded = Banded::new(columns);
        let mut entries = Vec::new();
        let (mut row, mut folded) = (Row::default(), Vec::new());
        let (mut last_fraction, mut was_whole) = (f64::NAN, false);
        for (i, (&position, (anchor, fraction))) in positions.iter().zip(places).enumerate() {
            // On an even grid a row is relative to the point before its datum, so that equal rows are made once.
            let is_new = !grid.is_even() || fraction != last_fraction;
            if is_new {
                let offset = |k: isize| position - extended.position(anchor + k);
                match (grid.is_even(), sampled) {
                    (false, _) if keeps_gain => row.sample_after(kernel, offset),
                    (false, _) => row.integrate(kernel, offset),
                    (true, true) => row.first = kernel.sample(fraction, grid.step(), &mut row.weights),
                    (true, false) => row.integrate(kernel, |k| (fraction - k as f64) * grid.step()),
                }
                row.trim();
                if !keeps_gain {
                    row.normalise();
                }
            }
            last_fraction = fraction;

            let first = anchor + row.first;
            let first_column = first + padding[0] as isize;
            let is_whole = first_column >= 0 && first_column as usize + row.weights.len() <= columns;
            if outside == Outside::Periodic {
                entries.extend(extended.terms(first, &row.weights).map(|(j, weight)| (i, j, weight)));
            } else if is_whole && was_whole && !is_new {
                banded.repeat_row(first_column as usize);
            } else if is_whole || outside == Outside::Zero {
                banded.push_row(first_column, &row.weights);
            } else {
                let least = extended.fold(first, &row.weights, &mut folded);
                banded.push_row(least as isize, &folded);
            }
            was_whole = is_whole;
        }
        let operator: Arc<dyn Operator> = match outside {
            Outside::Periodic => Arc::new(Sparse::new(positions.len(), columns, entries)?),
            _ => Arc::new(banded),
        };
        Ok(Self { operator, padding })
    }

    /// About how many weights [`Self::new`] would store.
    pub fn entries(kernel: &Kernel, grid: &Axis, positions: &[f64], outside: Outside) -> f64 {
        let [least, greatest] = kernel.support();
        let on_grid = || positions.iter().all(|&t| snap(grid.locate(t)).fract() == 0.0);
        if outside == Outside::Periodic || !(grid.is_even() && on_grid()) {
            return positions.iter().map(|t| grid.locate(t - least) - grid.locate(t - greatest) + 2.0).sum();
        }
        // Only the rows at the edges differ.
        let length = (greatest - least) / grid.step() + 1.0;
        length * (positions.len() as f64).min(length)
    }
}

fn snap(index: f64) -> f64 {
    if (index - index.round()).abs() < ON_GRID { index.round() } else { index }
}

/// How many steps before and after the grid the data can see.
fn overhang(kernel: &Kernel, grid: &Axis, positions: &[f64]) -> [f64; 2] {
    let [least, greatest] = kernel.reach();
    let first = positions.iter().fold(f64::INFINITY, |first, &t| first.min(t)) - greatest;
    let last = positions.iter().fold(f64::NEG_INFINITY, |last, &t| last.max(t)) - least;
    let end = (grid.positions().len() - 1) as f64;
    [-grid.locate(first), grid.locate(last) - end].map(|steps| snap(steps).ceil().max(0.0))
}

fn check_size(grid: &Axis, overhang: [f64; 2], entries: f64) -> Result<()> {
    let unknowns = grid.positions().len() as f64 + overhang[0] + overhang[1];
    if unknowns > MAX_UNKNOWNS as f64 {
        return Err(Unsupported::BlurReach { unknowns, limit: MAX_UNKNOWNS }.into());
    }
    if entries > MAX_ENTRIES as f64 {
        return Err(Unsupported::BlurEntries { entries, limit: MAX_ENTRIES }.into());
    }
    Ok(())
}

/// One datum's weights on consecutive points, before any are folded back onto the grid.
#[derive(Default)]
struct Row {
    first: isize,
    weights: Vec<f64>,
}

impl Row {
    /// For a causal kernel, and a datum that lies `offset(k)` after point k, and at point 0 or after it.
    fn sample_after(&mut self, kernel: &Kernel, offset: impl Fn(isize) -> f64) {
        let greatest = kernel.support()[1];
        self.first = 0;
        while offset(self.first - 1) <= greatest {
            self.first -= 1;
        }
        self.weights.clear();
        self.weights.extend((self.first..=0).map(|k| kernel.height(offset(k).max(0.0))));
    }

    /// For a datum that lies `offset(k)` after point k.
    fn integrate(&mut self, kernel: &Kernel, offset: impl Fn(isize) -> f64) {
        let [least, greatest] = kernel.support();
        self.first = 0;
        while offset(self.first) < greatest {
            self.first -= 1;
        }
        while offset(self.first + 1) >= greatest {
            self.first += 1;
        }
        // Integrating by parts, a point's weight is the fall in the kernel's mean cumulative mass from the
        // interval before it to the one after.
        self.weights.clear();
        let (mut here, mut before) = (offset(self.first), 1.0);
        let mut ramp = kernel.ramp(here);
        while here > least {
            let next = offset(self.first + self.weights.len() as isize + 1);
            let next_ramp = kernel.ramp(next);
            let after = if next < here { (ramp - next_ramp) / (here - next) } else { before };
            self.weights.push(before - after);
            (here, ramp, before) = (next, next_ramp, after);
        }
        self.weights.push(before);
    }

    fn trim(&mut self) {
        let floor =
            NEGLIGIBLE * self.weights.iter().fold(0.0, |largest: f64, weight| largest.max(weight.abs()));
        let matters = |weight: &f64| weight.abs() > floor;
        self.weights.truncate(self.weights.iter().rposition(matters).map_or(0, |last| last + 1));
        let leading = self.weights.iter().position(matters).unwrap_or(0);
        self.weights.drain(..leading);
        self.first += leading as isize;
    }

    fn normalise(&mut self) {
        let sum: f64 = self.weights.iter().sum();
        self.weights.iter_mut().for_each(|weight| *weight /= sum);
    }
}

/// The grid, continued without end as `outside` says.
struct Extended<'a> {
    grid: &'a Axis,
    outside: Outside,
    start: Start,
    padding: [usize; 2],
}

impl Extended<'_> {
    fn columns(&self) -> usize {
        self.padding[0] + self.grid.positions().len() + self.padding[1]
    }

    /// The unknown that holds x at point `k`, or none where x is zero.
    fn column(&self, k: isize) -> Option<usize> {
        let n = self.columns() as isize;
        let column = match self.outside {
            Outside::Zero if k < 0 || k >= n => return None,
            Outside::Unknown if k < 0 && self.start == Start::Zero => return None,
            // The last of the tail falls on the outermost unknown, so that the row still sums to 1.
            Outside::Zero | Outside::Unknown => (k + self.padding[0] as isize).clamp(0, n - 1),
            Outside::Periodic => k.rem_euclid(n),
            Outside::Reflect => k.rem_euclid(2 * n).min((-1 - k).rem_euclid(2 * n)),
        };
        Some(column as usize)
    }

    /// Each of the `weights` on the points from `first` on, with the unknown that it falls on.
    fn terms<'a>(&'a self, first: isize, weights: &'a [f64]) -> impl Iterator<Item = (usize, f64)> + 'a {
        (first..).zip(weights).filter_map(|(k, &weight)| Some((self.column(k)?, weight)))
    }

    /// Overwrites `folded` with the sums of those terms on consecutive unknowns, and returns the first of these.
    fn fold(&self, first: isize, weights: &[f64], folded: &mut Vec<f64>) -> usize {
        let (first_column, columns) = (first + self.padding[0] as isize, self.columns() as isize);
        let [from, to] =
            [0, columns].map(|end| (end - first_column).clamp(0, weights.len() as isize) as usize);
        folded.clear();
        // The usual case goes by slices, since a heavy tail overhangs in every row of every rebuilt operator.
        if self.outside == Outside::Unknown && from < to {
            folded.extend_from_slice(&weights[from..to]);
            if self.start == Start::Free {
                folded[0] += weights[..from].iter().sum::<f64>();
            }
            folded[to - from - 1] =
                weights[to..].iter().fold(folded[to - from - 1], |sum, weight| sum + weight);
            return first_column.max(0) as usize;
        }
        let least = self.terms(first, weights).map(|(j, _)| j).min();
        let least = least.unwrap_or(first_column.clamp(0, columns) as usize);
        for (j, weight) in self.terms(first, weights) {
            folded.resize(folded.len().max(j - least + 1), 0.0);
            folded[j - least] += weight;
        }
        least
    }

    fn position(&self, k: isize) -> f64 {
        let n = self.grid.positions().len() as isize;
        let (copy, within) = (k.div_euclid(n), k.rem_euclid(n));
        let shift = (copy * n) as f64 * self.grid.step();
        match self.outside {
            Outside::Zero | Outside::Unknown => self.grid.position(k),
            Outside::Reflect if copy % 2 != 0 => {
                self.grid.position(0)
                    + (self.grid.position(n - 1) - self.grid.position(n - 1 - within))
                    + shift
            }
            Outside::Periodic | Outside::Reflect => self.grid.position(within) + shift,
        }
    }
}
