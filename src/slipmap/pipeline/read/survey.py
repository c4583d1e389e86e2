"""Finds the ground that an inventory leaves out: wide regions that are empty of landslides far beyond chance."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError, listing
from slipmap.core.grid import Cells, Grid
from slipmap.core.groups import first_of_groups
from slipmap.core.sample import Sample, weighted_quantiles

_BLOCKS_TO_DECIDE, _BLOCKS_TO_OUTLINE = 5000, 40_000
_TO_DECIDE, _TO_OUTLINE, _DISC_SHARES = 12, 4, (0.02, 0.1)
"""An empty disc counts if it would hold this many of evenly spread landslides, within these shares of the map."""
_LEAST_REGION, _LEAST_IN_ALL = 0.08, 0.18
_FEWEST_LANDSLIDES = 5
_LEAST_SURPRISE = 16.0
"""Minus the log of the chance that random landslides would all miss one given region of that size."""
_STABLE_DENSITY, _MIN_STABLE_CLASS_SHARE = 0.1, 0.75
"""Classes with under this multiple of the mean density explain the empty ground, if they have this share of it."""
_DIRECTIONS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")


@dataclass(frozen=True, eq=False)
class InferredSurvey:
    """Blocks of cells, each surveyed or not."""

    is_surveyed: Array
    origin: Array
    size: Array
    """This and `origin` are in rows and columns."""

    def at(self, rows: Array, cols: Array) -> Array:
        down, across = (
            np.clip((one - start) // size, 0, count - 1)
            for one, start, size, count in zip((rows, cols), self.origin, self.size, self.is_surveyed.shape)
        )
        return self.is_surveyed[down, across]

    def contains(self, cells: Cells) -> Array:
        return self.at(cells.rows, cells.cols)


class _Blocks:
    """The map as about `count` square blocks, each with its share of the area and whether somebody looked there."""

    def __init__(self, sample: Sample, grid: Grid, seen: Array, count: int) -> None:
        assert sample.cells is not None
        places, square_metres = np.array(np.divmod(sample.cells, grid.shape[1])), sample.area.sum() * 1e6
        self.origin, extent = places.min(axis=1), np.ptp(places, axis=1) + 1
        steps = np.hypot(*grid.ground_steps(*np.array(grid.shape)[:, None] / 2).reshape(2, 2))[::-1]
        # A thin strip of ground, as along a road, gets larger blocks, or the rectangle round it would have too many.
        side = np.sqrt(max(square_metres, np.prod(extent * steps) / 10) / count)
        self.size = np.maximum(np.round(side / steps), 1).astype(np.int64)
        self.metres, self._shape = float(np.sqrt(np.prod(self.size * steps))), tuple(-(-extent // self.size))
        self.mapped = square_metres / self.metres**2
        self._of_rows = np.ravel_multi_index(tuple((places - self.origin[:, None]) // self.size[:, None]), self._shape)
        self.area, self.is_marked = self.shares(sample.area), self.shares(seen) > 0

    def shares(self, weights: Array) -> Array:
        return np.bincount(self._of_rows, weights / weights.sum(), np.prod(self._shape)).reshape(self._shape)

    def wide_and_empty(self, least_disc: float, margin: float) -> Array:
        """The blocks in large regions of empty discs, over `margin` metres from any mark.

        A disc must cover the share `least_disc` of the map.
        """
        least = float(np.clip(least_disc, *_DISC_SHARES))
        smallest = np.sqrt(least * self.mapped / np.pi)
        # What is left between the discs and the map's edge is empty too.
        is_empty = _sums_within(self.is_marked, smallest) < 0.5
        for radius in smallest * np.array([1.1, 2, 4]):  # The larger ones reach along strips.
            if (centres := _sums_within(self.is_marked, radius) < 0.5).any():
                is_empty |= _sums_within(centres & (_sums_within(self.area, radius) >= least), radius) > 0.5
        is_empty &= _sums_within(self.is_marked, margin / self.metres) < 0.5
        if self.area[is_empty].sum() < _LEAST_IN_ALL:
            return np.zeros_like(is_empty)
        regions = _regions(is_empty)
        return is_empty & (np.bincount(regions.ravel(), self.area.ravel())[regions] >= _LEAST_REGION)


def infer_survey(sample: Sample, grid: Grid, seen: Array) -> InferredSurvey | None:
    """None if all of the map may have been surveyed. `seen` marks the sampled rows at which somebody looked."""
    if (count := sample.landslide_count) < _FEWEST_LANDSLIDES:
        return None
    # A survey goes on beyond its outermost landslides, by about as far as they lie apart.
    blocks, apart = _Blocks(sample, grid, seen, _BLOCKS_TO_DECIDE), _to_nearest(sample)
    is_empty = blocks.wide_and_empty(_TO_DECIDE / count, max(2 * apart, 1.5 * blocks.metres))
    # A plain is empty for a good reason, and evenly spread landslides do not favour steep ground.
    prone = blocks.shares(sample.area * _proneness(sample))
    share = min(blocks.area[is_empty].sum(), prone[is_empty].sum(), 1 - 1e-9)
    if share < _LEAST_IN_ALL or -count * np.log1p(-share) < _LEAST_SURPRISE:
        return None
    # The outline is tighter, since a strip of ground that nobody saw would teach that its rocks are safe.
    fine = _Blocks(sample, grid, seen, _BLOCKS_TO_OUTLINE)
    is_surveyed = ~fine.wide_and_empty(_TO_OUTLINE / count, apart)
    if is_surveyed.sum() * fine.size.prod() < 1000:  # A heap of landslides needs some ground to be compared with.
        is_surveyed = ~fine.wide_and_empty(_TO_OUTLINE / count, max(apart, 5 * grid.cell_size))
    return InferredSurvey(is_surveyed, fine.origin, fine.size)


def empty_ground(survey: InferredSurvey, sample: Sample, grid: Grid, share: float | None = None) -> str:
    """How much of the map is without landslides, and where, as a sentence. `share` is that, if it was counted."""
    assert sample.position is not None and sample.cells is not None
    empty = sample.area * ~survey.at(*np.divmod(sample.cells, grid.shape[1]))
    middle, own = (np.average(sample.position, 1, one) for one in (sample.area, empty))
    east, north = (own - middle) / sample.position[:, sample.background].std(axis=1)
    side = _DIRECTIONS[round(np.arctan2(north, east) / (np.pi / 4)) % 8]
    where = f"mostly to the {side}" if np.hypot(east, north) > 0.15 else "on several sides"
    share = share or empty.sum() / sample.area.sum()
    return (
        f"No landslide lies in {share:.0%} of the map ({float(f'{share * sample.area.sum():.2g}'):,.10g} km², "
        f"{where}), which is far beyond chance."
    )


def check_not_explained(survey: InferredSurvey, sample: Sample, grid: Grid) -> None:
    """Ask whether the empty ground was surveyed if it is made of a factor's classes that have no landslides."""
    assert sample.cells is not None
    empty_area = sample.area * ~survey.at(*np.divmod(sample.cells, grid.shape[1]))
    for column in sample.columns:
        values = sample.values[column.name]
        if column.kind not in ("categorical", "ordinal") or not (is_valid := ~np.isnan(values)).any():
            continue
        codes, inverse = np.unique(values[is_valid], return_inverse=True)
        empty, area, landslides = (
            np.bincount(inverse, weights[is_valid]) / weights.sum()
            for weights in (empty_area, sample.area, sample.landslides)
        )
        is_stable = landslides < _STABLE_DENSITY * area
        if (share := empty[is_stable].sum()) > _MIN_STABLE_CLASS_SHARE:
            labels = [
                column.label_of(code) if column.labels else f"{code:g}" for code in codes[is_stable & (empty > 0.01)]
            ]
            classes = "one class" if len(labels) == 1 else f"{len(labels)} classes"
            raise InputError(
                f"{empty_ground(survey, sample, grid)} {share:.0%} of that ground is {classes} of '{column.name}': "
                f"{listing(labels, 5)}. "
                "If it was searched and does not slide, give --surveyed all. If it was not searched, give "
                "--surveyed infer, or the outline of the survey.",
                Code.AMBIGUOUS_INPUT,
                "inventory.surveyed",
            )


