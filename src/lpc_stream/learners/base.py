"""What every learner provides, and the base of those that are made of others."""

from __future__ import annotations

import abc
import functools
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Shape, Tables
from lpc_stream.encoding.layout import (
    EMBEDDED_PROPORTIONS,
    NARROW,
    TEXT_PROPORTIONS,
    Layout,
    Proportions,
)
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.settings import Settings

# What kind of target a task has.
CLASSES, TAGS, RANKS = range(3)
# Of a model's memory, for the examples that all members of a composite store.
_MOST_STORE_SHARE = 0.4


@struct
class LearnerState(Tables):
    """The models of all pairs of labels.

    Index `labels` is a template for unseen labels, which loses to every example. A new label starts
    as a copy of it, and so is no worse off than if it had been known from the start.

    Its `work` arrays hold what it works out for the row at hand. Each thread gets its own.
    """

    labels: int

    # Whether its kernels run without calling Python.
    is_compiled: ClassVar[bool] = True
    # Whether it answers from the examples themselves, and so cannot be exported.
    needs_rows: ClassVar[bool] = False
    # The part of a model's memory that is set aside for stored examples.
    store_share: ClassVar[float] = 0.0
    # What it does when they are full.
    when_full: ClassVar[str] = (
        "forgets its oldest examples; {} to keep them, or give the learner a budget"
    )
    # Python objects that hold some of what it has learned.
    held_objects: Sequence[Any] = ()

    @method
    def has_all_pairs(self) -> bool:
        """Whether it learns from any pair, not only from those with the neutral label."""
        return True

    @method
    def is_transitive(self) -> bool:
        """Whether logit(a, c) = logit(a, b) + logit(b, c), which makes coupling a softmax."""
        return False

    @method
    def is_slow(self) -> bool:
        """Whether it leaves passing changes to the fast correction, as the defaults do."""
        return False

    @method
    def prefetch_row(self, row: Row, learns: bool) -> None:
        """Start to fetch the weights of a raw row, so that they arrive while it is scaled."""

    @method
    def prepare(self, row: Row) -> None:
        """Do the work that all of a row's margins share. Call it before any method below."""

    @method
    def focus(self, row: Row, label: int) -> None:
        """A hint that most of this label's margins are about to be asked."""

    @method
    def borrow(self, row: Row) -> None:
        """Until the next `prepare`, let pairs that have seldom met borrow from the others."""

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        """Positive if `first` is preferred, and exactly the negative of the reverse."""
        raise NotImplementedError

    @method
    def slope(self, first: int, second: int) -> float:
        """The positive factor that turns a margin into the log-odds of a preference."""
        raise NotImplementedError

    @method
    def prepare_stand_in(
        self, row: Row, preferences: PreferencePairs, labels: int, weight: float
    ) -> bool:
        """See a tagged example, after `prepare`. In a run of one tag it is no fair sample.

        A learner may then prepare a made-up one in its place, and write its relevance in `made_up`.
        """
        return False

    @method
    def begin(self, row: Row) -> None:
        """An example is learned by this, then `learn` for each of its rounds, then `finish`."""

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        raise NotImplementedError

    @method
    def finish(self, row: Row, weight: float) -> None:
        pass

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        """Whether an example of this size can be learned without allocating."""
        return True

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        """Make `has_room` true. Returns whether something was forgotten for lack of memory."""
        return False

    def allow(self, parts_bytes: int) -> None:
        """Learn how much memory the parts that all pairs share may take."""

    def set_labels(self, count: int) -> None:
        self.labels = count

    def add_label(self) -> None:
        self.copy_template(self.labels)
        self.set_labels(self.labels + 1)

    def attach(self, encoder: Encoder) -> None:
        """Learn where the names of the features are."""

    def set_kind(self, kind: int) -> None:
        """Learn whether its preferences come from classes, tags or rankings."""

    @classmethod
    def compiled_as(cls) -> type[LearnerState]:
        """The class whose kernels it uses."""
        return cls

    def guard(self, entry: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap an entry point that was compiled for this state."""
        return entry

    def weights_of(self, first: int, second: int, slots: Any = slice(None)) -> tuple[Array, Array]:
        """The dense weights behind `margin(row, first, second)`, and those of sparse slots."""
        raise NotImplementedError

    def parts_of(self, row: Row, first: int, second: int) -> Array:
        """After `prepare`: each dense feature's part of the margin, then each sparse entry's."""
        size, entries = row.dense_size, slice(row.sparse_size)
        dense, sparse = self.weights_of(first, second, row.slots[entries])
        return np.concatenate([dense[:size] * row.dense[:size], sparse * row.sparse[entries]])


class BlendMember:
    """What a state needs besides to be a member of a blend."""

    # What a blend first multiplies each of its scores by.
    prior_weights: ClassVar[tuple[float, ...]] = (1.2,)

    @method
    def write_scores(self: Any, row: Row, first: int, second: int, member_scores: Array) -> None:
        """What it tells a blend of a pair: exactly the negative of the reverse."""
        member_scores[0] = self.margin(row, first, second) * self.member_slope(first, second)

    @method
    def member_slope(self: Any, first: int, second: int) -> float:
        """A member score should be about 2 where it is sure."""
        return self.slope(first, second) / 4

    @method
    def overrules(self: Any, first: int, second: int) -> bool:
        """Whether the pair's labels have come sorted, which misleads the other members."""
        return False

    def weighed_parts(self: Any, row: Row, first: int, second: int, weights: Array) -> Array:
        """`parts_of`, for the sum of its scores with these weights."""
        return weights[0] * self.member_slope(first, second) * self.parts_of(row, first, second)


@struct
class ScoresOnce(BlendMember, LearnerState):
    """A member that has no weights, and scores all labels at some cost.

    An example is mostly learned right after it was predicted, so it keeps that row's scores.
    """

    is_scored: bool

    @method
    def is_transitive(self) -> bool:
        return True

    @method
    def member_slope(self, first: int, second: int) -> float:
        return 1.0

    def set_labels(self, count: int) -> None:
        self.labels, self.is_scored = count, False

    def for_thread(self, *, shares_tables: bool) -> Self:
        twin = super().for_thread(shares_tables=shares_tables)
        twin.is_scored = False
        return twin

    def resize(self, capacity: Shape) -> Self:
        self.is_scored, self._lengths = False, capacity.lengths(pad=True)
        return super().resize(capacity)

    def weights_of(self, first: int, second: int, slots: Any = slice(None)) -> tuple[Array, Array]:
        return np.zeros(self._lengths["dense"]), np.zeros(self._lengths["sparse"])[slots]


class Shardable:
    """A state whose pairs or tags can be trained apart.

    It has the fields `shard` and `shards`, and if there are several, trains only its own share.
    """

    shard: int
    shards: int

    def for_shard(self: Any, shard: int, shards: int) -> Any:
        """A twin for one thread, which trains its share in the model's own tables."""
        twin = self.for_thread(shares_tables=True)
        twin.shard, twin.shards = shard, shards
        return twin

    def shard_tables(self, tables: dict[str, Array], shard: int, shards: int) -> dict[str, Array]:
        """Of a whole model's stored tables, what one shard needs."""
        return tables

    def trained_share(self, tables: dict[str, Array]) -> dict[str, Array]:
        """Of a shard's stored tables, what it has trained."""
        raise NotImplementedError

    def joined(self, shares: Sequence[dict[str, Array]]) -> dict[str, Array]:
        """The whole model's stored tables."""
        raise NotImplementedError


class Learner(Settings, abc.ABC):
    """The settings of a learner."""

    def __init__(self) -> None:
        """River reads the signature, so a learner without arguments needs one too."""

    @abc.abstractmethod
    def _new_state(self) -> LearnerState:
        """A state that has learned nothing, and has no tables yet."""

    def _new_member(self) -> LearnerState:
        """The same, as a member of a blend."""
        return self._new_state()

    def _description(self) -> tuple[str, dict[str, Any]]:
        return type(self).__name__, self._get_params()

    def _has_description(self, name: str, settings: dict[str, Any]) -> bool:
        """An argument that is newer than a stored description has its default."""
        return name == type(self).__name__ and type(self)(**settings) == self

    def _proportions(self, layout: Layout) -> Proportions:
        """Many features at full size would make the first steps far too sure of themselves."""
        if layout.kind == "text":
            return TEXT_PROPORTIONS if len(layout.columns) <= NARROW else EMBEDDED_PROPORTIONS
        return Proportions(constant=1, number=1, numbers=4 if len(layout.columns) <= NARROW else 2)


@struct
class Composite(LearnerState):
    """A state made of others, which `composed` gives it as fields.

    They grow and are stored with it, and each has its own work area. Its compiled methods say how
    they learn and answer together.
    """

    def set_labels(self, count: int) -> None:
        self.labels = count
        for member in self.members:
            member.set_labels(count)

    def attach(self, encoder: Encoder) -> None:
        for member in self.members:
            member.attach(encoder)

    def set_kind(self, kind: int) -> None:
        for member in self.members:
            member.set_kind(kind)

    def allow(self, parts_bytes: int) -> None:
        having = [member for member in self.members if member.has_axis("leaf")]
        for member in having:
            member.allow(parts_bytes // len(having))

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        """Members that store examples share the bytes as their `store_share`s do."""
        whole = sum(member.store_share for member in self.members) or 1
        were_full = [
            member.make_room(entries, preferences, int(max_bytes * member.store_share / whole))
            for member in self.members
            if not member.has_room(entries, preferences)
        ]
        return any(were_full)


def composed(base: type[Composite], **members: LearnerState) -> Any:
    """A `base` with these members. Its kernels are compiled for their classes."""
    classes = {role: type(member) for role, member in members.items()}
    return _composite_class(base, **classes)(**members)


@functools.cache
def _composite_class(base: type[Composite], **classes: type[LearnerState]) -> Any:
    body = {
        "__module__": base.__module__,
        "__annotations__": {role: cls for role, cls in classes.items() if role not in base._layout},
        "roles": tuple(classes),
        "store_share": min(sum(cls.store_share for cls in classes.values()), _MOST_STORE_SHARE),
        "when_full": max(classes.values(), key=lambda cls: cls.store_share).when_full,
    }
    name = "_".join(cls.__name__ for cls in (base, *classes.values()))
    made = struct(types.new_class(name, (base,), exec_body=lambda space: space.update(body)))
    # The disk cache of kernels finds a class by its name in its module.
    setattr(sys.modules[base.__module__], name, made)
    return made
