"""What a kernel reads in a dict or a batch is what Python reads there."""

import decimal
import enum
import json
import math
import os
import pickle
import subprocess
import sys
import unittest.mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseClassifier, load, save
from lpc_stream.encoding.batch.containers import read_batch
from lpc_stream.encoding.values import CategoryValue, TextValue, to_number
from lpc_stream.encoding.vocabulary.flattener import Flattener
from tests.support import (
    ROOT,
    TICKET_FEATURES,
    allows_vanishing,
    as_matrix,
    every_task,
    progressive,
    snapshot,
    table,
    texts,
    tickets,
    train,
)

pytestmark = allows_vanishing


class Colour(enum.StrEnum):
    RED = "red"


NUMERALS = st.text("0123456789+-.eE", max_size=8) | st.from_regex(
    r"\A[+-]?[0-9]{0,20}\.?[0-9]{0,20}([eE][+-]?[0-9]{1,5})?\Z"
)
VALUES = (
    NUMERALS
    | st.text(max_size=5)
    | st.floats(allow_infinity=False)
    | st.integers()
    | st.sampled_from([None, True, False, pd.NA, decimal.Decimal("1.5"), Colour.RED, np.str_("7")])
    | st.sampled_from([np.float32(0.1), np.uint8(7), np.bool_(True), np.float64(2), 2**70 + 1])
    | st.sampled_from([CategoryValue("1"), CategoryValue(""), TextValue("A b")])
)


@settings(max_examples=1000)
@given(NUMERALS | st.floats(allow_nan=False).map(repr))
@example("9007199254740993")
@example("1e22")
@example("1e23")
@example("0e99999")
def test_a_numeric_string_gives_the_very_float_that_python_does(text):
    batch, expected = read_batch([{"a": text}]), to_number("a", text)
    assert repr(batch.values.tolist()) == repr([] if expected is None else [expected])


@settings(max_examples=150)
@given(st.lists(st.dictionaries(st.sampled_from("abtci"), VALUES), min_size=1, max_size=6))
def test_any_values_teach_what_their_flat_rows_do(xs):
    # A flat row does not say which word a pair or a piece must wait for.
    features = Features(text=["t"], categorical=["c"], ignore=["i"], ngrams=False)
    ys = [0, 1] * 3
    xs, ys = xs * 2, (ys * 2)[: 2 * len(xs)]
    flat, raw, batch = (PairwiseClassifier(features=features) for _ in range(3))
    train(flat, [Flattener(features).flatten(x) for x in xs], ys)
    batch.learn_many(xs, ys)
    assert snapshot(train(raw, xs, ys)) == snapshot(batch)
    # Only a raw string shows the profile its words, and the doorkeeper a whole number such as 0.1.
    states = [snapshot(model)["model"] for model in (raw, flat)]
    for state in states:
        for key in ("counts", "counted_keys", "doorkeeper"):
            del state["encoder"][key]
    assert states[0] == states[1]


@pytest.mark.parametrize("number", [-1, -1.0, np.int8(-1), 2**53 + 1, -(2**80)])
def test_a_whole_number_is_its_float(number):
    xs, ys = [{"a": number}, {"a": 3}] * 5, [0, 1] * 5
    floats = [{"a": float(x["a"])} for x in xs]
    assert snapshot(train(PairwiseClassifier(), xs, ys)) == snapshot(
        train(PairwiseClassifier(), floats, ys)
    )


def test_a_bag_of_words_may_list_its_zeros_or_change_after_its_prediction():
    xs, ys = texts(400)
    words = dict.fromkeys((word for x in xs for word in x), 0)
    padded, changed = PairwiseClassifier(), PairwiseClassifier()
    for x, y in zip(xs, ys, strict=True):
        padded.learn_one(words | x, y)
        bag = dict.fromkeys(x, 5.0)
        changed.predict_one(bag)
        bag.update(x)
        changed.learn_one(bag, y)
    plain = train(PairwiseClassifier(), xs, ys)
    expected = plain.predict_proba_many(xs)
    for model in (padded, changed):
        assert model.predict_proba_many(xs) == pytest.approx(expected)
    assert list(padded.predict_proba_one(words | xs[0]).values()) == pytest.approx(expected[0])


