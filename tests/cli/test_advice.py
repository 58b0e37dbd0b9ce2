"""Warnings are never lost, and the flags that a message names lead to the right result."""

import json
import re
import shlex
import warnings

import pytest

from lpc_stream import files
from lpc_stream.files.source import Source
from tests.files.test_tags import HOT, NAMES, TAGS, TEXTS, as_table
from tests.support.samples import as_jsonl, as_workbook

CLASSES = ["pqr"[own[0]] for own in TAGS]
NAMED = [[NAMES[tag] for tag in own] for own in TAGS]
SIZES = [n * 7 % 31 for n in range(36)]
FLAGS = dict(zip("abc", zip(*HOT, strict=True), strict=True))


def table(**columns):
    return as_table(columns, zip(*columns.values(), strict=True))


def records(**columns):
    return as_jsonl(dict(zip(columns, r, strict=True)) for r in zip(*columns.values(), strict=True))


# A file, and the flags that its message must name; then the lines that the report must have.
CASES = {
    "a word for unknown": (
        table(n=["none", "NA", *SIZES[2:]], y=CLASSES),
        "--unknown none",
        "numbers in 1",
    ),
    "codes": (table(n=["12A", *SIZES[1:]], y=CLASSES), "--categorical n", "categories 'n'"),
    "a label like a mark": (
        table(n=SIZES, y=[c.replace("p", "NA") for c in CLASSES]),
        "--unknown ''",
        "labels 3",
    ),
    "a decimal mark": (table(n=["1,234", *SIZES[1:]], y=CLASSES), "--decimal .", "numbers in 1"),
    "day and month": (table(t=["03/04/2024"] * 36, y=CLASSES), "--day-first", "times 't'"),
    "a delimiter": (table(n=SIZES, y=CLASSES).replace(",", "~"), "--delimiter '~'", "labels 3"),
    "a header": (table(**{"2020": SIZES, "y": CLASSES}), "--header", "column 'y'"),
    "a sheet": (
        as_workbook({s: [["n", "y"], *zip(SIZES, CLASSES, strict=True)] for s in "ab"}),
        "--sheet b",
        "labels 3",
    ),
    "an encoding": (
        table(n=SIZES, y=[f"{c}é" for c in CLASSES]).encode("cp1252"),
        "--encoding cp1252",
        "labels 3",
    ),
    "an id": (table(id=range(36), n=SIZES, y=CLASSES), "--ignore id", "ignored 'id'"),
    "joined tags": (
        table(text=TEXTS, y=["/".join("abc"[t] for t in o) for o in TAGS]),
        "--tag-separator /",
        "tagging",
    ),
    "columns of tags": (table(n=SIZES, **FLAGS), "--tags a..c", "tagging"),
    "a list or classes": (records(seen=NAMED[::-1], team=CLASSES), "--target team", "lists 'seen'"),
    "classes before a count": (table(team=CLASSES, n=SIZES), "--target team", "labels 3"),
    "one value": (table(y=CLASSES, label="a" * 36), "--target y", "labels 3"),
    "a path": (records(text=TEXTS, a=[[{"b": c}] for c in CLASSES]), "--target a.b", "labels 3"),
    "a class twice": (
        table(code=[t[0] for t in TAGS], n=SIZES, y=CLASSES),
        "--ignore code",
        "ignored 'code'",
    ),
    "tags twice": (
        records(text=TEXTS, **FLAGS, tags=NAMED),
        "--ignore a,b,c",
        "ignored 'a', 'b', 'c'",
    ),
    "tags twice, as columns": (
        table(text=TEXTS, all=map("|".join, NAMED), **FLAGS),
        "--ignore all",
        "ignored 'all'",
        "--tags",
        "a..c",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_following_a_messages_flag_gives_the_right_result(command, write, case):
    content, advice, expected, *given = CASES[case]
    path, (name, *value) = write(content), shlex.split(advice)
    errors = command("evaluate", path, *given)[2]
    # Where the message gives values for the flag, one of them must be the one that works.
    offered = re.findall(rf"{name}(?: '([^']*)')?", errors)
    assert offered == [""] or value[0] in offered
    status, report, errors = command("evaluate", path, *given, name, *value)
    assert (status, errors) == (0, "")
    assert {expected, "examples 36"} <= {
        *re.findall(f"{expected}|examples 36", " ".join(report.split()))
    }


ARFF = "@relation '{}'\n" + "@attribute {} {{0,1}}\n" * 3 + "@data\n1,0,1\n"
MANY = "a,y\n" + "1.5,p\n2.5,q\n" * 500
TAGGED = ({"n": 1}, {"a": False, "b": True})
DUEL, PAIR = ({}, ["z", "x"]), {"pair": "a,b"}

# A file and its arguments; those that its message must name; and then its last example.
READINGS = {
    "a rank of 0": (
        "n,a,b,c\n1,0,2,1\n",
        {"ranks": "a..c"},
        {"unknown": "0"},
        ({"n": 1}, ["c", "b"]),
    ),
    "late numbers": (
        "a,y\n" + "none,p\nnone,q\n" * 500 + "1,p\n2,q\n",
        {},
        {"unknown": "none"},
        ({"a": 2}, "q"),
    ),
    "a word for no time": (
        "t,y\n" + "2024-01-02,p\n" * 3 + "never,q\n",
        {},
        {"unknown": "never"},
        ({"t": None}, "q"),
    ),
    "a late decimal comma": (
        "a;y\n" + "1;p\n2;q\n" * 500 + "2,5;p\n",
        {},
        {"decimal": ","},
        ({"a": 2.5}, "p"),
    ),
    "a late accent": (
        MANY.replace(",", " " * 1100 + ",").encode() + b"1,\xe9\n",
        {},
        {"encoding": "cp1252"},
        ({"a": 1}, "é"),
    ),
    "late tags": (
        "a 1:1\nb 1:1\n" * 500 + "b,c 1:1\n",
        {},
        {"tag_separator": ","},
        ({1: 1}, {"a": False, "b": True, "c": True}),
    ),
    "a stray list": (
        records(a=[*range(11), [3]], y="qp" * 6),
        {},
        {"ignore": "a"},
        ({}, "p"),
    ),
    "measurements last": (
        table(a="pq" * 6, b="rs" * 6, c=[n + 0.5 for n in range(12)]),
        {},
        {"target": "a"},
        ({"b": "s", "c": 11.5}, "q"),
    ),
    "an unlisted grade": ("n,y\n1,3\n", {"order": [1, 2]}, {"order": [1, 2, 3]}, ({"n": 1}, 3)),
    "two targets": ("n,a,b\n1,0,1\n", {"target": "a,b"}, {"target": None, "tags": "a,b"}, TAGGED),
    "binary attributes": (ARFF.format("r", *"nab"), {}, {"tags": "a,b"}, TAGGED),
    "too many tags": (ARFF.format("r: -C 3", *"nab"), {}, {"tags": "a,b"}, TAGGED),
    "no such sheet": (
        as_workbook({"s": [["n", "y"], [1, "p"]]}),
        {"sheet": "t"},
        {"sheet": "s"},
        ({"n": 1}, "p"),
    ),
    "half a pair": ("a,b,winner\nx,z,z\n", {"pair": "a"}, PAIR, DUEL),
    "a player like a mark": ("a,b,winner\nNA,z,z\nx,z,z\n", PAIR, {"unknown": ""}, DUEL),
    "one score": ("a,b,p,b_p\nx,z,2,3\n", PAIR | {"target": "b_p"}, {"target": "p,b_p"}, DUEL),
    "unnamed scores": ("a,b,p,q\nx,z,2,3\n", PAIR, {"target": "p,q"}, DUEL),
    "two results": (
        "a,b,toss_won,winner\nx,z,x,z\n",
        PAIR,
        {"target": "winner"},
        ({"toss_won": "x"}, ["z", "x"]),
    ),
    "a guessed result": ("a,b,pick\nx,z,x\nx,z,z\n", PAIR, {"target": "pick"}, DUEL),
    "two queries": (
        "q,n,y\n1,5,2\n",
        {"query": "q,n"},
        {"query": "q"},
        ({2: {"n": 5}}, {2: 2}),
    ),
}


@pytest.mark.parametrize("case", READINGS)
def test_following_a_messages_argument_gives_the_right_example(read, case):
    content, given, advice, expected = READINGS[case]
    with pytest.raises((files.FileError, UserWarning), match=f"{[*advice][-1]}="):
        read(content, **given)
    assert read(content, **given | advice)[-1] == expected


def test_a_guessed_target_is_said_to_be_a_guess(command, write):
    path = write(table(colour="rg" * 18, y=CLASSES))
    assert "the target is a guess; --target sets it" in command("evaluate", path)[1]
    assert "guess" not in command("evaluate", path, "--target", "y")[1].split("\n", 1)[1]


def test_a_last_column_that_is_mostly_empty_may_be_the_target(command, write):
    path = write(table(n=SIZES, y=[c * (n % 4 == 0) for n, c in enumerate(CLASSES)]))
    status, report, errors = command("evaluate", path, "--json")
    assert (status, json.loads(report)["target"], json.loads(report)["examples"]) == (0, ["y"], 9)
    assert errors.endswith("rows with no label are left out: 27 of 36\n")


def test_no_warning_is_lost_while_a_library_silences_them(command, write, monkeypatch):
    """Numba changes the filters while it compiles, and the reader's thread runs on meanwhile."""
    blocks = Source.blocks

    def silenced(source, **options):
        with warnings.catch_warnings(action="ignore"):
            yield from blocks(source, **options)

    monkeypatch.setattr(Source, "blocks", silenced)
    errors = command("evaluate", write(table(y=CLASSES, label="a" * 36)))[2]
    assert errors.count("has the one value 'a'") == 1
