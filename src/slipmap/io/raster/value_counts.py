"""What one pass over a raster finds, in stored numbers and in little memory."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from slipmap.core.compiled import Array, kernel
from slipmap.core.grid import Window
from slipmap.core.tasks import Mapper
from slipmap.io.nodata import EXTREME_COUNT, FEW_VALUES
from slipmap.io.raster.reader import Raster

MAX_CLASSES = 1000
_SAMPLES, _SAMPLE_ROWS, _SAMPLE_COLS = 5, 160, 256


@dataclass(frozen=True)
class ValueCounts:
    count: int
    ends: dict[float, int]
    """The lowest and the highest few distinct values, with their counts."""
    classes: Array | None
    """The distinct values in ascending order, unless there are more than MAX_CLASSES."""
    border: Counter[float]
    """The values that repeat along the edge of the window and beside no data."""
    border_length: int
    samples: list[Array]
    """A few blocks from all over, to judge its texture by."""

    @property
    def has_few_values(self) -> bool:
        return self.classes is not None and len(self.classes) <= FEW_VALUES

    @property
    def typical(self) -> float:
        known = np.concatenate([one[~np.isnan(one)][::7] for one in self.samples])
        return float(np.median(known)) if len(known) else min(self.ends)


def count_values(raster: Raster, window: Window, mapper: Mapper = map) -> ValueCounts:
    strips = raster.strips(window)
    # Twice as many samples as are kept, since some strips may be empty.
    tasks = [(strip, at % -(-len(strips) // (2 * _SAMPLES)) == 0) for at, strip in enumerate(strips)]
    found = reduce(_added, mapper(partial(_count_strip, raster, window), tasks))
    if found.count and not found.samples:
        counted = (_count_strip(raster, window, (strip, True)) for strip in strips)
        found = replace(found, samples=next(one.samples for one in counted if one.count))
    return replace(found, samples=found.samples[:: -(-len(found.samples) // _SAMPLES) or 1])


def _count_strip(raster: Raster, window: Window, task: tuple[Window, bool]) -> ValueCounts:
    strip, is_sampled = task
    values = raster.read_stored(strip)
    lows, highs = np.full((2, 2, EXTREME_COUNT), np.inf)
    count = _count_ends(values.ravel(), lows, highs)
    sides = ((1, lows), (-1, highs))
    ends = {sign * value: int(cells) for sign, side in sides for value, cells in side.T.tolist() if value < np.inf}
    outer, cells = np.unique(_border(values, _sides_at_edge(strip, window), count < values.size), return_counts=True)
    border = Counter(dict(zip(outer[cells > 1].tolist(), cells[cells > 1].tolist())))
    samples = [_sample(values, count < values.size)] if is_sampled and count else []
    return ValueCounts(count, ends, _classes(values.ravel()), border, int(cells.sum()), samples)


def _added(first: ValueCounts, second: ValueCounts) -> ValueCounts:
    counts = Counter(first.ends) + Counter(second.ends)
    values = sorted(counts)
    classes = None if first.classes is None or second.classes is None else np.union1d(first.classes, second.classes)
    first.border.update(second.border)
    return ValueCounts(
        first.count + second.count,
        {value: counts[value] for value in (*values[:EXTREME_COUNT], *values[-EXTREME_COUNT:])},
        classes if classes is not None and len(classes) <= MAX_CLASSES else None,
        first.border,
        first.border_length + second.border_length,
        first.samples + second.samples,
    )


def _sides_at_edge(strip: Window, window: Window) -> Array:
    """Whether a strip's top, bottom, left and right lie on the window's edge."""
    own, outer = (np.array([[side.start, side.stop] for side in one.slices]).ravel() for one in (strip, window))
    return own == outer


def _border(values: Array, at_edge: Array, has_gaps: bool) -> Array:
    sides = [side for side, is_outer in zip((values[0], values[-1], values[:, 0], values[:, -1]), at_edge) if is_outer]
    for lines in (values, values.T) if has_gaps else ():
        is_gap = np.isnan(lines)
        sides += [lines[1:][is_gap[:-1] & ~is_gap[1:]], lines[:-1][is_gap[1:] & ~is_gap[:-1]]]
    joined = np.concatenate([values[0, :0], *sides])
    return joined[~np.isnan(joined)]


def _sample(values: Array, has_gaps: bool) -> Array:
    """A block round the middle of a strip's data."""
    middle = np.array(values.shape) // 2
    if has_gaps:
        middle = np.array([np.argmin(np.isnan(values).sum(axis=axis)) for axis in (1, 0)])
    size = np.array([_SAMPLE_ROWS, _SAMPLE_COLS])
    top, left = np.clip(middle - size // 2, 0, np.maximum(values.shape - size, 0))
    return values[top : top + _SAMPLE_ROWS, left : left + _SAMPLE_COLS].copy()


def _classes(values: Array) -> Array | None:
    classes: Array = np.empty(0)
    for part in (values[:20_000], values[20_000:]):  # A continuous raster is told by its first cells.
        classes = np.union1d(classes, _run_values(part))
        if len(classes) > MAX_CLASSES:
            return None
    return classes


@kernel
def _run_values(values: Array) -> Array:
    """The values, without NaN and without most repeats."""
    recent = np.empty(256)
    recent[:] = np.nan
    found, count = np.empty(len(values)), 0
    for value in values:
        if not np.isnan(value) and recent[np.int64(value) & 255] != value:
            recent[np.int64(value) & 255] = found[count] = value
            count += 1
    return found[:count]


@kernel
def _count_ends(values: Array, lows: Array, highs: Array) -> int:
    """Count the values. `lows` keeps the lowest distinct ones over their counts, and `highs` the highest, negated."""
    count, start, low, high = 0, 0, lows[0, -1], -highs[0, -1]
    while start < len(values):
        value, stop = values[start], start + 1
        if low < value < high:
            count += 1
        elif not np.isnan(value):
            while stop < len(values) and values[stop] == value:
                stop += 1
            count += stop - start
            for side in range(2):
                kept, signed = (lows, value) if side == 0 else (highs, -value)
                at = 0
                while at < kept.shape[1] and kept[0, at] < signed:
                    at += 1
                if at < kept.shape[1] and kept[0, at] > signed:
                    for later in range(kept.shape[1] - 1, at, -1):
                        kept[0, later], kept[1, later] = kept[0, later - 1], kept[1, later - 1]
                    kept[0, at], kept[1, at] = signed, 0
                if at < kept.shape[1]:
                    kept[1, at] += stop - start
            low, high = lows[0, -1], -highs[0, -1]
        start = stop
    return count
