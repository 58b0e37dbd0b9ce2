import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils import murmurhash3_32

from lpc_stream.files.formats.vowpal import Vowpal
from lpc_stream.files.table import NAME, WEIGHT


def test_namespaces_names_and_weights(read):
    content = "1 'one |a:2 x:1.5 y y |b x city:Paris | label\n-1 0.5 two|a x:nan\n"
    with pytest.warns(UserWarning, match="has weights"):
        assert read(content) == [
            ({"a^x": 3.0, "a^y": 4.0, "b^x": 1.0, "b^city=Paris": 1.0, "^label": 1.0}, 1),
            ({"a^x": None}, -1),
        ]
    assert read("0,4 | a b\n4 | b\n| c d\n") == [
        ({"a": 1.0, "b": 1.0}, {0: True, 4: True}),
        ({"b": 1.0}, {0: False, 4: True}),
        ({"c": 1.0, "d": 1.0}, {0: False, 4: False}),
    ]


@pytest.mark.parametrize(
    ("line", "features"),
    [
        ("{} | w", {"w": 1}),
        ("{} | a:2 | b:3", {"a": 2, "b": 3}),
        ("{} | a b | c", {"a": 1, "b": 1, "c": 1}),
        ("row 9\t{} | w", {"w": 1}),
        ("{} |n:2 w :3 :4 k:v", {"n^w": 2, "n^[0]": 6, "n^[1]": 8, "n^k=v": 1}),
        ("{} | a\u00a0b c", {"a\u00a0b": 1, "c": 1}),
    ],
)
def test_plain_lines_are_recognised(read, line, features):
    content = "".join(line.format(label) + "\n" for label in (1, 2, 1))
    assert read(content) == [(features, 1), (features, 2), (features, 1)]


@pytest.mark.parametrize(
    "content",
    [
        "1 | red car | a\n2 | blue car | a\n",
        "1 | 5.5 | a\n1 | 2.5 | a\n",
        "1.0 | a\n2.5 | a\n",
        "1 | 10:30 | a\n2 | 11:45 | a\n",
    ],
)
def test_a_table_with_bars_stays_a_table(read, content):
    x, y = read(content)[0]
    assert (x[0], y) == (1, "a")


MASK = (1 << 20) - 1
_NAMES = st.text("abé\u00a0\u2003_", min_size=1, max_size=3)
_VALUES = st.sampled_from(["", ":2", ":-0.5", ":1e2", ":red"])
_FEATURES = st.builds("{}{}".format, _NAMES, _VALUES) | st.sampled_from([":3", ":0.25"])
_NAMESPACES = st.builds(
    lambda name, gap, features: gap.join([name, *features]),
    st.sampled_from(["", "n", "m:2", "n:0.5"]),
    st.sampled_from([" ", "  ", "\t"]),
    st.lists(_FEATURES, max_size=4),
)
_HEADS = st.builds(
    "{}{}{}{}".format,
    st.sampled_from(["", "17\t", "a b\t"]),
    st.integers(1, 3),
    st.sampled_from(["", " 2", " 0.5"]),
    st.sampled_from([" ", " name", " 'name", " 'name "]),
)


def test_lines_are_read_as_vowpal_wabbit_reads_them():
    vowpalwabbit = pytest.importorskip("vowpalwabbit", reason="VW's own parser is the reference")
    workspace = vowpalwabbit.Workspace("--oaa 3 --noconstant -b 22 --quiet")
    ours = Vowpal(type("Text", (), {"name": ""}))

    def place(name):
        namespace, _, name = name.rpartition("^")
        seed = 0
        for part in filter(None, [namespace, *name.strip("[]").split("=")]):
            seed = seed + int(part) if part.isdecimal() else murmurhash3_32(part, seed, True)
        return seed & MASK

    @given(_HEADS, st.lists(_NAMESPACES, min_size=1, max_size=3))
    def check(head, namespaces):
        # The package strips a line, and VW takes a bar that touches a string value for part of it.
        line = f"{head}|{' |'.join(namespaces)} end"
        example, cells, theirs = workspace.parse(line), ours.parse(line), {}
        assert cells.pop("label") == example.get_multiclass_label()
        assert cells.pop(WEIGHT, 1) == example.get_multiclass_weight()
        assert cells.pop(NAME, "") == example.get_tag()
        for index, value in example.iter_features():
            # It keeps a weight for each of four classes.
            theirs[index // 4 & MASK] = theirs.get(index // 4 & MASK, 0) + value
        workspace.finish_example(example)
        assert {place(n): v for n, v in cells.items()} == pytest.approx(theirs)

    check()
