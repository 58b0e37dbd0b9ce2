"""What surveys, trackers and labelling tools save, and labels that look wrong."""

import json

import pytest

from lpc_stream import files
from tests.files.test_tags import NAMES, TAGS, TEXTS, as_table, relevant, with_texts
from tests.support.samples import as_jsonl, as_parquet

NAMED = [[NAMES[tag] for tag in own] for own in TAGS]
CLASSES = [own[0] for own in NAMED]
ANSWERS = [[20 + n % 7, "tea" * (n % 2), "juice" * (n % 3 > 0), "pq"[n % 5 > 1]] for n in range(40)]


@pytest.mark.parametrize(
    "header",
    [
        [["age", "tea", "juice", "y"], ["How old are you?", "Tea?", "Juice?", "Will you stay?"]],
        [["age", "tea", "juice", "y"], ["years", "", "", "y or n"]],
        [["age", "Tick all", "", "y"], ["Response", "tea", "juice", "Response"]],
        [["", "drinks", "drinks", ""], ["age", "tea", "juice", "y"]],
        [["age", "tea", "juice", "y"], list("ABCD"), [json.dumps({"id": n}) for n in range(4)]],
    ],
    ids=["questions", "units", "merged cells", "two levels", "three rows"],
)
def test_a_header_may_have_several_rows(read, header):
    clean = read(as_table(["age", "tea", "juice", "y"], ANSWERS))
    assert read(as_table(header[0], [*header[1:], *ANSWERS])) == clean


def test_further_header_rows_are_found_without_a_column_of_numbers(read):
    more = [["What happened?", "Which team?"], ['{"id": 1}', '{"id": 2}']]
    rows = list(zip(TEXTS, CLASSES, strict=True))
    assert read(as_table(["Q1", "Q2"], more + rows)) == read(as_table(["Q1", "Q2"], rows))
    with pytest.warns(UserWarning, match="'Which team.' in its first row alone"):
        read(as_table(["Q1", "Q2"], more[:1] + rows))


def test_an_unusual_first_example_is_no_header(read):
    assert len(read(as_table("abcy", [[19, "cola", "milk", "maybe"], *ANSWERS]))) == 41


def test_columns_of_one_name_are_one_list(read):
    rows = [[t, *[*own, "", ""][:3], 1, 2.5] for t, own in zip(TEXTS, NAMED, strict=True)]
    content = as_table(["text", "topic", "topic", "topic", "at", "at"], rows)
    assert relevant(read(content)) == list(map(sorted, NAMED))
    assert read(content)[0][0] == {"text": TEXTS[0], "at": [1, 2.5]}
    assert read(content, ignore="at")[0][0] == {"text": TEXTS[0]}


@pytest.mark.parametrize("container", [as_jsonl, as_parquet])
@pytest.mark.parametrize("options", [{}, {"target": "topics"}, {"tags": "topics"}], ids=str)
def test_an_object_of_zeros_and_ones_is_tags(read, container, options):
    objects = [{name: float(name in own) for name in NAMES} for own in NAMED]
    records = [{"text": t, "topics": each} for t, each in zip(TEXTS, objects, strict=True)]
    examples = read(container(records), **options)
    assert (relevant(examples), examples[0][0]) == (list(map(sorted, NAMED)), {"text": TEXTS[0]})


@pytest.mark.parametrize("every", [1, 3])
def test_an_absent_list_is_an_empty_one(read, every):
    named = [own if n % every == 0 and n else [] for n, own in enumerate(NAMED)]
    records = [{"text": t} | ({"of": o} if o else {}) for t, o in zip(TEXTS, named, strict=True)]
    assert relevant(read(json.dumps(records))) == list(map(sorted, named))


@pytest.mark.parametrize("container", [as_jsonl, as_parquet])
def test_a_path_reaches_through_lists_of_objects(read, container):
    records = [
        {"notes": [{"by": "me", "of": [{"id": f"{t}{n}", "name": n} for n in own]}], "text": t}
        for t, own in zip(TEXTS, NAMED, strict=True)
    ]
    for options in ({}, {"target": "notes"}):
        with pytest.raises(files.FileError, match=r"as in target='notes\.of\.name'"):
            read(container(records), **options)
    examples = read(container(records), target="notes.of.name")
    assert (relevant(examples), examples[0][0]) == (list(map(sorted, NAMED)), {"text": TEXTS[0]})


