"""Building a model from flags, and opening a saved one with the columns that it knows."""

from __future__ import annotations

import argparse
import ast
import contextlib
import dataclasses
import inspect
import itertools
from pathlib import Path
from typing import Any

from lpc_stream import learners
from lpc_stream.cli.feed import open_source
from lpc_stream.cli.tasks import Queries, task_for, task_of
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.names import Category, Element, is_derived, is_far
from lpc_stream.estimators.base.stored import StoredEstimator
from lpc_stream.estimators.contents import Contents
from lpc_stream.files.cells import dates
from lpc_stream.files.errors import FileError
from lpc_stream.files.schema import kinds
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.source import Source, Vocabulary
from lpc_stream.files.table import MOST_COLUMNS
from lpc_stream.persistence.models import ModelFileError, load_with_version

LEARNERS = {
    "additive-logistic": learners.AdditiveLogistic,
    "arow": learners.AROW,
    "blend": learners.Blend,
    "forest": learners.Forest,
    "perceptron": learners.Perceptron,
    "dual-perceptron": learners.DualPerceptron,
    "kernel-perceptron": learners.KernelPerceptron,
    "logistic": learners.Logistic,
    "neutral-arow": learners.NeutralAROW,
}
_KINDS: dict[type, str] = {Category: kinds.CATEGORY, Element: kinds.VECTOR}
_NOT_SET = ("learner", "features", "order", "parents", "names")
_OF_FEATURES = ("absent", "scale", "ngrams")


def open_with_source(
    flags: argparse.Namespace, path: Path | None, only_answers: bool = False, **others: Any
) -> tuple[Any, Source]:
    """The model in a file, or else a new one; and the data file, read as that model reads."""
    model, learned = None, None
    if path:
        model, learned, _ = open_model(path)
        _check_agrees(flags, model, learned)
    vocabulary = vocabulary_of(model) if model else None
    source = open_source(flags, only_answers, vocabulary, learned=learned, **others)
    with contextlib.ExitStack() as closing:
        closing.enter_context(source)
        model = model or _build(flags, source.columns)
        if not (task := task_of(model, source.columns)).suits(source.columns):
            cause = f"the target is for {source.columns.task}, but {path} is for {task.name}"
            raise FileError(source.name, None, f"{cause}; pass --target or --tags")
        closing.pop_all()
    return model, source


def vocabulary_of(model: Any) -> Vocabulary:
    contents = Contents(model)
    frequent: dict[Any, list[str]] = {}
    for _, column, value in contents.categories():
        frequent.setdefault(column, []).append(value)
    return Vocabulary(contents.label_names(), frequent, contents.known_categories)


def _build(flags: argparse.Namespace, columns: Columns) -> Any:
    settings, task = _settings(flags), task_for(columns, flags.estimator)
    estimator, learner = task.estimators[flags.estimator or "pairwise"], LEARNERS.get(flags.learner)
    if learner and "learner" not in inspect.signature(estimator).parameters:
        raise ValueError(f"--estimator {flags.estimator} has its own learner; leave out --learner")
    if learner and isinstance(task, Queries):
        raise ValueError("queries have their own learner; leave out --learner")
    groups = [_parameters(learner) if learner else [], _OF_FEATURES, _parameters(estimator)]
    of_learner, of_features, of_estimator = (
        {name: settings.pop(name) for name in group if name in settings} for group in groups
    )
    if settings:
        raise ValueError(
            f"--set names {next(iter(settings))!r}; with this --learner and task it can name "
            + ", ".join(name for group in groups for name in group)
        )
    try:
        of_estimator |= {"learner": learner(**of_learner)} if learner else {}
        of_estimator = task.arguments(columns) | of_estimator
        of_features |= {name: columns.named(kind) for name, kind in kinds.OF_FEATURES.items()}
        return estimator(features=Features(**of_features), **of_estimator)
    except TypeError as error:
        raise ValueError(error) from None


