import copy
import datetime
import json
import math

import pytest
from river import evaluate, linear_model, metrics, multioutput, preprocessing, tree

from lpc_stream import Features, PairwiseMultiLabelClassifier, files
from tests.support import snapshot, train
from tests.support.samples import (
    ARFF,
    ARFF_HEADER,
    CSV,
    FASTTEXT,
    HEADER,
    JSONL,
    LIBSVM,
    PARQUET,
    RECORDS,
    ROWS,
    SPARSE_ARFF,
    VW,
    XS,
    YS,
    as_csv,
    as_jsonl,
    as_parquet,
)


def values(examples):
    """Whatever the columns are called, and whether or not zeros are left out."""
    return [([value for value in x.values() if value], y) for x, y in examples]


SAVED_AS = {
    "csv": CSV,
    "tsv": as_csv([HEADER, *ROWS], "\t"),
    "bars": as_csv([HEADER, *ROWS], "|"),
    "decimal commas": as_csv([HEADER, *ROWS], ";").replace(".", ","),
    "quoted decimal commas": as_csv([[f'"{c}"'.replace(".", ",") for c in r] for r in ROWS]),
    "no header": as_csv(ROWS),
    "title": "Report, March\n\n" + CSV,
    "padded title": "Report;;;\n;;;\n" + as_csv([HEADER, *ROWS], ";"),
    "separator line": "sep=;\n" + as_csv([HEADER, *ROWS], ";"),
    "blank rows": as_csv([[], HEADER, [""] * 4, *ROWS[:9], [" "], *ROWS[9:], []]),
    "spaces": as_csv([[f' "{c}" ' for c in HEADER], *ROWS], " , "),
    "last delimiter": as_csv([HEADER, *ROWS], ending=",\n"),
    "index": as_csv([["", *HEADER], *([str(n), *row] for n, row in enumerate(ROWS))]),
    "a few remarks": as_csv([[*HEADER, "note"], [*ROWS[0], "0"], *([*r, ""] for r in ROWS[1:])]),
    "two files joined": as_csv([HEADER, *ROWS[:50], HEADER, *ROWS[50:]]),
    "class first": as_csv([[row[3], *row[:3]] for row in ROWS]),
    "jsonl": JSONL,
    "jsonl of strings": as_jsonl({k: str(v) for k, v in r.items()} for r in RECORDS),
    "json array": json.dumps(RECORDS),
    "indented json array": json.dumps(RECORDS, indent=2),
    "row names": as_csv([HEADER, *([f"r{n}", *row] for n, row in enumerate(ROWS))]),
    "row names and spaces": as_csv([HEADER, *([f'"{n}"', *r] for n, r in enumerate(ROWS))], " "),
    "arff": ARFF,
    "arff with last commas": ARFF_HEADER.replace("}", ",}") + as_csv(ROWS, ending=",\n"),
    "arff with blanks": ARFF_HEADER.replace(",", "") + as_csv(ROWS, " "),
    "sparse arff with blanks": ARFF_HEADER + SPARSE_ARFF[len(ARFF_HEADER) :].replace(",", " "),
    "sparse arff": SPARSE_ARFF,
    "parquet": PARQUET,
}


@pytest.mark.parametrize("kind", SAVED_AS)
def test_every_form_of_a_table_gives_the_same_examples(read, kind):
    assert values(read(SAVED_AS[kind])) == values(zip(XS, YS, strict=True))


@pytest.mark.parametrize("mark", ["", "?", "NA", "N/A", "#N/A", "#DIV/0!", "null", "nan"])
def test_unknown_values(read, mark):
    assert read(f"a,b,y\n1,u,x\n{mark},{mark},z\n")[1] == ({"a": None, "b": None}, "z")


def test_unknown_adds_to_the_usual_marks_unless_an_empty_one_drops_them(read):
    content = "a,b,y\n1,u,p\n-999,NA,q\n"
    assert read(content, unknown="-999")[1][0] == {"a": None, "b": None}
    assert read(content, unknown=["-999", ""])[1][0] == {"a": None, "b": "NA"}
    records = [{"b": "NA", "c": "N/A", "y": 1}]
    assert read(as_jsonl(records), unknown="NA")[0][0] == {"b": None, "c": "N/A"}


