"""Any input gives examples or a clear error, and the same ones by columns as by rows."""

import datetime
import decimal
import io
import json
import unittest.mock
import warnings

import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from lpc_stream.files.errors import BadRow, FileError
from lpc_stream.files.options import Options
from lpc_stream.files.source import Source
from tests.support import samples

SEEDS = {
    "csv": samples.as_csv([samples.HEADER, *samples.ROWS[:12]]).encode(),
    "semicolons": samples.as_csv(samples.ROWS[:12], ";").replace(".", ",").encode(),
    "libsvm": "".join(samples.LIBSVM.splitlines(True)[:12]).encode(),
    "jsonl": samples.as_jsonl(samples.RECORDS[:8]).encode(),
    "json array": json.dumps(samples.RECORDS[:8], indent=1).encode(),
    "vw": "".join(samples.VW.splitlines(True)[:12]).replace(" |", " 2 'n|").encode(),
    "fasttext": "".join(samples.FASTTEXT.splitlines(True)[:12]).encode(),
    "lists": b"n,note,tags\n" + b'1,"a ""b"", c","[\'a\', \'b\']"\n2,d,[]\n' * 5,
    "quotes": b"n,note,y\n" + b'1,"a ""b"", c",x\n2,"""d""","z"\n' * 5,
    "tabs": b"n\tnote\ty\n" + b'1\t"a" b\tx\n2\td"\tz\n' * 5,
    "multi-hot": b'{"v": [0.5, 1], "labels": [1, 0, 0]}\n' * 5,
    "amounts": b"a;b;c;y\n"
    + "1.234,5 €;(2,5%);15.08.2024 1:05 pm;x\n7 €;3%;1.9.2024;z\n".encode() * 4,
    "headers": b"a,b,,y\nage,u,v,Why?\n" + b"1,u,,x\n2,,v,z\n" * 20,
    "repeated": b"n,t,t,v,v\n" + b"1,a,b,1,2\n2,b,,3,4\n" * 5,
    "object of tags": b'{"n": 1, "cats": {"a": 1, "b": 0}}\n' * 5,
    "lists of objects": b'{"a": [{"b": [{"c": "x"}]}], "n": 1}\n' * 5,
    "brackets": b"n,tags\n" + b"1,<a><b>\n2,<b>\n3,[a][c]\n4,\n" * 4,
    "clocks and codes": b"at,code,y\n" + b"09:40,123,x\n9:05 pm,C53,\n23:00:01,inf,z\n" * 4,
    "weights": b"1:0.5 1:2 3:1\n0:2 2:1\n1 cost:3 1:1\n" * 4,
    "prefix": b"class__a one two\nclass__b three\n" * 5,
    "name or object": b'{"n": 1, "y": "a"}\n{"n": 2, "y": {"of": ["a", "b"]}}\n' * 4,
    "dates": b"@relation r\n@attribute t date \"d MMM yy 'at' H:mm\"\n@attribute y {p,q}\n@data\n"
    + b"'3 May 24 at 9:40',p\n" * 3,
    "duels": b"a,b,result,a_goals,b_goals,a_won,b_won,tie\n"
    + "x,z,2-1,2,1,1,0,0\nz,x,½-½,0,0,0,0,1\nx,z,z,0,3,,1,\n".encode() * 3,
    "xlsx": samples.as_workbook({"a": [samples.HEADER, *samples.ROWS[:5]]}),
    "zip": samples.as_zip({"a": "a,y\n1,x\n2,z\n"}),
    "arff": "".join(samples.ARFF.splitlines(True)[:14]).encode(),
    "sparse arff": "".join(samples.SPARSE_ARFF.splitlines(True)[:14]).encode(),
    "parquet": samples.as_parquet(samples.RECORDS[:5]),
}
TOKENS = [
    *"\n\r\t ,;:'\"{}[]%#@?\\-+._0e",
    *("nan", "NAN", "-nan", "nan(1)", "TRUE", "|", "__label__", "...", "null"),
    *("$", "€", "(", ")", "/", "Aug", '""'),
    "inf",
    "NA",
    "1e999",
    "0x1",
    "qid:",
    "-1:",
    "é",
    "²",
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 2000),
        st.integers(0, 25),
        st.sampled_from(TOKENS).map(str.encode) | st.binary(max_size=2),
    ),
    min_size=1,
    max_size=3,
)


def outcome(content, by_columns, pair=()):
    """Each row's line with its example or its fault, and whether any was read by columns."""
    rows, was_quick = [], False
    stdin = io.TextIOWrapper(io.BytesIO(content))
    with unittest.mock.patch("sys.stdin", stdin), warnings.catch_warnings(action="ignore"):
        try:
            with Source("-", Options(pair=pair)) as source:
                for block in source.blocks(by_columns=by_columns):
                    if isinstance(block, BadRow):
                        rows.append(str(block))
                        continue
                    was_quick |= not isinstance(block.X, list)
                    for line, x, y, *_ in block.examples():
                        x = getattr(x, "features", x)
                        known = {n: v for n, v in x.items() if v is not None and v == v}
                        rows.append((line, known, y, type(y)))
        except FileError as error:
            rows.append(str(error))
    return rows, was_quick


