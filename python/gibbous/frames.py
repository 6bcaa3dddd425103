"""Data frames and columns as Arrow tables. What their columns mean is for the native module to say."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import InputError


def is_table(value: Any) -> bool:
    streams = hasattr(value, "__arrow_c_stream__") and hasattr(value, "schema")
    return streams or hasattr(value, "columns") or isinstance(value, Mapping)


def is_series(value: Any) -> bool:
    """Whether it is a column that has an index."""
    return hasattr(value, "iloc") and value.ndim == 1


def from_xarray(value: Any) -> Any:
    """A `DataArray` or `Dataset` along one coordinate, as a series or frame. Others stay as they are."""
    if not hasattr(value, "swap_dims") or len(value.sizes) != 1:
        return value
    (dimension,) = value.sizes
    along = [name for name, coordinate in value.coords.items() if coordinate.ndim == 1]
    if dimension not in along and len(along) != 1:
        return value
    indexed = value if dimension in along else value.swap_dims({dimension: along[0]})
    return indexed.reset_coords(drop=True).to_dataframe() if is_table(value) else indexed.to_series()


def column_key(table: Any, name: Any) -> Any:
    """A label as text. Any other whole number counts the columns from 1."""
    labels = getattr(table, "column_names", getattr(table, "columns", table))
    return str(name) if name in list(labels) else name


def table(what: str, frame: Any) -> Any:
    """A frame, a mapping of columns or a series, with any index marked as pandas marks it in Parquet."""
    import pyarrow as pa

    # Column by column, since pandas and polars give up on a whole frame for one type that Arrow lacks.
    try:
        if hasattr(frame, "get_columns"):
            frame = {values.name: values for values in frame.get_columns()}
        if _streams(frame):
            return pa.table(frame)
        items = [(name_of(frame) or "value", frame)] if is_series(frame) else frame.items()
        columns = [(str(name), _array(values)) for name, values in items]
        names = list(getattr(getattr(frame, "index", None), "names", ()))
        levels = {f"__index_level_{i}__": name for i, name in enumerate(names) if not _counts(frame.index)}
        columns += [(field, _array(frame.index.get_level_values(i))) for i, field in enumerate(levels)]
        fields = [{"field_name": field, "name": name} for field, name in levels.items()]
        index = json.dumps({"index_columns": list(levels), "columns": fields}, default=str)
        headings = [name for name, _ in columns]
        return pa.table([values for _, values in columns], names=headings, metadata={"pandas": index})
    except (pa.ArrowException, AttributeError, TypeError, ValueError) as cause:
        raise InputError(f"{what} cannot be read as a table: {cause}") from cause


def column(what: str, values: Any) -> Any:
    """A table of one column, without any index."""
    if np.ndim(values) != 1:
        raise InputError(f"{what} must be an array of 1 dimension, not of shape {np.shape(values)}")
    return table(what, {name_of(values): values})


def with_column(table: Any, name: str, values: Any) -> Any:
    if len(values) != table.num_rows:
        raise InputError(f"there are {len(values)} {name} for a table of length {table.num_rows}")
    return table.append_column(name, _array(values))


def name_of(values: Any) -> str:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) else ""


def _streams(value: Any) -> bool:
    return hasattr(value, "__arrow_c_stream__") and not hasattr(value, "iloc") and not hasattr(value, "dims")


def _counts(index: Any) -> bool:
    """Whether it is the index that pandas gives a frame that has none."""
    return index.name is None and (getattr(index, "start", None), getattr(index, "step", None)) == (0, 1)


def _array(values: Any) -> Any:
    """A column in its own type or, where Arrow has none for it, as the cells that its CSV would have."""
    import pandas as pd
    import pyarrow as pa

    if hasattr(values, "__array__") and isinstance(getattr(values, "dtype", None), np.dtype):
        values = np.asanyarray(values)
        if values.dtype.kind in "Mm":
            values = values.astype(np.promote_types(values.dtype, f"{values.dtype.kind}8[s]"))
        elif values.dtype.kind in "iuf":
            values = values.astype(np.float64, copy=False)
    try:
        if _streams(values):
            return pa.chunked_array(values)
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([None if pd.isna(cell) is True else str(cell) for cell in values], pa.string())
