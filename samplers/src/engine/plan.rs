//! What all the chains on one model share: where they start, and how they sweep.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::rivals;
use crate::error::Result;
use crate::gaussian::{Gaussian, pilot};
use crate::model::{Model, Signal, State, Variances};
use crate::moves::conjugate::{DrawSignal, given_signal};
use crate::moves::evidence::Collapsible;
use crate::moves::noise::MoveNoise;
use crate::moves::operator::MoveOperator;
use crate::moves::sweep::{AnySweep, Steps, Sweep};
use crate::moves::{Moves, listed};
use crate::stream::Stream;

/// The standard deviation with which `log σ²` is scattered at a chain's start.
const NOISE_SCATTER: f64 = 0.7;
/// The same for an operator's parameter, as a share of its range.
const OPERATOR_SCATTER: f64 = 0.05;
/// The chance in a sweep of proposing, with x integrated out, that white noise is correlated. Local variances can
/// take up a correlation, so that residuals never show it; other priors hardly can, and their sweeps are far cheaper.
const CORRELATION_BIRTHS: (f64, f64) = (1.0 / 16.0, 1.0 / 64.0);

pub(crate) struct Plan {
    /// The engine's workspace. Draws from the prior have none.
    pub gaussian: Option<Arc<dyn Gaussian>>,
    pub warmup: Warmup,
    /// The visibility threshold with which a chain begins, before warm-up learns it.
    pub threshold: f64,
    /// A chain's first state.
    pub start: Box<dyn Fn(&mut Stream) -> State + Send + Sync>,
    /// A fresh sweep, with its own workspace.
    pub sweep: Box<dyn Fn() -> Result<Box<dyn AnySweep>> + Send + Sync>,
    /// The plan for a model that differs only in its data and its variances, where that saves set-up.
    pub reuse: Option<Box<Reuse>>,
}

type Reuse = dyn Fn(&Arc<Model>) -> Result<Plan> + Send + Sync;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Warmup {
    /// The number of sweeps after which a chain has usually forgotten its start and finished tuning.
    pub sweeps: usize,
    /// Whether it may decide that each draw needs several sweeps.
    pub thins: bool,
}

impl Warmup {
    /// The textbook sweep is slow to forget its start, and is shown as it is.
    pub const TEXTBOOK: Self = Self { sweeps: 1000, thins: false };

    pub const fn thinning(sweeps: usize) -> Self {
        Self { sweeps, thins: true }
    }

    /// For a sweep along a line. Jumps take longer to find their places than a scale takes to settle.
    pub fn on_a_line(model: &Model, plain: bool) -> Self {
        const WITH_JUMPS: usize = 300;
        const WITHOUT_JUMPS: usize = 150;
        let sweeps = if model.leading().prior().is_local() { WITH_JUMPS } else { WITHOUT_JUMPS };
        if plain { Self::TEXTBOOK } else { Self::thinning(sweeps) }
    }
}

impl Plan {
    /// Chains that start dispersed about a rough fit, and make these `moves`.
    pub fn new<G: Gaussian + Clone + 'static>(
        model: &Arc<Model>,
        gaussian: Arc<G>,
        mut warmup: Warmup,
        moves: impl Fn(&Model, &G) -> Steps<G> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (prior, transform) = (model.leading().prior(), model.leading().transform());
        prior
            .require_seen(transform.rank().min(model.likelihood().observed().saturating_sub(model.free())))?;

        if model.closed_form().is_some() {
            warmup.sweeps = 0;
        }
        let mut workspace = G::clone(&gaussian);
        let pilot = pilot(model, &mut workspace)?;
        // The textbook sweep could not leave any of them within a trial.
        let rivals = if warmup == Warmup::TEXTBOOK {
            Vec::new()
        } else {
            rivals::find(model, &mut workspace, &pilot)?
        };
        let (of_start, of_sweep, shared): (_, _, Arc<dyn Gaussian>) =
            (model.clone(), model.clone(), gaussian.clone());
        let sweep =
            Arc::new(move || Sweep::of_steps(&of_sweep, G::clone(&gaussian), moves(&of_sweep, &gaussian)));
        let of_trials = sweep.clone();
        Ok(Self {
            gaussian: Some(shared.clone()),
            warmup,
            threshold: pilot.theta.first().copied().unwrap_or(1.0),
            start: Box::new(move |rng| {
                let mut starts: Vec<State> =
                    [&pilot].into_iter().chain(&rivals).map(|fit| dispersed(&of_start, fit, rng)).collect();
                if rivals.is_empty() {
                    starts.remove(0)
                } else {
                    rivals::choose(&of_start, &shared, starts, &*of_trials, rng)
                }
            }),
            sweep: Box::new(move || sweep()),
            reuse: None,
        })
    }

    /// The same, where the `moves` are followed by a step for each variance given x.
    pub fn with_conditionals<G: Gaussian + Clone + 'static>(
        model: &Arc<Model>,
        gaussian: Arc<G>,
        warmup: Warmup,
        moves: impl Fn(&Model, &G) -> Steps<G> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(model, gaussian, warmup, move |model, gaussian| {
            moves(model, gaussian).then(given_signal(model))
        })
    }

    /// The same, and then [`by_evidence`]. A `plain` sweep has the textbook's moves instead.
    pub fn collapsed<G: Collapsible + Clone>(
        model: &Arc<Model>,
        gaussian: Arc<G>,
        plain: bool,
        moves: impl Fn(&Model, &G) -> Steps<G> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(model, gaussian, Warmup::on_a_line(model, plain), move |model, gaussian| {
            let first = if plain { listed(Some(DrawSignal)).into() } else { moves(model, gaussian) };
            first.then(given_signal(model)).then(by_evidence(model, plain))
        })
    }

    pub fn reusable(self, reuse: impl Fn(&Arc<Model>) -> Result<Self> + Send + Sync + 'static) -> Self {
        Self { reuse: Some(Box::new(reuse)), ..self }
    }
}

/// The steps for the noise's correlation and the operator's parameters that integrate x out. Given x, a parameter
/// would hardly move, so even a `plain` sweep has those.
pub(crate) fn by_evidence<G: Collapsible>(model: &Model, plain: bool) -> Moves<G> {
    let births = if model.leading().prior().is_local() { CORRELATION_BIRTHS.0 } else { CORRELATION_BIRTHS.1 };
    let mut moves = listed(MoveNoise::if_correlated(model, births).filter(|_| !plain));
    moves.extend(listed(MoveOperator::new(model)));
    moves
}

pub(crate) fn disperse_operator(model: &Model, state: &mut State, rng: &mut Stream) {
    for (k, parameter) in model.operator_family().parameters().iter().enumerate() {
        let share =
            parameter.share(parameter.nominal) + OPERATOR_SCATTER * rng.sample::<f64, _>(StandardNormal);
        state.variances.operator.values_mut()[k] = parameter.at_share(share);
    }
}

fn dispersed(model: &Model, pilot: &Variances, rng: &mut Stream) -> State {
    let mut state = State::given(model, Signal::zeros(model), pilot.clone());
    if model.likelihood().variance().is_learned() {
        let variance = pilot.noise.variance * (NOISE_SCATTER * rng.sample::<f64, _>(StandardNormal)).exp();
        state.variances.noise.variance = variance.max(model.likelihood().variance().least());
    }
    for (index, component) in model.components().iter().enumerate() {
        let share = state.component_mut(model, index);
        component.prior().disperse(share.theta, share.theta_scale, rng);
    }
    // A truncated signal is started at the nominal operator.
    if model.binding_constraint().is_none() {
        disperse_operator(model, &mut state, rng);
    }
    state
}
