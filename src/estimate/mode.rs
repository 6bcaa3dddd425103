//! Which mode a model has, and the way to it.

use gibbous_samplers::gaussian::{Gaussian, pilot};
use gibbous_samplers::model::{Hyperprior, Law, Model, Prior, Scale};
use gibbous_samplers::simd::dot;
use gibbous_samplers::{ConstrainedMode, Signal, Variances};

use super::descent::descend;
use super::held::{GoOn, HeldScales, PilotRun};
use super::objective::{Objective, Point, Unknown};
use super::penalty::Penalty;
use super::trace::Trace;
use super::{Method, l1};
use crate::error::{Failure, NoMode, Refusal};
use crate::{Error, Result};

/// The iteration has converged when no variance would change by more than this share.
pub(super) const TOLERANCE: f64 = 1e-7;

/// The signal and the variances at a mode.
pub(crate) struct Mode {
    pub method: Method,
    pub signal: Signal,
    pub variances: Variances,
    /// What θ (shared) or θ₀ (local) was held at, though the model leaves it unknown.
    pub held_theta: Option<HeldScales>,
    /// Whether σ² was held likewise.
    pub held_noise: bool,
    pub converged: bool,
    pub trace: Trace,
}

/// Whether some θ is unknown.
pub(crate) fn learns_theta(model: &Model) -> bool {
    model.components().iter().any(|component| component.prior().hyperprior().is_some())
}

/// Such a model takes its variances from draws, and not from an alternation.
pub(super) fn is_sum_of_features(model: &Model) -> bool {
    model.leading().features().is_some()
}

/// Whether the estimate comes from a short chain on the whole problem, and is no mode.
pub(super) fn is_from_draws(model: &Model) -> bool {
    is_sum_of_features(model) || model.leading().is_rectified()
}

/// Refuses a prior whose density is infinite where an increment is 0, or whose update is unknown.
pub(crate) fn require_mode(model: &Model) -> Result<()> {
    let (Prior::Local(hyperprior), false) = (model.leading().prior(), is_from_draws(model)) else {
        return Ok(());
    };
    let cause = match hyperprior.law {
        Law::Gamma { shape } if shape < 1.5 && shape != 1.0 => NoMode::Gamma { shape },
        Law::Horseshoe => NoMode::Horseshoe,
        Law::Custom(_) => NoMode::CustomLaw,
        _ => return Ok(()),
    };
    Err(Refusal::NoMode(cause).into())
}

impl Mode {
    /// `pilots` is asked only if draws are needed.
    pub fn of<'a>(
        model: &Model,
        gaussian: &mut dyn Gaussian,
        pilots: impl FnOnce() -> Result<&'a [PilotRun]>,
        go_on: GoOn,
    ) -> Result<Self> {
        match model.closed_form() {
            _ if model.leading().is_rectified() => Self::of_medians(model, gaussian, &pilots()?[0].draws),
            _ if !is_sum_of_features(model) && model.likelihood().has_latent_readings() => {
                let pilots = pilots()?;
                let held = || HeldScales::from_pilots(pilots, go_on);
                Self::find(model, gaussian, &pilots[0].readings, held, go_on)
            }
            _ if !is_sum_of_features(model) => {
                Self::find(model, gaussian, &[], || HeldScales::from_pilots(pilots()?, go_on), go_on)
            }
            Some(variances) => Self::given(Method::ClosedForm, model, gaussian, variances),
            None => Self::typical(model, gaussian, &pilots()?[0].draws, go_on),
        }
    }

    /// `held` is asked at most once, and only if a scale must be held. `go_on` is asked at each iteration.
    /// Any `readings` stand for the data.
    pub(super) fn find(
        model: &Model,
        gaussian: &mut dyn Gaussian,
        readings: &[f64],
        held: impl FnOnce() -> Result<HeldScales>,
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        require_mode(model)?;
        let holds_theta = match model.leading().prior() {
            Prior::Fixed(_) => false,
            Prior::Shared(Hyperprior {
                law: Law::Horseshoe | Law::LogNormal { .. } | Law::Custom(_),
                ..
            }) => true,
            prior => prior.learns_scale(),
        };
        if holds_theta {
            let held = held()?;
            let mode =
                Self::holding(model, gaussian, readings, Some(held.theta), Some(held.noise_variance), go_on)?;
            return Ok(Self { held_theta: Some(held), ..mode });
        }
        // Mean readings scatter less than the noise.
        if !readings.is_empty() {
            return Self::holding(model, gaussian, readings, None, Some(held()?.noise_variance), go_on);
        }
        let mode = Self::holding(model, gaussian, readings, None, None, go_on)?;
        // Where x can fit every datum, σ² may collapse onto the floor that its hyperprior sets.
        let collapsed =
            noise_penalty(model).is_some_and(|noise| noise.is_at_floor(mode.signal.squared_residual));
        if collapsed && mode.method != Method::LeastSquares {
            return Self::holding(model, gaussian, readings, None, Some(held()?.noise_variance), go_on);
        }
        Ok(mode)
    }

    fn holding(
        model: &Model,
        gaussian: &mut dyn Gaussian,
        readings: &[f64],
        theta: Option<f64>,
        noise_variance: Option<f64>,
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let mut start = match theta.zip(noise_variance) {
            Some((theta, noise)) if model.leading().prior().is_shared() => {
                Variances::uniform(model, theta, noise)
            }
            _ => pilot(model, gaussian)?,
        };
        start.noise.variance = noise_variance.unwrap_or(start.noise.variance);
        start.noise.readings = readings.to_vec();
        let mut point = Point::new(start, Signal::zeros(model));
        let outliers = outlier_penalty(model)?;
        let noise = noise_penalty(model).filter(|_| noise_variance.is_none());
        let constrained = ConstrainedMode::of(model)?;
        let mut objective = Objective {
            model,
            gaussian,
            constrained,
            unknown: Unknown { outliers, noise, ..Unknown::default() },
        };
        let mut trace = Trace::default();
        let mut visit = |point: &Point| {
            trace.record(point);
            go_on()
        };
        let scale = |hyperprior: &Hyperprior| match hyperprior.scale {
            Scale::Known(scale) => scale,
            Scale::LogUniform { .. } => theta.expect("a learned scale is held"),
        };

        let (method, converged) = match model.leading().prior() {
            Prior::Fixed(theta) if theta.is_empty() && outliers.is_none() => {
                least_squares(&mut objective, &mut point).map(|()| (Method::LeastSquares, true))?
            }
            Prior::Shared(hyperprior) if theta.is_none() => {
                let penalty =
                    Penalty::of_law(&hyperprior.law, scale(hyperprior), model.leading().transform().count());
                objective.unknown.shared_theta = penalty;
                (Method::Alternation, shared(&mut objective, &mut point, &mut visit)?)
            }
            Prior::Local(hyperprior @ Hyperprior { law: Law::Gamma { shape: ..=1.5 }, .. }) => {
                (Method::L1, l1::descend(&mut objective, &mut point, scale(hyperprior), &mut visit)?)
            }
            Prior::Local(hyperprior) => {
                let penalty = Penalty::of_law(&hyperprior.law, scale(hyperprior), 1);
                if penalty.is_some_and(|penalty| !penalty.is_convex()) {
                    convex_start(&mut objective, &mut point, go_on)?;
                }
                objective.unknown.local_theta = penalty;
                (Method::Alternation, descend(&mut objective, &mut point, TOLERANCE, &mut visit)?)
            }
            _ if objective.unknown.is_empty() => {
                objective.evaluate(&mut point).map(|()| (Method::ClosedForm, true))?
            }
            _ => (Method::Alternation, descend(&mut objective, &mut point, TOLERANCE, &mut visit)?),
        };
        trace.finish(&point);
        let held_noise = noise_variance.is_some() && noise_penalty(model).is_some();
        let Point { signal, variances, .. } = point;
        Ok(Self { method, signal, variances, held_theta: None, held_noise, converged, trace })
    }
}

