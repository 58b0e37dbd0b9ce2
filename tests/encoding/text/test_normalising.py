import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpc_stream.encoding.text.normalising import _may_combine, normalised
from lpc_stream.files.cells.spellings import meaning
from lpc_stream.files.schema.selectors import folded
from tests.support.caps import capped, needs_linux

STARTERS = st.sampled_from("ae é\ufdfa\u1100\uac00\u3131\uff76\u0b47\u0f40\u212b")
FOLLOWERS = st.text("\u0301\u0316\u0323\u0344\u1161\u11a8\u314f\uff9e\u0b3e\u0f73", max_size=30)


@settings(max_examples=200)
@given(st.integers(200, 256), st.lists(st.tuples(STARTERS, FOLLOWERS).map("".join), min_size=1))
def test_runs_of_up_to_thirty_marks_are_normalised_as_unicode_says(start, clusters):
    text = "x" * start + "".join(clusters) * 20
    for form in "NFKC", "NFC":
        assert normalised(text, form) == unicodedata.normalize(form, text)


def test_no_text_is_cut_before_a_character_that_could_move_or_compose():
    for character in map(chr, range(sys.maxunicode + 1)):
        parts = unicodedata.normalize("NFD", character)
        if unicodedata.combining(parts[0]):
            assert _may_combine(character)
        if len(parts) > 1 and unicodedata.is_normalized("NFC", character):
            assert all(map(_may_combine, parts[1:]))


@needs_linux
@pytest.mark.parametrize("function", [normalised, meaning, folded])
@pytest.mark.parametrize("run", ["\u0301\u0316", "\u0f73", "\uff9e\u0301"], ids=ascii)
def test_a_long_run_takes_linear_time_and_loses_no_mark(function, run):
    with capped(100, 4):
        assert len(function("x" + run * 100_000)) == 200_001
