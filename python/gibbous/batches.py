"""Many signals under one problem."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _gibbous, arrays, cluster, frames
from .arrays import Array
from .errors import ConvergenceWarning
from .sampling import Progress, Sampling
from .statement import Statement, is_path

if TYPE_CHECKING:
    import pandas as pd

Sources = Sequence[str] | Sequence[tuple[str, Array | str]]


def batch(
    signals: Any,
    output: str | os.PathLike[str],
    *,
    problem: str | os.PathLike[str] | None = None,
    client: Any = None,
    **keys: Any,
) -> pd.DataFrame:
    """Samples many signals into one partitioned Parquet data set, and returns the table of verdicts.

    A signal that fails does not stop the rest, and a second call does only what is missing.

    Args:
        signals: A data frame or mapping with a signal in each column; a 2-D array or `DataArray` with
            one in each row; a file with one in each column; or a list of files.
        output: The batch's folder. With a `client`, every worker must see it, and any files, at this path.
        problem: A problem file that gives the keys.
        client: A `dask.distributed` client to run on. The draws are the same with or without one.
        **keys: As for `sample`.
    """
    import pandas as pd

    sampling, output = Sampling.taken_from(keys), os.path.abspath(output)
    sources = _sources(signals, problem, keys)
    statement = Statement(problem, keys)
    statement.anchor()
    everything = _gibbous.Signals(statement, sources)
    everything.require_usable(output)
    with closing(_gibbous.Batch(output, sampling)) as native, Progress(sampling.quiet) as progress:
        if client is None:
            shares = [native.sample(everything, progress)]
        else:
            parts = cluster.shares(len(everything))
            tasks = {share: (_Share(statement, sources, share), output) for share in parts}
            done = cluster.run(client, _sample_share, tasks, sampling, "sampling signals", progress)
            shares = [
                verdicts or everything.unfinished(share.start, share.stop)
                for share, verdicts in zip(parts, done, strict=True)
            ]
        verdicts, caveat = native.conclude(shares)
    if caveat is not None:
        warnings.warn(caveat.rstrip(), ConvergenceWarning, stacklevel=2)
    return pd.DataFrame(json.loads(verdicts))


def _sources(signals: Any, problem: Any, keys: dict[str, Any]) -> Sources:
    """Also moves a table's columns of positions and errors into `keys`."""
    if is_path(signals):
        return [os.path.abspath(signals)]
    signals = frames.from_xarray(signals)
    if hasattr(signals, "swap_dims") and len(signals.sizes) == 2 and hasattr(signals, "to_series"):
        signals = signals.to_pandas().T
    if isinstance(signals, Mapping):
        # Its signals may differ in length, and none is taken for the positions unless it is named so.
        named = {key: keys[key] for key in ("position", "error") if isinstance(keys.get(key), str | int)}
        if not named:
            columns = {
                name: values for name, values in signals.items() if np.asarray(values).dtype.kind != "U"
            }
            return [(str(name), arrays.floats(f"signal {name}", values)) for name, values in columns.items()]
        if keys.get("position") is None:
            keys["position"] = ""
    if frames.is_table(signals):
        parts = _gibbous.split_table(Statement(problem, keys, signals))
        keys["position"] = parts["position"]
        if parts["error"] is not None:
            keys["error"] = parts["error"]
        keys["set"] = {"data": json.loads(parts["keys"])} | dict(keys.get("set") or {})
        sources: Sources = parts["signals"]
        return sources
    signals = list(signals)
    if all(map(is_path, signals)):
        return [os.path.abspath(path) for path in signals]
    return [(str(index), arrays.floats(f"signal {index}", row)) for index, row in enumerate(signals)]


class _Share:
    """One task's signals. Arrays go only to their own task, but a file's name depends on all the files."""

    def __init__(self, statement: Statement, sources: Sources, share: range) -> None:
        in_files = isinstance(sources[0], str)
        self.statement = statement
        self.sources = sources if in_files else sources[share.start : share.stop]
        self.kept = share if in_files else range(len(share))


def _sample_share(share: _Share, output: str, sampling: Sampling, watch: cluster.Watch) -> str:
    signals = _gibbous.Signals(share.statement, share.sources)
    signals.keep(share.kept.start, share.kept.stop)
    return _gibbous.Batch.join(output, sampling).sample(signals, watch)
