import bz2
import copy
import datetime
import gzip
import io
import json
import lzma
import math
import os
import tracemalloc

import pytest
from river import evaluate, linear_model, metrics, multioutput, preprocessing, tree

from lpc_stream import Features, PairwiseMultiLabelClassifier, files
from lpc_stream.files.io import streams, text
from lpc_stream.files.options import Options
from lpc_stream.files.source import Source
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
    as_zip,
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
RESAVED = {
    "bom": lambda content: content.encode("utf-8-sig"),
    "utf-16": lambda content: content.encode("utf-16"),
    "utf-16 without a mark": lambda content: content.encode("utf-16-be"),
    "little utf-16 without a mark": lambda content: content.encode("utf-16-le"),
    "utf-32 without a mark": lambda content: content.encode("utf-32-le"),
    "crlf": lambda content: content.replace("\n", "\r\n"),
    "cr": lambda content: content.replace("\n", "\r"),
    "no last newline": lambda content: content.removesuffix("\n"),
    "blank lines": lambda content: "\n" + content.replace("\n", "\n\n"),
    "gzip": lambda content: gzip.compress(content.encode()),
    "bz2": lambda content: bz2.compress(content.encode()),
    "xz": lambda content: lzma.compress(content.encode()),
    "zstd": lambda content: streams.zstd.compress(content.encode()),
    "zip": lambda content: as_zip({"in/": "", "in/data": content, "__MACOSX/._data": "x"}),
}


@pytest.mark.parametrize("kind", SAVED_AS)
def test_every_form_of_a_table_gives_the_same_examples(read, kind):
    assert values(read(SAVED_AS[kind])) == values(zip(XS, YS, strict=True))


@pytest.mark.parametrize(
    "content", [CSV, JSONL, LIBSVM, ARFF, VW, FASTTEXT, SAVED_AS["indented json array"]], ids=len
)
@pytest.mark.parametrize("way", RESAVED)
def test_encodings_line_endings_and_compression_change_nothing(read, content, way):
    assert read(RESAVED[way](content)) == read(content)


@pytest.mark.parametrize(
    "content", [CSV.encode(), gzip.compress(ARFF.encode()), PARQUET, as_zip({"a": CSV})], ids=len
)
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert list(files.read("-")) == list(zip(XS, YS, strict=True))


@pytest.mark.parametrize("size", [1, 7, 100])
def test_where_the_chunks_end_changes_nothing(read, monkeypatch, size):
    content = "note,y\r\n" + '"é ""a"",\r\nb c",x\r\n' * 9
    monkeypatch.setattr(streams, "CHUNK_BYTES", size)
    assert read(content) == [({"note": 'é "a",\nb c'}, "x")] * 9
    assert (
        read(json.dumps([{"note": "é]}, {", "y": 12}] * 9, indent=1))
        == [({"note": "é]}, {"}, 12)] * 9
    )


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Le café coûte très cher à Genève"),
        ("cp1252", "3,50 € each"),
        ("cp1251", "Привет, как ваши дела сегодня"),
    ],
)
def test_an_older_encoding_is_read_with_a_warning(read, encoding, words):
    with pytest.warns(UserWarning, match="is not UTF-8, and is read as .*; pass encoding="):
        assert read(f"a;y\n1;{words}\n2;b\n".encode(encoding))[0][1] == words


def test_a_late_byte_of_another_encoding_gives_its_line(read, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 1024)
    content = f"{CSV}1,2,3,café €\n".encode("cp1252")
    with pytest.raises(files.FileError, match=r"line 122: .* pass encoding="):
        read(content)
    assert read(content, encoding="cp1252")[-1][1] == "café €"


def test_a_pipe_that_falls_silent_gives_what_has_come(monkeypatch):
    monkeypatch.setattr(text, "_PATIENCE", 0.05)
    taking, giving = os.pipe()
    with open(taking) as stdin, open(giving, "wb", buffering=0) as pipe:
        monkeypatch.setattr("sys.stdin", stdin)
        pipe.write(b"a,y\n1,p\n2,q\n")
        examples = files.read("-")
        assert [next(examples), next(examples)] == [({"a": 1}, "p"), ({"a": 2}, "q")]
        pipe.write(b"3,p\n")
        pipe.close()
        assert list(examples) == [({"a": 3}, "p")]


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


@pytest.mark.parametrize("label", ["BA+MBA", "~{ab~}", "+AGE-"])
def test_ascii_is_read_as_it_is(read, label):
    assert read("a,y\n" + f"1,{label}\n2,BA\n" * 9)[0][1] == label


def test_a_mark_is_dropped_if_the_encoding_is_given(read):
    assert read(CSV.encode("utf-8-sig"), encoding="utf8") == read(CSV)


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


@pytest.mark.parametrize("first_line", ["", "3 9 4\n"])
def test_multilabel_libsvm(read, first_line):
    assert read(f"{first_line}1,3 0:1 8:2\n 2:1\n3 qid:7\t4:1 # a comment\n") == [
        ({0: 1.0, 8: 2.0}, {1: True, 3: True}),
        ({2: 1.0}, {1: False, 3: False}),
        ({4: 1.0}, {1: False, 3: True}),
    ]


def test_nested_json_and_parquets_own_types(read):
    assert read('{"a": {"b": 1}, "y": 2}\n{"a.b": true, "y": 3}\n') == [
        ({"a.b": 1.0}, 2),
        ({"a.b": 1.0}, 3),
    ]
    day = datetime.date(2020, 1, 2)
    assert read(as_parquet([{"d": day, "n": None, "y": 7}])) == [
        ({"d": "2020-01-02", "n": None}, 7)
    ]


