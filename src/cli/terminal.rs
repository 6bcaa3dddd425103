//! Standard output, standard error and signals. Commands never use `println!`, which panics on a closed pipe.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Outcome;
use crate::run::{Observer, Progress};
use crate::{Error, Result};

/// Work that has not stopped by itself this long after a signal is abandoned. A run's files bear that.
const GRACE: Duration = Duration::from_millis(750);
const POLL: Duration = Duration::from_millis(50);

/// Writes results to standard output, just as they are: no line break is added.
pub(super) fn print(text: impl Display) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write!(out, "{text}")
        .and_then(|()| out.flush())
        .map_err(|cause| Error::Failed(format!("cannot write to standard output: {cause}")))
}

/// Prints a verdict for people, or as one JSON object.
pub(super) fn print_verdict(verdict: &(impl Display + serde::Serialize), json: bool) -> Result<()> {
    if json { print(format_args!("{:#}\n", serde_json::json!(verdict))) } else { print(verdict) }
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub(super) fn warn(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Makes a write past `ulimit -f` an error to report, where it would kill the process.
pub(super) fn survive_file_size_limit() -> Result<()> {
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).map_err(cannot_catch)?;
    Ok(())
}

fn cannot_catch(cause: io::Error) -> Error {
    Error::Failed(format!("cannot catch signals: {cause}"))
}

/// Shows progress and notes on standard error, and turns Ctrl-C and SIGTERM into a request to stop.
pub(super) struct Terminal {
    bar: ProgressBar,
    quiet: bool,
    signal: Arc<AtomicUsize>,
}

impl Terminal {
    /// `parting` gives the last words, should the process have to exit with its work still going.
    pub fn new(quiet: bool, parting: impl FnOnce() -> String + Send + 'static) -> Result<Self> {
        // The bar hides itself where standard error is no terminal.
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let signal = Arc::new(AtomicUsize::new(0));
        for number in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, signal.clone(), number as usize)
                .map_err(cannot_catch)?;
        }
        let (watched_bar, watched_signal) = (bar.downgrade(), signal.clone());
        let watch = move || {
            while watched_bar.upgrade().is_some() && signalled(&watched_signal).is_none() {
                std::thread::sleep(POLL);
            }
            std::thread::sleep(GRACE);
            if let (Some(bar), Some(outcome)) = (watched_bar.upgrade(), signalled(&watched_signal)) {
                bar.finish_and_clear();
                warn(parting());
                std::process::exit(outcome.status().into());
            }
        };
        std::thread::Builder::new().spawn(watch).map_err(cannot_catch)?;
        Ok(Self { bar, quiet, signal })
    }

    /// Clears the progress bar, and tells whether a signal came.
    pub fn close(self) -> Option<Outcome> {
        signalled(&self.signal)
    }
}

fn signalled(signal: &AtomicUsize) -> Option<Outcome> {
    Some(signal.load(Ordering::Relaxed) as u8).filter(|&number| number != 0).map(Outcome::Signalled)
}

impl Observer for Terminal {
    fn progress(&self, Progress { stage, done, total }: Progress) {
        if self.bar.is_hidden() {
            return;
        }
        let message = stage.to_string();
        if self.bar.message() != message {
            let template = match total {
                0 => "{msg} {spinner} {elapsed}",
                _ => "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left",
            };
            self.bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
            self.bar.set_message(message);
            self.bar.set_position(done as u64);
            self.bar.reset_eta();
        }
        self.bar.set_length(total as u64);
        self.bar.set_position(done as u64);
    }

    fn note(&self, text: &str) {
        if !self.quiet {
            self.bar.suspend(|| warn(text));
        }
    }

    fn should_stop(&self) -> bool {
        signalled(&self.signal).is_some()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
