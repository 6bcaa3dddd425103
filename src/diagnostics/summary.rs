//! Everything that is reported of a set of draws.

use std::path::Path;

use gibbous_samplers::mixing::{Analyser, Statistics};
use rayon::prelude::*;
use serde::Serialize;

use super::chain_files::{ChainFiles, some_of};
use super::envelope::Envelope;
use super::events::search;
use super::scalars::{Series, judged_points, learned_scalars};
use super::scan::{Columns, scan};
use super::{Convergence, Events, Jumps};
use crate::data::FitsHeader;
use crate::problem::{Grid, Problem};
use crate::store::{Draws, Variable};
use crate::{Error, Result};

/// What a [`Summary`] can be asked to do otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SummarySettings {
    /// The probability that intervals and bands hold.
    pub level: f64,
    /// The least increment that counts as a jump. Left out, it follows from the signal and its uncertainty.
    pub jump_size: Option<f64>,
    /// Whether the draws are the prior's. Those pin the free points, which the verdict then leaves out.
    pub prior: bool,
}

impl Default for SummarySettings {
    fn default() -> Self {
        Self { level: 0.95, jump_size: None, prior: false }
    }
}

/// Estimates, intervals and diagnostics for x, the learned scalars and the derived figures.
///
/// `Display` gives a table to read, shortened if it is long.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub(crate) chains: usize,
    pub(crate) draws: usize,
    pub(crate) grid: Grid,
    pub(super) fits: Option<FitsHeader>,
    /// One for each point of the grid.
    pub x: Vec<Statistics>,
    pub envelope: Envelope,
    pub(crate) scalars: Vec<Scalar>,
    pub(crate) quantities: Vec<Scalar>,
    pub jumps: Option<Jumps>,
    events: Events,
    convergence: Convergence,
}

/// A named number, and the statistics of its draws.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scalar {
    pub name: String,
    #[serde(flatten)]
    pub statistics: Statistics,
}

impl Summary {
    /// With 95% intervals and bands.
    pub fn new(problem: &Problem, draws: &Draws) -> Result<Self> {
        Self::with(problem, draws, SummarySettings::default())
    }

    /// The name and the draws, chain after chain, of each of [`Self::figures`].
    pub fn figure_draws(problem: &Problem, draws: &Draws) -> Result<Vec<(String, Vec<f64>)>> {
        let all = learned_scalars(problem, draws)?.into_iter().chain(derived_figures(problem, draws)?);
        Ok(all.map(|series| (series.name, series.values)).collect())
    }

    /// It runs on the current thread pool, in memory that does not grow with the number of points times draws.
    pub fn with(problem: &Problem, draws: &Draws, settings: SummarySettings) -> Result<Self> {
        let layout = problem.layout();
        if draws.width(Variable::X) != layout.grid.points() {
            let (found, expected) = (draws.width(Variable::X), layout.grid.points());
            return Err(Error::argument(format!(
                "the draws have {found} points, but the problem has {expected}"
            )));
        }
        let (x, mut envelope) = scan(draws, settings.level)?;
        // The band may reach past the draws, but x cannot pass its bound.
        let bounds = vec![problem.model().lower_bound(); problem.model().unknowns()];
        let limits = envelope.simultaneous.lower.iter_mut().zip(layout.user_x(&bounds));
        limits.for_each(|(lower, bound)| *lower = lower.clamp(bound, f64::INFINITY));
        let analyse = |series: &[Series]| -> Vec<Scalar> {
            let of = |analyser: &mut Analyser, series: &Series| Scalar {
                name: series.name.clone(),
                statistics: analyser.statistics(&series.values, draws.chains(), settings.level),
            };
            series.par_iter().map_init(Analyser::default, of).collect()
        };
        let learned = learned_scalars(problem, draws)?;
        let scalars = analyse(&learned);
        let judged = learned.into_iter().zip(&scalars).filter_map(|(series, scalar)| {
            Some(Scalar { statistics: series.judged(&scalar.statistics, draws.chains())?, name: series.name })
        });
        let judged: Vec<_> = judged.collect();
        let point_name = |point: usize| match layout.grid {
            Grid::Named { .. } => layout.place(point),
            _ => format!("x[{}] (at {})", point + 1, layout.place(point)),
        };
        let free = if settings.prior { problem.model().leading().transform().free() } else { 0 };
        let pinned = layout.visible.iter().take_while(|&&index| index < free).count();
        let judged_x = judged_points(problem.model(), &x, draws.chains() * draws.draws());
        let median =
            |name: &str| scalars.iter().find(|scalar| scalar.name == name).map(|one| one.statistics.median);
        let parameters = problem.model().operator_family().parameters().iter();
        let centred = problem.centred(parameters.map(|one| median(&one.name).unwrap_or(one.nominal)))?;
        let (events, jumps) = search(&centred, draws, &x, settings)?;
        Ok(Self {
            chains: draws.chains(),
            draws: draws.draws(),
            grid: layout.grid.clone(),
            fits: layout.fits.clone(),
            quantities: analyse(&derived_figures(problem, draws)?),
            jumps,
            events,
            convergence: Convergence::new(
                &judged_x,
                pinned,
                &judged,
                draws.chains(),
                draws.draws(),
                point_name,
            ),
            x,
            envelope,
            scalars,
        })
    }

