"""The disk cache, on a copy of the package and a kernel that is quick to compile."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lpc_stream

ENTRY = """
from lpc_stream.compiled.lanes import padded

def entry(length):
    return padded(length)
"""
SCRIPT = """
from lpc_stream.compiled import jit
from lpc_stream.probe import entry
print(jit.entry_point(entry, int)(3), "cached" if jit._owners[0].stats.cache_hits else "compiled")
"""
STRUCTS = """
from lpc_stream.compiled import jit
from lpc_stream.compiled.structs import Struct, struct

@struct
class Counter(Struct):
    count: int

    @jit.method
    def add(self, more):
        self.count += more
        return self.count

def twice(counter: Counter) -> int:
    return 2 * counter.add(3)

@jit.helper
def total(counter: Counter, address: int) -> int:
    return jit.run(address, (counter,))
"""
LEARNING = """
from lpc_stream import Features, PairwiseClassifier, learners
model = PairwiseClassifier(learners.Perceptron(), features=Features(text=["t"]))
for text, label in [("one", "x"), ("two", "y")] * 2:
    model.learn_one({"t": text}, label)
print(model.predict_one({"t": "two"}))
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "lpc_stream"
    shutil.copytree(Path(lpc_stream.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    (copy / "probe.py").write_text(ENTRY)
    return copy


def start(package, script=SCRIPT, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", script]
    return subprocess.Popen(
        command, cwd=package.parent, env=environment, stdout=subprocess.PIPE, text=True
    )


def run(package, **variables):
    return start(package, **variables).communicate()[0].strip()


def test_an_edit_in_another_file_is_noticed(package):
    assert [run(package), run(package)] == ["8 compiled", "8 cached"]
    lanes = package / "compiled" / "lanes.py"
    lanes.write_text(lanes.read_text().replace("& -LANES", "| 1"))
    assert run(package) == "11 compiled"


def test_an_edit_to_the_command_recompiles_nothing(package):
    run(package)
    with open(package / "cli" / "main.py", "a") as file:
        file.write("# edited\n")
    assert run(package) == "8 cached"


def test_a_damaged_file_is_replaced(package):
    run(package)
    [path] = package.rglob("*.nbc")
    content = path.read_bytes()
    for damaged in (content[:500], content[:-900] + bytes(100) + content[-800:]):
        path.write_bytes(damaged)
        assert run(package) == "8 compiled"
    assert run(package) == "8 cached"


def test_processes_may_start_cold_together(package):
    processes = [start(package) for _ in range(3)]
    assert [process.communicate()[0].split()[0] for process in processes] == ["8"] * 3
    assert run(package) == "8 cached"


def as_untested(package):
    private = package / "compiled" / "numba_private.py"
    private.write_text(private.read_text().replace("IS_TESTED = ", "IS_TESTED = False and "))


def test_an_untested_numba_compiles_structs_methods_and_routines(package):
    as_untested(package)
    (package / "probe.py").write_text(STRUCTS)
    script = "from lpc_stream.probe import *; print(total(Counter(), jit.routine(twice)))"
    assert [run(package, script=script), run(package, script=script)] == ["6", "6"]
    assert list(package.rglob("*.nbi")), "Numba's own cache keeps an index"


@pytest.mark.slow
def test_an_untested_numba_notices_edits_and_learns(package):
    as_untested(package)
    assert [run(package), run(package)] == ["8 compiled", "8 cached"]
    assert list(package.rglob("*.nbi")), "Numba's own cache keeps an index"
    lanes = package / "compiled" / "lanes.py"
    lanes.write_text((source := lanes.read_text()).replace("& -LANES", "| 1"))
    assert run(package) == "11 compiled"
    lanes.write_text(source)
    assert run(package, script=LEARNING) == "y"


def test_code_from_outside_the_package_is_not_cached(package):
    (package.parent / "outside.py").write_text(ENTRY)
    script = SCRIPT.replace("lpc_stream.probe", "outside")
    assert [run(package, script=script), run(package, script=script)] == ["8 compiled"] * 2


def test_nowhere_to_write_is_no_error(package):
    # A file in a folder's place stops even the superuser.
    blocked = package / "__pycache__"
    blocked.write_text("")
    nowhere = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert [run(package, **nowhere), run(package, **nowhere)] == ["8 compiled"] * 2


def test_entries_that_came_in_the_wheel_serve_wherever_it_is_installed(package, tmp_path):
    run(package)
    [entry] = package.rglob("*.nbc")
    (built := package / "compiled" / "built").mkdir()
    entry.rename(built / entry.name)
    (tmp_path / "elsewhere").mkdir()
    moved = package.rename(tmp_path / "elsewhere" / "lpc_stream")
    assert [run(moved), run(moved, NUMBA_CPU_NAME="generic")] == ["8 cached", "8 compiled"]


def test_a_cache_that_cannot_be_written_is_read(package, tmp_path):
    # Permissions would not stop the superuser.
    refusing = """
import os, sys
def refuse(event, facts):
    if event == "os.mkdir" or (event == "open" and facts[2] & (os.O_WRONLY | os.O_RDWR)):
        raise PermissionError
sys.addaudithook(refuse)
"""
    for place in ({}, {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}):
        found = [run(package, script=start + SCRIPT, **place) for start in (refusing, "", refusing)]
        assert found == ["8 compiled", "8 compiled", "8 cached"]
