"""Telling a file's format from its content."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator

from lpc_stream.files.errors import refusal
from lpc_stream.files.formats.arff import Arff
from lpc_stream.files.formats.delimited import Delimited
from lpc_stream.files.formats.fasttext import FastText, looks_like_fasttext
from lpc_stream.files.formats.jsonl import JsonLines, as_lines
from lpc_stream.files.formats.libsvm import Libsvm, looks_like_libsvm
from lpc_stream.files.formats.vowpal import Vowpal, looks_like_vowpal
from lpc_stream.files.io.decoding import decode
from lpc_stream.files.io.streams import Bytes
from lpc_stream.files.io.text import SAMPLE_LINES, Text
from lpc_stream.files.options import FORMAT_NAMES, Options
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.schema.kinds import TEXT
from lpc_stream.files.schema.selectors import folded
from lpc_stream.files.table import Table

_JSON_ARRAY = re.compile(r'\s*\[\s*(\{\s*["}]|\]\s*$)')
_JSON_OBJECT = re.compile(r'\{\s*("|\}|$)')
# Their lines may have as many commas each as those of a table.
_OTHER_FORMATS = {
    "XML or HTML": r"<[?!/]?\w[^\t]*>",
    "SQL": r"(?i:(INSERT INTO|CREATE TABLE|DROP TABLE)\s.*)",
    "a Markdown table": r"\|?( *:?-{3,}:? *\|)+( *:?-{3,}:?)?",
    "a list or a dict on each line": r"(\[\s*\[?[^\t\]]*\]?\]|\{[^\t]*:[^\t]*\}|\([^\t)]*\)),?|\[",
}


def open_table(content: Bytes, options: Options, learned: Columns | None) -> Table:
    known = learned.kinds if learned else {}
    if content.path and os.path.isdir(content.path):
        from lpc_stream.files.formats.parquet import Parquet

        return Parquet.of_folder(content, known)
    start, chunks = content.open()
    if content.workbook:
        from lpc_stream.files.formats.workbook import Sheet

        return Sheet(content, options, learned)
    if options.sheet is not None:
        raise refusal("{--sheet} is for a workbook, which this is not")
    if options.format == "parquet" or (options.format is None and start.startswith(b"PAR1\x15")):
        from lpc_stream.files.formats.parquet import Parquet

        return Parquet(content, [(content.seekable(chunks), {})], known)
    format = options.format or ("csv" if options.delimiter else None)
    opening, pieces = _opening(decode(content.name, chunks, options.encoding))
    if format in (None, "json", "jsonl") and _JSON_ARRAY.match(opening):
        text = Text(content, as_lines(content.name, pieces), patient=learned is None)
        return JsonLines(text, known, "json")
    text = Text(content, pieces, patient=learned is None)
    match format or _infer_format(text, learned):
        case "arff":
            return Arff(text, options, known)
        case "json" | "jsonl":
            return JsonLines(text, known)
        case "libsvm":
            return Libsvm(text, learned is None)
        case "fasttext":
            return FastText(text)
        case "vw":
            return Vowpal(text)
    return Delimited(text, options, learned)


def _opening(pieces: Iterator[str]) -> tuple[str, Iterator[str]]:
    """Enough of a text to tell a JSON array, and all of it."""
    opening = ""
    for piece in pieces:
        opening += piece
        if opening.strip("[{ \t\r\n") or len(opening) > 1 << 16:
            break
    return opening, itertools.chain([opening], pieces)


def _infer_format(text: Text, learned: Columns | None) -> str:
    lines: list[str] = []
    for count in range(1, SAMPLE_LINES):
        sample = text.sample(count)
        lines = [line.strip() for _, line in sample.numbered()]
        lines = [line for line in lines if line and line[0] not in "%#"]
        if lines or sample.line_count < count:
            break
    usual = learned and learned.format
    if not lines:
        return usual if usual == "fasttext" else "arff" if "%" in sample.text[:99] else "csv"
    if re.match(r"@(relation|attribute)\b", lines[0], re.IGNORECASE):
        return "arff"
    is_json = [bool(_JSON_OBJECT.match(line)) for line in lines]
    if is_json[0] or 2 * sum(is_json) > len(lines):
        return "jsonl"
    # Some tables look like these two, and a model that has read such a one goes on so.
    if not (learned and learned.delimiter):
        if looks_like_fasttext(lines):
            return "fasttext"
        if looks_like_vowpal(lines) or (usual == "vw" and "|" in lines[0]):
            return "vw"
    if learned and usual == "fasttext":
        header = set(map(folded, re.split(r'[\t,;|"]', lines[0])))
        return "csv" if header.intersection(learned.named(TEXT)) and len(lines[0]) < 99 else usual
    if looks_like_libsvm(lines):
        return "libsvm"
    _refuse_others(lines)
    return "csv"


def _refuse_others(lines: list[str]) -> None:
    for name, pattern in _OTHER_FORMATS.items():
        # Under its header, a table may hold anything.
        if re.fullmatch(pattern, lines[min(name.endswith("table"), len(lines) - 1)][:10_000]):
            raise ValueError(f"this looks like {name}; save it as {FORMAT_NAMES}")
