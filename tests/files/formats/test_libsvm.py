import pytest

from lpc_stream.files.options import Options
from lpc_stream.files.source import Source


@pytest.mark.parametrize("first_line", ["", "3 9 4\n"])
def test_multilabel_libsvm(read, first_line):
    assert read(f"{first_line}1,3 0:1 8:2\n 2:1\n3 qid:7\t4:1 # a comment\n") == [
        ({0: 1.0, 8: 2.0}, {1: True, 3: True}),
        ({2: 1.0}, {1: False, 3: False}),
        ({4: 1.0}, {1: False, 3: True}),
    ]


@pytest.mark.parametrize("form", ["{} cost:{}", "{}:{}"])
@pytest.mark.parametrize(("labels", "first"), [((0, 1), 1), ((-1, 1), 7), ((0, 1), 7)])
def test_libsvms_rows_may_have_weights(write, form, labels, first):
    rows = [(labels[n % 2], 0.5 + n % 3) for n in range(12)]
    path = write("".join(f"{form.format(*row)} {first}:2 9:1\n" for row in rows))
    with Source(path, Options()) as source:
        examples = [e[1:4] for block in source.blocks(by_columns=True) for e in block.examples()]
    assert examples == [({first: 2, 9: 1}, y, w) for y, w in rows]
