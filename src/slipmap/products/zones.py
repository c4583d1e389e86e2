"""The levels as polygons of a least size."""

from dataclasses import replace
from heapq import heappop, heappush
from typing import Any

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import TableRows
from slipmap.core.compiled import Array, kernel
from slipmap.core.diagnostics import report
from slipmap.core.grid import Grid
from slipmap.io.vector.tracing import traced
from slipmap.io.vector.writer import VectorLayer, write_layer
from slipmap.models.levels import share_text
from slipmap.products.product import FinishedMap, Product, check_can_be_traced

_DEFAULT_CELLS = 25
_SPECK = 0.06
"""Of the least size. A smaller patch is not worth a zone of its own."""
_FILES = {"level": "zones", "reach": "reach_zones"}
_OPEN, _TAKEN, _SETTLED = range(3)


def _write_zones(finished: FinishedMap) -> None:
    finished.workspace.runner.announce("Tracing the zones")
    grid, hectares = finished.grid, finished.inputs.study.output.min_zone_ha
    areas = _least_cell_areas(grid)
    least = _DEFAULT_CELLS * grid.cell_size**2 if hectares is None else hectares * 1e4
    rule = finished.findings.summary["level_rule"]
    relative = ", relative to the area" * bool(rule and rule["is_relative"])
    rows: TableRows = []
    zoned: Array | int = 0
    for key in (key for key in _FILES if key in finished.bands):
        band, levels = finished.bands[key], np.zeros(grid.window.padded(1).shape, np.uint8)
        with finished.open(key) as raster:
            for strip in raster.strips(grid.window):
                levels[strip.shifted(1, 1).slices] = np.nan_to_num(raster.read(strip))
        zoned, moves = generalised(levels, areas, least, zoned)  # So reach is nowhere below the start zones.
        polygons, numbers, sizes = traced(zoned, grid.window.padded(1), grid)
        fields = {
            "level": numbers.astype(np.int32),
            "name": np.array(band.names, object)[numbers],
            "area_km2": sizes / 1e6,
        }
        # What a legend says of the cells' levels is not true of the zones'.
        shares = np.bincount(numbers, sizes, len(band.names)) / sizes.sum()
        band = replace(band, meanings=tuple(f"{share_text(share)} of the map{relative}" for share in shares))
        layer = VectorLayer(_FILES[key], 2, polygons, fields, "level", band)
        write_layer(finished.workspace.staging / f"{_FILES[key]}.gpkg", layer, grid.crs)
        rows += [
            {"zones": _FILES[key], "cell_level": one, "zone_level": other, "area_km2": moves[one, other] / 1e6}
            for one, other in np.argwhere(moves).tolist()
        ]
        _report_moves(f"{_FILES[key]}.gpkg", moves, len(band.values), least, int(np.sum(sizes < least * (1 - 1e-6))))
    finished.findings.tables["zone_moves"] = rows


def _least_cell_areas(grid: Grid) -> Array:
    """In m², for each row and for a rim."""
    rows, cols = np.meshgrid(np.arange(grid.shape[0]) + 0.5, np.linspace(0, grid.shape[1], 5), indexing="ij")
    return np.pad(grid.areas_at(rows.ravel(), cols.ravel()).reshape(rows.shape).min(axis=1), 1)


def generalised(levels: Array, areas: Array, least: float, floor: Array | int = 0) -> tuple[Array, Array]:
    """Levels with no patch under the `least` area; and the area that goes from each level to each.

    `levels` have a rim of 0, and `areas` are those of a cell in each row. A `floor` must have no such patch.
    """
    zoned, moves = np.maximum(levels, floor), np.zeros((int(levels.max()) + 1,) * 2)
    _generalise(levels.ravel(), zoned.ravel(), areas, least * (1 - 1e-9), np.empty(levels.size, np.int32), moves)
    return zoned, moves


