"""Tag a stream of raw text through a River pipeline.

The texts are the docstrings in River's own source. A docstring's tags are what it documents, a
class or a function, and the folders that it is in.
"""

import ast
import random
from pathlib import Path

import river
from river import evaluate, feature_extraction

from lpc_stream import PairwiseMultiLabelClassifier, metrics


def docstrings():
    root = Path(river.__file__).parent
    kinds = {ast.ClassDef: "class", ast.FunctionDef: "function"}
    for path in sorted(root.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if type(node) in kinds and (text := ast.get_docstring(node)):
                yield text, {kinds[type(node)], *path.relative_to(root).parent.parts}


stream = list(docstrings())
random.Random(0).shuffle(stream)

pipeline = feature_extraction.TFIDF() | PairwiseMultiLabelClassifier()
print(f"{len(stream):,} docstrings")
print(evaluate.progressive_val_score(stream, pipeline, metrics.MicroF1()))

# A pipeline forwards only River's own methods, so reach the tagger through its steps.
tagger = pipeline[-1]
text = "Split a leaf of the Hoeffding tree, and return the new branch node."
print(text, tagger.predict_tags_one(pipeline.transform_one(text)), sep="\n")
