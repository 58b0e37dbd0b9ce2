import math
import pickle

import numpy as np
import pytest

from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier, learners
from tests.support import accuracy, as_matrix, snapshot, table, train


def with_gaps(filler, rows=2000):
    xs, ys = table(rows)
    is_gap = np.random.default_rng(1).random((rows, 6)) < 0.05
    return [{k: filler if is_gap[n, k] else v for k, v in x.items()} for n, x in enumerate(xs)], ys


@pytest.mark.parametrize("sentinel", [-999_999, 9999.0, -999.9, 1e9, -32_768])
def test_a_sentinel_does_as_well_as_nan(sentinel):
    found = accuracy(PairwiseClassifier(), *with_gaps(sentinel))
    assert found > 0.97 * accuracy(PairwiseClassifier(), *with_gaps(math.nan))


@pytest.mark.parametrize(
    "learner", [None, learners.AROW("auto"), learners.Forest(trees=3)], ids=str
)
@pytest.mark.parametrize("values", [(4.99, 9.99, 99.99), (200, 201, 404)])
def test_a_real_far_value_is_learned(learner, values):
    ys = np.random.default_rng(0).choice(values, 1500).tolist()
    assert accuracy(PairwiseClassifier(learner), [{"v": y} for y in ys], ys) > 0.97


def test_a_far_element_of_a_vector_is_a_tags_evidence_in_a_batch_and_in_threads():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    X[(is_far := random.random(3000) < 0.2), 1] = 9999
    xs, ys = [{"v": x} for x in X], [["far"] if each else ["near"] for each in is_far]
    model, threaded = train(PairwiseMultiLabelClassifier(), xs, ys), PairwiseMultiLabelClassifier()
    threaded.learn_many(xs, ys, n_jobs=2)
    assert snapshot(threaded) == snapshot(model)
    [found] = pickle.loads(pickle.dumps(model)).explain_one({"v": [0.0, 9999.0, 0.0]})
    assert (found["winner"], next(iter(found["features"]))) == ("far", "v[1]: its far value")


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.lognormal(3, 3, 3000).round(),
        lambda random: random.choice([0, 1000.0], 3000, p=[0.97, 0.03]),
        lambda random: random.choice([1, 10, 100, 1000, 10_000.0], 3000),
        lambda random: np.minimum(random.exponential(300, 3000).round(), 999),
        lambda random: random.integers(100, size=3000).astype(float),
        lambda random: random.normal(size=3000) + 1e6 * (random.random(3000) < 0.01),
    ],
    ids=["heavy tail", "two values", "powers of ten", "capped", "percentages", "rounded alike"],
)
def test_honest_columns_have_none(draw):
    xs, ys = table(3000)
    column = draw(np.random.default_rng(0)).tolist()
    model = train(PairwiseClassifier(), [x | {"c": c} for x, c in zip(xs, column, strict=True)], ys)
    assert np.isinf(model.__getstate__()["model"]["encoder"]["tables"]["sentinels.codes"]).all()


@pytest.mark.parametrize("stop", [10, 600])
def test_a_batch_and_a_pickle_find_the_same_sentinels(stop):
    xs, ys = with_gaps(-999_999.0, 1000)
    resumed = pickle.loads(pickle.dumps(train(PairwiseClassifier(), xs[:stop], ys[:stop])))
    resumed.learn_many(as_matrix(xs[stop:]), ys[stop:])
    whole = train(PairwiseClassifier(), xs, ys)
    assert snapshot(resumed) == snapshot(whole)
    assert "2: its far value" in whole.explain_one(xs[0] | {2: -999_999.0})["features"]
