"""A problem ready to solve."""

from __future__ import annotations

import json
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _gibbous
from .arrays import Array
from .errors import InputError
from .statement import Statement

Axes = dict[str, NDArray[Any]]


def moments(positions: Array, calendar: str) -> NDArray[Any]:
    """Positions as dates. Times of day stay seconds."""
    unit = {"days": 86_400e6, "seconds": 1e6}.get(calendar)
    return np.round(positions * unit).astype("datetime64[us]") if unit else positions


class Problem:
    """Data with a model for them. Every call that takes a problem also takes these arguments in its place.

    Args:
        source: A problem file or data file; an array or column, where 2-D is an image and NaN is a gap;
            or a data frame, which is read as its file would be.
        **keys: The command's flags by name: `position`, `value`, `error`, `range`, `blur`, `fwhm`,
            `decay`, `rise`, `kernel`, `transfer`, `matrix`, `exponential`, `outside`, `signal`, `background`,
            `season`, `nonnegative`, `counts`; and `truth`. A width or a time is learned if it is `"auto"`
            or a tuple `(low, high)`, and a list `[rows, columns]` gives an image two widths.
            Those that name a column or file also take an array. `matrix` takes a SciPy sparse
            matrix or a `LinearOperator` too. Any section of a problem file is a dictionary, as in
            `prior={"kind": "shared", "order": 2}`; `component` and `quantity` are lists of them; and
            `set={"noise.sd": 0.02}` takes dotted keys.

    Raises:
        InputError: If the data or keys are at fault.
    """

    def __init__(self, source: Any, **keys: Any) -> None:
        self._native = _gibbous.Problem(Statement(source, keys))

    @classmethod
    def _of(cls, source: Any, keys: dict[str, Any]) -> Problem:
        if not isinstance(source, cls):
            return cls(source, **keys)
        if keys:
            raise InputError(f"a Problem cannot be changed, so it takes no {', '.join(keys)}")
        return source

    @classmethod
    def _around(cls, native: _gibbous.Problem) -> Problem:
        problem = cls.__new__(cls)
        problem._native = native
        return problem

    @cached_property
    def _layout(self) -> dict[str, Any]:
        layout: dict[str, Any] = json.loads(self._native.layout())
        return layout

    def _axes(self, of: str) -> Axes:
        axes = {name: np.array(values) for name, values in self._layout[of].items()}
        if calendar := self._layout["calendar"]:
            axes["position"] = moments(axes["position"], calendar)
        return axes

    @cached_property
    def axes(self) -> Axes:
        """Where x lives: its `position`; an image's `row` and `column`; or a regression's `name`."""
        return self._axes("x")

    @cached_property
    def data_axes(self) -> Axes:
        """Where the data lie."""
        return self._axes("data")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of x."""
        return tuple(map(len, self.axes.values()))

    @property
    def data(self) -> Array:
        """The data after any cropping and sorting, with NaN at each gap."""
        return self._native.data().reshape([len(axis) for axis in self.data_axes.values()])

    @property
    def truth(self) -> Array | None:
        """The true x, where it was given."""
        truth = self._native.truth()
        return None if truth is None else truth.reshape(self.shape)

    @property
    def notes(self) -> list[str]:
        """What was read and what was chosen."""
        return list(self._layout["notes"])

    def __repr__(self) -> str:
        """The keys, with defaults filled in, as a problem file."""
        return self._native.toml()

    def __getstate__(self) -> dict[str, bytes]:
        with tempfile.TemporaryDirectory() as folder:
            self._native.save(folder)
            files = [path for path in Path(folder).rglob("*") if path.is_file()]
            return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    def __setstate__(self, files: dict[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(content)
            self._native = _gibbous.Problem.open(folder)
