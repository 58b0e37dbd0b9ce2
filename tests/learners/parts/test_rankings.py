"""What the trees do for a label ranker, and how it copes with runs of one first label."""

import pickle

import numpy as np
import pytest

from lpc_stream import PairwiseLabelRanker, TopK
from tests.support import learned, train


def crossed(rows):
    """Whether two columns agree turns the ranking round. Neither says anything alone."""
    X = np.random.default_rng(0).uniform(-1, 1, (rows, 3))
    return [dict(enumerate(x)) for x in X.tolist()], [
        list("abcd" if x[0] * x[1] > 0 else "dcba") for x in X
    ]


def by_distance(rows, labels=6, features=4):
    """The labels are ranked by how near the row is to each one's centre."""
    random = np.random.default_rng(0)
    X, centres = random.normal(size=(rows, features)), random.normal(size=(labels, features))
    distances = ((X[:, None] - centres) ** 2).sum(axis=2)
    return [dict(enumerate(x)) for x in X.tolist()], distances.argsort(axis=1).tolist()


def trees_of(model):
    return model._engine.model.state.correction.shared.trees


def partial(ranking, n):
    return ranking[: n % 4] + ranking[n % 4 + 1 :]


@pytest.mark.parametrize("shown", [lambda y, _: y, partial, lambda y, _: TopK(y[:2])])
def test_an_interaction_is_learned(shown):
    xs, ys = crossed(2300)
    model = train(PairwiseLabelRanker(), xs[:2000], list(map(shown, ys, range(2000))))
    firsts = [model.predict_one(x)[0] == y[0] for x, y in zip(xs[2000:], ys[2000:], strict=True)]
    assert np.mean(firsts) > 0.85


def test_duels_and_rankings_without_features_grow_no_trees():
    xs, ys = by_distance(300)
    assert len(trees_of(train(PairwiseLabelRanker(), xs, ys)).leaves)
    assert not len(trees_of(train(PairwiseLabelRanker(), xs, [y[:2] for y in ys])).leaves)
    assert not len(trees_of(train(PairwiseLabelRanker(), [{}] * 300, ys)).leaves)


def test_threads_and_resuming_grow_the_same_trees():
    xs, ys = by_distance(900, labels=11)
    ys = [[label for label in y if label < 4 + n // 100] for n, y in enumerate(ys)]
    whole, threaded = train(PairwiseLabelRanker(), xs, ys), PairwiseLabelRanker()
    threaded.learn_many(xs, ys, n_jobs=3)
    resumed = pickle.loads(pickle.dumps(train(PairwiseLabelRanker(), xs[:300], ys[:300])))
    assert learned(threaded) == learned(whole) == learned(train(resumed, xs[300:], ys[300:]))


def test_rows_sorted_by_their_first_label_leave_the_pairs_their_trust():
    xs, ys = by_distance(1500)
    order = sorted(range(1200), key=lambda n: ys[n][0])
    model = train(PairwiseLabelRanker(), [xs[n] for n in order], [ys[n] for n in order])
    assert model._engine.model.state.trusts[:15].min() > 0.8
    firsts = [model.predict_one(x)[0] == y[0] for x, y in zip(xs[1200:], ys[1200:], strict=True)]
    assert np.mean(firsts) > 0.85


def test_a_label_that_always_comes_first_does_not_hold_back_the_other_places():
    xs, ys = by_distance(2300)
    model = train(PairwiseLabelRanker(), xs[:2000], [[9, *y] for y in ys[:2000]])
    seconds = [model.predict_one(x)[1] == y[0] for x, y in zip(xs[2000:], ys[2000:], strict=True)]
    assert np.mean(seconds) > 0.85
