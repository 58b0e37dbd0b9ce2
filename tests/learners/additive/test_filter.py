"""The filter's kernels, against the same step with whole matrices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special
from scipy.linalg import block_diag

from lpc_stream import PairwiseClassifier, learners
from lpc_stream.compiled.tables import Shape
from lpc_stream.learners.additive.knots import CELLS, MOST_KNOTS, Knots
from lpc_stream.learners.additive.pairs import logistic_step
from tests.support import call, train, without_parts

VARIANTS = [
    learners.AdditiveLogistic(),
    learners.AdditiveLogistic("diagonal"),
    learners.AdditiveLogistic("diagonal", curves=False),
]


def slow_pull(margin, spread, weight):
    def excess(log_pull):
        return log_pull - np.log(weight) + np.logaddexp(0, margin + np.exp(log_pull) * spread)

    return np.exp(optimize.brentq(excess, -200, np.log(weight) + 1))


@given(st.floats(-300, 30), st.floats(-6, 6), st.floats(-6, 12))
def test_the_pull_is_the_one_at_the_mode(margin, log_spread, log_weight):
    spread, weight = 10**log_spread, 10**log_weight
    pull, noise = call(logistic_step, margin, spread, weight)
    assert pull == pytest.approx(slow_pull(margin, spread, weight), rel=2e-3)
    assert noise > 0


def _observe(knots, value):
    return knots.observe(0, value, 1.0)


def _follow(knots):
    knots.follow(0, knots.bars[1])


@given(st.integers(0, 2**32), st.sampled_from(["normal", "rising", "whole"]))
def test_knots_count_every_value_and_carry_their_curve(seed, kind):
    random, knots = np.random.default_rng(seed), Knots().resize(Shape(0, 2, 0))
    values = random.normal(size=200) * 3
    values = {"normal": values, "rising": np.abs(values).cumsum(), "whole": values.round()}[kind]
    for seen, value in enumerate(values.tolist(), 1):
        before = knots.places[0, : knots.counts[0]].copy()
        knots.bars[1] = heights = random.normal(size=CELLS)
        has_moved = call(_observe, knots, value)
        places = knots.places[0, : knots.counts[0]]
        assert (np.diff(places) > 0).all()
        assert has_moved == (value in places and value not in before)
        counted = knots.masses[0, : len(places) + 1].sum() + knots.hits[0, : len(places)].sum()
        assert counted == pytest.approx(seen)
        if has_moved and len(before):
            call(_follow, knots)
            expected = np.interp(places, before, heights[: len(before)])
            np.testing.assert_allclose(knots.bars[1, : len(places)], expected, atol=1e-9)
    assert len(places) == min(len(set(values)), MOST_KNOTS)


def noisy_rows(rows, seed, columns=3):
    random = np.random.default_rng(seed)
    X = random.integers(12, size=(rows, columns)).astype(float)
    ys = (np.sin(X[:, 0] / 2) + 2 * random.normal(size=rows) > 0).tolist()
    X[random.random(X.shape) < 0.1] = np.nan
    # More words than can be dense, which come too slowly to be ids.
    words = [f"w{random.integers(10 + n // 4)}" for n in range(rows)]
    return [dict(enumerate(x)) | {"w": word} for x, word in zip(X + 1, words, strict=True)], ys


def belief(state, shape):
    """The first pair's weights and gains' logarithms, as one vector, and their covariance."""
    dense, curves = slice(shape.dense), getattr(state.curves, "weights", None)
    if hasattr(state, "roots"):
        root = state.roots[0, dense, dense].astype(float)
        line = root @ root.T
    else:
        line = np.diag(state.dense_variances[0, dense])
    weights, blocks = [state.dense_weights[0, dense]], [line]
    for column in range(shape.dense) if curves is not None else ():
        deviations = state.curves.deviations[0, column]
        weights.append(curves[0, column])
        blocks.append(state.curves.correlations * np.outer(deviations, deviations))
    weights += [state.sparse_weights[: shape.sparse, 0], np.log(state.gains[0])]
    blocks.append(np.diag(state.sparse_variances[: shape.sparse, 0]))
    blocks.append(np.diag(state.gain_variances[0] * [0.05, 0.2, 0.2]))
    return np.concatenate(weights).astype(float), blocks


def on_curves(state, raw):
    hats, counts = np.zeros((len(raw), CELLS)), state.curves.knots.counts[: len(raw)]
    for hat, value, places, count in zip(
        hats, raw, state.curves.knots.places, counts, strict=False
    ):
        if count and np.isnan(value):
            hat[-1] = 1
        elif count >= 3:
            hat[:count] = [np.interp(value, places[:count], unit) for unit in np.eye(count)]
    return hats.ravel() * min(1.08, 3 / np.sqrt((counts >= 3).sum()))


@pytest.mark.filterwarnings("ignore:.*never absent")
@pytest.mark.parametrize("learner", VARIANTS, ids=str)
@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from([0.5, 1, 4]))
def test_a_step_is_that_of_a_kalman_filter(learner, seed, weight):
    xs, ys = noisy_rows(601, seed)
    model = without_parts(train(PairwiseClassifier(learner), xs, ys))
    inner, x = model._engine.model, xs[seed % 600]
    state, shape, loser = inner.state, inner.shape, model.predict_one(x)
    row, gains = model._engine.workspace.row, state.gains[0].astype(float)
    sparse = np.zeros(shape.sparse)
    sparse[row.slots[: row.sparse_size]] = 3 * row.sparse[: row.sparse_size]
    curves = on_curves(state, row.raw_dense[: shape.dense]) if learner.curves else np.zeros(0)
    groups = [
        gain * each
        for gain, each in zip(
            gains, [state.frame.dense[: shape.dense], curves, sparse], strict=True
        )
    ]
    mean, blocks = belief(state, shape)
    ends = np.cumsum([len(group) for group in groups])
    parts = np.array([w @ g for w, g in zip(np.split(mean, ends), groups, strict=False)])
    first = inner.labels.names[0]
    chance = model.predict_proba_one(x)[first]
    assert chance == pytest.approx(special.expit(parts.sum()), abs=1e-5)

    # No change is noticed, no label is set aside, and the example is in no run.
    state.watch[0], state.order[0, 0] = 0, 0
    state.watch[0, 4] = -0.2
    model.learn_one(x, not loser, weight)
    sign, features = -1 if loser == first else 1, np.concatenate([*groups, parts])
    fading = np.ones(len(mean))
    fading[ends[0] : ends[1]] = 602 / 642
    sigma = block_diag(*blocks) * np.sqrt(np.outer(fading, fading))
    direction = sigma @ features
    pull = slow_pull(sign * parts.sum(), features @ direction, weight)
    sigma -= np.outer(direction, direction) / (
        features @ direction + 1 / (pull * (1 - pull / weight))
    )
    found, blocks = belief(state, shape)
    moves = sign * pull * direction
    # A gain's logarithm takes no long step.
    moves[-3:] = moves[-3:].clip(-0.25, 0.25)
    np.testing.assert_allclose(found - mean, moves, rtol=0.02, atol=2e-6)
    np.testing.assert_allclose(np.diag(block_diag(*blocks)) * fading, np.diag(sigma), rtol=2e-3)
    if learner.covariance == "full":
        np.testing.assert_allclose(blocks[0], sigma[: ends[0], : ends[0]], atol=1e-4)


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from([0.5, 1, 4]))
def test_a_slope_takes_a_newton_step_for_each_pair_of_its_label(seed, weight):
    xs, _ = noisy_rows(601, seed)
    ys = np.random.default_rng(seed).integers(4, size=601).tolist()
    model = train(PairwiseClassifier(VARIANTS[0]), xs, ys)
    state, names = model._engine.model.state, model._engine.model.labels.names
    slopes, evidence = state.slopes[:4].astype(float), state.evidence[:4].astype(float)
    chances = {
        loser: model.predict_proba_one(xs[0], among=[names[2], names[loser]])[names[2]]
        for loser in (0, 1, 3)
    }
    for loser, chance in chances.items():
        logit, earlier = special.logit(chance), min(loser, 2)
        evidence[earlier] += weight * logit**2 * chance * (1 - chance)
        slopes[earlier] *= 1 + weight * logit * (1 - chance) / evidence[earlier]
    # The example is in no run.
    before, state.order[:, 0] = state.slopes[:4].copy(), 0
    model.learn_one(xs[0], names[2], weight)
    np.testing.assert_allclose(state.slopes[:4] - before, slopes - before, rtol=0.03, atol=1e-6)


def test_a_sorted_pair_is_the_ridge_regression_though_its_frame_moves():
    random = np.random.default_rng(0)
    X = random.uniform(size=(500, 3))
    X[250:, 0] = X[250:, 0] * 2 - 0.5
    ys, model = [0] * 250 + [1] * 250, PairwiseClassifier(VARIANTS[0])
    X[250:, 1] += 0.4
    model.learn_many(X, ys)
    state = without_parts(model)._engine.model.state
    # Pretend that the frame was set on other rows, so that the next look moves it.
    before = model.predict_proba_many(X)
    state.frame.moments[0, 1] += 3 / state.frame.moments[1, 1] * 0.7
    moved = model.predict_proba_many(X)
    frame = state.frame.moments.copy()
    model.learn_many(X[-12:], ys[-12:], 1e-12)
    assert (state.frame.moments != frame).any()
    np.testing.assert_allclose(model.predict_proba_many(X), moved, atol=1e-3)

    design = np.column_stack([X, np.ones(500)])
    fitted = design @ np.linalg.lstsq(design, np.where(ys, 3.0, -3.0))[0]
    assert np.abs(special.logit(before[:, 1]) - fitted).mean() < 0.25


@pytest.mark.parametrize("learner", VARIANTS, ids=str)
def test_an_example_changes_only_its_labels_pairs(learner):
    xs, _ = noisy_rows(620, 0)
    ys = np.random.default_rng(0).integers(5, size=620).tolist()
    model = train(PairwiseClassifier(learner), xs[:600], ys[:600])
    inner, touched = model._engine.model, set()
    later, earlier = np.tril_indices(6, -1)
    for x, y in zip(xs[:20], ys[600:], strict=True):
        before = inner.state.export_tables(inner.shape)
        model.learn_one(x, y)
        after, label = inner.state.export_tables(inner.shape), inner.labels.indices[y]
        for key, axis in inner.state.keys_along("pair").items():
            changed = np.nonzero(before[key] != after[key])[axis]
            assert ((later[changed] == label) | (earlier[changed] == label)).all()
            touched |= set(changed)
    assert len(touched) == 15


@pytest.mark.parametrize("name", ["counts", "places"])
def test_knots_that_do_not_exist_are_refused(name):
    state = train(PairwiseClassifier(), *noisy_rows(50, 0)).__getstate__()
    state["model"]["tables"][f"curves.knots.{name}"].flat[-1] = 99
    with pytest.raises(ValueError, match=name):
        PairwiseClassifier.__new__(PairwiseClassifier).__setstate__(state)


def test_the_histogram_counts_the_rows_that_it_passes_over_whatever_their_cycle():
    xs = [{"always": n % 4, "often": n % 7 + 2 if n % 4 else None} for n in range(3000)]
    model = train(PairwiseClassifier(), xs, [n % 2 for n in range(3000)])
    knots = model._engine.model.state.curves.knots
    counts = (knots.masses + knots.hits)[1:3].sum(axis=1)
    np.testing.assert_allclose(counts, [3000, 2250], rtol=0.015)
    np.testing.assert_allclose(knots.hits[1, :4], 750, rtol=0.03)
