"""What a user may say about a file."""

from __future__ import annotations

import codecs
import dataclasses
import os
from collections.abc import Sequence
from typing import Any, Literal, get_args

from lpc_stream.settings import check_choice

Format = Literal["csv", "libsvm", "arff", "jsonl", "json", "parquet", "fasttext", "vw"]
FORMATS = get_args(Format)
FORMAT_NAMES = (
    "CSV, TSV, a workbook, Parquet, JSON Lines, a JSON array, LIBSVM, ARFF, or fastText's or "
    "VW's text"
)

Selectors = str | int | Sequence[str | int]


@dataclasses.dataclass(frozen=True)
class Options:
    """See `read`. Each field is also a flag of the command."""

    target: str | int | None = None
    tags: Selectors = ()
    tag_separator: str | None = None
    ranks: Selectors = ()
    pair: Selectors = ()
    query: str | int | None = None
    order: Sequence[Any] | None = None
    text: Selectors = ()
    categorical: Selectors = ()
    ignore: Selectors = ()
    unknown: str | Sequence[str] | None = None
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    header: bool | None = None
    sheet: str | None = None
    xml: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        check_choice("format", self.format, None, *FORMATS)
        check_choice("decimal", self.decimal, None, ".", ",")
        check_choice("day_first", self.day_first, None, True, False)
        check_choice("header", self.header, None, True, False)
        if sum(each not in (None, (), []) for each in (self.target, self.tags, self.ranks)) > 1:
            raise ValueError("more than one of target, tags and ranks is given; keep one")
        kinds = self.pair, self.query is not None, self.tags or self.ranks or self.order
        if sum(map(bool, kinds)) > 1:
            raise ValueError("pair and query go with one target column only; keep one of them")
        if self.tag_separator == "":
            raise ValueError("the tag separator is empty; pass a string such as '|'")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(f"the delimiter is {self.delimiter!r}; pass one character, as in ';'")
        if self.encoding is not None:
            try:
                codecs.getincrementaldecoder(self.encoding)
                "".encode(self.encoding)
            except LookupError:
                raise ValueError(f"there is no text encoding {self.encoding!r}") from None
