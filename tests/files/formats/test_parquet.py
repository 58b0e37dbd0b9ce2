import json
import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import pyarrow
import pytest
from pyarrow import parquet

from lpc_stream import files
from lpc_stream.files.options import Options
from lpc_stream.files.source import Source


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"


@pytest.mark.parametrize("index", ["uint8", "int16", "uint32", "int64"])
def test_dictionaries_with_every_type_of_index(path, index):
    labels = [f"c{n}" for n in range(200)]
    column = pyarrow.DictionaryArray.from_arrays(pyarrow.array(range(200), index), labels)
    parquet.write_table(pyarrow.table({"a": [1.5] * 200, "label": column}), path)
    with Source(path, Options()) as source:
        assert [block.y for block in source.blocks(by_columns=True)] == [labels]


def test_an_index_is_left_out_unless_it_is_named(path):
    frame = pd.DataFrame({"a": [1.5], "churn": ["no"]}, pd.Index(["north"], name="shop"))
    frame.to_parquet(path)
    assert list(files.read(path)) == [({"a": 1.5}, "no")]
    assert next(files.read(path, categorical="shop"))[0] == {"a": 1.5, "shop=north": 1}
    assert next(files.read(path, target="shop"))[1] == "north"


def test_a_column_that_is_not_needed_is_not_read(path):
    parquet.write_table(pyarrow.table({"blob": ["x" * 99], "a": [1], "y": [2]}), path)
    path.write_bytes((content := path.read_bytes())[:5] + bytes(40) + content[45:])
    assert list(files.read(path, ignore="blob")) == [({"a": 1}, 2)]
    with pytest.raises(files.FileError, match="cannot be read"):
        list(files.read(path))


def test_a_partitioned_folder(path):
    records = [{"a": {"b": n}, "day": n, "city": "São Paulo" if n else None} for n in range(12)]
    table = pyarrow.Table.from_pylist([each | {"y": "pq"[each["day"] % 2]} for each in records])
    parquet.write_to_dataset(table, path, ["city", "day"])
    (path / "_SUCCESS").touch()
    assert [x for x, _ in files.read(path, raw=True)] == [
        {"city": "São Paulo" if n else None, "day": n, "a.b": n} for n in (*range(1, 12), 0)
    ]


def test_nanoseconds_need_no_pandas(path):
    when = pd.to_datetime(["2020-01-02 03:04:05.000006007"])
    pd.DataFrame({"when": when, "y": ["p"]}).to_parquet(path)
    script = (
        "import json, sys; sys.modules['pandas'] = None; from lpc_stream import files;"
        "print(json.dumps(list(files.read(sys.argv[1], raw=True))))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, path])
    assert json.loads(output) == [[{"when": "2020-01-02T03:04:05.000006"}, "p"]]


def test_half_precision_numbers_are_read(tmp_path):
    table = pyarrow.table({"size": np.array([0.5, 2], np.float16), "y": ["a", "b"]})
    parquet.write_table(table, tmp_path / "data")
    assert list(files.read(tmp_path / "data")) == [({"size": 0.5}, "a"), ({"size": 2.0}, "b")]


def test_uuids_and_maps_are_what_a_dict_would_hold(path):
    ids, maps = [uuid.UUID(int=n) for n in range(3)], [{"unit": "a", "zone": "b"}, {}, None]
    columns = {"id": pyarrow.array([each.bytes for each in ids], pyarrow.uuid()), "y": [*"pqp"]}
    columns["more"] = pyarrow.array(maps, pyarrow.map_(pyarrow.string(), pyarrow.string()))
    parquet.write_table(pyarrow.table(columns), path)
    expected = zip(map(str, ids), maps, "pqp", strict=True)
    assert list(files.read(path, raw=True)) == [({"id": n, "more": m}, y) for n, m, y in expected]
    assert next(files.read(path))[0] == {f"id={ids[0]}": 1, "more.unit=a": 1, "more.zone=b": 1}


def test_a_folder_with_a_log_of_removed_files_is_refused(path):
    parquet.write_to_dataset(pyarrow.table({"a": [1], "y": [2]}), path)
    (path / "_delta_log").mkdir()
    with pytest.raises(files.FileError, match=r"_delta_log, so .* rows were removed"):
        next(files.read(path))
