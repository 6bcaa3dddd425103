//! Means and central intervals at many points, from one draw after another.

use rayon::prelude::*;

/// A thread takes at least this many points.
const SHARE: usize = 4096;

/// Only the values near and beyond the limits are kept, so memory is a small share of the draws'.
pub(super) struct Tails {
    sums: Vec<f64>,
    /// For each point, room for twice `kept` of its values; then the same for the values negated.
    room: Vec<f64>,
    ends: Vec<[End; 2]>,
    kept: usize,
    draws: usize,
    /// The rank of the lower limit, from 0.
    rank: f64,
}

/// The least values so far, in no order.
#[derive(Clone, Copy)]
struct End {
    held: usize,
    /// No value from here up is among the least.
    bar: f64,
}

impl End {
    /// Keeps the `kept` least of those in its `room`, with the greatest of them last.
    fn prune(&mut self, room: &mut [f64], kept: usize) {
        *self = Self { held: kept, bar: *room.select_nth_unstable_by(kept - 1, f64::total_cmp).1 };
    }
}

/// A mean and the limits of an interval, at each point.
#[derive(Clone, Debug)]
pub(crate) struct Curve {
    pub mean: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
}

impl Tails {
    /// For exactly this many `draws`, and intervals that hold this `level`.
    pub fn new(points: usize, draws: usize, level: f64) -> Self {
        let rank = (draws - 1) as f64 * 0.5 * (1.0 - level);
        let (kept, empty) = (rank.ceil() as usize + 1, End { held: 0, bar: f64::INFINITY });
        let (room, ends) = (vec![f64::INFINITY; 4 * kept * points], vec![[empty; 2]; points]);
        Self { sums: vec![0.0; points], room, ends, kept, draws, rank }
    }

    pub fn add(&mut self, values: &[f64]) {
        let (kept, size) = (self.kept, 2 * self.kept);
        self.sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        let shares = self.room.par_chunks_mut(2 * size * SHARE).zip(self.ends.par_chunks_mut(SHARE));
        shares.zip(values.par_chunks(SHARE)).for_each(|((room, ends), values)| {
            for (point, (ends, &value)) in ends.iter_mut().zip(values).enumerate() {
                for (side, (end, value)) in ends.iter_mut().zip([value, -value]).enumerate() {
                    if value < end.bar {
                        let room = &mut room[(2 * point + side) * size..][..size];
                        (room[end.held], end.held) = (value, end.held + 1);
                        if end.held == size {
                            end.prune(room, kept);
                        }
                    }
                }
            }
        });
    }

    /// The quantiles are of type 7, as in a summary.
    pub fn finish(mut self) -> Curve {
        let Self { kept, rank, .. } = self;
        let limit = |(room, end): (&mut [f64], &mut End)| {
            end.prune(&mut room[..end.held.max(kept)], kept);
            let below = room[..=rank as usize].iter().copied().fold(f64::NEG_INFINITY, f64::max);
            below + rank.fract() * (end.bar - below)
        };
        let limits: Vec<f64> =
            self.room.chunks_exact_mut(2 * kept).zip(self.ends.as_flattened_mut()).map(limit).collect();
        Curve {
            mean: self.sums.iter().map(|sum| sum / self.draws as f64).collect(),
            lower: limits.iter().copied().step_by(2).collect(),
            upper: limits.iter().skip(1).step_by(2).map(|limit| 0.0 - limit).collect(),
        }
    }
}
