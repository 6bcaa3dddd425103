//! A run's folder, held by the one process that may write it.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::draws::Draws;
use super::durable::{Fingerprint, at, list, remove, replace, sync_folder};
use super::ledger::{CHECKPOINTS, ChainPaths, DRAWS, Ledger, is_part};
use super::recorder::Recorder;
use super::variable::Schema;
use crate::diagnostics::SUMMARY_FILES;
use crate::{Error, Result};

pub(crate) const RECORD: &str = "run.json";
/// The first file that a run makes, so it also marks the folder as ours.
const LOCK: &str = "run.lock";
const INPUTS: &str = "inputs";
const STAGING: &str = "staging";
/// Beside the results, every name that a run may take in its folder.
const RESERVED: [&str; 5] = [RECORD, DRAWS, CHECKPOINTS, "problem.toml", INPUTS];

/// What is computed from the draws, and so is wrong once there are more of them.
fn results() -> impl Iterator<Item = &'static str> {
    SUMMARY_FILES.into_iter().chain([crate::report::FILE])
}

/// The problem file and the copies of its inputs, by their paths in the folder.
pub(crate) type Inputs = BTreeMap<String, Fingerprint>;

/// The operating system releases the lock when this is dropped, or when the process dies.
pub(crate) struct Folder {
    root: PathBuf,
    _lock: File,
}

impl Folder {
    /// Whether a file at `path` would take the place of one of the run's own, or lie among them.
    pub fn claims(root: &Path, path: &Path) -> bool {
        let within = || {
            let parent = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
            Some(parent.strip_prefix(root.canonicalize().ok()?).ok()?.join(path.file_name()?))
        };
        within()
            .is_some_and(|within| RESERVED.into_iter().chain(results()).any(|name| within.starts_with(name)))
    }

    /// Fails, changing nothing, if a new run here would replace a run unasked or any file of the user's.
    pub fn check_vacant(root: &Path, overwrite: bool) -> Result<()> {
        if root.as_os_str().is_empty() || root.exists() && !root.is_dir() {
            return Err(Error::input_at(root, "this is not a folder. Name another with -o"));
        }
        let draws = list(&root.join(DRAWS))?;
        let stranger = if root.join(CHECKPOINTS).join(LOCK).exists() {
            if !overwrite && (root.join(RECORD).exists() || !draws.is_empty()) {
                let way_out =
                    "Name another with -o, go on with `gibbous resume`, or replace it with --overwrite";
                return Err(Error::input_at(root, format!("this folder already holds a run. {way_out}")));
            }
            let stranger = draws.iter().find(|name| !is_part(name) && !name.starts_with('.'));
            stranger.map(|name| root.join(DRAWS).join(name))
        } else {
            // A start that was killed at once leaves an empty folder, which is nobody's loss.
            let taken = |path: &PathBuf| !path.read_dir().is_ok_and(|mut names| names.next().is_none());
            let reserved = RESERVED.into_iter().chain(results()).map(|name| root.join(name));
            reserved.filter(|path| path.symlink_metadata().is_ok()).find(taken)
        };
        stranger.map_or(Ok(()), |path| {
            Err(Error::input_at(
                &path,
                "this is in the way, and no run wrote it. Move it, or name another folder with -o",
            ))
        })
    }

    /// The bytes that a new run here could take, those of the parts that it would replace included.
    pub fn room(root: &Path, replacing: bool) -> Option<u64> {
        let absolute = std::path::absolute(root).ok()?;
        let free = fs4::available_space(absolute.ancestors().find(|path| path.exists())?).ok()?;
        let old_parts = root.join(DRAWS).read_dir().into_iter().flatten().flatten().filter(|_| replacing);
        Some(free + old_parts.filter_map(|part| Some(part.metadata().ok()?.len())).sum::<u64>())
    }

