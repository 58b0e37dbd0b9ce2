"""The base of the estimators that have labels: their common queries."""

from __future__ import annotations

import abc
import itertools
import numbers
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.answers import table_like
from lpc_stream.encoding.labels import check_label
from lpc_stream.engine.batch import batches, passes
from lpc_stream.engine.engine import Among, reusable
from lpc_stream.engine.task import ALL, ANSWER
from lpc_stream.engine.workspace import NO_LABEL, Workspace
from lpc_stream.estimators.base.explanation import describe_winner, explain_winner
from lpc_stream.estimators.base.inspectable import Inspectable
from lpc_stream.estimators.base.stored import locked

# The default weight, which needs no check.
UNIT_WEIGHT = 1.0

Example = Mapping[Any, Any] | Array | list[float]


def count_of(top: int | None) -> int:
    if top is None:
        return ALL
    if not (type(top) is int or isinstance(top, numbers.Integral)) or top < 0:
        raise ValueError(f"top is {top!r}; pass a whole number of labels, or None for all")
    return int(top) if top < ALL else ALL


class PairwiseEstimator(Inspectable):
    """An estimator that has labels, and ranks them."""

    @property
    @locked
    def labels(self) -> list[Any]:
        """The labels learned so far, as a list.

        They are sorted, or if they cannot be compared, in the order first seen. Grades are in their
        own order. A tagger starts with the columns of any matrix that it learned.
        """
        return list(self._engine.model.labels.listed)

    @locked
    def learn_many(self, X: Any, y: Any, w: Any = 1.0, *, n_jobs: int = 1) -> None:
        """Learn the rows in order, exactly as `learn_one` would.

        If a row is refused, the error names it, and no row is learned.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.
        y
            A target for each row, as for `learn_one`. A tagger also takes a frame or matrix with a
            column for each tag, and a label ranker a frame with a column of places for each label.
        w
            One weight for all rows, or one for each. A weight of 0 skips its row.
        n_jobs
            The number of threads, or -1 for one on each core. Learning that cannot be shared out
            uses one. The result is the same for any number.
        """
        batches.learn(self._engine, X, y, w, n_jobs=n_jobs)

    @locked
    def retire(self, label: Hashable) -> None:
        """Forget a label, and free its pairs.

        Parameters
        ----------
        label
            One of `labels`. If it comes again as a true or preferred label, it is a new one.
        """
        self._give_models(label)
        self._engine.changes.begin()
        self._engine.model.retire_label(label)
        self._engine.changes.commit()

    @locked
    def rename(self, old: Hashable, new: Hashable) -> None:
        """Give a label a new name, and keep all that was learned.

        Grades, the nodes of a tree and the rows of an output code cannot be renamed.

        Parameters
        ----------
        old
            One of `labels`. Later examples with this name count for the new one.
        new
            A name that is not among `labels`.
        """
        self._give_models(old)
        check_label(new)
        if new != old and new in self._engine.model.labels.listed:
            raise ValueError(
                f"the model has a label {new!r} already; to join the two, use "
                f"merge({old!r}, into={new!r})"
            )
        self._relabel(old, new)

    @locked
    def merge(self, label: Hashable, into: Hashable) -> None:
        """Join two labels, so that the answer is `into` wherever it would have been either.

        Both keep their weights, so no memory is freed. Grades, the nodes of a tree and the rows of
        an output code cannot be merged.

        Parameters
        ----------
        label
            One of `labels`. Later examples with this name count for `into`.
        into
            The one of `labels` whose name stays.
        """
        self._give_models(label)
        self._give_models(into, f"; to give {label!r} that name, use rename")
        self._relabel(label, self._engine.model.labels.present_name(into))

    def _give_models(self, label: Hashable, advice: str = "") -> None:
        """Check that a label is listed. A column that was never relevant has no models yet."""
        check_label(label)
        labels = self._engine.model.labels
        if label in labels.former:
            advice = f"; it is now called {labels.present_name(label)!r}"
        if label not in labels.listed:
            raise ValueError(f"the model has no label {label!r}{advice}")
        self._engine.add_labels([label])

    def _relabel(self, old: Hashable, new: Hashable) -> None:
        engine = self._engine
        if argument := engine.model.task.fixed_names:
            raise ValueError(
                f"the labels of a {type(self).__name__} belong to its {argument}, so they cannot "
                "be renamed or merged"
            )
        engine.changes.begin()
        engine.model.relabel(engine.model.labels.renamed(old, new))
        engine.changes.commit()

    def rank_one(self, x: Example, top: int | None = None, among: Among = None) -> list[Any]:
        """Rank the labels for an example; for a tagger, whether they are chosen or not.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        top
            How many labels to return, or None for all.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        list
            The labels, best first.
        """
        return self._listed(x, among, count_of(top))

    @locked
    def trace_one(self, x: Example, among: Among = None) -> list[tuple[Any, Any, float]]:
        """List the pairs that `predict_one` asks.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        list of tuple
            `(a, b, the probability that a beats b)`, in the order asked. A tagger's neutral label
            is shown as None.
        """
        among, engine = reusable(among), self._engine
        # One vote counts the pairs, and another records them.
        tournament, names = engine.ask(x, among, ANSWER).tournament, engine.model.labels.names
        tournament.trace = trace = np.zeros((tournament.asked if tournament.size else 0, 3))
        engine.ask(x, among, ANSWER)
        tournament.trace = np.zeros((0, 3))
        return [(names[int(a)], names[int(b)], p) for a, b, p in trace.tolist()]

    @locked
    def explain_one(self, x: Example, among: Among = None) -> dict[str, Any] | None:
        """Explain why the best label beats the second.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        dict or None
            The `winner`, the `runner_up`, and their pair's `probability` and `margin`, in log-odds.
            `features` has each word's or column's part of the margin, the largest first, and `rest`
            is what no feature's weight accounts for. None if no label is known.

        Examples
        --------
        >>> from lpc_stream import PairwiseClassifier
        >>> model = PairwiseClassifier()
        >>> model.learn_many([{"kg": 30}, {"kg": 4}] * 10, ["dog", "cat"] * 10)
        >>> found = model.explain_one({"kg": 28})
        >>> found["winner"], found["runner_up"]
        ('dog', 'cat')
        >>> list(found)
        ['winner', 'runner_up', 'probability', 'margin', 'features', 'rest']
        """
        return explain_winner(self._engine, x, among)

    @locked
    def debug_one(self, x: Example, among: Among = None) -> str:
        """Give what `explain_one` finds as text.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        str
            The answer, the learner and the features that weighed most, in at most 30 lines.
        """
        among, engine = reusable(among), self._engine
        headline = self._headline(self._ranking(engine.ask(x, among, ANSWER)))
        return describe_winner(engine.model, headline, explain_winner(engine, x, among))

    @locked
    def _learn(self, x: Example, y: Any, w: float) -> None:
        """Learn an example that the lock-free path declined."""
        self._engine.learn(x, y, w)
        self._engine.open_fast_path("to_learn")
        # It has the same kernel, and a new label has closed both.
        self._engine.open_fast_path("to_predict")

    @locked
    def _ask(
        self, x: Example, among: Among, top: int, answer: Any, path: str = "to_predict"
    ) -> Any:
        """Fill an empty answer that the lock-free path declined."""
        self._engine.ask(x, among, top, answer, path)
        self._engine.open_fast_path(path)
        return answer

    def _listed(self, x: Example, among: Among, top: int) -> list[Any]:
        ranking: list[Any] = []
        if self._engine.access.to_predict[0](top, among, x, ranking, 0.0) >= NO_LABEL:
            return ranking
        return self._ask(x, among, top, [])

    def _scores(self, x: Example, among: Among) -> dict[Any, float]:
        score, labels = self._engine.access.to_score
        if (
            score(1, among, x, answer := labels.all_false.copy() if among is None else {}, 0.0)
            >= NO_LABEL
        ):
            return answer
        return self._ask(x, among, 1, {}, "to_score")

    def _score_table(
        self, X: Any, among: Among, n_jobs: int, columns: list[Any] | None = None
    ) -> Any:
        """A column of scores for each label; of 0 if the label has no models."""
        among, engine, labels = reusable(among), self._engine, self._engine.model.labels
        scores = batches.answer(engine, X, among, passes.SCORES, n_jobs)
        columns = labels.listed_among(among) if columns is None else columns
        places = dict(zip(engine.candidates(among)[labels.hidden :], itertools.count()))
        sources = [places.get(labels.indices.get(name, -1), -1) for name in columns]
        table = scores.take(sources, axis=1) if places else np.zeros((len(scores), len(columns)))
        if -1 in sources:
            table[:, np.equal(sources, -1)] = 0
        return table_like(X, table, columns)

    def _headline(self, answer: list[Any]) -> str:
        return f"{answer[0]!r} wins." if answer else "Too unsure to answer."

    def _ranking(self, workspace: Workspace) -> list[Any]:
        return self._engine.model.labels.at(workspace.ranking())


