//! The lower triangular map that turns errors into independent innovations of one size.
//!
//! Each error is predicted from the last p that were observed, for an autoregression of order p. That is the
//! process itself, except for p > 1 just after a gap, where it is Vecchia's (1988) close and proper stand-in.

use std::ops::Range;

use super::autoregression::Autoregression;
use crate::segment::Segment;
use crate::simd::{sum_by, vectorised};
use crate::variate::math;

/// Correlation is not carried over more steps than this.
const LONGEST_LAG: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Whitening {
    rows: usize,
    /// For each lag from 0, and each row, the factor on the error that many rows before. A gap's row is 0.
    taps: Vec<f64>,
    /// Terms that reach further back, across a gap: row, earlier row and factor, by rising row.
    far: Vec<(usize, usize, f64)>,
    identity: bool,
    /// Whether all rows that have a full set of earlier errors are alike.
    stationary: bool,
}

impl Whitening {
    /// For errors with these relative precisions, and this process once they are scaled to one size.
    pub(super) fn set(&mut self, weights: &[f64], process: Option<(&Autoregression, &[f64])>) {
        let partials = process.map_or(&[][..], |(_, partials)| &partials[..Autoregression::order(partials)]);
        let (m, order) = (weights.len(), partials.len());
        let plain = weights.iter().fold(true, |all, &weight| all & (weight == 1.0));
        (self.rows, self.identity, self.stationary) = (m, plain && order == 0, false);
        self.far.clear();
        self.taps.clear();
        if let Some(factor) = process.and_then(|(process, _)| process.inverse_factor()) {
            self.taps.extend(&factor.taps);
            for (lag, taps) in self.taps.chunks_exact_mut(m).enumerate() {
                taps[lag..].iter_mut().zip(weights).for_each(|(tap, weight)| *tap *= weight.sqrt());
            }
            self.identity = false;
            return;
        }
        self.taps.resize((order + 1) * m, 0.0);
        let Some((process, _)) = process.filter(|_| order > 0) else {
            return self.taps.iter_mut().zip(weights).for_each(|(tap, weight)| *tap = weight.sqrt());
        };

        let usual = Autoregression::coefficients(partials);
        let usual_gain = Autoregression::innovation_share(partials).sqrt().recip();
        let consecutive = plain && process.step(m - 1) - process.step(0) == m - 1;
        if consecutive && order < m {
            self.stationary = true;
            let taps =
                [usual_gain].into_iter().chain(usual.iter().map(|coefficient| -usual_gain * coefficient));
            self.taps.chunks_exact_mut(m).zip(taps).for_each(|(lag, tap)| lag[order..].fill(tap));
        }
        let (mut correlations, mut earlier, mut system) = (Vec::new(), Vec::<usize>::new(), Vec::new());
        for row in (0..if consecutive { order.min(m) } else { m }).filter(|&row| weights[row] > 0.0) {
            let lag = |source: usize| process.step(row) - process.step(source);
            earlier.truncate(
                order.min(earlier.partition_point(|&source| lag(source) <= LONGEST_LAG.max(order))),
            );
            let (coefficients, gain) = if earlier.len() == order && lag(earlier[order - 1]) == order {
                (&usual[..], usual_gain)
            } else {
                let needed = earlier.last().map_or(0, |&source| lag(source)) + 1;
                if correlations.len() < needed {
                    correlations = Autoregression::autocorrelations(partials, 2 * needed);
                }
                predict(&earlier, lag, &correlations, &mut system)
            };
            self.taps[row] = gain * weights[row].sqrt();
            for (&source, coefficient) in earlier.iter().zip(coefficients) {
                let factor = -gain * coefficient * weights[source].sqrt();
                match row - source {
                    back if back <= order => self.taps[back * m + row] = factor,
                    _ => self.far.push((row, source, factor)),
                }
            }
            earlier.insert(0, row);
        }
    }

    /// Gives each innovation a factor on its precision.
    pub(super) fn weigh(&mut self, weights: &[f64]) {
        self.identity &= weights.is_empty();
        self.stationary &= weights.is_empty();
        for lag in self.taps.chunks_exact_mut(self.rows) {
            lag.iter_mut().zip(weights).for_each(|(tap, weight)| *tap *= weight.sqrt());
        }
        for (row, _, factor) in &mut self.far {
            *factor *= weights.get(*row).map_or(1.0, |weight| weight.sqrt());
        }
    }

    pub fn is_identity(&self) -> bool {
        self.identity
    }

    /// Whether errors in these `rows` are whitened as they would be in any other such rows.
    pub(crate) fn is_stationary_over(&self, rows: &Range<usize>) -> bool {
        let order = self.taps.len() / self.rows - 1;
        (self.stationary || self.identity) && rows.start >= order && rows.end + order <= self.rows
    }

    /// Whether any innovation depends on an earlier error.
    pub fn is_correlated(&self) -> bool {
        self.taps.len() > self.rows
    }

    /// Visits the innovations that one error enters, each with its factor.
    #[inline(always)]
    pub fn column(&self, source: usize, mut visit: impl FnMut(usize, f64)) {
        let (mut row, mut tap) = (source, source);
        while row < self.rows && tap < self.taps.len() {
            visit(row, self.taps[tap]);
            (row, tap) = (row + 1, tap + self.rows + 1);
        }
        let reach = self.far_from(source).take_while(|term| term.0 <= source + LONGEST_LAG);
        reach.filter(|term| term.1 == source).for_each(|term| visit(term.0, term.2));
    }

