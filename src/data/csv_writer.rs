use std::io::Write;
use std::path::{Path, PathBuf};

use super::WholeFile;
use crate::{Error, Result};

/// Bytes gathered before each write.
const BLOCK: usize = 1 << 16;

/// Writes CSV whose numbers read back exactly and whose text no spreadsheet takes for a formula.
///
/// ```
/// # use gibbous::data::CsvWriter;
/// let mut csv = CsvWriter::new(Vec::new(), "memory");
/// csv.header(["name", "mean", "sd"])?;
/// csv.text("=area").numbers([0.1, f64::NAN]).end_row()?;
/// assert_eq!(csv.into_inner()?, b"name,mean,sd\n'=area,0.1,\n");
/// # Ok::<(), gibbous::Error>(())
/// ```
#[derive(Debug)]
pub struct CsvWriter<W: Write = WholeFile> {
    out: W,
    name: PathBuf,
    /// Rows not yet written. Each cell of the open row is followed by a comma.
    pending: Vec<u8>,
    row_start: usize,
}

impl CsvWriter {
    /// Starts a file, which appears at `path` on [`Self::finish`].
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self::new(WholeFile::create(path)?, path))
    }

    pub fn finish(self) -> Result<()> {
        self.into_inner()?.finish()
    }
}

impl<W: Write> CsvWriter<W> {
    /// Writes to `out`, which error messages call `name`. End with [`Self::into_inner`].
    pub fn new(out: W, name: impl Into<PathBuf>) -> Self {
        Self { out, name: name.into(), pending: Vec::new(), row_start: 0 }
    }

    /// Adds text cells and ends the row.
    pub fn header(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        for name in names {
            self.text(name.as_ref());
        }
        self.end_row()
    }

    /// Adds a text cell, behind an apostrophe if it starts as a formula does.
    pub fn text(&mut self, text: &str) -> &mut Self {
        // Spreadsheets in many countries split at semicolons, so those are quoted too.
        let quote = if text.contains([',', ';', '\t', '"', '\n', '\r']) { "\"" } else { "" };
        let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        for part in [quote, guard, &text.replace('"', "\"\""), quote, ","] {
            self.pending.extend_from_slice(part.as_bytes());
        }
        self
    }

    /// Adds the shortest digits that read back as `value`, or an empty cell for NaN.
    pub fn number(&mut self, value: f64) -> &mut Self {
        if !value.is_nan() {
            let mut buffer = zmij::Buffer::new();
            let digits = buffer.format(value).as_bytes();
            self.pending.extend_from_slice(digits.strip_suffix(b".0").unwrap_or(digits));
        }
        self.pending.push(b',');
        self
    }

    pub fn numbers(&mut self, values: impl IntoIterator<Item = f64>) -> &mut Self {
        values.into_iter().fold(self, Self::number)
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.pending.truncate(self.pending.len().saturating_sub(1).max(self.row_start));
        if self.pending.len() == self.row_start {
            // Many readers would skip a bare empty line.
            self.pending.extend_from_slice(b"\"\"");
        }
        self.pending.push(b'\n');
        if self.pending.len() >= BLOCK {
            self.write_pending()?;
        }
        self.row_start = self.pending.len();
        Ok(())
    }

    /// Writes what is pending, and hands back the destination.
    pub fn into_inner(mut self) -> Result<W> {
        self.write_pending()?;
        Ok(self.out)
    }

    fn write_pending(&mut self) -> Result<()> {
        let written = self.out.write_all(&self.pending).and_then(|()| self.out.flush());
        self.pending.clear();
        written.map_err(|cause| Error::failed_at(&self.name, cause))
    }
}
