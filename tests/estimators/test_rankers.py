import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import evaluate

from lpc_stream import (
    Features,
    HierarchicalClassifier,
    MultipartiteRanker,
    Not,
    ObjectRanker,
    OrdinalClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    Preferences,
    TopK,
    load,
    metrics,
    save,
)
from lpc_stream.engine.growth import add_labels
from lpc_stream.learners.linear.pair_models import pair_index
from tests.support import DIAGONAL, LOGISTIC, relation, snapshot, table, train

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 3))
XS = [dict(enumerate(row)) for row in X.tolist()]
RANKINGS = np.argsort(X @ RANDOM.normal(size=(3, 5))).tolist()


def taught(model, labels, y):
    """The preferences that one example gives an untrained model with these labels."""
    add_labels(model._engine.model, labels)
    model.learn_one({}, y)
    weights = model._engine.model.state.dense_weights[:, 0]
    return {
        labels[a] + labels[b]
        for a, b in itertools.permutations(range(len(labels)), 2)
        if weights[pair_index(a, b)] * (b - a) > 0
    }


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["c", "a", "d"], "ca cd ad"),
        (["c", {"a", "b"}, "d"], "ca cb cd ad bd"),
        (TopK(["c", "a"]), "ca cb cd ab ad"),
        (TopK([{"a", "b"}]), "ac ad bc bd"),
        (Preferences([("a", "b"), ("b", "c"), ("c", "a")]), "ab bc ca"),
        ([], ""),
    ],
)
def test_a_ranking_teaches_its_own_pairs_and_no_others(y, expected):
    assert taught(PairwiseLabelRanker(DIAGONAL), list("abcd"), y) == set(expected.split())


@pytest.mark.parametrize(
    ("y", "expected"), [(Not("b"), "ab cb db"), (Preferences([("d", "a")]), "da")]
)
def test_weak_feedback_teaches_its_own_pairs(y, expected):
    assert taught(PairwiseClassifier(DIAGONAL), list("abcd"), y) == set(expected.split())


def test_enrichment_teaches_the_pairs_that_an_order_or_a_tree_decides():
    grader = OrdinalClassifier(list("abcde"), learner=LOGISTIC)
    assert taught(grader, list("ecadb"), "c") == {"ca", "cb", "cd", "ce", "ba", "de"}
    parents = {"a": "x", "b": "x", "x": "top", "c": "top", "d": None, "e": None}
    placer = HierarchicalClassifier(parents, enrich=True, learner=DIAGONAL)
    assert taught(placer, list("abcde"), "a") == {
        "ab",
        "ac",
        "ad",
        "ae",
        "bc",
        "bd",
        "be",
        "cd",
        "ce",
    }


def test_bounced_tickets_alone_teach_a_classifier_in_batches_too():
    xs, ys = table(rows=1500, labels=3)
    weak = [Not((y + 1 + n % 2) % 3) for n, y in enumerate(ys)]
    one, many = train(PairwiseClassifier(), xs, weak), PairwiseClassifier()
    many.learn_many(xs, weak)
    assert snapshot(one) == snapshot(many)
    assert np.mean(one.predict_many(xs) == ys) > 0.85


@pytest.mark.parametrize("aggregation", ["voting", "kemeny", "iterated"])
def test_rankers_run_under_rivers_validation(aggregation):
    model = PairwiseLabelRanker(DIAGONAL, aggregation=aggregation)
    assert model.predict_one(XS[0]) is None
    tau = evaluate.progressive_val_score(
        zip(XS, RANKINGS, strict=True), model, metrics.KendallTau()
    )
    assert tau.get() > 0.9
    assert model.rank_one(XS[0], top=2) == model.predict_one(XS[0])[:2]
    assert model.predict_many(X).tolist() == [model.predict_one(x) for x in XS]
    assert sorted(model.predict_one(XS[0], among=[1, 3, 9])) == [1, 3]


