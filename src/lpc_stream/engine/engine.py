"""One loop that learns an example, and one that asks about it.

Each loop hands the example to a kernel. That declines, changing nothing, with an outcome that says
what is lacking. The loop resolves it, and tries again.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from lpc_stream.compiled.gate import Gate
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding import outcomes
from lpc_stream.encoding.names import NOTHING, Element
from lpc_stream.encoding.text.digests import sealed_row
from lpc_stream.encoding.text.normalising import normalised
from lpc_stream.encoding.values import LONGEST_TEXT, NUMBER_TYPES
from lpc_stream.encoding.vocabulary.flattener import FlatRow, Lengths
from lpc_stream.encoding.vocabulary.rebuilding import follow_roles
from lpc_stream.encoding.vocabulary.unsealing import unsealing
from lpc_stream.engine import growth, warnings
from lpc_stream.engine.access import CLOSED, Access, ModelInUseError
from lpc_stream.engine.changes import Changes
from lpc_stream.engine.compiling import load_routines
from lpc_stream.engine.kernels import Request, compare_dict, run_dict, score_dict
from lpc_stream.engine.model import Setup
from lpc_stream.engine.selection import adapting, model_selection
from lpc_stream.engine.selection.model_selection import ModelChoice, better_choice
from lpc_stream.engine.selection.warm_up import WarmUp
from lpc_stream.engine.task import ANSWER
from lpc_stream.engine.workspace import NO_LABEL, Workspace

Among = Iterable[Hashable] | None
Result = TypeVar("Result")

# A workspace takes some 200 bytes for each character that it has room for. One that a long text has
# grown past a 32nd of `max_memory` is not kept after the call.
_MEMORY_FOR_ROOM, _ALWAYS_KEPT = 200 * 32, 8192
# By the name of its fast path.
_KERNELS: dict[str, Callable[..., int]] = {
    "to_learn": run_dict,
    "to_predict": run_dict,
    "to_score": score_dict,
    "to_compare": compare_dict,
}


def reusable(among: Among) -> Among:
    return list(among) if among is not None and isinstance(among, Iterator) else among


class Engine:
    """Every use of the model goes through `call`, or through one of the fast paths in `access`."""

    def __init__(self, setup: Setup) -> None:
        self.model, self.access = model_selection.new_model(setup), Access()
        self.workspace, self.changes = Workspace(), Changes(self.model)
        self._request = Request(gate=Gate())
        # It learns what an exception has left of an example of several rows, and may be run again.
        self.remainder: Callable[[], None] | None = None

    def call(self, function: Callable[..., Result], *arguments: Any, **named: Any) -> Result:
        """Run a function with the model to itself, and then give any warnings."""
        access = self.access
        if access.is_mine():
            raise ModelInUseError
        try:
            with access.lock:
                result = self._run_settled(function, arguments, named)
                due = self._reopen()
        except BaseException:
            # An interrupt can strike after a `with` has taken the lock, and before it guards it.
            if access.lock._is_owned():
                access.lock.release()
            raise
        warnings.give(due)
        return result

    def _run_settled(self, function: Callable[..., Result], arguments: Any, named: Any) -> Result:
        self.access.shut()
        try:
            if self.remainder:
                # It has failed once, and must not keep the model from being used.
                with contextlib.suppress(Exception):
                    self._learn_remainder()
                self.remainder = None
            self.settle()
            return function(*arguments, **named)
        finally:
            self._end_change()
            self._learn_remainder()

    def _learn_remainder(self) -> None:
        if self.remainder:
            self.settle()
            self.remainder()
            self._end_change()
            self.remainder = None

    def _reopen(self) -> tuple[warnings.StreamWarning, ...]:
        most = max(self.model.setup.max_memory // _MEMORY_FOR_ROOM, _ALWAYS_KEPT)
        if self.workspace.shape.sparse > most + 4 * self.model.encoder.dense_size:
            self.workspace = Workspace()
        self.workspace.reader.remembered_size = 0
        self._follow_parts()
        self.access.gate.is_shut = False
        return self.model.warnings.take()

    def settle(self) -> None:
        """End any change, and learn the first examples again if that is due."""
        self._end_change()
        if self.model.warm_up and self.model.warm_up.is_due:
            self._select_model()

    def _end_change(self) -> None:
        self.changes.settle()
        if self.model.warm_up:
            self.model.warm_up.tidy(self.model.encoder.fields.has_vectors)

    def learn(self, x: Any, y: Any, weight: float) -> None:
        """An example as the user gave it."""
        model = self.model
        model.check_can_learn()
        x = self.named(x)
        target = (
            model.task.codec.quick_target(model.labels, y) if weight and model.has_labels else None
        )
        if target is None or self.learn_coded(x, target, weight) == outcomes.NEEDS_TARGET:
            checked = model.task.codec.read_target(y)
            if retired := model.labels.retired:
                checked = checked.without(retired.__contains__)
            if checked is None or not weight:
                self.flatten(x)
            else:
                self.add_labels(checked.labels)
                self.learn_coded(x, checked.code(model.labels.indices, model.state.labels), weight)

    def named(self, x: Any) -> Any:
        """One example under the model's names."""
        x = self.model.matcher.named(x)
        if self.model.encoder.sealed_keys.size and isinstance(x, dict):
            self.unseal(self.model.flattener.unfolded(x))
        return x

    def unseal(self, names: Iterable[Hashable]) -> None:
        """Before any change: give back to a loaded model those of its rare keys that have come."""
        encoder = self.model.encoder
        if encoder.sealed_keys.size and (step := unsealing(encoder, names)):
            self.changes.commit(step)
            self.changes.settle()

    def add_labels(self, labels: Iterable[Hashable]) -> None:
        """Those that are new. They stay only if an example is learned next."""
        known = self.model.labels.indices
        if new := [label for label in dict.fromkeys(labels) if label not in known]:
            self.model.check_can_learn()
            growth.check_labels(self.model, new)
            if not self.changes.is_open and growth.must_only_grow_for(self.model, new):
                # This changes no result, so the old tables need not be held while features come.
                self.changes.begin()
                growth.reserve_labels(self.model, new)
                self.changes.commit()
            self.changes.begin()
            growth.add_labels(self.model, new)

    def learn_coded(self, x: Any, target: Any, weight: float, *, watches: bool = True) -> int:
        """Learn, unless the target needs checking. With `watches`, warn of lost columns."""
        model, warm_up = self.model, self.model.warm_up
        if model.encoder.scaler.sentinels.news[0]:
            self.changes.begin()
            growth.add_flags(model)
        if model.encoder.has_news():
            self.changes.begin()
            self._follow_profile()
        if not warm_up and model.encoder.scaler.stream.is_due():
            row = sealed_row(self.flatten(x))
            self.changes.begin()
            adapting.follow_change(model, lambda: [row])
        elif warm_up and not model.rows:
            self.flatten(x)
            if choice := model_selection.first_choice(model, x):
                self.changes.begin()
                model_selection.restart(model, choice)
        outcome = self._retry(x, target, weight, watches=watches)
        self.settle()
        return outcome

    def _follow_profile(self) -> None:
        model, warm_up = self.model, self.model.warm_up
        before = model.flattener.texts
        texts = model_selection.find_texts(model, is_young=False)
        is_replayed = texts != before and warm_up and warm_up.can_replay
        adapting.follow_profile(model, before if is_replayed else texts)
        if is_replayed and warm_up and (choice := better_choice(model, warm_up)):
            self._relearn(choice, warm_up)
        elif texts != before:
            model.encoder.scaler.stream.start_watch(model.encoder.scaler.rows)

    def _retry(
        self, x: Any, target: Any, weight: float, *, watches: bool, replayed: int = 0
    ) -> int:
        model, request = self.model, self._prepare(False, not watches)
        if model.warm_up:
            request.warm_up, request.is_warming_up = model.warm_up, not replayed
            request.replayed = replayed
        if isinstance(x, dict):
            model.encoder.recent.reserve_for(x)
        while outcome := self._try(run_dict, ANSWER, None, x, target, weight):
            if outcome == outcomes.NEEDS_TARGET:
                break
            if outcome == outcomes.HAS_NEW_NAMES:
                self._add_names(x)
                request.ignores_new_names = True
            elif outcome == outcomes.NEEDS_WARM_UP:
                request.warm_up.reserve(self.workspace.count)
            elif outcome == outcomes.NEEDS_ROOM:
                self.changes.begin()
                growth.make_room(
                    model, self.workspace.wanted_entries, self.workspace.wanted_preferences
                )
            else:
                x = self._resolve_reading(x, outcome, is_learning=True)
        return outcome

    def _add_names(self, x: Any) -> None:
        encoder, reader = self.model.encoder, self.workspace.reader
        # Making room may number the fields anew.
        fields = encoder.fields
        is_plain, x = reader.is_plain, reader.held[0] if reader.has_copy else x  # type: ignore[index]

        def flat() -> FlatRow:
            return x if is_plain else reader.without_waiting(self.flatten(x), fields)

        new = reader.new_terms(fields) or encoder.new_names(flat())
        self.changes.begin()
        growth.admit(self.model, *encoder.split(new), flat)
        if is_plain and encoder.sparse_size and {str}.issuperset(map(type, new)):
            load_routines("new keys")

    def ask(
        self, x: Any, among: Among, top: int, answer: Any = None, path: str = "to_predict"
    ) -> Workspace:
        """Rank the `top` labels in the workspace, and fill any answer as a fast path would."""
        among, labels = reusable(among), self.model.labels
        candidates, x = self.candidates(among), self.named(x)
        self._prepare(True, False)
        if isinstance(answer, dict):
            answer.update(dict.fromkeys(labels.listed_among(among), False))
        if not candidates:
            self.flatten(x)
            self.workspace.count = self.workspace.tournament.size = 0
            return self.workspace
        if self.model.is_zero_shot and hasattr(x, "items"):
            self.read_as_text(self.model.flattener.unfolded(x))
        if among is not None:
            among = labels.at(candidates[labels.hidden :])
            load_routines("among")
        while (outcome := self._try(_KERNELS[path], top, among, x, answer, 0.0)) < NO_LABEL:
            x = self._resolve_reading(x, outcome, is_scoring=path == "to_score")
        return self.workspace

    def read_as_text(self, keys: Iterable[Hashable]) -> None:
        """A zero-shot model knows no categories. Its first example decides these roles anew."""
        if (texts := frozenset(keys)) != self.model.flattener.texts:
            self.changes.begin()
            self.model.flattener.texts = texts
            follow_roles(self.model.encoder)
            self.changes.commit()

    def candidates(self, among: Among) -> Sequence[int]:
        """The ascending indices of the labels that take part in a vote."""
        labels = self.model.labels
        if among is None:
            return range(len(labels.names))
        return [*range(len(self.model.task.hidden_labels)), *labels.select(among)]

    def _prepare(self, ignores_new_names: bool, ignores_columns: bool) -> Request:
        request = self._request
        request.is_warming_up, request.replayed, request.is_locked = False, 0, True
        request.ignores_new_names, request.ignores_columns = ignores_new_names, ignores_columns
        request.needs_known_key = self.model.matcher.needs_known_key
        return request

    def _try(self, kernel: Callable[..., int], *arguments: Any) -> int:
        model = self.model
        return model.kernels[kernel](self._renewed(), model.state, model.task, *arguments)

    def _renewed(self) -> Request:
        request, held, encoder = self._request, vars(self._request), self.model.encoder
        if held.get("encoder") is not encoder or held.get("workspace") is not self.workspace:
            request.encoder, request.workspace = encoder, self.workspace
        self.workspace.reader.remembered_size = 0
        return request

    def shortcut(self, *, is_learning: bool) -> Callable[..., int]:
        """A fast path within a call. It holds until the engine does anything else."""
        model = self.model
        if model.is_zero_shot or (model.warm_up and is_learning):
            return CLOSED[0]
        self._prepare(not is_learning, is_learning).is_locked = False
        return functools.partial(model.kernels[run_dict], self._renewed(), model.state, model.task)

    def _resolve_reading(
        self, x: Any, outcome: int, *, is_learning: bool = False, is_scoring: bool = False
    ) -> Any:
        """Gives the example to try next."""
        model, workspace = self.model, self.workspace
        if outcome == outcomes.LACKS_COLUMN:
            row = self.flatten(x)
            if self._request.needs_known_key:
                keys = model.flattener.unfolded(x) if isinstance(x, dict) else ()
                model.matcher.check_known(keys, "x", may_be_new=model.header.names == ())
            model.warnings.check_columns(model.encoder, row)
            self._request.ignores_columns = True
        elif outcome == outcomes.NEEDS_ROUTINES:
            if workspace.has_strings:
                model.encoder.rules.load()
            self.fit_workspace(has_strings=True)
        elif outcome == outcomes.NEEDS_SPACE:
            losses = workspace.relation.losses
            if self.fit_workspace(is_scoring=is_scoring).relation.losses is losses:
                items = model.flattener.unfolded(x).items() if isinstance(x, dict) else ()
                roles = model.flattener.roles
                texts = [v for k, v in items if isinstance(v, str) and roles.get(k) != NOTHING]
                characters = sum(map(len, texts))
                if characters > LONGEST_TEXT or len(normalised("".join(texts))) > LONGEST_TEXT:
                    self.flatten(x)
                room = max(2 * workspace.shape.sparse, characters)
                self.fit_workspace(room, is_scoring=is_scoring)
        else:
            lengths: Lengths = {}
            x = self._simplified(x, lengths)
            if not is_learning:
                # A query may only let kernels read bare vectors of the length already learned.
                width = model.encoder.width
                lengths = {Element: width} if lengths.get(Element) == width else {}
            if lengths:
                self.changes.begin()
                model.encoder.bind_vectors(lengths)
                if not is_learning:
                    self.changes.commit()
        return x

    def _simplified(self, x: Any, lengths: Lengths) -> dict[Any, Any]:
        self.flatten(x, lengths)
        if isinstance(x, dict) and (
            not {str, list, np.ndarray, *NUMBER_TYPES}.issuperset(map(type, x.values()))
            or not lengths
        ):
            load_routines("records")
        return self.model.flattener.simplified(x)

    def flatten(self, x: Any, lengths: Lengths | None = None) -> FlatRow:
        """It raises the error for an example that cannot be read."""
        row = self.model.flattener.flatten(x, lengths := {} if lengths is None else lengths)
        self.model.encoder.check_vectors(lengths, lambda key: abs(row.get(key, 0)) > 0)
        return row

    def fit_workspace(
        self, room: int = 0, *, has_strings: bool = False, is_scoring: bool = False
    ) -> Workspace:
        self.workspace = self.fitted(self.workspace, room, has_strings, is_scoring)
        return self.workspace

    def fitted(
        self, workspace: Workspace, room: int, has_strings: bool, is_scoring: bool
    ) -> Workspace:
        state, for_ids = self.model.state, self.model.encoder.room_for_ids()
        room, has_strings = room + for_ids, has_strings or for_ids > 0
        if has_strings and not workspace.has_strings:
            load_routines("strings")
        workspace = workspace.fitting(
            Shape(state.labels, self.model.capacity.dense, room), has_strings
        )
        if self.model.task.needs_relation(state, is_scoring):
            workspace.reserve_relation(state.labels)
        return workspace

    def _select_model(self) -> None:
        """Learn the kept examples again, if they call for another layout or variant."""
        model, warm_up = self.model, self.model.warm_up
        assert warm_up is not None
        choice = better_choice(model, warm_up)
        if choice:
            self.changes.begin(stands_if_learned=False)
        if choice and warm_up.can_replay:
            self._relearn(choice, warm_up)
        elif choice:
            adapting.follow_young(model, warm_up, choice.texts)
        self.changes.commit(functools.partial(model_selection.end_selection, model))
        self.settle()
        if not model.warm_up:
            # It would keep the examples alive.
            self._request = Request(gate=Gate())

    def _relearn(self, choice: ModelChoice, warm_up: WarmUp) -> None:
        model_selection.restart(self.model, choice)
        for count, (x, codes, weight) in enumerate(warm_up.examples(), 1):
            target = self.model.task.codec.updated(codes, self.model.state.labels)
            self._retry(x, target, weight, watches=False, replayed=count)

    def open_fast_path(self, name: str) -> None:
        """Let later calls of one kind go straight to their kernel."""
        model, access = self.model, self.access
        self._follow_parts()
        is_ready = model.has_labels and model.state.is_compiled and not model.is_zero_shot
        if getattr(access, name) is CLOSED and is_ready:
            request = Request(gate=access.gate, encoder=model.encoder, workspace=self.workspace)
            request.ignores_new_names = name != "to_learn"
            request.needs_known_key = model.matcher.needs_known_key
            if model.warm_up:
                request.warm_up, request.is_warming_up = model.warm_up, True
            parts = request, model.state, model.task, *(ANSWER, None) * (name == "to_learn")
            bound = functools.partial(model.kernels[_KERNELS[name]], *parts)
            setattr(access, name, (bound, model.labels))

    def _follow_parts(self) -> None:
        model = self.model
        parts = model.labels, model.encoder, model.state, model.task, model.warm_up
        self.access.follow(*parts, self.workspace, model.matcher.needs_known_key)
