"""A key may be data too, such as an address or a word. So a rare one is stored as a digest.

Each rare step of its path becomes a *token*. The feature goes by that name until its key comes
again, and then takes its own name back.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import SEAL, TOKEN, token_of
from lpc_stream.encoding.records import DEEPEST
from lpc_stream.encoding.scaling.sightings import are_frequent
from lpc_stream.encoding.text.digests import KEY_BITS, digest_of_key, digests_of
from lpc_stream.encoding.vocabulary.objects import parents_of

NOT_SEALED = -1


def _paths_of(key: str) -> list[str]:
    return [*parents_of(key), key] if "." in key else [key]


def sealed_forms(masks: Mapping[Hashable, int], public: Collection[Hashable]) -> dict[Any, str]:
    """Of the rare keys, given each key's sightings. `public` has those that the user declared."""
    keys, by_path = [key for key in masks if isinstance(key, str)], collections.Counter[str]()
    for key in keys:
        for path in _paths_of(key):
            by_path[path] |= masks[key]
    shown = {path for key in public if isinstance(key, str) for path in _paths_of(key)}
    is_rare = ~are_frequent(np.fromiter(by_path.values(), np.int64))
    rare = [path for path in sorted(itertools.compress(by_path, is_rare)) if path not in shown]
    forms: dict[Any, str] = {}
    taken = {int(match[1], 16) for match in map(TOKEN.search, keys) if match}
    for path, digest in zip(rare, digests_of(rare, KEY_BITS), strict=True):
        *parents, _ = _paths_of(path)
        step = path[len(parents[-1]) + 1 :] if parents else path
        if not TOKEN.fullmatch(step):
            # Two keys that share a digest must not share a name.
            while digest in taken:
                digest += 1 << KEY_BITS
            taken.add(digest)
            step = token_of(digest, step)
        forms[path] = f"{forms.get(parents[-1], parents[-1])}.{step}" if parents else step
    return forms


@struct
class SealedKeys(Struct):
    """The tokens in a loaded model's keys, by their ascending digests."""

    size: int
    digests: Array = array(np.int64)
    is_open: Array = array(np.bool_)
    # The key that ends in each, if no other has that token and it names one number; else None.
    plain_keys: object

    def __init__(self, keys: Iterable[Hashable] = (), others: Iterable[Hashable] = ()) -> None:
        """Given the keys of single numbers, and all other keys."""
        others = {key for key in others if is_sealed(key)}
        self._holders = collections.defaultdict(list)
        self._present: dict[str, str] = {}
        # The last keys that revealed nothing. A stream mostly brings the same ones again.
        self.idle: list[Hashable] = []
        for key in {*filter(is_sealed, keys), *others}:
            for match in TOKEN.finditer(str(key)):
                self._holders[int(match[1], 16) % (1 << 63)].append(str(key))
        self.digests = np.array(sorted(self._holders), np.int64)
        self.size, self.is_open = len(self.digests), np.zeros(len(self.digests), bool)
        self.plain_keys = [
            first if not rest and first not in others and _ends_in_only_token(first) else None
            for first, *rest in map(self._holders.__getitem__, self.digests.tolist())
        ]

    @method
    def find(self, key: Any) -> int:
        """The place of a string's token, if that is still in use."""
        digest, first, last = digest_of_key(key), 0, self.size
        while first < last:
            middle = (first + last) // 2
            first, last = (middle + 1, last) if self.digests[middle] < digest else (first, middle)
        is_found = first < self.size and self.digests[first] == digest and not self.is_open[first]
        return first if is_found else NOT_SEALED

    @method
    def open_sparse(self, place: int, key: Any, codes: Any, sparse_keys: Any) -> bool:
        """Give a sparse number its key back, or leave it to Python. It may fail."""
        sealed = cpython.list_item(self.plain_keys, place)
        code = -1 if cpython.is_none(sealed) else cpython.get_int(codes, sealed, -1)
        if code < 0 or not cpython.is_str(key) or not cpython.put_number(codes, key, code):
            return False
        cpython.set_item(sparse_keys, code, key)
        cpython.delete(codes, sealed)
        self.is_open[place] = True
        return True

    def renaming(self, keys: Iterable[str]) -> tuple[dict[str, str], Array]:
        """What these keys reveal: new forms by stored form, and the places of the tokens."""
        paths = list(dict.fromkeys(itertools.chain.from_iterable(map(_paths_of, keys))))
        digests = np.array(digests_of(paths, KEY_BITS), np.int64)
        places = np.searchsorted(self.digests, digests).clip(max=self.size - 1)
        found = np.flatnonzero((self.digests[places] == digests) & ~self.is_open[places])
        forms: dict[str, str] = {}
        for at in found.tolist():
            step = paths[at].split(".", DEEPEST)[-1]
            token = token_of(int(digests[at]), step)
            for holder in self._holders[int(digests[at])]:
                forms[holder] = forms.get(holder, self.present(holder)).replace(token, step)
        return forms, places[found]

    def present(self, holder: str) -> str:
        return self._present.get(holder, holder)

    def note(self, forms: Mapping[str, str], places: Array) -> None:
        self._present.update(forms)
        self.is_open[places] = True


def revealed(keys: Iterable[Hashable], names: Iterable[Hashable]) -> dict[Any, str]:
    """The sealed keys that are among these names, each with its name."""
    sealed_keys = SealedKeys(keys)
    strings = (name for name in names if isinstance(name, str))
    return sealed_keys.renaming(strings)[0] if sealed_keys.size else {}


def is_sealed(key: Hashable) -> bool:
    return isinstance(key, str) and SEAL in key


def _ends_in_only_token(key: str) -> bool:
    return key.count(SEAL) == 1 and SEAL in key.rpartition(".")[2]
