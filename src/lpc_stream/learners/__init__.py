"""Step 2: the models of all pairs. These classes are settings; an estimator owns the state."""

from lpc_stream.learners.additive import AdditiveLogistic
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.blend import Blend
from lpc_stream.learners.dual import DualPerceptron
from lpc_stream.learners.forest import Forest
from lpc_stream.learners.kernel import KernelPerceptron
from lpc_stream.learners.logistic import Logistic
from lpc_stream.learners.neutral import NeutralAROW
from lpc_stream.learners.perceptron import Perceptron

__all__ = [
    "AROW",
    "AdditiveLogistic",
    "Blend",
    "DualPerceptron",
    "Forest",
    "KernelPerceptron",
    "Logistic",
    "NeutralAROW",
    "Perceptron",
]
