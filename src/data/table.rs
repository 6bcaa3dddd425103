use std::fmt::Display;
use std::path::{Path, PathBuf};

use nalgebra::DMatrix;

use super::limits::check_columns;
use super::names::{matching, nearest, quoted};
use super::series::{Kind, Series};
use super::{Column, Image, Matrix};
use crate::{Error, Result};

/// Columns of equal length. Columns and rows are indexed from 0.
///
/// A damaged cell is an error only when its column is asked for, so the rest of the file stays usable.
#[derive(Clone, Debug)]
pub struct Table {
    path: PathBuf,
    rows: usize,
    pub(super) columns: Vec<Series>,
    /// The columns that label the rows.
    pub(super) index: Vec<usize>,
    /// What to ask before its first rows are taken for data.
    pub(super) question: Option<String>,
    lines: LineNumbers,
    pub(super) notes: Vec<String>,
    /// Whether its file holds further arrays, which do not fit it.
    pub(crate) is_excerpt: bool,
    /// The first comments of a text file, each with its line.
    pub(crate) comments: Vec<(usize, String)>,
}

/// The line of each row, kept as the (row, line) pairs at which counting on by one would go wrong.
#[derive(Clone, Debug, Default)]
pub(super) struct LineNumbers(Vec<(usize, usize)>);

impl LineNumbers {
    pub fn push(&mut self, row: usize, line: usize) {
        if self.0.last().is_none_or(|&(last_row, last_line)| last_line + (row - last_row) != line) {
            self.0.push((row, line));
        }
    }

    pub fn get(&self, row: usize) -> Option<usize> {
        let &(first_row, first_line) = self.0[..self.0.partition_point(|run| run.0 <= row)].last()?;
        Some(first_line + (row - first_row))
    }
}

impl Table {
    pub(super) fn new(path: &Path, rows: usize, columns: Vec<Series>) -> Self {
        let (index, question, lines, notes, comments) = Default::default();
        Self {
            path: path.to_owned(),
            rows,
            columns,
            index,
            question,
            lines,
            notes,
            is_excerpt: false,
            comments,
        }
    }

    pub(super) fn of_array(path: &Path, array: &Image) -> Result<Self> {
        check_columns(array.columns).map_err(|cause| Error::input_at(path, cause))?;
        let columns = (0..array.columns).map(|j| Series::of_numbers(array.column(j).collect()));
        Ok(Self::new(path, array.rows, columns.collect()))
    }

    pub(super) fn with_lines(self, lines: LineNumbers, notes: Vec<String>) -> Self {
        Self { lines, notes, ..self }
    }

    pub(super) fn with_index(self, index: Vec<usize>) -> Self {
        Self { index, ..self }
    }

