"""The rows on which a model is fitted and judged, and their spatial folds."""

from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np

from slipmap.core.columns import SLOPES, Column, Values, midpoints
from slipmap.core.compiled import Array
from slipmap.core.groups import group_near_copies, row_keys
from slipmap.core.steepness import convert_slope, steepness_unit

FLAT_GROUND_DEGREES = 5.0
_DISTINCT_VALUES_OF_A_MEASUREMENT = 40


class MappingUnit(Enum):
    """What a row is. It decides how the row is measured and written, and not how it is fitted."""

    CELL = "cell"
    SITE = "site"


class Design(Enum):
    """What landslides are set against, which decides the likelihood."""

    PRESENCE_BACKGROUND = "surveyed ground, which gives a density"
    PRESENCE_ABSENCE = "rows that are labelled as no landslide, which gives a share of rows"


@dataclass(frozen=True, eq=False)
class Sample:
    """Factor values in the user's units, with what each row stands for.

    Areas are in km² for cells, and a site counts as 1. A weight of 0 means that the row does not
    serve that purpose. The background rows come first, in random order.
    """

    columns: tuple[Column, ...]
    values: Values
    area: Array
    """The mapped area that the row stands for. Rows with some are the background."""
    surveyed: Array
    """The surveyed area that the row stands for; with absences, the rows labelled as no landslide."""
    landslides: Array
    """The row's share of one landslide."""
    landslide_id: Array
    """Which landslide the row belongs to, numbered from 0; -1 for none. Rows of its path have no share of it."""
    stable: Array
    """How many known non-landslide samples the row stands for."""
    position: Array | None
    """(2, rows), in roughly equal units east and north; None for a table without coordinates."""
    unit: MappingUnit = MappingUnit.CELL
    design: Design = Design.PRESENCE_BACKGROUND
    cells: Array | None = None
    """Each row's place in the flattened grid or table."""
    test: Array | None = None
    """The row's share of one landslide that is kept aside for a test."""
    test_ground: Array | None = None
    """The area that the test landslides are set against, where it is not `surveyed`."""
    landslide_area: Array | None = None
    """The area of landslide that the row stands for, if the inventory has outlines."""
    test_area: Array | None = None
    learns_by_area: bool = False
    toes: Array | None = None
    """The row's share of the lowest third of one landslide, where that is large enough to have a path."""
    reach_angles: Array | None = None
    """By landslide, in degrees from its top to its toe; NaN where it is too short to tell."""
    crown_count: int = 0
    """How many landslides count only by their crowns."""
    is_traced: bool = False
    """Whether the rows of landslides were traced up from their toes, and not observed."""
    cell_size: float | None = None
    """In metres, of the grid that the factors were read from."""
    slid_share: float = 0.0
    """On a grid, the share of the surveyed ground that the landslides cover."""
    unclassed: Sample | None = None
    """The same rows as they were measured, if some factors here are cut into classes."""

    def __len__(self) -> int:
        return len(self.area)

    @property
    def landslide_count(self) -> int:
        return round(float(self.landslides.sum()))

    @cached_property
    def learnt(self) -> Array:
        """The weights of the landslides in a fit.

        By area, a few large ones carry most of the weight, and so they count as fewer (Kish's effective sample size).
        """
        if not self.learns_by_area or self.landslide_area is None:
            return self.landslides
        areas = np.bincount(self.landslide_id + 1, self.landslide_area)
        return self.landslide_area * areas.sum() / (areas @ areas)

    @cached_property
    def background(self) -> Array:
        return np.flatnonzero(self.area)

    @property
    def has_absences(self) -> bool:
        return self.design is Design.PRESENCE_ABSENCE

    @cached_property
    def exposure(self) -> Array:
        """What landslides are divided by to give a density: surveyed ground, or all the labelled rows."""
        return self.surveyed + self.landslides if self.has_absences else self.surveyed

    @property
    def slope(self) -> Array | None:
        return self.measurements(*SLOPES)

    @property
    def is_seabed(self) -> bool:
        return self.measurements("seabed_slope", "depth") is not None

    @property
    def measured(self) -> Sample:
        return self.unclassed or self

    def measurements(self, *quantities: str) -> Array | None:
        """The unclassed values of the first factor that measures one of these, if there is one."""
        found = (one for one in self.measured.columns if one.quantity in quantities)
        return next((midpoints(self.measured.values[column.name]) for column in found), None)

    def degrees(self, *quantities: str) -> Array | None:
        """The same for a slope whose units are known, in degrees."""
        found = (one for one in self.measured.columns if one.quantity in quantities and steepness_unit(one.units))
        return next((convert_slope(midpoints(self.measured.values[one.name]), one.units) for one in found), None)

    @cached_property
    def sloping(self) -> Array:
        """The rows that are not flat ground; all rows on the seabed, and where hardly any ground slopes."""
        everything = np.ones(len(self), bool)
        if (slope := self.degrees("slope")) is None:
            return everything
        sloping, known = ~(slope < FLAT_GROUND_DEGREES), ~np.isnan(slope)
        return sloping if self.area[sloping & known].sum() > 0.005 * self.area.sum() else everything

    @cached_property
    def sloping_background(self) -> Array:
        """The background rows on sloping ground."""
        return self.background[self.sloping[self.background]]

    @property
    def mapped_columns(self) -> tuple[Column, ...]:
        """The factors that shape the map, unlike those that only explain where people looked."""
        return tuple(column for column in self.columns if column.role == "factor")

    @property
    def measured_columns(self) -> tuple[Column, ...]:
        """The same factors, as they were before they were classed."""
        names = [column.name for column in self.mapped_columns]
        return tuple(column for column in self.measured.columns if column.name in names)

    def without(self, names: list[str]) -> Sample:
        columns = tuple(column for column in self.columns if column.name not in names)
        return replace(self, columns=columns, values={key: one for key, one in self.values.items() if key not in names})

    def spatial_folds(self, blocks: int, folds: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each row's block and fold. No landslide lies in two blocks.

        Blocks hold equal shares of the surveyed ground, in which flat ground counts a tenth, so that a
        plain does not take them all. Without positions they are stratified draws.
        """
        if self.position is None:
            _, first, copy_of = np.unique(self._duplicate_groups, return_index=True, return_inverse=True)
            block = np.empty(len(first), np.int64)
            block[np.lexsort((rng.random(len(first)), self.landslides[first] > 0))] = np.arange(len(first)) % blocks
            block = block[copy_of]
        else:
            angle = rng.uniform(0, np.pi)
            east, north = (
                self._landslide_centres[:, self._first_copies] if self.has_absences else self._landslide_centres
            )
            turned = np.stack(
                [east * np.cos(angle) + north * np.sin(angle), north * np.cos(angle) - east * np.sin(angle)]
            )
            block = _bisect(turned, self.surveyed * np.where(self.sloping, 1, 0.1), blocks)
        # Blocks are assigned to the folds in turn, from most landslides to fewest, which stratifies the folds.
        counts = np.bincount(block, self.landslides, blocks).round()
        rounds = [rng.permutation(folds) for _ in range(-(-blocks // folds))]
        fold_of_block = np.empty(blocks, np.int64)
        fold_of_block[np.lexsort((rng.random(blocks), -counts))] = np.concatenate(rounds)[:blocks]
        return block, fold_of_block[block]

    @cached_property
    def _duplicate_groups(self) -> Array:
        """Copies of one row, as oversampling makes, get one number. Rows of classes alone may agree by chance."""
        rows = np.vstack(list(self.measured.values.values()))
        has_measurements = any(len(np.unique(row)) >= _DISTINCT_VALUES_OF_A_MEASUREMENT for row in rows)
        if not has_measurements:
            return np.arange(len(self))
        return group_near_copies(rows.T, self.landslides > 0)

    @cached_property
    def _first_copies(self) -> Array:
        """Each row's first exact copy, where landslides were copied and given places of their own."""
        first, slid = np.arange(len(self)), np.flatnonzero(self.landslides)
        rows = np.nan_to_num(np.vstack(list(self.measured.values.values()))[:, slid], nan=-1)
        if max(len(np.unique(row)) for row in rows) >= _DISTINCT_VALUES_OF_A_MEASUREMENT // 2 and np.any(rows % 1 > 0):
            _, at, which = np.unique(row_keys(rows), return_index=True, return_inverse=True)
            first[slid] = slid[at[which]] if len(at) < 0.9 * len(slid) else slid
        return first

    @cached_property
    def _landslide_centres(self) -> Array:
        """Positions, with all the rows of a landslide moved to the centre of its start."""
        assert self.position is not None
        anchors = self.position.astype(float)
        rows = np.flatnonzero(self.landslide_id >= 0)
        landslide_id, weights = self.landslide_id[rows], (self.landslides[rows] > 0) + 1e-9
        for axis in anchors:
            axis[rows] = (np.bincount(landslide_id, axis[rows] * weights) / np.bincount(landslide_id, weights))[
                landslide_id
            ]
        return anchors


def _bisect(position: Array, weight: Array, count: int) -> Array:
    """Cut the ground across its longer side again and again, into `count` parts of equal weight."""
    if count == 1 or not weight.any():
        return np.zeros(len(weight), np.int64)
    along = position[np.argmax(position[:, weight > 0].std(axis=1))]
    first = count // 2
    before = along <= weighted_quantiles(along, weight, first / count)
    block = np.empty(len(weight), np.int64)
    block[before] = _bisect(position[:, before], weight[before], first)
    block[~before] = first + _bisect(position[:, ~before], weight[~before], count - first)
    return block


def weighted_quantiles(values: Array, weights: Array, shares: float | Array | list[float]) -> Array:
    """The smallest values at or below which the given shares of the weight lie. NaN is left out."""
    kept = (weights > 0) & ~np.isnan(values)
    values, weights = values[kept], weights[kept]
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    return values[order[np.searchsorted(cumulative, np.multiply(shares, cumulative[-1]))]]