def _check_agrees(flags: argparse.Namespace, model: Any, columns: Columns) -> None:
    """A script may repeat the flags that a model was created with, but cannot change them."""
    learner, settings = getattr(model, "learner", None), _settings(flags)
    owners = [learner, model.features or Features(), model]
    current = {name: v for owner in owners if owner for name, v in owner._get_params().items()}
    changed = [f"--set {name}" for name, v in settings.items() if current.get(name, ...) != v]
    if flags.learner and type(learner) is not LEARNERS[flags.learner]:
        changed.insert(0, "--learner")
    estimators = task_of(model, columns).estimators
    if flags.estimator and type(model) is not estimators.get(flags.estimator):
        changed.insert(0, "--estimator")
    if changed:
        raise ValueError(
            f"{flags.model} was created with other settings than {changed[0]} gives; leave the "
            "flag out, or learn into a new file"
        )


def _parameters(cls: type) -> list[str]:
    return [name for name in inspect.signature(cls).parameters if name not in _NOT_SET]


def _settings(flags: argparse.Namespace) -> dict[str, Any]:
    settings = {}
    for assignment in flags.set:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set {assignment} has no value; write it as NAME=VALUE")
        try:
            is_word = text.lower() in ("true", "false", "none")
            value = ast.literal_eval(text.capitalize() if is_word else text)
        except (SyntaxError, TypeError, ValueError):
            value = text
        settings[name.replace("-", "_")] = value
    return settings


def open_model(path: Path) -> tuple[Any, Columns, int]:
    """The model, its columns, and the file's format version."""
    model, version = load_with_version(path)
    if not isinstance(model, StoredEstimator):
        raise ModelFileError(f"{path} holds the settings {model}, and no model")
    if not hasattr(model, "_columns"):
        return model, _infer_columns(model), version
    try:
        return model, _checked(Columns(**model._columns)), version
    except (AttributeError, TypeError, ValueError):
        raise ModelFileError(f"{path} has an invalid description of its columns") from None


def _checked(columns: Columns) -> Columns:
    """For fields that come from a model file."""
    texts = [*columns.missing, columns.tag_separator or "", columns.delimiter or ""]
    texts += [cell for row in columns.headers for cell in row]
    texts += [unit for unit, _ in columns.amounts.values()]
    if not (
        {*columns.kinds.values()} <= {*kinds.FEATURES, kinds.IGNORED, *kinds.TARGETS, *kinds.KEYS}
        and {type(columns.unknown), type(columns.also_unknown)} == {frozenset}
        and all(isinstance(text, str) for text in texts)
        and isinstance(columns.order, list | None)
        and isinstance(columns.parents, dict | None)
        and isinstance(columns.is_open, bool)
        and isinstance(columns.tag_count, int)
        and 0 <= columns.tag_count <= MOST_COLUMNS
        and columns.decimal in (None, ".", ",")
        and all(decimal in (".", ",") for _, decimal in columns.amounts.values())
        and all(format in dates.FORMATS for format in columns.dates.values())
        and isinstance(columns.results, list)
        and columns.kinds.keys() >= {*columns.results}
        and len(columns.results) <= 3 * (len(columns.pair) == 2)
    ):
        raise ValueError("invalid columns")
    return columns


def remember_columns(model: Any, columns: Columns) -> None:
    """As plain data on the model, so that it stays through `load`, `save` and pickling."""
    model._columns = dataclasses.asdict(columns)


def _infer_columns(model: Any) -> Columns:
    """For a model that was trained from Python."""
    found: dict[Any, str] = {}
    contents = Contents(model)
    for name in itertools.filterfalse(is_far, contents.feature_names()):
        if is_derived(name):
            found[name[1]] = _KINDS.get(name[0], kinds.TEXT)
        else:
            found.setdefault(name, kinds.NUMBER)
    found |= {key: kinds.TIME for key in found if contents.is_time(key)}
    features = model.features or Features()
    for argument, kind in kinds.OF_FEATURES.items():
        found |= dict.fromkeys(getattr(features, argument), kind)
    if all(isinstance(name, int) for name in found):
        found = dict(sorted(found.items()))
    is_open = contents.is_bag_of_words and kinds.TEXT not in found.values()
    order = getattr(model, "order", None) or (
        sorted(model.labels) if hasattr(model, "order") else None
    )
    return Columns(found, is_open, order=order, parents=getattr(model, "parents", None))
