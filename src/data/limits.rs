//! Limits on what is read, checked before the memory is taken.

/// The largest file, after any decompression.
pub(super) const MOST_BYTES: u64 = 1 << 31;
/// The most numbers in a table or a dense matrix.
const MOST_CELLS: usize = 1 << 28;
const MOST_COLUMNS: usize = 1 << 20;
/// The most pixels in a PNG, TIFF, JPEG or FITS image: a little more than 8K video has.
const MOST_PIXELS: usize = 1 << 25;
/// The most rows or columns of a sparse matrix.
const LONGEST_SIDE: usize = 1 << 24;

pub(super) fn check_cells(rows: usize, columns: usize) -> Result<(), String> {
    match rows.checked_mul(columns).is_some_and(|cells| cells <= MOST_CELLS) {
        true => check_memory(rows * columns * size_of::<f64>()),
        false => Err(format!("{rows} × {columns} values are over the limit of {MOST_CELLS}. Split the file")),
    }
}

pub(super) fn check_columns(columns: usize) -> Result<(), String> {
    match columns <= MOST_COLUMNS {
        true => Ok(()),
        false => {
            Err(format!("{columns} columns are over the limit of {MOST_COLUMNS}. Put one value on each line"))
        }
    }
}

pub(super) fn check_pixels(rows: usize, columns: usize) -> Result<(), String> {
    match rows.checked_mul(columns).is_some_and(|pixels| pixels <= MOST_PIXELS) {
        // The decoder's samples are held beside the values.
        true => check_memory(2 * rows * columns * size_of::<f64>()),
        false => Err(format!(
            "{rows} × {columns} pixels are over the limit of {MOST_PIXELS}. Crop or bin the image"
        )),
    }
}

pub(super) fn check_sparse(rows: usize, columns: usize) -> Result<(), String> {
    match rows.max(columns) <= LONGEST_SIDE {
        true => Ok(()),
        false => {
            Err(format!("a {rows} × {columns} matrix is over the limit of {LONGEST_SIDE} rows or columns"))
        }
    }
}

fn check_memory(bytes: usize) -> Result<(), String> {
    crate::memory::check(bytes as u64).map_err(|shortage| format!("reading it needs {shortage}"))
}

/// An empty vector that can hold `count` items. A lack of memory is an error here, not an abort.
pub(super) fn room_for<T>(count: usize) -> Result<Vec<T>, String> {
    let mut room = Vec::new();
    let bytes = count.saturating_mul(size_of::<T>());
    check_memory(bytes)?;
    let megabytes = bytes.div_ceil(1 << 20);
    room.try_reserve_exact(count)
        .map_err(|_| format!("reading it needs {megabytes} MB more memory than is free"))?;
    Ok(room)
}
