"""The user's description of the input."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable
from typing import Literal

from lpc_stream.encoding.names import in_canonical_order
from lpc_stream.settings import Settings, check_choice


class Features(Settings):
    """How to read the input, where its values alone do not tell.

    Parameters
    ----------
    text
        Features that hold free text, in any script.
    categorical
        Features whose values are categories even when they look like numbers.
    ignore
        Features to leave out, whatever they hold.
    absent
        What a missing key means: `"zero"`, as in River, or `"unknown"`.
    scale
        Whether the model scales its input. Turn it off only for input that is scaled already.
    ngrams
        Whether a short text also gives pairs of words and pieces of words. False: words alone.

    Examples
    --------
    >>> from lpc_stream import Features, PairwiseClassifier
    >>> model = PairwiseClassifier(features=Features(text=["body"], ignore=["id"]))
    >>> model.learn_one({"id": 1, "body": "My card was declined"}, "cards")
    >>> model.learn_one({"id": 2, "body": "Where is my parcel?"}, "delivery")
    >>> model.predict_one({"id": 3, "body": "Parcel is late"})
    'delivery'
    """

    def __init__(
        self,
        *,
        text: Iterable[Hashable] | None = None,
        categorical: Iterable[Hashable] | None = None,
        ignore: Iterable[Hashable] | None = None,
        absent: Literal["zero", "unknown"] = "zero",
        scale: bool = True,
        ngrams: bool = True,
    ) -> None:
        check_choice("absent", absent, "zero", "unknown")
        check_choice("scale", scale, True, False)
        check_choice("ngrams", ngrams, True, False)
        self.text = _name_list("text", text)
        self.categorical = _name_list("categorical", categorical)
        self.ignore = _name_list("ignore", ignore)
        self.absent = absent
        self.scale = scale
        self.ngrams = ngrams
        for first, second in itertools.combinations(("text", "categorical", "ignore"), 2):
            for name in getattr(self, first):
                if name in getattr(self, second):
                    raise ValueError(f"feature {name!r} is in both {first} and {second}; keep one")


def _name_list(argument: str, names: Iterable[Hashable] | None) -> list[Hashable]:
    if names is None:
        return []
    if isinstance(names, str | bytes) or not isinstance(names, Iterable):
        raise TypeError(f"{argument} is {names!r}; pass a list of names: {argument}=[{names!r}]")
    return in_canonical_order(names) if isinstance(names, set | frozenset) else list(names)
