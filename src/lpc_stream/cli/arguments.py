"""The command's flags."""

from __future__ import annotations

import argparse
import contextlib
import datetime
import importlib.metadata
import math
import re
from pathlib import Path
from typing import Any, NoReturn

from lpc_stream.cli.models import LEARNERS
from lpc_stream.cli.tasks import ESTIMATORS
from lpc_stream.files.options import FORMAT_NAMES, FORMATS

_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(min|[smhdw]) ?")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # Without abbreviations, a new flag cannot break a script.
        super().__init__(**settings, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"lpc-stream: error: {message}; see {self.prog} --help\n")


def parser() -> argparse.ArgumentParser:
    main = _Parser(prog="lpc-stream", description="Learning by pairwise comparison on streams.")
    version = importlib.metadata.version("lpc-stream")
    main.add_argument("--version", action="version", version=f"lpc-stream {version}")
    commands = main.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")

    command("demo", "compare with River's models, on data that River ships")
    _add_evaluate(command("evaluate", "predict and then learn each example, or test a model"))
    _add_learn(command("learn", "create a model from a file, or go on with one"))
    _add_predict(command("predict", "answer each row of a file"))
    inspect = command("inspect", "describe a saved model")
    inspect.add_argument("model", type=Path, metavar="MODEL")
    inspect.add_argument("--top", type=_count, default=5, metavar="N", help="features for a label")
    inspect.add_argument("--json", action="store_true", help="print JSON, with every label")
    inspect.add_argument("--plot", type=Path, metavar="IMAGE", help="draw a ranker's leaderboard")
    inspect.add_argument("--html", type=Path, metavar="PAGE", help="write a page, with curves")
    export = command("export", "write a smaller copy of a model, for predicting only")
    export.add_argument("model", type=Path, metavar="MODEL")
    export.add_argument("copy", type=Path, metavar="COPY")
    precompile = command("precompile", "compile ahead for these models, or else for the usual ones")
    precompile.add_argument("models", type=Path, nargs="*", metavar="MODEL")
    return main


def _add_evaluate(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--model", type=Path, help="test this saved model, which learns nothing")
    add("--per-label", action="store_true", help="give each label's precision, recall and support")
    add("--delay", type=_delay, default=0, help="of each label: 1000 examples, or 6h with --time")
    add("--time", metavar="COLUMN", help="when each row came, for a delay in s, m, h, d or w")
    add("--plot", type=Path, metavar="IMAGE", help="draw the learning curve (needs matplotlib)")
    add("--compare", action="store_true", help="run two of River's models too")
    add("--probabilities", action="store_true", help="judge class probabilities too")
    add("--reliability", type=Path, metavar="IMAGE", help="do so, and draw a reliability diagram")
    add("--json", action="store_true", help="print the result as JSON")
    _add_training(command)


def _add_learn(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--model", type=Path, required=True, help="the model's file, new or not")
    add("--passes", type=_positive, default=1, metavar="N", help="go over the file N times")
    add("--checkpoint", type=_seconds, default=60, metavar="SECONDS", help="between saves (60)")
    add("--from-line", type=_count, default=0, metavar="N", help="pass over the rows before it")
    _add_training(command)


def _add_predict(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--model", type=Path, required=True, help="the model's file")
    add("--output", choices=("csv", "jsonl"), default="csv", help="the form of the answers")
    add("--top", type=_count, default=0, metavar="N", help="also give the N best labels")
    add("--probabilities", action="store_true", help="of every label, or of those of --top")
    add("--keep", action="append", default=[], metavar="COLUMNS", help="copy them to the output")
    _add_file(command)


def _add_training(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--shuffle", type=_count, metavar="SEED", help="read the whole file, and shuffle it first"
    )
    _add_file(command)
    add = command.add_argument_group(
        "columns", "COLUMNS are names, numbers from 0, patterns with *, or first..last, with commas"
    ).add_argument
    add("--target", metavar="COLUMN", help="the column to predict; or with --pair, two of scores")
    add("--tag-separator", metavar="TEXT", help="what stands between the tags of the target")
    purposes = {
        "--tags": "one column for each tag",
        "--ranks": "one column for each label of a ranking, or one of cells like a>b>c",
        "--pair": "the two names of a duel; the target is its result",
        "--text": "free text",
        "--categorical": "categories, even if they look like numbers",
        "--ignore": "to leave out",
    }
    for flag, purpose in purposes.items():
        add(flag, action="append", default=[], metavar="COLUMNS", help=purpose)
    add("--query", metavar="COLUMN", help="what groups the candidates; the target is their grade")
    add("--order", type=_grades, metavar="GRADES", help="lowest first: poor,fair,good or 1..5")
    add("--xml", type=Path, metavar="FILE", help="Mulan's list of an ARFF file's tags")

    add = command.add_argument_group("model").add_argument
    add("--estimator", choices=ESTIMATORS, help="pairwise by default")
    add("--learner", choices=LEARNERS, help="by default, one is chosen to suit the data")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an argument of the learner, of the estimator or of Features: covariance=tied",
    )


def _add_file(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "file",
        metavar="FILE",
        help=f"{FORMAT_NAMES}, maybe compressed; - is standard input",
    )
    add = command.add_argument_group("file", "by default, these are inferred from it").add_argument
    add("--format", choices=FORMATS)
    add("--encoding", metavar="NAME")
    add("--delimiter", type=lambda text: "\t" if text == r"\t" else text, metavar="CHARACTER")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    add("--day-first", action=argparse.BooleanOptionalAction, help="03/04/2024 is in April, or not")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--header", action=argparse.BooleanOptionalAction)
    add(
        "--unknown",
        action="append",
        metavar="TEXT",
        help="another mark of an unknown value; '' drops the usual ones",
    )
    command.add_argument(
        "--skip-bad-rows", action="store_true", help="count and report them, and do not stop"
    )


def _count(text: str, least: int = 0) -> int:
    if not text.isdecimal() or len(text) > 18 or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, {least} or more")
    return int(text)


def _positive(text: str) -> int:
    return _count(text, least=1)


def _delay(text: str) -> int | datetime.timedelta:
    if text.isdecimal():
        return _count(text)
    with contextlib.suppress(OverflowError):
        if text and not _SPAN.sub("", text):
            seconds = sum(float(count) * _UNITS[unit] for count, unit in _SPAN.findall(text))
            return datetime.timedelta(seconds=seconds)
    raise argparse.ArgumentTypeError(
        f"{text!r} is neither a number of examples nor a duration such as 90s, 30m, 6h, 2d or 1w"
    )


def _grades(text: str) -> list[str]:
    if ends := re.fullmatch(r"(-?\d{1,4})\.\.(-?\d{1,4})", text):
        first, last = int(ends[1]), int(ends[2])
        step = 1 if first <= last else -1
        return list(map(str, range(first, last + step, step)))
    return [grade.strip() for grade in text.split(",")]


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