@pytest.mark.parametrize("seed", SEEDS)
@settings(max_examples=120)
@given(EDITS)
def test_a_damaged_file_gives_examples_or_clear_errors(seed, edits):
    content = SEEDS[seed]
    for place, length, inserted in edits:
        place %= len(content) + 1
        content = content[:place] + inserted + content[place + length * (length % 2) :]
    pair = (0, 1) if seed == "duels" else ()
    rows, _ = outcome(content, False, pair)
    assert outcome(content, True, pair)[0] == rows
    for message in (row for row in rows if isinstance(row, str)):
        assert message.startswith("standard input")
        assert "\n" not in message


@pytest.mark.parametrize("seed", ["csv", "semicolons", "quotes", "tabs", "libsvm", "parquet"])
def test_plain_files_are_read_by_columns(seed):
    assert outcome(SEEDS[seed], by_columns=True) == (outcome(SEEDS[seed], False)[0], True)


@pytest.mark.parametrize(
    "content",
    [
        b"a,b,y\n1,NA,x\n,2,z\n",
        samples.as_parquet([{"a": 1, "b": None, "y": "x"}, {"a": None, "b": 2.0, "y": "z"}]),
    ],
    ids=["csv", "parquet"],
)
def test_unknown_values_are_read_by_columns_too(content):
    rows, was_quick = outcome(content, by_columns=True)
    assert ([row[1:3] for row in rows], was_quick) == ([({"a": 1}, "x"), ({"b": 2}, "z")], True)


@pytest.mark.parametrize(
    "content",
    [
        b'note,colour,n,y\n"where, pray, is it",red,1,x\nit is not here, NA ,,z\n',
        samples.as_parquet(
            [
                {"note": "where, pray, is it", "colour": "red", "n": 1, "y": "x"},
                {"note": "it is not here", "colour": None, "n": None, "y": "z"},
            ]
        ),
    ],
    ids=["csv", "parquet"],
)
def test_categories_and_text_are_read_by_columns_too(content):
    rows, was_quick = outcome(content, by_columns=True)
    first = {"note": "where, pray, is it", "colour": "red", "n": 1}
    assert [row[1:3] for row in rows] == [(first, "x"), ({"note": "it is not here"}, "z")]
    assert was_quick


_SMALL = st.integers(0, 100)
_MOMENTS = st.datetimes(datetime.datetime(1990, 1, 1), datetime.datetime(2030, 1, 1))
_WORDS = st.sampled_from(["a", " a", "NA", "", "1", "1.0", "é"])
ARROW_TYPES = [
    *((pyarrow.type_for_alias(f"{u}int{n}"), _SMALL) for u in ("", "u") for n in (8, 16, 32, 64)),
    *((kind, st.floats(width=32)) for kind in (pyarrow.float32(), pyarrow.float64())),
    *((kind, _WORDS) for kind in (pyarrow.string(), pyarrow.large_string())),
    *((pyarrow.timestamp(unit, "UTC"), _MOMENTS) for unit in ("ms", "ns")),
    (pyarrow.uint64(), st.integers(2**63, 2**64 - 1)),
    (pyarrow.bool_(), st.booleans()),
    (pyarrow.date32(), st.dates()),
    (pyarrow.decimal128(5, 2), _SMALL.map(decimal.Decimal)),
    (pyarrow.binary(), st.binary(max_size=1)),
    (pyarrow.list_(pyarrow.int8()), st.lists(st.integers(0, 3), max_size=2)),
    (pyarrow.null(), st.none()),
]


@st.composite
def arrow_columns(draw):
    kind, values = draw(st.sampled_from(ARROW_TYPES))
    column = pyarrow.array(draw(st.lists(values | st.none(), min_size=3, max_size=3)), kind)
    if pyarrow.types.is_string(kind) and draw(st.booleans()):
        index = draw(st.sampled_from(ARROW_TYPES[:8]))[0]
        return column.dictionary_encode().cast(pyarrow.dictionary(index, kind))
    return column


@settings(max_examples=300)
@given(arrow_columns(), arrow_columns())
def test_every_arrow_type_reads_alike_by_columns_and_by_rows(feature, label):
    table = pyarrow.table({"n": [1, 2, 3], "a": feature, "label": label})
    parquet.write_table(table, buffer := io.BytesIO())
    by_rows, by_columns = (outcome(buffer.getvalue(), each)[0] for each in (False, True))
    assert by_rows == by_columns
