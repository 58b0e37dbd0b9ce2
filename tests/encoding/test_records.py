"""Nested records, lists, and the values that stand for strings."""

import datetime as dt
import decimal
import enum
import json
import uuid

import numpy as np
import pandas as pd
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from lpc_stream import Features, PairwiseClassifier, files
from lpc_stream.encoding.names import describe
from lpc_stream.encoding.records import DEEPEST
from lpc_stream.encoding.vocabulary.flattener import Flattener
from tests.support import accuracy, every_task, exact_copy, learned, scaled, snapshot, table, train

Colour = enum.Enum("Colour", ["RED", "GREEN"])
Size = enum.Enum("Size", {"SMALL": "s"})


def shown(x, **declared):
    row = Flattener(Features(**declared, ngrams=False)).flatten(x)
    return {describe(name): value if value == value else None for name, value in row.items()}


def events(rows=330):
    xs, ys = table(rows, labels=3, features=3)
    return [
        {
            "id": f"e{n}",
            "at": (dt.datetime(2020, 1, 1) + dt.timedelta(hours=n * 37 % 900)).isoformat(),
            "sensor": None if n % 7 == 3 else {"heat": x[0], "inner": {"flow": x[1]}},
            "cart": ["tea", "rum", "jam", "oat"][y : y + n % 3],
            "items": [{"sku": f"s{(y + at) % 4}", "count": at + 1} for at in range(1 + n % 2)],
            "note": f"please send the w{y} thing number n{n}" if n % 5 else "thanks",
        }
        for n, (x, y) in enumerate(zip(xs, ys, strict=True))
    ], ys


@pytest.mark.parametrize(
    ("x", "declared", "expected"),
    [
        ({"a": {"b": {"c": 2}, 3: "x"}, "e": {}}, {}, {"a.b.c": 2, "a.3=x": 1}),
        ({"a": ["x", "12", "x", None], "b": ("y",)}, {}, {"a=x": 1, "a=12": 1, "b=y": 1}),
        (
            {"a": {3, 4}, "b": np.array(["x"]), "c": []},
            {},
            {"a=3": 1, "a=4": 1, "b=x": 1, "c": None},
        ),
        ({"a": [7, 8.0]}, {"categorical": ["a"]}, {"a=7": 1, "a=8": 1}),
        ({"a": ["Hi", "there"]}, {"text": ["a"]}, {"a: 'hi'": 1, "a: 'there'": 1}),
        (
            {"u": {"id": 5, "in": {"zip": 7}}},
            {"categorical": ["u"]},
            {"u.id=5": 1, "u.in.zip=7": 1},
        ),
        ({"u": {"id": object(), "age": 5}}, {"ignore": ["u.id"]}, {"u.age": 5}),
        ({"u": {"id": object()}, "v": 1}, {"ignore": ["u"]}, {"v": 1}),
        (
            {"a": [{"n": 1, "s": "x"}, {"n": "2.5", "s": "y"}]},
            {},
            {"a.n": 3.5, "a.s=x": 1, "a.s=y": 1},
        ),
        (
            {"a": [{"t": "a b c"}, {"t": "a a a"}]},
            {},
            {"a.t: 'a'": 4, "a.t: 'b'": 1, "a.t: 'c'": 1},
        ),
        ({"a": [{"v": [1, 2]}, {"v": [3, 4]}]}, {}, {"a.v[0]": 4, "a.v[1]": 6}),
        ({"a": Colour.RED, "b": Size.SMALL}, {}, {"a=RED": 1, "b=s": 1}),
        (
            {"a": uuid.UUID(int=1), "b": decimal.Decimal("1.5")},
            {},
            {f"a={uuid.UUID(int=1)}": 1, "b": 1.5},
        ),
    ],
)
def test_what_a_record_means(x, declared, expected):
    assert shown(x, **declared) == expected


leaves = (
    st.none() | st.integers(-3, 3) | st.sampled_from(["x", "y", "", "2", "2021-03-04", Colour.RED])
)
bags = st.lists(st.sampled_from(["x", "y", "z"]), max_size=3)
records = st.dictionaries(
    st.sampled_from("abc"),
    st.recursive(
        leaves | bags,
        lambda inner: (
            (members := st.dictionaries(st.sampled_from("abc"), inner, max_size=3))
            | st.lists(members, max_size=2)
        ),
        max_leaves=6,
    ),
)


