"""Which way things flow over a DEM. Catchment area, wetness, streams and reach all rest on this.

A surface is float32 with a rim of NaN, one cell wide. Kernels take it flattened, so a neighbour is at a fixed offset.
"""

import numpy as np

from slipmap.core.compiled import Array, inlined, kernel
from slipmap.core.grid import Grid, Window

DOWN, ACROSS = np.array([0, 1, 0, -1, 1, 1, -1, -1]), np.array([1, 0, -1, 0, 1, -1, -1, 1])
"""The eight neighbours, sides first."""
_RELAXATIONS = 80
_LEAST_RISE = 1e-4
"""In metres, from cell to cell of a filled pit or a flat."""


def offsets_in(surface: Array) -> Array:
    return DOWN * surface.shape[1] + ACROSS


def step_lengths(grid: Grid, window: Window) -> Array:
    """The metres to each neighbour as (rows, 8), taken in the middle of each row of the window."""
    rows = np.clip(window.row + np.arange(window.height) + 0.5, 0, grid.shape[0])
    a, b, d, e = grid.ground_steps(rows, np.full(len(rows), window.col + window.width / 2))[..., None]
    return np.hypot(a * ACROSS + b * DOWN, d * ACROSS + e * DOWN).astype(np.float32)


def bridge_holes(surface: Array) -> None:
    """Give heights to the no data that is enclosed by ground, or a missing cell would swallow its river."""
    if np.isnan(surface[1:-1, 1:-1]).any():
        _bridge(surface.ravel(), offsets_in(surface), np.empty(surface.size, np.int32))


