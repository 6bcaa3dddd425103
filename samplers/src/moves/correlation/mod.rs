//! The noise's autoregression given the signal, with σ² integrated out and drawn afresh if it changes.

mod guess;

use rand::RngExt;
use rand_distr::StandardNormal;

use self::guess::Guess;
use super::dependence::{Dependence, Unknown};
use super::metropolis::{accepts, log_normal};
use super::{Context, Move};
use crate::error::Result;
use crate::model::{Autoregression, Model, NoiseState, Whitening};
use crate::simd::dot;
use crate::stream::Stream;

/// A partial autocorrelation's steps have this standard deviation, over the root of the number of data.
const STEP: f64 = 2.0;
/// The standard deviation with which the partial autocorrelation of one more order is proposed.
const NEW_PARTIAL: f64 = 0.2;
/// The number of guesses of each sort in a step. Each costs little beside a pass over the signal.
const GUESSES: usize = 4;

/// Independent proposals of the whole process and of its later lags, random-walk steps for two partial
/// autocorrelations, and a reversible jump to the next order up or down.
#[derive(Default)]
pub(crate) struct DrawCorrelation {
    residuals: Vec<f64>,
    innovations: Vec<f64>,
    whitening: Whitening,
}

impl DrawCorrelation {
    /// `None` unless the correlation is learned.
    pub fn new(model: &Model) -> Option<Self> {
        model.likelihood().learns_correlation().then(Self::default)
    }

    fn guess(&mut self, model: &Model, highest_order: usize) -> Guess {
        let (likelihood, scaled) = (model.likelihood(), &mut self.innovations);
        scaled.clear();
        scaled.extend(self.residuals.iter().zip(likelihood.stated_weights()).map(|(r, w)| r * w.sqrt()));
        let process = likelihood.autoregression().expect("the correlation is learned");
        Guess::new(process, highest_order, scaled, likelihood.observed() as f64)
    }

    /// The log density up to a constant, and the sum of the squared innovations.
    fn weigh(&mut self, model: &Model, noise: &NoiseState) -> (f64, f64) {
        let likelihood = model.likelihood();
        let log_prior = likelihood.autoregression().map_or(0.0, |process| process.log_prior(&noise.partials));
        if !log_prior.is_finite() {
            return (f64::NEG_INFINITY, f64::NAN);
        }
        likelihood.given(noise).whitening(&mut self.whitening);
        self.whitening.apply(&self.residuals, &mut self.innovations);
        let squares = dot(&self.innovations, &self.innovations);
        let log_density = likelihood.variance_given(noise).log_marginal(likelihood.observed(), squares);
        (log_prior + self.whitening.log_determinant() + log_density, squares)
    }
}

impl<G> Move<G> for DrawCorrelation {
    fn name(&self) -> &'static str {
        "correlation"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence::given(&[Unknown::Signal, Unknown::NoiseVariance, Unknown::Latents])
    }

    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let Context { model, state, rng, .. } = context;
        self.residuals.resize(model.data().len(), 0.0);
        model.residuals(&state.signal, &state.variances, &mut self.residuals);
        let noise = &mut state.variances.noise;
        let (mut current, error) = (None, (model.likelihood().observed() as f64).sqrt().recip());
        let guess = self.guess(model, noise.partials.len());
        let (mut before, mut changed) = (noise.partials.clone(), false);
        // Accepts the partials as they stand, or goes back.
        let mut judge = |noise: &mut NoiseState, log_ratio: f64, rng: &mut Stream| {
            if noise.partials == before {
                return;
            }
            let next = self.weigh(model, noise);
            std::mem::swap(&mut noise.partials, &mut before);
            // Under white noise the prior refuses nearly every proposal, and then nothing need be weighed.
            if next.0.is_finite()
                && accepts(
                    next.0 - current.get_or_insert_with(|| self.weigh(model, noise)).0 + log_ratio,
                    rng,
                )
            {
                noise.partials.clone_from(&before);
                (current, changed) = (Some(next), true);
            } else {
                before.clone_from(&noise.partials);
            }
        };

        // White noise may pass for that of order 3 and of no order between, so any order is proposed from any.
        for _ in 0..GUESSES {
            let Some(mut partials) = guess.draw(rng) else { continue };
            let log_ratio = guess.log_density(&noise.partials) - guess.log_density(&partials);
            partials.resize(noise.partials.len(), 0.0);
            noise.partials = partials;
            judge(noise, log_ratio, rng);
        }

        let process = model.likelihood().autoregression().expect("the correlation is learned");
        for _ in 0..GUESSES {
            let log_ratio = guess.redraw_tail(process, &mut noise.partials, rng);
            judge(noise, log_ratio, rng);
        }

        let order = Autoregression::order(&noise.partials);
        for k in [0, rng.random_range(1..order.max(2))].into_iter().filter(|&k| k < order) {
            noise.partials[k] += STEP * error * rng.sample::<f64, _>(StandardNormal);
            judge(noise, 0.0, rng);
        }

        // Where a bound holds the partials away from the guess, the order must still be able to change.
        let (up, partial) = (rng.random::<bool>(), NEW_PARTIAL * rng.sample::<f64, _>(StandardNormal));
        if up && order < noise.partials.len() {
            noise.partials[order] = partial;
            judge(noise, -log_normal(partial, NEW_PARTIAL), rng);
        } else if !up && order > 0 {
            let last = std::mem::take(&mut noise.partials[order - 1]);
            judge(noise, log_normal(last, NEW_PARTIAL), rng);
        }
        if let Some((_, squares)) = current.filter(|_| changed) {
            let likelihood = model.likelihood();
            noise.variance =
                likelihood.variance_given(noise).draw_given(likelihood.observed(), squares, rng)?;
            state.signal.squared_residual = squares;
        }
        Ok(())
    }
}
