"""Learning by pairwise comparison on data streams."""

import importlib
from typing import TYPE_CHECKING, Any

from lpc_stream import learners
from lpc_stream.encoding.features import Features
from lpc_stream.estimators import PairwiseClassifier, PairwiseMultiLabelClassifier
from lpc_stream.persistence import ModelFileError, load, save

if TYPE_CHECKING:
    from lpc_stream import files, metrics

__all__ = [
    "Features",
    "ModelFileError",
    "PairwiseClassifier",
    "PairwiseMultiLabelClassifier",
    "files",
    "learners",
    "load",
    "metrics",
    "save",
]


def __getattr__(name: str) -> Any:
    # These load on first use. River's metrics take longer to import than all the rest.
    if name in ("files", "metrics"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
