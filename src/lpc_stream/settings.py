"""The base of settings objects, and checks of their arguments."""

from __future__ import annotations

import math
import numbers
from typing import Any, Literal, Self

from river import base

Forgetting = float | Literal["auto"] | None


class Settings(base.Base):
    """Like one of River's optimisers, it clones and prints, and holds nothing learned."""

    __slots__ = ("_is_frozen",)

    def _frozen(self) -> Self:
        """The copy that a model shows as its argument, in which a change would do nothing."""
        twin = self.clone()
        twin._is_frozen = True
        return twin

    def __setattr__(self, name: str, value: Any) -> None:
        if getattr(self, "_is_frozen", False):
            kind = type(self).__name__
            raise AttributeError(
                f"this {kind} belongs to a model, and cannot change; build a new model with "
                f"{kind}({name}=...)"
            )
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))

    def _get_params(self) -> dict[str, Any]:
        # River's version inspects the signature, which is too slow for comparing learners.
        return dict(vars(self))

    def __repr__(self) -> str:
        arguments = ", ".join(
            f"{name}={value!r}" for name, value in self._get_params().items() if value is not None
        )
        return f"{type(self).__name__}({arguments})"

    __str__ = __repr__

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An argument that is newer than a pickle gets its default.
        type(self).__init__(self, **state)

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and other._get_params() == self._get_params()

    def __hash__(self) -> int:
        return hash(type(self))


class FixedDict(dict[Any, Any]):
    """The copy that a model shows as its argument. Its own copies are plain dicts."""

    def _refuse(self, *_arguments: Any, **_named: Any) -> Any:
        raise TypeError("this dict belongs to a model, and cannot change; give the model a new one")

    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse

    def __ior__(self, other: Any) -> Any:  # type: ignore[misc]
        return self | other

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


def check_choice(name: str, value: Any, *choices: Any) -> None:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; use one of {', '.join(map(repr, choices))}")


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} is {value!r}; it must be a whole number, {least} or more")
    if int(value) > most:
        raise ValueError(f"{name} is {value!r}; it can be {most} at most")


def check_forgetting(value: Any) -> None:
    is_rate = (
        isinstance(value, numbers.Real) and not isinstance(value, bool) and 0 < float(value) <= 1
    )
    if not (is_rate or value is None or (isinstance(value, str) and value == "auto")):
        raise ValueError(
            f"forgetting is {value!r}; pass None, 'auto', or a rate above 0 and up to 1"
        )


def check_positive(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} is {value!r}; it must be a number")
    if not 0 < float(value) < math.inf:
        raise ValueError(f"{name} is {value!r}; it must be positive and finite")


def is_probability(value: Any) -> bool:
    """Short of certainty either way."""
    return isinstance(value, numbers.Real) and 0 < float(value) < 1


def check_precision(value: Any) -> None:
    if not (value is None or is_probability(value)):
        raise ValueError(f"precision is {value!r}; pass None, or a share above 0 and below 1")
