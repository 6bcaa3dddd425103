//! Finds the delimiter, and what the table's rows look like.
//!
//! The right delimiter is the one under which most digits fall into numbers, in rows of one width.

use std::collections::BTreeMap;

use super::cell::{Cell, Class};
use super::lines::{Delimiter, Lines};
use super::lone_comma;
use crate::data::Decimal;
use crate::data::limits::check_columns;
use crate::data::names::quoted;

/// The shape is judged on this many bytes. In a large file they come from the middle, far from any preamble.
const SAMPLE_BYTES: usize = 1 << 15;

#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub delimiter: Delimiter,
    /// One for each column.
    pub classes: Vec<Class>,
    /// The first column of values.
    pub lead: usize,
    /// The number of cells up to the last column of values. A row may leave out the rest.
    required: usize,
}

/// How well a line passes for a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    /// A blank or comment line.
    Skipped,
    Row,
    /// It starts as a row does and has the right width, but has text where a value belongs.
    Near,
    Other,
}

impl Shape {
    pub fn find(lines: &Lines, decimal: Option<Decimal>) -> Result<Self, String> {
        let shape = Self::among(lines, &Delimiter::ALL)?;
        if !matches!((shape.delimiter, shape.width()), (Delimiter::Comma, 2) | (Delimiter::Spaces, 1)) {
            return Ok(shape);
        }
        let settled =
            lone_comma::delimiter(lines, decimal)?.filter(|&delimiter| delimiter != shape.delimiter);
        let numbers = |delimiter| vec![Class::Number; if delimiter == Delimiter::Comma { 2 } else { 1 }];
        Ok(settled.and_then(|delimiter| Self::new(delimiter, numbers(delimiter))).unwrap_or(shape))
    }

    /// Under the best of these delimiters.
    pub fn among(lines: &Lines, delimiters: &[Delimiter]) -> Result<Self, String> {
        let text = lines.rest();
        let middle = text.as_bytes()[text.len() / 2..].iter().position(|byte| b"\n\r".contains(byte));
        let middle =
            middle.filter(|_| text.len() > 2 * SAMPLE_BYTES).map(|offset| &text[text.len() / 2 + offset..]);
        let judged = |sample: Vec<&str>| {
            let weighed = delimiters.iter().filter_map(|&delimiter| best_rows(&sample, delimiter));
            let best = weighed.min_by(|a, b| b.weight.total_cmp(&a.weight))?;
            Self::of_rows(best.delimiter, &best.rows)
        };
        let shape = middle.and_then(|middle| judged(sample(Lines::new(middle), SAMPLE_BYTES)));
        let shape = shape.or_else(|| judged(sample(lines.clone(), 32 * SAMPLE_BYTES)));
        let shape = shape.ok_or_else(|| no_numbers(lines))?;
        check_columns(shape.width())?;
        Ok(shape)
    }

    fn new(delimiter: Delimiter, classes: Vec<Class>) -> Option<Self> {
        let lead = classes.iter().position(|class| class.is_value())?;
        let required = 1 + classes.iter().rposition(|class| class.is_value())?;
        Some(Self { delimiter, classes, lead, required })
    }

    /// From rows of one width.
    fn of_rows(delimiter: Delimiter, rows: &[&str]) -> Option<Self> {
        let mut counts = vec![[0; Class::Gap as usize + 1]; delimiter.split(rows[0]).count()];
        for row in rows {
            for (count, cell) in counts.iter_mut().zip(delimiter.split(row)) {
                count[Cell::read(cell).class() as usize] += 1;
            }
        }
        let commonest = |count: &[usize; 5]| {
            let votes = |&class: &Class| count[class as usize] * if class.is_value() { 3 } else { 1 };
            let classes = [Class::Text, Class::Measure, Class::Moment, Class::Number];
            classes.into_iter().filter(|class| votes(class) > 0).max_by_key(votes).unwrap_or(Class::Gap)
        };
        Self::new(delimiter, counts.iter().map(commonest).collect())
    }

    pub fn width(&self) -> usize {
        self.classes.len()
    }

    /// Whether all columns but one are empty.
    pub fn is_single_column(&self) -> bool {
        self.classes.iter().filter(|&&class| class != Class::Gap).count() == 1
    }

