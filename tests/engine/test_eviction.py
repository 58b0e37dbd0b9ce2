"""Large models grow and drop features in place. Here, small ones are made to count as large."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier, learners
from lpc_stream.compiled.eviction import GONE, Eviction
from lpc_stream.encoding.vocabulary import dropping
from lpc_stream.encoding.vocabulary.captions import captioned
from lpc_stream.encoding.vocabulary.rebuilding import keep
from tests.support import snapshot, train
from tests.support.large import endless_records, small_steps

pytestmark = pytest.mark.filterwarnings("ignore:.*max_memory")
ROOM = {"features": Features(text=["text"]), "max_memory": 900_000}
MODELS = {
    "classes": lambda: PairwiseClassifier(learners.AROW("tied"), **ROOM),
    "pairs": lambda: PairwiseClassifier(learners.AROW("diagonal"), **ROOM),
    "tags": lambda: PairwiseMultiLabelClassifier(**ROOM),
    "lists": lambda: PairwiseMultiLabelClassifier(learners.NeutralAROW(sparse=True), **ROOM),
}


@pytest.fixture(autouse=True)
def _small_steps():
    with small_steps():
        yield


def stream(model, rows=900):
    xs, ys = endless_records(rows)
    return xs, [[y] for y in ys] if isinstance(model, PairwiseMultiLabelClassifier) else ys


@given(st.lists(st.booleans(), max_size=30))
def test_an_eviction_moves_only_the_last_rows_and_can_be_undone(are_dropped):
    values, journal = np.arange(1, len(are_dropped) + 3), []
    before, dropped = values.copy(), np.flatnonzero(are_dropped)
    (eviction := Eviction(dropped, len(are_dropped), journal)).apply(values, -5)
    for row, number in enumerate(eviction.numbers):
        assert (number == GONE) == are_dropped[row]
        assert number == GONE or values[number] == before[row]
        assert number in (GONE, row) or row >= eviction.size > number
    assert (values[eviction.tail] == -5).all()
    for undo in reversed(journal):
        undo()
    assert (values == before).all()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.usefixtures("readable_keys")
def test_evicting_leaves_what_copying_the_same_features_would(name):
    model = MODELS[name]()
    train(model, *stream(model, 500))
    twin = pickle.loads(pickle.dumps(model))
    inner, slow = model._engine.model, twin._engine.model
    features = dropping.evict_rarest(inner.encoder, inner.encoder.sparse_size // 2, [])
    inner.state.evict(features)
    kept = np.flatnonzero(features.numbers != GONE)
    slow.encoder.scaler.compact("sparse", kept)
    keep(slow.encoder, np.arange(slow.encoder.dense_size), kept)
    slow.state.compact("sparse", kept)
    assert len(features.holes) > 10
    assert inner.encoder.name_bytes == slow.encoder.name_bytes
    assert inner.encoder.sparse_names(features.numbers[kept]) == slow.encoder.sparse_names(
        np.arange(len(kept))
    )
    assert set(captioned(inner.encoder).values()) == set(captioned(slow.encoder).values())
    # The counts of the sample have faded, and they weigh the words.
    slow.encoder.scaler.sparse_uses[: len(kept)] = inner.encoder.scaler.sparse_uses[
        features.numbers[kept]
    ]
    xs, _ = stream(model, 500)
    np.testing.assert_allclose(model.predict_proba_many(xs), twin.predict_proba_many(xs), atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_every_way_of_learning_evicts_alike(name, monkeypatch):
    evictions, evict = [], dropping.evict_rarest
    monkeypatch.setattr(dropping, "evict_rarest", lambda *a: evictions.append(a) or evict(*a))
    model, batched, resumed = (MODELS[name]() for _ in range(3))
    xs, ys = stream(model)
    train(model, xs, ys)
    assert len(evictions) > 20
    batched.learn_many(xs, ys, n_jobs=2)
    for start in range(0, len(xs), 100):
        part = slice(start, start + 100)
        resumed = pickle.loads(pickle.dumps(train(resumed, xs[part], ys[part])))
    assert snapshot(model) == snapshot(batched) == snapshot(resumed)
    assert [model.rank_one({"text": f"own{y}"}, top=1) for y in range(3)] == [[0], [1], [2]]


def test_a_large_table_grows_where_it_lies():
    model, places, lengths = PairwiseClassifier(learners.AROW("tied")), set(), set()
    for n in range(1000):
        model.learn_one({f"word {n}.{place}": 1 for place in range(10)}, n % 3)
        if n > 300:
            places.add((weights := model._engine.model.state.sparse_weights).ctypes.data)
            lengths.add(len(weights))
    assert len(places) <= 2 < 20 < len(lengths)
