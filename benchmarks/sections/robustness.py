"""What must not matter: a few odd rows, the order of rows, and labels that come late."""

from __future__ import annotations

import collections
import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.data import datasets, disturbances, raw, streams
from benchmarks.data.disturbances import DISTURBANCES
from benchmarks.data.raw import Examples
from benchmarks.harness.report import publish, score, table
from benchmarks.harness.scores import delayed, share_right
from benchmarks.sections.blend import CLASSIC, classic
from benchmarks.sections.real_input import TEXT
from lpc_stream import (
    ObjectRanker,
    OrdinalClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    learners,
    metrics,
)

_ROWS, _DELAY = 10_000, 500
_FOUR = ("adult", "spambase", "phoneme", "satimage")


def _table(name: str) -> Examples:
    return classic(name) if name in CLASSIC else raw.table(name)


def _shuffled_text(name: str) -> Examples:
    return raw.text(name).shuffled()


def _duels(name: str) -> Examples:
    ys = [raw.as_ranking(*duel) for duel in raw.duels(name) if duel[2] != 0.5]
    return Examples([{}] * len(ys), ys).shuffled()


def _share_right(model: Any, test: Examples) -> float:
    return share_right(list(map(model.predict_one, test.xs)), test.ys)


def _by_metric(new: Callable[[], Any], model: Any, test: Examples) -> float:
    metric = new()
    for x, y in zip(*test, strict=True):
        metric.update(y, model.predict_one(x))
    return metric.get()


def _pairs_right(model: Any, test: Examples) -> float:
    """The share of the pairs of each ranking that are put in its order."""
    shares = []
    for x, y in zip(*test, strict=True):
        places = {label: place for place, label in enumerate(model.predict_one(x, y) or ())}
        found = np.array([places.get(label, len(y)) for label in y])
        shares.append(np.mean(np.less.outer(found, found)[np.triu_indices(len(y), 1)]))
    return float(np.mean(shares))


_TEXTS = functools.partial(PairwiseClassifier, features=TEXT)
_TAGS = functools.partial(PairwiseMultiLabelClassifier, features=TEXT)
# For each default: a new model, its sets, how to read one, and its score.
_KINDS: dict[str, tuple[Any, Any, Callable[[str], Examples], Any]] = {
    "4 tables": (PairwiseClassifier, _FOUR, _table, _share_right),
    "36 tables": (PairwiseClassifier, [*raw.table_names(), *CLASSIC], _table, _share_right),
    "`Blend()`, 4 tables": (
        lambda: PairwiseClassifier(learners.Blend()),
        _FOUR,
        _table,
        _share_right,
    ),
    "text": (_TEXTS, raw.TEXTS, raw.text, _share_right),
    "tags": (_TAGS, raw.TAGGED_TEXTS, _shuffled_text, _share_right),
    "grades": (
        OrdinalClassifier,
        ("LEV", "SWD", "winequality-red", "winequality-white", "car"),
        lambda name: Examples(*datasets.ordinal(name)),
        _share_right,
    ),
    "rankings": (
        PairwiseLabelRanker,
        ("authorship", "pendigits", "vowel", "housing", "calhousing"),
        lambda name: streams.as_examples(*datasets.ranking(name)),
        _pairs_right,
    ),
    "duels": (PairwiseLabelRanker, raw.DUELS, _duels, _pairs_right),
    "queries": (
        ObjectRanker,
        ["rank"],
        lambda _: Examples(*map(list, zip(*raw.queries(), strict=True))).shuffled(),
        functools.partial(_by_metric, metrics.NDCG),
    ),
}


def _split(examples: Examples) -> tuple[Examples, Examples]:
    xs, ys = (part[:_ROWS] for part in examples)
    rows = len(ys) * 4 // 5
    return Examples(xs[:rows], ys[:rows]), Examples(xs[rows:], ys[rows:])


def _taught(model: Any, xs: list[Any], ys: list[Any], delay: int | None = None) -> Any:
    """With a delay, it serves each row before it learns it."""
    if delay is not None:
        delayed(model, model.predict_one, xs, ys, delay)
    for x, y in list(zip(xs, ys, strict=True))[0 if delay is None else max(len(ys) - delay, 0) :]:
        model.learn_one(x, y)
    return model


def losses(kind: str, name: str) -> dict[str, float]:
    """The points that one set loses under each disturbance."""
    new, _, read, measure = _KINDS[kind]
    training, test = _split(read(name))
    models = {row: _taught(new(), *disturb(*training)) for row, disturb in DISTURBANCES.items()}
    models["ten misfiled, each served first"] = _taught(new(), *disturbances.misfiled(*training), 0)
    models[f"labels {_DELAY} rows late"] = _taught(new(), *training, _DELAY)
    plain = measure(_taught(new(), *training), test)
    return {row: 100 * (plain - measure(model, test)) for row, model in models.items()}


def measure_disturbances() -> None:
    cells = collections.defaultdict(list)
    for kind, (_, names, _, _) in _KINDS.items():
        found = {name: losses(kind, name) for name in names}
        for row in next(iter(found.values())):
            points, name = max((each[row], name) for name, each in found.items())
            cells[row].append(f"{points:z.1f}" + f" {name}" * (points >= 2 and len(names) > 1))
    rows = [[row, *each] for row, each in cells.items()]
    publish("what must not matter", table(["points lost on the worst set", *_KINDS], rows))