@pytest.mark.parametrize("cell", ["inf", "-Inf", "Infinity", "-infinity", "+∞", "1e999"])
def test_an_infinity_is_a_number(read, cell):
    infinity = -math.inf if cell[0] == "-" else math.inf
    assert read(f"a,y\n1,p\n{cell},q\n")[1][0] == {"a": infinity}
    records = [{"a": a, "v": [0.5, a], "y": "p"} for a in (1.5, infinity)]
    for content in (as_jsonl(records), as_parquet(records)):
        assert read(content)[1][0] == {"a": infinity, "v": [0.5, infinity]}


@pytest.mark.parametrize(
    ("content", "unlabelled", "options"),
    [
        (CSV, "1,2,3,\n", {}),
        (CSV, "1,2,3,NA\n", {}),
        (JSONL, '{"c0": 1}\n', {}),
        (JSONL, '{"c0": 1, "kind": null}\n', {}),
        (ARFF, "1,2,3,?\n", {}),
        (LIBSVM, " 1:2\n", {}),
        (VW, "|f c0:1\n", {}),
        (FASTTEXT, "no label\n", {}),
        ('{"n": 1, "tags": ["a", "b"]}\n', '{"n": 1, "tags": null}\n', {}),
        ("n,a,b\n1,0,1\n1,0,0\n", "2,,\n", {"tags": "a,b"}),
        ("n,a,b\n1,2,1\n", "2,,\n", {"ranks": "a,b"}),
        ("n,y\n1,a>b\n1,b>a\n", "2,\n", {}),
        ("a,b,result\nx,z,1-0\n", "x,z,*\n", {"pair": "a,b"}),
        ("q,n,grade\n1,5,2\n1,6,0\n", "1,7,\n", {"query": "q"}),
    ],
    ids=range(14),
)
def test_rows_with_no_label_yet_are_counted_and_left_out(read, content, unlabelled, options):
    with pytest.warns(UserWarning, match="rows with no label are left out: 1 of"):
        examples = read(content + unlabelled, **options)
    assert examples == read(content, **options)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('a,y\n"1,234",x\n2.5,z\n', {}),
        ("a;y\n1.234;x\n2,5;z\n", {}),
        ("a;y\n1 234;x\n2,5;z\n", {}),
        ("a;y\n1.234;x\n7;z\n", {"decimal": ","}),
    ],
)
def test_thousands_are_read_where_the_file_or_the_user_settles_them(read, content, options):
    assert read(content, **options)[0] == ({"a": 1234.0}, "x")


def test_columns_are_named_in_many_ways(read):
    content = "Id,Size,t_1,t_2,u,v\n5,2,1,0,?,yes\n"
    expected = [({"Size": 2.0}, {"t_1": True, "t_2": False, "u": None, "v": True})]
    for tags in (["t_*", "u", -1], "T_1..v", "2,3,4,5"):
        assert read(content, tags=tags, ignore="id") == expected


def test_lists_of_tags_are_completed_with_the_tags_seen_so_far(read):
    expected = [{"a": True, "b": True}, {"a": False, "b": False}, {"a": False, "b": True}]
    records = [{"topics": tags, "n": 1} for tags in (["a", "b"], [], ["b"])]
    for content in (as_jsonl(records), as_parquet(records)):
        assert [y for _, y in read(content)] == expected
    assert [y for _, y in read("n,t\n1,a| b\n1,\n1,b\n", tag_separator="|")] == expected