def test_a_path_to_one_value_gives_classes(read):
    records = [{"text": t, "a": [{"b": c}] * 2} for t, c in zip(TEXTS, CLASSES, strict=True)]
    assert [y for _, y in read(as_jsonl(records), target="a.b")] == CLASSES


@pytest.mark.parametrize(
    "several", ["#".join, repr, lambda tags: json.dumps({"choices": tags})], ids=range(3)
)
def test_one_tag_may_stand_alone_where_several_are_wrapped(read, several):
    cells = [several(own) if own[1:] else own[0] for own in NAMED]
    assert relevant(read(with_texts(cells))) == list(map(sorted, NAMED))


def test_a_sharp_is_no_separator(read):
    cells = ["C", "C#", "F", "F#"] * 9
    assert [y for _, y in read(with_texts(cells))] == cells


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"ok": "yn" * 18, "label": "a" * 36}, "one value 'a', .* target=, such as 'ok'"),
        ({"code": [own[0] for own in TAGS], "label": CLASSES}, "pass ignore='code'"),
        ({"other": "01" * 18, "label": "10" * 18}, "pass ignore='other'"),
        ({"label": ['{"is": "a"}', '{"is": "b"}'] * 18}, "has JSON as a label"),
        ({"label": ["fee", "app"] * 17 + ["fee", "fee;"]}, "both 'fee' and 'fee;'"),
    ],
)
def test_a_senseless_target_gets_a_warning(read, columns, message):
    with pytest.warns(UserWarning, match=message):
        read(as_table(["text", *columns], zip(TEXTS, *columns.values(), strict=True)))


def test_a_rank_of_zero(read):
    ballots = "n,a,b,c,d\n7,0,2,0,1\n8,1,0,0,2\n"
    assert [y for _, y in read(ballots, ranks="a..d")] == [["d", "b"], ["a", "d"]]
    doubtful = "n,a,b,c\n7,0,2,1\n8,1,0,2\n"
    with pytest.warns(UserWarning, match="read as first place; .* pass unknown='0'"):
        assert read(doubtful, ranks="a..c")[0][1] == ["a", "c", "b"]
    assert read(doubtful, ranks="a..c", unknown="0")[0][1] == ["c", "b"]


def test_sparks_vectors_are_one_column(read):
    sparse = {"type": 0, "size": 9, "indices": [1, 8], "values": [0.5, 2.0]}
    dense = {"type": 1, "size": None, "indices": None, "values": [3.0, *[0.0] * 7, 1.0]}
    records = [{"v": each, "label": n} for n, each in enumerate([sparse, dense, None])]
    assert [x["v"] for x, _ in read(as_parquet(records))] == [
        {"1": 0.5, "8": 2},
        {"0": 3, "8": 1},
        None,
    ]


def test_a_null_object_of_tags_is_no_label(read):
    content = as_jsonl({"n": 1, "cats": each} for each in ({"a": 1, "b": 0}, None))
    with pytest.warns(UserWarning, match="no label are left out: 1 of 2"):
        assert relevant(read(content, target="cats")) == [["a"]]


@pytest.mark.parametrize("name", ["label", "topic"])
def test_a_key_may_hold_one_name_or_an_object_of_several(read, name):
    cells = [{"choices": own} if own[1:] else own[0] for own in NAMED]
    examples = read(json.dumps([{"text": t, name: c} for t, c in zip(TEXTS, cells, strict=True)]))
    assert (relevant(examples), examples[1][0]) == (list(map(sorted, NAMED)), {"text": TEXTS[1]})


def test_blanks_among_ticks_are_irrelevant_tags(read):
    assert [y for _, y in read("n,a,b\n1,x,\n2,NA,x\n3,,\n", tags="a,b")] == [
        {"a": True, "b": False},
        {"a": None, "b": True},
        {"a": False, "b": False},
    ]


@pytest.mark.parametrize("value", [0, False])
def test_a_target_that_is_all_zeros_is_no_object(read, value):
    content = as_jsonl({"n": n, "y.k": n % 2, "y": value} for n in range(6))
    assert [(x["y.k"], y) for x, y in read(content, target="y")][:2] == [(0, value), (1, value)]
