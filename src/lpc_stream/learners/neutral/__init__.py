"""The settings of the default tagger, and when it converts."""

from __future__ import annotations

from lpc_stream.encoding.layout import Layout, Proportions
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.families import Family
from lpc_stream.learners.neutral.sparse import SparseTagModels, convert_to_sparse
from lpc_stream.learners.neutral.tag_models import DenseTagModels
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


_DENSE = NeutralAROW()
NEUTRAL_FAMILY = Family(
    (_DENSE, NeutralAROW(sparse=True)), lambda _: _DENSE, convert_to_sparse, last_may_be_larger=True
)
