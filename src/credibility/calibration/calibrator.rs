//! The set-up that replicates share, and the drawing of each one's truth and data.

use std::sync::Arc;

use gibbous_samplers::model::{Constraint, Likelihood, Line, Model, Prior, Start, Transform};
use gibbous_samplers::{Chain, Options, Sampler, State, Stream, stream};
use rand::RngExt;

use super::replicate::{DRAWS, RANKS, Replicate, Source, TestQuantities};
use super::{Calibration, CalibrationSettings, verdict};
use crate::Result;
use crate::credibility::{Finding, Topic};
use crate::error::{Failure, Refusal};
use crate::problem::Problem;
use crate::problem::spec::NoiseLaw;
use crate::run::{Settings, seed_or_random};

/// Data this many times the least noise leave too few digits for their residuals.
const WIDEST_RANGE: f64 = 1e7;
/// Beyond this, squares and their products overflow.
const LARGEST_DATUM: f64 = 1e60;
const MOST_REDRAWS: usize = 200;
const MOST_BYTES: f64 = 2e9;

/// Runs a calibration's replicates one at a time, in any order, on any thread or machine.
///
/// [`calibrate`](super::calibrate) is this on a thread pool. Each replicate depends on the seed and its index alone.
pub struct Calibrator {
    pub(super) seed: u64,
    pub(super) inference: Inference,
    truths: Sampler,
    /// The problem's own model, if truths are drawn from its posterior (Säilynoja and others 2025).
    first_measurement: Option<Arc<Model>>,
    notes: Vec<Finding>,
}

/// A sampler to be run on many data sets.
pub(super) struct Inference {
    pub model: Arc<Model>,
    pub tested: TestQuantities,
    pub settings: Settings,
    sampler: Sampler,
}

impl Inference {
    pub fn new(problem: &Problem, model: Arc<Model>, settings: &CalibrationSettings) -> Result<Self> {
        let options = Options { plain: settings.sampling.plain, engine: settings.engine };
        let (tested, settings) = (TestQuantities::new(problem, &model), settings.sampling.clone());
        let draws = settings.draws.map_or(DRAWS, |draws| draws * settings.chains);
        if draws < RANKS {
            return Err(Refusal::TooFewToRank { draws, least: RANKS }.into());
        }
        if tested.bytes(draws) > MOST_BYTES {
            let gigabytes = tested.bytes(draws) / 1e9;
            return Err(Refusal::ReplicateTooLarge { draws, gigabytes }.into());
        }
        Ok(Self { sampler: Sampler::posterior(model.clone(), options)?, model, tested, settings })
    }

    /// The model with other data. Everything that the first data decided, such as default hyperpriors, stays.
    pub fn with_data(&self, data: Vec<f64>) -> Result<Arc<Model>> {
        Ok(Arc::new(self.model.with_data(data)?))
    }

    pub fn chains(&self, model: Arc<Model>, seed: u64) -> Result<Vec<Chain>> {
        let sampler = self.sampler.with_data(model)?;
        let warmup = self.settings.warmup.unwrap_or(sampler.default_warmup());
        (0..self.settings.chains as u64).map(|index| Ok(sampler.chain(seed, index, warmup)?)).collect()
    }
}

impl Calibrator {
    /// Fails where the prior is improper, since truths cannot then be drawn from it.
    pub fn new(problem: &Problem, settings: &CalibrationSettings) -> Result<Self> {
        settings.sampling.validate()?;
        problem.require_whole()?;
        let mut notes = Vec::new();
        let mut note = |sentence: &str| notes.push(Finding::note(Topic::Replicates, sentence));
        let mut model = problem.model().clone();
        if model.is_projected() {
            model = Arc::new(model.with_leading(model.leading().clone().projecting_x(false))?);
            note("This tests the draws before their negative values are set to 0.");
        }
        let mut first_measurement = None;
        let is_counted = model.likelihood().counting().is_some();
        if is_counted && model.likelihood().variance().is_learned() {
            model = with_likelihood(&model, model.likelihood().clone().with_known_variance(1.0))?;
            note("The replicates are Poisson counts, and the factor on their noise is held at 1.");
        }
        // Pinning a free level loses nothing only while inference shifts with it. A constraint ends that, and so do counts.
        if is_counted
            || model
                .components()
                .iter()
                .any(|one| one.constraint() != Constraint::None && one.transform().free() > 0)
        {
            if let Some(leading) = model.leading().starting_from_zero().filter(|_| !model.has_sources()) {
                model = Arc::new(model.with_leading(leading)?);
                note(
                    "Under x ≥ 0 a free level cannot be drawn from its flat prior, so this tests prior.start = \"zero\".",
                );
            } else if model.increment_count() == 0 {
                return Err(Refusal::NoTruthToDraw.into());
            } else {
                first_measurement = Some(model.clone());
                model = with_repeat(&model, model.data())?;
                note(
                    "Here a free level cannot be drawn from its flat prior. So each truth comes from the posterior, \
                     and is inferred from the data together with a simulated repeat of them.",
                );
            }
        }
        if model.likelihood().has_latent_readings() && model.free() > 0 {
            model = with_likelihood(&model, model.likelihood().clone().with_readout(None))?;
            note(
                "The replicates are neither clipped nor rounded: that depends on the level, which cannot be drawn from \
                 its flat prior. To test it too, state a prior with prior.start = \"zero\" and no background.",
            );
        }
        if problem.spec().noise.law == Some(NoiseLaw::Counts) && !is_counted {
            note("The replicates have Gaussian noise, with the variances that the actual counts gave.");
        }
        let truths = match &first_measurement {
            Some(first) => Sampler::posterior(first.clone(), Options::default())?,
            None => {
                Sampler::prior(if model.increment_count() == 0 { pinned(&model)? } else { model.clone() })?
            }
        };
        let inference = Inference::new(problem, model, settings)?;
        if inference.tested.stride > 1 {
            note(&format!("The envelopes are tested on one point in {}.", inference.tested.stride));
        }
        Ok(Self { seed: seed_or_random(settings.sampling.seed), inference, truths, first_measurement, notes })
    }

