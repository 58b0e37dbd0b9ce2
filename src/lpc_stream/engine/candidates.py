"""Limiting a vote to the labels in `among`, in a routine."""

from __future__ import annotations

from typing import Any

from lpc_stream.aggregation.merges import Merges
from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.sorting import scores_higher, sort
from lpc_stream.encoding.outcomes import COMPLETE, NEEDS_TARGET
from lpc_stream.engine.codecs import Codec


def choose_candidates(
    codec: Codec,
    merges: Merges,
    tournament: Tournament,
    among: object,
    answer: object,
    is_checked: int,
) -> int:
    """Seat them, as `Labels.select` would. An answer that is a dict gets a key for each.

    Unless Python has checked them, it declines whatever may be an error.
    """
    is_chosen = tournament.reach[: cpython.list_size(codec.names)]
    for label in range(len(is_chosen)):
        is_chosen[label] = label < codec.hidden
    if cpython.set_contains(codec.collection_types, cpython.type_of(among)) <= 0:
        return NEEDS_TARGET
    names = cpython.copy_list(among)
    is_plain = cpython.identity(names) != 0
    for place in range(cpython.list_size(names) if is_plain else 0):
        name = cpython.list_item(names, place)
        label = cpython.get_int(codec.indices, name, -1)
        # A column that was never relevant has no index, and yet a place in the answer.
        is_unknown = label == -1 and (cpython.is_str(name) or cpython.is_int(name))
        if label >= codec.hidden:
            is_chosen[label] = 1
        elif label == cpython.FAILED or not (is_checked or (is_unknown and not codec.has_columns)):
            is_plain = False
            break
    cpython.release(names)
    if cpython.identity(cpython.pending_error()) == cpython.identity(codec.unhashable):
        cpython.clear_error()
    for place in range(merges.size):
        is_chosen[merges.parts[place]] = is_chosen[merges.firsts[place]]
    tournament.size = 0
    for label in range(len(is_chosen)):
        if is_chosen[label]:
            tournament.labels[tournament.size] = label
            tournament.size += 1
    if not (is_plain and tournament.size):
        return NEEDS_TARGET
    is_keyed = not (is_checked or cpython.is_none(answer) or cpython.is_list(answer))
    return NEEDS_TARGET if is_keyed and not _add_keys(codec, tournament, answer) else COMPLETE


@kernel
def _add_keys(codec: Codec, tournament: Tournament, answer: Any) -> bool:
    """In the order that users see."""
    listed = cpython.get_attribute(codec.labels, codec.listed_name)
    order, is_done = (
        tournament.ranking[: tournament.size - codec.hidden],
        cpython.identity(listed) != 0,
    )
    for place in range(len(order)):
        label = order[place] = tournament.labels[codec.hidden + place]
        at = cpython.get_int(listed, cpython.list_item(codec.names, label), 0) if is_done else 0
        tournament.lost_votes[label], is_done = -at, is_done and at != cpython.FAILED
    cpython.release(listed)
    sort(order, scores_higher, tournament.lost_votes)
    for label in order:
        is_done = is_done and not cpython.put(
            answer, cpython.list_item(codec.names, label), codec.no
        )
    return is_done
