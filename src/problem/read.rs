//! Reads the files that a problem names into its arrays.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::columns::{self, Roles, choose, declined, find, key_for};
use super::keys::{given, unused};
use super::planes::Input;
use super::spec::{KernelSpec, OperatorKind};
use super::{Arrays, KernelArray, Spec, gaps, transfer};
use crate::data::{Calendar, Column, Contents, Hints, Image, Matrix, Table};
use crate::error::Fault;
use crate::text::counted;
use crate::{Error, Result};

/// Where the data came from.
#[derive(Default)]
pub(super) struct Source {
    table: Option<Arc<Table>>,
    roles: Roles,
    pub notes: Vec<String>,
}

impl Source {
    /// Names a row of the arrays, for a message.
    pub fn place(&self, row: usize) -> String {
        match &self.table {
            Some(table) => format!("{}: {}", table.path().display(), table.place(row)),
            None => format!("index {row}"),
        }
    }

    /// The data's table, and its column of positions.
    fn positions(&self) -> Option<(&Table, usize)> {
        self.table.as_deref().zip(self.roles.position)
    }
}

/// Fills in the arrays that are missing, and records in `spec` which columns they came from.
pub(super) fn complete(spec: &mut Spec, arrays: &mut Arrays) -> Result<Source> {
    if let Some(family) = &arrays.family {
        arrays.matrix = Some(family.nominal().clone());
    }
    let kind = spec.operator.choose(arrays)?;
    let mut source = Source::default();
    let durations = columns::take_positions(arrays, &mut spec.data)?;
    if arrays.values.is_empty() {
        read_data(spec, arrays, &mut source)?;
    }
    arrays.fits.take_if(|header| !header.describes(arrays.shape, arrays.values.len()));
    read_companions(spec, arrays, source.table.is_some())?;
    if let Some(gaps) = &spec.data.gaps {
        gaps.open_in(arrays);
    }
    super::covariance::complete(spec, arrays, &mut source.notes)?;
    let durations = durations || source.positions().is_some_and(|(table, column)| table.is_duration(column));
    source.notes.extend(unit_of_widths(spec, arrays, durations));

    match kind {
        OperatorKind::Kernel if arrays.kernel.is_none() => {
            let (mut keys, hints) = (spec.operator.kernel_keys(), spec.hints_for(Input::Operator));
            arrays.kernel = Some(read_kernel("operator", &mut keys, spec, hints, arrays, &mut source)?);
            spec.operator.set_kernel_keys(keys);
        }
        OperatorKind::Exponential if arrays.kernel.is_none() => {
            let hints = spec.hints_for(Input::Response);
            if let Some(mut keys) = spec.operator.response.take() {
                arrays.kernel =
                    Some(read_kernel("operator.response", &mut keys, spec, hints, arrays, &mut source)?);
                spec.operator.response = Some(keys);
            }
        }
        OperatorKind::Transfer => transfer::read::complete(spec, arrays, durations, &mut source.notes)?,
        OperatorKind::Matrix if arrays.matrix.is_none() => read_matrix(spec, arrays, &mut source)?,
        _ => {}
    }
    let keys = spec.operator.response.clone().unwrap_or_else(|| spec.operator.kernel_keys());
    if arrays.kernel_errors.is_none() {
        let section = if spec.operator.response.is_some() { "operator.response" } else { "operator" };
        unused(section, given!(keys, error), "a kernel that is an array, whose errors are one too")?;
    }
    arrays.tables = Default::default();
    spec.require_files_of_planes()?;
    Ok(source)
}

fn read_data(spec: &mut Spec, arrays: &mut Arrays, source: &mut Source) -> Result<()> {
    let hints = Hints { lines: spec.data.lines, ..spec.hints_for(Input::Data) };
    let mut pixels = |image: Image, path: &Path| {
        unused("data", given!(spec.data, position, value), "an image")?;
        let (rows, columns) = (counted(image.rows, "row"), counted(image.columns, "pixel"));
        source.notes.push(format!("Read {rows} of {columns} from {}.", path.display()));
        (arrays.shape, arrays.values) = (Some([image.rows, image.columns]), image.values);
        Ok(())
    };
    let table = match (arrays.tables.data.clone(), &spec.data.file, spec.data.image) {
        (Some(table), _, Some(true)) => return pixels(table.to_image()?, table.path()),
        (Some(table), ..) => table,
        (None, None, _) => return Err(Fault::Missing.of("data.file", "there are no data; name their file")),
        (None, Some(path), as_image) => {
            let mut file = hints.open(path)?;
            arrays.fits = file.fits.take();
            let contents = match as_image {
                Some(true) => Contents::Image(file.into_image()?),
                Some(false) => Contents::Table(file.into_table()?),
                None => file.into_contents()?,
            };
            match contents {
                Contents::Image(image) => return pixels(image, path),
                Contents::Table(table) => Arc::new(table),
            }
        }
    };
    source.roles = columns::read(&table, spec, arrays, &mut source.notes)?;
    source.table = Some(table);
    Ok(())
}

