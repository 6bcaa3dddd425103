//! Finds the columns' names in the lines above the table.

use super::cell::is_bare_value;
use super::lines::{Delimiter, Line};
use crate::data::Calendar;
use crate::data::series::{Kind, Series};

/// A header has at most this many rows: groups, names and units.
const HEADER_ROWS: usize = 3;
const UNITS: [&str; 36] = [
    "s", "sec", "seconds", "min", "h", "days", "m", "g", "l", "v", "a", "w", "j", "k", "c", "pa", "bar",
    "hz", "ev", "ohm", "mol", "db", "deg", "degc", "rad", "ppm", "cps", "counts", "au", "a.u.", "arb.",
    "cm-1", "unit", "units", "1", "-",
];

/// Names the columns from the lines `above` the table, if any of the nearest has one name for each.
pub(super) fn name_columns<'a>(
    above: impl Iterator<Item = Line<'a>>,
    delimiter: Delimiter,
    columns: &mut [Series],
) {
    let (mut plain, mut comments) = (Vec::new(), Vec::new());
    for line in above {
        let (list, text) = match delimiter.comment(line.text) {
            Some(text) => (&mut comments, text),
            None => (&mut plain, line.text),
        };
        if !delimiter.is_blank(text) && !is_rule(text) {
            list.insert(0, text);
            list.truncate(HEADER_ROWS);
        }
    }
    let rows_of = |lines: Vec<&str>| -> Vec<_> {
        // A row of units may have too few cells to line up, and the names are then above it.
        let rows = lines.iter().map(|line| align(line, delimiter, columns));
        rows.enumerate().skip_while(|(i, row)| *i == 0 && row.is_none()).map_while(|(_, row)| row).collect()
    };
    // NumPy and gnuplot put the names in a comment. Stan puts comments under the names.
    let rows = Some(rows_of(plain)).filter(|rows| !rows.is_empty()).unwrap_or_else(|| rows_of(comments));
    let chosen = rows.iter().position(|row| !is_units(row, columns)).unwrap_or(rows.len().saturating_sub(1));
    for (i, row) in rows.into_iter().enumerate() {
        for (column, name) in columns.iter_mut().zip(row) {
            if i == chosen { column.name = name } else { column.aliases.push(name) }
        }
    }
}

/// Whether the first line that passes for a row is a header of numbers: pandas' `0,1,2`, or `,400,410` above
/// labelled rows.
pub(super) fn is_numeric_header(line: &str, next: &str, delimiter: Delimiter) -> bool {
    let cells: Vec<_> = delimiter.split(line).collect();
    let counts = |cells: &[&str]| cells.iter().zip(0_usize..).all(|(cell, i)| *cell == i.to_string());
    match &cells[..] {
        ["", names @ ..] if delimiter.split(next).next() != Some("") => names.len() > 1 || counts(names),
        names => names.len() > 3 && counts(names),
    }
}

/// `-----`, `|---|:--|`.
pub(super) fn is_rule(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || "-=_*+:|,;`".contains(c))
}