class Answering(PairwiseEstimator):
    """An estimator whose answer to a row is one value: a label, or a ranking."""

    # One of `passes`.
    _answer_kind: ClassVar[int]

    @abc.abstractmethod
    def _answers_like(self, X: Any, indices: Array) -> Any:
        """From the labels' indices, with a row for each of X."""

    @locked
    def predict_learn_many(self, X: Any, y: Any, w: Any = 1.0) -> Any:
        """Predict each row, and then learn it as `learn_many` does.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.
        y
            A target for each row, as for `learn_many`.
        w
            One weight for all rows, or one for each. A weight of 0 skips its row.

        Returns
        -------
        Series or array
            What `predict_one` gives for each row before it is learned. It is a Series if `X` is a
            frame.
        """
        indices = batches.learn(self._engine, X, y, w, self._answer_kind)
        return self._answers_like(X, indices)

    @locked
    def predict_many(self, X: Any, among: Among = None, *, n_jobs: int = 1) -> Any:
        """Predict each row's label, or for a ranker its ranking.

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
        indices = batches.answer(self._engine, X, among, self._answer_kind, n_jobs)
        return self._answers_like(X, indices)


class Probabilistic(PairwiseEstimator):
    """An estimator whose scores are a distribution over the labels."""

    def predict_proba_one(self, x: Example, among: Among = None) -> dict[Any, float]:
        """Predict each label's probability; for a ranker, that of coming first.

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
        return self._scores(x, among)

    @locked
    def predict_proba_many(self, X: Any, among: Among = None, *, n_jobs: int = 1) -> Any:
        """Predict each label's probability for each row, as `predict_proba_one` does.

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
