"""Running a command, and reporting how it ended."""

from __future__ import annotations

import atexit
import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from lpc_stream.cli import output
from lpc_stream.cli.arguments import parser

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def collect_seldom() -> None:
    """Searching Numba's objects for garbage takes an eighth of the time to import and compile."""
    gc.set_threshold(100_000)


def main(arguments: Sequence[str] | None = None) -> int:
    flags = parser().parse_args(arguments)
    flags.warnings = output.Warnings()
    collect_seldom()
    # Otherwise Python would end by searching all of Numba's objects for garbage.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            # Some libraries' notes to each other's developers are user warnings too.
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.showwarning = flags.warnings.show
            # Each command loads only what it needs: River's models take a second to import.
            status = importlib.import_module(f"lpc_stream.cli.commands.{flags.command}").run(flags)
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (MemoryError, OSError, RuntimeError, ValueError) as error:
        output.say("error", output.describe(error))
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status or 0
