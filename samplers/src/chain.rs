//! One Markov chain: its state, its tuning and its random stream.

use std::sync::Arc;

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use crate::model::Model;
use crate::moves::{AnySweep, Context, Resolution, Tuning};
use crate::pace::Pace;
use crate::{Error, Result, State, Stream};

/// A chain from [`Sampler::chain`](crate::Sampler::chain). Its draws depend on its seed and index alone.
pub struct Chain {
    model: Arc<Model>,
    sweep: Box<dyn AnySweep>,
    rng: Stream,
    progress: Progress,
    /// `Σ log wᵢ / 2π` over the data, halved, and their number.
    likelihood_constants: (f64, f64),
    residuals: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Progress {
    pub state: State,
    resolution: Resolution,
    warmup: usize,
    sweeps: usize,
    sweeps_per_draw: usize,
    /// Present while warm-up is still to choose `sweeps_per_draw`.
    pace: Option<Pace>,
}

impl Progress {
    pub fn new(state: State, knee: f64, warmup: usize, paced: bool) -> Self {
        let pace = paced.then(Pace::default);
        Self { state, resolution: Resolution::new(knee), warmup, sweeps: 0, sweeps_per_draw: 1, pace }
    }
}

/// The stream's key, index and position, the progress, and each move's tuning.
type Checkpoint<P> = (([u8; 32], u64, u128), P, Vec<Vec<u8>>);

impl Chain {
    pub(crate) fn new(model: Arc<Model>, sweep: Box<dyn AnySweep>, rng: Stream, progress: Progress) -> Self {
        let density = model.noise.log_density(1.0);
        let constant = (0..model.data.len()).map(|i| density(i, 0.0)).sum();
        let likelihood_constants = (constant, model.noise.observed() as f64);
        drop(density);
        Self { model, sweep, rng, progress, likelihood_constants, residuals: Vec::new() }
    }

    /// Makes one sweep, and returns the state if it is a draw to keep.
    ///
    /// Warm-up gives no draws, and may decide that a slow chain needs several sweeps for each.
    pub fn step(&mut self) -> Result<Option<&State>> {
        let Progress { state, resolution, warmup, sweeps, sweeps_per_draw, pace } = &mut self.progress;
        let passed = (*sweeps < *warmup).then(|| *sweeps as f64 / *warmup as f64);
        let mut context = Context {
            model: &self.model,
            state,
            rng: &mut self.rng,
            sweep: *sweeps,
            warmup: passed,
            resolution,
        };
        self.sweep.step(&mut context)?;
        *sweeps += 1;
        if !state.signal.squared_residual.is_finite() {
            return Err(Error::Numerical(
                "a draw overflowed; rescale the data, or narrow the hyperprior".into(),
            ));
        }
        if let Some(passed) = passed {
            resolution.learn();
            pace.iter_mut().filter(|_| passed >= 0.5).for_each(|pace| pace.observe(&self.model.prior, state));
            if let Some(pace) = pace.take_if(|_| sweeps == warmup) {
                *sweeps_per_draw = pace.sweeps_per_draw();
            }
            return Ok(None);
        }
        if !(*sweeps - *warmup).is_multiple_of(*sweeps_per_draw) {
            return Ok(None);
        }
        self.progress.state.log_likelihood = self.log_likelihood();
        Ok(Some(&self.progress.state))
    }

    fn log_likelihood(&mut self) -> f64 {
        let State { signal, variances, .. } = &self.progress.state;
        if self.model.noise.degrees_of_freedom.is_none() {
            let ((constant, count), variance) = (self.likelihood_constants, variances.noise_variance);
            return constant - 0.5 * (count * variance.ln() + signal.squared_residual / variance);
        }
        self.residuals.resize(self.model.data.len(), 0.0);
        self.model.residuals(signal, &mut self.residuals);
        let density = self.model.noise.log_density(variances.noise_variance);
        self.residuals.iter().enumerate().map(|(i, &residual)| density(i, residual)).sum()
    }

    /// The number of sweeps before warm-up ends.
    pub fn warmup_left(&self) -> usize {
        self.progress.warmup.saturating_sub(self.progress.sweeps)
    }

    /// Everything that [`Sampler::restore`](crate::Sampler::restore) needs to continue this chain bit for bit.
    pub fn checkpoint(&mut self) -> Vec<u8> {
        let stream = (self.rng.get_seed(), self.rng.get_stream(), self.rng.get_word_pos());
        let tunings = self.sweep.tunings().iter().map(|tuning| tuning.save()).collect();
        let checkpoint: Checkpoint<&Progress> = (stream, &self.progress, tunings);
        postcard::to_stdvec(&checkpoint).expect("plain numbers always serialise")
    }

    pub(crate) fn restore(model: Arc<Model>, mut sweep: Box<dyn AnySweep>, bytes: &[u8]) -> Result<Self> {
        let mut checkpoint: Option<Checkpoint<Progress>> = postcard::from_bytes(bytes).ok();
        let mut tunings = sweep.tunings();
        let fits = |(_, progress, saved): &mut Checkpoint<Progress>| {
            let State { signal, variances, .. } = &progress.state;
            (signal.x.len(), variances.theta.len(), saved.len())
                == (model.unknowns(), model.increments.count(), tunings.len())
        };
        let ((key, index, position), progress, saved) = checkpoint
            .take_if(fits)
            .ok_or_else(|| Error::Invalid("the checkpoint does not fit this sampler".into()))?;
        tunings.iter_mut().zip(saved).try_for_each(|(tuning, bytes)| Tuning::restore(*tuning, &bytes))?;
        let mut rng = Stream::from_seed(key);
        rng.set_stream(index);
        rng.set_word_pos(position);
        Ok(Self::new(model, sweep, rng, progress))
    }
}
