//! A Hamiltonian path for the background under the Poisson law, which is reflected at any bounds (Neal 2011).
//!
//! It moves the deviation from the mean of the normal stand-in, in which that law is round.

use nalgebra::DMatrix;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::background::Background;
use super::patch::Patch;
use super::poisson::Excess;
use crate::linalg::column;
use crate::moves::metropolis::{accepts, adaptation_gain};
use crate::simd::{add_scaled, dot};
use crate::stream::Stream;
use crate::variate::fill_standard_normal;

/// A path lasts about this long, unless that takes more steps than this.
const DURATION: (f64, f64) = (1.5, 24.0);
const ACCEPTANCE: f64 = 0.75;
const STEPS: (f64, f64) = (1e-5, 1.0);
/// A step with more bounces ends the path. That leaves no bias, since its reverse has just as many.
const MOST_BOUNCES: usize = 200;

/// The length of a step, tuned in warm-up.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Leapfrog(f64);

impl Default for Leapfrog {
    fn default() -> Self {
        Self(0.1)
    }
}

/// A background that has been centred, and the residuals that it leaves there.
pub(super) struct Landscape<'a> {
    pub background: &'a Background,
    pub residuals: &'a Patch,
    pub excess: &'a Excess,
    pub noise_sd: f64,
}

impl Landscape<'_> {
    /// Minus the log density, times σ².
    fn energy(&self, deviation: &[f64], momentum: &[f64]) -> f64 {
        let residuals = self.background.residuals_at(deviation, self.residuals);
        0.5 * (dot(deviation, deviation) + dot(momentum, momentum)) - self.excess.total(&residuals)
    }

    fn kick(&self, deviation: &[f64], momentum: &mut [f64], time: f64) {
        let mut slopes = self.background.residuals_at(deviation, self.residuals);
        self.excess.gradient(slopes.values_mut());
        add_scaled(momentum, -time, deviation);
        add_scaled(momentum, -time, &self.background.coupling(&slopes));
    }
}

impl Leapfrog {
    pub fn step(
        &mut self,
        landscape: &Landscape,
        deviation: &mut Vec<f64>,
        warmup: Option<f64>,
        rng: &mut Stream,
    ) {
        let (mut end, mut momentum) = (deviation.clone(), vec![0.0; deviation.len()]);
        fill_standard_normal(rng, &mut momentum);
        momentum.iter_mut().for_each(|entry| *entry *= landscape.noise_sd);
        let (energy, step) = (landscape.energy(&end, &momentum), self.0 * rng.random_range(0.3..1.3));
        let (mut heights, normals) = (landscape.background.bounded(&end), landscape.background.walls());
        let is_whole = (0..(DURATION.0 / self.0).min(DURATION.1).ceil() as usize).all(|k| {
            landscape.kick(&end, &mut momentum, if k == 0 { 0.5 * step } else { step });
            drift(&mut end, &mut momentum, (&mut heights, &normals), step)
        });
        landscape.kick(&end, &mut momentum, 0.5 * step);
        let log_ratio = (energy - landscape.energy(&end, &momentum)) / landscape.noise_sd.powi(2);
        let accepted = is_whole && accepts(log_ratio, rng);
        if accepted {
            *deviation = end;
        }
        if let Some(passed) = warmup {
            let growth = (adaptation_gain(passed) * (f64::from(accepted) - ACCEPTANCE)).exp();
            self.0 = (self.0 * growth).clamp(STEPS.0, STEPS.1);
        }
    }
}

/// Moves straight on for this `time`, and keeps the `heights` above the walls. Returns whether it got to the end.
fn drift(
    position: &mut [f64],
    momentum: &mut [f64],
    (heights, normals): (&mut [f64], &DMatrix<f64>),
    mut time: f64,
) -> bool {
    for _ in 0..MOST_BOUNCES {
        let speeds: Vec<f64> = (0..heights.len()).map(|k| dot(column(normals, k), momentum)).collect();
        let hits =
            (0..heights.len()).filter(|&k| speeds[k] < 0.0).map(|k| (heights[k].max(0.0) / -speeds[k], k));
        let hit = hits.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|hit| hit.0 < time);
        let passed = hit.map_or(time, |hit| hit.0);
        add_scaled(position, passed, momentum);
        add_scaled(heights, passed, &speeds);
        let Some((_, wall)) = hit else { return true };
        let normal = column(normals, wall);
        add_scaled(momentum, -2.0 * speeds[wall] / dot(normal, normal), normal);
        time -= passed;
    }
    false
}
