"""Our classifiers and the tagger as scikit-learn estimators. It needs the extra [sklearn]."""

from __future__ import annotations

import contextlib
import itertools
import operator
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from river import base

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.answers import read_weights
from lpc_stream.encoding.batch.containers import check_not_texts
from lpc_stream.encoding.batch.errors import at_row
from lpc_stream.encoding.batch.frames import column_names, is_frame, read_column, read_frame
from lpc_stream.encoding.names import in_canonical_order
from lpc_stream.encoding.tag_targets import read_tags
from lpc_stream.encoding.vocabulary.objects import parents_of
from lpc_stream.estimators.base.classifying import Classifier
from lpc_stream.estimators.contents import Contents
from lpc_stream.estimators.output_code import OutputCodeClassifier
from lpc_stream.estimators.tagger import PairwiseMultiLabelClassifier
from lpc_stream.persistence.migrations.wrappers import migrated_wrapper
from lpc_stream.sklearn.passes import count_rows, gains_from_passes, shuffled_passes, take

try:
    from sklearn import metrics
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import multiclass, validation
    from sklearn.utils.metaestimators import available_if
except ImportError as error:
    raise ImportError(
        "lpc_stream.sklearn needs scikit-learn 1.6 or later; install it, or install lpc-stream "
        "with its extra [sklearn]"
    ) from error

__all__ = ["as_sklearn"]


def as_sklearn(model: Classifier | PairwiseMultiLabelClassifier) -> Any:
    """Wrap a model as a scikit-learn classifier.

    Parameters
    ----------
    model
        One of this package's classifiers, or the tagger.

    Returns
    -------
    estimator
        A scikit-learn classifier, whose parameters are `model__voting` and so on. Its `fit` teaches
        a fresh clone, which is then `model_`. A trained model is `model_` at once.

    Examples
    --------
    >>> from lpc_stream import PairwiseClassifier
    >>> from lpc_stream.sklearn import as_sklearn
    >>> estimator = as_sklearn(PairwiseClassifier()).fit([[30], [2]] * 9, ["dog", "cat"] * 9)
    >>> estimator.classes_.tolist(), estimator.predict([[25]]).tolist()
    (['cat', 'dog'], ['dog'])
    """
    if not isinstance(model, Classifier | PairwiseMultiLabelClassifier):
        raise TypeError(
            f"model is a {type(model).__name__}; pass one of our classifiers or taggers"
        )
    estimator = (SklearnClassifier if isinstance(model, Classifier) else SklearnTagger)(model)
    if model.labels:
        estimator._start(model)
        estimator._describe_input()
    return estimator


def _parameters(prefix: str, owner: Any) -> dict[str, Any]:
    found = {}
    for name in owner._get_params() if isinstance(owner, base.Base) else ():
        found[f"{prefix}__{name}"] = value = getattr(owner, name)
        found |= _parameters(f"{prefix}__{name}", value)
    return found


def _changed(owner: Any, changes: Mapping[str, Any]) -> Any:
    """An untrained copy. Its parts change first, so that only the final whole must be valid."""
    names = list(owner._get_params()) if isinstance(owner, base.Base) else []
    arguments = {name: changes.get(name, getattr(owner, name)) for name in names}
    inner: dict[str, dict[str, Any]] = {}
    for path, value in changes.items():
        name, _, rest = path.partition("__")
        if name not in arguments:
            raise ValueError(f"Invalid parameter {name!r} for {type(owner).__name__}; use {names}")
        if rest:
            inner.setdefault(name, {})[rest] = value
    return type(owner)(
        **arguments | {n: _changed(arguments[n], nested) for n, nested in inner.items()}
    )


def _as_array(labels: list[Any]) -> Array:
    """NumPy would turn a mix of types into strings, and tuples into rows."""
    is_plain = len(set(map(type, labels))) == 1 and np.ndim(labels[0]) == 0
    return np.array(labels) if is_plain else np.fromiter(labels, object)


