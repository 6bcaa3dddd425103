"""Tailing peaks on a curved baseline, and their areas by gibbous and by pybaselines' arPLS."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from command import column, gibbous
from pybaselines import Baseline
from scipy.stats import exponnorm

POINTS, PEAKS, NOISE = 800, 6, 0.01
BEFORE, AFTER = 25, 30


@dataclass(frozen=True)
class Spectrum:
    values: np.ndarray
    peaks: np.ndarray
    centres: np.ndarray

    def areas(self, x: np.ndarray) -> np.ndarray:
        """By the trapezoid rule, as the quantity `integral` is."""
        return np.array([np.trapezoid(x[centre - BEFORE : centre + AFTER + 1]) for centre in self.centres])


def simulate(seed: int) -> Spectrum:
    rng, t = np.random.default_rng(seed), np.arange(POINTS)
    centres = np.linspace(80, POINTS - 80, PEAKS, dtype=int) + rng.integers(-15, 16, PEAKS)
    shapes = zip(centres, rng.uniform(2, 6, PEAKS), rng.uniform(0.2, 1, PEAKS), strict=True)
    peaks = np.sum(
        [
            2.5 * width * height * exponnorm.pdf(t, 3 / width, centre, width)
            for centre, width, height in shapes
        ],
        0,
    )
    hump, wave = (t / POINTS - rng.uniform(0.2, 0.8)) / 0.4, rng.uniform(6, 12) * t / POINTS
    return Spectrum(rng.normal(peaks + 3 * np.exp(-(hump**2)) + 0.3 * np.sin(wave), NOISE), peaks, centres)


def by_arpls(spectrum: Spectrum, stiffness: float) -> np.ndarray:
    return spectrum.areas(spectrum.values - Baseline().arpls(spectrum.values, lam=stiffness)[0])


def by_gibbous(spectrum: Spectrum, folder: Path) -> np.ndarray:
    """Rows of the areas' lower limits, medians and upper limits."""
    folder.mkdir()
    data, run = folder / "spectrum.csv", folder / "run"
    np.savetxt(
        data, np.c_[np.arange(POINTS), spectrum.values], delimiter=",", header="position,value", comments=""
    )
    areas = ", ".join(
        f'{{ kind = "integral", between = [{c - BEFORE}, {c + AFTER}] }}' for c in spectrum.centres
    )
    gibbous("sample", data, "--signal", "peaks", "--set", f"quantity=[{areas}]", "--seed", 1, "-q", "-o", run)
    return np.array([column(run / "quantities.csv", name)[-PEAKS:] for name in ("q2.5", "q50", "q97.5")])
