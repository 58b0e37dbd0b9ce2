"""Importances, effects and the summary, against streams whose truth is known."""

import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from lpc_stream import (
    Features,
    Not,
    ObjectRanker,
    OrdinalClassifier,
    OutputCodeClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    export,
    learners,
    load,
)
from lpc_stream.sklearn import as_sklearn
from tests.support import snapshot, table


def shoppers(rows=3000, seed=0):
    """The young and the old leave, and more so on the plan "basic". The rest is idle."""
    random = np.random.default_rng(seed)
    ages, plans = random.uniform(20, 80, rows), random.choice(["basic", "plus", "gold"], rows)
    odds = ((ages - 50) / 10) ** 2 - 3 + 1.5 * (plans == "basic")
    others = random.integers(60, size=rows), random.normal(size=rows)
    xs = [
        {"age": age, "plan": plan, "shop": f"s{shop}", "kg": kg}
        for age, plan, shop, kg in zip(
            *(each.tolist() for each in (ages, plans, *others)), strict=True
        )
    ]
    return xs, np.where(random.logistic(size=rows) < odds, "leaves", "stays").tolist()


XS, YS = shoppers()


def trained(model, xs=XS, ys=YS):
    model.learn_many(xs, ys)
    return model


@pytest.mark.parametrize(
    ("new", "target"),
    [
        (PairwiseClassifier, lambda y: y),
        (lambda: PairwiseClassifier(learners.Blend()), lambda y: y),
        (lambda: OrdinalClassifier(["stays", "leaves"]), lambda y: y),
        (PairwiseLabelRanker, lambda y: [y, *{"leaves", "stays"} - {y}]),
        (PairwiseMultiLabelClassifier, lambda y: [y]),
    ],
)
def test_a_u_shaped_column_comes_first_and_the_idle_ones_last(new, target):
    model = trained(new(), XS, list(map(target, YS)))
    before = snapshot(model)
    for shares in (model.importances(), model.importances("leaves")):
        assert list(shares)[:2] == ["age", "plan"]
        assert sum(shares.values()) == pytest.approx(1)
        assert shares["age"] > 0.5
    plans = model.effect("plan", "leaves")
    assert next(iter(plans)) == "basic"
    assert snapshot(model) == before


def test_a_curve_and_a_categorys_weights_are_the_true_log_odds():
    model = trained(PairwiseClassifier())
    curve, plans = model.effect("age", "leaves"), model.effect("plan", "leaves")
    assert list(curve) == sorted(curve)
    inner = {age: odds for age, odds in curve.items() if 30 < age < 70}
    errors = [odds - ((age - 50) / 10) ** 2 for age, odds in inner.items()]
    assert len(inner) > 4
    assert np.std(errors) < 0.5
    assert plans["basic"] - plans["gold"] == pytest.approx(1.5, abs=0.5)
    assert model.effect("age") == pytest.approx({age: -odds for age, odds in curve.items()})


def test_two_columns_that_matter_only_together_are_found():
    X = np.random.default_rng(0).normal(size=(3000, 5))
    model = trained(PairwiseClassifier(learners.Forest()), X, X[:, 1] * X[:, 3] > 0)
    shares = model.importances()
    assert shares[1] + shares[3] > 0.8


def test_each_label_has_its_own_column():
    X = np.random.default_rng(0).normal(size=(2000, 4))
    model = trained(
        PairwiseMultiLabelClassifier(), X, pd.DataFrame({"a": X[:, 0] > 0, "b": X[:, 2] > 0})
    )
    assert [next(iter(model.importances(tag))) for tag in "ab"] == [0, 2]


def test_the_order_is_that_of_permutation_importance():
    random = np.random.default_rng(0)
    X = random.gamma(2, size=(6000, 12))
    y = (X - 2) @ np.linspace(0.1, 1.5, 12) > random.logistic(size=len(X))
    model, rises = trained(PairwiseClassifier(), X, y), []
    for column in range(12):
        shuffled = X.copy()
        shuffled[:, column] = random.permutation(X[:, column])
        rises.append(-np.log(model.predict_proba_many(shuffled)[np.arange(len(y)), 1 * y]).mean())
    shares = model.importances()
    assert spearmanr(rises, [shares[column] for column in range(12)])[0] > 0.9


def notes(rows=1500):
    random, words = np.random.default_rng(0), ["my", "the", "today", "please", "again", "help"]
    ys = random.choice(["card", "parcel", "login"], rows).tolist()
    xs = [
        {
            "body": " ".join([*random.choice(words, 4), y]),
            "at": {"kg": random.normal()},
            "v": random.normal(size=3),
        }
        for y in ys
    ]
    return xs, ys