    /// Of chains in Stan's CSV files or in other wide tables, whose variables stand as the named points of x.
    ///
    /// Also returns notes on what was left out.
    pub fn of_files(paths: &[impl AsRef<Path> + Sync], level: f64) -> Result<(Self, Vec<String>)> {
        let mut files = ChainFiles::read(paths)?;
        let (x, envelope) = scan(&files, level)?;
        if let Some(point) = x.iter().position(|variable| variable.mean.is_nan()) {
            let name = &files.names[point];
            files
                .notes
                .push(format!("A variable with a gap, NaN or infinity has no figures; {name} is one."));
        }
        let (chains, draws) = (files.chains(), files.draws);
        let summary = Self {
            fits: None,
            chains,
            draws,
            convergence: verdict(&mut files, &x),
            grid: Grid::Named { names: files.names },
            x,
            envelope,
            scalars: Vec::new(),
            quantities: Vec::new(),
            jumps: None,
            events: Events::default(),
        };
        Ok((summary, files.notes))
    }

    /// The verdict on x and the learned scalars.
    pub fn convergence(&self) -> Convergence {
        self.convergence.clone()
    }

    /// The jumps, kinks, spikes and outliers of a line: the rows of `events.csv`.
    pub fn events(&self) -> &Events {
        &self.events
    }

    /// A learned scalar or a derived figure.
    pub fn scalar(&self, name: &str) -> Option<&Statistics> {
        self.figures().find(|scalar| scalar.name == name).map(|scalar| &scalar.statistics)
    }

    /// The learned scalars, then the derived figures.
    pub fn figures(&self) -> impl Iterator<Item = &Scalar> {
        self.scalars.iter().chain(&self.quantities)
    }

    pub fn chains(&self) -> usize {
        self.chains
    }

    /// The draws in each chain.
    pub fn draws(&self) -> usize {
        self.draws
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The noise's learned figures, each component's learned scale or shared variance, and a flat background's terms.
    pub fn scalars(&self) -> &[Scalar] {
        &self.scalars
    }

    /// The problem's derived figures.
    pub fn quantities(&self) -> &[Scalar] {
        &self.quantities
    }
}

/// The verdict on other samplers' chains. They may hold discrete variables, constants and the sampler's own figures.
fn verdict(files: &mut ChainFiles, x: &[Statistics]) -> Convergence {
    let of_sampler = files.sampler_figures();
    let constant = |point: usize| x[point].sd <= 4.0 * f64::EPSILON * x[point].mean.abs();
    let (mut judged, mut unjudged): (Vec<_>, Vec<_>) =
        (0..x.len()).partition(|&point| !of_sampler[point] && !constant(point));
    // If nothing moves, the sampler is stuck.
    if judged.is_empty() {
        std::mem::swap(&mut judged, &mut unjudged);
    }
    for (reason, wanted) in [("constant", false), ("the sampler's own", true)] {
        let points = unjudged.iter().filter(|&&point| of_sampler[point] == wanted);
        let names = some_of(&points.map(|&point| &files.names[point]).collect::<Vec<_>>());
        files.notes.extend(names.map(|names| format!("Left out of the verdict as {reason}: {names}.")));
    }
    // A variable that often takes its greatest value, as an indicator does, has no upper tail.
    let judge = |&point: &usize| Statistics { ess_tail: x[point].ess_tail.or(x[point].ess_bulk), ..x[point] };
    let statistics: Vec<_> = judged.iter().map(judge).collect();
    let name = |k: usize| files.names[judged[k]].clone();
    let mut verdict = Convergence::new(&statistics, 0, &[], files.chains(), files.draws, name);
    verdict.slowest.iter_mut().for_each(|k| *k = judged[*k]);
    verdict
}

fn derived_figures(problem: &Problem, draws: &Draws) -> Result<Vec<Series>> {
    let quantities = problem.quantities();
    if quantities.is_empty() {
        return Ok(Vec::new());
    }
    let of_chain = |chain: usize| {
        let mut values = Vec::with_capacity(draws.draws() * quantities.len());
        draws.for_each_in(chain, &[Variable::X], 1, |draw| {
            values.extend(quantities.iter().map(|quantity| quantity.evaluate(draw.x)));
        })?;
        Ok(values)
    };
    let values = (0..draws.chains()).into_par_iter().map(of_chain).collect::<Result<Vec<_>>>()?.concat();
    let column = |k: usize| values.iter().skip(k).step_by(quantities.len()).copied().collect();
    Ok(quantities.iter().enumerate().map(|(k, quantity)| Series::new(&quantity.name, column(k))).collect())
}
