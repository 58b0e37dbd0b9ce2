import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseMultiLabelClassifier
from tests import naive
from tests.support import allows_vanishing


@allows_vanishing
@given(st.integers(0, 2**32), st.integers(1, 20), st.sampled_from([3, 30, 300]))
def test_each_tag_is_an_independent_arow_though_it_arrives_late(seed, tags, features):
    random = np.random.default_rng(seed)
    model = PairwiseMultiLabelClassifier(features=Features(scale=False))
    examples = []
    for _ in range(30):
        x = np.append(random.normal(size=features) * (random.random(features) < 3 / features), 1)
        y = {tag: bool(random.random() < 0.2) for tag in range(tags)}
        y |= {tag: None for tag in model.labels if random.random() < 0.2}
        weight = float(random.choice([0.5, 1, 3]))
        model.learn_one(dict(enumerate(x[:-1])), y, w=weight)
        examples.append((x, y, weight))

    dense = set(model._engine.model.encoder.dense_names[1:])
    twins = [naive.TagAROW([n in dense for n in range(features)] + [True]) for _ in range(tags)]
    for x, y, weight in examples:
        for tag, twin in enumerate(twins):
            if y[tag] is not None:
                twin.learn(x, 1 if y[tag] else -1, weight)

    for tag, _, preference in model.trace_one(dict(enumerate(x[:-1]))):
        expected = 1 / (1 + np.exp(-2 * twins[tag].margin(x)))
        assert preference == pytest.approx(expected, abs=1e-4)
