"""What blocks of a raster show of how it was made: repeated cells, blurred classes, and how rough it is."""

from collections.abc import Iterable

import numpy as np

from slipmap.core.compiled import Array

_LONGEST_REPEAT = 40


def repeats(blocks: list[Array]) -> tuple[float, float]:
    """How many rows, and how many columns, each true cell of a surface fills; 1 unless it was enlarged by copying.

    Rounding makes neighbours equal on gentle ground, so this counts only where the surface climbs by large steps.
    """
    down, across = (_mean_tread([one.T if is_down else one for one in blocks]) for is_down in (True, False))
    return down, across


def _mean_tread(blocks: list[Array]) -> float:
    lengths, risers = [], []
    for block in blocks:
        rises = np.diff(block[::2], axis=1, append=np.nan).ravel()
        at = np.flatnonzero(rises)
        before, after, length = rises[at[:-1]], rises[at[1:]], np.diff(at)
        is_climbing = (before * after > 0) & (length <= _LONGEST_REPEAT)
        lengths.append(length[is_climbing])
        risers.append(np.minimum(np.abs(before), np.abs(after))[is_climbing])
    length, riser = np.concatenate(lengths), np.concatenate(risers)
    is_steep = riser >= max(2.5 * riser.min(), np.median(riser)) if len(riser) else np.empty(0, bool)
    treads = length[is_steep]
    if len(treads) < 50 or np.mean(treads > 1) < 0.02:
        return 1.0
    # Copies all have about one length. Real terraces and flats have any.
    is_even = np.mean(np.abs(treads[treads > 1] - treads.mean()) < 1.1) > 0.8
    return float(treads.mean()) if is_even else 1.0


def roughness(blocks: list[Array]) -> tuple[float, float]:
    """The share of neighbours that differ, and their mean difference in standard deviations of the values."""
    changes = np.concatenate([np.abs(np.diff(one[::2], axis=1)).ravel() for one in blocks])
    changes, values = changes[~np.isnan(changes)], np.concatenate([one[::2].ravel() for one in blocks])
    if not changes.any():
        return 0.0, 0.0
    return float(np.mean(changes > 0)), float(changes[changes > 0].mean() / np.nanstd(values, dtype=float))


def classes_behind_blur(blocks: Iterable[Array], min_border_values: int = 3) -> Array | None:
    """The true codes of a class raster that was interpolated, which left other values along their borders."""
    counted = []
    for block in blocks:
        centre = block[1:-1, 1:-1]
        around = np.array([block[:-2, 1:-1], block[2:, 1:-1], block[1:-1, :-2], block[1:-1, 2:]])
        is_known, lowest, highest = ~np.isnan(centre), around.min(axis=0), around.max(axis=0)
        values, which = np.unique(centre[is_known], return_inverse=True)
        facts = (is_known, (lowest == centre) & (highest == centre), (lowest < centre) & (centre < highest))
        counted.append((values, np.array([np.bincount(which, one[is_known], len(values)) for one in facts])))
    values, which = np.unique(np.concatenate([one for one, _ in counted]), return_inverse=True)
    cells, inner, between = (np.bincount(which, one, len(values)) for one in np.hstack([one for _, one in counted]))
    is_solid = inner > 0.15 * cells
    between_share = between[~is_solid].sum() / max(cells[~is_solid].sum(), 1)
    border_value_count = (~is_solid).sum()
    # Whole numbers leave few values between close codes, so those few must lie between others nearly everywhere.
    is_blurred = (
        is_solid.sum() >= 2
        and cells[is_solid].sum() > cells.sum() / 3
        and (
            between_share > 0.7
            if border_value_count > is_solid.sum()
            else between_share > 0.9 and border_value_count >= min_border_values
        )
    )
    return values[is_solid] if is_blurred else None
