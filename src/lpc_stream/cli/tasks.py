"""What the commands do differently for each task."""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier
from lpc_stream.cli.tallies import ClassTally, TagTally, Tally
from lpc_stream.files.columns import Columns
from lpc_stream.files.judging import TAG
from lpc_stream.files.table import Block


class Task(abc.ABC):
    estimator: ClassVar[type]
    tally: ClassVar[Callable[..., Tally]]
    peer_name: ClassVar[str]

    def new_tally(self, columns: Columns) -> Tally:
        return type(self).tally()

    def predict_one(self, model: Any, x: Any) -> Any:
        return model.predict_one(x)

    def predict_many(self, model: Any, block: Block) -> list[Any]:
        return self._listed(model, model.predict_many(block.X))

    def predict_learn_many(self, model: Any, block: Block) -> list[Any]:
        return self._listed(model, model.predict_learn_many(block.X, block.y))

    def _listed(self, model: Any, answers: Any) -> list[Any]:
        return answers.tolist()

    @abc.abstractmethod
    def peer(self) -> Any:
        """River's counterpart, without a scaler."""

    def peer_predict_one(self, peer: Any, x: Any) -> Any:
        return peer.predict_one(x)


class Classification(Task):
    estimator, tally, peer_name = PairwiseClassifier, ClassTally, "one-vs-one perceptron"

    def peer(self) -> Any:
        from river import linear_model, multiclass

        return multiclass.OneVsOneClassifier(linear_model.Perceptron())


class Tagging(Task):
    estimator, tally, peer_name = PairwiseMultiLabelClassifier, TagTally, "per-output logistic"

    def new_tally(self, columns: Columns) -> Tally:
        return TagTally(columns.named(TAG))

    def predict_one(self, model: Any, x: Any) -> Any:
        return model.predict_tags_one(x)

    def predict_many(self, model: Any, block: Block) -> list[Any]:
        # Only this method puts the tags in order.
        return [model.predict_tags_one(x) for _, x, _ in block.examples()]

    def _listed(self, model: Any, answers: Any) -> list[Any]:
        tags = np.fromiter(model.labels, object)
        return [tags[chosen].tolist() for chosen in answers]

    def peer(self) -> Any:
        from river import linear_model, multioutput

        return multioutput.PerOutputClassifier(linear_model.LogisticRegression())

    def peer_predict_one(self, peer: Any, x: Any) -> Any:
        return [tag for tag, is_chosen in peer.predict_one(x).items() if is_chosen]


TASKS: dict[str, Task] = {"classification": Classification(), "tagging": Tagging()}


def task_of(model: Any) -> str:
    for name, task in TASKS.items():
        if isinstance(model, task.estimator):
            return name
    raise ValueError(f"the command does not handle a {type(model).__name__}; use it from Python")