def misfiled_recall(classes: int = 8) -> tuple[float, float]:
    """Of some classes of banking77, before and after their last ten tickets go to another."""
    (xs, ys), test, recalls = raw.text("banking77"), streams.banking_test(), []
    pairs = np.random.default_rng(1).permutation(sorted(set(ys)))[: 2 * classes].reshape(-1, 2)
    for source, other in pairs.tolist():
        moved = [n for n, y in enumerate(ys) if y == source][-disturbances.MISFILED :]
        model, asked = _TEXTS(), [x for x, y in zip(*test, strict=True) if y == source]
        model.learn_many(xs, ys, [n not in moved for n in range(len(ys))])
        before = np.mean(copy.deepcopy(model).predict_many(asked) == source)
        model.learn_many([xs[n] for n in moved], [other] * len(moved))
        recalls.append([before, np.mean(model.predict_many(asked) == source)])
    return tuple(np.mean(recalls, axis=0))


def late_log_loss(learner: Any, delay: int) -> float:
    (xs, ys), model = raw.drifting("elec"), PairwiseClassifier(learner)
    answers = zip(delayed(model, model.predict_proba_one, xs, ys, delay), ys, strict=True)
    return -np.mean([np.log(answer[y]) for answer, y in answers if len(answer) > 1])


def old_against_new(learner: Any, age: int = 1_000_000, later: int = 40_000) -> float:
    """One weight of a logistic truth changes its sign. Accuracy, over that of a new model."""
    random, weights = np.random.default_rng(0), np.array([0.7, 1, -1, 0.5, -0.5, 0.3, 0, 0])

    def drawn(rows: int) -> tuple[Any, Any]:
        X = random.normal(size=(rows, len(weights)))
        return X, random.logistic(size=rows) < X @ weights

    old, new = PairwiseClassifier(learner), PairwiseClassifier(learner)
    old.learn_many(*drawn(age))
    weights[0] *= -1
    changed, (X, y) = drawn(later), drawn(100_000)
    for model in (old, new):
        model.learn_many(*changed)
    return np.mean(old.predict_many(X) == y) / np.mean(new.predict_many(X) == y)


def on_eeg(learner: Any) -> float:
    xs, ys = raw.eeg()
    return share_right(PairwiseClassifier(learner).predict_learn_many(xs, ys), ys)


def measure_served() -> None:
    measures: dict[str, Callable[[Any], float]] = {
        "log loss on elec, labels 48 rows late": functools.partial(late_log_loss, delay=48),
        "500 rows late": functools.partial(late_log_loss, delay=500),
        "accuracy on eeg-eye-state": on_eeg,
        "a million rows old, 40,000 after a small change, over a new model": old_against_new,
    }
    rows = [[name, score(f(None)), score(f(learners.Blend()))] for name, f in measures.items()]
    recalls = ", ".join(map(score, misfiled_recall()))
    rows.append(["a class's recall on banking77, before and after ten misfiled", recalls, "–"])
    publish("served", table(["stream", "default", "`Blend()`"], rows))


def _given(answers: list[Any], ys: list[Any]) -> str:
    """The share of answers or chosen tags that is right, and in brackets their recall."""
    if isinstance(ys[0], list):
        hits = [tag in y for tags, y in zip(answers, ys, strict=True) for tag in tags]
    else:
        hits = [answer == y for answer, y in zip(answers, ys, strict=True) if answer is not None]
    wanted = sum(len(y) if isinstance(y, list) else 1 for y in ys)
    return f"{score(sum(hits) / len(hits)) if hits else '–'} ({sum(hits) / wanted:.2f})"


def precision_row(model: Any, examples: Examples) -> list[str]:
    ask, cells = "predict_tags_one" if isinstance(examples.ys[0], list) else "predict_one", []
    for delay in (0, 48, _DELAY, 3000):
        fresh = model.clone()
        cells.append(_given(delayed(fresh, getattr(fresh, ask), *examples, delay), examples.ys))
    training, test = _split(examples.shuffled())
    for delay in (None, 0):
        taught = _taught(model.clone(), *disturbances.grouped(*training), delay)
        cells.append(_given(list(map(getattr(taught, ask), test.xs)), test.ys))
    return cells


def measure_precision() -> None:
    sets = dict.fromkeys(
        ("elec", "weather", "nomao", "gas"), (PairwiseClassifier, 0.95, raw.drifting)
    )
    sets |= dict.fromkeys(("adult", "letter"), (PairwiseClassifier, 0.95, _table))
    sets |= dict.fromkeys(("banking77", "stackoverflow", "thucnews"), (_TEXTS, 0.95, raw.text))
    sets |= dict.fromkeys(raw.TAGGED_TEXTS, (_TAGS, 0.9, raw.text))
    rows = [
        [name, wanted, *precision_row(new(precision=wanted), read(name))]
        for name, (new, wanted, read) in sets.items()
    ]
    header = ["set", "wanted", "no delay", "48 rows late", "500", "3,000", "after grouped rows"]
    publish("late precision", table([*header, "the same, served"], rows))
