"""Keys whose own code changes the dict that is being read. Run under PYTHONMALLOC=debug."""

import itertools
import sys
import threading

from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier
from tests.support import progressive


class Key:
    """When it is next hashed or compared, it calls `Key.trap`."""

    trap = None

    def __init__(self, name):
        self.name = name

    @classmethod
    def spring(cls):
        trap, Key.trap = Key.trap, None
        if trap:
            trap()

    def __hash__(self):
        self.spring()
        return hash(self.name)

    def __eq__(self, other):
        self.spring()
        return self.name == getattr(other, "name", other)

    def __repr__(self):
        return self.name


class Hashed(type):
    def __hash__(cls):
        Key.spring()
        return 1


class Word(str, metaclass=Hashed):
    pass


def example(n, key, word=str):
    """Only the dict holds its keys and values."""
    return {
        key("colour"): word("".join(["re", "d" * (1 + n % 2)])),
        key("size"): n % 2 + 1.5,
        key("body"): f"Wörd{n % 2} and more",
        key("place"): [n % 2 + 0.5, 2.5],
        key(f"new {n}"): 1.0 + n,
    }


def in_a_thread(action):
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()


def check_examples():
    # A plain key is compared with the model's, and a string's subclass is hashed by its type.
    kinds = [(Key, Key, str), (Key, "".join, str), ("".join, "".join, Word)]
    for (stored, given, word), run in itertools.product(kinds, [lambda f: f(), in_a_thread]):
        model = PairwiseClassifier(features=Features(text=[stored("body")]))
        progressive(model, [example(n, stored) for n in range(300)], [0, 1] * 150)
        for n in range(300, 320):
            expected = model.predict_proba_one(example(n, given, word))
            x = example(n, given, word)
            Key.trap = lambda x=x, run=run: run(x.clear)
            assert model.predict_proba_one(x) == expected
            xs = [example(n, given, word)]
            Key.trap = xs[0].clear
            assert model.predict_proba_many(xs)[0].tolist() == list(expected.values())
            x = example(n, given, word)
            Key.trap = x.clear
            model.learn_one(x, n % 2)
            Key.trap = None


def check_targets():
    model = PairwiseMultiLabelClassifier()
    for n in range(600):
        y = {Key(f"tag {n % 2}"): True, Key("always"): 1.0 + 0 * n}
        Key.trap = y.clear if n >= 300 else None
        model.learn_one({"n": n % 2}, y)
    assert sorted(map(str, model.predict_tags_one({"n": 1}))) == ["always", "tag 1"]


if __name__ == "__main__":
    check_examples()
    check_targets()
    sys.stdout.write("whole")