    /// Fails if the first rows may be a header of numbers, which only the user can tell.
    pub fn require_settled(&self) -> Result<()> {
        self.question.as_ref().map_or(Ok(()), |question| Err(self.fault(question)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Whether the file names any column.
    pub fn has_names(&self) -> bool {
        self.columns.iter().any(|series| !series.name.is_empty())
    }

    /// The file's name for a column, or `column 3` where it gives none.
    pub fn name(&self, column: usize) -> String {
        match self.columns[column].name.as_str() {
            "" => format!("column {}", column + 1),
            name => name.to_owned(),
        }
    }

    /// The file's name for a column, if it gives one.
    pub(crate) fn given_name(&self, column: usize) -> Option<&str> {
        Some(self.columns[column].name.as_str()).filter(|name| !name.is_empty())
    }

    /// All that the header says of a column: its name, and any unit in a row of its own.
    pub(crate) fn heading(&self, column: usize) -> String {
        let series = &self.columns[column];
        series.aliases.iter().fold(series.name.clone(), |heading, alias| format!("{heading} {alias}"))
    }

    /// A column's name in quotes, or `the index`, for notes.
    pub(crate) fn label(&self, column: usize) -> String {
        match self.given_name(column) {
            None if self.is_index(column) => "the index".into(),
            _ => format!("{:?}", self.name(column)),
        }
    }

    /// Whether a column's numbers are lengths of time, in seconds.
    pub(crate) fn is_duration(&self, column: usize) -> bool {
        self.columns[column].is_duration
    }

    pub fn kind(&self, column: usize) -> Kind {
        self.columns[column].kind
    }

    /// The line of a text file that holds `row`, or for other formats the row's number, from 1.
    pub fn line(&self, row: usize) -> usize {
        self.lines.get(row).unwrap_or(row + 1)
    }

    /// `line 12` or `row 12`, for messages.
    pub fn place(&self, row: usize) -> String {
        self.lines.get(row).map_or_else(|| format!("row {}", row + 1), |line| format!("line {line}"))
    }

    /// Choices made in reading that the user should hear of.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The columns by number and name, for messages.
    pub fn listing(&self) -> String {
        const MOST: usize = 24;
        if !self.has_names() {
            return format!("1 to {} (the file gives no names)", self.width());
        }
        let entries = self.columns.iter().zip(1..).map(|(series, i)| format!("{i} {}", quoted(&series.name)));
        let listing = entries.take(MOST).collect::<Vec<_>>().join(", ");
        if self.width() > MOST { format!("{listing} and {} more", self.width() - MOST) } else { listing }
    }

    /// The index of a column. A name matches whatever its case, padding and unit, unless that is ambiguous.
    pub fn find(&self, column: &Column) -> Result<usize> {
        let wanted = match column {
            Column::Number(number) if (1..=self.width()).contains(number) => return Ok(number - 1),
            _ => column.to_string(),
        };
        let names: Vec<_> = self.columns.iter().map(|series| series.name.as_str()).collect();
        let mut found = matching(&wanted, &names);
        for row in 0..self.columns.iter().map(|series| series.aliases.len()).max().unwrap_or(0) {
            if found.is_empty() {
                let aliases =
                    self.columns.iter().map(|series| series.aliases.get(row).map_or("", String::as_str));
                found = matching(&wanted, &aliases.collect::<Vec<_>>());
            }
        }
        match (found.as_slice(), wanted.parse::<usize>()) {
            (&[index], _) => Ok(index),
            (&[first, second, ..], _) => Err(self.fault(format!(
                "columns {} and {} are both named like {}; choose one by its number",
                first + 1,
                second + 1,
                quoted(&wanted)
            ))),
            (_, Ok(number)) if (1..=self.width()).contains(&number) => Ok(number - 1),
            (_, Ok(number)) => {
                Err(self.fault(format!("there is no column {number}. The columns are {}", self.listing())))
            }
            _ => {
                let advice = nearest(&wanted, names).map(|name| format!("; did you mean {}?", quoted(name)));
                Err(self.fault(format!(
                    "no column is named {}{} The columns are {}",
                    quoted(&wanted),
                    advice.as_deref().unwrap_or("."),
                    self.listing()
                )))
            }
        }
    }

    /// A column's numbers, with NaN for each gap. Dates are in the units of their [`Calendar`].
    ///
    /// Fails on a cell that is text, damaged, ambiguous or infinite.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        self.finite(column).map(<[f64]>::to_vec)
    }

    /// As [`Self::numbers`], but infinities pass: other samplers' chains can hold them.
    pub fn numbers_with_infinities(&self, column: usize) -> Result<&[f64]> {
        let values = self.columns[column].values.as_deref();
        values.map_err(|fault| self.cell_fault(fault.row, column, &fault.cause))
    }

    /// For a column of labels, such as `warmup` and `sampling`: its few words, and which is in each row.
    pub(crate) fn words(&self, column: usize) -> Option<&(Vec<String>, Vec<u8>)> {
        self.columns[column].words.as_ref()
    }

    fn finite(&self, column: usize) -> Result<&[f64]> {
        let values = self.numbers_with_infinities(column)?;
        match values.iter().position(|value| value.is_infinite()) {
            Some(row) => Err(self.cell_fault(row, column, "is infinite; correct it, or write NaN for a gap")),
            None => Ok(values),
        }
    }

    pub(crate) fn to_image(&self) -> Result<Image> {
        let columns = self.body().map(|i| self.finite(i)).collect::<Result<Vec<_>>>()?;
        let values = (0..self.rows).flat_map(|row| columns.iter().map(move |column| column[row])).collect();
        Ok(Image { rows: self.rows, columns: columns.len(), values })
    }

    pub(crate) fn to_matrix(&self) -> Result<Matrix> {
        if let Some(text) = self.body().find(|&i| self.kind(i) == Kind::Text) {
            let advice = "Remove it, or list the matrix's columns in operator.columns";
            return Err(self.fault(format!("{} is text. {advice}", self.title(text))));
        }
        self.matrix(&self.body().collect::<Vec<_>>())
    }

    /// Some of the columns as a dense matrix. Fails on a gap.
    pub fn matrix(&self, columns: &[usize]) -> Result<Matrix> {
        let mut values = Vec::with_capacity(self.rows * columns.len());
        for &i in columns {
            let column = self.finite(i)?;
            if let Some(row) = column.iter().position(|value| value.is_nan()) {
                return Err(self.cell_fault(row, i, "has no number, and a matrix cannot have gaps"));
            }
            values.extend_from_slice(column);
        }
        let names = self.has_names().then(|| columns.iter().map(|&i| self.name(i)).collect());
        Ok(Matrix::Dense { values: DMatrix::from_vec(self.rows, columns.len(), values), names })
    }

    /// The columns without the index or any empty margin.
    fn body(&self) -> impl Iterator<Item = usize> {
        let margin =
            self.columns.iter().take_while(|series| series.kind == Kind::Empty && series.name.is_empty());
        (margin.count().min(self.width() - 1)..self.width()).filter(|&i| !self.is_index(i))
    }

    fn title(&self, column: usize) -> String {
        match self.columns[column].name.as_str() {
            "" => self.name(column),
            name => format!("column {}", quoted(name)),
        }
    }

    fn cell_fault(&self, row: usize, column: usize, cause: &str) -> Error {
        self.fault(format!("{}: {} {cause}", self.title(column), self.place(row)))
    }

    fn fault(&self, cause: impl Display) -> Error {
        Error::input_at(&self.path, cause)
    }
}
