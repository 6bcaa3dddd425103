use std::path::PathBuf;

use clap::Args;

use super::{Outcome, terminal};
use crate::store::Folder;
use crate::{Error, Result};

#[derive(Args)]
pub(super) struct Arguments {
    /// The run's folder
    run: PathBuf,
    /// The table to write: its name ends in .parquet or .csv
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    overwrite: bool,
}

impl Arguments {
    pub fn run(self) -> Result<Outcome> {
        if Folder::claims(&self.run, &self.output) {
            return Err(Error::input_at(
                &self.output,
                "the run keeps its own files there; choose another place",
            ));
        }
        if self.output.is_file() && !self.overwrite {
            return Err(Error::input_at(&self.output, "this file exists; to replace it, add --overwrite"));
        }
        let fit = crate::load(&self.run)?;
        if let Some(unfinished) = fit.unfinished() {
            terminal::warn(unfinished);
        }
        fit.draws.export(&self.output)?;
        let (chains, draws) = (fit.draws.chains(), fit.draws.draws());
        terminal::print(format_args!("Wrote {chains} × {draws} draws to {}\n", self.output.display()))?;
        Ok(Outcome::Done)
    }
}