# Some have the same hash in Python, some are equal, and some fit no machine word.
KEYS = ["", "a", "é", 0, 1, True, 1.0, -1, -2, 2**61 - 1, 2**61, -(2**62), 2**63, 2**70, 1024, 4096]


@settings(max_examples=100)
@given(st.lists(st.lists(st.sampled_from(KEYS), min_size=1), min_size=2, max_size=30))
def test_a_key_is_the_same_feature_wherever_it_stands(bags):
    xs = [dict.fromkeys(keys, 1.0 + n % 3) for n, keys in enumerate(bags)]
    ys = [n % 2 for n in range(len(xs))]
    one, many = train(PairwiseClassifier(), xs, ys), PairwiseClassifier()
    many.learn_many(xs, ys)
    # A model that has just been loaded has no recent keys.
    expected = [pickle.loads(pickle.dumps(one)).predict_proba_one(x) for x in xs]
    for model in (one, many):
        assert [model.predict_proba_one(x) for x in xs] == expected
        assert set(model._engine.model.encoder.names()) == set().union(*xs)


@pytest.mark.parametrize("name", [str, lambda word: 1000 + word], ids=["strings", "ints"])
def test_the_known_keys_of_a_bag_are_found_without_a_look_up(name):
    xs, ys = texts(400)
    xs = [{name(word): value for word, value in x.items()} for x in xs]
    model = train(PairwiseClassifier(), xs, ys)
    list(map(model.predict_one, xs))
    # Only a look-up needs a copy of the dict.
    copies = 0
    for x in xs:
        model.predict_one(dict.fromkeys([*x][:2][::-1], 1.0))
        copies += model._engine.workspace.reader.has_copy
    assert copies < len(xs) / 2


def calls_to_python(model, xs, ys):
    engine = model._engine
    with unittest.mock.patch.object(engine, "call", wraps=engine.call) as call:
        progressive(model, xs, ys)
    return call.call_count


@every_task
def test_known_names_of_any_kind_stay_in_the_kernel(task):
    xs, ys = tickets(300)
    xs = [x | {"n": np.int8(n % 3), "flag": n % 2 == 0, "none": math.nan} for n, x in enumerate(xs)]
    model, ys = task.estimator(features=TICKET_FEATURES), task.targets(ys)
    # A pair or a piece enters at its second sighting.
    progressive(model, xs * 2, ys * 2)
    assert calls_to_python(model, xs, ys) == 0


def test_new_terms_seldom_leave_the_kernel_and_a_new_key_once():
    xs, ys = tickets(2000)
    model = PairwiseClassifier(features=TICKET_FEATURES)
    progressive(model, xs[:1000], ys[:1000])
    assert calls_to_python(model, json.loads(json.dumps(xs[1000:])), ys[1000:]) < 10
    assert calls_to_python(model, [xs[0] | {"new": "value"}] * 5, ys[:5]) == 1


VECTORS = {
    "list": lambda row: row.tolist(),
    "tuple": tuple,
    "array": lambda row: row,
    "float32": lambda row: row.astype(np.float32),
    "int64": lambda row: row.astype(np.int64),
    "int16": lambda row: row.astype(np.int16),
    "big-endian": lambda row: row.astype(">f8"),
    "strided": lambda row: np.repeat(row[::-1], 2)[::-2],
    "objects": lambda row: row.astype(object),
}


