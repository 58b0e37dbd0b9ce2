import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import base, calibration, datasets, ensemble, metrics, model_selection, pipeline
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from lpc_stream import (
    Features,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    learners,
)
from lpc_stream.sklearn import as_sklearn
from tests.support import allows_vanishing, as_matrix, table, tag_sets, train

pytestmark = allows_vanishing
XS, YS = table()
X, NAMES = as_matrix(XS), np.array(list("cebad"))[YS]


@pytest.mark.parametrize("model", [PairwiseClassifier(), PairwiseMultiLabelClassifier()], ids=str)
def test_scikit_learns_checks_pass(model):
    check_estimator(as_sklearn(model), on_skip=None)


def test_probabilities_follow_the_sorted_classes():
    estimator = as_sklearn(PairwiseClassifier()).fit(X, NAMES)
    assert estimator.classes_.tolist() == list("abcde")
    assert metrics.log_loss(NAMES, estimator.predict_proba(X)) < 0.3
    assert estimator.model.labels == []


def test_partial_fits_keep_the_order_and_sparse_input_is_the_same():
    whole, parts = (
        as_sklearn(train(PairwiseClassifier(), XS, NAMES)),
        as_sklearn(PairwiseClassifier()),
    )
    parts.partial_fit(X[:1], NAMES[:1], classes=list("abcde"))
    assert parts.predict_proba(X).shape == (len(X), 5)
    parts.partial_fit(sparse.csr_array(X[1:]), NAMES[1:])
    assert parts.predict_proba(X) == pytest.approx(whole.predict_proba(sparse.csr_matrix(X)))


def test_a_frame_keeps_its_strings():
    frame = pd.DataFrame({"body": ["lost card", "late parcel"] * 20, "size": 1.0})
    model = PairwiseClassifier(features=Features(text=["body"]))
    estimator = as_sklearn(model).fit(frame, pd.Series(["cards", "post"] * 20))
    assert estimator.predict(frame[:2]).tolist() == ["cards", "post"]


def test_a_grid_search_over_a_pipeline_reaches_the_model_and_its_learner():
    steps = pipeline.make_pipeline(TfidfVectorizer(), as_sklearn(PairwiseClassifier()))
    grid = {
        "sklearnclassifier__model__voting": ["binary", "weighted"],
        "sklearnclassifier__model__learner": [learners.AROW("tied")],
        "sklearnclassifier__model__learner__regularization": [2.0],
    }
    search = model_selection.GridSearchCV(steps, grid, cv=2, scoring="neg_log_loss")
    search.fit(["lost card", "late parcel"] * 20, ["cards", "post"] * 20)
    assert search.best_estimator_[-1].model_.learner == learners.AROW("tied", regularization=2.0)
    assert search.predict(["my parcel"]).tolist() == ["post"]
    with pytest.raises(ValueError, match="Invalid parameter 'votes'"):
        steps[-1].set_params(model__votes=1)


def test_a_tagger_answers_in_the_columns_of_its_targets():
    Y = (X[:, :3] > [99, 1, 0]).astype(int)
    estimator = as_sklearn(PairwiseMultiLabelClassifier())
    for targets in (Y, sparse.csr_array(Y), pd.DataFrame(Y, columns=list("zyx"))):
        assert (estimator.fit(X, targets).predict(X) == Y).mean() > 0.9
    assert estimator.classes_.tolist() == list("zyx")
    tags = [set(map(str, own)) for own in tag_sets(YS)]
    assert estimator.fit(X, tags).classes_.tolist() == sorted(set().union(*tags))


def test_a_trained_model_is_ready_and_a_clone_is_not():
    model = train(PairwiseClassifier(), XS, NAMES.tolist())
    estimator = as_sklearn(model)
    assert estimator.predict(X).tolist() == model.predict_many(X).tolist()
    assert base.clone(estimator).fit(X[:9], ["x"] * 9).classes_.tolist() == ["x"]
    with pytest.raises(TypeError, match="classifiers or taggers"):
        as_sklearn(PairwiseLabelRanker())


@pytest.mark.parametrize(
    ("load", "least"), [(datasets.load_iris, 0.94), (datasets.load_wine, 0.96)]
)
def test_rows_sorted_by_class_are_learned_well(load, least):
    scores = model_selection.cross_val_score(
        as_sklearn(PairwiseClassifier()), *load(return_X_y=True)
    )
    assert scores.mean() >= least


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_fit_depends_neither_on_the_order_of_rows_nor_on_the_container(container):
    by_class = np.argsort(NAMES)
    given = as_sklearn(PairwiseClassifier()).fit(X, NAMES)
    other = as_sklearn(PairwiseClassifier()).fit(container(X[by_class]), NAMES[by_class])
    np.testing.assert_array_equal(other.predict_proba(container(X)), given.predict_proba(X))


