"""The settings of a blend, and the members that it chooses for itself."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.layout import Layout, Proportions
from lpc_stream.learners.additive import AdditiveLogistic
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.blend.mixer import MOST_SCORES
from lpc_stream.learners.blend.state import blended
from lpc_stream.learners.families import Family
from lpc_stream.learners.forest import Forest
from lpc_stream.learners.neighbours import Neighbours
from lpc_stream.learners.table_and_text import TableAndText

_FORESTS = Forest(), Forest(trees=4, budget=400, seed=1)
_LONE_FOREST = Forest(trees=32)
# Of the members that forget: one for a slow drift, and one for sudden changes.
_RATES = 1e-3, 1e-1


class Blend(Learner):
    """Several learners, and for each pair, a learned weight for each of them.

    Parameters
    ----------
    members
        Up to eight of this package's learners, of which a forest counts as two. Without them it
        takes the estimator's default learner, and on a table, forests and learners that forget.

    Examples
    --------
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.Blend())
    >>> for _ in range(30):
    ...     model.learn_one({"heat": 0}, "indoors")
    ...     model.learn_one({"heat": 20}, "outdoors")
    ...     model.learn_one({"heat": 40}, "indoors")
    >>> [model.predict_one({"heat": heat}) for heat in (0, 20, 40)]
    ['indoors', 'outdoors', 'indoors']
    """

    def __init__(self, members: Sequence[Learner] | None = None) -> None:
        self.members = None if members is None else _checked(members)

    def _new_state(self) -> LearnerState:
        return blended([member._new_member() for member in self.members or ()], self._forgetful())

    def _forgetful(self) -> list[int]:
        """The places of the members that forget. The first is never masked, so it is left out."""
        return [
            place
            for place, member in enumerate(self.members or ())
            if place and (getattr(member, "forgetting", None) or member == _FORESTS[1])
        ]

    def _description(self) -> tuple[str, dict[str, Any]]:
        return "Blend", {"members": [member._description() for member in self.members or ()]}

    def _has_description(self, name: str, settings: dict[str, Any]) -> bool:
        members, stored = self.members or (), settings.get("members", ())
        return (name, len(stored)) == ("Blend", len(members)) and all(
            member._has_description(*each) for member, each in zip(members, stored, strict=True)
        )

    def _proportions(self, layout: Layout) -> Proportions:
        linear = (member for member in self.members or () if not isinstance(member, Forest))
        return next(linear, Forest())._proportions(layout)


def _checked(members: Any) -> tuple[Learner, ...]:
    if not isinstance(members, list | tuple) or not members:
        raise TypeError(f"members is {members!r}; pass a list of learners, or None")
    for member in members:
        if not isinstance(member, Learner) or isinstance(member, Blend):
            raise TypeError(
                f"a member is {member!r}; pass instances from lpc_stream.learners, other than Blend"
            )
        if isinstance(member, AROW) and member.covariance == "auto":
            raise ValueError(
                "a member is AROW('auto'); name its covariance, or let Blend() choose its members"
            )
    if sum(1 + isinstance(member, Forest) for member in members) > MOST_SCORES:
        raise ValueError(f"a blend has at most {MOST_SCORES} members, and a forest counts as two")
    return tuple(member._frozen() for member in members)


def _companies(variant: Learner) -> list[tuple[Learner, ...]]:
    """The members that join a variant on a table, and those that are left at the ceiling."""
    if isinstance(variant, TableAndText):
        return [_FORESTS]
    if not isinstance(variant, AROW | AdditiveLogistic):
        return [(_LONE_FOREST,)]
    forgetful = (AROW(variant.covariance, forgetting=rate) for rate in _RATES)
    for_wide = (Neighbours(),) if variant.covariance == "diagonal" else ()
    return [(*_FORESTS, *forgetful, *for_wide), _FORESTS[:1]]


@functools.lru_cache(16)
def blend_family(default: Family) -> Family:
    """Each of the default's variants with its company, and then those for text alone."""
    for_text = default.variants[default.variants.index(default.choose(Layout("text"))) :]
    for_tables = {
        variant: [Blend([variant, *others]) for others in _companies(variant)]
        for variant in default.variants
        if getattr(variant, "covariance", None) != "tied" and not getattr(variant, "sparse", False)
    }
    alone = [Blend([variant]) for variant in for_text]
    for_mixed = [blend for variant in default.for_mixed for blend in for_tables[variant]]
    # Where labels are too many for pairs, a forest still takes the columns.
    with_forest = [Blend([for_text[0], _FORESTS[0]])] if default.for_mixed else []

    def choose(layout: Layout) -> Learner:
        if layout.kind != "text":
            return for_tables[default.choose(layout)][0]
        return [*with_forest * layout.is_mixed, *alone][0]

    def convert(state: Any, smaller: Any, shape: Shape, max_bytes: int) -> None:
        """Members keep their places from variant to variant."""
        smaller.resize_direct_tables(shape)
        for role, fresh in zip(smaller.roles, smaller.members, strict=True):
            if role not in state.roles:
                fresh.resize(shape)
            elif type(member := getattr(state, role)) is type(fresh):
                setattr(smaller, role, member)
            elif default.convert:
                default.convert(member, fresh, shape, max_bytes)

    blends = (blend for each in for_tables.values() for blend in each)
    return default._replace(
        variants=(*blends, *with_forest, *alone),
        choose=choose,
        convert=convert,
        prefers_last=lambda shape, state: (
            len(state.roles) == 1 and default.prefers_last(shape, state)
        ),
        for_mixed=(*for_mixed, *with_forest),
    )
