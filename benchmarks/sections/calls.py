"""Every public call of every default, as a multiple of the plain call on the same model."""

from __future__ import annotations

import collections
import copy
import functools
import json
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from river import ensemble, evaluate
from river import metrics as river_metrics

from benchmarks.data import datasets, raw, streams
from benchmarks.data.raw import Examples
from benchmarks.harness.report import figure, publish, table
from benchmarks.harness.timing import Run, progressive, race, timed
from benchmarks.sections.blend import classic
from benchmarks.sections.records import flights
from lpc_stream import (
    HierarchicalClassifier,
    MultipartiteRanker,
    Not,
    ObjectRanker,
    OrdinalClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    Reviewed,
    TopK,
    metrics,
)

_LEARNED, _ASKED, _ROUNDS = 5000, 320, 3
# For each size of batch, the rows in all.
_SIZES = {1: 20, 32: _ASKED, 10_000: 10_000}
_CONTAINERS: dict[str, Callable[[list[Any]], Any]] = {
    "list of dicts": list,
    "array": lambda xs: np.array([list(x.values()) for x in xs]),
    "pandas": pd.DataFrame,
    "Polars": lambda xs: pl.DataFrame(xs, infer_schema_length=None),
    "Arrow": pa.Table.from_pylist,
}
# By call and by set.
Multiples = dict[str, dict[str, float]]


class Case(NamedTuple):
    """A trained model, and examples that it has not seen."""

    name: str
    model: Any
    later: Examples

    @property
    def is_tagger(self) -> bool:
        return isinstance(self.model, PairwiseMultiLabelClassifier)

    @property
    def plain(self) -> str:
        return "predict_tags_one" if self.is_tagger else "predict_one"

    def rows(self, count: int) -> Examples:
        """New dicts, which repeat if there are too few."""
        order = np.arange(count) % len(self.later.ys)
        xs = [json.loads(json.dumps(self.later.xs[at])) for at in order]
        return Examples(xs, [self.later.ys[at] for at in order])


def _is_numeric(xs: list[Any]) -> bool:
    return {float}.issuperset(map(type, xs[0].values()))


def _with_names(examples: Examples) -> Examples:
    return examples._replace(xs=[{str(k): v for k, v in x.items()} for x in examples.xs])


