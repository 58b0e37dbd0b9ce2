"""Kernels walk a dict as Python does, whatever its inner form."""

from hypothesis import given
from hypothesis import strategies as st

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import entry_point


def walk(mapping, keys, values):
    found, position, key, value = cpython.next_item(mapping, 0)
    count = 0
    while found:
        cpython.set_item(keys, count, key)
        cpython.set_item(values, count, value)
        count += 1
        found, position, key, value = cpython.next_item(mapping, position)
    return count


def walked(mapping):
    keys, values = [None] * len(mapping), [None] * len(mapping)
    assert entry_point(walk, object, object, object)(mapping, keys, values) == len(mapping)
    return list(zip(keys, values, strict=True))


@given(
    st.sampled_from([str, int, lambda n: (str(n), n)[n % 2]]),
    st.sampled_from([0, 1, 6, 100, 300, 70_000]),
    st.lists(st.integers(0, 100)),
)
def test_any_keys_size_and_deletions(name, size, deleted):
    mapping = {name(n): n / 2 for n in range(size)}
    for n in deleted:
        mapping.pop(name(n), None)
    assert walked(mapping) == list(mapping.items())


def test_the_attributes_of_objects_that_share_their_keys():
    class Point:
        pass

    first, second = Point(), Point()
    first.x, first.y = 1.0, 2.0
    second.y, second.x = 3.0, 4.0
    assert walked(vars(first)) == [("x", 1.0), ("y", 2.0)]
    assert walked(vars(second)) == [("y", 3.0), ("x", 4.0)]
