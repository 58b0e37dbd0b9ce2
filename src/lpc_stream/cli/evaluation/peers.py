"""River's counterparts of our models."""

from __future__ import annotations

import heapq
from typing import Any

from river import forest, linear_model, multioutput, optim, preprocessing
from river.multiclass import OneVsOneClassifier

from lpc_stream.cli.evaluation.validation import Validation
from lpc_stream.cli.tasks import CommandTask, Tagging
from lpc_stream.files.examples import RiverExamples
from lpc_stream.files.schema.columns import Columns


def river_runs(
    task: CommandTask, columns: Columns, is_table: bool, **settings: Any
) -> list[Validation]:
    """River's usual model for a task, and then a stronger one."""
    usual: Any
    strong: Any
    if isinstance(task, Tagging):
        names = "per-output logistic", "the same with AdaGrad"
        usual, strong = (
            multioutput.PerOutputClassifier(linear_model.LogisticRegression(optimizer))
            for optimizer in (None, optim.AdaGrad(0.03 if is_table else 0.5))
        )
    elif task.has_classes and task.learns_blocks:
        name, usual = "one-vs-one perceptron", OneVsOneClassifier(linear_model.Perceptron())
        if settings.get("probabilities"):
            name, usual = "softmax", linear_model.SoftmaxRegression()
        names, strong = (name, "AMF forest"), forest.AMFClassifier(seed=0)
        if not is_table:
            names = name, "softmax with AdaGrad"
            strong = linear_model.SoftmaxRegression(optim.AdaGrad(0.5))
    else:
        raise ValueError(f"River has no counterpart for {task.name}; leave out --compare")
    peers = (_Peer(model, columns, is_table) for model in (usual, strong))
    return [
        Validation(peer, task, columns, name=name, prepare=peer.prepare, **settings)
        for name, peer in zip(names, peers, strict=True)
    ]


class _Peer:
    """One of River's models, with the methods of ours. On a table it has a scaler."""

    def __init__(self, model: Any, columns: Columns, is_table: bool) -> None:
        # A forest needs none, and a scaler that is still learning would move its cuts.
        needs_scaler = is_table and not isinstance(model, forest.AMFClassifier)
        self._model = preprocessing.StandardScaler() | model if needs_scaler else model
        self._for_river, self._has_classes = RiverExamples(columns), columns.task != Tagging.name
        self._zeros: dict[Any, float] | None = {} if is_table else None
        # One-vs-one sorts its labels, so it is given their numbers.
        self._numbers: dict[Any, int] = {}
        self._labels: list[Any] = []

    def prepare(self, x: Any, y: Any) -> tuple[Any, Any]:
        x, y = self._for_river(x, y)
        if self._zeros is not None:
            # River's scaler would not count the zeros that a row leaves out.
            self._zeros.update(dict.fromkeys(x, 0.0))
            unknown = getattr(x, "unknown", ())
            x = {name: value for name, value in (self._zeros | x).items() if name not in unknown}
        if self._has_classes and y not in self._numbers:
            self._numbers[y] = len(self._labels)
            self._labels.append(y)
        return x, self._numbers[y] if self._has_classes else y

    def learn_one(self, x: Any, y: Any, w: float) -> None:
        # These models of River's take no weight.
        if w:
            self._model.learn_one(x, y)

    def predict_one(self, x: Any) -> Any:
        answer = self._model.predict_one(x)
        return None if answer is None else self._labels[answer]

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        return {self._labels[number]: p for number, p in self._model.predict_proba_one(x).items()}

    def predict_tags_one(self, x: Any) -> list[Any]:
        return [tag for tag, is_chosen in self._model.predict_one(x).items() if is_chosen]

    def rank_one(self, x: Any, top: int) -> list[Any]:
        found = self._model.predict_proba_one(x)
        return heapq.nlargest(top, found, key=lambda tag: found[tag].get(True, 0))
