"""Loading the partitions of Dask collections, in order."""

from __future__ import annotations

import itertools
import re
import reprlib
from collections.abc import Iterator
from typing import Any

from dask.core import istask
from dask.optimization import cull
from distributed import Client

from lpc_stream.encoding.batch.frames import is_instance, is_series
from lpc_stream.encoding.features import Features

# What `str` makes of a bool, or of a list, a set or an array of numbers or strings.
_ITEM = r"(?:np\.\w+\()?(?:[-+]?[\d.]+(?:e[-+]?\d+)?|nan|None|True|False|'[^']*')\)?"
_ITEMS = rf"\s*(?:{_ITEM}(?:[\s,]+{_ITEM})*+[\s,]*)?"
_PRINTED = re.compile(rf"True|False|set\(\)|\[{_ITEMS}\]|\({_ITEMS}\)|\{{{_ITEMS}\}}")
_SAMPLE = 20


def partitions(
    client: Client, X: Any, y: Any, features: Features | None, first: int = 0
) -> Iterator[list[Any]]:
    """Futures of each partition of X and of y, which start to load as they are asked for."""
    xs, ys = _by_rows(X), _by_rows(y)
    if len(xs) != len(ys):
        raise ValueError(f"X has {len(xs)} partitions but y has {len(ys)}; partition them alike")
    graph = {**xs[0].dask, **ys[0].dask}
    keys = [[a.key, b.key] for a, b in zip(xs[first:], ys[first:], strict=True)]

    def load(wanted: list[Any]) -> Any:
        # The graph may hold all the data, and Dask would send the whole of it each time.
        return client.get(cull(graph, wanted)[0], wanted, sync=False)

    loaded = load(keys) if _share_work(graph, keys) else map(load, keys)
    return ([client.submit(check_not_printed, each, features) for each in pair] for pair in loaded)


def _by_rows(collection: Any) -> list[Any]:
    """Not optimised: that would drop persisted parts, and join those of X and y differently."""
    if hasattr(collection, "rechunk"):
        whole_rows = collection.rechunk({1: -1}) if collection.ndim > 1 else collection
        return list(whole_rows.to_delayed(optimize_graph=False).ravel())
    return collection.to_delayed(optimize_graph=False)


def _share_work(graph: dict[Any, Any], keys: list[list[Any]]) -> bool:
    """Whether loading one at a time would repeat much, as after a shuffle or with a global mean."""
    tasks = {key for key, node in graph.items() if istask(node)}
    counts = (len(tasks.intersection(cull(graph, pair)[0])) for pair in keys)
    return any(total > 1.5 * len(tasks) for total in itertools.accumulate(counts))


def check_not_printed(part: Any, features: Features | None) -> Any:
    """Dask turns every column of objects into strings, which cannot be turned back."""
    declared = [*features.text, *features.categorical, *features.ignore] if features else []
    frame = part.to_frame() if is_series(part) else part
    for name, column in frame.items() if is_instance(frame, "pandas", "DataFrame") else ():
        if column.dtype == "string[pyarrow]" and name not in declared:
            cells = column.dropna().head(_SAMPLE).tolist()
            if cells and all(map(_PRINTED.fullmatch, cells)):
                raise ValueError(
                    f"column {name!r} holds strings such as {reprlib.repr(cells[0])}, as Dask has "
                    'printed its values; call dask.config.set({"dataframe.convert-string": False}) '
                    "before you build the frame"
                )
    return part
