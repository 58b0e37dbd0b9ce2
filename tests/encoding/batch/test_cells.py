"""The kernel that reads a batch, against the flattener's reading of each row."""

import datetime
import decimal
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import Features
from lpc_stream.encoding.batch.containers import from_dicts, read_batch
from lpc_stream.encoding.vocabulary.flattener import Flattener

plain = st.one_of(
    st.none(),
    st.floats(),
    st.integers(-(10**400), 10**400),
    st.sampled_from(["", "red", "12.5", "2024-02-29T17:30:00", "Ünï cödé", "x" * 10_000]),
    st.sampled_from([decimal.Decimal("1.5"), datetime.date(2020, 1, 2), True, np.float32(2)]),
)
bags = st.lists(st.sampled_from(["red", "green"]), max_size=3)
nested = st.recursive(
    plain | bags, lambda inner: st.dictionaries(st.sampled_from("pq"), inner), max_leaves=6
)
vectors = st.lists(st.floats(), min_size=3, max_size=3)
records = st.fixed_dictionaries(
    {},
    optional={"a": nested, "b": nested, "c": plain, "t": plain, "i": nested, "v": vectors},
)


def known(row):
    return {name: "unknown" if math.isnan(value) else value for name, value in row.items()}


@given(st.lists(records, max_size=12), st.booleans())
def test_each_row_is_what_the_flattener_makes_of_it(xs, is_declared):
    features = Features(categorical=["c"], text=["t"], ignore=["i"]) if is_declared else Features()
    flattener = Flattener(features)
    batch = from_dicts(xs, flattener)
    assert batch.rows == len(xs)
    for index, x in enumerate(xs):
        assert known(flattener.flatten(batch.example(index))) == known(flattener.flatten(x))


def test_it_grows_for_rows_that_unfold_to_far_more_than_their_keys():
    xs = [{"r": {f"k{n}.{m}": f"v{m}" if m % 2 else m for m in range(300)}} for n in range(20)]
    batch = from_dicts(xs, Flattener(Features()))
    assert [batch.example(n) for n in range(20)] == [
        {f"r.{key}": value for key, value in x["r"].items()} for x in xs
    ]


def test_a_dictionary_coded_column_is_read_once_for_each_value():
    batch = read_batch(pd.DataFrame({"c": pd.Categorical(["north", "south"] * 500)}))
    assert batch.strings.size == 1000
    assert batch.strings.used == len("northsouth")


@pytest.mark.parametrize("rows", [1, 200])
def test_a_path_that_is_another_columns_name_is_refused_in_short_and_long_frames(rows):
    frame = pd.DataFrame({"a.b": [1.0] * rows, "a": [{"b": 2}] * rows})
    with pytest.raises(ValueError, match=r"row 0: feature 'a\.b' is both a key and a nested path"):
        read_batch(frame)