/// One name for each column, if the line can be cut into as many.
fn align(line: &str, delimiter: Delimiter, columns: &[Series]) -> Option<Vec<String>> {
    let mut cells: Vec<_> = delimiter.split(line).collect();
    let padded = delimiter != Delimiter::Spaces && cells.len() >= columns.len() && columns.len() > 1;
    while cells.last() == Some(&"") {
        cells.pop();
    }
    let whole = if let [only] = cells[..] { only } else { line.trim() };
    let filled = |cells: &[&'_ str]| cells.iter().filter(|cell| !cell.is_empty()).map(|c| tidy(c)).collect();
    let at_wide_gaps: Vec<_> = whole.split('\t').flat_map(|part| part.split("  ")).map(str::trim).collect();

    let (as_cells, by_gaps) = (filled(&cells), filled(&at_wide_gaps));
    let mut cuts: Vec<Vec<String>> = match delimiter {
        // `Time (s)` is one name, not two.
        Delimiter::Spaces => vec![words(whole), by_gaps, as_cells],
        Delimiter::Tab if cells.len() > 1 => vec![as_cells, by_gaps, words(whole)],
        // One cell, padded to the table's width, is a title unless it is laid out in columns.
        _ if cells.len() == 1 && !padded => vec![by_gaps, words(whole)],
        _ => vec![as_cells, by_gaps],
    };
    if cells.len() == 1 || delimiter == Delimiter::Spaces {
        let others = [Delimiter::Semicolon, Delimiter::Pipe, Delimiter::Comma];
        cuts.splice(0..0, others.map(|other| filled(&other.split(whole).collect::<Vec<_>>())));
    }
    let in_place = || cells.iter().map(|cell| tidy(cell)).collect();
    let names = match cells.len() {
        _ if columns.len() == 1 => vec![tidy(whole)],
        2.. if padded && cells.len() <= columns.len() => in_place(),
        count => {
            let spread = cuts.into_iter().find_map(|names| spread(names, columns));
            spread.or_else(|| (padded && count > 1).then(in_place))?
        }
    };
    let is_key = |name: &String| name.ends_with([':', '=']);
    let is_setting = is_key(names.first()?) && !is_key(names.last()?);
    (!is_setting && !names.iter().all(|name| is_bare_value(name))).then_some(names)
}

/// Gives the names to the columns that hold anything, if their numbers agree.
fn spread(mut names: Vec<String>, columns: &[Series]) -> Option<Vec<String>> {
    let mut used: Vec<_> = (0..columns.len()).filter(|&i| columns[i].kind != Kind::Empty).collect();
    if names.len() == used.len() + 1 && names[0].ends_with(':') {
        names.remove(0);
    } else if names.len() + 1 == used.len() && names.len() > 1 {
        // Spaces cut a timestamp in two, and R gives its row labels no name.
        let is_time = |&i: &usize| i > 0 && columns[i].kind == Kind::Dates(Calendar::TimeOfDay);
        let unnamed = used.iter().position(is_time).or(columns[used[0]].labels_rows().then_some(0))?;
        used.remove(unnamed);
    }
    let is_name =
        |name: &String| name.chars().any(|c| c.is_alphanumeric() || "%#".contains(c)) || name == "-";
    if names.len() != used.len() || !names.iter().all(is_name) {
        return None;
    }
    let mut all = vec![String::new(); columns.len()];
    for (i, name) in used.into_iter().zip(names) {
        all[i] = name;
    }
    Some(all)
}

/// Words, each with any bracketed unit after it.
fn words(line: &str) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let mut open = false;
    for word in Delimiter::Spaces.split(line) {
        match names.last_mut() {
            Some(name) if open || word.starts_with(['(', '[']) && !name.ends_with([')', ']']) => {
                name.extend([" ", word]);
            }
            _ => names.push(tidy(word)),
        }
        open = (open || word.contains(['(', '['])) && !word.contains([')', ']']);
    }
    names
}

fn tidy(cell: &str) -> String {
    cell.split_whitespace().collect::<Vec<_>>().join(" ").replace("\"\"", "\"")
}

fn is_units(row: &[String], columns: &[Series]) -> bool {
    let is_unit = |name: &str| {
        let name = name.to_lowercase();
        let known = |unit: &str| UNITS.contains(&unit);
        name.is_empty()
            || name.starts_with(['(', '[', '°', '%', '\u{fffd}'])
            || name
                .split('/')
                .all(|part| known(part) || part.strip_prefix(|c| "fpnuµμmckg".contains(c)).is_some_and(known))
    };
    let used = row.iter().zip(columns).filter(|(_, column)| column.kind == Kind::Numbers);
    let (units, names): (Vec<_>, Vec<_>) = used.partition(|(name, _)| is_unit(name));
    units.len() > names.len()
}
