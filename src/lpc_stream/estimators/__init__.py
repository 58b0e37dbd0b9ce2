"""River estimators that wire the three steps together."""

from lpc_stream.estimators.classifier import PairwiseClassifier
from lpc_stream.estimators.competence import CompetenceClassifier
from lpc_stream.estimators.hierarchical import HierarchicalClassifier
from lpc_stream.estimators.object_ranker import ObjectRanker
from lpc_stream.estimators.ordinal import MultipartiteRanker, OrdinalClassifier
from lpc_stream.estimators.output_code import OutputCodeClassifier
from lpc_stream.estimators.plackett_luce import PlackettLuceClassifier, PlackettLuceRanker
from lpc_stream.estimators.ranker import PairwiseLabelRanker
from lpc_stream.estimators.tagger import PairwiseMultiLabelClassifier

__all__ = [
    "CompetenceClassifier",
    "HierarchicalClassifier",
    "MultipartiteRanker",
    "ObjectRanker",
    "OrdinalClassifier",
    "OutputCodeClassifier",
    "PairwiseClassifier",
    "PairwiseLabelRanker",
    "PairwiseMultiLabelClassifier",
    "PlackettLuceClassifier",
    "PlackettLuceRanker",
]
