import gzip
import json

import numpy as np
import pytest

from lpc_stream import PairwiseClassifier
from lpc_stream.cli.main import main
from tests.support import accuracy, table

XS, YS = table(rows=120, features=3)
XS = [{f"c{name}": value for name, value in x.items()} for x in XS]
ROWS = [[*map(str, x.values()), f"class {y}"] for x, y in zip(XS, YS, strict=True)]
HEADER = ["c0", "c1", "c2", "kind"]
LIBSVM = "".join(
    f"{y} " + " ".join(f"{n}:{v}" for n, v in enumerate(x.values(), 1) if v) + "\n"
    for x, y in zip(XS, YS, strict=True)
)


def as_csv(rows, delimiter=",", ending="\n"):
    return "".join(delimiter.join(row) + ending for row in rows)


CSV = as_csv([HEADER, *ROWS])


@pytest.fixture
def run(tmp_path, capsys):
    def run(content, *flags):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return main(["evaluate", str(path), *flags]), *capsys.readouterr()

    return run


FORMS = {
    "csv": (CSV,),
    "gzip": (gzip.compress(CSV.encode()),),
    "no header": (as_csv(ROWS),),
    "tabs": (as_csv([HEADER, *ROWS], "\t"),),
    "decimal commas": (as_csv([HEADER, *ROWS], ";").replace(".", ","),),
    "windows": ("\ufeff" + as_csv([HEADER, [], *ROWS, [""] * 4], ", ", "\r\n"),),
    "utf-16": (CSV.encode("utf-16"),),
    "named target": (as_csv([[row[3], *row[:3]] for row in [HEADER, *ROWS]]), "--target", "Kind"),
    "numbered target": (as_csv([[row[3], *row[:3]] for row in ROWS]), "--target", "0"),
    "libsvm": (LIBSVM,),
    "libsvm, gzip": (gzip.compress(f"# a comment\n\n{LIBSVM}".replace(" ", "\t").encode()),),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_librarys_score(run, form):
    status, out, err = run(*FORMS[form], "--json")
    report = json.loads(out)
    assert (status, err) == (0, "")
    assert report.pop("examples_per_second") > 0
    assert report.pop("metrics")["accuracy"] == accuracy(PairwiseClassifier(), XS, YS)
    assert report == {"task": "classification", "examples": 120, "labels": 5}


def test_shuffle_is_numpys_permutation(run):
    order = np.random.default_rng(3).permutation(120)
    expected = accuracy(PairwiseClassifier(), [XS[n] for n in order], [YS[n] for n in order])
    assert json.loads(run(CSV, "--shuffle", "3", "--json")[1])["metrics"]["accuracy"] == expected


def test_a_column_of_sentences_is_read_as_text(run):
    rows = "".join(f'"about my {["card", "parcel"][n % 2]}, case {n}",{n % 2}\n' for n in range(99))
    _, out, _ = run(f"body,queue\n{rows}")
    assert "target column 'queue', text column 'body'" in out
    assert "accuracy  0.9" in out


def test_a_warning_is_one_line(run):
    status, _, err = run("id,y\n" + "".join(f"n{n},{n % 2}\n" for n in range(150)))
    assert (status, err.count("\n")) == (0, 1)
    assert err.startswith("lpc-stream: warning: feature 'id'")


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("", [], "no examples"),
        ("a,b\n", [], "no examples"),
        ("just words\n", [], "one column only"),
        (CSV + "1,2\n", [], "line 122: found 2 values, but the first row has 4"),
        (CSV + "1,2,3,\n", [], "line 122: the target column 'kind' is empty"),
        (CSV + '1,2,3,"open\n', [], "line 122: badly quoted"),
        (CSV, ["--target", "label"], "no column 'label' for --target; found c0, c1, c2, kind"),
        ("a,a,y\n1,2,3\n", [], "2 columns are named 'a'"),
        (LIBSVM + "1 2:x\n", [], "line 121: '2:x' is not of the form"),
        (LIBSVM + "1 2:inf\n", [], "line 121: feature 2 is infinite"),
        (LIBSVM + "1,2 2:1\n", [], "line 121: the row starts with '1,2'"),
        (LIBSVM, ["--target", "y"], "leave out --target"),
        (gzip.compress(CSV.encode())[:-20], [], "damaged or cut short"),
        (b"a,y\n\xe9,1\n", [], "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 70 else "",
)
def test_a_bad_file_gets_one_line_with_its_name(run, content, flags, message):
    status, out, err = run(content, *flags)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "data" in err
    assert message in err


def test_a_missing_file(capsys, tmp_path):
    assert main(["evaluate", str(tmp_path / "absent.csv")]) == 1
    assert "absent.csv: No such file" in capsys.readouterr().err


def test_the_demo_shows_us_beside_river(capsys):
    assert main(["demo"]) == 0
    _, classes, tags = capsys.readouterr().out.split("\n\n")
    assert "Perceptron()" in classes
    assert tags.startswith("Yeast")
    for comparison in (classes, tags):
        _, default, *_, river = comparison.splitlines()
        assert river.startswith("River")
        assert float(default.split()[-3]) > float(river.split()[-3]) + 0.02
