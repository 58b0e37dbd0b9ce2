"""What a model remembers of how its file was written, and rows that may not be skipped."""

import datetime
import json

import pytest

from lpc_stream import load
from tests.files.test_tags import as_table
from tests.support.samples import as_jsonl, as_workbook

START = datetime.date(2020, 1, 1)
ROWS = [
    [
        START + datetime.timedelta(n * 37 % 400),
        900 + 7 * n % 300,
        n * 17 % 50 / 100,
        "pq"[n * 17 % 50 > 20],
    ]
    for n in range(120)
]
HEADER = ["day", "price", "share", "y"]


def formatted(rows):
    return [[f"{d:%d/%m/%Y}", f"${p:,}", f"{s:.0%}", y] for d, p, s, y in rows]


@pytest.fixture
def answers(command, write, tmp_path):
    def learn_and_predict(learned, asked, *flags):
        (model := tmp_path / "model").unlink(missing_ok=True)
        assert command("learn", write(learned), "--model", model, *flags)[::2] == (0, "")
        status, output, errors = command(
            "predict", write(asked), "--model", model, "--probabilities"
        )
        return errors if status else output

    return learn_and_predict


def test_a_table_gets_the_same_answers_however_it_is_formatted(answers):
    # Alone, this row's date could be read either way.
    assert formatted(ROWS[1:2])[0][0] == "07/02/2020"
    ways = [
        lambda rows: as_table(HEADER, rows),
        lambda rows: as_table(HEADER, formatted(rows)),
        lambda rows: as_table(HEADER, [["When?", "dollars", "of all", "Why?"], *formatted(rows)]),
        lambda rows: as_workbook({"a": [HEADER, *rows]}),
    ]
    expected = answers(ways[0](ROWS), ways[0](ROWS[1:2]))
    assert len(expected.splitlines()) == 2
    for learned, asked in [(1, 1), (2, 2), (3, 3), (1, 3), (2, 0)]:
        assert answers(ways[learned](ROWS), ways[asked](ROWS[1:2])) == expected


def test_another_currency_than_the_models_is_refused(answers):
    content = as_table(HEADER, formatted(ROWS))
    assert "amounts in '$', but here has one in '€'" in answers(content, content.replace("$", "€"))


@pytest.mark.parametrize(
    ("target", "flags"),
    [(lambda y: {"p": y == "p", "q": y == "q"}, []), (lambda y: [{"is": y}], ["--target", "t.is"])],
    ids=["object", "path"],
)
def test_a_nested_target_is_found_again(command, write, tmp_path, target, flags):
    path = write(as_jsonl({"share": row[2], "t": target(row[3])} for row in ROWS))
    assert command("learn", path, "--model", model := tmp_path / "model", *flags)[::2] == (0, "")
    for action in ("learn", "evaluate", "predict"):
        assert command(action, path, "--model", model)[::2] == (0, "")
    assert sorted(load(model).labels) == ["p", "q"]


def test_an_examples_name_is_kept_as_its_tag(command, write, tmp_path):
    command("learn", write("1 | a tag\n2 | b\n" * 9), "--model", model := tmp_path / "model")
    flags = "--model", model, "--keep", "tag", "--output", "jsonl"
    output = command("predict", write("'one| tag\n'two | b\n"), *flags)[1]
    assert [list(json.loads(line).values()) for line in output.splitlines()] == [
        ["one", 1],
        ["two", 2],
    ]


@pytest.mark.parametrize(
    ("is_bad", "message"),
    [
        (lambda n: n % 50 > 45, "all 8 rows of the class 'r' are bad"),
        (lambda n: n % 3, "80 of 120 rows are bad, which is too many"),
    ],
)
def test_skipping_may_not_lose_a_class_or_most_rows(command, write, tmp_path, is_bad, message):
    rows = [
        ["1,5" if is_bad(n) else n % 9, "r" if n % 50 > 45 else row[3]]
        for n, row in enumerate(ROWS)
    ]
    path, model = write(as_table("ay", rows)), tmp_path / "model"
    for arguments in (["learn", "--model", model], ["evaluate"]):
        status, _, errors = command(*arguments, path, "--skip-bad-rows", "--decimal", ".")
        assert (status, message in errors, model.exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("text", "is_read"),
    [
        ("rate\n9.48%", True),
        ("rate\n0.0948", True),
        ("rate\n9.48", False),
        ('{"rate": 0.0948}', True),
        ('{"rate": 9.48}', False),
    ],
)
def test_a_percentage_that_has_lost_its_sign_is_refused(command, write, tmp_path, text, is_read):
    rows = "".join(f"{n}.5%,{'high' if n > 25 else 'low'}\n" for n in [*range(50)] * 4)
    command("learn", write(f"rate,y\n{rows}"), "--model", tmp_path / "m", "--shuffle", 0)
    status, out, err = command("predict", write(f"{text}\n"), "--model", tmp_path / "m")
    assert (status == 0, "low" in out, "add its % sign" in err) == (is_read, is_read, not is_read)
