"""The methods that all classifiers share, and `describe`."""

from __future__ import annotations

from typing import Any

from river import base

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.answers import labels_like
from lpc_stream.encoding.labels import check_label, check_weight
from lpc_stream.encoding.text.label_names import MOST_WORDS, stems_of
from lpc_stream.engine.batch import passes
from lpc_stream.engine.engine import Among
from lpc_stream.engine.selection.model_selection import expect_text
from lpc_stream.engine.task import ANSWER
from lpc_stream.engine.workspace import NO_LABEL
from lpc_stream.estimators.base.labelled import (
    UNIT_WEIGHT,
    Answering,
    Example,
    PairwiseEstimator,
    Probabilistic,
)
from lpc_stream.estimators.base.stored import locked

_LONGEST_DESCRIPTION = 1000


class OfClasses(PairwiseEstimator):
    """An estimator that learns from one class for each example."""

    def learn_one(self, x: Example, y: Any, w: float = UNIT_WEIGHT) -> None:
        """Learn one example.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        y
            Its label or grade. `PairwiseClassifier` also takes partial feedback: `Not` or
            `Preferences`.
        w
            The example's weight. A weight of 0 teaches nothing.
        """
        if w is not UNIT_WEIGHT:
            w = check_weight(w)
        learn, labels = self._engine.access.to_learn
        try:
            target = labels.indices.get(y)
        except TypeError:
            target = self._engine.model.task.codec.quick_target(labels, y)
        if target is None or not w or learn(x, target, w):
            self._learn(x, y, w)


class Classifier(OfClasses, Answering, Probabilistic, base.Classifier):  # type: ignore[misc]
    _answer_kind = passes.WINNER

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_one(self, x: Example, among: Among = None) -> Any:  # type: ignore[override]
        """Predict an example's label.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        label or None
            The label that wins, or None if no label is known or the model is too unsure.
        """
        rank, labels = self._engine.access.to_predict
        if (winner := rank(ANSWER, among, x, None, 0.0)) >= 0:
            return labels.names[winner]
        ranking = [] if winner == NO_LABEL else self._ask(x, among, ANSWER, [])
        return ranking[0] if ranking else None

    def _answers_like(self, X: Any, indices: Array) -> Any:
        return labels_like(X, indices[:, 0], self._engine.model.labels.names)


class Describable(PairwiseEstimator):
    """An estimator that takes the words of a label's name for evidence."""

    @locked
    def describe(self, label: Any, words: str) -> None:
        """Give a label other words than those of its name.

        A text that has them counts for the label, most while it has few examples. For a
        class, words that are common in the texts learned so far count for little.

        Parameters
        ----------
        label
            A label. A new one is added, and can be predicted before its first example.
        words
            Up to 32 words that are typical of it. A text that has a third of them is a full match.
            An empty string leaves the label no words.

        Examples
        --------
        >>> from lpc_stream import Features, PairwiseMultiLabelClassifier
        >>> model = PairwiseMultiLabelClassifier(features=Features(text=["body"]))
        >>> for _ in range(10):
        ...     model.learn_one({"body": "I cannot log in"}, ["account"])
        ...     model.learn_one({"body": "My parcel is late"}, ["delivery"])
        >>> model.describe("billing", "refund invoice charge")
        >>> model.predict_one({"body": "Please send an invoice"})["billing"]
        True
        """
        check_label(label)
        if not isinstance(words, str):
            raise TypeError(f"words is a {type(words).__name__}; pass one string of words")
        if len(words) > _LONGEST_DESCRIPTION or len(stems_of(words)) > MOST_WORDS:
            raise ValueError(
                f"the description of {label!r} is too long; keep to {MOST_WORDS} different words "
                f"and {_LONGEST_DESCRIPTION:,} characters"
            )
        engine = self._engine
        engine.add_labels([label])
        engine.changes.begin()
        engine.model.relabel(engine.model.labels.described(label, str(words)))
        if stems_of(words):
            expect_text(engine.model)
        engine.model.task.note_description()
        engine.changes.commit()
