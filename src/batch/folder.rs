//! A batch on disk. A signal is done once its `verdict.json` is there, which is written last.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use pulp::bytemuck::cast_slice;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64_with_seed};

use super::{SignalVerdict, Status};
use crate::data::WholeFile;
use crate::diagnostics::SUMMARY_FILES;
use crate::problem::Problem;
use crate::run::{FORMAT_VERSION, Settings, seed_or_random};
use crate::store::Fingerprint;
use crate::{Error, Fit, Result};

const MANIFEST: &str = "batch.json";
const VERDICTS: &str = "verdicts.csv";
const DRAWS: &str = "draws";
const SIGNALS: &str = "signals";
const PART: &str = "draws.parquet";
const RECEIPT: &str = "verdict.json";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format_version: u64,
    seed: u64,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    verdict: SignalVerdict,
    /// See [`request_digest`].
    request: String,
    draws: Fingerprint,
}

pub(super) struct BatchFolder {
    root: PathBuf,
    seed: u64,
}

impl BatchFolder {
    pub fn open(root: &Path, settings: &Settings) -> Result<Self> {
        let path = root.join(MANIFEST);
        let earlier: Option<Manifest> = path.exists().then(|| read_json(&path)).transpose()?;
        match &earlier {
            Some(Manifest { format_version, .. }) if *format_version > FORMAT_VERSION => {
                return Err(Error::input_at(
                    &path,
                    format!("this batch has format version {format_version}. Open it with a later gibbous"),
                ));
            }
            Some(Manifest { seed, .. })
                if settings.seed.is_some_and(|given| given != *seed) && !settings.overwrite =>
            {
                return Err(Error::input_at(
                    root,
                    format!("this batch began with seed {seed}. Use that, another folder, or --overwrite"),
                ));
            }
            None if root.is_file()
                || [VERDICTS, DRAWS, SIGNALS].iter().any(|name| root.join(name).exists()) =>
            {
                return Err(Error::input_at(
                    root,
                    "this holds other results than a batch's. Name another folder with -o",
                ));
            }
            _ => {}
        }
        let earlier = earlier.map(|manifest| manifest.seed);
        let seed = seed_or_random(settings.seed.or(earlier));
        if earlier != Some(seed) {
            fs::create_dir_all(root).map_err(|cause| Error::failed_at(root, cause))?;
            write_json(&path, &Manifest { format_version: FORMAT_VERSION, seed })?;
        }
        Ok(Self { root: root.to_owned(), seed })
    }

    /// Short enough for any JSON or CSV reader to keep exact.
    pub fn seed_for(&self, name: &str) -> u64 {
        xxh3_64_with_seed(name.as_bytes(), self.seed) >> 16
    }

    pub fn verdicts_path(&self) -> PathBuf {
        self.root.join(VERDICTS)
    }

    /// `signal=NAME`, escaped as readers of partitioned data sets expect.
    fn partition(&self, parent: &str, name: &str) -> PathBuf {
        let mut folder = String::from("signal=");
        for byte in name.bytes() {
            match byte {
                b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'_' => folder.push(byte.into()),
                _ => write!(folder, "%{byte:02X}").expect("a string takes any text"),
            }
        }
        self.root.join(parent).join(folder)
    }

    /// The verdict of a signal that is done and intact. A result of another request is replaced only if asked.
    pub fn finished(&self, name: &str, request: &str, overwrite: bool) -> Result<Option<SignalVerdict>> {
        let Ok(receipt) = read_json::<Receipt>(&self.partition(SIGNALS, name).join(RECEIPT)) else {
            return Ok(None);
        };
        match receipt.request == request {
            true => Ok(receipt.draws.verify(&self.partition(DRAWS, name).join(PART)).ok().map(|()| receipt.verdict)),
            false if overwrite => self.remove(name).map(|()| None),
            false => Err(Error::Input("the folder holds this signal from other data, keys or settings. Use another folder, or --overwrite".into())),
        }
    }

