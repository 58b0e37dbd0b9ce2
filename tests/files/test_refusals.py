import gzip
import io
import json

import pytest

from lpc_stream import files
from lpc_stream.files import table
from lpc_stream.files.io import streams, text
from tests.support.samples import (
    ARFF,
    CSV,
    HEADER,
    JSONL,
    LIBSVM,
    PARQUET,
    RECORDS,
    ROWS,
    VW,
    as_csv,
    as_zip,
)

MEASURED = as_csv(row[:3] for row in [HEADER, *ROWS])
FAULTS = [
    ("", {}, "no examples"),
    ("a,b\n", {}, "no examples"),
    ("just\nwords\n", {}, "one column only"),
    (CSV + "1,2\n", {}, "line 122: found 2 values, but the header has 4"),
    (CSV + "1,two,3,x\n", {}, "line 122: column 'c1' holds numbers, but here has 'two'"),
    (CSV + '1,2,3,"open\n1,2,3,x\n', {}, "line 122: a quote opens here"),
    (CSV.encode() + b"1,2,3,\xe9\n", {"encoding": "utf-8"}, "line 122: .* pass encoding="),
    (CSV, {"target": "label"}, "no column 'label' for target=; found 'c0', 'c1', 'c2', 'kind'"),
    (CSV, {"text": "c0", "ignore": "c0"}, "another flag gives it as text"),
    (ARFF.replace("c1 numeric", "c0 numeric"), {}, "2 columns are named 'c0'"),
    ("a;y\n1.234;x\n7;z\n", {}, "'1.234' may have decimals or thousands; pass decimal="),
    (as_csv([["2019", "2020", "2021", "kind"], *ROWS]), {}, "line 1: .* pass header="),
    (MEASURED, {}, "'c2', holds measurements, not classes; name the target"),
    ("n,a\n1,2\n", {"tags": "a"}, "line 2: column 'a' is a tag, but has '2'"),
    (LIBSVM + "1 2:x\n", {}, "line 121: '2:x' is not of the form"),
    (LIBSVM + "1 2:1 2:3\n", {}, "line 121: feature 2 appears twice"),
    (LIBSVM * 9 + "1,2 2:1\n", {}, "line 1081: .* for tags, pass tag_separator=','"),
    (JSONL + "{]\n", {}, "line 121: this is not JSON"),
    (JSONL + '{"c0": [1], "kind": 1}\n', {}, "line 121: column 'c0' holds a list"),
    ("1 qid:1 1:2\ninf qid:1 1:3\n", {}, "line 2: column 'label' is infinite"),
    (JSONL + "[" * 100_000, {}, "line 121: the JSON is nested too deeply"),
    ("// a note\n" + JSONL, {}, "line 1: this is not JSON"),
    ('{\n "a": 1\n}\n', {}, "line 1: .* a whole object on each line"),
    (ARFF + "1,2,3,other\n", {}, "line 129: 'other' is not a declared value of 'kind'"),
    (ARFF + "{9 1}\n", {}, "line 129: '9 1' is not an attribute's number"),
    (ARFF + "1,2,3,class1,{5}\n", {}, "line 129: the row has a weight"),
    (ARFF.replace("c1 numeric", "c1 relational"), {}, "line 5: .* type 'relational'"),
    ("@relation r\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n0,1\n", {}, "may be tags"),
    (PARQUET[:-20], {}, "the Parquet data cannot be read"),
    (gzip.compress(CSV.encode())[:-20], {}, "damaged or cut short"),
    (b"PK\x03\x04" + bytes(30), {}, "damaged or cut short"),
    (streams.zstd.compress(CSV.encode())[:-20], {}, "damaged or cut short"),
    (as_zip({"a": CSV, "b": CSV}), {}, "this zip has 2 files"),
    (as_zip({"[Content_Types].xml": "", "xl/a": ""}), {}, "a workbook"),
    ('<?xml version="1.0"?>\n<row>1,2</row>\n<row>3,4</row>\n', {}, "looks like XML"),
    ("INSERT INTO t VALUES (1,'a');\n" * 3, {}, "looks like SQL"),
    ("| a | y |\n|---|---|\n| 1 | x |\n", {}, "looks like a Markdown table"),
    ('[1, 2, "a"]\n[3, 4, "b"]\n', {}, "looks like a list or a dict on each line"),
    ("{'a': 1, 'y': 'p'}\n" * 3, {}, "looks like a list or a dict on each line"),
    ("".join(f"and{', so on' * (n % 4)}\n" for n in range(40)), {}, "in no format"),
    ("a~y\n1~x\n", {}, "one column only; pass delimiter='~'"),
    ('{"a": {"0": 1, "1": 2}, "y": {"0": "p", "1": "q"}}', {}, "orient='records'"),
    (json.dumps({"data": RECORDS}), {}, "holds a whole table"),
    (json.dumps(RECORDS)[:-9], {}, "object 120 of the array is not JSON"),
    (json.dumps(RECORDS) * 2, {}, "more after the end"),
    (VW + "1:0.5 2:1 | a\n", {}, "line 121: this has costs or actions"),
    (VW + "1 -2 | a\n", {}, "line 121: the weight -2.0 is negative"),
    (VW + "1 a b\n", {}, "line 121: there is no . before"),
    (LIBSVM + "1 cost:-2 1:3\n", {}, "line 121: the weight -2.0 is negative"),
    (CSV.encode() + b"\x01\x00\x02", {"encoding": "utf-8"}, "line 122: this is not text"),
]


@pytest.mark.parametrize(("content", "options", "message"), FAULTS, ids=[f[2] for f in FAULTS])
def test_a_fault_or_a_doubt_is_named_with_its_place(read, content, options, message):
    with pytest.raises(files.FileError, match=f"data.*{message}"):
        read(content, **options)


@pytest.mark.parametrize(
    ("start", "message"),
    [(b"", "line 1: the line is longer than the limit"), (b'[{"', "object 1 .* over the limit")],
)
def test_an_endless_line_is_refused_without_reading_it_all(monkeypatch, start, message):
    class Endless(io.RawIOBase):
        served = 0

        def readinto(self, buffer):
            buffer[:] = (b"" if self.served else start).ljust(len(buffer), b"a")
            self.served += len(buffer)
            return len(buffer)

    monkeypatch.setattr("sys.stdin", type("Input", (), {"buffer": (endless := Endless())}))
    with pytest.raises(files.FileError, match=message):
        next(files.read("-"))
    assert endless.served <= text.LONGEST_LINE + 2 * streams.CHUNK_BYTES


@pytest.mark.parametrize("content", [CSV, JSONL, LIBSVM, ARFF, PARQUET, VW], ids=len)
def test_too_many_columns_are_refused(read, monkeypatch, content):
    monkeypatch.setattr(table, "MOST_COLUMNS", 3)
    with pytest.raises(files.FileError, match="more columns than the limit of 3"):
        read(content)
