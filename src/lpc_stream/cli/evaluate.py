"""`lpc-stream evaluate`: progressive validation on a file."""

from __future__ import annotations

import itertools
import json
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lpc_stream import PairwiseClassifier
from lpc_stream.cli.validation import Validation
from lpc_stream.files.formats import open_source
from lpc_stream.files.source import FileError, Record

# Enough examples for the default learner to settle, and so for its kernels to be compiled.
_REHEARSAL = 300


def evaluate(path: Path, target: str | None, shuffle: int | None, as_json: bool) -> None:
    source = open_source(path, target)
    if source.omits_zeros:
        warnings.filterwarnings("ignore", ".* was never absent or zero")
    records = source.records
    if shuffle is not None:
        stored = list(records)
        records = (stored[row] for row in np.random.default_rng(shuffle).permutation(len(stored)))
    first = list(itertools.islice(records, _REHEARSAL))
    if not first:
        raise FileError(path, None, "there are no examples")

    model = PairwiseClassifier(features=source.features)
    with warnings.catch_warnings(action="ignore"):
        _validate(path, model.clone(), first)
    result = _validate(path, model, itertools.chain(first, records))

    if as_json:
        report = {
            "task": "classification",
            "examples": result.examples,
            "labels": len(result.truths),
            "metrics": result.metrics,
            "examples_per_second": result.examples_per_second,
        }
        print(json.dumps(report))
        return
    print(f"file      {path} ({source.description})")
    print(f"task      classification, by {model.chosen_learner}")
    print(f"examples  {result.examples:,}")
    print(f"labels    {len(result.truths):,}")
    print(f"accuracy  {result.metrics['accuracy']:.4f}")
    print(f"macro F1  {result.metrics['macro_f1']:.4f}")
    print(f"speed     {result.examples_per_second:,.0f} examples a second, without reading")


def _validate(path: Path, model: PairwiseClassifier, records: Iterable[Record]) -> Validation:
    validation = Validation(model)
    for line, x, y in records:
        try:
            validation.step(x, y)
        except (TypeError, ValueError) as error:
            raise FileError(path, line, error) from None
    return validation
