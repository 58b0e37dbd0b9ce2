"""Changes to a model that an exception cannot leave half made."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from lpc_stream.compiled.checkpoint import Checkpoint
from lpc_stream.encoding.vocabulary.rebuilding import forget_abandoned_names
from lpc_stream.engine.model import Model


class _Open(NamedTuple):
    """It stands once the model has learned more than `rows` examples."""

    rows: float
    before: Checkpoint | None = None
    finish: Callable[[], None] | None = None


class Changes:
    """A kernel learns an example in one step. What prepares for that is undone unless it follows.

    Each method leaves its whole effect in one assignment, and `settle` may be run again.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._open: _Open | None = None

    @property
    def is_open(self) -> bool:
        return self._open is not None

    def begin(self, *, stands_if_learned: bool = True) -> None:
        """From here on, an exception undoes whatever is done to the model."""
        if self._open is None:
            self._model.journal.clear()
            rows = self._model.rows if stands_if_learned else math.inf
            self._open = _Open(rows, self._model.checkpoint())

    def commit(self, finish: Callable[[], None] | None = None) -> None:
        """Let the change stand. `settle` runs `finish` until it has once come to its end."""
        self._open = finish and _Open(-1, finish=finish)

    def settle(self) -> None:
        """Complete the change, or undo it."""
        if change := self._open:
            if change.finish:
                change.finish()
            elif change.before and self._model.rows <= change.rows:
                change.before.restore()
                forget_abandoned_names(self._model.encoder)
            self._model.journal.clear()
            self._open = None
