//! One Markov chain: its state, its tuning and its random stream.

use std::sync::Arc;

use crate::checkpoint::{Checkpoint, Schedule};
use crate::error::{Numerical, Result};
use crate::meetings::CIRCLE;
use crate::model::{Model, State};
use crate::moves::archive::Sighting;
use crate::moves::resolution::Resolution;
use crate::moves::sweep::AnySweep;
use crate::moves::{Context, Tuning};
use crate::stream::Stream;
use crate::thinning::Thinning;

/// A chain from [`Sampler::chain`](crate::Sampler::chain). Its draws depend on its seed and index alone, and under a
/// spike-and-slab prior on the chains that it [meets](Chain::meet).
pub struct Chain {
    model: Arc<Model>,
    sweep: Box<dyn AnySweep>,
    rng: Stream,
    state: State,
    /// The latest draw, if that is a projection of the state.
    projection: Option<State>,
    schedule: Schedule,
    resolution: Resolution,
    thinning: Thinning,
    /// The log-likelihood from σ² and the sum of squared residuals, where those suffice.
    from_squares: Option<Box<dyn Fn(f64, f64) -> f64 + Send>>,
    fitted: Vec<f64>,
    /// The states that it brings to meetings, if its model has events.
    sightings: Option<Vec<Sighting>>,
    /// The number of the latest meeting that its moves know of.
    met: usize,
}

impl Chain {
    pub(crate) fn new(
        model: Arc<Model>,
        sweep: Box<dyn AnySweep>,
        rng: Stream,
        state: State,
        schedule: Schedule,
        resolution: Resolution,
    ) -> Self {
        let from_squares =
            model.likelihood().log_density_from_squares().map(|density| Box::new(density) as _);
        let (thinning, fitted) = Default::default();
        let has_events = model.components().iter().any(|component| component.prior().sparsity().is_some());
        let sightings = (has_events && !model.has_sources()).then(Vec::new);
        Self {
            model,
            sweep,
            rng,
            state,
            projection: None,
            schedule,
            resolution,
            thinning,
            from_squares,
            fitted,
            sightings,
            met: 0,
        }
    }

    /// Whether it is time for it to [meet](Chain::meet) the other chains. If it is stepped instead, it meets only itself.
    pub fn awaits_meeting(&self) -> bool {
        self.sightings.is_some() && self.met != self.schedule.meetings()
    }

    /// Shows each chain that awaits a meeting the states that it and the next few have been in, once those have come
    /// as far. It can then pass into a mode that only another has found.
    pub fn meet(chains: &mut [&mut Self]) {
        for index in 0..chains.len() {
            let due = chains[index].schedule.meetings();
            let circle = (index..index + chains.len().min(CIRCLE)).map(|other| &chains[other % chains.len()]);
            if !chains[index].awaits_meeting() || circle.clone().any(|other| other.schedule.meetings() < due)
            {
                continue;
            }
            let brought = |chain: &&mut Self| {
                chain.sightings.iter().flatten().filter(|seen| seen.meetings < due).cloned().collect()
            };
            let seen: Vec<Vec<Sighting>> = circle.map(brought).collect();
            let Self { model, sweep, met, .. } = &mut *chains[index];
            sweep.meet(model, &seen.iter().map(Vec::as_slice).collect::<Vec<_>>());
            *met = due;
        }
    }

    /// Makes one sweep, and returns the state if it is a draw to keep.
    ///
    /// Warm-up gives no draws, and may decide that a slow chain needs several sweeps for each.
    pub fn step(&mut self) -> Result<Option<&State>> {
        if self.awaits_meeting() {
            Self::meet(&mut [self]);
        }
        let is_draw = self.sweep_once()?;
        if let Some(sightings) = &mut self.sightings {
            sightings.extend(self.schedule.sighting(&self.model, &self.state, is_draw));
        }
        Ok(is_draw.then(|| self.draw()))
    }

