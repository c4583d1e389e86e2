"""Factors that need water routed over the whole DEM, which is therefore held in memory."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, Values
from slipmap.core.compiled import Array, kernel
from slipmap.core.errors import InputError, listing
from slipmap.core.grid import Cells
from slipmap.factors.base import Provider, only_values
from slipmap.factors.dem import Dem
from slipmap.factors.distance import Distance
from slipmap.factors.routing import bridge_holes, fill_pits, from_the_top, offsets_in, steepest_sides, step_lengths
from slipmap.factors.spec import DerivedSpec, FactorContext
from slipmap.factors.terrain import Terrain
from slipmap.study.factors import Factor
from slipmap.study.schema import Study

_NEED_HEIGHTS = ("spread_catchment_area", "hillslope_position")
_UNITS = {"catchment_area": "m²", "spread_catchment_area": "m²", "hillslope_position": ""}
ATTRIBUTES = (*_UNITS, "wetness", "stream_distance")
DEFAULT_CATCHMENT_KM2 = 0.5
MAX_CELLS = 400_000_000
_LEAST_GRADIENT = 0.001
_FREEMAN = 1.1


def routed_factors(study: Study) -> list[str]:
    derived = (name for name, one in study.factors.items() if not (one.origin or one.field))
    return [name for name in derived if name in ATTRIBUTES and study.surface]


def memory_needed(names: Collection[str], shape: tuple[int, int]) -> str:
    """In words. It is an error if the DEM is beyond the limit."""
    cells = shape[0] * shape[1]
    bytes_per_cell = (10, 17, 21)[len({*names} & {*_NEED_HEIGHTS})]
    needed = f"about {0.4 + cells * bytes_per_cell / 1e9:.1f} GB of memory"
    if cells > MAX_CELLS:
        raise InputError(
            f"Flow routing over {cells:,} cells would need {needed}; the limit is {MAX_CELLS:,} cells. "
            f"Leave out {listing(names)}, or give rasters of them.",
            Code.OVER_LIMIT,
        )
    return needed


def routed(dem: Dem, names: Collection[str], stream_km2: float) -> Values:
    """`catchment_area` and the others of `names` that are routed, each with the surface's rim."""
    grid, window = dem.grid, dem.grid.window.padded(1)
    memory_needed(names, grid.shape)
    surface = np.empty(window.shape, np.float32)
    for tile in window.split(256, 4096):
        surface[tile.shifted(1, 1).slices] = dem.heights(tile)
    bridge_holes(surface)
    fill_pits(surface)
    graph = surface.ravel(), from_the_top(surface), offsets_in(surface), step_lengths(grid, window)
    sides = steepest_sides(*graph)
    # D8 has no more need of the heights, so their memory can hold the areas.
    areas = np.zeros_like(surface) if {*names} & {*_NEED_HEIGHTS} else surface
    for tile in grid.window.split(256, 1024):
        areas[tile.shifted(1, 1).slices] = grid.cell_areas(Cells.filling(tile)).reshape(tile.shape) * 1e6
    found = {"catchment_area": areas}
    if "spread_catchment_area" in names:
        found["spread_catchment_area"] = areas.copy()
        _spread(*graph, found["spread_catchment_area"].ravel())
    _accumulate(graph[1], graph[2], sides, areas.ravel())
    if "hillslope_position" in names:
        found["hillslope_position"] = _positions(*graph, sides, areas.ravel(), stream_km2 * 1e6)
    return {name: one.reshape(window.shape) for name, one in found.items()}


@kernel
def _accumulate(order: Array, offsets: Array, sides: Array, areas: Array) -> None:
    for cell in order:
        if sides[cell] >= 0:
            areas[cell + offsets[sides[cell]]] += areas[cell]


