"""Bayesian deconvolution and other linear inverse problems, with error bars you can defend.

>>> fit = gibbous.sample(b, position=t, blur=0.05, seed=1)
>>> fit.summary()
"""

from ._gibbous import VERSION as __version__
from .batches import batch
from .calls import calibrate, check, load, map, prior, resume, sample
from .errors import ConvergenceWarning, GibbousError, InputError, RunError
from .fit import Fit
from .problem import Problem
from .results import Calibration, Check, Estimate

__all__ = [
    "Calibration",
    "Check",
    "ConvergenceWarning",
    "Estimate",
    "Fit",
    "GibbousError",
    "InputError",
    "Problem",
    "RunError",
    "__version__",
    "batch",
    "calibrate",
    "check",
    "load",
    "map",
    "prior",
    "resume",
    "sample",
]
