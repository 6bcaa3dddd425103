//! One run, from wherever it stands to its verdict.

use std::path::Path;
use std::time::Instant;

use gibbous_samplers::{Sampler, interrupt};
use rayon::prelude::*;

use super::chains::{Scheduler, ThinnedChain};
use super::control::Control;
use super::{Record, Stage, Verdict, budget, stopping};
use crate::diagnostics::Convergence;
use crate::error::Failure;
use crate::outputs::REPORT;
use crate::store::{Folder, Recorder, Selection, Sink};
use crate::{Fit, Result};

/// Writes a finished run's report to a file. The run then publishes it with its other results.
pub(crate) type WriteReport = fn(&Fit, &Sampler, &Path) -> Result<()>;

pub(super) struct Driver<'a> {
    pub fit: Fit,
    /// Absent if the run was stopped in set-up.
    pub sampler: Option<&'a Sampler>,
    pub selection: Selection,
    pub folder: Option<Folder>,
    pub control: &'a Control<'a>,
    pub report: Option<WriteReport>,
    /// Since when the time has not been booked to any stage.
    pub lap: Instant,
}

impl Driver<'_> {
    /// Samples until the run is finished or stopped. After a failure, the folder is left fit to resume.
    pub fn run(mut self) -> Result<Fit> {
        let ran = self.sampler.map_or(Ok(()), |sampler| self.sample_and_judge(sampler));
        let Some((folder, path)) = self.folder.as_ref().zip(self.fit.folder.as_ref()) else {
            return ran.map(|()| self.fit);
        };
        match ran.and_then(|()| folder.write_record(&self.fit.record.to_json())) {
            Ok(()) => Ok(self.fit),
            Err(cause) => {
                // This frees what the unfinished parts took of a full disk. If it fails, `resume` does it.
                let _ = folder.recover(self.fit.record.chains);
                Err(Failure::Resumable { cause: cause.into(), folder: path.clone() }.into())
            }
        }
    }

    fn sample_and_judge(&mut self, sampler: &Sampler) -> Result<()> {
        let Ok(started) = interrupt::catch(|| self.start_chains(sampler)) else { return Ok(()) };
        let (mut chains, mut recorders) = started?;
        self.fit.record.seconds.setup += self.lap();
        while !self.fit.record.finished() {
            self.sample(&mut chains, &mut recorders)?;
            if self.fit.draws.draws() < self.fit.record.draws {
                break;
            }
            self.control.begin(Stage::Summary, 0, 0);
            match self.control.attempt(|| self.judge(sampler)) {
                Err(_) if self.control.stopped() => {
                    self.fit.record.reopen();
                    break;
                }
                other => other?,
            }
        }
        Ok(())
    }

    fn start_chains(&self, sampler: &Sampler) -> Result<(Vec<ThinnedChain>, Vec<Recorder>)> {
        let record = &self.fit.record;
        let start = |chain| {
            let opened = self.folder.as_ref().map(|folder| folder.recorder(chain, &self.selection.schema));
            let (recorder, checkpoint) = opened.transpose()?.unzip();
            Ok((ThinnedChain::new(sampler, record, chain, checkpoint.flatten().as_deref())?, recorder))
        };
        let started: Vec<_> = (0..record.chains).into_par_iter().map(start).collect();
        let (chains, recorders): (_, Vec<_>) = started.into_iter().collect::<Result<_>>()?;
        Ok((chains, recorders.into_iter().flatten().collect()))
    }

    /// Takes the chains to the record's number of draws, unless the run is stopped first.
    fn sample(&mut self, chains: &mut [ThinnedChain], recorders: &mut [Recorder]) -> Result<()> {
        let record = self.fit.record.clone();
        let scheduler =
            |stage| Scheduler { stage, record: &record, selection: &self.selection, control: self.control };
        let draws = self.fit.draws_mut();
        let warm;
        if let Some(folder) = &self.folder {
            scheduler(Stage::Warmup).run(chains, recorders)?;
            warm = Instant::now();
            scheduler(Stage::Sampling).run(chains, recorders)?;
            recorders.iter_mut().try_for_each(Recorder::wait)?;
            *draws = folder.draws(&self.selection.schema, record.chains)?;
        } else {
            let had = draws.draws();
            draws.resize(record.draws);
            let mut sinks = draws.sinks(had);
            scheduler(Stage::Warmup).run(chains, &mut sinks)?;
            warm = Instant::now();
            scheduler(Stage::Sampling).run(chains, &mut sinks)?;
            let shortest = sinks.iter().map(Sink::draws).min().unwrap_or(0);
            draws.resize(shortest);
        }
        self.fit.record.seconds.warmup += (warm - std::mem::replace(&mut self.lap, warm)).as_secs_f64();
        self.fit.record.seconds.sampling += self.lap();
        Ok(())
    }

    /// Either plans more draws, or gives the verdict and writes the results.
    fn judge(&mut self, sampler: &Sampler) -> Result<()> {
        let convergence = self.fit.summary()?.convergence();
        self.fit.record.seconds.summary += self.lap();
        // A prior that takes a Markov chain to draw from, as an image's does, also takes a warm-up.
        let independent = self.fit.is_prior() && sampler.default_warmup() == 0;
        let wants_more = self.fit.record.until_converged && !convergence.converged && !independent;
        if wants_more && !self.is_refuted(&convergence, sampler)? && self.extend(&convergence)? {
            // There will be no time to summarise if the limit ends the run, so what is known now is kept.
            if let Some(folder) = self.folder.as_ref().filter(|_| self.control.timed) {
                folder.publish(|staging| self.fit.write_tables(staging))?;
            }
            return Ok(());
        }
        self.fit.record.verdict = match (independent, convergence.converged) {
            (true, _) => Verdict::Independent,
            (false, true) => Verdict::Converged,
            (false, false) => Verdict::NotConverged,
        };
        self.fit.record.convergence = Some(convergence).filter(|_| !independent);
        if self.fit.record.verdict == Verdict::Converged && !self.fit.is_prior() {
            let (fit, has_tables) = (&self.fit, self.folder.is_some());
            let (checked, fitted) = rayon::join(
                || fit.quick_check_on(|| sampler.gaussian()),
                || has_tables.then(|| fit.fitted()).transpose(),
            );
            checked.and(fitted)?;
        }
        self.fit.record.passed = self.fit.passed()?;
        if let Some(folder) = &self.folder {
            folder.publish(|staging| {
                self.fit.write_tables(staging)?;
                self.report.map_or(Ok(()), |write| write(&self.fit, sampler, &staging.join(REPORT)))
            })?;
        }
        self.fit.record.seconds.summary += self.lap();
        Ok(())
    }

    /// Under too wide a kernel, x rings in more ways than chains can visit. So where the first look is far from
    /// convergence, the width is tested at once.
    fn is_refuted(&self, convergence: &Convergence, sampler: &Sampler) -> Result<bool> {
        let Record { chains, draws, .. } = self.fit.record;
        let doubts = draws == stopping::first(chains)
            && convergence.draws_needed.is_none_or(|needed| needed > stopping::FAR * draws)
            && self.fit.problem.stated_width().is_some()
            && !self.fit.is_prior();
        Ok(doubts && self.fit.quick_check_on(|| sampler.gaussian())?.refutes_kernel())
    }

    /// Plans the next look, if the cap allows one. Draws in memory that cannot grow are kept as they are.
    fn extend(&mut self, convergence: &Convergence) -> Result<bool> {
        let Record { chains, draws: had, .. } = self.fit.record;
        let model = self.fit.problem.model();
        let (cap, growth) = (stopping::cap(chains, model), stopping::growth(model));
        let Some(draws) = stopping::next(had, convergence.draws_needed, cap, growth) else {
            return Ok(false);
        };
        let size = match budget::check(&self.fit, &self.selection.schema, draws, false) {
            Err(refusal) if self.folder.is_none() => {
                self.control.note(refusal.to_string());
                return Ok(false);
            }
            other => other?,
        };
        self.control.note(format!("Not converged after {had} draws a chain: going on to {draws} ({size})."));
        self.fit.record.draws = draws;
        // The new number is on the disk before any chain passes the old one.
        self.folder.as_ref().map_or(Ok(()), |folder| folder.write_record(&self.fit.record.to_json()))?;
        Ok(true)
    }

    fn lap(&mut self) -> f64 {
        std::mem::replace(&mut self.lap, Instant::now()).elapsed().as_secs_f64()
    }
}
