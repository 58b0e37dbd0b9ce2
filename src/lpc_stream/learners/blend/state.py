"""A blend's state. It calls its members by address, so one compiled form serves any members."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from lpc_stream.compiled.jit import method, routine, run
from lpc_stream.compiled.lanes import clip, load, store, where
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, table
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.learners.base import LearnerState, composed
from lpc_stream.learners.blend.mixer import FIRST_PAIR_VARIANCE, MOST_SCORES, Mixer
from lpc_stream.learners.linear import kalman
from lpc_stream.learners.linear.pair_models import pair_index
from lpc_stream.preferences.pairs import PreferencePairs

_PREPARE, _FOCUS, _BORROW, _BEGIN, _FINISH = range(5)
# So that one member that is sure and wrong cannot outvote all others.
_LARGEST_SCORE = 5.0
# In examples: a member with little influence rests, and is then tried again.
_TRIAL, _REST, _LEAST_INFLUENCE = 512, 7 * 512, 0.03
_PROMPT_MEMORY = 64
# So many members start with some stacking weight. The others must earn it.
_TRUSTED = 2
# A member's score is about half of a log-odds.
_LOG_ODDS = 2.0


def _visit(member: LearnerState, row: Row, operation: int, label: int, weight: float) -> int:
    if operation == _PREPARE:
        member.prepare(row)
    elif operation == _FOCUS:
        member.focus(row, label)
    elif operation == _BORROW:
        member.borrow(row)
    elif operation == _BEGIN:
        member.begin(row)
    else:
        member.finish(row, weight)
    return 0


def _ask(member: Any, row: Row, first: int, second: int, mixer: Mixer, at: int) -> int:
    member.write_scores(row, first, second, mixer.member_scores[at:])
    return int(member.overrules(first, second))


def _teach(member: LearnerState, row: Row, preferences: PreferencePairs, weight: float) -> int:
    member.learn(row, preferences, weight)
    return 0


def _show(
    member: LearnerState, row: Row, preferences: PreferencePairs, labels: int, weight: float
) -> int:
    return int(member.prepare_stand_in(row, preferences, labels, weight))


def _has_room(member: LearnerState, entries: int, preferences: int) -> int:
    return int(member.has_room(entries, preferences))


_ROUTINES: tuple[Callable[..., int], ...] = _visit, _ask, _teach, _show, _has_room
_VISIT, _ASK, _TEACH, _SHOW, _HAS_ROOM = range(len(_ROUTINES))


@struct
class Blended(Mixer):
    all_have_all_pairs: bool
    all_are_transitive: bool
    # Whether the first member alone speaks for the pair last gathered.
    is_overruled: bool
    # For each member: its address, those of its routines, and where its scores start.
    addresses: Array = array(np.int64)
    routines: Array = array(np.int64, 2)
    starts: Array = array(np.int64)
    # The share of recent examples whose labels came right after their answers. A test just before
    # learning is fair to a member that forgets only then, so otherwise its scores are masked.
    promptness: Array = table(np.float64, 1, initial=1)
    is_lasting: Array = array(np.float32)
    examples: Array = table(np.int64, 1)
    rests_until: Array = table(np.int64, MOST_SCORES)

    @method
    def has_all_pairs(self) -> bool:
        return self.all_have_all_pairs

    @method
    def is_transitive(self) -> bool:
        return self.all_are_transitive

    @method
    def is_active(self, member: int) -> bool:
        return self.rests_until[member] <= self.examples[0]

    @method
    def visit(self, row: Row, operation: int, label: int, weight: float) -> None:
        for member, address in enumerate(self.addresses):
            if self.is_active(member):
                run(
                    self.routines[member, _VISIT],
                    (address, row, operation, np.int64(label), weight),
                )

    @method
    def is_slow(self) -> bool:
        return True

    @method
    def prepare(self, row: Row) -> None:
        store(self.member_scores, 0, 0)
        self.visit(row, _PREPARE, 0, 0.0)

    @method
    def focus(self, row: Row, label: int) -> None:
        self.visit(row, _FOCUS, label, 0.0)

    @method
    def borrow(self, row: Row) -> None:
        self.visit(row, _BORROW, 0, 0.0)

    @method
    def gather(self, row: Row, first: int, second: int) -> None:
        one, other, self.is_overruled = np.int64(first), np.int64(second), False
        for member, address in enumerate(self.addresses):
            arguments = address, row, one, other, self, self.starts[member]
            if self.is_active(member) and run(self.routines[member, _ASK], arguments) > member:
                self.is_overruled = True
                return
        self.clip_scores()
        if not self.is_prompt():
            store(self.member_scores, 0, load(self.member_scores, 0) * load(self.is_lasting, 0))

    @method
    def is_prompt(self) -> bool:
        return self.promptness[0] > 0.5

    @method
    def clip_scores(self) -> None:
        pass

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        self.gather(row, first, second)
        return _LOG_ODDS * self.member_scores[0] if self.is_overruled else self.mix(first, second)

    @method
    def slope(self, first: int, second: int) -> float:
        return 1.0

    @method
    def prepare_stand_in(
        self, row: Row, preferences: PreferencePairs, labels: int, weight: float
    ) -> bool:
        """The first member then overrules the others, which have not seen it."""
        arguments = self.addresses[0], row, preferences, np.int64(labels), weight
        return self.is_active(0) and run(self.routines[0, _SHOW], arguments) > 0

    @method
    def begin(self, row: Row) -> None:
        self.visit(row, _BEGIN, 0, 0.0)

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        winners, losers, size = preferences.winners, preferences.losers, preferences.size
        for index in range(size):
            preferences.saved_losers[index] = losers[index]
            # The template always loses, which says nothing of which member is better.
            if max(winners[index], losers[index]) < self.labels:
                self.gather(row, winners[index], losers[index])
                if not (self.is_overruled or row.is_repeat):
                    self.learn_stacking(winners[index], losers[index], weight)
        for member, address in enumerate(self.addresses):
            if self.is_active(member):
                run(self.routines[member, _TEACH], (address, row, preferences, weight))
                # Tied weights reorder the losers as they learn.
                for index in range(size):
                    losers[index] = preferences.saved_losers[index]

    @method
    def finish(self, row: Row, weight: float) -> None:
        self.visit(row, _FINISH, 0, weight)
        self.inflate_variances()
        self.promptness[0] += (row.is_prompt - self.promptness[0]) / _PROMPT_MEMORY
        if (self.examples[0] + 1) % _TRIAL == 0 and self.examples[0] > _TRIAL:
            self.rest_idle_members()
        self.examples[0] += 1

    @method
    def influence(self, member: int) -> float:
        total = 0.0
        for place in range(self.starts[member], self.starts[member + 1]):
            total += self.influences[place]
        return max(total, 0.0) * self.is_active(member)

    @method
    def rest_idle_members(self) -> None:
        whole = 0.0
        for member in range(len(self.addresses)):
            whole += self.influence(member)
        for member in range(len(self.addresses)):
            if self.is_active(member) and self.influence(member) < _LEAST_INFLUENCE * whole:
                self.rests_until[member] = self.examples[0] + 1 + _REST

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        lacking = 0
        for member, address in enumerate(self.addresses):
            lacking += not run(self.routines[member, _HAS_ROOM], (address, entries, preferences))
        return not lacking

    def guard(self, entry: Callable[..., Any]) -> Callable[..., Any]:
        for addresses, member in zip(self.routines, self.members, strict=True):
            addresses[:] = [routine(each, member.compiled_as()) for each in _ROUTINES]
        return entry

    def attach(self, encoder: Encoder) -> None:
        super().attach(encoder)
        self._find_members()

    def set_kind(self, kind: int) -> None:
        super().set_kind(kind)
        self.all_have_all_pairs = all(member.has_all_pairs() for member in self.members)
        self.all_are_transitive = not self.has_axis("pair")

    def _find_members(self) -> None:
        self.addresses = np.array(list(map(ctypes.addressof, self.members)), np.int64)

    def for_thread(self, *, shares_tables: bool) -> Self:
        twin = super().for_thread(shares_tables=shares_tables)
        twin._find_members()
        return twin

    def resize(self, capacity: Shape) -> Self:
        super().resize(capacity)
        priors = [weight for member in self.members[:_TRUSTED] for weight in member.prior_weights]
        self.priors[: len(priors)] = priors
        return self

    def member_shares(self) -> list[float]:
        influences = np.array([self.influence(member) for member in range(len(self.roles))])
        return (influences / (influences.sum() or 1)).tolist()

    def _stacking_weights(self, first: int, second: int) -> Array:
        return self.priors + self.shared_weights

    def _weighed_members(self, first: int, second: int) -> list[tuple[Any, Array]]:
        """Each with the weights of its scores."""
        weights = self._stacking_weights(first, second) * (self.is_prompt() or self.is_lasting)
        if self.members[0].overrules(first, second):
            weights = _LOG_ODDS * (np.arange(len(weights)) == 0)
        each = enumerate(zip(self.members, np.split(weights, self.starts[1:]), strict=False))
        return [(member, own * self.is_active(place)) for place, (member, own) in each]

    def parts_of(self, row: Row, first: int, second: int) -> Array:
        members = self._weighed_members(first, second)
        parts = [m.weighed_parts(row, first, second, own) for m, own in members if own.any()]
        return sum(parts, np.zeros(row.dense_size + row.sparse_size))

    @classmethod
    def compiled_as(cls) -> type[LearnerState]:
        return PairBlended if issubclass(cls, PairBlended) else Blended


@struct
class PairBlended(Blended):
    """If the members have something for each pair, so has the blend."""

    pair_weights: Array = table(np.float32, "pair", MOST_SCORES)
    pair_variances: Array = table(
        np.float32, "pair", MOST_SCORES, initial=FIRST_PAIR_VARIANCE, for_learning=True
    )

    @method
    def clip_scores(self) -> None:
        said = load(self.member_scores, 0)
        store(self.member_scores, 0, where(said == said, clip(said, _LARGEST_SCORE), 0))

    @method
    def pair_weights_of(self, first: int, second: int) -> Any:
        return load(self.pair_weights, (pair_index(first, second), 0))

    @method
    def pair_variances_of(self, first: int, second: int) -> Any:
        return load(self.pair_variances, (pair_index(first, second), 0))

    @method
    def step_pair(self, first: int, second: int, step: float, shrink: float) -> None:
        at, x = (pair_index(first, second), 0), load(self.member_scores, 0)
        # Shy of the whole by more than float32's rounding, so that variances stay positive.
        kalman.step_diagonal(
            self.pair_weights, self.pair_variances, at, x, step, shrink * (1 - 1e-6)
        )

    def _stacking_weights(self, first: int, second: int) -> Array:
        return (
            super()._stacking_weights(first, second) + self.pair_weights[pair_index(first, second)]
        )


def blended(members: Sequence[Any], forgetful: Sequence[int] = ()) -> Blended:
    """`forgetful` has the places of the members that forget."""
    base = PairBlended if any(member.has_axis("pair") for member in members) else Blended
    state = composed(base, **{f"member{place}": member for place, member in enumerate(members)})
    state.routines = np.zeros((len(members), len(_ROUTINES)), np.int64)
    state.starts = np.cumsum([0, *(len(member.prior_weights) for member in members)])
    state.is_lasting = np.ones(MOST_SCORES, np.float32)
    for place in forgetful:
        state.is_lasting[state.starts[place] : state.starts[place + 1]] = 0
    return state
