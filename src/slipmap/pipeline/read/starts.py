"""Chooses the cells at which each known landslide started, and those that show its path."""

from dataclasses import replace

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Values
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError
from slipmap.core.grid import Cells
from slipmap.core.sample import Sample
from slipmap.evaluate.metrics import auc
from slipmap.io.inventory.buffers import find_buffers
from slipmap.io.inventory.cells import Evidence, Footprints, InventoryCells
from slipmap.io.inventory.reader import WholeInventory
from slipmap.pipeline.reach.tracing import trace_toes
from slipmap.pipeline.read.crowns import find_crowns
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.study.schema import Study

_MIN_PATH_CELLS = 6
"""The cells that an outline must cover to show a path."""
_CELLS_PER_LANDSLIDE, _CELLS_PER_STABLE_AREA = 12, 200
_MAX_SEARCHED_CELLS = 2_000_000
_MAX_TOE_SLOPE_AUC = 0.35
_OUTSIDE_CAUSE = "with their start outside the mask or the surveyed area"


def make_evidence(inventory: WholeInventory, source: GridSource, study: Study) -> Evidence:
    """Return the cells to sample, by the study's `learn_from`. Without a DEM, landslides count whole."""
    assert study.inventory is not None
    learn_from = study.inventory.learn_from
    if learn_from == "toes" and source.dem is None:
        raise InputError(
            "Toes are traced up a DEM, and the study has none. Give one, or leave out --learn-from.",
            Code.MISSING_SETTING,
            "inventory.learn_from",
        )
    starts, paths, crown_count = _find_starts(inventory.known, source, learn_from, study.reach.angle)
    test_rule: str = learn_from
    if learn_from == "toes" and study.inventory.test:
        test_rule = "upper"
        message = (
            f"{study.inventory.test.name} is tested on as it is: its points are taken for sources, and not traced."
        )
        report(Code.ASSUMED_LABELS, message, "inventory.test")
    return Evidence(
        starts,
        inventory.stable.thinned(_CELLS_PER_STABLE_AREA) if inventory.stable else None,
        _find_starts(inventory.test, source, test_rule, study.reach.angle)[0] if inventory.test else None,
        inventory.facts,
        inventory.doubts,
        paths,
        crown_count,
    )


