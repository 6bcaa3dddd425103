"""Measures gibbous beside its peers, and prints the tables of docs/performance.md. Linux only."""

import os

for _library in ("OMP", "OPENBLAS"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import arviz as az
import image_peers
import numpy as np
import scipy_ias
import spectra
from command import PROBLEMS, ROOT, column, gibbous, sample

# Each problem's name among the peers, their seconds on it, and our draws in each chain.
WORKLOADS = {
    "triangle-fixed": ("W1", 1, 25_000),
    "triangle-shared": ("W2", 5, 25_000),
    "boxcar-inverse-gamma": ("W3", 100, 10_000),
    "boxcar-laplace": ("W4", 10, 10_000),
    "steps-inverse-gamma": ("W5", 0, 4_000),
}
ONE_CORE = ("--threads", 1, "--no-report")


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(
            f"{cell:,.3g}"
            if isinstance(cell, float) and cell < 100
            else f"{cell:,.0f}"
            if isinstance(cell, float)
            else str(cell)
            for cell in cells
        ),
        "|",
        flush=True,
    )


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*["---"] * len(headings))


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def raw_sweeps_per_second(peers: Path, workload: str) -> float:
    sys.path.insert(0, str(peers))
    sweeps = importlib.import_module("peer_numpy").gibbs(
        importlib.import_module("workloads").load(workload), np.random.default_rng(1)
    )
    next(sweeps)
    return len(image_peers.draws_within(2, lambda: next(sweeps)[:0])) / 2


def in_memory_rate(name: str, draws: int, seed: int) -> float:
    module = importlib.import_module("gibbous")
    fit = module.sample(PROBLEMS / f"{name}.toml", draws=draws, seed=seed, threads=1, quiet=True)
    ess = min(float(az.ess(az.convert_to_dataset(fit.x)).x.min()), 4 * draws)
    return ess / sum(fit.record["seconds"][stage] for stage in ("setup", "warmup", "sampling"))


def samplers(options: argparse.Namespace) -> None:
    table("problem", "gibbous, ESS/s", "NumPy peer", "ratio")
    for name, (workload, seconds, draws) in WORKLOADS.items():
        runs = [
            sample(PROBLEMS / f"{name}.toml", "--draws", draws, *ONE_CORE, seed=seed) for seed in (1, 2, 3)
        ]
        assert all(run.converged for run in runs), name
        ours = median(run.rate for run in runs)
        if seconds:
            call = [
                sys.executable,
                "-B",
                options.peers / "run.py",
                "numpy",
                workload,
                "--seconds",
                str(seconds),
            ]
            peer = json.loads(subprocess.check_output(call, stderr=subprocess.DEVNULL))
            rate, verdict = peer["ess_per_s"], "" if peer["converged"] else f" (R-hat {peer['rhat']:.2f})"
            row(f"`{name}`", ours, f"{rate:,.{2 * (rate < 100)}f} ESS/s{verdict}", ours / rate)
        if name == "triangle-fixed":
            ours = median(in_memory_rate(name, 6_250, seed) for seed in (1, 2, 3))
            row(f"`{name}`, in memory from Python", ours, f"{rate:,.0f} ESS/s", ours / rate)
        if "inverse-gamma" in name:
            raw = raw_sweeps_per_second(options.peers, workload)
            row(f"`{name}`", ours, f"{raw:,.0f} raw sweeps/s", ours / raw)


def image(options: argparse.Namespace) -> None:
    b, peer = image_peers.measurement(), image_peers
    np.save(options.scratch / "image.npy", b)
    keys = [f"noise.sd={peer.SD}", f"prior.hyperprior.scale={2 * peer.LAPLACE_SCALE**2}"]
    model = [
        "--blur",
        peer.WIDTH,
        "--outside",
        "periodic",
        *(part for key in keys for part in ("--set", key)),
    ]
    run = sample(options.scratch / "image.npy", *model, "--draws", 300, *ONE_CORE)
    table("128 × 128, Laplace", "least ESS", "largest R-hat", "seconds", "ESS/s", "gibbous is faster by")
    row("gibbous", run.ess, f"{run.record['convergence']['r_hat']:.2f}", run.drawing_seconds, run.rate, "")
    for name, draw in (("NumPyro NUTS", peer.nuts), ("CUQIpy UGLA", peer.ugla)):
        chains = draw(b, options.image_seconds)
        draws = az.convert_to_dataset(np.array([chain[-min(map(len, chains)) :] for chain in chains]))
        ess, r_hat = float(az.ess(draws).x.min()), float(az.rhat(draws).x.max())
        rate = ess / options.image_seconds
        row(name, ess, f"{r_hat:.2f}", options.image_seconds, rate, run.rate / rate)


