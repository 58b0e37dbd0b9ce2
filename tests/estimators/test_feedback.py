"""Bounced answers and reviewed suggestions."""

import copy
import functools
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from river import active

from lpc_stream import (
    Not,
    PairwiseClassifier,
    PairwiseMultiLabelClassifier,
    Reviewed,
    learners,
    metrics,
)
from lpc_stream.estimators import sharding
from tests.support import DIAGONAL, FOREST, snapshot, table, tagged_words, texts, train

Tagger = PairwiseMultiLabelClassifier


def noisy_texts(rows, labels):
    random = np.random.default_rng(0)
    topics, ys = random.integers(150, size=(labels, 12)), random.integers(labels, size=rows)
    words = [[*random.choice(topics[y], 3), *random.integers(900, size=4)] for y in ys]
    return [{f"w{word}": 1.0 for word in own} for own in words], ys.tolist()


@pytest.mark.parametrize(
    ("stream", "learner"),
    [(table, None), (noisy_texts, None), (table, DIAGONAL), (table, learners.Perceptron())],
    ids=["table", "text", "diagonal", "perceptron"],
)
def test_a_bounce_helps_and_does_no_harm_before_the_true_label(stream, learner):
    xs, ys = stream(rows=5000, labels=15)

    def tested(bounces, tells):
        model = train(PairwiseClassifier(learner), xs[:60], ys[:60])
        for x, y in zip(xs[60:3000], ys[60:3000], strict=True):
            answer = model.predict_one(x)
            if bounces and answer != y:
                model.learn_one(x, Not(answer))
            if tells or answer == y:
                model.learn_one(x, y)
        return np.mean(model.predict_many(xs[3000:]) == ys[3000:])

    assert tested(True, False) > tested(False, False)
    assert tested(True, True) > tested(False, True) - 0.02


def test_the_other_labels_share_a_bounce_by_their_probabilities():
    xs, ys = texts(labels=8)
    model, x = train(PairwiseClassifier(), xs, ys), {0: 1.0, 5: 1.0, 10: 1.0}
    found = model.predict_proba_one(x)
    wrong, *others = sorted(found, key=found.get, reverse=True)[:6]
    model.learn_one(x, Not(wrong), w=1e-9)
    preferences, labels = model._engine.workspace.preferences, model._engine.model.labels
    assert labels.at(preferences.others) == others
    expected = np.array([found[label] for label in others])
    np.testing.assert_allclose(preferences.chances, expected / expected.sum(), rtol=0.01, atol=1e-6)


def test_a_forest_gives_a_bounced_row_to_the_other_labels_by_their_chances():
    xs, ys = table(rows=60)
    model = train(PairwiseClassifier(FOREST), xs, ys)
    x = {name: (xs[0][name] + xs[1][name]) / 2 for name in xs[0]}
    model.learn_one(x, Not(model.predict_one(x)))
    preferences = model._engine.workspace.preferences
    shares = np.bincount(preferences.others, preferences.chances * (preferences.chances > 0.01))
    _, size, *listed = model._engine.model.state.members[0].trees.rows.targets[60]
    found = np.bincount(np.array(listed[::2], int), listed[1::2], len(shares))
    assert size > 1
    np.testing.assert_allclose(found, shares / shares.sum(), atol=1e-6)


@pytest.mark.parametrize("learner", [None, FOREST], ids=str)
def test_a_label_that_was_only_ruled_out_is_no_answer(learner):
    model = train(PairwiseClassifier(learner), [{"a": 1}], [Not("x")])
    assert [model.predict_one({"a": 1}), model.predict_one({"a": 1})] == [None, None]
    assert model.predict_many([{"a": 1}]).tolist() == [None]
    assert model.predict_proba_one({"a": 1}) == {"x": 0}
    model.learn_one({"a": 2}, "y")
    assert model.predict_one({"a": 1}) == "y"


def test_bounces_in_threads_give_the_same_model_and_shards_refuse_them():
    xs, ys = table(3000)
    ys = [Not((y + 1) % 5) if n % 3 == 2 else y for n, y in enumerate(ys)]
    model = PairwiseClassifier()
    model.learn_many(xs, ys, n_jobs=2)
    assert snapshot(model) == snapshot(train(PairwiseClassifier(), xs, ys))
    with pytest.raises(ValueError, match="Not reads every pair"):
        sharding.learn_shard(sharding.split_off(model, 0, 2), np.ones((3, 6)), ys[:3], 0)


