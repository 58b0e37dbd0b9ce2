"""The settings of a kernel perceptron."""

from __future__ import annotations

import numpy as np

from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.kernel.state import KernelPerceptrons
from lpc_stream.learners.kernel.store import KernelStore
from lpc_stream.settings import Forgetting, check_count, check_forgetting


class KernelPerceptron(Learner):
    """Curved boundaries: a margin sums an RBF kernel over stored examples, and a linear term.

    Steps are passive-aggressive. The kernel's width follows the usual distance from an example to
    the nearest stored one, so it needs no tuning. Time and memory grow until the budget is reached.

    Parameters
    ----------
    budget
        The most examples to keep. When it is reached, or `max_memory`, the oldest quarter go.
    forgetting
        The share of its weight that a stored example loses with each new one, or `"auto"`.

    References
    ----------
    - Crammer, Dekel, Keshet, Shalev-Shwartz and Singer (2006). Online passive-aggressive
      algorithms. JMLR 7, 551-585.

    Examples
    --------
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.KernelPerceptron())
    >>> for _ in range(30):
    ...     model.learn_one({"heat": 0}, "indoors")
    ...     model.learn_one({"heat": 20}, "outdoors")
    ...     model.learn_one({"heat": 40}, "indoors")
    >>> [model.predict_one({"heat": heat}) for heat in (0, 20, 40)]
    ['indoors', 'outdoors', 'indoors']
    """

    def __init__(self, *, budget: int = 10_000, forgetting: Forgetting = None) -> None:
        check_count("budget", budget)
        check_forgetting(forgetting)
        self.budget = budget
        self.forgetting = forgetting

    def _new_state(self) -> LearnerState:
        state = KernelPerceptrons(store=KernelStore(self.budget), area=np.zeros(0, np.float32))
        state.tunes_rate = self.forgetting == "auto"
        state.rate = 0 if state.tunes_rate else float(self.forgetting or 0)
        return state
