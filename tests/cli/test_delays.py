"""Labels that come late, by a count of examples or by the clock."""

import datetime
import json

import numpy as np
import pytest
from river import evaluate
from river.metrics import Accuracy

from lpc_stream import PairwiseClassifier
from tests.support.samples import CSV, HEADER, ROWS, XS, YS, as_csv, as_jsonl, as_parquet

# Some rows share their time, and some are exactly the delay apart.
MINUTES = np.cumsum(np.random.default_rng(0).choice([0, 10, 30, 90], len(XS))).tolist()
START = datetime.datetime(2025, 3, 12, 20, tzinfo=datetime.UTC)
TIMES = [START + datetime.timedelta(minutes=minutes) for minutes in MINUTES]
TIMED = "--time", "at", "--ignore", "at", "--target", "kind"


def with_times(cells):
    return as_csv(
        [["at", *HEADER], *([str(at), *row] for at, row in zip(cells, ROWS, strict=True))]
    )


def records(times):
    return [{"at": at, **x, "kind": y} for at, x, y in zip(times, XS, YS, strict=True)]


def rivers(**delay):
    model, rows = PairwiseClassifier(), [(dict(x), y) for x, y in zip(XS, YS, strict=True)]
    return evaluate.progressive_val_score(rows, model, Accuracy(), **delay)


@pytest.fixture
def run(write, command):
    return lambda content, *flags: command("evaluate", write(content), "--json", *flags)


def test_a_delayed_example_is_learned_that_much_later(run):
    model, hits = PairwiseClassifier(), 0
    for n, (x, y) in enumerate(zip(XS, YS, strict=True)):
        hits += model.predict_one(x) == y
        if n >= 10:
            model.learn_one(XS[n - 10], YS[n - 10])
    found = json.loads(run(CSV, "--delay", "10")[1])
    assert (found["examples"], found["unscored"]) == (120, 11)
    assert found["metrics"]["accuracy"] == hits / 109 == rivers(delay=11).get()
    assert found["commonest"]["metrics"]["accuracy"] == max(map(YS[11:].count, YS)) / 109


ZONES = [datetime.timezone(datetime.timedelta(hours=n % 5 - 2)) for n in range(len(XS))]
FILES = {
    "iso": with_times(at.isoformat() for at in TIMES),
    "zones": with_times(at.astimezone(zone) for at, zone in zip(TIMES, ZONES, strict=True)),
    "day first": with_times(f"{at:%d/%m/%Y %H:%M}" for at in TIMES),
    "seconds": with_times(60 * minutes for minutes in MINUTES),
    "milliseconds": as_jsonl(records(int(1000 * at.timestamp()) for at in TIMES)),
    "parquet": as_parquet(records(TIMES)),
}


@pytest.mark.parametrize(
    ("name", "delay"),
    [*((name, "3h") for name in FILES), *(("iso", d) for d in ("2h 59min60s", "180m", "0.125d"))],
)
def test_a_delay_in_time_is_rivers(run, name, delay):
    times = {x["c0"]: at for x, at in zip(XS, TIMES, strict=True)}
    expected = rivers(moment=lambda x: times[x["c0"]], delay=datetime.timedelta(hours=3))
    found = json.loads(run(FILES[name], "--delay", delay, *TIMED)[1])
    assert found["metrics"]["accuracy"] == expected.get() != rivers().get()
    assert found["examples"] - found["unscored"] == expected.cm.n_samples


def test_the_time_stays_a_feature_and_river_waits_as_long(run):
    model = PairwiseClassifier()
    rows = [({"at": at.isoformat()} | x, y) for at, x, y in zip(TIMES, XS, YS, strict=True)]
    moment, delay = lambda x: datetime.datetime.fromisoformat(x["at"]), datetime.timedelta(hours=9)
    expected = evaluate.progressive_val_score(rows, model, Accuracy(), moment, delay)
    found = json.loads(run(FILES["iso"], "--delay", "9h", "--time", "at", "--compare")[1])
    assert found["metrics"]["accuracy"] == expected.get()
    assert found["river"]["curve"]["points"][0]["examples"] == found["unscored"] + 1


def test_a_query_has_the_time_of_its_last_row(run):
    rows = "".join(f"{n // 3},{n},{n % 3},{n % 3}\n" for n in range(60))
    flags = "--query", "q", "--time", "at", "--delay", "12s"
    assert json.loads(run(f"q,at,fit,grade\n{rows}", *flags)[1])["unscored"] == 4


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("", "has no time, which --time needs"),
        ("soon", "has 'soon', but --time needs a time such as"),
        ("inf", "has 'inf', but --time needs a time such as"),
        ("2025-03-01", "goes back in time, from '2025-03-1"),
    ],
)
def test_a_bad_time_is_a_bad_row(run, cell, message):
    content = with_times([*TIMES[:50], cell, *TIMES[51:]])
    status, _, err = run(content, "--delay", "1h", *TIMED)
    assert status == 1
    assert f"line 52: column 'at' {message}" in err
    found = json.loads(run(content, "--delay", "1h", *TIMED, "--skip-bad-rows")[1])
    assert (found["examples"], found["skipped"]) == (119, 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--delay 6h", "name the column of the rows' times with --time"),
        ("--time at", "--time is for a --delay with a unit"),
        ("--time at --delay 6", "--time is for a --delay with a unit"),
        ("--time when --delay 6h", "there is no column 'when' for --time"),
        ("--time c* --delay 6h", "--time names several columns"),
        ("--time kind --delay 6h", "--time names 'kind', which is the target"),
        ("--time at --delay 6h --shuffle 0", "leave out --shuffle"),
        ("--time at --delay 9w", "none can be scored; shorten --delay"),
        ("--delay 119", "none can be scored; shorten --delay"),
    ],
)
def test_a_delay_that_cannot_hold_is_refused(run, flags, message):
    status, out, err = run(FILES["iso"], *flags.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


@pytest.mark.parametrize("delay", ["", "h", "6y", "6M", "1.5", "1h30", "-6h", "9" * 30 + "w"])
def test_an_unreadable_delay_is_a_wrong_flag(run, capsys, delay):
    with pytest.raises(SystemExit, match="2"):
        run(CSV, f"--delay={delay}")
    assert "neither a number of examples nor a duration" in capsys.readouterr().err


def test_a_clock_that_stands_still_does_not_fill_the_memory(run, monkeypatch):
    monkeypatch.setattr("lpc_stream.cli.evaluation.validation._MOST_WAITING", 100)
    _, _, err = run(with_times([START] * 120), "--delay", "1s", *TIMED)
    assert "over 100 examples are waiting for their labels" in err
