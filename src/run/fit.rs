//! The result of sampling.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gibbous_samplers::gaussian::Gaussian;
use gibbous_samplers::{State, solver, stream};
use rayon::prelude::*;

use super::{Distribution, Record, Verdict, require_room_to_solve};
use crate::checks::{self, Check};
use crate::data::{require_no_source, require_vacant};
use crate::diagnostics::{Fitted, Summary, SummarySettings};
use crate::error::{Failure, Refusal};
use crate::outputs::REPORT;
use crate::problem::{Problem, Supplied};
use crate::store::{Draws, Folder, Selection};
use crate::{Error, Result};

/// A problem with draws from its posterior, or from its prior.
#[derive(Clone)]
pub struct Fit {
    pub problem: Problem,
    pub(crate) draws: Draws,
    pub(crate) record: Record,
    pub(crate) folder: Option<PathBuf>,
    /// The same, whatever the working directory has become.
    absolute_folder: Option<PathBuf>,
    summary: OnceLock<Summary>,
    fitted: OnceLock<Fitted>,
    quick_check: OnceLock<Check>,
}

/// Opens a stored run, finished or not, after checking that its files are as they were written.
pub fn load(folder: impl AsRef<Path>) -> Result<Fit> {
    load_with(folder, &Supplied::default())
}

/// As [`load`], for a run that was made with an operator or a hyperprior of your own.
///
/// Without them, such a run gives its draws and their summary, and refuses what needs its model.
pub fn load_with(folder: impl AsRef<Path>, supplied: &Supplied) -> Result<Fit> {
    let folder = folder.as_ref();
    let record = Record::read(folder)?;
    record.inputs.iter().try_for_each(|(name, fingerprint)| fingerprint.verify(&folder.join(name)))?;
    let problem = Problem::open_format(folder, record.format_version == 1, supplied)?;
    let schema = Selection::new(&problem, record.keep_theta).schema;
    let draws = Draws::open(folder, &schema, record.chains, record.finished().then_some(record.draws))?;
    if !Record::read(folder)?.is_same_run(&record) {
        return Err(Error::failed_at(folder, "another run replaced this one while it was being opened"));
    }
    let mut fit = Fit::new(problem, draws, record);
    fit.stored_in(folder).map(|()| fit)
}

impl Fit {
    /// Puts a fit together from its pieces, as after sending them to another process.
    pub fn new(problem: Problem, draws: Draws, record: Record) -> Self {
        Self {
            problem,
            draws,
            record,
            folder: None,
            absolute_folder: None,
            summary: OnceLock::new(),
            fitted: OnceLock::new(),
            quick_check: OnceLock::new(),
        }
    }

    pub(crate) fn stored_in(&mut self, folder: &Path) -> Result<()> {
        let absolute = std::path::absolute(Path::new(".").join(folder));
        self.absolute_folder = Some(absolute.map_err(|cause| Error::failed_at(folder, cause))?);
        self.folder = Some(folder.to_owned());
        Ok(())
    }

    /// The run's folder: as the user named it, unless that name now leads elsewhere.
    pub(crate) fn location(&self) -> Option<&Path> {
        let given = self.folder.as_deref()?;
        let moved = |absolute: &&Path| std::path::absolute(given).ok().as_deref() != Some(absolute);
        Some(self.absolute_folder.as_deref().filter(moved).unwrap_or(given))
    }

    /// Means, quantiles, bands and diagnostics. They are computed once, when first asked for.
    pub fn summary(&self) -> Result<&Summary> {
        if let Some(summary) = self.summary.get() {
            return Ok(summary);
        }
        if !self.record.finished() && self.draws.draws() == 0 {
            return Err(Refusal::NothingToSummarise { folder: self.location().map(Path::to_owned) }.into());
        }
        let settings = SummarySettings { prior: self.is_prior(), ..Default::default() };
        let summary = Summary::with(&self.problem, &self.draws, settings)?;
        Ok(self.summary.get_or_init(|| summary))
    }

    /// The fit to each datum and each part of the model, with intervals. They are computed once, when first asked for.
    pub fn fitted(&self) -> Result<&Fitted> {
        if let Some(fitted) = self.fitted.get() {
            return Ok(fitted);
        }
        let fitted = Fitted::new(&self.problem, &self.draws, self.summary()?)?;
        Ok(self.fitted.get_or_init(|| fitted))
    }

    /// Writes the tables of results. Draws from a prior fit nothing.
    pub(crate) fn write_tables(&self, folder: &Path) -> Result<()> {
        self.summary()?.write_files(folder)?;
        if self.is_prior() { Ok(()) } else { self.fitted()?.write_files(folder) }
    }

    /// Whether the run converged and passes the quick checks. It is `None` for draws of a prior, and for an
    /// unfinished run.
    pub fn passed(&self) -> Result<Option<bool>> {
        Ok(match self.record.verdict {
            _ if self.is_prior() => None,
            Verdict::Unfinished | Verdict::Independent => None,
            Verdict::NotConverged => Some(false),
            Verdict::Converged if self.record.passed.is_some() => self.record.passed,
            Verdict::Converged => Some(self.quick_check()?.passed),
        })
    }

