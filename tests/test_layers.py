"""Imports run one way."""

import ast
import re
from pathlib import Path

import pytest

from lpc_stream.compiled.cache import WITHOUT_KERNELS

SOURCE = Path(__file__).parents[1] / "src" / "lpc_stream"
# Each may import those before it.
LAYERS = [
    *("scores", "pipelines", "settings", "messages", "compiled", "encoding", "preferences"),
    *("learners", "aggregation", "engine", "estimators", "persistence", "metrics", "files"),
    *("distributed", "sklearn", "cli"),
]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, layer, *_ = f"{start}{alias.name}.".split(".")
                if package == "lpc_stream":
                    # A public name comes through the whole package, which only the last may use.
                    yield layer if layer in LAYERS else LAYERS[-1]


def test_every_package_has_its_place():
    packages = {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    assert packages | {path.stem for path in SOURCE.glob("[!_]*.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it(layer):
    paths = [*SOURCE.glob(f"{layer}.py"), *SOURCE.glob(f"{layer}/**/*.py")]
    imported = {each for path in paths for each in imported_layers(path)}
    assert imported <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_the_layers_that_the_cache_ignores_are_on_top_and_compile_nothing():
    assert set(LAYERS[-len(WITHOUT_KERNELS) :]) == set(WITHOUT_KERNELS)
    for layer in WITHOUT_KERNELS:
        for path in [*SOURCE.glob(f"{layer}.py"), *SOURCE.glob(f"{layer}/**/*.py")]:
            assert not re.search(r"compiled\.jit|@struct", path.read_text("utf-8")), path


def test_numbas_private_names_are_in_one_module():
    private = re.compile(
        r"numba\.(core|np|cpython|experimental)|\b_nrt|\._cache\b|_getvalue|make_array|Template\b|typing_context"
    )
    users = {path.name for path in SOURCE.rglob("*.py") if private.search(path.read_text("utf-8"))}
    assert users == {"numba_private.py"}


@pytest.mark.parametrize("layer", ["distributed", "sklearn", "cli"])
def test_the_top_layers_do_not_reach_into_a_model(layer):
    assert not [
        path for path in SOURCE.glob(f"{layer}/**/*.py") if "_engine" in path.read_text("utf-8")
    ]
