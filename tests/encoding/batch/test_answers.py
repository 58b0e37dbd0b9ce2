import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from lpc_stream.encoding.batch.answers import table_like


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("dtype", [float, bool, np.int32])
@pytest.mark.parametrize("shape", [(3, 2), (1, 40), (3, 40), (0, 40), (3, 0)], ids=str)
def test_a_frame_of_answers_is_that_of_its_columns(frame, dtype, shape):
    values = np.random.default_rng(0).integers(3, size=shape).astype(dtype)
    names = ["*", "^a.*$", *map(str, range(40))][: shape[1]]
    found = table_like(frame({"x": [1.0]}), values, names)
    expected = frame(dict(zip(names, values.T, strict=True)))
    assert found.schema == expected.schema
    assert found.equals(expected)
