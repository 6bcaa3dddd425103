"""Runs the gibbous command, and reads what a run says of its own speed."""

import csv
import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROBLEMS = ROOT / "examples" / "problems"
BINARY = os.environ.get("GIBBOUS", str(ROOT / "target" / "release" / "gibbous"))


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
    start = time.perf_counter()
    process = subprocess.Popen([BINARY, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3):
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Usage(seconds, usage.ru_maxrss / 1024)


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
