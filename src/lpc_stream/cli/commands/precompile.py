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
from lpc_stream.engine.compiling import Unit, compile_shared
from lpc_stream.estimators.contents import Contents

# Each takes some hundred megabytes.
_MOST_PROCESSES = 8


def usual_models() -> list[Any]:
    """Those whose kernels come in the wheel."""
    return [
        lpc_stream.PairwiseClassifier(),
        lpc_stream.PairwiseMultiLabelClassifier(),
        lpc_stream.PairwiseLabelRanker(),
    ]


def _other_models() -> list[Any]:
    return [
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
    compile_in_processes(given or usual_models() + _other_models())
    output.print_fields({"seconds": round(time.monotonic() - start)})


def compile_in_processes(estimators: Iterable[Any]) -> None:
    # A process types a learner's code once, for all the tasks that use it.
    by_state = collections.defaultdict(list)
    for estimator in estimators:
        for unit in Contents(estimator).units():
            by_state[unit.learner._new_state().compiled_as()].append(unit)
    in_processes([compile_shared, *(functools.partial(_compile, u) for u in by_state.values())])


def in_processes(jobs: Sequence[Callable[[], object]]) -> None:
    """What they compile, the caller then finds in the disk cache."""
    count = min(multiprocessing.cpu_count(), len(jobs), _MOST_PROCESSES)
    with futures.ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
        try:
            for job in list(map(pool.submit, jobs)):
                job.result()
        finally:
            pool.shutdown(cancel_futures=True)


def _compile(units: list[Unit]) -> None:
    for unit in units:
        unit.compile()
