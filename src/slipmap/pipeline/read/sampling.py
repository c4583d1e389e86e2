"""Draws the sample. Cells are chosen by the seed and their place on the grid, never by their tile."""

from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from slipmap.core.columns import Values, join_rows, select_rows
from slipmap.core.compiled import Array, kernel
from slipmap.core.grid import Cells, Window
from slipmap.core.sample import Design, Sample
from slipmap.io.inventory.cells import InventoryCells
from slipmap.pipeline.read.source import Source
from slipmap.pipeline.runner import Runner

_GROUND, _LANDSLIDE, _STABLE, _TEST, _PATH = range(5)
_TILES_JOINED_AT_ONCE = 64


@dataclass(frozen=True)
class CellCounts:
    """How many cells there are to map and to learn from, and in which chunks."""

    chunks: list[Window]
    mapped: int
    surveyed: int
    landslides_mapped: int
    """The landslides that lie on mapped cells, surveyed or not."""
    extent: Window
    """The smallest that holds every mapped cell."""


def count_cells(source: Source, runner: Runner) -> CellCounts:
    chunks = source.chunks(runner.tile_size)
    mapped, surveyed, landslides, corners = zip(*runner.run("Measuring the area", partial(_count, source), chunks))
    occupied = [chunk for chunk, count in zip(chunks, mapped) if count]
    ends = np.hstack([one for one in corners if one.size] or [np.zeros((2, 1), np.int64)])
    extent = Window(*ends.min(axis=1).tolist(), *(np.ptp(ends, axis=1) + 1).tolist())
    return CellCounts(occupied, sum(mapped), sum(surveyed), len(np.unique(np.concatenate(landslides))), extent)


def draw_sample(source: Source, cell_counts: CellCounts, size: int, seed: int, runner: Runner) -> Sample:
    """About `size` cells of the mapped area, as many of the surveyed ground, and all landslide and stable cells."""
    rates = size / cell_counts.mapped, size / max(cell_counts.surveyed, 1)
    drawn = runner.run("Sampling the factors", partial(_draw, source, rates, seed), cell_counts.chunks)
    parts = (part for part in drawn if part[0])
    # Small arrays kept from every tile would fragment the heap, and memory would grow with the raster.
    values, facts = _joined([_joined([first, *islice(parts, _TILES_JOINED_AT_ONCE - 1)]) for first in parts])

    order = np.lexsort((facts["site"], facts["cell"], facts["key"], facts["role"]))
    facts = {name: fact[order] for name, fact in facts.items()}
    is_ground = facts["role"] == _GROUND
    area = _represented_areas(cell_counts.mapped, is_ground & (facts["key"] < rates[0]), facts["area"])
    surveyed = _represented_areas(
        cell_counts.surveyed, is_ground & facts["surveyed"] & (facts["key"] < rates[1]), facts["area"]
    )
    landslide_id, landslides = _landslide_shares(facts["role"] == _LANDSLIDE, facts["site"])
    id_by_site = np.full(facts["site"].max() + 1, -1)
    id_by_site[facts["site"][landslide_id >= 0]] = landslide_id[landslide_id >= 0]
    landslide_id = np.where(facts["role"] == _PATH, id_by_site[facts["site"]], landslide_id)
    evidence = source.evidence
    return Sample(
        columns=source.columns,
        values=select_rows(values, order),
        area=area,
        surveyed=surveyed,
        landslides=landslides,
        landslide_id=landslide_id,
        stable=surveyed if source.design is Design.PRESENCE_ABSENCE else (facts["role"] == _STABLE).astype(float),
        position=source.positions(*np.divmod(facts["cell"], source.shape[1])),
        unit=source.unit,
        design=source.design,
        cells=facts["cell"],
        slid_share=_slid_share(evidence.landslides, landslides.sum(), cell_counts),
        test=_landslide_shares(facts["role"] == _TEST, facts["site"])[1] if evidence.test else None,
        landslide_area=_landslide_areas(evidence.landslides, _LANDSLIDE, facts),
        test_area=_landslide_areas(evidence.test, _TEST, facts),
        cell_size=source.cell_size,
    )


def _landslide_areas(known: InventoryCells | None, role: int, facts: Values) -> Array | None:
    if known is None or known.stands_for is None:
        return None
    is_own = facts["role"] == role
    return is_own * facts["area"] * known.stands_for[is_own * facts["site"]]


