//! Binary tables, with a row for each point or with one row whose cells are whole columns.

use std::path::Path;

use fitsio_pure::bintable::{
    BinaryColumnType, apply_column_scaling, extract_column_scaling, parse_binary_table_columns,
    read_binary_column,
};
use fitsio_pure::hdu::Hdu;

use super::{damaged, number, with_unit};
use crate::data::Table;
use crate::data::limits::check_cells;
use crate::data::series::{Fault, Kind, Series};
use crate::data::source::guarded;

pub(super) fn read(path: &Path, bytes: &[u8], hdu: &Hdu, [rows, width]: [usize; 2]) -> Result<Table, String> {
    use BinaryColumnType::{Byte, Double, Float, Int, Logical, Long, Short};
    let fields = guarded(|| parse_binary_table_columns(&hdu.cards, width)).map_err(damaged)?;
    let is_real =
        |kind: &BinaryColumnType| matches!(kind, Logical | Byte | Short | Int | Long | Float | Double);
    let repeats = fields.iter().filter(|field| is_real(&field.col_type)).map(|field| field.repeat);
    let longest =
        repeats.max().filter(|&repeat| repeat > 0).ok_or("its table has no column of real numbers")?;
    let repeat = if rows == 1 { longest } else { 1 };
    check_cells(rows * repeat, width)?;

    let mut columns = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        let series = if is_real(&field.col_type) && field.repeat == repeat {
            let stored = guarded(|| read_binary_column(bytes, hdu, index)).map_err(damaged)?;
            let (scale, zero) = extract_column_scaling(&hdu.cards, index + 1);
            let null = number(&hdu.cards, &format!("TNULL{}", index + 1));
            let physical = |value: f64| if Some(value) == null { f64::NAN } else { zero + scale * value };
            Series::of_numbers(apply_column_scaling(&stored, 1.0, 0.0).into_iter().map(physical).collect())
        } else {
            let held = format!("{} × {:?}", field.repeat, field.col_type);
            Series::new(Kind::Text, Err(Fault::of_type(held)))
        };
        let name = field.name.as_deref().unwrap_or_default();
        columns.push(series.named(&with_unit(name, &hdu.cards, &format!("TUNIT{}", index + 1))));
    }
    Ok(Table::new(path, rows * repeat, columns))
}
