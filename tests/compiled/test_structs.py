import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core import config

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, load, splat, store, total
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, Tables, table
from tests.support import call


@struct
class Sample(Tables):
    calls: int
    values: Array = array(np.float32, 2)
    roots: Array = table(np.float32, "pair", "dense", "dense", identity=True)
    variances: Array = table(np.float32, "sparse", "label", initial=1)

    @method
    def double_and_sum(self, row, column):
        self.calls += 1
        store(self.values, (row, column), splat(2.0) * load(self.values, (row, column)))
        return total(load(self.values, (row, column)))


def _double_and_sum(sample, row, column):
    return sample.double_and_sum(row, column)


@given(st.lists(st.integers(-99, 99), min_size=32, max_size=32), st.integers(0, 8))
def test_python_and_kernels_share_a_structs_fields(numbers, column):
    expected = np.array(numbers, np.float32).reshape(2, 16)
    sample = Sample(calls=5, values=expected.copy())
    expected[1, column : column + LANES] *= 2
    assert call(_double_and_sum, sample, 1, column) == expected[1, column : column + LANES].sum()
    assert sample.calls == 6
    np.testing.assert_array_equal(sample.values, expected)


def test_an_array_of_the_wrong_layout_is_refused():
    with pytest.raises(TypeError, match="values must be a contiguous 2-D array of float32"):
        Sample(values=np.zeros((4, 4), np.float32)[:, ::2])


@pytest.mark.skipif(not config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
def test_bounds_checks_reach_the_last_lane():
    with pytest.raises(IndexError):
        call(_double_and_sum, Sample(values=np.zeros((2, 16), np.float32)), 0, 9)


def test_growing_and_compacting_leave_unused_entries_fresh():
    sample = Sample().resize(Shape(1, 3, 2))
    sample.roots[0, :3, :3] = np.arange(9).reshape(3, 3)
    sample.variances[:, 0] = [0.25, 0.5]
    sample.resize(Shape(2, 9, 3))
    sample.compact("dense", np.array([0, 2]))
    sample.compact("sparse", np.array([1]))
    expected = np.tile(np.eye(16), (3, 1, 1))
    expected[0, :2, :2] = [[0, 2], [6, 8]]
    np.testing.assert_array_equal(sample.roots, expected)
    assert sample.variances[:, 0].tolist() == [0.5, 1, 1]