@pytest.mark.parametrize("kind", VECTORS)
def test_a_vector_is_that_many_features(kind):
    xs, ys = table()
    X = np.round(4 * as_matrix(xs))
    vectors, batch = list(map(VECTORS[kind], X)), PairwiseClassifier()
    expected = batch.predict_learn_many(X, ys).tolist()
    bare, keyed = PairwiseClassifier(), PairwiseClassifier()
    assert progressive(bare, vectors, ys) == expected
    assert snapshot(bare) == snapshot(batch)
    assert progressive(keyed, [{"v": v} for v in vectors], ys) == expected
    assert keyed.predict_proba_one({"v": X[0]}) == batch.predict_proba_one(vectors[0])
    if kind in ("list", "array", "float32", "int64", "strided"):
        assert calls_to_python(bare, vectors, ys) == 0
        assert calls_to_python(keyed, [{"v": v} for v in vectors], ys) == 0


def test_a_buffer_that_is_used_again_does_not_change_the_first_examples():
    xs, ys = table()
    X, buffer, model = as_matrix(xs), np.zeros(6), PairwiseClassifier()
    for row, y in zip(X[:100], ys, strict=False):
        buffer[:] = row
        model.learn_one({"v": buffer}, y)
    assert snapshot(model) == snapshot(
        train(PairwiseClassifier(), [{"v": v} for v in X[:100]], ys[:100])
    )


def test_a_missing_vector_and_a_missing_number_in_one_are_unknown():
    xs, ys = table()
    model = train(PairwiseClassifier(), [{"v": row} for row in as_matrix(xs)], ys)
    unknown = model.predict_proba_one({"v": np.full(6, np.nan)})
    for missing in (None, [None] * 6, np.ma.masked_all(6)):
        assert model.predict_proba_one({"v": missing}) == unknown
        assert model.predict_proba_many([{"v": missing}])[0].tolist() == list(unknown.values())
    assert model.predict_proba_one({}) != unknown


@pytest.mark.parametrize("length", [5, 7])
@pytest.mark.parametrize("wrap", [lambda v: v, lambda v: {"v": v}], ids=["bare", "keyed"])
def test_a_wrong_length_is_refused(length, wrap, tmp_path):
    xs, ys = table()
    save(train(PairwiseClassifier(), list(map(wrap, as_matrix(xs))), ys), tmp_path / "model")
    model, message = load(tmp_path / "model"), f"has {length} numbers, but earlier ones had 6"
    before = snapshot(model)
    for wrong in (np.ones(length), [1.0] * length):
        with pytest.raises(ValueError, match=message):
            model.predict_one(wrap(wrong))
        with pytest.raises(ValueError, match=message):
            model.learn_one(wrap(wrong), "new")
    assert snapshot(model) == before


@pytest.mark.parametrize("frame", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_batch_names_the_row_of_a_wrong_vector(frame):
    model = PairwiseClassifier()
    with pytest.raises(
        ValueError, match="row 1: feature 'v' has 1 numbers, but earlier ones had 2"
    ):
        model.learn_many(frame([{"v": [1.0, 2.0]}, {"v": [1.0]}]), [0, 1])
    model.learn_many(frame([{"v": [1.0]}]), [0])
    with pytest.raises(ValueError, match="'v' has 2 numbers, but earlier ones had 1"):
        model.predict_many(frame([{"v": [1.0, 2.0]}]))


@pytest.mark.parametrize(("first", "then"), [([1.0, 2.0], 3.0), (3.0, [1.0, 2.0])])
def test_a_vector_and_a_single_number_cannot_share_a_key(first, then):
    model = train(PairwiseClassifier(), [{"v": first}] * 300, [0, 1] * 150)
    for call in (
        model.predict_one,
        lambda x: model.learn_one(x, 0),
        lambda x: model.predict_many([x]),
    ):
        with pytest.raises(ValueError, match="'v' is a vector in one example and a single number"):
            call({"v": then})


def test_a_dict_that_changes_while_it_is_read_counts_as_it_was():
    """Python's debug allocator overwrites what is freed."""
    command = [sys.executable, "-m", "tests.support.changing_dicts"]
    done = subprocess.run(
        command,
        env=os.environ | {"PYTHONMALLOC": "debug"},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "whole"), done.stderr