@pytest.mark.filterwarnings("ignore:.*never absent")
@given(
    st.lists(records, min_size=1, max_size=6),
    st.sampled_from([{}, {"ignore": ["a.b"]}, {"categorical": ["b"]}]),
)
def test_the_kernel_a_batch_and_python_unfold_alike(xs, declared):
    one, many, flat = (PairwiseClassifier(features=Features(**declared)) for _ in range(3))
    xs, ys = xs * 2, [n % 2 for n in range(2 * len(xs))]
    flattener = Flattener(Features(**declared))
    many.learn_many(xs, ys)
    train(flat, list(map(flattener.unfolded, xs)), ys)
    assert snapshot(train(one, xs, ys)) == snapshot(many) == snapshot(flat)
    for x in xs:
        assert scaled(one, x) == scaled(one, flattener.flatten(x))


def test_the_members_of_a_null_object_are_unknown_unless_they_are_given():
    xs, ys = events()
    model = train(PairwiseClassifier(), xs, ys)
    x = {key: value for key, value in xs[1].items() if key != "sensor"}
    unknown = x | {"sensor": {"heat": None, "inner": {"flow": None}}}
    assert scaled(model, x | {"sensor": None}) == scaled(model, unknown)
    assert scaled(model, x | {"sensor": None}) != scaled(model, x | {"sensor": {"heat": 0}})
    given_too = x | {"sensor.heat": 0, "sensor": None}
    assert scaled(model, given_too) == scaled(model, x | {"sensor": {"heat": 0, "inner": None}})


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1.0


def faulty_records():
    cycle, ring, shared = {}, [], {"a": 1}
    cycle["self"] = cycle
    ring.append(ring)
    for _ in range(30):
        shared = {"a": shared, "b": shared}
    return [
        (cycle, "contains itself"),
        ({"ring": ring}, "contains itself"),
        (nested(DEEPEST + 2), "limit of 32 levels"),
        (shared, "nested values"),
        ({"a.b": 1, "a": {"b": 2}}, "both a key and a nested path"),
        ({"a": {"b": object()}}, "'a.b' is a object"),
    ]


@pytest.mark.parametrize("case", range(6))
def test_a_faulty_record_is_refused_and_nothing_is_lost(case):
    (x, message), model = faulty_records()[case], train(PairwiseClassifier(), *events(20))
    before = snapshot(model)
    for attempt in (lambda: model.learn_one(x, 0), lambda: model.learn_many([x], [0]))[
        : 1 + (case != 3)
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            attempt()
    assert snapshot(model) == before
    assert shown(nested(DEEPEST))


def test_a_record_that_changes_in_place_is_read_anew():
    xs, ys = events(60)
    reused, fresh, x = PairwiseClassifier(), PairwiseClassifier(), {"in": {}, "bag": []}
    for each, y in zip(xs, ys, strict=True):
        reused.predict_one(x)
        x["in"]["at"], x["bag"][:] = each["at"], each["cart"]
        reused.learn_one(x, y)
        fresh.learn_one({"in": {"at": each["at"]}, "bag": each["cart"]}, y)
    assert snapshot(reused) == snapshot(fresh)


@every_task
@pytest.mark.parametrize("stop", [1, 3, 40, 300])
def test_records_resume_exactly_in_dicts_and_in_frames(task, stop):
    xs, ys = events()
    ys = task.targets(ys)
    resumed = exact_copy(train(task.estimator(), xs[:stop], ys[:stop]))
    resumed.learn_many(pd.DataFrame(xs[stop:]), ys[stop:])
    assert learned(resumed) == learned(train(task.estimator(), xs, ys))


@pytest.mark.parametrize("raw", [False, True])
def test_a_record_has_one_meaning_in_a_dict_and_in_files(tmp_path, raw):
    xs, ys = events()
    rows = [x | {"y": y} for x, y in zip(xs, ys, strict=True)]
    (tmp_path / "e.jsonl").write_text("\n".join(map(json.dumps, rows)))
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "e.parquet")
    model = train(PairwiseClassifier(), xs, ys)
    for name in "e.jsonl", "e.parquet":
        read = [x for x, _ in files.read(tmp_path / name, target="y", raw=raw)]
        assert model.predict_proba_many(read).tolist() == model.predict_proba_many(xs).tolist()


def test_an_explanation_names_the_source():
    xs, ys = events()
    model = train(PairwiseClassifier(), xs, ys)
    x = xs[1] | {"cart": ["tea"], "note": "w1"}
    sources = {"at: hour", "at: weekday", "at: date", "cart: 'tea'", "sensor.heat", "note: 'w1'"}
    assert model.explain_one(x)["features"].keys() >= sources
    assert accuracy(PairwiseClassifier(), [{"cart": x["cart"]} for x in xs], ys) > 0.55
