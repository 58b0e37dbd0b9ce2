import numpy as np
import pytest

from benchmarks import datasets
from lpc_stream import PairwiseClassifier
from tests.support import needs_data

pytestmark = needs_data

LEAST_ACCURACY = {
    "letter": 0.81,
    "pendigits": 0.968,
    "segment": 0.92,
    "satimage": 0.845,
    "shuttle": 0.96,
    "vehicle": 0.74,
    "vowel": 0.68,
    "dna": 0.90,
    "plants-margin": 0.69,
    "banking77": 0.79,
    "clinc150": 0.87,
    "sector": 0.785,
}


@pytest.mark.parametrize("name", LEAST_ACCURACY)
def test_the_default_is_accurate(name):
    X, y = datasets.classification(name)
    assert np.mean(PairwiseClassifier().predict_learn_many(X, y) == y) >= LEAST_ACCURACY[name]


def test_qweighted_asks_at_most_a_fifth_of_letters_pairs():
    stream, model, asked = datasets.classification("letter"), PairwiseClassifier(), []
    for x, y in zip(stream.dicts()[:3000], stream.y, strict=False):
        asked.append(len(model.trace_one(x)))
        model.learn_one(x, y)
    assert np.mean(asked) <= 325 / 5
