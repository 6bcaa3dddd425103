"""The report in a notebook or a file, and a matplotlib figure of an estimate."""

from __future__ import annotations

import html
import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from . import _gibbous
from .arrays import Array
from .problem import Problem

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

EVENT_COLOURS = {"jump": "C3", "kink": "C2", "spike": "C9", "peak": "C4", "outlier": "C6"}


class Reported(ABC):
    """A result that shows its report in a notebook."""

    @abstractmethod
    def to_html(self) -> str:
        """The report, as one self-contained page."""

    def save_report(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Writes the report to a file. Without `overwrite`, it replaces only an unedited report."""
        _gibbous.save_page(path, self.to_html(), overwrite)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        page = html.escape(self.to_html())
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 720px; border: 0"></iframe>'


def plot(
    problem: Problem, label: str, x: Array, bands: dict[str, tuple[Array, Array]], ax: Axes | None
) -> Axes:
    """Draws x inside its bands, widest first, with the data and the truth where they share its axes."""
    import matplotlib.pyplot as plt

    ax, layout = ax or plt.subplots(layout="constrained")[1], problem._layout
    across, up = map(_plain, layout["titles"])
    if "row" in problem.axes:
        plt.colorbar(ax.imshow(x.reshape(problem.shape), cmap="gray"), ax=ax, label=f"{up}, {label}")
        return ax
    if "name" in problem.axes:
        names = [_plain(name) for name in problem.axes["name"]]
        name, (lower, upper) = list(bands.items())[-1]
        ax.hlines(names, lower, upper, label=name)
        ax.plot(x, names, "o", label=label)
    else:
        position = problem.axes["position"]
        for depth, (name, (lower, upper)) in enumerate(bands.items(), start=1):
            ax.fill_between(position, lower, upper, color="C0", alpha=0.15 * depth, linewidth=0, label=name)
        if layout["direct"]:
            ax.plot(problem.data_axes["position"], problem.data, ".", color="0.5", markersize=3, label="data")
        if problem.truth is not None:
            ax.plot(position, problem.truth, "--", color="C1", label="truth")
        ax.plot(position, x, color="C0", label=label)
        ax.set(xlabel=across, ylabel=up)
        if layout["logarithmic"]:
            ax.set_xscale("log")
    ax.legend()
    return ax


def above(problem: Problem, components: pd.DataFrame) -> Axes | None:
    """Empty axes over a panel for each of several components. None if there is only one."""
    import matplotlib.pyplot as plt

    parts = list(components.groupby("component", sort=False))
    if len(parts) == 1:
        return None
    figure = plt.figure(layout="constrained", figsize=(6.4, 3.6 + 1.1 * len(parts)))
    grid = figure.add_gridspec(1 + len(parts), height_ratios=[3] + [1] * len(parts))
    top = figure.add_subplot(grid[0])
    for row, (name, part) in enumerate(parts, start=1):
        on_grid = problem._layout["direct"] or part["role"].iloc[0] == "signal"
        panel = figure.add_subplot(grid[row], sharex=top if on_grid else None, ylabel=_plain(str(name)))
        panel.fill_between(part["position"], part["lower"], part["upper"], alpha=0.3, linewidth=0)
        panel.plot(part["position"], part["mean"])
    return top


def add_fit(ax: Axes, fitted: pd.DataFrame) -> None:
    """Draws the background, and the fit that includes it."""
    ax.plot(fitted["position"], fitted["background"], "--", color="0.3", linewidth=1, label="background")
    ax.plot(fitted["position"], fitted["fit"], color="0.3", linewidth=1, label="fit")


def add_events(ax: Axes, problem: Problem, events: pd.DataFrame) -> None:
    """Marks each probable event. An outlier lies on the axis of the data, which may be another."""
    probable = events[events["probability"] >= 0.5]
    for kind, colour in EVENT_COLOURS.items():
        at = probable.loc[probable["kind"] == kind, "position"].to_numpy()
        if len(at) and (kind != "outlier" or problem._layout["direct"]):
            ax.vlines(at, 0, 1, transform=ax.get_xaxis_transform(), color=colour, linestyle=":", label=kind)


def _plain(text: str) -> str:
    """Text that matplotlib will not take for a formula."""
    return text.replace("$", r"\$")
