use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;

use super::{Outcome, terminal};
use crate::report::{self, Report};
use crate::run::thread_pool;
use crate::{Error, Result};

#[derive(Args)]
pub(super) struct Arguments {
    /// The run's folder
    run: PathBuf,
    /// The page to write [default: report.html in the run's folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also save each figure as an SVG file in this folder
    #[arg(long, value_name = "DIR")]
    figures: Option<PathBuf>,
    /// Show every test of `check`, and not only the quick ones
    #[arg(long)]
    check: bool,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl Arguments {
    pub fn run(self) -> Result<Outcome> {
        let path = self.output.unwrap_or_else(|| self.run.join(report::FILE));
        // A slip of the hand must not replace the user's data, or a file of the run.
        let is_page = path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm"));
        if !is_page {
            return Err(Error::input_at(&path, "the report's name must end in .html"));
        }
        thread_pool(self.threads)?.install(|| {
            let fit = crate::load(&self.run)?;
            fit.unfinished().into_iter().for_each(terminal::warn);
            let check = self.check.then(|| crate::check(&fit)).transpose()?;
            let report = Report::of_fit(&fit, check.as_ref())?;
            report.write(&path)?;
            terminal::print(format_args!("Wrote {}\n", path.display()))?;
            if let Some(folder) = &self.figures {
                fs::create_dir_all(folder).map_err(|cause| Error::failed_at(folder, cause))?;
                report
                    .figures()
                    .try_for_each(|(name, figure)| figure.save(folder.join(format!("{name}.svg"))))?;
                terminal::print(format_args!("Saved its figures in {}\n", folder.display()))?;
            }
            Ok(Outcome::Done)
        })
    }
}

/// Writes a folder's report. With none to write, it removes any of ours that describes earlier results.
pub(super) fn replace_in(folder: &Path, report: Option<Report>) -> Result<()> {
    let path = folder.join(report::FILE);
    match report {
        Some(report) => report.write(path),
        None if report::is_ours(&path) => {
            fs::remove_file(&path).map_err(|cause| Error::failed_at(&path, cause))
        }
        None => Ok(()),
    }
}
