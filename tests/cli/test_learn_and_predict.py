import csv
import io
import json
import sys

import pytest

from lpc_stream import Features, PairwiseClassifier, load, save
from tests.support import snapshot, train
from tests.support.samples import (
    ARFF,
    CSV,
    HEADER,
    JSONL,
    LIBSVM,
    PARQUET,
    RECORDS,
    ROWS,
    XS,
    YS,
    as_csv,
    as_jsonl,
    as_parquet,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lpc"


@pytest.fixture
def learn(command, write, path):
    return lambda content, *flags: command("learn", write(content), "--model", path, *flags)


@pytest.fixture
def predict(command, write, path):
    def predict(content, *flags):
        status, out, _ = command("predict", write(content), "--model", path, *flags)
        assert status == 0
        if "jsonl" in flags:
            return list(map(json.loads, out.splitlines()))
        return list(csv.reader(io.StringIO(out)))

    return predict


def reference(rows=120):
    return train(PairwiseClassifier(), XS[:rows], YS[:rows])


def learned(model):
    return snapshot(model)["model"]


def test_learning_goes_on_from_file_to_file_whatever_their_form(learn, path):
    reordered = [[row[3], row[2], row[0], row[1]] for row in [HEADER, *ROWS[30:60]]]
    assert learn(as_csv([HEADER, *ROWS[:30]]))[0] == 0
    assert learn(as_csv(reordered, ";").replace("c0;", " C0;"))[0] == 0
    assert learn(as_csv(ROWS[60:90]))[0] == 0
    assert learn(as_parquet(RECORDS[90:]), "--target", "kind")[0] == 0
    assert learned(load(path)) == learned(reference())


def test_a_label_is_the_same_as_text_and_as_a_number(learn, path):
    learn("a,y\n1,7\n2,8\n")
    learn('{"a": 1, "y": 7}\n')
    assert load(path).labels == ["7", "8"]


def test_a_bad_row_stops_with_the_rows_before_it_saved_and_says_how_to_go_on(learn, path):
    broken = as_csv([HEADER, *ROWS[:70], ["1", "2"], *ROWS[71:]])
    status, _, err = learn(broken)
    assert (status, err.count("\n")) == (1, 1)
    assert "line 72" in err
    assert "70 examples were learned and saved" in err
    assert "--from-line 72" in err
    assert learned(load(path)) == learned(reference(70))
    assert learn(CSV, "--from-line", "72")[0] == 0
    assert learned(load(path)) == learned(reference())


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (CSV, ["--learner", "perceptron"], "other settings than --learner"),
        (CSV, ["--set", "voting=binary"], "other settings than --set voting"),
        (CSV, ["--text", "c0"], "the model has it as number"),
        (CSV, ["--target", "c0"], "the model has it as number"),
        ("c0,c1,kind\n1,2,a\n", [], "the model's columns 'c2' are missing"),
        ("c0,c1,c2\n1,2,3\n", [], "the model's columns 'kind' are missing"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 70 else "",
)
def test_what_contradicts_a_model_leaves_it_alone(learn, path, content, flags, message):
    for _ in range(2):
        assert learn(CSV, "--set", "voting=weighted")[0] == 0
    before = path.read_bytes()
    status, _, err = learn(content, *flags)
    assert (status, path.read_bytes()) == (1, before)
    assert message in err


def test_a_file_that_is_no_model_is_not_overwritten(learn, path):
    path.write_text(CSV)
    status, _, err = learn(CSV)
    assert (status, path.read_text()) == (1, CSV)
    assert "model.lpc cannot be opened as a model" in err


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        JSONL,
        ARFF,
        PARQUET,
        as_csv(ROWS),
        as_csv(row[:3] for row in ROWS),
        as_csv([["id", "C2", "c1", "c0"], *(["x", *row[2::-1]] for row in ROWS)]),
        "A title\n" + as_csv([HEADER, *([*row[:3], ""] for row in ROWS)], ";").replace(".", ","),
    ],
    ids=len,
)
def test_predict_reads_columns_as_learn_did(learn, predict, content):
    learn(CSV)
    assert predict(content) == [["prediction"], *([y] for y in reference().predict_many(XS))]


def test_a_column_keeps_its_kind_where_one_row_could_not_tell_it(learn, predict, path):
    rows = [f"{75001 + n % 2},{'my card is lost' if n % 3 else 'late'},q{n % 2}" for n in range(60)]
    learn("\n".join(["zip,body,y", *rows]), "--categorical", "zip", "--text", "body")
    x = {"zip": 75002, "body": "LATE"}
    assert load(path).features == Features(text=["body"], categorical=["zip"])
    assert predict("75002,LATE\n", "--probabilities", "--output", "jsonl") == [
        {"prediction": "q1", "probabilities": load(path).predict_proba_one(x)}
    ]


@pytest.mark.parametrize(
    ("trained_on", "given"),
    [(CSV, LIBSVM), (CSV, '{"other": 1}\n'), (CSV, ARFF.replace("c1 ", "d1 ")), (LIBSVM, CSV)],
    ids=["libsvm", "jsonl", "arff", "csv"],
)
def test_a_file_with_other_columns_gets_no_answers(learn, command, write, path, trained_on, given):
    learn(trained_on)
    status, out, err = command("predict", write(given), "--model", path)
    assert (status, out) == (1, "")
    assert "are missing" in err or "knows none of the columns" in err


