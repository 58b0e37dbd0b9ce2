"""The command on a large file, beside Vowpal Wabbit on its own format."""

from __future__ import annotations

import csv
import functools
import io
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.data import datasets, raw
from benchmarks.harness.report import figure, publish, ratio, table
from benchmarks.harness.timing import Run, race, timed
from benchmarks.peers.vowpal import Vowpal, tuned_vowpal
from benchmarks.sections import classification

_ROWS, _DISTINCT_TEXTS = 1_000_000, 50_000
# A process's own high-water mark, in KiB. Linux only.
_PEAK = "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
_OURS = f"import re; from lpc_stream.cli.main import main; assert not main(); {_PEAK}"
_VOWPAL = f"import re, sys, vowpalwabbit; vowpalwabbit.Workspace(sys.argv[1]).finish(); {_PEAK}"

# The least that VW needs done to a CSV file, and so with no scaling and no splitting of words.
_CONVERT = """
import csv, re, sys
with open(sys.argv[1], newline="") as source, open(sys.argv[2], "w") as target:
    rows, numbers, clean = csv.reader(source), {}, re.compile("[:|\\n]").sub
    names = next(rows)
    for *cells, label in rows:
        if names[0] == "text":
            features = clean(" ", cells[0].lower())
        else:
            features = " ".join(
                [f"{k}{':' if v[-1:].isdigit() else '='}{v}" for k, v in zip(names, cells)]
            )
        target.write(f"{numbers.setdefault(label, len(numbers) + 1)} | {features}\\n")
print(len(numbers))
"""


class Case(NamedTuple):
    name: str
    header: str
    rows: str
    flags: list[str]
    vowpal: Vowpal


def _as_csv(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        [f"{cell:g}" if isinstance(cell, float) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def _case(name: str, examples: raw.Examples, *flags: str) -> Case:
    rows = _as_csv([*x.values(), y] for x, y in zip(*examples, strict=True))
    header = _as_csv([[*examples.xs[0], "label"]])
    return Case(name, header, rows, list(flags), tuned_vowpal(examples)[0])


def _joined_texts(name: str) -> raw.Examples:
    """Two texts of a class make each, so that a reader gains nothing from meeting one again."""
    (xs, ys), random = raw.text(name), np.random.default_rng(0)
    alike = {y: np.flatnonzero(np.array(ys) == y) for y in set(ys)}
    labels = [ys[row] for row in random.integers(len(ys), size=_DISTINCT_TEXTS)]
    texts = (" ".join(xs[row]["text"] for row in random.choice(alike[y], 2)) for y in labels)
    return raw.Examples([{"text": text} for text in texts], labels)


def _cases() -> Iterator[Case]:
    vowpal, (X, y) = classification.tuned_vowpal("letter"), datasets.classification("letter")
    header = _as_csv([[*(f"f{n}" for n in range(X.shape[1])), "label"]])
    yield Case("letter", header, _as_csv(np.column_stack([X, y])), [], vowpal)
    yield _case("adult", raw.table("adult"))
    for name in ("sst2", "banking77"):
        yield _case(name, _joined_texts(name), "--set", "ngrams=False")


def _run(*arguments: str) -> Run:
    return timed(lambda: subprocess.check_output([sys.executable, "-c", *arguments]).split()[-1:])


def _measure(case: Case, folder: Path) -> list[str]:
    vowpal = case.vowpal
    copies = -(-_ROWS // len(vowpal.examples))
    (folder / "all").write_text(case.header + case.rows * copies)
    (folder / "tenth").write_text(case.header + case.rows * (copies // 10))
    (folder / "vw").write_text("".join(f"{example}\n" for example in vowpal.examples) * copies)
    ours = functools.partial(_run, _OURS, "evaluate", "--json", *case.flags)
    arguments = f"{vowpal.arguments} {vowpal.setting} --data {folder / 'vw'}"
    # The first run may compile.
    tenth = [ours(str(folder / "tenth")) for _ in range(2)][-1]
    contenders = {
        "ours": lambda: ours(str(folder / "all")),
        "vw": lambda: _run(_VOWPAL, arguments),
        "converting": lambda: _run(_CONVERT, str(folder / "all"), str(folder / "converted")),
    }
    own, peer, converting = race(contenders, rounds=2).values()
    leads = peer.seconds / own.seconds, (peer.seconds + converting.seconds) / own.seconds
    times = [figure(own.seconds), figure(peer.seconds), *map(ratio, leads)]
    return [case.name, *times, *(figure(int(r.predictions[0]) / 1024) for r in (own, tenth, peer))]


def measure_command() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [_measure(case, Path(folder)) for case in _cases()]
    header = [
        "file",
        "ours, s",
        "VW, s",
        "speed",
        "with converting",
        "ours, MiB",
        "at a tenth",
        "VW, MiB",
    ]
    publish("command", table(header, rows))
