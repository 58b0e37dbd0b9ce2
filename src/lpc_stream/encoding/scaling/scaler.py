"""Scaling of rows: dense features one by one, sparse ones as a block of unit length."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import helper, kernel, method, run
from lpc_stream.compiled.lanes import (
    LANES,
    any_lane,
    clip,
    fetch,
    load,
    store,
    total,
    where,
    wide_splat,
)
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import Tables, table, work
from lpc_stream.encoding.names import WORD
from lpc_stream.encoding.profile.clocks import Clocks
from lpc_stream.encoding.profile.numbering import Numbering
from lpc_stream.encoding.row import CENTRE, GAIN, INVERSE, IS_NUMBER, MOMENTS, Row
from lpc_stream.encoding.scaling import standardiser
from lpc_stream.encoding.scaling.rounding import rounded, rounded_from
from lpc_stream.encoding.scaling.sentinels import Sentinels
from lpc_stream.encoding.scaling.sightings import ALL_BITS, Sightings
from lpc_stream.encoding.scaling.stream_statistics import StreamStatistics

# Unscaled values are cut here, so that their squares fit in float32.
_LARGEST_UNSCALED = 1e15
# Standardised values are damped at first, while the statistics are mostly noise.
_DOUBTFUL_ROWS = 3
# A learner is told the moments at each of the first rows, and then at intervals.
_YOUNG_ROWS, _MOMENTS_PERIOD = 256, 16
# A row is shortened if it has this mean square, besides one value at the clip.
_WILD_SQUARES = 3.0
# A weighted word is large only if it is rare, so common features have a lower fence, in medians.
_COMMON_SHARE, _COMMON_USES, _COMMON_FENCE = 0.1, 10.0, 4.0
# Sparse magnitudes are counted in quarter octaves, from 2⁻⁴⁰ to 2⁴⁰.
_BINS_PER_OCTAVE, _OCTAVES = 4, 80
_BINS = _BINS_PER_OCTAVE * _OCTAVES
_BIN_OF_ONE = _BINS // 2
# An id has half the variance of another category once it has come so often.
_ID_USES = 30.0


@struct
class Scaler(Tables):
    """The statistics of all features, and how often each occurs.

    Sparse values keep their proportions, since weights such as tf-idf carry information. But one
    far above the rest, a timestamp among words, would crush them when the block is normalised.
    So a value above `fence` is measured against that feature's own peak instead.
    """

    enabled: bool
    rows: int
    constant: float
    number_length: float
    dense_length: float
    sparse_length: float
    typical: float
    fence: float
    sentinels: Sentinels
    clocks: Clocks
    numbering: Numbering
    stream: StreamStatistics
    sightings: Sightings
    roles: ClassVar = ("sentinels", "clocks", "numbering", "stream", "sightings")

    statistics: Array = table(np.float64, standardiser.ROWS, "dense")
    origins: Array = table(np.float64, "dense")

    # The end of the last row's fingerprint: too short to tell anything of the row.
    last_row: Array = table(np.int32, 1)
    magnitudes: Array = table(np.int64, _BINS)
    peaks: Array = table(np.float64, "sparse")
    sparse_uses: Array = table(np.float32, "sparse")
    sparse_has_varied: Array = table(np.bool_, "sparse")
    # The kind of each term of text that is weighed as such, and otherwise 0.
    term_kinds: Array = work(np.int8, "sparse")
    # Whether each is a value of a column of ids.
    has_ids: bool
    is_id: Array = work(np.bool_, "sparse")

    def __init__(self, enabled: bool, id_cells: int = 0) -> None:
        self.enabled, self.sentinels, self.stream = enabled, Sentinels(), StreamStatistics()
        self.clocks, self.numbering = Clocks(), Numbering(id_cells)
        self.sightings = Sightings()

    def open(self, first: int, measured: Array, were_zero: bool) -> None:
        """Start the statistics of new dense features, given which of them are numbers."""
        statistics = self.statistics[:, first : first + len(measured)]
        size = max(_YOUNG_ROWS / max(self.rows, _YOUNG_ROWS), standardiser.LEAST_SIZE)
        statistics[standardiser.IS_MEASURED] = measured * size
        statistics[standardiser.IS_NEVER_ZERO] = measured & (self.rows == 0)
        # After a long absence, every value would look wild.
        statistics[standardiser.COUNT] = measured * self.rows * (were_zero and size == 1)

    @property
    def dense_uses(self) -> Array:
        return self.statistics[standardiser.USES]

    @method
    def prefetch(self, slot: int) -> None:
        """Start to fetch what it keeps of a sparse feature."""
        fetch(self.sparse_uses, slot)
        fetch(self.term_kinds, slot)
        fetch(self.sightings.sparse, slot)

    @method
    def observe(self, row: Row) -> None:
        """Let a raw row into the statistics."""
        row.number = self.rows = self.rows + 1
        mark, has_features = row.fingerprint & 0xFFFF, row.dense_size > 1 or row.sparse_size > 0
        row.is_repeat, self.last_row[0] = has_features and mark == self.last_row[0], mark
        statistics, sightings = self.statistics, self.sightings
        sightings.begin(row, self.is_id)
        sightings.observe_dense(row)
        self.numbering.observe(row, self.clocks.numbers, statistics, self.rows)
        for slot in range(0, row.dense_size, LANES):
            given = load(row.raw_dense, slot)
            store(row.unrounded, slot, given)
            store(row.raw_dense, slot, rounded_from(load(self.origins, slot), given))
        if self.enabled:
            self.sentinels.observe(row, statistics, self.rows)
        for slot in range(0, row.dense_size, LANES):
            standardiser.observe(statistics, slot, load(row.raw_dense, slot))
            if self.rows % standardiser.GROWTH_PERIOD == 0:
                standardiser.grow(statistics, slot)
        self.stream.correlate(row, statistics, self.rows)

        uses, peaks, ones, measured, words = self.sparse_uses, self.peaks, 0, 0, 0
        for entry in range(row.sparse_size):
            slot, value = row.slots[entry], row.raw_sparse[entry]
            uses[slot] += 1
            if row.has_text and self.term_kinds[slot]:
                if self.term_kinds[slot] == WORD:
                    words += 1
                    sightings.sparse[slot] |= sightings.text_bit
                continue
            measured += 1
            sightings.sparse[slot] |= sightings.bit
            row.raw_sparse[entry] = value = rounded(value)
            peaks[slot] = max(peaks[slot], abs(value))
            if value == 1:
                ones += 1
            else:
                self.sparse_has_varied[slot] = True
                self.magnitudes[_bin_of(abs(value))] += 1
        self.magnitudes[_BIN_OF_ONE] += ones
        # Pairs and pieces are left out: they grow in number for as long as they start to recur.
        self.stream.count(row, measured + words, measured - ones, self.rows)

        if standardiser.ends_block(self.rows):
            for slot in range(1, row.dense_size):
                standardiser.close_block(statistics[:, slot])
                # Copies of a few examples must not earn their values more digits.
                if sightings.dense[slot] == ALL_BITS:
                    self.origins[slot] = standardiser.next_origin(
                        statistics[:, slot], self.origins[slot]
                    )
            self.place_fence()
        elif self.typical == 0 and measured:
            self.place_fence()

    @method
    def place_fence(self) -> None:
        """fence = 2 · median · (median / lowest octile)³, and at most 64 medians.

        Only the lower half sets the spread, because the values to be fenced off are in the upper.
        """
        counts = self.magnitudes
        seen = 0
        for place in range(_BINS):
            seen += counts[place]
        if seen == 0:
            return
        below = octile = median = 0
        for place in range(_BINS):
            if 8 * below < seen:
                octile = place
            if 2 * below < seen:
                median = place
            below += counts[place]
        self.typical = 2.0 ** ((median - _BIN_OF_ONE) / _BINS_PER_OCTAVE)
        self.fence = self.typical * 2.0 ** min(1 + 3 * (median - octile) / _BINS_PER_OCTAVE, 6)

    @method
    def scale(self, row: Row) -> None:
        """Fill a row's scaled values from its raw ones. An unknown value becomes 0."""
        if self.enabled:
            self.standardise(row)
            if row.sparse_size:
                self.normalise(row)
            return
        for slot in range(0, row.dense_size, LANES):
            raw = load(row.raw_dense, slot)
            store(row.dense, slot, where(raw == raw, clip(raw, _LARGEST_UNSCALED), 0))
        row.dense[0] = 1
        for entry in range(row.sparse_size):
            limit = 1 if row.has_text and self.term_kinds[row.slots[entry]] else _LARGEST_UNSCALED
            row.sparse[entry] = min(max(row.raw_sparse[entry], -limit), limit)

    @method
    def gain(self, dense_size: int) -> float:
        """What one standard deviation is scaled to."""
        gain = min(self.number_length, self.dense_length / math.sqrt(dense_size))
        return gain * math.sqrt(self.rows / (self.rows + _DOUBTFUL_ROWS))

    @method
    def write_moments(self, moments: Array, dense_size: int) -> None:
        statistics, gain = self.statistics, self.gain(dense_size) * self.enabled
        for slot in range(dense_size):
            moments[CENTRE, slot] = statistics[standardiser.MEAN, slot]
            moments[INVERSE, slot] = statistics[standardiser.INVERSE_DEVIATION, slot]
            moments[IS_NUMBER, slot] = statistics[standardiser.IS_MEASURED, slot]
            moments[GAIN, slot] = gain * moments[IS_NUMBER, slot]

    def moments(self, dense_size: int) -> Array:
        _write_moments(self, job := _Moments(table=np.zeros((MOMENTS, dense_size))))
        return job.table

    @method
    def standardise(self, row: Row) -> None:
        statistics, dense, size = self.statistics, row.dense, row.dense_size
        gain = self.gain(size)
        squares = wide_splat(0)
        for slot in range(0, size, LANES):
            raw = load(row.raw_dense, slot)
            sizes = load(statistics, (standardiser.IS_MEASURED, slot))
            is_measured, scaled = sizes > 0, where(raw == raw, raw, 0)
            if any_lane(is_measured):
                deviations = where(raw == raw, standardiser.standardise(statistics, slot, raw), 0)
                deviations = sizes * deviations
                squares += deviations * deviations
                scaled = where(is_measured, gain * deviations, scaled)
            store(dense, slot, scaled)
        # A row that is wild in every feature would take the steps of dozens of ordinary ones.
        most = standardiser.CLIP**2 + _WILD_SQUARES * size
        if total(squares) > most:
            factor = math.sqrt(most / total(squares))
            for slot in range(0, size, LANES):
                is_measured = load(statistics, (standardiser.IS_MEASURED, slot)) > 0
                store(dense, slot, load(dense, slot) * where(is_measured, factor, 1))
        dense[0] = self.constant

    @method
    def normalise(self, row: Row) -> None:
        raw, sparse = row.raw_sparse, row.sparse
        inverse_typical = 1 / self.typical if self.typical > 0 else 0.0
        squares = 0.0
        if row.has_text:
            run(row.routines.weigh_text, (self, row))
            squares = row.text_squares
        for entry in range(row.sparse_size):
            slot, value = row.slots[entry], raw[entry]
            if row.has_text and self.term_kinds[slot]:
                continue
            if abs(value) > self.fence or (
                abs(value) > _COMMON_FENCE * self.typical
                and self.sparse_uses[slot] > max(_COMMON_SHARE * self.rows, _COMMON_USES)
            ):
                share = min(abs(value) / self.peaks[slot], 1.0)
                value = math.copysign(0.5 + share, value)
            else:
                value = _cut(value * inverse_typical)
            if self.has_ids and self.is_id[slot]:
                value *= math.sqrt(self.sparse_uses[slot] / (self.sparse_uses[slot] + _ID_USES))
            sparse[entry] = value
            squares += value * value
        # A block of tiny values is not blown up.
        factor = np.float32(self.sparse_length / math.sqrt(max(squares, 1.0)))
        for entry in range(row.sparse_size):
            sparse[entry] *= factor


