"""Learning by pairwise comparison on data streams."""

from lpc_stream import learners
from lpc_stream.encoding.features import Features
from lpc_stream.estimators.classifier import PairwiseClassifier

__all__ = ["Features", "PairwiseClassifier", "learners"]
