"""Renaming, merging and retiring labels."""

import copy
import io
import pickle

import numpy as np
import pytest

from lpc_stream import (
    Not,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PlackettLuceRanker,
    Preferences,
    TopK,
    load,
    save,
)
from tests.support import (
    CLASSES,
    DIAGONAL,
    MODELS,
    TAGS,
    model_case,
    progressive,
    questions,
    slow_part,
    snapshot,
    table,
    train,
)

XS, YS = table(rows=700)
FIXED = ("ordinal", "multipartite", "hierarchical", "output code")
NAMES = ["classes-None", "tags-None", "tags-Perceptron(averaged=False)"]
NAMES += ["classes-AROW(covariance='tied', regularization=1.0)", "dag", "ranker"]
NAMES += ["luce classes", "luce ranker", "competence"]
changeable = pytest.mark.parametrize(("task", "learner"), list(map(model_case, NAMES)))


def reopened(model):
    save(model, file := io.BytesIO())
    return load(io.BytesIO(file.getvalue()))


def spelled(answer, old, new):
    if isinstance(answer, dict):
        return {spelled(key, old, new): value for key, value in answer.items()}
    if isinstance(answer, list):
        return [spelled(each, old, new) for each in answer]
    return new if answer == old else answer


@changeable
@pytest.mark.parametrize("rows", [20, 400])
def test_renaming_changes_only_the_name_and_late_examples_count(task, learner, rows):
    ys = task.targets(YS)
    model = train(task.estimator(learner), XS[:rows], ys[:rows])
    progressive(model, XS[:2], ys[:2])
    plain = copy.deepcopy(model)
    model.rename(2, "interim")
    model.rename("interim", "two")
    assert set(model.labels) == set(spelled(plain.labels, 2, "two"))
    batched, stored = copy.deepcopy(model), reopened(model)
    expected = spelled(progressive(plain, XS[rows:], ys[rows:]), 2, "two")
    assert progressive(model, XS[rows:], ys[rows:]) == expected
    assert progressive(stored, XS[rows:], ys[rows:]) == expected
    batched.learn_many(XS[rows:], ys[rows:])
    assert slow_part(batched) == slow_part(model)
    assert snapshot(stored) == snapshot(model)
    assert model.rank_one(XS[0], among=[2]) == ["two"]


@changeable
@pytest.mark.parametrize("rows", [20, 400])
def test_a_merged_label_answers_wherever_either_did(task, learner, rows):
    ys = task.targets(YS)
    model = train(task.estimator(learner), XS[:rows], ys[:rows])
    rankings = [model.rank_one(x) for x in XS[:50]]
    answers = [model.predict_one(x) for x in XS[:50]]
    model.merge(3, into=1)
    model.merge(1, into=0)
    assert sorted(label for label in model.labels if isinstance(label, int)) == [0, 2, 4]
    for x, ranking, answer in zip(XS, rankings, answers, strict=False):
        ranking = list(dict.fromkeys(spelled(spelled(ranking, 3, 0), 1, 0)))
        assert model.rank_one(x) == ranking
        assert model.rank_one(x, top=2) == ranking[:2]
        if isinstance(answer, dict):
            answer = {t: answer[t] or (t == 0 and (answer[1] or answer[3])) for t in model.labels}
        elif isinstance(answer, list):
            answer = ranking
        assert model.predict_one(x) == (0 if answer in (1, 3) else answer)

    batched, stored = copy.deepcopy(model), reopened(model)
    batched.learn_many(XS[rows:], ys[rows:], n_jobs=2)
    assert progressive(stored, XS[rows:], ys[rows:]) == progressive(model, XS[rows:], ys[rows:])
    assert slow_part(batched) == slow_part(model) == slow_part(stored)
    if "predict_proba" in questions(model):
        one = model.predict_proba_one(XS[0])
        assert list(one) == model.labels
        one = [p[True] if isinstance(p, dict) else p for p in one.values()]
        assert model.predict_proba_many(XS[:1])[0] == pytest.approx(one)
    model.retire(0)
    assert sorted(label for label in model.labels if isinstance(label, int)) == [2, 4]
    assert sorted(model.rank_one(XS[0]), key=str) == sorted(model.labels, key=str)


def test_a_merged_class_has_the_probability_of_both_and_keeps_both_grounds():
    model = train(PairwiseClassifier(match_vote=False), XS[:400], YS[:400])
    before = model.predict_proba_one(XS[0])
    model.merge(1, into=3)
    after = model.predict_proba_one(XS[0])
    assert after == pytest.approx(
        {0: before[0], 2: before[2], 4: before[4], 3: before[1] + before[3]}
    )
    assert model.predict_proba_one(XS[0], among=[3]) == {3: pytest.approx(1)}
    assert len(model.rank_one(XS[0], top=4, aggregation="iterated")) == 4

    model.match_vote = True
    merged = spelled(YS, 1, 3)
    answers = progressive(model, XS[400:], merged[400:])
    for part in (1, 3):
        assert np.mean([a == 3 for a, y in zip(answers, YS[400:], strict=True) if y == part]) > 0.9
    for x in XS:
        found = model.predict_proba_one(x)
        assert sum(found.values()) == pytest.approx(1)
        assert max(found, key=found.get) == model.predict_one(x)


