"""A wanted precision, and the tagger's other rules of choice."""

import copy
import pickle

import numpy as np
import pytest

from lpc_stream import Not, PairwiseClassifier, PairwiseMultiLabelClassifier
from tests.support import (
    DIAGONAL,
    LEARNERS,
    progressive,
    slow_part,
    snapshot,
    table,
    tag_sets,
    train,
)

pytestmark = pytest.mark.xdist_group("precision")
XS, YS = table(rows=12_000, labels=8, features=3)
TAGS = tag_sets(YS)


def classifier(precision=None):
    return PairwiseClassifier(DIAGONAL, precision=precision)


def judged(answers, truths):
    """The share answered, and the share of those that are right."""
    given = [a == y for a, y in zip(answers, truths, strict=True) if a is not None]
    return len(given) / len(truths), np.mean(given)


@pytest.mark.parametrize("precision", [0.9, 0.97])
def test_the_wanted_share_of_answers_is_right(precision):
    answers, plain = (classifier(each).predict_learn_many(XS, YS) for each in (precision, None))
    answered, right = judged(answers[2000:], YS[2000:])
    assert judged(plain, YS)[1] < precision - 0.05
    assert right == pytest.approx(precision, abs=0.01)
    assert answered > 0.25
    assert all(a is None or a == b for a, b in zip(answers, plain, strict=True))


def test_it_holds_when_the_labels_turn_noisy_and_recovers_after():
    random, ys = np.random.default_rng(0), list(YS)
    for row in range(4000, 7000):
        ys[row] = int(random.integers(8)) if ys[row] < 4 else ys[row]
    answers = classifier(0.95).predict_learn_many(XS, ys)
    assert judged(answers[4000:], ys[4000:])[1] > 0.94
    assert judged(answers[-2000:], ys[-2000:])[0] > 0.15


def test_one_example_at_a_time_batches_threads_and_pickles_agree():
    ys = [Not(y) if n % 9 == 8 else y for n, y in enumerate(YS[:900])]
    model, batched, threaded = classifier(0.9), classifier(0.9), classifier(0.9)
    answers = progressive(model, XS[:100], ys[:100])
    model = pickle.loads(pickle.dumps(model))
    answers += progressive(model, XS[100:900], ys[100:])
    assert batched.predict_learn_many(XS[:900], ys).tolist() == answers
    assert snapshot(model) == snapshot(batched)
    threaded.learn_many(XS[:900], ys, n_jobs=2)
    assert snapshot(threaded) == snapshot(train(classifier(0.9), XS[:900], ys))
    assert answers[:2] == [None, None]


def test_an_unsure_model_still_ranks_and_explains():
    model = train(classifier(0.97), XS[:900], YS[:900])
    x = next(x for x in XS if model.predict_one(x) is None)
    for _ in range(2):
        found = model.predict_proba_one(x)
        assert model.rank_one(x, top=1) == [max(found, key=found.get)]
    assert model.explain_one(x)["winner"] == model.rank_one(x)[0]
    assert model.debug_one(x).startswith("Too unsure")


def test_bounced_answers_make_it_cautious():
    model = train(classifier(0.9), XS[:2000], YS[:2000])
    model.learn_many(XS[2000:2100], [Not(model.rank_one(x)[0]) for x in XS[2000:2100]], w=1e-9)
    twin = copy.deepcopy(model)
    twin.learn_many(XS[2100:2200], [Not(twin.rank_one(x)[0]) for x in XS[2100:2200]])
    shares = [judged([*each.predict_many(XS[:999]), 0], YS[:1000])[0] for each in (model, twin)]
    assert shares[1] < shares[0] / 2


def test_a_precision_can_come_change_and_go():
    model = train(classifier(), XS[:3000], YS[:3000])
    plain = copy.deepcopy(model)
    for precision, rows in [(0.9, slice(3000, 7000)), (0.97, slice(7000, None))]:
        model.mutate({"precision": precision})
        answers = model.predict_learn_many(XS[rows], YS[rows])
        assert judged(answers, YS[rows])[1] == pytest.approx(precision, abs=0.015)
    model.mutate({"precision": None})
    plain.learn_many(XS[3000:], YS[3000:])
    assert slow_part(model) == slow_part(plain)


def test_doubt_between_merged_labels_is_no_doubt():
    model = train(classifier(0.95), [{"a": 1}, {"a": 1}, {"a": 5}] * 200, "xyz" * 200)
    assert model.predict_one({"a": 1}) is None
    model.merge("y", into="x")
    assert model.predict_one({"a": 1}) == "x"


def test_each_tag_has_the_wanted_precision():
    model = PairwiseMultiLabelClassifier(precision=0.8)
    chosen = model.predict_learn_many(XS, TAGS)
    truth = np.array([[tag in own for tag in model.labels] for own in TAGS])
    often = chosen.sum(axis=0) >= 300
    # A tag that cannot reach it is given up after a few errors too many.
    assert (0.8 * chosen.sum(axis=0) - (chosen & truth).sum(axis=0)).max() < 20
    assert often.sum() >= 5
    assert (chosen & truth).sum(axis=0)[often] / chosen.sum(axis=0)[often] == pytest.approx(
        0.8, abs=0.03
    )
    one = pickle.loads(pickle.dumps(train(model.clone(), XS[:99], TAGS[:99])))
    model = model.clone()
    model.learn_many(XS[:900], TAGS[:900], n_jobs=2)
    assert snapshot(train(one, XS[99:900], TAGS[99:900])) == snapshot(model)


@pytest.mark.parametrize(
    "settings", [{}, {"precision": 0.8}, {"learner": LEARNERS[0], "threshold": "neutral"}], ids=str
)
def test_given_thresholds_and_a_least_number_of_tags(settings):
    model = PairwiseMultiLabelClassifier(**settings)
    model.learn_many(XS[:900], TAGS[:900])
    usual = [model.predict_tags_one(x) for x in XS[:200]]
    model.mutate({"min_tags": 3})
    for x, before in zip(XS, usual, strict=False):
        found = {tag: p[True] for tag, p in model.predict_proba_one(x).items()}
        others = sorted(found.keys() - set(before), key=found.get, reverse=True)
        assert model.predict_tags_one(x) == (before + others)[: max(3, len(before))]
    assert model.predict_tags_one(XS[0], among=[1]) == [1]

    model.mutate({"min_tags": 0, "threshold": {0: 0.05, "group 1": 0.9, "unseen": 0.5}})
    model = pickle.loads(pickle.dumps(model))
    for x, before in zip(XS, usual, strict=False):
        found, chosen = model.predict_proba_one(x), model.predict_one(x)
        assert (chosen[0], chosen["group 1"]) == (
            found[0][True] > 0.05,
            found["group 1"][True] > 0.9,
        )
        if "learner" not in settings:
            assert all(chosen[tag] == (tag in before) for tag in range(1, 8))


def test_a_dict_of_thresholds_cannot_change_behind_the_models_back():
    given = {"a": 0.9}
    model = PairwiseMultiLabelClassifier(threshold=given)
    given["a"] = 0.1
    with pytest.raises(TypeError, match="give the model a new one"):
        model.threshold["a"] = 0.1
    model.threshold |= {"b": 0.2}
    assert model.clone().threshold == {"a": 0.9, "b": 0.2}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("precision", value) for value in (0, 1, 98, "high", True, float("nan"))),
        *(("min_tags", value) for value in (-1, 1.5, None)),
        *(("threshold", value) for value in ({"a": 1}, {"a": "high"}, [0.5])),
    ],
)
def test_a_setting_out_of_range_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        PairwiseMultiLabelClassifier(**{name: value})
