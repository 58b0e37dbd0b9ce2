"""The methods that all classifiers share, and `describe`."""

from __future__ import annotations

from typing import Any

from river import base

from lpc_stream.encoding.batch.answers import labels_like
from lpc_stream.encoding.labels import check_label, check_weight
from lpc_stream.encoding.text.label_names import MOST_WORDS, stems_of
from lpc_stream.engine.batch import batches, passes
from lpc_stream.engine.engine import Among
from lpc_stream.engine.selection.model_selection import expect_text
from lpc_stream.engine.workspace import NO_LABEL
from lpc_stream.estimators.base import UNIT_WEIGHT, Example, PairwiseEstimator
from lpc_stream.estimators.stored import locked

_LONGEST_DESCRIPTION = 1000


class Classifier(PairwiseEstimator, base.Classifier):
    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Example, y: Any, w: float = UNIT_WEIGHT) -> None:
        """Learn one example.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        y
            Its label. `PairwiseClassifier` also takes partial feedback: `Not` or `Preferences`.
        w
            The example's weight. A weight of 0 teaches nothing.
        """
        if w is not UNIT_WEIGHT:
            w = check_weight(w)
        learn, labels = self._engine.access.to_learn
        try:
            label = labels.indices.get(y)
        except TypeError:
            label = None
        if label is None or not w or learn(x, label, w):
            self._learn(x, y, w)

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
        if among is None:
            rank, labels = self._engine.access.to_predict
            if (winner := rank(x, None, 0.0)) >= 0:
                return labels.names[winner]
            if winner == NO_LABEL:
                return None
        ranking = self._predict(x, among)
        return ranking[0] if ranking else None

    def predict_proba_one(  # type: ignore[override]
        self, x: Example, among: Among = None
    ) -> dict[Any, float]:
        """Predict each label's probability.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        dict
            `{label: probability}`, in the order of `labels`. It is empty if no label is known.
        """
        if among is None:
            score, labels = self._engine.access.to_score
            if score(x, answer := labels.all_false.copy(), 0.0) >= NO_LABEL:
                return answer
        return self._scores(x, among)

    @locked
    def predict_learn_many(self, X: Any, y: Any, w: Any = 1.0) -> Any:
        """Predict each row, and then learn it as `learn_many` does.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.
        y
            A target for each row, as for `learn_one`.
        w
            One weight for all rows, or one for each. A weight of 0 skips its row.

        Returns
        -------
        Series or array
            Each row's label, or None, from before the row was learned. It is a Series if `X` is a
            frame.
        """
        winners = batches.learn(self._engine, X, y, w, passes.WINNER)
        return labels_like(X, winners[:, 0], self._engine.model.labels.names)

    @locked
    def predict_many(self, X: Any, among: Among = None, *, n_jobs: int = 1) -> Any:
        """Predict each row's label.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.
        among
            The labels that take part, or None for all. Unknown ones are passed over.
        n_jobs
            The number of threads, or -1 for one on each core.

        Returns
        -------
        Series or array
            What `predict_one` gives for each row. It is a Series if `X` is a frame.
        """
        winners = batches.answer(self._engine, X, among, passes.WINNER, n_jobs)
        return labels_like(X, winners[:, 0], self._engine.model.labels.names)

    @locked
    def predict_proba_many(self, X: Any, among: Among = None, *, n_jobs: int = 1) -> Any:
        """Predict each label's probability for each row.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.
        among
            The labels that take part, or None for all. Unknown ones are passed over.
        n_jobs
            The number of threads, or -1 for one on each core.

        Returns
        -------
        frame or array
            A row for each example, and a column for each label in the order of `labels`. It is a
            frame if `X` is one.
        """
        return self._score_table(X, among, n_jobs)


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
