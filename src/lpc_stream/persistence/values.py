"""Python values as JSON and back. Only the types named here are ever built from a file."""

from __future__ import annotations

import datetime
import decimal
import fractions
import math
import reprlib
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.names import in_canonical_order
from lpc_stream.settings import FixedDict, Settings

_COLLECTIONS = {"tuple": tuple, "frozenset": frozenset, "set": set}
# Each type's name in the file, and its conversions to and from a string.
_AS_TEXT: dict[type, tuple[str, Callable[[Any], str], Callable[[str], Any]]] = {
    float: ("float", repr, float),
    complex: ("complex", repr, complex),
    bytes: ("bytes", bytes.hex, bytes.fromhex),
    decimal.Decimal: ("decimal", str, decimal.Decimal),
    fractions.Fraction: ("fraction", str, lambda s: fractions.Fraction(*map(int, s.split("/")))),
    uuid.UUID: ("uuid", str, uuid.UUID),
    datetime.date: ("date", datetime.date.isoformat, datetime.date.fromisoformat),
    datetime.time: ("time", datetime.time.isoformat, datetime.time.fromisoformat),
    datetime.datetime: ("datetime", datetime.datetime.isoformat, datetime.datetime.fromisoformat),
}
_FROM_TEXT = {name: parse for name, _, parse in _AS_TEXT.values()}
_NUMBER_KINDS = "biuf"


class Packer:
    """Collects the arrays, and leaves in their stead where they will be in the data."""

    def __init__(self, classes: Mapping[str, type]) -> None:
        self.arrays: list[Array] = []
        self._offset = 0
        self._classes = classes

    def pack(self, value: Any) -> Any:
        kind = type(value)
        if kind in (str, int, bool) or value is None or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return list(map(self.pack, value))
        if kind in _COLLECTIONS.values():
            items = value if kind is tuple else in_canonical_order(value)
            return {kind.__name__: list(map(self.pack, items))}
        if kind in (dict, FixedDict):
            return {"dict": [[self.pack(key), self.pack(item)] for key, item in value.items()]}
        if kind in _AS_TEXT:
            name, to_text, _ = _AS_TEXT[kind]
            return {name: to_text(value)}
        if kind is np.ndarray and not value.dtype.hasobject:
            return {"array": self._place(value)}
        if kind is np.str_:
            return {"numpy string": str(value)}
        if isinstance(value, np.generic) and value.dtype.kind in _NUMBER_KINDS:
            return {"numpy number": self._place(np.asarray(value))}
        if isinstance(value, Settings) and self._classes.get(kind.__name__) is kind:
            return {"settings": [kind.__name__, self.pack(value._get_params())]}
        raise TypeError(
            f"the model holds {reprlib.repr(value)}, a {kind.__name__}, which cannot be saved "
            "without its code; pickle the model instead"
        )

    def _place(self, array: Array) -> list[Any]:
        stored = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
        start, self._offset = self._offset, self._offset + stored.nbytes
        self.arrays.append(stored)
        dtype = stored.dtype
        return [
            [list(field) for field in dtype.descr] if dtype.names else dtype.str,
            stored.shape,
            start,
        ]


class Unpacker:
    def __init__(self, classes: Mapping[str, type], data: bytearray) -> None:
        self._classes = classes
        self._data = data
        self._offset = 0

    def unpack(self, packed: Any) -> Any:
        if isinstance(packed, list):
            return list(map(self.unpack, packed))
        if not isinstance(packed, dict):
            return packed
        [(name, content)] = packed.items()
        if name in _COLLECTIONS:
            return _COLLECTIONS[name](map(self.unpack, content))
        match name:
            case "dict":
                return {self.unpack(key): self.unpack(item) for key, item in content}
            case "array":
                return self._array(*content)
            case "numpy number":
                return self._array(*content)[()]
            case "numpy string":
                return np.str_(str(content))
            case "settings" if issubclass(cls := self._classes.get(content[0], object), Settings):
                return cls(**self.unpack(content[1]))
        if name not in _FROM_TEXT:
            kind = content[0] if name == "settings" else name
            raise ValueError(f"this version of lpc-stream knows no {reprlib.repr(kind)}")
        return _FROM_TEXT[name](content)

    def _array(self, description: Any, shape: list[int], start: int) -> Array:
        is_record = isinstance(description, list)
        dtype = np.dtype([(name, kind) for name, kind in description] if is_record else description)
        parts = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
        if not all(part.kind in _NUMBER_KINDS for part in parts):
            raise ValueError(f"an array has the type {dtype}")
        count = math.prod(shape)
        # Arrays follow each other, so a small file cannot claim its data many times over.
        end = self._offset + count * dtype.itemsize
        if start != self._offset or min(shape, default=0) < 0 or end > len(self._data):
            raise ValueError(f"an array of shape {shape} claims data that the file lacks")
        self._offset = end
        stored = np.frombuffer(self._data, dtype, count, start).reshape(shape)
        return stored.astype(dtype.newbyteorder("="), copy=False)
