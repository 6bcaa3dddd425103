//! Slice sampling of one number, by stepping out and shrinking (Neal 2003).

use rand::RngExt;
use rand_distr::Exp1;
use serde::{Deserialize, Serialize};

use crate::stream::Stream;

/// Bounds the work of one step from a far start. Splitting it at random keeps the step reversible.
const MOST_STEPS_OUT: u32 = 24;

/// A slice sampler of one number, whose first interval has a given width.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Slice {
    width: f64,
}

impl Default for Slice {
    fn default() -> Self {
        Self { width: 2.0 }
    }
}

impl Slice {
    pub fn of_width(width: f64) -> Self {
        Self { width }
    }

    /// One step from `start`. With `tune`, the width then moves towards a few typical steps.
    #[inline(always)]
    pub fn step(
        &mut self,
        start: f64,
        log_density: impl FnMut(f64) -> f64,
        tune: bool,
        rng: &mut Stream,
    ) -> f64 {
        let next = self.step_out_by(MOST_STEPS_OUT, start, log_density, rng);
        if tune {
            self.width = (0.9 * self.width + 0.4 * (next - start).abs()).clamp(1e-6, 50.0);
        }
        next
    }

    /// One step that goes no further than the width, for a density whose extent is known.
    #[inline(always)]
    pub fn step_within(self, start: f64, log_density: impl FnMut(f64) -> f64, rng: &mut Stream) -> f64 {
        self.step_out_by(0, start, log_density, rng)
    }

    #[inline(always)]
    fn step_out_by(
        self,
        most: u32,
        start: f64,
        mut log_density: impl FnMut(f64) -> f64,
        rng: &mut Stream,
    ) -> f64 {
        let level = log_density(start) - rng.sample::<f64, _>(Exp1);
        let mut low = start - self.width * rng.random::<f64>();
        let mut high = low + self.width;
        let down = if most > 0 { rng.random_range(0..=most) } else { 0 };
        for (end, step, mut left) in [(&mut low, -self.width, down), (&mut high, self.width, most - down)] {
            while left > 0 && log_density(*end) > level {
                (*end, left) = (*end + step, left - 1);
            }
        }
        while high - low > 1e-12 * self.width {
            let candidate = low + (high - low) * rng.random::<f64>();
            if log_density(candidate) > level {
                return candidate;
            }
            *(if candidate < start { &mut low } else { &mut high }) = candidate;
        }
        start
    }
}
