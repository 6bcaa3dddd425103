//! Chooses the columns of a table that hold the data, whether it came from a file or from memory.

use super::read::as_file;
use super::spec::{DataSpec, NoiseLaw, OperatorKind};
use super::{Arrays, Spec};
use crate::Result;
use crate::data::{Column, Kind, Table};
use crate::error::Fault;
use crate::text::counted;

/// How a problem file names this column.
pub(super) fn key_for(table: &Table, column: usize) -> Column {
    let name = Column::Name(table.name(column));
    if table.has_names() && table.find(&name) == Ok(column) { name } else { Column::Number(column + 1) }
}

/// Whether a key is `""`, which says that no column has its role. The key is then removed.
pub(super) fn declined(key: &mut Option<Column>) -> bool {
    key.take_if(|column| *column == Column::from("")).is_some()
}

pub(super) fn find(table: &Table, key: &Option<Column>) -> Result<Option<usize>> {
    key.as_ref().map(|column| table.find(column)).transpose()
}

/// The column of errors or truth, unless the key names a file.
fn beside(table: &Table, key: &Option<Column>) -> Result<Option<usize>> {
    if as_file(key.as_ref()).is_some() { Ok(None) } else { find(table, key) }
}

/// A column's numbers as positions. Its name and calendar go into `data`.
fn positions(table: &Table, column: usize, data: &mut DataSpec) -> Result<Vec<f64>> {
    if data.position_label.is_none() {
        data.position_label = table.given_name(column).map(String::from);
    }
    if let Kind::Dates(calendar) = table.kind(column) {
        data.calendar = Some(calendar);
    }
    table.numbers(column)
}

/// Reads the positions that were given as a column of their own. Says whether they are lengths of time.
pub(super) fn take_positions(arrays: &mut Arrays, data: &mut DataSpec) -> Result<bool> {
    let Some(table) = arrays.tables.positions.take() else { return Ok(false) };
    arrays.positions = Some(positions(&table, 0, data)?);
    Ok(table.is_duration(0))
}

/// The columns that were read.
#[derive(Clone, Copy, Default)]
pub(super) struct Roles {
    pub position: Option<usize>,
    pub value: Option<usize>,
    pub error: Option<usize>,
    pub truth: Option<usize>,
}

impl Roles {
    pub fn taken(self) -> Vec<usize> {
        [self.position, self.value, self.error, self.truth].into_iter().flatten().collect()
    }

    /// Columns with the names of the keys, as `simulate` writes them, need no keys. `open` says whether position,
    /// error and truth may be found so. Only a column named `value` shows that the names are meant that way.
    pub fn take_named(&mut self, table: &Table, open: [bool; 3]) {
        let Some(value) = named(table, "value")
            .filter(|&value| self.value.map_or(self.position != Some(value), |own| own == value))
        else {
            return;
        };
        self.value = Some(value);
        let taken = self.taken();
        let roles =
            [("position", &mut self.position), ("error", &mut self.error), ("truth", &mut self.truth)];
        for ((name, role), open) in roles.into_iter().zip(open) {
            *role = role.or(named(table, name).filter(|column| open && !taken.contains(column)));
        }
    }
}

fn named(table: &Table, name: &str) -> Option<usize> {
    (0..table.width()).find(|&column| table.given_name(column) == Some(name))
}

