//! Exact Hamiltonian draws from the truncated Gaussian (Pakman and Paninski 2014, JCGS 23(2), 518–542).
//!
//! The particle moves in a [`Frame`] that is near the conditional of x but cheaper, and a Metropolis step makes up
//! the difference.

use std::f64::consts::FRAC_PI_2;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::billiard::Well;
use super::frame::{Frame, Frames};
use super::is_feasible;
use super::path::Path;
use super::stretch::{Ladder, SharedTheta, Stretch};
use crate::gaussian::dense::Dense;
use crate::model::Prior;
use crate::moves::{Context, Move, Tuning};
use crate::{Result, Signal, Variances};

/// Warm-up shortens paths until they have about this many bounces.
const USUAL_BOUNCES: usize = 3_000;
/// A path with more is rejected. That leaves no bias, since its reverse has just as many.
const MOST_BOUNCES: usize = 30 * USUAL_BOUNCES;

/// Moves x, and with it a shared θ, along one path.
pub(super) struct Hamiltonian {
    frames: Frames,
    path: Path,
    /// The variances of the latest frame.
    reference: Variances,
    /// Whether a shared θ stays where it is.
    plain: bool,
    scratch: Vec<f64>,
    tuned: Tuned,
}

#[derive(Serialize, Deserialize)]
struct Tuned {
    /// The mean duration of a path. With no wall in the way, π/2 gives an independent draw.
    duration: f64,
    ladder: Ladder,
    /// By how much the χ² of a draw usually exceeds that of the untruncated mean.
    usual_excess: f64,
}

impl Hamiltonian {
    pub fn new(dense: &Dense, plain: bool) -> Self {
        let ladder = Ladder::new(dense.design.loadings.rank().min(64));
        Self {
            frames: Frames::default(),
            path: Path::new(&dense.model),
            reference: Variances::default(),
            plain,
            scratch: Vec::new(),
            tuned: Tuned { duration: FRAC_PI_2, ladder, usual_excess: 0.0 },
        }
    }
}

impl Move<Dense> for Hamiltonian {
    fn step(&mut self, dense: &mut Dense, context: &mut Context) -> Result<()> {
        let Self { frames, path, reference, plain, scratch, tuned } = self;
        let (model, state, rng) = (context.model, &mut *context.state, &mut *context.rng);
        dense.reweigh(&state.variances.outlier_weights);
        let (dense, noise_variance) = (&*dense, state.variances.noise_variance);
        let gaussian_noise = model.noise.degrees_of_freedom.is_none();
        let unplaced = state.signal.x.iter().all(|&x| x == 0.0);
        if unplaced {
            path.settle(
                dense,
                frames.get(dense, &state.variances, false)?,
                &state.variances,
                &mut state.signal,
                rng,
            );
        }
        if unplaced || !gaussian_noise {
            state.signal.squared_residual =
                dense.squared_residual(&dense.design.loadings, &state.signal, scratch);
        }

        // The variances are rounded to values that recur, so that frames, with their columns of Γ, are used again.
        reference.assign(&state.variances);
        let (mut scale, mut recur, mut travelling) = (1.0, gaussian_noise, None);
        match &model.prior {
            Prior::Shared(hyperprior) if !*plain => {
                // Γ/σ² depends on θ/σ² alone, so σ² need only be of the right order.
                let rung = tuned.ladder.pick((state.variances.theta[0] / noise_variance).ln(), rng);
                reference.noise_variance = rounded_in_log(noise_variance, 10.0);
                reference.theta.fill(reference.noise_variance * rung.exp());
                (scale, travelling) = (noise_variance / reference.noise_variance, Some((hyperprior, rung)));
            }
            Prior::Fixed(_) if recur && model.noise.variance.is_learned() => {
                let directions = (dense.design.loadings.rank() + model.free()) as f64;
                reference.noise_variance = rounded_in_log(noise_variance, 0.5 / directions.sqrt());
            }
            _ => recur = false,
        }
        let frame = frames.get(dense, reference, recur)?;
        let shared = travelling.map(|(hyperprior, rung)| {
            SharedTheta::new(hyperprior, state, (tuned.ladder, rung), &frame.mean, tuned.usual_excess)
        });
        let stretch = shared.as_ref().map_or(Stretch::NONE, |shared| shared.stretch);

        // The log of the true density over the one that the particle moves in, and the excess of χ² in the frame.
        let weigh = |frame: &mut Frame, signal: &Signal, t: f64| {
            let excess = (frame.squared_residual(dense, signal) - frame.mean.squared_residual)
                / (scale * reference.noise_variance);
            let of_theta = shared.as_ref().map_or(0.0, |shared| shared.log_weight(t, excess));
            (0.5 * (excess - signal.squared_residual / noise_variance) + of_theta, excess)
        };
        let (log_weight, excess) = weigh(frame, &state.signal, stretch.from);
        let duration = tuned.duration * rng.random_range(0.7..1.3);
        let outcome =
            path.follow(Well { dense, frame, scale, stretch }, &state.signal, duration, MOST_BOUNCES, rng);
        let mut acceptance = 0.0;
        if let Some((to, _)) = outcome.filter(|&(to, _)| to > 0.0 && is_feasible(&path.end.x)) {
            path.end.squared_residual = dense.squared_residual(&dense.design.loadings, &path.end, scratch);
            let ratio = (weigh(frame, &path.end, to).0 - log_weight).exp();
            acceptance = if ratio.is_nan() { 0.0 } else { ratio.min(1.0) };
            if rng.random::<f64>() < acceptance {
                std::mem::swap(&mut state.signal, &mut path.end);
                if let Some((theta, theta_scale)) = shared.map(|shared| shared.at(to)) {
                    state.variances.theta.fill(theta);
                    state.theta_scale = theta_scale;
                }
            }
        }
        if let Some(passed) = context.warmup {
            let load = outcome.map_or(MOST_BOUNCES, |(_, bounces)| bounces) as f64 / USUAL_BOUNCES as f64;
            tuned.duration = (tuned.duration / (0.8 + 0.2 * load)).clamp(1e-12, FRAC_PI_2);
            tuned.usual_excess += (0.05 + 0.5 * (1.0 - passed).powi(4)) * (excess - tuned.usual_excess);
            tuned.ladder.tune(acceptance, passed);
        }
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.tuned)
    }
}

fn rounded_in_log(value: f64, spacing: f64) -> f64 {
    ((value.ln() / spacing).round() * spacing).exp()
}
