//! Sets a model up once, and starts chains on it.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::chain::Progress;
use crate::gaussian::{Gaussian, Prepared, pilot};
use crate::model::{Hyperprior, Increments, Law, Model, Prior};
use crate::moves::AnySweep;
use crate::sweeps::{Plan, prior_sweep, require_proper_lattice_prior};
use crate::{Chain, Engine, Error, Result, Signal, State, Stream, Variances, nonnegative, stream};

/// Choices that change how the posterior is sampled, and never what it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Run the textbook sweep alone: `x | θ`, then `θ | x`.
    pub plain: bool,
    /// Left out, the engine is chosen from the problem's structure.
    pub engine: Option<Engine>,
}

/// The set-up that all chains on one model share.
pub struct Sampler {
    model: Arc<Model>,
    /// Absent for draws from the prior.
    posterior: Option<Posterior>,
}

struct Posterior {
    options: Options,
    prepared: Prepared,
    plan: Plan,
    /// Chains start dispersed about these.
    pilot: Variances,
}

impl Sampler {
    /// Checks the model, and does the work that does not depend on the variances.
    pub fn posterior(model: Arc<Model>, options: Options) -> Result<Self> {
        nonnegative::require_short_signal(&model)?;
        let prepared = Prepared::new(&model, options.engine)?;
        Self::from_prepared(model, options, prepared, None)
    }

    /// Draws x, θ and σ² from the prior, with any direction that has a flat prior pinned at 0.
    pub fn prior(model: Arc<Model>) -> Result<Self> {
        model.validate()?;
        let sampler = Self { model, posterior: None };
        // A prior that cannot be drawn from is refused here, before anything is written.
        sampler.chain(0, 0, 0)?.step()?;
        Ok(sampler)
    }

    /// The posterior of another model, reusing the set-up if only the data and the variances differ.
    pub fn with_data(&self, model: Arc<Model>) -> Result<Self> {
        let Some(Posterior { options, prepared, plan, .. }) = &self.posterior else {
            return Self::posterior(model, Options::default());
        };
        let (old, new) = (&*self.model, &*model);
        let same_design = Arc::ptr_eq(&old.operator, &new.operator)
            && std::mem::discriminant(&old.prior) == std::mem::discriminant(&new.prior)
            && (&old.noise.weights, old.noise.degrees_of_freedom)
                == (&new.noise.weights, new.noise.degrees_of_freedom)
            && (&old.increments, &old.background, old.nonnegative)
                == (&new.increments, &new.background, new.nonnegative);
        if !same_design {
            return Self::posterior(model, *options);
        }
        model.validate()?;
        let prepared = prepared.with_data(&model)?;
        Self::from_prepared(model, *options, prepared, Some(plan))
    }

    fn from_prepared(
        model: Arc<Model>,
        options: Options,
        prepared: Prepared,
        earlier: Option<&Plan>,
    ) -> Result<Self> {
        require_proper_flat_law(&model, &prepared)?;
        require_proper_lattice_prior(&model)?;
        let plan = if options.plain && !(model.nonnegative && prepared.engine() == Engine::Iterative) {
            Plan::Plain
        } else {
            Plan::new(&model, &prepared, earlier)?
        };
        let pilot = pilot(&model, &mut *prepared.gaussian().fork())?;
        Ok(Self { model, posterior: Some(Posterior { options, prepared, plan, pilot }) })
    }

    /// The engine in use; none for draws from the prior.
    pub fn engine(&self) -> Option<Engine> {
        self.posterior.as_ref().map(|posterior| posterior.prepared.engine())
    }

    /// A workspace of the engine in use; none for draws from the prior.
    pub fn gaussian(&self) -> Option<Box<dyn Gaussian>> {
        self.posterior.as_ref().map(|posterior| posterior.prepared.gaussian().fork())
    }

