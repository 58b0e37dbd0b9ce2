"""The base of what a task keeps besides the models of its pairs."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import ClassVar

from lpc_stream.compiled.structs import struct
from lpc_stream.compiled.tables import Tables


@struct
class Aggregator(Tables):
    # Whether it learns from the margins of pairs, so that shards of them cannot be trained apart.
    reads_other_pairs: ClassVar[bool] = False

    def check_labels(self, new: Sequence[Hashable]) -> None:
        """Raise an error if the task cannot take these new labels."""

    def follow_labels(self, labels: Sequence[Hashable]) -> None:
        """Derive whatever depends on what the labels are. It is called whenever they change."""
