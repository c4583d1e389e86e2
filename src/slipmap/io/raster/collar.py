"""Collars and seas: constant areas at a raster's edge that may not be data."""

import numpy as np

from slipmap.core.columns import FLAT
from slipmap.core.compiled import Array
from slipmap.core.grid import Window
from slipmap.io.nodata import USUAL_SENTINELS, is_cap
from slipmap.io.raster.constant_areas import (
    AT_EDGE,
    BELOW_GROUND,
    CELLS,
    CLIFF,
    LOW_BANK,
    RIM,
    ROW,
    SLIGHT_BANK,
    START,
    STEP,
    STOP,
    VARIED,
    ConstantAreas,
    constant_areas,
)
from slipmap.io.raster.reader import Collar, Raster
from slipmap.io.raster.stored import Holds
from slipmap.io.raster.value_counts import ValueCounts

_MIN_RIM_LENGTH, _LONG_RIM_LENGTH = 8, 150
"""In cell sides. A rim between these can look like a step by chance, so it is judged with the others of its value."""
_FRAME_SHARE = 0.6
"""A clip to an outline leaves at least this share of the border to the collar."""
_COMPACT_RIM = 12
"""The outline's length over the root of its area. A disc has 4.5, and a winding catchment about 8."""
_BLUR_RATIO, _FAR_CELLS = 5, 8
"""Across a rim that resampling has blurred, values change this many times as fast as at the far end of its profiles."""
_MIN_SEA_SHARE = 0.01
"""Of the cells. Where the sea is already no data, a DEM in whole metres still has strips of land at 0."""
_FILL_CODES = (0.0, 99.0, 255.0, 999.0)
"""With negative codes, those that may pad a raster of classes. Any other is a class wherever it lies."""


def find_collars(raster: Raster, window: Window, counts: ValueCounts) -> list[Collar]:
    """Return the candidate collars in `window`, whose `counts` come from an earlier pass.

    Only those that have no other reading are `is_certain`. Most rasters have no candidate, and are not read again.
    """
    if raster.holds is Holds.CATEGORIES or (counts.has_few_values and not raster.holds.is_surface):
        collars = [_find_class_collar(raster, window, code, counts) for code in _get_candidate_codes(raster, counts)]
    else:
        collars = [_find_collar(raster, window, value, counts) for value in _get_candidate_values(raster, counts)]
        approached = [] if raster.collars else [value for value in raster.nodata if _is_approached(value, counts)]
        collars += [_find_blurred_nodata_rim(raster, window, value) for value in approached[:1]]
    return [collar for collar in collars if collar]


def _get_candidate_values(raster: Raster, counts: ValueCounts) -> list[float]:
    min_count = max(0.05 * counts.border_length, 8)
    common = [value for value, count in counts.border.most_common(2) if count >= min_count]
    special = [value for value in (0.0, min(counts.ends), max(counts.ends)) if counts.border[value] >= 4]
    return [
        value
        for value in dict.fromkeys(common + special)
        if raster.holds.is_surface
        or not (is_cap(value, counts.ends) or (value, raster.holds) == (FLAT, Holds.DIRECTIONS))
    ]


def _find_collar(raster: Raster, window: Window, value: float, counts: ValueCounts) -> Collar | None:
    # A factor's lowest value is often real along lines, as a river's distance from itself is.
    may_be_data = value == min(counts.ends) and not raster.holds.is_surface
    typical_change = _compute_typical_change(counts.samples, value) if may_be_data else 0.0
    if (areas := constant_areas(raster, window, value, usual_change=typical_change)) is None:
        return None
    if blur_width := _compute_blur_width(raster, areas.profiles, value):
        areas = constant_areas(raster, window, value, blur_width + 1) or areas
    totals = areas.totals
    is_outer = totals[AT_EDGE] > 0
    is_short = totals[VARIED] < _LONG_RIM_LENGTH
    is_collar = is_outer & np.where(is_short, _has_step(totals[:, is_outer].sum(axis=1)), _has_step(totals))
    if is_collar.any() and not _is_artificial(raster, areas, is_collar, value, counts):
        is_collar[:] = False
    # In a factor that is rough anyway, blur hides the step.
    is_clip = not raster.holds.is_surface and _is_frame(areas, is_outer, counts) and _starts_abruptly(areas, value)
    if is_clip and not is_collar[np.argmax(totals[CELLS] * is_outer)]:
        is_collar, blur_width = is_outer.copy(), max(blur_width, 1)
    is_certain = _is_certain(raster, totals[:, is_collar], value, bool(blur_width))
    if is_collar.any():  # Then its islands in the ground are holes.
        is_collar |= totals[STEP] > totals[VARIED] / 2
    is_at_sea_level = value == 0 and raster.holds is Holds.HEIGHTS and raster.header.offset == 0
    is_sea = _find_sea(areas, is_collar, counts) & is_at_sea_level
    if not (selected := is_collar | is_sea).any():
        return None
    margin = blur_width + 1 if blur_width and is_collar.any() else 0
    # Real ground is never at exactly 0 m up to a winding shore. A rounded plain or a model slope may be.
    is_rounded = np.allclose(np.round(list(counts.ends), 1), list(counts.ends), rtol=1e-6, atol=1e-6)
    if is_at_sea_level and raster.grid.crs and not margin and not is_rounded:
        is_warped = bool(raster.collars) or int(selected.sum()) >= 4  # Warping pads a collar, or four corners.
        is_certain |= is_warped or not _is_straight(areas, selected)
    is_certain |= value == 0 and raster.holds is Holds.DEPTHS and not margin  # Dry land, on any reading.
    return Collar(value, areas.as_runs(selected, margin), is_certain, bool(is_sea.any()), bool(margin))