def _slid_share(known: InventoryCells | None, used: float, cell_counts: CellCounts) -> float:
    """Roughly: the landslides on surveyed ground are taken to be of the mean size."""
    if known is None or not known.cells_covered:
        return 0.0
    return min(known.cells_covered * used / len(np.unique(known.owners)) / max(cell_counts.surveyed, 1), 0.5)


def _joined(parts: list[tuple[Values, Values]]) -> tuple[Values, Values]:
    values, facts = zip(*parts)
    return join_rows(values), join_rows(facts)


def _count(source: Source, window: Window) -> tuple[int, int, Array, Array]:
    cells = source.cells(window)
    corners = np.array([[window.row, window.row + window.height - 1], [window.col, window.col + window.width - 1]])
    if len(cells) < window.height * window.width:
        corners = np.array([[one.min(), one.max()] if len(cells) else [] for one in (cells.rows, cells.cols)], np.int64)
    return (
        len(cells),
        int(np.count_nonzero(source.surveyed(cells))),
        np.unique(_find(source.evidence.landslides, cells)[1]),
        corners,
    )


def _find(sites: InventoryCells | None, cells: Cells) -> tuple[Array, Array]:
    """Which of the cells the sites lie on, and which site lies there."""
    if sites is None or not len(cells):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    index, landslide_id = sites.within(cells.window)
    at = np.minimum(np.searchsorted(cells.index, index), len(cells) - 1)
    found = cells.index[at] == index
    return at[found], landslide_id[found]


def _draw(source: Source, rates: tuple[float, float], seed: int, window: Window) -> tuple[Values, dict[str, Array]]:
    cells = source.cells(window)
    surveyed = source.surveyed(cells)
    ground, keys = _sampled_cells(cells.index, tuple(window), source.shape[1], seed, surveyed, *rates)
    evidence = source.evidence
    found = [_find(sites, cells) for sites in (evidence.landslides, evidence.stable, evidence.test, evidence.paths)]
    at, site = (np.concatenate(parts) for parts in zip((ground, ground * 0), *found))
    role = np.repeat([_GROUND, _LANDSLIDE, _STABLE, _TEST, _PATH], [len(ground), *(len(one) for one, _ in found)])
    counts = surveyed[at] | (role == _GROUND) | (role == _STABLE) | (source.design is Design.PRESENCE_ABSENCE)
    counts |= (role == _TEST) & source.is_survey_inferred  # They show that someone looked there.
    at, site, role = at[counts], site[counts], role[counts]
    if len(at) == 0:
        return {}, {}
    distinct, which = np.unique(at, return_inverse=True)
    drawn = Cells(window, cells.index[distinct])
    return select_rows(source.values(drawn), which), {
        "role": role,
        "key": np.pad(keys, (0, len(at) - len(keys))),
        "site": site,
        "cell": (drawn.rows * source.shape[1] + drawn.cols)[which],
        "area": source.areas(drawn)[which],
        "surveyed": surveyed[at],
    }


@kernel
def _sampled_cells(
    index: Array,
    window: Window,
    grid_width: int,
    seed: int,
    surveyed: Array,
    rate: float,
    surveyed_rate: float,
) -> tuple[Array, Array]:
    """The cells whose key, a SplitMix64 hash of the seed and the cell's number, is below their rate."""
    top, left, _, width = window
    chosen, keys, count = np.empty(len(index), np.int64), np.empty(len(index)), 0
    row = 0
    for at in range(len(index)):
        while index[at] >= (row + 1) * width:
            row += 1
        cell = (top + row) * grid_width + left + index[at] - row * width
        bits = np.uint64(cell + 1) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed) * np.uint64(0xD1B54A32D192ED03)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        key = np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
        if key < rate or (surveyed[at] and key < surveyed_rate):
            chosen[count], keys[count] = at, key
            count += 1
    return chosen[:count].copy(), keys[:count].copy()


def _represented_areas(population: int, drawn: Array, cell_areas: Array) -> Array:
    return np.where(drawn, cell_areas * (population / max(int(drawn.sum()), 1)), 0.0)


def _landslide_shares(is_landslide: Array, site: Array) -> tuple[Array, Array]:
    """Each row's landslide, numbered by place and not by order in the file, and its share of that landslide."""
    _, first, which, sizes = np.unique(site[is_landslide], True, True, True)
    landslide_id, shares = np.full(len(site), -1), np.zeros(len(site))
    landslide_id[is_landslide] = np.argsort(np.argsort(first))[which]
    shares[is_landslide] = 1 / sizes[which]
    return landslide_id, shares
