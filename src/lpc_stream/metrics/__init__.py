"""Streaming metrics that River lacks."""

from lpc_stream.metrics.tag_rankings import AveragePrecision, PrecisionAtK, RankingLoss
from lpc_stream.metrics.tag_sets import ExactMatch, ExampleF1, HammingLoss, MacroF1, MicroF1

__all__ = [
    "AveragePrecision",
    "ExactMatch",
    "ExampleF1",
    "HammingLoss",
    "MacroF1",
    "MicroF1",
    "PrecisionAtK",
    "RankingLoss",
]
