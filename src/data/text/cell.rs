//! What one cell holds.

use super::lines::is_spreadsheet_error;
use super::moment::Moment;
use super::number::Number;

const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];

/// Ways to write a gap, besides NaN. `Na` is not among them: it is sodium.
const GAPS: [&str; 21] = [
    "NA", "na", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "#N/A", "#NV", "NaT", "null", "NULL", "Null",
    "None", "missing", "-", "--", "---", "–", "?",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell<'a> {
    Blank,
    /// A gap that is spelled out.
    Missing,
    Number(Number),
    /// A number with a unit, such as `12.5%`.
    Measure(Number, &'a str),
    Moment(Moment),
    /// Meant as a number or a date, but not one: `1.2.3`, `#DIV/0!`, `*****`.
    Garbled,
    Text,
}

/// What a cell, or most of a column, looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Number,
    Measure,
    Moment,
    Text,
    Gap,
}

impl Class {
    pub fn is_value(self) -> bool {
        matches!(self, Self::Number | Self::Measure | Self::Moment)
    }
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn read(text: &'a str) -> Self {
        match Number::parse(text) {
            Some(number) if number.value.is_nan() => Self::Missing,
            Some(number) => Self::Number(number),
            None => Self::read_other(text),
        }
    }

    fn read_other(text: &'a str) -> Self {
        let trimmed = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if trimmed.len() < text.len() {
            return Self::read(trimmed);
        }
        let numeric = |c: char| c.is_numeric() || ".,+-/:．，－".contains(c);
        if text.is_empty() {
            Self::Blank
        } else if text == "." || GAPS.contains(&text) {
            Self::Missing
        } else if is_spreadsheet_error(text) || text.len() > 2 && text.bytes().all(|byte| byte == b'*') {
            Self::Garbled
        } else if !text.chars().any(char::is_numeric) {
            Self::Text
        } else if let Some(moment) = Moment::parse(text) {
            Self::Moment(moment)
        } else if text.chars().all(numeric) {
            Self::Garbled
        } else {
            Self::measure(text).unwrap_or(Self::Text)
        }
    }

    fn measure(text: &'a str) -> Option<Self> {
        let (number, unit) = match text.strip_prefix(CURRENCIES) {
            Some(number) => (number, &text[..text.len() - number.len()]),
            None => text.split_at(text.rfind(|c: char| c.is_ascii_digit())? + 1),
        };
        let unit = unit.trim_start();
        let of_unit = |c: char| c.is_alphabetic() || "%°/²³\u{fffd}".contains(c) || CURRENCIES.contains(&c);
        let number = Number::parse(number.trim_start())?;
        (unit.len() <= 8 && unit.chars().all(of_unit)).then_some(Self::Measure(number, unit))
    }

    pub fn class(self) -> Class {
        match self {
            Self::Blank | Self::Missing => Class::Gap,
            Self::Number(_) => Class::Number,
            Self::Measure(..) => Class::Measure,
            Self::Moment(_) => Class::Moment,
            Self::Garbled | Self::Text => Class::Text,
        }
    }

    /// The value, before the file's decimal mark and order of dates are known.
    pub fn rough_value(self) -> Option<f64> {
        match self {
            Self::Number(number) | Self::Measure(number, _) => Some(number.value),
            Self::Moment(moment) => Some(moment.seconds()),
            _ => None,
        }
    }
}

/// Whether a cell is a bare number, date or time. A name such as `2Theta` is not.
pub(in crate::data) fn is_bare_value(text: &str) -> bool {
    matches!(Cell::read(text), Cell::Number(_) | Cell::Moment(_))
}