    /// Takes the folder for this process, making it if need be.
    pub fn lock(root: &Path) -> Result<Self> {
        let path = root.join(CHECKPOINTS).join(LOCK);
        let open = || {
            fs::create_dir_all(root.join(CHECKPOINTS))?;
            let lock = File::options().create(true).append(true).open(&path)?;
            fs::create_dir_all(root.join(DRAWS)).map(|()| lock)
        };
        let lock = open().map_err(|cause| Error::failed_at(root, format!("cannot write here: {cause}")))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                Err(Error::input_at(root, "another process is writing this run. Wait for it, or stop it"))
            }
            // Some clusters' file systems have no locks, and must still hold runs.
            Err(TryLockError::Error(cause)) if cause.kind() != ErrorKind::Unsupported => {
                Err(Error::failed_at(&path, cause))
            }
            _ => Ok(Self { root: root.to_owned(), _lock: lock }),
        }
    }

    /// Removes what an earlier run wrote, and nothing else. Its record goes first, so that a crash leaves no run.
    pub fn clear(&self) -> Result<()> {
        remove(&self.root.join(RECORD))?;
        self.remove_results()?;
        self.remove_from(DRAWS, is_part)?;
        self.remove_from(CHECKPOINTS, |name| name.ends_with(".checkpoint") || name.ends_with(".staged"))
    }

    pub fn remove_results(&self) -> Result<()> {
        results().try_for_each(|name| remove(&self.root.join(name)))
    }

    /// Completes each save that had reached its ledger, and discards those that had not.
    /// Returns the number of draws in the longest chain.
    pub fn recover(&self, chains: usize) -> Result<usize> {
        let mut longest = 0;
        for paths in (0..chains).map(|chain| ChainPaths::new(&self.root, chain)) {
            let (ledger, _) = Ledger::read(&paths)?;
            longest = longest.max(ledger.draws());
            for entry in ledger.parts.iter().filter(|entry| paths.staged(entry.first).exists()) {
                at(&paths.part(entry.first), fs::rename(paths.staged(entry.first), paths.part(entry.first)))?;
            }
        }
        self.remove_from(CHECKPOINTS, |name| name.ends_with(".staged"))?;
        Ok(longest)
    }

    /// A sink for a chain's next draws, and the checkpoint to go on from if it has begun.
    pub fn recorder(&self, chain: usize, schema: &Schema) -> Result<(Recorder, Option<Vec<u8>>)> {
        Recorder::open(&self.root, chain, schema)
    }

    /// The draws saved so far. Their names are synced too, since a finished run is never recovered.
    pub fn draws(&self, schema: &Schema, chains: usize) -> Result<Draws> {
        sync_folder(&self.root.join(DRAWS))?;
        Draws::reopen(&self.root, schema, chains)
    }

    pub fn write_record(&self, json: &str) -> Result<()> {
        replace(&self.root.join(RECORD), &self.root.join(CHECKPOINTS).join("run.staged"), json.as_bytes())
    }

    /// Lets `write` fill a folder out of sight, then moves its files in, whole. Returns their paths.
    pub fn publish(&self, write: impl FnOnce(&Path) -> Result<()>) -> Result<Vec<String>> {
        let staging = self.root.join(CHECKPOINTS).join(STAGING);
        if staging.exists() {
            at(&staging, fs::remove_dir_all(&staging))?;
        }
        at(&staging, fs::create_dir(&staging))?;
        let published = write(&staging).and_then(|()| move_files(&staging, &self.root));
        let removed = at(&staging, fs::remove_dir_all(&staging));
        published.and_then(|names| removed.map(|()| names))
    }

    /// Publishes the problem and its inputs, then removes those of an earlier run that are still as it wrote them.
    pub fn publish_inputs(&self, write: impl FnOnce(&Path) -> Result<()>, old: &Inputs) -> Result<Inputs> {
        let mut inputs = Inputs::new();
        for name in self.publish(write)? {
            let path = self.root.join(&name);
            inputs.insert(name, at(&path, Fingerprint::of(&path))?);
        }
        let folder = self.root.join(INPUTS);
        let is_old = |name: &str| {
            let key = format!("{INPUTS}/{name}");
            !inputs.contains_key(&key)
                && old.get(&key).is_some_and(|old| old.verify(&folder.join(name)).is_ok())
        };
        self.remove_from(INPUTS, is_old)?;
        Ok(inputs)
    }

    fn remove_from(&self, folder: &str, ours: impl Fn(&str) -> bool) -> Result<()> {
        let folder = self.root.join(folder);
        list(&folder)?.iter().filter(|name| ours(name)).try_for_each(|name| remove(&folder.join(name)))
    }
}

fn move_files(from: &Path, to: &Path) -> Result<Vec<String>> {
    let mut moved = Vec::new();
    at(to, fs::create_dir_all(to))?;
    for name in list(from)? {
        let (source, target) = (from.join(&name), to.join(&name));
        if source.is_dir() {
            moved.extend(move_files(&source, &target)?.iter().map(|inner| format!("{name}/{inner}")));
        } else {
            let synced = File::options().append(true).open(&source).and_then(|file| file.sync_data());
            at(&target, synced.and_then(|()| fs::rename(&source, &target)))?;
            moved.push(name);
        }
    }
    sync_folder(to)?;
    Ok(moved)
}
