import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import files
from lpc_stream.files.cells import dates
from lpc_stream.files.cells.numbers import AmountFormat, amount_in
from tests.support.samples import as_jsonl, as_parquet, as_workbook


@pytest.fixture
def column(read):
    def values(cells, **options):
        content = "a,y\n" + "".join(f'"{cell}",{"pq"[n % 2]}\n' for n, cell in enumerate(cells))
        return [x["a"] for x, _ in read(content, **options)]

    return values


@pytest.mark.parametrize(
    "cells",
    [
        ["$1,234.50", "-$20.00", "$0"],
        ["$1,234.50 ", "($20.00)", "$ -"],
        ["£1,234.5", "£-20", "0"],
        ["US$ 1,234.50", "US$ (20)", "US$ 0"],
        ["1.234,50 €", "-20,00 €", "0,- €"],
        ["€ 1.234,50", "€ 20,00-", "€ 0,00"],
        ["1\u00a0234,50\u00a0zł", "−20\u00a0zł", "0\u00a0zł"],
        ["CHF 1’234.50", "CHF -20.–", "CHF 0"],
        ["1234.5 USD", "-20 USD", "0 USD"],
        ["₹1,234.50", "-₹20", "₹0"],
        ["1,234.50", "(20.00)", "0"],
        ["123450%", "-2000.0%", "0"],
        ["123.450,0 %", "(2000 %)", "0 %"],
    ],
    ids=str,
)
def test_amounts_are_numbers(column, cells):
    assert column(cells) == [1234.5, -20, 0]


def test_each_column_has_its_own_marks(read):
    assert read('a,b,c,y\n"$1,234","2,5 €","₹1,23,456",p\n$7,1.234 €,₹5,q\n') == [
        ({"a": 1234, "b": 2.5, "c": 123456}, "p"),
        ({"a": 7, "b": 1234, "c": 5}, "q"),
    ]


def test_a_percentage_is_the_fraction_that_a_workbook_holds(column):
    assert column(["9.48%", "57.7%"]) == [0.0948, 0.577]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "$6", "€7"], "line 4: .* amounts in '.', but here has one in '€'; convert"),
        (["5%", "6%", "7"], "line 4: .* percentages, but here has '7'"),
        (["5", "6", "7%"], "line 4: .* plain numbers, but here has one in '%'"),
        (["1.500 €", "950 €"], "'1.500' may have decimals or thousands"),
        ([*(f"${n}" for n in range(30)), "$2k"], "has '.2k'; correct it$"),
        ([*(f"${n}" for n in range(30)), "free"], "has 'free'; correct it, or pass unknown="),
        (["03/04/2024", "05/06/2024"], "day and month could be swapped; pass day_first="),
        (["13/04/2024", "14/04/2024", "04/15/2024"], "line 4: .* of the form %d/%m/%Y"),
    ],
)
def test_a_doubt_gets_a_message(column, cells, message):
    with pytest.raises(files.FileError, match=message):
        column(cells)


@pytest.mark.parametrize(
    "cells", [["A12", "B7"], ["Room 4", "Room 5"], ["1.2.10", "1.3.11"], ["20-45-77", "40-13-02"]]
)
def test_codes_stay_categories(column, cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        *(
            (cell, "2024-08-15")
            for cell in (
                *("15.08.2024", "15.8.2024", "15. 8. 2024", "15/08/24", "8/15/2024", "15-08-2024"),
                *("2024/8/15", "15-Aug-24", "15 August 2024", "Aug 15, 2024", "August 15th, 2024"),
                "Thursday, August 15, 2024",
            )
        ),
        ("8/15/2024 0:05", "2024-08-15T00:05:00"),
        ("8/15/2024, 12:05:09 AM", "2024-08-15T00:05:09"),
        ("Aug 15, 2024 at 1:05\u202fpm", "2024-08-15T13:05:00"),
        ("2024-08-15 13:05:09.25 UTC", "2024-08-15T13:05:09"),
        ("15/Aug/2024:13:05:09 -0700", "2024-08-15T13:05:09-0700"),
        ("Thu, 15 Aug 2024 13:05:09 GMT", "2024-08-15T13:05:09"),
    ],
)
def test_dates_become_iso_8601(column, cell, time):
    assert column([cell, "", "2020-01-02"]) == [time, None, "2020-01-02"]


