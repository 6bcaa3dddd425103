//! One Parquet file.

use std::fmt::Display;

use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::pandas::{self, Index};
use super::{Chunked, Part, column, gather};
use crate::data::limits::{check_cells, room_for};

/// Reads a file that follows `earlier_rows` of the same table.
pub(super) fn read(bytes: Vec<u8>, earlier_rows: usize) -> Result<Part, String> {
    let bytes = Bytes::from(bytes);
    let footer = |plain| {
        guarded(|| {
            ArrowReaderMetadata::load(&bytes, ArrowReaderOptions::new().with_skip_arrow_metadata(plain))
        })
    };
    // One type of a writer's own, such as polars' Int128, spoils the whole of the Arrow schema that it embeds.
    let footer = footer(false).or_else(|_| footer(true))?;
    let (fields, stated) = (footer.schema().fields(), footer.metadata().file_metadata());
    let rows = usize::try_from(stated.num_rows()).map_err(damaged)?;
    check_cells(rows.saturating_add(earlier_rows), fields.len())?;
    let readable: Vec<_> = (0..fields.len()).filter(|&i| column::is_readable(&fields[i])).collect();
    // A column of one repeated value takes next to no room on disk, so see first that there is memory for it all.
    room_for::<[f64; 2]>(rows * readable.len())?;

    let decode = |wanted: &[usize]| {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes.clone(), footer.clone())
            .with_projection(ProjectionMask::roots(footer.parquet_schema(), wanted.iter().copied()))
            .with_batch_size(1 << 16)
            .with_limit(rows + 1);
        match guarded(|| gather(builder.build().map_err(|cause| cause.to_string())?))? {
            (found, columns) if found == rows => Ok(columns),
            (found, _) => {
                Err(damaged(format!("its footer puts the rows at {rows}, and its pages at {found}")))
            }
        }
    };
    let mut columns: Vec<_> =
        fields.iter().map(|field| Chunked { field: field.clone(), chunks: Ok(Vec::new()) }).collect();
    // Damage spoils only its own column, so a group that fails is halved.
    let mut groups = vec![&readable[..]];
    while let Some(group) = groups.pop().filter(|group| !group.is_empty()) {
        match (decode(group), group) {
            (Ok(found), _) => {
                group.iter().zip(found).for_each(|(&i, found)| columns[i].chunks = found.chunks)
            }
            (Err(cause), &[only]) => columns[only].chunks = Err(cause),
            (Err(_), _) => groups.extend(group.chunks(group.len().div_ceil(2))),
        }
    }
    let index = stated.key_value_metadata().into_iter().flatten().find(|entry| entry.key == pandas::KEY);
    let index = index.and_then(|entry| entry.value.as_ref()).or(footer.schema().metadata().get(pandas::KEY));
    Ok(Part { rows, columns, index: Index::stated_in(index) })
}

/// The `parquet` crate panics on some damaged pages.
fn guarded<T, E: Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    crate::data::source::guarded(decode).map_err(damaged)
}

fn damaged(cause: impl Display) -> String {
    format!("the Parquet file is damaged: {cause}")
}
