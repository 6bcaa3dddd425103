//! Point estimates: the MAP in closed form, by alternation, by least squares and by the lasso.

mod acceleration;
mod check;
mod descent;
mod held;
mod l1;
mod limits;
mod mode;
mod objective;
mod operator;
mod output;
mod penalty;
mod result;
mod sections;
mod support;
mod trace;
mod typical;

use std::cell::LazyCell;

use gibbous_samplers::ConstrainedMode;
use gibbous_samplers::model::{Autoregression, Model, Role};
use gibbous_samplers::{State, solver};

pub(crate) use held::PilotRun;
pub(crate) use mode::{Mode, learns_theta, require_mode};
pub use result::{Coefficient, Estimate, Iterate, Method};
pub(crate) use typical::event_counts;

use self::check::{check_draws, check_mode};
use self::held::HeldScales;
use self::support::Support;
use crate::Result;
use crate::error::Failure;
use crate::problem::Problem;
use crate::run::{Control, Observer, Settings, Stage, supervise};
use crate::text::significant;

const INTERVALS_NOTE: &str = "Each clipped or rounded reading is fixed at its mean in a short chain. The sd takes those \
                              as known; the limits, lower and upper, do not.";

/// The most probable x, with the envelope that the variances found with it imply.
///
/// Where θ is unknown, a short chain with a fixed seed gives what has no joint mode, such as a learned scale or
/// the events, and widens the limits; [`Estimate::notes`] says so. Fails where the prior has no mode, or a shared θ collapses.
pub fn map(problem: &Problem, observer: &dyn Observer) -> Result<Estimate> {
    map_within(problem, &Settings::default(), observer)
}

/// As [`map`], on `settings.threads`, and failing at `settings.time_limit`. No other setting counts.
pub fn map_within(problem: &Problem, settings: &Settings, observer: &dyn Observer) -> Result<Estimate> {
    problem.require_whole()?;
    supervise(settings, observer, |control| estimate(problem, control))
}

fn estimate(problem: &Problem, control: &Control) -> Result<Estimate> {
    require_mode(problem.model())?;
    ConstrainedMode::admit(problem.model())?;
    crate::run::require_room_to_solve(problem.model(), 1)?;
    control.go_on()?;
    if problem.model().operator_family().parameters().is_empty() {
        return estimate_given(problem, || PilotRun::all(problem, control), control);
    }
    // Learned jointly with x, a width would shrink until x were the data.
    control.begin(Stage::Mode, 0, 0);
    let draws = PilotRun::all(problem, control)?.swap_remove(0).draws;
    let centred = problem.centred_on(&draws)?;
    estimate_given(&centred, || Ok(vec![PilotRun::of(centred.model().clone(), draws)]), control)
}

/// At the nominal operator. `sample` is asked at most once, and only if draws are needed.
fn estimate_given(
    problem: &Problem,
    sample: impl FnOnce() -> Result<Vec<PilotRun>>,
    control: &Control,
) -> Result<Estimate> {
    let (model, layout) = (problem.model(), problem.layout());
    let learns_operator = !model.operator_family().parameters().is_empty();
    control.begin(Stage::Mode, 0, 0);
    let sampled = LazyCell::new(sample);
    let pilots = || sampled.as_deref().map_err(Clone::clone);
    // Jointly with x, a correlation has no useful mode.
    let holds_correlation = model.likelihood().learns_correlation() && !mode::is_sum_of_features(model);
    let model = &match holds_correlation {
        true => model.given_correlation(&PilotRun::noise(pilots()?).partials).into(),
        false => model.clone(),
    };
    let (mut gaussian, support) = match solver(model, None) {
        Ok(gaussian) => (gaussian, None),
        Err(refusal) => {
            let support = Support::of(model)?.ok_or(refusal)?;
            (solver(&support.model, None)?, Some(support))
        }
    };
    let solved = support.as_ref().map_or(&**model, |support| &support.model);
    let go_on = || control.go_on();
    let mut mode = Mode::of(solved, &mut *gaussian, pilots, &go_on)?;
    gaussian.condition(&mode.variances)?;
    let mut marginals = gaussian.marginals()?;
    if let Some(support) = &support {
        let iterates = mode.trace.iterates.iter_mut().map(|iterate| &mut iterate.x);
        iterates.chain([&mut mode.signal.x, &mut marginals.x]).for_each(|values| support.widen(values));
    }
    if !mode.signal.x.iter().chain(&marginals.x).all(|value| value.is_finite()) {
        return Err(Failure::EstimateNotFinite.into());
    }

    let user_theta =
        |theta: &[f64]| layout.increments.iter().map(|j| j.map_or(f64::NAN, |j| theta[j])).collect();
    let iterates = mode.trace.iterates.iter().map(|Iterate { iteration, x, theta }| Iterate {
        iteration: *iteration,
        x: layout.user_x(x).collect(),
        theta: user_theta(theta),
    });
    let coefficient = |((name, &map), variance): ((&String, &f64), &f64)| {
        let sd = variance.sqrt();
        Coefficient { name: name.clone(), map, sd, lower: map - 2.0 * sd, upper: map + 2.0 * sd }
    };
    let background = layout.background.iter().zip(&mode.signal.background).zip(&marginals.background);
    let (state, noise) =
        (State::given(model, mode.signal.clone(), mode.variances.clone()), &mode.variances.noise);
    let map: Vec<f64> = layout.user_x(&mode.signal.x).collect();
    let sd: Vec<f64> = layout.user_variances(&marginals.x).map(f64::sqrt).collect();
    let [lower, upper] = [-2.0, 2.0].map(|sds| map.iter().zip(&sd).map(|(map, sd)| map + sds * sd).collect());
    let (sd_relative_error, local) = (0.5 * marginals.relative_error, model.leading().prior().is_local());
    let mut estimate = Estimate {
        method: mode.method,
        map,
        sd,
        sd_relative_error,
        lower,
        upper,
        allows_for_theta: false,
        theta: user_theta(&mode.variances.theta),
        noise_variance: noise.variance,
        noise_correlation: (!noise.partials.is_empty())
            .then(|| Autoregression::autocorrelations(&noise.partials, 2)[1]),
        theta_scale: match mode.method {
            Method::TypicalVariances | Method::Medians => {
                Some(pilots()?[0].theta).filter(|_| model.leading().prior().learns_scale())
            }
            _ => mode.held_theta.map(|held| held.theta).filter(|_| local),
        },
        background: background.map(coefficient).collect(),
        operator: Vec::new(),
        fitted: fitted(problem, &state),
        iterates: iterates.collect(),
        converged: mode.converged,
        check: Default::default(),
        notes: match support {
            Some(_) => vec![support::NOTE.into()],
            None => notes(model, &mode, &state, sd_relative_error),
        },
        objective: std::mem::take(&mut mode.trace.objective),
    };
    if holds_correlation && estimate.noise_correlation.is_some() {
        estimate
            .notes
            .push("The noise's correlation is fixed at its posterior median in a short chain.".into());
    }
    let has_intervals = model.likelihood().has_latent_readings();
    if has_intervals {
        estimate.notes.push(INTERVALS_NOTE.into());
    }
    if learns_theta(model) || learns_operator {
        let widened = pilots().map(|pilots| estimate.widen(problem, pilots, &mode.signal.x, &marginals.x));
        go_on()?;
        estimate.allows_for_theta = widened.is_ok();
        estimate.notes.push(limits_note(mode.method, learns_theta(model), widened));
    } else if has_intervals || mode.method == Method::Medians {
        estimate.widen(problem, pilots()?, &mode.signal.x, &marginals.x);
    }
    if model.is_projected() || mode.method == Method::Medians {
        let bounds = vec![model.lower_bound(); model.unknowns()];
        estimate
            .lower
            .iter_mut()
            .zip(layout.user_x(&bounds))
            .for_each(|(lower, bound)| *lower = lower.max(bound));
    }
    estimate.check = match matches!(mode.method, Method::TypicalVariances | Method::Medians) || has_intervals
    {
        true => check_draws(problem, &*gaussian, &pilots()?[0].draws, &estimate),
        false => check_mode(problem, &mut *gaussian, &mode)?,
    };
    if learns_operator {
        estimate.describe_operator(problem, &pilots()?[0].draws);
    }
    Ok(estimate)
}

