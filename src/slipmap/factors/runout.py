"""Landslides from every cell and at 16 reach angles, in one sweep from high ground to low.

A landslide's energy is the height over the ground of a line from its source that dips at the reach angle along the
path. It stops where that is spent. For each angle, a cell knows the flux of landslides that pass it, their mean energy
and their greatest, and takes the energies between as a beta distribution.
"""

import numpy as np

from slipmap.core.compiled import Array, kernel
from slipmap.core.simd import LANES, aligned, larger, least, load, smaller, splat, store, total
from slipmap.factors.routing import bridge_holes, fill_pits, from_the_top, offsets_in

_HILLSIDE_DEGREES, _HILLSIDE_METRES = 11.0, 25.0
"""Ground is a hillside from this slope, or the least reach angle, over this distance each way. A low bank is none."""
_TILT, _TILT_METRES = 0.2, 2000.0
"""Gentler ground is tilted away from hillsides by this share of that slope, for this far."""
_TILT_PASSES = 20
"""Of smoothing, or the steps in a hillside's foot would gather the flux into streaks."""
_DEEPEST_TROUGH = 1.0
"""In metres. Where the tilts of two hillsides meet, landslides stop, and are not led off along the valley."""
LEAST_SHARE = 0.05
"""A neighbour that would get less than this share of what the steepest gets, gets nothing."""


def range_of_influence(relief: float, least_angle: float) -> float:
    """The metres beyond which ground can send no landslide to a cell, with a margin for the tilt."""
    return relief / float(np.tan(np.radians(least_angle))) + _TILT_METRES / 4


