"""Setting an argument takes effect at once, or says how to change it."""

import pickle

import pytest

from lpc_stream import Features, PairwiseClassifier, learners
from tests.support import (
    CLASSES,
    DIAGONAL,
    LOGISTIC,
    TAGS,
    progressive,
    slow_part,
    snapshot,
    table,
    train,
)

XS, YS = table()


@pytest.mark.parametrize("rows", [0, 20, 300])
@pytest.mark.parametrize(
    ("task", "name", "value"),
    [(TAGS, "threshold", 0.95), (CLASSES, "voting", "weighted"), (CLASSES, "coupling", "hastie")],
)
def test_a_changed_rule_answers_as_if_it_had_always_been_so(task, name, value, rows):
    ys = task.targets(YS)
    model, expected = task.estimator(), task.estimator(**{name: value})
    progressive(expected, XS[:rows], ys[:rows])
    progressive(model, XS[:rows], ys[:rows])
    clone = model.clone({name: value}, include_attributes=True)
    setattr(model, name, value)
    stored = pickle.loads(pickle.dumps(model))
    answers = progressive(expected, XS[rows:], ys[rows:])
    for each in (model, clone, stored):
        assert progressive(each, XS[rows:], ys[rows:]) == answers
        assert slow_part(each) == slow_part(expected)


def test_a_rule_that_learns_starts_afresh():
    model = train(PairwiseClassifier(LOGISTIC), XS, YS)
    model.voting = "adaptive"
    twin = pickle.loads(pickle.dumps(model))
    assert progressive(model, XS, YS) == progressive(twin, XS, YS)


def test_limits_take_effect():
    model = train(PairwiseClassifier(), XS, YS)
    model.max_labels = 5
    with pytest.raises(ValueError, match="max_labels"):
        model.learn_one(XS[0], "new")
    model.max_memory = 20_000
    with pytest.warns(UserWarning, match="max_memory"):
        model.learn_one(XS[0] | dict.fromkeys(range(10, 200), 1.0), YS[0])


def test_any_argument_may_change_before_learning():
    model = PairwiseClassifier()
    model.learner = DIAGONAL
    assert snapshot(train(model, XS, YS)) == snapshot(train(PairwiseClassifier(DIAGONAL), XS, YS))


def test_other_changes_are_refused_and_change_nothing():
    model = train(PairwiseClassifier(learners.AROW(), features=Features()), XS, YS)
    before, shown = snapshot(model), repr(model)
    with pytest.raises(AttributeError, match=r"learner cannot change.*clone\(\{'learner'"):
        model.learner = DIAGONAL
    with pytest.raises(AttributeError, match="features cannot change"):
        model.clone({"features": Features(scale=False)}, include_attributes=True)
    with pytest.raises(AttributeError, match=r"build a new model with AROW\(regularization="):
        model.learner.regularization = 2
    with pytest.raises(ValueError, match="voting is 'loud'"):
        model.voting = "loud"
    assert (snapshot(model), repr(model)) == (before, shown)
