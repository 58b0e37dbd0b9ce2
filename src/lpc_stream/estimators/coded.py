"""The base of the estimators whose targets are codes, and whose task is a `Steps`."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar

from lpc_stream.compiled.gate import LOCK_IS_HELD
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import Labels
from lpc_stream.estimators import batches
from lpc_stream.estimators.base import Example, PairwiseEstimator
from lpc_stream.estimators.core import Among
from lpc_stream.estimators.kernels import learn_dict, rank_dict, relate_ranked, score_ranked
from lpc_stream.estimators.model import Model
from lpc_stream.estimators.scratch import DECLINED, Scratch, this_thread
from lpc_stream.estimators.steps import Steps
from lpc_stream.estimators.task import Task
from lpc_stream.learners import default
from lpc_stream.learners.base import Learner
from lpc_stream.preferences.targets import Target, is_code


def _learn(model: Model, x: Any, tolerated: int, codes: Any, weight: float) -> int:
    learn, scratch = model.kernels[learn_dict], this_thread.scratch
    return learn(LOCK_IS_HELD, *model.parts, scratch, x, tolerated, codes, weight)


def _as_tuple(_model: Model, codes: Any) -> tuple[int, ...]:
    return codes if isinstance(codes, tuple) else (codes,)


def _is_target(forms: Sequence[int | None], codes: Any, labels: Labels) -> bool:
    return is_code(codes, len(labels.names), forms)


def coded_task(steps: Callable[[], Steps], forms: Sequence[int | None]) -> Task:
    return Task(_learn, _as_tuple, functools.partial(_is_target, forms), default.AROW_FAMILY, steps)


class CodedEstimator(PairwiseEstimator):
    # The forms of target that it takes, with None for a class.
    _forms: ClassVar[tuple[int | None, ...]]

    def __init__(
        self,
        steps: Callable[[], Steps],
        learner: Learner | None,
        features: Features | None,
        max_memory: int,
        max_labels: int,
        family: default.Family = default.AROW_FAMILY,
        own_labels: tuple[Hashable, ...] = (),
    ) -> None:
        task = coded_task(steps, self._forms)._replace(family=family, own_labels=own_labels)
        super().__init__(task, learner, features, max_memory, max_labels)
        self._require_all_pairs()

    @abc.abstractmethod
    def _read_target(self, y: Any) -> Target: ...

    def learn_many(self, X: Any, y: Any, w: Any = 1.0, *, n_jobs: int = 1) -> None:
        """Learn the rows in order, exactly as `learn_one` would, or if one is refused, none."""
        self._learn_many(X, y, w, 0, n_jobs)
        self._core.notices.give()

    def _learn_many(
        self, X: Any, y: Any, w: Any, top: int | None, n_jobs: int = 1
    ) -> tuple[Array, list[Any]]:
        return batches.learn(
            self._core, X, y, w, self._read_target, None in self._forms, top, n_jobs
        )

    def _known_codes(self, labels: Labels, y: Any) -> Any:
        """The codes of a target in its usual form whose labels are all known, or else None."""
        try:
            return labels.indices.get(y)
        except TypeError:
            return None

    def _learn(self, x: Example, y: Any, w: float, outcome: int = DECLINED) -> None:
        """Learn an example that a shortcut did not."""
        core = self._core
        with core.lock:
            labels = core.model.labels
            if not core.learn_raw(x, self._known_codes(labels, y), w, outcome):
                row, target = core.flattener.flatten(x), self._read_target(y)
                if w:
                    if new := [a for a in dict.fromkeys(target.labels) if a not in labels.indices]:
                        core.add_labels(new)
                    core.learn(row, target.code(labels.indices), w, watch=True)
            core.open_for_learning(learn_dict)
        core.notices.give(depth=1)

    def _predict(self, x: Example, among: Among) -> list[Any]:
        """The labels of an answer that a shortcut did not give."""
        core = self._core
        with core.lock:
            ranking = self._ranking(*self._select(x, among, None))
            core.open_for_predicting(rank_dict)
        core.notices.give(depth=1)
        return ranking

    def _select(self, x: Example, among: Among, top: int | None) -> tuple[Scratch, int]:
        core, model = self._core, self._core.model
        count = self._answer_size() if top is None else top

        def run(scratch: Scratch, row: Any, tolerated: int, seat_all: bool) -> int:
            parts = LOCK_IS_HELD, *model.parts, batches.make_ready(core, scratch)
            return model.kernels[rank_dict](*parts, row, tolerated, count, seat_all)

        scratch, _ = core.ask(run, x, among)
        return scratch, min(count, scratch.tournament.size)

    def _scores(self, x: Example, among: Among) -> dict[Any, float]:
        model, (scratch, count) = self._core.model, self._select(x, among, 1)
        answer: dict[Any, float] = {}
        if count:
            batches.make_ready(self._core, scratch, scoring=True)
            score = model.kernels[score_ranked]
            score(model.state, model.aggregator, scratch, model.labels.names, answer)
        return answer

    def _relation(self, x: Example, among: Among) -> tuple[list[Any], Array]:
        """The seated labels, and the matrix of r(i, j), with 0 on its diagonal."""
        model, (scratch, _) = self._core.model, self._select(x, among, 1)
        if size := scratch.tournament.size:
            scratch.relation.reserve(size)
            model.kernels[relate_ranked](model.state, scratch)
        labels = model.labels.at(scratch.tournament.seated())
        return labels, scratch.relation.losses[:size, :size].T.copy()

    def _answer_size(self) -> int:
        """How many labels `predict_one` ranks."""
        return 1

    def _headline(self, answer: list[Any]) -> str:
        return f"{answer[0]!r} wins." if answer else "No label is chosen."
