import pytest

from tests.support.samples import (
    as_csv,
)


@pytest.mark.parametrize("before", [0, 1100])
@pytest.mark.parametrize("texts", [['"so', "and", 'on"'], ['"never closed', "b"], ['"a" b', '"c']])
def test_a_stray_quote_swallows_no_rows_of_a_tsv(read, texts, before):
    texts = ["plain"] * before + texts + ["last"]
    rows = [[text, "pq"[n % 2]] for n, text in enumerate(texts)]
    assert [x["a"] for x, _ in read(as_csv([["a", "y"], *rows], "\t"))] == texts


def test_a_quoted_cell_of_a_tsv_may_have_several_lines(read):
    assert read('y\ta\np\t"one\ntwo"\nq\tthree\n', target="y")[0] == ({"a": "one\ntwo"}, "p")


@pytest.mark.parametrize("tags", [["0,4,27", "4", "27", "0"], ["a,b,c", "a", "b,c"]])
def test_a_first_row_that_is_like_the_others_is_no_header(read, tags):
    rows = [[f"please see to it {n}", tags[n % len(tags)] if n else tags[0]] for n in range(12)]
    rows = [rows[0], *(row for row in rows if row[1] != tags[0])]
    assert len(read(as_csv(rows, "\t"), target=1, tag_separator=",")) == len(rows)
