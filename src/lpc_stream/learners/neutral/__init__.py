"""The settings of the default tagger, and when it converts."""

from __future__ import annotations

import math

from lpc_stream.compiled.tables import CHECKED_FEATURES, Shape
from lpc_stream.encoding.layout import Layout, Proportions
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.families import Family
from lpc_stream.learners.neutral.dense import DenseTagModels
from lpc_stream.learners.neutral.sparse import SparseTagModels, convert_to_sparse
from lpc_stream.settings import check_choice, check_positive


class NeutralAROW(Learner):
    """For tagging only: a diagonal AROW for each tag against the neutral label, and no others.

    Parameters
    ----------
    regularization
        The larger, the smaller the steps. An example's weight divides it.
    sparse
        Store only the weights that examples have set, in place of 2kd numbers for k tags and d
        features. At `max_memory` the least useful are pruned.

    References
    ----------
    - Crammer, Kulesza and Dredze (2009). Adaptive regularization of weight vectors. NIPS.
    - The neutral label: Fürnkranz, Hüllermeier, Loza Mencía and Brinker (2008). Multilabel
      classification via calibrated label ranking. Machine Learning 73(2), 133-153.

    Examples
    --------
    >>> from lpc_stream import Features, PairwiseMultiLabelClassifier, learners
    >>> learner = learners.NeutralAROW(regularization=0.5)
    >>> model = PairwiseMultiLabelClassifier(learner, features=Features(text=["body"]))
    >>> for _ in range(10):
    ...     model.learn_one({"body": "Refund for my late parcel"}, ["billing", "delivery"])
    ...     model.learn_one({"body": "My card was declined"}, ["billing"])
    ...     model.learn_one({"body": "I cannot log in"}, ["account"])
    >>> model.predict_tags_one({"body": "My card was declined"})
    ['billing']
    """

    def __init__(self, *, regularization: float = 1.0, sparse: bool = False) -> None:
        check_positive("regularization", regularization)
        check_choice("sparse", sparse, False, True)
        self.regularization = regularization
        self.sparse = sparse

    def _new_state(self) -> LearnerState:
        kind = SparseTagModels if self.sparse else DenseTagModels
        return kind(regularization=self.regularization)

    def _proportions(self, layout: Layout) -> Proportions:
        # Most tags are rare, and the constant must be quick to learn that.
        return Proportions(constant=1, number=0.2 if layout.kind == "text" else 1, numbers=0.5)


def _is_better_sparse(shape: Shape, _state: object) -> bool:
    """From here on the lists are far smaller, and growing the tables would cost what they save.

    A small vocabulary fills its lists, which are then several times slower than a table.
    """
    return shape.labels > SPARSE_TAGS and shape.sparse > CHECKED_FEATURES


SPARSE_TAGS = 512
_DENSE = NeutralAROW()
NEUTRAL_FAMILY = Family(
    (_DENSE, NeutralAROW(sparse=True)),
    lambda _: _DENSE,
    convert_to_sparse,
    last_may_be_larger=True,
    labels_beside_text=math.inf,
    prefers_last=_is_better_sparse,
)
