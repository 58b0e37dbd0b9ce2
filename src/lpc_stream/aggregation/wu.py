"""The coupling of Wu, Lin and Weng: the p that sums to 1 and minimises Σᵢⱼ (rⱼᵢpᵢ − rᵢⱼpⱼ)²."""

from __future__ import annotations

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.lanes import LANES, load, padded, store, total, wide_splat
from lpc_stream.compiled.structs import Array

_TOLERANCE = 1e-10
# Bounds the cost by a multiple of k². Real tournaments need 10 to 30.
_MOST_ITERATIONS = 200
_RESIDUAL, _DIRECTION, _IMAGE, _SCALE = range(4)
VECTORS = 4


@kernel
def couple_by_wu(matrix: Array, size: int, vectors: Array, solution: Array) -> None:
    """Overwrites a relation's losses. The solution is proportional to p.

    The objective is pᵀQp, so p is proportional to the solution of (Q + 11ᵀ)p = 1. Unlike Q, that
    matrix is never singular. Conjugate gradients, with the diagonal as the preconditioner, cost k²
    an iteration.
    """
    for players in range(0, size, LANES):
        store(solution, players, 0)
        for vector in range(VECTORS):
            store(vectors, (vector, players), 0)
    for player in range(size):
        squares = wide_splat(0)
        for others in range(0, size, LANES):
            lost = load(matrix, (player, others))
            squares += lost * lost
            store(matrix, (player, others), 1 - lost * (1 - lost))
        for padding in range(size, padded(size)):
            matrix[player, padding] = 0
        matrix[player, player] = 1 + total(squares)
        vectors[_RESIDUAL, player], vectors[_SCALE, player] = 1, 1 / matrix[player, player]

    previous = 1.0
    for _ in range(_MOST_ITERATIONS):
        errors = wide_splat(0)
        for at in range(0, size, LANES):
            residual = load(vectors, (_RESIDUAL, at))
            errors += residual * residual * load(vectors, (_SCALE, at))
        error = total(errors)
        if error < _TOLERANCE * _TOLERANCE:
            break
        for at in range(0, size, LANES):
            scaled = load(vectors, (_RESIDUAL, at)) * load(vectors, (_SCALE, at))
            carried = error / previous * load(vectors, (_DIRECTION, at))
            store(vectors, (_DIRECTION, at), scaled + carried)
        step, previous = error / _multiply(matrix, size, vectors), error
        for at in range(0, size, LANES):
            store(solution, at, load(solution, at) + step * load(vectors, (_DIRECTION, at)))
            residual = load(vectors, (_RESIDUAL, at)) - step * load(vectors, (_IMAGE, at))
            store(vectors, (_RESIDUAL, at), residual)


@kernel
def _multiply(matrix: Array, size: int, vectors: Array) -> float:
    """image = matrix · direction. Returns direction · image."""
    curvature = 0.0
    for player in range(size):
        products = wide_splat(0)
        for at in range(0, size, LANES):
            products += load(matrix, (player, at)) * load(vectors, (_DIRECTION, at))
        vectors[_IMAGE, player] = total(products)
        curvature += vectors[_IMAGE, player] * vectors[_DIRECTION, player]
    return curvature
