//! Finds the first and last line of the table.
//!
//! The rule is to lose no data. Whatever could be a damaged row is kept inside the table, where reading it raises
//! an error. A line is left out only if it is plainly a title, a setting or a footer.

use super::cell::{Cell, Class, is_bare_value};
use super::lines::{Line, Lines};
use super::number::Number;
use super::shape::{Fit, Shape};
use crate::data::names::quoted;
use crate::data::series::{is_monotone, span};

/// Up to this many lines that pass for rows can be settings that happen to have the table's width.
const STRAY_ROWS: usize = 3;
/// A line beside the table is compared with this many rows.
const EDGE_ROWS: usize = 32;
const TOTALS: [&str; 5] = ["total", "totals", "sum", "summe", "grand total"];
const STATISTICS: [&str; 8] = ["mean", "average", "avg", "median", "min", "max", "sd", "std"];

pub(super) struct Extent<'a> {
    pub first: Line<'a>,
    pub last: Line<'a>,
    /// The first and last line of the longest unbroken run of rows.
    pub longest: [usize; 2],
    pub notes: Vec<String>,
}

/// An unbroken run of lines that pass for rows, or nearly.
struct Block<'a> {
    first: Line<'a>,
    last: Line<'a>,
    rows: usize,
    /// The two other lines above it, nearest first, and the one below.
    above: [Option<Line<'a>>; 2],
    below: Option<Line<'a>>,
    /// Whether a line such as `[Data]` announces it.
    announced: bool,
}

impl<'a> Extent<'a> {
    pub fn find(lines: &Lines<'a>, shape: &Shape) -> Option<Self> {
        let all = blocks(lines, shape);
        let longest = all.iter().max_by_key(|block| block.rows)?;
        let mut announced = (0..all.len()).filter(|&i| all[i].announced);
        let blocks = match (announced.next(), announced.next()) {
            (Some(start), None) if all[start].first.number <= longest.first.number => &all[start..],
            _ => &all[..],
        };
        let is_large = |block: &Block| block.rows > STRAY_ROWS || block.rows == longest.rows;
        let (top, bottom) = (blocks.iter().position(is_large)?, blocks.iter().rposition(is_large)?);
        let rows = |block: &Block<'a>| lines.span(block.first, block.last).rest().split(['\n', '\r']);
        let (head, tail) =
            (Edge::new(rows(&blocks[top]), shape), Edge::new(rows(&blocks[bottom]).rev(), shape));

        let is_header = |line: Option<Line>| line.is_some_and(|line| is_all_names(line.text, shape));
        let under_header = is_header(blocks[top].above[0]);
        let starts = |b: &Block| head.claims(b, b.last, !under_header || is_header(b.above[0]));
        let start = &blocks[blocks[..top].iter().position(starts).unwrap_or(top)];
        let end =
            blocks[bottom + 1..].iter().rfind(|b| tail.claims(b, b.first, true)).unwrap_or(&blocks[bottom]);

        let (mut first, mut last, mut notes) = (start.first, end.last, Vec::new());
        let counts_rows = |line: Line, rows: usize| {
            shape.delimiter.split(line.text).any(|cell| cell.parse() == Ok(rows)) && rows >= 8
        };
        if let Some(line) = start.above[0]
            && !counts_rows(line, start.rows)
            && head.is_damaged_row(line.text, is_header(start.above[1]))
        {
            first = line;
        } else if counts_rows(first, start.rows.saturating_sub(1)) && !head.is_led_by_its_own(first.text) {
            notes.push(skipped(first, "a count of the rows"));
            first = lines.span(first, last).skip(1).find(|line| !shape.is_skipped(line.text))?;
        }
        if let Some(line) = end.below {
            let touches = line.number == last.number + 1;
            if tail.is_damaged_row(line.text, touches) {
                last = line;
            } else if line.text.chars().any(char::is_alphanumeric) {
                notes.push(skipped(line, "the start of a footer"));
            }
        }
        if let Some(stray) = blocks.iter().find(|block| block.rows > 0 && block.last.number < first.number) {
            notes.push(skipped(stray.first, "a setting"));
        }
        Some(Self { first, last, longest: [longest.first.number, longest.last.number], notes })
    }
}

