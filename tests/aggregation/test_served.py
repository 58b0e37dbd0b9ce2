"""The rings of served answers, against a plain list."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream.aggregation.served import Note, ServedAnswers
from lpc_stream.encoding.row import Row
from tests.support import call


def _put(served, note, row, examples, vocabulary):
    row.take_fingerprint()
    served.put(note, row, examples, vocabulary)


def _take(served, note, row, examples):
    row.take_fingerprint()
    return served.take(note, row, examples)


class Rings:
    def __init__(self, max_bytes=1 << 30):
        self.served, self.note, self.row = ServedAnswers(max_bytes), Note(), Row(2, 8)

    def _fill(self, value, slots):
        row = self.row
        row.dense_size, row.raw_dense[1], row.sparse_size = 2, value, len(slots)
        row.slots[: len(slots)], row.raw_sparse[:] = slots, 1

    def put(self, mark, value, examples=0, slots=(), vocabulary=0):
        self._fill(value, slots)
        self.note.labels[0] = self.note.numbers[2, 7] = mark
        call(_put, self.served, self.note, self.row, examples, vocabulary)

    def take(self, value, examples=0, slots=()):
        self._fill(value, slots)
        if not call(_take, self.served, self.note, self.row, examples):
            return None
        assert self.note.numbers[2, 7] == self.note.labels[0]
        return self.note.labels[0], self.note.delay


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), max_size=40))
def test_a_label_finds_the_oldest_answer_to_its_row(calls):
    rings, waiting, examples = Rings(), [], 0
    for mark, (asks, value) in enumerate(calls):
        same = [note for note in waiting if note[0] == value]
        if asks and len(same) < 4 and not any(note[1] == examples for note in same):
            rings.put(mark, value, examples)
            waiting.append((value, examples, mark))
        elif not asks:
            expected = (same[0][2], examples - same[0][1]) if same else None
            assert rings.take(value, examples) == expected
            waiting, examples = [note for note in waiting if note not in same[:1]], examples + 1


def test_asking_twice_is_one_answer():
    rings = Rings()
    for value in (1, 1, 2, 1, 3):
        rings.put(value, value)
    assert [rings.take(1), rings.take(1)] == [(1, 0), None]


def test_a_row_is_found_though_it_has_gained_features_but_not_if_it_had_others():
    rings = Rings()
    rings.put(7, 0.5, slots=[1, 4], vocabulary=10)
    assert rings.take(0.5, slots=[1, 4, 9]) is None
    assert rings.take(0.5, slots=[1, 4, 10, 12]) == (7, 0)


def test_of_very_late_labels_a_sample_is_found():
    def share_found(delay):
        rings, found = Rings(max_bytes=64 * 800), []
        for step in range(delay + 1024):
            rings.put(step, step + 0.5, step)
            if step >= delay:
                answer = rings.take(step - delay + 0.5, step)
                assert answer in (None, (step - delay, delay))
                assert not answer or rings.note.stands_for == {50: 1, 400: 8, 3000: 64}[delay]
                found.append(answer is not None)
        return np.mean(found)

    assert [share_found(delay) for delay in (50, 400, 3000)] == [1, 1 / 8, 1 / 64]
