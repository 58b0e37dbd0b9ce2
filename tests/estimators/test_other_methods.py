import pickle

import numpy as np
import pytest
from river import linear_model, naive_bayes

from lpc_stream import (
    CompetenceClassifier,
    Features,
    OutputCodeClassifier,
    PairwiseClassifier,
    learners,
    save,
)
from tests.support import (
    DIAGONAL,
    LOGISTIC,
    accuracy,
    as_matrix,
    progressive,
    relation,
    table,
    train,
)

XS, YS = table(rows=300, labels=8, features=3)


@pytest.mark.parametrize("voting", ["binary", "weighted"])
@pytest.mark.parametrize("code", ["all-pairs", "one-against-rest", "random"])
def test_qweighted_decoding_equals_full_decoding_from_no_more_columns(code, voting):
    quick, full = (
        OutputCodeClassifier(code, voting=voting, search=search, learner=DIAGONAL)
        for search in ("qweighted", "all")
    )
    assert quick.predict_one(XS[0]) is None
    for x, y in zip(XS, YS, strict=True):
        assert quick.rank_one(x) == full.rank_one(x)
        assert quick.predict_one(x) == full.predict_one(x)
        train(quick, [x], [y])
        train(full, [x], [y])
    asked, columns = (np.mean([len(model.trace_one(x)) for x in XS]) for model in (quick, full))
    assert asked <= columns == {"all-pairs": 28, "one-against-rest": 8, "random": 45}[code]
    assert np.mean(quick.predict_many(XS) == YS) > 0.45


@pytest.mark.parametrize("voting", ["binary", "weighted"])
def test_the_all_pairs_code_equals_pairwise_voting(voting):
    coded = OutputCodeClassifier("all-pairs", voting=voting, learner=DIAGONAL)
    assert progressive(coded, XS, YS) == progressive(
        PairwiseClassifier(DIAGONAL, voting=voting), XS, YS
    )


def test_a_users_code_is_decoded_by_its_distances():
    code = {0: [1, 1, 0], 1: [1, -1, 1], 2: [-1, 0, -1], 3: [-1, 1, 1]}
    xs, ys = table(labels=4)
    model = train(OutputCodeClassifier(code, search="all", learner=DIAGONAL), xs, ys)
    for x in xs[:50]:
        said = np.array([2 * p - 1 for _, _, p in model.trace_one(x)])
        assert model.predict_one(x) == max(code, key=lambda label: code[label] @ said)
    with pytest.raises(ValueError, match="9 has no row in code"):
        model.learn_one(xs[0], 9)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ({"a": [1, 2], "b": [-1, 0]}, "list of -1, 0 and 1"),
        ({"a": [1, 1], "b": [-1]}, "all of the same length"),
        ({"a": [1, 1], "b": [-1, 1]}, "column 1 of code lacks"),
        ({"a": [1, 1], "b": [1, 0], "c": [-1, -1]}, "tells 'a' from 'b'"),
        ([[1], [-1]], "pass a name, or a dict"),
    ],
)
def test_a_bad_code_is_refused(code, message):
    with pytest.raises((TypeError, ValueError), match=message):
        OutputCodeClassifier(code)


def test_adaptive_voting_under_qweighted_equals_the_sum_of_log_probabilities():
    quick, full = (
        train(PairwiseClassifier(LOGISTIC, voting="adaptive", search=search), XS, YS)
        for search in ("qweighted", "all")
    )
    alpha = np.zeros((8, 8))
    alpha[np.tril_indices(8, -1)] = full._engine.model.task.reliabilities[:28]
    assert np.ptp(alpha[alpha > 0]) > 1
    for x in XS[:60]:
        labels, r = relation(full, x)
        losses = np.log1p(np.exp((alpha + alpha.T) * (1 - 2 * r))).sum(axis=1)
        assert quick.predict_one(x) == labels[losses.argmin()]
        assert quick.rank_one(x) == full.rank_one(x)


def test_the_dag_asks_one_pair_fewer_than_there_are_labels():
    model = PairwiseClassifier(DIAGONAL, search="dag")
    assert accuracy(model, XS, YS) > accuracy(PairwiseClassifier(DIAGONAL), XS, YS) - 0.05
    assert len(model.trace_one(XS[0])) == 7


