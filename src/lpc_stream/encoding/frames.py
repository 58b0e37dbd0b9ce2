"""The user's frames, as columns of NumPy's. Those of Polars and pyarrow come through narwhals.

pandas has its own few lines, as narwhals takes longer for each column than learning a small batch.
"""

from __future__ import annotations

import collections
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array

NUMERIC_KINDS = "biuf"
_FRAMES = [
    *(("pandas", "DataFrame"), ("polars", "DataFrame")),
    *(("pyarrow", "Table"), ("pyarrow", "RecordBatch")),
]


def is_instance(value: Any, module: str, class_name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], class_name))


class Coded(NamedTuple):
    """A column as its distinct values, and each row's index into them."""

    distinct: Array
    indices: Array


class Frame(NamedTuple):
    rows: int
    columns: Mapping[Any, Array | Coded]

    def examples(self) -> list[dict[Any, Any]]:
        arrays = (
            c.distinct[c.indices] if isinstance(c, Coded) else c for c in self.columns.values()
        )
        cells = zip(*(values.tolist() for values in arrays), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in cells]


def is_frame(value: Any) -> bool:
    return any(is_instance(value, *each) for each in _FRAMES)


def column_names(frame: Any) -> list[Any]:
    names = list(frame.schema.names if is_arrow(frame) else frame.columns)
    for name, count in collections.Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"feature {name!r} names more than one column of X; rename the others")
    return names


def is_arrow(frame: Any) -> bool:
    return type(frame).__module__.startswith("pyarrow")


def read_frame(frame: Any) -> Frame:
    names = column_names(frame)
    if is_instance(frame, "pandas", "DataFrame"):
        columns = [_pandas_column(column) for _, column in frame.items()]
    else:
        import narwhals

        native = sys.modules["pyarrow"].table(frame) if is_arrow(frame) else frame
        columns = list(map(_column, narwhals.from_native(native, eager_only=True).iter_columns()))
    return Frame(len(frame), dict(zip(names, columns, strict=True)))


def _pandas_column(column: Any) -> Array | Coded:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in NUMERIC_KINDS:
        return column.to_numpy()
    if any(is_instance(column.dtype, "pandas", n) for n in ("CategoricalDtype", "StringDtype")):
        # An unknown value has index −1.
        indices, distinct = column.factorize()
        return Coded(np.fromiter([*distinct.tolist(), None], object), indices)
    return column.to_numpy(dtype=object)


def _column(column: Any) -> Array:
    if column.dtype.is_float() or (column.dtype.is_integer() and not column.null_count()):
        return column.to_numpy()
    return np.fromiter(column.to_list(), object, len(column))