/// The prediction of the user's data, less any wild points.
fn fitted(problem: &Problem, state: &State) -> Vec<f64> {
    let model = problem.model();
    let mut fitted = vec![0.0; model.data().len()];
    model.operator().apply(&state.signal.x, &mut fitted);
    let backgrounds =
        (0..model.components().len()).filter(|&index| model.components()[index].role() == Role::Background);
    backgrounds.for_each(|index| state.add_term(model, index, &mut fitted));
    problem.layout().restore_data(&mut fitted);
    fitted
}

fn limits_note(method: Method, learns_theta: bool, widened: Result<()>) -> String {
    let known = match method {
        Method::L1 => "θ as known, and treats each zero as certain",
        Method::TypicalVariances | Method::Medians => "what the chain found as known",
        _ if learns_theta => "θ as known",
        _ => "the kernel as known",
    };
    match widened {
        Ok(()) => format!(
            "The sd takes {known}. The limits, lower and upper, do not: they are widened to hold the draws of a short \
             chain. `sample` gives surer ones."
        ),
        Err(cause) => format!(
            "The sd takes {known}, and so do the limits, which are too narrow. The chain that would widen them \
             failed: {cause}."
        ),
    }
}

fn notes(model: &Model, mode: &Mode, state: &State, sd_relative_error: f64) -> Vec<String> {
    let local = model.leading().prior().is_local();
    let mut notes = Vec::new();
    if mode.method == Method::TypicalVariances {
        let count = |(index, count): (usize, usize)| format!("{}: {count}", model.components()[index].name());
        let counts: Vec<String> = event_counts(model, state).map(count).collect();
        let events = match counts.is_empty() {
            true => String::new(),
            false => format!("its most probable events ({}) and ", counts.join(", ")),
        };
        notes.push(format!(
            "This model has no useful joint mode. The estimate is the exact mean given what a short chain found: \
             {events}its median variances."
        ));
    }
    if mode.method == Method::Medians {
        notes.push("The estimate is each pixel's median in a short chain, and the sd is that at its median variances.".into());
    }
    if let Some(HeldScales { theta, widening, .. }) = mode.held_theta {
        let name = if local { "hyperprior's scale θ₀" } else { "shared θ" };
        let (times, why) = match widening > 1.0 {
            true => (
                format!("{widening} times "),
                " At the median itself, the MAP lay further from the posterior mean.",
            ),
            false => Default::default(),
        };
        notes.push(format!(
            "The {name} is fixed at {}, {times}its posterior median in a short chain: learned jointly with x, it \
             would collapse to 0.{why}",
            significant(theta, 3)
        ));
    }
    if mode.held_noise {
        notes.push("The noise level is fixed at its posterior median in a short chain.".into());
    }
    if let Some(limit) = model.binding_constraint() {
        notes.push(format!(
            "The sd ignores the constraint {limit}. `sample` gives intervals that respect it."
        ));
    }
    if sd_relative_error > 0.0 {
        notes.push(format!(
            "Each sd is an estimate, with a standard error of {:.1}%.",
            100.0 * sd_relative_error
        ));
    }
    notes
}
