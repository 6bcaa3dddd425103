"""One image under a periodic blur and a Laplace prior on its differences, and two peers that sample it."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

SIDE, WIDTH, SD, LAPLACE_SCALE, CHAINS = 128, 2.0, 0.01, 0.03, 4

_lags = np.fft.fftfreq(SIDE, 1 / SIDE)
_kernel = np.exp(-np.add.outer(_lags**2, _lags**2) / (2 * WIDTH**2))
TRANSFER = np.fft.rfft2(_kernel / _kernel.sum()).real


def blur(image: Array) -> Array:
    return np.fft.irfft2(TRANSFER * np.fft.rfft2(image.reshape(SIDE, SIDE)))


def measurement() -> Array:
    """Overlapping discs on a slope, blurred and noisy."""
    rng = np.random.default_rng(1)
    rows, columns = np.mgrid[:SIDE, :SIDE] / SIDE
    truth = 0.2 * rows
    for row, column, radius, level in rng.uniform([0.1, 0.1, 0.03, 0.2], [0.9, 0.9, 0.2, 1], (12, 4)):
        truth[np.hypot(rows - row, columns - column) < radius] = level
    return blur(truth) + SD * rng.standard_normal(truth.shape)


def draws_within(seconds: float, step: Callable[[], Array]) -> list[Array]:
    end, draws = time.process_time() + seconds, []
    while time.process_time() < end:
        draws.append(step())
    return draws


def start_near(b: Array, chain: int) -> Array:
    return b + SD * np.random.default_rng(chain).standard_normal(b.shape)


def ugla(b: Array, seconds: float) -> list[list[Array]]:
    """CUQIpy's unadjusted Laplace approximation, which is not exact. The first tenth is warm-up."""
    from cuqi.distribution import LMRF, Gaussian, JointDistribution
    from cuqi.geometry import Image2D
    from cuqi.model import LinearModel
    from cuqi.sampler import UGLA

    geometry = Image2D((SIDE, SIDE))
    x = LMRF(0, LAPLACE_SCALE, bc_type="periodic", geometry=geometry, name="x")
    data = Gaussian(LinearModel(blur, blur, geometry, geometry) @ x, SD**2, name="b")
    posterior = JointDistribution(x, data)(b=b.ravel())

    def chain(index: int) -> list[Array]:
        sampler = UGLA(posterior, initial_point=start_near(b, index).ravel())
        sampler.initialize()
        draws = draws_within(seconds / CHAINS, lambda: (sampler.step(), np.array(sampler.current_point))[1])
        return draws[len(draws) // 10 :]

    return [chain(index) for index in range(CHAINS)]


def nuts(b: Array, seconds: float) -> list[list[Array]]:
    """NumPyro's NUTS, with a warm-up short enough to fit. Compilation is not counted."""
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro.infer import NUTS

    numpyro.enable_x64()
    warmup = 20

    def potential(x: jax.Array) -> jax.Array:
        misfit = jnp.fft.irfft2(TRANSFER * jnp.fft.rfft2(x)) - b
        variation = sum(jnp.abs(x - jnp.roll(x, 1, axis)).sum() for axis in (0, 1))
        return (misfit**2).sum() / (2 * SD**2) + variation / LAPLACE_SCALE

    kernel = NUTS(potential_fn=potential, step_size=1e-3, adapt_mass_matrix=False, max_tree_depth=8)
    advance = jax.jit(lambda state: kernel.sample(state, (), {}))

    def chain(index: int) -> list[Array]:
        state = advance(kernel.init(jax.random.key(index), warmup, jnp.asarray(start_near(b, index)), (), {}))

        def step() -> Array:
            nonlocal state
            state = advance(state)
            return np.asarray(state.z).ravel()

        return draws_within(seconds / CHAINS, step)[warmup:]

    return [chain(index) for index in range(CHAINS)]
