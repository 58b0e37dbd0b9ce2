"""The settings of a forest."""

from __future__ import annotations

from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.blend.state import blended
from lpc_stream.learners.forest.state import FEWEST_ROWS, ForestState
from lpc_stream.learners.forest.trees import MOST_TREES
from lpc_stream.settings import check_count

_LARGEST_BUDGET, _LARGEST_SEED = 1_000_000, 500_000


class Forest(Learner):
    """Random trees that grow with each example, on one store of unscaled rows.

    The trees take turns at being grown again from the store, so early splits do not last.

    Parameters
    ----------
    trees
        How many, up to 256.
    budget
        The most rows to keep. The oldest are replaced, but for those of rare labels.
    seed
        The same seed and examples give the same model.

    References
    ----------
    - Random cuts: Geurts, Ernst and Wehenkel (2006). Extremely randomized trees. Machine Learning
      63(1), 3-42.

    Examples
    --------
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.Forest())
    >>> for _ in range(30):
    ...     model.learn_one({"heat": 0}, "indoors")
    ...     model.learn_one({"heat": 20}, "outdoors")
    ...     model.learn_one({"heat": 40}, "indoors")
    >>> [model.predict_one({"heat": heat}) for heat in (0, 20, 40)]
    ['indoors', 'outdoors', 'indoors']
    """

    def __init__(self, *, trees: int = 16, budget: int = 20_000, seed: int = 0) -> None:
        check_count("trees", trees, most=MOST_TREES)
        check_count("budget", budget, least=FEWEST_ROWS, most=_LARGEST_BUDGET)
        check_count("seed", seed, least=0, most=_LARGEST_SEED)
        self.trees = trees
        self.budget = budget
        self.seed = seed

    def _new_member(self) -> LearnerState:
        return ForestState(int(self.trees), int(self.budget), int(self.seed), True)

    def _new_state(self) -> LearnerState:
        """Its two scores are weighed as a blend's members are."""
        return blended([ForestState(int(self.trees), int(self.budget), int(self.seed), False)])
