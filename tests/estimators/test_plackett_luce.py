import collections
import itertools

import choix
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from lpc_stream import Features, PlackettLuceClassifier, PlackettLuceRanker, Preferences, TopK
from tests.support import accuracy, table, texts


def with_strengths(logits):
    model = PlackettLuceRanker(features=Features(scale=False))
    model.learn_one({}, list(logits))
    state = model._engine.model.state
    state.correction.dense_weights[0, : len(logits) + 1] = [*logits.values(), -1e3]
    # So the ratings have no say.
    state.correction.slopes[0], state.trusts[0], state.ratings.standings.comparisons[:] = (
        1,
        1,
        2**60,
    )
    return model


BALLS = dict(zip(["green", "red", "blue"], np.log([10, 6, 4]), strict=True))
LOGITS = st.lists(st.floats(-4, 4, width=32), min_size=2, max_size=5).map(
    lambda v: dict(enumerate(v))
)


def test_the_worked_example():
    model = with_strengths(BALLS)
    assert model.ranking_proba_one({}, ["red", "green", "blue"]) == pytest.approx(3 / 14)
    assert model.ranking_proba_one({}, ["red", "green"]) == pytest.approx(3 / 8)
    assert model.ranking_proba_one({}, TopK(["red"])) == pytest.approx(0.3)
    assert model.predict_proba_one({}) == pytest.approx({"green": 0.5, "red": 0.3, "blue": 0.2})
    assert model.predict_one({}) == ["green", "red", "blue"]


@given(LOGITS, st.sampled_from([1, 1e3, 1e30]))
def test_the_probabilities_of_all_rankings_sum_to_one_however_extreme(logits, scale):
    model = with_strengths({label: scale * logit for label, logit in logits.items()})
    every = [model.ranking_proba_one({}, list(order)) for order in itertools.permutations(logits)]
    assert sum(every) == pytest.approx(1)
    assert sum(model.predict_proba_one({}).values()) == pytest.approx(1)


@given(LOGITS, st.randoms(), st.booleans())
def test_the_gradient_matches_finite_differences(logits, random, is_top):
    listed = random.sample(list(logits), random.randint(1, len(logits)))
    order = listed + [label for label in logits if label not in listed] * is_top

    def log_likelihood(scores):
        return sum(
            scores[order[n]] - special.logsumexp(scores[order[n:]]) for n in range(len(listed))
        )

    model = with_strengths(logits)
    model.learn_one({}, TopK(listed) if is_top else listed)
    expected = optimize.approx_fprime(np.array(list(logits.values())), log_likelihood)
    np.testing.assert_allclose(
        model._engine.model.state.correction.steps[: len(logits)], expected, atol=1e-4
    )


def test_samples_follow_the_model_and_their_seed():
    model = with_strengths(BALLS)
    samples = model.sample_one({}, 20_000, seed=1)
    assert samples[:9] == model.sample_one({}, 9, seed=1) != model.sample_one({}, 9, seed=2)
    for order, count in collections.Counter(map(tuple, samples)).items():
        assert count / 20_000 == pytest.approx(model.ranking_proba_one({}, order), abs=0.01)


def test_without_features_the_fit_agrees_with_choix():
    source = with_strengths(dict(enumerate([1.0, 0.3, 0.0, -0.5, -1.2])))
    random = np.random.default_rng(0)
    ys = [
        [label for label in y if random.random() < 0.7] for y in source.sample_one({}, 5000, seed=0)
    ]
    ys = [y for y in ys if len(y) > 1]
    model = PlackettLuceRanker()
    model.learn_many([{}] * len(ys) * 3, ys * 3)
    expected = dict(enumerate(special.softmax(choix.ilsr_rankings(5, ys))))
    assert model.predict_proba_one({}) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("stream", [table, texts])
def test_the_classifier_learns_dense_and_sparse_rows_and_late_labels(stream):
    xs, ys = stream(rows=2000)
    order = sorted(range(2000), key=lambda n: n + 1000 * (ys[n] == 4))
    model = PlackettLuceClassifier()
    assert accuracy(model, [xs[n] for n in order], [ys[n] for n in order]) > 0.85
    assert (
        np.mean(model.predict_many([x for x, y in zip(xs, ys, strict=True) if y == 4]) == 4) > 0.8
    )


def test_single_preferences_are_refused_and_so_is_the_probability_of_a_tie():
    trained, pair = PlackettLuceRanker(), Preferences([("a", "b")])
    trained.learn_one({}, ["a", "b"])
    for model in (PlackettLuceRanker(), trained):
        with pytest.raises(ValueError, match="use PairwiseLabelRanker"):
            model.learn_one({}, pair)
        with pytest.raises(ValueError, match="use PairwiseLabelRanker"):
            model.learn_many([{}], [pair])
    with pytest.raises(ValueError, match="has a tie"):
        with_strengths(BALLS).ranking_proba_one({}, [{"red", "blue"}])