def _is_certain(raster: Raster, totals: Array, value: float, is_blurred: bool) -> bool:
    """Return whether the areas with these `totals` end at an impossible cliff, or are a blurred negative sentinel."""
    is_cliff = raster.holds.is_surface and totals[CLIFF].sum() > totals[RIM].sum() / 2
    return bool(is_cliff or (is_blurred and value < 0 and value in USUAL_SENTINELS))


def _find_sea(areas: ConstantAreas, is_collar: Array, counts: ValueCounts) -> Array:
    """Select the areas at the edge from which the ground rises, if one of them is wide and is no collar."""
    cells, at_edge, rim, below = areas.totals[[CELLS, AT_EDGE, RIM, BELOW_GROUND]]
    is_shore = (at_edge > 0) & (below >= 0.8 * rim)
    return is_shore & np.any(
        is_shore & ~is_collar & (cells > np.maximum(3 * rim, max(25, _MIN_SEA_SHARE * counts.count)))
    )


def _has_step(totals: Array) -> Array:
    """Real ground runs down to a lake or a flat. It breaks off at a collar, and may lie above and below it."""
    rim, below, varied, steps = totals[[RIM, BELOW_GROUND, VARIED, STEP]]
    is_amid_ground = np.minimum(below, rim - below) > 0.1 * rim
    has_step = (varied >= _MIN_RIM_LENGTH) & (steps > np.where(is_amid_ground, 0.2, 0.5) * varied)
    # Ground that is made of constant patches has a step round each of them, so there it must be all the way round.
    return has_step & ((varied > rim / 2) | ((varied >= 30) & (steps > 0.9 * varied)))


def _is_artificial(raster: Raster, areas: ConstantAreas, selected: Array, value: float, counts: ValueCounts) -> bool:
    """A step is enough in a DEM, unless it is as low as a bank. Many factors have steps, such as a forest's edge."""
    cells, rim, low, slight = areas.totals[[CELLS, RIM, LOW_BANK, SLIGHT_BANK]][:, selected].sum(axis=1)
    if raster.holds.is_surface and (low <= rim / 2 or slight > 0.9 * low):
        return bool(low <= rim / 2)
    is_compact = value < 0 or rim < _COMPACT_RIM * (counts.count - cells) ** 0.5
    is_out_of_range = (
        not raster.holds.is_surface and value.is_integer() and is_compact and _is_out_of_range(value, areas.profiles)
    )
    return is_out_of_range or _is_frame(areas, selected, counts) or _is_straight(areas, selected)


def _is_out_of_range(value: float, profiles: Array) -> bool:
    """Return whether `value` is unlike the ground's values: 0 beside 1,500 mm of rain, or -1 beside depths."""
    if not profiles.size:
        return False
    low, high = np.quantile(profiles[:, -1], [0.01, 0.99])
    return bool(value < 0 <= low or low - value > 1.5 * (high - low) or value - high > 10 * (high - low))


def _is_frame(areas: ConstantAreas, selected: Array, counts: ValueCounts) -> bool:
    """Return whether the areas surround one compact piece of ground, unlike the zeros among scattered towns."""
    cells, at_edge, rim = areas.totals[[CELLS, AT_EDGE, RIM]][:, selected].sum(axis=1)
    ground_cells = counts.count - cells
    is_compact = rim < _COMPACT_RIM * ground_cells**0.5
    return bool(at_edge > _FRAME_SHARE * counts.border_length and is_compact and ground_cells > 0.05 * cells)


