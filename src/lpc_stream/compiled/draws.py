"""Random numbers that depend on nothing but a count, so that a stored model resumes exactly."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import kernel


@kernel
def mixed(counter: int) -> int:
    """SplitMix64's output for a count of draws, less a bit, so that it is not negative."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1)))
