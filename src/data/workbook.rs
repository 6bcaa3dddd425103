//! Excel and OpenDocument workbooks. A sheet is spelled out as its CSV, and read as that would be.

use std::fmt::Display;
use std::io::Cursor;
use std::path::Path;

use calamine::{Data, ExcelDateTime, Range, Reader, SheetType, SheetVisible, Sheets};

use super::calendar::SECONDS_PER_DAY;
use super::member::Members;
use super::names::quoted;
use super::source::{FORMATS, guarded};
use super::{Hints, Table, text};

/// Stands for a formula that has no result. Spelled as an error value, it matters only if its column is used.
const UNCALCULATED: &str = "#UNCALCULATED!";
/// A day number under this is a time that has run past midnight, and no date in early 1900.
const FIRST_DATE: f64 = 61.0;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

pub(super) fn read(path: &Path, bytes: &[u8], hints: &Hints) -> Result<Table, String> {
    let mut workbook =
        guarded(|| calamine::open_workbook_auto_from_rs(Cursor::new(bytes))).map_err(|_| {
            format!("this is no workbook or .npz, or one that is damaged or under a password. {FORMATS}")
        })?;
    let sheets = Members { noun: "sheet", first_number: 1, names: workbook.sheet_names() };
    let (index, sheet) = match sheets.named(hints)? {
        Some(index) => (index, Sheet::read(&mut workbook, &sheets.names[index])?),
        None => only_sheet(&mut workbook, &sheets, hints)?,
    };
    let name = quoted(&sheets.names[index]);
    let mut table = text::read_csv(path, &sheet.csv, hints).map_err(|mut cause| {
        explain_formula(&mut cause);
        format!("sheet {name}: {cause}")
    })?;
    let faults = table.columns.iter_mut().filter_map(|column| column.values.as_mut().err());
    faults.for_each(|fault| explain_formula(&mut fault.cause));
    if sheets.names.len() > 1 {
        table.notes.insert(0, format!("They are from the sheet {name}."));
    }
    Ok(table)
}

/// The one sheet that is shown and holds numbers.
fn only_sheet(workbook: &mut Workbook, sheets: &Members, hints: &Hints) -> Result<(usize, Sheet), String> {
    let (mut holding, mut last) = (Vec::new(), Sheet::default());
    for (index, about) in workbook.sheets_metadata().to_vec().into_iter().enumerate() {
        if about.typ == SheetType::WorkSheet && about.visible == SheetVisible::Visible {
            let sheet = Sheet::read(workbook, &about.name)?;
            if sheet.has_values {
                holding.push(index);
                last = sheet;
            }
        }
    }
    Ok((sheets.only(&holding, hints)?, last))
}

fn explain_formula(cause: &mut String) {
    if let Some(quote) = cause.find("holds \"").filter(|_| cause.contains(UNCALCULATED)) {
        let reason = "holds a formula whose result is not stored. Recalculate the workbook in a spreadsheet \
                      program, and save it";
        cause.replace_range(quote.., reason);
    }
}

#[derive(Default)]
struct Sheet {
    /// From cell A1, so that lines and columns have the sheet's own numbers.
    csv: String,
    has_values: bool,
}

impl Sheet {
    fn read(workbook: &mut Workbook, name: &str) -> Result<Self, String> {
        let unreadable = |cause| format!("sheet {} cannot be read: {cause}", quoted(name));
        let cells = guarded(|| workbook.worksheet_range(name)).map_err(unreadable)?;
        // The binary formats come from spreadsheet programs, which store every result.
        let formulas = match workbook {
            Sheets::Xlsx(_) | Sheets::Ods(_) => {
                guarded(|| workbook.worksheet_formula(name)).map_err(unreadable)?
            }
            _ => Range::empty(),
        };
        let is_formula = |place| formulas.get_value(place).is_some_and(|formula| !formula.is_empty());
        let (top, left) = formulas.start().unwrap_or_default();
        let results =
            || formulas.used_cells().map(|(i, j, _)| cells.get_value((top + i as u32, left + j as u32)));
        // XlsxWriter stores 0 in place of every result.
        let placeholders = results().count() > 1 && results().all(|result| result == Some(&Data::Float(0.0)));

        let ends = [cells.end(), formulas.end()].into_iter().flatten();
        let Some((bottom, right)) = ends.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1))) else {
            return Ok(Self::default());
        };
        super::limits::check_cells(bottom as usize + 1, right as usize + 1)?;
        let mut sheet = Self::default();
        for row in 0..=bottom {
            // A row needs two cells to show its delimiter.
            for column in 0..=right.max(1) {
                sheet.csv.extend((column > 0).then_some(','));
                match cells.get_value((row, column)).unwrap_or(&Data::Empty) {
                    cell if (placeholders || *cell == Data::Empty) && is_formula((row, column)) => {
                        sheet.value(UNCALCULATED);
                    }
                    cell => sheet.cell(cell),
                }
            }
            sheet.csv.push('\n');
        }
        Ok(sheet)
    }

    fn cell(&mut self, cell: &Data) {
        match cell {
            Data::Empty => {}
            Data::Float(number) if *number != 0.0 && !(1e-5..1e16).contains(&number.abs()) => {
                self.value(format_args!("{number:e}"));
            }
            Data::Int(_) | Data::Float(_) | Data::DateTimeIso(_) => self.value(cell),
            Data::DateTime(moment) => self.value(spelled(moment)),
            // `PT13H05M07S`
            Data::DurationIso(length) => {
                self.value(length.replace(['H', 'M'], ":").replace(['P', 'T', 'S'], ""))
            }
            Data::String(_) | Data::Bool(_) | Data::Error(_) => self.text(&cell.to_string()),
        }
    }

    fn value(&mut self, value: impl Display) {
        self.has_values = true;
        self.csv += &value.to_string();
    }

    fn text(&mut self, text: &str) {
        self.has_values |= text::is_bare_value(text);
        let text = text.replace(['\n', '\r'], " ");
        self.csv +=
            &if text.contains([',', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text };
    }
}

/// A date, a time or a length of time, to the millisecond.
fn spelled(moment: &ExcelDateTime) -> String {
    let clock = |milliseconds: i64| {
        let seconds = milliseconds / 1000;
        format!(
            "{:02}:{:02}:{:02}.{:03}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60,
            milliseconds % 1000
        )
    };
    let day = (1000.0 * SECONDS_PER_DAY) as i64;
    let milliseconds = (moment.as_f64() * day as f64).round() as i64;
    if milliseconds < 0 {
        return format!("{} days +{}", milliseconds.div_euclid(day), clock(milliseconds.rem_euclid(day)));
    } else if moment.is_duration() || moment.as_f64() < FIRST_DATE {
        return clock(milliseconds);
    }
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, 0) => format!("{year}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, milli) => {
            format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
    }
}
