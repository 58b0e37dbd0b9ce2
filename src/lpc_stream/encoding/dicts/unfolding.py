"""Unfolding the usual record in a kernel: dicts within dicts, and lists of strings.

It gives what `records.unfolded` would, and leaves every other value, and every error, to that.
"""

from __future__ import annotations

from typing import Any

from lpc_stream.compiled import cpython, dicts
from lpc_stream.compiled.jit import kernel, run
from lpc_stream.encoding.names import CATEGORY, NOTHING, NUMBER, PROSE
from lpc_stream.encoding.row import Routines
from lpc_stream.encoding.text.rules import TextRules

# Python takes over beyond these, well before any limit that it has to enforce.
_DEEPEST, _MOST_VALUES, _LONGEST_PREFIX = 8, 4096, 200
GIVEN_UP = -1


def unfold_dict(
    routines: Routines,
    rules: TextRules,
    roles: object,
    flat: object,
    x: object,
    prefix: object,
    depth: int,
) -> int:
    """Add the members of a private dict to `flat`. Gives how many values it met, or `GIVEN_UP`."""
    position, count = 0, cpython.dict_size(x)
    if depth and count > _MOST_VALUES:
        return GIVEN_UP
    for _ in range(cpython.dict_size(x)):
        position, key, item = dicts.next_item(x, position)
        if depth and not (cpython.is_str(key) and cpython.string_size(key) <= _LONGEST_PREFIX):
            return GIVEN_UP
        path = cpython.joined(prefix, key) if depth else key
        if not cpython.identity(path):
            return GIVEN_UP
        within = _add((routines, rules, roles, flat), path, item, depth)
        if depth:
            cpython.release(path)
        count += within
        if within == GIVEN_UP or (within and count > _MOST_VALUES):
            return GIVEN_UP
    return count


@kernel
def _add(job: Any, path: Any, item: Any, depth: int) -> int:
    routines, rules, roles, flat = job
    is_bag = cpython.is_list(item) and cpython.list_size(item) > 0
    is_bag = is_bag and cpython.is_str(cpython.list_item(item, 0))
    if not (is_bag or cpython.is_dict(item)):
        size = cpython.dict_size(flat)
        is_put = not cpython.put(flat, path, item) and cpython.dict_size(flat) > size
        return 0 if is_put else GIVEN_UP
    role = cpython.get_int(roles, path, NUMBER) if cpython.dict_size(roles) else NUMBER
    role = NUMBER if role == PROSE else role
    if role == NOTHING:
        return 0
    if is_bag:
        return _add_bag(rules, flat, path, item) if role in (NUMBER, CATEGORY) else GIVEN_UP
    if role != NUMBER or depth == _DEEPEST or not cpython.is_str(path):
        return GIVEN_UP
    members, count = cpython.copy_dict(item), GIVEN_UP
    if cpython.identity(members) and cpython.string_size(path) <= _LONGEST_PREFIX:
        prefix = cpython.joined(path, rules.dot)
        if cpython.identity(prefix):
            count = run(routines.unfold_dict, (*job, members, prefix, depth + 1))
        cpython.release(prefix)
    cpython.release(members)
    return count


@kernel
def _add_bag(rules: TextRules, flat: Any, path: Any, bag: Any) -> int:
    if cpython.list_size(bag) > _MOST_VALUES:
        return GIVEN_UP
    items = cpython.copy_list(bag)
    count = cpython.list_size(items) if cpython.identity(items) else GIVEN_UP
    for place in range(count):
        item = cpython.list_item(items, place)
        if not (cpython.is_str(item) and 0 < cpython.string_size(item) <= _LONGEST_PREFIX):
            count = GIVEN_UP
            break
        name = cpython.new_tuple((rules.category, path, item))
        is_put = cpython.identity(name) != 0 and not cpython.put(flat, name, rules.one)
        cpython.release(name)
        if not is_put:
            count = GIVEN_UP
            break
    cpython.release(items)
    return count
