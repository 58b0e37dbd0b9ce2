import functools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseClassifier
from tests.support import accuracy, allows_vanishing, every_model, questions, table, texts, train

pytestmark = allows_vanishing

NUISANCES = {
    "constant": lambda n, random: 1e12,
    "counter": lambda n, random: n,
    "timestamp": lambda n, random: 1.7e9 + 60 * n,
    "tiny": lambda n, random: 1e-9 * random.normal(),
    "huge": lambda n, random: 1e12 * random.normal(),
    "heavy-tailed": lambda n, random: math.exp(4 * random.normal()),
    "often unknown": lambda n, random: random.random() * 1e6 if n % 2 else None,
    "often zero": lambda n, random: random.random() * 1e6 * (n % 3 == 0),
    "late": lambda n, random: (1.7e9 + n) * (n > 500),
}


@functools.cache
def clean(stream):
    xs, ys = stream(rows=4000, labels=12)
    return xs, ys, accuracy(PairwiseClassifier(), xs, ys)


@pytest.mark.parametrize("stream", [table, texts])
@pytest.mark.parametrize("nuisance", NUISANCES)
def test_an_irrelevant_number_costs_under_a_point(stream, nuisance):
    xs, ys, baseline = clean(stream)
    random = np.random.default_rng(0)
    dirty = [x | {"extra": NUISANCES[nuisance](n, random)} for n, x in enumerate(xs)]
    assert accuracy(PairwiseClassifier(), dirty, ys) > baseline - 0.01 > 0.7


@pytest.mark.parametrize("stream", [table, texts])
@pytest.mark.parametrize("place", [0, 1, 2, 10, 1000])
def test_one_wild_row_costs_under_a_point(stream, place):
    xs, ys, baseline = clean(stream)
    dirty = [dict.fromkeys(x, 1e9) if n == place else x for n, x in enumerate(xs)]
    assert accuracy(PairwiseClassifier(), dirty, ys) > baseline - 0.01


def test_the_scale_of_a_column_does_not_matter():
    xs, ys, baseline = clean(table)
    scales = np.logspace(-9, 12, 6)
    rescaled = [{name: value * scales[name] for name, value in x.items()} for x in xs]
    assert accuracy(PairwiseClassifier(), rescaled, ys) == pytest.approx(baseline, abs=0.006)


def test_a_relevant_number_beside_words_is_used():
    xs, _ = texts(rows=2000)
    prices = np.random.default_rng(0).normal(5e6, 10, size=2000).tolist()
    xs = [x | {"price": price} for x, price in zip(xs, prices, strict=True)]
    assert accuracy(PairwiseClassifier(), xs, [price > 5e6 for price in prices]) > 0.85


@pytest.mark.parametrize("stream", [table, texts])
def test_sorted_classes_are_all_learned(stream):
    xs, ys = stream(rows=3000)
    order = np.argsort(ys[:2500], kind="stable")
    model = train(PairwiseClassifier(), [xs[n] for n in order], [ys[n] for n in order])
    assert np.mean(model.predict_many(xs[2500:]) == ys[2500:]) > 0.7


def test_a_rare_class_is_learned_without_taking_over():
    xs, ys, baseline = clean(table)
    rare = dict.fromkeys(range(6), 9.0)
    xs, ys = list(xs), list(ys)
    xs[500::500], ys[500::500] = [rare] * 7, ["rare"] * 7
    model = PairwiseClassifier()
    assert accuracy(model, xs, ys) > baseline - 0.01
    assert model.predict_one(rare) == "rare"


values = st.floats(allow_infinity=False) | st.sampled_from([0.0, 1.0, None, "a", 1e12, 1e-9])
examples = st.tuples(
    st.dictionaries(st.integers(0, 40), values, max_size=5),
    st.integers(0, 3),
    st.sampled_from([5e-324, 1e-9, 1.0, 1e12]),
)


@every_model
@settings(max_examples=40)
@given(st.lists(examples, min_size=1, max_size=40), st.booleans(), st.booleans())
def test_no_finite_input_gives_nan(task, learner, stream, scale, after_text):
    model = task.estimator(learner, features=Features(scale=scale))
    if after_text:
        xs, ys = texts(rows=260, labels=4)
        model.learn_many(xs, task.targets(ys))
    xs, ys, weights = zip(*stream, strict=True)
    for x, y, w in zip(xs, task.targets(ys), weights, strict=True):
        model.learn_one(x, y, w=w)
        assert len(model.rank_one(x)) == len(model.labels)
        if "predict_proba" in questions(model):
            probabilities = model.predict_proba_many([x])
            assert ((probabilities >= 0) & (probabilities <= 1)).all()
    for name, values in model.__getstate__()["model"]["tables"].items():
        assert np.isfinite(values["values"] if isinstance(values, dict) else values).all(), name