TAGGED = """@relation 'tagged{}'
@attribute 'Jay\\'s, %' {{0,1}}
@attribute "two words" {{0,1}} % a comment
@attribute place {{10, 2, 'x y'}}
@attribute last {{0,1}}
@data
1,?,'x y',0
{{1 1, 3 1}}
"""


def test_arff_with_mekas_count(read):
    assert read(TAGGED.format(": -C 2")) == [
        ({"place": "x y", "last": 0.0}, {"Jay's, %": True, "two words": None}),
        ({"place": "10", "last": 1.0}, {"Jay's, %": False, "two words": True}),
    ]
    assert read(TAGGED.format(": -C -1"))[1][1] == {"last": True}


def test_mulans_xml_is_found_and_overrules_a_stale_count(write):
    xml = '<labels xmlns="urn:x"><label name="last"><label name="two words"/></label></labels>'
    write(gzip.compress(xml.encode()), "birds.xml.gz")
    [_, (_, y)] = files.read(write(TAGGED.format(": -C 1"), "birds-train.arff"))
    assert y == {"two words": True, "last": True}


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


def test_memory_does_not_grow_with_the_file(write, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 1 << 14)

    def peak(copies):
        path = write(gzip.compress((CSV + as_csv(ROWS) * copies).encode()))
        tracemalloc.start()
        assert sum(1 for _ in files.read(path)) == 120 * (copies + 1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(150) < 1.3 * peak(15)


def test_fasttexts_labels_may_stand_anywhere(read):
    assert read("__label__a NA\nso, b __label__b\n") == [
        ({"text": "NA"}, "a"),
        ({"text": "so, b"}, "b"),
    ]
    assert read("__label__a\tx __label__b y\nz\n__label__b z\n")[:2] == [
        ({"text": "x y"}, {"a": True, "b": True}),
        ({"text": "z"}, {"a": False, "b": False}),
    ]


@pytest.mark.parametrize("prefix", ["class__", "__tag__", "label_", "topic:"])
@pytest.mark.parametrize("more", ["", " too"])
def test_fasttexts_labels_may_have_another_prefix(read, prefix, more):
    content = f"__label__cat it purrs{more}\n__label__cow it moos\n \n" * 3
    assert read(content.replace("__label__", prefix)) == read(content)


def test_a_no_break_space_is_part_of_fasttexts_label(read):
    assert read("__label__New\u00a0York a city\n") == [({"text": "a city"}, "New\u00a0York")]


@pytest.mark.parametrize("form", ["{} cost:{}", "{}:{}"])
@pytest.mark.parametrize(("labels", "first"), [((0, 1), 1), ((-1, 1), 7), ((0, 1), 7)])
def test_libsvms_rows_may_have_weights(write, form, labels, first):
    rows = [(labels[n % 2], 0.5 + n % 3) for n in range(12)]
    path = write("".join(f"{form.format(*row)} {first}:2 9:1\n" for row in rows))
    with Source(path, Options()) as source:
        examples = [e[1:4] for block in source.blocks(by_columns=True) for e in block.examples()]
    assert examples == [({first: 2, 9: 1}, y, w) for y, w in rows]


@pytest.mark.parametrize("between", [", __label__", ",__label__", "; __label__", ","])
def test_fasttexts_labels_may_be_parted_by_commas(read, between):
    content = f"__label__a{between}b both of them\n__label__a the one\n__label__b the other\n"
    assert [y for _, y in read(content)] == [
        {"a": True, "b": True},
        {"a": True, "b": False},
        {"a": False, "b": True},
    ]


@pytest.mark.parametrize(
    "relation", ["-weka.filters.Add -C 1", "-weka.filters.Cut-Wfunctions.SMO: -C 1.0", " -C 2"]
)
def test_only_what_follows_a_colon_is_mekas(read, relation):
    header = (
        f"@relation 'r{relation}'\n@attribute a real\n@attribute b real\n@attribute y {{p,q}}\n"
    )
    assert read(f"{header}@data\n1,2,p\n") == [({"a": 1, "b": 2}, "p")]


@pytest.mark.parametrize("before", [0, 1100])
@pytest.mark.parametrize("texts", [['"so', "and", 'on"'], ['"never closed', "b"], ['"a" b', '"c']])
def test_a_stray_quote_swallows_no_rows_of_a_tsv(read, texts, before):
    texts = ["plain"] * before + texts + ["last"]
    rows = [[text, "pq"[n % 2]] for n, text in enumerate(texts)]
    assert [x["a"] for x, _ in read(as_csv([["a", "y"], *rows], "\t"))] == texts


def test_a_quoted_cell_of_a_tsv_may_have_several_lines(read):
    assert read('y\ta\np\t"one\ntwo"\nq\tthree\n', target="y")[0] == ({"a": "one\ntwo"}, "p")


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


@pytest.mark.parametrize("tags", [["0,4,27", "4", "27", "0"], ["a,b,c", "a", "b,c"]])
def test_a_first_row_that_is_like_the_others_is_no_header(read, tags):
    rows = [[f"please see to it {n}", tags[n % len(tags)] if n else tags[0]] for n in range(12)]
    rows = [rows[0], *(row for row in rows if row[1] != tags[0])]
    assert len(read(as_csv(rows, "\t"), target=1, tag_separator=",")) == len(rows)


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
