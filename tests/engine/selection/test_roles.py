"""Undeclared text, ids, and a table beside a text."""

import pickle

import numpy as np
import pandas as pd
import pytest

from lpc_stream import Features, PairwiseClassifier, learners
from lpc_stream.encoding.text.prose import is_prose
from lpc_stream.learners.table_and_text import TableAndText
from tests.support import accuracy, checkerboard, exact_copy, learned, snapshot, table, texts, train


def sentences(rows, labels=5, seed=0, gap=" "):
    bags, ys = texts(rows, labels, seed=seed)
    return [gap.join(f"w{n}" if gap else chr(0x4E00 + n) for n in bag) for bag in bags], ys


def found(model):
    flattener = model._engine.model.flattener
    return flattener.texts, flattener.ids


@pytest.mark.parametrize(
    ("string", "expected"),
    [
        ("my card broke", 1),
        ("New York", 0),
        ("我的包裹丢了", 1),
        ("北京", 0),
        ("где мой заказ", 1),
        ("a-b-c-d-e-f", 0),
    ],
)
def test_prose_in_any_script(string, expected):
    assert is_prose(string) == expected


@pytest.mark.parametrize("gap", [" ", ""])
def test_undeclared_text_is_learned_as_if_it_were_declared(gap):
    bodies, ys = sentences(300, gap=gap)
    xs = [{"body": "ok" if n % 9 == 8 else body} for n, body in enumerate(bodies)]
    plain, declared = (
        train(PairwiseClassifier(features=f), xs, ys) for f in (None, Features(text=["body"]))
    )
    assert plain.predict_proba_many(xs).tolist() == declared.predict_proba_many(xs).tolist()
    assert not found(train(PairwiseClassifier(features=Features(categorical=["body"])), xs, ys))[0]


def misleading(kind):
    bodies, ys = sentences(700)
    cities = ["Rio de Janeiro", "New York City", "Paris", "Ho Chi Minh City", "Andorra la Vella"]
    strings = {
        "short at first": ["hi", "ok", *bodies[2:]],
        "names of several words": [cities[y] for y in ys],
        "late": [None] * 400 + bodies[400:],
        "prose later in the warm-up": [*"abcdefghi", *bodies[9:]],
    }[kind]
    return [{"size": n % 7, "s": string} for n, string in enumerate(strings)], ys


@pytest.mark.parametrize("kind", ["short at first", "names of several words", "late"])
def test_a_misleading_start_is_put_right_the_same_way_on_every_path(kind):
    xs, ys = misleading(kind)
    model = train(PairwiseClassifier(), xs, ys)
    assert found(model) == ({"s"} - ({"s"} if "names" in kind else set()), set())
    for stop in 0, 1, 5, 402:
        resumed = exact_copy(train(PairwiseClassifier(), xs[:stop], ys[:stop]))
        resumed.learn_many(pd.DataFrame(xs[stop:]), ys[stop:])
        assert learned(resumed) == learned(model)
    assert accuracy(model, xs[-100:], ys[-100:]) > 0.9


@pytest.mark.parametrize("kind", ["short at first", "late", "prose later in the warm-up"])
def test_a_model_that_is_stored_after_each_example_finds_its_way_without_them(kind):
    xs, ys = misleading(kind)
    model = PairwiseClassifier()
    for x, y in zip(xs[:70], ys, strict=False):
        model = pickle.loads(pickle.dumps(train(model, [x], [y])))
    train(model, xs[70:-100], ys[70:-100])
    assert found(model)[0] == {"s"}
    assert accuracy(model, xs[-100:], ys[-100:]) > 0.9


def test_text_whose_first_values_are_codes_is_found_later():
    assert found(train(PairwiseClassifier(), *misleading("prose later in the warm-up")))[0] == {"s"}


def test_a_prediction_settles_nothing():
    model = train(PairwiseClassifier(), *table(rows=20))
    before = snapshot(model)
    model.predict_one({0: 1.0, "s": "some words in a row"})
    assert snapshot(model) == before


def test_ids_do_no_harm_and_stop_taking_memory():
    xs, ys = table(rows=6000)
    users = np.random.default_rng(0).integers(400, size=6000)
    with_ids = [x | {"id": f"e{n}", "user": f"u{users[n]}"} for n, x in enumerate(xs)]
    model = PairwiseClassifier()
    assert accuracy(model, with_ids, ys) > accuracy(PairwiseClassifier(), xs, ys) - 0.005
    assert found(model)[1] == {"id", "user"}
    assert model._engine.model.encoder.size < 6 + 400 + 10


def test_ids_that_recur_are_learned():
    users = np.random.default_rng(0).integers(300, size=6000).tolist()
    xs, ys = [{"user": f"u{user}"} for user in users], [user % 2 for user in users]
    model = train(PairwiseClassifier(), xs[:5000], ys[:5000])
    assert found(model)[1] == {"user"}
    assert accuracy(model, xs[5000:], ys[5000:]) > 0.98


def test_neither_a_table_nor_a_text_drowns_the_other():
    (xs, ys), (idle, _), (bodies, topics) = table(1500), sentences(1500, seed=1), sentences(1500)
    noted = [x | {"note": note} for x, note in zip(xs, idle, strict=True)]
    model = PairwiseClassifier()
    assert accuracy(model, noted, ys) > accuracy(PairwiseClassifier(), xs, ys) - 0.015
    assert model.chosen_learner == TableAndText()
    alone = [{"body": body} for body in bodies]
    both = [x | text for x, text in zip(table(1500, seed=2)[0], alone, strict=True)]
    assert (
        accuracy(PairwiseClassifier(), both, topics)
        > accuracy(PairwiseClassifier(), alone, topics) - 0.015
    )
    explained = model.explain_one(noted[0])
    assert next(iter(explained["features"])) in map(str, xs[0])
    assert any(name.startswith("note") for name in explained["features"])


def test_a_blend_keeps_its_forest_for_the_columns_beside_a_text():
    (X, y), (notes, _) = checkerboard(2500), sentences(2500)
    xs = [{"a": a, "b": b, "note": note} for (a, b), note in zip(X.tolist(), notes, strict=True)]
    model = train(PairwiseClassifier(learners.Blend()), xs[:2000], y[:2000])
    assert accuracy(model, xs[2000:], y[2000:]) > 0.85


def test_a_text_beside_an_embedding_has_tied_weights():
    bodies, ys = sentences(100)
    vectors = np.random.default_rng(0).normal(size=(100, 150))
    xs = [{"body": body, "v": v} for body, v in zip(bodies, vectors, strict=True)]
    assert train(PairwiseClassifier(), xs, ys).chosen_learner == learners.AROW("tied")


def test_at_the_ceiling_the_text_is_kept():
    bodies, ys = sentences(600, labels=30)
    xs = [{"body": body} | x for body, x in zip(bodies, table(600)[0], strict=True)]
    order = sorted(range(600), key=lambda n: (ys[n] >= 4, n))
    first = [n for n in order if ys[n] < 4] * 4
    model = train(
        PairwiseClassifier(max_memory=2_000_000),
        *zip(*[(xs[n], ys[n]) for n in first], strict=True),
    )
    assert model.chosen_learner == TableAndText()
    for label in range(4, 30):
        model.describe(label, "")
    assert model.chosen_learner == learners.AROW("tied")
    assert np.mean([model.predict_one(xs[n]) == ys[n] for n in first]) > 0.9
