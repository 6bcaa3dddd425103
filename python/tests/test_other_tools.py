"""The snippets of the documentation, run as written against the real libraries."""

import re
import subprocess

import arviz as az
import gibbous
import numpy as np
import pandas as pd
import pytest
from conftest import PROBLEMS, ROOT
from scipy import stats

DIAGNOSTICS = ["r_hat", "ess_bulk", "ess_tail"]


def snippet(heading, page="other-tools.md"):
    text = (ROOT / "docs" / page).read_text()
    return re.search(rf"## {heading}\n.*?```\w+\n(.*?)```", text, re.DOTALL).group(1)


def run(heading, page="other-tools.md"):
    names = {}
    exec(snippet(heading, page), names)
    return names


@pytest.fixture
def summary(stored, monkeypatch):
    monkeypatch.chdir(stored)
    return pd.read_csv("run/summary.csv")


def test_arviz_computes_our_diagnostics(summary):
    table = run("ArviZ")["table"]
    np.testing.assert_allclose(table[DIAGNOSTICS].astype(float), summary[DIAGNOSTICS], rtol=1e-6)


@pytest.mark.parametrize("tool", ["pandas", "polars"])
def test_data_frames_read_every_draw_in_order(summary, tool):
    np.testing.assert_array_equal(run(tool)["x"], gibbous.load("run").x)


def test_duckdb_computes_our_means(summary):
    np.testing.assert_allclose(run("DuckDB")["means"]["mean"], summary["mean"], atol=1e-12)


@pytest.mark.parametrize("heading", ["R", "R, with no export"])
def test_r_computes_our_diagnostics(summary, heading):
    script = snippet(heading) + 'write.csv(as.data.frame(table), "from_r.csv")'
    subprocess.run(["Rscript", "-e", script], check=True)
    table = pd.read_csv("from_r.csv").rename(columns={"rhat": "r_hat"})[:160]
    np.testing.assert_allclose(table[DIAGNOSTICS], summary[DIAGNOSTICS], rtol=1e-6)


def test_the_python_page_begins_with_a_fit_that_converges(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert run("A first fit", "python.md")["fit"].converged


def test_predictive_draws_and_pointwise_likelihood_serve_loo(boxcar):
    t, b = boxcar
    b = np.where(np.arange(160) == 20, np.nan, b)
    fit = gibbous.sample(b, position=t, blur=0.05, seed=1)
    data = fit.to_arviz()
    np.testing.assert_array_equal(data.posterior.position, t)
    np.testing.assert_array_equal(data.observed_data.b, np.delete(b, 20))
    np.testing.assert_allclose(data.log_likelihood.b.sum("datum"), fit.log_likelihood)
    below = (data.posterior_predictive.b < data.observed_data.b).mean(("chain", "draw"))
    assert stats.kstest(below, "uniform").pvalue > 1e-3
    # Two jumps, three levels and the noise are all that there is to learn.
    assert 2 < az.loo(data).p < 15


def test_a_prior_run_fills_the_prior_groups():
    data = gibbous.prior(PROBLEMS / "triangle-fixed.toml", draws=20, seed=1).to_arviz()
    assert data.prior.x.shape == data.prior_predictive.b.shape == (4, 20, 160)


@pytest.mark.filterwarnings("ignore::gibbous.ConvergenceWarning")
def test_arviz_has_every_coordinate_figure_and_component(boxcar):
    t, b = boxcar
    keys = {"blur": (0.02, 0.1), "background": "linear", "quantity": [{"kind": "mean", "name": "level"}]}
    fit = gibbous.sample(b, position=t, **keys, draws=20, warmup=20, chains=2, seed=1)
    data = fit.to_arviz()
    for group in ("posterior", "posterior_predictive", "log_likelihood", "observed_data", "component_data"):
        assert set(data[group].sizes) <= set(data[group].coords)
    for name in ("noise_sd", "noise_correlation", "width", "background_slope", "level"):
        assert float(data.posterior[name].mean()) == pytest.approx(fit.quantities().loc[name, "mean"])
    parts = data["component_data"]
    total = sum(parts[name].sel(statistic="mean") for name in ("jumps", "kinks", "smooth"))
    np.testing.assert_allclose(total, data.posterior.x.mean(("chain", "draw")), atol=1e-9)
    np.testing.assert_array_equal(parts["background"].background_position, t)
