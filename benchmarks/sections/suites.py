"""The default and `Blend()` beside the strongest peers, over whole suites."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from river import linear_model, naive_bayes, optim

from benchmarks.data import raw
from benchmarks.data.raw import Examples
from benchmarks.harness.report import (
    PAGE,
    RERUNS_PEERS,
    figure,
    peer_scores,
    publish,
    publish_rows,
    published,
    ratio,
    score,
    table,
)
from benchmarks.harness.scores import delayed_accuracy, share_right
from benchmarks.harness.timing import Run, progressive, race
from benchmarks.peers import strongest
from benchmarks.peers.strongest import FORESTS, SINGLE_TREES, Result
from benchmarks.sections.blend import CLASSIC, classic
from benchmarks.sections.real_input import TEXT, estimator_for
from lpc_stream import PairwiseClassifier, learners

DELAY, _ROUNDS = 500, 3
_OURS = {"default": None, "`Blend()`": learners.Blend()}
_FORGETTING = {"forgetting": learners.AROW("auto", forgetting="auto")}
_SPEED = "speed against VW"
Peers = Mapping[str, Callable[[Examples], Result]]


def _river(models: Mapping[str, Any]) -> Peers:
    return {f"River's {name}": partial(strongest.river_on_table, models[name]) for name in models}


_TREES = _river(SINGLE_TREES | FORESTS)


def _side_by_side(examples: Examples, ours: Mapping[str, Any]) -> dict[str, Result]:
    """Our learners and VW."""
    features = TEXT if "text" in examples.xs[0] else None
    ask = "predict_tags_one" if isinstance(examples.ys[0], list) else "predict_one"
    vowpal, vowpal_score = strongest.vowpal(examples)

    def one_pass(learner: Any) -> Run:
        model = estimator_for(examples)(learner, features=features)
        return progressive(model, examples.fresh(), examples.ys, ask=ask)

    contenders = {name: partial(one_pass, learner) for name, learner in ours.items()}
    runs = race(contenders | {"VW": vowpal.run}, _ROUNDS)
    scores = {name: share_right(runs[name].predictions, examples.ys) for name in ours}
    return {name: (scores.get(name, vowpal_score), run.microseconds) for name, run in runs.items()}


def _kept_results(suite: str) -> dict[tuple[str, str], Result]:
    """The slow peers take most of an hour, so their published figures stand unless asked for."""
    if RERUNS_PEERS:
        return {}
    (_, *peers), *rows = published(suite)
    times = {
        row[1]: float(row[3].replace(",", "")) for row in published("summary") if row[0] == suite
    }
    return {
        (name, peer): (float(cell), times[peer])
        for name, *cells in rows
        for peer, cell in zip(peers, cells, strict=True)
        if peer != _SPEED
    }


def _measure(
    suite: str,
    sets: Mapping[str, Callable[[str], Examples]],
    peers: Peers,
    ours: Mapping[str, Any] = _OURS,
) -> dict[str, Result]:
    """Gives each contender's means."""
    results, kept, names = [], _kept_results(suite), [*ours, "VW", *peers]
    for name, read in sets.items():
        examples = read(name)
        others = [kept.get((name, who)) or run(examples) for who, run in peers.items()]
        results.append([*_side_by_side(examples, ours).values(), *others])
        print(name, *(f"{score(s)} at {figure(t)} µs;" for s, t in results[-1]), flush=True)
    scores, times = np.moveaxis(results, 2, 0)
    leads = times[:, len(ours)] / times[:, 0]
    rows = zip(sets, scores, leads, strict=True)
    rows = [[name, *map(score, row), ratio(lead)] for name, row, lead in rows]
    publish(suite, table(["set", *names, _SPEED], rows))
    means = {
        name: (column.mean(), geometric_mean(time))
        for name, column, time in zip(names, scores.T, times.T, strict=True)
    }
    publish_rows("summary", suite, [[n, score(s), figure(t)] for n, (s, t) in means.items()])
    gaps, listed = 100 * (scores[:, 0] - scores[:, len(ours) :].max(axis=1)), list(sets)
    worst = [
        f"{ratio(geometric_mean(leads))}; {ratio(leads.min())}, {listed[leads.argmin()]}",
        f"{gaps.min():+.1f}, {listed[gaps.argmin()]}".replace("-", "−", int(gaps.min() < 0)),
    ]
    publish_rows("headline", suite, [_headline(means) + worst])
    return means