def _find_starts(
    footprints: Footprints, source: GridSource, learn_from: str, angles: tuple[float, float] | None
) -> tuple[InventoryCells, InventoryCells | None, int]:
    """Return the cells of the starts and of the paths, and how many outlines were cut to their crowns."""
    cells = footprints.thinned(_CELLS_PER_LANDSLIDE)
    if source.dem is None or learn_from == "sources" or not len(cells.owners):
        return cells, None, 0
    sizes = footprints.count_cells()
    is_buffer = find_buffers(footprints)
    paths = cells.select(((sizes >= _MIN_PATH_CELLS) & ~is_buffer)[cells.owners])
    if learn_from == "whole":
        return cells, paths, 0

    max_cells_per_owner = int(np.clip(_MAX_SEARCHED_CELLS // len(sizes), 4 * _CELLS_PER_LANDSLIDE, 2000))
    searched_cells = footprints.thinned(max_cells_per_owner)
    if learn_from == "toes":
        cells = paths = _find_centres(searched_cells)
        toes = _select_usable(cells, source)
        sources = trace_toes(toes, source.dem, angles)
        starts = _drop_lost_owners(cells.substitute(sources), toes, sources, "below no slope that could reach them")
        usable_sources = _select_usable(sources, source)
        _check_sources_are_surveyed(sources, usable_sources)
        return replace(_drop_lost_owners(starts, sources, usable_sources, _OUTSIDE_CAUSE), stands_for=None), paths, 0

    if np.any(is_buffer & (sizes > 1)):
        report(
            Code.ASSUMED_LABELS,
            f"{footprints.name}: {is_buffer.sum():,} shapes are circles, squares or patches of one size, as buffered "
            "points are, so each counts as the point at its centre. To use all their cells, give --learn-from whole.",
            "inventory.learn_from",
        )
    outlines = searched_cells.select(((sizes > 1) & ~is_buffer)[searched_cells.owners])
    crowns = find_crowns(outlines, footprints.geometries, source).subsample(_CELLS_PER_LANDSLIDE)
    starts = cells.substitute(crowns).substitute(_find_centres(searched_cells.select(is_buffer[searched_cells.owners])))
    usable_crowns = _select_usable(crowns, source)
    if source.mask or source.surveyed_area:
        usable_outlines = _select_usable(cells.select(np.isin(cells.owners, crowns.owners)), source)
        starts = _drop_lost_owners(starts, usable_outlines, usable_crowns, _OUTSIDE_CAUSE)
    if cells.stands_for is not None:  # Each keeps its whole area.
        starts = replace(starts, stands_for=sizes / np.maximum(np.bincount(starts.owners, minlength=len(sizes)), 1))
    return starts, paths, len(np.unique(usable_crowns.owners))


def _select_usable(candidates: InventoryCells, source: GridSource) -> InventoryCells:
    """Return those of `candidates` that are both mapped and surveyed."""

    def compute_usable(cells: Cells) -> Values:
        is_mapped = np.isin(cells.index, source.cells(cells.window).index)
        return {"is_usable": is_mapped & source.surveyed(cells) if source.surveyed_area else is_mapped}

    indices = candidates.rows * source.shape[1] + candidates.cols
    return candidates.select(source.scattered(compute_usable, indices)["is_usable"]) if len(indices) else candidates


def _drop_lost_owners(
    starts: InventoryCells, before: InventoryCells, after: InventoryCells, cause: str
) -> InventoryCells:
    """Return `starts` without the owners that are in `before` and not in `after`, which are counted under `cause`."""
    lost_owners = np.setdiff1d(before.owners, after.owners)
    counts = starts.counts | ({cause: len(lost_owners)} if len(lost_owners) else {})
    return replace(starts.select(~np.isin(starts.owners, lost_owners)), counts=counts)


def _check_sources_are_surveyed(sources: InventoryCells, usable_sources: InventoryCells) -> None:
    """Refuse a mask or a surveyed area that holds the toes alone, such as a road's corridor."""
    if (share := 1 - len(usable_sources.owners) / max(len(sources.owners), 1)) > 0.5 and len(sources.owners):
        raise InputError(
            f"{share:.0%} of the ground that can reach the toes of {sources.name} lies outside the mask or the "
            "surveyed area, so it could not be learnt from. Extend both up to the ridges above the toes.",
            Code.UNUSABLE_INVENTORY,
            "inventory.surveyed",
        )


def _find_centres(shapes: InventoryCells) -> InventoryCells:
    """Return the cell of each of `shapes` that is nearest to its centroid."""
    _, group, counts = np.unique(shapes.owners, return_inverse=True, return_counts=True)
    offsets = [axis - (np.bincount(group, axis) / counts)[group] for axis in (shapes.rows, shapes.cols)]
    order = np.lexsort((np.hypot(*offsets), group))
    return shapes.select(np.sort(order[np.cumsum(counts) - counts]))


def check_slope_auc(sample: Sample) -> None:
    """Ask what the landslides mark if they lie on ground that is clearly gentler than the surveyed area."""
    slope_auc = None if sample.slope is None else auc(sample.slope, sample.landslides, sample.surveyed)
    standard_error = (12 * max(sample.landslide_count, 1)) ** -0.5
    if slope_auc is not None and slope_auc < min(_MAX_TOE_SLOPE_AUC, 0.5 - 3 * standard_error):
        raise InputError(
            f"The landslides avoid steep ground: slope alone has an AUC of {slope_auc:.2f}, where chance has 0.5. If "
            "they mark where landslides stopped or hit something, give --learn-from toes. If they did start there, "
            "give --learn-from sources.",
            Code.AMBIGUOUS_INPUT,
            "inventory.learn_from",
        )