/// Fills in the arrays of one signal, and records in `spec` which columns they came from.
pub(super) fn read(
    table: &Table,
    spec: &mut Spec,
    arrays: &mut Arrays,
    notes: &mut Vec<String>,
) -> Result<Roles> {
    table.require_settled()?;
    let keys = spec.operator.response.clone().unwrap_or_else(|| spec.operator.kernel_keys());
    let same_table = spec.means_table(keys.file.as_ref(), keys.member.as_ref(), table);
    let data = &mut spec.data;
    // A role is open unless an array fills it, or its key says that no column does.
    let open = |key: &mut Option<Column>, array: &Option<Vec<f64>>| !declined(key) && array.is_none();
    let wants_position = open(&mut data.position, &arrays.positions);
    let wants_error = open(&mut data.error, &arrays.errors) && spec.noise.law != Some(NoiseLaw::Counts);
    let wants_truth = open(&mut data.truth, &arrays.truth);
    let mut roles = Roles {
        position: find(table, &data.position)?,
        value: find(table, &data.value)?,
        error: beside(table, &data.error)?,
        truth: beside(table, &data.truth)?,
    };
    let unkeyed = [
        wants_position && data.position.is_none(),
        wants_error && data.error.is_none(),
        wants_truth && data.truth.is_none(),
    ];
    roles.take_named(table, unkeyed);

    // Columns that the operator takes from this same file are not candidates.
    let operator = &spec.operator;
    let in_memory = arrays.has_kernel() || arrays.has_matrix();
    let shares_file = !in_memory && same_table;
    let is_matrix = operator.kind == Some(OperatorKind::Matrix);
    let regression = shares_file && is_matrix;
    let mut taken = roles.taken();
    for column in keys
        .value
        .iter()
        .chain(keys.error.iter().filter(|key| **key != Column::from("")))
        .chain(operator.columns.iter().flatten())
        .filter(|_| shares_file)
    {
        taken.push(table.find(column)?);
    }
    let (position, value) = match roles.value {
        Some(value) if roles.position.is_none() && (regression || !wants_position) => (None, value),
        // A matrix's rows need no positions, so none is asked for.
        Some(value) if roles.position.is_none() && is_matrix => {
            choose(table, "data", None, Some(value), &taken, false).unwrap_or((None, value))
        }
        _ => choose(table, "data", roles.position, roles.value, &taken, regression)?,
    };
    roles.position = position.filter(|_| wants_position && (roles.position.is_some() || !regression));
    roles.value = Some(value);

    arrays.values = table.numbers(value)?;
    let mut told = vec![format!("value {:?}", table.name(value))];
    data.value = Some(key_for(table, value));
    if table.has_names() {
        data.value_label.get_or_insert(table.name(value));
    }
    if let Some(column) = roles.position {
        (data.position, arrays.positions) =
            (Some(key_for(table, column)), Some(positions(table, column, data)?));
        told.push(format!("position {}", table.label(column)));
    }
    for (role, column, key, array) in [
        ("error", roles.error, &mut data.error, &mut arrays.errors),
        ("truth", roles.truth, &mut data.truth, &mut arrays.truth),
    ] {
        if let Some(column) = column.filter(|_| array.is_none()) {
            (*key, *array) = (Some(key_for(table, column)), Some(table.numbers(column)?));
            told.push(format!("{role} {:?}", table.name(column)));
        }
    }
    if arrays.positions.is_none() && !regression {
        told.push("positions 0, 1, 2, …".into());
    }
    notes.push(format!(
        "Read {} from {}: {}.",
        counted(table.rows(), "row"),
        table.path().display(),
        told.join(", ")
    ));
    notes.extend_from_slice(table.notes());
    if named(table, "error")
        .is_some_and(|column| wants_error && data.error.is_none() && !roles.taken().contains(&column))
    {
        notes.push(r#"The column "error" is not read as standard errors; data.error changes that."#.into());
    }
    Ok(roles)
}

/// The columns of position and value. Of those not `taken`, one is the value, and two are position then value.
pub(super) fn choose(
    table: &Table,
    section: &str,
    position: Option<usize>,
    value: Option<usize>,
    taken: &[usize],
    regression: bool,
) -> Result<(Option<usize>, usize)> {
    let ask = |cause: &str, key: &str| {
        let key = format!("{section}.{key}");
        let advice = format!("choose with `{key}=COLUMN`. The columns are {}", table.listing());
        Err(Fault::Unclear.at(table.path().display(), &key, format!("{cause}; {advice}")))
    };
    let mut free = table.candidates();
    free.retain(|column| !taken.contains(column));
    let index = table.index_of_positions().filter(|index| free.contains(index));
    // Dates beside a lone column of them are the positions, whatever labels the rows.
    let index = index.filter(|index| free.first() == Some(index));
    free.retain(|&column| Some(column) != index);
    let position = position.or(index);
    // The levels of an index stand before the columns, wherever they are stored.
    let precedes = |column: usize, value: usize| table.is_index(column) || column < value;
    let in_order = |column: usize| table.is_in_order(column);
    match (position, value, free.as_slice()) {
        (Some(position), Some(value), _) if position == value => {
            ask("position and value are the same column", "value")
        }
        (Some(_), Some(value), _) | (None, Some(value), []) => Ok((position, value)),
        (None, Some(value), &[only]) if precedes(only, value) || in_order(only) => Ok((Some(only), value)),
        (None, Some(value), &[first, ref others @ ..])
            if precedes(first, value)
                && in_order(first)
                && !others.iter().any(|&other| precedes(other, value) && in_order(other)) =>
        {
            Ok((Some(first), value))
        }
        (None, Some(value), _) => {
            let shuffled: Vec<_> =
                free.iter().copied().filter(|&column| table.is_shuffled_axis(column)).collect();
            match shuffled[..] {
                [] | [_] if !free.iter().any(|&column| in_order(column)) => {
                    Ok((shuffled.first().copied(), value))
                }
                _ => ask("it is not clear which column is the position", "position"),
            }
        }
        (_, None, &[value]) => Ok((position, value)),
        (None, None, &[position, value]) if !regression => Ok((Some(position), value)),
        (_, None, []) => ask("no column of numbers is left to be the value", "value"),
        (_, None, _) => {
            // Where damage leaves nothing to choose between, it is the real cause.
            let faults: Vec<_> = free.iter().filter_map(|&column| table.numbers(column).err()).collect();
            match faults.first() {
                Some(fault) if faults.len() + 1 >= free.len() => Err(fault.clone()),
                _ => ask(&format!("{} columns could be the value", free.len()), "value"),
            }
        }
    }
}

/// A table with a signal in each column.
pub struct SignalColumns {
    /// The column of the positions that the signals share.
    pub position: Option<usize>,
    pub signals: Vec<usize>,
}

impl SignalColumns {
    /// Puts what the signals share into `arrays`, and takes the keys that named it out of `spec`.
    pub fn of(table: &Table, spec: &mut Spec, arrays: &mut Arrays) -> Result<Self> {
        table.require_settled()?;
        let data = &mut spec.data;
        take_positions(arrays, data)?;
        let wants_position = !declined(&mut data.position) && arrays.positions.is_none();
        declined(&mut data.error);
        let position =
            find(table, &data.position)?.or_else(|| table.shared_positions().filter(|_| wants_position));
        let error = beside(table, &data.error)?;
        let kernel =
            find(table, &spec.operator.value).ok().flatten().filter(|_| spec.operator.file.is_none());
        if let Some(column) = position.filter(|_| wants_position) {
            arrays.positions = Some(positions(table, column, data)?);
        }
        data.position = None;
        if let Some(column) = error {
            (data.error, arrays.errors) = (None, Some(table.numbers(column)?));
        }
        // A column of numbers that cannot be read is still a signal, so that its verdict says why it has no draws.
        let mut signals = table.candidates();
        signals
            .retain(|&column| ![position, error, kernel].contains(&Some(column)) && !table.is_index(column));
        Ok(Self { position, signals })
    }
}