def test_a_merged_tag_is_one_column_and_one_score():
    ys = TAGS.targets(YS)
    model = train(TAGS.estimator(), XS, ys)
    before = model.predict_many(XS, columns=[1, 3, 0])
    model.merge(1, into=3)
    either = before[:, :2].any(axis=1)
    expected = np.column_stack([either, either, before[:, 2]])
    assert (model.predict_many(XS, columns=[1, 3, 0]) == expected).all()
    assert (model.predict_many(XS, columns=[1, 3, 0], sparse=True).toarray() == expected).all()
    by_lock, by_shortcut = (model.predict_one(XS[0])._scores() for _ in range(2))
    assert by_lock == by_shortcut
    assert sorted(by_lock, key=by_lock.get, reverse=True) == model.rank_one(XS[0])

    twin = copy.deepcopy(model)
    model.learn_one(XS[0], {1: True, 3: None})
    twin.learn_one(XS[0], {3})
    assert slow_part(model) == slow_part(twin)


def test_a_tags_threshold_follows_its_name():
    model = train(TAGS.estimator(threshold={1: 1e-9}), XS, TAGS.targets(YS))
    before = [model.predict_tags_one(x) for x in XS[:20]]
    model.rename(1, "one")
    assert [model.predict_tags_one(x) for x in XS[:20]] == spelled(before, 1, "one")


@pytest.mark.parametrize(
    ("both", "one"),
    [
        ([1, 0, 3, 2], [1, 0, 2]),
        ([0, {1, 3}, 2], [0, 1, 2]),
        ([1, {0, 2, 3}], [1, {0, 2}]),
        (TopK([3, 1]), TopK([1])),
        (Preferences([(1, 3), (3, 0)]), Preferences([(1, 0)])),
    ],
)
def test_a_ranking_with_both_names_counts_the_better_place(both, one):
    model = train(PairwiseLabelRanker(DIAGONAL), XS[:300], [[0, 1, 2, 3]] * 300)
    model.merge(3, into=1)
    twin = copy.deepcopy(model)
    assert snapshot(train(model, XS[:1], [both])) == snapshot(train(twin, XS[:1], [one]))
    preferences = model.preferences_one(XS[0])
    assert len(preferences) == 6
    assert preferences[0, 1] + preferences[1, 0] == pytest.approx(1)


def test_merged_strengths_add_up():
    model = train(PlackettLuceRanker(), XS[:50], MODELS["ranker"][0].targets(YS[:50]))
    model.merge(3, into=1)
    first = model.predict_proba_one(XS[0])[1]
    assert model.ranking_proba_one(XS[0], TopK([1])) == pytest.approx(first, abs=1e-6)


def test_names_can_be_swapped_and_taken_over():
    model = train(PairwiseClassifier(), XS, YS)
    before = model.predict_many(XS).tolist()
    for old, new in [(0, "aside"), (1, 0), ("aside", 1)]:
        model.rename(old, new)
    assert model.predict_many(XS).tolist() == [{0: 1, 1: 0}.get(y, y) for y in before]


def test_losing_does_not_bring_a_retired_label_back():
    model = train(PairwiseClassifier(), XS, YS)
    model.rename(2, "two")
    model.retire("two")
    model = pickle.loads(pickle.dumps(model))
    before, batched = snapshot(model), copy.deepcopy(model)
    targets = [Not(2), Not("two"), Preferences([(0, "two")])]
    assert snapshot(train(model, XS[:3], targets)) == before
    targets += ["two", Not("two")]
    batched.learn_many(XS[:5], targets)
    assert snapshot(train(model, XS[3:5], targets[3:])) == snapshot(batched)
    assert "two" in model.labels
    assert 2 not in model.labels


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("rename", (9, "x"), "no label 9"),
        ("rename", (0, 1), r"use merge\(0, into=1\)"),
        ("rename", (0, None), "the label is None"),
        ("rename", (4, "x"), "it is now called 'four'"),
        ("merge", (0, "new"), "no label 'new'.*use rename"),
        ("retire", (4,), "it is now called 'four'"),
    ],
)
@pytest.mark.parametrize("task", [CLASSES, TAGS])
def test_a_change_that_makes_no_sense_is_refused(task, method, arguments, message):
    model = train(task.estimator(), XS[:40], task.targets(YS[:40]))
    model.rename(4, "four")
    before = snapshot(model)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(*arguments)
    assert snapshot(model) == before


@pytest.mark.parametrize("name", FIXED)
def test_labels_that_an_argument_names_keep_their_names(name):
    task, learner = MODELS[name]
    model = train(task.estimator(learner), XS[:20], YS[:20])
    with pytest.raises(ValueError, match=r"belong to its (order|parents|code)"):
        model.rename(0, 7)
