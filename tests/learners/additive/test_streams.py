"""The defaults on streams that bend, change, stick or come sorted."""

import pickle

import numpy as np
import pytest

from benchmarks.data import datasets
from lpc_stream import (
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    learners,
)
from tests.support import as_matrix, needs_data, snapshot, table, texts


def bent(rows, columns=2, seed=0):
    X = np.random.default_rng(seed).uniform(-3, 3, size=(rows, columns))
    return X, (np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 3 > 1).astype(int)


def test_curves_are_learned():
    streams = [bent(3000, seed=seed) for seed in range(4)]
    hits = [(PairwiseClassifier().predict_learn_many(X, y) == y)[1000:] for X, y in streams]
    assert np.mean(hits) > 0.955


def test_a_ranker_learns_curves():
    X, y = bent(2000)
    rankings = [[each, 1 - each, 2] for each in y.tolist()]
    found = PairwiseLabelRanker().predict_learn_many(X, rankings)
    assert np.mean([a == b for a, b in zip(found, rankings, strict=True)][1000:]) > 0.94


def test_curves_follow_values_that_leave_their_range():
    X, y = bent(6000)
    X[3000:] += 40
    assert (PairwiseClassifier().predict_learn_many(X, y) == y)[5000:].mean() > 0.85


@pytest.mark.parametrize("stream", [table, texts])
@pytest.mark.parametrize("estimator", [PairwiseClassifier, PairwiseMultiLabelClassifier])
def test_two_labels_that_swap_are_soon_learned_anew(stream, estimator):
    xs, ys = stream(6000)
    ys[5000:] = [{0: 1, 1: 0}.get(y, y) for y in ys[5000:]]
    is_tagger = estimator is PairwiseMultiLabelClassifier

    def recall(start):
        model, hits = estimator(), []
        for x, y in zip(xs[start:], ys[start:], strict=True):
            hits += [model.rank_one(x, top=1) == [y]] * (y < 2)
            model.learn_one(x, [y] if is_tagger else y)
        return np.mean(hits[-300:])

    assert recall(0) > 0.92 * recall(5000) > 0.75


def test_sorted_rows_teach_nearly_as_much_as_shuffled_ones_and_a_blend_no_less():
    xs, ys = table(5000, labels=8)
    X, y = as_matrix(xs), np.array(ys)

    def tested(learner, order):
        model = PairwiseClassifier(learner)
        model.learn_many(X[order], y[order])
        return (model.predict_many(X[4000:]) == y[4000:]).mean()

    by_class = np.argsort(y[:4000], kind="stable")
    found = tested(None, by_class)
    # Sorted pairs learn by least squares and without curves, and so end 0.041 behind here.
    assert tested(learners.Blend(), by_class) >= found > tested(None, np.arange(4000)) - 0.05


@needs_data
@pytest.mark.parametrize(
    ("name", "least"),
    [("pendigits", 0.94), ("letter", 0.79), ("segment", 0.92), ("satimage", 0.85)],
)
def test_sorted_tables(name, least):
    X, y = datasets.classification(name)
    order, model = np.argsort(y[: (rows := len(y) * 4 // 5)], kind="stable"), PairwiseClassifier()
    model.learn_many(X[order], y[order])
    assert (model.predict_many(X[rows:]) == y[rows:]).mean() > least


def test_a_stuck_feed_does_little_harm():
    xs, ys = table(3000)
    X, y, model = as_matrix(xs), np.array(ys), PairwiseClassifier()
    model.learn_many(X[:2000], y[:2000])
    before = (model.predict_many(X[2000:]) == y[2000:]).mean()
    model.learn_many(X[[0] * 20_000], y[[0] * 20_000])
    assert (model.predict_many(X[2000:]) == y[2000:]).mean() > before - 0.02


@pytest.mark.parametrize("width", [3, 110])
def test_threads_and_a_pickle_follow_the_same_frame_and_knots(width):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(4000, width)), random.integers(4, size=4000)
    X[:, 0] += y + np.arange(4000) ** 2 / 1e5
    X[2000:, 1] *= 1e4
    whole, resumed = PairwiseClassifier(), PairwiseClassifier()
    whole.learn_many(X, y)
    resumed.learn_many(X[:1001], y[:1001])
    resumed = pickle.loads(pickle.dumps(resumed))
    resumed.learn_many(X[1001:], y[1001:], n_jobs=3)
    assert snapshot(resumed) == snapshot(whole)
