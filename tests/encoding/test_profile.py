"""What the profile makes of a column: text, numbered ids, or a clock."""

import collections
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from benchmarks.data import columns, disturbances
from benchmarks.data.raw import Examples
from benchmarks.harness.scores import log_loss, share_right
from lpc_stream import (
    Features,
    PairwiseClassifier,
    PairwiseLabelRanker,
    export,
    learners,
    load,
    save,
)
from lpc_stream.encoding.profile import strings
from lpc_stream.encoding.scaling.standardiser import INVERSE_DEVIATION, MEAN
from lpc_stream.encoding.text.digests import digests_of
from tests.support import accuracy, learned, scaled, snapshot, table, texts, train

phrases = st.lists(st.sampled_from(["a", "bb", "c1", "dd", "é"]), max_size=20).map(" ".join)


def roles(model):
    flattener = model._engine.model.flattener
    return flattener.texts, flattener.ids


@given(st.lists(phrases.filter(bool), min_size=1, max_size=30))
def test_the_kernel_counts_each_distinct_string_once(cells):
    """A few strings share their bit with another, and are missed."""
    model = PairwiseClassifier()
    model.learn_many([{"s": cell} for cell in cells], [0] * len(cells))
    with np.errstate(over="ignore"):
        bits = [strings._bit_of(digest) for digest in np.array(digests_of(cells), np.int64)]
    words = [min(len(cells[bits.index(bit)].split()), 16) for bit in set(bits)]
    expected = len(cells), len(words), sum(n > 1 for n in words), sum(n > 2 for n in words)
    counts = model._engine.model.encoder.fields.counts_by_key()["s"]
    assert counts[:5].tolist() == [*expected, sum(words)]


def repeated():
    bags, ys = texts(400)
    return disturbances.repeated([{"line": " ".join(f"w{n}" for n in bag)} for bag in bags], ys)


def two_words():
    bags, ys = texts(1200)
    return [{"line": "w{} w{}".format(*[*bag][::-1][:1], next(iter(bag)))} for bag in bags], ys


@pytest.mark.parametrize(
    "stream", [repeated, two_words, columns.log_lines, lambda: columns.log_lines(fixed=0.97)]
)
def test_a_text_is_a_text_however_often_it_comes_and_however_short_it_is(stream):
    model, declared = PairwiseClassifier(), PairwiseClassifier(features=Features(text=["line"]))
    assert accuracy(model, *stream()) > accuracy(declared, *stream()) - 0.01
    assert roles(model)[0] == {"line"}
    assert strings.holds_text([x["line"] for x in stream()[0]])


def test_a_few_names_of_two_words_stay_categories():
    names = [f"{first} {last}" for first in ("New", "Old", "Port") for last in "ABCDE"] * 30
    assert not strings.holds_text(names)
    assert not roles(train(PairwiseClassifier(), [{"s": n} for n in names], [0, 1] * 225))[0]


def test_numbered_ids_are_learned_as_if_they_were_declared_on_every_path():
    xs, ys = examples = columns.clicks(12_000, sites=200, base=-1)
    declared = PairwiseClassifier(features=Features(categorical=["site"]))
    assert log_loss(PairwiseClassifier(), examples) < 1.05 * log_loss(declared, examples)
    model = train(PairwiseClassifier(), xs, ys)
    assert roles(model) == (set(), {"site"})
    for stop in 400, 5000:
        resumed = pickle.loads(pickle.dumps(train(PairwiseClassifier(), xs[:stop], ys[:stop])))
        resumed.learn_many(pd.DataFrame(xs[stop:]), ys[stop:], n_jobs=2)
        assert learned(resumed) == learned(model)


