"""A model that was learned from one file, and is asked about another."""

import csv
import itertools
import json
import unicodedata

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lpc_stream import PairwiseClassifier, load, save
from tests.support import slow_part, train
from tests.support.samples import FASTTEXT, VW, XS, YS, as_jsonl, as_parquet


@pytest.fixture
def learn(command, write, tmp_path):
    def learn(content, *flags):
        (path := tmp_path / "model").unlink(missing_ok=True)
        assert command("learn", write(content), "--model", path, *flags)[0] == 0
        return load(path)

    return learn


@pytest.fixture
def predict(command, write, tmp_path):
    def predict(content, *flags, warning=None):
        status, output, errors = command(
            "predict", write(content), "--model", tmp_path / "model", *flags
        )
        assert status == 0
        assert warning is None or (warning in errors if warning else not errors)
        return [row if flags else row[0] for row in list(csv.reader(output.splitlines()))[1:]]

    return predict


COLUMNS = [
    st.booleans(),
    st.integers(0, 3),
    st.sampled_from([0.5, -1.25, 3.0]),
    st.sampled_from(["é", "a b", "1", "x", "TRUE"]),
    st.sampled_from(pd.to_datetime(["2020-01-02", "2021-03-04"]).tolist()),
    st.sampled_from([[0.5, 1.0, 2.0], [1.5, 0.0, -1.0]]),
]


@st.composite
def frames(draw):
    kinds = draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=3))
    frame = pd.DataFrame({"label": list("pqrpqr")})
    for name, kind in zip("abc", kinds, strict=False):
        later = st.lists(kind | st.none(), min_size=5, max_size=5)
        frame[name] = [draw(kind), *draw(later)]
    # A model knows other spellings only of the categories that many distinct examples have had.
    return pd.concat([frame.assign(z=n * 7 % 16 / 2) for n in range(16)], ignore_index=True)


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(frames(), st.booleans())
def test_a_frame_gets_the_same_answers_in_every_format(learn, predict, frame, is_categorical):
    records = frame.to_json(orient="records", lines=True, date_format="iso")
    contents = [frame.to_csv(), frame.to_parquet(), records]
    is_listed = isinstance(frame["a"][0], list)
    for content in contents:
        learn(content, *["--categorical", "a"] * (is_categorical and not is_listed))
        answers = [predict(each, "--probabilities") for each in contents]
        assert len(answers[0]) == len(frame)
        assert answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize(
    "spellings",
    [
        [["False", "True"], ["FALSE", " TRUE"], [False, True], [0, 1], ["0.0", "1.0"]],
        [["é", "a b"], [unicodedata.normalize("NFD", "é"), "a  b "]],
    ],
)
def test_every_spelling_of_a_value_is_that_value(learn, predict, spellings):
    for taught, asked in itertools.product(spellings, repeat=2):
        learn(as_jsonl([{"a": value, "y": y} for value, y in zip(taught, "pq", strict=True)] * 9))
        assert predict("a\n{}\n{}\n".format(*asked), warning="") == ["p", "q"]
        assert predict(as_parquet([{"a": value} for value in asked]), warning="") == ["p", "q"]


def test_a_name_that_the_model_knows_is_no_mark_for_unknown(learn, predict):
    learn(as_jsonl([{"a": a, "y": a or "none"} for a in ("NA", "EU", None)] * 9))
    assert predict('a\nNA\n""\nEU\n') == ["NA", "none", "EU"]


def test_a_files_columns_reach_the_rare_keys_of_a_model_from_python(predict, tmp_path):
    xs = [{"size": 1.0, "colour": "red", "extra": 1.0}, {"size": 9.0, "colour": "blue"}]
    save(model := train(PairwiseClassifier(), xs * 4, "pq" * 4), tmp_path / "model")
    [(_, *found)] = predict("size,colour\n2,blue\n", "--probabilities")
    expected = model.predict_proba_one({"size": 2, "colour": "blue"}).values()
    assert list(map(float, found)) == pytest.approx([*expected], abs=1e-5)


def test_new_categories_raise_a_warning(learn, predict):
    learn("a,y\n" + "red,p\nblue,q\n" * 9)
    assert predict("a\nred\nblue\ngreen\n", warning="")[:2] == ["p", "q"]
    predict("a\nred\nBLUE\nGREEN\n", warning="most categories in column 'a' are new")


@pytest.mark.parametrize("slip", ["Red", "red.", "\uff52ed"])
@pytest.mark.parametrize(("column", "row"), [("a", "{},red"), ("y", "red,{}")])
def test_values_that_look_alike_raise_a_warning(read, slip, column, row):
    with pytest.warns(UserWarning, match=f"column '{column}' has both 'red' and '{slip}'"):
        read("a,y\n" + "red,red\nblue,blue\n" * 9 + row.format(slip))


def test_a_label_is_composed_whichever_form_comes_first(read):
    assert [y for _, y in read("a,y\n1,e\u0301\n2,\xe9\n3,z\n")] == ["\xe9", "\xe9", "z"]


@pytest.mark.parametrize(
    ("header", "content"),
    [
        ("a,b", "a,b\n1,1\n,\n\n9,9\n"),
        ("a,b", ",\n1,1\n9,9\n"),
        ("a", "a\n1\n\n9\n"),
        ("a", 'a\n""\nNA\n9\n'),
        ("a,b", '{"a": 1}\n{}\n{"a": 9, "b": 9}\n'),
    ],
)
def test_a_row_without_values_gets_an_answer_too(learn, predict, header, content):
    width = header.count(",") + 1
    learn(f"{header},y\n" + f"{'1,' * width}p\n{'9,' * width}q\n" * 9)
    answers = predict(content)
    assert (len(answers), answers[-1]) == (3, "q")


def test_fasttext_is_asked_with_plain_lines_or_a_table(learn, predict):
    learn(FASTTEXT)
    assert predict("or, class1\n\nor class2\n")[::2] == ["class1", "class2"]
    assert predict('id,text\n1,"or, class1"\n') == ["class1"]


def test_vowpal_wabbits_weights_are_learned(learn, predict, command, write):
    weights = [n % 3 for n in range(len(YS))]
    lines = zip(VW.splitlines(True), weights, strict=True)
    content = "".join(line.replace(" |", f" {w} |") for line, w in lines)
    expected, xs = PairwiseClassifier(), [{f"f^{k}": v for k, v in x.items()} for x in XS]
    answers = expected.predict_learn_many(xs, ys := [int(y[-1]) + 1 for y in YS], weights)
    assert slow_part(learn(content))["model"] == slow_part(expected)["model"]
    assert predict(VW.splitlines()[0][2:]) == [str(expected.predict_one(xs[0]))]
    for flags in ([], ["--probabilities"]):
        found = json.loads(command("evaluate", write(content), "--json", *flags)[1])
        # The first row has no weight, so the second brings the first label.
        assert found["metrics"]["accuracy"] == pytest.approx((answers == ys)[2:].mean())


def test_advice_names_no_flag_that_the_model_would_refuse(learn, command, write, tmp_path):
    learn("a,y\n1,p\n2,q\n")
    errors = command("predict", write("a\n1\nx\n"), "--model", tmp_path / "model")[2]
    assert errors.endswith("pass --unknown if it means that the number is unknown\n")


def test_a_users_text_in_a_message_is_not_taken_for_advice(command, write, read):
    content = "a,y\n" + "1,p\n2,q\n" * 9 + "raise max_memory --target {},p\n"
    assert "'raise max_memory --target {}'" in command("evaluate", write(content))[2]
    with pytest.raises(ValueError, match=r"'raise max_memory --target \{\}'"):
        read(content)
