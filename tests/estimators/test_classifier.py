import collections
import enum
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lpc_stream import Features, PairwiseClassifier
from tests.support import as_matrix, every_learner, snapshot, table, train

Colour = enum.Enum("Colour", ["RED"])


@pytest.fixture
def model():
    return train(PairwiseClassifier(), *table())


X0 = table()[0][0]


def test_an_empty_model_has_no_answer():
    model = PairwiseClassifier()
    assert model.predict_one({"a": 1}) is None
    assert model.predict_proba_one({"a": 1}) == {}
    assert model.rank_one({"a": 1}) == model.trace_one({"a": 1}) == model.labels == []
    assert "No label" in model.debug_one({"a": 1})
    assert model.predict_many(np.ones((2, 1))).tolist() == [None, None]
    assert model.predict_proba_many(np.ones((2, 1))).shape == (2, 0)


def test_one_label_is_certain():
    model = train(PairwiseClassifier(), [{}], ["only"])
    assert model.predict_proba_one({"a": 1}) == {"only": 1}
    assert model.trace_one({}) == []


def test_labels_and_names_of_any_type_come_back_as_given():
    labels = ["1", 1, (1, "a"), 2.5, Colour.RED, np.bool_(False), frozenset([1]), b"x", "007"]
    xs = [{label: 1.0} for label in labels]
    model = train(PairwiseClassifier(), xs * 10, labels * 10)
    for answers in ([model.predict_one(x) for x in xs], model.predict_many(xs), model.labels):
        assert all(a is label for a, label in zip(answers, labels, strict=True))


def test_any_mapping_and_number_type_reads_like_floats():
    xs, ys = table()
    xs = [{name: round(value) for name, value in x.items()} for x in xs]
    expected = snapshot(train(PairwiseClassifier(), xs, ys))
    for convert in (float, np.int32, np.float32, str):
        others = [{name: convert(value) for name, value in x.items()} for x in xs]
        assert snapshot(train(PairwiseClassifier(), others, ys)) == expected
    assert snapshot(train(PairwiseClassifier(), map(collections.Counter, xs), ys)) == expected


def test_among_limits_every_prediction(model):
    among = set(model.rank_one(X0)[-2:]) | {"never seen"}
    winner, loser = model.rank_one(X0, among=among)
    assert {winner, loser} < among
    assert model.predict_one(X0, among=among) == model.predict_many([X0], among=among)[0] == winner
    [(a, b, preference)] = model.trace_one(X0, among=iter(among))
    assert model.predict_proba_one(X0, among=among) == pytest.approx(
        {a: preference, b: 1 - preference}
    )
    assert model.predict_proba_many([X0], among=among).shape == (1, 2)
    assert model.predict_one(X0, among=["never seen"]) is model.predict_one(X0, among=[]) is None
    assert model.predict_many([X0], among=[]).tolist() == [None]


@every_learner
@pytest.mark.parametrize("voting", ["binary", "weighted"])
def test_all_answers_agree_with_asking_every_pair(learner, voting):
    xs, ys = table(rows=200, labels=12, features=3)
    model = PairwiseClassifier(learner, voting=voting)
    exhaustive = PairwiseClassifier(learner, voting=voting, search="all")
    for x, y in zip(xs, ys, strict=True):
        model.learn_one(x, y)
        exhaustive.learn_one(x, y)
        query = xs[y]
        ranking, probabilities = model.rank_one(query), model.predict_proba_one(query)
        assert ranking == exhaustive.rank_one(query)
        assert model.rank_one(query, top=3) == ranking[:3]
        assert model.predict_one(query) == ranking[0]
        assert sum(probabilities.values()) == pytest.approx(1, abs=1e-12)
        best = probabilities.pop(ranking[0])
        assert all(0 < p < best for p in probabilities.values())


