"""The command's arguments, and how it reports errors and warnings."""

from __future__ import annotations

import argparse
import importlib.metadata
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lpc_stream.files.source import FileError

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = _show_warning
            _run(options)
    except FileError as error:
        print(f"lpc-stream: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _run(options: argparse.Namespace) -> None:
    # Each command loads only what it needs: River's models take a second to import.
    if options.command == "demo":
        from lpc_stream.cli.demo import demo

        demo()
    else:
        from lpc_stream.cli.evaluate import evaluate

        evaluate(options.file, options.target, options.shuffle, options.json)


def _parser() -> argparse.ArgumentParser:
    # Without abbreviations, a new flag cannot break a script.
    parser = argparse.ArgumentParser(
        prog="lpc-stream",
        description="Learning by pairwise comparison on data streams.",
        allow_abbrev=False,
    )
    version = importlib.metadata.version("lpc-stream")
    parser.add_argument("--version", action="version", version=f"lpc-stream {version}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="compare with River's models, on data that River ships")
    evaluate = commands.add_parser(
        "evaluate", help="predict and then learn each example of a file", allow_abbrev=False
    )
    evaluate.add_argument("file", type=Path, metavar="FILE", help="LIBSVM or CSV, gzipped or not")
    evaluate.add_argument(
        "--target",
        metavar="COLUMN",
        help="a CSV column's name, or its number counted from 0 (default: the last column)",
    )
    evaluate.add_argument(
        "--shuffle", type=_seed, metavar="SEED", help="read the whole file, and shuffle it first"
    )
    evaluate.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def _show_warning(message: Warning | str, *_context: Any, **_more: Any) -> None:
    print(f"lpc-stream: warning: {message}", file=sys.stderr)
