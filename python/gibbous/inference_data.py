"""A fit in ArviZ's layout."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import arviz as az
import numpy as np
import xarray as xr

if TYPE_CHECKING:
    from .fit import Fit


def to_arviz(fit: Fit) -> Any:
    problem, sample = fit.problem, ("chain", "draw")
    chains, draws = fit.log_likelihood.shape
    coords = {"chain": np.arange(chains), "draw": np.arange(draws)}
    drawn = _unknowns(fit).assign_coords(coords)

    # Gaps are left out: a datum that is not there would count as one that is predicted perfectly.
    observed = np.flatnonzero(~np.isnan(problem.data))
    places = np.meshgrid(*problem.data_axes.values(), indexing="ij")
    where: dict[str, Any] = {"datum": observed} | {
        f"data_{name}": ("datum", place.ravel()[observed])
        for name, place in zip(problem.data_axes, places, strict=True)
    }
    replicated, pointwise = (
        xr.Dataset(
            {"b": ((*sample, "datum"), values.reshape(chains, draws, -1)[..., observed])}, coords | where
        )
        for values in fit._native.predictive()
    )
    groups = {"observed_data": xr.Dataset({"b": ("datum", problem.data.ravel()[observed])}, where)}
    if fit.record["distribution"] == "prior":
        groups |= {"prior": drawn, "prior_predictive": replicated}
    else:
        groups |= {"posterior": drawn, "posterior_predictive": replicated, "log_likelihood": pointwise}
        if "position" in problem.axes and "position" in problem.data_axes:
            # ArviZ expects draws in every group that has no "data" in its name.
            groups["component_data"] = _components(fit)
    # From version 1, ArviZ works on plain trees.
    return az.InferenceData(**groups) if az.__version__.startswith("0.") else xr.DataTree.from_dict(groups)


def _unknowns(fit: Fit) -> xr.Dataset:
    """The exported columns and the figures of `quantities()`, with coordinates along their own axes."""
    problem, sample = fit.problem, ("chain", "draw")
    own_axes = {"x": tuple(problem.axes), "theta": ("increment",), "background": ("term",)}
    # The log-likelihood has a group of its own.
    arrays = {name: fit.draws[name] for name in fit._native.exported() if name != "log_likelihood"}
    variables = {
        name: (sample + (own_axes.get(name, (f"{name}_index",)) if values.ndim > 2 else ()), values)
        for name, values in arrays.items()
    }
    drawn = xr.Dataset(variables, problem.axes)
    if drawn.sizes.get("term") == len(terms := problem._layout["background"]):
        drawn.coords["term"] = terms
    drawn.coords.update({axis: np.arange(size) for axis, size in drawn.sizes.items() if axis not in drawn})
    for name, values in fit._native.figures():
        if name not in drawn:
            drawn[name] = sample, values.reshape(fit.log_likelihood.shape)
    return drawn


def _components(fit: Fit) -> xr.Dataset:
    """Each part's mean and interval. A background lies at the data, whose positions may be others."""
    statistics, parts = ["mean", "lower", "upper"], {}
    for name, part in fit.components().groupby("component", sort=False):
        axis = "position" if part["role"].iloc[0] == "signal" else "background_position"
        coords = {"statistic": statistics, axis: part["position"].to_numpy()}
        parts[name] = xr.DataArray(part[statistics].to_numpy().T, coords, list(coords))
    return xr.Dataset(parts)
