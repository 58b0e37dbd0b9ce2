"""Any input gives examples or a clear error, and the same ones by columns as by rows."""

import io
import unittest.mock
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpc_stream.files.errors import BadRow, FileError
from lpc_stream.files.options import Options
from lpc_stream.files.source import Source
from tests.files import samples

SEEDS = {
    "csv": samples.as_csv([samples.HEADER, *samples.ROWS[:12]]).encode(),
    "semicolons": samples.as_csv(samples.ROWS[:12], ";").replace(".", ",").encode(),
    "libsvm": "".join(samples.LIBSVM.splitlines(True)[:12]).encode(),
    "jsonl": samples.as_jsonl(samples.RECORDS[:8]).encode(),
    "arff": "".join(samples.ARFF.splitlines(True)[:14]).encode(),
    "sparse arff": "".join(samples.SPARSE_ARFF.splitlines(True)[:14]).encode(),
    "parquet": samples.as_parquet(samples.RECORDS[:5]),
}
TOKENS = [
    *"\n\r\t ,;:'\"{}[]%#@?\\-+._0e",
    "nan",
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


def outcome(content, by_columns):
    """Each row's line with its example or its fault, and whether any was read by columns."""
    rows, was_quick = [], False
    stdin = io.TextIOWrapper(io.BytesIO(content))
    with unittest.mock.patch("sys.stdin", stdin), warnings.catch_warnings(action="ignore"):
        try:
            with Source("-", Options()) as source:
                for block in source.blocks(by_columns=by_columns):
                    if isinstance(block, BadRow):
                        rows.append(str(block))
                        continue
                    was_quick |= not isinstance(block.X, list)
                    for line, x, y in block.examples():
                        known = {n: v for n, v in x.items() if v is not None and v == v}
                        rows.append((line, known, y, type(y)))
        except FileError as error:
            rows.append(str(error))
    return rows, was_quick


@pytest.mark.parametrize("seed", SEEDS)
@settings(max_examples=400)
@given(EDITS)
def test_a_damaged_file_gives_examples_or_clear_errors(seed, edits):
    content = SEEDS[seed]
    for place, length, inserted in edits:
        place %= len(content) + 1
        content = content[:place] + inserted + content[place + length * (length % 2) :]
    rows, _ = outcome(content, by_columns=False)
    assert outcome(content, by_columns=True)[0] == rows
    for message in (row for row in rows if isinstance(row, str)):
        assert message.startswith("standard input")
        assert "\n" not in message


@pytest.mark.parametrize("seed", ["csv", "semicolons", "libsvm", "parquet"])
def test_plain_numbers_are_read_by_columns(seed):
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
