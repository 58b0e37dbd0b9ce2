"""Saving and loading."""

from __future__ import annotations

import os
from typing import Any

from lpc_stream import estimators, learners
from lpc_stream.encoding.features import Features
from lpc_stream.estimators.base import StoredEstimator
from lpc_stream.learners.neighbours import Neighbours
from lpc_stream.persistence import container
from lpc_stream.persistence.atomic import replacing
from lpc_stream.persistence.values import Packer, Unpacker

_CLASSES: dict[str, type] = {
    "Features": Features,
    # It can be reached through `chosen_learner`.
    "Neighbours": Neighbours,
    **{name: getattr(learners, name) for name in learners.__all__},
    **{name: getattr(estimators, name) for name in estimators.__all__},
}
# What content that is not as expected raises, while Python takes it apart.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class ModelFileError(ValueError):
    """A file cannot be opened as a model."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write one of this package's estimators or learners to a file, atomically.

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
    name, packer = type(model).__name__, Packer(_CLASSES)
    if _CLASSES.get(name) is not type(model):
        raise TypeError(
            f"save takes one of lpc-stream's own estimators and then a path, but got a {name}; "
            "pickle a pipeline or a subclass instead"
        )
    if isinstance(model, StoredEstimator):
        state = model.__getstate__()
        document = {"class": name, "state": packer.pack(state)}
        _check_opens(type(model), state, path)
    else:
        document = packer.pack(model)
    with replacing(path) as file:
        container.write(file, document, packer.arrays)


def _check_opens(cls: type[StoredEstimator], state: Any, path: str | os.PathLike[str]) -> None:
    try:
        twin = cls.__new__(cls)
        state = twin._open(state)
        twin._engine.model.check(state)
    except _MALFORMED as error:
        raise ModelFileError(
            f"{path} is left as it was, as this model could not be opened again ({error})"
        ) from None


def load(path: str | os.PathLike[str]) -> Any:
    """Open what `save` wrote. No code from the file is run, and a faulty one is refused."""
    return load_with_version(path)[0]


def load_with_version(path: str | os.PathLike[str]) -> tuple[Any, int]:
    with open(path, "rb") as file:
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
    model = cls.__new__(cls)
    model.__setstate__(unpacker.unpack(document["state"]))
    return model
