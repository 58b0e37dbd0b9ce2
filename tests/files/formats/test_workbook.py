import datetime
import io

import openpyxl
import pytest

from lpc_stream import files
from lpc_stream.files.io import streams
from tests.support.samples import as_workbook

ROWS = [
    ["size", "born", "note", "is new", "kind"],
    [1.5, datetime.date(1990, 4, 3), 'two\nlines, "quoted"', True, 7],
    [None, datetime.date(2001, 12, 1), "é", False, 8],
]
CSV = 'size,born,note,is new,kind\n1.5,1990-04-03,"two\nlines, ""quoted""",True,7\n'
CSV += ",2001-12-01,é,False,8\n"


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_the_sheet_that_holds_a_table_reads_as_its_csv(read, kind):
    placed = [[], [None, "A title"], [], *([None, *row] for row in ROWS)]
    for rows in (ROWS, placed):
        assert read(as_workbook({"About": [["Read me"]], "Data": rows}, kind)) == read(CSV)


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_a_workbook_may_come_through_a_pipe(read, monkeypatch, kind):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(as_workbook({"a": ROWS}, kind))))
    assert list(files.read("-", raw=True)) == read(CSV)


def test_one_of_several_tables_must_be_chosen(read):
    book = as_workbook({"Old": [["a", "y"], [1, "p"]], "New": ROWS})
    assert read(book, sheet="new") == read(CSV)
    for content, sheet, message in [
        (book, None, "'Old', 'New' each hold a table; choose one with sheet="),
        (book, "Other", "no sheet 'Other' for sheet=; found 'Old', 'New'"),
        (CSV, "New", "sheet= is for a workbook"),
    ]:
        with pytest.raises(files.FileError, match=message):
            read(content, sheet=sheet)


def test_a_fault_has_the_number_of_its_row(read):
    with pytest.raises(files.FileError, match="line 5: column 'born' holds times"):
        read(as_workbook({"a": [[], *ROWS, [2.5, "soon", *ROWS[1][2:]]]}))


def test_a_workbook_over_the_limit_is_refused(read, monkeypatch):
    book = as_workbook({"a": ROWS * 200})
    monkeypatch.setattr(streams, "LARGEST_WORKBOOK", 2 * len(book))
    with pytest.raises(files.FileError, match="unpacks to more than the limit"):
        read(book)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\u2028"])
def test_cells_are_handed_over_as_they_are(read, ending):
    name, note = f"a{ending}b", f'"one,{ending}two'
    book = as_workbook({"a": [[name, "n", "y"], [note, 0.1 + 0.7, 1], ["", 0, 0]]}, "xls")
    assert read(book) == [({name: note, "n": 0.1 + 0.7}, "1"), ({name: None, "n": 0}, "0")]


def test_a_merged_cell_has_its_value_in_its_first_row_and_an_error_has_none(read):
    book = openpyxl.Workbook()
    for row in (["n", "team", "y"], [1, "red", "p"], ["#DIV/0!", None, "q"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(buffer := io.BytesIO())
    assert read(buffer.getvalue()) == read("n,team,y\n1,red,p\n#DIV/0!,,q\n")
