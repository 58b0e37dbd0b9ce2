"""Writing tables into docs/benchmarks.md."""

from __future__ import annotations

import importlib.metadata
import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from benchmarks.timing import Run

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def score(value: float) -> str:
    return f"{value:.3f}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def ratio(value: float) -> str:
    return f"{figure(value)}×"


def speed_table(runs: Mapping[str, Run]) -> str:
    """Speeds are relative to the last run's."""
    base = list(runs.values())[-1].microseconds
    rows = [
        [n, figure(run.microseconds), ratio(base / run.microseconds)] for n, run in runs.items()
    ]
    return table(["model", "µs", "speed"], rows)


def machine() -> str:
    cpu_file = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpu_file.read_text()) if cpu_file.exists() else None
    packages = ("numba", "numpy", "river", "vowpalwabbit")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    processor = named[1] if named else platform.machine()
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}."


def publish(name: str, content: str) -> None:
    """Replace what stands between the page's two markers of this name."""
    print(f"\n{name}\n{content}", flush=True)
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(start)
    _, found, after = rest.partition(end)
    if not found:
        raise LookupError(f"{PAGE.name} lacks the markers {start} and {end}")
    PAGE.write_text(f"{before}{start}\n{content}\n{end}{after}", encoding="utf-8")
