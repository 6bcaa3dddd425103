use std::ops::Range;

use nalgebra::DMatrix;

use super::Operator;
use crate::segment::Segment;
use crate::simd::{add_scaled, dot, vectorised};

/// Under rows at least this long, x goes point by point if no more than one point in that many is other than 0.
const SPARSE: (usize, usize) = (32, 8);

/// An operator each of whose rows touches one short run of unknowns: the identity, a blur, an interpolation.
///
/// A row that repeats the one before it shares its weights, so a convolution takes O(m) memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Banded {
    columns: usize,
    rows: Vec<Row>,
    weights: Vec<f64>,
    /// Runs of rows in which each is the one before, one point further on: the longest, and the last.
    regular: [Range<usize>; 2],
    /// Whether no row begins or ends before the one above it.
    is_ordered: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Row {
    first_column: usize,
    weights: Range<usize>,
}

impl Row {
    fn end(&self) -> usize {
        self.first_column + self.weights.len()
    }
}

impl Banded {
    /// An operator on `columns` unknowns with no rows yet; see [`Banded::push_row`].
    pub fn new(columns: usize) -> Self {
        Self { columns, rows: Vec::new(), weights: Vec::new(), regular: [0..0, 0..0], is_ordered: true }
    }

    pub fn identity(n: usize) -> Self {
        let mut identity = Self::new(n);
        (0..n).for_each(|j| identity.push_row(j as isize, &[1.0]));
        identity
    }

    /// Adds the datum `Σₖ weights[k] · x[first_column + k]`. Terms that fall off the grid count as zero.
    pub fn push_row(&mut self, first_column: isize, weights: &[f64]) {
        let on_grid = |column: isize| (column - first_column).clamp(0, weights.len() as isize) as usize;
        let weights = &weights[on_grid(0)..on_grid(self.columns as isize)];
        let stored = match self.rows.last() {
            Some(last) if self.weights[last.weights.clone()] == *weights => last.weights.clone(),
            _ => {
                self.weights.extend_from_slice(weights);
                self.weights.len() - weights.len()..self.weights.len()
            }
        };
        let first_column = first_column.clamp(0, self.columns as isize) as usize;
        self.push(Row { first_column, weights: stored });
    }

    /// Adds a datum with the weights of the last, from another column on. They must all lie on the grid.
    pub(super) fn repeat_row(&mut self, first_column: usize) {
        let weights = self.rows.last().map_or(0..0, |last| last.weights.clone());
        self.push(Row { first_column, weights });
    }

    #[inline]
    fn push(&mut self, row: Row) {
        let (count, [longest, last]) = (self.rows.len(), &mut self.regular);
        let above = self.rows.last().unwrap_or(&row);
        self.is_ordered &= above.first_column <= row.first_column && above.end() <= row.end();
        let follows = above.weights == row.weights && above.first_column + 1 == row.first_column;
        *last = if follows { last.start } else { count }..count + 1;
        if last.len() > longest.len() {
            longest.clone_from(last);
        }
        self.rows.push(row);
    }

    /// `A x`, for an x that is 0 outside a stretch.
    pub(crate) fn apply_to(&self, x: &Segment) -> Segment {
        let rows = self.rows_that_see(x.range());
        let mut values = vec![0.0; rows.len()];
        self.add_product_at(rows.clone(), x, &mut values);
        Segment { first: rows.start, values }
    }

    /// The rows that see a point, if they see it as they do any other such point: through the whole of one kernel.
    pub(crate) fn regular_view(&self, point: usize) -> Option<Range<usize>> {
        let (rows, [longest, _]) = (self.rows_that_see(point..point + 1), &self.regular);
        let is_inside = longest.contains(&rows.start) && rows.end <= longest.end;
        (self.is_ordered && is_inside && rows.len() == self.rows[rows.start].weights.len()).then_some(rows)
    }

    fn rows_that_see(&self, points: Range<usize>) -> Range<usize> {
        if !self.is_ordered {
            return 0..self.rows.len();
        }
        let start = self.rows.partition_point(|row| row.end() <= points.start);
        start..self.rows.partition_point(|row| row.first_column < points.end).max(start)
    }