def fill_pits(surface: Array, deepest: float = np.inf) -> None:
    """Raise pits and flats, in place, until they drain. A pit is raised by at most `deepest` metres, and may remain."""
    queue, heap, keys = (
        np.empty(surface.size + surface.size // 4, kind) for kind in (np.int32, np.int32, np.float32)
    )  # Mostly unused.
    _fill(surface.ravel(), offsets_in(surface), np.float32(deepest), queue, heap, keys)


def from_the_top(surface: Array) -> Array:
    """Its cells, each after all that are higher and beside it."""
    cells = np.empty(surface.size, np.int32)
    return cells[: _from_the_top(surface.ravel(), offsets_in(surface), cells)]


@kernel
def _bridge(surface: Array, offsets: Array, queue: Array) -> None:
    """Floods the no data that reaches the rim, then fills the rest inwards, each cell with its neighbours' mean."""
    is_open = np.empty(len(surface), np.bool_)
    for cell in range(len(surface)):
        is_open[cell] = np.isnan(surface[cell])
    queue[0], is_open[0], first, last = 0, False, 0, 1
    while first < last:
        cell, first = queue[first], first + 1
        for side in range(4):
            other = cell + offsets[side]
            if 0 <= other < len(surface) and is_open[other]:
                queue[last], is_open[other], last = other, False, last + 1
    first = last = 0
    for cell in range(len(surface)):
        for side in range(4 if is_open[cell] else 0):
            if is_open[cell] and not np.isnan(surface[cell + offsets[side]]):
                queue[last], is_open[cell], last = cell, False, last + 1
    while first < last:
        cell, first, total, count = queue[first], first + 1, 0.0, 0
        for offset in offsets:
            if not np.isnan(surface[cell + offset]):
                total, count = total + surface[cell + offset], count + 1
            elif is_open[cell + offset]:
                queue[last], is_open[cell + offset], last = cell + offset, False, last + 1
        surface[cell] = total / count
    for _ in range(_RELAXATIONS):  # Towards a harmonic surface, which carries a slope across the hole.
        for cell in queue[:last]:
            around = surface[cell - 1] + surface[cell + 1] + surface[cell - offsets[1]] + surface[cell + offsets[1]]
            surface[cell] += np.float32(1.8) * (around / 4 - surface[cell])


@inlined
def _push(heap: Array, keys: Array, size: int, cell: int, key: float) -> None:
    at = size
    while at and keys[(at - 1) // 2] > key:
        heap[at], keys[at] = heap[(at - 1) // 2], keys[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at], keys[at] = cell, key


@inlined
def _drop_first(heap: Array, keys: Array, size: int) -> None:
    """`size` is what remains."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and keys[child + 1] < keys[child]
        if keys[child] >= keys[size]:
            break
        heap[at], keys[at], at = heap[child], keys[child], child
    heap[at], keys[at] = heap[size], keys[size]


@kernel
def _fill(surface: Array, offsets: Array, deepest: np.float32, queue: Array, heap: Array, keys: Array) -> None:
    """Priority-Flood with a least gradient (Barnes and others 2014).

    Ground that rises from a drained cell is drained too, so only the rims of pits need the heap (Zhou and others 2016).
    """
    is_waiting, last = np.empty(len(surface), np.bool_), np.int64(0)
    for cell in range(len(surface)):
        is_waiting[cell] = not np.isnan(surface[cell])
    for cell in range(len(surface)):
        for side in range(8 if np.isnan(surface[cell]) else 0):
            other = cell + offsets[side]
            if 0 <= other < len(surface) and is_waiting[other]:
                queue[last], is_waiting[other], last = other, False, last + 1
    size = _climb(surface, offsets, is_waiting, queue, last, heap, keys, np.int64(0))
    for cell in range(len(surface) if deepest < np.inf else 0):  # Each bottom is an outlet, that much above itself.
        is_bottom = is_waiting[cell]
        for side in range(8 if is_bottom else 0):
            is_bottom &= surface[cell + offsets[side]] > surface[cell]
        if is_bottom:
            _push(heap, keys, size, -cell, surface[cell] + deepest)
            size += 1
    while size:
        level, count = keys[0], np.int64(0)
        while size and keys[0] == level:  # A flat may have many outlets.
            outlet, size = abs(heap[0]), size - 1
            if heap[0] > 0 or is_waiting[outlet]:
                queue[count], surface[outlet], is_waiting[outlet], count = outlet, level, False, count + 1
            _drop_first(heap, keys, size)
        at = 0
        while at < count:
            low, at = queue[at], at + 1
            raised = max(np.float32(surface[low] + _LEAST_RISE), np.nextafter(surface[low], np.float32(np.inf)))
            for side in range(8):
                beside = low + offsets[side]
                if is_waiting[beside] and surface[beside] <= raised:
                    queue[count], is_waiting[beside], count, surface[beside] = beside, False, count + 1, raised
        if count:
            size = _climb(surface, offsets, is_waiting, queue, count, heap, keys, size)


@kernel
def _climb(
    surface: Array, offsets: Array, is_waiting: Array, queue: Array, last: int, heap: Array, keys: Array, size: int
) -> int:
    """Drains all that rises from the queue's first cells, and puts the rims of pits on the heap. Gives its new size."""
    first = rims = 0
    while first < last:
        cell, first, is_rim = queue[first], first + 1, False
        for side in range(8):
            other = cell + offsets[side]
            is_next = is_waiting[other] & (surface[other] > surface[cell])
            queue[last], last = other, last + is_next
            is_waiting[other] ^= is_next
            is_rim |= is_waiting[other]
        queue[rims], rims = cell, rims + is_rim
    for at in range(rims):  # Most have lost their lower neighbours to another way up by now.
        is_rim = False
        for side in range(8):
            is_rim |= is_waiting[queue[at] + offsets[side]]
        if is_rim:
            _push(heap, keys, size, queue[at], surface[queue[at]])
            size += 1
    return size


@kernel
def _from_the_top(surface: Array, offsets: Array, order: Array) -> int:
    """Kahn's topological sort. It goes depth first, so that neighbours stay close in the order, and in the cache."""
    width, higher = offsets[1], np.zeros(len(surface), np.uint8)
    inner, counts = surface[width + 1 : -width - 1], higher[width + 1 : -width - 1]
    for offset in offsets:
        beside = surface[width + 1 + offset :]
        for cell in range(len(inner)):
            counts[cell] += np.uint8(beside[cell] > inner[cell])
    done, top = 0, len(order)  # The stack grows down from the end of `order`.
    for start in range(len(surface)):
        if higher[start] or np.isnan(surface[start]):
            continue
        top -= 1
        order[top] = start
        while top < len(order):
            cell, top = order[top], top + 1
            order[done], higher[cell], done = cell, 255, done + 1
            for side in range(8):
                other = cell + offsets[side]
                is_lower = surface[other] < surface[cell]
                higher[other] -= np.uint8(is_lower)
                order[top - 1] = other  # It stays only if it is ready, which saves a branch.
                top -= is_lower & (higher[other] == 0)
    return done


@kernel
def steepest_sides(surface: Array, order: Array, offsets: Array, lengths: Array) -> Array:
    """For each cell, which neighbour the ground falls to most steeply (D8), or -1 where it falls to none."""
    sides = np.full(len(surface), -1, np.int8)
    for cell in order:
        most, row = np.float32(0), cell // offsets[1]
        for side in range(8):
            fall = (surface[cell] - surface[cell + offsets[side]]) / lengths[row, side]
            if fall > most:
                sides[cell], most = side, fall
    return sides
