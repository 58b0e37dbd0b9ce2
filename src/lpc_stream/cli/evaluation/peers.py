"""The models that a user of River would choose."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence, Set
from typing import Any

from river import forest, linear_model, multiclass, multioutput, naive_bayes, optim, preprocessing

from lpc_stream.cli.evaluation.validation import Blame, Validation, reraise
from lpc_stream.cli.tasks import CommandTask, Tagging
from lpc_stream.files.examples import RiverExamples
from lpc_stream.files.schema import kinds
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.table import Example


def river_runs(
    task: CommandTask,
    columns: Columns,
    is_table: bool,
    ids: Set[Any] = frozenset(),
    **settings: Any,
) -> list[Validation]:
    """River's usual model for a task, and then a stronger one. A table's `ids` are left out."""
    models: dict[str, Any]
    if isinstance(task, Tagging):
        rates = {"per-output logistic": None, "the same with AdaGrad": 0.03 if is_table else 0.5}
        models = {
            name: multioutput.PerOutputClassifier(
                linear_model.LogisticRegression(optim.AdaGrad(rate) if rate else None)
            )
            for name, rate in rates.items()
        }
    elif task.has_classes and task.learns_blocks:
        models = {"logistic regression": linear_model.LogisticRegression()}
        # Naive Bayes takes counts only.
        features = {columns.kinds[name] for name in columns.named(*kinds.FEATURES)}
        if features - {kinds.CATEGORY} == {kinds.TEXT}:
            models = {"naive Bayes": naive_bayes.MultinomialNB()}
        if is_table:
            models["AMF forest"] = forest.AMFClassifier(seed=0)
        else:
            models["softmax with AdaGrad"] = linear_model.SoftmaxRegression(optim.AdaGrad(0.5))
    else:
        raise ValueError(f"River has no counterpart for {task.name}; leave out --compare")
    return [
        _Run(_Peer(*each, columns, is_table, ids), task, columns, **settings)
        for each in models.items()
    ]


class _Run(Validation):
    def take_each(self, examples: Iterable[Example], blame: Blame = reraise) -> list[Example]:
        examples = list(examples)
        if self.task.has_classes:
            self.model.expect([example.y for example in examples])
        return super().take_each(examples, blame)

    def _prepare(self, example: Example) -> tuple[Any, Any]:
        return self.model.prepare(example.x, example.y)


class _Peer:
    """One of River's models, with the methods of ours. On a table it has a scaler."""

    def __init__(
        self, name: str, model: Any, columns: Columns, is_table: bool, ids: Set[Any]
    ) -> None:
        self._ids = ids if is_table else frozenset()
        self.name, self._learner, self._for_river = name, model, RiverExamples(columns)
        # A forest needs none, and a scaler that is still learning would move its cuts.
        needs_scaler = is_table and not isinstance(model, forest.AMFClassifier)
        self._scaler = preprocessing.StandardScaler() if needs_scaler else None
        self._model = self._scaler | model if self._scaler else model
        self._zeros: dict[Any, float] | None = {} if is_table else None
        # Logistic regression takes 0 and 1, so classes are given by their numbers.
        self._numbers: dict[Any, int] = {}
        self._names: dict[int, Any] = {}

    def expect(self, classes: Sequence[Any]) -> None:
        for label in dict.fromkeys(classes):
            self._names[self._numbers.setdefault(label, len(self._numbers))] = label
        if len(self._numbers) > 2 and not self._learner._multiclass:
            self.name = "one-vs-rest logistic"
            self._learner = model = multiclass.OneVsRestClassifier(self._learner.clone())
            self._model = self._scaler | model if self._scaler else model

    def prepare(self, x: Any, y: Any) -> tuple[Any, Any]:
        if self._ids:
            x = {name: value for name, value in x.items() if name not in self._ids}
        x, y = self._for_river(x, y)
        if self._zeros is not None:
            # River's scaler would not count the zeros that a row leaves out.
            self._zeros.update(dict.fromkeys(x, 0.0))
            unknown = getattr(x, "unknown", ())
            x = {name: value for name, value in (self._zeros | x).items() if name not in unknown}
        return x, self._numbers[y] if self._numbers else y

    def learn_one(self, x: Any, y: Any, w: float) -> None:
        # These models of River's take no weight.
        if w:
            self._model.learn_one(x, y)

    def predict_one(self, x: Any) -> Any:
        return self._names.get(self._model.predict_one(x))

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        return {self._names.get(n): p for n, p in self._model.predict_proba_one(x).items()}

    def predict_tags_one(self, x: Any) -> list[Any]:
        return [tag for tag, is_chosen in self._model.predict_one(x).items() if is_chosen]

    def rank_one(self, x: Any, top: int) -> list[Any]:
        found = self._model.predict_proba_one(x)
        return heapq.nlargest(top, found, key=lambda tag: found[tag].get(True, 0))