@kernel
def _spread(surface: Array, order: Array, offsets: Array, lengths: Array, areas: Array) -> None:
    """To all lower neighbours, by their gradient to the power of 1.1 (Freeman 1991)."""
    shares = np.empty(8, np.float32)
    for cell in order:
        total = np.float32(0)
        for side in range(8):
            fall = (surface[cell] - surface[cell + offsets[side]]) / lengths[cell // offsets[1], side]
            shares[side] = fall ** np.float32(_FREEMAN) if fall > 0 else np.float32(0)
            total += shares[side]
        for side in range(8 if total > 0 else 0):
            areas[cell + offsets[side]] += areas[cell] * (shares[side] / total)


@kernel
def _positions(
    surface: Array, order: Array, offsets: Array, lengths: Array, sides: Array, areas: Array, stream: float
) -> Array:
    """From 0 at the stream that a cell drains to, to nearly 1 at the highest ground that drains to the cell."""
    tops, feet = surface.copy(), surface  # A cell's foot replaces its height once no cell above needs that.
    for cell in order:
        if sides[cell] >= 0 and areas[cell] < stream:
            row, below = cell // offsets[1], sides[cell]
            most = (surface[cell] - surface[cell + offsets[below]]) / lengths[row, below]
            for side in range(8):
                if (surface[cell] - surface[cell + offsets[side]]) / lengths[row, side] > most / 2:
                    tops[cell + offsets[side]] = max(tops[cell + offsets[side]], tops[cell])
    for cell in order[::-1]:
        height = surface[cell]
        feet[cell] = feet[cell + offsets[sides[cell]]] if sides[cell] >= 0 and areas[cell] < stream else height
        tops[cell] = (height - feet[cell]) / (tops[cell] - feet[cell] + np.float32(1))
    return tops


@dataclass(frozen=True, eq=False)
class Routed:
    name: str
    with_rim: Array
    dem: Dem

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(self.name, units=_UNITS[self.name], quantity=self.name.removeprefix("spread_")),)

    def values(self, cells: Cells) -> Values:
        is_hole = np.isnan(self.dem.heights(cells.window))
        return {self.name: cells.take(np.where(is_hole, np.nan, self.with_rim[cells.window.shifted(1, 1).slices]))}


@dataclass(frozen=True, eq=False)
class Wetness:
    """The topographic wetness index: ln(catchment area per metre of contour / tan slope)."""

    upstream: Routed
    dem: Dem
    columns = (Column("wetness", quantity="wetness"),)

    def values(self, cells: Cells) -> Values:
        slope = Terrain(self.dem, {"slope": 1}).values(cells)["slope"]
        per_metre = only_values(self.upstream, cells) / np.sqrt(self.dem.grid.cell_areas(cells) * 1e6)
        return {
            "wetness": np.log(per_metre / np.maximum(np.tan(np.radians(slope)), _LEAST_GRADIENT)).astype(np.float32)
        }


def stream_distance(upstream: Array, dem: Dem, catchment_km2: float) -> Distance:
    rows, cols = np.nonzero(upstream >= catchment_km2 * 1e6)
    if len(rows) == 0:
        raise InputError(
            f"No cell drains {catchment_km2:g} km², so there are no streams; the largest catchment is "
            f"{np.nanmax(upstream) / 1e6:.3g} km². Lower catchment_km2 under [factors.stream_distance].",
            Code.EMPTY_INPUT,
            "factors.stream_distance.catchment_km2",
        )
    points = np.array(dem.grid.to_map(rows + 0.5, cols + 0.5))
    return Distance("stream_distance", dem.grid, points, points)


def _open(factors: dict[str, Factor], dem: Dem, context: FactorContext) -> list[Provider]:
    def stream_km2(name: str) -> float:
        return factors.get(name, Factor()).catchment_km2 or DEFAULT_CATCHMENT_KM2

    found = routed(dem, factors, stream_km2("hillslope_position"))
    providers: list[Provider] = [Routed(name, found[name], dem) for name in _UNITS if name in factors]
    if "wetness" in factors:
        providers.append(Wetness(Routed("catchment_area", found["catchment_area"], dem), dem))
    if "stream_distance" in factors:
        providers.append(stream_distance(found["catchment_area"][1:-1, 1:-1], dem, stream_km2("stream_distance")))
    return providers


FLOW = DerivedSpec(
    names=lambda _: ATTRIBUTES,
    open=_open,
    settings=dict.fromkeys(("stream_distance", "hillslope_position"), ("catchment_km2",)),
    cost=lambda names, grid: f"Flow routing for {', '.join(names)} needs {memory_needed(names, grid.shape)}.",
)
