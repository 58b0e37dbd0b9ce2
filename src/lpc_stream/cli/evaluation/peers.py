"""River's counterparts of our models."""

from __future__ import annotations

import heapq
from typing import Any

from river import forest, linear_model, multioutput, optim, preprocessing
from river.multiclass import OneVsOneClassifier

from lpc_stream.cli.evaluation.validation import Validation
from lpc_stream.cli.tasks import CommandTask, Tagging
from lpc_stream.engine.batch.passes import BEST_FEW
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
    peers = zip(names, (usual, strong), strict=True)
    return [_RiverValidation(*peer, task, columns, is_table, **settings) for peer in peers]


class _RiverValidation(Validation):
    """It gets numbers only, and with `scale`, a scaler."""

    def __init__(
        self,
        name: str,
        peer: Any,
        task: CommandTask,
        columns: Columns,
        scale: bool,
        **settings: Any,
    ) -> None:
        # A forest needs none, and a scaler that is still learning would move its cuts.
        needs_scaler = scale and not isinstance(peer, forest.AMFClassifier)
        super().__init__(
            preprocessing.StandardScaler() | peer if needs_scaler else peer,
            task,
            columns,
            **settings,
        )
        self.name = name
        self._for_river = RiverExamples(columns)
        self._zeros: dict[Any, float] | None = {} if scale else None
        # One-vs-one sorts its labels, so it is given their numbers.
        self._numbers: dict[Any, int] = {}
        self._labels: list[Any] = []

    def _prepare(self, x: Any, y: Any) -> tuple[Any, Any]:
        x, y = self._for_river(x, y)
        if self._zeros is not None:
            # River's scaler would not count the zeros that a row leaves out.
            self._zeros.update(dict.fromkeys(x, 0.0))
            unknown = getattr(x, "unknown", ())
            x = {name: value for name, value in (self._zeros | x).items() if name not in unknown}
        if self.task.has_classes and self._numbers.setdefault(y, len(self._labels)) == len(
            self._labels
        ):
            self._labels.append(y)
        return x, self._numbers[y] if self.task.has_classes else y

    def _learn_one(self, x: Any, y: Any, w: float) -> None:
        # These models of River's take no weight.
        if w:
            self.model.learn_one(x, y)

    def _predict_one(self, x: Any) -> Any:
        answer = self.model.predict_one(x)
        if self.task.has_classes:
            return None if answer is None else self._labels[answer]
        return [tag for tag, is_chosen in answer.items() if is_chosen]

    def _for_tally(self, x: Any, answer: Any) -> Any:
        if self.task.has_classes:
            return answer
        found = self.model.predict_proba_one(x)
        return answer, heapq.nlargest(BEST_FEW, found, key=lambda tag: found[tag].get(True, 0))

    def _predict_proba_one(self, x: Any) -> dict[Any, float]:
        return {self._labels[number]: p for number, p in self.model.predict_proba_one(x).items()}