def _headline(means: dict[str, Result]) -> list[str]:
    """The README's cells: ours, VW, the most accurate of River's models, and the retrained one."""
    cells = {name: f"{score(s)} at {figure(t)} µs" for name, (s, t) in means.items()}
    river = max((name for name in means if name.startswith("River's")), key=means.__getitem__)
    best = cells[river] + river.replace("River's", ",")
    retrained = cells.get("LightGBM") or cells.get("SVM", "")
    return [*(cells[name] for name in (*_OURS, "VW")), best, retrained]


def _draw(means: dict[str, Result]) -> None:
    axes = Figure(figsize=(6.4, 3.4), layout="constrained").subplots()
    for name, (accuracy, time) in means.items():
        colour, point = "tab:blue" if name in _OURS else "dimgrey", (time, accuracy)
        label = {"default": "lpc-stream", "`Blend()`": "lpc-stream, Blend()"}.get(name, name)
        axes.scatter(*point, color=colour)
        axes.annotate(label, point, (6, -3), textcoords="offset points", color=colour)
    axes.set(xscale="log", xlabel="µs to predict and learn an example", ylabel="mean accuracy")
    axes.margins(0.05, 0.1)
    # Room for the last names.
    axes.set_xlim(right=2.5 * axes.get_xlim()[1])
    axes.figure.savefig(PAGE.with_name("tables.png"), dpi=110)


def measure_tables() -> None:
    sets = dict.fromkeys(raw.table_names(), raw.table) | dict.fromkeys(CLASSIC, classic)
    others = {"MOA's SRP": strongest.random_patches, "LightGBM": strongest.retrained_trees}
    _draw(_measure("36 tables", sets, _TREES | others))


def measure_unseen() -> None:
    sets = dict.fromkeys(raw.unseen_names(), raw.unseen)
    _measure("12 unseen tables", sets, _TREES | {"LightGBM": strongest.retrained_trees})


def measure_drift() -> None:
    sets = dict.fromkeys(raw.DRIFTING, raw.drifting)
    _measure("9 drifting streams", sets, _TREES, _OURS | _FORGETTING)


def _late_peers(examples: Examples) -> list[str]:
    forest = delayed_accuracy(FORESTS["ARF"](), *strongest.as_numbers(examples), DELAY)
    return [score(strongest.vowpal_with_delay(examples, DELAY)), score(forest)]


def measure_late_labels() -> None:
    rows = []
    for name in raw.DRIFTING:
        examples = raw.drifting(name)
        ours = map(PairwiseClassifier, (_OURS | _FORGETTING).values())
        scores = [delayed_accuracy(model, *examples, DELAY) for model in ours]
        peers = peer_scores("late labels", [name], slice(-2, None), partial(_late_peers, examples))
        rows.append([name, *scores, *map(float, peers)])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    header = ["set", *_OURS, *_FORGETTING, "VW", "River's ARF"]
    publish("late labels", table(header, [[row[0], *map(score, row[1:])] for row in rows]))


def measure_texts() -> None:
    classifiers = {
        "River's softmax": linear_model.SoftmaxRegression(optim.AdaGrad(0.5)),
        "River's naive Bayes": naive_bayes.MultinomialNB(alpha=0.1),
    }
    river = {name: partial(strongest.river_on_text, own) for name, own in classifiers.items()}
    sets = dict.fromkeys(raw.TEXTS, raw.text)
    _measure("7 sets of raw text", sets, river | {"SVM": strongest.retrained_svm})


def measure_tags() -> None:
    sets = dict.fromkeys(raw.TAGGED_TEXTS, raw.text)
    _measure("3 sets of tagged text", sets, {"River's logistic": strongest.river_on_tags})
