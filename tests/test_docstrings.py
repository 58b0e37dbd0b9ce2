"""Every public name has a NumPy-style docstring. Its examples run as doctests of the source."""

import doctest
import importlib
import inspect
import re

import pytest

from tests.support import ROOT

# Those that the API reference lists.
MODULES = re.findall(
    r"^ +(lpc_stream\S*)$", (ROOT / "docs/api/index.rst").read_text("utf-8"), re.MULTILINE
)
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in map(importlib.import_module, MODULES)
    for name in module.__all__
}
TOP_LEVEL = {name: value for name, value in PUBLIC.items() if not inspect.ismodule(value)}


def own_members(cls):
    """The public methods and properties, but for those inherited from another package."""
    for name, member in inspect.getmembers(cls):
        function = getattr(member, "fget", member)
        module = getattr(function, "__module__", None) or ""
        if inspect.isroutine(function) and module.startswith("lpc_stream") and name[0] != "_":
            yield function.__qualname__, member


MEMBERS = {
    name: member
    for cls in filter(inspect.isclass, TOP_LEVEL.values())
    for name, member in own_members(cls)
}
EVERYTHING = TOP_LEVEL | MEMBERS
CALLABLES = {name: value for name, value in EVERYTHING.items() if callable(value)}
FUNCTIONS = {name: value for name, value in CALLABLES.items() if not inspect.isclass(value)}


def docstring(value):
    """An overriding method may inherit its docstring. A class needs its own."""
    text = value.__doc__ if inspect.isclass(value) else inspect.getdoc(value)
    return inspect.cleandoc(text or "")


def sections(value):
    _summary, *parts = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", docstring(value))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def arguments(value):
    if inspect.isclass(value) and not inspect.isfunction(value.__init__):
        return []
    return [name for name in inspect.signature(value).parameters if name != "self"]


def test_the_reference_lists_every_public_module():
    exported = {name for name, value in PUBLIC.items() if inspect.ismodule(value)}
    assert {"lpc_stream", "lpc_stream.distributed", "lpc_stream.sklearn", *exported} <= {*MODULES}


@pytest.mark.parametrize("name", EVERYTHING)
def test_a_docstring_starts_with_a_summary_of_one_line(name):
    assert re.match(r".+\.(\n\n|$)", docstring(EVERYTHING[name]))


@pytest.mark.parametrize("name", CALLABLES)
def test_every_argument_is_described_and_no_other(name):
    value = CALLABLES[name]
    entries = re.findall(r"^(\S.*)\n {4}\S", sections(value).get("Parameters", ""), re.MULTILINE)
    described = [each for entry in entries for each in entry.split(" : ")[0].split(", ")]
    assert sorted(described) == sorted(arguments(value))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_result_is_described(name):
    function = FUNCTIONS[name]
    returns_nothing = inspect.signature(function).return_annotation in (None, "None")
    is_unavailable = sections(function).get("Raises", "").startswith("NotImplementedError")
    is_described = bool({"Returns", "Yields"} & sections(function).keys())
    assert is_described != (returns_nothing or is_unavailable)


@pytest.mark.parametrize("name", TOP_LEVEL)
def test_a_class_or_function_has_an_example_that_uses_it_and_shows_a_result(name):
    examples = doctest.DocTestParser().get_examples(sections(TOP_LEVEL[name]).get("Examples", ""))
    assert any(name.rpartition(".")[2] in example.source for example in examples)
    assert any(example.want for example in examples)


def test_a_propertys_summary_has_no_colon_which_sphinx_would_read_as_ending_a_type():
    properties = {name: value for name, value in MEMBERS.items() if isinstance(value, property)}
    assert not [name for name, value in properties.items() if re.match(".*:", docstring(value))]
