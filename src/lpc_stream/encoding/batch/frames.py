"""The user's frames, as columns of NumPy's. Those of Polars and pyarrow come through narwhals.

pandas has its own few lines, as narwhals takes longer for each column than learning a small batch.
"""

from __future__ import annotations

import collections
import functools
import itertools
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array

NUMERIC_KINDS = "biuf"
# Up to so many rows, it is quicker to have every cell as a Python object than to take columns.
_SHORT = 128
# How pandas and Dask name an index when they store it.
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")
_FRAMES = {
    "pandas": ["DataFrame"],
    "polars": ["DataFrame"],
    "pyarrow": ["Table", "RecordBatch"],
    "narwhals": ["DataFrame"],
}


def is_instance(value: Any, module: str, class_name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], class_name))


class Coded(NamedTuple):
    """A column as its distinct values, and each row's index into them."""

    distinct: Array
    indices: Array


class Categorical(Coded):
    """A column whose dtype says that its values are categories."""

    __slots__ = ()


class Frame(NamedTuple):
    rows: int
    columns: Mapping[Any, Array | Coded]
    # Whether its columns are in the user's order.
    is_ordered: bool = False

    def examples(self) -> list[dict[Any, Any]]:
        arrays = (
            c.distinct[c.indices] if isinstance(c, Coded) else c for c in self.columns.values()
        )
        cells = zip(*(values.tolist() for values in arrays), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in cells]


def is_series(value: Any) -> bool:
    return is_instance(value, "pandas", "Series")


def has_named_index(value: Any) -> bool:
    """Whether it is a pandas Series such as a frame's row, and not one such as a column."""
    return is_series(value) and value.index.dtype.kind not in "iu"


def _find_library(cls: Any) -> str:
    """Empty unless it is a class of frames."""
    loaded = ((name, sys.modules[name]) for name in _FRAMES if name in sys.modules)
    return next(
        (n for n, m in loaded if issubclass(cls, tuple(getattr(m, c) for c in _FRAMES[n]))), ""
    )


_library_of: Callable[[Any], str] = functools.lru_cache(_find_library)


def unwrapped(value: Any) -> Any:
    """A narwhals frame is read, and answered, as the frame that it wraps."""
    return value.to_native() if _library_of(type(value)) == "narwhals" else value


def is_frame(value: Any) -> bool:
    return _library_of(type(unwrapped(value))) != ""


def is_pandas(frame: Any) -> bool:
    return _library_of(type(frame)) == "pandas"


def is_arrow(frame: Any) -> bool:
    return _library_of(type(frame)) == "pyarrow"


def column_names(frame: Any, is_wanted: Callable[[Any], bool] | None = None) -> list[Any]:
    """Without those that hold the index of a pandas frame, unless they are wanted."""
    frame = unwrapped(frame)
    if is_pandas(frame):
        return check_distinct(frame.columns.tolist())
    names = check_distinct(frame.schema.names if is_arrow(frame) else frame.columns)
    index = index_columns(names, frame.schema.pandas_metadata if is_arrow(frame) else None)
    return [n for n in names if n not in index or (is_wanted and is_wanted(n))] if index else names


def index_columns(names: Collection[str], pandas_metadata: Any) -> set[str]:
    listed = (pandas_metadata or {}).get("index_columns", [])
    if not (listed or "__" in "".join(names)):
        return set()
    return {name for name in names if name in listed or name.startswith(_UNNAMED_INDEX)}


def check_distinct(names: Iterable[Any]) -> list[Any]:
    names = list(names)
    if len(set(names)) < len(names):
        name, _ = collections.Counter(names).most_common(1)[0]
        raise ValueError(f"feature {name!r} names more than one column of X; rename the others")
    return names