def test_the_column_or_the_user_tells_the_day_from_the_month(column):
    assert column(["03/04/2024", "13/04/2024"])[0] == "2024-04-03"
    assert column(["03/04/2024", "04/13/2024"])[0] == "2024-03-04"
    assert column(["03/04/2024"], day_first=True) == ["2024-04-03"]
    assert column(["03/04/2024"], day_first=False) == ["2024-03-04"]


@given(
    st.datetimes(datetime.datetime(1970, 1, 1), datetime.datetime(2060, 1, 1)),
    st.sampled_from(dates.FORMATS),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p"]),
)
def test_a_printed_time_is_read_back(time, format, clock):
    assert dates.as_iso(time.strftime(format + clock), format) == time.isoformat("T", "seconds")


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from(["${}", "{} €", "kr {}", "{}\u00a0EUR"]),
    st.sampled_from(["-{}", "({})", "{}-"]),
    st.sampled_from([",.", ".,", " ,"]),
)
def test_a_printed_amount_is_read_back(cents, form, negative, marks):
    digits = f"{abs(cents) / 100:,.2f}".translate(str.maketrans(",.", marks))
    amount = amount_in((negative if cents < 0 else "{}").format(form.format(digits)))
    assert AmountFormat(amount.unit, marks[1]).value(amount) == cents / 100


@pytest.mark.parametrize("form", ["%H:%M:%S", "%H:%M", "%I:%M %p", "%H:%M:%S.%f"])
def test_a_time_of_day_is_its_seconds_in_every_format(read, form):
    times = [datetime.time(9, 40), datetime.time(0, 0), datetime.time(21, 5)]
    for content in (
        "at,y\n" + "".join(f"{time:{form}},p\n" for time in times),
        as_jsonl({"at": f"{time:{form}}", "y": "p"} for time in times),
        as_parquet([{"at": time, "y": "p"} for time in times]),
        as_workbook({"a": [["at", "y"], *([time, "p"] for time in times)]}),
    ):
        assert [x["at"] for x, _ in read(content)] == [34_800, 0, 75_900]


def test_ratios_are_no_times_of_day(column):
    assert column(cells := ["16:10", "16:10", "16:10", "4:3"]) == cells


@pytest.mark.parametrize(
    ("declared", "cell", "time"),
    [
        ("", "2024-04-03T09:40:00", "2024-04-03T09:40:00"),
        ("dd/MM/yy % a comment", "03/04/24", "2024-04-03T00:00:00"),
        ("yyyyMMddHHmm", "202404030940", "2024-04-03T09:40:00"),
        ("'EEE, MMMM d, yyyy h:mm a'", "'Wed, April 3, 2024 9:40 PM'", "2024-04-03T21:40:00"),
        ("\"yyyy-MM-dd'T'HH:mmXXX\"", "2024-04-03T09:40+02:00", "2024-04-03T09:40:00+02:00"),
        ("HH:mm", "09:40", 34_800),
    ],
)
def test_arffs_dates_are_read_in_their_declared_format(read, declared, cell, time):
    header = f"@relation r\n@attribute at date {declared}\n@attribute y {{p,q}}\n@data\n"
    assert read(f"{header}{cell},p\n?,q\n") == [({"at": time}, "p"), ({"at": None}, "q")]
    with pytest.raises(files.FileError, match=r"line 6: .*'soon'"):
        read(f"{header}{cell},p\nsoon,q\n")


@pytest.mark.parametrize("form", ["C{}", "EXP-{}", "B/2 {}", "{}A", "{}-0042"])
@pytest.mark.parametrize("every", [4, 30])
def test_codes_of_which_most_are_digits_are_categories(column, form, every):
    cells = [("{}" if n % every else form).format(10_000 + n * 37 % 91) for n in range(1, 121)]
    assert column(cells) == cells


@pytest.mark.parametrize("form", ["{}kg", "{}K", "over {}"])
def test_numbers_with_units_or_remarks_are_not_taken_for_codes(column, form):
    cells = [("{}" if n % 9 else form).format(n * 37 % 91) for n in range(1, 121)]
    with pytest.raises(files.FileError, match=r"line 10: .* categorical= if they are all codes"):
        column(cells)
