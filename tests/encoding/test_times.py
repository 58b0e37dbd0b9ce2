"""Times: what is read as one, what it gives, and what is learned from it."""

import datetime as dt
import time

import numpy as np
import pandas as pd
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseClassifier
from lpc_stream.encoding.batch.containers import read_batch
from lpc_stream.encoding.names import describe
from lpc_stream.encoding.times import time_of
from lpc_stream.encoding.vocabulary.flattener import Flattener
from tests.support import accuracy, learned, table, train

EPOCH, MOMENT = dt.datetime(1970, 1, 1, tzinfo=dt.UTC), dt.datetime(2024, 2, 29, 17, 30)
zones = st.none() | st.integers(-1439, 1439).map(lambda m: dt.timezone(dt.timedelta(minutes=m)))


def shown(value):
    row = Flattener(Features()).flatten({"at": value})
    return {describe(name): number for name, number in row.items()}


def in_kernel(text):
    batch = read_batch([{"at": text}])
    start, stop = batch.strings.spans[0]
    return [*batch.values, None][0], *map(chr, batch.strings.points[start:stop])


@given(st.datetimes(timezones=zones), st.sampled_from("T "))
def test_a_time_gives_its_instant_and_the_hour_and_weekday_on_its_own_clock(moment, gap):
    instant = moment.replace(microsecond=0, tzinfo=moment.tzinfo or dt.UTC) - EPOCH
    weekday = ("Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun")[moment.weekday()]
    assert shown(text := moment.isoformat(gap)) == {
        "at": instant.total_seconds() / 86400,
        f"at: hour={moment.hour}": 1,
        f"at: weekday={weekday}day": 1,
    }
    assert in_kernel(text) == time_of(text)


@pytest.mark.parametrize(
    "value",
    [
        *("2024-02-29T17:30", "2024-02-29 17:30:00,5Z", "2024-02-29t17:30:00 +0000"),
        *("2024-02-29T17:30:00-00", np.datetime64(MOMENT, "ns"), pd.Timestamp(MOMENT)),
        *("20240229T173000Z", "20240229T1730", "2024-02-29T17:30:00Z[Europe/London]"),
        *("2024-02-29 17:30:00 UTC", "2024-02-29 17:30:00.25 +0000 UTC"),
        pyarrow.scalar(MOMENT),
    ],
    ids=str,
)
def test_every_spelling_is_the_same_time(value):
    assert shown(value) == shown(MOMENT)
    assert not isinstance(value, str) or in_kernel(value) == time_of(MOMENT.isoformat())


@given(st.times())
def test_a_time_of_day_is_its_seconds(moment):
    seconds = 3600 * moment.hour + 60 * moment.minute + moment.second
    assert shown(moment.isoformat()) == shown(moment.replace(microsecond=0)) == {"at": seconds}
    assert in_kernel(moment.isoformat())[0] == seconds


@pytest.mark.parametrize(
    "text",
    [
        *("2023-02-29", "2024-13-01", "0000-01-01", "2024-01-01T", "2024-01-01T24:00"),
        *("2024-01-01T10:00:00.", "2024-01-01T10:00+1", "2024-01-01 10:00 ", "2024-01-01-7"),
        *("1234-56-789", "2024-01-01T10:00:00Zx", "２０２４-01-01", "24:00", "9:4", "20240229T17"),
        "2024-01-01 10:00 PM",
    ],
)
def test_what_only_resembles_a_time_is_a_category(text):
    assert shown(text) == {f"at={text}": 1}
    assert "".join(in_kernel(text)[1:]) == text


def test_dates_durations_and_missing_times():
    assert shown(MOMENT.date()) == shown("2024-02-29T00:00") == shown(np.datetime64("2024-02-29"))
    for span in dt.timedelta(minutes=2), np.timedelta64(2, "m"), pd.Timedelta("2min"):
        assert shown(span) == {"at": 120}
    for missing in pd.NaT, np.datetime64("NaT", "s"), pyarrow.scalar(None, pyarrow.date32()):
        assert np.isnan(shown(missing)["at"])


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_the_zone_of_the_process_changes_nothing(monkeypatch):
    before = shown(MOMENT)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XYZ-9")
        time.tzset()
        after = shown(MOMENT)
    time.tzset()
    assert after == before


def moments(rows, days):
    minutes = np.random.default_rng(0).integers(days * 1440, size=rows).tolist()
    return [dt.datetime(1950, 1, 1) + dt.timedelta(minutes=each) for each in minutes]


@pytest.mark.parametrize(
    ("label", "reason"),
    [
        (lambda at: at.hour in (7, 8, 17, 18), "at: hour"),
        (lambda at: at.weekday() > 4, "at: weekday"),
        (lambda at: 1965 < at.year < 1990, "at: date"),
    ],
)
def test_a_rush_hour_a_weekend_and_a_date_of_birth_are_learned(label, reason):
    xs = [{"at": at} for at in moments(2000, 20_000)]
    ys = [label(x["at"]) for x in xs]
    model = train(PairwiseClassifier(), xs[:1500], ys[:1500])
    assert accuracy(model, xs[1500:], ys[1500:]) > 0.96
    assert next(iter(model.explain_one(xs[ys.index(True)])["features"])) == reason


@pytest.mark.parametrize("step", [1, -1])
def test_a_clock_that_only_runs_one_way_has_no_weight(step):
    xs, ys = table(rows=600)
    jitter = np.random.default_rng(0).integers(3, size=600).tolist()
    timed = [x | {"at": MOMENT + dt.timedelta(step * n + jitter[n])} for n, x in enumerate(xs)]
    model = train(PairwiseClassifier(), timed, ys)
    soon, later = (xs[0] | {"at": MOMENT + dt.timedelta(7 * weeks)} for weeks in (100, 5000))
    assert model.predict_proba_one(soon) == model.predict_proba_one(later)


def test_columns_of_times_are_learned_as_the_same_values_in_dicts():
    times = [None if n % 9 == 4 else at for n, at in enumerate(moments(300, 900))]
    xs = [{"at": at, "wait": dt.timedelta(n % 5)} for n, at in enumerate(times)]
    ys = [n % 3 for n in range(300)]
    expected = learned(train(PairwiseClassifier(), xs, ys))
    for X in pd.DataFrame(xs), pyarrow.Table.from_pylist(xs), xs:
        model = PairwiseClassifier()
        model.learn_many(X, ys)
        assert learned(model) == expected
