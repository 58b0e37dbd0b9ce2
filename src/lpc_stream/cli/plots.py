"""Pictures, with matplotlib, which is optional."""

from __future__ import annotations

import errno
import os
from collections.abc import Mapping
from pathlib import Path

from lpc_stream.cli.report import title
from lpc_stream.cli.validation import Validation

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
    if not path.parent.is_dir():
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), str(path.parent))


def draw_curves(path: Path, name: str, runs: Mapping[str, Validation]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for label, run in runs.items():
        metric, score = next(iter(run.tally.metrics.items()))
        axes.plot(
            *zip(*run.curve, (run.examples, score), strict=True), label=f"{label}: {score:.3f}"
        )
    axes.set(xlabel="examples", ylabel=f"{title(metric)} so far")
    axes.set_title(os.path.basename(name), parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120)
