"""The many ways in which a file gives tags."""

import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import files
from lpc_stream.files.cells.lists import parse_list
from tests.support.samples import as_jsonl, as_parquet

NAMES = ["app", "late fee", "it's"]
TAGS = [[0, 1], [0], [2], [1, 2], [1], [0, 1, 2]] * 6
TEXTS = [f"please see to number {n}" for n in range(len(TAGS))]
HOT = [[int(tag in own) for tag in range(3)] for own in TAGS]


def as_table(header, rows):
    csv.writer(text := io.StringIO()).writerows([header, *rows])
    return text.getvalue()


def with_texts(cells):
    return as_table(["text", "genre"], zip(TEXTS, cells, strict=True))


def relevant(examples):
    return [sorted(tag for tag in y if y[tag]) for _, y in examples]


SPELLINGS = {
    "python": repr,
    "tuple": lambda tags: repr(tuple(tags)),
    "set": lambda tags: repr(set(tags)),
    "json": json.dumps,
    "numpy": lambda tags: str(np.array(tags)),
    "numpy's repr": lambda tags: repr(np.array(tags, object)),
    "numpy's strings": lambda tags: repr(list(np.array(tags))),
    "r": lambda tags: f"c({json.dumps(tags)[1:-1]})",
    "spark": lambda tags: f"[{', '.join(tags)}]",
    "postgres": lambda tags: "{" + ",".join(f'"{t}"' if " " in t else t for t in tags) + "}",
    **{
        f"each as {f}": lambda tags, f=f: "".join(map(f.format, tags))
        for f in ("<{}>", "[{}]", "[{}] ")
    },
    "between bars": lambda tags: f"|{'|'.join(tags)}|",
    **{f"joined by {mark!r}": mark.join for mark in (",", ", ", ";", "|", " | ")},
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_cell_of_tags(read, spelling):
    named = [[NAMES[tag] for tag in own] for own in TAGS]
    assert relevant(read(with_texts(map(SPELLINGS[spelling], named)))) == list(map(sorted, named))


@given(st.lists(st.text() | st.integers() | st.floats(-9, 9) | st.booleans() | st.none()))
def test_a_printed_list_is_read_back(values):
    assert parse_list(repr(values)) == parse_list(json.dumps(values, ensure_ascii=False)) == values


@pytest.mark.parametrize("container", [as_jsonl, as_parquet, list, np.array])
@pytest.mark.parametrize("kind", [int, float, bool])
def test_multi_hot_rows_are_tags_by_position(read, container, kind):
    rows = [list(map(kind, row)) for row in HOT]
    if container in (list, np.array):
        content = with_texts(map(container, rows))
    else:
        content = container([{"hot": row, "text": t} for row, t in zip(rows, TEXTS, strict=True)])
    assert [y for _, y in read(content)] == [dict(enumerate(row)) for row in HOT]


def test_last_columns_of_zeros_and_ones(read):
    examples = read(as_table(["text", *NAMES], ([t, *r] for t, r in zip(TEXTS, HOT, strict=True))))
    assert examples[0] == ({"text": TEXTS[0]}, dict(zip(NAMES, HOT[0], strict=True)))
    with pytest.warns(UserWarning, match=r"pass tags='a\.\.c'"):
        assert read(as_table("nabc", ([7, *row] for row in HOT)))[0][1] == "0"


@pytest.mark.parametrize("mark", " /+")
def test_a_separator_that_names_may_hold_is_only_suggested(read, mark):
    content = with_texts(mark.join("abc"[tag] for tag in own) for own in TAGS)
    with pytest.warns(UserWarning, match=f"pass tag_separator='[{mark}]'"):
        assert read(content)[0][1] == f"a{mark}b"


@pytest.mark.parametrize(
    "classes",
    [
        ["[MASK]", "[CLS]"],
        ["<none>", "<some>"],
        ["<5", "5-9", ">9"],
        ["(0, 5]", "(5, 10]"],
        ["[1, 5]", "[6, 9]"],
        ["Smith, Jo", "Smith, Al", "Wu, Li"],
        ["good", "very good", "bad", "very bad"],
    ],
)
def test_classes_that_look_like_tags_stay_classes(read, classes):
    cells = (classes * len(TEXTS))[: len(TEXTS)]
    assert [y for _, y in read(with_texts(cells))] == cells


@pytest.mark.parametrize(
    ("cell", "message"),
    [("['a' ... 'b']", "cut short"), ("['a', 'b", "not a whole list"), ("[1, 1, 0]", "multi-hot")],
)
def test_a_faulty_list_is_a_bad_row(read, cell, message):
    with pytest.raises(files.FileError, match=f"line 37: .*{message}"):
        read(with_texts([["a"], ["a", "b"]] * 17 + [[], cell]))


@pytest.mark.filterwarnings("error")
def test_a_stray_backslash_in_a_list_is_kept():
    assert parse_list(r"['a\d', 'b\n', '\\d']") == ["a\\d", "b\n", "\\d"]


def test_tags_that_are_also_keys_are_named_in_a_warning(read):
    rows = [[NAMES[tag] for tag in own] for own in TAGS]
    with pytest.warns(UserWarning, match=f"given away in other words by .*'{NAMES[0]}'.*ignore="):
        read("\n".join(json.dumps({"tags": own} | dict.fromkeys(own, 1)) for own in rows))
