//! Reading values straight from their places in a part.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use parquet::file::metadata::{ParquetMetaDataReader, RowGroupMetaData};
use pulp::bytemuck::cast_slice_mut;

use super::identity::Stamp;
use super::sparse::{read_list, read_pairs};
use crate::outputs::durable::{Fingerprint, at};
use crate::store::chain_manifest::PartEntry;
use crate::store::schema::{Column, Form, INDEX_COLUMNS, Schema};
use crate::store::sparse::SparseRows;
use crate::{Error, Result};

/// Reading past this many unwanted values costs about as much as a system call that skips them.
pub(in crate::store) const CHEAP_GAP: usize = 512;
const FOREIGN: &str = "its columns are not those of this run's problem";

/// Where a part's values lie.
#[derive(Clone, Debug)]
pub(in crate::store) struct Part {
    /// Absolute, so that a change of the working directory leaves it the same file.
    path: PathBuf,
    fingerprint: Fingerprint,
    /// Of the file that was last known to have that fingerprint.
    stamp: Arc<Mutex<Stamp>>,
    groups: Vec<RowGroup>,
    /// The draw after the part's last.
    end: usize,
}

#[derive(Clone, Debug)]
struct RowGroup {
    draws: Range<usize>,
    /// One for each column of the schema.
    places: Vec<Place>,
}

/// Where a column's values begin in the file. For a sparse column, where its two pages begin, and their sizes.
#[derive(Clone, Copy, Debug)]
struct Place {
    start: u64,
    pages: [u32; 2],
}

impl Part {
    /// Reads the footer of the part that a manifest lists.
    pub fn open(path: PathBuf, entry: &PartEntry, schema: &Schema) -> Result<Self> {
        let file = at(&path, File::open(&path))?;
        let footer = ParquetMetaDataReader::new()
            .parse_and_finish(&file)
            .map_err(|cause| Error::failed_at(&path, cause))?;
        let mut groups = Vec::with_capacity(footer.num_row_groups());
        let mut end = entry.first;
        for group in footer.row_groups() {
            let places = places(group, schema).ok_or_else(|| Error::failed_at(&path, FOREIGN))?;
            let draws = end..end + group.num_rows() as usize;
            end = draws.end;
            groups.push(RowGroup { draws, places });
        }
        let stamp = Arc::new(Mutex::new(at(&path, stamp(&file, &groups))?));
        let path = at(&path, std::path::absolute(&path))?;
        Ok(Self { path, fingerprint: entry.fingerprint.clone(), stamp, groups, end })
    }

    /// Opens the file again, unless other draws have taken its place.
    fn reopen(&self) -> io::Result<File> {
        let gone =
            || io::Error::other("the run was replaced, moved or altered after it was opened. Load it again");
        let mut file = match File::open(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Err(gone()),
            other => other?,
        };
        let found = stamp(&file, &self.groups)?;
        let mut known = self.stamp.lock().unwrap_or_else(PoisonError::into_inner);
        if *known != found {
            // A file that was only touched, or restored from a copy, still holds these draws.
            file.rewind()?;
            if Fingerprint::of_reader(&file)? != self.fingerprint {
                return Err(gone());
            }
            *known = found;
        }
        Ok(file)
    }
}

fn stamp(file: &File, groups: &[RowGroup]) -> io::Result<Stamp> {
    Stamp::of(file, groups.first().map_or(0, |group| group.places[0].start))
}

