"""The settings of a dual perceptron."""

from __future__ import annotations

from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.dual.state import DualPerceptrons
from lpc_stream.settings import check_count


class DualPerceptron(Learner):
    """The answers of `Perceptron()`, where weights for every pair would not fit in memory.

    It keeps each example that caused a mistake once, and a note of each mistake. So its memory
    grows with the stream, not with pairs times features, and so does its time for an example.

    Parameters
    ----------
    budget
        The most examples to keep. When it is reached, or without it `max_memory`, the oldest
        quarter are forgotten.

    References
    ----------
    - Loza Mencía and Fürnkranz (2008). Efficient pairwise multilabel classification for large-scale
      problems in the legal domain. ECML PKDD, 50-65.

    Examples
    --------
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.DualPerceptron())
    >>> for _ in range(20):
    ...     model.learn_one({"legs": 4, "kg": 30}, "dog")
    ...     model.learn_one({"legs": 4, "kg": 4}, "cat")
    ...     model.learn_one({"legs": 2, "kg": 2}, "hen")
    >>> model.predict_one({"legs": 4, "kg": 5})
    'cat'
    """

    def __init__(self, *, budget: int | None = None) -> None:
        if budget is not None:
            check_count("budget", budget)
        self.budget = budget

    def _new_state(self) -> LearnerState:
        return DualPerceptrons(self.budget)
