"""A query is one example: to an interrupt, and to the count that gives a term its text."""

import pickle

import numpy as np
import pytest

from lpc_stream import Features, ObjectRanker
from tests.support import DIAGONAL, snapshot
from tests.support.faults import Fault, Interrupt, Shortage

pytestmark = pytest.mark.xdist_group("queries")
FEATURES = Features(text=["title"])
GRADES = [0, 2, 1, 1, 0, 3]


def query(n, word="common", shop="usual"):
    """The first and the fourth candidate lack the word and the shop."""
    return {
        at: {"price": (n * at) % 7 + 1.0, "title": f"w{n}x{at} " + word * (at % 3 > 0)}
        | {"shop": shop if at % 3 else "other"}
        for at in range(6)
    }


def learn(model, x, **context):
    model.learn_one(x, dict(enumerate(GRADES)), context=context or None)


def learn_batch(model, *queries):
    rows = [features for x in queries for features in x.values()]
    model.learn_many(rows, GRADES * len(queries), query=np.arange(len(rows)) // 6)


def aged(queries, learner=None):
    model = ObjectRanker(learner, features=FEATURES)
    for n in range(queries):
        learn(model, query(n))
    return model


def shown(model):
    content = pickle.dumps(model)
    return [
        any(text.encode(encoding) in content for encoding in ("utf-8", "utf-32-le"))
        for text in ("zebulon", "quixotic")
    ]


# The warm-up ends within the 43rd query.
@pytest.mark.parametrize("age", [0, 40, 100])
@pytest.mark.parametrize("way", [learn, learn_batch])
@pytest.mark.parametrize("resumes", [False, True])
def test_a_term_gets_its_text_after_five_queries_or_a_few_more(age, way, resumes):
    model = aged(age)
    for n in range(1, 11):
        way(model, query(1000 + n, "zebulon", "quixotic"))
        assert 5 <= n < 10 or shown(model) == [n == 10] * 2
        model = pickle.loads(pickle.dumps(model)) if resumes else model


@pytest.mark.parametrize("age", [0, 40])
def test_the_differences_of_a_query_are_one_example_too(age):
    model = aged(age, DIAGONAL)
    for n in range(1, 11):
        learn(model, query(1000 + n, "zebulon", "quixotic"))
        assert 5 <= n < 10 or shown(model) == [n == 10] * 2


def struck(stored, call, kind, twice):
    """A model after each of a sample of faults, and the rows that the error says were learned."""
    call(pickle.loads(stored))
    model = pickle.loads(stored)
    with Fault(kind, 0) as counter:
        call(model)
    for n in np.linspace(1, counter.count, 40).astype(int).tolist():
        model, said = pickle.loads(stored), None
        with Fault(kind, n, then=Fault(Shortage, 1 + n % 9) if twice else None):
            try:
                call(model)
            except kind as error:
                said = getattr(error, "rows_learned", None)
                raise
        yield model, said


FAULTS = [(Interrupt, False), (Shortage, False), (Interrupt, True)]


@pytest.mark.parametrize(("kind", "twice"), FAULTS)
@pytest.mark.parametrize(("age", "learner"), [(3, None), (42, None), (60, None), (60, DIAGONAL)])
def test_a_fault_leaves_all_of_a_query_or_none(age, learner, kind, twice):
    def call(model):
        learn(model, query(1000), user="new")

    stored = pickle.dumps(model := aged(age, learner))
    wholes = [snapshot(model), call(model) or snapshot(model)]
    found = {wholes.index(snapshot(each)) for each, _ in struck(stored, call, kind, twice)}
    assert found == {0, 1}


@pytest.mark.parametrize(("kind", "twice"), FAULTS)
@pytest.mark.parametrize("age", [41, 60])
def test_a_fault_ends_a_batch_between_queries_and_says_where(age, kind, twice):
    stored, queries = pickle.dumps(model := aged(age)), [query(1000 + n) for n in range(3)]
    wholes = [snapshot(model), *(learn_batch(model, x) or snapshot(model) for x in queries)]
    for each, said in struck(stored, lambda m: learn_batch(m, *queries), kind, twice):
        assert said in (None, 6 * wholes.index(snapshot(each)))
