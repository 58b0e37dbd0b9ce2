"""The partial order that a valued preference relation supports."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.structs import Array


def partial_order(preferences: Array, confidence: float) -> Array:
    """Whether i comes before j: r(i, j) > q, closed transitively, with q raised past any cycle.

    The strongest chain from i to j is the one whose weakest link is strongest. So the closure at
    q holds the chains stronger than q, and the cycles are the chains from i to itself. It costs k³.
    """
    chains = preferences.copy()
    np.fill_diagonal(chains, 0)
    for middle in range(len(chains)):
        np.maximum(chains, np.minimum.outer(chains[:, middle], chains[middle]), out=chains)
    return chains > max(confidence, chains.diagonal().max(initial=0))
