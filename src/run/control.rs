//! The work runs on a pool, while the caller's thread speaks to the observer.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Observer, Progress, Settings, Stage, thread_pool};
use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(50);

/// What the working threads know of the observer.
pub(crate) struct Control<'a> {
    pub stop: &'a Arc<AtomicBool>,
    progress: &'a Mutex<Progress>,
    notes: Sender<String>,
}

impl Control<'_> {
    pub fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// For work that has nothing to keep: fails once it should stop.
    pub fn go_on(&self) -> Result<()> {
        if self.stopped() { Err(Error::Failed("interrupted".into())) } else { Ok(()) }
    }

    pub fn begin(&self, stage: Stage, done: usize, total: usize) {
        *lock(self.progress) = Progress { stage, done, total };
    }

    pub fn add(&self, done: usize) {
        lock(self.progress).done += done;
    }

    pub fn note(&self, text: String) {
        // The receiver outlives the work, unless the observer has panicked.
        let _ = self.notes.send(text);
    }
}

/// Does the work on the settings' threads, until it ends or heeds the observer or the time limit.
pub(crate) fn supervise<T: Send>(
    settings: &Settings,
    observer: &dyn Observer,
    work: impl FnOnce(&Control) -> Result<T> + Send,
) -> Result<T> {
    settings.validate()?;
    let started = Instant::now();
    let should_stop =
        || observer.should_stop() || settings.time_limit.is_some_and(|limit| started.elapsed() >= limit);
    let stop = Arc::new(AtomicBool::new(should_stop()));
    let progress = Mutex::new(Progress { stage: Stage::Setup, done: 0, total: 0 });
    let (notes, inbox) = mpsc::channel();
    let control = Control { stop: &stop, progress: &progress, notes };
    let mut result = None;
    thread_pool(settings.threads)?.in_place_scope(|scope| {
        let result = &mut result;
        // The work owns the sender, so its end disconnects the channel at once.
        scope.spawn(move |_| *result = Some(work(&control)));
        loop {
            match inbox.recv_timeout(POLL) {
                Ok(note) => observer.note(&note),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            let latest = *lock(&progress);
            observer.progress(latest);
            if should_stop() {
                stop.store(true, Ordering::Relaxed);
            }
        }
    });
    result.expect("the scope has waited for the work, and passes on its panic")
}

/// Our locks guard values that are never half changed, so another thread's panic does not spoil them.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