def others(options: argparse.Namespace) -> None:
    table("job", "gibbous, s", "peer, s", "ratio")
    run = options.scratch / "run"
    gibbous(
        "sample",
        PROBLEMS / "boxcar-inverse-gamma.toml",
        "--draws",
        10_000,
        "--no-theta",
        *ONE_CORE,
        "-q",
        "-o",
        run,
    )
    ours = median(gibbous("summary", run, "--csv", "--threads", 1).seconds for _ in range(5))
    draws = az.convert_to_dataset(np.array(importlib.import_module("gibbous").load(run).x))
    peer = timed(lambda: az.summary(draws))
    row("`summary` of 4 × 10,000 draws of 160, against ArviZ", ours, peer, peer / ours)
    for data, width, sd in (("boxcar160", 0.05, 0.0197), ("steps1000", 0.01, 0.026)):
        keys = [f"data.file={PROBLEMS / data}.csv", f"operator.width={width}", f"noise.sd={sd}"]
        call = ["map", PROBLEMS / "boxcar-gamma-map.toml", *(part for key in keys for part in ("--set", key))]
        ours = median(
            gibbous(*call, "--no-report", "-q", "-o", options.scratch / f"{data}-{i}").seconds
            for i in range(5)
        )
        answer, b = (
            column(options.scratch / f"{data}-0" / "map.csv", "map"),
            column(PROBLEMS / f"{data}.csv", "b"),
        )
        peer = scipy_ias.seconds_to_reach(np.array(answer), np.array(b), width, sd, shape=1.51, scale=1e-3)
        row(f"IAS at n = {len(b):,}, against SciPy", ours, peer, peer / ours)


def latency(_: argparse.Namespace) -> None:
    table("on two cores", "figure")
    problem = (PROBLEMS / "boxcar-inverse-gamma.toml", "--draws", 10_000, "--no-report")
    cores = sorted(os.sched_getaffinity(0))

    def seconds_on(count: int) -> float:
        os.sched_setaffinity(0, cores[:count])
        return sample(*problem, "--threads", count).drawing_seconds

    speed_ups = [seconds_on(1) / seconds_on(2) for _ in range(7)]
    row("two cores against one", median(speed_ups))
    for name, arguments in (
        ("`boxcar-learned`", [PROBLEMS / "boxcar-learned.toml"]),
        ("`boxcar160.csv --blur 0.05`", [PROBLEMS / "boxcar160.csv", "--value", "b", "--blur", 0.05]),
    ):
        row(
            f"{name}, seconds from start to report",
            median(sample(*arguments, seed=seed).usage.seconds for seed in range(1, 10)),
        )
    row(
        "`calibrate boxcar-inverse-gamma`, 1,000 replicates, seconds",
        gibbous("calibrate", problem[0], "--replicates", 1000, "--seed", 1, "--no-report", "-q").seconds,
    )


def scale(options: argparse.Namespace) -> None:
    def steps(n: int) -> list[object]:
        path = options.scratch / f"steps{n}.csv"
        if not path.exists():
            gibbous("simulate", "steps", "--points", n, "--blur", 3 / n, "-o", path)
        return [path, "--blur", 3 / n]

    local = ("--set", "prior.kind=local")
    table("steps under a 3-sample blur", "seconds", "peak MB")
    for n in (10_000, 100_000):
        run = sample(*steps(n), *local, "--warmup", 60, "--draws", 20, "--no-report")
        row(
            f"a sweep at n = {n:,}, on one core",
            run.record["seconds"]["warmup"] / (2 * 60),
            run.usage.megabytes,
        )
    run = sample(*steps(100_000), *local)
    row(f"`sample` at n = 100,000 ({run.record['verdict']})", run.usage.seconds, run.usage.megabytes)
    fixed = ("--set", "prior.variance=1e-3", "--set", "noise.sd=0.05")
    usage = gibbous("map", *steps(1_000_000), *fixed, "-q", "-o", options.scratch / "map")
    row("`map` with Γ at n = 1,000,000", usage.seconds, usage.megabytes)


def peaks(options: argparse.Namespace) -> None:
    cases = [spectra.simulate(seed) for seed in range(10)]
    true = np.array([case.areas(case.peaks) for case in cases])
    table("areas of 60 peaks", "median error, %", "held by their intervals", "seconds a spectrum")
    start = time.perf_counter()
    found = np.array(
        [spectra.by_gibbous(case, options.scratch / f"peaks{k}") for k, case in enumerate(cases)]
    )
    seconds, (lower, middle, upper) = (time.perf_counter() - start) / len(cases), found.transpose(1, 0, 2)
    held = float(np.mean((lower <= true) & (true <= upper)))
    row("gibbous", 100 * float(np.median(abs(middle / true - 1))), held, seconds)
    for stiffness in (1e4, 1e5, 1e6, 1e7):
        start = time.perf_counter()
        areas = np.array([spectra.by_arpls(case, stiffness) for case in cases])
        seconds = (time.perf_counter() - start) / len(cases)
        row(
            f"arPLS, λ = {stiffness:.0e}",
            100 * float(np.median(abs(areas / true - 1))),
            "it has none",
            seconds,
        )


# Each table, and the number of cores that it is measured on.
TABLES = {
    measure.__name__: (measure, cores)
    for measure, cores in ((samplers, 1), (others, 1), (image, 1), (latency, 2), (scale, 2), (peaks, 2))
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument(
        "--peers", type=Path, default=ROOT.parent / "shared" / "peers", help="the 1-D peer samplers"
    )
    parser.add_argument("--image-seconds", type=float, default=120, help="each image peer's budget")
    options, available = parser.parse_args(), sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as scratch:
        options.scratch = Path(scratch)
        for measure, cores in (TABLES[name] for name in options.only):
            os.sched_setaffinity(0, available[-cores:])
            measure(options)


if __name__ == "__main__":
    main()
