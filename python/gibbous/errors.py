"""What gibbous raises and warns."""


class GibbousError(Exception):
    """The base of every error that gibbous raises."""


class InputError(GibbousError, ValueError):
    """The data, the keys or the request are at fault. The command would exit with status 2."""


class RunError(GibbousError, RuntimeError):
    """The disk, a stored run or the arithmetic failed. The command would exit with status 1."""


class ConvergenceWarning(UserWarning):
    """The draws have not converged, or the work was stopped before it finished."""