def test_the_classifiers_iterated_ranking_starts_with_its_winner():
    xs, ys = table(labels=12, features=2)
    model = train(PairwiseClassifier(), xs, ys)
    rankings = [model.rank_one(x, aggregation="iterated") for x in xs]
    for x, ranking in zip(xs[:40], rankings, strict=False):
        assert ranking == [model.predict_one(x, among=ranking[place:]) for place in range(12)]
    assert rankings != [model.rank_one(x) for x in xs]


def test_a_partial_order_trades_completeness_for_correctness():
    model = train(PairwiseLabelRanker(DIAGONAL), XS[:60], RANKINGS[:60])
    relation = model.preferences_one(XS[0])
    assert len(relation) == 20
    assert all(p + relation[b, a] == pytest.approx(1) for (a, b), p in relation.items())

    def judge(metric, confidence):
        for x, y in zip(XS[60:], RANKINGS[60:], strict=True):
            metric.update(y, model.partial_order_one(x, confidence))
        return metric.get()

    assert judge(metrics.Correctness(), 0.95) > judge(metrics.Correctness(), 0.5)
    assert 0.3 < judge(metrics.Completeness(), 0.95) < judge(metrics.Completeness(), 0.5)


def test_instances_are_scored_by_the_published_formula():
    grades = np.digitize(X[:, 0] + X[:, 1], [-1, 0, 1.5]).tolist()
    model, metric = MultipartiteRanker(learner=LOGISTIC), metrics.CIndex()
    assert evaluate.progressive_val_score(zip(XS, grades, strict=True), model, metric).get() > 0.97
    labels, r = relation(model, XS[0])
    p, at = np.bincount(grades) / 600, labels.index
    expected = sum((p[i] + p[j]) * r[at(j), at(i)] for i, j in itertools.combinations(range(4), 2))
    assert model.predict_one(XS[0]) == pytest.approx(expected / 3, abs=1e-6)


def test_top_down_prediction_follows_the_likeliest_branch():
    model = HierarchicalClassifier({"a": "x", "b": "x", "c": "y"}, learner=DIAGONAL)
    model.predict_proba_one = lambda x, among: {"a": 0.31, "b": 0.29, "c": 0.4}
    assert model.node_proba_one({}) == pytest.approx(
        {"x": 0.6, "a": 0.31, "b": 0.29, "y": 0.4, "c": 0.4}
    )
    assert model.predict_path_one({}) == ["x", "a"]
    model.predict_proba_one = lambda x, among: {"x": 0.5, "a": 0.1, "c": 0.4}
    assert model.predict_path_one({}) == ["x"]


def queries(count, seed):
    """The cheap win for the thrifty and the dear for the others; red always helps."""
    random = np.random.default_rng(seed)
    for query in range(count):
        is_thrifty = bool(query % 2)
        x = {
            f"{seed}.{query}.{n}": {
                "price": random.normal(2000, 5),
                "colour": ["red", "blue"][n % 2],
            }
            for n in range(4)
        }
        worth = {
            n: (1 - 2 * is_thrifty) * c["price"] + 4 * (c["colour"] == "red") for n, c in x.items()
        }
        yield x, sorted(x, key=worth.get, reverse=True), {"context": {"thrifty": is_thrifty}}


def test_objects_never_seen_are_ranked_by_their_features_and_context(tmp_path):
    model = ObjectRanker()
    assert evaluate.progressive_val_score(queries(200, 0), model, metrics.KendallTau()).get() > 0.9
    save(model, tmp_path / "model")
    twin = load(tmp_path / "model")
    for x, y, extra in queries(5, 1):
        assert twin.score_one(x, **extra) == model.score_one(x, **extra)
        for each in (model, twin):
            each.learn_one(x, TopK(y[:1]), **extra)
    assert snapshot(twin) == snapshot(model)
    assert model.predict_one({}) == []
    with pytest.warns(UserWarning, match="is now absent"):
        assert model.predict_one({"only": {}}) == ["only"]