@struct
class _Moments(Struct):
    table: Array = array(np.float64, 2)


@helper
def _write_moments(scaler: Scaler, moments: _Moments) -> None:
    scaler.write_moments(moments.table, moments.table.shape[1])


def scale_row(scaler: Scaler, row: Row, learns: int) -> int:
    row.sort()
    row.put_back()
    scaler.sentinels.hide(row, scaler.origins)
    if learns:
        scaler.clocks.observe(row, scaler.statistics, scaler.sightings, scaler.rows)
    else:
        scaler.clocks.hide(row)
    row.take_fingerprint()
    row.is_rounded = learns > 0
    if learns:
        scaler.observe(row)
    scaler.scale(row)
    scaler.clocks.hide_cycles(row, learns > 0)
    if learns:
        row.list_filled()
        row.has_moments = scaler.rows <= _YOUNG_ROWS or scaler.rows % _MOMENTS_PERIOD == 0
        if row.has_moments:
            scaler.write_moments(row.moments, row.dense_size)
    return 0


@kernel
def _bin_of(magnitude: float) -> int:
    place = _BIN_OF_ONE + math.floor(_BINS_PER_OCTAVE * math.log2(magnitude) + 0.5)
    return min(max(place, 0), _BINS - 1)


@kernel
def _cut(value: float) -> float:
    return min(max(value, -_LARGEST_UNSCALED), _LARGEST_UNSCALED)
