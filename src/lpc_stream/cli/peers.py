"""River's counterparts of our models."""

from __future__ import annotations

import heapq
from typing import Any

from river import forest, linear_model, multiclass, multioutput, preprocessing

from lpc_stream.cli.tasks import Tagging, Task
from lpc_stream.cli.validation import Validation
from lpc_stream.engine.passes import BEST_FEW
from lpc_stream.files.columns import Columns
from lpc_stream.files.examples import RiverForm


class RiverValidation(Validation):
    """It gets numbers only, and with `scale`, a scaler."""

    def __init__(
        self, task: Task, columns: Columns, scale: bool, is_forest: bool = False, **settings: Any
    ) -> None:
        peer: Any
        if is_forest:
            self.name, peer = "AMF forest", forest.AMFClassifier(seed=0)
        elif isinstance(task, Tagging):
            self.name = "per-output logistic"
            peer = multioutput.PerOutputClassifier(linear_model.LogisticRegression())
        elif not (task.has_classes and task.learns_blocks):
            raise ValueError(f"River has no counterpart for {task.name}; leave out --compare")
        elif settings.get("probabilities"):
            self.name, peer = "softmax", linear_model.SoftmaxRegression()
        else:
            self.name = "one-vs-one perceptron"
            peer = multiclass.OneVsOneClassifier(linear_model.Perceptron())
        super().__init__(
            preprocessing.StandardScaler() | peer if scale else peer, task, columns, **settings
        )
        self._for_river = RiverForm(columns)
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
