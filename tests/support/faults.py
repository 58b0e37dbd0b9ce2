"""Faults at every point of a call in turn. `python -m tests.support.faults` tries them all."""

import contextlib
import itertools
import os
import pickle
import random
import sys
import threading
import warnings
from collections.abc import Callable
from traceback import walk_stack
from typing import NamedTuple

import numpy as np
import pandas as pd

import lpc_stream
from lpc_stream import Features, PairwiseLabelRanker, learners
from tests.support import (
    CLASSES,
    DIAGONAL,
    DUAL,
    FOREST,
    TAGS,
    TICKET_FEATURES,
    Task,
    rankings,
    snapshot,
    table,
    tagged_words,
    texts,
    tickets,
    train,
)
from tests.support.large import endless_records, small_steps

PACKAGE, LOCK = os.path.dirname(lpc_stream.__file__), type(threading.RLock())
TASKS = {"classes": CLASSES, "tags": TAGS, "rankings": Task(PairwiseLabelRanker, rankings)}


class Interrupt(KeyboardInterrupt):
    pass


class Shortage(MemoryError):
    pass


class Fault:
    """Raises at the nth Python line of the package, or at its nth call of a C function.

    Those calls include every allocation of an array. With n = 0 it only lists the points: for a
    line that runs many times under the same callers, its first turn and its last.
    """

    def __init__(self, kind, n, then=None):
        self.kind, self.n, self.then, self.count = kind, n, then, 0
        self.firsts, self.lasts = {}, {}

    def __enter__(self):
        (sys.settrace if self.kind is Interrupt else sys.setprofile)(self._hook)
        return self

    def __exit__(self, kind, *_):
        sys.settrace(None)
        sys.setprofile(None)
        return kind in (Interrupt, Shortage)

    def _hook(self, frame, event, argument):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        # A lock's methods allocate nothing.
        if event == "c_call" and isinstance(getattr(argument, "__self__", None), LOCK):
            return self._hook
        if event == ("line" if self.kind is Interrupt else "c_call"):
            self.count += 1
            if not self.n:
                stack = tuple([(each.f_code, each.f_lasti) for each, _ in walk_stack(frame)])
                self.firsts.setdefault(stack, self.count)
                self.lasts[stack] = self.count
            elif self.count == self.n:
                if self.then:
                    self.then.__enter__()
                raise self.kind
        return self._hook


class Case(NamedTuple):
    """A pickled model, the examples that the call under test learns, and those that follow."""

    stored: bytes
    call: Callable
    steps: list
    later: tuple
    context: Callable = contextlib.nullcontext


def learning(model, xs, ys, at, count=1, **batch):
    def call(model):
        if count == 1:
            return model.learn_one(xs[at], ys[at])
        return model.learn_many(xs[at : at + count], ys[at : at + count], **batch)

    steps = [lambda m, n=n: m.learn_one(xs[n], ys[n]) for n in range(at, at + count)]
    later = slice(at + count, at + count + 4)
    return Case(pickle.dumps(model), call, steps, (xs[later], ys[later]))


def when_changing(model, xs, ys, aspect, start=0):
    """The case of the first example after `start` that changes some aspect of the model."""
    train(model, xs[:start], ys[:start])
    for at in range(start, len(xs)):
        case, before = learning(model, xs, ys, at), aspect(model._engine.model)
        model.learn_one(xs[at], ys[at])
        if aspect(model._engine.model) != before:
            return case
    raise LookupError("no example changes it")


def _growth(task):
    xs, ys = texts(300, vocabulary=100)
    xs[260] = dict.fromkeys([f"new {n}" for n in range(40)], 1.0)
    ys = task.targets(ys)
    return learning(train(task.estimator(), xs[:260], ys[:260]), xs, ys, 260)


def _new_label(task):
    xs, ys = tickets(10)
    xs, ys = xs * 27, ys * 27
    xs[260], ys[260] = xs[260] | {"agent": "new", "body": "new words", "key": 1}, 99
    model = task.estimator(features=TICKET_FEATURES)
    return learning(train(model, xs[:260], task.targets(ys)[:260]), xs, task.targets(ys), 260)


def _unsealing(task):
    xs, ys = table(300)
    for n in 3, 260, 262:
        xs[n] = xs[n] | {"size": 2.0, "to": {"ann": "yes", "place": [1.0, 2.0]}}
    ys = task.targets(ys)
    return learning(train(task.estimator(), xs[:260], ys[:260]), xs, ys, 260)


