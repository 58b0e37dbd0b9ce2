"""Writing tables into the manual's pages of benchmarks."""

from __future__ import annotations

import importlib.metadata
import os
import platform
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from benchmarks.harness.timing import Run

_README = Path(__file__).parents[2] / "README.md"
PAGE = _README.with_name("docs") / "benchmarks.md"
# Otherwise peers keep their published scores, and the slowest their times too.
RERUNS_PEERS = bool(os.environ.get("LPC_STREAM_PEERS"))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(map(_line, lines))


def _line(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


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


def _processor() -> str:
    cpu_file = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpu_file.read_text()) if cpu_file.exists() else None
    return f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores"


def publish_versions() -> None:
    packages = ("numba", "numpy", "river", "vowpalwabbit")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    _write("versions", f"Python {platform.python_version()}, {versions}.")


def _find(name: str) -> tuple[Path, re.Match[str]]:
    """The page that has two markers of this name, and what stands between them."""
    between = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    for page in [_README, PAGE, *PAGE.with_suffix("").glob("*.md")]:
        if found := between.search(page.read_text(encoding="utf-8")):
            return page, found
    raise LookupError(f"no page has the markers <!-- {name} --> and <!-- /{name} -->")


def published(name: str) -> list[list[str]]:
    """A table's cells as they stand in the manual, the header first."""
    lines = (line for line in _find(name)[1][0].splitlines() if line.startswith("|"))
    cells = [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]
    return cells[:1] + cells[2:]


def peer_scores(
    name: str, key: Sequence[object], columns: slice, measure: Callable[[], list[str]]
) -> list[str]:
    """Some cells of the row that starts with a key: as published, unless peers are rerun."""
    rows = (row for row in published(name) if row[: len(key)] == list(map(str, key)))
    return row[columns] if not RERUNS_PEERS and (row := next(rows, None)) else measure()


def _write(name: str, content: str) -> None:
    print(f"\n{name}\n{content}", flush=True)
    page, old = _find(name)
    text = f"{old.string[: old.start()]}{content}\n{old.string[old.end() :]}"
    page.write_text(text, encoding="utf-8")


def publish(name: str, content: str) -> None:
    _write(name, f"{content}\n\n*{_processor()}*")


def publish_rows(name: str, key: str, rows: Iterable[Sequence[object]]) -> None:
    """Replace those rows of a summary whose first cell is the key, or else add them."""
    lines = _find(name)[1][0].splitlines()
    places = [place for place, line in enumerate(lines) if line.startswith(f"| {key} |")]
    span = slice(places[0], places[-1] + 1) if places else slice(len(lines), None)
    lines[span] = [_line([key, *row]) for row in rows]
    _write(name, "\n".join(lines))
