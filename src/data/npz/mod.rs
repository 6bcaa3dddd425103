//! NumPy's `.npz` archives: one of their arrays, their vectors as the columns of a table, or a sparse matrix.

mod sparse;

use std::io::{Cursor, Read};
use std::path::Path;

use zip::ZipArchive;

use super::member::Members;
use super::names::{matching, quoted};
use super::source::{Source, read_whole};
use super::{Column, Hints, Table, calendar, npy};

pub(super) struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    arrays: Members,
}

impl<'a> Archive<'a> {
    /// `None` for a zip file that holds anything but arrays.
    pub fn of(zip: ZipArchive<Cursor<&'a [u8]>>) -> Option<Self> {
        let names = zip.file_names().map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned()));
        let names = names.collect::<Option<_>>()?;
        Some(Self { zip, arrays: Members { noun: "array", first_number: 1, names } })
    }

    pub fn read(mut self, path: &Path, hints: &Hints) -> Result<Source, String> {
        if let Some(index) = self.arrays.named(hints)? {
            return self.with_array(index, |bytes| npy::read(path, bytes, hints));
        } else if sparse::is_held_in(&self) {
            return sparse::read(&mut self).map(Source::Sparse);
        }
        // Single numbers and strings are settings.
        let mut shapes = Vec::new();
        for index in 0..self.arrays.names.len() {
            shapes.extend(self.shape(index)?.map(|shape| (index, shape)));
        }
        let holding: Vec<_> = shapes.iter().map(|(index, _)| *index).collect();
        let names: Vec<_> = holding.iter().map(|&index| self.arrays.names[index].as_str()).collect();
        let valued = match &hints.value {
            Some(Column::Name(name)) => matching(name, &names).first().map(|&found| &shapes[found].1),
            _ => None,
        };
        let all_alike = holding.len() > 1 && shapes.iter().all(|(_, shape)| *shape == shapes[0].1);
        match valued.or(all_alike.then(|| &shapes[0].1)) {
            Some(wanted) if wanted.len() == 1 => {
                let alike = shapes.iter().filter(|(_, shape)| shape == wanted).map(|(index, _)| *index);
                let mut table = self.table(path, alike, wanted[0])?;
                table.is_excerpt = !all_alike;
                Ok(Source::Table(table))
            }
            _ => self.with_array(self.arrays.only(&holding, hints)?, |bytes| npy::read(path, bytes, hints)),
        }
    }

    fn table(
        &mut self,
        path: &Path,
        vectors: impl Iterator<Item = usize>,
        rows: usize,
    ) -> Result<Table, String> {
        let mut columns = Vec::new();
        for index in vectors {
            super::limits::check_cells(rows, columns.len() + 1)?;
            columns.push(self.with_array(index, npy::column)?.named(&self.arrays.names[index]));
        }
        calendar::settle(&mut columns);
        Ok(Table::new(path, rows, columns))
    }

    /// The sides longer than 1 of an array of several numbers. Only its header is unpacked.
    fn shape(&mut self, index: usize) -> Result<Option<Vec<usize>>, String> {
        let mut start = Vec::new();
        let entry = self.zip.by_index(index).map_err(|cause| cause.to_string());
        let read = entry.and_then(|entry| {
            entry.take(npy::LONGEST_START).read_to_end(&mut start).map_err(|cause| cause.to_string())
        });
        read.and_then(|_| npy::long_sides(&start)).map_err(|cause| self.in_array(index, cause))
    }

    fn with_array<T>(
        &mut self,
        index: usize,
        read: impl FnOnce(&[u8]) -> Result<T, String>,
    ) -> Result<T, String> {
        let entry = self.zip.by_index(index).map_err(|cause| cause.to_string());
        let bytes = entry.and_then(|entry| {
            let size = entry.size();
            read_whole(entry, size)
        });
        bytes.and_then(|bytes| read(&bytes)).map_err(|cause| self.in_array(index, cause))
    }

    fn in_array(&self, index: usize, cause: String) -> String {
        format!("array {}: {cause}", quoted(&self.arrays.names[index]))
    }
}