def _replay(task):
    xs, ys = texts(80)
    xs[:2] = [{0: 1.0}, {1: 1.0}]
    return when_changing(task.estimator(), xs, task.targets(ys), lambda m: m.encoder.kind, 2)


def _conversion(kind):
    def build(task):
        xs, _ = table(400, features=12)
        ys = task.targets([n % 3 if n < 260 else n - 257 for n in range(400)])
        learner = learners.AROW("auto") if task is TAGS else None
        model = task.estimator(learner, max_memory=150_000)
        aspect = lambda m: getattr(m.learner, "correction", m.learner).covariance == kind  # noqa: E731
        return when_changing(model, xs, ys, aspect, 260)

    return build


def _dropping(task):
    xs, ys = texts(1500, vocabulary=10**5)
    xs = [{"t": " ".join(f"w{word}" for word in x)} for x in xs]
    model = task.estimator(features=Features(text=["t"]), max_memory=150_000)
    return when_changing(model, xs, task.targets(ys), lambda m: id(m.encoder.code_of), 260)


def _evicting(task):
    xs, ys = endless_records(900)
    learner = learners.NeutralAROW(sparse=True) if task is TAGS else None
    model = task.estimator(learner, features=Features(text=["text"]), max_memory=900_000)
    with small_steps():
        case = when_changing(model, xs, task.targets(ys), lambda m: id(m.encoder.recent), 700)
    return case._replace(context=small_steps)


