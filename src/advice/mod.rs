//! The way out of each error, in terms of the problem's keys and the caller's own options.

mod model;
mod setting;

use std::path::PathBuf;

use gibbous_samplers::model::AbsentPart;

use crate::Error;
use crate::error::{Failure, NoMode, Refusal, Shortage, Task};
use crate::run::how_to_resume;

/// Whose names a message gives to options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interface {
    /// Flags, such as `--draws` and `-o`.
    Command,
    /// Fields of the settings in Rust, and a problem's keys as `KEY=VALUE`.
    Library,
    /// Keyword arguments.
    Python,
}

/// The cause of an error and, where there is one, what to do about it.
pub fn explain(error: &Error, interface: Interface) -> String {
    interface.reword(&match error {
        Error::Input(refusal) => interface.refusal(refusal),
        Error::Failed(failure) => interface.failure(failure),
    })
}

const SHRINK: &str = "Crop the data with data.range (an image with data.rows and data.columns), or give a coarser \
                      grid with grid.points";

impl Interface {
    fn either(self, flag: &'static str, name: &'static str) -> &'static str {
        if self == Self::Command { flag } else { name }
    }

    fn refusal(self, refusal: &Refusal) -> String {
        // What stands before a setting's name.
        let dashes = self.either("--", "");
        let output = self.either("-o", "`output`");
        let overwrite = self.either("--overwrite", "`overwrite`");
        let way_out = match refusal {
            Refusal::Problem(_) | Refusal::File { .. } | Refusal::Argument(_) => "",
            Refusal::Model(error) => &clause(model::advice(error).as_deref()),
            Refusal::InFile { path, refusal } => {
                return format!("{}: {}", path.display(), self.refusal(refusal));
            }
            Refusal::OutOfRange { .. } => return format!("{dashes}{refusal}"),
            Refusal::FewerDraws { path, longest, asked } => {
                let path = path.display();
                return format!(
                    "{path}: a chain already has {longest} draws, so {dashes}draws cannot be {asked}"
                );
            }

            Refusal::NotAFolder(_) | Refusal::FolderOfRun(_) => &format!(". Name another with {output}"),
            Refusal::NotARun(_) => self.either(". `gibbous sample` makes one", ". `sample` makes one"),
            Refusal::LaterFormat { .. } | Refusal::LaterModel { .. } => ". Open it with a later gibbous",
            Refusal::NotSupplied(parts) => {
                let is_operator = |part: &AbsentPart| matches!(part, AbsentPart::Operator { .. });
                let in_python = self != Self::Library && parts.iter().all(is_operator);
                let python = if in_python { "in Python as `matrix` to `load` or `resume`, or " } else { "" };
                &format!(
                    ". Supply it {python}in Rust to `load_with` or `resume_with`. The draws can be summarised and \
                     exported without it"
                )
            }
            Refusal::WronglySupplied(_) => "",
            Refusal::RunExists(_) => {
                let resume = self.either("gibbous resume", "resume");
                &format!(
                    ". Name another with {output}, go on with `{resume}`, or replace it with {overwrite}"
                )
            }
            Refusal::FileExists(_) => &format!("; to replace it, add {overwrite}"),
            Refusal::FileEdited(_) => &format!(". To replace it, add {overwrite}"),
            Refusal::InTheWay { .. } => ". Move it, or write to another folder",
            Refusal::Busy { .. } => ". Wait for it, or stop it",
            Refusal::NotABatch(_) => &format!(". Name another folder with {output}"),
            Refusal::OtherSeed { .. } => &format!(". Use that, another folder, or {overwrite}"),
            Refusal::OtherSignal => &format!(". Use another folder, or {overwrite}"),
            Refusal::OtherDefaults { .. } => {
                &format!(". Give keys that state its model, or use another folder, or {overwrite}")
            }

            Refusal::TooLarge { task, .. } => match task {
                Task::Build { .. } | Task::Solve { .. } | Task::Sample { chains: 1, .. } => {
                    &format!(". {SHRINK}")
                }
                Task::Sample { .. } => &format!(". {SHRINK}, or ask for fewer {dashes}chains"),
                Task::Hold { .. } => ". Read the run's draws/ in parts",
                Task::Open => ". Open it where more is free",
                Task::Replicate => ". Keep fewer draws",
            },
            Refusal::TooManyDraws { shortage, stored, local_theta, .. } => {
                let theta = self.either("leave θ out with --no-theta, ", "turn keep_theta off, ");
                let theta = if *local_theta { theta } else { "" };
                let or = match (shortage, stored) {
                    (Shortage::Disk { .. }, _) => "make room there",
                    (_, true) => &format!("use fewer {dashes}threads"),
                    (_, false) => "give an output folder",
                };
                &format!(
                    ". Ask for fewer {dashes}draws or {dashes}chains ({dashes}thin makes each draw count for more), \
                     {theta}or {or}"
                )
            }
            Refusal::Threads(_) => &format!(". Try fewer {dashes}threads"),

            Refusal::NoMode(NoMode::Likelihood) => ". Use `sample`",
            Refusal::NoMode(_) => {
                ". Use `sample`; or for a MAP choose the inverse-gamma law, or gamma with shape 1 (the ℓ¹ solution) \
                 or with shape 1.5 or more"
            }
            Refusal::NoResidual { .. } => "; give noise.sd",
            Refusal::NothingToSummarise { folder } => &finishing(folder.as_ref()),
            Refusal::PriorDraws => "; run `sample`",
            Refusal::TooFewToRank { .. } => &format!("; raise {dashes}draws"),
            Refusal::ReplicateTooLarge { .. } => &format!("; lower {dashes}draws"),
            Refusal::NoTruthToDraw => {
                "; calibrate with `prior.nonnegative=false`, or with a prior on x and plain normal noise"
            }
        };
        format!("{refusal}{way_out}")
    }

    fn failure(self, failure: &Failure) -> String {
        let way_out = match failure {
            Failure::File { .. }
            | Failure::System { .. }
            | Failure::Interrupted
            | Failure::TimeLimit
            | Failure::NoReplicate(None)
            | Failure::Remote(_) => "",
            Failure::Resumable { cause, folder } => {
                let (cause, resume) = (explain(cause, self), how_to_resume(folder));
                return format!("{cause}\nThe run is kept up to its last checkpoint. {resume}");
            }
            Failure::NoReplicate(Some(first)) => {
                return format!("{}: {}", Failure::NoReplicate(None), explain(first, self));
            }
            Failure::Damaged { .. } => ". Restore it from a copy, or sample again with the seed in run.json",
            Failure::Checkpoint { version, .. } => {
                &format!(". Resume with the one that began the run, gibbous {version}")
            }
            Failure::NothingToCheck { folder } => &finishing(folder.as_ref()),
            Failure::Numerical(cause) => &clause(model::numerical(cause)),
            Failure::DrawNotFinite { .. } | Failure::EstimateNotFinite => {
                ". The prior or the noise level may be too extreme for double precision"
            }
            Failure::ThetaCollapsed => {
                ". Use `sample`; or leave prior.hyperprior out, and θ is held at its posterior median"
            }
            Failure::PriorTooWide => "; narrow the prior",
        };
        format!("{failure}{way_out}")
    }
}

fn clause(advice: Option<&str>) -> String {
    advice.map_or_else(String::new, |advice| format!("; {advice}"))
}

fn finishing(folder: Option<&PathBuf>) -> String {
    folder.map_or_else(String::new, |folder| format!(". {}", how_to_resume(folder)))
}
