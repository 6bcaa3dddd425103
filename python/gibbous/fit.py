"""Draws, and what they say."""

from __future__ import annotations

import json
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _gibbous, display
from .arrays import Array
from .draws import Draws
from .errors import InputError
from .problem import Problem, moments

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Fit(display.Reported):
    """The result of `sample`, `prior`, `resume` or `load`. Printing it gives the verdict and the findings.

    Draws are read-only arrays of (chain, draw, ...). A variable that the model does not learn is None.
    """

    def __init__(self, native: _gibbous.Fit) -> None:
        self._native = native

    @cached_property
    def problem(self) -> Problem:
        """The problem that was sampled."""
        return Problem._around(self._native.problem())

    @cached_property
    def record(self) -> dict[str, Any]:
        """What `run.json` holds: the verdict, the seed and other settings, and the time taken."""
        record: dict[str, Any] = json.loads(self._native.record())
        return record

    @property
    def converged(self) -> bool:
        """Whether the draws can be relied on."""
        return self._native.caveat() is None

    @property
    def passed(self) -> bool | None:
        """Whether the run converged and passes the quick checks. A prior, or an unfinished run, has None."""
        return self._native.passed()

    @property
    def seed(self) -> int:
        """The seed that gives these draws again."""
        return int(self.record["seed"])

    @cached_property
    def draws(self) -> Draws:
        """Every column of the run by its name, such as `draws["kinks_theta_scale"]`."""
        return Draws(self._native, self.record["chains"], self.problem.shape)

    @property
    def x(self) -> Array:
        """The signal: (chain, draw, n), or for an image (chain, draw, row, column)."""
        return self.draws["x"]

    @property
    def theta(self) -> Array | None:
        """The increments' variances: one under a shared prior, and one each under a local prior."""
        return self.draws.get("theta")

    @property
    def theta_scale(self) -> Array | None:
        """The hyperprior's scale."""
        return self.draws.get("theta_scale")

    @property
    def noise_variance(self) -> Array | None:
        """The noise's variance; with stated errors, the square of the factor on them."""
        return self.draws.get("noise_variance")

    @property
    def background(self) -> Array | None:
        """The background's coefficients."""
        return self.draws.get("background")

    @property
    def log_likelihood(self) -> Array:
        """The log density of all the data."""
        return self.draws["log_likelihood"]

    def _tables(self, level: float, jump_size: float | None = None) -> tuple[pd.DataFrame, dict[str, Any]]:
        import pandas as pd

        rows, text = self._native.summary(level, jump_size)
        names = json.loads(text)
        return pd.DataFrame(rows.reshape(-1, len(names["columns"])), columns=names["columns"]), names

    def _placed(self, table: pd.DataFrame) -> pd.DataFrame:
        places = np.meshgrid(*self.problem.axes.values(), indexing="ij")
        for index, (name, place) in enumerate(zip(self.problem.axes, places, strict=True)):
            table.insert(index, name, place.ravel())
        return table

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The table of `summary.csv`: each point's mean, interval, simultaneous band, ESS and R-hat."""
        table, names = self._tables(level)
        return self._placed(table.iloc[: len(table) - len(names["figures"])].copy())

    def quantities(self, level: float = 0.95) -> pd.DataFrame:
        """The table of `quantities.csv`, indexed by name: the learned scalars and the derived figures."""
        table, names = self._tables(level)
        figures = table.iloc[len(table) - len(names["figures"]) :]
        return figures.set_axis(names["figures"]).rename_axis("name")

    def jumps(self, size: float | None = None) -> pd.DataFrame:
        """For each point, the probability that the increment which ends there is larger than `size`."""
        import pandas as pd

        if (jumps := self._tables(0.95, size)[1]["jumps"]) is None:
            return pd.DataFrame(columns=[*self.problem.axes, "probability", "size"])
        return self._placed(pd.DataFrame({"probability": jumps["probabilities"], "size": jumps["size"]}))

    def _frame(self, columns: _gibbous.Columns) -> pd.DataFrame:
        import pandas as pd

        calendar = self.problem._layout["data_calendar"]
        return pd.DataFrame(
            {name: moments(cells, calendar) if dated else cells for name, cells, dated in columns}
        )

    def events(self, level: float = 0.95, jump_size: float | None = None) -> pd.DataFrame:
        """The table of `events.csv`: the place, size and probability of each jump or other event."""
        return self._frame(self._native.events(level, jump_size)).astype({"kind": str})

    def fitted(self, level: float = 0.95) -> pd.DataFrame:
        """The table of `fit.csv`: the fit, background and prediction at each datum or gap."""
        if (columns := self._native.fitted(level)) is None:
            raise InputError("the data are an image, so there is no table of their fit")
        return self._frame(columns)

    def components(self, level: float = 0.95) -> pd.DataFrame:
        """The table of `components.csv`: each part's mean and interval at each point."""
        if (columns := self._native.components(level)) is None:
            raise InputError("only a signal along a line has components")
        return self._frame(columns)

    def plot(self, ax: Axes | None = None, level: float = 0.95) -> Axes:
        """Draws the mean with its bands, the data and the probable events. It needs matplotlib.

        A model of several parts has a panel for each below, unless it is given an `ax` to draw on.
        """
        summary, problem = self.summary(level), self.problem
        lower, _, upper = (summary[name].to_numpy() for name in summary.columns if name.startswith("q"))
        band = summary["band_lower"].to_numpy(), summary["band_upper"].to_numpy()
        bands = {f"{level:.0%} for the whole curve": band, f"{level:.0%} at each point": (lower, upper)}
        mean = summary["mean"].to_numpy()
        on_line = "position" in problem.axes and "position" in problem.data_axes
        if not (on_line and self.record["distribution"] == "posterior"):
            return display.plot(problem, "mean", mean, bands, ax)
        ax = display.plot(problem, "mean", mean, bands, ax or display.above(problem, self.components(level)))
        if problem._layout["direct"] and problem._layout["has_background"]:
            display.add_fit(ax, self.fitted(level))
        display.add_events(ax, problem, self.events(level))
        ax.legend()
        return ax

    def to_arviz(self) -> Any:
        """The draws for ArviZ, with the components, data, predictive draws and pointwise log-likelihood."""
        from .inference_data import to_arviz

        return to_arviz(self)

    def export(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Writes the draws as one wide `.parquet` or `.csv`, which R's `posterior` reads."""
        self._native.export(path, overwrite)

    def to_html(self) -> str:
        return self._native.html()

    def __repr__(self) -> str:
        return self._native.conclusion().rstrip()

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = {name: self._native.sparse(name) or self._native.array(name) for name in self.draws}
        return _rebuild, (self.problem, self._native.record(), self._native.draws(), arrays)


def _rebuild(problem: Problem, record: str, draws: int, arrays: dict[str, Any]) -> Fit:
    return Fit(_gibbous.Fit(problem._native, record, draws, arrays))