/// A sentence on the unit of widths, where positions are times or the operator has a width.
fn unit_of_widths(spec: &Spec, arrays: &Arrays, durations: bool) -> Option<String> {
    let data = &spec.data;
    Some(match (data.calendar, &data.position_label) {
        (Some(calendar), _) => format!("Positions are dates or times, so widths are in {}.", calendar.unit()),
        _ if durations => "Positions are lengths of time, so widths are in seconds.".into(),
        _ if !spec.operator.kind.is_some_and(|kind| kind.has_width() || kind == OperatorKind::Transient) => {
            return None;
        }
        _ if arrays.shape.is_some() => "Widths are in pixels.".into(),
        _ if arrays.positions.is_none() => "Widths are in rows, since the data have no positions.".into(),
        (_, Some(label)) => format!("Widths are in the unit of {label:?}."),
        (_, None) => "Widths are in the unit of the positions.".into(),
    })
}

/// The file that `data.error` or `data.truth` names, if it is a file and not a column.
pub(super) fn as_file(column: Option<&Column>) -> Option<PathBuf> {
    let Column::Name(name) = column? else { return None };
    Some(super::path_text::to_path(name)).filter(|path| path.extension().is_some() && path.is_file())
}

fn own_table<'a>(
    file: Option<&PathBuf>,
    hints: &Hints,
    spec: &Spec,
    source: &'a Source,
) -> Option<&'a Table> {
    source.table.as_deref().filter(|table| spec.means_table(file, hints.member.as_ref(), table))
}

/// Reads the errors, truth and mask that are files or grids of their own.
fn read_companions(spec: &mut Spec, arrays: &mut Arrays, has_table: bool) -> Result<()> {
    let [of_errors, of_truth, of_mask] =
        [Input::Error, Input::Truth, Input::Mask].map(|input| spec.hints_for(input));
    let (data, shape) = (&mut spec.data, arrays.shape);
    let fitting = |key: &str, image: Image, shape: Option<[usize; 2]>, file: Option<&PathBuf>| match shape {
        Some([rows, columns]) if [rows, columns] != [image.rows, image.columns] => {
            let cause =
                format!("it is {} × {}, where {rows} × {columns} is needed", image.rows, image.columns);
            Err(file.map_or_else(
                || Fault::Mismatch.of(key, &cause),
                |file| Fault::Mismatch.at(file.display(), key, &cause),
            ))
        }
        _ => Ok(image.values),
    };
    let pixels = |path: &PathBuf| fitting("data.mask", of_mask.read_image(path)?, shape, Some(path));
    let grid = |key: &str, column: &mut Option<Column>, hints: Hints, in_memory: Option<Image>| {
        declined(column);
        match (in_memory, as_file(column.as_ref()), &*column) {
            (Some(image), ..) => Ok(Some((image, None))),
            (None, Some(path), _) => Ok(Some((hints.read_image(&path)?, Some(path)))),
            (None, None, Some(column)) if !has_table => {
                Err(Fault::Missing.of(key, format!("there is no file {column}")))
            }
            _ => Ok(None),
        }
    };
    let is_list = |image: &Image| image.rows == 1 || image.columns == 1;
    if arrays.errors.is_none()
        && let Some((image, file)) =
            grid("data.error", &mut data.error, of_errors, arrays.tables.errors.take())?
    {
        let needed = shape.or((!is_list(&image)).then_some([arrays.values.len(), 1]));
        arrays.errors = Some(fitting("data.error", image, needed, file.as_ref())?);
    }
    if arrays.truth.is_none()
        && let Some((image, file)) =
            grid("data.truth", &mut data.truth, of_truth, arrays.tables.truth.take())?
    {
        // The truth may be a list, or cover only the pixels that are used. Behind a matrix it has the grid's shape.
        let behind_matrix = spec.operator.kind == Some(OperatorKind::Matrix);
        let needed = if behind_matrix { spec.grid.as_ref().and_then(|grid| grid.shape) } else { shape };
        let length =
            |ends: Option<[usize; 2]>, all| ends.map_or(all, |[first, last]| last.saturating_sub(first) + 1);
        let needed =
            needed.filter(|_| !is_list(&image)).map(|[rows, columns]| match rows.checked_mul(columns) {
                Some(all) if behind_matrix || all == image.values.len() => [rows, columns],
                _ => [length(data.rows, rows), length(data.columns, columns)],
            });
        arrays.truth = Some(fitting("data.truth", image, needed, file.as_ref())?);
    }
    if let Some(path) = data.mask.as_ref().filter(|_| shape.is_some()) {
        let missing =
            arrays.values.iter_mut().zip(pixels(path)?).filter(|(_, mask)| *mask == 0.0 || mask.is_nan());
        missing.for_each(|(value, _)| *value = f64::NAN);
    }
    Ok(())
}

