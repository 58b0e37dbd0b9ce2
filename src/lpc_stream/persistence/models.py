"""Saving and loading."""

from __future__ import annotations

import contextlib
import functools
import io
import os
from collections.abc import Callable
from typing import IO, Any

from lpc_stream import estimators, learners
from lpc_stream.encoding.features import Features
from lpc_stream.engine import storing
from lpc_stream.estimators.base.stored import StoredEstimator
from lpc_stream.learners.neighbours import Neighbours
from lpc_stream.learners.table_and_text import TableAndText
from lpc_stream.persistence import container
from lpc_stream.persistence.atomic import replacing
from lpc_stream.persistence.values import Packer, Unpacker

_CLASSES: dict[str, type] = {
    "Features": Features,
    # These can be reached through `chosen_learner`.
    "Neighbours": Neighbours,
    "TableAndText": TableAndText,
    **{name: getattr(learners, name) for name in learners.__all__},
    **{name: getattr(estimators, name) for name in estimators.__all__},
}
# What content that is not as expected raises, while Python takes it apart.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


Place = str | os.PathLike[str] | IO[bytes]


class ModelFileError(ValueError):
    """A file cannot be opened as a model.

    `load` raises it for a truncated, altered, foreign or newer file. `save` raises it rather than
    write a file that `load` would refuse.

    Examples
    --------
    >>> import io
    >>> from lpc_stream import ModelFileError, load
    >>> try:
    ...     load(io.BytesIO(b"kg,kind"))
    ... except ModelFileError:
    ...     print("not a model")
    not a model
    """


def save(model: Any, path: Place) -> None:
    """Write a model to a file that `load` opens, in this release and every later one.

    Parameters
    ----------
    model
        One of this package's estimators or learners. Pickle a pipeline, a subclass, or a model
        whose learner is River's.
    path
        A path, which is replaced atomically, or a binary file, which is left open.

    Raises
    ------
    ModelFileError
        If `load` would refuse the model. Nothing is written.

    Examples
    --------
    >>> import tempfile
    >>> from lpc_stream import PairwiseClassifier, load, save
    >>> model = PairwiseClassifier()
    >>> model.learn_one({"legs": 4}, "dog")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/pets.lpc")
    ...     load(f"{folder}/pets.lpc").labels
    ['dog']
    """
    _write(model, path, "save")


def export(model: Any, path: Place) -> None:
    """Write a model for predicting only, to a smaller file that `load` opens.

    It has no variances, no rows and no text of terms. Negligible weights of sparse features are
    left out and the others rounded, so its probabilities differ slightly. It cannot learn.

    Parameters
    ----------
    model
        One of this package's estimators.
    path
        A path, which is replaced atomically, or a binary file, which is left open.

    Raises
    ------
    ValueError
        If the learner answers from its examples, as the kernel and dual perceptrons do.

    Examples
    --------
    >>> import io
    >>> from lpc_stream import PairwiseClassifier, export, load
    >>> model, file = PairwiseClassifier(), io.BytesIO()
    >>> model.learn_one({"legs": 4}, "dog")
    >>> export(model, file)
    >>> load(io.BytesIO(file.getvalue())).predict_one({"legs": 4})
    'dog'
    """
    _write(model, path, "export")


def _write(model: Any, path: Place, verb: str) -> None:
    name, packer, is_export = type(model).__name__, Packer(_CLASSES), verb == "export"
    is_estimator = isinstance(model, StoredEstimator)
    if _CLASSES.get(name) is not type(model) or (is_export and not is_estimator):
        raise TypeError(
            f"{verb} takes one of lpc-stream's own estimators and then a path, but got a {name}; "
            "pickle a pipeline or a subclass instead"
        )
    if isinstance(model, StoredEstimator):
        state = model._engine.call(model._state, for_predicting=is_export)
        document = {"class": name, "state": packer.pack(state)}
        _check_opens(type(model), state, _name_of(path))
    else:
        document = packer.pack(model)
    with _opened(path, replacing) as file:
        container.write(file, document, packer.arrays)


def _opened(place: Any, open_path: Callable[[Any], Any]) -> Any:
    """The caller's own file stays open."""
    if isinstance(place, io.TextIOBase):
        raise TypeError(f"{_name_of(place)} is open as text; open it with mode 'rb' or 'wb'")
    is_file = not isinstance(place, os.PathLike) and {"read", "write"} & set(dir(place))
    return contextlib.nullcontext(place) if is_file else open_path(place)


def _name_of(place: Any) -> Any:
    return place if isinstance(place, str | os.PathLike) else getattr(place, "name", "the file")


def _check_opens(cls: type[StoredEstimator], state: Any, path: Any) -> None:
    try:
        twin = cls.__new__(cls)
        state = twin._open(state)
        storing.check(twin._engine.model, state)
    except _MALFORMED as error:
        raise ModelFileError(
            f"{path} is left as it was, as this model could not be opened again ({error})"
        ) from None


def load(path: Place) -> Any:
    """Open what `save` wrote. No code from the file is run.

    Parameters
    ----------
    path
        A path, or a binary file, which is left open.

    Returns
    -------
    estimator or learner
        The model, which goes on exactly as the saved one would.

    Raises
    ------
    ModelFileError
        If the file is truncated, altered, not a model, or of a newer format.

    Examples
    --------
    >>> import io
    >>> from lpc_stream import PairwiseClassifier, load, save
    >>> model, file = PairwiseClassifier(), io.BytesIO()
    >>> model.learn_one({"legs": 4}, "dog")
    >>> save(model, file)
    >>> load(io.BytesIO(file.getvalue())).predict_one({"legs": 4})
    'dog'
    """
    return load_with_version(path)[0]


def load_with_version(place: Place) -> tuple[Any, int]:
    path = _name_of(place)
    with _opened(place, functools.partial(open, mode="rb")) as file:
        try:
            version, document, data = container.read(file)
        except (RecursionError, ValueError) as error:
            raise ModelFileError(f"{path} cannot be opened as a model: {error}") from None
    try:
        return _build(document, Unpacker(_CLASSES, data)), version
    except _MALFORMED as error:
        cause = error if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise ModelFileError(
            f"{path} cannot be opened as a model: its content is invalid ({cause})"
        ) from None


def _build(document: Any, unpacker: Unpacker) -> Any:
    if list(document) == ["settings"]:
        return unpacker.unpack(document)
    cls = _CLASSES.get(document["class"], object)
    if not issubclass(cls, StoredEstimator):
        raise ValueError(f"this version of lpc-stream knows no {document['class']!r}")
    model, state = cls.__new__(cls), unpacker.unpack(document["state"])
    if "shard" in state["model"]:
        raise ValueError("it is only one worker's part of a model")
    model.__setstate__(state)
    return model