    /// The number of sweeps after which a chain has usually forgotten its start and finished tuning.
    pub fn default_warmup(&self) -> usize {
        let model = &*self.model;
        let Some(posterior) = &self.posterior else {
            return match (&model.increments, &model.prior) {
                (Increments::Lattice(_), Prior::Local(_)) => 50,
                _ => 0,
            };
        };
        let gaussian = !model.nonnegative && model.noise.degrees_of_freedom.is_none();
        match (&model.prior, &posterior.plan) {
            (Prior::Fixed(_), _) if gaussian && !model.noise.variance.is_learned() => 0,
            (_, Plan::Batches(_)) => 64,
            (_, Plan::Plain) => 1000,
            _ if self.engine() == Some(Engine::Spectral) => 30,
            (_, Plan::Image(_)) => 100,
            (Prior::Local(_), _) => 300,
            _ => 150,
        }
    }

    /// Chain number `index`, from a dispersed start. It tunes itself in its first `warmup` sweeps.
    pub fn chain(&self, seed: u64, index: u64, warmup: usize) -> Result<Chain> {
        let (model, mut rng) = (&self.model, stream(seed, index));
        let mut variances = Variances::uniform(model, 1.0, 1.0);
        if let Prior::Fixed(theta) = &model.prior {
            variances.theta.clone_from(theta);
        }
        let mut state =
            State { signal: Signal::zeros(model), variances, theta_scale: 1.0, log_likelihood: 0.0 };
        let (mut knee, mut paced) = (1.0, false);
        if let Some(posterior) = &self.posterior {
            disperse(model, &posterior.pilot, &mut state, &mut rng);
            knee = posterior.pilot.theta.first().copied().unwrap_or(1.0);
            paced = !matches!(posterior.plan, Plan::Plain | Plan::Batches(_));
        }
        Ok(Chain::new(model.clone(), self.sweep()?, rng, Progress::new(state, knee, warmup, paced)))
    }

    /// Continues from [`Chain::checkpoint`], exactly as the chain would have.
    pub fn restore(&self, checkpoint: &[u8]) -> Result<Chain> {
        Chain::restore(self.model.clone(), self.sweep()?, checkpoint)
    }

    fn sweep(&self) -> Result<Box<dyn AnySweep>> {
        match &self.posterior {
            Some(posterior) => Ok(posterior.plan.sweep(&self.model, &posterior.prepared)),
            None => prior_sweep(&self.model),
        }
    }
}

/// Scatters the unknown variances widely about the pilot's, so that R-hat can expose a chain that is stuck.
fn disperse(model: &Model, pilot: &Variances, state: &mut State, rng: &mut Stream) {
    let mut scatter = |log_sd: f64| (log_sd * rng.sample::<f64, _>(StandardNormal)).exp();
    state.variances.assign(pilot);
    if model.noise.variance.is_learned() {
        state.variances.noise_variance *= scatter(0.7);
    }
    let Some(Hyperprior { law, scale }) = model.prior.hyperprior() else { return };
    let mut typical = pilot.theta[0] * scatter(1.5);
    if let Prior::Local(_) = model.prior {
        state.variances.theta.fill_with(|| typical * scatter(1.5));
        state.theta_scale = scale.nearest(typical * scatter(1.0) / 30.0);
        return;
    }
    state.theta_scale = scale.nearest(typical);
    if let Law::Flat { bound: Some(bound) } = law {
        typical = typical.min(bound * state.theta_scale / (1.0 + scatter(1.0)));
    }
    state.variances.theta.fill(typical);
}

/// Under a flat law the evidence must fall faster than 1/θ, and each direction that the data see gives `θ^(−½)`.
fn require_proper_flat_law(model: &Model, prepared: &Prepared) -> Result<()> {
    if !matches!(model.prior.hyperprior(), Some(Hyperprior { law: Law::Flat { bound: None }, .. })) {
        return Ok(());
    }
    let seen = match prepared {
        Prepared::Dense(dense) => {
            dense.design.loadings.matrix.row_iter().filter(|row| row.amax() > 0.0).count()
        }
        _ => model.increments.rank().min(model.noise.observed().saturating_sub(model.free())),
    };
    if seen >= 3 {
        return Ok(());
    }
    Err(Error::Improper(format!(
        "a flat hyperprior needs data that see at least 3 directions of the increments, and these see {seen}; \
         give prior.hyperprior a bound or another law"
    )))
}
