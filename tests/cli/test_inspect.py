"""The text, the JSON and the page of `inspect`."""

import gzip
import html.parser
import json
import random
import subprocess
import sys
import zipfile

import pytest

from benchmarks.data import datasets
from lpc_stream import (
    ObjectRanker,
    OutputCodeClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    export,
    save,
)
from lpc_stream.cli.inspection import page as pages
from tests.cli.test_processes import COMMAND
from tests.support import ROOT, needs_data, progressive, slow, table, train

STORED = ROOT / "tests" / "persistence" / "stored"
ODD = ["<script>alert(1)</script>", "$x$", "包裹", "पार्सल", "a&amp;b", "\x1b\ud800"]


class Page(html.parser.HTMLParser):
    """Its `texts` are listed under the last heading, and in `drawn` if they are in a picture."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.links, self.drawn = source, [], [], []
        self.texts, self._heading = {"": []}, ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, text):
        if text.strip() and self.tags[-1] in ("h2", "h3"):
            self._heading = text
        elif text.strip() and self.tags[-2:] == ["h3", "bdi"]:
            self._heading = f"effect of {text}"
        elif text.strip():
            self.texts.setdefault(self._heading, []).append(text.strip())
            self.drawn += [text] * (self.tags[-1] == "text")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lpc"


@pytest.fixture
def inspect(command, path):
    """Gives the text, the JSON and the page: of a model, or else of the file at `path`."""

    def inspect(model=None, write=save):
        if model is not None:
            write(model, path)
        status, text, errors = command("inspect", path, "--html", path.with_suffix(".html"))
        assert (status, errors) == (0, "")
        page = Page(path.with_suffix(".html").read_text("utf-8"))
        assert not {"script", "img", "link"} & {*page.tags}
        assert all(link.startswith("#") for link in page.links)
        facts = json.loads(command("inspect", path, "--json")[1], parse_constant=pytest.fail)
        return text, facts, page

    return inspect


@pytest.fixture
def shoppers():
    """The young and the old leave, whichever of 40 shops they use."""
    model, draw = PairwiseClassifier(), random.Random(0)
    xs = [{"age": draw.uniform(18, 80), "shop": f"s{n // 3 % 40}"} for n in range(3000)]
    ys = ["stays" if (28 < x["age"] < 70) != (draw.random() < 0.05) else "leaves" for x in xs]
    progressive(model, xs, ys)
    return model


@pytest.mark.parametrize("write", [save, export])
def test_a_u_shaped_column_comes_before_idle_shops(inspect, shoppers, write):
    text, facts, page = inspect(shoppers, write)
    assert facts["importances"]["age"] > 0.9
    assert [next(iter(each)) for each in facts["strongest_features"].values()] == ["age", "age"]
    share = f"{facts['importances']['age']:.1%}"
    assert f"{share}  number    age" in text
    assert page.texts["Columns"][3:6] == ["age", "number", share]
    assert page.texts["effect of age"][-2:] == ["for", "leaves"]


def test_the_curve_that_is_drawn_is_the_effect_on_the_rarer_class(inspect, shoppers, monkeypatch):
    drawn = []
    monkeypatch.setattr(pages.plots, "curves_svg", lambda *curve, **_: drawn.append(curve) or "")
    inspect(shoppers)
    [(ages, odds)] = drawn
    expected = shoppers.effect("age", "leaves")
    assert dict(zip(ages, odds[:, 0], strict=True)) == pytest.approx(expected)


def test_all_three_forms_give_the_summary(inspect, shoppers):
    text, facts, page = inspect(shoppers)
    summary = shoppers.summary()
    assert (facts["labels"], facts["label_counts"]) == (shoppers.labels, summary.pop("labels"))
    assert {key: facts[key] for key in summary} == summary
    assert facts["importances"] == pytest.approx(shoppers.importances())
    assert f"recent score      {summary['score']:.3f} (accuracy)" in text
    assert "columns           number: 1; category: 1" in text
    assert f"{summary['log_loss']:.3f}" in page.texts["How it is doing"]
    assert f"{facts['label_counts']['stays']:,}" in page.texts["Labels"]


def test_a_change_is_shown(inspect):
    draw = random.Random(0)
    xs = [{"x": draw.gauss(0, 1)} for _ in range(4000)]
    ys = [(x["x"] > 0) == (n < 3000) for n, x in enumerate(xs)]
    text, facts, page = inspect(train(PairwiseClassifier(), xs, ys))
    [change] = facts["changes"]
    assert 3000 < change < 3200
    assert f"at example {change}" in text
    assert f"at example {change}" in page.texts["How it is doing"]


@needs_data
def test_on_churn_the_days_minutes_come_before_the_states(inspect, command, path):
    command("learn", datasets.FOLDER / "tables" / "churn.csv.gz", "--model", path)
    _, facts, page = inspect()
    assert facts["importances"]["total day minutes"] > 2 * facts["importances"]["state"]
    assert "total day minutes" in facts["strongest_features"]["1"]
    assert not any(name.startswith("state") for name in facts["strongest_features"]["1"])
    assert "effect of total day minutes" in page.texts


def test_users_text_stays_text(inspect):
    xs = [{"<img src=x>": n * 37 % 101, "<link>": f"<img>{n % 6}"} for n in range(300)]
    model = train(PairwiseClassifier(), xs, ODD * 50)
    text, _, page = inspect(model)
    assert {*ODD[:-1], r"\x1b\ud800"} <= {*page.texts["Labels"]}
    assert {"<img src=x>", "<link>"} <= {*page.texts["Columns"]}
    assert "<img>3" in page.texts["effect of <link>"]
    assert "\x1b" not in text + page.source


def test_a_leaderboard_is_drawn_with_its_labels_as_text(inspect):
    _, _, page = inspect(train(PairwiseLabelRanker(), [{}] * 20, [ODD] * 20))
    assert page.drawn[-6:] == [*ODD[:-1], r"\x1b\ud800"]


def test_a_time_is_drawn_as_dates(inspect):
    days = [1 + n * 11 % 28 for n in range(600)]
    xs = [{"at": f"2025-03-{day:02}T12:00"} for day in days]
    _, _, page = inspect(train(PairwiseClassifier(), xs, [day > 20 for day in days]))
    assert sum(text.startswith("2025-03-") for text in page.drawn) == 2


@pytest.fixture
def tagger():
    xs = [{"body": f"my {['parcel', 'card'][n % 2]} for order {n}"} for n in range(200)]
    xs[7] = {"body": "my card, says quixotic"}
    return train(PairwiseMultiLabelClassifier(), xs, [["delivery"], ["billing"]] * 100)


def test_a_page_has_frequent_words_and_an_exports_has_none(inspect, tagger):
    _, _, page = inspect(tagger)
    assert {"parcel", "card"} <= {*page.texts["effect of body"]}
    assert "quixotic" not in page.source
    _, facts, page = inspect(tagger, export)
    assert facts["importances"] == {"body": 1}
    assert "parcel" not in page.source


def test_a_process_that_has_read_no_text_inspects_a_model_of_text(tagger, path):
    save(tagger, path)
    done = subprocess.run([*COMMAND, "inspect", path], capture_output=True, text=True, check=True)
    assert "body: 'parcel'" in done.stdout


def test_words_stay_beside_their_labels_if_there_are_too_many(inspect, tagger, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_EFFECTS", 10)
    _, _, page = inspect(tagger)
    assert "effect of body" not in page.texts
    assert "body: 'parcel'" in page.texts["Labels"]


def test_a_long_table_is_folded_and_cut_with_the_commonest_first(inspect, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_ROWS", 20)
    ys = [f"label {n}" for n in [*range(40), 39]]
    text, facts, page = inspect(train(PairwiseClassifier(), table(41)[0], ys))
    shown = [each for each in page.texts["Labels"] if each in ys]
    assert (shown[0], len(shown), len(facts["strongest_features"])) == ("label 39", 20, 40)
    assert {"28 more", "and 20 more, which --json gives"} <= {*page.texts["Labels"]}
    assert "and 10 more labels" in text


@pytest.mark.parametrize(
    "estimator",
    [PairwiseClassifier, PairwiseMultiLabelClassifier, PairwiseLabelRanker, ObjectRanker],
)
def test_an_untrained_model(inspect, estimator):
    text, facts, page = inspect(estimator())
    assert (facts["examples"], facts["importances"], facts["score"]) == (0, {}, None)
    assert [*page.texts] == ["", "Model", "How it is doing"]
    assert "recent score      unknown" in text


def test_output_codes_have_columns_and_labels_but_no_effects(inspect, command, path):
    _, facts, page = inspect(train(OutputCodeClassifier(), *table()))
    assert (facts["importances"], len(facts["columns"])) == ({}, 6)
    assert [*page.texts][3:] == ["Columns", "Labels"]
    assert "use it from Python" in command("predict", "-", "--model", path)[2]


def test_an_object_ranker_has_effects_but_no_labels(inspect, path):
    path.write_bytes((STORED / "queries.lpc").read_bytes())
    _, facts, page = inspect()
    assert (facts["labels"], facts["strongest_features"]) == ([], {})
    assert "a candidate" in page.texts["effect of note"]
    assert "Labels" not in page.texts


def stored_models():
    for file in sorted([*STORED.glob("*.lpc*"), *STORED.glob("format-3/*.zip")]):
        is_quick = file.name in ("command.lpc", "grown-3-records.lpc.gz", "classes-none.zip")
        yield file if is_quick else slow(file)


@pytest.mark.parametrize("file", list(stored_models()), ids=lambda file: file.name)
def test_a_model_of_an_earlier_format(inspect, path, file):
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            path.write_bytes(archive.read("model.lpc"))
    else:
        path.write_bytes((gzip.decompress if file.suffix == ".gz" else bytes)(file.read_bytes()))
    _, facts, page = inspect()
    assert facts["format_version"] < 4
    total = 0 if file.stem.startswith(("output-code", "objects")) else 1
    assert sum(facts["importances"].values()) == pytest.approx(total)
    assert next(iter(facts["importances"] or facts["columns"])) in page.texts["Columns"]


@pytest.mark.parametrize(("flag", "name"), [("--html", "link.html"), ("--plot", "link.png")])
def test_the_model_is_never_overwritten(command, path, flag, name):
    save(train(PairwiseLabelRanker(), [{}], [["ada", "bo"]]), path)
    before = path.read_bytes()
    path.with_name(name).symlink_to(path)
    for target in (path, path.with_name(name)):
        status, _, errors = command("inspect", path, flag, target)
        assert (status, "is the model itself" in errors, path.read_bytes()) == (1, True, before)


def test_a_page_that_cannot_be_written_names_the_cause(command, path, monkeypatch):
    save(PairwiseClassifier(), path)
    assert "end it with .html" in command("inspect", path, "--html", path.with_name("b.lpc"))[2]
    assert "no folder" in command("inspect", path, "--html", path.parent / "no" / "a.html")[2]
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "needs matplotlib" in command("inspect", path, "--html", path.with_name("a.html"))[2]
    assert command("inspect", path)[0] == 0
