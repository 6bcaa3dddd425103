//! Every test of a run, with those that need the Gaussian engine.

mod gamma;
mod influence;

use gibbous_samplers::gaussian::Gaussian;
use gibbous_samplers::mixing::median;
use gibbous_samplers::solver;

use gibbous_samplers::{Signal, State, Variances};
use rayon::prelude::*;

use self::gamma::{Conditional, Tally};
use crate::checks::{Check, PlugIn, TWO_SDS, TruthInside, few};
use crate::credibility::sensitivity::coverage;
use crate::credibility::{Finding, Outcome, Topic};
use crate::diagnostics::Summary;
use crate::estimate::{Mode, PilotRun, learns_theta, require_mode};
use crate::problem::Problem;
use crate::store::Variable;
use crate::{Fit, Result};

/// Where θ is unknown each draw compared costs a Γ of its own, so their number falls as the problem grows.
const COMPARED_VALUES: usize = 300_000;
const LEAST_COMPARED: usize = 8;

/// The tests of the model against the data, on a few draws. They are those of [`check`], and decide [`Fit::passed`].
pub fn quick_check(fit: &Fit) -> Result<Check> {
    fit.quick_check().cloned()
}

/// Tests a posterior's draws against the closed form, its prior against its data, and its residuals.
///
/// If the sampler and the model are both right, it fails with a chance of at most 1%.
pub fn check(fit: &Fit) -> Result<Check> {
    let (problem, model) = (&fit.problem, fit.problem.model());
    let known = model.closed_form();
    let wanted = if known.is_some() {
        few(model)
    } else {
        (COMPARED_VALUES / model.unknowns()).clamp(LEAST_COMPARED, 2000)
    };
    crate::run::require_room_to_solve(model, 1)?;
    let states = fit.states(wanted)?;
    let summary = fit.summary()?;
    let mut gaussian = solver(model, None)?;
    let mut check = fit.quick_check_on(|| Some(gaussian.fork()))?.clone();
    match &known {
        Some(variances) => with_known_variances(fit, &mut *gaussian, variances, &mut check)?,
        None => with_unknown_variances(fit, &mut *gaussian, &states, &mut check)?,
    }

    let convergence = summary.convergence();
    let outcome = if convergence.converged { Outcome::Passed } else { Outcome::Failed };
    check
        .findings
        .insert(0, Finding { outcome, ..Finding::note(Topic::Convergence, convergence.to_string()) });
    if model.increment_count() > 0 {
        let some: Vec<&State> = states
            .iter()
            .step_by(states.len().div_ceil(if known.is_some() { 1 } else { few(model) }))
            .collect();
        let (influence, finding) = influence::examine(problem, &mut *gaussian, &some)?;
        check.influence = Some(influence);
        check.findings.push(finding);
    }
    if let Some(log_evidence) = check.log_evidence {
        let sentence = format!(
            "The log evidence is {log_evidence:.3}. Of two priors that leave the same directions free, the data favour \
             the one with more."
        );
        check.findings.push(Finding::note(Topic::Evidence, sentence));
    }
    if let Some(truth) = problem.truth() {
        compare_truth(problem, summary, truth, known.as_ref(), &mut check)?;
    }
    Ok(check.concluded())
}

fn with_known_variances(
    fit: &Fit,
    gaussian: &mut dyn Gaussian,
    variances: &Variances,
    check: &mut Check,
) -> Result<()> {
    let problem = &fit.problem;
    let conditional = conditional(problem, gaussian, variances, &mut Signal::zeros(problem.model()))?;
    let mut tally = Tally::new(conditional.mean.len());
    for chain in 0..fit.draws.chains() {
        fit.draws
            .for_each_in(chain, &[Variable::X], 1, |draw| tally.add(draw.x.iter().copied(), &conditional))?;
    }
    let (comparison, finding) = tally.finish(problem.layout(), true);
    check.gamma = Some(comparison);
    check.findings.insert(0, finding);
    Ok(())
}

fn with_unknown_variances(
    fit: &Fit,
    gaussian: &mut dyn Gaussian,
    states: &[State],
    check: &mut Check,
) -> Result<()> {
    let (problem, model) = (&fit.problem, fit.problem.model());
    if let Some(limit) = model.binding_constraint() {
        let sentence = format!(
            "The draws were not compared with Γ, because under {limit} the posterior has no closed form. `calibrate` \
             tests the sampler."
        );
        check.findings.insert(0, Finding::note(Topic::Gamma, sentence));
        return Ok(());
    }

    // An engine with no evidence is an iterative one, whose Γ takes a hundred solves or more.
    gaussian.condition(&states[0].variances)?;
    let affordable =
        if gaussian.evidence().is_some() { states.len() } else { few(model).max(LEAST_COMPARED / 2) };
    let compared: Vec<&State> = states.iter().step_by((states.len() / affordable).max(1)).collect();
    let share = compared.len().div_ceil(rayon::current_num_threads());
    let shared: &dyn Gaussian = gaussian;
    let conditionals = compared.par_chunks(share).map(|states| {
        let mut gaussian = shared.fork();
        let of = |state: &&State| {
            conditional(problem, &mut *gaussian, &state.variances, &mut Signal::zeros(model))
        };
        states.iter().map(of).collect::<Result<Vec<_>>>()
    });
    let mut tally = Tally::new(problem.layout().visible.len());
    for (state, conditional) in
        compared.iter().zip(conditionals.collect::<Result<Vec<_>>>()?.iter().flatten())
    {
        let mut unprojected = state.signal.clone();
        if model.is_projected() {
            model.sum_components(&mut unprojected, &state.variances.marks);
        }
        tally.add(problem.layout().user_x(&unprojected.x), conditional);
    }
    let (comparison, finding) = tally.finish(problem.layout(), false);
    check.gamma = Some(comparison);
    check.findings.insert(0, finding);

    if learns_theta(model) && !model.is_projected() {
        let (plug_in, sentence) = match plug_in(fit, gaussian, states.to_vec()) {
            Ok((plug_in, sentence)) => (Some(plug_in), sentence),
            Err(_) if require_mode(model).is_err() => {
                (None, "This prior has no MAP θ, and so no envelope at it.".into())
            }
            Err(cause) => (None, format!("There is no envelope at the MAP θ to compare with: {cause}.")),
        };
        check.plug_in = plug_in;
        check.findings.insert(1, Finding::note(Topic::PlugIn, sentence));
    }
    Ok(())
}

