"""Sums in the 16 lanes of one vector instruction: the fit's own weights, and those of 15 draws from the posterior."""

import numpy as np

from slipmap.core.compiled import Array, kernel
from slipmap.core.simd import LANES, load, store


def in_every_lane(weights: Array) -> Array:
    return np.repeat(weights[..., None].astype(np.float32), LANES, axis=-1)


def first_lanes(lanes: list[Array]) -> Array:
    """The first lane of each of LANES fits, as the lanes of one."""
    return np.stack([weights[..., 0] for weights in lanes], axis=-1)


@kernel
def add_weights(totals: Array, groups: Array, weights: Array) -> None:
    """To float32 totals (rows, LANES), add weights (terms, groups, LANES) by groups (terms, rows). All contiguous."""
    size, term = weights.shape[1], 0
    while term + 4 <= len(groups):  # Four terms a pass save three quarters of the stores.
        a, b, c, d, own = groups[term], groups[term + 1], groups[term + 2], groups[term + 3], weights[term:]
        for row in range(groups.shape[1]):
            pairs = (
                load(own, a[row]) + load(own, size + b[row]),
                load(own, 2 * size + c[row]) + load(own, 3 * size + d[row]),
            )
            store(totals, row, load(totals, row) + (pairs[0] + pairs[1]))
        term += 4
    for rest in range(term, len(groups)):
        for row in range(groups.shape[1]):
            store(totals, row, load(totals, row) + load(weights, rest * size + groups[rest, row]))


@kernel
def first_and_spread(totals: Array) -> Array:
    """The first lane, and the root mean square of the others' differences from it, as (2, rows)."""
    out = np.empty((2, len(totals)), np.float32)
    flat = totals.reshape(-1)
    for row in range(len(totals)):
        squares = np.float32(0)
        for lane in range(1, LANES):
            change = flat[row * LANES + lane] - flat[row * LANES]
            squares += change * change
        out[0, row], out[1, row] = flat[row * LANES], np.sqrt(squares / np.float32(LANES - 1))
    return out


def rounded_to_bits(values: Array, bits: int) -> Array:
    """Rounded to some leading bits. The rest would be noise, and would only slow and swell the rasters."""
    dropped = 24 - bits
    return ((values.view(np.uint32) + np.uint32(1 << dropped - 1)) >> dropped << dropped).view(np.float32)
