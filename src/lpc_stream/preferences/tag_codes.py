"""The codes of a tagger's targets, one by one or from a matrix."""

from __future__ import annotations

import itertools
import reprlib
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.batch.containers import names_of, read_batch
from lpc_stream.encoding.batch.errors import naming_row
from lpc_stream.encoding.labels import Labels, check_label
from lpc_stream.encoding.names import in_canonical_order
from lpc_stream.encoding.tag_targets import TagTarget, read_relevance, read_tags
from lpc_stream.encoding.values import LONGEST_VECTOR
from lpc_stream.preferences.tags import (
    IRRELEVANT,
    NEUTRAL,
    OTHER_TAG,
    PARTIAL,
    RELEVANT,
    UNKNOWN,
    code_of,
)
from lpc_stream.preferences.target_batch import TargetBatch
from lpc_stream.preferences.targets import Reviewed

TAG_LISTS = frozenset({set, list, frozenset, tuple})


class TagCodes(NamedTuple):
    """A checked target. `unlisted` is the relevance of the tags that it leaves out."""

    tags: TagTarget
    unlisted: int

    @property
    def labels(self) -> list[Hashable]:
        """A tag gets models when it is first relevant."""
        return in_canonical_order(self.tags.relevant)

    def without(self, is_retired: Callable[[Hashable], bool]) -> TagCodes | None:
        """It is only by being relevant that a tag comes back."""
        return self

    def code(self, indices: Mapping[Hashable, int], labels: int) -> tuple[int, ...]:
        codes = [labels, PARTIAL] if self.unlisted == UNKNOWN else [labels]
        for tags, relevance in zip(self.tags, (RELEVANT, IRRELEVANT, UNKNOWN), strict=True):
            if relevance != self.unlisted:
                codes += [code_of(indices.get(tag, OTHER_TAG), relevance) for tag in tags]
        return tuple(codes)


def read_review(y: Reviewed) -> TagCodes:
    for name, tags in vars(y).items():
        if isinstance(tags, str | bytes | Mapping) or not isinstance(tags, Collection):
            raise TypeError(f"{name} is {reprlib.repr(tags)}; pass a list or a set of tags")
    accepted, rejected = read_tags(y.accepted).relevant, read_tags(y.rejected).relevant
    for tag in set(accepted).intersection(rejected):
        raise ValueError(f"the tag {tag!r} is both accepted and rejected; list it once")
    return TagCodes(TagTarget(accepted, rejected, []), UNKNOWN)


def known_review(labels: Labels, y: Reviewed) -> tuple[int, ...] | None:
    """The codes of a plain review. It raises `KeyError` if a tag is unknown."""
    if type(y.accepted) not in TAG_LISTS or type(y.rejected) not in TAG_LISTS:
        return None
    codes, seen = [len(labels.names), PARTIAL], {NEUTRAL}
    for names, relevance in (y.accepted, RELEVANT), (y.rejected, IRRELEVANT):
        for name in names:
            seen.add(tag := labels.indices[name])
            codes.append(code_of(tag, relevance))
    return tuple(codes) if len(seen) == len(codes) - 1 else None


def known_tags(unlisted: int, labels: Labels, y: Any) -> tuple[int, ...] | None:
    """The codes of a plain list, dict or review, or None if it needs checking or has a new tag."""
    try:
        if type(y) is Reviewed:
            return known_review(labels, y)
        if type(y) is dict and unlisted == IRRELEVANT:
            are_bools = {bool}.issuperset(map(type, y.values()))
            if are_bools and {str, int}.issuperset(map(type, y)):
                y = list(itertools.compress(y, y.values()))
        if type(y) not in TAG_LISTS or None in (tags := dict.fromkeys(y)):
            return None
        return len(labels.names), *[code_of(labels.indices[tag], RELEVANT) for tag in tags]
    except (KeyError, TypeError):
        return None


def code_matrix(Y: Any, weights: Array, known: Labels, unlisted: int) -> TargetBatch:
    """From a column for each tag: 1 if relevant, 0 if not, and NaN if unknown."""
    batch = _read_matrix(Y, len(weights))
    if batch.width > LONGEST_VECTOR:
        raise ValueError(
            f"y has {batch.width:,} columns, over the limit of {LONGEST_VECTOR:,}; pass a set of "
            "tags for each row"
        )
    given = names_of(Y)
    if (names := known.match_columns(given)) is not given:
        batch.names = list(map(dict(zip(given, names, strict=True)).get, batch.names))
    entries = np.flatnonzero(
        batch.values != 0 if unlisted == IRRELEVANT else ~np.isnan(batch.values)
    )
    rows = np.searchsorted(batch.starts, entries, side="right") - 1
    columns = batch.columns[entries] if len(batch.columns) else entries - batch.starts[rows]
    relevance = np.nan_to_num(batch.values[entries], nan=UNKNOWN).astype(np.int32)

    taught = np.flatnonzero((relevance == RELEVANT) & (weights[rows] > 0))
    firsts = taught[np.unique(columns[taught], return_index=True)[1]]
    found = dict(
        zip(map(batch.names.__getitem__, columns[firsts]), rows[firsts].tolist(), strict=True)
    )
    in_order = sorted(
        in_canonical_order(found.keys() - known.indices.keys()), key=found.__getitem__
    )
    new = {tag: found[tag] for tag in in_order}
    indices = known.extended(list(new)).indices
    tags = np.array([indices.get(tag, OTHER_TAG) for tag in batch.names], np.int32)

    every = np.arange(batch.rows + 1)
    needs = len(known.names) + np.searchsorted(list(new.values()), every[:-1], side="right")
    starts = np.searchsorted(rows, every)
    codes = np.insert(code_of(tags[columns], relevance), starts[:-1], needs)
    return TargetBatch(starts + every, codes, needs.astype(np.int32), new, names)


def _read_matrix(Y: Any, rows: int) -> Batch:
    try:
        batch = read_batch(Y)
    except (TypeError, ValueError) as error:
        cause = str(error).partition(";")[0].replace("feature", "tag", 1).replace(" X", " y")
        raise type(error)(f"{cause}; y needs a column of bools for each tag") from None
    if batch.rows != rows:
        raise ValueError(f"X has {rows} rows but y has {batch.rows}")
    for tag in batch.lengths:
        raise TypeError(f"tag {tag!r} holds lists; y needs a column of bools for each tag")

    values = batch.values
    wrong = [
        batch.locate(int(e))[0]
        for e in np.flatnonzero((values != 0) & (values != 1) & (values == values))[:1]
    ]
    if batch.strings.size:
        wrong.append(int(np.flatnonzero(np.diff(batch.string_starts))[0]))
    if wrong:
        with naming_row(min(wrong)):
            for tag, value in batch.example(min(wrong)).items():
                read_relevance(tag, value)
    for tag in batch.names:
        check_label(tag)
    return batch