def test_a_text_a_vector_and_a_nested_number_are_each_one_column():
    model = trained(PairwiseClassifier(features=Features(text=["body"])), *notes())
    shares = model.importances()
    assert (next(iter(shares)), set(shares)) == ("body", {"body", "at.kg", "v"})
    assert next(iter(model.effect("body", "parcel"))) == "parcel"
    assert model.summary()["columns"] == {"body": "text", "at.kg": "number", "v": "vector"}
    with pytest.raises(ValueError, match="'v' is a vector"):
        model.effect("v", "card")
    with pytest.raises(ValueError, match="pass one, such as 'card'"):
        model.effect("body")


def test_an_object_ranker_has_them_for_its_candidates():
    model, random = ObjectRanker(), np.random.default_rng(0)
    for query in random.normal(size=(300, 4, 2)).tolist():
        x = {at: {"price": price, "idle": idle} for at, (price, idle) in enumerate(query)}
        model.learn_one(x, {at: -each["price"] for at, each in x.items()})
    assert model.importances()["price"] > 0.9
    curve = list(model.effect("price").values())
    assert curve == sorted(curve, reverse=True)
    assert model.summary()["examples"] == 1200


def test_a_stored_model_and_an_export_give_the_same_importances(tmp_path):
    model = trained(PairwiseClassifier())
    export(model, tmp_path / "slim")
    assert pickle.loads(pickle.dumps(model)).importances() == model.importances()
    assert load(tmp_path / "slim").importances() == pytest.approx(model.importances(), abs=0.01)


def test_a_rare_key_that_a_file_hides_is_not_shown():
    model = trained(PairwiseClassifier(), [*XS, {"ada_lovelace": 1.0, **XS[0]}], [*YS, YS[0]])
    loaded = pickle.loads(pickle.dumps(model))
    assert set(loaded.importances()) == set(loaded.summary()["columns"]) == {*XS[0], "(a rare key)"}


def test_merged_labels_are_one():
    xs, ys = table()
    model = trained(PairwiseClassifier(), xs, ys)
    model.merge(0, into=1)
    assert model.importances(0) == model.importances(1) != model.importances(2)
    assert model.summary()["labels"] == {
        1: ys.count(0) + ys.count(1),
        **{label: ys.count(label) for label in (2, 3, 4)},
    }


def test_what_cannot_be_shown_is_refused_by_name():
    model = PairwiseClassifier()
    assert model.importances() == {}
    model.learn_one({"kg": 1}, "only")
    assert model.importances() == {"kg": 1}
    with pytest.raises(ValueError, match="no label 'cat'"):
        model.importances("cat")
    with pytest.raises(ValueError, match="no column 'age'"):
        model.effect("age", "only")
    with pytest.raises(NotImplementedError, match="output codes"):
        trained(OutputCodeClassifier()).importances()


def test_scikit_learn_gets_them_in_the_order_of_its_columns():
    frame = pd.DataFrame(XS)[["kg", "plan", "age", "shop"]]
    wrapper = as_sklearn(PairwiseClassifier())
    assert not hasattr(wrapper, "feature_importances_")
    shares = wrapper.fit(frame, YS).model_.importances()
    assert wrapper.feature_importances_.tolist() == [shares[name] for name in frame]
    X = frame[["kg", "age"]].to_numpy()
    assert wrapper.fit(X, YS).feature_importances_.argmax() == 1


def fading_mean(values):
    return np.average(values, weights=0.999 ** np.arange(len(values))[::-1])


@pytest.mark.parametrize("delay", [0, 40])
def test_the_recent_figures_are_those_of_the_answers_served(delay):
    model, served = PairwiseClassifier(), []
    for n, x in enumerate(XS):
        served.append(model.predict_proba_one(x))
        if n >= delay:
            model.learn_one(XS[n - delay], YS[n - delay])
    judged = [(p, y) for p, y in zip(served[: len(XS) - delay], YS, strict=False) if p][300:]
    found = model.summary()
    assert found["score"] == pytest.approx(
        fading_mean([max(p, key=p.get) == y for p, y in judged]), abs=0.01
    )
    assert found["log_loss"] == pytest.approx(
        fading_mean([-math.log(p[y]) for p, y in judged]), rel=0.25
    )
    assert (found["delay"], found["answered"]) == pytest.approx((delay, 1), abs=0.5)
    assert (found["threshold"], found["changes"]) == (None, [])
    assert pickle.loads(pickle.dumps(model)).summary() == found


