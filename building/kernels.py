"""Putting the usual models' compiled kernels in the wheel."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# An untested Numba keeps its own cache, which does not survive a move.
_SCRIPT = (
    "import sys; from lpc_stream.compiled.numba_private import IS_TESTED;"
    "IS_TESTED or sys.exit(1);"
    "from lpc_stream.cli.commands import precompile;"
    "precompile.compile_for_wheel()"
)


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._cache = tempfile.TemporaryDirectory()
        if version == "editable" or os.environ.get("LPC_STREAM_BUILD_KERNELS") == "0":
            return
        done = subprocess.run(
            [sys.executable, "-B", "-c", _SCRIPT],
            cwd=Path(self.root, "src"),
            env=os.environ | {"NUMBA_CACHE_DIR": self._cache.name},
        )
        if done.returncode:
            self.app.display_warning("lpc-stream's kernels will be compiled at their first use")
            return
        for entry in Path(self._cache.name).rglob("*.nbc"):
            build_data["force_include"][str(entry)] = f"lpc_stream/compiled/built/{entry.name}"
            build_data["pure_python"], build_data["infer_tag"] = False, True

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._cache.cleanup()