    /// Adds `A x` at these `rows` to `out`.
    fn add_product_at(&self, rows: Range<usize>, x: &Segment, out: &mut [f64]) {
        let [from, to] =
            [self.regular[0].start, self.regular[0].end].map(|row| row.clamp(rows.start, rows.end));
        for i in (rows.start..from).chain(to..rows.end) {
            out[i - rows.start] += match (self.row(i), &x.values[..]) {
                ((columns, weights), [value]) => {
                    weights.get(x.first.wrapping_sub(columns.start)).map_or(0.0, |weight| weight * value)
                }
                ((columns, weights), _) => x.dot_with(columns.start, weights),
            };
        }
        if from == to {
            return;
        }
        // A convolution, with the longer of its two vectors in the inner loop.
        let ((columns, kernel), out) = (self.row(from), &mut out[from - rows.start..to - rows.start]);
        let offset = x.first as isize - columns.end as isize + 1;
        let within = |shift: isize, length: usize| {
            let first = (offset + shift).clamp(0, to as isize - from as isize);
            (first as usize, (first - offset - shift).clamp(0, length as isize) as usize)
        };
        vectorised(
            #[inline(always)]
            || {
                if x.values.len() < kernel.len() {
                    for (shift, value) in (0..).zip(&x.values) {
                        let (first, skipped) = within(shift, kernel.len());
                        let terms =
                            out[first..].iter_mut().zip(kernel[..kernel.len() - skipped].iter().rev());
                        terms.for_each(|(out, weight)| *out += value * weight);
                    }
                } else {
                    for (shift, weight) in (0..).zip(kernel.iter().rev()) {
                        let (first, skipped) = within(shift, x.values.len());
                        out[first..]
                            .iter_mut()
                            .zip(&x.values[skipped..])
                            .for_each(|(out, value)| *out += value * weight);
                    }
                }
            },
        );
    }

    fn is_worth_skipping_zeros(&self, x: &[f64]) -> bool {
        let [longest, _] = &self.regular;
        self.is_ordered
            && 2 * longest.len() > self.rows.len()
            && self.rows[longest.start].weights.len() >= SPARSE.0
            && SPARSE.1 * x.iter().filter(|value| **value != 0.0).count() <= x.len()
    }

    /// The unknowns that row `i` touches, and its weights on them.
    #[inline]
    pub fn row(&self, i: usize) -> (Range<usize>, &[f64]) {
        let row = &self.rows[i];
        (row.first_column..row.first_column + row.weights.len(), &self.weights[row.weights.clone()])
    }

    /// The length of the longest row.
    pub fn width(&self) -> usize {
        self.rows.iter().map(|row| row.weights.len()).max().unwrap_or(0)
    }
}

impl Operator for Banded {
    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn columns(&self) -> usize {
        self.columns
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) {
        if self.is_worth_skipping_zeros(x) {
            out.fill(0.0);
            for (first, &value) in x.iter().enumerate().filter(|(_, value)| **value != 0.0) {
                let rows = self.rows_that_see(first..first + 1);
                self.add_product_at(rows.clone(), &Segment { first, values: vec![value] }, &mut out[rows]);
            }
            return;
        }
        for (i, out) in out.iter_mut().enumerate() {
            *out = match self.row(i) {
                (columns, [weight]) => weight * x[columns.start],
                (columns, weights) => dot(weights, &x[columns]),
            };
        }
    }

    fn adjoint(&self, y: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        for (i, &y) in y.iter().enumerate() {
            let (columns, weights) = self.row(i);
            add_scaled(&mut out[columns], y, weights);
        }
    }

    fn to_dense(&self) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.rows(), self.columns);
        for i in 0..self.rows() {
            let (columns, weights) = self.row(i);
            columns.zip(weights).for_each(|(j, &weight)| matrix[(i, j)] = weight);
        }
        matrix
    }
}
