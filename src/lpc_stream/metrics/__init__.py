"""The streaming metrics that River lacks."""

from lpc_stream.metrics.orders import CIndex, GradeError, TreeDistance
from lpc_stream.metrics.probabilities import BrierScore, CalibrationError, LogLoss
from lpc_stream.metrics.rankings import (
    NDCG,
    Completeness,
    Correctness,
    KendallTau,
    PositionError,
    Spearman,
)
from lpc_stream.metrics.tag_rankings import AveragePrecision, PrecisionAtK, RankingLoss
from lpc_stream.metrics.tag_sets import ExactMatch, ExampleF1, HammingLoss, MacroF1, MicroF1

__all__ = [
    "NDCG",
    "AveragePrecision",
    "BrierScore",
    "CIndex",
    "CalibrationError",
    "Completeness",
    "Correctness",
    "ExactMatch",
    "ExampleF1",
    "GradeError",
    "HammingLoss",
    "KendallTau",
    "LogLoss",
    "MacroF1",
    "MicroF1",
    "PositionError",
    "PrecisionAtK",
    "RankingLoss",
    "Spearman",
    "TreeDistance",
]
