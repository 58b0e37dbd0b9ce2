"""A JSON array, streamed as a line for each of its objects."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from lpc_stream.files.errors import FileError
from lpc_stream.files.text import LONGEST_LINE

# What comes before the first object, and before each later one; or else the array's end.
_FIRST, _NEXT = re.compile(r"\s*+\[\s*+(\])?"), re.compile(r"\s*+(?:,\s*+|(\]))")
_ON_ONE_LINE = str.maketrans("\r\n", "  ")


def as_lines(name: str, pieces: Iterator[str]) -> Iterator[str]:
    text, count, fault = "", 0, "it ends too soon"
    parse = json.JSONDecoder().raw_decode
    for piece in pieces:
        text, position, lines = text + piece, 0, []
        while (gap := (_NEXT if count else _FIRST).match(text, position)) and not gap[1]:
            try:
                position = parse(text, gap.end())[1]
            except (RecursionError, ValueError) as error:
                # The rest of it may be in the next piece.
                fault = getattr(error, "msg", "it is nested too deeply, or has too long a number")
                break
            lines.append(text[gap.end() : position].translate(_ON_ONE_LINE) + "\n")
            count, fault = count + 1, "a comma or the closing bracket is missing"
        yield "".join(lines)
        if gap and gap[1]:
            if text[gap.end() :].strip() or any(more.strip() for more in pieces):
                raise FileError(name, None, "there is more after the end of the JSON array")
            return
        if len(text := text[position:]) > LONGEST_LINE:
            fault += f", or it is over the limit of {LONGEST_LINE:,} characters"
            break
    raise FileError(name, None, f"object {count + 1:,} of the array is not JSON ({fault})")
