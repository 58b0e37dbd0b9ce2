"""Duels and queries."""

from __future__ import annotations

import collections
import functools
import itertools
from typing import Any

import numpy as np
from scipy.special import expit

from benchmarks.data import raw, streams
from benchmarks.harness.report import figure, publish, score, speed_table, table
from benchmarks.harness.timing import Run, race, timed
from lpc_stream import ObjectRanker, PairwiseLabelRanker, PlackettLuceRanker, learners, metrics

# The first queries are left out of the score.
_FIRST_QUERIES = 50
_SIMULATIONS = 200


def ours(ranker: Any, duels: list[Any]) -> list[float]:
    model, chances = ranker(ties="draw"), []
    for a, b, result in duels:
        chances.append(model.preferences_one({}, (a, b)).get((a, b), 0.5))
        model.learn_one({}, raw.as_ranking(a, b, result))
    return chances


def elo(rate: float, duels: list[Any]) -> list[float]:
    ratings, chances = collections.defaultdict[Any, float](float), []
    for a, b, result in duels:
        chances.append(chance := 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400)))
        ratings[a] += rate * (result - chance)
        ratings[b] -= rate * (result - chance)
    return chances


def openskill(duels: list[Any]) -> list[float]:
    from openskill.models import PlackettLuce

    model, chances = PlackettLuce(), []
    players: Any = collections.defaultdict(model.rating)
    for a, b, result in duels:
        chances.append(model.predict_win(teams := [[players[a]], [players[b]]])[0])
        [players[a]], [players[b]] = model.rate(teams, ranks=[1 - result, result])
    return chances


def log_loss(duels: list[Any], chances: list[float]) -> float:
    results, chance = np.array([duel[2] for duel in duels]), np.clip(chances, 1e-9, 1 - 1e-9)
    return -np.mean(results * np.log(chance) + (1 - results) * np.log(1 - chance))


def measure_duels() -> None:
    rows = []
    for name in raw.DUELS:
        loss = functools.partial(log_loss, duels := raw.duels(name))
        figures = [loss(ours(each, duels)) for each in (PairwiseLabelRanker, PlackettLuceRanker)]
        figures += [min(loss(elo(rate, duels)) for rate in (8, 16, 32, 64)), loss(openskill(duels))]
        rows.append([name, f"{len(duels):,}", *map(score, figures)])
    publish("duels", table(["set", "duels", "pairwise", "Plackett-Luce", "Elo", "OpenSkill"], rows))
    duels = raw.duels("llmfao")
    contenders = {
        "`PairwiseLabelRanker`": lambda: timed(lambda: ours(PairwiseLabelRanker, duels)),
        "`PlackettLuceRanker`": lambda: timed(lambda: ours(PlackettLuceRanker, duels)),
        "OpenSkill": lambda: timed(lambda: openskill(duels)),
    }
    publish("duel speed", speed_table(race(contenders)))


def _after(truth: Any, votes: int, seed: int) -> PairwiseLabelRanker:
    duels, model = streams.simulated_duels(truth, votes, seed), PairwiseLabelRanker()
    model.learn_many([{}] * votes, list(itertools.starmap(raw.as_ranking, duels)))
    return model


def _coverage(labels: int, spread: float, votes: int) -> float:
    hits = []
    for seed in range(_SIMULATIONS):
        truth = np.random.default_rng(seed).normal(scale=spread, size=labels)
        board = _after(truth := truth - truth.mean(), votes, seed).leaderboard()
        hits += [row["low"] < truth[row["label"]] < row["high"] for row in board]
    return float(np.mean(hits))


def _top_is_right(seed: int, chooses: bool, labels: int = 12) -> list[bool]:
    """After every tenth vote. The first votes introduce all labels."""
    random, model, found = np.random.default_rng(seed), PairwiseLabelRanker(), []
    best = set(np.argsort(truth := random.normal(size=labels))[-3:].tolist())
    for vote in range(600):
        a, b = random.permutation(labels)[:2].tolist()
        if vote < labels // 2:
            a, b = 2 * vote, 2 * vote + 1
        elif chooses:
            a, b = model.next_pair()
        model.learn_one({}, [a, b] if random.random() < expit(truth[a] - truth[b]) else [b, a])
        if vote % 10 == 9:
            found.append({row["label"] for row in model.leaderboard()[:3]} == best)
    return found


def measure_simulations() -> None:
    rows = [
        [f"coverage of 95% intervals: {k} labels of spread {spread}, {votes:,} votes", score(found)]
        for k, spread, votes in [(10, 1, 200), (10, 1, 3000), (20, 0.5, 2000), (50, 1.5, 5000)]
        for found in [_coverage(k, spread, votes)]
    ]
    equals = (_after(np.zeros(6), 100, seed) for seed in range(_SIMULATIONS))
    asserted = np.mean([len(model.partial_order_one({}, 0.9)) for model in equals])
    rows.append(["pairs asserted at 0.9 among 6 equal labels, after 100 votes", figure(asserted)])
    for chooses, name in (False, "random pairs"), (True, "`next_pair`"):
        right = np.mean([_top_is_right(seed, chooses) for seed in range(_SIMULATIONS)], axis=0)
        votes = 10 + 10 * int(np.argmax(right >= 0.5)) if right.max() >= 0.5 else "over 600"
        rows.append([f"votes until half of the runs have the right top 3 of 12: {name}", votes])
    publish("simulated duels", table(["simulation", "result"], rows))


def _ranked(model: ObjectRanker, queries: list[Any]) -> list[Any]:
    scores = []
    for x, grades in queries:
        scores.append(model.score_one(x))
        model.learn_one(x, grades)
    return scores


def _lambdarank(queries: list[Any], every: int = 10) -> list[Any]:
    """It is trained anew on all earlier queries."""
    import lightgbm

    blocks = [
        np.array([[own.get(n, 0) for n in range(1, 301)] for own in x.values()]) for x, _ in queries
    ]
    scores: list[Any] = [None] * _FIRST_QUERIES
    for start in range(_FIRST_QUERIES, len(queries), every):
        grades = [grade for _, y in queries[:start] for grade in y.values()]
        model = lightgbm.LGBMRanker(n_jobs=1, verbose=-1)
        model.fit(np.vstack(blocks[:start]), grades, group=list(map(len, blocks[:start])))
        scores += [
            dict(enumerate(model.booster_.predict(X))) for X in blocks[start : start + every]
        ]
    return scores


def measure_queries() -> None:
    queries = raw.queries()

    def run(learner: Any) -> Run:
        return timed(lambda: _ranked(ObjectRanker(learner), queries))

    runs = race(
        {
            "`ObjectRanker()`": lambda: run(None),
            '`ObjectRanker(AROW("auto"))`': lambda: run(learners.AROW("auto")),
        },
        rounds=3,
    )
    runs["LightGBM"], rows = timed(lambda: _lambdarank(queries)), []
    for name, each in runs.items():
        metric = metrics.NDCG(5)
        for (_, y), scores in list(zip(queries, each.predictions, strict=True))[_FIRST_QUERIES:]:
            metric.update({at: 2**grade - 1 for at, grade in y.items()}, scores, any(y.values()))
        rows.append([name, score(metric.get()), figure(each.microseconds / 1000)])
    publish("queries", table(["model", "NDCG at 5", "ms a query"], rows))
