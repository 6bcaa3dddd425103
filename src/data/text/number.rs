//! Numbers as people and instruments spell them.

use std::io::{Cursor, Write};

use crate::data::Decimal;

const GROUP_SEPARATORS: [char; 8] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub value: f64,
    pub marks: Marks,
}

/// What a number's points and commas tell of the file's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Marks {
    /// `12`
    None,
    /// `1,5` or `1.234,5`: this is the decimal mark.
    Fraction(Decimal),
    /// `1.234.567`: this mark separates thousands.
    Thousands(Decimal),
    /// `1,234`: this mark may do either. The value takes it for the decimal mark.
    Either(Decimal),
}

impl Number {
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        let Ok(value) = text.parse() else { return Self::parse_local(text) };
        let marks = match text.bytes().position(|byte| byte == b'.') {
            Some(at) => {
                single_mark(text[..at].trim_start_matches(['-', '+']), &text[at + 1..], Decimal::Point)
            }
            None => Marks::None,
        };
        Some(Self { value, marks })
    }

    /// Decimal commas, thousands separators, Fortran's `D` exponent, and other ways to write a minus.
    fn parse_local(text: &str) -> Option<Self> {
        let negated = (text.strip_prefix(MINUS_SIGNS))
            .or_else(|| text.strip_suffix(MINUS_SIGNS))
            .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
        let body = negated.or_else(|| text.strip_prefix('+')).unwrap_or(text);
        let exponent_at = body.bytes().position(|byte| matches!(byte, b'e' | b'E' | b'd' | b'D'));
        let mantissa = &body[..exponent_at.unwrap_or(body.len())];

        let last_mark = mantissa.bytes().rposition(|byte| byte == b'.' || byte == b',');
        let decimal_at =
            last_mark.filter(|&at| !mantissa.as_bytes()[..at].contains(&mantissa.as_bytes()[at]));
        let (whole, fraction) =
            decimal_at.map_or((mantissa, ""), |at| (&mantissa[..at], &mantissa[at + 1..]));
        let separator = whole.chars().find(|c| !c.is_ascii_digit());
        if !is_digits(fraction)
            || decimal_at.is_some() && fraction.is_empty()
            || separator.is_some_and(|separator| !is_grouped(whole, separator))
        {
            return None;
        }
        let marks = match (decimal_at.and_then(|at| mark_of(mantissa.as_bytes()[at].into())), separator) {
            (Some(mark), None) => single_mark(whole, &body[whole.len() + 1..], mark),
            (Some(mark), Some(_)) => Marks::Fraction(mark),
            (None, _) => separator.and_then(mark_of).map_or(Marks::None, Marks::Thousands),
        };

        // Respell it for the standard parser, which rounds correctly.
        let mut plain = Cursor::new([0; 80]);
        for group in whole.as_bytes().split(|byte| !byte.is_ascii_digit()) {
            plain.write_all(group).ok()?;
        }
        plain.write_all(b".").and_then(|()| plain.write_all(fraction.as_bytes())).ok()?;
        if let Some(exponent) = exponent_at.map(|at| &body[at + 1..]) {
            let (sign, size) =
                exponent.strip_prefix(MINUS_SIGNS).map_or(("e", exponent), |size| ("e-", size));
            plain.write_all(sign.as_bytes()).and_then(|()| plain.write_all(size.as_bytes())).ok()?;
        }
        let size: f64 = str::from_utf8(&plain.get_ref()[..plain.position() as usize]).ok()?.parse().ok()?;
        Some(Self { value: if negated.is_some() { -size } else { size }, marks })
    }
}

pub(super) fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn mark_of(character: char) -> Option<Decimal> {
    match character {
        '.' => Some(Decimal::Point),
        ',' => Some(Decimal::Comma),
        _ => None,
    }
}

fn single_mark(before: &str, after: &str, mark: Decimal) -> Marks {
    if is_full_group(after) && is_first_group(before) { Marks::Either(mark) } else { Marks::Fraction(mark) }
}

fn is_grouped(whole: &str, separator: char) -> bool {
    let mut groups = whole.split(separator);
    GROUP_SEPARATORS.contains(&separator)
        && groups.next().is_some_and(is_first_group)
        && groups.all(is_full_group)
}

fn is_first_group(group: &str) -> bool {
    (1..=3).contains(&group.len()) && is_digits(group) && !group.starts_with('0')
}

fn is_full_group(group: &str) -> bool {
    group.len() == 3 && is_digits(group)
}
