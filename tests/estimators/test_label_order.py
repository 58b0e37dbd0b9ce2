"""`labels` is sorted, and every answer with a place for each label follows it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics as batch_metrics

from lpc_stream import (
    CompetenceClassifier,
    Not,
    OrdinalClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    PlackettLuceClassifier,
    metrics,
)
from tests.support import allows_vanishing, as_matrix, learned, snapshot, table, train

pytestmark = allows_vanishing
XS, YS = table()
X, NAMES = as_matrix(XS), np.array(list("cebad"))[YS]
# The first tag is never relevant, and the last is the first to be.
Y = X[:, :4] > [99, 1, 0, -99]


@pytest.mark.parametrize(
    "estimator", [PairwiseClassifier, PlackettLuceClassifier, CompetenceClassifier]
)
def test_probabilities_are_in_the_order_that_scikit_learn_assumes(estimator):
    model = estimator()
    model.learn_many(X, NAMES)
    assert model.labels == list("abcde") != list(dict.fromkeys(NAMES))
    table = model.predict_proba_many(X)
    assert batch_metrics.log_loss(NAMES, table) < 0.3
    for _ in range(2):
        assert list(model.predict_proba_one(XS[0]).items()) == list(
            zip("abcde", table[0], strict=True)
        )
    assert list(model.predict_proba_many(pd.DataFrame(X))) == list("abcde")
    few = model.predict_proba_one(XS[0], among=iter("ezb"))
    assert list(few) == ["b", "e"]
    assert model.predict_proba_many(X, among=iter("ezb"))[0].tolist() == list(few.values())


def test_the_second_column_is_the_positive_class_whichever_came_first():
    y = (X[:, 0] > 0) == (X[0, 0] > 0)
    model = PairwiseClassifier()
    model.learn_many(X, y)
    assert batch_metrics.roc_auc_score(y, model.predict_proba_many(X)[:, 1]) > 0.99


def test_grades_keep_their_order_and_labels_that_cannot_be_compared_that_of_arrival():
    grader = train(OrdinalClassifier(["poor", "fair", "good"]), XS[:3], ["good", "poor", "fair"])
    assert grader.labels == list(grader.predict_proba_one(XS[0])) == ["poor", "fair", "good"]
    assert train(PairwiseClassifier(), XS[:4], ["b", 2, "a", (1,)]).labels == ["b", 2, "a", (1,)]


def test_a_tie_goes_to_the_label_seen_first():
    model = PairwiseLabelRanker()
    model.learn_one({}, ["z"])
    model.learn_one({}, ["a"])
    assert (model.labels, model.predict_one({})) == (["a", "z"], ["z", "a"])


def test_the_order_follows_changes_of_labels():
    model = train(PairwiseClassifier(), XS, NAMES.tolist())
    before = model.predict_proba_many(X)
    model.rename("a", "z")
    np.testing.assert_array_equal(model.predict_proba_many(X), before[:, [1, 2, 3, 4, 0]])
    model.merge("c", into="z")
    assert model.labels == list(model.predict_proba_one(XS[0])) == list("bdez")
    assert model.predict_proba_many(X)[:, 3] == pytest.approx(before[:, 0] + before[:, 2], abs=0.2)


TARGETS = {
    "array": (Y, [0, 1, 2, 3]),
    "sparse": (sparse.csr_array(Y), [0, 1, 2, 3]),
    "lists": (Y.astype(int).tolist(), [0, 1, 2, 3]),
    "pandas": (pd.DataFrame(Y, columns=list("zbxa")), list("zbxa")),
    "polars": (pl.DataFrame(Y, schema=list("zbxa")), list("zbxa")),
}


@pytest.mark.parametrize("kind", TARGETS)
def test_a_tagger_answers_in_the_columns_that_it_learned(kind):
    targets, columns = TARGETS[kind]
    first = PairwiseMultiLabelClassifier()
    assert (first.predict_learn_many(X, targets) == Y).mean() > 0.9
    for model in (first, pickle.loads(pickle.dumps(first))):
        assert model.labels == columns
        assert (model.predict_many(X) == Y).mean(axis=0).min() > 0.9
        assert (model.predict_many(X, sparse=True).toarray() == model.predict_many(X)).all()
        table = model.predict_proba_many(X)
        assert ((table > 0.5) == Y).mean(axis=0).min() > 0.9
        assert not table[:, 0].any()
        assert [p[True] for p in model.predict_proba_one(XS[0]).values()] == table[0].tolist()
        for _ in range(2):
            answer = model.predict_one(XS[0])
            assert list(answer) == columns
            precision = metrics.PrecisionAtK(1)
            precision.update([columns[3]], answer)
            assert precision.get() == 1
        assert model.predict_many(X, among=[columns[3], columns[0]])[0].tolist() == [False, True]


def test_later_columns_and_tags_join_the_first():
    frame, model = pd.DataFrame(Y, columns=list("zbxa")), PairwiseMultiLabelClassifier()
    model.learn_many(X, frame[["b", "a"]])
    model.learn_one(XS[0], ["d", "c"])
    assert model.labels == list("bacd")
    model.learn_many(X, frame)
    model.learn_many(X, frame[["a", "x"]])
    assert model.labels == list("zbxacd")


def test_a_column_that_was_never_relevant_can_be_changed_as_any_tag():
    model = PairwiseMultiLabelClassifier()
    model.learn_many(X, np.hstack([Y, Y[:, :1], Y[:, :1]]))
    for old, new in enumerate("zbxa"):
        model.rename(old, new)
    model.merge(4, into="b")
    model.retire(5)
    model.learn_many(X, Y)
    assert model.labels == list("zbxa")
    assert (model.predict_many(X) == Y).mean(axis=0).min() > 0.9


def test_a_refused_matrix_leaves_no_columns():
    model = PairwiseMultiLabelClassifier(max_labels=2)
    with pytest.raises(ValueError, match="max_labels"):
        model.learn_many(X, Y)
    with pytest.raises(ValueError, match="over the limit of 1,000,000"):
        model.learn_many(X, sparse.csr_array((len(X), 1 << 31)))
    assert model.labels == []


@pytest.mark.parametrize("shift", [0, 1, 0.5])
def test_an_array_that_could_hold_labels_or_places_is_refused(shift):
    places, model = np.tile([2, 0, 1], (20, 1)) + shift, PairwiseLabelRanker()
    with pytest.raises(ValueError, match=r"y\.tolist\(\).*DataFrame\(y\)"):
        model.learn_many(X[:20], places)
    model.learn_many(X[:20], pd.DataFrame(places))
    assert model.predict_one(XS[0]) == [1, 2, 0]


@pytest.mark.parametrize("ranking", [["c", "a", "b"], [30, 10, 20]])
def test_an_array_that_can_only_hold_labels_is_read_as_those(ranking):
    model = PairwiseLabelRanker()
    model.learn_many(X[:20], np.tile(ranking, (20, 1)))
    assert model.predict_one(XS[0]) == ranking


def test_max_labels_cannot_go_below_the_number_of_labels():
    model = train(PairwiseClassifier(), XS, YS)
    before = snapshot(model)
    with pytest.raises(ValueError, match="max_labels is 4, but the model has 5 labels"):
        model.max_labels = 4
    assert snapshot(model) == before
    model.max_labels = 5


def test_a_model_stored_with_more_labels_than_its_limit_goes_on():
    state = train(PairwiseClassifier(), XS, YS).__getstate__()
    state["arguments"]["max_labels"] = 2
    model = PairwiseClassifier.__new__(PairwiseClassifier)
    model.__setstate__(state)
    model.learn_many(X, YS)
    with pytest.raises(ValueError, match="would exceed max_labels"):
        model.learn_one(XS[0], "new")


@pytest.mark.parametrize("change", ["retire", "rename"])
def test_old_names_do_not_fill_the_memory(change):
    model = train(PairwiseClassifier(max_memory=300_000), XS, YS)
    model.learn_one(XS[0], "label 0")
    for n in range(1200):
        if change == "retire":
            model.retire(f"label {n}")
        else:
            model.rename(f"label {n}", f"label {n + 1}")
        model.learn_one(XS[n % 400], f"label {n + 1}", w=0.01)
    # The latest are still known.
    model.learn_one(XS[0], Not("label 1190"))
    assert model.labels == [*dict.fromkeys(YS), "label 1200"]
    assert np.mean(model.predict_many(X, among=range(5)) == YS) > 0.9


def test_tag_columns_are_matched_by_place_if_one_side_has_no_names():
    frame = pd.DataFrame(Y, columns=list("zbxa"))
    for first, second in [(frame, Y), (Y, frame)]:
        model, twin = PairwiseMultiLabelClassifier(), PairwiseMultiLabelClassifier()
        for each, targets in [(model, first), (model, second), (twin, first), (twin, first)]:
            each.learn_many(X, targets)
        assert model.labels == twin.labels
        assert (model.predict_many(X, columns=second) == twin.predict_many(X)).all()
        with pytest.raises(ValueError, match="neither by name nor by place"):
            model.learn_many(X, Y[:, :3] if first is frame else frame[["b", "a"]])


def test_a_row_of_a_frame_is_a_target_by_its_names():
    tags = pd.DataFrame(Y, columns=list("zbxa"))
    places = pd.DataFrame([[2, 3, 1]] * 400, columns=list("abc"))
    for estimator, frame in [(PairwiseMultiLabelClassifier, tags), (PairwiseLabelRanker, places)]:
        whole = estimator()
        whole.learn_many(X, frame)
        assert learned(train(estimator(), X, [row for _, row in frame.iterrows()])) == learned(
            whole
        )
        with pytest.raises(ValueError, match=r"multi-hot|labels or places"):
            estimator().learn_one(X[0], frame.iloc[0].reset_index(drop=True))
    assert train(PairwiseLabelRanker(), X, [pd.Series(list("cab"))] * 400).predict_one(
        X[0]
    ) == list("cab")
