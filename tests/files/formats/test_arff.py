import gzip

import pytest

from lpc_stream import files

TAGGED = """@relation 'tagged{}'
@attribute 'Jay\\'s, %' {{0,1}}
@attribute "two words" {{0,1}} % a comment
@attribute place {{10, 2, 'x y'}}
@attribute last {{0,1}}
@data
1,?,'x y',0
{{1 1, 3 1}}
"""


def test_arff_with_mekas_count(read):
    assert read(TAGGED.format(": -C 2")) == [
        ({"place": "x y", "last": 0.0}, {"Jay's, %": True, "two words": None}),
        ({"place": "10", "last": 1.0}, {"Jay's, %": False, "two words": True}),
    ]
    assert read(TAGGED.format(": -C -1"))[1][1] == {"last": True}


def test_mulans_xml_is_found_and_overrules_a_stale_count(write):
    xml = '<labels xmlns="urn:x"><label name="last"><label name="two words"/></label></labels>'
    write(gzip.compress(xml.encode()), "birds.xml.gz")
    [_, (_, y)] = files.read(write(TAGGED.format(": -C 1"), "birds-train.arff"))
    assert y == {"two words": True, "last": True}


@pytest.mark.parametrize(
    "relation", ["-weka.filters.Add -C 1", "-weka.filters.Cut-Wfunctions.SMO: -C 1.0", " -C 2"]
)
def test_only_what_follows_a_colon_is_mekas(read, relation):
    header = (
        f"@relation 'r{relation}'\n@attribute a real\n@attribute b real\n@attribute y {{p,q}}\n"
    )
    assert read(f"{header}@data\n1,2,p\n") == [({"a": 1, "b": 2}, "p")]
