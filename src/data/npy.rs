//! NumPy's `.npy` arrays, of any real dtype, byte order and axis order.

use std::path::Path;

use chrono::{Months, NaiveDate};
use encoding_rs::mem::decode_latin1;
use npyz::{DType, Endianness, Field, NpyHeader, Order, TimeUnits, TypeChar, TypeStr};

use super::calendar::{self, SECONDS_PER_DAY, midnight};
use super::limits::{check_cells, room_for};
use super::picture::{Extent, one_channel, one_page};
use super::series::{Fault, Kind, Series};
use super::source::Source;
use super::{Calendar, Hints, Table};

/// NumPy's own limit for files that it does not trust.
const LONGEST_HEADER: usize = 10_000;
/// No header ends later than this.
pub(super) const LONGEST_START: u64 = LONGEST_HEADER as u64 + 12;
/// The header's parser takes time exponential in the depth of brackets.
const DEEPEST_HEADER: i32 = 5;
/// Red, green, blue and opacity.
const MOST_COLOURS: usize = 4;

pub(super) fn read(path: &Path, bytes: &[u8], hints: &Hints) -> Result<Source, String> {
    let (header, body, item) = array(bytes)?;
    let dtype = header.dtype();
    if body.is_empty() {
        return Err("the array is empty".to_owned());
    }
    let count = body.len() / item;
    let long_sides = long(&header);
    let plain = match dtype {
        DType::Record(fields) if long_sides.len() <= 1 => return read_fields(path, &fields, body, item),
        DType::Plain(plain) if plain.type_char() == TypeChar::DateTime => {
            return read_fields(
                path,
                &[Field { name: String::new(), dtype: DType::Plain(plain) }],
                body,
                item,
            );
        }
        DType::Plain(plain) => plain,
        _ => return Err(unreadable(&dtype)),
    };
    // Of three axes, the last holds channels if it is short or one is chosen. Otherwise the first holds pages.
    let has_channels = |last: usize| hints.channel.is_some() || hints.page.is_none() && last <= MOST_COLOURS;
    let [pages, rows, columns, channels] = match (header.shape(), &long_sides[..]) {
        (&[rows, columns], _) => [1, rows as usize, columns as usize, 1],
        (_, [] | [_]) => [1, count, 1, 1],
        (_, &[rows, columns]) => [1, rows, columns, 1],
        (_, &[rows, columns, last]) if has_channels(last) => [1, rows, columns, last],
        (_, &[pages, rows, columns]) => [pages, rows, columns, 1],
        (_, &[pages, rows, columns, channels]) => [pages, rows, columns, channels],
        (shape, _) => {
            return Err(format!("the array has shape {shape:?}. Save one signal or one image of it"));
        }
    };
    check_cells(count, 1)?;
    let decode = decoder(&plain).ok_or_else(|| unreadable(&DType::Plain(plain.clone())))?;
    let of_shape = |cause| format!("the array has shape {:?}, and {cause}", header.shape());
    let page = one_page(hints.page(), pages).map_err(of_shape)?;
    let sample = |row: usize, column: usize, channel: usize| {
        let index = match header.order() {
            Order::C => ((page * rows + row) * columns + column) * channels + channel,
            Order::Fortran => ((channel * columns + column) * rows + row) * pages + page,
        };
        decode(&body[index * item..][..item])
    };
    let extent =
        Extent { rows, columns, channels, alpha: channels == MOST_COLOURS && hints.channel.is_none() };
    one_channel(extent, hints.channel(), sample).map(Source::Array).map_err(of_shape)
}

/// An array of one long side, as a column whose dates are still in seconds.
pub(super) fn column(bytes: &[u8]) -> Result<Series, String> {
    let (header, body, item) = array(bytes)?;
    series(&header.dtype(), body.chunks_exact(item))
}