fn skipped(line: Line, role: &str) -> String {
    format!("line {}, {}, was taken for {role} and not read", line.number, quoted(line.text))
}

fn blocks<'a>(lines: &Lines<'a>, shape: &Shape) -> Vec<Block<'a>> {
    let mut blocks: Vec<Block> = Vec::new();
    let (mut open, mut announced, mut above) = (false, false, [None; 2]);
    for line in lines.clone() {
        let fit = match shape.fit(line.text) {
            Fit::Row if shape.lead > 0 && is_labelled(line.text, shape, &TOTALS) => Fit::Other,
            fit => fit,
        };
        let rows = usize::from(fit == Fit::Row);
        match (fit, blocks.last_mut().filter(|_| open)) {
            (Fit::Row | Fit::Near, Some(block)) => (block.last, block.rows) = (line, block.rows + rows),
            (Fit::Row | Fit::Near, None) => {
                blocks.push(Block { first: line, last: line, rows, above, below: None, announced });
                (open, announced, above) = (true, false, [None; 2]);
            }
            _ if announces_data(line.text) => (open, announced, above) = (false, true, [None; 2]),
            (Fit::Skipped, _) => {}
            (Fit::Other, block) => {
                if let Some(block) = block {
                    block.below = Some(line);
                }
                (open, above) = (false, [Some(line), above[0]]);
            }
        }
    }
    blocks
}

/// `[Data]`, `#DATA`, `>>>Begin Spectral Data<<<`.
fn announces_data(line: &str) -> bool {
    if !line.starts_with(|c: char| c.is_ascii_punctuation() && c != '"') {
        return false;
    }
    let letters: String = line.chars().filter(|c| c.is_alphanumeric()).take(40).collect();
    let letters = letters.to_lowercase();
    letters == "data" || letters.starts_with("begin") && letters.ends_with("data")
}

fn is_labelled(line: &str, shape: &Shape, labels: &[&str]) -> bool {
    let label = shape.delimiter.split(line).find(|cell| !cell.is_empty()).unwrap_or_default();
    labels.iter().any(|known| label.trim_end_matches(':').eq_ignore_ascii_case(known))
}

fn is_all_names(line: &str, shape: &Shape) -> bool {
    let mut cells = shape.delimiter.split(line);
    let named = |cell: &str| !cell.is_empty() && !is_bare_value(cell);
    shape.classes.iter().all(|class| cells.next().is_some_and(named) || !class.is_value())
}

/// Whether a line would be a row of several numbers but for a character or two.
fn is_mostly_numbers(line: &str, shape: &Shape) -> bool {
    let columns = shape.classes.iter().filter(|class| class.is_value()).count();
    let numbers = line.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).count();
    let letters = line.chars().filter(|c| c.is_alphabetic() && !matches!(c, 'e' | 'E')).count();
    let starts_numeric =
        line.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(char::is_numeric);
    // A time stamp beside a table is not one of its rows.
    let is_stamp = matches!(Cell::read(line), Cell::Moment(_)) && shape.classes[shape.lead] != Class::Moment;
    starts_numeric && letters <= 1 && numbers >= columns && columns > 1 && !is_stamp
}

/// The rows at one end of the table, against which a line beyond that end is judged.
struct Edge<'a> {
    shape: &'a Shape,
    /// The values of each column, from the end inwards.
    columns: Vec<Vec<f64>>,
}

impl<'a> Edge<'a> {
    fn new(lines: impl Iterator<Item = &'a str>, shape: &'a Shape) -> Self {
        let mut columns = vec![Vec::new(); shape.width().min(shape.lead + 8)];
        for line in lines.filter(|line| !shape.is_skipped(line)).take(EDGE_ROWS) {
            for (column, cell) in columns.iter_mut().zip(shape.delimiter.split(line)) {
                column.extend(Cell::read(cell).rough_value());
            }
        }
        Self { shape, columns }
    }

