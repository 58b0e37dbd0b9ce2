"""What every learner provides."""

from __future__ import annotations

import abc
from typing import ClassVar

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables
from lpc_stream.encoding.row import Row
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.settings import Settings


@struct
class LearnerState(Tables):
    """The models of all pairs of labels.

    Index `labels` is a spare label that loses to every example. A new label starts as a copy of
    it, and so is no worse off than if it had been known from the start.
    """

    labels: int

    # Whether logit(a, c) = logit(a, b) + logit(b, c), which makes coupling a softmax.
    is_transitive: ClassVar[bool] = False

    @method
    def prepare(self, row: Row) -> None:
        """Do the work that all of a row's margins share. Call it before asking for any."""

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        """Positive if `first` is preferred, and exactly the negative of the reverse."""
        raise NotImplementedError

    @method
    def slope(self, first: int, second: int) -> float:
        """The positive factor that turns a margin into the log-odds of a preference."""
        raise NotImplementedError

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        raise NotImplementedError

    def add_label(self) -> None:
        """Make the spare a label, and a copy of it the spare. The tables must have room."""
        raise NotImplementedError

    def weights_of(self, first: int, second: int) -> tuple[Array, Array]:
        """The dense and the sparse weights behind `margin(row, first, second)`."""
        raise NotImplementedError


class Learner(Settings, abc.ABC):
    """The settings of a learner."""

    @abc.abstractmethod
    def _new_state(self) -> LearnerState:
        """A state that has learned nothing, and has no tables yet."""
