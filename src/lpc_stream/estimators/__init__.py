"""River estimators that wire the three steps together."""

from lpc_stream.estimators.classifier import PairwiseClassifier
from lpc_stream.estimators.tagger import PairwiseMultiLabelClassifier

__all__ = ["PairwiseClassifier", "PairwiseMultiLabelClassifier"]
