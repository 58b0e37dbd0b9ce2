"""What a large model takes of the process's memory and address space."""

from unittest import mock

import pytest

from lpc_stream import PairwiseClassifier, learners
from lpc_stream.engine import memory
from tests.engine.test_interruptions import run
from tests.support import snapshot, table, train
from tests.support.caps import capped, needs_linux
from tests.support.large import small_steps

pytestmark = pytest.mark.filterwarnings("ignore:.*max_memory")


def wide(rows):
    """At 1,000 rows, its weights take 20 MB."""
    xs = [{f"w{n}.{place}": 1.0 for place in range(10)} for n in range(rows)]
    return train(PairwiseClassifier(learners.AROW("tied")), xs, [n % 500 for n in range(rows)])


@needs_linux
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA", "unnoticed"])
def test_a_model_goes_on_without_its_reserve_of_address_space(limit, monkeypatch):
    expected = snapshot(wide(1500))
    if limit == "unnoticed":
        limit = "RLIMIT_AS"
        monkeypatch.setattr(memory, "_is_reserve_charged", lambda: False)
    with capped(200, 20, limit):
        model = wide(1500)
    assert model._engine.model.state.sparse_weights.nbytes > 20 << 20
    assert snapshot(model) == expected


@pytest.mark.parametrize("kind", ["tied", "diagonal", "full"])
def test_tables_that_widen_in_place_hold_what_copies_would(kind):
    xs, _ = table(400)
    xs = [x | {f"w{n}": 1.0, f"v{n // 3}": 1.0} for n, x in enumerate(xs)]
    ys = [n % (3 if n < 260 else n // 4 - 60) for n in range(400)]
    copied = train(PairwiseClassifier(learners.AROW(kind)), xs, ys)
    for is_charged in False, True:
        with (
            small_steps(),
            mock.patch.object(memory, "_is_reserve_charged", return_value=is_charged),
        ):
            model = train(PairwiseClassifier(learners.AROW(kind)), xs, ys)
        assert snapshot(model) == snapshot(copied)


@needs_linux
@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "x"),
    [
        ("PairwiseClassifier", "dict(enumerate(random.normal(size=10).tolist()))"),
        ("PairwiseClassifier", "{'t': f'own{n} the a w{n % 999} v{random.integers(50_000)} of'}"),
    ],
    ids=["table", "text"],
)
def test_ten_thousand_labels_stay_within_the_default_limit(estimator, x):
    script = f"""
        import numpy as np
        from lpc_stream import {estimator}
        from tests.support.caps import status

        def learn(model, labels):
            for n in range(labels):
                model.learn_one({x}, n)

        random = np.random.default_rng(0)
        learn({estimator}(max_memory=3 << 20), 600)
        open("/proc/self/clear_refs", "w").write("5")
        before = status("VmRSS")
        learn({estimator}(), 10_000)
        print(status("VmHWM") - before)
    """
    done = run(script, "")
    assert not done.returncode, done.stderr
    assert int(done.stdout) < 1024
