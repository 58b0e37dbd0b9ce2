"""Input past a limit is refused before it has cost much, and input within it takes linear time."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest

from lpc_stream import Features, ObjectRanker, PairwiseClassifier
from lpc_stream.encoding.values import LONGEST_TEXT
from tests.support import allows_vanishing, snapshot
from tests.support.caps import capped, needs_linux

pytestmark = [needs_linux, allows_vanishing]
LARGE = "word " * 200_000
STRINGS, VALUES = "over the limit of 2,000,000 characters", "over the limit of 1,000,000 nested"


def doubled(value, join=lambda each: [each, each]):
    for _ in range(30):
        value = join(value)
    return value


def frame(x):
    """Of objects, as pandas would copy each string into Arrow's memory, under the test's cap."""
    return pd.DataFrame(np.fromiter(x.values(), object)[None], columns=list(x), dtype=object)


CALLS = {
    "learn_one": lambda model, x: model.learn_one(x, 0),
    "predict_one": lambda model, x: model.predict_one(x),
    "dicts": lambda model, x: model.learn_many([x], [0]),
    "frame": lambda model, x: model.predict_many(frame(x)),
}
REFUSED = {
    "expanding text": (lambda: {"text": "\ufdfa" * 1_900_000}, STRINGS),
    "shared lists": (lambda: {"key": doubled(["a"])}, VALUES),
    "shared vectors": (lambda: {"key": doubled([1.0, 2.0])}, VALUES),
    "shared dicts": (lambda: {"key": doubled(1, lambda each: {"a": each, "b": each})}, VALUES),
    "listed texts": (lambda: {"text": [LARGE] * 2000}, STRINGS),
    "listed words": (lambda: {"text": ["w" * 60] * 200_000}, STRINGS),
    "listed categories": (lambda: {"key": [LARGE] * 2000}, STRINGS),
    "listed objects": (lambda: {"key": [{"a": LARGE}] * 2000}, STRINGS),
    "listed vectors": (lambda: {"key": [np.ones(500_000)] * 2000}, VALUES),
    "many keys": (lambda: {f"k{n}": LARGE for n in range(2000)}, STRINGS),
    "many members": (lambda: {"text": {f"k{n}": LARGE for n in range(2000)}}, STRINGS),
    "long paths": (lambda: {"key": [{LARGE: 1}] * 2000}, VALUES),
}


@functools.cache
def _stored():
    model = PairwiseClassifier(features=Features(text=["text"], ignore=["raw", "in.raw"]))
    for n in range(300):
        x = {"text": "é b c", "key": ["a"], "in": {"a": 1}}
        model.learn_one(x, n % 2)
    for call in CALLS.values():
        call(model, x)
    return pickle.dumps(model)


@pytest.fixture
def model():
    return pickle.loads(_stored())


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("case", REFUSED)
def test_an_example_past_a_limit_is_refused_early(model, case, call):
    x, before = REFUSED[case][0](), snapshot(model)
    with capped(200, 4), pytest.raises(ValueError, match=REFUSED[case][1]):
        CALLS[call](model, x)
    assert snapshot(model) == before


@pytest.mark.parametrize("case", REFUSED)
def test_a_context_past_a_limit_is_refused_early(case):
    model, x = ObjectRanker(features=Features(text=["text"])), REFUSED[case][0]()
    with capped(200, 4), pytest.raises(ValueError, match=f"the context.*{REFUSED[case][1]}"):
        model.learn_one({"a": {}, "b": {}}, ["a", "b"], context=x)


def test_shared_lists_are_refused_as_a_batch(model):
    with capped(200, 4), pytest.raises(ValueError, match="nested four deep"):
        model.predict_many(doubled([1.0]))


@pytest.mark.parametrize("call", CALLS)
def test_what_is_ignored_counts_towards_no_limit(model, call):
    x = {"key": ["a"] * 5000, "raw": doubled(["a"]), "in": {"a": 1, "raw": [LARGE] * 2_000_000}}
    with capped(200, 4):
        CALLS[call](model, x)


def test_the_limit_on_characters_is_exact_and_for_each_row(model):
    x = {"key": "a" * (LONGEST_TEXT // 2), "b": "b" * (LONGEST_TEXT // 2), "c": "1.5"}
    assert list(model.predict_many([x] * 3)) == [model.predict_one(x)] * 3
    for rows in [x, x | {"c": "c"}], pd.DataFrame([x, x | {"c": "c"}]):
        with pytest.raises(ValueError, match=f"row 1: .*{STRINGS}"):
            model.predict_many(rows)


@pytest.mark.parametrize("call", CALLS)
def test_a_run_of_combining_marks_takes_linear_time(model, call):
    with capped(200, 4):
        CALLS[call](model, {"text": "a" + "\u0301\u0316" * 80_000})
