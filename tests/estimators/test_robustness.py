"""What must not matter to the defaults: odd rows, the order of rows, and labels that come late."""

import io
import pickle

import numpy as np
import pytest

from benchmarks.data import disturbances
from benchmarks.data.disturbances import DISTURBANCES
from benchmarks.harness.scores import delayed, share_right
from lpc_stream import (
    ObjectRanker,
    OrdinalClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    export,
    learners,
    load,
)
from tests.support import as_matrix, progressive, slow, snapshot, table, texts, train


def blend():
    return PairwiseClassifier(learners.Blend())


def sticky(rows, labels=2, stays=0.98, seed=0):
    """Labels in runs, and features that say only a little of them."""
    random = np.random.default_rng(seed)
    moves = (random.random(rows) > stays) * random.integers(1, labels, size=rows)
    ys = np.cumsum(moves) % labels
    X = np.eye(labels)[ys] + random.normal(size=(rows, labels))
    return [dict(enumerate(x)) for x in X.tolist()], ys.tolist()


def top_right(model, xs, ys):
    ask = getattr(model, "predict_tags_one", lambda x: model.rank_one(x, top=1))
    return np.mean([ask(x) == [y] for x, y in zip(xs, ys, strict=True)])


MOST_LOST = {"runs of 40": 0.05, "sorted by a column": 0.05, "20% random labels": 0.06}
DEFAULTS = {
    "table": (PairwiseClassifier, table, lambda y: y),
    "text": (PairwiseClassifier, texts, lambda y: y),
    "blend": (blend, table, lambda y: y),
    "grades": (OrdinalClassifier, table, lambda y: y),
    "tags": (PairwiseMultiLabelClassifier, texts, lambda y: [y]),
    "rankings": (PairwiseLabelRanker, table, lambda y: [y, *sorted({0, 1, 2} - {y})]),
}


@pytest.mark.filterwarnings("ignore:.*never absent")
@pytest.mark.parametrize(
    "name", ["table", "text", "tags", "rankings", *map(slow, ["blend", "grades"])]
)
def test_no_disturbance_costs_much(name):
    new, stream, target = DEFAULTS[name]
    xs, ys = stream(3000, labels=3)
    training, test = (xs[:2400], list(map(target, ys[:2400]))), (xs[2400:], ys[2400:])
    plain = top_right(train(new(), *training), *test)
    models = {row: train(new(), *disturb(*training)) for row, disturb in DISTURBANCES.items()}
    progressive(models.setdefault("served", new()), *disturbances.misfiled(*training))
    lost = {row: plain - top_right(model, *test) for row, model in models.items()}
    assert plain > 0.75
    assert {row: points for row, points in lost.items() if points > MOST_LOST.get(row, 0.02)} == {}


@pytest.mark.parametrize("new", [PairwiseClassifier, slow(blend)])
def test_labels_in_runs_are_followed_unless_they_come_late(new):
    xs, ys = sticky(4000)
    assert share_right(progressive(new(), xs, ys)[1000:], ys[1000:]) > 0.95

    model = new()
    answers = delayed(model, model.predict_proba_one, xs, ys, 300)
    chances = [answer[y] for answer, y in zip(answers[2000:], ys[2000:], strict=True)]
    # The features alone allow 0.49, and a constant 0.69.
    assert -np.log(chances).mean() < 0.6


def test_a_ranker_follows_a_leader_that_comes_in_runs():
    xs, ys = sticky(3000, labels=3)
    found = progressive(PairwiseLabelRanker(), xs, [[y, (y + 1) % 3, (y + 2) % 3] for y in ys])
    assert share_right([ranking[0] for ranking in found[1000:]], ys[1000:]) > 0.9


@pytest.mark.parametrize("order", ["steady", "sorted", "sorted twice"])
def test_serving_changes_no_answer_on_a_stream_that_is(order):
    xs, ys = test = table(1500, labels=3)
    if order != "steady":
        xs, ys = (part * len(order.split()) for part in disturbances.grouped(xs, ys))
    served, silent = PairwiseClassifier(), train(PairwiseClassifier(), xs, ys)
    progressive(served, xs, ys)
    assert (served.predict_proba_many(test[0]) == silent.predict_proba_many(test[0])).all()


def test_the_correction_is_saved_but_not_exported_and_ends_with_the_serving():
    (xs, ys), served = sticky(1500), PairwiseClassifier()
    progressive(served, xs[:1200], ys[:1200])
    silent, x = train(PairwiseClassifier(), xs[:1200], ys[:1200]), {0: 0.5, 1: 0.5}
    export(served, file := io.BytesIO())
    assert served.predict_proba_one(x)[ys[1199]] > 0.8
    assert pickle.loads(pickle.dumps(served)).predict_proba_one(x) == served.predict_proba_one(x)
    assert load(io.BytesIO(file.getvalue())).predict_proba_one(x) == silent.predict_proba_one(x)
    for model in (served, silent):
        train(model, xs[1200:], ys[1200:])
    assert served.predict_proba_one(x) == silent.predict_proba_one(x)


