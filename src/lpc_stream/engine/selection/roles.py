"""Finding, from the categories that a key has had, that it holds ids or text."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from lpc_stream.encoding.text.prose import is_prose, is_text
from lpc_stream.encoding.vocabulary.fields import HAS_PROSE, SAMPLED_CATEGORIES, passes_check
from lpc_stream.encoding.vocabulary.rebuilding import follow_roles
from lpc_stream.encoding.vocabulary.usage import category_uses
from lpc_stream.engine.model import Model

_FEWEST_TEXTS, _FEWEST_IDS = 4, SAMPLED_CATEGORIES
# Ids are a key's categories if there are so many for each of its cells.
_ID_SHARE = 0.5


def infer_roles(model: Model, x: Any, before: Mapping[Hashable, int]) -> None:
    """After an example's new categories were admitted, given how many each key had before.

    It acts only where a kernel would have declined, so that it falls the same way on every path.
    """
    encoder, flattener = model.encoder, model.flattener
    for key, earlier in before.items():
        count = encoder.fields.count_categories(key)
        if count <= earlier or key in flattener.ids or not passes_check(earlier, count - earlier):
            continue
        value, prose = x.get(key), flattener.prose_counts.get(key, 0)
        if earlier < SAMPLED_CATEGORIES and flattener.is_open(key, value) and is_prose(value):
            flattener.prose_counts = flattener.prose_counts | {key: (prose := prose + 1)}
            encoder.fields.facts[HAS_PROSE, encoder.fields.index_of[key]] = True
        share = min(prose / min(count, SAMPLED_CATEGORIES), 1)
        if count < (_FEWEST_TEXTS if prose else _FEWEST_IDS) or encoder.is_time(key):
            continue
        cells = category_uses(encoder, key)
        if is_text(share * count, cells):
            # A warm-up decides this for itself, as it must be able to learn its examples again.
            if not model.warm_up and key not in flattener.texts:
                flattener.texts |= {key}
                follow_roles(encoder)
        elif count >= _FEWEST_IDS and count >= _ID_SHARE * cells:
            flattener.ids |= {key}
            follow_roles(encoder)
