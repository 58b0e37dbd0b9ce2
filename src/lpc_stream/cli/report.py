"""Results as lines of a name and a value."""

from __future__ import annotations

from typing import Any

from lpc_stream.files.source import Source


def print_fields(fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        print(
            f"{name:<14}{value:,}" if isinstance(value, int) else f"{name:<14}{value}", flush=True
        )


def print_reading(source: Source) -> None:
    """Say what the file was taken to be, before the work begins."""
    columns = source.columns
    print_fields(
        {
            "file": f"{source.name} ({source.table.description})",
            "task": columns.task,
            "target": columns.describe_target(),
            "features": columns.describe_features(),
        }
    )


def title(metric: str) -> str:
    return metric.replace("_", " ").replace("f1", "F1").replace("hamming", "Hamming")
