"""Runs the gibbous command, and reads what a run says of its own speed."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROBLEMS = ROOT / "examples" / "problems"
BINARY = os.environ.get("GIBBOUS", str(ROOT / "target" / "release" / "gibbous"))
# A process inherits the peak memory of the one that starts it, so that one must be small.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Run:
    usage: Usage
    record: dict
    ess: float

    @property
    def drawing_seconds(self) -> float:
        return sum(self.record["seconds"][stage] for stage in ("setup", "warmup", "sampling"))

    @property
    def rate(self) -> float:
        """The least bulk ESS over x, for each second of set-up, warm-up, sampling and writing."""
        return self.ess / self.drawing_seconds

    @property
    def converged(self) -> bool:
        return self.record["convergence"]["converged"]


def gibbous(*arguments: object) -> Usage:
    """Time from process start to exit, and peak memory. A negative verdict is not a failure here."""
    call = [sys.executable, "-S", "-c", LAUNCHER, BINARY, *map(str, arguments)]
    status, seconds, kilobytes = map(float, subprocess.check_output(call).split())
    if status not in (0, 3):
        raise subprocess.CalledProcessError(int(status), call[4:])
    return Usage(seconds, kilobytes / 1024)


def column(path: Path, name: str) -> list[float]:
    with path.open() as file:
        return [float(row[name]) for row in csv.DictReader(file)]


def sample(*arguments: object, seed: int = 1) -> Run:
    folder = Path(tempfile.mkdtemp(dir=ROOT / "target"))
    try:
        usage = gibbous("sample", *arguments, "--seed", seed, "--quiet", "-o", folder)
        record = json.loads((folder / "run.json").read_text())
        ess = min(*column(folder / "summary.csv", "ess_bulk"), record["chains"] * record["draws"])
        return Run(usage, record, ess)
    finally:
        shutil.rmtree(folder)
