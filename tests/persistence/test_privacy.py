"""What a stored model gives back of its training text."""

import io
import pickle

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import ObjectRanker, PairwiseClassifier, export, load
from lpc_stream.cli.main import main as command
from lpc_stream.encoding.text.digests import digests_of
from lpc_stream.sklearn import as_sklearn
from tests.support import as_file, every_task, shows, snapshot, texts, train
from tests.support.stored import FOLDER

SECRETS = "4929123456781234", "zebulon", "quixotic"


def planted(rows):
    """Each secret is in four examples at most, one of which has it many times."""
    bags, ys = texts(rows)
    xs = [
        {"body": " ".join(f"w{word}" for word in bag) + " often", "plan": "basic"} for bag in bags
    ]
    for x in xs[:4]:
        x["body"] += f" card {SECRETS[0]} of" + f" {SECRETS[1]}" * 6
        x["plan"] = SECRETS[2]
    return xs, ys


def leaks(content):
    return [secret for secret in SECRETS if shows(content, secret[:7])]


@every_task
@pytest.mark.parametrize("rows", [1, 4, 100, 400])
def test_no_rare_term_is_in_a_file_or_a_pickle_at_any_age(task, rows):
    xs, ys = planted(rows)
    model = train(task.estimator(), xs, task.targets(ys))
    for content in as_file(model), pickle.dumps(model):
        assert not leaks(content)
        assert shows(content, "often") == (rows >= 5)
        assert not shows(content, " often")
    assert not shows(as_file(model, export), "often")


def test_a_term_gets_its_text_after_more_examples_even_after_a_load():
    xs, ys = planted(300)
    model = load(io.BytesIO(as_file(train(PairwiseClassifier(), xs, ys))))
    assert f"body: {SECRETS[1]!r}" in model.explain_one(xs[0])["features"]
    train(model, [{"body": f"{SECRETS[1]} w{n}"} for n in range(4)], [0] * 4)
    assert leaks(as_file(model)) == [SECRETS[1]]


def test_further_passes_make_no_term_frequent(tmp_path):
    xs, ys = planted(60)
    assert not leaks(pickle.dumps(as_sklearn(PairwiseClassifier()).fit(pd.DataFrame(xs), ys)))
    pd.DataFrame(xs).assign(label=ys).to_csv(tmp_path / "t.csv", index=False)
    assert not command(
        ["learn", str(tmp_path / "t.csv"), "--model", str(tmp_path / "m"), "--passes", "6"]
    )
    assert not leaks(content := (tmp_path / "m").read_bytes())
    assert shows(content, "often")


def test_an_object_ranker_keeps_no_text_in_its_products():
    model, offers = ObjectRanker(), {"a": {"seller": SECRETS[1]}, "b": {"seller": "x"}}
    model.learn_one(offers, ["a", "b"], context={"user": SECRETS[2]})
    assert not leaks(as_file(model))


def test_an_earlier_model_loses_its_rare_names_and_its_rows():
    before = (FOLDER / "input-text-warming-up.lpc").read_bytes()
    again = as_file(model := load(io.BytesIO(before)))
    assert shows(before, "w39")
    assert not shows(again, "w39")
    assert shows(again, "x_1")
    assert not shows(again, "example_codes")
    assert not shows(again, "examples.codes")
    assert snapshot(load(io.BytesIO(again))) == snapshot(model)


@given(st.lists(st.text(max_size=9), max_size=4))
def test_digests_follow_their_definition(strings):
    def digest(text):
        state = 0xC2B2AE3D27D4EB4F
        for character in text:
            turned = (state << 27 | state >> 37) % 2**64
            state = (turned ^ ord(character)) * 0x9E3779B97F4A7C15 % 2**64
        return (state ^ state >> 32) * 0xC2B2AE3D27D4EB4F % 2**64 >> 32

    assert digests_of(strings) == [*map(digest, strings)]
