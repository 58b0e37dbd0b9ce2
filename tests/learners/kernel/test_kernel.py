import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier, learners
from lpc_stream.engine import growth
from tests.support import accuracy, table, texts, train


class Twin:
    """Two labels, from the formulas. A row is the constant 1, then the features."""

    def __init__(self, size, rate):
        self.stored, self.linear, self.rate = [], np.zeros(size), rate
        self.near = self.length = self.seen = self.clock = 0

    def margin(self, x):
        length = max(self.length, 1e-30)
        gamma = np.clip(0.6 / np.exp(self.near), 1 / length, 8 / length)
        margin = self.linear @ x
        for z, coefficient, birth in self.stored:
            if (exponent := gamma * np.sum((x - z) ** 2)) < 7:
                margin += coefficient * np.exp(-exponent - self.rate * (self.clock - birth))
        return margin

    def learn(self, x, sign, is_stored):
        margin = sign * self.margin(x)
        self.clock += 1
        self.length += (x @ x - self.length) / self.clock
        if self.stored:
            self.seen += 0.2
            nearest = min(np.sum((x - z) ** 2) for z, _, _ in self.stored)
            self.near += (np.log(nearest) - self.near) / (0.8 + self.seen)
        share = 0.02 / self.length
        step = sign * min((1 - margin) / (1 + share * x @ x), 1) * (margin < 0.7)
        self.linear += share * step * x
        if is_stored:
            self.stored.append((x, step, self.clock))


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(1, 12), st.sampled_from([None, 0.05]))
def test_margins_match_a_twin(seed, features, rate):
    random = np.random.default_rng(seed)
    model = PairwiseClassifier(
        learners.KernelPerceptron(forgetting=rate), features=Features(scale=False)
    )
    twin = Twin(features + 1, rate or 0)
    growth.add_labels(model._engine.model, [0, 1])
    model._engine.model.warm_up, state = None, model._engine.model.state
    for _ in range(70):
        x, y = random.normal(size=features), int(random.integers(2))
        [(a, _, p)] = model.trace_one(dict(enumerate(x)))
        margin = np.log(p / (1 - p)) / state.slopes[0] * (1 - 2 * a)
        assert margin == pytest.approx(twin.margin(np.append(1, x)), abs=2e-3)
        before = state.store.examples.size
        model.learn_one(dict(enumerate(x)), y)
        # An example may be stored for the spare's sake alone.
        twin.learn(np.append(1, x), 1 - 2 * y, state.store.examples.size > before)


def rings(rows=1500):
    X = np.random.default_rng(0).normal(size=(rows, 2))
    return [dict(enumerate(row)) for row in (X * [1, 1e6]).tolist()], np.digitize(
        np.hypot(*X.T), [0.9, 1.5]
    ).tolist()


def test_it_learns_rings_at_any_scale_within_its_budget():
    model = PairwiseClassifier(learners.KernelPerceptron(budget=300))
    assert (
        accuracy(model, *rings())
        > 0.8
        > 0.5
        > accuracy(PairwiseClassifier(learners.AROW()), *rings())
    )
    assert 200 < model._engine.model.state.store.examples.size <= 300


@pytest.mark.slow
def test_it_learns_text_and_tags():
    assert accuracy(PairwiseClassifier(learners.KernelPerceptron()), *texts(rows=1000)) > 0.75
    xs, ys = rings()
    tagger = train(
        PairwiseMultiLabelClassifier(learners.KernelPerceptron()),
        xs,
        [{f"r{y}", f"half {y > 0}"} for y in ys],
    )
    assert (
        np.mean([f"r{y}" in tagger.predict_tags_one(x) for x, y in zip(xs, ys, strict=True)]) > 0.8
    )


def test_forgetting_that_tunes_itself_follows_a_change():
    xs, ys = table(rows=6000, labels=2)
    ys = [y ^ (n // 150 % 2) for n, y in enumerate(ys)]
    steady, tuned = (
        PairwiseClassifier(learners.KernelPerceptron(forgetting=f)) for f in (None, "auto")
    )
    assert accuracy(tuned, xs, ys) > accuracy(steady, xs, ys) + 0.05


def test_the_store_stays_under_the_ceiling():
    xs, ys = table(rows=6000, labels=8, features=2)
    model = PairwiseClassifier(learners.KernelPerceptron(), max_memory=400_000)
    with pytest.warns(UserWarning, match="forgets its oldest examples"):
        train(model, xs, ys)
    store = model._engine.model.state.store
    assert store.blocks.nbytes + store.coefficients.nbytes < 400_000 / 2
