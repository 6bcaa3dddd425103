//! All chains in one Parquet file, as a batch keeps each signal.

use std::path::Path;

use super::part::PartWriter;
use super::{Draws, Fingerprint, Variable};
use crate::{Error, Result};

/// Rows are written in groups of about this many bytes.
const GROUP_BYTES: usize = 1 << 22;

impl Draws {
    /// Writes draws that are in memory. The file grows in the folder `staging`, and appears at `path` only whole.
    pub(crate) fn write_part(&self, path: &Path, staging: &Path) -> Result<Fingerprint> {
        let write = || -> std::result::Result<_, Box<dyn std::error::Error>> {
            let staged = tempfile::Builder::new().make_in(staging, |path| std::fs::File::create_new(path))?;
            let (file, staged) = staged.into_parts();
            let mut writer = PartWriter::new(file, &self.schema)?;
            let rows = (GROUP_BYTES / self.schema.bytes_per_draw()).max(1);
            for chain in 0..self.chains {
                for first in (0..self.draws).step_by(rows) {
                    let from = |variable| {
                        &self.array(variable).unwrap_or_default()
                            [(chain * self.draws + first) * self.width(variable)..]
                    };
                    writer.write(chain, first, rows.min(self.draws - first), &Variable::ALL.map(from))?;
                }
            }
            let (file, fingerprint) = writer.finish()?;
            file.sync_data()?;
            drop(file);
            staged.persist(path)?;
            Ok(fingerprint)
        };
        write().map_err(|cause| Error::failed_at(path, cause))
    }
}
