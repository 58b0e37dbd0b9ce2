"""ARFF, dense and sparse."""

from __future__ import annotations

import datetime
import re
from typing import Any

from lpc_stream.files.errors import refusal, shown
from lpc_stream.files.formats import arff_header
from lpc_stream.files.formats.arff_header import Attribute, split_blanks, split_values, unquote
from lpc_stream.files.io.text import Text
from lpc_stream.files.options import Options
from lpc_stream.files.schema.kinds import CATEGORY, CLASS, NUMBER, TAG, TIME
from lpc_stream.files.table import Cells, LineTable

_SAY_TAGS = "pass {--xml}, {--tags} or {--target}"
_KINDS = {"numeric": NUMBER, "date": TIME, "nominal": CATEGORY, "hierarchical": CATEGORY}
_WEIGHTS = "the row has a weight in braces, which cannot be read; remove it"


class Arff(LineTable):
    format, description = "arff", "ARFF"
    omits_zeros = has_nulls = True

    def __init__(self, text: Text, options: Options, known: dict[Any, str]) -> None:
        super().__init__(text)
        self._relation, self._attributes = arff_header.read_header(text)
        self._xml = options.xml or arff_header.find_xml(text.content.path)
        self.names = [attribute.name for attribute in self._attributes]
        self.check_names(None)
        # A stored model may have read them as categories.
        self._times = {name for name in self.names if known.get(name, TIME) == TIME}
        nominal = [a for a in self._attributes if a.type == "nominal" and a.values]
        self._allowed = {a.name: frozenset(a.values) for a in nominal}
        # In a sparse row, a nominal attribute that is left out has its first value.
        self._omitted = {a.name: a.values[0] for a in nominal if a.values != ("0", "1")}
        # `{0,1}` is an indicator already, and a category for each 0 would drown sparse rows.
        typed = [a for a in self._attributes if a.type != "string"]
        self.kinds = {a.name: NUMBER if _is_binary(a) else _KINDS[a.type] for a in typed}

    def declared_targets(self) -> dict[Any, str]:
        # The XML comes first: filters that reorder the attributes leave a stale -C behind.
        if self._xml:
            tags = arff_header.read_xml(self._xml)
            self.description += f", with the tags of {self._xml}"
            if (missing := set(tags).difference(self.names)) or not tags:
                fault = "{} names the tag {}, which is not here; " if tags else "{} has no tag; "
                raise refusal(fault + _SAY_TAGS, self._xml, shown(min(missing, default="")))
            return dict.fromkeys(tags, TAG)
        if count := arff_header.meka_tag_count(self._relation):
            self.description += f", with -C {count}"
            if abs(count) >= len(self.names):
                raise refusal("-C {} leaves no features; pass {--tags} or {--target}", count)
            first = self._attributes[:count] if count > 0 else self._attributes[count:]
            is_class = len(first) == 1 and not _is_binary(first[0])
            return {attribute.name: CLASS if is_class else TAG for attribute in first}
        *others, last = self._attributes or [Attribute("", "numeric")]
        if others and _is_binary(others[-1]) and _is_binary(last) and last.name.lower() != "class":
            raise refusal("the last attributes are all 0 or 1, so they may be tags; " + _SAY_TAGS)
        is_named = any(attribute.name.lower() == "class" for attribute in others)
        return {last.name: CLASS} if last.values and not is_named else {}

    def declared_parents(self, name: Any) -> dict[Any, Any] | None:
        attribute = self._attributes[self.names.index(name)]
        if attribute.type != "hierarchical":
            return None
        parents: dict[str, str] = {}
        for node in attribute.values:
            while node and node not in parents:
                parents[node] = node.rpartition("/")[0]
                node = parents[node]
        return {node: parent or None for node, parent in parents.items()}

    def parse(self, line: str) -> Cells | None:
        if not (line := line.strip()) or line.startswith("%"):
            return None
        if line.startswith("{"):
            return self._parse_sparse(line)
        values, count = split_values(line), len(self.names)
        if len(values) == 1 and "\t" in line:
            values = line.split("\t")
        if len(values) != count:
            values = [value for value in values if value.strip()] or [""]
        if len(values) != count:
            values = [word for value in values for word in split_blanks(value)] or [""]
        if values[-1].strip().startswith("{"):
            raise ValueError(_WEIGHTS)
        if len(values) != count:
            raise refusal("found {} values, but there are {} attributes", len(values), count)
        return {a.name: self._value(a, v) for a, v in zip(self._attributes, values, strict=True)}

    def _parse_sparse(self, line: str) -> Cells:
        cells: Cells = {}
        entries = arff_header.split_braces(line)
        if len(entries) == 1 and len(words := split_blanks(entries[0])) % 2 == 0:
            entries = list(map(" ".join, zip(words[::2], words[1::2], strict=True)))
        for entry in entries:
            if entry.rstrip().endswith("}"):
                raise ValueError(_WEIGHTS)
            index, *value = entry.split(maxsplit=1) or [""]
            if not (value and index.isdecimal() and int(index) < len(self.names)):
                raise ValueError(f"{shown(entry)} is not an attribute's number and a value")
            if (attribute := self._attributes[int(index)]).name in cells:
                raise ValueError(f"attribute {index} appears twice")
            cells[attribute.name] = self._value(attribute, value[0])
        return self._omitted | cells

    def _value(self, attribute: Attribute, text: str) -> str | None:
        if text.strip() == "?":
            return None
        value = unquote(text)
        if attribute.type == "nominal" and value not in self._allowed.get(attribute.name, ()):
            raise ValueError(f"{shown(value)} is not a declared value of {shown(attribute.name)}")
        if attribute.date_format and attribute.name in self._times:
            return _as_iso(value, attribute.date_format)
        if attribute.type == "hierarchical":
            *ancestors, value = sorted(value.split("@"), key=len)
            if not all(value.startswith(f"{ancestor}/") for ancestor in ancestors):
                raise ValueError(f"{shown(text)} is on several branches, where one is expected")
        return value


def _as_iso(text: str, format: str) -> str:
    try:
        time = datetime.datetime.strptime(text, format)
    except (ValueError, re.error):
        raise ValueError(f"{shown(text)} is not a date of the form {shown(format)}") from None
    return (time if re.search("%[YymbBdj]", format) else time.time()).isoformat()


def _is_binary(attribute: Attribute) -> bool:
    return attribute.type == "nominal" and sorted(attribute.values) == ["0", "1"]