def test_libsvm_rows_need_no_label(learn, predict):
    learn(LIBSVM)
    unlabelled = "".join(line[1:] for line in LIBSVM.splitlines(True) if ":" in line)
    assert predict(unlabelled) == predict(LIBSVM)
    assert len({tuple(row) for row in predict(LIBSVM)}) == 6


def test_a_model_from_python_predicts_and_goes_on(learn, predict, path):
    save(reference(60), path)
    assert predict(CSV)[1:] == [[y] for y in reference(60).predict_many(XS)]
    learn(as_csv([HEADER, *ROWS[60:]]))
    assert learned(load(path)) == learned(reference())


def test_the_top_few_with_their_probabilities(learn, predict):
    learn(CSV)
    header, first, *_ = predict(CSV, "--top", "2", "--probabilities")
    top, probabilities = reference().rank_one(XS[0], 2), reference().predict_proba_one(XS[0])
    assert header == ["prediction", "top_1", "top_2", "p(top_1)", "p(top_2)"]
    assert first == [top[0], *top, *(f"{probabilities[label]:.6g}" for label in top)]


def test_tags_come_back_as_they_were_given(learn, predict):
    learn("size,t\n" + "1,a;b\n9,c\n" * 40, "--tag-separator", ";")
    assert predict("size\n1\n9\n") == [["prediction"], ["a;b"], ["c"]]
    assert predict(as_jsonl([{"size": 9}]), "--output", "jsonl") == [{"prediction": ["c"]}]


@pytest.mark.parametrize(
    ("label", "cell"), [("=1+1", "'=1+1"), ("@x", "'@x"), ("-2+3", "'-2+3"), ("-1", "-1")]
)
def test_a_label_that_looks_like_a_formula_stays_text(learn, predict, label, cell):
    learn(f"a,y\n1,{label}\n")
    assert predict("a\n1\n", "--top", "1")[1] == [cell, cell]
    assert predict("a\n1\n", "--output", "jsonl") == [{"prediction": label}]


@pytest.mark.parametrize("text", ["ok\r=1+1", "ok\n=1+1", "ok\r\n=1+1", 'ok",=1+1'])
def test_no_text_starts_a_row_or_a_cell_of_its_own(learn, command, write, path, text):
    learn(as_jsonl([{"a": 1, "y": text}]))
    rows = write(as_jsonl([{"id": text, "a": 1}]))
    out = command("predict", rows, "--model", path, "--keep", "id", "--probabilities")[1]
    assert list(csv.reader(io.StringIO(out, newline=""))) == [
        ["id", "prediction", f"p({text})"],
        [text, text, "1"],
    ]


def test_no_command_sends_control_characters_to_a_terminal(command, write, path, monkeypatch):
    text = "x\x1b[2J\x9b\x07\u202ey"
    rows = write(
        as_jsonl([{text: text, "a": n % 2, "y": text + "ab"[n % 2]} for n in range(9)]), text
    )
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for arguments in [
        ("learn", rows, "--model", path),
        ("evaluate", rows, "--per-label"),
        ("predict", rows, "--model", path, "--keep", "0", "--probabilities"),
        ("predict", rows, "--model", path, "--keep", "0", "--output", "jsonl"),
        ("inspect", path),
        ("learn", rows, "--model", path, "--target", "absent"),
    ]:
        shown = "".join(command(*arguments)[1:])
        assert "[2J" in shown
        assert shown.replace("\n", "").isprintable(), arguments


def test_a_skipped_row_keeps_its_place_among_the_answers(learn, predict):
    learn(CSV)
    answers = predict(as_csv([HEADER, ROWS[0], ["1", "x", "3", ""], ROWS[1]]), "--skip-bad-rows")
    assert answers == [*predict(CSV)[:2], [""], predict(CSV)[2]]


def test_inspect(learn, command, path):
    learn("noise,size,y\n" + "1,1,small\n1,9,large\n2,2,small\n2,8,large\n" * 10)
    facts = json.loads(command("inspect", path, "--json", "--top", "1")[1])
    assert facts["labels"] == ["large", "small"]
    assert (facts["bytes"], facts["format_version"]) == (path.stat().st_size, 4)
    assert (facts["examples"], facts["next_line"]) == (40, 42)
    assert (
        facts["strongest_features"]["small"]["size"]
        < 0
        < facts["strongest_features"]["large"]["size"]
    )
    assert "'large': size +" in command("inspect", path)[1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--passes", "0"], "'0' is not a whole number, 1 or more"),
        (["--from-line", "x"], "'x' is not a whole number, 0 or more"),
        (["--checkpoint", "inf"], "'inf' is not a number of seconds"),
        (["--checkpoint", "soon"], "'soon' is not a number of seconds"),
    ],
)
def test_a_wrong_number_in_a_flag_is_named(learn, capsys, flags, message):
    with pytest.raises(SystemExit, match="2"):
        learn(CSV, *flags)
    assert message in capsys.readouterr().err


def test_an_output_in_a_missing_folder_is_refused_before_the_work(learn, command, write, path):
    learn(CSV)
    data, absent = write(CSV), path.with_name("absent")
    for arguments in (
        ["learn", data, "--model", absent / "model.lpc"],
        ["export", path, absent / "small.lpc"],
        ["evaluate", data, "--plot", absent / "curve.png"],
    ):
        status, out, err = command(*arguments)
        assert (status, out) == (1, "")
        assert f"there is no folder {absent}" in err