def _to_nearest(sample: Sample) -> float:
    """The mean distance in metres from a landslide to the next. With many, it is too small to matter."""
    assert sample.position is not None
    rows = np.flatnonzero(sample.landslides)
    east, north = sample.position[:, rows[np.unique(sample.landslide_id[rows], return_index=True)[1]]]
    if len(east) > 500:
        return 0.0
    return float(np.sort(np.hypot(east - east[:, None], north - north[:, None]))[:, 1].mean())


def _proneness(sample: Sample) -> Array:
    """The relative density of landslides by slope. It may not fall, as it would if only lowland was searched."""
    if sample.slope is None:
        return np.ones(len(sample))
    edges = weighted_quantiles(sample.slope, sample.area, np.arange(1, 8) / 8)
    classes = np.searchsorted(edges, sample.slope)
    found, area = (np.bincount(classes, one, 8) for one in (sample.landslides, sample.area))
    return np.maximum.accumulate((found + 0.5) / (np.maximum(area / area.sum(), 1 / 8) * found.sum() + 0.5))[classes]


def _sums_within(values: Array, radius: float) -> Array:
    """For each block, the sum over a disc round it, as a sum of that disc's rows."""
    (height, width), reach = values.shape, int(radius)
    running = np.pad(np.cumsum(values, axis=1, dtype=float), ((0, 0), (1, 0)))
    cols, sums = np.arange(width), np.zeros(values.shape)
    for down in range(min(reach, height - 1) + 1):
        half = int(np.sqrt(radius**2 - down**2))
        spans = running[:, np.minimum(cols + half + 1, width)] - running[:, np.maximum(cols - half, 0)]
        sums[down:] += spans[: height - down]
        if down:
            sums[: height - down] += spans[down:]
    return sums


def _regions(is_inside: Array) -> Array:
    """A number for each block, which joined blocks share."""
    numbers = np.arange(is_inside.size).reshape(is_inside.shape)
    across, down = is_inside[:, 1:] & is_inside[:, :-1], is_inside[1:] & is_inside[:-1]
    firsts, seconds = (
        np.r_[numbers[:, 1:][across], numbers[1:][down]],
        np.r_[numbers[:, :-1][across], numbers[:-1][down]],
    )
    return first_of_groups(firsts, seconds, is_inside.size).reshape(is_inside.shape)
