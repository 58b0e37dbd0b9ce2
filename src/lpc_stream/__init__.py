"""Learning by pairwise comparison on data streams."""

import importlib
from typing import TYPE_CHECKING, Any

from lpc_stream import learners
from lpc_stream.encoding.features import Features
from lpc_stream.estimators.classifier import PairwiseClassifier
from lpc_stream.estimators.tagger import PairwiseMultiLabelClassifier

if TYPE_CHECKING:
    from lpc_stream import metrics

__all__ = ["Features", "PairwiseClassifier", "PairwiseMultiLabelClassifier", "learners", "metrics"]


def __getattr__(name: str) -> Any:
    # River's metrics take longer to import than all the rest.
    if name == "metrics":
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
