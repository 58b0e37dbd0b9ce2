import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def output_of(name, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return capsys.readouterr().out


def test_tagging_text(capsys):
    assert float(re.search(r"MicroF1: ([\d.]+)%", output_of("tag_text.py", capsys))[1]) > 50


def test_the_published_method(capsys):
    asked = re.search(r"([\d.]+) of 105 pairs", output_of("published_method.py", capsys))[1]
    assert 14 < float(asked) < 105


def test_routing_by_cost(capsys):
    likeliest, routed = re.findall(r"cost.*: ([\d.]+)", output_of("route_by_cost.py", capsys))
    assert float(routed) < 0.7 * float(likeliest)


def test_reviewing_tags(capsys):
    output = output_of("review_tags.py", capsys)
    before, after = re.findall(r"micro-F1 ([\d.]+)", output)
    assert float(after) > float(before) + 0.05
    assert "Chosen: ['privacy'" in output


def test_the_arena(capsys):
    names = [line.split()[0] for line in output_of("arena.py", capsys).splitlines()]
    assert names[:3] == ["atlas", "birch", "comet"]


@pytest.mark.slow
def test_training_on_a_cluster():
    script = [sys.executable, EXAMPLES / "train_on_cluster.py"]
    assert float(subprocess.check_output(script, text=True).split()[-1]) > 0.93


def test_the_router(capsys):
    output = output_of("router.py", capsys)
    answered, right = map(float, re.search(r"Answered: (.*)%. Right: (.*)%", output).groups())
    assert answered > 40
    assert right > 94
    assert "'shipping' wins" in output
