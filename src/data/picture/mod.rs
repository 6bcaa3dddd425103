//! PNG, TIFF and JPEG files. Pixels keep the values that the file stores, and no page or channel is dropped unasked.

pub(super) mod jpeg;
mod palette;
pub(super) mod png;
mod raster;
pub(super) mod tiff;

use std::fmt::Display;

use super::Image;
use super::hints::Choice;
use super::limits::room_for;

/// The extent of one page.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub rows: usize,
    pub columns: usize,
    pub channels: usize,
    /// Whether the last channel is said to be opacity.
    pub alpha: bool,
}

/// One value for each pixel, from `sample(row, column, channel)`: that of the `chosen` channel, or else the one
/// on which all agree. Where opacity is a plain mask, a transparent pixel is missing.
pub(super) fn one_channel(
    Extent { rows, columns, channels, alpha }: Extent,
    chosen: Choice,
    sample: impl Fn(usize, usize, usize) -> f64,
) -> Result<Image, String> {
    let pixels = || (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)));
    let (channel, last) = (within(chosen, channels)?, channels - 1);
    // Programs label any second or fourth channel as opacity. One with several levels holds data.
    let mut levels = pixels().map(|(row, column)| sample(row, column, last)).filter(|&level| level != 0.0);
    let masked =
        alpha && channel != last && levels.next().is_some_and(|first| levels.all(|level| level == first));
    let others = if chosen.index.is_some() { 0..0 } else { 1..channels - usize::from(masked) };

    let mut values = room_for(rows * columns)?;
    for (row, column) in pixels() {
        let value = sample(row, column, channel);
        if masked && sample(row, column, last) == 0.0 {
            values.push(f64::NAN);
        } else if others.clone().any(|other| sample(row, column, other).total_cmp(&value).is_ne()) {
            return Err(format!(
                "this image has {channels} channels that differ, as colour or partial transparency makes them. \
                 Save one channel alone, or choose one with `{}=N`, from 0 to {last}",
                chosen.key()
            ));
        } else {
            values.push(value);
        }
    }
    Ok(Image { rows, columns, values })
}

/// The page to read, of this many.
pub(super) fn one_page(chosen: Choice, pages: usize) -> Result<usize, String> {
    if chosen.index.is_none() && pages > 1 {
        return Err(format!(
            "this is a stack of {pages} images. Save one page alone, or choose one with `{}=N`, \
             from 0 to {}",
            chosen.key(),
            pages - 1
        ));
    }
    within(chosen, pages)
}

fn within(chosen: Choice, count: usize) -> Result<usize, String> {
    match chosen.index.unwrap_or(0) {
        index if index < count => Ok(index),
        index => Err(format!(
            "{} is {index}, but {}s count from 0 and the image has {count}",
            chosen.key(),
            chosen.what
        )),
    }
}

/// Sample `index` of a row whose samples are packed without padding, highest bit first.
fn unpack(row: &[u8], bits: usize, index: usize) -> u32 {
    let (start, end) = (index * bits, (index + 1) * bits);
    let window =
        row[start / 8..end.div_ceil(8)].iter().fold(0, |window, &byte| window << 8 | u64::from(byte));
    (window >> (end.next_multiple_of(8) - end) & ((1 << bits) - 1)) as u32
}

fn damaged(cause: impl Display) -> String {
    format!("the image is damaged, cut short or of a kind that is not read: {cause}")
}
