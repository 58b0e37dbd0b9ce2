"""The methods that look inside a model."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from lpc_stream.encoding.labels import check_label
from lpc_stream.estimators.base.stored import StoredEstimator, locked, unwrapped
from lpc_stream.estimators.inspection.influence import Influence
from lpc_stream.estimators.inspection.summary import summary_of


class Inspectable(StoredEstimator):
    @locked
    def importances(self, label: Any = None) -> dict[Any, float]:
        """Find how much each column moves the answers.

        Parameters
        ----------
        label
            One of `labels`, or None for all of them.

        Returns
        -------
        dict
            `{column: share}`, the largest first. The shares sum to 1. A text, a vector or a column
            of categories has one share. It is empty until a feature has been learned.

        Examples
        --------
        >>> from lpc_stream import PairwiseClassifier
        >>> model = PairwiseClassifier()
        >>> for n in range(200):
        ...     model.learn_one({"kg": 4 + 26 * (n % 2), "day": n % 7}, ["cat", "dog"][n % 2])
        >>> list(model.importances())
        ['kg', 'day']
        """
        self._check_label(label)
        if not (influence := self._influence()):
            return {}
        if label is None:
            return influence.importances(None)
        place = self._place_of(label, influence)
        return {} if place is None else influence.importances(place)

    @locked
    def effect(self, column: Hashable, label: Any = None) -> dict[Any, float]:
        """Find what each value of a column adds to a label's log-odds, in an average row.

        Parameters
        ----------
        column
            One that `importances` lists, other than a vector.
        label
            One of `labels`. With two classes it may be left out for the second, and `ObjectRanker`
            takes none.

        Returns
        -------
        dict
            `{value: log-odds}`: a number's curve in rising order, or the categories or words, from
            the most favourable down. Those that are too rare to have kept their text are left out.

        Examples
        --------
        >>> from lpc_stream import PairwiseClassifier
        >>> model = PairwiseClassifier()
        >>> for heat in [0, 20, 40] * 50:
        ...     model.learn_one({"heat": heat}, "outdoors" if heat == 20 else "indoors")
        >>> {heat: odds > 0 for heat, odds in model.effect("heat", "outdoors").items()}
        {0.0: False, 20.0: True, 40.0: False}
        """
        self._check_label(label)
        model, listed = self._engine.model, list(self._engine.model.labels.listed)
        if not (influence := self._influence()):
            raise ValueError(f"the model has no column {column!r}, as it has learned no feature")
        if label is None and listed:
            if len(listed) != 2 or model.labels.hidden:
                raise ValueError(
                    f"the effect depends on the label; pass one, such as {listed[0]!r}"
                )
            label = listed[1]
        values, effects = influence.effects(column)
        place = 0 if label is None else self._place_of(label, influence)
        found = zip(
            values,
            [0.0] * len(values) if place is None else effects[:, place].tolist(),
            strict=True,
        )
        return dict(sorted(found, key=lambda i: (1, -i[1]) if isinstance(i[0], str) else (0, i[0])))

    @locked
    def summary(self) -> dict[str, Any]:
        """Tell what the model has seen, and how its recent answers have done.

        Returns
        -------
        dict
            `examples`; `labels`, each with its count; `learner`; and `columns`, each with what it
            is read as. Of about the last 1,000 answers whose labels have come: `score`, `log_loss`,
            `delay` and the share `answered`, each None if unknown. The `threshold` in use, if any.
            And `changes`: the numbers of the examples at which a lasting change was noticed.

        Examples
        --------
        >>> from lpc_stream import PairwiseClassifier
        >>> model = PairwiseClassifier()
        >>> _ = model.predict_learn_many([{"kg": 30}, {"kg": 4}] * 50, ["dog", "cat"] * 50)
        >>> found = model.summary()
        >>> found["labels"], found["columns"], found["score"] > 0.9
        ({'cat': 50, 'dog': 50}, {'kg': 'number'}, True)
        """
        model = self._engine.model
        return summary_of(model, unwrapped(model.learner))

    def _influence(self) -> Influence | None:
        model = self._engine.model
        if reason := model.task.why_opaque():
            raise NotImplementedError(reason)
        has_answers = model.has_labels or not model.task.codec.kinds
        return Influence(self._engine) if model.encoder.size and has_answers else None

    def _check_label(self, label: Any) -> None:
        if label is not None:
            check_label(label)
            labels = self._engine.model.labels
            if labels.present_name(label) not in labels.listed:
                raise ValueError(f"the model has no label {label!r}")

    def _place_of(self, label: Any, influence: Influence) -> int | None:
        """None for a column of tags that was never relevant."""
        labels = self._engine.model.labels
        return (
            influence.labels.index(labels.present_name(label)) if label in labels.indices else None
        )