    /// Draws a truth and its data, samples their posterior, and compares.
    pub fn replicate(&self, index: u64) -> Result<Replicate> {
        self.run(index, |model, seed| self.inference.chains(model, seed), &|| Ok(()))
    }

    /// The verdict on these replicates, failed ones included. Fails if none succeeded.
    pub fn conclude(&self, replicates: &[Result<Replicate>]) -> Result<Calibration> {
        verdict::conclude(self.seed, &self.inference.tested, replicates, self.notes.clone())
    }

    /// As [`Self::conclude`], with a note if a stop left fewer replicates than were `wanted`.
    pub fn conclude_part(&self, replicates: &[Result<Replicate>], wanted: usize) -> Result<Calibration> {
        let mut calibration = self.conclude(replicates)?;
        if replicates.len() < wanted {
            let sentence = format!("Stopped after {} of {wanted} replicates.", replicates.len());
            calibration.findings.push(Finding::note(Topic::Replicates, sentence));
        }
        Ok(calibration)
    }

    pub(super) fn run<S: Source>(
        &self,
        index: u64,
        chains: impl FnOnce(Arc<Model>, u64) -> Result<Vec<S>>,
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<Replicate> {
        let Inference { tested, settings, .. } = &self.inference;
        let mut rng = stream(self.seed, index);
        for redrawn in 0..MOST_REDRAWS {
            go_on()?;
            if let Some((truth, model)) = self.simulate(&mut rng, go_on)? {
                let posterior = tested.sample(&mut chains(model, rng.random())?, settings, go_on)?;
                return tested.judge(&posterior, &truth, redrawn, &mut rng);
            }
        }
        Err(Failure::PriorTooWide.into())
    }

    /// A truth with its model, or `None` if floating point cannot hold its data.
    ///
    /// That choice looks at the data alone, so it leaves each posterior, and so the law of the ranks, as it was.
    fn simulate(
        &self,
        rng: &mut Stream,
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<Option<(State, Arc<Model>)>> {
        let model = self.first_measurement.as_ref().unwrap_or(&self.inference.model);
        let mut chain = self.truths.chain(rng.random(), 0, self.truths.default_warmup())?;
        let mut truth = loop {
            go_on()?;
            match chain.step() {
                Ok(Some(state)) => break state.clone(),
                Ok(None) => {}
                Err(gibbous_samplers::Error::Numerical(_)) => return Ok(None),
                Err(other) => return Err(other.into()),
            }
        };
        let mut clean = vec![0.0; model.data().len()];
        model.predict(&truth.signal, &truth.variances, &mut clean);
        let mut data = clean.clone();
        model.likelihood().simulate(&truth.variances.noise, &mut data, rng);

        let least_noise = model.likelihood().variance().estimate_given(0.0, 0.0).sqrt();
        // With no increments the data are all noise, whatever its size.
        let limit = if model.increment_count() == 0 {
            LARGEST_DATUM
        } else {
            LARGEST_DATUM.min(WIDEST_RANGE * least_noise)
        };
        let scales = model.likelihood().error_scales(1.0);
        if data.iter().zip(scales).any(|(datum, scale)| !datum.is_finite() || datum.abs() / scale > limit) {
            return Ok(None);
        }
        let model = match self.first_measurement {
            Some(_) => with_repeat(model, &data)?,
            None => self.inference.with_data(data)?,
        };
        truth.log_likelihood = model.likelihood().log_density(&truth.variances.noise, &clean);
        Ok(Some((truth, model)))
    }
}

/// Least squares has no prior, but like any free direction its coefficients may be pinned at 0.
fn pinned(model: &Model) -> Result<Arc<Model>> {
    let transform = Transform::Line(Line::new(model.unknowns(), 0, Start::Zero)?);
    let prior = Prior::Fixed(vec![f64::MIN_POSITIVE; model.unknowns()]);
    Ok(Arc::new(model.with_leading(model.leading().restated(transform, prior)?)?))
}

fn with_repeat(model: &Model, repeat: &[f64]) -> Result<Arc<Model>> {
    with_likelihood(model, model.likelihood().with_repeat(repeat).ok_or(Refusal::NoTruthToDraw)?)
}

fn with_likelihood(model: &Model, likelihood: Likelihood) -> Result<Arc<Model>> {
    Ok(Arc::new(model.with_likelihood(likelihood)?))
}
