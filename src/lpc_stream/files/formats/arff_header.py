"""ARFF's quoting and attributes, and the two ways in which a file says which are tags."""

from __future__ import annotations

import os
import re
from typing import NamedTuple
from xml.etree import ElementTree

from lpc_stream.files.cells.lists import QUOTED
from lpc_stream.files.errors import FileError, reporting, shown
from lpc_stream.files.io.streams import beside, read_whole
from lpc_stream.files.io.text import Text
from lpc_stream.files.table import check_width

_VALUE = re.compile(rf"""\s*+((?:{QUOTED}|[^,%'"]|(?<=\w)['"])*+)(,|%.*|$)""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC = ("numeric", "real", "integer")
# Java's patterns of dates, and Python's. Only the name of a month or a day depends on the length.
_FIELD = re.compile(r"'([^']*)'|(yy(?!y)|MMMM?|EEEE|[A-Za-z])(?:(?<=(.))\3*)")
_FIELDS = {"yy": "y", "MMM": "b", "MMMM": "B", "EEEE": "A"}
_FIELDS |= dict(zip("yMdDEHhmsSaZXz", "YmdjaHIMSfpzzZ", strict=True))


class Attribute(NamedTuple):
    name: str
    # "numeric", "nominal", "string", "date" or "hierarchical".
    type: str
    values: tuple[str, ...] = ()
    date_format: str = ""


def unquote(text: str) -> str:
    text = text.strip()
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])


def split_values(text: str) -> list[str]:
    """Split at the commas outside quotes, up to any comment. The parts keep their quotes."""
    if not re.search("['\"%]", text):
        return text.split(",")
    parts, position = [], 0
    while match := _VALUE.match(text, position):
        parts.append(match[1])
        if match[2] != ",":
            return parts
        position = match.end()
    raise ValueError("a quote is not closed")


def split_blanks(text: str) -> list[str]:
    """Weka parts values by blanks too."""
    return re.findall(rf"{QUOTED}|\S+", text)


def read_header(text: Text) -> tuple[str, list[Attribute]]:
    """The relation's name and the attributes. It consumes the lines up to `@data`."""
    relation = ""
    attributes: list[Attribute] = []
    while (sample := text.sample()).line_count:
        for number, line in sample.numbered():
            keyword = (line := line.strip())[:10].lower()
            if keyword.startswith("@data"):
                text.skip_to(number + 1)
                return relation, attributes
            if keyword.startswith("@relation"):
                relation = line
            elif line and not line.startswith("%"):
                try:
                    attributes.append(_attribute(line))
                except ValueError as error:
                    raise FileError(text.name, number, error) from None
                check_width(text.name, number, len(attributes))
        text.skip_to(sample.first_line + sample.line_count)
    raise FileError(text.name, None, "this looks like ARFF, but has no @data line")


def _attribute(line: str) -> Attribute:
    if not (match := _ATTRIBUTE.fullmatch(line)) or not match[2]:
        raise ValueError(f"expected @attribute, a name and a type, but found {shown(line)}")
    name, definition = unquote(match[1]), match[2]
    if definition.startswith("{"):
        values = split_braces(definition)
        values = split_blanks(values[0]) if len(values) == 1 else values
        return Attribute(name, "nominal", tuple(map(unquote, values)))
    kind, *rest = definition.split(maxsplit=1)
    if (kind := kind.lower().partition("%")[0]) == "hierarchical":
        return Attribute(name, kind, tuple(map(unquote, split_values("".join(rest)))))
    if kind == "date":
        pattern = unquote(",".join(split_values("".join(rest))))
        return Attribute(name, kind, (), _FIELD.sub(_directive, pattern))
    if kind not in (*_NUMERIC, "string"):
        raise ValueError(f"{shown(name)} has the type {shown(kind)}, which cannot be read")
    return Attribute(name, "numeric" if kind in _NUMERIC else kind)


def _directive(field: re.Match[str]) -> str:
    """`strptime` refuses a field that it does not know."""
    return "%" + _FIELDS.get(field[2], "?") if field[2] else field[1] or "'"


def split_braces(text: str) -> list[str]:
    """The parts of `{a, b}`."""
    *parts, last = split_values(text[1:])
    if not (last := last.strip()).endswith("}"):
        raise ValueError("a brace is not closed")
    return [part for part in (*parts, last[:-1]) if part.strip()]


def meka_tag_count(relation: str) -> int:
    """`-C n` after a colon: the first n attributes are tags, or if negative the last.

    Weka's filters append their exact options, which may have a -C too.
    """
    options = relation.partition(":")[2].partition("weka.")[0]
    match = re.search(r"(?<![^\s:])-C\s+(-?\d{1,9})\b(?!\.)", options)
    return int(match[1]) if match else 0


def find_xml(path: str | None) -> str | None:
    """Mulan's list of tags lies beside the data, and serves its training and test parts."""
    exact = beside(path, ".xml", without=r"(\.arff)?")
    return exact or beside(path, ".xml", without=r"([-_.](train|test))?(\.arff)?")


def read_xml(path: str | os.PathLike[str]) -> list[str]:
    data = read_whole(path)
    with reporting(os.fspath(path), "this is not XML ({})", SyntaxError, LookupError, ValueError):
        root = ElementTree.fromstring(data)
    return [element.get("name", "") for element in root.iterfind(".//{*}label")]
