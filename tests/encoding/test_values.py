import decimal
import fractions
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import Features
from lpc_stream.encoding.names import Category, Word, in_canonical_order
from lpc_stream.encoding.vocabulary.flattener import Flattener


def flatten(x, **settings):
    return Flattener(Features(**settings)).flatten(x)


@pytest.mark.parametrize(
    ("value", "number"),
    [
        (3, 3),
        (True, 1),
        (np.bool_(False), 0),
        (np.float32(0.5), 0.5),
        (np.uint8(7), 7),
        (decimal.Decimal("1.5"), 1.5),
        (fractions.Fraction(1, 4), 0.25),
        ("12", 12),
        ("-0.5", -0.5),
        (".5", 0.5),
        ("0", 0),
        ("1E-3", 0.001),
    ],
)
def test_numbers(value, number):
    assert flatten({"a": value}) == {"a": number}


@pytest.mark.parametrize("value", [None, math.nan, np.float32("nan"), "", pd.NA, pd.NaT])
def test_unknowns(value):
    assert math.isnan(flatten({"a": value})["a"])
    assert flatten({"a": value, "b": value}, text=["a"], categorical=["b"]) == {}


@pytest.mark.parametrize("value", ["007", "nan", "inf", "1e999", "1_000", " 1", "0x1f", "٣", "1\n"])
def test_other_strings_are_categories(value):
    assert flatten({"a": value}) == {(Category, "a", value): 1}


@pytest.mark.parametrize("value", [b"1", 1j, range, np.complex64(1)], ids=repr)
def test_other_objects_are_refused(value):
    with pytest.raises(TypeError, match=r"feature 'a' is a .*ignore=\['a'\]"):
        flatten({"a": value})
    assert flatten({"a": value}, ignore=["a"]) == {}


def test_a_declared_category_is_the_same_in_any_numeric_type():
    rows = [flatten({"zip": value}, categorical=["zip"]) for value in (7, 7.0, np.int8(7), "7")]
    assert rows == [{(Category, "zip", "7"): 1}] * 4


def test_words_never_collide_with_other_names():
    row = flatten({"body": "Été, été ok", "ok": 2, ("body", "ok"): 3}, text=["body"], ngrams=False)
    assert row == {(Word, "body", "été"): 2, (Word, "body", "ok"): 1, "ok": 2, ("body", "ok"): 3}


names = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=2) | st.binary(),
    lambda parts: st.tuples(parts, parts) | st.frozensets(parts, max_size=3),
    max_leaves=4,
)


@given(st.lists(names, unique=True), st.randoms())
def test_names_of_mixed_types_have_one_order(unique, random):
    assert in_canonical_order(random.sample(unique, len(unique))) == in_canonical_order(unique)


def test_features_checks_its_arguments():
    with pytest.raises(TypeError, match=r"text=\['body'\]"):
        Features(text="body")
    with pytest.raises(ValueError, match="'a' is in both text and ignore"):
        Features(text=["a"], ignore=["a"])
    with pytest.raises(ValueError, match="absent is 'skip'"):
        Features(absent="skip")
