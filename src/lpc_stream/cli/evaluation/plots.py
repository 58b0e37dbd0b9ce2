"""Pictures, with matplotlib, which is optional."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lpc_stream.cli.evaluation.validation import Validation
from lpc_stream.cli.output import check_folder, title
from lpc_stream.messages import escaped

_SUFFIXES = (".png", ".svg", ".pdf")


def check_path(path: Path) -> None:
    """Fail before a long run, not after it."""
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise ValueError(
            "a plot needs matplotlib; install it, or install lpc-stream with its extra [plot]"
        ) from None
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{path} is not the name of a picture; end it with {', '.join(_SUFFIXES)}")
    check_folder(path)


def draw_curves(path: Path, name: str, runs: Mapping[str, Validation]) -> None:
    axes = _new_axes(name, width=7)
    for label, run in runs.items():
        metric, score = next(iter(run.tally.metrics.items()))
        points = zip(*run.curve, (run.examples, score), strict=True)
        axes.plot(*points, label=f"{label}: {score:.3f}")
    axes.set(xlabel="examples", ylabel=f"{title(metric)} so far")
    _save(axes, path)


def draw_reliability(path: Path, name: str, runs: Mapping[str, Validation]) -> None:
    """A point's area is its share of the examples."""
    axes = _new_axes(name, width=4.5)
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8)
    for label, run in runs.items():
        assert run.probability_tally is not None
        metric = run.probability_tally.by_name["calibration_error"]
        stated, hit, weights = np.reshape(metric.curve, (-1, 3)).T
        axes.plot(stated, hit, label=f"{label}: error {metric.get():.3f}")
        axes.scatter(stated, hit, 5 + 300 * weights / run.examples)
    axes.set(xlabel="probability of the top label", ylabel="how often it was right")
    _save(axes, path)


def draw_leaderboard(path: Path, name: str, board: list[dict[str, Any]]) -> None:
    axes, places = _new_axes(name, width=7, height=1.2 + 0.2 * len(board)), range(len(board))
    ratings, lows, highs = ([row[part] for row in board] for part in ("rating", "low", "high"))
    axes.hlines(places, lows, highs, label="95% interval")
    axes.plot(ratings, places, "o", markersize=4)
    axes.set_yticks(places, [escaped(str(row["label"]))[:40] for row in board], parse_math=False)
    axes.set(xlabel="rating, in log-odds", ylim=(len(board), -1))
    # A glyph that the font lacks is drawn as a box.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        _save(axes, path)


def _new_axes(name: str, width: float, height: float = 4) -> Any:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(width, height), layout="constrained").subplots()
    axes.set_title(os.path.basename(name), parse_math=False)
    axes.grid(alpha=0.3)
    return axes


def _save(axes: Any, path: Path) -> None:
    axes.legend(loc="lower right")
    axes.figure.savefig(path, dpi=120)