fn places(group: &RowGroupMetaData, schema: &Schema) -> Option<Vec<Place>> {
    let mut chunks = group.columns().iter().skip(INDEX_COLUMNS.len());
    let place = |column: &Column| {
        let (chunk, values) = (chunks.next()?, group.num_rows() as u64 * column.width as u64);
        let (start, length) = chunk.byte_range();
        let fits = chunk.column_path().parts()[0].starts_with(&column.name)
            && chunk.dictionary_page_offset().is_some() == (column.form == Form::SparseList)
            && (column.form == Form::Pairs || chunk.num_values() as u64 == values);
        let (start, pages) = match column.form {
            Form::SparseList => {
                let dictionary = (chunk.data_page_offset() as u64).checked_sub(start)?;
                (start, [dictionary, length.checked_sub(dictionary)?])
            }
            Form::Pairs => (start, [length, chunks.next()?.byte_range().1]),
            // The values fill the end of the one page.
            Form::Number | Form::List => {
                ((start + length).checked_sub(values * size_of::<f64>() as u64)?, [0; 2])
            }
        };
        fits.then_some(Place { start, pages: pages.map(|size| size as u32) })
    };
    let places = schema.columns.iter().map(place).collect();
    if chunks.next().is_none() { places } else { None }
}

/// The part and the row group that hold this draw.
fn locate(parts: &[Part], draw: usize) -> (&Part, &RowGroup) {
    let part = &parts[parts.partition_point(|part| part.end <= draw)];
    (part, &part.groups[part.groups.partition_point(|group| group.draws.end <= draw)])
}

/// Keeps the last part open. Columns are given by their positions in the schema.
#[derive(Default)]
pub(in crate::store) struct PartReader {
    open: Option<(PathBuf, File)>,
}

impl PartReader {
    /// Which values of each draw are best read to get these columns: all of them, if few would be skipped.
    pub fn span(width: usize, columns: &Range<usize>) -> Range<usize> {
        if width - columns.len() <= CHEAP_GAP { 0..width } else { columns.clone() }
    }

    /// Overwrites `values` with this `span` of each of the draws of a column that is not sparse.
    pub fn read(
        &mut self,
        parts: &[Part],
        position: usize,
        width: usize,
        draws: Range<usize>,
        span: Range<usize>,
        values: &mut Vec<f64>,
    ) -> Result<()> {
        values.resize(draws.len() * span.len(), 0.0);
        let mut draw = draws.start;
        while draw < draws.end {
            let (part, group) = locate(parts, draw);
            let rows = if span.len() == width { group.draws.end.min(draws.end) - draw } else { 1 };
            let index = (draw - group.draws.start) * width + span.start;
            let offset = group.places[position].start + (index * size_of::<f64>()) as u64;
            let values = &mut values[(draw - draws.start) * span.len()..][..rows * span.len()];
            at(&part.path, self.fill(part, offset, cast_slice_mut(values)))?;
            draw += rows;
        }
        Ok(())
    }

    /// Overwrites `sparse` with the row group that holds this draw of a sparse column, and says which draws those are.
    pub fn read_sparse(
        &mut self,
        parts: &[Part],
        position: usize,
        column: &Column,
        draw: usize,
        sparse: &mut SparseRows,
    ) -> Result<Range<usize>> {
        let (part, group) = locate(parts, draw);
        let Place { start, pages } = group.places[position];
        let mut bytes = vec![0; pages[0] as usize + pages[1] as usize];
        at(&part.path, self.fill(part, start, &mut bytes))?;
        let (first, second) = bytes.split_at(pages[0] as usize);
        sparse.truncate(0);
        let read = match column.form {
            Form::Pairs => read_pairs(first, second, sparse),
            _ => read_list(first, second, column.width, sparse),
        };
        let fits = sparse.ends.len() == group.draws.len()
            && sparse.indices.iter().all(|&index| (index as usize) < column.width);
        read.filter(|()| fits)
            .map(|()| group.draws.clone())
            .ok_or_else(|| Error::failed_at(&part.path, FOREIGN))
    }

    fn fill(&mut self, part: &Part, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let file = match &mut self.open {
            Some((path, file)) if path.as_os_str() == part.path.as_os_str() => file,
            other => &mut other.insert((part.path.clone(), part.reopen()?)).1,
        };
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(bytes)
    }
}
