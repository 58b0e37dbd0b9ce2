"""Finding the columns that a user names."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable
from typing import Any

from lpc_stream.encoding.text.normalising import normalised
from lpc_stream.files.errors import refusal, shown
from lpc_stream.files.options import Selectors
from lpc_stream.files.table import Table
from lpc_stream.messages import flag


def folded(name: Any) -> str:
    """What stays of a name when its case, accents' form and spacing change."""
    return " ".join(normalised(str(name), "NFC").casefold().split())


def listing(names: Iterable[Any]) -> str:
    texts = list(map(shown, names))
    return ", ".join(texts if len(texts) <= 10 else [*texts[:5], "...", *texts[-4:]])


def select(table: Table, name: str, selectors: Selectors) -> list[Any]:
    """For the flag of this `name`.

    Each is a name, a number, a pattern, `first..last`, or several of those with commas.
    """
    found = []
    for selector in [selectors] if isinstance(selectors, str | int) else selectors:
        if isinstance(selector, int) and not table.is_open:
            names = table.names[selector:][:1] if selector >= -len(table.names) else []
        else:
            names = _match(table, str(selector))
        if not names:
            facts = repr(selector), flag(name), listing(table.names)
            raise refusal("there is no column {} for {}; found {}", *facts)
        found += names
    return found


def _match(table: Table, selector: str) -> list[Any]:
    names = table.names
    if selector in names:
        return [selector]
    if len(alike := [name for name in names if folded(name) == folded(selector)]) == 1:
        return alike
    if (unlisted := table.unlisted_column(selector)) is not None:
        return [unlisted]
    if re.fullmatch(r"-?\d{1,9}", selector) and -len(names) <= int(selector) < len(names):
        return [names[int(selector)]]
    if "," in selector:
        parts = [_match(table, part.strip()) for part in selector.split(",")]
        return [name for part in parts for name in part] if all(parts) else []
    if selector.count("..") == 1:
        ends = [_match(table, end) for end in selector.split("..")]
        if all(len(end) == 1 and end[0] in names for end in ends):
            return names[names.index(ends[0][0]) : names.index(ends[1][0]) + 1]
    return [name for name in names if fnmatch.fnmatchcase(folded(name), folded(selector))]