    /// Whether a row may have `count` cells, the last of which are `extra` to the table's width.
    pub fn allows<'a>(&self, count: usize, mut extra: impl Iterator<Item = &'a str>) -> bool {
        let remark = |cell: &str| match self.delimiter {
            Delimiter::Spaces => self.required < self.width(),
            _ => !cell.starts_with(|c: char| c.is_ascii_digit()) && Cell::read(cell).rough_value().is_none(),
        };
        count >= self.required && extra.all(remark)
    }

    pub fn is_skipped(&self, line: &str) -> bool {
        // A lone `""` is how pandas writes a gap in a single column.
        self.delimiter.comment(line).is_some() || self.delimiter.is_blank(line) && !self.is_quoted_gap(line)
    }

    fn is_quoted_gap(&self, line: &str) -> bool {
        self.width() == 1 && line == "\"\""
    }

    pub fn fit(&self, line: &str) -> Fit {
        if self.is_skipped(line) {
            return Fit::Skipped;
        }
        let mut cells = self.delimiter.split(line);
        let (mut count, mut filled, mut led, mut sound) = (0, false, self.is_quoted_gap(line), true);
        for (&class, text) in self.classes.iter().zip(&mut cells) {
            count += 1;
            if !class.is_value() {
                continue;
            }
            let cell = (class != Class::Number || !is_plain(text)).then(|| Cell::read(text));
            let matches = match cell {
                None => true,
                // A line of asterisks beside a table is decoration.
                Some(Cell::Garbled) => !text.starts_with('*'),
                Some(cell) => cell.class() == class,
            };
            filled |= matches || cell == Some(Cell::Missing);
            sound &= matches || matches!(cell, Some(Cell::Blank | Cell::Missing));
            led |= matches && count == self.lead + 1;
        }
        match self.allows(count, cells) {
            true if sound && filled => Fit::Row,
            true if led => Fit::Near,
            _ => Fit::Other,
        }
    }
}

/// Whether a cell is at least meant as a number. This spares parsing most cells twice.
fn is_plain(cell: &str) -> bool {
    cell.ends_with(|c: char| c.is_ascii_digit())
        && !cell.starts_with(['e', 'E'])
        && cell.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+'..=b'.' | b'e' | b'E'))
}

/// The first lines that are not empty, up to about `bytes`.
fn sample(lines: Lines<'_>, bytes: usize) -> Vec<&str> {
    let mut taken = 0;
    let texts = lines.map(|line| line.text).filter(|text| !text.is_empty());
    let within = |(i, text): &(usize, &str)| {
        taken += text.len();
        taken <= bytes || *i < 3
    };
    texts.enumerate().take_while(within).map(|(_, text)| text).collect()
}

/// Lines that have one width, and either all start with a label or none does.
struct Rows<'a> {
    delimiter: Delimiter,
    rows: Vec<&'a str>,
    weight: f64,
}

fn best_rows<'a>(sample: &[&'a str], delimiter: Delimiter) -> Option<Rows<'a>> {
    let spaces = delimiter == Delimiter::Spaces;
    let mut groups = BTreeMap::new();
    for &line in sample {
        if delimiter.comment(line).is_some() || !spaces && !line.as_bytes().contains(&(delimiter as u8)) {
            continue;
        }
        let (mut width, mut labelled, mut worded, mut weight) = (0, None, false, 0.0);
        for text in delimiter.split(line) {
            let cell = Cell::read(text);
            width += 1;
            worded |= cell == Cell::Text;
            labelled = labelled.or((cell != Cell::Blank).then_some(cell == Cell::Text));
            let share = match cell {
                // `1 234,5` is not two numbers around a comma.
                Cell::Number(_) if delimiter == Delimiter::Comma && text.contains(' ') => 0.5,
                Cell::Number(_) | Cell::Moment(_) => 1.0,
                Cell::Measure(..) => 0.5,
                _ => 0.0,
            };
            weight += share * text.bytes().filter(u8::is_ascii_digit).count() as f64;
        }
        // Spaces would cut a number out of a label such as `site 2`.
        if spaces && worded && line.contains(['\t', ';', '|']) {
            weight *= 0.25;
        }
        if weight > 0.0 && (spaces || width > 1) {
            let new = || Rows { delimiter, rows: Vec::new(), weight: 0.0 };
            let group = groups.entry((width, labelled)).or_insert_with(new);
            group.rows.push(line);
            // A line that starts with a word is more often a setting or a sentence than a row.
            group.weight += weight
                * if labelled == Some(false) {
                    1.0
                } else if spaces {
                    0.02
                } else {
                    0.1
                };
        }
    }
    // One long number in a preamble must not outweigh a short table.
    let weighed = groups.into_values().map(|g| Rows { weight: g.weight * g.rows.len().min(8) as f64, ..g });
    weighed.max_by(|a, b| a.weight.total_cmp(&b.weight))
}

fn no_numbers(lines: &Lines) -> String {
    match lines.clone().filter(|line| !line.text.trim().is_empty()).last() {
        None => "the file is empty".to_owned(),
        Some(_) if lines.rest().contains('\0') => {
            format!("this is not text. {}", crate::data::source::FORMATS)
        }
        Some(last) => format!(
            "there are no rows of numbers between commas, semicolons, tabs, pipes or spaces. The last line, \
             {}, holds {}",
            last.number,
            quoted(last.text)
        ),
    }
}
