import collections
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseClassifier, files
from lpc_stream.encoding.names import Pair, Piece, Word, describe
from lpc_stream.encoding.text.digests import sealed, sealed_row
from lpc_stream.encoding.text.rules import REGEX
from lpc_stream.encoding.vocabulary.flattener import Flattener
from tests.support import naive, scaled, snapshot, texts, train

TEXT, MARKERS = Features(text=["t"]), (Word, Pair, Piece)
TRICKY = "aZ_1 +#?€\u0301\u200b\u200d\ufe0f\u00ad字かーก\u0e31कि🙂🏽🇩🇪ßİﬁＡ\ud800\udc00\x00"
ANY_TEXT = st.text(st.characters() | st.characters(categories=["Cs"]) | st.sampled_from(TRICKY))


def named(blocks):
    return {
        (marker, "t", term): value
        for marker, block in zip(MARKERS, blocks, strict=True)
        for term, value in block.items()
    }


@settings(max_examples=500)
@given(ANY_TEXT)
@example("word " * 47)
@example("word " * 48)
@example("x" * 32 + " " + "y" * 33)
def test_the_splitter_agrees_with_a_plain_one(text):
    assert Flattener(TEXT).flatten({"t": text}) == named(naive.terms(text))


@settings(max_examples=200)
@given(ANY_TEXT)
def test_a_kernel_reads_a_dicts_text_as_python_does(text):
    # Examples must differ for all terms to enter.
    xs = [{"t": text if n else "one", "u": f"u{n}"} for n in range(28)]
    model = train(PairwiseClassifier(features=TEXT), xs, "ab" * 14)
    expected = named(naive.terms(text)) | {(Word, "t", "one"): 1}
    found = {name for name in model._engine.model.encoder.names() if name[1] == "t"}
    assert found == set(sealed(expected))


@settings(max_examples=200)
@given(ANY_TEXT)
def test_the_splitting_of_format_1_stays(text):
    expected = {(Word, "t", word): 1 for word in re.findall(r"\w+", text.lower())}
    assert Flattener(TEXT, REGEX).flatten({"t": text}) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("C++ or C#, not C", "c++ or c# not c"),
        ("Straße STRASSE ﬁn ＡＢＣ", "strasse strasse fin abc"),
        ("cafe\u0301 café", "café café"),
        ("हिन्दी में", "हिन्दी में"),
        ("体验2D巅峰", "体 验 2d 巅 峰"),
        ("カード", "カ ー ド"),
        ("น้ำดี", "น้ํ า ดี"),
        ("한국어 단어", "한국어 단어"),
        ("why?! $5", "why ? ! $ 5"),
        ("ok👍🏽❤️🇩🇪🇫🇷", "ok 👍 ❤ 🇩🇪 🇫🇷"),
        ("soft\u00adware a\u200bb", "software a b"),
    ],
)
def test_words(text, words):
    found = Flattener(Features(text=["t"], ngrams=False)).flatten({"t": text})
    assert found == named([collections.Counter(words.split()), {}, {}])


SENTENCES = st.lists(
    st.sampled_from(["a", "card", "cards", "lost", "my", "字"]), min_size=1, max_size=70
)


@given(st.lists(SENTENCES.map(" ".join), min_size=2, max_size=8))
def test_the_weights_follow_their_formula(sentences):
    sentences = [sentences[0], *sentences]
    xs, text = [{"t": text} for text in sentences], sentences[0]
    model = train(PairwiseClassifier(features=TEXT), xs, [0] * len(xs))
    expected = sealed_row(named(naive.text_weights(text, sentences)))
    assert scaled(model, {"t": text}) == pytest.approx(expected, rel=1e-4)


def test_unseen_terms_take_their_share_of_a_row():
    earlier = ["my card a", "my card b", "my card c"]
    model = train(PairwiseClassifier(features=TEXT), [{"t": text} for text in earlier], [0] * 3)
    weights = named(naive.text_weights("my card is lost", earlier))
    expected = sealed_row({name: weights[name] for name in named(naive.terms("my card"))})
    assert scaled(model, {"t": "my card is lost"}) == pytest.approx(expected)


def sentences(rows):
    xs, ys = texts(rows, vocabulary=500)
    return [{"t": " ".join(f"word{word}" for word in x)} for x in xs], ys


def test_pairs_and_pieces_go_first_at_the_ceiling():
    xs, ys = sentences(2000)
    with pytest.warns(UserWarning, match="max_memory"):
        model = train(PairwiseClassifier(features=TEXT, max_memory=1_000_000), xs, ys)
    kept = {name for name in model._engine.model.encoder.names() if name[0] is Word}
    assert kept == set(sealed((Word, "t", word) for x in xs for word in x["t"].split()))


def test_words_pairs_and_pieces_are_shown_as_such():
    shown = {describe(name) for t in ("lost", "a b") for name in Flattener(TEXT).flatten({"t": t})}
    assert {"t: 'lost'", "t: starts with 'lost'", "t: piece 'los…'", "t: 'a b'"} <= shown


def test_a_files_text_teaches_the_same_as_numbers_and_raw(write):
    xs, ys = sentences(300)
    path = write("t,y\n" + "".join(f"{x['t']} 天气,{y}\n" for x, y in zip(xs, ys, strict=True)))
    numbers, raw = (list(zip(*files.read(path, raw=raw), strict=True)) for raw in (False, True))
    assert set(numbers[0][0].values()) == {1}
    assert "t: '天'" in numbers[0][0]
    assert snapshot(train(PairwiseClassifier(), *numbers)) == snapshot(
        train(PairwiseClassifier(), *raw)
    )


def test_a_long_text_is_read_and_its_room_given_back():
    text = " ".join(f"w{n}" for n in range(50_000))
    model = train(PairwiseClassifier(features=TEXT), [{"t": "other"}, {"t": text}], "ab")
    assert model.predict_one({"t": text}) == "b"
    assert model._engine.workspace.shape.sparse < 50_000


def test_a_column_of_chinese_is_judged_to_be_text_and_one_of_cities_is_not(write):
    rows = "".join(f"今天的天气很{c},北{c}市,{ord(c) % 2}\n" for c in "一二三四五六七八九十")
    x, _ = next(files.read(write(f"title,city,y\n{rows}")))
    assert {"title: '天'", "city=北一市"} <= set(x)


def test_a_long_text_of_one_word_is_read():
    model = PairwiseClassifier(features=Features(text=["t"]))
    train(model, [{"t": "word " * 60}] * 3 + [{"t": "other " * 60}] * 3, "aaabbb")
    assert model.predict_one({"t": "word " * 60}) == "a"
