"""Our classifiers and the tagger as scikit-learn estimators. It needs the extra [sklearn]."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from river import base

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.frames import Frame, column_names, is_frame, read_frame
from lpc_stream.encoding.names import in_canonical_order
from lpc_stream.encoding.targets import read_column
from lpc_stream.estimators.mixins import Classifier
from lpc_stream.estimators.output_code import OutputCodeClassifier
from lpc_stream.estimators.tagger import PairwiseMultiLabelClassifier

try:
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
    """A scikit-learn classifier, whose parameters are `model__voting` and so on.

    `fit` teaches a fresh clone, which is then `model_`. A trained model is `model_` at once.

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
    return type(owner)(**arguments | {n: _changed(arguments[n], own) for n, own in inner.items()})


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
        own = {name: parameters.pop(name) for name in [*parameters] if name[:7] != "model__"}
        super().set_params(**own)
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

    @property
    def classes_(self) -> Array:
        """Sorted."""
        return _as_array(in_canonical_order({*self._declared, *self.model_.labels}))

    def fit(self, X: Any, y: Any, w: Any = 1.0) -> Self:
        """One pass over the rows, in order."""
        fresh = type(self)(self.model).partial_fit(X, y, w=w)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(fresh))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, w: Any = 1.0) -> Self:
        """`classes` is optional: any that it names have a column before they are seen."""
        if y is None:
            raise ValueError("this classifier requires y to be passed, but the target y is None")
        if not self.__sklearn_is_fitted__():
            fresh = type(self)(self.model)
            fresh._start(self.model.clone())
            self.__dict__.update(vars(fresh.partial_fit(X, y, classes, w)))
            return self
        self._learn(self._rows(X, is_first=not self.model_.labels), y, w)
        if classes is not None:
            self._declared = [*dict.fromkeys([*self._declared, *np.asarray(classes).tolist()])]
        return self

    def _start(self, model: Any) -> None:
        self.model_ = model
        self._declared = []
        # The names of the first frame's columns, by which an array's are then taken.
        self._names: list[Any] | None = None

    def _learn(self, X: Any, y: Any, w: Any) -> None:
        raise NotImplementedError

    def _rows(self, X: Any, is_first: bool = False) -> Any:
        """In a form for which the model answers with arrays."""
        validation.check_is_fitted(self)
        if isinstance(X, list) and X and isinstance(X[0], Mapping):
            return X
        if is_first and is_frame(X):
            self._names = column_names(X)
        has_array = not (is_first or self._names) and hasattr(self, "n_features_in_")
        if is_frame(X) and not has_array:
            validation.validate_data(self, X, reset=is_first, skip_check_array=True)
            return read_frame(X)
        X = validation.validate_data(
            self, X, reset=is_first, accept_sparse="csr", ensure_all_finite="allow-nan"
        )
        if self._names is None:
            return X
        columns = (X.toarray() if hasattr(X, "toarray") else X).T
        return Frame(X.shape[0], dict(zip(self._names, columns, strict=True)))

    def _classes_of(self, y: Any) -> list[Any]:
        y = validation.column_or_1d(y, warn=True)
        validation.assert_all_finite(y, input_name="y")
        multiclass.check_classification_targets(y)
        return read_column("y", y, len(y))


class SklearnClassifier(_Wrapper):
    def _learn(self, X: Any, y: Any, w: Any) -> None:
        self.model_.learn_many(X, self._classes_of(y), w)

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
        places = {label: place for place, label in enumerate(self.classes_.tolist())}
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
        self._columns: list[Any] | None = None

    @property
    def classes_(self) -> Array:
        """The columns of the `y` that was learned; for sets of tags, sorted."""
        return super().classes_ if self._columns is None else _as_array(self._columns)

    def _learn(self, X: Any, y: Any, w: Any) -> None:
        if not (is_frame(y) or hasattr(y, "toarray")):
            y = _as_targets(y)
        if len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1:
            columns = column_names(y) if is_frame(y) else list(range(y.shape[1]))
            self.model_.learn_many(X, y, w)
            self._columns = [*dict.fromkeys([*(self._columns or ()), *columns])]
            self._dtype = getattr(y, "dtype", self._dtype)
        elif isinstance(y, list):
            self.model_.learn_many(X, y, w)
        else:
            self.model_.learn_many(X, [[label] for label in self._classes_of(y)], w)
            self._has_classes = True

    def predict(self, X: Any) -> Array:
        """A matrix of 0 and 1, with the columns of `classes_`."""
        rows = self._rows(X)
        if self._has_classes:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return self.model_.predict_many(rows, columns=self.classes_.tolist()).astype(self._dtype)

    def predict_proba(self, X: Any) -> Array:
        rows = self._rows(X)
        found = self.model_.predict_proba_many(rows, columns=self.classes_.tolist())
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
