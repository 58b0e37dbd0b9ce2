"""The paths that take no lock must still take turns, and never use parts that are out of date."""

import threading

import pytest

from lpc_stream import PairwiseClassifier
from lpc_stream.encoding.encoder import HAS_NEW_NAMES
from lpc_stream.estimators.scratch import DECLINED, this_thread
from tests.support import every_task, progressive, snapshot, table

XS, YS = table()


def settled(task):
    model, ys = task.estimator(), task.targets(YS)
    progressive(model, XS, ys)
    return model, ys[0]


@every_task
@pytest.mark.parametrize("is_learning", [False, True])
def test_a_call_waits_while_the_model_is_in_use(task, is_learning):
    model, y = settled(task)
    call = threading.Thread(
        target=model.learn_one if is_learning else model.predict_one,
        args=(XS[0], y) if is_learning else (XS[0],),
    )
    with model._core.lock:
        call.start()
        call.join(0.1)
        assert call.is_alive()
    call.join()


@every_task
def test_the_lock_is_held_while_a_key_runs_python_code(task):
    (model, y), was_locked = settled(task), []

    class Nosy:
        def __hash__(self):
            was_locked.append(model._core.lock.locked())
            return 99

    first, second = XS[0] | {Nosy(): 0.0}, XS[0] | {Nosy(): 0.0}
    was_locked.clear()
    model.predict_one(first)
    model.learn_one(second, y)
    assert was_locked == [True, True]
    assert not model._core.lock.locked()


@pytest.mark.parametrize(
    "change", [lambda m: m.retire(m.labels[0]), lambda m: m.learn_one(XS[0], "new")]
)
def test_a_shortcut_that_was_read_before_a_change_declines(change):
    model = PairwiseClassifier()
    progressive(model, XS, YS)
    rank, labels = model._core.shortcuts.to_predict
    query = this_thread.scratch, XS[0], HAS_NEW_NAMES, 1, True
    assert labels.names[rank(*query)] == model.predict_one(XS[0])
    change(model)
    assert rank(*query) == DECLINED


@every_task
def test_threads_that_learn_at_once_lose_no_example(task):
    (model, y), (twin, _) = settled(task), settled(task)

    def learn(model, rounds):
        for _ in range(rounds):
            model.learn_one(XS[0], y)
            model.predict_one(XS[1])
            model.learn_many([XS[0]] * 3, [y] * 3)

    threads = [threading.Thread(target=learn, args=(model, 100)) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    learn(twin, 300)
    assert snapshot(model) == snapshot(twin)
