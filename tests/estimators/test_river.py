import functools
import operator

import pandas as pd
import pyarrow as pa
import pytest
from river import (
    checks,
    datasets,
    ensemble,
    evaluate,
    feature_extraction,
    linear_model,
    metrics,
    model_selection,
    preprocessing,
    utils,
)
from river.metrics import multioutput

from lpc_stream import (
    CompetenceClassifier,
    Features,
    HierarchicalClassifier,
    MultipartiteRanker,
    ObjectRanker,
    OrdinalClassifier,
    OutputCodeClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    PlackettLuceClassifier,
    PlackettLuceRanker,
    learners,
)
from lpc_stream import metrics as ours
from tests.support import (
    DUAL,
    LEARNERS,
    accuracy,
    allows_vanishing,
    slow,
    table,
    train,
)

SEGMENTS = list(datasets.ImageSegments().take(1000))


def score(model, metric=None, **settings):
    metric = metric or metrics.Accuracy()
    return evaluate.progressive_val_score(SEGMENTS, model, metric, **settings).get()


@allows_vanishing
@pytest.mark.parametrize("learner", [None, *map(slow, [*LEARNERS, DUAL])], ids=str)
def test_rivers_checks_pass(learner):
    checks.check_estimator(PairwiseClassifier(learner))


@allows_vanishing
@pytest.mark.parametrize("learner", [slow(learners.Forest()), learners.Blend()], ids=str)
def test_rivers_checks_pass_with_trees(learner):
    checks.check_estimator(PairwiseClassifier(learner))


@allows_vanishing
def test_rivers_checks_pass_with_other_settings():
    features = Features(categorical=["https"], absent="unknown")
    checks.check_estimator(PairwiseClassifier(voting="weighted", features=features))


@pytest.mark.slow
@allows_vanishing
@pytest.mark.parametrize(
    "model",
    [
        PlackettLuceClassifier(),
        CompetenceClassifier(),
        OutputCodeClassifier(),
        HierarchicalClassifier(**next(HierarchicalClassifier._unit_test_params())),
        OrdinalClassifier([False, True, *sorted({y for _, y in SEGMENTS})]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_rivers_checks_pass_for_the_other_classifiers(model):
    checks.check_estimator(model)


def ranked(x, y):
    return x, [y, *sorted({label for _, label in SEGMENTS[:50]} - {y})]


def graded(x, y):
    return x, len(y)


def as_candidates(x, _):
    """Each feature is a candidate."""
    return {name: {"value": v} for name, v in x.items()}, sorted(x, key=x.get)[:3]


@allows_vanishing
@pytest.mark.parametrize(
    ("estimator", "convert"),
    [
        (PairwiseLabelRanker, ranked),
        (PlackettLuceRanker, ranked),
        (MultipartiteRanker, graded),
        (ObjectRanker, as_candidates),
    ],
)
def test_rivers_checks_pass_for_the_rankers(estimator, convert, monkeypatch):
    """River has no data for them, so they get some."""
    data = [convert(x, y) for x, y in SEGMENTS[: 100 if estimator is ObjectRanker else None]]
    monkeypatch.setattr(checks, "_yield_datasets", lambda _, scale=1: [data[: 60 * scale**2]])
    # A candidate that is gone cannot be in a ranking, and equal ones keep their order.
    skipped = ("disappearing", "emerging", "memory", "shuffle") if estimator is ObjectRanker else ()
    skipped += tuple(estimator()._unit_test_skips())
    for check in checks.yield_checks(estimator()):
        if not any(word in check.__name__ for word in skipped):
            check(estimator())


def test_metrics_add_up_with_each_other_and_with_rivers():
    parts = [metrics.Accuracy(), ours.BrierScore(), ours.PositionError(), metrics.MacroF1()]
    expected = [score(PairwiseClassifier(), each.clone()) for each in parts]
    for order in ([0, 1, 2, 3], [1, 0, 3, 2], [2, 1, 0, 3]):
        total = functools.reduce(operator.add, (parts[n].clone() for n in order))
        assert score(PairwiseClassifier(), total) == pytest.approx([expected[n] for n in order])

    rankings = [ranked(x, y) for x, y in SEGMENTS[:200]]
    tags = list(datasets.Yeast().take(200))
    for model, data, parts in [
        (PairwiseLabelRanker(), rankings, [ours.KendallTau(), ours.PositionError()]),
        (PairwiseMultiLabelClassifier(), tags, [multioutput.ExactMatch(), ours.PrecisionAtK(1)]),
    ]:
        *apart, total = (
            evaluate.progressive_val_score(data, model.clone(), metric.clone()).get()
            for metric in [*parts, parts[0] + parts[1]]
        )
        assert total == apart


@pytest.mark.parametrize("name", ours.__all__)
def test_a_metric_judges_a_pipeline_if_it_judges_the_last_step(name):
    metric = getattr(ours, name)(*[{"leaf": "root"}] * (name == "TreeDistance"))
    models = [
        *(PairwiseClassifier(), PairwiseMultiLabelClassifier(), PairwiseLabelRanker()),
        *(MultipartiteRanker(), ObjectRanker()),
    ]
    alone = [metric.works_with(model) for model in models]
    assert set(alone) == {True, False}
    assert [metric.works_with(preprocessing.StandardScaler() | each) for each in models] == alone


def test_a_pipeline_may_be_the_learner():
    learner = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    assert accuracy(PairwiseClassifier(learner), *table(rows=300, labels=3)) > 0.8


def test_a_pipeline_passes_arrow_tables():
    xs, ys = table(rows=300, labels=3)
    X = pa.Table.from_pylist([{str(name): v for name, v in x.items()} for x in xs])
    pipeline = preprocessing.StandardScaler() | PairwiseClassifier()
    pipeline.learn_many(X, pa.chunked_array([ys]))
    assert sum(map(operator.eq, pipeline.predict_many(X).to_pylist(), ys)) > 270
    assert pipeline.predict_proba_many(X).column_names == list(map(str, pipeline[-1].labels))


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
