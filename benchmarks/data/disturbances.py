"""Ways of teaching the same examples that should make little difference to a model."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

Rows = tuple[list[Any], list[Any]]
MISFILED, COPIES, RUN, NOISE = 10, 4, 40, 0.2


def _taken(xs: list[Any], ys: list[Any], order: Iterable[int]) -> Rows:
    order = list(order)
    return [xs[n] for n in order], [ys[n] for n in order]


def _class_of(y: Any) -> str:
    """Tags and rankings go by their first label, and a query by its best candidate."""
    if isinstance(y, dict):
        return str(max(y, key=y.__getitem__))
    return str(y[:1] if isinstance(y, list) else y)


def misfiled(xs: list[Any], ys: list[Any], source: int = 0) -> Rows:
    """The last ten rows of one of the two commonest classes come last, filed under the other."""
    if isinstance(ys[0], dict):
        return xs, ys[:-MISFILED] + [{k: max(y.values()) - y[k] for k in y} for y in ys[-MISFILED:]]
    classes = list(map(_class_of, ys))
    commonest = [name for name, _ in collections.Counter(classes).most_common(2)]
    moved = [n for n, name in enumerate(classes) if name == commonest[source]][-MISFILED:]
    xs, kept = _taken(xs, ys, [n for n in range(len(ys)) if n not in moved] + moved)
    return xs, kept[: -len(moved)] + [ys[classes.index(commonest[1 - source])]] * len(moved)


def repeated(xs: list[Any], ys: list[Any]) -> Rows:
    return _taken(xs, ys, np.arange(len(ys)).repeat(COPIES))


def grouped(xs: list[Any], ys: list[Any]) -> Rows:
    return _taken(xs, ys, np.argsort(list(map(_class_of, ys)), kind="stable"))


def in_runs(xs: list[Any], ys: list[Any]) -> Rows:
    """Grouped by class, cut into blocks, and the blocks shuffled."""
    blocks = np.split(np.arange(len(ys)), range(RUN, len(ys), RUN))
    order = np.random.default_rng(1).permutation(len(blocks))
    return _taken(*grouped(xs, ys), np.concatenate([blocks[n] for n in order]))


def by_column(xs: list[Any], ys: list[Any]) -> Rows:
    """Sorted by the first column; an unknown value comes first."""
    key = next(iter(xs[0]), None)
    values = [x.get(key) for x in xs]
    values = [max(v.values(), default=0) if isinstance(v, dict) else v for v in values]
    return _taken(xs, ys, sorted(range(len(ys)), key=lambda n: (values[n] is not None, values[n])))


def noisy(xs: list[Any], ys: list[Any]) -> Rows:
    """A fifth of the rows get the target of a random row, or a query its own grades shuffled."""
    random = np.random.default_rng(1)

    def drawn(y: Any) -> Any:
        if isinstance(y, dict):
            return dict(zip(y, random.permutation(list(y.values())).tolist(), strict=True))
        return ys[random.integers(len(ys))]

    return xs, [drawn(y) if random.random() < NOISE else y for y in ys]


def twice(xs: list[Any], ys: list[Any]) -> Rows:
    return xs * 2, ys * 2


DISTURBANCES: dict[str, Callable[[list[Any], list[Any]], Rows]] = {
    "ten rows of the commonest class misfiled": misfiled,
    "ten rows of the next class misfiled": lambda xs, ys: misfiled(xs, ys, source=1),
    "each row four times": repeated,
    "runs of 40": in_runs,
    "sorted by a column": by_column,
    "20% random labels": noisy,
    "a second pass": twice,
}
