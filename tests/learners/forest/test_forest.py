import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpc_stream import (
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    learners,
)
from lpc_stream.learners.forest.rows import Rows
from lpc_stream.learners.forest.splitter import _steps_to_difference
from tests.support import FOREST, accuracy, call, checkerboard, snapshot, table, texts, train

pytestmark = pytest.mark.xdist_group("trees")


def forest_of(model):
    return model._engine.model.state.member0


def value(rows, row, feature):
    if feature >= 0:
        return rows.values[row, feature]
    size = rows.sparse_sizes[row]
    return dict(zip(rows.slots[row, :size], rows.amounts[row], strict=False)).get(~feature, 0)


def path(trees, tree, rows, row):
    nodes = [0]
    while (node := trees.nodes[tree, nodes[-1]])[1]:
        nodes.append(node[1] + (value(rows, row, node[0]) > trees.cuts[tree, nodes[-1]]))
    return nodes


def listed(trees, tree, node, most=math.inf):
    _, _, row, count = trees.nodes[tree, node]
    found = []
    for _ in range(min(count, most)):
        found.append(row)
        row = trees.links[tree, row]
    return found


def targets(rows, labels):
    matrix = np.zeros((rows.size, labels))
    for own, (_, size, *entries) in zip(matrix, rows.targets, strict=False):
        for label, share in zip(entries[: 2 * int(size) : 2], entries[1::2], strict=False):
            own[int(label)] = share
    return matrix, rows.targets[: rows.size, 0]


@pytest.mark.filterwarnings("ignore:.*never absent")
@settings(max_examples=20)
@given(st.integers(0, 2**32), st.sampled_from([table, texts]), st.integers(2, 400))
def test_trees_list_the_rows_that_reach_them_and_scores_are_their_means(seed, stream, size):
    xs, ys = stream(size + 1, seed=seed)
    random, model = np.random.default_rng(seed), PairwiseClassifier(FOREST)
    # Rounded, so that some rows are the same but for their labels.
    xs = [
        {k: round(v / 3) if random.random() < 0.98 else None for k, v in x.items()} | {"w": 1}
        if stream is table
        else x
        for x in xs
    ]
    model.learn_many(xs[1:], ys[1:], random.choice([0.5, 1, 3] if seed % 2 else [1], size))
    model.predict_one(xs[0])
    forest = forest_of(model)
    trees, rows = forest.trees, forest.trees.rows
    shares, weights = targets(rows, forest.labels + 1)
    near, wide = np.zeros((2, rows.size))
    for tree in range(3):
        marks = rows.marked_at[: rows.size]
        held = np.flatnonzero((marks == 0) | (marks > forest.grown_at[tree]))
        paths = {row: path(trees, tree, rows, row) for row in held}
        for node in set(itertools.chain(*paths.values())):
            reaching, found = {row for row in held if node in paths[row]}, listed(trees, tree, node)
            is_whole = len(reaching) <= 40 or not trees.nodes[tree, node, 1]
            assert sorted(found) == sorted(reaching) if is_whole else set(found) <= reaching

        *above, leaf = nodes = path(trees, tree, forest.query, 0)
        small = next((node for node in above if trees.nodes[tree, node, 3] < 40), leaf)
        neighbours = listed(trees, tree, small, 40)
        neighbours += listed(trees, tree, small ^ 1, 40 - len(neighbours))
        own = listed(trees, tree, nodes[-1], 12)
        near[own] += weights[own] / len(own)
        wide[neighbours] += weights[neighbours]
    for found, counted in zip(forest.shares, (near, wide), strict=True):
        np.testing.assert_allclose(
            found[: forest.labels + 1], counted @ shares / counted.sum(), atol=1e-6
        )


def _judge(trees):
    sample = trees.listed[: trees.rows.size]
    trees.splitter.gather(trees.rows, sample)
    trees.splitter.propose(trees.rows, sample)
    trees.splitter.score_cuts(trees.rows, sample)


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.sampled_from([table, texts]))
def test_cuts_part_the_rows_and_are_judged_by_the_squares_that_they_explain(seed, stream):
    model = PairwiseClassifier(FOREST)
    model.learn_many(*stream(60, seed=seed), np.random.default_rng(seed).choice([0.1, 1, 3], 60))
    trees = forest_of(model).trees
    trees.listed[:60], splitter = range(60), trees.splitter
    call(_judge, trees)
    shares, weights = targets(trees.rows, len(model.labels))
    for feature, cut, found in zip(
        splitter.features, splitter.cuts, splitter.purities, strict=True
    ):
        sides = np.array([value(trees.rows, row, feature) > cut for row in range(60)])
        assert 0 < sides.sum() < 60
        expected = sum(((weights * s) @ shares) ** 2 / (weights @ s) for s in (sides, ~sides))
        assert found == pytest.approx(expected.sum(), rel=1e-4)


