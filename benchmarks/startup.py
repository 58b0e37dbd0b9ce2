"""The time from starting Python to a first prediction."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile

from benchmarks.report import publish, ratio, table
from benchmarks.timing import Run, race, timed

_BASELINE = "import numba, river.linear_model"
_FIRST_PREDICTION = """
from lpc_stream import PairwiseClassifier
model = PairwiseClassifier()
model.learn_one({"a": 1.0}, "x")
model.learn_one({"a": 2.0}, "y")
model.predict_one({"a": 2.0})
"""
# A constructor, and two targets.
_TASKS = {
    "PairwiseClassifier()": "'x', 'y'",
    "PairwiseClassifier(lpc_stream.learners.Blend())": "'x', 'y'",
    "PairwiseMultiLabelClassifier()": "{'x'}, {'y'}",
    "PairwiseLabelRanker()": "['x', 'y'], ['y', 'x']",
    "PlackettLuceClassifier()": "'x', 'y'",
    "OrdinalClassifier()": "1, 2",
    "HierarchicalClassifier({1: 0, 2: 0})": "1, 2",
}


def _cold(model: str, targets: str) -> list[str]:
    script = (
        f"import lpc_stream, time; start = time.perf_counter(); model = lpc_stream.{model}\n"
        f"for y in {targets}: model.learn_one({{'a': 1.0}}, y)\n"
        "model.predict_one({'a': 1.0}); print(f'{time.perf_counter() - start:.1f}')"
    )
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        seconds = subprocess.check_output(
            [sys.executable, "-c", script], env=environment, text=True
        )
    return [f"`{'Blend()' if 'Blend' in model else model.partition('(')[0]}`", seconds.strip()]


def measure_startup() -> None:
    with tempfile.TemporaryDirectory() as cache:

        def run(script: str) -> Run:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            command = [sys.executable, "-c", script]
            return timed(lambda: [subprocess.run(command, env=environment, check=True)])

        cold = run(_FIRST_PREDICTION)
        runs = race(
            {
                f"`{_BASELINE}`": lambda: run(_BASELINE),
                "first prediction, warm cache": lambda: run(_FIRST_PREDICTION),
            }
        )
    runs["first prediction, empty cache"] = cold
    baseline = runs[f"`{_BASELINE}`"].seconds
    rows = [[name, f"{r.seconds:.2f}", ratio(r.seconds / baseline)] for name, r in runs.items()]
    publish("startup", table(["script", "seconds", "relative"], rows))
    publish("compiling", table(["estimator", "seconds"], [_cold(*task) for task in _TASKS.items()]))
