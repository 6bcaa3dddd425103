"""Simulates the data in this folder, then redraws the manual's pictures from the manual's own commands.

It needs NumPy, SciPy and Pillow, and `gibbous` on the path. docs/recipes.md quotes the truths set here.
"""

import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import io, ndimage, sparse, stats

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
Array = NDArray[np.float64]
FLAGS = ["--seed", "1", "--threads", "1"]


def save(name: str, header: str, *columns: Array) -> None:
    rows = (",".join("" if np.isnan(v) else f"{v:.6g}" for v in row) for row in zip(*columns, strict=True))
    (HERE / name).write_text("\n".join([header, *rows, ""]))


def bell(t: Array, centre: float, sd: float) -> Array:
    """Its area is 1."""
    return np.exp(-0.5 * ((t - centre) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))


def series(rng: np.random.Generator) -> None:
    year = np.arange(1921.0, 2031)
    flow = 1100 - 250 * (year >= 1960) + 350 * (year == 1990) + rng.normal(0, 40, year.size)
    save("flow.csv", "year,flow", year, np.where(year > 2020, np.nan, flow))
    depth = np.arange(200.0)
    layers = 1.0 + 2 * (depth >= 60) - 1.5 * (depth >= 110)
    save(
        "scan.csv",
        "depth (nm),signal",
        depth,
        ndimage.gaussian_filter1d(layers, 3) + rng.normal(0, 0.05, 200),
    )
    humidity, wind, noise = rng.normal(size=(3, 40))
    heat = 20 + 5 * rng.normal(size=40)
    save("table.csv", "heat,humidity,wind,y", heat, humidity, wind, 10 + 0.5 * heat - 2 * humidity + noise)


def peaks(rng: np.random.Generator) -> None:
    shift = np.arange(550.0, 1100, 2.5)
    lines = 2000 * bell(shift, 620, 5) + 9000 * bell(shift, 1000, 4) + 3000 * bell(shift, 1032, 5)
    baseline = 300 * np.exp((500 - shift) / 500) + 400 * (shift == 800)
    save("raman.csv", "shift (1/cm),intensity", shift, lines + baseline + rng.normal(0, 8, shift.size))
    time = np.arange(0, 12, 0.04)
    eluted = sum(area * stats.exponnorm.pdf(time, 1, at, 0.08) for at, area in [(5.5, 15), (8, 60), (10, 8)])
    front = 8 * bell(time, 1.5, 0.08) - 6 * bell(time, 1.8, 0.1)
    save("hplc.csv", "time (min),signal (mV)", time, eluted + front + 5 + time + rng.normal(0, 1, time.size))
    energy = np.linspace(-0.3, 0.3, 121)
    seen = np.hypot(0.015, 0.025)
    clean = 0.2 + bell(energy, -0.04, seen) + 0.6 * bell(energy, 0.04, seen)
    error = 0.05 * np.sqrt(clean)
    save("spectrum.csv", "energy (meV),intensity,error", energy, rng.normal(clean, error), error)
    save("resolution.csv", "energy (meV),intensity", energy[40:81], bell(energy[40:81], 0, 0.025))