    fn lead<'b>(&self, line: &'b str) -> &'b str {
        self.shape.delimiter.split(line).nth(self.shape.lead).unwrap_or_default()
    }

    /// Whether a small block beyond this edge may be more of the table. `nearest` is its line on this side, and
    /// `at_any_distance` lets a long break in the positions pass.
    fn claims(&self, block: &Block, nearest: Line, at_any_distance: bool) -> bool {
        let value = Cell::read(self.lead(nearest.text)).rough_value();
        let steps = value.and_then(|value| steps_beyond(value, &self.columns[self.shape.lead]));
        match steps.filter(|_| !self.shape.is_single_column()) {
            Some(steps) if block.rows > 0 && at_any_distance => steps >= 0.0,
            Some(steps) => NEAR_STEPS.contains(&steps),
            None => block.rows > 0,
        }
    }

    /// Whether the outermost row, `line`, starts with a value that suits the rows after it.
    fn is_led_by_its_own(&self, line: &str) -> bool {
        let rest = self.columns[self.shape.lead].get(1..).unwrap_or_default();
        Cell::read(self.lead(line)).rough_value().is_none_or(|value| suits(value, rest))
    }

    /// Whether the line next to this edge, which does not pass for a row, was meant as one. `enclosed` says that
    /// it stands where a row would: under a header, or touching the last row.
    fn is_damaged_row(&self, line: &str, enclosed: bool) -> bool {
        let (shape, lead) = (self.shape, self.lead(line));
        let leads = &self.columns[shape.lead];
        if is_labelled(line, shape, &TOTALS)
            || is_labelled(line, shape, &STATISTICS)
            || lead.ends_with([':', '='])
        {
            return false;
        }
        if is_mostly_numbers(line, shape) {
            return true;
        }
        if is_bare_value(lead) {
            // Its width is wrong.
            let value = Cell::read(lead).rough_value().unwrap_or_default();
            let sentence = shape.delimiter.split(line).skip(1).any(|cell| Cell::read(cell) == Cell::Text);
            return enclosed && !sentence || suits(value, leads);
        }
        let core = if shape.width() == 1 { line } else { lead };
        let core = core.trim_matches(|c: char| !c.is_ascii_digit() && c != '-');
        let core_suits = Number::parse(core).is_some_and(|number| suits(number.value, leads));
        if shape.is_single_column() {
            // Names such as `x1` and `run 007` hold digits too.
            let unlike_a_name = core.len() > 2 && (core.contains(['.', ',']) || !core.starts_with('0'));
            return core_suits && (unlike_a_name || !line.chars().any(char::is_alphabetic));
        }
        let cells = shape.delimiter.split(line).zip(&self.columns).skip(shape.lead + 1);
        let others: Vec<_> =
            cells.filter(|(cell, column)| is_bare_value(cell) && !column.is_empty()).collect();
        let in_range = |(cell, column): &(&str, &Vec<f64>)| {
            Cell::read(cell).rough_value().is_some_and(|value| is_in_range(value, column))
        };
        !others.is_empty() && (core_suits || enclosed && others.iter().all(in_range))
    }
}

/// A position this many steps beyond the last one follows on from it.
const NEAR_STEPS: std::ops::RangeInclusive<f64> = 0.0..=10.0;

/// How far `value` lies beyond the end of a column of ordered positions, which is given from that end inwards.
fn steps_beyond(value: f64, column: &[f64]) -> Option<f64> {
    (column.len() > STRAY_ROWS && is_monotone(column)).then(|| (value - column[0]) / (column[0] - column[1]))
}

fn is_in_range(value: f64, column: &[f64]) -> bool {
    let (low, high) = span(column);
    let margin = 2.0 * (high - low);
    (low - margin..=high + margin).contains(&value)
}

/// Whether `value` could be the next one of a column.
fn suits(value: f64, column: &[f64]) -> bool {
    steps_beyond(value, column)
        .map_or_else(|| is_in_range(value, column), |steps| NEAR_STEPS.contains(&steps))
}