@pytest.mark.parametrize(
    ("model", "good", "bad", "message"),
    [
        (PairwiseLabelRanker(DIAGONAL), ["a", "b"], ["a", "b", "a"], "'a' is in the ranking twice"),
        (
            PairwiseLabelRanker(DIAGONAL),
            ["a", "b"],
            ["new", {"a", "new"}],
            "'new' is in the ranking",
        ),
        (PairwiseLabelRanker(DIAGONAL), ["a"], Preferences([("c", "c")]), "preferred to itself"),
        (PairwiseLabelRanker(DIAGONAL), ["a"], "ab", "a ranking is a list"),
        (PairwiseLabelRanker(DIAGONAL), ["a"], {"a", "b"}, "a ranking is a list"),
        (PairwiseClassifier(), "a", Preferences([("a", "b", "c")]), r"is \(winner, loser\)"),
        (PairwiseClassifier(), "a", Not(None), "the label is None"),
        (OrdinalClassifier(["a", "b"], learner=LOGISTIC), "a", "c", "grade 'c' is not in order"),
        (MultipartiteRanker(learner=LOGISTIC), 1, "10", "'10' is not a number; pass order"),
        (HierarchicalClassifier({"a": "b"}, learner=DIAGONAL), "b", "c", "'c' is not in parents"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_target_is_named_and_nothing_is_lost(model, good, bad, message):
    before = snapshot(train(model, XS[:3], [good] * 3))
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_one({"new": 1}, bad)
    with pytest.raises((TypeError, ValueError), match=f"row 1: .*{message}"):
        model.learn_many(XS[:2], [good, bad])
    assert snapshot(model) == before


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: HierarchicalClassifier({"a": "b", "b": "c", "c": "b"}), "cycle: 'b' is its own"),
        (lambda: OrdinalClassifier([1, 2, 1]), "grade 1 is in order twice"),
        (lambda: ObjectRanker().learn_one({"a": {}}, ["a", "z"]), "'z', which is not a candidate"),
        (lambda: ObjectRanker().predict_one({"a": {"p": b"x"}}), "candidate 'a': feature 'p'"),
        (lambda: ObjectRanker(DIAGONAL, features=Features(absent="unknown")), "absent feature"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()


@pytest.mark.parametrize("learner", [None, DIAGONAL], ids=str)
@pytest.mark.parametrize(("wins", "expected"), [(10, 0.505), (500, 0.75)])
def test_a_draw_teaches_one_half(learner, wins, expected):
    random = np.random.default_rng(0)
    ys = [["a", "b", "c"] if n < wins else [{"a", "b"}, "c"] for n in random.permutation(1000)]
    xs = [{"noise": value} for value in random.normal(size=1000)]
    models = [train(PairwiseLabelRanker(learner, ties=ties), xs, ys) for ties in ("draw", "ignore")]
    drawn, ignored = (model.preferences_one({"noise": 0}) for model in models)
    assert drawn["a", "b"] == pytest.approx(expected, abs=0.04)
    assert min(drawn["a", "c"], drawn["b", "c"]) > 0.99
    # Ten wins and no loss justify about 11/12, by Laplace's rule. The default's rating gives .94.
    assert ignored["a", "b"] > (0.99 if wins > 10 else 0.9)
    batched = models[0].clone()
    batched.learn_many(xs, ys)
    assert snapshot(batched) == snapshot(models[0])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_holds_places(frame):
    places = frame({"a": [2, 1, None], "b": [3, 1, 2], "c": [1, 2, 1]})
    model, X = PairwiseLabelRanker(), np.eye(3)
    model.learn_many(X, places)
    expected = PairwiseLabelRanker()
    expected.learn_many(X, [["c", "a", "b"], [{"a", "b"}, "c"], ["c", "b"]])
    assert snapshot(model) == snapshot(expected)
    with pytest.raises(TypeError, match="row 0: label 'first' has the place 'a'"):
        model.learn_many(X, frame({"first": list("abc")}))