def test_a_model_that_has_served_nothing_has_counts_but_no_score():
    found = trained(PairwiseClassifier()).summary()
    assert found["labels"] == {y: YS.count(y) for y in ("leaves", "stays")}
    assert [found[name] for name in ("score", "log_loss", "delay", "answered")] == [None] * 4


def test_the_threshold_is_where_answers_stop():
    model = PairwiseClassifier(precision=0.93)
    answers = model.predict_learn_many(XS, YS).tolist()
    found, later = model.summary(), shoppers(300, 1)[0]
    assert found["answered"] == pytest.approx(
        fading_mean([a is not None for a in answers]), abs=0.02
    )
    are_sure = model.predict_proba_many(later).max(axis=1) >= found["threshold"]
    assert are_sure.tolist() == [answer is not None for answer in model.predict_many(later)]
    assert 0 < are_sure.mean() < 1


def test_a_bounce_counts_as_a_wrong_answer():
    model = trained(PairwiseClassifier())
    model.learn_one(XS[0], Not(model.predict_one(XS[0])))
    assert model.summary()["score"] == 0


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_taggers_score_is_the_micro_f1_of_its_answers(n_jobs):
    ys = [[y, *[x["plan"]] * (x["kg"] > 0)] for x, y in zip(XS, YS, strict=True)]
    model = trained(PairwiseMultiLabelClassifier(), XS[:2000], ys[:2000])
    twin, later, truths = copy.deepcopy(model), XS[2000:], ys[2000:]
    chosen = [model.predict_tags_one(x) for x in later]
    twin.predict_many(later)
    model.learn_many(later, truths, n_jobs=n_jobs)
    twin.learn_many(later, truths)
    both, found = list(zip(chosen, truths, strict=True)), model.summary()
    hits = fading_mean([2 * len({*tags} & {*y}) for tags, y in both])
    assert found["score"] == pytest.approx(hits / fading_mean([len(tags + y) for tags, y in both]))
    assert found == twin.summary()
    assert found["labels"] == {tag: sum(tag in y for y in ys) for tag in model.labels}
    chances = model.predict_proba_one(XS[0])
    assert {*model.predict_tags_one(XS[0])} == {
        t for t, p in chances.items() if p[True] > found["threshold"]
    }


def test_a_rankers_score_is_that_of_its_duels():
    model, random, hits = PairwiseLabelRanker(), np.random.default_rng(0), []
    model.learn_one({}, list(range(6)))
    for _ in range(500):
        duel = random.choice(6, 2, replace=False).tolist()
        result = sorted(duel, reverse=bool(random.random() < 0.2))
        hits.append(model.predict_one({}, among=duel) == result)
        model.learn_one({}, result)
    assert model.summary()["score"] == pytest.approx(fading_mean(hits))


@pytest.mark.parametrize("kind", ["table", "text", "tags"])
def test_a_lasting_change_is_listed_soon_after_it(kind):
    xs = (
        [{"body": f"a {x['plan']} customer aged {x['age']:.0f}"} for x in XS]
        if kind == "text"
        else XS
    )
    ys = [*YS[:2000], *("stays" if y == "leaves" else "leaves" for y in YS[2000:])]
    model = PairwiseMultiLabelClassifier() if kind == "tags" else PairwiseClassifier()
    (change,) = trained(model, xs, [[y] for y in ys] if kind == "tags" else ys).summary()["changes"]
    assert 2000 < change < 2300


def test_each_kind_of_column_is_named():
    xs = [
        x
        | {
            "row": n,
            "at": f"2024-01-{1 + n // 200:02}T{n % 24:02}:00:00",
            "id": f"u{n % 1500}",
            "secret": 1,
        }
        for n, x in enumerate(XS)
    ]
    found = trained(PairwiseClassifier(features=Features(ignore=["secret"])), xs).summary()
    assert found["columns"] == {
        **dict.fromkeys(["age", "kg"], "number"),
        **dict.fromkeys(["id", "shop"], "id"),
        **{"row": "clock", "at": "time", "plan": "category", "secret": "ignored"},
    }


def test_a_change_that_is_spread_over_many_labels_is_listed():
    xs, ys = table(3000, labels=9)
    model = PairwiseClassifier()
    model.predict_learn_many(xs[:2000], ys[:2000])
    assert model.summary()["changes"] == []
    model.predict_learn_many(xs[2000:], [(y + 1) % 9 for y in ys[2000:]])
    assert 2000 < model.summary()["changes"][0] < 2150