def _widening(task):
    """A new label lengthens the rows of large tables where they lie."""
    xs, _ = endless_records(900)
    ys = task.targets([n % 3 if n < 300 else n // 6 for n in range(900)])
    learner = None if task is TAGS else learners.AROW("tied")
    model = task.estimator(learner, features=Features(text=["text"]))
    with small_steps():
        case = when_changing(model, xs, ys, lambda m: m.capacity.labels, 400)
    return case._replace(context=small_steps)


def _forgetting(learner):
    def build(task):
        xs, ys = table(300)
        stored = lambda m: getattr(m.state, "store", m.state).examples.size < 20  # noqa: E731
        model = train(task.estimator(learner), xs[:40], task.targets(ys)[:40])
        while stored(model._engine.model):
            train(model, xs[:1], task.targets(ys)[1:2])
            xs, ys = xs[1:] + xs[:1], ys[1:] + ys[:1]
        return when_changing(model, xs, task.targets(ys), stored)

    return build


def _second_look(later_columns):
    """Many new columns start the model again, and a few join those that it has."""

    def build(task):
        xs, ys = table(700, features=6 + later_columns)
        words = texts(700, vocabulary=100)[0] if later_columns < 6 else None
        if words:
            xs = [
                w | {f"c{n}": x[n] for n in x if at >= 300 and n < later_columns}
                for at, (w, x) in enumerate(zip(words, xs, strict=True))
            ]
        else:
            xs[:300] = [{"w": "same"}] * 300
        aspect = lambda m: (m.encoder.dense_limit, m.rows - m.encoder.scaler.rows)  # noqa: E731
        return when_changing(task.estimator(), xs, task.targets(ys), aspect, 300)

    return build


def _forest(aspect):
    """Under a ceiling, new columns leave room for fewer rows."""

    def build(task):
        xs, ys = table(600, features=30)
        xs = [{k: v for k, v in x.items() if k < 6 + 24 * (n > 500)} for n, x in enumerate(xs)]
        model = task.estimator(
            learners.Blend([DIAGONAL, FOREST.clone({"budget": 999})]), max_memory=2_500_000
        )
        return when_changing(model, xs, task.targets(ys), lambda m: aspect(m.state.member1), 9)

    return build


def _sparse(aspect):
    def build(task):
        X, Y = tagged_words(3000, tags=100, words=800)
        xs, ys = ([np.flatnonzero(row).tolist() for row in each] for each in (X, Y))
        model = task.estimator(max_memory=1_200_000)
        return when_changing(model, [dict.fromkeys(x, 1.0) for x in xs], ys, aspect, 20)

    return build


def _has_pruned(model):
    lists = getattr(model.state, "lists", None)
    return lists is not None and len(lists.links) > model.state.limit > 0 and id(lists.links)


def _relabelling(task, learner=None, step=lambda model: model.retire(1)):
    xs, ys = table(100)
    model = train(task.estimator(learner), xs[:90], task.targets(ys)[:90])
    return Case(pickle.dumps(model), step, [step], (xs[90:], task.targets(ys)[90:]))


def _batch(start, count, learner=None, **arguments):
    def build(task):
        xs, ys = texts(400, vocabulary=100)
        xs = [x | {"colour": f"c{n // 5}"} for n, x in enumerate(xs)]
        ys[start + count - 2] = 99
        ys = task.targets(ys)
        model = train(task.estimator(None if task is TAGS else learner), xs[:start], ys[:start])
        return learning(model, xs, ys, start, count, **arguments)

    return build


def _first_frame(task):
    """It brings the order of the columns, a categorical one, and for a tagger, a matrix."""
    xs, ys = table(40)
    xs = [{f"c{name}": value for name, value in x.items()} for x in xs]
    model, ys = train(task.estimator(), xs[:30], task.targets(ys)[:30]), task.targets(ys)
    frame = pd.DataFrame(xs[30:32]).assign(zip=pd.Categorical([7, 8]))
    y = np.eye(2, 9) if task is TAGS else ys[30:32]
    steps = [lambda m, n=n: m.learn_many(frame[n : n + 1], y[n : n + 1]) for n in range(2)]
    later = [x | {"zip": 7} for x in xs[32:36]], ys[32:36]
    return Case(pickle.dumps(model), lambda m: m.learn_many(frame, y), steps, later)


SCENARIOS = {
    "growth": _growth,
    "new label": _new_label,
    "unsealing": _unsealing,
    "replay": _replay,
    "to diagonal": _conversion("diagonal"),
    "to tied": _conversion("tied"),
    "dropping": _dropping,
    "evicting": _evicting,
    "widening": _widening,
    "dual forgets": _forgetting(DUAL.clone({"budget": 24})),
    "kernel forgets": _forgetting(learners.KernelPerceptron(budget=24)),
    "second start": _second_look(120),
    "late columns": _second_look(3),
    "first frame": _first_frame,
    "retire": _relabelling,
    "merge": lambda task: _relabelling(task, step=lambda model: model.merge(1, into=0)),
    "forest grows": _forest(lambda forest: len(forest.trees.rows.values)),
    "forest forgets": _forest(lambda forest: forest.limit),
    "forest forgets a label": lambda task: _relabelling(task, learners.Blend([DIAGONAL, FOREST])),
    "tagger turns sparse": _sparse(lambda model: model.learner),
    "tagger prunes": _sparse(_has_pruned),
    "batch": _batch(253, 8),
    "threads": _batch(260, 120, learners.AROW("diagonal"), n_jobs=2),
}


def check(case, kind, most=None, twice=False):
    """Returns how many faults were tried. With `twice`, another strikes as one is handled."""
    with case.context():
        return _check(case, kind, most, twice)


def _check(case, kind, most, twice):
    model = pickle.loads(case.stored)
    states = [pickle.dumps(model)]
    for step in case.steps:
        step(model)
        states.append(pickle.dumps(model))
    wholes, ends = [snapshot(pickle.loads(state)) for state in states], {}

    def primed():
        model = pickle.loads(case.stored)
        model.predict_one(case.later[0][0])
        return model

    case.call(primed())
    model = primed()
    with Fault(kind, 0) as counter:
        case.call(model)
    points = sorted({*counter.firsts.values(), *counter.lasts.values()})
    points = random.Random(0).sample(points, min(most, len(points))) if most else points
    for n in points:
        model, said = primed(), None
        with Fault(kind, n, then=Fault(Shortage, 1 + n % 9) if twice else None):
            try:
                case.call(model)
            except kind as error:
                said = getattr(error, "rows_learned", None)
                raise
        model.predict_one(case.later[0][0])
        found = snapshot(model)
        assert found in wholes, f"the model is torn by fault {n}"
        done = wholes.index(found)
        assert said in (None, done), f"fault {n} says {said} rows, but {done} were learned"
        if done not in ends:
            twin = primed()
            for step in case.steps[:done]:
                step(twin)
            twin.predict_one(case.later[0][0])
            ends[done] = snapshot(train(twin, *case.later))
        assert snapshot(train(model, *case.later)) == ends[done], f"it strays after fault {n}"
        assert not model._engine.access.is_mine()
    return len(points)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    total = 0
    for (name, build), (title, task) in itertools.product(SCENARIOS.items(), TASKS.items()):
        if (sys.argv[1:] and name not in sys.argv[1:]) or ("tagger" in name and task is not TAGS):
            continue
        counts = [check(build(task), kind) for kind in (Interrupt, Shortage)]
        print(f"{name}, {title}: {counts[0]:,} lines, {counts[1]:,} calls", flush=True)
        total += sum(counts)
    print(f"{total:,} faults left the model whole")
