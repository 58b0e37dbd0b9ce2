"""Hatchling, but a wheel's build also needs what the package needs, to compile its kernels."""

import os
import tomllib
from pathlib import Path
from typing import Any

from hatchling import build


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    needed = [] if os.environ.get("LPC_STREAM_BUILD_KERNELS") == "0" else project["dependencies"]
    return [*build.get_requires_for_build_wheel(config_settings), *needed]


def __getattr__(name: str) -> Any:
    return getattr(build, name)
