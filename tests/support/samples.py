"""One small table, written in every format."""

import io
import itertools
import json
import zipfile

import pyarrow
from pyarrow import parquet

from tests.support import table

_XS, _YS = table(rows=120, features=3)
NAMES = ["c0", "c1", "c2"]
XS = [dict(zip(NAMES, x.values(), strict=True)) for x in _XS]
YS = [f"class{y}" for y in _YS]
HEADER = [*NAMES, "kind"]
ROWS = [[*map(str, x.values()), y] for x, y in zip(XS, YS, strict=True)]
RECORDS = [{**x, "kind": y} for x, y in zip(XS, YS, strict=True)]


def as_csv(rows, delimiter=",", ending="\n"):
    return "".join(delimiter.join(row) + ending for row in rows)


def as_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_parquet(records, **settings):
    buffer = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(records), buffer, **settings)
    return buffer.getvalue()


def as_zip(contents):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return buffer.getvalue()


CSV = as_csv([HEADER, *ROWS])
JSONL = as_jsonl(RECORDS)
PARQUET = as_parquet(RECORDS, row_group_size=50)
LIBSVM = "".join(
    f"{y} " + " ".join(f"{n}:{v}" for n, v in enumerate(x.values(), 1) if v) + "\n"
    for x, y in zip(XS, _YS, strict=True)
)
VW = "".join(
    f"{y + 1} |f " + " ".join(f"{name}:{value}" for name, value in x.items()) + "\n"
    for x, y in zip(XS, _YS, strict=True)
)
FASTTEXT = "".join(f"__label__{y} it is w{n % 7}, or {y}\n" for n, y in enumerate(YS))
ARFF_HEADER = (
    "% a comment\n@RELATION sample\n\n"
    + "".join(f"@attribute {name} numeric\n" for name in NAMES)
    + f"@attribute kind {{{', '.join(sorted(set(YS)))}}}\n@data\n"
)
ARFF = ARFF_HEADER + as_csv(ROWS)
SPARSE_ARFF = ARFF_HEADER + "".join(
    "{" + ",".join(f"{n} {v}" for n, v in enumerate(row) if v not in ("0.0", "class0")) + "}\n"
    for row in ROWS
)


def as_workbook(sheets, kind="xlsx"):
    """From each sheet's rows, by its name."""
    buffer = io.BytesIO()
    if kind == "xls":
        import xlwt

        book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="YYYY-MM-DD")
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    sheet.write(row, column, cell, *[dated] * hasattr(cell, "year"))
        book.save(buffer)
    else:
        import pandas

        with pandas.ExcelWriter(buffer, engine={"xlsx": "openpyxl", "ods": "odf"}[kind]) as book:
            for name, rows in sheets.items():
                frame = pandas.DataFrame(itertools.zip_longest(*rows), dtype=object).T
                frame.to_excel(book, sheet_name=name, header=False, index=False)
    return buffer.getvalue()
