//! Cuts text into lines and lines into cells.
//!
//! The `csv` crate is not used here: a file's preamble follows no dialect, and one stray quote in it would swallow
//! the table.

use memchr::{memchr, memchr2};

use crate::data::Decimal;

/// A quoted cell may hold this many line breaks. A quote that stays open longer is an ordinary character.
const LONGEST_QUOTE: usize = 16;
const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];

#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    /// The byte offset of `text`.
    pub start: usize,
    pub text: &'a str,
}

/// The lines of a text, ended by LF, CRLF or CR, and without any ` # remark` after numbers.
#[derive(Clone, Debug)]
pub(super) struct Lines<'a> {
    text: &'a str,
    at: usize,
    number: usize,
    /// Whether the text has any quote or `#`. Most large files have neither.
    marked_up: bool,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, number: 1, marked_up: memchr2(b'"', b'#', text.as_bytes()).is_some() }
    }

    /// Lines `first` to `last` of the same text.
    pub fn span(&self, first: Line<'a>, last: Line<'a>) -> Self {
        let end = last.start + last.text.len();
        Self { text: &self.text[..end], at: first.start, number: first.number, marked_up: self.marked_up }
    }

    /// The text not yet read.
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The end of the line that starts at `from`, and the start of the next.
    fn line_end(&self, from: usize) -> (usize, usize) {
        let bytes = self.text.as_bytes();
        let end = memchr2(b'\n', b'\r', &bytes[from..]).map_or(bytes.len(), |offset| from + offset);
        let length = match bytes[end..] {
            [] => 0,
            // Python's csv module writes this on Windows.
            [b'\r', b'\r', b'\n', ..] => 3,
            [b'\r', b'\n', ..] => 2,
            _ => 1,
        };
        (end, end + length)
    }

    /// Where a quoted cell that runs on past `line` ends: as [`Self::line_end`], and the number of lines added.
    fn quote_end(&self, line: &str, mut next: usize) -> Option<(usize, usize, usize)> {
        let unbalanced = |text: &str| text.bytes().filter(|&byte| byte == b'"').count() % 2 == 1;
        let opens =
            line.starts_with('"') || line.match_indices('"').any(|(i, _)| line[..i].ends_with(SEPARATORS));
        if !opens || !unbalanced(line) {
            return None;
        }
        for added in 1..=LONGEST_QUOTE {
            let (end, after) = self.line_end(next);
            let part = &self.text[next..end];
            let closes = |(i, _)| part[i + 1..].chars().next().is_none_or(|c| SEPARATORS.contains(&c));
            if unbalanced(part) {
                return part.match_indices('"').any(closes).then_some((end, after, added));
            }
            next = after;
        }
        None
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        if self.at >= self.text.len() {
            return None;
        }
        let (end, next) = self.line_end(self.at);
        let mut line = Line { number: self.number, start: self.at, text: &self.text[self.at..end] };
        (self.at, self.number) = (next, self.number + 1);
        if self.marked_up && memchr2(b'"', b'#', line.text.as_bytes()).is_some() {
            if let Some((end, next, added)) = self.quote_end(line.text, next) {
                line.text = &self.text[line.start..end];
                (self.at, self.number) = (next, self.number + added);
            } else if let Some((kept, _)) = line.text.split_once(" # ")
                && kept.trim_end().ends_with(|c: char| c.is_ascii_digit())
                && !kept.contains('"')
            {
                line.text = kept;
            }
        }
        Some(line)
    }
}

/// What separates cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Delimiter {
    Tab = b'\t',
    Semicolon = b';',
    Pipe = b'|',
    Comma = b',',
    /// Any run of spaces and tabs.
    Spaces = b' ',
}

impl Delimiter {
    /// In the order that wins a tie.
    pub const ALL: [Self; 5] = [Self::Tab, Self::Semicolon, Self::Pipe, Self::Comma, Self::Spaces];

    /// The cells of a line, without their padding and quotes.
    pub fn split(self, line: &str) -> Cells<'_> {
        let line = if self == Self::Spaces { line.trim_ascii() } else { line };
        Cells { rest: Some(line), delimiter: self }
    }

    /// The decimal mark that goes with this delimiter.
    pub fn usual_decimal(self) -> Option<Decimal> {
        match self {
            Self::Comma => Some(Decimal::Point),
            Self::Semicolon => Some(Decimal::Comma),
            _ => None,
        }
    }

    /// Whether a line has nothing but delimiters and padding.
    pub fn is_blank(self, line: &str) -> bool {
        line.chars().all(|c| c == self as u8 as char || c.is_whitespace() || matches!(c, '"' | '\x1a'))
    }

    /// The text of a comment line.
    pub fn comment(self, line: &str) -> Option<&str> {
        let line = line.trim_ascii_start();
        let mark = match line.as_bytes() {
            [b'#', ..] if !self.split(line).next().is_some_and(is_spreadsheet_error) => '#',
            [b';', ..] if self != Self::Semicolon => ';',
            [b'%', b' ' | b'%' | b'0'..=b'9', ..] | [b'%'] => '%',
            [b'/', b'/', ..] => '/',
            [b'!', ..] => '!',
            _ => return None,
        };
        Some(line.trim_start_matches(mark))
    }

    #[inline]
    fn find(self, text: &str) -> Option<usize> {
        // Cells are too short for `memchr` to pay.
        match self {
            Self::Spaces => text.bytes().position(|byte| byte == b' ' || byte == b'\t'),
            _ => text.bytes().position(|byte| byte == self as u8),
        }
    }
}

/// `#DIV/0!`, `#NAME?`, `#N/A` and their translations.
pub(super) fn is_spreadsheet_error(cell: &str) -> bool {
    let Some(word) = cell.strip_prefix('#') else { return false };
    let shouted = |word: &str| word.len() > 2 && word.chars().all(|c| c.is_uppercase() || "/0".contains(c));
    matches!(word, "N/A" | "NV") || word.strip_suffix(['!', '?']).is_some_and(shouted)
}

#[derive(Clone, Debug)]
pub(super) struct Cells<'a> {
    rest: Option<&'a str>,
    delimiter: Delimiter,
}

impl<'a> Cells<'a> {
    /// The inside of the quoted cell that `text` starts with, and what follows the closing quote.
    fn unquote(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let inside = text.trim_start_matches(' ').strip_prefix('"')?;
        let mut end = memchr(b'"', inside.as_bytes())?;
        while inside[end + 1..].starts_with('"') {
            end += 2 + memchr(b'"', &inside.as_bytes()[end + 2..])?;
        }
        let after = &inside[end + 1..];
        let padding = &after[..self.delimiter.find(after).unwrap_or(after.len())];
        padding.trim_ascii().is_empty().then_some((&inside[..end], after))
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let text = self.rest?;
        let text = if self.delimiter == Delimiter::Spaces { text.trim_ascii_start() } else { text };
        let quoted = if text.starts_with(['"', ' ']) { self.unquote(text) } else { None };
        let text = quoted.map_or(text, |(_, after)| after);
        let end = self.delimiter.find(text);
        self.rest = end.map(|end| &text[end + 1..]);
        Some(quoted.map_or(&text[..end.unwrap_or(text.len())], |(inside, _)| inside).trim_ascii())
    }
}
