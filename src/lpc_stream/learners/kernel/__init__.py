"""The settings of a kernel perceptron."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import kernel as kernel
from lpc_stream.compiled.jit import method as method
from lpc_stream.compiled.lanes import LANES as LANES
from lpc_stream.compiled.lanes import clip as clip
from lpc_stream.compiled.lanes import least as least
from lpc_stream.compiled.lanes import load as load
from lpc_stream.compiled.lanes import near_exp as near_exp
from lpc_stream.compiled.lanes import padded as padded
from lpc_stream.compiled.lanes import splat as splat
from lpc_stream.compiled.lanes import store as store
from lpc_stream.compiled.lanes import total as total
from lpc_stream.compiled.lanes import where as where
from lpc_stream.compiled.structs import Array as Array
from lpc_stream.compiled.structs import Struct as Struct
from lpc_stream.compiled.structs import array as array
from lpc_stream.compiled.structs import struct as struct
from lpc_stream.compiled.tables import Shape as Shape
from lpc_stream.compiled.tables import resized as resized
from lpc_stream.compiled.tables import table as table
from lpc_stream.compiled.tables import work as work
from lpc_stream.encoding.row import Row as Row
from lpc_stream.encoding.scaling.scaler import Scaler as Scaler
from lpc_stream.encoding.scaling.standardiser import CLIP as CLIP
from lpc_stream.encoding.scaling.standardiser import INVERSE_DEVIATION as INVERSE_DEVIATION
from lpc_stream.encoding.scaling.standardiser import MEAN as MEAN
from lpc_stream.encoding.vocabulary.encoder import Encoder as Encoder
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.kernel.state import KernelPerceptrons
from lpc_stream.learners.kernel.store import KernelStore
from lpc_stream.learners.linear.pair_models import IndependentPairs as IndependentPairs
from lpc_stream.learners.linear.pair_models import pair_index as pair_index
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
