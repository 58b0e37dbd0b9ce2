"""The command on a large file, beside Vowpal Wabbit on its own format."""

from __future__ import annotations

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import datasets
from benchmarks.classification import tuned_vowpal
from benchmarks.report import figure, publish, ratio, table
from benchmarks.timing import Run, race, timed

_COPIES = 100
# A process's own high-water mark, in KiB. Linux only.
_PEAK = "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
_OURS = f"import re; from lpc_stream.cli.main import main; assert not main(); {_PEAK}"
_VOWPAL = f"import re, sys, vowpalwabbit; vowpalwabbit.Workspace(sys.argv[1]).finish(); {_PEAK}"


def _run(*arguments: str) -> Run:
    return timed(lambda: subprocess.check_output([sys.executable, "-c", *arguments]).split()[-1:])


def measure_command() -> None:
    vowpal, (X, y) = tuned_vowpal("letter"), datasets.classification("letter")
    texts = {
        "CSV": "".join(
            ",".join(f"{cell:g}" for cell in (*row, own)) + "\n"
            for row, own in zip(X, y, strict=True)
        ),
        "LIBSVM": gzip.decompress(
            (datasets.FOLDER / datasets.CLASSIFICATION["letter"]).read_bytes()
        ).decode(),
        "VW": "".join(f"{example}\n" for example in vowpal.examples),
    }
    with tempfile.TemporaryDirectory() as folder:

        def contender(name: str, copies: int) -> Run:
            path = Path(folder, f"{name}-{copies}")
            if not path.exists():
                path.write_text(texts[name] * copies)
            if name == "VW":
                return _run(_VOWPAL, f"{vowpal.arguments} {vowpal.setting} --data {path}")
            return _run(_OURS, "evaluate", str(path), "--json")

        contender("CSV", 1)
        tenths = {name: contender(name, _COPIES // 10) for name in texts}
        runs = race({name: lambda name=name: contender(name, _COPIES) for name in texts}, rounds=3)
    rows = []
    for name, run in runs.items():
        peaks = [figure(int(each.predictions[0]) / 1024) for each in (run, tenths[name])]
        rows.append([name, figure(run.seconds), ratio(runs["VW"].seconds / run.seconds), *peaks])
    publish("command", table(["file", "seconds", "speed", "peak, MiB", "at a tenth"], rows))
