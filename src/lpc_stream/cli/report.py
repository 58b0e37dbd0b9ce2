"""Results as lines of a name and a value."""

from __future__ import annotations

from typing import Any

from lpc_stream.files.source import Source
from lpc_stream.wording import escaped

_SPELLINGS = {
    word: word.capitalize() for word in ("brier", "c", "f1", "hamming", "kendall", "spearman")
}


def print_fields(fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        shown = f"{value:,}" if isinstance(value, int) else escaped(str(value))
        print(f"{name:<17} {shown}", flush=True)


def print_reading(source: Source, task: str) -> None:
    """Say what the file was taken to be, before the work begins."""
    columns = source.columns
    print_fields(
        {
            "file": f"{source.name} ({source.table.description})",
            "task": task,
            "target": columns.describe_target(),
            "features": columns.describe_features(),
        }
    )


def title(metric: str) -> str:
    words = (_SPELLINGS.get(word, word) for word in metric.split("_"))
    return " ".join(words)


def print_per_label(per_label: dict[Any, dict[str, float]]) -> None:
    names = [escaped(str(label)) for label in per_label]
    width = max(map(len, ["label", *names]))
    print(f"\n{'label':<{width}}  precision  recall  support")
    for name, own in zip(names, per_label.values(), strict=True):
        print(f"{name:<{width}}{own['precision']:>11.4f}{own['recall']:>8.4f}{own['support']:>9,}")