@functools.cache
def tagged():
    X, Y = tagged_words(7000, tags=60, words=700)
    X = X * (np.random.default_rng(1).random(X.shape) < 0.55)
    xs = [dict.fromkeys(np.flatnonzero(x).tolist(), 1.0) for x in X]
    return xs, [np.flatnonzero(y).tolist() for y in Y]


def as_review(shown, truth):
    return Reviewed([tag for tag in shown if tag in truth], set(shown) - set(truth))


def as_dict(shown, truth):
    return {tag: tag in truth for tag in shown}


def judged(model):
    """Micro-F1, and the sum of the probabilities over the true count."""
    (xs, ys), metric = tagged(), metrics.MicroF1()
    for x, y in zip(xs[6000:], ys[6000:], strict=True):
        metric.update(y, model.predict_tags_one(x))
    return metric.get(), model.predict_proba_many(xs[6000:]).sum() / sum(map(len, ys[6000:]))


@pytest.mark.parametrize(
    ("unlisted", "target", "top"),
    [("irrelevant", as_review, None), ("irrelevant", as_review, 5), ("unknown", as_dict, None)],
)
def test_reviews_alone_improve_a_tagger_and_keep_its_probabilities(unlisted, target, top):
    xs, ys = tagged()
    model = train(Tagger(), xs[:800], ys[:800])
    frozen, model.unlisted = judged(model)[0], unlisted
    for x, y in zip(xs[800:6000], ys[800:6000], strict=True):
        model.learn_one(x, target(model.rank_one(x, top) if top else model.predict_tags_one(x), y))
    score, ratio = judged(model)
    assert score > 1.01 * frozen
    assert ratio == pytest.approx(1, abs=0.25)


def review_fully(model, start, stop):
    for x, y in zip(*(part[start:stop] for part in tagged()), strict=True):
        model.learn_one(x, Reviewed(y, set(model.predict_tags_one(x)) - set(y)))
    return model


@pytest.mark.parametrize("precision", [None, 0.9])
@pytest.mark.parametrize("labelled", [0, 800])
def test_reviews_that_add_the_missed_tags_teach_as_much_as_complete_targets(labelled, precision):
    xs, ys = tagged()
    model = train(Tagger(precision=precision), xs[:labelled], ys[:labelled])
    score, ratio = judged(review_fully(model, labelled, 6000))
    assert score > 0.975 * judged(train(model.clone(), xs[:6000], ys[:6000]))[0]
    assert ratio == pytest.approx(1, abs=0.1)


def test_a_tagger_notices_when_people_stop_adding_tags():
    (xs, ys), model = tagged(), review_fully(Tagger(), 0, 2000)
    before = judged(model)[0]
    for x, y in zip(xs[2000:6000], ys[2000:], strict=False):
        model.learn_one(x, as_review(model.predict_tags_one(x), y))
    score, ratio = judged(model)
    assert score > 0.98 * before
    assert ratio == pytest.approx(1, abs=0.25)


def test_reviews_of_too_few_tags_are_not_filled_in():
    xs, ys = tagged()
    models = [train(Tagger(), xs[:800], ys[:800]) for _ in range(2)]
    models[1].unlisted = "unknown"
    for model in models:
        train(model, xs[800:1500], [Reviewed(y[: n % 2]) for n, y in enumerate(ys[800:1500])])
    np.testing.assert_allclose(*(judged(model) for model in models), rtol=0.02)