fn read_kernel(
    section: &str,
    keys: &mut KernelSpec,
    spec: &Spec,
    hints: Hints,
    arrays: &mut Arrays,
    source: &mut Source,
) -> Result<KernelArray> {
    let wants_error = !declined(&mut keys.error) && arrays.kernel_errors.is_none();
    if arrays.shape.is_some() {
        unused(section, given!(keys, error), "a point spread function")?;
    }
    let own = own_table(keys.file.as_ref(), &hints, spec, source)
        .filter(|_| keys.value.is_some() && arrays.tables.kernel.is_none());
    let read;
    let table = match (own.or(arrays.tables.kernel.as_deref()), &keys.file) {
        (Some(table), _) if own.is_none() && arrays.shape.is_some() => {
            return table.to_image().map(KernelArray::Image);
        }
        (Some(table), _) => table,
        (None, None) => {
            return Err(Fault::Missing
                .of(&format!("{section}.file"), "name the kernel's file, or its column as `value`"));
        }
        (None, Some(file)) if arrays.shape.is_some() => {
            return Ok(KernelArray::Image(hints.read_image(file)?));
        }
        (None, Some(file)) => {
            read = hints.read_table(file)?;
            if read.require_settled().is_err() {
                let cause = format!(
                    "{} may be a header or the kernel's first value. Put # before a header, or a row of names above the values",
                    read.place(0)
                );
                return Err(Fault::Unclear.at(file.display(), &format!("{section}.file"), cause));
            }
            &read
        }
    };
    let mut roles = Roles {
        position: find(table, &keys.position)?,
        value: find(table, &keys.value)?,
        error: find(table, &keys.error)?,
        ..Roles::default()
    };
    if own.is_none() {
        roles.take_named(table, [true; 3]);
    }
    // Only by its name is a column taken for the errors unasked.
    let named = (0..table.width()).find(|&column| table.given_name(column) == Some("error"));
    roles.error = roles.error.or(named.filter(|column| own.is_none() && !roles.taken().contains(column)));
    let error = roles.error.filter(|_| wants_error);
    let (position, value, taken) = (roles.position, roles.value, roles.taken());
    let (position, value) = match value {
        Some(value) if own.is_some() => (position.or(source.roles.position), value),
        // Position, value and error, as instruments export a resolution.
        None if taken.iter().all(|&column| Some(column) == error && column == 2)
            && !table.has_names()
            && table.width() == 3 =>
        {
            (Some(0), 1)
        }
        _ => match choose(table, section, position, value, &taken, false)? {
            (Some(found), value)
                if position.is_none() && only_labels_rows(table, found, section, arrays, source)? =>
            {
                (None, value)
            }
            chosen => chosen,
        },
    };
    keys.position = position.map(|column| key_for(table, column));
    keys.value = Some(key_for(table, value));
    let offsets = |column| {
        let calendar = spec.data.calendar.filter(|_| table.is_duration(column));
        let unit = calendar.map_or(1.0, Calendar::seconds_per_unit);
        Ok::<_, Error>(table.numbers(column)?.into_iter().map(|offset| offset / unit).collect())
    };
    let curve =
        KernelArray::Curve { positions: position.map(offsets).transpose()?, values: table.numbers(value)? };
    let against = position
        .map_or("one step of the data apart".into(), |column| format!("against {}", table.label(column)));
    let errors = match error {
        Some(column) => format!(", with the errors in {}", table.label(column)),
        None if wants_error && own.is_none() && table.width() > 2 => {
            format!(". It is taken as exact; {section}.error names a column of errors")
        }
        None => String::new(),
    };
    if let Some(column) = error {
        (keys.error, arrays.kernel_errors) = (Some(key_for(table, column)), Some(table.numbers(column)?));
    }
    let note = format!(
        "Read a kernel of {} from {}: {:?} {against}{errors}.",
        counted(table.rows(), "row"),
        table.path().display(),
        table.name(value)
    );
    source.notes.push(note);
    Ok(curve)
}

