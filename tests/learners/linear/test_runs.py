"""The weight of an outcome in a run, against its formula."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import learners
from lpc_stream.compiled.tables import Shape
from lpc_stream.learners.linear import runs
from tests.support import call


def _count(state, sign):
    runs.count(state.history[0], state.order[0], sign, False)
    return runs.novelty(state.order[0])


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8))
def test_an_outcome_counts_for_less_once_its_run_is_a_surprise(lengths):
    state, signs = learners.AdditiveLogistic()._new_state().resize(Shape(1, 1, 0)), []
    for sign, length in zip(itertools.cycle([1.0, -1.0]), lengths):
        for place in range(length):
            signs.append(sign)
            share = (signs.count(sign) + 0.5) / (len(signs) + 1)
            expected = 1 / max(1 - place * np.log(share) - 3, 1)
            assert call(_count, state, sign) == pytest.approx(expected, rel=1e-3)
