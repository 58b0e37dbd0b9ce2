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
    score,
    table,
)
from benchmarks.harness.scores import delayed_accuracy, share_right
from benchmarks.harness.timing import Run, progressive, race
from benchmarks.peers import strongest
from benchmarks.peers.strongest import FORESTS, Result
from benchmarks.sections.blend import CLASSIC, classic
from benchmarks.sections.real_input import TEXT, estimator_for
from lpc_stream import PairwiseClassifier, learners

DELAY = 500


def _ours(learner: Any, examples: Examples) -> Result:
    model = estimator_for(examples)(learner, features=TEXT if "text" in examples.xs[0] else None)
    ask = "predict_tags_one" if isinstance(examples.ys[0], list) else "predict_one"

    def one_pass() -> Run:
        return progressive(model.clone(), examples.fresh(), examples.ys, ask=ask)

    # The first round may compile.
    run = race({"": one_pass}, 2)[""]
    return share_right(run.predictions, examples.ys), run.microseconds


_OURS = {"default": partial(_ours, None), "`Blend()`": partial(_ours, learners.Blend())}
_USUAL = _OURS | {"VW": strongest.vowpal}
_FORESTS = {
    f"River's {name}": partial(strongest.river_on_table, new) for name, new in FORESTS.items()
}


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
        if peer not in (*_USUAL, "forgetting")
    }


def _measure(
    suite: str,
    sets: Mapping[str, Callable[[str], Examples]],
    contenders: Mapping[str, Callable[[Examples], Result]],
) -> dict[str, Result]:
    """Gives each contender's means."""
    results, kept = [], _kept_results(suite)
    for name, read in sets.items():
        examples = read(name)
        results.append([kept.get((name, who)) or run(examples) for who, run in contenders.items()])
        print(name, *(f"{score(s)} at {figure(t)} µs;" for s, t in results[-1]), flush=True)
    scores, times = np.moveaxis(results, 2, 0)
    rows = [[name, *map(score, own)] for name, own in zip(sets, scores, strict=True)]
    publish(suite, table(["set", *contenders], rows))
    means = {
        name: (own.mean(), geometric_mean(time))
        for name, own, time in zip(contenders, scores.T, times.T, strict=True)
    }
    publish_rows("summary", suite, [[n, score(s), figure(t)] for n, (s, t) in means.items()])
    publish_rows("headline", suite, [_headline(means)])
    return means


def _headline(means: dict[str, Result]) -> list[str]:
    """The README's cells: ours, VW, the most accurate of River's models, and LightGBM."""
    cells = {name: f"{score(s)} at {figure(t)} µs" for name, (s, t) in means.items()}
    river = max((name for name in means if name.startswith("River's")), key=means.__getitem__)
    best = cells[river] + river.replace("River's", ",")
    return [*(cells[name] for name in _USUAL), best, cells.get("LightGBM", "")]


def _draw(means: dict[str, Result]) -> None:
    axes = Figure(figsize=(6.4, 3.4), layout="constrained").subplots()
    for name, (accuracy, time) in means.items():
        colour, point = "tab:blue" if name in _OURS else "dimgrey", (time, accuracy)
        label = f"lpc-stream, {name.strip('`')}" if name in _OURS else name
        axes.scatter(*point, color=colour)
        axes.annotate(label, point, (0, 6), textcoords="offset points", ha="center", color=colour)
    axes.set(xscale="log", xlabel="µs to predict and learn an example", ylabel="mean accuracy")
    axes.margins(0.17, 0.17)
    axes.figure.savefig(PAGE.with_name("tables.png"), dpi=110)


def measure_tables() -> None:
    sets = dict.fromkeys(raw.table_names(), raw.table) | dict.fromkeys(CLASSIC, classic)
    others = {"MOA's SRP": strongest.random_patches, "LightGBM": strongest.retrained_trees}
    _draw(_measure("36 tables", sets, _USUAL | _FORESTS | others))


def measure_drift() -> None:
    forgetting = {"forgetting": partial(_ours, learners.AROW("auto", forgetting="auto"))}
    sets = dict.fromkeys(raw.DRIFTING, raw.drifting)
    _measure("9 drifting streams", sets, _OURS | forgetting | _USUAL | _FORESTS)


def _late_peers(examples: Examples) -> list[str]:
    forest = delayed_accuracy(FORESTS["ARF"](), *strongest.as_numbers(examples), DELAY)
    return [score(strongest.vowpal_with_delay(examples, DELAY)), score(forest)]


def measure_late_labels() -> None:
    rows = []
    for name in raw.DRIFTING:
        examples = raw.drifting(name)
        ours = (PairwiseClassifier(learner) for learner in (None, learners.Blend()))
        scores = [delayed_accuracy(model, *examples, DELAY) for model in ours]
        peers = peer_scores("late labels", [name], slice(3, 5), partial(_late_peers, examples))
        rows.append([name, *scores, *map(float, peers)])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    header = ["set", *_USUAL, "River's ARF"]
    publish("late labels", table(header, [[row[0], *map(score, row[1:])] for row in rows]))


def measure_texts() -> None:
    classifiers = {
        "River's softmax": linear_model.SoftmaxRegression(optim.AdaGrad(0.5)),
        "River's naive Bayes": naive_bayes.MultinomialNB(alpha=0.1),
    }
    river = {name: partial(strongest.river_on_text, own) for name, own in classifiers.items()}
    _measure("7 sets of raw text", dict.fromkeys(raw.TEXTS, raw.text), _USUAL | river)


def measure_tags() -> None:
    sets = dict.fromkeys(raw.TAGGED_TEXTS, raw.text)
    _measure("3 sets of tagged text", sets, _USUAL | {"River's logistic": strongest.river_on_tags})
