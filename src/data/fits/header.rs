//! What a FITS header says of where its pixels lie, carried from the data to the results.

use std::ops::Range;
use std::path::Path;

use fitsio_pure::BLOCK_SIZE;
use fitsio_pure::header::{Card, format_card, format_end_card, parse_card};
use fitsio_pure::image::serialize_image_f64;
use fitsio_pure::primary::build_primary_header;
use fitsio_pure::value::Value;
use serde::{Deserialize, Serialize};

use super::{CARD, number, printable};
use crate::data::WholeFile;
use crate::{Error, Result};

/// Keywords, less any number, that would be false of another array in another file.
#[rustfmt::skip]
const DROPPED: [&str; 62] = [
    // How the values are stored.
    "SIMPLE", "XTENSION", "BITPIX", "NAXIS", "EXTEND", "NEXTEND", "PCOUNT", "GCOUNT", "GROUPS", "BSCALE", "BZERO",
    "BLANK", "DATAMIN", "DATAMAX", "CHECKSUM", "DATASUM", "EXTNAME", "EXTVER", "EXTLEVEL", "INHERIT",
    // Compression in tiles.
    "TFIELDS", "TTYPE", "TFORM", "TUNIT", "THEAP", "ZIMAGE", "ZSIMPLE", "ZTENSION", "ZEXTEND", "ZBITPIX", "ZNAXIS",
    "ZPCOUNT", "ZGCOUNT", "ZTILE", "ZCMPTYPE", "ZNAME", "ZVAL", "ZQUANTIZ", "ZDITHER", "ZBLANK", "ZSCALE", "ZZERO",
    "ZHECKSUM", "ZDATASUM", "ZMASKCMP", "ZBLOCKED",
    // Tables of distortion, which lie in other extensions.
    "CPDIS", "CPERR", "CQDIS", "CQERR", "DP", "DQ", "D2IM", "D2IMDIS", "D2IMERR", "D2IMEXT", "D2IMFILE", "AXISCORR",
    "NPOLEXT",
    // The beam that is taken out.
    "BMAJ", "BMIN", "BPA",
];

/// The cards of a FITS array that also hold for results on its pixels: its coordinates, unit, object and history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FitsHeader {
    /// Each of 80 characters.
    cards: Vec<String>,
    /// The length of every axis, fastest first. Those of length 1 stay, since the coordinates count them.
    axes: Vec<usize>,
    /// The axis of a spectrum, or those along an image's rows and down its columns.
    long_axes: Vec<usize>,
    /// Whether the values come in the reverse of the file's order, as those of a falling spectrum do once sorted.
    reversed: bool,
}

impl FitsHeader {
    pub(super) fn new(bytes: &[u8], axes: Vec<usize>, long_axes: Vec<usize>) -> Self {
        let cards =
            bytes.chunks(CARD).map(|card| card.iter().map(|&byte| char::from(printable(byte))).collect());
        let cards = cards.take_while(|card: &String| keyword(card) != "END");
        let is_kept = |card: &String| !DROPPED.contains(&keyword(card).trim_end_matches(char::is_numeric));
        Self { cards: cards.filter(is_kept).collect(), axes, long_axes, reversed: false }
    }

    /// Whether it is that of an image of these rows and columns, or without them of a spectrum of `count` values.
    pub(crate) fn describes(&self, shape: Option<[usize; 2]>, count: usize) -> bool {
        match (&self.long_axes[..], shape) {
            (&[across, down], Some(shape)) => shape == [self.axes[down], self.axes[across]],
            (&[axis], None) => self.axes[axis] == count,
            _ => false,
        }
    }

    /// The header of a rectangle or a run of pixels, which are listed by their places in the file.
    pub(crate) fn of_pixels(&self, pixels: &[usize]) -> Option<Self> {
        let (&first, &last) = pixels.first().zip(pixels.last())?;
        let mut header = Self { reversed: first > last, ..self.clone() };
        match self.long_axes[..] {
            [across, down] => {
                let width = self.axes[across];
                header.cut(across, first % width..last % width + 1);
                header.cut(down, first / width..last / width + 1);
            }
            [axis] if pixels.windows(2).all(|pair| pair[0].abs_diff(pair[1]) == 1) => {
                header.cut(axis, first.min(last)..first.max(last) + 1);
            }
            _ => return None,
        }
        Some(header)
    }

    /// Keeps these pixels of an axis, and moves its reference pixel so that they keep their coordinates.
    pub(super) fn cut(&mut self, axis: usize, kept: Range<usize>) {
        self.axes[axis] = kept.len();
        if kept.start == 0 {
            return;
        }
        let keyed = |stem: &str, version: &str| format!("{stem}{}{version}", axis + 1);
        // A header may have further systems of coordinates, A to Z.
        for version in ('A'..='Z').map(String::from).chain([String::new()]) {
            let has = |stem: &&str| self.position(&keyed(stem, &version)).is_some();
            if ["CRPIX", "CRVAL", "CDELT", "CTYPE"].iter().any(has) {
                self.subtract(&keyed("CRPIX", &version), kept.start);
            }
        }
        // IRAF's offset from the detector's pixels.
        if self.position(&keyed("LTV", "")).is_some() {
            self.subtract(&keyed("LTV", ""), kept.start);
        }
    }

    fn position(&self, wanted: &str) -> Option<usize> {
        self.cards.iter().position(|card| keyword(card) == wanted)
    }

    /// A keyword that is absent has the value 0.
    fn subtract(&mut self, keyword: &str, pixels: usize) {
        let place = self.position(keyword);
        let old = place.and_then(|place| parse_card(self.cards[place].as_bytes().try_into().ok()?).ok());
        let value = number(old.as_slice(), keyword).unwrap_or(0.0) - pixels as f64;
        let Ok(card) = Card::new(keyword, Value::Float(value)) else { return };
        let card = String::from_utf8_lossy(&format_card(&card)).into_owned();
        match place {
            Some(place) => self.cards[place] = card,
            None => self.cards.push(card),
        }
    }

    /// For values that are not in the data's unit.
    pub(crate) fn without_unit(&self) -> Self {
        let mut header = self.clone();
        header.cards.retain(|card| keyword(card) != "BUNIT");
        header
    }

    /// Writes a FITS file with a 64-bit float for each pixel.
    pub(crate) fn write(&self, path: &Path, mut values: Vec<f64>) -> Result<()> {
        let storage = build_primary_header(-64, &self.axes).map_err(|cause| Error::failed_at(path, cause))?;
        let mut bytes: Vec<u8> = storage.iter().flat_map(format_card).collect();
        bytes.extend(self.cards.concat().bytes().chain(format_end_card()));
        bytes.resize(bytes.len().next_multiple_of(BLOCK_SIZE), b' ');
        if self.reversed {
            values.reverse();
        }
        bytes.extend(serialize_image_f64(&values));
        WholeFile::write(path, &bytes)
    }
}

fn keyword(card: &str) -> &str {
    card.get(..8).unwrap_or(card).trim_end()
}
