import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, datasets, evaluate, feature_extraction, preprocessing
from river import metrics as river_metrics
from scipy import sparse

from lpc_stream import Features, PairwiseClassifier, learners, metrics
from lpc_stream import PairwiseMultiLabelClassifier as Tagger
from tests.support import (
    DUAL,
    allows_vanishing,
    learned,
    naive,
    progressive,
    snapshot,
    table,
    tag_sets,
    texts,
    train,
)

XS, CLASSES = table(rows=600)
YS = tag_sets(CLASSES)
TAGS = [*range(5), "group 0", "group 1", "group 2", "never"]
THRESHOLDS = ["cardinality", "neutral", "per_label", 0.3]


def logistic_stream(rows=6000, tags=8):
    """Tags from common to rare, with their true probabilities."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 5))
    probabilities = 1 / (1 + np.exp(X @ random.normal(size=(5, tags)) + np.linspace(0, 4, tags)))
    return X, random.random(probabilities.shape) < probabilities


def test_an_empty_model_has_no_tags():
    model = Tagger()
    assert model.predict_one({"a": 1}) == model.predict_proba_one({"a": 1}) == {}
    assert model.predict_tags_one({}) == model.rank_one({}) == model.trace_one({}) == []
    assert model.predict_many(np.ones((2, 1))).shape == (2, 0)
    assert train(model, [{"a": 1}], [[]]).labels == []


@pytest.mark.parametrize(
    "kind",
    [
        list,
        tuple,
        frozenset,
        iter,
        lambda y: sorted(y, key=str, reverse=True) * 2,
        lambda y: dict.fromkeys(y, True),
        lambda y: {tag: tag in y for tag in TAGS},
        lambda y: {tag: np.int8(tag in y) for tag in reversed(TAGS)},
    ],
)
def test_every_form_of_target_gives_the_same_model(kind):
    for rows in (100, 600):
        expected = snapshot(train(Tagger(), XS[:rows], YS[:rows]))
        assert snapshot(train(Tagger(), XS[:rows], map(kind, YS[:rows]))) == expected
        (batched := Tagger()).learn_many(XS[:rows], list(map(kind, YS[:rows])))
        assert snapshot(batched) == expected


@pytest.mark.parametrize("unlisted", ["irrelevant", "unknown"])
@pytest.mark.parametrize(
    "container",
    [np.array, pd.DataFrame, lambda Y: [dict(enumerate(y)) for y in Y], lambda Y: Y.astype(object)],
)
def test_a_matrix_of_targets_equals_their_dicts(container, unlisted):
    X, Y = logistic_stream(400)
    Y = np.where(np.random.default_rng(1).random(Y.shape) < 0.3, np.nan, Y)
    weights = np.arange(400) % 3
    one, many = Tagger(unlisted=unlisted), Tagger(unlisted=unlisted)
    for x, y, w in zip(X, Y, weights, strict=True):
        one.learn_one(dict(enumerate(x)), dict(enumerate(y)), w=w)
    many.learn_many(X, container(Y), weights)
    assert learned(many) == learned(one)


def test_sparse_and_polars_targets_and_frames_as_answers():
    X, Y = logistic_stream(300)
    expected = Tagger().predict_learn_many(X, Y)
    assert (Tagger().predict_learn_many(X, sparse.csr_array(Y)) == expected).all()
    model = Tagger()
    found = model.predict_learn_many(pd.DataFrame(X), pl.DataFrame(Y))
    assert found.columns.tolist() == model.labels
    assert (found.to_numpy() == expected).all()


def test_answers_come_in_the_columns_asked_for():
    X, Y = logistic_stream(400)
    Y = np.column_stack([Y[:, ::-1], np.zeros(400, bool)])
    model, expected = Tagger(), Tagger().predict_learn_many(X, Y)
    tags = [set(np.flatnonzero(y).tolist()) for y in Y]
    np.testing.assert_array_equal(model.predict_learn_many(X, tags, columns=Y), expected)
    chosen = [[tag in model.predict_tags_one(x) for tag in range(9)] for x in X]
    assert model.predict_many(X, columns=Y).tolist() == chosen
    assert model.predict_many(X, columns=Y, sparse=True, n_jobs=2).toarray().tolist() == chosen
    assert model.predict_many(X, columns=[7, 6]).tolist() == [[row[7], row[6]] for row in chosen]
    frame = model.predict_proba_many(pd.DataFrame(X), among=[7, 2], columns=pd.DataFrame(Y))
    assert frame.iloc[0].tolist() == [
        model.predict_proba_one(X[0])[tag][True] if tag in (2, 7) else 0 for tag in range(9)
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [("ab", "is a str"), ({1}, "is a set"), ([1, 1], "1 2 times"), ([None], "label is None")],
)
def test_bad_columns_are_named_before_anything_is_learned(columns, message):
    model = Tagger()
    with pytest.raises((TypeError, ValueError), match=message):
        model.predict_learn_many(XS[:3], YS[:3], columns=columns)
    assert model.labels == []


def test_a_ranking_of_many_tags_follows_their_probabilities():
    X, Y = many_tags(300, 3000, True)
    model = Tagger(threshold=1e-30)
    model.learn_many(X, Y)
    x = dict.fromkeys(X[[0]].indices.tolist(), 1.0)
    ranking, probabilities = model.rank_one(x), model.predict_proba_one(x)
    assert ranking == sorted(model.labels, key=lambda tag: -probabilities[tag][True])
    assert model.rank_one(x, top=40) == ranking[:40]
    relevant = len(set(Y.nonzero()[1]))
    assert model.predict_many(sparse.vstack([X] * 8), sparse=True).nnz == 2400 * relevant


def test_the_published_method_matches_its_twin():
    random = np.random.default_rng(0)
    settings = {"threshold": "neutral", "features": Features(scale=False)}
    model, twin = (
        Tagger(learners.Perceptron(), **settings),
        naive.AllPairs(6, lambda: naive.Perceptron(5)),
    )
    for step in range(300):
        row = random.integers(-3, 4, size=4).astype(float)
        x, relevant = (
            np.append(row, 1),
            {min(step, 4) + 1} if step < 5 else set(random.integers(1, 6, 2)),
        )
        unknown = {5} - relevant if step > 5 and step % 3 == 0 else set()
        if step >= 5:
            margins = [[a != b and twin.margin(x, a, b) for b in range(6)] for a in range(6)]
            order = naive.ranking(margins, weighted=False)
            assert model.predict_tags_one(dict(enumerate(row))) == order[: order.index(0)]
            assert model.rank_one(dict(enumerate(row))) == [tag for tag in order if tag]
        model.learn_one(
            dict(enumerate(row)), dict.fromkeys(relevant, True) | dict.fromkeys(unknown)
        )
        level = [1, *(2 if tag in relevant else 0 for tag in range(1, 6))]
        for (a, b), pair in twin.models.items():
            if level[a] != level[b] and not unknown & {a, b}:
                pair.learn(x, np.sign(level[a] - level[b]), 1)


@pytest.mark.parametrize("learner", [None, learners.Perceptron(), learners.AROW("tied")], ids=str)
@pytest.mark.parametrize("threshold", THRESHOLDS)
def test_all_answers_agree_with_each_other_and_with_asking_every_pair(learner, threshold):
    model = train(Tagger(learner, threshold=threshold), XS[:300], YS[:300])
    exhaustive = train(model.clone({"search": "all"}), XS[:300], YS[:300])
    for x in XS[300:400]:
        chosen, ranking = model.predict_tags_one(x), model.rank_one(x)
        assert (chosen, ranking) == (exhaustive.predict_tags_one(x), exhaustive.rank_one(x))
        assert model.rank_one(x, top=2) == ranking[:2]
        assert model.predict_one(x) == {tag: tag in chosen for tag in TAGS}
        if threshold in ("cardinality", "neutral"):
            assert chosen == ranking[: len(chosen)]
        if threshold == 0.3:
            assert set(chosen) == {
                t for t, p in model.predict_proba_one(x).items() if p[True] > 0.3
            }
        asked = [frozenset(pair[:2]) for pair in model.trace_one(x)]
        assert len(set(asked)) == len(asked)
        assert set(asked[:8]) == {frozenset([tag, None]) for tag in model.labels}


def test_qweighted_asks_few_of_many_tags_pairs():
    xs, ys = table(rows=3000, labels=60, features=20)
    model = Tagger(learners.Perceptron(), threshold="neutral")
    model.learn_many(xs, tag_sets(ys))
    assert np.mean([len(model.trace_one(x)) for x in xs[:100]]) < 63 * 64 / 2 / 5


@pytest.mark.parametrize("threshold", [*THRESHOLDS, 1e-9])
def test_a_tag_that_is_never_relevant_is_never_predicted(threshold):
    ys = [{tag: tag in y for tag in TAGS} | {"unsure": None} for y in YS]
    model = Tagger(threshold=threshold)
    assert not any(p["never"] or p["unsure"] for p in progressive(model, XS, ys))
    assert set(model.labels) == set(TAGS) - {"never"}


@pytest.mark.parametrize("unlisted", ["irrelevant", "unknown"])
def test_a_tag_of_unknown_relevance_learns_nothing(unlisted):
    model = train(Tagger(unlisted=unlisted), XS, [{tag: tag in y for tag in TAGS} for y in YS])

    def weights(tag):
        inner = model._engine.model
        return inner.state.weights_of(inner.labels.indices[tag], 0)[0].tolist()

    before = {tag: weights(tag) for tag in (0, 1)}
    train(model, XS[:20], [{0: True, 1: None} if unlisted == "irrelevant" else {0}] * 20)
    assert (weights(0) != before[0], weights(1) == before[1]) == (True, True)


@pytest.mark.parametrize("hidden", [0, 0.7])
def test_cardinality_and_calibration_count_only_known_tags(hidden):
    X, Y = logistic_stream()
    model = Tagger()
    told = np.where(np.random.default_rng(1).random(Y.shape) < hidden, np.nan, Y)
    model.learn_many(X[:4000], told[:4000])
    truth = Y[4000:, model.labels]
    assert model.predict_many(X[4000:]).sum() == pytest.approx(truth.sum(), rel=0.1)
    probabilities = model.predict_proba_many(X[4000:]).ravel()
    gaps = np.bincount((10 * probabilities).astype(int), probabilities - truth.ravel())
    assert np.abs(gaps).sum() / truth.size < 0.03


def many_tags(rows, tags, signal):
    """Four tags a document, most of them rare, each with words of its own."""
    random = np.random.default_rng(0)
    popularity, own_words = 1 / (np.arange(tags) + 10), random.integers(1000, size=(tags, 10))
    X, Y = random.random((rows, 1000)) < 0.03, np.zeros((rows, tags), bool)
    for x, y in zip(X, Y, strict=True):
        y[random.choice(tags, 4, replace=False, p=popularity / popularity.sum())] = True
        x[own_words[y].ravel()] |= signal
    return sparse.csr_array(X), Y


@pytest.mark.parametrize(("signal", "least_f1"), [(True, 0.4), (False, 0.005)])
def test_the_cut_holds_when_most_of_the_first_tags_are_new(signal, least_f1):
    X, Y = many_tags(1500, 3000, signal)
    model = Tagger()
    chosen = model.predict_learn_many(X, Y)[1000:]
    truth = Y[1000:, model.labels]
    assert chosen.sum() == pytest.approx(truth.sum(), rel=0.15)
    assert 2 * (chosen & truth).sum() / (chosen.sum() + truth.sum()) > least_f1


@pytest.mark.filterwarnings("ignore:.*max_memory")
@pytest.mark.parametrize("unlisted", ["irrelevant", "unknown"])
@pytest.mark.parametrize("max_memory", [200_000, 1 << 30])
@pytest.mark.parametrize("stream", [table, texts])
def test_threads_equal_one_while_tags_and_features_keep_coming(stream, max_memory, unlisted):
    xs, ys = stream(rows=3000, labels=12)
    xs = [x | {f"late {n // 700}": 1.0} for n, x in enumerate(xs)]
    targets = [
        {y % (2 + n // 60): True, (y + n) % (3 + n // 50) + 2: [True, False, None][n % 7 % 3]}
        for n, y in enumerate(ys)
    ]
    one, three = (Tagger(unlisted=unlisted, max_memory=max_memory) for _ in range(2))
    one.learn_many(xs, targets, np.arange(3000) % 4)
    three.learn_many(xs, targets, np.arange(3000) % 4, n_jobs=3)
    assert snapshot(three) == snapshot(one)


def test_among_limits_every_prediction():
    model = train(Tagger(), XS, YS)
    among = [model.rank_one(XS[0])[place] for place in (0, -1)]
    assert model.rank_one(XS[0], among=[*among, "never"]) == among
    assert model.predict_one(XS[0], among=among) == {among[0]: True, among[1]: False}
    assert model.predict_proba_one(XS[0], among=among).keys() == set(among)
    assert model.predict_many(XS[:3], among=among).shape == (3, 2)
    assert model.predict_tags_one(XS[0], among=[]) == []


@pytest.mark.parametrize("rows", [20, 600])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ("urgent", r"the string 'urgent'; pass a collection of tags: \['urgent'\]"),
        (None, "the target is None"),
        (3, "the target is 3"),
        (["new", None], "label is None"),
        ([None], "label is None"),
        ({None: False}, "label is None"),
        ({"new", math.nan}, "label is nan"),
        (["new", ["a"]], "not hashable"),
        ({"new": True, 0: "0"}, "tag 0 has the value '0'"),
        ({0: 0.5}, "tag 0 has the value 0.5"),
        ({"other": 2}, "tag 'other' has the value 2"),
        (list("abc"), r"'c' would exceed max_labels \(10\)"),
    ],
)
def test_a_bad_target_is_named_and_changes_nothing(rows, y, message):
    model = train(Tagger(max_labels=10), XS[:rows], YS[:rows])
    before = snapshot(model)
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_one(XS[0] | {"new": 1}, y)
    with pytest.raises((TypeError, ValueError), match=f"row 1: .*{message}"):
        model.learn_many(XS[:3], [YS[0], y, YS[2]])
    assert snapshot(model) == before


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        (np.array([[0, 1], [2, 0]]), "row 1: tag 0 has the value 2"),
        (pd.DataFrame({"a": [True, "yes"]}), "row 1: tag 'a' has the value 'yes'"),
        (np.array([[0], [np.inf]]), "row 1: tag 0 has the value"),
        (np.ones((3, 1)), "X has 2 rows but y has 3"),
    ],
)
def test_a_bad_matrix_of_targets_is_named(Y, message):
    with pytest.raises(ValueError, match=message):
        Tagger().learn_many(XS[:2], Y)


@pytest.mark.parametrize("threshold", ["best", 0, 1.5, None, math.nan])
def test_a_bad_threshold_is_named(threshold):
    with pytest.raises(ValueError, match=r"^threshold is"):
        Tagger(threshold=threshold)


def test_the_classifier_refuses_the_taggers_learner():
    with pytest.raises(ValueError, match="only tags"):
        PairwiseClassifier(learners.NeutralAROW())


@allows_vanishing
@pytest.mark.parametrize("learner", [None, learners.Perceptron(), DUAL], ids=str)
def test_rivers_checks_pass(learner, monkeypatch):
    # Music would be downloaded.
    monkeypatch.setattr(datasets, "Music", datasets.Yeast)
    checks.check_estimator(Tagger(learner))


def test_rivers_metrics_and_ours_agree_under_progressive_validation():
    data = list(datasets.Yeast().take(500))

    def score(metric):
        return evaluate.progressive_val_score(data, Tagger(), metric).get()

    multioutput = river_metrics.multioutput
    theirs = score(multioutput.MicroAverage(river_metrics.F1()))
    assert theirs == pytest.approx(score(metrics.MicroF1()), abs=1e-12)
    assert 0.05 < score(multioutput.ExactMatch()) == pytest.approx(score(metrics.ExactMatch()))


def test_ranking_metrics_see_the_whole_ranking_through_predict_one():
    model = train(Tagger(), XS[:300], YS[:300])
    for metric in (metrics.AveragePrecision, metrics.RankingLoss, metrics.PrecisionAtK):
        by_prediction, by_ranking = metric(), metric()
        for x, y in zip(XS[300:], YS[300:], strict=True):
            by_prediction.update(y, model.predict_one(x))
            by_ranking.update(y, model.rank_one(x))
        assert by_prediction.get() == by_ranking.get()


def test_pipelines_with_delayed_labels():
    pipeline = preprocessing.StandardScaler() | Tagger()
    data = zip(XS, YS, strict=True)
    assert evaluate.progressive_val_score(data, pipeline, metrics.MicroF1(), delay=20).get() > 0.63
    words = train(
        feature_extraction.BagOfWords() | Tagger(),
        ["a card", "the parcel"] * 30,
        [{"cards"}, {"post"}] * 30,
    )
    assert words.predict_one("parcel") == {"cards": False, "post": True}


@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_multi_hot_rows_are_a_matrix_in_a_batch_and_refused_one_by_one(kind):
    xs, ys = table(rows=30)
    Y = np.array([[y > 2, y % 2, 0] for y in ys], int)
    model, twin = Tagger(), Tagger()
    model.learn_many(xs, [kind(row) for row in Y.tolist()])
    twin.learn_many(xs, Y)
    model.learn_one(xs[0], [0, 1])
    twin.learn_one(xs[0], {0, 1})
    with pytest.raises(ValueError, match=r"multi-hot row.*dict\(enumerate"):
        model.learn_one(xs[0], kind([1, 0, 1]))
    assert snapshot(model) == snapshot(twin)
