"""The coupling of Hastie and Tibshirani: the p with Σⱼ nᵢⱼ (rᵢⱼ − pᵢ/(pᵢ + pⱼ)) = 0 for every i."""

from __future__ import annotations

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.lanes import LANES, load, padded, total, where, wide_splat
from lpc_stream.compiled.structs import Array

_TOLERANCE = 1e-10
_MOST_SWEEPS = 500


@kernel
def couple_by_hastie(losses: Array, size: int, counts: Array, p: Array) -> None:
    """nᵢⱼ is the sum of two labels' counts. The result is proportional to p, at k² a sweep.

    It starts from what is exact for consistent pairs. The published iteration stalls on confident
    ones, so this solves each equation for pᵢ in another way, with the same fixed point:
    pᵢ ← Σⱼ nᵢⱼrᵢⱼpⱼ/(pᵢ + pⱼ) / Σⱼ nᵢⱼrⱼᵢ/(pᵢ + pⱼ).
    """
    for padding in range(size, padded(size)):
        p[padding] = counts[padding] = 0
    for player in range(size):
        odds = wide_splat(0)
        for at in range(0, size, LANES):
            odds += load(losses, (player, at)) / (1 - load(losses, (player, at)))
        p[player] = 1 / (1 + total(odds))

    for _ in range(_MOST_SWEEPS if size > 1 else 0):
        residual = 0.0
        for player in range(size):
            gained = conceded = examples = wide_splat(0)
            for at in range(0, size, LANES):
                lost, theirs = load(losses, (player, at)), load(p, at)
                weight = where(lost > 0, counts[player] + load(counts, at), 0)
                share = weight / (p[player] + theirs)
                gained += share * (1 - lost) * theirs
                conceded += share * lost
                examples += weight
            surplus = total(gained) - p[player] * total(conceded)
            residual = max(residual, abs(surplus) / total(examples))
            p[player] = total(gained) / total(conceded)
        if residual < _TOLERANCE:
            break