def test_the_trace_shows_the_winner_meeting_everyone(model):
    winner, trace = model.predict_one(X0), model.trace_one(X0)
    assert {b if a == winner else a for a, b, _ in trace if winner in (a, b)} == (
        set(model.labels) - {winner}
    )
    assert len(trace) < 10
    assert len(train(PairwiseClassifier(search="all"), *table()).trace_one(X0)) == 10


def test_the_uncorrected_coupling_can_overrule_the_vote():
    xs, ys = table(labels=15, features=2)
    model = train(PairwiseClassifier(match_vote=False), xs, ys)
    likeliest = np.array(model.labels)[model.predict_proba_many(xs).argmax(axis=1)]
    assert 0 < np.mean(likeliest != model.predict_many(xs)) < 0.5


def test_a_weight_of_zero_teaches_nothing(model):
    before = snapshot(model)
    model.learn_one({"new": 1}, "new label", w=0)
    model.learn_many([X0 | {"new": 1}], ["new label"], w=[0])
    assert snapshot(model) == before


def test_batch_weights_equal_single_weights():
    xs, ys = table()
    weights = np.random.default_rng(0).choice([0, 0.5, 4], size=len(ys))
    one, many = PairwiseClassifier(), PairwiseClassifier()
    for x, y, w in zip(xs, ys, weights, strict=True):
        one.learn_one(x, y, w=w)
    many.learn_many(as_matrix(xs), np.array(ys), weights)
    assert snapshot(one) == snapshot(many) != snapshot(train(PairwiseClassifier(), xs, ys))


def test_answers_come_in_the_callers_container():
    frame = pd.DataFrame({"a": [0.0, 1.0] * 10}, index=range(100, 120))
    model = PairwiseClassifier()
    first = model.predict_learn_many(frame, pd.Series(["no", "yes"] * 10))
    assert first.index.equals(frame.index)
    assert first[100] is None
    assert model.predict_many(frame).tolist() == ["no", "yes"] * 10
    assert model.predict_proba_many(frame).columns.tolist() == ["no", "yes"]
    polars = pl.DataFrame({"a": [0.0, 1.0]})
    assert model.predict_many(polars).equals(pl.Series(["no", "yes"]))
    assert model.predict_proba_many(polars).columns == ["no", "yes"]
    assert len(model.predict_many(frame[:0])) == 0


def test_numeric_labels_come_back_in_a_numeric_array(model):
    assert model.predict_many([X0]).dtype == np.int64


def caught(action):
    with warnings.catch_warnings(record=True, action="always") as found:
        action()
    assert all(warning.filename == __file__ for warning in found)
    return [str(warning.message) for warning in found]


@pytest.mark.parametrize("call", ["learn_one", "predict_one", "learn_many", "predict_many"])
def test_a_vanished_column_is_warned_of_once(model, call):
    x = {name: value for name, value in X0.items() if name != 0}
    arguments = (x, 1) if call.endswith("one") else (pd.DataFrame([x]), [1])
    arguments = arguments[: 1 + call.startswith("learn")]
    [message] = caught(lambda: [getattr(model, call)(*arguments) for _ in range(3)])
    assert "feature 0 was never absent or zero" in message


def test_a_zero_or_an_expected_absence_is_no_warning(model):
    assert not caught(lambda: model.learn_one({0: 0.0}, 1))
    sensors = train(PairwiseClassifier(features=Features(absent="unknown")), *table())
    assert not caught(lambda: sensors.learn_one({}, 1))


def test_an_id_column_needs_no_warning():
    xs = [{"id": f"n{n}", "city": f"c{n % 30}"} for n in range(900)]
    model = PairwiseClassifier()
    assert not caught(lambda: model.learn_many(xs, [0, 1] * 450))
    assert model._engine.model.encoder.size < 100


def test_a_pickle_of_a_newer_format_is_refused(model):
    with pytest.raises(ValueError, match="upgrade lpc-stream"):
        PairwiseClassifier().__setstate__(model.__getstate__() | {"format": 99})
