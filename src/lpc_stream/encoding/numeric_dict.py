"""An example that River's models can read, and that loses nothing for ours."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from lpc_stream.encoding.names import describe, is_indicator


class NumericDict(dict[Any, Any]):
    """Numbers under plain names. It remembers the categories, the words and the unknowns."""

    encoded_names: dict[str, Hashable]
    unknown: list[Hashable]

    @classmethod
    def of(cls, flat: Mapping[Any, Any]) -> dict[Any, Any]:
        """From a flat row or a target of tags. A plain dict, if there is nothing to remember."""
        shown = {name: describe(name) for name in flat if is_indicator(name)}
        known = {shown.get(n, n): v for n, v in flat.items() if v is not None and v == v}
        if not shown and len(known) == len(flat):
            return known
        row = cls(known)
        row.encoded_names = {text: name for name, text in shown.items()}
        row.unknown = [name for name, value in flat.items() if value is None or value != value]
        return row

    def in_full(self) -> dict[Any, Any]:
        named = {self.encoded_names.get(name, name): value for name, value in self.items()}
        return dict.fromkeys(self.unknown) | named
