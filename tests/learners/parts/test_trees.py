"""The trees' kernels, against the same steps on Python's lists."""

import collections
import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from lpc_stream import PairwiseClassifier, PairwiseLabelRanker
from lpc_stream.compiled.lanes import store
from lpc_stream.learners.parts.trees import TREES, _near
from tests.support import call, train


def rows(count, labels, seed):
    """The label depends on a category and a number together. A tenth of the numbers are unknown."""
    random = np.random.default_rng(seed)
    X, kinds = random.integers(40, size=(count, 3)) / 4, random.integers(3, size=count)
    ys = (X[:, 0].astype(int) + kinds + (random.random(count) < 0.1)) % labels
    X[random.random(X.shape) < 0.1] = np.nan
    xs = [dict(enumerate(x)) | {"kind": "abc"[k]} for x, k in zip(X.tolist(), kinds, strict=True)]
    return xs, ys.tolist()


def is_above(value, threshold):
    return value > threshold if value == value else False


def descend(nodes, node, values):
    column, threshold, child, _ = nodes[node]
    if child == node:
        return node
    return descend(nodes, child + is_above(values[column], threshold.view(np.float32)), values)


def noted(notes, place):
    """Of the examples that a candidate has seen: each one's label, and its side."""
    return [(note >> 16, note >> place & 1) for note in notes.tolist() if note >> 8 + place & 1]


def gini_gain(examples):
    def impurity(labels):
        return len(labels) - sum(n * n / len(labels) for n in collections.Counter(labels).values())

    sides = [[label for label, own in examples if own == side] for side in (0, 1)]
    return impurity(sides[0] + sides[1]) - sum(map(impurity, sides))


def _gains(trees):
    store(trees.merits, (0, 0), trees.gini_gains(0)[0])


@given(st.lists(st.tuples(*[st.integers(0, n) for n in (4, 255, 255)]), min_size=16, max_size=16))
def test_each_candidates_gain_is_the_fall_in_gini_impurity(notes):
    trees = train(PairwiseClassifier(), *rows(5, 5, 0))._engine.model.state.shared.trees
    trees.notes[0] = [label << 16 | tried << 8 | above & tried for label, tried, above in notes]
    call(_gains, trees)
    expected = [gini_gain(noted(trees.notes[0], place)) for place in range(8)]
    np.testing.assert_allclose(trees.merits[0], expected, atol=1e-4)
    assert not trees.tallies.any()


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.sampled_from([2, 3, 10]))
def test_a_row_is_scored_learned_and_noted_as_the_slow_way_does(seed, labels):
    xs, ys = rows(460, labels, seed)
    model, splits = train(PairwiseClassifier(), xs[:400], ys[:400]), 0
    inner = model._engine.model
    for x, y in zip(xs[400:], ys[400:], strict=True):
        model.predict_one(x)
        shared, values = inner.state.shared, model._engine.workspace.row.raw_dense.copy()
        before, label = copy.deepcopy(shared.trees.tables()), inner.labels.indices[y]
        nodes = [descend(before["nodes"], tree, values) for tree in range(TREES)]
        leaves = before["nodes"][nodes, 3]
        shares, weights = before["leaves"][leaves, :, :labels].transpose(1, 0, 2)
        odds = (shares.mean(axis=0) + 0.01) * np.exp(weights.sum(axis=0))
        np.testing.assert_allclose(shared.chances[:labels], odds / odds.sum(), rtol=1e-3)

        # It is in no run, and so is not passed over.
        shared.counters[-1] = 0
        model.learn_one(x, y)
        chances, truth = odds / odds.sum(), np.arange(labels) == label
        (masses, variances), trees = before["certainty"][leaves].T, shared.trees
        step = (truth - chances) / (1 + variances.sum() * chances * (1 - chances))
        shares += (truth - shares) / (masses[:, None] + 1)
        weights += np.outer(variances, step)
        for tree, (node, leaf) in enumerate(zip(nodes, leaves, strict=True)):
            age, notes = int(before["ages"][leaf]), before["notes"][leaf]
            if trees.nodes[node, 2] != node:
                splits += 1
                assert (age + 1) % 8 == 0
                old = np.delete(notes, age % 16)
                check_split(trees, node, values, (label, old), shares[tree], weights[tree])
                continue
            found = trees.leaves[leaf, :, :labels]
            np.testing.assert_allclose(found, [shares[tree], weights[tree]], atol=1e-4)
            for place in np.flatnonzero(trees.candidates[leaf]).tolist():
                side = is_above(
                    values[trees.candidates[leaf, place]], trees.thresholds[leaf, place]
                )
                assert noted(trees.notes[leaf, [age % 16]], place) == [(label, side)]
    assert splits


