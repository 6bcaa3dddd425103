import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROBLEMS = ROOT / "examples" / "problems"


def command(*arguments, cwd=None):
    call = [sys.executable, "-m", "gibbous", *map(str, arguments)]
    return subprocess.run(call, capture_output=True, text=True, cwd=cwd)


@pytest.fixture(scope="session")
def boxcar():
    t, b, _ = np.loadtxt(PROBLEMS / "boxcar160.csv", delimiter=",", skiprows=1).T
    return t, b


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """A folder with a run of the command in `run`, and its export."""
    folder = tmp_path_factory.mktemp("stored")
    flags = ["--position", "t", "--value", "b", "--blur", 0.05, "--seed", 1]
    sampled = command("sample", PROBLEMS / "boxcar160.csv", *flags, "-o", "run", cwd=folder)
    assert sampled.returncode == 0, sampled.stderr
    assert command("export", "run", "-o", "draws.parquet", cwd=folder).returncode == 0
    return folder
