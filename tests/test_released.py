"""Every name, argument and flag of a release stays. `python -m tests.test_released` lists them."""

import inspect
from abc import ABC
from pathlib import Path

import lpc_stream
from lpc_stream import distributed, files, learners, metrics, sklearn
from lpc_stream.cli.arguments import parser

RELEASED = Path(__file__).with_name("released.txt")


def arguments(name, function):
    """A line for each. One that can be given by position keeps its place too."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self":
            position = "*" if each.kind is each.KEYWORD_ONLY else place
            default = "" if each.default is each.empty else f"={each.default!r}"
            yield f"{name}({position}: {each.name}{default})"


def is_ours(value):
    owner = getattr(value, "fget", value)
    return (getattr(owner, "__module__", None) or "").startswith("lpc_stream")


def members(name, value):
    yield name
    if inspect.isfunction(value):
        yield from arguments(name, value)
    elif inspect.isclass(value):
        bases = [base for base in value.__mro__ if not is_ours(base) and base not in (object, ABC)]
        yield from (f"{name} is a {base.__name__}" for base in bases)
        for own, member in inspect.getmembers(value, is_ours):
            if own == "__init__" or not own.startswith("_"):
                yield from members(f"{name}.{own}", member)


def flags():
    [commands] = parser()._subparsers._group_actions
    for name, command in commands.choices.items():
        for action in command._actions:
            for flag in action.option_strings or [action.dest]:
                yield f"lpc-stream {name} {flag}"
                yield from (f"lpc-stream {name} {flag} {choice}" for choice in action.choices or ())


def public():
    lines = set(flags())
    for module in (lpc_stream, distributed, files, learners, metrics, sklearn):
        for name in module.__all__:
            lines.update(members(f"{module.__name__}.{name}", getattr(module, name)))
    return {line.removeprefix("lpc_stream.") for line in lines}


def test_nothing_that_was_released_is_gone():
    assert set(RELEASED.read_text("utf-8").splitlines()) - public() == set()


if __name__ == "__main__":
    print(*sorted(public()), sep="\n")
