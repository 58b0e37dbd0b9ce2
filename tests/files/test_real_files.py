import json

import pytest

from benchmarks.data.datasets import FOLDER
from tests.support import needs_data

# Rows and labels, as the files' sources give them.
COUNTS = {
    "multiclass/glass.scale": (214, 6),
    "multiclass/wine.scale": (178, 3),
    "multiclass/vowel.scale": (528, 11),
    "multiclass/vehicle.scale": (846, 4),
    "multiclass/segment.scale": (2310, 7),
    "multiclass/satimage.scale": (4435, 6),
    "multiclass/svmguide2.txt": (391, 3),
    "multiclass/svmguide4.txt": (300, 6),
    "multiclass/letter.scale": (15000, 26),
    "multiclass/pendigits.txt": (7494, 10),
    "multiclass/dna.scale": (2000, 3),
    "multiclass/iris.data": (150, 3),
    "multiclass/poker.data": (25010, 10),
    "multiclass/shuttle.data": (43500, 7),
    "multiclass/sector.scale": (6412, 105),
    "multiclass/plants-margin.txt": (1600, 100),
    "multilabel/emotions.arff": (593, 6),
    "multilabel/yeast.arff": (2417, 14),
    "multilabel/enron.arff": (1702, 53),
    "multilabel/medical.arff": (978, 45),
    "multilabel/bibtex.arff": (7395, 159),
    "multilabel/delicious.arff": (16105, 983),
    "multilabel/birds-train.arff": (322, 19),
    "multilabel/birds-test.arff": (323, 19),
    "multilabel/genbase.arff": (662, 27),
    "multilabel/SLASHDOT-F.arff": (3782, 22),
    "multilabel/OHSUMED-F.arff": (13929, 23),
    "multilabel/Music.arff": (592, 6),
    "multilabel/rcv1subset1.arff": (6000, 101),
    "text/reuters-aptemod.jsonl": (10789, 90),
    "text/banking77-train.csv": (10003, 77),
    "text/banking77-test.csv": (3080, 77),
    "ordinal/ERA.tsv": (1000, 9),
    "ordinal/ESL.tsv": (488, 9),
    "ordinal/LEV.tsv": (1000, 5),
    "ordinal/SWD.tsv": (1000, 4),
    "ordinal/winequality-red.csv": (1599, 6),
    "ordinal/winequality-white.csv": (4898, 7),
    "ordinal/car.arff": (1728, 4),
    "hierarchical/ImCLEF07A_Train.arff": (10000, 63),
    "ranking/iris.csv": (150, 3),
    "ranking/wisconsin.csv": (194, 16),
    "drift/elec.csv": (45312, 2),
    "drift/weather.csv": (18159, 2),
    "drift/gas-batch1.dat": (445, 6),
}


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize("name", COUNTS)
def test_a_real_file_evaluates_as_it_is(command, name):
    status, out, _ = command("evaluate", FOLDER / f"{name}.gz", "--json")
    report = json.loads(out)
    assert (status, report["examples"], report["labels"]) == (0, *COUNTS[name])