class Paths:
    """The ways down over one window. Its heights have a rim of NaN, and are changed."""

    def __init__(self, heights: Array, lengths: Array, least_angle: float) -> None:
        """`lengths` are those of `step_lengths`.

        Water would turn along a valley floor, or stand on a flat. A landslide carries on away from its hill, and over
        small bumps. So it is led by a smoothed surface, on which gentle ground is tilted away from the nearest
        hillside. Its energy goes by the true heights.
        """
        bridge_holes(heights)
        across, down = map(float, lengths[len(lengths) // 2, :2])
        surface = heights
        for _ in range(int(np.clip(round(200 / (across * down)), 1, 4))):  # To about 10 m.
            surface = _smoothed(surface)
        gradient, baseline = (
            np.tan(np.radians(min(least_angle, _HILLSIDE_DEGREES))),
            max(round(_HILLSIDE_METRES / across), 1),
        )
        hillsides = _hillsides(surface, np.float32(across), np.float32(down), baseline, np.float32(gradient))
        tilt = _squared_distances(np.ascontiguousarray(_squared_distances(hillsides, across).T), down).T
        del hillsides
        fill_pits(surface)
        np.sqrt(np.fmin(tilt, np.float32(_TILT_METRES**2), out=tilt), out=tilt)
        tilt = np.ascontiguousarray(tilt) * np.float32(_TILT * gradient)
        for _ in range(_TILT_PASSES):
            tilt = _smoothed(tilt)
        surface -= tilt
        del tilt
        fill_pits(surface, _DEEPEST_TROUGH)
        self.graph = heights.ravel(), surface.ravel(), from_the_top(surface), offsets_in(surface), lengths
        self.surface = surface

    def passing(self, sources: Array, angles: Array) -> Array:
        """The sum of the `sources` whose landslides enter each cell, as the mean over the LANES `angles` in degrees."""
        sources[[0, -1]] = sources[:, [0, -1]] = np.nan
        bridge_holes(sources)  # A void is taken to send what the ground round it does.
        gradients, slots = aligned(np.tan(np.radians(angles))), sources.size // 32 + 64
        while True:
            pool, out = aligned(np.zeros((3 * slots, LANES), np.float32)), np.zeros(self.surface.shape, np.float32)
            if _sweep(*self.graph, sources.ravel(), gradients, pool, out.ravel()):
                return out
            slots *= 4


@kernel
def _smoothed(heights: Array) -> Array:
    """With the weights 1, 2, 1 each way. Opposite neighbours count only together, so a plane stays one at its edges."""
    out, zero, quarter = heights.copy(), np.float32(0), np.float32(0.25)
    for row in range(1, len(heights) - 1):
        above, level, below, line = heights[row - 1], heights[row], heights[row + 1], np.empty_like(heights[row])
        for col in range(len(level)):
            bend = (above[col] - level[col]) + (below[col] - level[col])
            line[col] = level[col] + (zero if np.isnan(bend) else quarter * bend)
        left, middle, right, smooth = line[:-2], line[1:-1], line[2:], out[row, 1:]
        for col in range(len(middle)):
            bend = (left[col] - middle[col]) + (right[col] - middle[col])
            smooth[col] = middle[col] + (zero if np.isnan(bend) else quarter * bend)
    return out


@kernel
def _hillsides(surface: Array, across: np.float32, down: np.float32, baseline: int, gradient: np.float32) -> Array:
    """0 where the ground has this gradient both between its neighbours and over `baseline` cells each way; or NaN."""
    out, (height, width) = np.empty(surface.shape, np.float32), surface.shape
    out[:] = np.nan
    for row in range(1, height - 1):
        for col in range(1, width - 1):
            is_steep = True
            for step in (1, baseline):
                x = (surface[row, min(col + step, width - 1)] - surface[row, max(col - step, 0)]) / across
                y = (surface[min(row + step, height - 1), col] - surface[max(row - step, 0), col]) / down
                x, y = (np.float32(0) if np.isnan(x) else x), (np.float32(0) if np.isnan(y) else y)
                is_steep = is_steep and bool(x * x + y * y >= (2 * step * gradient) ** 2)
            out[row, col] = 0 if is_steep else np.nan
    return out


@kernel
def _squared_distances(values: Array, metres: float) -> Array:
    """Along each row, the least of a value and the squared metres to it (Felzenszwalb and Huttenlocher 2012)."""
    out, width, unit = np.full(values.shape, np.nan, np.float32), values.shape[1], metres * metres
    nearest, lifted, starts = np.empty(width, np.int64), np.empty(width), np.empty(width + 1)
    for row in range(len(values)):
        count = 0
        for col in range(width):
            if np.isnan(values[row, col]):
                continue
            own, start = col * col + values[row, col] * (1 / unit), -np.inf
            while count and own - lifted[count - 1] <= starts[count - 1] * 2 * (col - nearest[count - 1]):
                count -= 1
            if count:
                start = (own - lifted[count - 1]) / (2 * (col - nearest[count - 1]))
            nearest[count], lifted[count], starts[count], count = col, own, start, count + 1
        at, starts[count] = 0, np.inf
        for col in range(width if count else 0):
            while starts[at + 1] < col:
                at += 1
            out[row, col] = values[row, nearest[at]] + unit * (col - nearest[at]) ** 2
    return out


@kernel
def _sweep(
    heights: Array,
    surface: Array,
    order: Array,
    offsets: Array,
    lengths: Array,
    sources: Array,
    gradients: Array,
    pool: Array,
    out: Array,
) -> bool:
    """Only the cells that hold flux at the time have a slot in the pool. False if that is too small."""
    zero, one = np.float32(0), np.float32(1)
    none, tiny, tangents = splat(zero), splat(np.float32(1e-12)), load(gradients, 0)
    gentlest, spare = least(tangents), len(pool) // 3 - 1
    slot_of, free = np.zeros(len(surface), np.int32), np.empty(spare + 1, np.int64)
    for at in range(len(free)):
        free[at] = spare - at
    falls, shares, sides, per_metre = (
        np.empty(8, np.float32),
        np.empty(8, np.float32),
        np.empty(8, np.int64),
        one / lengths,
    )
    for cell in order:
        slot, row = np.int64(slot_of[cell]), np.int64(np.uint32(cell) // np.uint32(offsets[1]))  # Slot 0 stays empty.
        flux, energy, most = load(pool, 3 * slot), load(pool, 3 * slot + 1), load(pool, 3 * slot + 2)
        out[cell] = total(flux) / np.float32(LANES)
        for kind in range(3):
            store(pool, 3 * slot + kind, none)
        free[spare], spare = slot, spare + int(slot > 0)

        steepest = zero
        for side in range(8):
            fall = surface[cell] - surface[cell + offsets[side]]
            if np.isnan(fall):  # The slope goes on beyond the edge, or the flux would gather along it.
                fall = surface[cell - offsets[side]] - surface[cell]
            falls[side] = fall * per_metre[row, side] if fall > zero else zero
            steepest = max(steepest, falls[side])
        if steepest == zero:
            continue
        if spare < 8:
            return False
        count, whole, inverse = 0, zero, one / steepest
        for side in range(8):
            share = falls[side] * inverse  # In proportion to the gradient. Any higher power would draw streaks.
            is_taken = share >= LEAST_SHARE
            sides[count], shares[count], count, whole = side, share, count + is_taken, whole + share * is_taken
        # A step counts by its progress down the fall line, so a zigzag on the grid is no longer than a straight path.
        across, down = max(falls[0], falls[2]), max(falls[1], falls[3])
        corner = max(max(falls[4], falls[5]), max(falls[6], falls[7])) * lengths[row, 4]
        if across > down:  # On a spur, the ground falls to the side by more than the corner between them shows.
            down = min(down, max(corner - across * lengths[row, 0], zero) * per_metre[row, 1])
        else:
            across = min(across, max(corner - down * lengths[row, 1], zero) * per_metre[row, 0])
        progress = one / max(np.sqrt(across * across + down * down), steepest)

        starting = splat(sources[cell] if sources[cell] > zero else zero)
        mean_share = smaller((energy + tiny * tiny) / (flux * most + tiny * tiny), splat(one))
        for at in range(count):
            other = cell + offsets[sides[at]]
            metres, drop = (surface[cell] - surface[other]) * progress, heights[cell] - heights[other]
            if np.isnan(drop) or (slot == 0 and drop < gentlest * metres):
                continue
            gain = splat(drop) - tangents * splat(metres)
            left = larger(most + smaller(gain, none), none)
            lost, kept = most - left, mean_share * left
            # Of a beta distribution with these ends and this mean, nearly the share that has more than `lost`.
            surviving = kept / (kept + (splat(one) - mean_share) * lost + tiny * tiny)
            gained, part = larger(gain, none), splat(shares[at] / whole)
            is_gaining = smaller(gained * splat(np.float32(1e12)), splat(one))
            # Without the threshold, a flux would dwindle into denormal numbers, which are slow.
            going_on = larger(flux * larger(surviving, is_gaining) * part - tiny, none)
            setting_off = starting * is_gaining * part
            if slot_of[other] == 0:
                spare -= 1
                slot_of[other] = free[spare]
            to = 3 * np.int64(slot_of[other])
            store(pool, to, load(pool, to) + going_on + setting_off)
            store(pool, to + 1, load(pool, to + 1) + going_on * (kept + gained) + setting_off * gained)
            store(pool, to + 2, larger(load(pool, to + 2), left + gained))
    return True
