"""The settings of a dual perceptron."""

from __future__ import annotations

import numbers

from lpc_stream.compiled.jit import method as method
from lpc_stream.compiled.structs import Array as Array
from lpc_stream.compiled.structs import Struct as Struct
from lpc_stream.compiled.structs import array as array
from lpc_stream.compiled.structs import struct as struct
from lpc_stream.compiled.tables import Shape as Shape
from lpc_stream.compiled.tables import check_array as check_array
from lpc_stream.compiled.tables import check_range as check_range
from lpc_stream.compiled.tables import resized as resized
from lpc_stream.compiled.tables import table as table
from lpc_stream.compiled.tables import work as work
from lpc_stream.encoding.row import Row as Row
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.dual.inverted_index import InvertedIndex as InvertedIndex
from lpc_stream.learners.dual.state import DualPerceptrons
from lpc_stream.learners.example_store import ENTRY_BYTES as ENTRY_BYTES
from lpc_stream.learners.example_store import EXAMPLE_BYTES as EXAMPLE_BYTES
from lpc_stream.learners.example_store import ExampleStore as ExampleStore
from lpc_stream.learners.linear.pair_models import IndependentPairs as IndependentPairs
from lpc_stream.learners.linear.pair_models import pair_index as pair_index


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
        if budget is not None and (not isinstance(budget, numbers.Integral) or budget < 1):
            raise ValueError(f"budget is {budget!r}; pass a whole number of examples, or None")
        self.budget = budget

    def _new_state(self) -> LearnerState:
        return DualPerceptrons(self.budget)
