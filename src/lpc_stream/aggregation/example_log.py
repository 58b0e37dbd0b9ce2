"""What the thresholds need of each example, written down by a shard that cannot teach them."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import MOST_NAMED
from lpc_stream.preferences.tags import UNKNOWN


@struct
class Log(Struct):
    """A tag that is yet to come has no chance. The named tags end at the first share of 0."""

    size: int
    strengths: Array = array(np.float32, 2)
    relevance: Array = array(np.int8, 2)
    weights: Array = array(np.float64)
    is_open: Array = array(np.bool_)
    may_be_complete: Array = array(np.bool_)
    named: Array = array(np.int32, 2)
    shares: Array = array(np.float32, 2)

    def __init__(self, rows: int, labels: int) -> None:
        self.strengths = np.full((rows, labels), -np.inf, np.float32)
        self.relevance = np.full((rows, padded(labels)), UNKNOWN, np.int8)
        self.weights, self.named = np.zeros(rows), np.zeros((rows, MOST_NAMED), np.int32)
        self.shares = np.zeros((rows, MOST_NAMED), np.float32)
        self.is_open, self.may_be_complete = np.zeros((2, rows), bool)

    @method
    def append(self, board: Any, relevance: Array, labels: int, weight: float) -> None:
        """Under thresholds that have learned nothing, so that logits are strengths."""
        row, named = self.size, board.named
        for tag in range(labels):
            self.strengths[row, tag], self.relevance[row, tag] = board.logits[tag], relevance[tag]
        named.write(self.named[row], self.shares[row])
        self.is_open[row], self.may_be_complete[row] = board.is_open, board.may_be_complete
        self.weights[row], self.size = weight, row + 1

    @method
    def recall(self, row: int, board: Any) -> None:
        board.is_open, board.may_be_complete = self.is_open[row], self.may_be_complete[row]
        board.named.read(self.named[row], self.shares[row])
