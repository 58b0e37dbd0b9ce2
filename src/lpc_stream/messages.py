"""Messages whose advice differs between a program and the command."""

from __future__ import annotations

import re
import string
from typing import Any, Self

# A terminal acts on these, or reorders the text around them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class Message(str):
    """As a string it is in Python's terms. `for_command` says the same in flags."""

    for_command: str

    def __new__(cls, for_python: str, for_command: str | None = None) -> Self:
        message = super().__new__(cls, for_python)
        message.for_command = for_python if for_command is None else for_command
        return message


def message_of(cause: object) -> Message:
    """Of an exception, or of anything else."""
    if isinstance(cause, BaseException) and len(cause.args) == 1:
        cause = cause.args[0] if isinstance(cause.args[0], Message) else cause
    return cause if isinstance(cause, Message) else Message(str(cause))


def flag(name: str, value: str = "") -> Message:
    """An argument of `files.read`, given as the command spells it."""
    return Message(
        f"{name.removeprefix('--').replace('-', '_')}={value}", f"{name} {value}".strip()
    )


def format_message(template: str, *facts: object) -> Message:
    """Each `{}` takes a fact, and `{--flag}` or `{--flag:value}` is that `flag`."""
    parts: list[Any] = []
    remaining = iter(facts)
    for text, name, value, _ in string.Formatter().parse(template):
        parts.append(text)
        if name is not None:
            parts.append(flag(name, value or "") if name else next(remaining))
    messages = list(map(message_of, parts))
    return Message("".join(messages), "".join(each.for_command for each in messages))


def escaped(text: str) -> str:
    """A user's text for a terminal, with each control character written as Python does."""
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def raise_setting(name: str) -> Message:
    return Message(f"raise {name}", f"raise it with --set {name}=N")


def declare(role: str, feature: object) -> Message:
    """An argument of `Features`."""
    return Message(f"Features({role}=[{feature!r}])", f"--{role} {feature!r}")
