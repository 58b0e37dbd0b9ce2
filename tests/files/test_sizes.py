"""Small files that unpack to a great deal are read in bounded memory, or refused at once."""

import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from lpc_stream import Features, PairwiseClassifier, files
from lpc_stream.encoding.values import LONGEST_TEXT
from lpc_stream.files.options import Options
from lpc_stream.files.source import Source
from tests.support import snapshot, train

# With the cap, a failure cannot take the machine down. It prints its peak in MiB.
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
from lpc_stream import files
from lpc_stream.cli.main import main
try:
    print(sum(1 for _ in files.read(sys.argv[1])))
except files.FileError as error:
    print(error)
main(["learn", sys.argv[1], "--model", sys.argv[1] + ".lpc"])
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""
MEMBERS = [f"m{n}" for n in range(30_000)]
LIGATURES = "\ufdfa" * 1_500_000


def nested(*keys, members=MEMBERS):
    return json.dumps({key: dict.fromkeys(members, 1) for key in keys} | {"y": "a"}) + "\n"


def shared_cell(cell, rows, **options):
    def write(path):
        column = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [cell])
        if options.pop("in_lists", False):
            column = pa.ListArray.from_arrays(np.arange(0, rows + 1, rows // 2), column)
        table = pa.table({"cell": column, "y": ["a", "b"] * (len(column) // 2)})
        parquet.write_table(
            table, path, compression="zstd", dictionary_pagesize_limit=1 << 24, **options
        )

    return write


REFUSED = {
    "json key": (nested("k" * 100_000), "limit of 10,000 characters"),
    "json keys": (
        nested(*(f"{n:k>5000}" for n in range(300)), members=MEMBERS[:3000]),
        "names are over the limit",
    ),
    "namespace": (f"1 |{'n' * 100_000} {' '.join(MEMBERS)}\n", "limit of 10,000 characters"),
    "shorter namespace": (f"1 |{'n' * 9000} {' '.join(MEMBERS)}\n", "names are over the limit"),
    "text": ("t,y\n" + "a b " * 4_000_000 + ",x\n", "limit of 2,000,000 characters"),
    "ligatures": (f"t,y\na b {LIGATURES},x\n", "limit of 2,000,000 characters"),
    "lists of a shared cell": (shared_cell("x" * 10**6, 5000, in_lists=True), "may unpack to"),
}
READ = {
    "shared cell": (shared_cell("x" * 10**6, 1500, store_schema=False), "1500"),
    "shared category": (shared_cell("x" * 10**6, 1500), "1500"),
}


def run_capped(path, content):
    content(path) if callable(content) else path.write_text(content, "utf-8")
    done = subprocess.run([sys.executable, "-c", CAPPED, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[-1]) < 1 << 20
    return done


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@linux_only
@pytest.mark.parametrize("case", REFUSED)
def test_a_file_past_a_limit_is_refused_in_little_memory(tmp_path, case):
    content, message = REFUSED[case]
    done = run_capped(tmp_path / "data", content)
    assert message in done.stdout
    assert message in done.stderr


@linux_only
@pytest.mark.parametrize("case", READ)
@pytest.mark.slow
def test_rows_that_are_large_together_are_read_a_few_at_a_time(tmp_path, case):
    content, rows = READ[case]
    done = run_capped(tmp_path / "data", content)
    assert (done.stdout.split()[0], done.stderr) == (rows, "")


@pytest.mark.filterwarnings("ignore:.*the one value")
def test_blocks_and_the_sample_are_cut_by_the_size_of_their_names(write):
    path = write(nested("k" * 5000, members=MEMBERS[:1000]) * 30)
    with Source(path, Options()) as source:
        assert len(source.table.sample["y"]) < 5
        sizes = [len(block.y) for block in source.blocks()]
    assert (sum(sizes), max(sizes)) == (30, 4)


@pytest.mark.parametrize(
    "content",
    ["{},y\n1,a\n2,b\n", '{{"x": 1, "y": "a"}}\n' * 1001 + '{{"{}": 1, "y": "b"}}\n'],
    ids=["header", "later key"],
)
def test_a_name_has_a_limit(read, content):
    assert "n" * 10_000 in read(content.format("n" * 10_000))[-1][0]
    with pytest.raises(files.FileError, match="name over the limit of 10,000"):
        read(content.format("n" * 10_001))


def test_a_long_name_before_each_of_many_words_is_refused(write):
    path = write(f"{'n' * 9000},y\n{' '.join(MEMBERS)},a\n")
    with pytest.raises(files.FileError, match=r"line 2: .*names are over the limit"):
        list(files.read(path))


@pytest.mark.parametrize(
    "x",
    [
        {"t": "a" * (LONGEST_TEXT + 1)},
        {"t": "\ufdfa" * 120_000},
        {"c": "1" * (LONGEST_TEXT + 1)},
        {"t": "a" * (LONGEST_TEXT // 2), "c": "b" * (LONGEST_TEXT // 2 + 1)},
    ],
    ids=["text", "normalised", "category", "together"],
)
def test_an_examples_strings_have_a_limit_in_every_method(x):
    features = Features(text=["t"], ignore=["blob"])
    model = train(PairwiseClassifier(features=features), [{"t": "a", "c": "b"}] * 3, [0, 1, 0])
    before = snapshot(model)
    for call in (model.predict_one, lambda x: model.learn_one(x, 2)):
        with pytest.raises(ValueError, match="over the limit of 2,000,000 characters"):
            call(x)
    with pytest.raises(ValueError, match=r"row 1: .* over the limit of 2,000,000 characters"):
        model.learn_many([{"t": "a"}, x], [0, 2])
    assert snapshot(model) == before
    assert model.predict_one({"t": "a" * LONGEST_TEXT, "blob": "a" * 2 * LONGEST_TEXT}) in (0, 1)
