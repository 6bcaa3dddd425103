//! Opens a file and hands it to the reader of its format.

use std::fmt::Display;
use std::fs::File;
use std::io::{Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::entries::Entries;
use super::limits::{MOST_BYTES, room_for};
use super::{
    FitsHeader, Hints, Image, Table, columnar, fits, matrix_market, npy, npz, picture, text, workbook,
};

pub(super) const FORMATS: &str =
    "Save it as delimited text (CSV), .xlsx, .npy, Parquet, Matrix Market, FITS, PNG or TIFF";

/// The first bytes of formats that people try, and that are not read.
const FOREIGN: [(&[u8], &str); 4] = [
    (b"GIF8", "a GIF image"),
    (b"\x89HDF", "an HDF5 or NetCDF file"),
    (b"MATLAB ", "a MATLAB file"),
    (b"%PDF", "a PDF document"),
];

/// A file's numbers, in the form that its format has them.
pub(super) enum Source {
    Table(Table),
    /// A PNG, TIFF or JPEG.
    Picture(Image),
    /// An array with no names, which may be an image, a matrix or columns.
    Array(Image),
    Sparse(Entries),
}

/// A file's contents, unpacked.
pub(super) fn bytes_of(path: &Path) -> Result<Vec<u8>, String> {
    let file = File::open(path).map_err(|cause| cause.to_string())?;
    let size = file.metadata().map_or(0, |found| found.len());
    let mut bytes = read_whole(file, size)?;
    if let [0x1f, 0x8b, .., a, b, c, d] = bytes[..] {
        // The stated size is believed only as far as deflate can reach, since a cut file ends in any four bytes.
        let stated = Some(u32::from_le_bytes([a, b, c, d]).into()).filter(|&stated| stated / 1032 <= size);
        let unpacked = read_whole(MultiGzDecoder::new(&bytes[..]), stated.unwrap_or(0));
        bytes = unpacked.map_err(|cause| format!("cannot unpack it: {cause}"))?;
    }
    Ok(bytes)
}

/// A file's numbers, and the header of a FITS array.
pub(super) fn open(path: &Path, hints: &Hints) -> Result<(Source, Option<FitsHeader>), String> {
    let bytes = (!path.is_dir()).then(|| bytes_of(path)).transpose()?;
    let (source, header) = match bytes.as_deref() {
        Some(bytes) if fits::has_signature(bytes) => fits::read(path, bytes, hints)?,
        Some(bytes @ [b'P', b'K', 3, 4, ..]) => (unzipped(path, bytes, hints)?, None),
        Some(bytes @ [0xd0, 0xcf, 0x11, 0xe0, ..]) => {
            (Source::Table(workbook::read(path, bytes, hints)?), None)
        }
        _ if hints.member.is_some() => {
            return Err(format!(
                "{} applies only to a workbook, .npz or FITS file; remove it",
                hints.member_key()
            ));
        }
        _ => match bytes {
            Some(bytes) => (by_format(path, bytes, hints)?, None),
            None => (Source::Table(columnar::read_folder(path, hints)?), None),
        },
    };
    let beyond_first = [hints.page(), hints.channel()].into_iter().find(|choice| choice.index > Some(0));
    match (source, beyond_first) {
        (Source::Table(_) | Source::Sparse(_), Some(choice)) => {
            Err(format!("{} does not apply to a table, which has one {}", choice.key(), choice.what))
        }
        (source, _) => Ok((source, header)),
    }
}

fn unzipped(path: &Path, bytes: &[u8], hints: &Hints) -> Result<Source, String> {
    let zip = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| {
        format!("this workbook, .npz or other zip archive is damaged or cut short: {cause}")
    })?;
    let unpacked = zip.decompressed_size().unwrap_or(0);
    match npz::Archive::of(zip) {
        Some(archive) => archive.read(path, hints),
        None if unpacked > MOST_BYTES.into() => Err(too_large()),
        None => workbook::read(path, bytes, hints).map(Source::Table),
    }
}

/// For the formats that hold one thing.
fn by_format(path: &Path, bytes: Vec<u8>, hints: &Hints) -> Result<Source, String> {
    if let Some((_, format)) = FOREIGN.iter().find(|(start, _)| bytes.starts_with(start) && is_binary(&bytes))
    {
        return Err(format!("this is {format}. {FORMATS}"));
    }
    match bytes[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => npy::read(path, &bytes, hints),
        [0x89, b'P', b'N', b'G', ..] => picture::png::read(&bytes, hints).map(Source::Picture),
        [0xff, 0xd8, 0xff, ..] => picture::jpeg::read(&bytes, hints).map(Source::Picture),
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
            picture::tiff::read(&bytes, hints).map(Source::Picture)
        }
        [b'P', b'A', b'R', b'1', ..] if is_binary(&bytes) => {
            columnar::read_file(path, bytes, hints).map(Source::Table)
        }
        _ => match encoding_rs::UTF_8.decode(&bytes).0 {
            text if matrix_market::has_banner(&text) => matrix_market::read(&text),
            text => text::read(path, &text, hints).map(Source::Table),
        },
    }
}

/// A column may well be named `PAR1`.
fn is_binary(bytes: &[u8]) -> bool {
    bytes.iter().take(1 << 16).any(|&byte| byte < b'\t')
}

/// Calls a decoder that may panic on a damaged file.
pub(super) fn guarded<T, E: Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let decoded = catch_unwind(AssertUnwindSafe(decode)).map_err(|_| "a part of it cannot be decoded")?;
    decoded.map_err(|cause| cause.to_string().trim_end().to_owned())
}

fn too_large() -> String {
    format!("it is over the limit of {} GiB. Split the file", MOST_BYTES >> 30)
}

pub(super) fn read_whole(reader: impl Read, expected: u64) -> Result<Vec<u8>, String> {
    if expected > MOST_BYTES {
        return Err(too_large());
    }
    let mut bytes = room_for(expected as usize)?;
    reader.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(|cause| cause.to_string())?;
    if bytes.len() as u64 > MOST_BYTES { Err(too_large()) } else { Ok(bytes) }
}
