"""AROW's step for pairs that each have a model: if margin < 1, pull = 1 − margin and noise = ρ."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.learners.second_order import DiagonalPairs, FullPairs, SecondOrderPairs, damping

# AROW's margins are about 1 where it is sure.
FIRST_SLOPE = 11


@method
def hinge_pull(
    self: SecondOrderPairs, margin: float, spread: float, weight: float
) -> tuple[float, float]:
    return 1 - margin, damping(self.regularization, weight)


@struct
class DiagonalAROW(DiagonalPairs):
    slopes: Array = table(np.float32, "pair", initial=FIRST_SLOPE)
    pull = hinge_pull


@struct
class FullAROW(FullPairs):
    slopes: Array = table(np.float32, "pair", initial=FIRST_SLOPE)
    pull = hinge_pull
