"""Sorts a call's keywords into arrays, short names and dotted keys."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from . import _gibbous, arrays, frames, responses
from .arrays import Array
from .errors import InputError

SECTIONS = ("data", "grid", "operator", "noise", "background", "prior", "component", "quantity")
# The numbers of an operator that can be learned, and the law that a tuple (low, high) stands for.
SCALES = ("blur", "width", "fwhm", "lorentzian_width", "lorentzian_fwhm", "decay", "rise", "stretch")
RANGES = dict.fromkeys(SCALES, "log_uniform") | {"shift": "uniform", "baseline": "uniform"}


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def plain(value: Any) -> Any:
    """A key's value as a number, a bool, text, or lists and dictionaries of those. Dates become text."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items() if item is not None}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        value = (array.astype(str) if array.dtype.kind == "M" else array).tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, int | float):
        return value
    return os.fsdecode(value) if is_path(value) else str(value)


def ranged(name: str, value: Any) -> Any:
    """A tuple of two numbers for a number of the operator, as the range in which that is learned."""
    if name not in RANGES or not isinstance(value, list | tuple):
        return value
    if isinstance(value, tuple) and len(value) == 2 and all(isinstance(end, Real) for end in value):
        return {RANGES[name]: value}
    return [ranged(name, item) for item in value]


def leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The dotted key and value of each leaf of nested mappings. None removes a key."""
    if isinstance(value, Mapping):
        for inner, item in value.items():
            yield from leaves(f"{key}.{inner}", item)
    else:
        name = key.rpartition(".")[2] if key.startswith("operator.") else ""
        yield key, None if value is None else plain(ranged(name, value))


class Statement:
    """A problem as its user states it, ready for the native module. It pickles.

    `signals` is a batch's table, for which `source` can only be a problem file.
    """

    def __init__(self, source: Any, keys: Mapping[str, Any], signals: Any = None) -> None:
        self._arguments = {key: value for key, value in keys.items() if value is not None}
        self.keys: list[tuple[str, Any]] = []
        self.array_names: list[str] = []
        self.path = os.path.abspath(source) if is_path(source) else None
        self.values: Array | None = None
        self.positions: Array | None = None
        self.kernel: Array | None = None
        self.kernel_positions: Array | None = None
        self.kernel_errors: Array | None = None
        self.matrix: arrays.Matrix | None = None
        self.tables: dict[str, Any] = {}
        if signals is not None:
            self._take_table(signals)
        elif self.path is None and source is not None:
            self._take_values(frames.from_xarray(source))
        self._take_positions()
        self.errors, self.truth = self._take_array("error"), self._take_array("truth")
        self.covariance = self._take_covariance()
        self._take_operator()
        self._take_sections()
        self.shorthand = [(name, plain(ranged(name, value))) for name, value in self._arguments.items()]

    def anchor(self) -> None:
        """Makes every path absolute, so that a worker in another folder reads the same files."""
        self.keys += [(key, plain(path)) for key, path in _gibbous.absolute_paths(self)]

    def _take_table(self, table: Any) -> None:
        self.tables["data"] = frames.table("the data", table)
        if np.ndim(self._arguments.get("value", "")) > 0:
            values = arrays.floats("value", self._arguments.pop("value"))
            self.tables["data"] = frames.with_column(self.tables["data"], "values", values)
            self.keys += leaves("data.value", self.tables["data"].num_columns)
        for key in ("value", "position", "error", "truth"):
            if isinstance(self._arguments.get(key), str | Real):
                self._arguments[key] = frames.column_key(table, self._arguments[key])

    def _take_values(self, source: Any) -> None:
        if frames.is_table(source):
            self._take_table(source)
            return
        if frames.is_series(source):
            self.keys += leaves("data.value", 1)
            self.tables["data"] = frames.table("the data", source)
            return
        self.values = arrays.floats("the data", source, (1, 2))
        if name := frames.name_of(source):
            self.keys += leaves("data.value_label", name)
        narrow = self.values.ndim == 2 and min(self.values.shape) <= 3
        if narrow and not self._arguments.get("data", {}).get("image"):
            raise InputError(
                f"an array of shape {self.values.shape} is too narrow to be taken for an image. "
                'Give its values and position separately, or data={"image": True}'
            )

    def _take_positions(self) -> None:
        if (given := self._pop_unless_named("position")) is None:
            return
        if isinstance(given, np.ndarray) and given.dtype.kind in "iuf":
            self.positions = arrays.floats("position", given)
        else:
            self.tables["position"] = frames.column("position", given)

    def _take_array(self, key: str) -> Array | None:
        given = self._pop_unless_named(key)
        return None if given is None else arrays.floats(key, given, (1, 2))

    def _take_covariance(self) -> Array | None:
        noise = self._arguments.get("noise")
        if not isinstance(noise, Mapping) or np.ndim(noise.get("covariance", 0)) == 0:
            return None
        self._arguments["noise"] = {key: value for key, value in noise.items() if key != "covariance"}
        return arrays.floats("noise.covariance", noise["covariance"], (2,))

    def _take_operator(self) -> None:
        if not isinstance(self._arguments.get("operator", {}), Mapping):
            self._arguments["matrix"] = self._arguments.pop("operator")
        kernel, matrix = (
            frames.from_xarray(self._pop_unless_named("kernel")),
            self._pop_unless_named("matrix"),
        )
        if frames.is_table(kernel) or frames.is_series(kernel):
            self.tables["kernel"] = frames.table("kernel", kernel)
        elif isinstance(kernel, tuple) and len(kernel) in (2, 3) and np.ndim(kernel[1]) == 1:
            if kernel[0] is not None:
                self.kernel_positions = arrays.floats("the kernel's positions", kernel[0])
            self.kernel = arrays.floats("kernel", kernel[1])
            if len(kernel) == 3:
                self.kernel_errors = arrays.floats("the kernel's errors", kernel[2])
        elif kernel is not None:
            self.kernel = arrays.floats("kernel", kernel, (1, 2))
        if (transfer := self._pop_unless_named("transfer")) is not None:
            self.tables["transfer"] = responses.table(transfer)
        if frames.is_table(matrix):
            self.tables["matrix"] = frames.table("matrix", matrix)
        elif matrix is not None:
            self.matrix = arrays.matrix(matrix)

    def _pop_unless_named(self, key: str) -> Any:
        """The key's array. A column's name or number, or a file's path, stays among the keys."""
        given = self._arguments.get(key)
        if given is None or is_path(given) or isinstance(given, int):
            return None
        self.array_names.append(key)
        return self._arguments.pop(key)

    def _take_sections(self) -> None:
        for name in SECTIONS:
            section = self._arguments.get(name)
            if section is not None and not is_path(section):
                self.keys += leaves(name, self._arguments.pop(name))
            elif section is not None and name != "background":
                raise InputError(f'{name} takes a dictionary of keys, as in {name}={{"kind": "{section}"}}')
        for key, value in dict(self._arguments.pop("set", {})).items():
            self.keys += leaves(key, value)
