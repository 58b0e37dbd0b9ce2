"""The codes of a batch's targets."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.errors import at_row
from lpc_stream.encoding.labels import Labels, check_label


class TargetBatch(NamedTuple):
    """A row of weight 0 teaches nothing, not even its labels, and its codes mean nothing."""

    starts: Array
    codes: Array
    # How many labels the model must have before each row.
    needs: Array
    # The labels that the model lacks, in order, each with its first row.
    new_labels: dict[Hashable, int]
    # If the targets were a matrix of tags.
    columns: Sequence[Hashable] = ()

    def code_of(self, index: int) -> tuple[int, ...]:
        return tuple(self.codes[self.starts[index] : self.starts[index + 1]].tolist())


def code_targets(
    y: list[Any],
    weights: Array,
    known: Labels,
    read: Callable[[Any], Any],
    quick: Callable[[Labels, Any], Any],
    are_classes: bool,
) -> TargetBatch:
    """With `are_classes`, a target that is a valid label is taken as a class, which is quicker.

    A target is checked by `read`, unless `quick` gives a tuple of its codes. A row that speaks only
    against retired labels gets the weight 0.
    """
    if are_classes:
        with contextlib.suppress(TypeError, ValueError):
            return _code_classes(y, weights, known)
    # A private copy, which takes each new label in place.
    labels = known.extended(())
    names, indices = labels.names, labels.indices
    new: dict[Hashable, int] = {}
    starts, needs = [0], []
    codes: list[int] = []
    for index, (each, weight) in enumerate(zip(y, weights.tolist(), strict=True)):
        if weight and type(coded := quick(labels, each)) is tuple:
            codes += coded
        else:
            try:
                target = read(each)
            except (TypeError, ValueError) as error:
                raise at_row(index, error) from None
            if known.retired:
                target = target.without(lambda name: name in known.retired and name not in new)
            if target is None:
                weights[index] = 0
            elif weight:
                for label in target.labels:
                    if label not in indices:
                        indices[label], new[label] = len(names), index
                        names.append(label)
                codes += target.code(indices, len(names))
        starts.append(len(codes))
        needs.append(len(names))
    return TargetBatch(np.array(starts), np.array(codes, np.int32), np.array(needs, np.int32), new)


def _code_classes(y: list[Any], weights: Array, known: Labels) -> TargetBatch:
    indices = dict.fromkeys(y, -1)
    for label in indices:
        check_label(label)
    taught = indices if weights.all() else dict.fromkeys(y[row] for row in np.flatnonzero(weights))
    new = [label for label in taught if label not in known.indices]
    indices.update(known.indices)
    indices.update(zip(new, range(len(known.names), sys.maxsize), strict=False))
    codes = np.fromiter(map(indices.__getitem__, y), np.int32, len(y))
    codes[weights == 0] = -1
    firsts = np.searchsorted(np.maximum.accumulate(codes), [indices[label] for label in new])
    first_rows = dict(zip(new, firsts.tolist(), strict=True))
    return TargetBatch(np.arange(len(y) + 1), codes, codes + 1, first_rows)
