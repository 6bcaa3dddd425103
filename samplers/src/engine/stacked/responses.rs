//! What the data see of each of the [`Features`].
//!
//! Only the few rows that straddle a feature's point need a table. Later rows see a polynomial, through their moments.

use std::ops::Range;

use crate::interrupt::poll_at;
use crate::model::Bell;
use crate::operator::{Banded, Operator};
use crate::segment::Segment;
use crate::simd::{LANES, vectorised};

/// Orders run from 0 to this, and a polynomial has this many coefficients: level, slope and curvature.
pub(super) const HIGHEST_ORDER: usize = 3;

/// The responses of one operator.
pub(super) struct Responses {
    pub positions: Vec<f64>,
    /// For each point, the rows that see some of what lies from it on, but not only what lies beyond it.
    straddling: Vec<Range<usize>>,
    /// For each order and point, where its straddling rows' responses begin in `table`.
    starts: [Vec<usize>; HIGHEST_ORDER + 1],
    table: Vec<f64>,
    /// Each row's first position, and its response to 1, `t` and `t²/2` about that.
    origins: Vec<f64>,
    moments: [Vec<f64>; HIGHEST_ORDER],
}

impl Responses {
    /// Tabulates the features for which `wanted(order, point)` holds.
    pub fn new(operator: &Banded, positions: Vec<f64>, wanted: impl Fn(usize, usize) -> bool) -> Self {
        let (m, n) = (operator.rows(), operator.columns());
        let straddling = straddling_rows(operator);
        let mut starts = [(); HIGHEST_ORDER + 1].map(|()| Vec::new());
        let (mut table, mut origins) = (Vec::new(), vec![0.0; m]);
        let mut sums = [(); HIGHEST_ORDER + 1].map(|()| vec![0.0; m]);
        let mut latest = [(); HIGHEST_ORDER + 1].map(|()| 0..0);
        for j in (0..n).rev() {
            poll_at(j);
            let (rows, step) = (straddling[j].clone(), positions[(j + 1).min(n - 1)] - positions[j]);
            for i in rows.clone() {
                let (columns, weights) = operator.row(i);
                sums[0][i] = if columns.contains(&j) { weights[j - columns.start] } else { 0.0 };
                sums[3][i] += step * (sums[2][i] + 0.5 * step * sums[1][i]);
                sums[2][i] += step * sums[1][i];
                sums[1][i] += sums[0][i];
                origins[i] = positions[j];
            }
            for order in (0..=HIGHEST_ORDER).filter(|&order| wanted(order, j)) {
                // A convolution gives every point the same response, which is then stored once.
                let response = &sums[order][rows.clone()];
                if table[latest[order].clone()] != *response {
                    latest[order] = table.len()..table.len() + response.len();
                    table.extend_from_slice(response);
                }
                starts[order].resize(n, usize::MAX);
                starts[order][j] = latest[order].start;
            }
        }
        let [_, moments @ ..] = sums;
        Self { positions, straddling, starts, table, origins, moments }
    }

    pub fn straddling(&self, point: usize) -> Range<usize> {
        self.straddling[point].clone()
    }

    /// The number of leading points that some row before `row` sees, or sees beyond.
    pub fn seen_before(&self, row: usize) -> usize {
        self.straddling.partition_point(|rows| rows.start < row)
    }

    /// The number of leading points whose features are polynomials to every row from `row` on.
    pub fn passed_by(&self, row: usize) -> usize {
        self.straddling.partition_point(|rows| rows.end <= row)
    }

