import pickle
import tracemalloc

import numpy as np
import pytest

from lpc_stream import ObjectRanker
from lpc_stream.learners.queries import products
from lpc_stream.learners.queries.hashed_rows import HashedRows
from tests.support import snapshot

pytestmark = pytest.mark.xdist_group("queries")
X = {"a": {"price": 1, "kind": "coat"}, "b": {"price": 2}, "c": {"kind": "hat"}}


def trained(queries, model=None, start=0, **arguments):
    model = model or ObjectRanker(**arguments)
    for n in range(start, queries):
        context = {"user": f"u{n // 2}", f"number {n % 40}": n % 7 + 0.5}
        model.learn_one(X, list(np.roll(list(X), n % 5).tolist()), context=context)
    return model


def test_a_few_contexts_take_little_memory():
    pickle.loads(pickle.dumps(trained(5)))
    tracemalloc.start()
    try:
        pickle.loads(pickle.dumps(trained(5)))
        assert tracemalloc.get_traced_memory()[1] < 5 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("max_memory", [400_000, 1 << 26])
def test_a_growing_table_learns_what_a_whole_one_would(max_memory, monkeypatch):
    grown = trained(300, max_memory=max_memory)
    resumed = trained(300, pickle.loads(pickle.dumps(trained(99, max_memory=max_memory))), 99)
    monkeypatch.setattr(
        products, "HashedRows", lambda bits, width: HashedRows(bits, width, 1 << bits)
    )
    whole = trained(300, max_memory=max_memory)
    assert not len(whole._scorer.products.weights.cells)
    for context in {"user": "u7", "number 3": 2.0}, {"user": "stranger", "other": 3.0}:
        assert grown.score_one(X, context) == whole.score_one(X, context)
    assert snapshot(grown) == snapshot(resumed) == snapshot(whole)
