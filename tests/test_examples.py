import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def output_of(name, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return capsys.readouterr().out


def test_tagging_text(capsys):
    assert float(re.search(r"MicroF1: ([\d.]+)%", output_of("tag_text.py", capsys))[1]) > 50


def test_the_published_method(capsys):
    asked = re.search(r"([\d.]+) of 105 pairs", output_of("published_method.py", capsys))[1]
    assert 14 < float(asked) < 105