/// Whether a kernel's index is what slicing left of the rows' numbers, and so says nothing of positions.
fn only_labels_rows(
    kernel: &Table,
    column: usize,
    section: &str,
    arrays: &Arrays,
    source: &Source,
) -> Result<bool> {
    let Some(labels) = kernel.row_labels(column) else { return Ok(false) };
    if [1.0, -1.0].iter().any(|&step| labels.windows(2).all(|pair| pair[1] - pair[0] == step)) {
        return Ok(true);
    }
    // Where the data lie at such labels too, it makes no difference what they stand for.
    if arrays.positions.is_none()
        || source.positions().is_some_and(|(table, column)| table.row_labels(column).is_some())
    {
        return Ok(false);
    }
    let cause = format!(
        "its index has no name, and may hold positions or the numbers of rows. If positions, use \
         `{section}.position={}`; if not, remove the index",
        column + 1
    );
    Err(Fault::Unclear.at(kernel.path().display(), &format!("{section}.position"), cause))
}

fn read_matrix(spec: &mut Spec, arrays: &mut Arrays, source: &mut Source) -> Result<()> {
    let hints = spec.hints_for(Input::Operator);
    let own = own_table(spec.operator.file.as_ref(), &hints, spec, source);
    let (operator, markers) = (&mut spec.operator, &spec.data.gaps);
    let (file, wanted) = (operator.file.clone(), operator.columns.clone());
    let mut chosen = |table: &Table| {
        let columns = match &wanted {
            Some(columns) => columns.iter().map(|column| table.find(column)).collect::<Result<Vec<_>>>()?,
            None => {
                table.measured().into_iter().filter(|column| !source.roles.taken().contains(column)).collect()
            }
        };
        if columns.is_empty() {
            return Err(Fault::Missing
                .of("operator.file", "name the matrix's file; the data's has no columns to spare"));
        }
        for &column in &columns {
            let values = table.numbers(column)?;
            let marked = match markers {
                Some(markers) => values
                    .iter()
                    .position(|&value| markers.marks(value))
                    .map(|row| (row, "it is a gap, and a matrix cannot have gaps".into())),
                None => gaps::question(&values),
            };
            if let Some((row, cause)) = marked {
                let fault = if markers.is_some() { Fault::Data } else { Fault::Unclear };
                let place = format!("column {}: {}", table.label(column), table.place(row));
                return Err(fault.at(table.path().display(), "data.gaps", format!("{place}: {cause}")));
            }
        }
        operator.names.get_or_insert_with(|| columns.iter().map(|&column| table.name(column)).collect());
        table.matrix(&columns)
    };
    let matrix = match (arrays.tables.matrix.as_deref().or(own), &file) {
        (Some(table), _) if arrays.tables.matrix.is_some() && wanted.is_none() => table.to_matrix()?,
        (Some(table), _) => chosen(table)?,
        (None, Some(file)) if wanted.is_some() => chosen(&hints.read_table(file)?)?,
        (None, Some(file)) => hints.read_matrix(file)?,
        (None, None) => return Err(Fault::Missing.of("operator.file", "name the matrix's file")),
    };
    let matrix = arrays.matrix.insert(match matrix {
        Matrix::Sparse(sparse) => Arc::new(sparse),
        Matrix::Dense { values, names } => {
            // pandas heads the columns of a plain array 0, 1, 2, …
            let names = names.filter(|names| names.iter().any(|name| name.parse::<f64>().is_err()));
            operator.names = operator.names.take().or(names);
            Arc::new(values)
        }
    });
    let (rows, columns) = (counted(matrix.rows(), "row"), counted(matrix.columns(), "column"));
    source.notes.push(format!("Read a matrix of {rows} and {columns}."));
    Ok(())
}