    /// Adds a feature's response at `rows` to `out`. If `carried`, its polynomial is accounted for elsewhere,
    /// and what is added is the response less that of the polynomial.
    #[inline(always)]
    pub fn add(&self, order: usize, point: usize, carried: bool, rows: Range<usize>, out: &mut [f64]) {
        let straddling = &self.straddling[point];
        let [from, to] = [straddling.start, straddling.end].map(|row| row.clamp(rows.start, rows.end));
        if from < to {
            let response = &self.table[self.starts[order][point] + from - straddling.start..][..to - from];
            out[from - rows.start..].iter_mut().zip(response).for_each(|(out, response)| *out += response);
        }
        let position = self.positions[point];
        match carried {
            true => self.add_polynomial(order, position, -1.0, rows.start..to, out),
            false => self.add_polynomial(order, position, 1.0, to..rows.end, &mut out[to - rows.start..]),
        }
    }

    /// Adds `factor` times the response to `(t − position)^(order−1) / (order−1)!` at `rows` to `out`.
    #[inline(always)]
    pub fn add_polynomial(
        &self,
        order: usize,
        position: f64,
        factor: f64,
        rows: Range<usize>,
        out: &mut [f64],
    ) {
        let (out, origins) = (&mut out[..rows.len()], &self.origins[rows.clone()]);
        let [level, slope, curvature] = [0, 1, 2].map(|k| &self.moments[k][rows.clone()]);
        match order {
            0 => {}
            1 => out.iter_mut().zip(level).for_each(|(out, level)| *out += factor * level),
            2 => {
                for i in 0..out.len() {
                    out[i] += factor * (slope[i] + (origins[i] - position) * level[i]);
                }
            }
            _ => {
                for i in 0..out.len() {
                    let distance = origins[i] - position;
                    out[i] += factor * (curvature[i] + distance * (slope[i] + 0.5 * distance * level[i]));
                }
            }
        }
    }
}

fn straddling_rows(operator: &Banded) -> Vec<Range<usize>> {
    let (m, n) = (operator.rows(), operator.columns());
    let mut rows = vec![m..0; n];
    for i in 0..m {
        let (columns, _) = operator.row(i);
        if !columns.is_empty() {
            rows[columns.end - 1].start = rows[columns.end - 1].start.min(i);
            rows[columns.start].end = i + 1;
        }
    }
    for j in (1..n).rev() {
        rows[j - 1].start = rows[j - 1].start.min(rows[j].start);
    }
    for j in 0..n {
        rows[j].end = rows[j].end.max(rows[j].start).max(rows[j.saturating_sub(1)].end);
    }
    rows
}

/// A bell or a peak, and what the data see of it.
#[derive(Debug, PartialEq)]
pub(super) struct Bump {
    pub bell: Bell,
    /// At each point from the feature's first.
    pub values: Vec<f64>,
    first_row: usize,
    response: Vec<f64>,
}

impl Bump {
    /// The bump's first point, and the bump. `responses` must hold every point's own.
    pub fn new(responses: &Responses, bell: Bell, Segment { first, values }: Segment) -> (usize, Self) {
        let rows = responses.straddling[first].start..responses.straddling[first + values.len() - 1].end;
        let mut response = vec![0.0; rows.len()];
        vectorised(
            #[inline(always)]
            || {
                // A load that is one lane off the last store would stall, so each pass goes in steps of a vector.
                for lane in 0..LANES {
                    for k in (lane..values.len()).step_by(LANES) {
                        let (straddling, value) = (&responses.straddling[first + k], values[k]);
                        let column = &responses.table[responses.starts[0][first + k]..][..straddling.len()];
                        let terms = response[straddling.start - rows.start..].iter_mut().zip(column);
                        terms.for_each(|(response, entry)| *response += value * entry);
                    }
                }
            },
        );
        (first, Self { bell, values, first_row: rows.start, response })
    }

    /// Adds the response at `rows` to `out`.
    #[inline(always)]
    pub fn add(&self, rows: Range<usize>, out: &mut [f64]) {
        let response = self.response.get(rows.start.saturating_sub(self.first_row)..).unwrap_or_default();
        let out = out[..rows.len()].get_mut(self.first_row.saturating_sub(rows.start)..).unwrap_or_default();
        out.iter_mut().zip(response).for_each(|(out, response)| *out += response);
    }
}
