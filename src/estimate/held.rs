//! Values for the scales that have no useful joint mode, from a few posterior draws.

use std::sync::Arc;

use gibbous_samplers::gaussian::Gaussian;
use gibbous_samplers::mixing::{Analyser, median};
use gibbous_samplers::model::{Hyperprior, Law, Model, NoiseState, Prior};
use gibbous_samplers::solver;
use gibbous_samplers::{Options, Sampler, State};
use rayon::prelude::*;

use super::Mode;
use super::sections::{Section, sections};
use super::typical::{each_median, mean_readings};
use crate::Result;
use crate::checks::short_chain;
use crate::error::Task;
use crate::problem::Problem;
use crate::run::Control;

/// Draws over all chains.
const DRAWS: usize = 320;
/// They are held in memory, so they are fewer where they would have over this many values, down to 20.
const VALUES: usize = 30_000_000;
/// The mean square distance from the posterior mean, in posterior sds, within which a mode represents it well.
const NEAR: f64 = 0.1;
/// While an operator's parameter has this R-hat, the chains start again with the next multiple of their warm-up.
const DISAGREEMENT: f64 = 1.5;
const WARMUPS: [usize; 2] = [1, 4];
const WIDENINGS: [f64; 5] = [1.0, 4.0, 16.0, 64.0, 256.0];

/// Values at which to hold what cannot be estimated jointly with x.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HeldScales {
    /// θ itself under a shared prior, and θ₀ under a local one.
    pub theta: f64,
    /// `theta` over its posterior median.
    pub widening: f64,
    pub noise_variance: f64,
}

/// What some draws show of one model's posterior.
pub(crate) struct PilotRun {
    pub model: Arc<Model>,
    pub draws: Vec<State>,
    /// [`Section::points`], unless the model is the whole problem's.
    pub section: Option<Vec<(usize, usize)>>,
    /// The median of the leading component's overall scale.
    pub theta: f64,
    noise_variance: f64,
    pub mean: Vec<f64>,
    variance: Vec<f64>,
    /// The means of the true readings, if they are latent.
    pub readings: Vec<f64>,
}

impl PilotRun {
    pub fn of(model: Arc<Model>, draws: Vec<State>) -> Self {
        let scale =
            |draw: &State| model.leading().prior().overall_scale(&draw.variances.theta, draw.theta_scales[0]);
        let theta = median(draws.iter().map(scale));
        let noise_variance = median(draws.iter().map(|draw| draw.variances.noise.variance));
        let average = |term: &dyn Fn(usize, f64) -> f64| {
            let sum = |j| draws.iter().map(|draw| term(j, draw.signal.x[j])).sum::<f64>();
            (0..model.unknowns()).map(|j| sum(j) / draws.len() as f64).collect::<Vec<_>>()
        };
        let mean = average(&|_, x| x);
        let variance = average(&|j, x| (x - mean[j]).powi(2));
        let readings = mean_readings(&Vec::from_iter(&draws));
        Self { model, draws, section: None, theta, noise_variance, mean, variance, readings }
    }

    /// One on the whole problem, or one on each section of a large one.
    pub fn all(problem: &Problem, control: &Control) -> Result<Vec<Self>> {
        let (sections, model) = (sections(problem), problem.model());
        if let count @ 1.. = sections.len() {
            let pilot_run = |Section { model, points }| {
                Ok(Self {
                    section: Some(points),
                    ..Self::sampled(Arc::new(model), 1, DRAWS / count, control)?
                })
            };
            return sections.into_par_iter().map(pilot_run).collect();
        }
        let parts = if model.leading().has_coefficients() { model.increment_count() } else { 0 };
        let values = model.unknowns() + parts + 2 * model.increment_count() + model.mark_count();
        let values = values + if model.likelihood().has_latent_readings() { model.data().len() } else { 0 };
        let draws = (VALUES / values).clamp(20, DRAWS);
        crate::memory::require(
            (draws * values * size_of::<f64>()) as u64,
            Task::Solve { unknowns: model.unknowns() },
        )?;
        Ok(vec![Self::sampled(model.clone(), 2, draws / 2, control)?])
    }

