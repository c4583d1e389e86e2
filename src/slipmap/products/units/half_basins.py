"""Small half basins: the ground on one side of a stream, from one confluence to the next and up to the divide."""

import numpy as np

from slipmap.core.compiled import Array, kernel
from slipmap.factors.routing import bridge_holes, fill_pits, from_the_top, offsets_in, steepest_sides

_AROUND = np.array([0, 2, 4, 6, 1, 3, 5, 7])
"""Each of routing's eight sides by its place in a turn, clockwise from the east."""
RIVER = 2


def half_basins(surface: Array, lengths: Array, kinds: Array, stream: float, river: float, block: int) -> Array:
    """Numbers from 1 for patches that are joined at the sides of their cells, and 0 where `kinds` is 0.

    A stream drains `stream` cells. Where one drains `river` cells, `kinds` becomes RIVER. Ground that drains in
    parallel lines has no basins, and is cut into squares of `block` cells. The `surface` is used up.
    """
    bridge_holes(surface)
    fill_pits(surface)
    order, offsets = from_the_top(surface), offsets_in(surface)
    sides = steepest_sides(surface.ravel(), order, offsets, lengths)
    labels = np.zeros(surface.size, np.int32)
    _label(order, offsets, sides, _AROUND, stream, river, surface.ravel(), kinds.ravel(), labels)
    patches = surface.view(np.int32)
    _connect(labels, kinds.ravel(), offsets, block, order, patches.ravel())
    return patches


@kernel
def _label(
    order: Array,
    offsets: Array,
    sides: Array,
    around: Array,
    stream: float,
    river: float,
    drained: Array,
    kinds: Array,
    labels: Array,
) -> None:
    """A link's two banks get an even number and the next. Its own cells, up to the divide, get the first, negated."""
    drained[:] = 1
    for cell in order:
        if sides[cell] >= 0:
            drained[cell + offsets[sides[cell]]] += drained[cell]
    links = 0
    for cell in order[::-1]:
        if sides[cell] < 0:
            links += 2
            labels[cell] = -links
        elif labels[cell] == 0:
            labels[cell] = labels[cell + offsets[sides[cell]]]
        if labels[cell] > 0:
            continue
        kinds[cell] = RIVER if kinds[cell] and drained[cell] >= river else kinds[cell]
        main, streams = -1, 0
        for side in range(8):
            other = cell + offsets[side]
            if sides[other] >= 0 and other + offsets[sides[other]] == cell:
                streams += drained[other] >= stream
                main = side if main < 0 or drained[other] > drained[cell + offsets[main]] else main
        down = around[sides[cell]] if sides[cell] >= 0 else around[main] + 4
        for side in range(8):
            other = cell + offsets[side]
            if sides[other] < 0 or other + offsets[sides[other]] != cell:
                continue
            if streams > 1 and drained[other] >= stream:
                links += 2
                labels[other] = -links
            elif side == main:
                labels[other] = labels[cell]
            else:
                labels[other] = -labels[cell] + ((around[side] - down) % 8 < (around[main] - down) % 8)


@kernel
def _connect(labels: Array, kinds: Array, offsets: Array, block: int, queue: Array, patches: Array) -> None:
    width, count = offsets[1], 0
    for cell in range(len(labels)):
        patches[cell] = 0
        if kinds[cell]:
            alike = 0
            for offset in offsets:
                alike += abs(labels[cell + offset]) == abs(labels[cell])
            square = cell // width // block % 2 * 2 + cell % width // block % 2 if alike < 3 else 0
            patches[cell] = -5 - abs(labels[cell]) if alike >= 3 else -1 - square
    for start in range(len(patches)):
        if patches[start] < 0:
            key, count, waiting = patches[start], count + 1, 1
            queue[0], patches[start] = start, count
            while waiting:
                cell, waiting = queue[waiting - 1], waiting - 1
                for offset in offsets[:4]:
                    if patches[cell + offset] == key:
                        queue[waiting], patches[cell + offset], waiting = cell + offset, count, waiting + 1