    fn draw(&mut self) -> &State {
        let Self { model, state, projection, from_squares, fitted, .. } = self;
        let draw = if model.is_projected() { projection.insert(state.clone()) } else { state };
        let (signal, variances) = (&mut draw.signal, &draw.variances);
        if model.is_projected() {
            signal.x.iter_mut().for_each(|x| *x = x.max(0.0));
        }
        let has_squares = !model.is_projected() && model.likelihood().is_white(&variances.noise);
        draw.log_likelihood = match from_squares.as_ref().filter(|_| has_squares) {
            Some(density) => density(variances.noise.variance, signal.squared_residual),
            None => {
                fitted.resize(model.data().len(), 0.0);
                model.predict(signal, variances, fitted);
                model.likelihood().log_density(&variances.noise, fitted)
            }
        };
        draw
    }

    /// Returns whether the state is then a draw.
    fn sweep_once(&mut self) -> Result<bool> {
        let Self { model, state, rng, resolution, thinning, .. } = self;
        let Schedule { warmup, sweeps, sweeps_per_draw } = &mut self.schedule;
        let passed = (*sweeps < *warmup).then(|| *sweeps as f64 / *warmup as f64);
        self.sweep.step(&mut Context { model, state, rng, sweep: *sweeps, warmup: passed, resolution })?;
        *sweeps += 1;
        if !state.signal.squared_residual.is_finite() {
            return Err(Numerical::DrawOverflow.into());
        }
        if let Some(passed) = passed {
            resolution.learn();
            if sweeps_per_draw.is_none() && passed >= 0.5 {
                thinning.observe(model, state);
            }
            if sweeps_per_draw.is_none() && sweeps == warmup {
                *sweeps_per_draw = Some(std::mem::take(thinning).sweeps_per_draw());
            }
            return Ok(false);
        }
        Ok((*sweeps - *warmup).is_multiple_of(sweeps_per_draw.unwrap_or(1)))
    }

    /// Its state after the latest sweep, with no projection. The log-likelihood is that of the latest draw, if that had none.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The number of sweeps before warm-up ends.
    pub fn warmup_left(&self) -> usize {
        self.schedule.warmup.saturating_sub(self.schedule.sweeps)
    }

    /// Everything that [`Sampler::restore`](crate::Sampler::restore) needs to continue this chain bit for bit.
    pub fn checkpoint(&mut self) -> Vec<u8> {
        let tunings = self.tunings().into_iter().map(|(name, tuning)| (name, tuning.save())).collect();
        Checkpoint::new(&self.model, &self.state, &self.rng, self.schedule, tunings).encode()
    }

    /// If any tuning is missing, the chain warms up again from its stored state.
    pub(crate) fn restore(
        model: Arc<Model>,
        sweep: Box<dyn AnySweep>,
        resolution: Resolution,
        bytes: &[u8],
    ) -> Result<Self> {
        let checkpoint = Checkpoint::decode(&model, bytes)?;
        let state = checkpoint.state(&model)?;
        let mut chain = Self::new(model, sweep, checkpoint.stream(), state, checkpoint.schedule, resolution);
        let mut tuned = true;
        for (name, tuning) in chain.tunings() {
            match checkpoint.tunings.get(&name) {
                Some(bytes) => tuning.restore(bytes)?,
                None => tuned = false,
            }
        }
        if !tuned {
            (chain.schedule.sweeps, chain.thinning) = Default::default();
            chain.sightings.iter_mut().for_each(Vec::clear);
        }
        Ok(chain)
    }

    fn tunings(&mut self) -> Vec<(String, &mut dyn Tuning)> {
        let mut tunings = self.sweep.tunings();
        tunings.push(("resolution".into(), &mut self.resolution));
        tunings.push(("thinning".into(), &mut self.thinning));
        tunings.extend(self.sightings.as_mut().map(|seen| ("sightings".into(), seen as _)));
        tunings
    }
}
