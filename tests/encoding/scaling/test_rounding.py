import math
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import PairwiseClassifier
from lpc_stream.encoding.scaling.rounding import rounded
from tests.support import accuracy, train


@given(st.floats(1e-250, 1e250), st.sampled_from([-1, 1]))
def test_a_number_goes_to_the_nearest_of_fourteen_bits(size, sign):
    step = Fraction(2) ** (math.frexp(size)[1] - 14)
    steps = Fraction(rounded(sign * size)) / step
    assert steps.denominator == 1
    assert abs(steps - sign * Fraction(size) / step) <= 0.5


def test_values_close_together_and_far_from_zero_are_told_apart():
    offsets = np.random.default_rng(0).normal(size=1000)
    xs = [{"latitude": 59.91 + offset / 1e4} for offset in offsets.tolist()]
    assert accuracy(PairwiseClassifier(), xs, (offsets > 0).tolist()) > 0.93


def test_a_columns_origin_lies_apart_from_its_values():
    """Those beside it would keep all their digits."""
    phones = 4_150_000_000 + np.random.default_rng(0).integers(10**5, size=600)
    model = train(PairwiseClassifier(), [{"phone": n} for n in phones.tolist()], [0, 1] * 300)
    assert 10**4 < abs(phones - model._engine.model.encoder.scaler.origins[1]).min() < 10**7
