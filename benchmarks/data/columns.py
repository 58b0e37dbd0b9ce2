"""Simulated streams with columns that are easy to misread: clocks, numbered ids and log lines."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.data.raw import Examples

_START, _HOUR = 1_700_000_000, 3600
# What a row gains, given its number and the time at which it came.
CLOCKS: dict[str, Callable[[int, float], Any]] = {
    "a row number": lambda row, _: row,
    "a Unix time": lambda _, seconds: _START + seconds,
    "a time stamp": lambda _, seconds: _stamp(seconds),
}


def _stamp(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(int(_START + seconds), datetime.UTC).isoformat()


def _moments(rows: int, days: float) -> list[float]:
    return np.sort(np.random.default_rng(2).uniform(0, days * 24 * _HOUR, rows)).tolist()


def with_clock(examples: Examples, clock: str, days: float = 4) -> Examples:
    timed = enumerate(zip(examples.xs, _moments(len(examples.ys), days), strict=True))
    return Examples([x | {"at": CLOCKS[clock](row, at)} for row, (x, at) in timed], examples.ys)


def with_noise(examples: Examples) -> Examples:
    noise = np.random.default_rng(1).normal(size=(len(examples.ys), 3)).tolist()
    idle = (dict(zip(("idle 1", "idle 2", "idle 3"), row, strict=True)) for row in noise)
    return Examples([x | more for x, more in zip(examples.xs, idle, strict=True)], examples.ys)


def _drawn(random: Any, logits: Any) -> list[bool]:
    return (random.logistic(size=len(logits)) < logits).tolist()


def installs(rows: int = 60_000, days: float = 4) -> tuple[Examples, list[float], list[float]]:
    """With when each click came, and its label: an install in ten minutes, or none in six hours."""
    random = np.random.default_rng(0)
    X, came = random.normal(size=(rows, 4)), _moments(rows, days)
    ys = _drawn(random, X @ [2.5, -1.5, 1, 0] - 7)
    known = [at + (_HOUR / 6 if y else 6 * _HOUR) for at, y in zip(came, ys, strict=True)]
    return Examples([dict(zip("abcd", x, strict=True)) for x in X.tolist()], ys), came, known


def serve(
    model: Any, examples: Examples, came: list[float], known: list[float], clock: str | None
) -> Any:
    """The probability of an install that each click was given as it came."""
    xs, ys = with_clock(examples, clock, came[-1] / 24 / _HOUR) if clock else examples
    served = []
    for event in np.argsort(came + known).tolist():
        if (row := event - len(ys)) >= 0:
            model.learn_one(xs[row], ys[row])
        else:
            served.append(model.predict_proba_one(xs[event]).get(True, 0.0))
    return np.array(served)


def _ids(random: Any, count: int, rows: int, skew: float) -> tuple[Any, Any]:
    """Each row's id, and that id's effect."""
    shares = random.permutation(np.arange(1.0, count + 1) ** -skew)
    ids = random.choice(count, rows, p=shares / shares.sum())
    return ids, random.normal(size=count)[ids]


def clicks(rows: int = 60_000, sites: int = 1000, skew: float = 0.0, base: float = -3) -> Examples:
    random = np.random.default_rng(0)
    (ids, effects), prices = _ids(random, sites, rows, skew), random.normal(size=rows)
    xs = [
        {"site": 7001 + i, "price": p} for i, p in zip(ids.tolist(), prices.tolist(), strict=True)
    ]
    return Examples(xs, _drawn(random, base + 1.5 * effects + 0.7 * prices))


def ratings(rows: int = 60_000, users: int = 900, films: int = 1600) -> Examples:
    random = np.random.default_rng(0)
    (user, mood), (film, merit) = _ids(random, users, rows, 0.6), _ids(random, films, rows, 0.9)
    stars = np.clip(np.round(3.5 + 0.45 * mood + 0.55 * merit + random.normal(0, 0.8, rows)), 1, 5)
    xs = [{"user": u + 1, "film": f + 1} for u, f in zip(user.tolist(), film.tolist(), strict=True)]
    return Examples(xs, stars.astype(int).tolist())


_MESSAGES = {
    "beat": "heartbeat received from the primary",
    "sync": "replica is in step",
    "login": "user {} signed in from host {}",
    "denied": "user {} was refused by host {}",
    "disk": "volume {} has {} blocks left",
    "slow": "query {} took {} ms",
}


def log_lines(rows: int = 4000, fixed: float = 0.7) -> Examples:
    """Two messages never vary, and make up most of the lines."""
    random = np.random.default_rng(0)
    ys = random.choice(list(_MESSAGES), rows, p=[fixed / 2] * 2 + [(1 - fixed) / 4] * 4).tolist()
    return Examples([{"line": _MESSAGES[y].format(*random.integers(9999, size=2))} for y in ys], ys)


def widening(rows: int, width: int, seed: int) -> Examples:
    """Five numbers nearly decide the class, and an embedding of this width says the same."""
    random, truth = np.random.default_rng(seed), np.random.default_rng(0)
    X, weights = random.normal(size=(rows, 5)), truth.normal(size=(5, 10))
    ys = (X @ weights).argmax(axis=1)
    xs: list[Any] = [dict(zip("abcde", x, strict=True)) for x in X.tolist()]
    vectors = random.normal(size=(rows, width)) + 0.2 * truth.normal(size=(10, width))[ys]
    wider = [x | {"embedding": vector} for x, vector in zip(xs, vectors, strict=True)]
    return Examples(wider if width else xs, ys.tolist())