    /// Each error's factor in its own innovation; 0 at a gap.
    pub fn diagonal(&self) -> &[f64] {
        &self.taps[..self.rows]
    }

    /// Over the rows that are not gaps.
    pub fn log_determinant(&self) -> f64 {
        sum_by(
            self.diagonal(),
            #[inline(always)]
            |tap| math::ln_of_normal(if tap > 0.0 { tap } else { 1.0 }),
        )
    }

    /// The first row that any innovation from `row` on depends on.
    pub fn earliest(&self, row: usize) -> usize {
        let sources = self.far_from(row).take_while(|term| term.0 <= row + LONGEST_LAG).map(|term| term.1);
        sources.fold(row.saturating_sub(self.taps.len() / self.rows - 1), usize::min)
    }

    #[inline(always)]
    fn far_from(&self, row: usize) -> impl Iterator<Item = &(usize, usize, f64)> {
        self.far[self.far.partition_point(|term| term.0 < row)..].iter()
    }

    /// The errors that make up one innovation, each with its factor.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let near = (0..=row).rev().zip(self.taps[row..].iter().step_by(self.rows).copied());
        let far = self.far_from(row).take_while(move |term| term.0 == row).map(|term| (term.1, term.2));
        near.filter(|&(_, factor)| factor != 0.0).chain(far)
    }

    /// Adds the innovations at `rows` to `out`. The `errors` end at the same row, and begin early enough.
    #[inline(always)]
    pub fn add(&self, rows: Range<usize>, errors: &[f64], out: &mut [f64]) {
        let first = rows.end - errors.len();
        for (lag, taps) in self.taps.chunks_exact(self.rows).enumerate() {
            let from = rows.start.max(first + lag).min(rows.end);
            let terms = taps[from..rows.end].iter().zip(&errors[(from - first).saturating_sub(lag)..]);
            out[from - rows.start..]
                .iter_mut()
                .zip(terms)
                .for_each(|(out, (tap, error))| *out += tap * error);
        }
        for &(row, source, factor) in self.far_from(rows.start).take_while(|term| term.0 < rows.end) {
            out[row - rows.start] += factor * errors[source - first];
        }
    }

    /// Overwrites `out` with the innovations of all the `errors`.
    pub fn apply(&self, errors: &[f64], out: &mut Vec<f64>) {
        out.clear();
        out.resize(errors.len(), 0.0);
        vectorised(
            #[inline(always)]
            || self.add(0..errors.len(), errors, out),
        );
    }

    /// The innovations of errors that are 0 outside a stretch.
    pub(crate) fn apply_to(&self, errors: &Segment) -> Segment {
        if self.identity {
            return errors.clone();
        }
        let Range { start, end } = errors.range();
        let far = || {
            let reach = self.far_from(start).take_while(move |term| term.0 < end + LONGEST_LAG);
            reach.filter(move |term| (start..end).contains(&term.1))
        };
        let last = far()
            .fold((end + self.taps.len() / self.rows - 1).min(self.rows), |last, term| last.max(term.0 + 1));
        let mut values = vec![0.0; last - start];
        vectorised(
            #[inline(always)]
            || {
                for (lag, taps) in self.taps.chunks_exact(self.rows).enumerate().take(last - start) {
                    let terms = taps[start + lag..last].iter().zip(&errors.values);
                    values[lag..]
                        .iter_mut()
                        .zip(terms)
                        .for_each(|(value, (tap, error))| *value += tap * error);
                }
            },
        );
        far()
            .for_each(|&(row, source, factor)| values[row - start] += factor * errors.values[source - start]);
        Segment { first: start, values }
    }

    /// Turns innovations into the errors that have them. A gap gets 0.
    pub fn invert(&self, values: &mut [f64]) {
        for row in 0..self.rows {
            let (innovation, mut predicted) = (std::mem::take(&mut values[row]), [0.0]);
            self.add(row..row + 1, &values[..=row], &mut predicted);
            if self.taps[row] > 0.0 {
                values[row] = (innovation - predicted[0]) / self.taps[row];
            }
        }
    }
}

/// The best predictor from the `earlier` rows, and the inverse of the standard deviation that it leaves.
fn predict<'a>(
    earlier: &[usize],
    lag: impl Fn(usize) -> usize,
    correlations: &[f64],
    system: &'a mut Vec<f64>,
) -> (&'a [f64], f64) {
    // Sweeping the correlation matrix on the earlier rows leaves the predictor, and its variance, in the last row.
    let lags = || earlier.iter().map(|&source| lag(source)).chain([0]);
    let (count, size) = (earlier.len(), earlier.len() + 1);
    system.clear();
    system.extend(lags().flat_map(|one| lags().map(move |other| correlations[one.abs_diff(other)])));
    for k in 0..count {
        let pivot = system[k * size + k];
        (0..size).for_each(|i| system[i * size + k] /= pivot);
        for j in (0..size).filter(|&j| j != k) {
            let factor = system[k * size + j];
            (0..size).for_each(|i| system[i * size + j] -= factor * system[i * size + k]);
        }
    }
    (&system[count * size..][..count], system[size * size - 1].sqrt().recip())
}
