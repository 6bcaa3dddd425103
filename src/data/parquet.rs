//! Parquet files, as tables.

use std::fmt::Display;
use std::panic::catch_unwind;
use std::path::Path;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, TimeUnit};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::calendar::{self, SECONDS_PER_DAY};
use super::limits::{check_cells, room_for};
use super::series::{Fault, Kind, Series};
use super::text::{Collector, settle};
use super::{Calendar, Hints, Table};

pub(super) fn read(path: &Path, bytes: Vec<u8>, hints: &Hints) -> Result<Table, String> {
    // The `parquet` crate panics on some damaged pages.
    catch_unwind(|| decode(path, bytes, hints)).unwrap_or_else(|_| Err(damaged("a page cannot be decoded")))
}

fn decode(path: &Path, bytes: Vec<u8>, hints: &Hints) -> Result<Table, String> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(bytes)).map_err(damaged)?;
    let schema = builder.schema().clone();
    let claimed = usize::try_from(builder.metadata().file_metadata().num_rows()).map_err(damaged)?;
    check_cells(claimed, schema.fields().len())?;
    // A column of one repeated value takes next to no room on disk, so see first that there is memory for it all.
    room_for::<[f64; 2]>(claimed * schema.fields().len())?;
    let batches = builder.with_batch_size(1 << 16).build().map_err(damaged)?;
    let mut parts = vec![Vec::new(); schema.fields().len()];
    let mut rows = 0;
    for batch in batches {
        let batch = batch.map_err(damaged)?;
        parts.iter_mut().zip(batch.columns()).for_each(|(parts, part)| parts.push(part.clone()));
        rows += batch.num_rows();
        if rows > claimed {
            break;
        }
    }
    if rows != claimed || rows == 0 {
        return Err(format!("its footer promises {claimed} rows, and it holds {rows}"));
    }
    let fields = schema.fields().iter().zip(parts);
    let columns =
        fields.map(|(field, parts)| Ok(series(field.data_type(), &parts, rows, hints)?.named(field.name())));
    let mut columns = columns.collect::<Result<Vec<_>, String>>()?;
    calendar::settle(&mut columns);
    Ok(Table::new(path, rows, columns))
}

fn series(data_type: &DataType, parts: &[ArrayRef], rows: usize, hints: &Hints) -> Result<Series, String> {
    let per_second = |unit: &TimeUnit| match unit {
        TimeUnit::Second => 1.0,
        TimeUnit::Millisecond => 1e3,
        TimeUnit::Microsecond => 1e6,
        TimeUnit::Nanosecond => 1e9,
    };
    let cast_all = |parts: &[ArrayRef], to: &DataType| -> Result<Vec<ArrayRef>, String> {
        parts.iter().map(|part| cast(part, to).map_err(damaged)).collect()
    };
    let numbers = |stored: DataType, convert: &dyn Fn(f64) -> f64| -> Result<Vec<f64>, String> {
        let mut values = room_for(rows)?;
        for part in cast_all(&cast_all(parts, &stored)?, &DataType::Float64)? {
            values.extend(
                part.as_primitive::<Float64Type>().iter().map(|value| value.map_or(f64::NAN, convert)),
            );
        }
        Ok(values)
    };
    let dates = |calendar, values| Series::new(Kind::Dates(calendar), Ok(values));
    Ok(match data_type {
        DataType::Dictionary(_, values) => series(values, &cast_all(parts, values)?, rows, hints)?,
        DataType::Date32 => {
            dates(Calendar::Seconds, numbers(DataType::Int32, &|days| days * SECONDS_PER_DAY)?)
        }
        DataType::Date64 => dates(Calendar::Seconds, numbers(DataType::Int64, &|ticks| ticks / 1e3)?),
        DataType::Timestamp(unit, _) => {
            dates(Calendar::Seconds, numbers(DataType::Int64, &|t| t / per_second(unit))?)
        }
        DataType::Time32(unit) => {
            dates(Calendar::TimeOfDay, numbers(DataType::Int32, &|t| t / per_second(unit))?)
        }
        DataType::Time64(unit) => {
            dates(Calendar::TimeOfDay, numbers(DataType::Int64, &|t| t / per_second(unit))?)
        }
        DataType::Duration(unit) => Series::of_numbers(numbers(DataType::Int64, &|t| t / per_second(unit))?),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => {
            let parts = cast_all(parts, &DataType::Utf8View)?;
            let mut column = Collector::with_capacity(rows)?;
            for cell in parts.iter().flat_map(|part| part.as_string_view()) {
                column.push(cell.unwrap_or_default());
            }
            settle(vec![column], hints, None).swap_remove(0)
        }
        plain if plain.is_numeric() || matches!(plain, DataType::Boolean | DataType::Null) => {
            Series::of_numbers(numbers(DataType::Float64, &|value| value)?)
        }
        other => Series::new(Kind::Text, Err(Fault::of_type(other))),
    })
}

fn damaged(cause: impl Display) -> String {
    format!("the Parquet file is damaged, or compressed other than by Snappy or Zstandard: {cause}")
}