def test_fit_names_a_bad_row_as_it_was_given():
    frame = pd.DataFrame({"a": [1.0] * 30 + [b"x"] + [2.0] * 9})
    with pytest.raises(TypeError, match="row 30: feature 'a' is a bytes"):
        as_sklearn(PairwiseClassifier()).fit(frame, [0, 1] * 20)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda each: ensemble.AdaBoostClassifier(each, n_estimators=3),
        lambda each: ensemble.VotingClassifier([("ours", each)], voting="soft"),
        lambda each: calibration.CalibratedClassifierCV(each, cv=2),
    ],
    ids=["boosting", "voting", "calibration"],
)
def test_ensembles_can_weigh_rows(wrap):
    weights = np.linspace(0.5, 2, len(X))
    assert (
        wrap(as_sklearn(PairwiseClassifier())).fit(X, NAMES, sample_weight=weights).score(X, NAMES)
        > 0.9
    )


@pytest.mark.parametrize("teach", ["fit", "partial_fit"])
def test_weights_count_and_a_class_without_any_keeps_its_column(teach):
    weights = np.select([NAMES == "a", NAMES == "b"], [0, 30], 1)
    estimator = getattr(as_sklearn(PairwiseClassifier()), teach)(
        X[:, :1], NAMES, sample_weight=weights
    )
    assert estimator.classes_.tolist() == list("abcde")
    means = estimator.predict_proba(X[:, :1]).mean(axis=0)
    assert (means[0], means.argmax()) == (0, 1)


def test_a_row_with_no_answer_is_scored_as_a_miss():
    estimator = as_sklearn(PairwiseClassifier(precision=0.99)).fit(X[:, :2], NAMES)
    answers = estimator.predict(X[:, :2])
    assert None in answers.tolist()
    assert 0 < estimator.score(X[:, :2], NAMES) == np.mean(answers == NAMES)


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
@pytest.mark.parametrize("columns", [None, ["b", "a"], [1, 2]], ids=str)
def test_exactly_two_tags_are_no_binary_problem(scoring, columns):
    Y = (X[:, :2] > 0).astype(int)
    Y = pd.DataFrame(Y, columns=columns) if columns else Y
    estimator = as_sklearn(PairwiseMultiLabelClassifier())
    scores = model_selection.cross_val_score(estimator, X, Y, scoring=scoring, error_score="raise")
    assert scores.min() > 0.9


def test_a_trained_model_tells_its_columns_and_takes_them_by_name_or_place():
    frame, model = pd.DataFrame(X, columns=list("fedcba")), PairwiseClassifier()
    model.learn_many(frame.assign(colour="red"), NAMES)
    estimator, frame = as_sklearn(model), frame.assign(colour="red")
    assert (estimator.n_features_in_, list(estimator.feature_names_in_)) == (7, list(frame))
    expected = model.predict_proba_many(frame).to_numpy()
    np.testing.assert_array_equal(estimator.predict_proba(frame.iloc[:, ::-1]), expected)
    with pytest.warns(UserWarning, match="valid feature names"):
        np.testing.assert_array_equal(estimator.predict_proba(frame.to_numpy()), expected)
    assert as_sklearn(train(PairwiseClassifier(), XS, YS)).n_features_in_ == 6


def test_a_name_that_an_earlier_step_has_dropped_is_an_error():
    frame = pd.DataFrame({"leak": YS, "noise": X[::-1, 0]})
    model = PairwiseClassifier(features=Features(ignore=["leak"]))
    steps = pipeline.make_pipeline(StandardScaler(), as_sklearn(model))
    with pytest.raises(ValueError, match=r"Features names 'leak'.*set_output"):
        steps.fit(frame, YS)
    assert steps.set_output(transform="pandas").fit(frame, YS).score(frame, YS) < 0.5


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_a_list_of_texts_gets_advice(container):
    for teach in (as_sklearn(PairwiseClassifier()).fit, PairwiseClassifier().learn_many):
        with pytest.raises(ValueError, match=r'pass \[\{"text": text\} for text in X\]'):
            teach(container(["lost card", "late parcel"]), [0, 1])


def test_a_taggers_score_takes_every_target_that_fit_does():
    frame = pd.DataFrame(X[:, :3] > 0, columns=list("zyx"))
    estimator = as_sklearn(PairwiseMultiLabelClassifier()).fit(X, frame)
    sets = [{tag for tag in row if row[tag]} for row in frame.to_dict("records")]
    scores = [estimator.score(X, y) for y in (frame.to_numpy(), frame[list("xyz")], sets)]
    assert scores == [np.mean((estimator.predict(X) == frame).all(axis=1))] * 3
