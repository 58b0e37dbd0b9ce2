import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseClassifier
from tests.support import scaled, texts, train


def trained_on(values, **features):
    xs = [{} if isinstance(value, str) else {"a": value} for value in values]
    return train(PairwiseClassifier(features=Features(**features)), xs, [0] * len(xs))


def z_score(value, history):
    return (value - np.mean(history)) / np.std(history) * (len(history) / (len(history) + 3)) ** 0.5


@given(st.integers(0, 2**32), st.sampled_from([1e-9, 1, 1e12]), st.sampled_from([0, 1e6]))
def test_dense_features_are_standardised(seed, scale, offset):
    noise = np.random.default_rng(seed).uniform(-0.2, 0.2, size=100)
    values = scale * (offset + np.tile([-1, 1], 50) + noise)
    found = scaled(trained_on(values.tolist()), {"a": values[7]})["a"]
    # With an offset, the first rows are rounded coarsely, until the column has its origin.
    assert found == pytest.approx(z_score(values[7], values), rel=0.03 if offset else 1e-4)


def test_earlier_and_absent_rows_count_as_zeros_unless_declared_unknown():
    values = ["absent", "absent", 2.0, 4.0, None, "absent", 3.0]
    damping = (7 / 10) ** 0.5
    zeros = [0, 0, 2, 4, 0, 3]
    model = trained_on(values)
    assert scaled(model, {})["a"] == pytest.approx(-np.mean(zeros) / np.std(zeros) * damping)
    assert scaled(model, {"a": None})["a"] == 0
    model = trained_on(values, absent="unknown")
    assert scaled(model, {"a": 4})["a"] == pytest.approx(1 / np.std([2, 4, 3]) * damping)
    assert scaled(model, {})["a"] == 0


@pytest.mark.parametrize("place", [0, 1, 2, 5, 300])
@pytest.mark.parametrize("wild", [1e3, -1e9, 1.7e308])
def test_a_wild_value_leaves_the_scale_alone(place, wild):
    values = np.random.default_rng(0).normal(size=600)
    values[place] = wild
    assert scaled(trained_on(values.tolist()), {"a": 1.0})["a"] == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize(("offset", "factor"), [(1e6, 1), (0, 1e6), (0, 1e-6)])
def test_a_lasting_shift_is_followed(offset, factor):
    values = np.random.default_rng(0).normal(size=6000)
    values[5000:] = offset + factor * values[5000:]
    found = scaled(trained_on(values.tolist()), {"a": offset + factor})["a"]
    assert found == pytest.approx(1, rel=0.2)


def test_an_unknown_category_adds_nothing():
    model = train(PairwiseClassifier(), [{"colour": c} for c in "rgbrr"], "abaaa")
    assert set(scaled(model, {"colour": None}).values()) == {0}


@given(st.integers(1, 500), st.randoms())
def test_words_have_unit_length_in_any_order(count, random):
    xs, ys = texts(rows=300)
    model = PairwiseClassifier()
    model.learn_many(xs, ys)
    known = model._engine.model.encoder.names()
    x = {word: random.uniform(1, 2) for word in random.sample(known, count)}
    length = np.linalg.norm(list(x.values()))
    assert scaled(model, x) == pytest.approx({word: value / length for word, value in x.items()})


def test_scaling_can_be_turned_off():
    assert scaled(trained_on([1.0, 5.0], scale=False), {"a": 1234.0}) == {"a": 1234}
