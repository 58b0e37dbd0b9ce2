"""Pictures, with matplotlib, which is optional."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lpc_stream.cli.evaluation.validation import Validation
from lpc_stream.cli.output import check_folder, title
from lpc_stream.files.errors import shown
from lpc_stream.messages import escaped

_SUFFIXES = (".png", ".svg", ".pdf")
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")
_LABELS_DRAWN = 60


def check_path(path: Path, what: str = "picture", suffixes: Sequence[str] = _SUFFIXES) -> None:
    """Fail before a long run, not after it."""
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise ValueError(
            "a plot needs matplotlib; install it, or install lpc-stream with its extra [plot]"
        ) from None
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path} is not the name of a {what}; end it with {', '.join(suffixes)}")
    check_folder(path)


def draw_curves(path: Path, name: str, runs: Mapping[str, Validation]) -> None:
    so_far = _new_axes(name, width=11, columns=2)
    recent = so_far.figure.axes[1]
    for label, run in runs.items():
        assert run.curve is not None
        metric, score = next(iter(run.tally.metrics.items()))
        examples, *scores = zip(*map(dict.values, run.curve.points(run.unscored)), strict=True)
        for axes, each in zip((so_far, recent), scores, strict=True):
            axes.plot(examples, each, label=f"{label}: {score:.3f}")
        recent.set(xlabel="examples", ylabel=f"{title(metric)} of the last {run.curve.window:,}")
        so_far.set(xlabel="examples", ylabel=f"{title(metric)} so far")
    _, score = next(iter(runs.values())).tally.commonest()
    so_far.axhline(score, color="grey", linestyle="--", label=f"commonest answer: {score:.3f}")
    _save(so_far, path, legend="best")


def draw_reliability(path: Path, name: str, runs: Mapping[str, Validation]) -> None:
    """A point's area is its share of the examples."""
    axes = _new_axes(name, width=5, height=5)
    two_classes = next(iter(runs.values())).two_classes
    # Over other bins than the report's calibration error, it needs another name.
    gap = "mean gap" if two_classes else "error"
    for label, run in runs.items():
        stated, hit, weights = np.reshape(run.reliability, (-1, 3)).T
        weights = weights / weights.sum()
        axes.plot(stated, hit, label=f"{label}: {gap} {abs(stated - hit) @ weights:.3f}")
        axes.scatter(stated, hit, 5 + 300 * weights, clip_on=False)
    subject, outcome, most = "the top label", "how often it was right", 1.0
    if two_classes:
        subject, outcome = shown(two_classes.rarer), "how often it came"
        # Most bins of a rare class lie near 0, and a scale of square roots spreads them out.
        most = min(1.05 * axes.dataLim.max.max(), 1)
        roots = lambda p: np.sqrt(np.maximum(p, 0)), np.square
        ticks = sorted({float(f"{tick:.1g}") for tick in most * np.linspace(0, 0.9, 6) ** 2})
        axes.set_xscale("function", functions=roots)
        axes.set_yscale("function", functions=roots)
        axes.set_xticks(ticks, map("{:g}".format, ticks))
        axes.set_yticks(ticks, map("{:g}".format, ticks))
    axes.plot([0, most], [0, most], color="grey", linewidth=0.8, zorder=0)
    axes.set_xlabel(f"probability of {subject}", parse_math=False)
    axes.set(ylabel=outcome, xlim=(0, most), ylim=(0, most))
    _save(axes, path, legend="best")


def draw_leaderboard(path: Path, name: str, board: list[dict[str, Any]]) -> None:
    _save(_leaderboard(name, board[:_LABELS_DRAWN]), path)


def leaderboard_svg(board: list[dict[str, Any]]) -> str:
    return _svg(_leaderboard("", board[:_LABELS_DRAWN]))


def curves_svg(values: Sequence[float], curves: Any, is_time: bool) -> str:
    """A line for each column of `curves`, in the order of `COLOURS`. Times are in days."""
    axes = _new_axes("", width=3.6, height=2)
    axes.set_prop_cycle(color=COLOURS)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.plot(values, curves, marker=".", markersize=4)
    # A slight effect should look slight.
    axes.update_datalim([(values[0], -1), (values[0], 1)])
    axes.locator_params(nbins=5)
    if is_time:
        ends = values[0], values[-1]
        axes.set_xticks(ends, [str(np.datetime64(round(1440 * day), "m")) for day in ends])
    return _svg(axes)


def _leaderboard(name: str, board: list[dict[str, Any]]) -> Any:
    axes, places = _new_axes(name, width=7, height=1.2 + 0.2 * len(board)), range(len(board))
    ratings, lows, highs = ([row[part] for row in board] for part in ("rating", "low", "high"))
    axes.hlines(places, lows, highs, label="95% interval")
    axes.plot(ratings, places, "o", markersize=4)
    axes.set_yticks(places, [_drawable(str(row["label"]))[:40] for row in board], parse_math=False)
    axes.set(xlabel="rating, in log-odds", ylim=(len(board), -1))
    return axes


def _drawable(text: str) -> str:
    """A lone surrogate would stop matplotlib."""
    return escaped(text).encode(errors="backslashreplace").decode()


def _new_axes(name: str, width: float, height: float = 4, columns: int = 1) -> Any:
    """The first of so many, side by side."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(_drawable(os.path.basename(name)), parse_math=False)
    for axes in figure.subplots(1, columns, sharey=True, squeeze=False).flat:
        axes.grid(alpha=0.3)
    return figure.axes[0]


def _svg(axes: Any) -> str:
    """For a page. Text stays text, so a browser finds the glyphs that our font lacks."""
    import matplotlib

    settings = {"svg.fonttype": "none", "svg.hashsalt": ""}
    with matplotlib.rc_context(settings), warnings.catch_warnings(action="ignore"):
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        axes.figure.savefig(file := io.StringIO(), format="svg", metadata=metadata)
    return "".join(file.getvalue().partition("<svg")[1:])


def _save(axes: Any, path: Path, legend: str = "lower right") -> None:
    axes.legend(loc=legend)
    # A glyph that the font lacks is drawn as a box.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        axes.figure.savefig(path, dpi=120)
