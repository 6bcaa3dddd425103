"""A table means the same as a frame, as CSV and as Parquet."""

import datetime
import decimal

import duckdb
import gibbous
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
from conftest import ROOT

VALUES = np.array([3.5, 1, 4, 1, 5, 9, 2, 6])
DAYS = pd.date_range("2024-03-27", periods=8)

AXES = {
    "even": lambda rng, n: 400 + 0.25 * np.arange(n),
    "uneven": lambda rng, n: np.cumsum(rng.integers(1, 9, n) / 4),
    "whole": lambda rng, n: 1900 + np.arange(n),
    "days": lambda rng, n: pd.date_range("2024-03-20", periods=n),
    "dates": lambda rng, n: pd.date_range("2024-03-20", periods=n).date,
    "zoned days": lambda rng, n: pd.date_range("2024-03-20", periods=n, tz="Europe/Berlin"),
    "zoned hours": lambda rng, n: pd.date_range("2024-03-30 20:00", periods=n, freq="h", tz="Europe/Berlin"),
    "months": lambda rng, n: pd.period_range("2023-11", periods=n, freq="M"),
    "durations": lambda rng, n: pd.timedelta_range("20h", periods=n, freq="30min"),
}


def meaning(source, **keys):
    problem = gibbous.Problem(source, **keys)
    position = problem.data_axes["position"]
    estimate = gibbous.map(problem).map
    return position.dtype.kind, position.astype(float), problem.data, estimate


@pytest.mark.parametrize("seed", range(90))
def test_a_frame_and_its_files_give_the_same_problem(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n, axis = int(rng.integers(14, 30)), list(AXES)[seed % len(AXES)]
    drop, shuffle, index, errors, text, gap, keyed, arrow = rng.random(8) < 0.5
    t, b = ("position", "value") if errors else ("t", "b")
    frame = pd.DataFrame({t: AXES[axis](rng, n), b: rng.normal(5, 1, n)})
    if errors:
        frame["error"] = rng.uniform(0.5, 2, n)
    if text:
        frame["site"] = rng.choice(["north", "south"], n)
    if gap:
        frame.loc[2, b] = np.nan
    if drop:
        frame = frame.drop(index=[0, 5])
    keys = {"prior": {"variance": 1.0}, "noise": {"sd": 1.0}}
    as_arrays = {"position": frame[t], "error": frame["error"].to_numpy() if errors else None}
    expected = meaning(frame[b].to_numpy(), **as_arrays, **keys)
    np.testing.assert_array_equal(expected[2], frame[b])

    if shuffle:
        frame = frame.sample(frac=1, random_state=seed)
    if arrow and axis != "months":
        frame = pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype)
    doors = [] if axis == "months" else [pl.from_pandas(frame)]
    frame.to_csv(tmp_path / "plain.csv", index=False)
    if index:
        frame = frame.set_index(t)
    frame.to_csv(tmp_path / "frame.csv")
    frame.to_parquet(tmp_path / "frame.parquet", compression=rng.choice(["gzip", "lz4", "snappy"]))
    pq.write_to_dataset(pa.table(frame), tmp_path / "folder", max_rows_per_file=2, row_group_size=2)
    doors += [frame, pa.table(frame), *tmp_path.iterdir()]
    for door in doors:
        found = meaning(door, value=b if keyed else None, **keys)
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, err_msg=f"{axis} through {door}")


@pytest.mark.parametrize(
    "dates",
    [
        DAYS.to_numpy().astype("datetime64[D]"),
        list(DAYS.date),
        DAYS.tz_localize("America/New_York"),
        DAYS.tz_localize("Europe/Berlin").astype(pd.ArrowDtype(pa.timestamp("us", "Europe/Berlin"))),
        DAYS.tz_localize(datetime.timezone(datetime.timedelta(hours=5.5))),
        DAYS.to_period("D"),
        xr.DataArray(DAYS, name="day"),
        pl.Series(DAYS.to_numpy()).dt.replace_time_zone("Asia/Tokyo"),
    ],
)
def test_daily_dates_are_days_however_they_are_held(dates):
    problem = gibbous.Problem(VALUES, position=dates, blur=2)
    np.testing.assert_array_equal(problem.axes["position"], DAYS)
    assert any("widths are in days" in note for note in problem.notes)


def test_a_missing_date_leaves_widths_in_days():
    keys = {"blur": 2, "prior": {"variance": 1.0}, "noise": {"sd": 1.0}}
    found = gibbous.map(pd.Series(VALUES, DAYS.where(VALUES != 6)), **keys).map
    np.testing.assert_allclose(found, gibbous.map(VALUES[:-1], **keys).map)


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-FEB", "M", "2M", "W", "W-WED", "D", "h", "min"])
def test_a_period_lies_at_its_start(frequency):
    periods = pd.period_range("1969-12-29", periods=8, freq=frequency)
    found = gibbous.Problem(pd.Series(VALUES, periods)).axes["position"]
    np.testing.assert_array_equal(found, periods.to_timestamp())


def test_an_index_gives_the_positions_unless_it_labels_rows_beside_a_column_that_does():
    def positions(frame):
        return list(gibbous.Problem(frame, value="b").axes["position"])

    frame = pd.DataFrame({"a": VALUES[::-1], "b": VALUES}, index=range(1900, 1908))
    assert positions(frame) == list(range(1900, 1908))
    assert positions(frame.assign(a=np.arange(8) / 2)) == list(np.arange(8) / 2)
    assert positions(frame[["b"]].reset_index(drop=True).drop(index=2)) == [0, 1, 3, 4, 5, 6, 7]


