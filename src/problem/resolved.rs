//! A problem as it was resolved, in one file. Reading it back runs no heuristic and fills in no default.
//!
//! The file is MessagePack with named fields, in a Zstandard frame. `docs/run-format.md` lists what it holds.

use std::borrow::Cow;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use gibbous_samplers::model::Model;
use gibbous_samplers::operator::{AbsentOperator, Operator};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::{Arrays, KernelArray, Layout, Problem, Quantity, Spec, Transfer};
use crate::data::{FitsHeader, WholeFile};
use crate::error::{Refusal, Task};
use crate::{Error, Result, memory};

pub(crate) const MODEL: &str = "model.msgpack.zst";
/// A list that comes again within 2²⁵ bytes is stored once, as positions and data do.
const WINDOW_LOG: u32 = 25;
/// Reading takes the file's bytes, unpacked, and then the problem that they make.
const BYTES_TO_READ: u64 = 3;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Resolved<'a> {
    model: Model,
    layout: Cow<'a, Layout>,
    quantities: Cow<'a, [Quantity]>,
    truth: Cow<'a, Option<Vec<f64>>>,
    notes: Cow<'a, [String]>,
    /// A table, and not a [`Spec`], so that only the keys that were set are stored.
    keys: toml::Table,
    inputs: Numbers<'a>,
}

/// The user's arrays, before any sorting or cropping. A matrix is in `inputs/` alone.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Numbers<'a> {
    values: Cow<'a, [f64]>,
    shape: Option<[usize; 2]>,
    positions: Cow<'a, Option<Vec<f64>>>,
    errors: Cow<'a, Option<Vec<f64>>>,
    truth: Cow<'a, Option<Vec<f64>>>,
    kernel: Cow<'a, Option<KernelArray>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kernel_errors: Cow<'a, Option<Vec<f64>>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    transfer: Cow<'a, Option<Transfer>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fits: Cow<'a, Option<FitsHeader>>,
}

impl Resolved<'_> {
    fn encode(&self, mut to: impl Write) -> std::result::Result<(), rmp_serde::encode::Error> {
        rmp_serde::encode::write_named(&mut to, self)
    }

    /// Its bytes before they are packed.
    fn length(&self) -> Result<u64> {
        struct Count(u64);
        impl Write for Count {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.0 += bytes.len() as u64;
                Ok(bytes.len())
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let mut count = Count(0);
        self.encode(&mut count).map(|()| count.0).map_err(unstorable)
    }
}

fn unstorable(cause: impl std::fmt::Display) -> Error {
    Error::argument(format!("this problem cannot be stored, so keep its draws in memory: {cause}"))
}

