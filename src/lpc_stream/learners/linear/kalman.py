"""The Kalman filter that stacking and reranking share: a Newton step on the log loss.

`LANES` shared weights have a full covariance Σ, and further weights a variance each. With
v = Σx, a step is w += step · v and Σ −= shrink · vvᵀ.
"""

from __future__ import annotations

from typing import Any

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.lanes import LANES, load, store, total, wide_splat
from lpc_stream.compiled.structs import Array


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
    error = weight * (truth - chance)
    # A gross error has next to no curvature, so its step needs a bound of its own.
    curvature = max(weight * chance * (1 - chance), abs(error) / 4)
    damping = 1 + curvature * total(project(covariance, x, variance, v) * load(x, 0))
    step_shared(weights, covariance, v, error / damping, curvature / damping / variance)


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
