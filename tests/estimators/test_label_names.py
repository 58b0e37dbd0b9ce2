"""The words of a label's name, or of its description, as evidence."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier
from lpc_stream.encoding.names import Word
from lpc_stream.encoding.text.label_names import stems_of
from lpc_stream.encoding.text.rules import words_of
from lpc_stream.encoding.vocabulary.flattener import Flattener
from tests.support import slow_part, snapshot, train

TEXT = Features(text=["body"])
WORDS = [a + b + c for a in "bcdfghklmp" for b in "aou" for c in ("x", "z", "ck")]
both = pytest.mark.parametrize("estimator", [PairwiseClassifier, PairwiseMultiLabelClassifier])


def stream(estimator, rows=1500, names=WORDS[:40]):
    """Most texts have their label's word, among others of chance."""
    random, xs, ys = np.random.default_rng(0), [], []
    for label in random.integers(np.minimum(len(names), 2 + np.arange(rows) // 15)):
        own = [WORDS[label]] * int(random.random() < 0.8) + [f"t{label}x{random.integers(9)}"]
        xs.append({"body": " ".join([*own, *(f"w{n}" for n in random.integers(200, size=5))])})
        ys.append(names[label] if estimator is PairwiseClassifier else [names[label]])
    return xs, ys


def answer(model, body):
    found = getattr(model, "predict_tags_one", model.predict_one)({"body": body})
    return found if isinstance(found, list) else [found]


@given(st.text("aB_+# 1é\u0301\u200d\u200b天气?€🙂🇩🇪न्ßＡ-", max_size=12))
def test_a_name_is_split_as_a_text_is(text):
    row = Flattener(Features(text=["t"], ngrams=False)).flatten({"t": text})
    assert set(words_of(text)) == {name[2] for name in row if name[0] is Word}


@pytest.mark.parametrize(
    ("name", "text"),
    [("eggs", "egg"), ("baking", "baked"), ("berry", "berries"), ("cardArrival", "card_arrivals")],
)
def test_endings_and_joints_do_not_matter(name, text):
    assert stems_of(name) == stems_of(text) != {}


@given(st.integers(0, 2**32))
def test_the_best_matches_are_found_in_any_order_of_words(seed):
    random = np.random.default_rng(seed)
    names = list({"-".join(random.choice(WORDS[:30], n % 4 + 1, False)): 0 for n in range(60)})
    model = PairwiseMultiLabelClassifier(features=TEXT)
    model.learn_one({"body": "some words to start with"}, names)
    words = random.choice(WORDS[:40], random.integers(1, 25)).tolist()
    model.predict_one({"body": " ".join(words)})
    named, labels = model._engine.workspace.row.named, model._engine.model.labels.names
    shares = [name and np.isin(name.split("-"), words).mean() for name in labels]
    best = sorted((n for n in range(1, len(labels)) if shares[n] >= 0.3), key=lambda n: -shares[n])
    assert named.labels[: named.size].tolist() == sorted(best[:16])
    np.testing.assert_allclose(named.shares[: named.size], [shares[n] for n in sorted(best[:16])])


@both
@pytest.mark.parametrize(("name", "body"), [("saffron", "w1 saffrons w2"), ("退款", "我要退款 w3")])
def test_a_new_label_is_found_by_its_name(estimator, name, body):
    model = train(estimator(features=TEXT), *stream(estimator))
    model.learn_one({"body": "w9 w8 other"}, name if estimator is PairwiseClassifier else [name])
    assert name in answer(model, body)
    assert name not in answer(model, "w1 w2 w3")


@both
@pytest.mark.parametrize("names", [WORDS[:40], list(range(40))], ids=["words", "numbers"])
def test_a_described_label_needs_no_example(estimator, names):
    model = train(estimator(features=TEXT), *stream(estimator, names=names))
    model.describe("billing", "refund invoice charge")
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert "billing" in answer(each, "w1 my invoices w2")
        assert "billing" not in answer(each, "w1 billing w2")


def test_a_class_described_by_a_common_word_leaves_the_others_their_texts():
    xs, ys = stream(PairwiseClassifier, 2000)
    xs = [{"body": x["body"] + " card" * (n % 3 == 0)} for n, x in enumerate(xs)]
    model = train(PairwiseClassifier(features=TEXT), xs[:1500], ys[:1500])
    before = np.mean(model.predict_many(xs[1500:]) == ys[1500:])
    model.describe("upgrade", "card upgrade")
    assert np.mean(model.predict_many(xs[1500:]) == ys[1500:]) > before - 0.015
    assert answer(model, "w1 upgrading my card w2") == ["upgrade"]


def test_a_description_from_an_older_file_is_limited_only_once_the_model_learns(monkeypatch):
    # Its digests are short already.
    monkeypatch.setattr("lpc_stream.persistence.migrations.formats.without_secrets", dict)
    xs, ys = stream(PairwiseClassifier)
    model = train(PairwiseClassifier(features=TEXT), xs, ys)
    model.describe("new", "w7")
    stored, body = model.__getstate__(), "t0x1 w7"
    del stored["model"]["aggregator"]["has_limits"]
    model.__setstate__(stored | {"format": 3})
    assert answer(model, body) == ["new"]
    model.learn_one(xs[0], ys[0])
    assert answer(model, body) == [WORDS[0]]


def described(estimator, features=None):
    model = estimator(features=features)
    for label in ("card_arrival", "card_fee", "refund", "gone"):
        model.describe(label, label)
    model.retire("gone")
    return model


@both
@pytest.mark.parametrize("features", [TEXT, None], ids=["declared", "undeclared"])
def test_descriptions_alone_give_answers(estimator, features):
    model = described(estimator, features)
    xs = [{"body": "I want a refund", "age": 3}, {"body": "Fees"}, {"body": "Él arrival"}]
    for each in (model, model, pickle.loads(pickle.dumps(model))):
        found = [answer(each, x["body"]) for x in xs]
        assert found == [["refund"], ["card_fee"], ["card_arrival"]]
    assert model.rank_one({"subject": "refund"})[0] == "refund"
    assert model.predict_proba_many(xs).argmax(axis=1).tolist() == [2, 1, 0]


def test_a_word_that_many_descriptions_share_counts_for_less():
    model = PairwiseClassifier()
    for word in WORDS[:30]:
        model.describe(word, f"card {word}")
    model.describe("refund", "refund")
    assert answer(model, f"my card is {WORDS[25]}") == [WORDS[25]]
    assert answer(model, "a refund to my card") == ["refund"]


@both
@pytest.mark.parametrize("has_text", [True, False])
def test_asking_before_the_first_example_changes_nothing_that_is_learned(estimator, has_text):
    xs, ys = stream(estimator, 300)
    xs = [{"size": n % 7, "city": f"c{n % 3}"} | (x if has_text else {}) for n, x in enumerate(xs)]
    asked, batched = described(estimator), described(estimator)
    for x, y in zip(xs, ys, strict=True):
        asked.predict_one(x)
        asked.learn_one(x, y)
    batched.predict_learn_many(xs, ys)
    assert snapshot(asked) == snapshot(batched)
    assert slow_part(asked) == slow_part(train(described(estimator), xs, ys))
    assert asked.chosen_learner == train(estimator(), xs, ys).chosen_learner


@both
def test_misleading_names_do_no_harm(estimator):
    def right(names):
        (xs, ys), model, hits = stream(estimator, 3000, names), estimator(features=TEXT), 0
        for x, y in zip(xs, ys, strict=True):
            hits += answer(model, x["body"]) in (y, [y])
            model.learn_one(x, y)
        return hits / len(ys)

    numbers = right(list(range(2, 42)))
    assert right([f"w{n}" for n in range(40)]) > numbers - 0.01
    assert right([f"SKU-{n:04}" for n in range(40)]) == numbers < right(WORDS[:40])


@both
def test_renaming_and_retiring_keep_the_other_answers(estimator):
    xs, ys = stream(estimator, 400)
    model = train(estimator(features=TEXT), xs, ys)
    before = [model.predict_proba_one(x) for x in xs[:99]]
    model.rename(WORDS[3], "w5")
    model = pickle.loads(pickle.dumps(model))
    for x, found in zip(xs, before, strict=False):
        found["w5"] = found.pop(WORDS[3])
        assert model.predict_proba_one(x) == found
    model.describe(WORDS[9], "saffron")
    model.retire(WORDS[0])
    assert f"the words of {WORDS[9]!r}" in str(
        model.explain_one({"body": "saffron"}, [WORDS[9], "w5"])
    )


def test_names_are_read_alike_in_batches_and_threads():
    xs, ys = stream(PairwiseMultiLabelClassifier, 3000)
    threaded = PairwiseMultiLabelClassifier(features=TEXT)
    threaded.learn_many(xs, ys, n_jobs=2)
    assert snapshot(threaded) == snapshot(train(threaded.clone(), xs, ys))


@pytest.mark.parametrize(
    ("label", "words", "message"),
    [(None, "a", "label is None"), ("a", ["b"], "one string"), ("a", " ".join(WORDS), "too long")],
)
def test_a_bad_description_is_refused(label, words, message):
    model = PairwiseMultiLabelClassifier(features=TEXT)
    with pytest.raises((TypeError, ValueError), match=message):
        model.describe(label, words)
    assert model.labels == []


def test_a_tag_that_was_not_chosen_is_explained_by_the_words_that_weigh_most():
    xs, ys = stream(PairwiseMultiLabelClassifier, names=list(range(2, 42)))
    filler = [" ".join(f"f{(n * k) % 150}" for k in range(80)) for n in range(len(xs))]
    xs = [{"title": x["body"], "body": body} for x, body in zip(xs, filler, strict=True)]
    model = train(PairwiseMultiLabelClassifier(features=Features(text=["title", "body"])), xs, ys)
    x = next(
        x for x, y in zip(xs[::-1], ys[::-1], strict=True) if y == [2] and WORDS[0] in x["title"]
    )
    chosen, other = model.explain_one(x, among=[3, 2])
    assert (chosen["winner"], other["winner"]) == (2, 3)
    assert other["probability"] == pytest.approx(model.predict_proba_one(x)[3][True])
    assert 3 not in model.predict_tags_one(x)
    assert next(iter(chosen["features"])) == f"title: {WORDS[0]!r}"
    assert "3 (" in model.debug_one(x, among=[3])


def test_examples_that_come_again_do_not_turn_a_name_against_its_tag():
    random = np.random.default_rng(0)
    ys = [[f"w{n}" for n in random.permutation(30)[:2]] for _ in range(600)]
    xs = []
    for y in ys:
        words = [tag for tag in y if random.random() < 0.3]
        words += [f"w{n}" for n in random.integers(30, size=3)]
        xs.append({"body": " ".join(words + [f"z{n}" for n in random.integers(400, size=12)])})
    model = train(PairwiseMultiLabelClassifier(features=TEXT), xs * 4, ys * 4)
    boosts = []
    for x in xs:
        model.predict_one(x)
        named = model._engine.workspace.row.named
        boosts += named.boosts[: named.size].tolist()
    assert min(boosts) == 0
