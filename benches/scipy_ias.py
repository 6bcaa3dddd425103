"""IAS under a gamma hyperprior, as one would write it in SciPy."""

import time

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

Array = NDArray[np.float64]


def seconds_to_reach(answer: Array, b: Array, width: float, sd: float, shape: float, scale: float) -> float:
    """Stops as soon as x is within 1e-4 of `answer`, which spares it any test of convergence of its own."""
    start, n = time.perf_counter(), len(b)
    lags = np.subtract.outer(np.arange(n), np.arange(n)) / (n * width)
    blur = np.where(np.abs(lags) < 8, np.exp(-(lags**2) / 2), 0) / (np.sqrt(2 * np.pi) * n * width)
    gram, pull, eta = blur.T @ blur / sd**2, blur.T @ b / sd**2, (shape - 1.5) / 2
    theta, points = np.full(n, scale), np.arange(n)
    while True:
        precision = gram.copy()
        precision[points, points] += 1 / theta + np.append(1 / theta[1:], 0)
        precision[points[:-1], points[1:]] -= 1 / theta[1:]
        x = cho_solve(cho_factor(precision.T, lower=True, overwrite_a=True, check_finite=False), pull)
        if np.abs(x - answer).max() < 1e-4 * np.abs(answer).max():
            return time.perf_counter() - start
        theta = scale * (eta + np.sqrt(np.diff(x, prepend=0) ** 2 / (2 * scale) + eta**2))
