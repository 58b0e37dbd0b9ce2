"""How a file's bytes come must not matter: encodings, compression, pipes and chunks."""

import bz2
import gzip
import io
import json
import lzma
import os
import tracemalloc

import pytest

from lpc_stream import files
from lpc_stream.files.io import streams, text
from tests.support.samples import (
    ARFF,
    CSV,
    FASTTEXT,
    JSONL,
    LIBSVM,
    PARQUET,
    RECORDS,
    ROWS,
    VW,
    XS,
    YS,
    as_csv,
    as_zip,
)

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


@pytest.mark.parametrize(
    "content", [CSV, JSONL, LIBSVM, ARFF, VW, FASTTEXT, json.dumps(RECORDS, indent=2)], ids=len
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


@pytest.mark.parametrize("label", ["BA+MBA", "~{ab~}", "+AGE-"])
def test_ascii_is_read_as_it_is(read, label):
    assert read("a,y\n" + f"1,{label}\n2,BA\n" * 9)[0][1] == label


def test_a_mark_is_dropped_if_the_encoding_is_given(read):
    assert read(CSV.encode("utf-8-sig"), encoding="utf8") == read(CSV)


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
