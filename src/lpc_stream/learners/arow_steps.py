"""Guards on the arithmetic that every form of AROW shares."""

from __future__ import annotations

from lpc_stream.compiled.jit import kernel


@kernel
def damping(regularization: float, weight: float) -> float:
    """ρ / weight, bounded so that no step overflows or divides infinity by itself."""
    return min(max(regularization / weight, 1e-20), 1e300)


@kernel
def remaining(explained: float) -> float:
    """The share of a variance that a step leaves. Rounding must not take it to zero or below."""
    return max(1 - explained, 1e-7)
