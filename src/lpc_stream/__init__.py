"""Learning by pairwise comparison on data streams."""

import importlib
from typing import TYPE_CHECKING, Any

from lpc_stream import learners
from lpc_stream.encoding.features import Features
from lpc_stream.estimators import (
    CompetenceClassifier,
    HierarchicalClassifier,
    MultipartiteRanker,
    ObjectRanker,
    OrdinalClassifier,
    OutputCodeClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    PlackettLuceClassifier,
    PlackettLuceRanker,
)
from lpc_stream.persistence import ModelFileError, export, load, save
from lpc_stream.preferences.targets import Not, Preferences, Reviewed, TopK

if TYPE_CHECKING:
    from lpc_stream import files, metrics

__all__ = [
    "CompetenceClassifier",
    "Features",
    "HierarchicalClassifier",
    "ModelFileError",
    "MultipartiteRanker",
    "Not",
    "ObjectRanker",
    "OrdinalClassifier",
    "OutputCodeClassifier",
    "PairwiseClassifier",
    "PairwiseLabelRanker",
    "PairwiseMultiLabelClassifier",
    "PlackettLuceClassifier",
    "PlackettLuceRanker",
    "Preferences",
    "Reviewed",
    "TopK",
    "export",
    "files",
    "learners",
    "load",
    "metrics",
    "save",
]


def __getattr__(name: str) -> Any:
    # These load on first use. River's metrics take longer to import than all the rest.
    if name in ("distributed", "files", "metrics", "sklearn"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
