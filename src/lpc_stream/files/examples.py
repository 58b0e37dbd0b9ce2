"""A file as a stream of River examples."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Literal

from lpc_stream.encoding.features import Features
from lpc_stream.encoding.names import is_derived
from lpc_stream.encoding.numeric_dict import NumericDict
from lpc_stream.encoding.vocabulary.flattener import Flattener
from lpc_stream.files.contests import Duel
from lpc_stream.files.errors import BadRow, warn
from lpc_stream.files.io.text import LONGEST_LINE
from lpc_stream.files.options import Format, Options, Selectors
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.schema.kinds import QUERY
from lpc_stream.files.source import Source
from lpc_stream.files.table import LONGEST_NAME, long_names

_FLATTENER = Flattener(Features(ngrams=False))


def read(
    path: str | os.PathLike[str],
    *,
    target: str | int | None = None,
    tags: Selectors = (),
    tag_separator: str | None = None,
    ranks: Selectors = (),
    pair: Selectors = (),
    query: str | int | None = None,
    order: Sequence[Any] | None = None,
    text: Selectors = (),
    categorical: Selectors = (),
    ignore: Selectors = (),
    unknown: str | Sequence[str] | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    xml: str | os.PathLike[str] | None = None,
    raw: bool = False,
) -> Iterator[tuple[dict[Any, Any], Any]]:
    """Stream the `(x, y)` of a CSV, workbook, Parquet, JSON, LIBSVM, ARFF, fastText or VW file.

    `x` holds only numbers, which any River model accepts: each category and word is a feature of
    value 1, and unknown values are left out. This package's models still tell them apart.
    For tags, `y` is `{tag: bool}` over all the tags known so far. Whatever is not given here is
    inferred from the file. A fault, or a doubt that the file does not settle, raises `FileError`.

    Parameters
    ----------
    path
        The file, plain or compressed, or a folder of Parquet files; "-" is standard input.
    target
        The column of the class, of the list of tags, or of the ranking, as in `a>b=c`. It may be
        an object of tags, or a path through lists of objects, such as `notes.label`.
        For duels, the result: one column, or those of each side's points, joined by commas.
    tags
        The columns of tags, one for each tag.
    tag_separator
        What stands between the tags in the target's cells.
    ranks
        The columns of a ranking, one for each label, holding its place; 1 is the best.
    pair
        The two columns of names in a log of duels. Each `y` is then `[winner, loser]`, or for a tie
        `[{one, other}]`.
    query
        The column that says which rows are one query's candidates; LIBSVM's `qid` is one. Each `x`
        is then `{line: features}`, and each `y` is `{line: grade}`.
    order
        The grades that the target has, lowest first. Each `y` is then one of them.
    text, categorical, ignore
        Columns as in `Features`.
    unknown
        The cells that mean "unknown", besides the usual ones. With "" among them, in their place.
    format
        "csv", "libsvm", "arff", "jsonl", "json", "parquet", "fasttext" or "vw".
    encoding, delimiter, decimal, header
        How the file is written.
    day_first
        Whether 03/04/2024 is in April, where the file does not tell.
    sheet
        The name of a workbook's sheet, if several hold a table.
    xml
        Mulan's list of an ARFF file's tags, if it does not lie beside that file.
    raw
        Leave categories and text as strings, and unknown values as None.

    Yields
    ------
    tuple
        `(x, y)` for each example, in the file's order. The file is opened when the first is asked
        for.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from lpc_stream import files
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "pets.csv")
    ...     _ = path.write_text("kg,colour,kind\\n4.5,black,cat\\n30,brown,dog\\n")
    ...     for x, y in files.read(path, target="kind"):
    ...         print(x, y)
    {'kg': 4.5, 'colour=black': 1.0} cat
    {'kg': 30.0, 'colour=brown': 1.0} dog
    """
    given = locals()
    options = Options(**{field.name: given[field.name] for field in dataclasses.fields(Options)})
    return _examples(path, options, raw)


def _examples(path: Any, options: Options, raw: bool) -> Iterator[tuple[dict[Any, Any], Any]]:
    with Source(path, options) as source:
        for_river, has_warned = RiverExamples(source.columns, raw), False
        for block in source.blocks():
            if isinstance(block, BadRow):
                raise block
            if isinstance(block.w, list) and not has_warned:
                warn("{} has weights, which (x, y) cannot hold; the command uses them", source.name)
                has_warned = True
            for example in block.examples():
                try:
                    converted = for_river(example.x, example.y)
                except ValueError as error:
                    raise BadRow(source.name, example.line, error) from None
                yield converted


class RiverExamples:
    """River's taggers must be told of the irrelevant tags, and its linear models need numbers."""

    def __init__(self, columns: Columns, raw: bool = False) -> None:
        self._raw = raw
        self._is_tagging = columns.task == "tagging"
        self._has_queries = bool(columns.named(QUERY))
        self._no_tags: dict[Hashable, bool] = dict.fromkeys(columns.tags, False)

    def __call__(self, x: Any, y: Any) -> tuple[dict[Any, Any], Any]:
        if isinstance(x, Duel):
            return self._features(x.features), x.ranking(y)
        if self._has_queries:
            return {line: self._features(features) for line, features in x.items()}, y
        return self._features(x), self._target(y)

    def _features(self, x: dict[Any, Any]) -> dict[Any, Any]:
        if not self._raw and not {float}.issuperset(map(type, x.values())):
            flat = _FLATTENER.flatten(x)
            if len(flat) * LONGEST_NAME > LONGEST_LINE:
                keys = [str(name[1]) for name in flat if is_derived(name)]
                if sum(map(len, keys)) > LONGEST_LINE:
                    raise long_names(max(keys, key=len))
            x = NumericDict.of(flat, x)
        return x

    def _target(self, y: Any) -> Any:
        if self._is_tagging:
            self._no_tags.update(dict.fromkeys(y, False))
            has_unknown, y = None in y.values(), self._no_tags | y
            y = NumericDict.of(y) if has_unknown and not self._raw else y
        return y
