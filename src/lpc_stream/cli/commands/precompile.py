"""`lpc-stream precompile`: fill the disk cache, on all cores."""

from __future__ import annotations

import argparse
import collections
import functools
import multiprocessing
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from typing import Any

import lpc_stream
from lpc_stream.cli import models, output
from lpc_stream.cli.main import collect_seldom
from lpc_stream.engine.compiling import Unit, compile_shared
from lpc_stream.estimators.contents import Contents

# Each takes some hundred megabytes.
_MOST_PROCESSES = 8


def _usual_models() -> list[Any]:
    return [
        lpc_stream.PairwiseClassifier(),
        lpc_stream.PairwiseMultiLabelClassifier(),
        lpc_stream.PairwiseLabelRanker(),
        lpc_stream.PairwiseClassifier(lpc_stream.learners.Blend()),
        lpc_stream.PlackettLuceClassifier(),
        lpc_stream.PlackettLuceRanker(),
        lpc_stream.ObjectRanker(),
        lpc_stream.OrdinalClassifier(),
        lpc_stream.HierarchicalClassifier({"leaf": "root", "root": None}),
    ]


def run(flags: argparse.Namespace) -> None:
    given = [models.open_model(path)[0] for path in flags.models]
    start = time.monotonic()
    _compile_all(unit for model in given or _usual_models() for unit in Contents(model).units())
    output.print_fields({"seconds": round(time.monotonic() - start)})


def compile_for_wheel() -> None:
    """Learning and answering, for most streams. The rest compiles at first need."""
    classifier, tagger, ranker = (Contents(model).units() for model in _usual_models()[:3])
    (usual_tagger, *_), (table_ranker, *_, text_ranker) = tagger, ranker
    units = [*classifier, usual_tagger, table_ranker, text_ranker]
    _compile_all(unit.for_common_calls() for unit in units)


def _compile_all(units: Iterable[Unit]) -> None:
    # A process types a learner's code once, for all the tasks that use it.
    by_state = collections.defaultdict(list)
    for unit in units:
        by_state[unit.learner._new_state().compiled_as()].append(unit)
    in_processes([compile_shared, *(functools.partial(_compile, u) for u in by_state.values())])


def in_processes(jobs: Sequence[Callable[[], object]]) -> None:
    """What they compile, the caller then finds in the disk cache."""
    count = min(multiprocessing.cpu_count(), len(jobs), _MOST_PROCESSES)
    context = multiprocessing.get_context("spawn")
    with futures.ProcessPoolExecutor(count, context, collect_seldom) as pool:
        try:
            for job in list(map(pool.submit, jobs)):
                job.result()
        finally:
            pool.shutdown(cancel_futures=True)


def _compile(units: list[Unit]) -> None:
    for unit in units:
        unit.compile()
