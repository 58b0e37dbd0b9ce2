import pandas as pd
import pytest
from river import (
    checks,
    datasets,
    ensemble,
    evaluate,
    feature_extraction,
    metrics,
    model_selection,
    preprocessing,
    utils,
)

from lpc_stream import (
    CompetenceClassifier,
    Features,
    MultipartiteRanker,
    ObjectRanker,
    OrdinalClassifier,
    OutputCodeClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PlackettLuceClassifier,
    PlackettLuceRanker,
    learners,
)
from tests.support import accuracy, allows_vanishing, every_learner, table, train

SEGMENTS = list(datasets.ImageSegments().take(1000))


def score(model, metric=None, **settings):
    metric = metric or metrics.Accuracy()
    return evaluate.progressive_val_score(SEGMENTS, model, metric, **settings).get()


@allows_vanishing
@every_learner
def test_rivers_checks_pass(learner):
    checks.check_estimator(PairwiseClassifier(learner))


@allows_vanishing
@pytest.mark.parametrize("learner", [learners.Forest(), learners.Blend()], ids=str)
def test_rivers_checks_pass_with_trees(learner):
    checks.check_estimator(PairwiseClassifier(learner))


@allows_vanishing
def test_rivers_checks_pass_with_other_settings():
    features = Features(categorical=["https"], absent="unknown")
    checks.check_estimator(PairwiseClassifier(voting="weighted", features=features))


@allows_vanishing
@pytest.mark.parametrize(
    "model",
    [
        PlackettLuceClassifier(),
        CompetenceClassifier(),
        OutputCodeClassifier(),
        OrdinalClassifier([False, True, *sorted({y for _, y in SEGMENTS})]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_rivers_checks_pass_for_the_other_classifiers(model):
    checks.check_estimator(model)


@pytest.mark.parametrize(
    "estimator", [PairwiseLabelRanker, PlackettLuceRanker, MultipartiteRanker, ObjectRanker]
)
def test_rivers_general_checks_pass_for_the_rankers(estimator):
    checks.check_estimator(estimator())


def test_progressive_validation_with_delay_and_probabilities():
    assert score(PairwiseClassifier(), delay=100) > 0.85
    assert score(PairwiseClassifier(), metrics.CrossEntropy()) < 0.7


def test_a_pipeline_passes_on_among_and_weights():
    pipeline = preprocessing.StandardScaler() | PairwiseClassifier()
    assert score(pipeline) > 0.85
    x, _ = SEGMENTS[0]
    assert pipeline.predict_one(x, among={"sky"}) == "sky"
    pipeline.learn_one(x, "unheard of", w=0)
    assert "unheard of" not in pipeline[-1].labels


def test_text_pipelines_work_by_example_and_by_batch():
    texts, ys = ["lost my card", "late parcel", "card declined", "parcel is broken"], list("abab")
    one = train(feature_extraction.BagOfWords() | PairwiseClassifier(), texts * 5, ys * 5)
    assert one.predict_one("my parcel") == "b"
    many = feature_extraction.BagOfWords() | PairwiseClassifier()
    many.learn_many(pd.Series(texts * 5), pd.Series(ys * 5))
    assert many.predict_many(pd.Series(["new card", "my parcel"])).tolist() == ["a", "b"]


def test_bagging():
    assert score(ensemble.BaggingClassifier(PairwiseClassifier(), n_models=3, seed=0)) > 0.85


def test_model_selection_over_a_grid_of_learners():
    grid = {"learner": [(learners.AROW, {"regularization": [1.0, 1e6]}), learners.Perceptron()]}
    models = utils.expand_param_grid(PairwiseClassifier(learners.AROW()), grid)
    selector = model_selection.SuccessiveHalvingClassifier(models, metrics.Accuracy(), budget=3000)
    assert score(selector) > 0.8
    assert selector.best_model.learner == learners.AROW()


def test_only_some_arguments_can_be_mutated():
    model = PairwiseClassifier()
    model.mutate({"voting": "weighted"})
    assert model.voting == "weighted"
    with pytest.raises(ValueError, match="not a mutable attribute"):
        model.mutate({"learner": learners.Perceptron()})


def test_a_model_may_be_the_learner_of_another():
    xs, ys = table(rows=300, labels=3)
    nested = accuracy(PairwiseClassifier(learner=PairwiseClassifier()), xs, ys)
    assert nested > accuracy(PairwiseClassifier(), xs, ys) - 0.05
