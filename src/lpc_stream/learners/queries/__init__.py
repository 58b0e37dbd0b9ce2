"""The default learner of `ObjectRanker`, which scores each candidate of a query once."""

from __future__ import annotations

from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.families import Family
from lpc_stream.learners.queries.state import QueryState


class QueryFilter(Learner):
    """Not public: `ObjectRanker` chooses it."""

    def _new_state(self) -> LearnerState:
        return QueryState()


QUERY_FAMILY = Family((QueryFilter(),), lambda _: QueryFilter())
