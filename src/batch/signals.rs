//! The signals of a batch, and the problem that each one poses.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::folder::BatchFolder;
use super::{SignalVerdict, Status};
use crate::data::Hints;
use crate::problem::{Arrays, Problem, ProblemBuilder, SignalColumns, Spec};
use crate::text::counted;
use crate::{Error, Result};

/// Named signals that share the keys of one problem.
pub struct Signals {
    spec: Spec,
    /// What all signals share: positions, errors, a kernel or a matrix.
    arrays: Arrays,
    signals: Vec<(String, Origin)>,
    /// The first problem that can be built. The others share its operator where they can.
    first: OnceLock<Option<Problem>>,
    pub(crate) notes: Vec<String>,
}

enum Origin {
    Values(Result<Vec<f64>>),
    File(PathBuf),
}

fn stem(path: &Path) -> String {
    spelled(path.file_stem().unwrap_or_default())
}

/// Bytes that are not UTF-8 are spelled out, so that names which differ only in those stay apart.
fn spelled(name: &OsStr) -> String {
    let chunks = name.as_encoded_bytes().utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

impl Signals {
    /// Named values, each of which takes the place of `arrays.values`.
    pub fn of_values(spec: Spec, arrays: Arrays, values: Vec<(String, Vec<f64>)>) -> Result<Self> {
        Self::of_readings(spec, arrays, values.into_iter().map(|(name, values)| (name, Ok(values))).collect())
    }

    /// As [`Self::of_values`]. A signal that could not be read fails with its own error, and the others go on.
    pub fn of_readings(
        spec: Spec,
        arrays: Arrays,
        readings: Vec<(String, Result<Vec<f64>>)>,
    ) -> Result<Self> {
        Self::new(
            spec,
            arrays,
            readings.into_iter().map(|(name, values)| (name, Origin::Values(values))).collect(),
        )
    }

    /// A signal from each file, named by the file's stem; or, from one file, a signal from each of its columns.
    pub fn of_files(spec: Spec, arrays: Arrays, paths: &[PathBuf]) -> Result<Self> {
        if let ([path], None) = (paths, &spec.data.value) {
            return Self::of_columns(spec, arrays, path);
        }
        let mut uses: HashMap<String, usize> = HashMap::new();
        paths.iter().for_each(|path| *uses.entry(stem(path).to_lowercase()).or_default() += 1);
        let name = |path: &Path| {
            if uses[&stem(path).to_lowercase()] == 1 { stem(path) } else { spelled(path.as_os_str()) }
        };
        Self::new(spec, arrays, paths.iter().map(|path| (name(path), Origin::File(path.clone()))).collect())
    }

    fn of_columns(mut spec: Spec, mut arrays: Arrays, path: &Path) -> Result<Self> {
        let (lines, member) = (spec.data.lines, spec.data.member.clone());
        let table = Hints { lines, member, ..spec.data.hints() }.read_table(path)?;
        let SignalColumns { position, signals: columns } = SignalColumns::of(&table, &mut spec, &mut arrays)?;
        spec.data.file = Some(path.to_owned());
        // A lone signal is named after its file, as it will be once other files join it.
        let name = |column| if columns.len() == 1 { stem(path) } else { table.name(column) };
        let signals =
            columns.iter().map(|&column| (name(column), Origin::Values(table.numbers(column)))).collect();
        let mut signals = Self::new(spec, arrays, signals)?;
        let positions = position.map_or("0, 1, 2, …".into(), |column| table.label(column));
        let (count, rows) = (counted(signals.len(), "signal"), counted(table.rows(), "row"));
        signals
            .notes
            .push(format!("Read {count} of {rows} from {}, at positions {positions}.", path.display()));
        Ok(signals)
    }

    fn new(spec: Spec, arrays: Arrays, signals: Vec<(String, Origin)>) -> Result<Self> {
        // Names become folders, which some file systems tell apart only beyond letter case.
        let mut seen = HashSet::new();
        if let Some((name, _)) = signals.iter().find(|(name, _)| !seen.insert(name.to_lowercase())) {
            return Err(Error::argument(format!(
                "two signals are named {name:?}; each needs a name of its own"
            )));
        }
        if signals.is_empty() {
            return Err(Error::argument("there are no signals to sample"));
        }
        Ok(Self { spec, arrays, signals, first: OnceLock::new(), notes: Vec::new() })
    }

    /// Keeps only these signals, as one worker's share.
    pub fn keep(&mut self, range: Range<usize>) {
        self.signals.truncate(range.end);
        self.signals.drain(..range.start.min(self.signals.len()));
        self.first.take();
    }

    pub fn len(&self) -> usize {
        self.signals.len()
    }

    pub fn is_empty(&self) -> bool {
        self.signals.is_empty()
    }

    /// Fails if no signal makes a problem, since the fault is then in the keys.
    pub fn require_usable(&self) -> Result<()> {
        match self.first() {
            None if !self.is_empty() => self.problem(0).map(drop),
            _ => Ok(()),
        }
    }

    /// Fails if a batch in this folder could replace a file that the signals come from.
    pub fn require_apart_from(&self, output: &Path) -> Result<()> {
        let own_files = self.signals.iter().filter_map(|(_, source)| match source {
            Origin::File(path) => Some(path.clone()),
            Origin::Values(_) => None,
        });
        BatchFolder::require_apart(output, &own_files.chain(self.spec.files()).collect::<Vec<_>>())
    }

    /// The verdicts of these signals, if no worker came to them.
    pub fn unfinished(&self, range: Range<usize>) -> Vec<SignalVerdict> {
        range
            .map(|index| SignalVerdict::without_draws(self.name(index), Status::Unfinished, String::new()))
            .collect()
    }

    pub(super) fn name(&self, index: usize) -> &str {
        &self.signals[index].0
    }

    pub(super) fn first(&self) -> Option<&Problem> {
        self.first.get_or_init(|| (0..self.len()).find_map(|index| self.build(index, None).ok())).as_ref()
    }

    pub(super) fn problem(&self, index: usize) -> Result<Problem> {
        self.build(index, self.first())
    }

    fn build(&self, index: usize, beside: Option<&Problem>) -> Result<Problem> {
        let (mut spec, mut arrays) = (self.spec.clone(), self.arrays.clone());
        match &self.signals[index].1 {
            Origin::Values(values) => arrays.values = values.clone()?,
            Origin::File(path) => spec.data.file = Some(path.clone()),
        }
        ProblemBuilder::new(spec, arrays).build_beside(beside)
    }

    /// What was read, as sentences for the user.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}
