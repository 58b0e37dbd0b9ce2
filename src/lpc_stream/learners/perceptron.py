"""The perceptron, plain and averaged."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.linear.pair_models import PairModels, add_row, dot
from lpc_stream.settings import check_choice


class Perceptron(Learner):
    """A perceptron for each pair: the published method, and the fastest learner.

    Parameters
    ----------
    averaged
        Predict with the mean of all the weights that a pair has had. More accurate on a steady
        stream, for twice the memory.

    References
    ----------
    - Loza Mencía, Park and Fürnkranz (2009). Efficient voting prediction for pairwise multilabel
      classification. ESANN.

    Examples
    --------
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.Perceptron())
    >>> for _ in range(20):
    ...     model.learn_one({"legs": 4, "kg": 30}, "dog")
    ...     model.learn_one({"legs": 4, "kg": 4}, "cat")
    ...     model.learn_one({"legs": 2, "kg": 2}, "hen")
    >>> model.predict_one({"legs": 4, "kg": 5})
    'cat'
    """

    def __init__(self, *, averaged: bool = False) -> None:
        check_choice("averaged", averaged, True, False)
        self.averaged = averaged

    def _new_state(self) -> LearnerState:
        return AveragedPerceptrons() if self.averaged else Perceptrons()


@struct
class Perceptrons(PairModels):
    slopes: Array = table(np.float32, "pair", initial=1)

    @method
    def learn_pair(self, row: Row, pair: int, sign: float, margin: float, weight: float) -> None:
        """On a mistake, w += weight · sign · x."""
        if margin <= 0:
            add_row(self.dense_weights, self.sparse_weights, pair, row, sign * weight)


@struct
class AveragedPerceptrons(Perceptrons):
    """The mean of a pair's weights is w − lag / age, where lag sums each step times its age.

    So an example that causes no step costs no write to the weights.
    """

    dense_lag: Array = table(np.float32, "pair", "dense")
    sparse_lag: Array = table(np.float32, "sparse", "pair")
    age: Array = table(np.float64, "pair")

    @method
    def pair_margin(self, row: Row, pair: int) -> float:
        if self.age[pair] == 0:
            return 0.0
        lag = dot(self.dense_lag, self.sparse_lag, pair, row)
        return dot(self.dense_weights, self.sparse_weights, pair, row) - lag / self.age[pair]

    @method
    def learn_pair(self, row: Row, pair: int, sign: float, margin: float, weight: float) -> None:
        """Mistakes are those of the latest weights, not of the mean."""
        if sign * dot(self.dense_weights, self.sparse_weights, pair, row) <= 0:
            add_row(self.dense_weights, self.sparse_weights, pair, row, sign * weight)
            add_row(self.dense_lag, self.sparse_lag, pair, row, sign * weight * self.age[pair])
        self.age[pair] += 1

    def _pair_weights(self, pair: int) -> tuple[Array, Array]:
        dense, sparse = super()._pair_weights(pair)
        age = self.age[pair] or 1.0
        return dense - self.dense_lag[pair] / age, sparse - self.sparse_lag[:, pair] / age
