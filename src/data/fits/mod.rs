//! FITS files: images, spectra and binary tables, in the primary array or in an extension.

mod header;
mod spectrum;
mod table;

use std::fmt::Display;
use std::path::Path;

use fitsio_pure::hdu::{Hdu, HduInfo, parse_fits_headers};
use fitsio_pure::header::{Card, parse_card};
use fitsio_pure::image::{bytes_per_pixel, image_dimensions, read_image_physical};
use fitsio_pure::value::Value;
pub use header::FitsHeader;

use super::Hints;
use super::limits::{check_cells, check_pixels};
use super::member::Members;
use super::picture::{Extent, one_channel, one_page};
use super::source::{Source, guarded};

const CARD: usize = 80;
/// The standard's limit on axes and on columns.
const MOST_AXES: i64 = 999;

/// A header that is printed above a table of text starts in the same way, but has lines.
pub(super) fn has_signature(bytes: &[u8]) -> bool {
    bytes.starts_with(b"SIMPLE  =") && !bytes.iter().take(CARD + 1).any(|byte| b"\n\r".contains(byte))
}

pub(super) fn read(path: &Path, bytes: &[u8], hints: &Hints) -> Result<(Source, Option<FitsHeader>), String> {
    let hdus = guarded(|| parse_fits_headers(bytes.len(), |at, block| header_block(&bytes[at..], block)));
    let hdus = hdus.map_err(damaged)?.hdus;
    let name = |(index, hdu): (usize, &Hdu)| {
        text(&hdu.cards, "EXTNAME").unwrap_or(if index == 0 { "PRIMARY" } else { "" }).to_owned()
    };
    let names = hdus.iter().enumerate().map(name).collect();
    let extensions = Members { noun: "extension", first_number: 0, names };
    let holding: Vec<_> = (0..hdus.len()).filter(|&index| hdus[index].data_len > 0).collect();
    let index = extensions.named(hints)?.map_or_else(|| extensions.only(&holding, hints), Ok)?;
    let hdu = &hdus[index];
    match hdu.info {
        _ if hdu.data_len == 0 => Err(format!("extension {index} is a header with no data")),
        HduInfo::BinaryTable { naxis2: rows, tfields, .. } => {
            Ok((Source::Table(table::read(path, bytes, hdu, [rows, tfields])?), None))
        }
        HduInfo::AsciiTable { .. } | HduInfo::RandomGroups { .. } => {
            Err(format!("extension {index} is an ASCII table or random groups. Save it as a binary table"))
        }
        _ => array(path, bytes, hdu, hints).map(|(source, header)| (source, Some(header))),
    }
}

/// Copies a block of a header for the parser, which refuses the accents that programs leave in comments, and
/// takes memory for any count that it is given.
fn header_block(from: &[u8], block: &mut [u8]) -> fitsio_pure::Result<()> {
    block.iter_mut().zip(from).for_each(|(to, &byte)| *to = printable(byte));
    let is_count = |card: &&[u8; CARD]| matches!(&card[..8], b"NAXIS   " | b"ZNAXIS  " | b"TFIELDS ");
    for card in block.as_chunks::<CARD>().0.iter().filter(is_count) {
        if !matches!(parse_card(card)?.value, Some(Value::Integer(0..=MOST_AXES))) {
            return Err(fitsio_pure::Error::InvalidHeader("too many axes or columns"));
        }
    }
    Ok(())
}

fn printable(byte: u8) -> u8 {
    if byte.is_ascii_graphic() { byte } else { b' ' }
}

/// Axes of length 1 are passed over. Of the others, the first runs along a row, and a third holds pages.
fn array(path: &Path, bytes: &[u8], hdu: &Hdu, hints: &Hints) -> Result<(Source, FitsHeader), String> {
    let axes = image_dimensions(hdu).map_err(damaged)?;
    let long: Vec<_> = (0..axes.len()).filter(|&axis| axes[axis] != 1).collect();
    let [columns, rows, pages] = [0, 1, 2].map(|k| long.get(k).map_or(1, |&axis| axes[axis]));
    if long.len() > 3 || axes.is_empty() || axes.contains(&0) {
        return Err(format!("its axes have lengths {axes:?}. Save one spectrum, image or cube"));
    }
    check_pixels(rows, columns)?;
    let page = one_page(hints.page(), pages)?;
    let mut plane = hdu.clone();
    let skipped = match hdu.info {
        HduInfo::Primary { bitpix, .. } | HduInfo::Image { bitpix, .. } => {
            plane.data_len = rows * columns * bytes_per_pixel(bitpix).map_err(damaged)?;
            plane.data_start += page * plane.data_len;
            0
        }
        // Tiles are unpacked for the whole cube.
        _ => check_cells(pages, rows * columns).map(|()| page * rows * columns)?,
    };
    let values = guarded(|| read_image_physical(bytes, &plane)).map_err(damaged)?;
    let values = values.get(skipped..skipped + rows * columns).ok_or_else(|| damaged("it lacks pixels"))?;

    let cards = &bytes[hdu.header_start..hdu.data_start];
    let mut header = FitsHeader::new(cards, axes, long.iter().copied().take(2).collect());
    if let Some(&axis) = long.get(2) {
        header.cut(axis, page..page + 1);
    }
    if let [axis] = long[..]
        && let Some(table) = spectrum::table(path, &hdu.cards, axis + 1, values)
    {
        return Ok((Source::Table(table), header));
    }
    let [rows, columns] = if rows == 1 { [columns, 1] } else { [rows, columns] };
    let extent = Extent { rows, columns, channels: 1, alpha: false };
    let array = one_channel(extent, hints.channel(), |row, column, _| values[row * columns + column])?;
    Ok((Source::Array(array), header))
}

fn value<'a>(cards: &'a [Card], keyword: &str) -> Option<&'a Value> {
    cards.iter().find(|card| card.keyword_str() == keyword)?.value.as_ref()
}

fn number(cards: &[Card], keyword: &str) -> Option<f64> {
    match *value(cards, keyword)? {
        Value::Float(number) => Some(number),
        Value::Integer(number) => Some(number as f64),
        _ => None,
    }
}

fn text<'a>(cards: &'a [Card], keyword: &str) -> Option<&'a str> {
    let Value::String(text) = value(cards, keyword)? else { return None };
    Some(text.trim()).filter(|text| !text.is_empty())
}

/// `WAVE (nm)`, where `keyword` gives a unit.
fn with_unit(name: &str, cards: &[Card], keyword: &str) -> String {
    text(cards, keyword).map_or(name.to_owned(), |unit| format!("{name} ({unit})"))
}

fn damaged(cause: impl Display) -> String {
    format!("the FITS file is damaged or cut short: {cause}")
}
