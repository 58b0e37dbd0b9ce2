"""Every form of question and of feedback goes without the lock, and gives what the lock would."""

import contextlib
import copy
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import (
    Not,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    Preferences,
    Reviewed,
    TopK,
)
from tests.support import snapshot, table, train

XS, _NUMBERS = table()
# They arrive out of their sorted order.
NAMES = ["e", "b", "d", "a", "c"]
YS = [NAMES[list(dict.fromkeys(_NUMBERS)).index(y)] for y in _NUMBERS]
TARGETS = {
    PairwiseClassifier: YS,
    PairwiseMultiLabelClassifier: [[y, "z"][: 1 + (y < "c")] for y in YS],
    PairwiseLabelRanker: [[y, *sorted({*NAMES} - {y})] for y in YS],
}
QUESTIONS = [
    *((cls, name) for cls in TARGETS for name in ("predict_one", "rank_one")),
    (PairwiseClassifier, "predict_proba_one"),
    (PairwiseMultiLabelClassifier, "predict_proba_one"),
    (PairwiseMultiLabelClassifier, "predict_tags_one"),
    (PairwiseLabelRanker, "preferences_one"),
]
_models = {}


def trained(cls, is_merged=False):
    if (cls, is_merged) not in _models:
        _models[cls, is_merged] = model = train(cls(), XS, TARGETS[cls])
        if is_merged:
            model.merge("e", into="a")
    return _models[cls, is_merged]


@contextlib.contextmanager
def without_lock(model):
    access = model._engine.access
    lock, access.lock = access.lock, None
    try:
        yield
    finally:
        access.lock = lock


def in_order(answer):
    return list(answer.items()) if isinstance(answer, dict) else answer


@pytest.mark.parametrize(("cls", "name"), QUESTIONS)
@given(
    among=st.lists(st.sampled_from([*NAMES, "unknown", 7]), max_size=7).map(lambda s: [*s, "b"]),
    container=st.sampled_from([list, tuple, set, dict.fromkeys]),
    row=st.integers(0, len(XS) - 1),
    is_merged=st.booleans(),
)
def test_a_question_among_some_labels_needs_no_lock(cls, name, among, container, row, is_merged):
    model = trained(cls, is_merged and name != "preferences_one")
    ask = getattr(model, name)
    # No kernel takes an iterator.
    expected = ask(XS[row], among=iter(among))
    with without_lock(model):
        assert in_order(ask(XS[row], among=container(among))) == in_order(expected)


@pytest.mark.parametrize("cls", TARGETS)
def test_the_top_of_a_ranking_needs_no_lock(cls):
    model = trained(cls)
    whole = model.rank_one(XS[0])
    assert sorted(whole) == model.labels
    with without_lock(model):
        for top in (0, 1, 3, 10**30):
            assert model.rank_one(XS[0], top=top) == whole[:top]


@pytest.mark.parametrize(("cls", "name"), QUESTIONS)
@pytest.mark.parametrize(
    ("among", "message"),
    [("ab", "collection"), (["a", ["b"]], "hashable"), (["a", None], "None"), ([math.nan], "nan")],
)
def test_the_kernel_leaves_bad_candidates_to_their_error(cls, name, among, message):
    ask = getattr(trained(cls), name)
    ask(XS[0], among=["a", "b"])
    with pytest.raises((TypeError, ValueError), match=message):
        ask(XS[0], among=among)


def test_a_column_that_was_never_relevant_has_its_place_among_the_candidates():
    import pandas as pd

    model = PairwiseMultiLabelClassifier()
    model.learn_many(XS, pd.DataFrame({"idle": False, "a": [y == "a" for y in YS]}))
    for _ in range(2):
        assert list(model.predict_one(XS[0], among=["a", "idle"])) == ["idle", "a"]
        for among in (None, ["idle"]):
            assert model.predict_proba_one(XS[0], among)["idle"] == {False: 1, True: 0}


@pytest.mark.parametrize(
    ("cls", "target"),
    [
        (PairwiseClassifier, Not("b")),
        (PairwiseClassifier, Preferences([("a", "b"), ("c", "b")])),
        (PairwiseLabelRanker, Preferences([("a", "b")])),
        (PairwiseLabelRanker, TopK(["d", "a"])),
        (PairwiseMultiLabelClassifier, Reviewed({"a"}, ["b", "z"])),
    ],
)
def test_feedback_needs_no_lock_and_teaches_what_a_batch_does(cls, target):
    model, twin = copy.deepcopy(trained(cls)), copy.deepcopy(trained(cls))
    model.learn_one(XS[0], target)
    with without_lock(model):
        model.learn_one(XS[1], target)
    twin.learn_many(XS[:2], [target] * 2)
    assert snapshot(model) == snapshot(twin)
