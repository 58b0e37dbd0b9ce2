import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import base, metrics, model_selection, pipeline
from sklearn.feature_extraction.text import TfidfVectorizer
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
    assert estimator.classes_.tolist() == list("abcde") != estimator.model_.labels
    assert metrics.log_loss(NAMES, estimator.predict_proba(X)) < 0.3
    assert estimator.model.labels == []


def test_partial_fits_add_up_to_a_fit_and_sparse_input_is_the_same():
    whole, parts = (as_sklearn(PairwiseClassifier()) for _ in range(2))
    whole.fit(X, NAMES)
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
