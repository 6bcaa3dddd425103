//! The exact path of a particle in a harmonic well, reflected by the walls `x_j = 0`.
//!
//! Between bounces `x(t) = centre + (x − centre) cos t + velocity · sin t`. Times are kept as `tan(t/2)`, in which
//! that is rational, so that no trigonometric function is needed.

use super::frame::Frame;
use super::stretch::Stretch;
use crate::gaussian::dense::Dense;
use crate::simd::{LANES, vectorised};

/// The last bits of a time carry the index of its wall, so that one minimum finds both.
const INDEX: i64 = 0xFFFF;

/// All vectors are padded to whole [`LANES`] with a wall that is never reached.
pub(super) struct Billiard {
    centre: Vec<f64>,
    position: Vec<f64>,
    velocity: Vec<f64>,
    /// Bounces add `Γ · impulses` to the point at which the free path would have ended.
    pub impulses: Vec<f64>,
}

/// A Gaussian with covariance `scale · Γ + stretch.variance · mean meanᵀ`, for the frame's Γ and mean.
pub(super) struct Well<'a> {
    pub dense: &'a Dense,
    pub frame: &'a mut Frame,
    pub scale: f64,
    pub stretch: Stretch,
}

impl Billiard {
    pub fn new(count: usize) -> Self {
        let padded = |value| vec![value; count.next_multiple_of(LANES)];
        Self { centre: padded(1.0), position: padded(1.0), velocity: padded(0.0), impulses: vec![0.0; count] }
    }

    /// `start(j)` gives the centre, position and velocity of `x_j`.
    pub fn launch(&mut self, start: impl Fn(usize) -> [f64; 3]) {
        for j in 0..self.impulses.len() {
            [self.centre[j], self.position[j], self.velocity[j]] = start(j);
        }
        self.impulses.fill(0.0);
    }

    /// Follows the path for a `duration` below π. Returns the number of bounces, unless there are more than `most`.
    pub fn run(&mut self, well: &mut Well, duration: f64, most: usize) -> Option<usize> {
        let (scale, tilt) = (well.scale, well.stretch.variance);
        vectorised(
            #[inline(always)]
            || {
                let mut left = (0.5 * duration).tan();
                let mut j = self.first_wall();
                for bounces in 0..=most {
                    let time = time_to_wall(self.centre[j], self.position[j], self.velocity[j]);
                    if time >= left {
                        self.coast(left);
                        return Some(bounces);
                    }
                    left = (left - time) / (1.0 + left * time);
                    let (sin, versine) = sin_and_versine(time);
                    let (column, mean) = well.frame.column_and_mean(well.dense, j);
                    let incoming =
                        self.velocity[j] * (1.0 - versine) + (self.centre[j] - self.position[j]) * sin;
                    let kick = 2.0 * incoming.abs() / (scale * column[j] + tilt * mean[j] * mean[j]);
                    self.impulses[j] += kick * sin_and_versine(left).0;
                    let (along_column, along_mean) = (kick * scale, kick * tilt * mean[j]);
                    let moving = self.position.iter_mut().zip(&mut self.velocity).zip(&self.centre);
                    for (((x, v), centre), (column, mean)) in moving.zip(column.iter().zip(mean)) {
                        let pull = centre - *x;
                        let next = *x + (pull * versine + *v * sin);
                        *v += (pull * sin - *v * versine) + (along_column * column + along_mean * mean);
                        // Only rounding can carry a point through its wall.
                        *x = if next > 0.0 { next } else { 0.0 };
                    }
                    j = self.first_wall();
                }
                None
            },
        )
    }

    /// Where the particle stopped.
    pub fn position(&self) -> &[f64] {
        &self.position[..self.impulses.len()]
    }

    #[inline(always)]
    fn coast(&mut self, time: f64) {
        let (sin, versine) = sin_and_versine(time);
        for ((x, v), centre) in self.position.iter_mut().zip(&self.velocity).zip(&self.centre) {
            *x = (*x + (centre - *x) * versine + v * sin).max(0.0);
        }
    }

    #[inline(always)]
    fn first_wall(&self) -> usize {
        let mut first = i64::MAX;
        for (j, ((&centre, &x), &v)) in self.centre.iter().zip(&self.position).zip(&self.velocity).enumerate()
        {
            first = first.min((time_to_wall(centre, x, v).to_bits() as i64 & !INDEX) | j as i64);
        }
        (first & INDEX) as usize
    }
}

/// `sin t` and `1 − cos t`, from `tan(t/2)`.
#[inline(always)]
fn sin_and_versine(time: f64) -> (f64, f64) {
    let sin = 2.0 * time / (1.0 + time * time);
    (sin, time * sin)
}

/// The first root `τ ≥ 0` at which `x + 2vτ + (2 centre − x) τ²` is falling, or infinity. Neither form cancels.
#[inline(always)]
fn time_to_wall(centre: f64, x: f64, v: f64) -> f64 {
    let fall = x - 2.0 * centre;
    let sum = v.abs() + (v * v + x * fall).sqrt();
    let (numerator, denominator) = if v > 0.0 { (sum, fall) } else { (x, sum) };
    let time = numerator / denominator;
    // This is also false for the NaN of a path that never comes down to its wall.
    if time >= 0.0 { time } else { f64::INFINITY }
}