@pytest.mark.parametrize("first", [-250, 1, 10**12])
def test_a_numbered_id_is_the_category_that_its_digits_are(first):
    xs, ys = columns.clicks(4000, sites=100, base=0)
    X = np.array([[x["site"] - 7001 + first, x["price"]] for x in xs])
    model, other = PairwiseClassifier(), PairwiseClassifier()
    model.learn_many(X, ys)
    other.learn_many(sparse.csr_array(X), ys)
    assert learned(other) == learned(model) == learned(train(PairwiseClassifier(), X, ys))
    lexicon = model._engine.model.encoder.lexicon
    expected = digests_of([str(first + site) for site in range(100)])
    assert sorted(lexicon.digests[: lexicon.size]) == sorted(expected)


@settings(max_examples=5)
@given(st.integers(0, 2**32))
def test_the_lead_of_ids_is_that_of_a_values_own_mean_over_its_neighbours(seed):
    random, model = np.random.default_rng(seed), PairwiseClassifier()
    curve, means = (collections.defaultdict(lambda: (np.zeros(2), 0)) for _ in range(2))
    lead = squares = 0

    def step(cells, key, values, prior_rows):
        mean, count = cells[key]
        cells[key] = mean + (values - mean) / (count + 1 + prior_rows), count + 1
        return values - mean

    for row, value in enumerate((1 + random.integers(1, 59, size=500).cumsum() % 59).tolist(), 1):
        y = (row + 1) % 2 if row % 4 < 3 else int(random.random() < 0.3 + 0.2 * (value % 2))
        if row >= 256:
            scaler = model._engine.model.encoder.scaler
            z = (value - scaler.statistics[MEAN, 1]) * scaler.statistics[INVERSE_DEVIATION, 1]
            rest = step(curve, int(8 * (1 + z / (1 + abs(z)))), np.eye(2)[y], 0)
            if means[value][1] < (row - 255) / 16:
                gain = rest @ (means[value][0] - means[value + 1][0])
                lead, squares = lead * (1 - 1e-4) + gain, squares * (1 - 2e-4) + gain**2
            step(means, value, rest, 8)
        model.learn_one({"n": value}, y)
    assert scaler.numbering.leads[1, :2] == pytest.approx([lead, squares], abs=1e-3)


def test_whole_numbers_with_a_smooth_effect_stay_quantities():
    random = np.random.default_rng(0)
    X, model = random.integers(18, 400, size=(20_000, 3)), PairwiseClassifier()
    model.learn_many(X, random.logistic(size=len(X)) < X[:, 0] / 60 - 3 + np.sin(X[:, 1] / 50))
    assert not roles(model)[1]


