"""Every `gibbous` command in the README and docs/ runs, on the shipped examples or on small stand-ins."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
FEW_DRAWS = {"--chains": "1", "--warmup": "8", "--draws": "20", "--seed": "1"}
# These replace a page's own values, which would take minutes.
SHORTENED = {
    "sample": FEW_DRAWS,
    "prior": FEW_DRAWS,
    "batch": FEW_DRAWS,
    "calibrate": FEW_DRAWS | {"--draws": "40", "--replicates": "2"},
    "resume": {"--draws": "30"},
}
FAILED_ITS_OWN_TEST = 3


def commands(page):
    """The arguments of each command in a block of code, or in the text unless it has a PLACEHOLDER."""
    text = page.read_text().replace("\\\n", " ").replace("cargo run --release -- ", "gibbous ")
    for name, value in re.findall(r'^(\w+)="(.*)"$', text, re.MULTILINE):
        text = text.replace(f"${name}", value)
    for block in re.findall(r"^```(?:sh)?\n(.*?)^```|^```.*?^```", text, re.MULTILINE | re.DOTALL):
        for line in re.findall(r"^gibbous ([^>\n]*)", block, re.MULTILINE):
            yield shlex.split(line, comments=True)
    for line in re.findall(r"`gibbous (\w+ [^`]*)`", text):
        if not re.search(r"\b[A-Z]+\b(?!\*)", line):
            yield shlex.split(line)


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(commands(page))]


def run(words, folder):
    words = [found for word in words for found in (sorted(folder.glob(word)) if "*" in word else [word])]
    return subprocess.run(["gibbous", *words], cwd=folder, capture_output=True, text=True)


def shortened(words):
    words = list(words)
    for flag, value in SHORTENED.get(words[0], {}).items():
        if flag in words:
            words[words.index(flag) + 1] = value
        else:
            words += [flag, value]
    return words


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("stand-ins"), np.random.default_rng(1)
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "scans").mkdir()

    def table(name, header, *columns):
        np.savetxt(folder / name, np.column_stack(columns), "%.9g", ",", header=header, comments="")

    def noisy(clean):
        return clean + rng.normal(0, 0.3, clean.shape)

    t = np.arange(48.0)
    step, peak = 5 + 3 * np.tanh((t - 24) / 4), 2 + 20 * np.exp(-0.5 * ((t - 24) / 3) ** 2)
    for name in ["scan.csv", "trace.csv", "sales.csv", "scans/a.csv", "scans/b.csv"]:
        table(name, "t,b", t, noisy(step))
    table("spectrum.csv", "t,b", t, noisy(peak))
    table("line.csv", "t,b", t / 10, noisy(peak))
    table("histogram.csv", "t,b", t, rng.poisson(peak))
    table("spectra.csv", "t,a,b", t, noisy(step), noisy(peak))
    table("scan.txt", "Raman Shift,b,c,d,e,f,g,h", t, *noisy(np.tile(peak, (7, 1))))
    table("slit.csv", "t,b", t[:5] - 2, [1, 3, 4, 3, 1])
    table("errors.csv", "", 0.1 * 0.5 ** abs(t - t[:, None]))
    for chain in (1, 2):
        table(f"output_{chain}.csv", "lp__,mu", *rng.normal(size=(2, 48)))
        np.savetxt(folder / f"CODAchain{chain}.txt", np.column_stack([t + 1, rng.normal(size=48)]), "%g")
    (folder / "CODAindex.txt").write_text("mu 1 48\n")
    (folder / "problem.toml").write_text('[data]\nfile = "scan.csv"\n[operator]\nwidth = 3\n')

    pixels = rng.poisson(120 + np.outer(peak[::3], peak[::3]) / 5).astype(np.uint8)
    for name in ["photo.png", "photo.tiff", "frame.tif"]:
        Image.fromarray(pixels).save(folder / name)
    np.save(folder / "psf.npy", np.outer([1, 2, 1], [1, 2, 1]))
    for name, source in {
        "book.xlsx": "tests/data/formats/several.xlsx",
        "m1.fits": "tests/data/formats/several.fits.gz",
        "field.fits": "examples/data/field.fits",
        "echoes.csv": "examples/data/echoes.csv",
    }.items():
        shutil.copy(ROOT / source, folder / name)
    assert run(shortened(["sample", "scan.csv", "-o", "run"]), folder).returncode in (0, FAILED_ITS_OWN_TEST)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_of_a_page_run_in_order(page, stand_ins, tmp_path):
    folder = shutil.copytree(stand_ins, tmp_path / "page", symlinks=True)
    for words in commands(page):
        # Commands that name one folder are alternatives.
        if "-o" in words:
            shutil.rmtree(folder / words[words.index("-o") + 1], ignore_errors=True)
        done = run(shortened(words), folder)
        failure = f"gibbous {shlex.join(words)}\n{done.stdout}{done.stderr}"
        assert done.returncode in (0, FAILED_ITS_OWN_TEST), failure
        # A batch has that status for a signal that it could not read, too.
        assert words[0] != "batch" or ",failed," not in (folder / "out/verdicts.csv").read_text(), failure


def test_the_first_page_quotes_what_its_command_finds(stand_ins):
    page = ROOT / "docs/start.md"
    done = run(next(commands(page)), stand_ins)
    assert json.loads((stand_ins / "scan-run/run.json").read_text())["passed"]
    shutil.rmtree(stand_ins / "scan-run")
    quoted = "".join(re.findall(r"```text\n(.*?)```", page.read_text(), re.DOTALL)).splitlines()
    # The last digits of these depend on the processor.
    steady = [line for line in quoted if not line.startswith(("Converged", "Noise level"))]
    assert steady and not set(steady) - set((done.stderr + done.stdout).splitlines())
