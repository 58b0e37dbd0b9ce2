"""The paths that take no lock must still take turns, and never use parts that are out of date."""

import pickle
import threading
import unittest.mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseClassifier, learners
from lpc_stream.compiled.lanes import padded
from lpc_stream.encoding.outcomes import IN_USE
from lpc_stream.encoding.text.digests import sealed_row
from lpc_stream.engine import growth
from lpc_stream.engine.memory import Budget
from lpc_stream.estimators.contents import Contents
from tests.support import TAGS, every_task, progressive, snapshot, table, train

XS, YS = table()
# They share pieces, or make long numbers of short ones.
WORDS = st.sampled_from(["base", "baseball", "baseman", "ballad", "man", "555", "0199", "12"])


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

    def use():
        call.start()
        call.join(0.1)
        return call.is_alive()

    assert model._engine.call(use)
    call.join()


@every_task
def test_others_wait_while_a_key_runs_python_code(task):
    (model, y), others, waited = settled(task), [], []

    class Nosy:
        def __hash__(self):
            if is_watching:
                others.append(threading.Thread(target=model.learn_one, args=(XS[1], y)))
                others[-1].start()
                others[-1].join(0.1)
                waited.append(others[-1].is_alive())
            return 99

    is_watching = False
    first, second = XS[0] | {Nosy(): 0.0}, XS[0] | {Nosy(): 0.0}
    is_watching = True
    model.predict_one(first)
    others[-1].join()
    model.learn_one(second, y)
    others[-1].join()
    assert waited == [True, True]


@pytest.mark.parametrize(
    "change", [lambda m: m.retire(m.labels[0]), lambda m: m.learn_one(XS[0], "new")]
)
def test_a_shortcut_that_was_read_before_a_change_declines(change):
    model = PairwiseClassifier()
    progressive(model, XS, YS)
    rank, labels = model._engine.access.to_predict
    query = 1, None, XS[0], None, 0.0
    assert labels.names[rank(*query)] == model.predict_one(XS[0])
    change(model)
    assert rank(*query) == IN_USE


@pytest.mark.parametrize(("threshold", "most"), [(1e-9, 5), (1 - 1e-15, 0)])
def test_a_list_of_tags_needs_no_lock_and_is_the_same(threshold, most, monkeypatch):
    model = train(TAGS.estimator(threshold=threshold), XS, [[y] for y in YS])
    by_lock = [model.predict_tags_one(x, among=model.labels) for x in XS]
    monkeypatch.setattr(model._engine.access, "lock", None)
    assert [model.predict_tags_one(x) for x in XS] == by_lock
    assert max(map(len, by_lock)) == most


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


@pytest.mark.parametrize("learner", [None, learners.Blend()], ids=["default", "blend"])
def test_a_new_category_stays_in_the_kernel_and_enters_as_through_python(learner, monkeypatch):
    def records(start):
        return [
            {"n": n % 7, "a": f"a{n // 20}", "b": f"b{n // 40}"} for n in range(start, start + 300)
        ]

    ys = [n % 3 for n in range(300)]
    model = train(PairwiseClassifier(learner), records(0), ys)
    twin, trips, admit = pickle.loads(pickle.dumps(model)), [], growth.admit
    monkeypatch.setattr(growth, "admit", lambda *a: trips.append(1) or admit(*a))
    train(model, records(300), ys)
    # 15 rows bring new categories. Only those that grow the tables need Python, as a forest's do.
    assert len(trips) <= (3 if learner is None else 15)
    for x, y in zip(records(300), ys, strict=True):
        inner = twin._engine.model
        new = inner.encoder.new_names(sealed_row(inner.flattener.flatten(x)))
        admit(inner, *inner.encoder.split(new))
        twin.learn_one(x, y)
    assert model._engine.model.encoder.dense_size == 47
    assert snapshot(model) == snapshot(twin)


def test_a_first_row_of_categories_leaves_room_for_those_of_the_second():
    first, second = ({f"c{at}": value for at in range(15)} for value in ("red", "blue"))
    model = train(PairwiseClassifier(), [first], [0])
    capacity = model._engine.model.capacity
    model.learn_one(second, 0)
    assert model._engine.model.encoder.dense_size == 31
    assert model._engine.model.capacity == capacity


@every_task
@settings(max_examples=25)
@given(st.lists(st.lists(WORDS, min_size=1, max_size=5), min_size=3, max_size=30))
@example([["baseball"], ["baseball", "team"], ["baseball", "baseman"]])
def test_spare_capacity_changes_nothing_that_is_learned(task, sentences):
    """With none, every new term enters through Python, and the example is read again."""
    xs = [{"text": " ".join(words)} for words in [["first"], *sentences]]
    ys, features = task.targets([n % 3 for n in range(len(xs))]), Features(text=["text"])
    roomy = snapshot(train(task.estimator(features=features), xs, ys))
    with unittest.mock.patch.object(
        Budget, "capacity", lambda _, __, needed, *___: needed._replace(dense=padded(needed.dense))
    ):
        assert snapshot(train(task.estimator(features=features), xs, ys)) == roomy


def test_rows_that_were_read_ahead_follow_a_key_that_has_since_proved_to_be_text():
    xs = [{"note": f"my {['card', 'parcel'][n % 2]} is case {n}"} for n in range(60)]
    ys, model, twin = [n % 2 for n in range(60)], PairwiseClassifier(), PairwiseClassifier()
    later, asked = (Contents(model).read_ahead(xs[30:]) for _ in range(2))
    model.learn_many(xs[:30], ys[:30])
    assert model.predict_many(asked).tolist() == ys[30:]
    model.learn_many(later, ys[30:])
    train(twin, xs[:30], ys[:30]).predict_many(xs[30:])
    assert snapshot(model) == snapshot(train(twin, xs[30:], ys[30:]))