def test_asking_changes_no_answer_and_nothing_stored():
    (xs, ys), model = sticky(1000), PairwiseClassifier(precision=0.9)
    progressive(model, xs, ys)
    before, first = snapshot(model), model.predict_proba_many(xs)
    model.predict_many(xs * 10)
    assert (model.predict_proba_many(xs) == first).all()
    assert snapshot(model) == before


def test_batches_and_threads_serve_as_the_loop_does():
    xs, ys = sticky(6000, labels=3, stays=0.999)
    X, models = as_matrix(xs), [PairwiseClassifier() for _ in range(3)]
    spans = [slice(start, start + 200) for start in range(0, 3000, 200)] + [slice(3000, 6000)]
    ys[:100] = np.arange(100) % 3
    for span in spans:
        for x in X[span]:
            models[0].predict_one(x)
        for x, y in zip(X[span], ys[span], strict=True):
            models[0].learn_one(x, y)
        for jobs in (1, 2):
            models[jobs].predict_many(X[span], n_jobs=jobs)
            models[jobs].learn_many(X[span], ys[span], n_jobs=jobs)
    assert models[0]._engine.model.task.correction.weights.any()
    assert snapshot(models[0]) == snapshot(models[1]) == snapshot(models[2])

    xs, ys = sticky(1500, labels=3)
    looped, batched = PairwiseClassifier(), PairwiseClassifier()
    assert progressive(looped, xs, ys) == batched.predict_learn_many(xs, ys).tolist()
    assert snapshot(looped) == snapshot(batched)


def test_retiring_a_label_leaves_no_answer_about_it():
    (xs, ys), model = sticky(1500, labels=3), PairwiseClassifier()
    progressive(model, xs, ys)
    model.predict_many(xs[-50:])
    model.retire(gone := ys[-1])
    assert gone not in set(model.predict_many(xs[-50:]))
    train(model, xs[-50:], [(gone + 1) % 3] * 50)
    assert gone not in pickle.loads(pickle.dumps(model)).labels


def test_an_old_model_follows_a_small_change():
    random, weights = np.random.default_rng(0), np.array([0.7, 1, -1])

    def drawn(rows):
        X = random.normal(size=(rows, 3))
        return X, random.logistic(size=rows) < X @ weights

    old, new = PairwiseClassifier(), PairwiseClassifier()
    old.learn_many(*drawn(300_000))
    weights[0] = 0.1
    changed, (X, _) = drawn(60_000), drawn(2000)
    for model in (old, new):
        model.learn_many(*changed)
    assert np.mean(old.predict_many(X) == new.predict_many(X)) > 0.97


@pytest.mark.slow
def test_an_old_object_ranker_does_not_grow_ever_surer():
    random, model, precisions = np.random.default_rng(0), ObjectRanker(), []
    for _ in range(3):
        X = random.normal(size=(30_000, 2))
        queries = [{"a": {"v": one}, "b": {"v": other}} for one, other in X.tolist()]
        wins = random.logistic(size=len(X)) < X[:, 0] - X[:, 1]
        train(model, queries, [["a", "b"] if first else ["b", "a"] for first in wins])
        precisions.append(model._engine.model.state.dense_beliefs[1, 0, 1])
    assert precisions[2] < 1.6 * precisions[0]


def given_right(answers, ys):
    pairs = zip(answers, ys, strict=True)
    if isinstance(ys[0], list):
        return [tag in y for tags, y in pairs for tag in tags]
    return [answer == y for answer, y in pairs if answer is not None]


@pytest.mark.parametrize("is_tagger", [False, slow(True)])
def test_a_precision_holds_though_late_labels_are_stale(is_tagger):
    """Each word's label changes now and then, and is known at once only to a self-test."""
    random, xs, ys = np.random.default_rng(0), [], []
    labels = random.integers(3, size=40)
    for n in range(20_000):
        labels[20:] = random.integers(3, size=20) if n % 400 == 0 else labels[20:]
        word = int(random.integers(40))
        xs.append({f"w{word}": 1.0, f"n{random.integers(3000)}": 1.0})
        ys.append([int(labels[word])] if is_tagger else int(labels[word]))
    model = (PairwiseMultiLabelClassifier if is_tagger else PairwiseClassifier)(precision=0.9)
    ask = model.predict_tags_one if is_tagger else model.predict_one
    hits = given_right(delayed(model, ask, xs, ys, 400)[2000:], ys[2000:])
    assert np.mean(hits) > 0.88
    assert len(hits) > 4000


@pytest.mark.parametrize("is_served", [False, True])
def test_a_precision_holds_after_grouped_rows(is_served):
    xs, ys = table(4000, labels=3, features=3, seed=2)
    model = PairwiseClassifier(precision=0.95)
    (progressive if is_served else train)(model, *disturbances.grouped(xs[:3000], ys[:3000]))
    hits = given_right(model.predict_many(xs[3000:]), ys[3000:])
    assert len(hits) > 50
    assert np.mean(hits) > 0.93 > top_right(model, xs[3000:], ys[3000:])
