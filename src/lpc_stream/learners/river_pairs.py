"""Any River binary classifier as the learner: the kernels call back into Python for each pair."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.names import describe, export_name, import_name, is_derived, is_term
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.linear.pair_models import pair_index
from lpc_stream.preferences.pairs import PreferencePairs

_PREPARE, _MARGIN, _LEARN = range(3)
_TINY = 1e-300


class RiverLearner(Learner):
    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def _new_state(self) -> LearnerState:
        return RiverPairs(self.classifier)

    def _description(self) -> tuple[str, dict[str, Any]]:
        return type(self).__name__, {}

    def _has_description(self, name: str, settings: dict[str, Any]) -> bool:
        return name == type(self).__name__


class _Models:
    """A clone for each pair, which learns True when the pair's earlier label wins."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier
        self.by_pair: list[Any] = []
        self.encoder: Encoder | None = None
        # What its models call the terms that they learned before format 3.
        self.names: dict[Any, str] = {}
        self.failure: BaseException | None = None
        self._x: dict[Any, float] = {}
        self._margins: dict[int, float] = {}

    def __call__(self, row: Callable[[], Row], action: int, pair: int, value: float) -> float:
        """A kernel cannot take an exception, so one waits here until the kernel returns."""
        try:
            if self.failure is None:
                if action == _PREPARE:
                    self._x, self._margins = self._as_dict(row()), {}
                elif action == _LEARN:
                    self._learn(self.by_pair[pair], value)
                elif pair not in self._margins:
                    self._margins[pair] = self._margin(self.by_pair[pair])
        except BaseException as error:
            self.failure = error
        return self._margins.get(pair, 0.0)

    def _as_dict(self, row: Row) -> dict[Any, float]:
        encoder = self.encoder
        assert encoder is not None
        is_scaled, size = encoder.scaler.enabled, row.sparse_size
        names = encoder.dense_names + encoder.sparse_names(row.slots[:size])
        raw = [*row.raw_dense[: row.dense_size].tolist(), *row.raw_sparse[:size].tolist()]
        scaled = [*row.dense[: row.dense_size].tolist(), *row.sparse[:size].tolist()]
        return {
            self._key(name): value if is_scaled else given
            for name, given, value in zip(names, raw, scaled, strict=True)
            if given == given
        }

    def _key(self, name: Any) -> Any:
        if is_term(name):
            return self.names.get(name) or f"{name[1]}: {name[0].__name__} {name[2]}"
        return describe(name) if is_derived(name) else name

    def _margin(self, model: Any) -> float:
        try:
            probabilities = model.predict_proba_one(dict(self._x))
        except NotImplementedError:
            probabilities = {model.predict_one(dict(self._x)): 1.0}
        earlier, later = (max(probabilities.get(side, 0), _TINY) for side in (True, False))
        return math.log(earlier) - math.log(later)

    def _learn(self, model: Any, signed_weight: float) -> None:
        weight = {} if abs(signed_weight) == 1 else {"w": abs(signed_weight)}
        model.learn_one(dict(self._x), signed_weight > 0, **weight)


@struct
class RiverPairs(LearnerState):
    callback: object

    is_compiled: ClassVar[bool] = False

    def __init__(self, classifier: Any) -> None:
        self.callback = self._models = _Models(classifier)
        self.held_objects = [self._models]

    @method
    def prepare(self, row: Row) -> None:
        cpython.call_back(self.callback, row.itself, _PREPARE, 0, 0.0)

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        margin = cpython.call_back(
            self.callback, row.itself, _MARGIN, pair_index(first, second), 0.0
        )
        return margin if first < second else -margin

    @method
    def slope(self, first: int, second: int) -> float:
        return 1.0

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        for index in range(preferences.size):
            winner, loser = preferences.winners[index], preferences.losers[index]
            signed = weight if winner < loser else -weight
            cpython.call_back(self.callback, row.itself, _LEARN, pair_index(winner, loser), signed)

    def attach(self, encoder: Encoder) -> None:
        self._models.encoder = encoder

    def guard(self, entry: Callable[..., Any]) -> Callable[..., Any]:
        return functools.partial(_raising, self._models, entry)

    def set_labels(self, count: int) -> None:
        models, self.labels = self._models, count
        lacking = pair_index(0, count + 1) - len(models.by_pair)
        models.by_pair = models.by_pair + [models.classifier.clone() for _ in range(lacking)]

    def copy_template(self, template: int) -> None:
        by_pair = self._models.by_pair
        self._models.by_pair = by_pair + copy.deepcopy(by_pair[len(by_pair) - template :])

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        if axis == "pair":
            self._models.by_pair = [self._models.by_pair[pair] for pair in kept]

    def export_tables(self, shape: Shape) -> dict[str, Any]:
        names = {export_name(name): key for name, key in self._models.names.items()}
        return {"models": copy.deepcopy(self._models.by_pair), "names": names}

    @classmethod
    def check_tables(cls, tables: dict[str, Any], shape: Shape) -> None:
        if len(tables["models"]) != pair_index(0, shape.labels + 1):
            raise ValueError("there is not one model for each pair")

    def import_tables(self, tables: dict[str, Any]) -> None:
        self._models.by_pair = list(tables["models"])
        self._models.names = {import_name(name): key for name, key in tables["names"].items()}

    def weights_of(self, first: int, second: int, slots: Any = slice(None)) -> tuple[Array, Array]:
        """River's models have none to show."""
        encoder = self._models.encoder
        assert encoder is not None
        return np.zeros(encoder.dense_size), np.zeros(encoder.sparse_size)[slots]


def _raising(models: _Models, entry: Callable[..., Any], *arguments: Any) -> Any:
    result = entry(*arguments)
    failure, models.failure = models.failure, None
    if failure:
        raise failure
    return result