class _Wrapper(ClassifierMixin, BaseEstimator):
    _declared: list[Any]

    def __init__(self, model: Any) -> None:
        self.model = model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"model": self.model} | (_parameters("model", self.model) if deep else {})

    def set_params(self, **parameters: Any) -> Self:
        outer = {name: parameters.pop(name) for name in [*parameters] if name[:7] != "model__"}
        super().set_params(**outer)
        inner = {name.removeprefix("model__"): value for name, value in parameters.items()}
        now = _parameters("model", self.model)
        if any(now.get(name, ...) is not value for name, value in parameters.items()):
            self.model = _changed(self.model, inner)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrated_wrapper(state))

    @property
    def classes_(self) -> Array:
        """Sorted."""
        return _as_array(self._sorted_classes())

    @property
    def feature_importances_(self) -> Array:
        """The model's `importances`, by column. A nested one's are summed."""
        validation.check_is_fitted(self)
        contents = Contents(self.model_)
        columns = contents.match(
            list(getattr(self, "feature_names_in_", ())) or range(self.n_features_in_)
        )
        if not contents.influence:
            raise AttributeError("this model has no importances")
        shares = dict.fromkeys(columns, 0.0)
        for key, share in contents.influence.importances(None).items():
            for column in [*filter(shares.__contains__, [key, *parents_of(key)])][:1]:
                shares[column] += share
        return np.array([*shares.values()])

    def _sorted_classes(self) -> list[Any]:
        return in_canonical_order({*self._declared, *self.model_.labels})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Teach a fresh clone the rows, shuffled with a fixed seed; if they are few, in passes."""
        fresh = type(self)(self.model)
        fresh._start(self.model.clone())
        rows, targets, weights = fresh._read(X, y, sample_weight)
        if not weights.any():
            raise ValueError("every sample weight is zero; give some row a weight")
        passes = shuffled_passes(rows, weights, gains_from_passes(fresh.model_))
        for turn, (order, shares) in enumerate(passes):
            repeats = turn > 0 or np.bincount(order).max() > 1
            try:
                with Contents(fresh.model_).repeating() if repeats else contextlib.nullcontext():
                    fresh.model_.learn_many(take(rows, order), take(targets, order), shares)
            except (TypeError, ValueError) as error:
                if hasattr(error, "row"):
                    raise at_row(int(order[error.row]), error.cause) from None  # type: ignore[union-attr]
                raise
        fresh._declare(fresh._labels_in(targets))
        for name in ("feature_names_in_", "n_features_in_"):
            self.__dict__.pop(name, None)
        self.__dict__.update(vars(fresh))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One pass, in the given order. Any `classes` have a column before they are seen."""
        if not self.__sklearn_is_fitted__():
            fresh = type(self)(self.model)
            fresh._start(self.model.clone())
            self.__dict__.update(vars(fresh.partial_fit(X, y, classes, sample_weight)))
            return self
        rows, targets, weights = self._read(X, y, sample_weight)
        self.model_.learn_many(rows, targets, weights)
        self._declare(self._labels_in(take(targets, np.flatnonzero(weights == 0))))
        self._declare([] if classes is None else np.asarray(classes).tolist())
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are answered rightly. One with no answer is a miss."""
        answers = self.predict(X)
        if answers.dtype != object:
            return metrics.accuracy_score(y, answers, sample_weight=sample_weight)
        truths = read_column("y", validation.column_or_1d(y), len(answers))
        are_right = list(map(operator.eq, answers, truths))
        return float(np.average(are_right, weights=sample_weight))

    def _start(self, model: Any) -> None:
        self.model_, self._declared, self._checks_names = model, [], True

    def _describe_input(self) -> None:
        """Of a model that learned elsewhere. It goes on taking frames by their names alone."""
        names, self._checks_names = Contents(self.model_).columns, False
        if names:
            self.n_features_in_ = len(names)
        if names and not isinstance(names, range) and all(isinstance(n, str) for n in names):
            self.feature_names_in_ = np.array(names, object)

    def _declare(self, labels: Iterable[Any]) -> None:
        self._declared = [*dict.fromkeys([*self._declared, *labels])]

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Array]:
        if y is None:
            raise ValueError("this classifier requires y to be passed, but the target y is None")
        rows, targets = self._rows(X, is_first=not self.model_.labels), self._targets(y)
        count = count_rows(rows)
        if count_rows(targets) != count:
            raise ValueError(f"X has {count} rows but y has {count_rows(targets)}")
        given = 1.0 if sample_weight is None else np.asarray(sample_weight)[()]
        return rows, targets, read_weights(given, count, "sample_weight")

    def _rows(self, X: Any, is_first: bool = False) -> Any:
        """In a form for which the model answers with arrays."""
        validation.check_is_fitted(self)
        if isinstance(X, list) and X and isinstance(X[0], Mapping):
            return X
        check_not_texts(X)
        model = self.model_
        if isinstance(X, list) and X and hasattr(X[0], "items"):
            X = sys.modules["pandas"].DataFrame(X)
        if is_frame(X):
            if self._checks_names:
                validation.validate_data(self, X, reset=is_first, skip_check_array=True)
            return read_frame(X, Contents(model).knows)
        # An array may hold strings only where something says what they are.
        has_strings = model.features or not isinstance(Contents(model).columns, range)
        return validation.validate_data(
            self,
            X,
            reset=is_first,
            accept_sparse="csr",
            dtype=None if has_strings else "numeric",
            ensure_all_finite=False if has_strings else "allow-nan",
        )

    def _targets(self, y: Any) -> Any:
        y = validation.column_or_1d(y, warn=True)
        validation.assert_all_finite(y, input_name="y")
        multiclass.check_classification_targets(y)
        return read_column("y", y, len(y))

    def _labels_in(self, targets: Any) -> Iterable[Any]:
        return targets


class SklearnClassifier(_Wrapper):
    def predict(self, X: Any) -> Array:
        """If the model leaves some unanswered, they are None in an array of objects."""
        rows = self._rows(X)
        labels = self.model_.predict_many(rows)
        return labels if None in labels.tolist() else labels.astype(self.classes_.dtype)

    @available_if(lambda self: not isinstance(self.model, OutputCodeClassifier))
    def predict_proba(self, X: Any) -> Array:
        """With columns in the order of `classes_`."""
        rows = self._rows(X)
        found = self.model_.predict_proba_many(rows)
        places = {label: place for place, label in enumerate(self._sorted_classes())}
        arranged = np.zeros((len(found), len(places)))
        arranged[:, [places[label] for label in self.model_.labels]] = found
        return arranged


class SklearnTagger(_Wrapper):
    """`y` is a matrix of 0 and 1, or a set of tags for each row. Classes are one tag each."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _start(self, model: Any) -> None:
        super()._start(model)
        self._has_classes, self._dtype = False, np.dtype(int)

    @property
    def classes_(self) -> Array:
        """The columns of the `y` that was learned; for sets of tags, sorted."""
        tags = self._tags()
        if len(tags) != 2 or not Contents(self.model_).has_tag_columns:
            return _as_array(tags)
        # Scorers would take two numbers or strings for a binary problem, and keep one column.
        return np.array([[0, 1]] * 2) if isinstance(tags[0], str) else np.fromiter(tags, object)

    def _tags(self) -> list[Any]:
        has_columns = Contents(self.model_).has_tag_columns
        return self.model_.labels if has_columns else self._sorted_classes()

    def _targets(self, y: Any) -> Any:
        if not (is_frame(y) or hasattr(y, "toarray")):
            y = _as_targets(y)
        if len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1:
            self._dtype = getattr(y, "dtype", self._dtype)
            return read_frame(y) if is_frame(y) else y.tocsr() if hasattr(y, "tocsr") else y
        if isinstance(y, list):
            return y
        targets, self._has_classes = [[label] for label in super()._targets(y)], True
        return targets

    def _labels_in(self, targets: Any) -> Iterable[Any]:
        rows = targets if isinstance(targets, list) else ()
        return [tag for row in rows for tag in read_tags(row).relevant]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows with every tag right."""
        tags = self._tags()
        if is_frame(y) and set(column_names(y)) == set(tags):
            y = read_frame(y).examples()
        if is_frame(y) or hasattr(y, "toarray") or not isinstance(rows := _as_targets(y), list):
            return super().score(X, y, sample_weight)
        chosen = (set(itertools.compress(tags, row)) for row in self.predict(X).tolist())
        truths = (set(read_tags(row).relevant) for row in rows)
        are_right = list(itertools.starmap(operator.eq, zip(chosen, truths, strict=True)))
        return float(np.average(are_right, weights=sample_weight))

    def predict(self, X: Any) -> Array:
        """A matrix of 0 and 1, with the columns of `classes_`."""
        rows = self._rows(X)
        if self._has_classes:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return self.model_.predict_many(rows, columns=self._tags()).astype(self._dtype)

    def predict_proba(self, X: Any) -> Array:
        rows = self._rows(X)
        found = self.model_.predict_proba_many(rows, columns=self._tags())
        # scikit-learn takes the logarithm of each, and of what it lacks of 1.
        found = np.clip(found, 1e-15, 1 - 1e-15)
        return found / found.sum(axis=1, keepdims=True) if self._has_classes else found


def _as_targets(y: Any) -> Any:
    """A list if each row has its own collection of tags, and otherwise an array."""
    rows = list(y) if isinstance(y, list | tuple) or getattr(y, "dtype", None) == "O" else []
    if rows and all(isinstance(row, set | frozenset | dict | list | tuple) for row in rows):
        is_matrix = len(set(map(len, rows))) == 1 and all(
            isinstance(row, list | tuple) and (len(row) == 1 or set(row) <= {0, 1}) for row in rows
        )
        return np.array(rows) if is_matrix else rows
    return np.asarray(y)
