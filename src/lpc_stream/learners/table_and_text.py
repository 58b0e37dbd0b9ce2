"""The default where a table and a text stand side by side.

Tied weights learn the text by themselves, as if there were no columns. Their log-odds is then one
more part of each pair's logistic filter, whose gain finds how far the text can be trusted.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.encoding.layout import TEXT_PROPORTIONS, Layout, Proportions
from lpc_stream.encoding.row import Row
from lpc_stream.learners.additive.covariances import FullFilter
from lpc_stream.learners.additive.curves import Curves
from lpc_stream.learners.additive.frame import Frame
from lpc_stream.learners.additive.pairs import SPARSE, TERMS
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.arow.calibrated import CalibratedAROW
from lpc_stream.learners.base import BlendMember, Composite, Learner, LearnerState, composed
from lpc_stream.learners.linear.pair_models import pair_index
from lpc_stream.preferences.pairs import PreferencePairs

# The priors are tighter than a lone table's, as the text may well say all that there is to say.
_NUMBER, _CATEGORY, _CONSTANT = 1.0, 0.4, 0.25
_TEXT_CONSTANT = TEXT_PROPORTIONS.constant


@struct
class ColumnFilter(FullFilter):
    """It has no weights for sparse features."""

    sparse_weights: Array = table(np.float32, 0, "pair")
    sparse_variances: Array = table(np.float32, 0, "pair", for_learning=True)
    text_logits: Array = work(np.float32, "pair")

    trusts_parts: ClassVar = False

    @method
    def entries_of(self, row: Row) -> int:
        return 0

    @method
    def given_terms(self, pair: int) -> float:
        return self.text_logits[pair] / SPARSE


@struct
class TableAndTextState(BlendMember, Composite):
    columns: ColumnFilter
    text: CalibratedAROW

    prior_weights: ClassVar = FullFilter.prior_weights

    @method
    def hide_columns(self, row: Row) -> tuple[int, float]:
        """Gives what `show_columns` needs to undo it."""
        hidden = row.dense_size, row.dense[0]
        row.dense_size, row.dense[0] = 1, _TEXT_CONSTANT
        return hidden

    @method
    def show_columns(self, row: Row, hidden: Any) -> None:
        row.dense_size, row.dense[0] = hidden

    @method
    def is_slow(self) -> bool:
        return True

    @method
    def prepare(self, row: Row) -> None:
        hidden, text, pair = self.hide_columns(row), self.text, 0
        text.prepare(row)
        self.show_columns(row, hidden)
        self.columns.prepare(row)
        for later in range(self.labels + 1):
            logit = text.logit(later)
            for earlier in range(later):
                self.columns.text_logits[pair], pair = text.logit(earlier) - logit, pair + 1

    @method
    def borrow(self, row: Row) -> None:
        self.columns.borrow(row)

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        return self.columns.margin(row, first, second)

    @method
    def slope(self, first: int, second: int) -> float:
        return self.columns.slope(first, second)

    @method
    def member_slope(self, first: int, second: int) -> float:
        return self.columns.member_slope(first, second)

    @method
    def overrules(self, first: int, second: int) -> bool:
        return self.columns.overrules(first, second)

    @method
    def begin(self, row: Row) -> None:
        self.columns.begin(row)
        self.text.begin(row)

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        # Tied weights reorder the losers, so they go last.
        self.columns.learn(row, preferences, weight)
        hidden = self.hide_columns(row)
        self.text.learn(row, preferences, weight)
        self.show_columns(row, hidden)

    @method
    def finish(self, row: Row, weight: float) -> None:
        self.columns.finish(row, weight)
        hidden = self.hide_columns(row)
        self.text.finish(row, weight)
        self.show_columns(row, hidden)

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        return self.text.has_room(entries, preferences) and self.columns.has_room(entries, 0)

    def parts_of(self, row: Row, first: int, second: int) -> Array:
        gain = self.columns.gains[pair_index(first, second), TERMS] * self.text.slopes[0]
        _, weights = self.text.weights_of(first, second, row.slots[: row.sparse_size])
        terms = gain * weights * row.sparse[: row.sparse_size]
        return self.columns.parts_of(row, first, second, terms)


class TableAndText(Learner):
    """Not public: the default chooses it."""

    def _new_state(self) -> LearnerState:
        columns = ColumnFilter(frame=Frame(_NUMBER, _CATEGORY), curves=Curves())
        return composed(TableAndTextState, columns=columns, text=AROW("tied")._new_state())

    def _proportions(self, layout: Layout) -> Proportions:
        return AROW("full")._proportions(layout)._replace(constant=_CONSTANT)