@given(st.integers(1, 40), st.sets(st.integers(-6, 39), max_size=3), st.integers(0, 99))
def test_the_search_for_a_difference_goes_once_round_all_features(dense, differing, start):
    rows = Rows(2, dense)
    rows.values[:], rows.sparse_sizes[:], rows.amounts[:] = np.arange(dense), 4, 1
    rows.slots[:, :4] = [0, 1, 2, 3], [2, 3, 4, 5]
    # Each row has two sparse features that the other lacks. At zero they make no difference.
    rows.amounts[0, :2] = rows.amounts[1, 2:] = 0
    for feature in differing:
        if 0 <= feature < dense:
            rows.values[1, feature] = -1
        elif feature < 0:
            rows.amounts[(0, ~feature) if ~feature < 4 else (1, ~feature - 2)] = 2
    features = [*range(dense), *~rows.slots[0, :4], *~rows.slots[1, :4]]
    differs = [value(rows, 0, feature) != value(rows, 1, feature) for feature in features]
    count, start = len(features), start % len(features)
    steps = (step for step in range(1, count) if differs[(start + step) % count])
    assert call(_steps_to_difference, rows, 0, 1, start) == next(steps, count)
    assert call(Rows.have_same_values, rows, 0, 1) == (not any(differs))


def test_it_learns_what_no_line_can():
    X, y = checkerboard(3000)
    answers = PairwiseClassifier(learners.Forest()).predict_learn_many(X, y)
    assert np.mean(answers[2000:] == y[2000:]) > 0.93


def test_it_learns_from_categories_and_from_whether_a_value_is_known():
    random = np.random.default_rng(0)
    colours, is_known = random.choice(["red", "green"], 600), random.random(600) < 0.5
    xs = [
        {"c": c, "v": random.normal() if k else None}
        for c, k in zip(colours.tolist(), is_known, strict=True)
    ]
    ys = ((colours == "red") ^ is_known).tolist()
    assert accuracy(PairwiseClassifier(learners.Forest()), xs, ys) > 0.95


@pytest.mark.slow
def test_it_learns_tags_and_rankings():
    X, y = checkerboard(2000)
    Y = np.column_stack([y == 1, np.abs(X[:, 0] - 2) < 1])
    tagger, ranker = (
        PairwiseMultiLabelClassifier(FOREST.clone({"budget": 9999})),
        PairwiseLabelRanker(learners.Forest()),
    )
    tagger.learn_many(X[:1500], Y[:1500])
    assert np.mean(tagger.predict_many(X[1500:]) == Y[1500:, tagger.labels]) > 0.87
    orders = [["a", "b", "c"] if each else ["c", "a", "b"] for each in y]
    ranker.learn_many(X[:1500], orders[:1500])
    answers = ranker.predict_many(X[1500:])
    assert np.mean([list(a) == b for a, b in zip(answers, orders[1500:], strict=True)]) > 0.85


def test_an_endless_stream_fills_the_budget_and_keeps_a_rare_labels_rows():
    X, y = checkerboard(20_000)
    X[:5], y[:5] = 9, 2
    model = PairwiseClassifier(learners.Forest(budget=500))
    model.learn_many(X[:10_000], y[:10_000])
    model.learn_many(X[10_000:], 1 - y[10_000:])
    assert len(forest_of(model).trees.rows.values) == 500
    assert model.predict_one(np.array([9.0, 9.0])) == 2
    X, y = checkerboard(500, seed=1)
    assert np.mean(model.predict_many(X) == 1 - y) > 0.8


def test_the_seed_decides_the_trees():
    first, again, other = (
        snapshot(train(PairwiseClassifier(FOREST.clone({"seed": seed})), *table()))["model"][
            "tables"
        ]
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_at_the_ceiling_it_keeps_fewer_rows_and_resumes_exactly():
    xs, ys = texts(3000, vocabulary=10**5)
    whole = PairwiseClassifier(learners.Forest(), max_memory=500_000)
    with pytest.warns(UserWarning, match="max_memory"):
        train(whole, xs[:1500], ys[:1500])
    resumed = pickle.loads(pickle.dumps(whole))
    with pytest.warns(UserWarning, match="max_memory"):
        resumed.learn_many(xs[1500:], ys[1500:])
    assert snapshot(train(whole, xs[1500:], ys[1500:])) == snapshot(resumed)
    assert whole._engine.model.encoder.size < len({word for x in xs for word in x})
    assert np.mean(whole.predict_many(xs[-200:]) == ys[-200:]) > 0.7


@pytest.mark.parametrize(
    ("name", "index", "wrong"),
    [
        ("nodes", (0, 0, 0), 99),
        ("nodes", (0, 0, 0), -1),
        ("nodes", (0, 0, 1), 10**6),
        ("nodes", (0, 5, 1), 2),
        ("nodes", (0, 0, 2), -1),
        ("nodes", (0, 0, 3), 10**6),
        ("links", (0, 0), 120),
        ("used", 0, 10**6),
        ("row_sparse_sizes", 0, 1),
        ("row_targets", (0, 1), 31),
        ("row_targets", (0, 2), 6),
    ],
)
def test_a_stored_index_out_of_range_is_refused(name, index, wrong):
    state = train(PairwiseClassifier(FOREST), *table()).__getstate__()
    state["model"]["tables"][f"member0.{name}"][index] = wrong
    with pytest.raises(ValueError, match=f"{name} has an index out of range"):
        PairwiseClassifier.__new__(PairwiseClassifier).__setstate__(state)