def _is_straight(areas: ConstantAreas, selected: Array) -> bool:
    """Return whether the largest area is a few rectangles or has straight sides, as padding and rotation leave it."""
    runs = areas.runs[areas.area == np.argmax(areas.totals[CELLS] * selected)]
    rows, first = np.unique(runs[:, ROW], return_index=True)
    bounds = np.array([runs[first, START], np.maximum.reduceat(runs[:, STOP], first)])
    if np.unique(bounds, axis=1).shape[1] <= 4:
        return runs[:, CELLS].sum() == (bounds[1] - bounds[0]).sum()
    return all(np.abs(np.polyval(np.polyfit(rows, side, 1), rows) - side).max() < 1.5 for side in bounds)


def _compute_typical_change(blocks: list[Array], constant: float) -> float:
    """Return an upper bound on the difference between most neighbouring cells of the ground."""
    changes = np.concatenate([np.abs(np.diff(np.where(block == constant, np.nan, block))).ravel() for block in blocks])
    return 1.5 * float(np.quantile(changes[changes > 0], 0.99)) if np.any(changes > 0) else 0.0


def _compute_blur_width(raster: Raster, profiles: Array, value: float) -> int:
    """Return how many cells along the rim mix the collar with the ground, as resampling leaves them."""
    if len(profiles) < 20:
        return 0
    median, large = np.quantile(np.abs(np.diff(profiles.astype(float))), [0.5, 0.8], axis=0)
    far_change = max(large[-_FAR_CELLS:].mean(), large[large > 0].min(initial=np.inf))
    if median.max() < _BLUR_RATIO * median[-_FAR_CELLS:].mean() or large.max() < _BLUR_RATIO * far_change:
        return 0
    has_ringing = np.mean((profiles[:, 0] - value) * (profiles[:, -1] - value) < 0) > 0.2  # From cubic resampling.
    is_under_45_degrees = median.max() * raster.metres_per_stored_unit < raster.grid.cell_size
    if raster.holds.is_surface and is_under_45_degrees and not has_ringing:
        return 0
    is_settled = large[:-1] + large[1:] <= 4 * far_change
    peak = int(large.argmax())
    width = peak + int(is_settled[peak:].argmax())
    first, ground = np.median(np.abs(profiles[:, [0, width]] - value), axis=0)
    return width if is_settled[peak:].any() and first < 0.8 * ground else 0


def _starts_abruptly(areas: ConstantAreas, value: float) -> bool:
    """Return whether the ground has its full size by its third cell, and does not grow from `value` as snow does."""
    if len(areas.profiles) < 20:
        return False
    near, far = np.median(np.abs(areas.profiles[:, [2, 15]] - value), axis=0)
    return bool(near > 0.8 * far)


def _is_approached(nodata: float, counts: ValueCounts) -> bool:
    """Return whether values run most of the way to `nodata`, as they do if it was blurred before it was tagged."""
    gap = min(abs(value - float(nodata)) for value in counts.ends)
    return bool(gap < 0.5 * abs(counts.typical - float(nodata)) < 1e9)


def _find_blurred_nodata_rim(raster: Raster, window: Window, nodata: float) -> Collar | None:
    areas = constant_areas(raster, window, float(nodata), of_gaps=True)
    if areas is None or not (blur_width := _compute_blur_width(raster, areas.profiles, nodata)):
        return None
    is_certain = nodata < 0 and nodata in USUAL_SENTINELS
    return Collar(nodata, areas.as_runs(areas.totals[CELLS] > 0, blur_width + 1), is_certain, is_blurred=True)


def _get_candidate_codes(raster: Raster, counts: ValueCounts) -> list[float]:
    codes = sorted(counts.ends)
    if len(codes) < 3:  # A mask.
        return []
    candidates = (*_FILL_CODES, codes[0]) if codes[0] < 0 <= codes[1] else _FILL_CODES
    min_count = 0.2 * counts.border_length
    return [code for code in candidates if counts.border[code] > min_count and code not in raster.header.names]


def _find_class_collar(raster: Raster, window: Window, code: float, counts: ValueCounts) -> Collar | None:
    """A collar lies only at the edge, and cuts across the other classes as a clip does and a map unit does not."""
    if (areas := constant_areas(raster, window, code)) is None:
        return None
    is_outer = areas.totals[AT_EDGE] > 0
    if areas.totals[CELLS, is_outer].sum() < 0.95 * areas.totals[CELLS].sum():
        return None
    # The outermost of some buffers adjoins only the next one.
    is_clip = areas.count_neighbour_values(is_outer) > 1 and (
        _is_straight(areas, is_outer) or _is_frame(areas, is_outer, counts)
    )
    return Collar(code, areas.as_runs(is_outer)) if is_clip or code < 0 else None
