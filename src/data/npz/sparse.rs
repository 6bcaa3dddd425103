//! The five layouts that `scipy.sparse.save_npz` writes.

use super::Archive;
use crate::data::entries::Entries;
use crate::data::limits::{check_sparse, room_for};
use crate::data::names::quoted;
use crate::data::npy::{self, Numbers};

pub(super) fn is_held_in(archive: &Archive) -> bool {
    ["format", "shape", "data"].iter().all(|name| archive.position(name).is_ok())
}

pub(super) fn read(archive: &mut Archive) -> Result<Entries, String> {
    let format = archive.with_array(archive.position("format")?, npy::word)?;
    let &[rows @ (1..), columns @ (1..)] = &archive.indices("shape")?[..] else {
        return Err("its sparse array is no matrix. Save one with rows and columns".into());
    };
    check_sparse(rows, columns)?;
    let Numbers { shape, values } = archive.numbers("data")?;
    let mut entries = room_for(values.len())?;
    match (format.as_str(), &shape[..]) {
        ("coo", [_]) => {
            let (down, across) = (archive.indices("row")?, archive.indices("col")?);
            agree(down.len() == values.len() && across.len() == values.len())?;
            entries.extend(down.into_iter().zip(across).zip(values).map(|((i, j), value)| (i, j, value)));
        }
        ("csr", [count]) => {
            let places = archive.compressed(rows, *count)?;
            entries.extend(places.into_iter().zip(values).map(|((i, j), value)| (i, j, value)));
        }
        ("csc", [count]) => {
            let places = archive.compressed(columns, *count)?;
            entries.extend(places.into_iter().zip(values).map(|((j, i), value)| (i, j, value)));
        }
        ("bsr", &[count, height @ (1..), width @ (1..)]) => {
            let places = archive.compressed(rows / height, count)?;
            for ((i, j), block) in places.into_iter().zip(values.chunks(height * width)) {
                let entry = |(k, &value)| (i * height + k / width, j * width + k % width, value);
                entries.extend(block.iter().enumerate().map(entry));
            }
        }
        // Each diagonal is listed by column, with padding where it leaves the matrix.
        ("dia", &[count, length]) => {
            let offsets = archive.numbers("offsets")?.values;
            agree(offsets.len() == count)?;
            for (offset, diagonal) in offsets.into_iter().zip(values.chunks(length.max(1))) {
                let entry = |(j, &value): (usize, &f64)| {
                    let i = j as f64 - offset;
                    (0.0..rows as f64).contains(&i).then_some((i as usize, j, value))
                };
                entries.extend(diagonal.iter().take(columns).enumerate().filter_map(entry));
            }
        }
        _ => {
            return Err(format!(
                "its sparse format, {} with data of shape {shape:?}, is not read",
                quoted(&format)
            ));
        }
    }
    agree(entries.iter().all(|&(i, j, _)| i < rows && j < columns))?;
    if let Some((i, j, value)) = entries.iter().find(|entry| !entry.2.is_finite()) {
        return Err(format!(
            "row {}, column {} holds {value}, and a matrix needs finite numbers",
            i + 1,
            j + 1
        ));
    }
    entries.retain(|entry| entry.2 != 0.0);
    Ok(Entries { rows, columns, entries })
}

fn agree(sound: bool) -> Result<(), String> {
    sound
        .then_some(())
        .ok_or_else(|| "its sparse matrix is damaged: the indices do not fit its shape and data".into())
}

impl Archive<'_> {
    fn position(&self, name: &str) -> Result<usize, String> {
        let found = self.arrays.names.iter().position(|own| own == name);
        found.ok_or_else(|| format!("its sparse matrix lacks the array {name:?}"))
    }

    fn numbers(&mut self, name: &str) -> Result<Numbers, String> {
        self.with_array(self.position(name)?, npy::numbers)
    }

    fn indices(&mut self, name: &str) -> Result<Vec<usize>, String> {
        let values = self.numbers(name)?.values;
        agree(values.iter().all(|&value| value.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(&value)))?;
        Ok(values.into_iter().map(|value| value as usize).collect())
    }

    /// The major and minor index of each of `count` entries, which `indptr` divides among `majors` rows or columns.
    fn compressed(&mut self, majors: usize, count: usize) -> Result<Vec<(usize, usize)>, String> {
        let (starts, minors) = (self.indices("indptr")?, self.indices("indices")?);
        agree(starts.len() == majors + 1 && starts.is_sorted() && minors.len() == count)?;
        agree(starts[0] == 0 && starts[majors] <= count)?;
        let mut places = room_for(count)?;
        for (major, span) in starts.windows(2).enumerate() {
            places.extend(minors[span[0]..span[1]].iter().map(|&minor| (major, minor)));
        }
        Ok(places)
    }
}
