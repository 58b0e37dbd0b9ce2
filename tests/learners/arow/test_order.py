"""Rare, late and sorted labels."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.data import streams
from lpc_stream import (
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    PlackettLuceRanker,
    learners,
)
from lpc_stream.compiled.tables import Shape
from lpc_stream.learners.linear import borrowing
from tests.support import call, naive, progressive, snapshot, table, texts, train
from tests.support.stored import FOLDER, opened


def test_a_class_of_one_in_a_thousand_is_found():
    X, y = streams.rare_class(5, rows=120_000)
    model = PairwiseClassifier()
    model.learn_many(X[:60_000], y[:60_000])
    chosen, truth = model.predict_many(X[60_000:]).astype(bool), y[60_000:]
    assert chosen[truth].mean() > 0.8
    assert truth[chosen].mean() > 0.8


def test_a_tag_of_one_in_a_thousand_is_found():
    X, y = streams.rare_class(5)
    chosen = PairwiseMultiLabelClassifier().predict_learn_many(X, y[:, None])
    assert chosen[100_000:][y[100_000:]].mean() > 0.6


def test_a_late_class_is_learned_from_a_few_examples():
    xs, ys = table(60_000)
    early = [n for n in range(59_500) if ys[n] != 4]
    model = PairwiseClassifier()
    model.learn_many([xs[n] for n in early], [ys[n] for n in early])
    answers = np.array(progressive(model, xs[59_500:], ys[59_500:]))
    assert np.mean(answers[np.equal(ys[59_500:], 4)][5:40] == 4) > 0.75


def test_a_late_tag_does_nearly_as_well_as_in_a_fresh_model():
    def recall(before):
        X, Y = streams.late_tag(before)
        model = PairwiseMultiLabelClassifier()
        model.learn_many(X[:-300], [np.flatnonzero(y).tolist() for y in Y[:-300]])
        return model.predict_many(X[-300:])[Y[-300:, 2], model.labels.index(2)].mean()

    assert recall(5000) > 0.93 * recall(0) > 0.8


def sorted_texts():
    """Labels that share most of their words, so that a run of one harms the others."""
    random = np.random.default_rng(0)
    topics, ys = random.integers(60, size=(20, 8)), random.integers(20, size=3500)
    words = [[*random.choice(topics[y], 4), *random.integers(60, 900, size=4)] for y in ys]
    order = [*np.argsort(ys[:3000], kind="stable"), *range(3000, 3500)]
    return [{f"w{word}": 1.0 for word in words[n]} for n in order], ys[order].tolist()


def test_rehearsal_keeps_the_earlier_labels_of_a_sorted_stream():
    xs, ys = sorted_texts()
    kept, lost = (
        np.mean(train(model, xs[:3000], ys[:3000]).predict_many(xs[3000:]) == ys[3000:])
        for model in (PairwiseClassifier(), PairwiseClassifier(learners.AROW("auto", rehearsal=0)))
    )
    assert kept > 0.85
    assert kept > lost + 0.1


@pytest.mark.parametrize("stop", [200, 1234])
def test_rehearsal_is_the_same_after_a_pickle_and_in_a_batch(stop):
    xs, ys = sorted_texts()
    resumed = pickle.loads(pickle.dumps(train(PairwiseClassifier(), xs[:stop], ys[:stop])))
    resumed.learn_many(xs[stop:], ys[stop:])
    assert snapshot(resumed) == snapshot(train(PairwiseClassifier(), xs, ys))


def terms_by_label(model):
    inner, tables = model._engine.model, model.__getstate__()["model"]["tables"]
    marks, slots = tables["rehearsal.marks"], tables["rehearsal.slots"]
    names = enumerate(inner.labels.names)
    return {label: inner.encoder.sparse_names(slots[marks == at]) for at, label in names}


@pytest.mark.parametrize(("rehearsal", "most"), [(None, 6000), (3, 360), (0, 0)])
def test_the_urn_holds_each_labels_terms_in_their_proportions(rehearsal, most):
    xs, ys = texts(2000)
    model = train(PairwiseClassifier(learners.AROW("auto", rehearsal=rehearsal)), xs, ys)
    urn = terms_by_label(model)
    assert sum(map(len, urn.values())) == min(most * len(urn), sum(map(len, xs)))
    for label, words in urn.items():
        taught = [word for x, y in zip(xs, ys, strict=True) if y == label for word in x]
        assert not Counter(words) - Counter(taught)
        if most:
            shares = (np.mean(np.array(each) < 25) for each in (words, taught))
            assert next(shares) == pytest.approx(next(shares), abs=0.07)
            assert set(words[:5]) != set(taught[:5])


def test_the_urn_follows_a_retired_label_and_dropped_words():
    xs, ys = texts(3000, vocabulary=10**6)
    model = train(PairwiseClassifier(max_memory=1_500_000), xs[:500], ys[:500])
    model.retire(2)
    with pytest.warns(UserWarning, match="max_memory"):
        model.learn_many(xs, ys, np.not_equal(ys, 2))
    for label, words in terms_by_label(model).items():
        assert {word // 5 for word in words if word < 25} == {label}


@pytest.mark.parametrize("name", ["slots", "marks", "sets", "size"])
def test_terms_that_do_not_exist_are_refused(name):
    state = train(PairwiseClassifier(), *texts()).__getstate__()
    state["model"]["tables"][f"rehearsal.{name}"].flat[0] = 10**6
    with pytest.raises(ValueError, match=name):
        PairwiseClassifier.__new__(PairwiseClassifier).__setstate__(state)


@pytest.mark.parametrize("rehearsal", [-1, 51, 2.5, True])
def test_an_impossible_rehearsal_is_refused(rehearsal):
    with pytest.raises((TypeError, ValueError), match="rehearsal"):
        learners.AROW("tied", rehearsal=rehearsal)


def test_a_stored_model_gives_up_its_kept_rows():
    tables = opened(FOLDER / "grown-text.lpc.gz").__getstate__()["model"]["tables"]
    assert not [key for key in tables if key.startswith("reservoir.")]
    assert tables["rehearsal.counts"].any()


def _solve(state):
    borrowing.solve_standings(state.pair_counts, state.labels, state.standings)


@given(st.integers(2, 12), st.integers(0, 2**32))
def test_standings_are_the_least_squares_fit(labels, seed):
    random = np.random.default_rng(seed)
    met = random.choice([0, 0, 1, 5, 100], size=(labels, labels)).astype(np.float32)
    state = learners.AROW()._new_state().resize(Shape(labels, 1, 0))
    state.set_labels(labels)
    state.pair_counts[: labels * (labels - 1) // 2] = met.T[np.tril_indices(labels, -1)]
    logits, area = 3 * random.normal(size=met.shape), state.standings[:, :labels]
    for a, b in itertools.combinations(range(labels), 2):
        area[borrowing.RESIDUALS, [a, b]] += min(met[a, b], 32) * logits[a, b] * np.array([1, -1])
    call(_solve, state)
    np.testing.assert_allclose(area[borrowing.STANDINGS], naive.standings(met, logits), atol=0.05)


@pytest.mark.parametrize("learner", [None, learners.AROW("diagonal")], ids=str)
def test_a_newcomer_that_beats_only_the_best_is_ranked_first(learner):
    model = PairwiseLabelRanker(learner)
    model.learn_many(*streams.duels_and_newcomer())
    ranking = model.predict_one({"noise": 0.0})
    assert (ranking[0], set(ranking[1:3])) == (-1, {0, 1})


def test_words_that_say_nothing_leave_a_duel_a_coin_flip():
    xs, ys = streams.coin_flips(8000)
    model = PlackettLuceRanker()
    model.learn_many(xs[:7000], ys[:7000])
    chances = [model.ranking_proba_one(x, y) for x, y in zip(xs[7000:], ys[7000:], strict=True)]
    assert -np.log(chances).mean() < 0.72
