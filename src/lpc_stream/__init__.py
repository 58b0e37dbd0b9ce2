"""Learning by pairwise comparison on data streams."""

from lpc_stream import learners, metrics
from lpc_stream.encoding.features import Features
from lpc_stream.estimators.classifier import PairwiseClassifier
from lpc_stream.estimators.tagger import PairwiseMultiLabelClassifier

__all__ = ["Features", "PairwiseClassifier", "PairwiseMultiLabelClassifier", "learners", "metrics"]
