"""The Newton step on the log loss, as in an extended Kalman filter.

The weights w have a covariance Σ: a full one over `LANES` shared weights, and a variance for each
further weight. With v = Σx, a step is w += step · v and Σ −= shrink · vvᵀ.
"""

from __future__ import annotations

from typing import Any

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.lanes import LANES, load, store, total, wide_splat
from lpc_stream.compiled.structs import Array

# No example weighs more in a step, or rounding could take a variance to zero.
HEAVIEST = 1e6
# A smaller error is not worth the time of a step.
LEAST_ERROR = 0.02


@kernel
def step_sizes(truth: float, chance: float, weight: float, spread: float) -> tuple[float, float]:
    """`step` and `shrink`, given the predicted chance of a truth of 1, and the spread xᵀΣx."""
    weight = min(weight, HEAVIEST)
    error = weight * (truth - chance)
    # A gross error has next to no curvature, and would otherwise take a step without bound.
    curvature = max(weight * chance * (1 - chance), abs(error) / 4)
    damping = 1 + curvature * spread
    return error / damping, curvature / damping


@kernel
def project(covariance: Array, x: Array, scale: float, v: Array) -> Any:
    """Set v = scale · Σx, and give it as lanes."""
    lanes = wide_splat(0)
    for row in range(LANES):
        lanes += load(covariance, (row, 0)) * (scale * x[row])
    store(v, 0, lanes)
    return lanes


@kernel
def step_shared(weights: Array, covariance: Array, v: Array, step: float, shrink: float) -> None:
    store(weights, 0, load(weights, 0) + load(v, 0) * step)
    for row in range(LANES):
        store(covariance, (row, 0), load(covariance, (row, 0)) - load(v, 0) * v[row] * shrink)


@kernel
def newton_step(belief: Any, x: Array, v: Array, truth: int, chance: float, weight: float) -> None:
    """The whole step for shared weights alone. `belief` has them, Σ, and the unit of Σ."""
    weights, covariance, variance = belief
    spread = total(project(covariance, x, variance, v) * load(x, 0))
    step, shrink = step_sizes(truth, chance, weight, spread)
    step_shared(weights, covariance, v, step, shrink / variance)


@kernel
def step_diagonal(
    weights: Array, variances: Array, at: Any, x: Any, step: float, shrink: float
) -> None:
    v = load(variances, at) * x
    store(weights, at, load(weights, at) + v * step)
    store(variances, at, load(variances, at) - v * v * shrink)


@kernel
def add_noise(covariance: Array, noise: float) -> None:
    """So that the weights can follow a change. No variance grows past its first value of 1."""
    for row in range(LANES):
        covariance[row, row] = max(min(covariance[row, row] + noise, 1.0), covariance[row, row])