def test_rows_sorted_by_class_make_no_column_ids():
    random, model = np.random.default_rng(0), PairwiseClassifier()
    X = 5 * random.integers(1, 90, size=(8000, 3))
    model.learn_many(X, np.arange(8000) // 2000 % 2)
    assert not roles(model)[1]


@pytest.mark.parametrize("clock", columns.CLOCKS)
def test_an_idle_clock_does_no_harm(clock):
    examples = Examples(*table(3000, labels=3, features=2))
    timed = columns.with_clock(examples, clock)
    assert log_loss(PairwiseClassifier(), timed) < 1.02 * log_loss(PairwiseClassifier(), examples)


def test_the_day_of_a_duel_is_a_clock_though_many_duels_share_it():
    random, model = np.random.default_rng(0), PairwiseLabelRanker()
    duels = [random.choice(8, 2, replace=False).tolist() for _ in range(200)]
    train(model, [{"day": 1 + n // 3} for n in range(200)], duels)
    assert model.preferences_one({"day": 1}) == model.preferences_one({"day": 900})


@pytest.mark.parametrize("clock", [None, *columns.CLOCKS])
def test_a_delay_that_depends_on_the_label_leaves_probabilities_about_right(clock):
    examples, came, known = columns.installs(rows=40_000, days=3)
    served = columns.serve(PairwiseClassifier(), examples, came, known, clock)
    assert 0.7 < np.mean(served[20_000:]) / np.mean(examples.ys[20_000:]) < 1.6


@pytest.mark.parametrize("learner", [None, learners.Forest()], ids=str)
def test_no_tree_sees_the_hours_of_a_clocks_first_day(learner):
    hours = np.arange(1200) // 60
    xs = [{"at": f"2025-03-03T{hour:02}:{n % 60:02}", "a": n % 7} for n, hour in enumerate(hours)]
    model = train(PairwiseClassifier(learner), xs, (hours % 2).tolist())
    chances = [model.predict_proba_one(x | {"a": 1})[1] for x in xs[::60]]
    assert np.ptp(chances) == 0


def test_an_export_leaves_a_clock_out_and_holds_none_of_its_values():
    xs, ys = columns.with_clock(Examples(*table(600)), "a Unix time")
    export(train(PairwiseClassifier(), xs, ys), file := io.BytesIO())
    model = load(io.BytesIO(file.getvalue()))
    assert model.predict_proba_one(xs[0]) == model.predict_proba_one(xs[0] | {"at": 2e9})
    assert not any(np.float64(x["at"]).tobytes() in file.getvalue() for x in xs[20:])


@pytest.mark.parametrize("column", [lambda n: n % 48, lambda n: min(n, 400) + n % 7])
def test_a_number_that_stops_rising_is_no_clock(column):
    xs, ys = table(4000)
    model = train(PairwiseClassifier(), [x | {"n": column(n)} for n, x in enumerate(xs)], ys)
    assert scaled(model, xs[0] | {"n": 1})["n"] < 0


def test_a_measurement_by_which_a_table_is_sorted_is_kept():
    random = np.random.default_rng(0)
    sizes = np.sort(random.normal(size=2000)).tolist()
    model = train(PairwiseClassifier(), [{"a": a} for a in sizes], [a > 0 for a in sizes])
    assert [model.predict_one({"a": a}) for a in (-1.0, 1.0)] == [False, True]


@pytest.mark.parametrize("width", [20, 150])
def test_wider_rows_add_to_what_was_learned(width):
    model, (xs, ys) = PairwiseClassifier(), columns.widening(500, width, 3)
    model.learn_many(*columns.widening(5000, 0, 1))
    before = share_right(model.predict_many(xs), ys)
    for seed in range(4, 10):
        model.learn_many(*columns.widening(50, width, seed))
        assert share_right(model.predict_many(xs), ys) > before - 0.03
    assert model._engine.model.encoder.scaler.rows == 5300


@pytest.mark.filterwarnings("ignore:.*never absent")
@pytest.mark.parametrize("first", ["table", "text"])
def test_a_text_joins_a_table_and_a_table_a_text(first):
    (rows, ys), (bags, topics) = table(3000), texts(3000)
    by_topic = {y: [b for b, t in zip(bags, topics, strict=True) if t == y] for y in set(topics)}
    notes = [" ".join(f"w{word}" for word in by_topic[y][n % 500]) for n, y in enumerate(ys)]
    both = [row | {"note": note} for row, note in zip(rows, notes, strict=True)]
    start = rows if first == "table" else [{"note": note} for note in notes]
    model = train(PairwiseClassifier(), start[:1500], ys[:1500])
    before = accuracy(model, start[1500:2000], ys[1500:2000])
    assert accuracy(model, both[2000:2300], ys[2000:2300]) > before - 0.03
    assert accuracy(model, both[2300:], ys[2300:]) >= before - 0.005


@pytest.mark.parametrize("rows", [1, 3, 200])
def test_no_file_holds_an_example_of_the_warm_up(rows):
    xs, ys = table(rows)
    save(model := train(PairwiseClassifier(), xs, ys), file := io.BytesIO())
    assert snapshot(model)["warm_up"] is True
    assert load(io.BytesIO(file.getvalue()))._engine.model.warm_up.count == 0


def test_a_list_of_tokens_is_learned_as_words_and_not_as_ids():
    bags, ys = texts(600, labels=40)
    xs = [{"tokens": [f"w{word}" for word in bag]} for bag in bags]
    flat = [dict.fromkeys(x["tokens"], 1.0) for x in xs]
    model = PairwiseClassifier()
    assert accuracy(model, xs, ys) > accuracy(PairwiseClassifier(), flat, ys) - 0.02
    assert roles(model) == (set(), set())
