//! Matrix Market files: real, integer or pattern; general, symmetric or skew-symmetric.

use super::entries::{Entries, zeros};
use super::limits::{check_sparse, room_for};
use super::names::quoted;
use super::source::Source;

const BANNER: &str = "%matrixmarket";

pub(super) fn has_banner(text: &str) -> bool {
    let start = &text.as_bytes()[..text.len().min(256)];
    start.windows(BANNER.len()).any(|word| word.eq_ignore_ascii_case(BANNER.as_bytes()))
}

struct Banner {
    coordinate: bool,
    pattern: bool,
    /// The factor from an entry to its mirror image, where only one triangle is listed.
    mirror: Option<f64>,
}

impl Banner {
    fn parse(line: &str) -> Option<Self> {
        let line = line.to_ascii_lowercase();
        let [_, "matrix", format, field, symmetry, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (coordinate, pattern) = match (format, field) {
            ("coordinate", "pattern") => (true, true),
            ("coordinate" | "array", "real" | "double" | "integer") => (format == "coordinate", false),
            _ => return None,
        };
        let mirror = match symmetry {
            "general" => None,
            "symmetric" | "hermitian" => Some(1.0),
            "skew-symmetric" => Some(-1.0),
            _ => return None,
        };
        Some(Self { coordinate, pattern, mirror })
    }
}

type Line<'a> = (&'a str, usize);

fn fault((text, number): Line, cause: impl std::fmt::Display) -> String {
    format!("line {number} holds {}, {cause}", quoted(text))
}

pub(super) fn read(text: &str) -> Result<Source, String> {
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    let mut lines = text.split(ending).map(str::trim_ascii).zip(1..).filter(|(line, _)| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let banner = Banner::parse(first.0)
        .ok_or_else(|| fault(first, "not the Matrix Market banner of a real, integer or pattern matrix"))?;
    let mut lines = lines.filter(|(line, _)| !line.starts_with('%'));

    let size_line = lines.next().ok_or("the line that gives the matrix's size is missing")?;
    let sizes: Result<Vec<usize>, _> = size_line.0.split_whitespace().map(str::parse).collect();
    let (rows, columns, listed) = match (sizes.as_deref(), banner.coordinate) {
        (Ok(&[rows @ (1..), columns @ (1..), listed]), true) => (rows, columns, Some(listed)),
        (Ok(&[rows @ (1..), columns @ (1..)]), false) => (rows, columns, None),
        (_, true) => return Err(fault(size_line, "not the numbers of rows, columns and entries")),
        (_, false) => return Err(fault(size_line, "not the numbers of rows and columns")),
    };
    if banner.mirror.is_some() && rows != columns {
        return Err(fault(size_line, "but a symmetric matrix is square"));
    }
    // A skew-symmetric array leaves out the diagonal.
    let skew = usize::from(banner.mirror == Some(-1.0));
    let claimed = listed.unwrap_or(match banner.mirror {
        None => rows.saturating_mul(columns),
        Some(_) => (rows - skew).saturating_mul((rows - skew).saturating_add(1)) / 2,
    });
    let held = lines.clone().count();
    if held != claimed {
        return Err(fault(size_line, format!("which promises {claimed} entries, but {held} lines follow")));
    }
    if banner.coordinate {
        check_sparse(rows, columns)?;
        return read_entries(lines, &banner, Entries { rows, columns, entries: room_for(claimed)? })
            .map(Source::Sparse);
    }

    let mut array = zeros(rows, columns)?;
    let top = |j| if banner.mirror.is_some() { j + skew } else { 0 };
    for ((i, j), line) in (0..columns).flat_map(|j| (top(j)..rows).map(move |i| (i, j))).zip(lines) {
        let value = number(line.0).ok_or_else(|| fault(line, "which is not a number"))?;
        if let Some(factor) = banner.mirror {
            array.values[j * columns + i] = factor * value;
        }
        array.values[i * columns + j] = value;
    }
    Ok(Source::Array(array))
}

fn read_entries<'a>(
    lines: impl Iterator<Item = Line<'a>>,
    banner: &Banner,
    mut matrix: Entries,
) -> Result<Entries, String> {
    let mut lower = None;
    for line in lines {
        let mut words = line.0.split_ascii_whitespace();
        let mut index = || words.next()?.parse::<usize>().ok();
        let (i, j) = (index(), index());
        let value = if banner.pattern { Some(1.0) } else { words.next().and_then(number) };
        let (Some(i), Some(j), Some(value), None) = (i, j, value.filter(|v| v.is_finite()), words.next())
        else {
            let value = if banner.pattern { "" } else { ", then a finite value" };
            return Err(fault(line, format!("not a row and a column{value}")));
        };
        if !(1..=matrix.rows).contains(&i) || !(1..=matrix.columns).contains(&j) {
            let (rows, columns) = (matrix.rows, matrix.columns);
            return Err(fault(line, format!("which is outside rows 1 to {rows} and columns 1 to {columns}")));
        }
        matrix.entries.push((i - 1, j - 1, value));
        if let Some(factor) = banner.mirror.filter(|_| i != j) {
            if *lower.get_or_insert(i > j) != (i > j) {
                return Err(fault(
                    line,
                    "but a symmetric file lists one triangle. Write `general` on its first line",
                ));
            }
            matrix.entries.push((j - 1, i - 1, factor * value));
        }
    }
    Ok(matrix)
}

/// Fortran may write its exponent with a `D`.
fn number(word: &str) -> Option<f64> {
    word.parse().or_else(|_| word.replace(['d', 'D'], "e").parse()).ok()
}