fn conditional(
    problem: &Problem,
    gaussian: &mut dyn Gaussian,
    variances: &Variances,
    mean: &mut Signal,
) -> Result<Conditional> {
    gaussian.condition(variances)?;
    gaussian.mean(mean)?;
    let marginals = gaussian.marginals()?;
    Ok(Conditional {
        mean: problem.layout().user_x(&mean.x).collect(),
        variance: problem.layout().user_variances(&marginals.x).collect(),
        relative_error: marginals.relative_error,
    })
}

/// The envelope at the MAP θ, and a sentence on how it compares with a few of the draws.
pub(crate) fn plug_in_envelope(fit: &Fit, gaussian: &mut dyn Gaussian) -> Result<(PlugIn, String)> {
    plug_in(fit, gaussian, fit.states(few(fit.problem.model()))?)
}

fn plug_in(fit: &Fit, gaussian: &mut dyn Gaussian, states: Vec<State>) -> Result<(PlugIn, String)> {
    let centred = fit.problem.centred_on(&states)?;
    let (model, layout) = (centred.model(), centred.layout());
    let pilots = [PilotRun::of(model.clone(), states)];
    let states = &pilots[0].draws;
    let mut mode = Mode::of(model, gaussian, || Ok(&pilots[..]), &|| Ok(()))?;
    let Conditional { mean: map, variance, .. } =
        conditional(&fit.problem, gaussian, &mode.variances, &mut mode.signal)?;
    let sd: Vec<f64> = variance.into_iter().map(f64::sqrt).collect();
    let inside = |state: &State| {
        layout
            .user_x(&state.signal.x)
            .zip(map.iter().zip(&sd))
            .filter(|(x, (map, sd))| (x - *map).abs() <= 2.0 * *sd)
            .count()
    };
    let inside = states.iter().map(inside).sum::<usize>() as f64 / (states.len() * map.len()) as f64;
    let ratios: Vec<f64> =
        fit.summary()?.x.iter().zip(&sd).map(|(posterior, sd)| posterior.sd / sd).collect();
    let (worst, &largest_ratio) =
        ratios.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).expect("there are points");
    let median_ratio = median(ratios.iter().copied());
    let verdict = if inside < TWO_SDS - 0.02 { "is too narrow" } else { "is about as wide as it should be" };
    let sentence = format!(
        "The envelope at the MAP θ {verdict}: it holds {:.0}% of the posterior, and claims 95%. The posterior's sd is \
         {median_ratio:.2} times its own at a typical point, and {largest_ratio:.1} times at {}.",
        100.0 * inside,
        layout.place(worst)
    );
    Ok((PlugIn { map, sd, median_ratio, largest_ratio, inside }, sentence))
}

fn compare_truth(
    problem: &Problem,
    summary: &Summary,
    truth: &[f64],
    known: Option<&Variances>,
    check: &mut Check,
) -> Result<()> {
    let exact = check.gamma.as_ref().filter(|_| known.is_some());
    let holds = |&(j, &value): &(usize, &f64)| match exact {
        Some(gamma) => (value - gamma.mean[j]).abs() <= 2.0 * gamma.sd[j],
        None => summary.envelope.pointwise.holds_at(j, value),
    };
    let (points, inside) = (truth.len(), truth.iter().enumerate().filter(holds).count());
    let inside_band = summary.envelope.simultaneous.holds(truth);
    let coverage = known.map_or(Ok(None), |variances| coverage(problem, variances, truth))?;
    let mean_coverage = coverage.as_ref().map(|coverage| coverage.iter().sum::<f64>() / points as f64);
    let sentence = format!(
        "The pointwise envelope holds the truth at {inside} of {points} points{}. The simultaneous band {}.",
        mean_coverage.map_or(String::new(), |mean| format!(" ({:.1}% over repeated noise)", 100.0 * mean)),
        if inside_band { "holds all of it" } else { "misses some of it" }
    );
    check.truth = Some(TruthInside { points, inside, inside_band, coverage, mean_coverage });
    check.findings.push(Finding::note(Topic::Truth, sentence));
    Ok(())
}