    /// The tests of the model against the data, on a few draws. They are made once, when first asked for, and
    /// every verdict on the run comes from them.
    pub(crate) fn quick_check(&self) -> Result<&Check> {
        self.quick_check_on(|| None)
    }

    /// The same, where `engine` may give one that is set up already.
    pub(crate) fn quick_check_on(
        &self,
        engine: impl FnOnce() -> Option<Box<dyn Gaussian>>,
    ) -> Result<&Check> {
        if let Some(check) = self.quick_check.get() {
            return Ok(check);
        }
        let model = self.problem.model();
        let states = self.states(checks::few(model))?;
        let set_up = || require_room_to_solve(model, 1).and_then(|()| Ok(solver(model, None)?));
        let (summary, engine) = (self.summary()?, || engine().map_or_else(set_up, Ok));
        let mut check = Check::quick(&self.problem, &states, &summary.envelope.pointwise, engine);
        check.findings.extend(checks::learned::examine(&self.problem, &states, |_, parameter| {
            summary.scalar(&parameter.name).map(|found| [found.lower, found.upper])
        }));
        Ok(self.quick_check.get_or_init(|| check))
    }

    /// At least `count` draws to check, if there are that many, spread evenly over the chains. Latent variances that
    /// the run did not keep are drawn afresh.
    pub(crate) fn states(&self, count: usize) -> Result<Vec<State>> {
        if self.is_prior() {
            return Err(Refusal::PriorDraws.into());
        }
        if self.draws.draws() == 0 {
            return Err(Failure::NothingToCheck { folder: self.location().map(Path::to_owned) }.into());
        }
        self.problem.require_whole()?;
        let stride = (self.draws.draws() / count.div_ceil(self.draws.chains())).max(1);
        let mut states = Vec::new();
        self.draws.for_each_state(&self.problem, stride, |_, state| states.push(state.clone()))?;
        states.par_iter_mut().enumerate().for_each(|(index, state)| {
            checks::latents::complete(
                self.problem.model(),
                state,
                &mut stream(self.record.seed, !(index as u64 + 1)),
            );
        });
        Ok(states)
    }

    /// Writes the draws as one wide table, as [`Draws::export`] does, but never over a file of the run.
    pub fn export(&self, path: &Path, overwrite: bool) -> Result<()> {
        let results = expected_results(&self.problem, self.record.distribution, true);
        if self.location().is_some_and(|folder| Folder::claims(folder, path, &results)) {
            return Err(Error::input_at(path, "the run keeps its own files there; choose another place"));
        }
        require_vacant(path, overwrite)?;
        require_no_source(path, &self.problem.spec().files())?;
        self.draws.export(path)
    }

    /// Whether the draws come from the prior, and so ignore the data.
    pub fn is_prior(&self) -> bool {
        self.record.distribution == Distribution::Prior
    }

    /// For a run that was stopped or is still going, the sentences that say so.
    pub fn unfinished(&self) -> Option<String> {
        let Record { draws: wanted, until_converged, .. } = self.record;
        let at_least = if until_converged { "at least " } else { "" };
        let resume = self.location().map(|folder| format!(" {}", how_to_resume(folder)));
        let has_tables = self.location().is_some_and(|folder| folder.join("summary.csv").exists());
        let tables =
            if has_tables { " Its tables are from fewer draws, which had not converged." } else { "" };
        (!self.record.finished()).then(|| {
            format!(
                "This run is unfinished: each chain has {} of {at_least}{wanted} draws.{tables}{}",
                self.draws.draws(),
                resume.unwrap_or_default()
            )
        })
    }

    /// The draws, to be changed: what was computed from them is forgotten.
    pub(crate) fn draws_mut(&mut self) -> &mut Draws {
        self.summary.take();
        self.fitted.take();
        self.quick_check.take();
        &mut self.draws
    }

    pub fn draws(&self) -> &Draws {
        &self.draws
    }

    /// The verdict, the seed and the other settings, and the time taken.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// Where the run is stored, unless it is in memory.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }
}

/// The results for which a run makes sure of room before it samples.
pub(crate) fn expected_results(
    problem: &Problem,
    distribution: Distribution,
    report: bool,
) -> Vec<&'static str> {
    let summary = Summary::expected_files(problem.layout()).into_iter();
    let fitted = Fitted::expected_files(problem.layout()).iter().copied();
    let fitted = fitted.filter(|_| distribution == Distribution::Posterior);
    summary.chain(fitted).chain(report.then_some(REPORT)).collect()
}

pub(crate) fn how_to_resume(folder: &Path) -> String {
    format!("To finish it: {}", resume_command(folder))
}

pub(crate) fn resume_command(folder: &Path) -> String {
    let name = folder.display().to_string();
    let plain = name.chars().all(|c| c.is_alphanumeric() || "/\\._-:".contains(c));
    let quote = if plain { "" } else { "\"" };
    format!("gibbous resume {quote}{name}{quote}")
}
