"""A dict that is read in place has the items that Python finds there."""

import collections

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream.compiled import cpython, dicts
from tests.support import call


def _list_items(mapping, keys, values):
    position = 0
    for _ in range(cpython.dict_size(mapping)):
        position, key, value = dicts.next_item(mapping, position)
        cpython.append(keys, key)
        cpython.append(values, value)


def _hash_of(string):
    return dicts.hash_of(string)


def items_of(mapping):
    call(_list_items, mapping, keys := [], values := [])
    return list(zip(keys, values, strict=True))


@given(
    st.lists(st.text("abé", max_size=3)) | st.lists(st.text("ab", max_size=2) | st.integers(0, 9)),
    st.sampled_from([dict, collections.Counter]),
)
def test_keys_that_come_and_go(keys, kind):
    mapping = kind()
    for step, key in enumerate(keys):
        if mapping.pop(key, None) is None:
            mapping[key] = step
        assert items_of(mapping) == list(mapping.items())


@pytest.mark.parametrize("size", [0, 200, 70_000])
@pytest.mark.parametrize("kind", [str, int])
def test_an_index_of_any_width(size, kind):
    mapping = {kind(n): n / 2 for n in range(size)}
    assert items_of(mapping) == list(mapping.items())


def test_the_attributes_of_objects_that_share_their_keys():
    class Record:
        pass

    first, second = Record(), Record()
    first.a, first.b, first.c = 1, 2, 3
    second.c, second.a = 4, 5
    assert items_of(vars(first).copy()) == [("a", 1), ("b", 2), ("c", 3)]
    assert items_of(vars(second)) == [("c", 4), ("a", 5)]


@given(st.text())
def test_a_hash_is_pythons_whether_or_not_it_was_kept(text):
    fresh = text + "."
    assert [call(_hash_of, fresh), call(_hash_of, fresh)] == [hash(fresh)] * 2
