"""An example that River's models can read, and that loses nothing for ours."""

from __future__ import annotations

import types
from collections.abc import Hashable, Mapping
from typing import Any

from lpc_stream.encoding.names import Word, describe, is_derived
from lpc_stream.encoding.values import TextValue


class NumericDict(dict[Any, Any]):
    """Numbers under plain names. It remembers the categories, the texts and the unknowns."""

    encoded_names: dict[str, Any]
    unknown: list[Hashable]
    # Each model splits a text in its own way.
    texts: Mapping[Hashable, str] = types.MappingProxyType({})

    @classmethod
    def of(cls, flat: Mapping[Any, Any], raw: Mapping[Any, Any] = texts) -> dict[Any, Any]:
        """From a flat row or a target of tags. A plain dict, if there is nothing to remember."""
        shown = {name: describe(name) for name in flat if is_derived(name)}
        known = {shown.get(n, n): v for n, v in flat.items() if v is not None and v == v}
        texts = {key: value for key, value in raw.items() if type(value) is TextValue and value}
        if not shown and not texts and len(known) == len(flat):
            return known
        row = cls(known | {text: 1.0 for name, text in shown.items() if name[0] is Word})
        row.encoded_names, row.texts = {text: name for name, text in shown.items()}, texts
        row.unknown = [name for name, value in flat.items() if value is None or value != value]
        return row

    def in_full(self) -> dict[Any, Any]:
        """A text whose words the caller has changed stays as those words."""
        words = {text: name[1] for text, name in self.encoded_names.items() if name[0] is Word}
        changed = {key for text, key in words.items() if self.get(text) != 1}
        texts = {key: text for key, text in self.texts.items() if key not in changed}
        named = {
            self.encoded_names.get(name, name): value
            for name, value in self.items()
            if name not in words or words[name] not in texts
        }
        return dict.fromkeys(self.unknown) | texts | named