def cases() -> Iterator[Case]:
    yeast, (images, parents) = datasets.tagging("yeast"), datasets.hierarchy("ImCLEF07A")
    tags = [np.flatnonzero(row).tolist() for row in yeast.y]
    wines = Examples(*datasets.ordinal("winequality-white")).shuffled()
    sets = {
        "adult": (PairwiseClassifier(), raw.table("adult")),
        "letter": (PairwiseClassifier(), classic("letter")),
        "plants-margin": (PairwiseClassifier(), classic("plants-margin")),
        "banking77": (PairwiseClassifier(), raw.text("banking77")),
        "flights": (PairwiseClassifier(), flights()),
        "yeast": (PairwiseMultiLabelClassifier(), Examples(yeast.dicts(), tags)),
        "go_emotions": (PairwiseMultiLabelClassifier(), raw.text("go_emotions")),
        "Reuters": (PairwiseMultiLabelClassifier(), raw.text("Reuters")),
        "cooking": (PairwiseMultiLabelClassifier(), raw.text("cooking")),
        "vowel": (PairwiseLabelRanker(), streams.as_examples(*datasets.ranking("vowel"))),
        "wine grades": (OrdinalClassifier(), wines),
        "wine scores": (MultipartiteRanker(), wines),
        "ImCLEF07A": (HierarchicalClassifier(parents), streams.as_examples(*images)),
    }
    for name, (model, examples) in sets.items():
        (xs, ys), split = _with_names(examples), min(_LEARNED, len(examples.ys) * 3 // 4)
        # A frame tells the order of the columns, which an array needs.
        model.learn_many(pd.DataFrame(xs[:split]) if _is_numeric(xs) else xs[:split], ys[:split])
        yield Case(name, model, Examples(xs[split:], ys[split:]))


def _each(call: Callable[..., Any], *columns: Sequence[Any], rows: int = 0) -> Run:
    """The first call opens a model's fast path, and is not timed."""
    first, *rest = zip(*columns, strict=True)
    call(*first)
    return timed(
        lambda: collections.deque((call(*each) for each in rest), 0) or [None] * (rows or len(rest))
    )


def _relative(contenders: dict[str, Callable[[], Run]]) -> dict[str, float]:
    """To the first."""
    plain, *others = race(contenders, _ROUNDS).items()
    print(f"  {plain[0]}: {figure(plain[1].microseconds)} µs")
    return {name: run.microseconds / plain[1].microseconds for name, run in others}


def _questions(case: Case) -> dict[str, float]:
    model, kind = case.model, "a tagger's " * case.is_tagger
    among = model.labels[:: max(len(model.labels) // 5, 1)]
    calls = {case.plain: getattr(model, case.plain)}
    calls["`rank_one(top=3)`"] = functools.partial(model.rank_one, top=3)
    for name in dir(type(model)):
        if name.endswith("_one") and name not in ("learn_one", case.plain):
            calls[f"{kind}`{name}`"] = getattr(model, name)
    if not isinstance(model, MultipartiteRanker):
        for name in {case.plain, "predict_one", "predict_proba_one", "rank_one"} & {*dir(model)}:
            calls[f"{kind}`{name}`, with `among`"] = functools.partial(
                getattr(model, name), among=among
            )
    return _relative(
        {name: lambda call=call: _each(call, case.rows(_ASKED).xs) for name, call in calls.items()}
    )


def _lessons(case: Case) -> dict[str, float]:
    model, (xs, ys) = case.model, case.rows(_ASKED)
    targets = {"learn_one": ys}
    if case.is_tagger:
        shown = [model.rank_one(x, top=3) for x in xs]
        targets["learning a `Reviewed`"] = [
            Reviewed([t for t in tags if t in y], [t for t in tags if t not in y])
            for tags, y in zip(shown, ys, strict=True)
        ]
    elif isinstance(model, PairwiseClassifier):
        wrong = (next(a for a in model.rank_one(x) if a != y) for x, y in zip(xs, ys, strict=True))
        targets["learning a `Not`"] = list(map(Not, wrong))
    elif isinstance(model, PairwiseLabelRanker):
        targets["learning a `TopK`"] = [TopK(y[:3]) for y in ys]

    def learn(given: list[Any]) -> Run:
        return _each(copy.deepcopy(model).learn_one, case.rows(_ASKED).xs, given)

    return _relative({name: functools.partial(learn, given) for name, given in targets.items()})


def _batches(case: Case, method: str, single: str) -> dict[str, float]:
    learns = method == "learn_many"

    def run(name: str, parts: list[list[Any]], rows: int) -> Run:
        call = getattr(copy.deepcopy(case.model) if learns else case.model, name)
        return _each(call, *parts[: 1 + learns], rows=rows)

    found = {}
    for size, rows in _SIZES.items():
        xs, ys = case.rows(max(rows, _ASKED) + 1)
        spans = [slice(1), *(slice(start, start + size) for start in range(1, rows, size))]
        contenders = {single: functools.partial(run, single, [xs, ys], len(ys) - 1)}
        for name, build in _CONTAINERS.items():
            if name != "array" or _is_numeric(xs):
                parts = [[build(xs[span]) for span in spans], [ys[span] for span in spans]]
                contenders[f"{method}|{name}|{size}"] = functools.partial(run, method, parts, rows)
        found |= _relative(contenders)
    return found


def _loops(case: Case) -> dict[str, float]:
    """River's own loops, against predicting and learning in a plain one."""

    def plain() -> Run:
        return progressive(copy.deepcopy(case.model), *case.rows(_ASKED), ask=case.plain)

    def judged(new_metric: Callable[[], Any], wrap: Callable[[Any], Any] = lambda m: m) -> Run:
        model, stream = wrap(copy.deepcopy(case.model)), list(zip(*case.rows(_ASKED), strict=True))
        return timed(lambda: evaluate.progressive_val_score(stream, model, new_metric()) and stream)

    tagging = metrics.MicroF1, metrics.PrecisionAtK, metrics.RankingLoss
    chosen = tagging if case.is_tagger else (river_metrics.Accuracy, metrics.LogLoss)
    loops = {f"River's evaluation, `{m.__name__}`": functools.partial(judged, m) for m in chosen}
    if not case.is_tagger:
        loops["River's evaluation, of a bag of two"] = lambda: judged(
            river_metrics.Accuracy, lambda model: ensemble.BaggingClassifier(model, 2, 0)
        )
    return _relative({"predict and learn": plain} | loops)


def _queries() -> list[list[str]]:
    queries, model = raw.queries(), ObjectRanker()
    for query in queries[:-40]:
        model.learn_one(*query)
    xs, ys = zip(*queries[-40:], strict=True)
    rows = sum(map(len, xs[1:]))
    runs = race(
        {
            "`predict_one`": lambda: _each(model.predict_one, xs, rows=rows),
            "`learn_one`": lambda: _each(copy.deepcopy(model).learn_one, xs, ys, rows=rows),
        },
        _ROUNDS,
    )
    return [[name, figure(run.microseconds)] for name, run in runs.items()]


def _summary(by_set: dict[str, float]) -> list[str]:
    worst = max(by_set, key=by_set.__getitem__)
    return [figure(statistics.median(by_set.values())), f"{figure(by_set[worst])} ({worst})"]


def _measure(each_case: Callable[[Case], dict[str, float]]) -> Multiples:
    multiples: Multiples = collections.defaultdict(dict)
    for case in cases():
        print(case.name)
        for name, multiple in each_case(case).items():
            print(f"    {name}: {figure(multiple)}")
            multiples[name][case.name] = multiple
    return multiples


def measure_calls() -> None:
    def each_case(case: Case) -> dict[str, float]:
        is_judged = case.is_tagger or isinstance(case.model, PairwiseClassifier)
        return _questions(case) | _lessons(case) | (_loops(case) if is_judged else {})

    rows = [[name, *_summary(by_set)] for name, by_set in sorted(_measure(each_case).items())]
    publish("calls", table(["call", "median", "worst"], rows))
    publish("query calls", table(["call", "µs for a candidate"], _queries()))


def measure_batches() -> None:
    def each_case(case: Case) -> dict[str, float]:
        singles = {"predict_many": case.plain, "learn_many": "learn_one"}
        if hasattr(case.model, "predict_proba_many"):
            singles["predict_proba_many"] = "predict_proba_one"
        return {k: v for pair in singles.items() for k, v in _batches(case, *pair).items()}

    multiples = _measure(each_case)
    rows = [
        [
            f"`{method}`",
            name,
            *(", ".join(_summary(multiples[f"{method}|{name}|{size}"])) for size in _SIZES),
        ]
        for method in ("predict_many", "predict_proba_many", "learn_many")
        for name in _CONTAINERS
    ]
    publish("batches", table(["call", "input", *(f"{size:,}" for size in _SIZES)], rows))