    /// The noise's median variance and correlation, with no latent weights.
    pub fn noise(pilots: &[Self]) -> NoiseState {
        let draws: Vec<&State> = pilots.iter().flat_map(|pilot_run| &pilot_run.draws).collect();
        NoiseState {
            variance: median(pilots.iter().map(|pilot_run| pilot_run.noise_variance)),
            partials: each_median(&draws, |draw| &draw.variances.noise.partials),
            ..NoiseState::default()
        }
    }

    fn sampled(model: Arc<Model>, chains: u64, draws: usize, control: &Control) -> Result<Self> {
        crate::run::require_room_to_solve(&model, chains as usize)?;
        let sampler = Sampler::posterior(model.clone(), Options::default())?;
        let mut states = Vec::new();
        // Too narrow a kernel, with extra events to make up for it, can hold a chain for long.
        for warmup in WARMUPS.map(|times| times * sampler.default_warmup()) {
            let run = |index| short_chain(&sampler, index, warmup, draws, &|| control.go_on());
            states = (0..chains).into_par_iter().map(run).collect::<Result<Vec<_>>>()?.concat();
            let disagree = |k: usize| {
                let values: Vec<f64> =
                    states.iter().map(|state| state.variances.operator.values()[k]).collect();
                Analyser::default().statistics(&values, chains as usize, 0.95).r_hat > Some(DISAGREEMENT)
            };
            if !(0..model.operator_family().parameters().len()).any(disagree) {
                break;
            }
        }
        Ok(Self::of(model, states))
    }

    /// How far the mode at these scales lies from the posterior mean. A draw lies at about 1.
    fn distance(&self, gaussian: &mut dyn Gaussian, scales: HeldScales, go_on: GoOn) -> Result<f64> {
        let x = Mode::find(&self.model, gaussian, &self.readings, || Ok(scales), go_on)?.signal.x;
        let squares = x
            .iter()
            .zip(&self.mean)
            .zip(&self.variance)
            .map(|((x, mean), variance)| (x - mean).powi(2) / variance);
        // Beside a jump, a few draws can understate the variance a thousandfold.
        Ok(squares.map(|square| square.min(4.0)).sum::<f64>() / x.len() as f64)
    }
}

pub(crate) type GoOn<'a> = &'a (dyn Fn() -> Result<()> + Sync);

impl HeldScales {
    /// The posterior medians, unless IAS there would make a staircase of a smooth signal.
    ///
    /// Under an inverse-gamma law the mode is far sparser than the posterior. Then θ₀ is widened until the mode
    /// lies near the posterior mean.
    pub fn from_pilots(pilots: &[PilotRun], go_on: GoOn) -> Result<Self> {
        let prior = pilots[0].model.leading().prior();
        // Over sections, a shared θ averages as a square, and a local prior's √θ₀ as a size.
        let power = if prior.is_shared() { 1.0 } else { 0.5 };
        let mean =
            pilots.iter().map(|pilot_run| pilot_run.theta.powf(power)).sum::<f64>() / pilots.len() as f64;
        let noise_variance = PilotRun::noise(pilots).variance;
        let widened =
            |widening: f64| Self { theta: widening * mean.powf(power.recip()), widening, noise_variance };
        if !matches!(prior, Prior::Local(Hyperprior { law: Law::InverseGamma { .. }, scale }) if scale.is_learned())
        {
            return Ok(widened(1.0));
        }
        let mut engines =
            pilots.iter().map(|pilot_run| Ok(solver(&pilot_run.model, None)?)).collect::<Result<Vec<_>>>()?;
        let mut best = (f64::INFINITY, widened(1.0));
        for scales in WIDENINGS.map(widened) {
            let pairs = pilots.par_iter().zip(&mut engines);
            let distances =
                pairs.map(|(pilot_run, gaussian)| pilot_run.distance(&mut **gaussian, scales, go_on));
            let distance = distances.collect::<Result<Vec<_>>>()?.iter().sum::<f64>() / pilots.len() as f64;
            // A small gain may be Monte Carlo error.
            if distance < 0.8 * best.0 {
                best = (distance, scales);
            }
            if distance <= NEAR {
                break;
            }
        }
        Ok(best.1)
    }
}