def test_pairs_of_other_labels_are_incomparable_and_abstaining_spares_mistakes():
    xs, ys = table(rows=2000, labels=5, features=3)
    model = train(CompetenceClassifier(abstain_below=0.6), xs, ys)
    answers, forced = model.predict_many(xs), np.array([model.rank_one(x)[0] for x in xs])
    answered = np.array([answer is not None for answer in answers])
    assert 0.3 < answered.mean() < 0.95
    assert np.mean((answers == ys)[answered]) > np.mean(forced == ys) + 0.03
    x = xs[int(model.predict_proba_many(xs).max(axis=1).argmax())]
    structure, (winner, *_, low, lowest) = model.preference_structure_one(x), model.rank_one(x)
    assert all(sum(parts) == pytest.approx(1) and min(parts) >= 0 for parts in structure.values())
    assert structure[winner, low].better == structure[low, winner].worse > 0.8
    assert structure[low, lowest].incomparable > 0.8
    assert model.weak_order_one(x)[0] == {winner}


def test_coupled_pairwise_naive_bayes_is_naive_bayes():
    xs, ys = table(labels=4, features=2)
    ours = PairwiseClassifier(
        naive_bayes.GaussianNB(), match_vote=False, features=Features(scale=False)
    )
    theirs = train(naive_bayes.GaussianNB(), xs, ys)
    ours.learn_many(as_matrix(xs), ys)
    for x in xs[:30]:
        assert ours.predict_proba_one(x) == pytest.approx(theirs.predict_proba_one(x), abs=1e-4)


class Counting(linear_model.LogisticRegression):
    calls = 0

    def predict_proba_one(self, x):
        Counting.calls += 1
        if Counting.calls > 10**6:
            raise KeyError("out of order")
        return super().predict_proba_one(x)


def test_a_river_learner_is_asked_few_pairs_and_pickles_but_is_not_saved(tmp_path):
    xs, ys = table(labels=15)
    model = PairwiseClassifier(Counting())
    assert accuracy(model, xs, ys) > 0.5
    assert Counting.calls < 400 * 105 / 3
    twin = pickle.loads(pickle.dumps(model))
    assert isinstance(twin.learner, Counting)
    assert twin.predict_learn_many(xs[:50], ys[:50]).tolist() == progressive(
        model, xs[:50], ys[:50]
    )
    with pytest.raises(TypeError, match="cannot be saved without its code; pickle"):
        save(model, tmp_path / "model")
    Counting.calls = 10**6
    with pytest.raises(KeyError, match="out of order"):
        model.predict_many(xs)
    Counting.calls = 0
    assert model.predict_one(xs[0]) == twin.predict_one(xs[0])


def flipping(rows=3000):
    xs, ys = table(rows=rows, labels=2)
    return xs, [y ^ (n // 500 % 2) for n, y in enumerate(ys)]


@pytest.mark.parametrize("kind", ["auto", "tied"])
def test_forgetting_follows_a_change_that_memory_cannot(kind):
    forgetful = PairwiseClassifier(learners.AROW(kind, forgetting="auto"))
    assert (
        accuracy(forgetful, *flipping())
        > 0.85
        > 0.7
        > accuracy(PairwiseClassifier(learners.AROW()), *flipping())
    )
    assert forgetful.chosen_learner.forgetting == "auto"


@pytest.mark.slow
def test_a_default_that_forgets_shrinks_to_fit():
    xs, ys = table(rows=1500, labels=30, features=20)
    model = PairwiseClassifier(learners.AROW("auto", forgetting="auto"), max_memory=600_000)
    assert accuracy(model, xs, ys) > 0.85
    assert model.chosen_learner == learners.AROW("tied", forgetting="auto")


@pytest.mark.slow
def test_forgetting_stays_finite_over_ten_million_examples_with_a_silent_feature():
    random, model = np.random.default_rng(0), PairwiseClassifier(learners.AROW(forgetting="auto"))
    X = random.normal(size=(10**6, 3))
    y = X[:, 0] + random.normal(size=len(X)) > 0
    for _ in range(10):
        model.learn_many(X, y)
        X[:, 2] = 0
    for name, values in model.__getstate__()["model"]["tables"].items():
        assert np.isfinite(values).all()
        if name.endswith("covariances"):
            assert 0 < np.linalg.eigvalsh(values[0]).min() <= values.max() <= 1
    assert np.mean(model.predict_many(X) == y) > 0.73
