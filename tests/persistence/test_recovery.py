"""Attempts to get secrets back from what a model stores."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from lpc_stream import (
    Features,
    ObjectRanker,
    OrdinalClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    export,
    load,
)
from lpc_stream.cli.main import main as command
from lpc_stream.encoding.names import PIECE, WORD
from lpc_stream.encoding.text.digests import digests_of, hashes_of
from tests.support import (
    accuracy,
    as_file,
    rankings,
    shows,
    snapshot,
    table,
    tag_sets,
    texts,
    train,
)
from tests.support.stored import FOLDER

CARD, ADDRESS = "4929123456781234", "ann.lee@example.org"
DEFAULTS = {
    "classes": (PairwiseClassifier, list),
    "tags": (PairwiseMultiLabelClassifier, tag_sets),
    "grades": (OrdinalClassifier, list),
    "ranker": (PairwiseLabelRanker, rankings),
}
every_default = pytest.mark.parametrize(("estimator", "targets"), DEFAULTS.values(), ids=DEFAULTS)
at_any_age = pytest.mark.parametrize("rows", [4, 100, 400])


def messages(rows):
    bags, ys = texts(rows)
    return [{"body": " ".join(f"w{word}" for word in bag) + " my card"} for bag in bags], ys


def contents(model):
    return as_file(model), as_file(model, export), pickle.dumps(model)


def terms_of(model):
    return model.__getstate__()["model"]["encoder"]["terms"]


def numbers_in(state):
    if isinstance(state, dict | list | tuple):
        parts = state.values() if isinstance(state, dict) else state
        return np.concatenate([[], *map(numbers_in, parts)])
    values = np.asarray(state).ravel()
    return values.astype(float) if values.dtype.kind in "fiu" else []


@at_any_age
@pytest.mark.parametrize("number", ["5550137", "555 01 37", "4929-1834-5678-9012", "ref5550137"])
def test_trying_all_numbers_finds_at_most_one_group_of_a_long_one(number, rows):
    xs, ys = messages(rows)
    for x in xs[-4:]:
        x["body"] += f" is {number}"
    terms = terms_of(train(PairwiseClassifier(), xs, ys))
    digests, ngrams = (terms["digests"][(terms["kinds"] == WORD) == each] for each in (True, False))
    words = number.replace("-", " ").split()
    pieces = [f" {word} "[n : n + 4] for word in words for n in range(len(word) - 1)]
    assert np.isin(digests_of(["card", "my"]), digests).all()
    assert np.isin(digests_of([*{*words}]), digests).sum() <= (len(words) > 1)
    assert not np.isin(digests_of([*pieces, f"is {words[0]}"]), ngrams).any()


def test_a_text_of_numbers_that_stand_for_words_is_learned():
    bags, ys = texts(1000)
    xs = [{"body": " ".join(str(1000 + word) for word in bag)} for bag in bags]
    model = train(PairwiseClassifier(features=Features(text=["body"])), xs[:500], ys[:500])
    assert accuracy(model, xs[500:], ys[500:]) > 0.97


@pytest.mark.parametrize("x", [{"body": "error 80070005"}, {"code": "E80070005"}])
def test_a_long_number_that_recurs_is_learned(x):
    others = [{key: value[:-1] + str(n) for key, value in x.items()} for n in range(2)]
    model = PairwiseClassifier(features=Features(text=["body"]))
    train(model, others * 100, [0, 1] * 100)
    assert [model.predict_one(each) for each in others] == [0, 1]


def test_a_search_from_a_digest_finds_mostly_other_words():
    """So would meeting in the middle, which needs the whole hash to be sure."""
    letters = np.random.default_rng(0).integers(97, 123, (400_000, 12), np.uint8)
    words = letters.view("S12").ravel().astype(str).tolist()
    secrets, guesses = words[:100_000], words[100_000:]
    model = PairwiseClassifier(features=Features(text=["body"]))
    model.learn_many(
        [{"body": " ".join(secrets[n::500])} for n in range(500)], [n % 2 for n in range(500)]
    )
    digests = terms_of(model)["digests"]
    assert np.isin(digests_of(secrets), digests).all()
    assert not np.isin(hashes_of(secrets), digests).any()
    assert np.isin(digests_of(guesses), digests).any()


@every_default
@at_any_age
def test_nothing_depends_on_the_order_of_rare_words(estimator, targets, rows):
    def state_after(words):
        xs, ys = messages(rows)
        xs[-2]["body"] += " ".join(["", *words])
        state = snapshot(train(estimator(), xs, targets(ys)))
        # The profile has nine bits of a hash of each whole string.
        del state["model"]["encoder"]["counts"]
        return state

    words = ["correct", "horse", "battery", "staple"]
    assert state_after(words) == state_after(words[::-1]) != state_after(words[1:])


@pytest.mark.parametrize("copies", [1, 2, 20])
def test_a_word_of_one_example_leaves_no_pieces_to_chain(copies):
    xs, ys = messages(300)
    secret = {"body": "my card zebulon"}
    model = train(PairwiseClassifier(), [*xs, *[secret] * copies], ys + [0] * copies)
    terms = terms_of(model)
    pieces = terms["digests"][terms["kinds"] == PIECE]
    assert np.isin(digests_of(["card", "zebu", "ebul", "ulon"]), pieces).tolist() == [1, 0, 0, 0]
    assert not any(shows(content, "zebulon") for content in contents(model))


def test_the_candidates_of_one_query_are_one_example():
    model = ObjectRanker()
    offers = {n: {"seller": "zebulon", "price": n, "by": {ADDRESS: 1}} for n in range(12)}
    model.learn_one(offers, list(offers))
    for content in contents(model):
        assert not shows(content, "zebulon")
        assert not shows(content, "lee@example")


@every_default
@at_any_age
@pytest.mark.parametrize("kind", [str, int])
def test_no_number_is_kept_as_it_was_given(estimator, targets, kind, rows):
    xs, ys = table(rows)
    phones = 4_150_000_000 + np.random.default_rng(0).integers(10**7, size=rows)
    for x, phone in zip(xs, phones.tolist(), strict=True):
        x["phone"] = kind(phone)
    xs[1]["card"] = xs[-1]["other card"] = kind(CARD)
    model = train(estimator(), xs, targets(ys))
    for each in model, load(io.BytesIO(as_file(model, export))):
        found = numbers_in(each.__getstate__())
        assert (abs(found - 4.155e9) < 1e7).any()
        assert not np.isin(phones, found.round()).any()
        assert abs(found[np.isfinite(found)] - int(CARD)).min() > 1e6


def with_rare_keys(rows):
    xs, ys = table(rows)
    xs = [{"size": x[0], "to": {"desk": 1}} for x in xs]
    for x in xs[:4]:
        x["to"] |= {ADDRESS: 1, "zebulon": {"city": "Oslo", "scores": [1.0, 2.0]}}
        x["quixotic"] = 2.5
    return xs, ys


@every_default
@at_any_age
def test_a_rare_key_is_in_no_file(estimator, targets, rows):
    xs, ys = with_rare_keys(rows)
    for content in contents(train(estimator(), xs, targets(ys))):
        assert not any(shows(content, key) for key in ("lee@example", "zebulon", "quixotic"))
        assert shows(content, "to.desk") == (rows > 4)


@pytest.mark.parametrize("in_batch", [False, True])
@pytest.mark.parametrize("words", [0, 3000])
def test_a_loaded_model_knows_a_rare_key_when_it_comes_again(words, in_batch):
    xs, ys = with_rare_keys(400)
    for x, bag in zip(xs, texts(400, vocabulary=words or 1)[0], strict=True):
        x |= {f"w{word}": 1.0 for word in bag} if words else {}
    model = train(PairwiseClassifier(), xs, ys)
    loaded = load(io.BytesIO(as_file(model)))
    assert snapshot(loaded) == snapshot(model)
    for each in model, loaded:
        again = [x | {"size": n / 7} for n, x in enumerate(xs[:4] * 4 + xs[4:60])]
        labels = ys[:4] * 4 + ys[4:60]
        each.learn_many(again, labels) if in_batch else train(each, again, labels)
    assert snapshot(loaded) == snapshot(model)
    assert shows(as_file(loaded), ADDRESS)
    assert loaded.explain_one(xs[0]) == model.explain_one(xs[0])


@pytest.mark.parametrize("copies", [1, 9])
def test_the_command_keeps_no_rare_key_of_a_json_file(copies, tmp_path, capsys):
    xs, ys = with_rare_keys(400)
    rows = [json.dumps(x | {"y": y}) for x, y in zip(xs, ys, strict=True)]
    (data := tmp_path / "rows.jsonl").write_text("\n".join(rows[:4] * copies + rows[4:]))
    assert not command(["learn", str(data), "--model", str(path := tmp_path / "model")])
    assert not any(shows(path.read_bytes(), key) for key in ("lee@", "zebulon", "quixotic"))
    assert load(path).explain_one(xs[0])["features"].keys() >= {"quixotic", "size"}
    assert not command(["inspect", str(path), "--top", "20"])
    assert "rare key" not in capsys.readouterr().out


def test_the_columns_of_a_frame_stay_readable():
    model = PairwiseClassifier()
    model.learn_many(pd.DataFrame({"age": [30, 40], "city": ["Oslo", "Rome"]}), [0, 1])
    assert "(a rare key)" not in str(load(io.BytesIO(as_file(model))).explain_one({"age": 35}))
    assert shows(as_file(model, export), "city")


def test_an_earlier_models_hashes_are_shortened():
    model = load(FOLDER / "input-text.lpc")
    assert np.isin(digests_of(["w39"]), digests := terms_of(model)["digests"]).all()
    assert 0 <= digests.min() <= digests.max() < 2**32