def _report_moves(name: str, moves: Array, count: int, least: float, islands: int) -> None:
    raised, lowered, first_high = np.triu(moves, 1).sum(), np.tril(moves, -1).sum(), (count + 1) // 2 + 1
    if not (raised or lowered or islands):
        return
    words = f"{name}: to make zones of {least / 1e4:.3g} ha, {raised / moves.sum():.1%} of the map was raised and "
    words += f"{lowered / moves.sum():.1%} lowered."
    if high := moves[first_high:].sum():
        words += f" High ground goes from {high / 1e6:,.2f} to {moves[:, first_high:].sum() / 1e6:,.2f} km²."
        words += (
            f" Of the high cells, {moves[first_high:, :first_high].sum() / high:.1%} are in a zone that is not high."
        )
    words += f" {islands:,} zones are smaller, since no data surrounds them." * bool(islands)
    report(Code.GENERALISED, f"{words} zone_moves.csv has the areas.", "output.min_zone_ha")


@kernel
def _generalise(given: Array, levels: Array, areas: Array, least: float, queue: Array, moves: Array) -> None:
    """From the highest level down, a small patch grows over its highest neighbours that are in no zone yet.

    A speck, or a patch with no room, joins the lowest zone beside it, which is no lower than itself. Only a speck that
    touches no zone drops a level.
    """
    states, width = np.zeros(len(levels), np.uint8), len(levels) // len(areas)
    for level in range(len(moves) - 1, 0, -1):
        for are_all_small in (False, True):
            for start in range(len(levels)):
                if levels[start] != level or states[start] != _OPEN:
                    continue
                count, area, beside = _patch(levels, states, start, areas, queue)
                state, new = _SETTLED, level
                if area < least and not are_all_small:
                    state = _TAKEN
                elif area < least and not beside and level > 1 and area < _SPECK * least:
                    state, new = _OPEN, level - 1
                elif area < least:
                    if not beside or (beside > level and area >= _SPECK * least):
                        count, area, beside = _grow(given, levels, states, count, area, areas, least, queue)
                    new = level if area >= least else beside
                    for cell in queue[: 0 if new else count]:  # An island in no data.
                        new = max(new, given[cell])
                for cell in queue[:count]:
                    levels[cell], states[cell] = new, state
            for cell in range(len(states)):
                states[cell] = _OPEN if states[cell] == _TAKEN else states[cell]
    for cell in range(len(levels)):
        moves[given[cell], levels[cell]] += areas[cell // width] * (given[cell] > 0)


@kernel
def _patch(levels: Array, states: Array, start: int, areas: Array, queue: Array) -> tuple[int, float, int]:
    """Puts its cells in the queue. Gives their count, their area, and the lowest level of a zone beside it, or 0."""
    width, count, at, area, beside = len(levels) // len(areas), 1, 0, 0.0, 0
    queue[0], states[start] = start, _TAKEN
    while at < count:
        cell, at = queue[at], at + 1
        area += areas[cell // width]
        for other in (cell - width, cell - 1, cell + 1, cell + width):
            if states[other] == _SETTLED:
                beside = min(beside, levels[other]) if beside else levels[other]
            elif states[other] == _OPEN and levels[other] == levels[start]:
                queue[count], states[other], count = other, _TAKEN, count + 1
    return count, area, beside


@kernel
def _grow(
    given: Array, levels: Array, states: Array, count: int, area: float, areas: Array, least: float, queue: Array
) -> tuple[int, float, int]:
    """The same, once the patch in the queue has the least area, has met a zone of its level, or has no room left."""
    width, at, beside, level = len(levels) // len(areas), 0, 0, levels[queue[0]]
    waiting: list[tuple[Any, ...]] = [(0, 0, 0) for _ in range(0)]
    while area < least and beside != level:
        for cell in queue[at:count]:
            for other in (cell - width, cell - 1, cell + 1, cell + width):
                if states[other] == _SETTLED:
                    beside = min(beside, levels[other]) if beside else levels[other]
                elif states[other] == _OPEN and given[other]:
                    heappush(waiting, (-np.int64(given[other]), count, np.int64(other)))
        if not waiting:
            break
        at, cell = count, heappop(waiting)[2]
        if states[cell] == _OPEN and beside != level:
            queue[count], states[cell], count, area = cell, _TAKEN, count + 1, area + areas[cell // width]
    return count, area, beside


ZONES = Product("output.zones", ("level",), _write_zones, lambda _, grid: check_can_be_traced("Zones", "zones", grid))