impl Problem {
    fn resolved(&self) -> Result<Resolved<'_>> {
        let arrays = &*self.arrays;
        Ok(Resolved {
            model: if self.is_own_matrix() { self.model_without_operator()? } else { (*self.model).clone() },
            layout: Cow::Borrowed(&self.layout),
            quantities: Cow::Borrowed(&self.quantities),
            truth: Cow::Borrowed(&self.truth),
            notes: Cow::Borrowed(&self.notes),
            keys: toml::Table::try_from(self.saved_keys(Path::new("")).without_custom_law())
                .map_err(unstorable)?,
            inputs: Numbers {
                values: Cow::Borrowed(&arrays.values),
                shape: arrays.shape,
                positions: Cow::Borrowed(&arrays.positions),
                errors: Cow::Borrowed(&arrays.errors),
                truth: Cow::Borrowed(&arrays.truth),
                kernel: Cow::Borrowed(&arrays.kernel),
                kernel_errors: Cow::Borrowed(&arrays.kernel_errors),
                transfer: Cow::Borrowed(&arrays.transfer),
                fits: Cow::Borrowed(&arrays.fits),
            },
        })
    }

    /// Whether the operator is the user's matrix as it was given, which is then not stored a second time.
    fn is_own_matrix(&self) -> bool {
        let operator = self.model.operator();
        let dense = operator.downcast::<DMatrix<f64>>();
        let same = |matrix: &Arc<dyn Operator>| {
            Arc::ptr_eq(matrix, operator) || dense.is_some() && matrix.downcast() == dense
        };
        self.model.operator_family().parameters().is_empty() && self.arrays.matrix.as_ref().is_some_and(same)
    }

    /// The model with a stand-in for its operator, at the nominal values of any parameters.
    pub(super) fn model_without_operator(&self) -> Result<Model> {
        let (model, absent) = (&self.model, AbsentOperator::of(&**self.model.operator()));
        Ok(Model::new(model.likelihood().clone(), absent, model.components().to_vec())?)
    }

    /// At least as many bytes as [`Self::write_model`] writes.
    pub(crate) fn model_bytes(&self) -> u64 {
        let length = self.resolved().and_then(|resolved| resolved.length()).unwrap_or(0);
        zstd::zstd_safe::compress_bound(length as usize) as u64
    }

    /// Writes the resolved problem into a folder.
    pub(crate) fn write_model(&self, folder: &Path) -> Result<()> {
        let (path, resolved) = (folder.join(MODEL), self.resolved()?);
        let (length, file) = (resolved.length()?, WholeFile::create(&path)?);
        let pack = || {
            let mut packer = zstd::Encoder::new(file, 1)?;
            packer.set_pledged_src_size(Some(length))?;
            packer.include_checksum(true)?;
            packer.long_distance_matching(true)?;
            packer.window_log(WINDOW_LOG)?;
            let mut buffer = BufWriter::with_capacity(1 << 17, packer);
            // The encoder's own message would hide the disk's.
            resolved.encode(&mut buffer).map_err(|cause| match cause {
                rmp_serde::encode::Error::InvalidValueWrite(cause) => cause.into(),
                other => io::Error::other(other),
            })?;
            buffer.into_inner()?.finish()
        };
        pack().map_err(|cause| Error::failed_at(&path, cause))?.finish()
    }

    /// Reads what [`Self::write_model`] wrote. The user's matrix and code are absent from it.
    pub(crate) fn read_model(folder: &Path) -> Result<Self> {
        let path = folder.join(MODEL);
        let damaged = || Error::failed_at(&path, "this file is damaged");
        let packed = fs::read(&path).map_err(|cause| Error::failed_at(&path, cause))?;
        let length = zstd::zstd_safe::get_frame_content_size(&packed).ok().flatten().ok_or_else(damaged)?;
        memory::require(length.saturating_mul(BYTES_TO_READ), Task::Open)?;
        let bytes = zstd::bulk::decompress(&packed, length as usize).map_err(|_| damaged())?;
        drop(packed);
        // The checksum has passed, so what cannot be read is newer than this build.
        let later = |cause: String| Refusal::LaterModel { path: path.clone(), cause };
        let Resolved { model, layout, quantities, truth, notes, keys, inputs } =
            rmp_serde::from_slice(&bytes).map_err(|cause| later(cause.to_string()))?;
        let spec: Spec = keys.try_into().map_err(|cause| later(cause.message().into()))?;
        let arrays = Arrays {
            shape: inputs.shape,
            errors: inputs.errors.into_owned(),
            truth: inputs.truth.into_owned(),
            kernel: inputs.kernel.into_owned(),
            kernel_errors: inputs.kernel_errors.into_owned(),
            transfer: inputs.transfer.into_owned(),
            fits: inputs.fits.into_owned(),
            ..Arrays::signal(inputs.values.into_owned(), inputs.positions.into_owned())
        };
        Ok(Self {
            spec: spec.with_custom_law_of(&model),
            model: Arc::new(model),
            layout: layout.into_owned(),
            truth: truth.into_owned(),
            quantities: quantities.into_owned(),
            notes: notes.into_owned(),
            arrays: Arc::new(arrays),
            forward: None,
        })
    }
}