def responses(rng: np.random.Generator) -> None:
    time = np.arange(240) / 20
    transient = (1 - np.exp(-time / 0.05)) * np.exp(-time / 0.4)
    spikes = np.bincount([20, 70, 77, 130, 185, 190], [1, 0.8, 1.2, 0.6, 1, 1], 240)
    dff = np.convolve(spikes, transient / transient.max())[:240] + 0.2 * np.sin(time / 3)
    save("cell.csv", "time (s),dF/F", time, dff + rng.normal(0, 0.05, 240))
    time, frequency = np.arange(200.0), np.fft.rfftfreq(200)
    gain = 2 / (1 + 0.6j * frequency / 0.08 - (frequency / 0.08) ** 2)
    pulse = np.fft.irfft(np.fft.rfft((time >= 60) & (time < 110)) * gain)
    save("pulse.csv", "time,pressure", time, pulse + rng.normal(0, 0.02, 200))
    polar = rng.normal(abs(gain), 0.01 * abs(gain)), 0.01 * abs(gain), rng.normal(np.angle(gain), 0.01)
    header = "frequency,magnitude,magnitude_error,phase,phase_error"
    save("calibration.csv", header, frequency, *polar, np.full(101, 0.01))
    time, lifetimes = np.arange(1.0, 501), np.geomspace(1, 500, 200)
    amplitudes = 0.4 * bell(np.log(lifetimes), np.log(10), 0.3) + 0.6 * bell(
        np.log(lifetimes), np.log(80), 0.3
    )
    echoes = np.exp(-time[:, None] / lifetimes) @ (100 * amplitudes / amplitudes.sum())
    save("echoes.csv", "time (ms),signal", time, echoes + rng.normal(0, 0.2, 500))
    time = np.arange(0, 25, 0.05)
    decay = sum(
        size * tau * stats.exponnorm.pdf(time, tau / 0.12, 2, 0.12) for tau, size in [(1, 3e3), (4, 7e3)]
    )
    counts = rng.poisson([decay + 10, 5000 * bell(time, 2, 0.12)])
    save("decay.csv", "time (ns),decay,irf", time, *counts.astype(float))


def images(rng: np.random.Generator) -> None:
    row, column = np.mgrid[:32, :32]
    scene = 50.0 + 150 * (np.hypot(row - 11, column - 11) < 6) + 90 * ((abs(row - 23) < 4) & (column > 13))
    blurred = ndimage.gaussian_filter(scene, 1.5) + rng.normal(0, 3, scene.shape)
    Image.fromarray(blurred.round().astype(np.uint8)).save(HERE / "photo.png")
    stars = np.zeros((32, 32))
    stars[[7, 10, 22, 25], [8, 24, 14, 17]] = 5000, 1500, 3000, 2000
    counts = rng.poisson(ndimage.gaussian_filter(stars, 3.5 / 2.355, mode="constant") + 20 + 0.3 * column)
    cards = {"SIMPLE": "T", "BITPIX": 16, "NAXIS": 2, "NAXIS1": 32, "NAXIS2": 32}
    fits = "".join(f"{key:8}= {value:>20}".ljust(80) for key, value in cards.items()) + "END"
    (HERE / "field.fits").write_bytes(
        fits.ljust(2880).encode() + counts.astype(">i2").tobytes().ljust(2880, b"\0")
    )
    first, last = np.sort(rng.integers(0, 30, (120, 2, 1)), axis=1).swapaxes(0, 1)
    rays = sparse.csr_array(1.0 * ((first <= np.arange(30)) & (np.arange(30) <= last)))
    io.mmwrite(HERE / "rays.mtx", rays)
    save("delays.csv", "delay", rays @ (1.0 + (abs(np.arange(30) - 14) < 5)) + rng.normal(0, 0.2, 120))


def redraw(page: Path) -> None:
    """Each picture's title names a figure of the report, and the last `sample` above it gives the run."""
    pattern = r'^(?:gibbous|cargo run --release --) (sample .*)$|!\[.*\]\((\S+) "(\w+)"\)'
    command = ""
    for line, picture, figure in re.findall(pattern, page.read_text().replace("\\\n", ""), re.MULTILINE):
        command = line or command
        if picture:
            with tempfile.TemporaryDirectory() as run:
                words = shlex.split(re.sub(r" (-o|--seed) \S+", "", command), comments=True)
                subprocess.run(["gibbous", *words, *FLAGS, "-o", run], cwd=ROOT, check=True)
                subprocess.run(["gibbous", "report", run, "--figures", run], check=True)
                svg = Path(run, f"{figure}.svg").read_text()
            # Attributes that change nothing are a third of a figure with many points.
            svg = re.sub(r' opacity="1"| stroke="none"( stroke-width="\d+")?', "", svg)
            (page.parent / picture).write_text(svg)


if __name__ == "__main__":
    for seed, simulate in enumerate([series, peaks, responses, images]):
        simulate(np.random.default_rng(seed))
    for name in ["README.md", "docs/start.md", "docs/recipes.md"]:
        redraw(ROOT / name)
