"""The sizes of stored models, beside those of fastText and Vowpal Wabbit."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import fasttext
import vowpalwabbit

from benchmarks.data import raw, streams
from benchmarks.data.raw import Examples
from benchmarks.harness.report import figure, publish, score, table
from benchmarks.harness.scores import share_right
from benchmarks.peers.vowpal import WORD, tuned_vowpal
from benchmarks.sections.real_input import estimator_for
from lpc_stream import export, load, save

# A small model is loaded first, so that the kernels are not counted.
_SERVER = """
import re, sys
from lpc_stream import load
def resident(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
load(sys.argv[1])
open("/proc/self/clear_refs", "w").write("5")
before, model = resident("VmRSS"), load(sys.argv[2])
print(resident("VmRSS") - before, resident("VmHWM") - before)
"""


def _megabytes(size: float) -> str:
    return figure(size / 1e6)


def _ours(train: Examples, test: Examples, folder: Path) -> list[list[Any]]:
    small, model, rows = estimator_for(train)(), estimator_for(train)(), []
    small.learn_many(train.xs[:9], train.ys[:9])
    save(small, folder / "small")
    model.learn_many(*train)
    for name, write in {"default": save, "exported": export}.items():
        write(model, path := folder / name)
        loaded = load(path)
        answers = list(map(getattr(loaded, "predict_tags_one", loaded.predict_one), test.xs))
        server = [sys.executable, "-c", _SERVER, folder / "small", path]
        growth = map(int, subprocess.run(server, capture_output=True, check=True).stdout.split())
        sizes = map(_megabytes, (path.stat().st_size, *growth))
        rows.append([name, score(share_right(answers, test.ys)), *sizes])
    return rows


def _peers(train: Examples, folder: Path) -> list[list[Any]]:
    lines = (
        " ".join(
            [f"__label__{tag}" for tag in (y if isinstance(y, list) else [y])]
            + WORD.findall(x["text"].lower())
        )
        for x, y in zip(*train, strict=True)
    )
    (folder / "train").write_text("\n".join(lines), encoding="utf-8")
    settings = {"epoch": 1, "wordNgrams": 2, "dim": 50, "bucket": 200_000, "verbose": 0}
    fasttext.train_supervised(str(folder / "train"), **settings).save_model(
        str(folder / "fastText")
    )
    vowpal = tuned_vowpal(train)[0]
    workspace = vowpalwabbit.Workspace(f"{vowpal.arguments} {vowpal.setting}")
    for example in vowpal.examples:
        workspace.learn(example)
    workspace.save(folder / "VW")
    workspace.finish()
    return [[n, "–", _megabytes((folder / n).stat().st_size), "–", "–"] for n in ("fastText", "VW")]


def measure_sizes() -> None:
    sets = {
        "banking77": (raw.text_in_order("banking77"), streams.banking_test()),
        "cooking": raw.official_split("cooking"),
    }
    rows = []
    for name, (train, test) in sets.items():
        # fastText may end in NaN unless its process is fresh.
        with tempfile.TemporaryDirectory() as folder, get_context("spawn").Pool(1) as pool:
            found = _ours(train.shuffled(), test, Path(folder))
            found += pool.apply(_peers, (train, Path(folder)))
        rows += [[name, *row] for row in found]
    header = ["set", "model", "test score", "file, MB", "growth once loaded, MB", "at the peak"]
    publish("sizes", table(header, rows))
