//! Slice sampling of one number, by stepping out and shrinking (Neal 2003).

use rand::RngExt;
use rand_distr::Exp1;
use serde::{Deserialize, Serialize};

use crate::Stream;

/// Bounds the work of one step from a far start. Splitting it at random keeps the step reversible.
const MOST_STEPS_OUT: u32 = 24;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Slice {
    width: f64,
}

impl Default for Slice {
    fn default() -> Self {
        Self { width: 2.0 }
    }
}

impl Slice {
    /// One step from `start`. With `tune`, the width then moves towards a few typical steps.
    pub fn step(
        &mut self,
        start: f64,
        mut log_density: impl FnMut(f64) -> f64,
        tune: bool,
        rng: &mut Stream,
    ) -> f64 {
        let level = log_density(start) - rng.sample::<f64, _>(Exp1);
        let mut low = start - self.width * rng.random::<f64>();
        let mut high = low + self.width;
        let steps_down = rng.random_range(0..MOST_STEPS_OUT);
        for (end, step, most) in
            [(&mut low, -self.width, steps_down), (&mut high, self.width, MOST_STEPS_OUT - 1 - steps_down)]
        {
            for _ in 0..most {
                if log_density(*end) > level {
                    *end += step;
                } else {
                    break;
                }
            }
        }
        let next = loop {
            let candidate = low + (high - low) * rng.random::<f64>();
            if high - low < 1e-12 * self.width {
                break start;
            } else if log_density(candidate) > level {
                break candidate;
            }
            *(if candidate < start { &mut low } else { &mut high }) = candidate;
        };
        if tune {
            self.width = (0.9 * self.width + 0.4 * (next - start).abs()).clamp(1e-6, 50.0);
        }
        next
    }
}
