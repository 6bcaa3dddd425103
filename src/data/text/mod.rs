//! Delimited text, as instruments and spreadsheets save it.
//!
//! Reading has four steps: the [`shape`] of a row, the [`extent`] of the table, its cells through a [`collector`]
//! for each column, and the [`header`] above it.

mod cell;
mod collector;
mod extent;
mod header;
mod lines;
mod lone_comma;
mod moment;
mod number;
mod preamble;
mod shape;

use std::path::Path;

pub(super) use cell::is_bare_value;
pub(super) use collector::{Collector, settle};
use extent::Extent;
use lines::{Delimiter, Line, Lines};
pub(super) use moment::Moment;
use shape::Shape;

use super::names::quoted;
use super::series::{Kind, unnamed_index};
use super::table::{LineNumbers, Table};
use super::{Hints, calendar, limits};

/// Enough for the settings that a program writes above its table.
const MOST_COMMENTS: usize = 1000;

pub(super) fn read(path: &Path, text: &str, hints: &Hints) -> Result<Table, String> {
    read_shaped(path, text, hints, |lines| Shape::find(lines, hints.decimal))
}

/// As [`read`], for text whose cells are known to lie between commas.
pub(super) fn read_csv(path: &Path, text: &str, hints: &Hints) -> Result<Table, String> {
    read_shaped(path, text, hints, |lines| Shape::among(lines, &[Delimiter::Comma]))
}

fn read_shaped(
    path: &Path,
    text: &str,
    hints: &Hints,
    shape_of: impl FnOnce(&Lines) -> Result<Shape, String>,
) -> Result<Table, String> {
    let all = Lines::new(text);
    let lines = match hints.lines {
        Some(range) => chosen_lines(&all, range)?,
        None => all.clone(),
    };
    let shape = shape_of(&lines)?;
    let mut extent = Extent::find(&lines, &shape).ok_or("there are no rows of numbers")?;
    let above = |first: Line| all.clone().take_while(move |line| line.number < first.number);
    skip_header_among_rows(&mut extent, &lines, &shape);

    let Rows { columns, line_numbers, count, blank } = read_rows(&lines, &extent, &shape)?;
    let mut columns = settle(columns, hints, shape.delimiter.usual_decimal());
    header::name_columns(above(extent.first), shape.delimiter, &mut columns);
    while columns.len() > 1
        && columns.pop_if(|last| last.kind == Kind::Empty && last.name.is_empty()).is_some()
    {}
    calendar::settle(&mut columns);

    let mut notes = extent.notes;
    if let [first, ..] = blank[..] {
        notes.push(format!("empty lines were read as gaps: {} in all, from line {first}", blank.len()));
    }
    let rows = lines.span(extent.first, extent.last);
    let unsettled =
        hints.lines.is_none().then(|| preamble::question(rows, extent.last.number, &shape, &columns));
    let index = unnamed_index(&mut columns).into_iter().collect();
    let mut table = Table::new(path, count, columns).with_lines(line_numbers, notes).with_index(index);
    table.question = unsettled.flatten();
    let comment = |line: Line| Some((line.number, shape.delimiter.comment(line.text)?.to_owned()));
    table.comments = all.filter_map(comment).take(MOST_COMMENTS).collect();
    Ok(table)
}

fn chosen_lines<'a>(all: &Lines<'a>, [first, last]: [usize; 2]) -> Result<Lines<'a>, String> {
    let mut chosen = all.clone().take_while(|line| line.number <= last).filter(|line| line.number >= first);
    let Some(start) = chosen.next() else {
        let count = all.clone().last().map_or(0, |line| line.number);
        return Err(format!("data.lines = [{first}, {last}] holds none of the file's lines, 1 to {count}"));
    };
    Ok(all.span(start, chosen.last().unwrap_or(start)))
}

/// A rule, or dashes for units, passes for a row of gaps, and a header of numbers for a row of values.
fn skip_header_among_rows<'a>(extent: &mut Extent<'a>, lines: &Lines<'a>, shape: &Shape) {
    let mut rows = lines.span(extent.first, extent.last).filter(|line| !shape.is_skipped(line.text));
    let (Some(first), Some(second)) = (rows.next(), rows.next()) else { return };

    let opens_file =
        lines.clone().take_while(|line| line.number < first.number).all(|l| shape.is_skipped(l.text));
    if header::is_rule(first.text)
        || opens_file && header::is_numeric_header(first.text, second.text, shape.delimiter)
    {
        extent.first = second;
    }
}

struct Rows<'a> {
    columns: Vec<Collector<'a>>,
    line_numbers: LineNumbers,
    count: usize,
    /// The empty lines that were read as gaps.
    blank: Vec<usize>,
}

fn read_rows<'a>(lines: &Lines<'a>, extent: &Extent<'a>, shape: &Shape) -> Result<Rows<'a>, String> {
    let body = lines.span(extent.first, extent.last);
    let most = extent.last.number - extent.first.number + 1;
    limits::check_cells(most, shape.width())?;
    let columns = (0..shape.width()).map(|_| Collector::with_capacity(most)).collect::<Result<_, _>>()?;
    let mut rows = Rows { columns, line_numbers: LineNumbers::default(), count: 0, blank: Vec::new() };

    // In a single column an empty line is an empty cell, unless the whole file is double-spaced.
    let mut pairs = body.clone().zip(body.clone().skip(1));
    let blank_is_gap = shape.is_single_column()
        && pairs.any(|(a, b)| !shape.is_skipped(a.text) && !shape.is_skipped(b.text));
    for line in body {
        let mut cells = shape.delimiter.split(line.text);
        let skipped = shape.is_skipped(line.text);
        if skipped && (!blank_is_gap || shape.delimiter.comment(line.text).is_some()) {
            continue;
        }
        let (mut count, mut any_value, mut any_text) = (0, false, false);
        for (column, class) in rows.columns.iter_mut().zip(&shape.classes) {
            let cell = cells.next().filter(|_| !skipped);
            count += usize::from(cell.is_some());
            let is_value = column.push(cell.unwrap_or_default());
            any_value |= is_value == Some(true);
            any_text |= is_value == Some(false) && class.is_value();
        }
        if skipped {
            rows.blank.push(line.number);
        } else if any_text && !any_value {
            return Err(broken_row(line, "where numbers belong", extent));
        } else if !shape.allows(count, cells) {
            let (found, width) = (shape.delimiter.split(line.text).count(), shape.width());
            let cells = if found == 1 { "cell" } else { "cells" };
            return Err(broken_row(
                line,
                &format!("which has {found} {cells} where other rows have {width}"),
                extent,
            ));
        }
        rows.line_numbers.push(rows.count, line.number);
        rows.count += 1;
    }
    Ok(rows)
}

fn broken_row(line: Line, cause: &str, extent: &Extent) -> String {
    let [first, last] = extent.longest;
    format!(
        "line {} holds {}, {cause}. Correct it (NaN marks a gap), or put # before it. If it is no part of the \
         table, choose the table's lines, as in `data.lines=[{first},{last}]`",
        line.number,
        quoted(line.text)
    )
}