def test_an_odd_column_matters_only_if_it_is_used(tmp_path):
    plain = {"t": np.arange(8.0), "b": VALUES}
    odd = {
        "list": [[1.0, 2.0]] * 8,
        "struct": [{"a": 1}] * 8,
        "bytes": [b"\xff"] * 8,
        "nothing": [None] * 8,
        "bins": pd.cut(VALUES, 2).astype("interval"),
        "kind": pd.Categorical([b"a"] * 8),
    }
    frame = pd.DataFrame(plain | odd)
    frame.to_parquet(tmp_path / "pandas.parquet")
    polars = pl.DataFrame(plain).with_columns(wide=pl.lit(1, pl.Int128), kind=pl.lit("a", pl.Categorical))
    polars.write_parquet(tmp_path / "polars.parquet")
    more = "interval 1 day as span, uuid() as id, map([1], [2]) as map, 'a'::enum('a') as kind"
    duckdb.from_df(frame[["t", "b"]]).select(f"*, {more}").write_parquet(str(tmp_path / "duckdb.parquet"))
    unsaved = frame.assign(mixed=[1, "a"] * 4, complex=1j, objects=object(), money=decimal.Decimal("1.5"))
    for door in (unsaved, polars, *tmp_path.iterdir()):
        np.testing.assert_array_equal(gibbous.Problem(door, value="b").data, VALUES)
    for door in (unsaved, tmp_path / "pandas.parquet"):
        with pytest.raises(gibbous.InputError, match='column "list"'):
            gibbous.Problem(door, value="list")


def test_a_range_index_that_partitions_have_regrouped_is_refused(tmp_path):
    frame = pd.DataFrame({"b": VALUES, "site": ["n", "s"] * 4}, index=pd.RangeIndex(400, 440, 5, name="nm"))
    frame.to_parquet(tmp_path / "kept", partition_cols=["site"], index=True)
    np.testing.assert_array_equal(gibbous.Problem(tmp_path / "kept").data, VALUES)
    frame.to_parquet(tmp_path / "lost", partition_cols=["site"])
    with pytest.raises(gibbous.InputError, match="index=True"):
        gibbous.Problem(tmp_path / "lost")


def test_a_batch_takes_the_same_signals_from_a_frame_and_its_files(tmp_path):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"t": np.arange(12) / 4, "a": rng.normal(size=12), "b": rng.normal(size=12)})
    frame = frame.drop(index=3).sample(frac=1, random_state=1)
    frame.to_csv(tmp_path / "frame.csv")
    frame.to_parquet(tmp_path / "frame.parquet")
    keys = {"prior": {"variance": 1.0}, "noise": {"sd": 1.0}, "seed": 1}
    draws = []
    for i, door in enumerate(
        [frame, frame.set_index("t"), tmp_path / "frame.csv", tmp_path / "frame.parquet"]
    ):
        assert list(gibbous.batch(door, tmp_path / str(i), **keys).signal) == ["a", "b"]
        draws.append(np.stack(pd.read_parquet(tmp_path / str(i) / "draws").x))
        np.testing.assert_array_equal(draws[-1], draws[0])


@pytest.mark.parametrize("axis", [DAYS, 400 + 0.25 * np.arange(8)])
def test_xarray_brings_its_coordinate(axis):
    expected = gibbous.Problem(pd.Series(VALUES, pd.Index(axis, name="t"), name="b"))
    indexed = xr.DataArray(VALUES, {"t": axis, "site": 3}, "t", name="b")
    beside = xr.DataArray(VALUES, {"t": ("sample", axis)}, "sample", name="b")
    for source in (indexed, beside, indexed.to_dataset()):
        problem = gibbous.Problem(source)
        np.testing.assert_array_equal(problem.axes["position"], axis)
        np.testing.assert_array_equal(problem.data, VALUES)
        assert problem._layout["titles"] == expected._layout["titles"] == ["t", "b"]
    for problem in (gibbous.Problem(xr.DataArray(VALUES)), gibbous.Problem(indexed, position="")):
        np.testing.assert_array_equal(problem.axes["position"], np.arange(8))


def test_an_xarray_kernel_brings_its_coordinate():
    offsets, kernel = np.array([-2.0, 0, 3]), np.array([1.0, 4, 1])
    keys = {"prior": {"variance": 1.0}, "noise": {"sd": 1.0}}
    found = gibbous.map(VALUES, kernel=xr.DataArray(kernel, {"lag": offsets}), **keys)
    np.testing.assert_array_equal(found.map, gibbous.map(VALUES, kernel=(offsets, kernel), **keys).map)


@pytest.mark.filterwarnings("ignore::gibbous.ConvergenceWarning")
def test_a_batch_takes_names_and_positions_from_xarray(tmp_path):
    signals = xr.DataArray([VALUES, -VALUES], {"site": ["north", "south"], "t": 0.5 * np.arange(8)})
    keys = {"prior": {"variance": 1.0}, "noise": {"sd": 1.0}, "seed": 1}
    verdicts = gibbous.batch(signals, tmp_path / "batch", **keys)
    assert list(verdicts["signal"]) == ["north", "south"]
    summary = pd.read_csv(next(path for path in tmp_path.rglob("summary.csv") if "south" in str(path)))
    np.testing.assert_array_equal(summary["position"], signals.t)


def test_a_path_to_a_workbook_takes_a_sheet():
    folder = ROOT / "tests" / "data" / "formats"
    problem = gibbous.Problem(folder / "several.xlsx", data={"member": "Signal"})
    np.testing.assert_array_equal(problem.data, pd.read_csv(folder / "signal.csv")["b"])
    with pytest.raises(gibbous.InputError, match='data={"member": 1}'):
        gibbous.Problem(folder / "several.xlsx")