def check_split(trees, node, values, examples, shares, weights):
    """Some candidate of enough gain has shared the examples out between the children."""
    (label, notes), (column, threshold, child, _) = examples, trees.nodes[node]
    latest = (label, int(is_above(values[column], threshold.view(np.float32))))
    leaves, found = trees.nodes[[child, child + 1], 3], []
    for side, leaf in enumerate(leaves):
        counts = trees.leaves[leaf, 0, : len(shares)] * trees.certainty[leaf, 0] - shares
        np.testing.assert_allclose(counts, counts.round(), atol=1e-3)
        np.testing.assert_allclose(trees.leaves[leaf, 1, : len(shares)], weights, atol=1e-4)
        found += [(each, side) for each, n in enumerate(counts.round()) for _ in range(int(n))]
    assert sorted(found) in [sorted([*noted(notes, place), latest]) for place in range(8)]
    assert gini_gain(found) > 0.59


@given(st.floats(1e-6, 1e6), st.sampled_from([-1, 1]), st.floats(1e-3, 1e3), st.integers(0, 1))
def test_a_threshold_is_a_round_number_on_the_wanted_side(size, sign, deviation, side):
    threshold, scale = call(_near, sign * size, 1 / deviation, side), min(size, deviation)
    assert (threshold > sign * size) == side
    assert abs(threshold - sign * size) < scale / 3
    assert (threshold / 2.0 ** np.floor(np.log2(scale / 32))).is_integer()


@pytest.mark.parametrize("value", [0.0, 5e-324, 1e300, -1e300, np.nan])
def test_any_value_gives_a_threshold_that_fits_its_table(value):
    assert abs(call(_near, value, 1.0, 1)) < np.finfo(np.float32).max


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.sampled_from([4, 10]))
def test_a_ranking_teaches_each_label_the_share_of_comparisons_that_it_wins(seed, labels):
    random, (xs, _) = np.random.default_rng(seed), rows(330, labels, seed)
    ys = [random.permutation(labels).tolist() for _ in xs]
    model = train(PairwiseLabelRanker(), xs[:300], ys[:300])
    inner = model._engine.model
    for x, (*y, absent) in zip(xs[300:], ys[300:], strict=True):
        model.predict_one(x)
        shared, order = inner.state.correction.shared, [inner.labels.indices[each] for each in y]
        trees, leaves = shared.trees, shared.trees.reached[1].copy()
        before = copy.deepcopy(trees.tables())
        shares, weights = before["leaves"][leaves, :, :labels].transpose(1, 0, 2)
        mean = shares.mean(axis=0)
        chances = expit(np.log((mean + 0.01) / (1.01 - mean)) + weights.sum(axis=0))
        np.testing.assert_allclose(shared.chances[:labels], chances, atol=2e-3)

        inner.task.correction.counts[2] = inner.task.correction.surprise[0] = 0
        model.learn_one(x, y)
        truth = np.empty(labels)
        truth[order] = np.linspace(1, 0, len(order))
        truth[inner.labels.indices[absent]] = mean[inner.labels.indices[absent]]
        masses, variances = before["certainty"][leaves].T
        step = (truth - chances) / (1 + variances.sum() * chances * (1 - chances))
        shares += (truth - shares) / (masses[:, None] + 1)
        weights += np.outer(variances, step)
        found = trees.leaves[leaves, :, :labels].transpose(1, 0, 2)
        np.testing.assert_allclose(found, [shares, weights], atol=1e-3)
        assert set(trees.noted.tolist()) == set(order[: (labels - 1) // 2])
