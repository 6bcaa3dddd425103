//! One path of the particle, from a signal to a signal.

use std::f64::consts::FRAC_PI_2;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::billiard::{Billiard, Well};
use super::frame::Frame;
use super::stretch::Stretch;
use crate::gaussian::dense::Dense;
use crate::model::Model;
use crate::simd::{add_scaled, dot};
use crate::{Signal, Stream, Variances};

/// The most paths, and bounces in each, with which [`Path::settle`] sheds the energy of a first guess.
const SETTLING: (usize, usize) = (300, 500);

pub(super) struct Path {
    billiard: Billiard,
    /// Its offset from the mean is the first velocity.
    draw: Signal,
    pub end: Signal,
    first: Vec<f64>,
}

impl Path {
    pub fn new(model: &Model) -> Self {
        let signal = Signal::zeros(model);
        Self { billiard: Billiard::new(signal.x.len()), draw: signal.clone(), end: signal, first: Vec::new() }
    }

    /// Places the particle at `x`, with a fresh velocity. Returns the rate at which the stretch begins to change.
    fn launch(&mut self, well: &mut Well, x: &[f64], rng: &mut Stream) -> f64 {
        well.frame.draw(well.dense, &mut self.draw, rng);
        let Stretch { from, centre, variance } = well.stretch;
        let (speed, rate) = (well.scale.sqrt(), variance.sqrt() * rng.sample::<f64, _>(StandardNormal));
        self.billiard.launch(|j| {
            let mean = well.frame.mean.x[j];
            [centre * mean, from * x[j], speed * (self.draw.x[j] - mean) + rate * mean]
        });
        rate
    }

    /// Finds the `end` of a path. Returns the stretch there and the number of bounces, unless there are over `most`.
    pub fn follow(
        &mut self,
        mut well: Well,
        start: &Signal,
        duration: f64,
        most: usize,
        rng: &mut Stream,
    ) -> Option<(f64, usize)> {
        let rate = self.launch(&mut well, &start.x, rng);
        let bounces = self.billiard.run(&mut well, duration, most)?;

        // The end is rebuilt from the impulses, since differencing the particle's x would lose the smallest increments.
        let Well { dense, frame, scale, stretch: Stretch { from, centre, variance } } = well;
        let ((sin, cos), end) = (duration.sin_cos(), &mut self.end);
        let to = centre
            + (from - centre) * cos
            + rate * sin
            + variance * dot(&frame.mean.x, &self.billiard.impulses);
        end.x
            .iter_mut()
            .zip(&self.billiard.impulses)
            .for_each(|(weight, impulse)| *weight = impulse * (scale / to));
        frame.covary(dense, end);
        let (of_start, of_draw) = (from * cos / to, scale.sqrt() * sin / to);
        for (factor, term) in
            [(of_start, start), (of_draw, &self.draw), (1.0 - of_start - of_draw, &frame.mean)]
        {
            add_scaled(&mut end.x, factor, &term.x);
            add_scaled(&mut end.increments, factor, &term.increments);
            add_scaled(&mut end.background, factor, &term.background);
        }
        end.x[..dense.line.free()].clone_into(&mut self.first);
        dense.line.integrate(&self.first, &end.increments, &mut end.x);
        Some((to, bounces))
    }

    /// Finds a feasible and plausible start, by dropping the particle from above the walls.
    ///
    /// Each fresh velocity discards the energy that the fall has gathered, which a bounce alone would keep.
    pub fn settle(
        &mut self,
        dense: &Dense,
        frame: &mut Frame,
        variances: &Variances,
        signal: &mut Signal,
        rng: &mut Stream,
    ) {
        signal.clone_from(&frame.mean);
        let lowest = signal.x.iter().copied().fold(0.0, f64::min);
        signal.x.iter_mut().for_each(|x| *x -= 1.5 * lowest);
        let mut well = Well { dense, frame, scale: 1.0, stretch: Stretch::NONE };
        let mut last_energy = f64::INFINITY;
        for _ in 0..SETTLING.0 {
            self.launch(&mut well, &signal.x, rng);
            self.billiard.run(&mut well, FRAC_PI_2, SETTLING.1);
            signal.x.copy_from_slice(self.billiard.position());
            dense.model.increments.apply(&signal.x, &mut signal.increments);
            dense.fit_background(signal);
            let roughness: f64 =
                signal.increments.iter().zip(&variances.theta).map(|(z, theta)| z * z / theta).sum();
            let energy = roughness + well.frame.squared_residual(dense, signal) / variances.noise_variance;
            if energy >= std::mem::replace(&mut last_energy, energy) {
                break;
            }
        }
    }
}
