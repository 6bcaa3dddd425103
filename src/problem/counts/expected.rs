//! The variance of each count, from the neighbours that seem to share its rate.
//!
//! Taking the count itself for that would favour those that fell low by chance, and bias a signal down by a whole count.
//! Each side of a window grows until it meets other counts.

/// A window grows until it holds this many counts, which fixes their mean to 10%.
const POOLED: f64 = 100.0;
/// A strip has another rate if twice the log likelihood ratio is over this.
const DIFFERENT: f64 = 9.0;
/// Under a lower variance, a lone count would pass for a feature.
const LEAST_VARIANCE: f64 = 0.25;
/// The Poisson law has the longer tail. No count is more than this many standard deviations high unless it says so too.
const FURTHEST: f64 = 4.0;

/// Some counts in all, and the number of data that hold them.
#[derive(Clone, Copy, Default)]
struct Pool {
    total: f64,
    size: f64,
}

impl Pool {
    fn plus(self, sign: f64, other: Self) -> Self {
        Self { total: self.total + sign * other.total, size: self.size + sign * other.size }
    }

    /// The greatest log likelihood of one rate, but for terms that cancel.
    fn log_likelihood(self) -> f64 {
        if self.total > 0.0 && self.size > 0.0 { self.total * (self.total / self.size).ln() } else { 0.0 }
    }

    /// Its mean, less so many standard errors.
    fn least_rate(self, errors: f64) -> f64 {
        (self.total - errors * self.total.sqrt()) / self.size
    }
}

/// The pool above and to the left of each corner.
struct Sums {
    corners: Vec<Pool>,
    shape: [usize; 2],
}

impl Sums {
    fn new(counts: &[f64], shape: [usize; 2], weights: &[f64]) -> Self {
        let width = shape[1] + 1;
        let mut corners = vec![Pool::default(); (shape[0] + 1) * width];
        for (k, (&total, &weight)) in counts.iter().zip(weights).enumerate() {
            let corner = k / shape[1] * width + k % shape[1];
            let own = if weight > 0.0 { Pool { total, size: 1.0 } } else { Pool::default() };
            let beside = corners[corner + width].plus(-1.0, corners[corner]);
            corners[corner + width + 1] = own.plus(1.0, beside).plus(1.0, corners[corner + 1]);
        }
        Self { corners, shape }
    }

    /// The window that reaches this far up, down, left and right of a datum, or to the border.
    fn around(&self, [i, j]: [usize; 2], [up, down, left, right]: [usize; 4]) -> Pool {
        let (left, right) = (j.saturating_sub(left), self.shape[1].min(j + right + 1));
        let corner = |row: usize, column: usize| self.corners[row * (self.shape[1] + 1) + column];
        let strip = |row: usize| corner(row, right).plus(-1.0, corner(row, left));
        strip(self.shape[0].min(i + down + 1)).plus(-1.0, strip(i.saturating_sub(up)))
    }

    /// The datum's neighbours, as far as they are like it.
    fn alike(&self, [i, j]: [usize; 2], own: Pool) -> Pool {
        let (mut reach, mut room, mut window) =
            ([0; 4], [i, self.shape[0] - 1 - i, j, self.shape[1] - 1 - j], own);
        while window.total - own.total < POOLED && reach != room {
            for side in 0..4 {
                let mut wider = reach;
                wider[side] = room[side].min(reach[side] + 1 + reach[side] / 2);
                if wider == reach {
                    continue;
                }
                let both = self.around([i, j], wider);
                let apart = window.log_likelihood() + both.plus(-1.0, window).log_likelihood();
                match 2.0 * (apart - both.log_likelihood()) > DIFFERENT {
                    true => room[side] = reach[side],
                    false => (reach, window) = (wider, both),
                }
            }
        }
        window.plus(-1.0, own)
    }
}

/// For counts in rows and columns. A gap has the weight 0, and gets any variance.
pub(super) fn expected_variances(counts: &[f64], shape: [usize; 2], weights: &[f64]) -> Vec<f64> {
    let sums = Sums::new(counts, shape, weights);
    let variance = |(k, &count): (usize, &f64)| {
        let (place, own) = ([k / shape[1], k % shape[1]], Pool { total: count, size: 1.0 });
        if weights[k] == 0.0 {
            return 1.0;
        }
        let others = sums.alike(place, own);
        let rate = if others.size > 0.0 { others.total / others.size } else { count };
        // On a steep flank the window lies to one side.
        let rate = rate
            .max(own.least_rate(2.0))
            .max(sums.around(place, [1; 4]).plus(-1.0, own).least_rate(1.0))
            .max(LEAST_VARIANCE);
        let excess = (count - rate).max(0.0);
        let deviance = 2.0 * (count * (excess / rate).ln_1p() - excess);
        rate.max(excess * excess / deviance.max(FURTHEST * FURTHEST))
    };
    counts.iter().enumerate().map(variance).collect()
}