/// An array of any shape, with its last index running fastest.
pub(super) struct Numbers {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

pub(super) fn numbers(bytes: &[u8]) -> Result<Numbers, String> {
    let (header, body, item) = array(bytes)?;
    let shape: Vec<_> = header.shape().iter().map(|&side| side as usize).collect();
    let stored = |index: usize| {
        let step = |(rest, stored): (usize, usize), &side: &usize| (rest / side, stored * side + rest % side);
        if header.order() == Order::C { index } else { shape.iter().rfold((index, 0), step).1 }
    };
    let items = (0..body.len() / item).map(|index| &body[stored(index) * item..][..item]);
    let values = series(&header.dtype(), items)?.values.map_err(|_| unreadable(&header.dtype()))?;
    Ok(Numbers { shape, values })
}

/// A single ASCII string, stored as bytes or as Unicode.
pub(super) fn word(bytes: &[u8]) -> Result<String, String> {
    Ok(array(bytes)?.1.iter().filter(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect())
}

/// From the start of a file, its sides that are longer than 1. `None` unless it holds several numbers.
pub(super) fn long_sides(start: &[u8]) -> Result<Option<Vec<usize>>, String> {
    let (header, _) = header(start)?;
    let is_other = matches!(header.dtype(), DType::Plain(plain) if decoder(&plain).is_none());
    Ok(Some(long(&header)).filter(|sides| !is_other && !sides.is_empty() && !header.shape().contains(&0)))
}

fn long(header: &NpyHeader) -> Vec<usize> {
    header.shape().iter().map(|&side| side as usize).filter(|&side| side > 1).collect()
}

/// The header, the items that it promises, and the size of each.
fn array(bytes: &[u8]) -> Result<(NpyHeader, &[u8], usize), String> {
    let (header, body) = header(bytes)?;
    let dtype = header.dtype();
    let item = dtype.num_bytes().filter(|&size| size > 0).ok_or_else(|| unreadable(&dtype))?;
    let claimed = header.shape().iter().fold(item as u64, |size, &side| size.saturating_mul(side));
    if claimed != body.len() as u64 {
        let (shape, held) = (header.shape(), body.len());
        return Err(format!(
            "its header promises an array of shape {shape:?} in {claimed} bytes, but {held} follow"
        ));
    }
    Ok((header, body, item))
}

/// The header, and the bytes after it. One that would cost its parser much memory or time is refused.
fn header(bytes: &[u8]) -> Result<(NpyHeader, &[u8]), String> {
    let (length, rest) = match bytes.get(6..).unwrap_or_default() {
        [1, _, a, b, rest @ ..] => (u16::from_le_bytes([*a, *b]).into(), rest),
        [_, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]) as usize, rest),
        _ => return Err("its header is cut short".to_owned()),
    };
    let Some(text) = rest.get(..length).filter(|_| length <= LONGEST_HEADER) else {
        return Err(format!(
            "its header claims {length} bytes, more than it has or than the limit of {LONGEST_HEADER}"
        ));
    };
    // Brackets within quoted names do not count.
    let mut quote = None;
    let mut depth = 0;
    for &byte in text {
        match (quote, byte) {
            (_, b'\\') => {
                return Err("its header has escapes, which are not read. Rename the fields".to_owned());
            }
            (Some(open), _) if open == byte => quote = None,
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth -= 1,
            _ => {}
        }
        if depth > DEEPEST_HEADER {
            return Err("its dtype is nested too deeply. Save a plain array".to_owned());
        }
    }
    // Before version 3 the header is in Latin-1, but `npyz` reads every version's as UTF-8.
    let text = if bytes[6] < 3 { decode_latin1(text) } else { String::from_utf8_lossy(text) };
    let modern = [&bytes[..6], &[3, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let header =
        NpyHeader::from_reader(&modern[..]).map_err(|cause| format!("its header is damaged: {cause}"))?;
    Ok((header, &rest[length..]))
}

fn unreadable(dtype: &DType) -> String {
    format!("the array's dtype is {}. Save real numbers, as with `a.real.astype(float)`", dtype.descr())
}

/// A structured array is a table.
fn read_fields(path: &Path, fields: &[Field], body: &[u8], item: usize) -> Result<Source, String> {
    let rows = body.len() / item;
    check_cells(rows, fields.len())?;
    let (mut columns, mut offset) = (Vec::new(), 0);
    for field in fields {
        let span = offset..offset + field.dtype.num_bytes().unwrap_or(0);
        offset = span.end;
        let series = series(&field.dtype, body.chunks_exact(item).map(|record| &record[span.clone()]))?;
        columns.push(series.named(&field.name));
    }
    calendar::settle(&mut columns);
    Ok(Source::Table(Table::new(path, rows, columns)))
}

fn series<'a>(dtype: &DType, items: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<Series, String> {
    let plain = if let DType::Plain(plain) = dtype { Some(plain) } else { None };
    Ok(match plain.and_then(decoder) {
        Some(decode) => {
            let mut values = room_for(items.len())?;
            values.extend(items.map(decode));
            match plain.map(TypeStr::type_char) {
                Some(TypeChar::DateTime) => Series::new(Kind::Dates(Calendar::Seconds), Ok(values)),
                _ => Series::of_numbers(values),
            }
        }
        None => Series::new(Kind::Text, Err(Fault::of_type(dtype.descr()))),
    })
}

/// Turns one item's bytes into a number. Dates and durations come as seconds.
fn decoder(plain: &TypeStr) -> Option<impl Fn(&[u8]) -> f64 + use<>> {
    let (size, unit) = (plain.size_field(), plain.time_units());
    let convert: fn(u64, u64) -> f64 = match (plain.type_char(), size) {
        (TypeChar::Bool | TypeChar::Uint, 1..=8) => |bits, _| bits as f64,
        (TypeChar::Int, 1..=8) => |bits, size| ((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)) as f64,
        (TypeChar::Float, 2) => |bits, _| half::f16::from_bits(bits as u16).into(),
        (TypeChar::Float, 4) => |bits, _| f32::from_bits(bits as u32).into(),
        (TypeChar::Float, 8) => |bits, _| f64::from_bits(bits),
        // The least integer is "not a time".
        (TypeChar::DateTime | TypeChar::TimeDelta, 8) => {
            |bits, _| if bits == 1 << 63 { f64::NAN } else { bits as i64 as f64 }
        }
        _ => return None,
    };
    let big_endian = plain.endianness() == Endianness::Big;
    Some(move |bytes: &[u8]| {
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) };
        let value = convert(bits, size);
        unit.map_or(value, |unit| seconds(value, unit))
    })
}

fn seconds(count: f64, unit: TimeUnits) -> f64 {
    let after_months = |months: f64| {
        let date = NaiveDate::default();
        let step = Months::new(months.abs() as u32);
        let date = if months < 0.0 { date.checked_sub_months(step) } else { date.checked_add_months(step) };
        date.filter(|_| !months.is_nan()).map_or(f64::NAN, midnight)
    };
    match unit {
        TimeUnits::Year => after_months(12.0 * count),
        TimeUnits::Month => after_months(count),
        TimeUnits::Week => count * 7.0 * SECONDS_PER_DAY,
        TimeUnits::Day => count * SECONDS_PER_DAY,
        TimeUnits::Hour => count * 3600.0,
        TimeUnits::Minute => count * 60.0,
        TimeUnits::Second => count,
        TimeUnits::Millisecond => count / 1e3,
        TimeUnits::Microsecond => count / 1e6,
        TimeUnits::Nanosecond => count / 1e9,
        TimeUnits::Picosecond => count / 1e12,
        TimeUnits::Femtosecond => count / 1e15,
        TimeUnits::Attosecond => count / 1e18,
        _ => f64::NAN,
    }
}
