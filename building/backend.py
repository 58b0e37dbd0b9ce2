"""Hatchling, but a wheel's build also needs what the package needs, to compile its kernels."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling import build


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [*build.get_requires_for_build_wheel(config_settings), *project["dependencies"]]


def __getattr__(name: str) -> Any:
    return getattr(build, name)