    /// Removes what the batch wrote for a signal, so that a failed replacement leaves nothing stale.
    fn remove(&self, name: &str) -> Result<()> {
        let results =
            [RECEIPT].into_iter().chain(SUMMARY_FILES).map(|file| self.partition(SIGNALS, name).join(file));
        let mut files = results.chain([self.partition(DRAWS, name).join(PART)]).filter(|path| path.exists());
        files.try_for_each(|path| fs::remove_file(&path).map_err(|cause| Error::failed_at(&path, cause)))
    }

    pub fn store(&self, name: &str, request: String, fit: &Fit) -> Result<SignalVerdict> {
        let (results, part) = (self.partition(SIGNALS, name), self.partition(DRAWS, name));
        for folder in [&results, &part] {
            fs::create_dir_all(folder).map_err(|cause| Error::failed_at(folder, cause))?;
        }
        let draws = fit.draws.write_part(&part.join(PART), &results)?;
        fit.summary()?.write(&results)?;
        let receipt = Receipt { verdict: SignalVerdict::of(name, fit)?, request, draws };
        write_json(&results.join(RECEIPT), &receipt).map(|()| receipt.verdict)
    }

    /// The verdicts of the finished signals that are not among `known`, by name.
    pub fn others(&self, known: &[SignalVerdict]) -> Result<Vec<SignalVerdict>> {
        let known: HashSet<_> =
            known.iter().map(|verdict| self.partition(SIGNALS, &verdict.signal)).collect();
        let folders =
            fs::read_dir(self.root.join(SIGNALS)).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut receipts: Vec<_> =
            folders.filter(|folder| !known.contains(folder)).map(|folder| folder.join(RECEIPT)).collect();
        receipts.sort();
        let verified = |Receipt { verdict, draws, .. }| match draws
            .verify(&self.partition(DRAWS, &verdict.signal).join(PART))
        {
            Ok(()) => verdict,
            Err(cause) => SignalVerdict::without_draws(&verdict.signal, Status::Failed, cause.to_string()),
        };
        receipts.iter().filter(|path| path.exists()).map(|path| read_json(path).map(verified)).collect()
    }
}

/// A checksum of what decides a signal's draws. It sees the operator through its effect on one uneven signal.
pub(super) fn request_digest(problem: &Problem, settings: &Settings) -> String {
    let (model, mut hasher) = (&problem.model, Xxh3Default::new());
    let probe: Vec<f64> = (0..model.unknowns()).map(|j| (j * j % 101) as f64).collect();
    let mut response = vec![0.0; model.data.len()];
    model.operator.apply(&probe, &mut response);
    // Single precision, so that another processor's rounding does not make it another request.
    hasher.update(cast_slice(&response.iter().map(|&value| value as f32).collect::<Vec<_>>()));
    for grid in [&problem.layout.grid, &problem.layout.data] {
        hasher.update(cast_slice(grid.positions().unwrap_or_default()));
    }
    hasher.update(cast_slice(&model.data));
    hasher.update(cast_slice(&model.noise.weights));
    let (spec, Settings { chains, draws, warmup, seed, plain, thin, keep_theta, .. }) =
        (&problem.spec, settings);
    let keys = (&spec.grid, &spec.noise, &spec.background, &spec.prior, &spec.quantity);
    hasher.update(
        serde_json::json!([keys, chains, draws, warmup, seed, plain, thin, keep_theta])
            .to_string()
            .as_bytes(),
    );
    format!("{:016x}", hasher.digest())
}

fn read_json<T: for<'a> Deserialize<'a>>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).map_err(|cause| Error::failed_at(path, cause))?;
    serde_json::from_slice(&bytes)
        .map_err(|cause| Error::failed_at(path, format!("this file is damaged: {cause}")))
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    WholeFile::write(path, format!("{:#}\n", serde_json::json!(value)).as_bytes())
}
