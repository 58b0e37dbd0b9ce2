import pytest


def test_fasttexts_labels_may_stand_anywhere(read):
    assert read("__label__a NA\nso, b __label__b\n") == [
        ({"text": "NA"}, "a"),
        ({"text": "so, b"}, "b"),
    ]
    assert read("__label__a\tx __label__b y\nz\n__label__b z\n")[:2] == [
        ({"text": "x y"}, {"a": True, "b": True}),
        ({"text": "z"}, {"a": False, "b": False}),
    ]


@pytest.mark.parametrize("prefix", ["class__", "__tag__", "label_", "topic:"])
@pytest.mark.parametrize("more", ["", " too"])
def test_fasttexts_labels_may_have_another_prefix(read, prefix, more):
    content = f"__label__cat it purrs{more}\n__label__cow it moos\n \n" * 3
    assert read(content.replace("__label__", prefix)) == read(content)


def test_a_no_break_space_is_part_of_fasttexts_label(read):
    assert read("__label__New\u00a0York a city\n") == [({"text": "a city"}, "New\u00a0York")]


@pytest.mark.parametrize("between", [", __label__", ",__label__", "; __label__", ","])
def test_fasttexts_labels_may_be_parted_by_commas(read, between):
    content = f"__label__a{between}b both of them\n__label__a the one\n__label__b the other\n"
    assert [y for _, y in read(content)] == [
        {"a": True, "b": True},
        {"a": True, "b": False},
        {"a": False, "b": True},
    ]