def cells_of(frame: Any, width: int, as_floats: bool) -> Array | list[Any] | None:
    """All at once: a matrix of numbers, or a short frame's values row after row. Or else None.

    The libraries take longer to hand over one column than a model does to answer a few rows.
    """
    rows, columns = frame.shape
    is_short = rows <= _SHORT
    if not rows or not width or width != columns:
        return None
    if is_arrow(frame):
        dtypes = {each.id: each for each in frame.schema.types}.values()
        types = sys.modules["pyarrow"].types
        is_numeric = all(types.is_float64(each) or types.is_int64(each) for each in dtypes)
        if is_numeric and as_floats:
            batch = (
                frame.combine_chunks().to_batches()[0] if hasattr(frame, "to_batches") else frame
            )
            return np.asarray(batch.to_tensor(null_to_nan=True))
        if is_short and not any(map(types.is_dictionary, dtypes)):
            return [*itertools.chain(*zip(*(c.to_pylist() for c in frame.columns), strict=True))]
    elif is_pandas(frame):
        dtypes = dict(zip(map(type, each := frame.dtypes.tolist()), each, strict=True)).values()
        kinds = {
            each.kind if isinstance(each, np.dtype) else type(each).__name__ for each in dtypes
        }
        if kinds.issubset(NUMERIC_KINDS) and as_floats:
            return frame.to_numpy(float)
        if is_short and kinds.isdisjoint(("CategoricalDtype", "ArrowDtype", "SparseDtype")):
            return frame.to_numpy(object).ravel().tolist()
    else:
        kinds = {cls.__name__ for cls in set(map(type, frame.dtypes))}
        if kinds <= {"Float64", "Float32", "Int64", "Int32"} and as_floats:
            return frame.to_numpy()
        if is_short and kinds.isdisjoint(("Categorical", "Enum")):
            return [*itertools.chain.from_iterable(frame.rows())]
    return None


def read_frame(frame: Any, is_wanted: Callable[[Any], bool] | None = None) -> Frame:
    names = column_names(frame := unwrapped(frame), is_wanted)
    if is_pandas(frame):
        columns = [_pandas_column(column) for _, column in frame.items()]
    else:
        import narwhals

        native = sys.modules["pyarrow"].table(frame) if is_arrow(frame) else frame
        table = narwhals.from_native(native, eager_only=True)
        columns = [_column(table.get_column(name)) for name in names]
    return Frame(len(frame), dict(zip(names, columns, strict=True)), is_ordered=True)


def _pandas_column(column: Any) -> Array | Coded:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in NUMERIC_KINDS:
        return column.to_numpy()
    if is_instance(column.dtype, "pandas", "ArrowDtype") and _is_dictionary(column.dtype):
        return _from_dictionary(sys.modules["pyarrow"].array(column))
    is_categorical = is_instance(column.dtype, "pandas", "CategoricalDtype")
    if is_categorical or is_instance(column.dtype, "pandas", "StringDtype"):
        # An unknown value has index −1.
        indices, distinct = column.factorize()
        kind = Categorical if is_categorical else Coded
        return kind(np.fromiter([*distinct.tolist(), None], object), indices)
    return column.to_numpy(dtype=object)


def _is_dictionary(dtype: Any) -> bool:
    return sys.modules["pyarrow"].types.is_dictionary(dtype.pyarrow_dtype)


def _column(column: Any) -> Array | Coded:
    narwhals = sys.modules["narwhals"]
    # NumPy has no integers of 128 bits.
    fits = column.dtype.is_integer() and column.dtype not in (narwhals.Int128, narwhals.UInt128)
    if column.dtype.is_float() or (fits and not column.null_count()):
        return column.to_numpy()
    if column.dtype in (narwhals.Categorical, narwhals.Enum):
        return _from_dictionary(column.to_arrow())
    return np.fromiter(column.to_list(), object, len(column))


def _from_dictionary(column: Any) -> Categorical:
    column = column.combine_chunks() if hasattr(column, "combine_chunks") else column
    indices = column.indices.cast("int64").fill_null(-1).to_numpy()
    return Categorical(np.fromiter([*column.dictionary.to_pylist(), None], object), indices)


def read_column(name: str, column: Any, rows: int) -> list[Any]:
    """One Python value for each row."""
    if isinstance(column, str | bytes | Mapping | Set) or not isinstance(column, Iterable):
        raise TypeError(f"{name} is a {type(column).__name__}; pass one value for each row of X")
    if len(shape := getattr(column, "shape", (rows,))) != 1:
        raise ValueError(f"{name} has shape {shape}; pass one value for each row of X")
    if hasattr(column, "to_list"):
        values = column.to_list()
    elif hasattr(column, "to_pylist"):
        values = column.to_pylist()
    elif isinstance(column, np.ndarray) and column.dtype.kind not in "mM":
        values = column.tolist()
    else:
        values = list(column)
    if len(values) != rows:
        raise ValueError(f"X has {rows} rows but {name} has {len(values)} values")
    return values