def test_nested_json_and_parquets_own_types(read):
    assert read('{"a": {"b": 1}, "y": 2}\n{"a.b": true, "y": 3}\n') == [
        ({"a.b": 1.0}, 2),
        ({"a.b": 1.0}, 3),
    ]
    day = datetime.date(2020, 1, 2)
    assert read(as_parquet([{"d": day, "n": None, "y": 7}])) == [
        ({"d": "2020-01-02", "n": None}, 7)
    ]


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.usefixtures("readable_keys")
def test_our_models_take_categories_text_and_unknowns_for_what_they_are(write, raw):
    columns = ["zip {1,2,3}", "body string", "size real", "a {0,1}", "b {0,1}"]
    header = "@relation 'r: -C -2'\n" + "".join(f"@attribute {c}\n" for c in columns) + "@data\n"
    path = write(header + "1,'one more word',5,1,1\n2,'a few more',?,?,0\n3,'and the last',7,0,1\n")
    xs = [
        {"zip": 1, "body": "one more word", "size": 5},
        {"zip": 2, "body": "a few more", "size": None},
        {"zip": 3, "body": "and the last", "size": 7},
    ]
    declared = PairwiseMultiLabelClassifier(features=Features(categorical=["zip"], text=["body"]))
    train(declared, xs, [{"a", "b"}, {"a": None}, {"b"}])
    for model in (PairwiseMultiLabelClassifier(), declared.clone()):
        train(model, *zip(*copy.deepcopy(list(files.read(path, raw=raw))), strict=True))
        assert snapshot(model)["model"] == snapshot(declared)["model"]


def test_rivers_models_accept_the_examples(write):
    path = write("colour,size,y\n" + "red,1,1\nblue,?,0\ngreen,5,0\n" * 50)
    for model in (
        tree.HoeffdingTreeClassifier(),
        preprocessing.StandardScaler() | linear_model.SoftmaxRegression(),
    ):
        assert (
            evaluate.progressive_val_score(files.read(path), model, metrics.Accuracy()).get() > 0.6
        )
    tagger = multioutput.PerOutputClassifier(linear_model.LogisticRegression())
    train(tagger, *zip(*files.read(path, tags="y"), strict=True))
    assert tagger.predict_one({"colour=blue": 1.0, "size": 5.0}) == {"y": False}


def test_only_null_is_unknown_where_a_format_has_one(read):
    records = [{"region": "NA", "y": "NA"}, {"region": None, "y": "EU"}]
    arff = "@relation r\n@attribute region {NA}\n@attribute y {NA,EU}\n@data\nNA,NA\n?,EU\n"
    for content in (as_jsonl(records), as_parquet(records), arff):
        assert read(content) == [({"region": "NA"}, "NA"), ({"region": None}, "EU")]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["05", *(f"{n}.5" for n in range(20))], 5.0),
        (["05", *map(str, range(20))], 5.0),
        (["01234", *map(str, range(10_000, 10_020))], "01234"),
        ([f"{n:02}" for n in range(20)], "00"),
    ],
)
def test_a_leading_zero_is_a_slip_or_a_code(read, cells, first):
    assert read(as_csv([["a", "y"], *zip(cells, "pq" * 11, strict=False)]))[0][0] == {"a": first}


def test_vectors_are_features_in_every_format(read):
    records = [{"v": [0.5, n, -1.0], "kind": "pq"[n % 2]} for n in range(4)]
    printed = "v,kind\n" + "".join(f"[ 0.5  {n}.  -1. ],{'pq'[n % 2]}\n" for n in range(4))
    for content in (as_jsonl(records), as_parquet(records), printed):
        assert read(content)[1] == ({"v": [0.5, 1, -1]}, "q")


def test_numbers_that_come_late_raise_a_warning(read):
    content = "a,y\n" + "none,p\n" * 1100 + "".join(f"{n}.5,q\n" for n in range(9))
    with pytest.warns(UserWarning, match="column 'a' .* pass unknown='none'"):
        read(content)
    assert read(content, unknown="none")[-1][0] == {"a": 8.5}


def test_one_value_has_one_spelling(read):
    rows = [["é", "1"], ["e\u0301", "1.0"], ["a  b", "True"], ["a b", "1.10"], ["x", "1.1"]]
    assert [(x["a"], y) for x, y in read(as_csv([["a", "y"], *rows]))] == [
        *[("é", "1")] * 2,
        *[("a  b", "1"), ("a  b", "1.10"), ("x", "1.1")],
    ]


def test_many_classes_with_names_of_two_words_are_a_target(read):
    rows = read("width,species\n" + "".join(f"{n}.5,Acer kind{n % 60}\n" for n in range(240)))
    assert [y for _, y in rows[:2]] == ["Acer kind0", "Acer kind1"]