fn outlier_penalty(model: &Model) -> Result<Option<Penalty>> {
    let Some(mixture) = model.likelihood().mixture() else { return Ok(None) };
    let (shape, rate) = mixture.gamma_mixing().ok_or(Refusal::NoMode(NoMode::Likelihood))?;
    Ok(Some(Penalty::outlier(shape, rate)))
}

fn noise_penalty(model: &Model) -> Option<Penalty> {
    let (shape, scale) = model.likelihood().variance().inverse_gamma()?;
    Some(Penalty::inverse_gamma(shape, scale, model.likelihood().observed()))
}

/// One solve, and for an unknown σ² the classical `RSS / (m − n)`.
fn least_squares(objective: &mut Objective, point: &mut Point) -> Result<()> {
    let learns_noise = objective.unknown.noise.take().is_some();
    objective.evaluate(point)?;
    let (data, unknowns) = (objective.model.likelihood().observed(), objective.model.free());
    if learns_noise && data <= unknowns {
        return Err(Refusal::NoResidual { data, unknowns }.into());
    }
    if learns_noise {
        // An exact fit has no residual, and Γ needs a positive σ².
        let least = point.variances.noise.variance * f64::EPSILON.powi(2);
        point.variances.noise.variance =
            (point.signal.squared_residual / (data - unknowns) as f64).max(least);
    }
    Ok(())
}

/// Starts from the θ that best explains the data, and falls to the nearest fixed point if there is one.
fn shared(
    objective: &mut Objective,
    point: &mut Point,
    visit: &mut dyn FnMut(&Point) -> Result<()>,
) -> Result<bool> {
    let (penalty, start) =
        (objective.unknown.shared_theta.expect("a conjugate law"), point.variances.theta[0]);
    point.variances.theta.fill(start.min(penalty.log_bound().exp()));
    let collapse = || Error::from(Failure::ThetaCollapsed);
    let squares = |point: &Point| dot(&point.signal.increments, &point.signal.increments);
    let converged = descend(objective, point, TOLERANCE, &mut |point| {
        let collapsing = penalty.is_bottomless() && penalty.mode(squares(point)) <= 1e-12 * start;
        if collapsing { Err(collapse()) } else { visit(point) }
    })?;
    if penalty.is_at_floor(squares(point)) && point.variances.theta[0] < 0.01 * start {
        return Err(collapse());
    }
    Ok(converged)
}

/// Moves θ most of the way to a sparse solution of a convex problem, which shows where the jumps are.
fn convex_start(objective: &mut Objective, point: &mut Point, go_on: &dyn Fn() -> Result<()>) -> Result<()> {
    let unknown = objective.unknown;
    objective.unknown =
        Unknown { local_theta: Some(Penalty::gamma(point.variances.theta[0], 0.01)), noise: None, ..unknown };
    descend(objective, point, 0.01, &mut |_| go_on())?;
    objective.unknown = unknown;
    Ok(())
}