def test_reviews_that_come_and_go_are_learned_alike_in_threads_and_shards():
    xs, ys = (part[:4000] for part in tagged())
    ys = ys[:600] + [
        Reviewed(y[: n % 2] if n // 800 % 2 else y, {n % 60} - set(y))
        for n, y in enumerate(ys[600:])
    ]
    start = train(Tagger(), xs[:700], ys[:700])
    threaded, expected = copy.copy(start), snapshot(train(copy.copy(start), xs[700:], ys[700:]))
    threaded.learn_many(xs[700:], ys[700:], n_jobs=2)
    assert snapshot(threaded) == expected

    shards = [sharding.split_off(start, shard, 2) for shard in range(2)]
    thresholds = sharding.thresholds_of(start)
    for rows in (slice(700, 2000), slice(2000, None)):
        X = pd.DataFrame(xs[rows]).fillna(0.0)
        shards, logs = zip(*(sharding.learn_shard(s, X, ys[rows], 0) for s in shards), strict=True)
        thresholds = sharding.replay_logs(thresholds, *logs)
        start.learn_many(X, ys[rows])
    joined = sharding.join(shards[0], [sharding.trained_share(shards[1])], thresholds)
    assert snapshot(joined) == snapshot(start)


@pytest.mark.parametrize("stop", [100, 700])
def test_reviews_mix_with_complete_targets_in_batches_threads_and_pickles(stop):
    xs, ys = (part[:3000] for part in tagged())
    ys = [as_review([*y[:1], n % 60, "never"], y) if n % 3 else y for n, y in enumerate(ys)]
    resumed = pickle.loads(pickle.dumps(train(Tagger(), xs[:stop], ys[:stop])))
    resumed.learn_many(xs[stop:], ys[stop:], n_jobs=2)
    assert snapshot(resumed) == snapshot(train(Tagger(), xs, ys))


def test_where_unlisted_tags_are_unknown_a_review_is_a_dict():
    xs, ys = (part[:500] for part in tagged())
    shown = [[*y[:1], n % 60] for n, y in enumerate(ys)]
    reviewed = train(Tagger(unlisted="unknown"), xs, map(as_review, shown, ys))
    listed = train(Tagger(unlisted="unknown"), xs, map(as_dict, shown, ys))
    assert snapshot(reviewed)["model"] == snapshot(listed)["model"]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Reviewed("billing"), "accepted is 'billing'; pass a list"),
        (Reviewed([], {"a": False}), "rejected is"),
        (Reviewed(["a"], ["a"]), "both accepted and rejected"),
        (Reviewed([None]), "the label is None"),
    ],
)
def test_a_bad_review_is_refused(y, message):
    model = train(Tagger(), [{"x": 1}], [["b"]])
    before = snapshot(model)
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_one({"x": 1}, y)
    assert snapshot(model) == before


@pytest.mark.parametrize("batch_method", [None, "learn_many", "predict_learn_many"])
def test_dicts_of_the_models_own_suggestions_get_a_warning(batch_method):
    xs, ys = tagged()
    model = train(Tagger(), xs[:800], ys[:800])
    honest = copy.deepcopy(model)
    rows = list(zip(xs[800:1100], ys[800:], strict=False))
    with warnings.catch_warnings(record=True, action="always") as found:
        train(honest, xs[800:1100], [as_dict([*y, n % 60], y) for n, (_, y) in enumerate(rows)])
        assert not found
        if batch_method:
            targets = [as_dict(model.predict_tags_one(x), y) for x, y in rows]
            getattr(model, batch_method)(xs[800:1100], targets)
        for x, y in () if batch_method else rows:
            model.learn_one(x, as_dict(model.predict_tags_one(x), y))
    assert ["Reviewed" in str(each.message) for each in found] == [True]


def test_a_wanted_precision_keeps_most_of_the_recall_of_the_best_fixed_cut():
    (xs, ys), model, scored, chosen = tagged(), Tagger(precision=0.9), [], []
    for x, y in zip(xs, ys, strict=True):
        chosen += [tag in y for tag in model.predict_tags_one(x)]
        scored += [(p[True], tag in y) for tag, p in model.predict_proba_one(x).items()]
        model.learn_one(x, y)
    hits = np.cumsum([is_right for _, is_right in sorted(scored, reverse=True)])
    assert np.mean(chosen) == pytest.approx(0.9, abs=0.015)
    assert sum(chosen) > 0.85 * hits[hits >= 0.9 * np.arange(1, len(hits) + 1)].max()


def test_rivers_sampler_asks_a_fresh_model_whose_labels_are_declared():
    (xs, ys), model = table(rows=2000), PairwiseClassifier()
    for label in sorted(set(ys)):
        model.describe(label, "")
    sampler, asked = active.EntropySampler(model, seed=0), 0
    for x, y in zip(xs[:1500], ys, strict=False):
        if sampler.query_one(x)[1]:
            sampler.learn_one(x, y)
            asked += 1
    taught = train(model.clone(), xs[:1500], ys[:1500])
    right = [np.mean(each.predict_many(xs[1500:]) == ys[1500:]) for each in (model, taught)]
    assert asked < 750
    assert right[0] > right[1] - 0.05
