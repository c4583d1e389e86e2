"""Traces points at which landslides stopped up to the slopes that can reach them."""

from dataclasses import replace

import numpy as np

from slipmap.core.grid import Window
from slipmap.core.sample import Sample
from slipmap.core.simd import LANES
from slipmap.factors.dem import Dem
from slipmap.factors.sources import trace_sources
from slipmap.io.inventory.cells import InventoryCells
from slipmap.models.prior import expected_log_scores, fit_prior
from slipmap.models.reach import fit_reach
from slipmap.pipeline.reach.terrain import ReachTerrain

_WALK_COUNT = 48


def trace_toes(toes: InventoryCells, dem: Dem, given_angles: tuple[float, float] | None) -> InventoryCells:
    """Return a sample of the cells that can reach each of `toes` at the least reach angle. A toe may get none.

    The other angles would favour high spurs, from which more of them arrive, and the map would learn that.
    """
    if not len(toes.owners):
        return toes
    angles = np.full(LANES, fit_reach(given_angles, None).angles[0])
    cells = np.array([toes.rows, toes.cols])
    extent = Window(*cells.min(axis=1).tolist(), *(np.ptp(cells, axis=1) + 1).tolist())
    terrain = ReachTerrain.of(dem, angles[0], extent)
    blocks, parts = cells // terrain.step, [np.empty((3, 0), np.int64)]
    for core in terrain.cores(extent, [extent]):
        if not (is_inside := core.holds(*blocks)).any():
            continue
        window = terrain.around(core)
        paths, corner = terrain.paths(window), np.array(window[:2])[:, None]
        scores = np.ones(window.shape, np.float32)
        indices = np.ravel_multi_index(tuple(blocks[:, is_inside] - corner), window.shape)
        sources = trace_sources(paths, indices, scores, paths.passing(scores.copy(), angles), angles, _WALK_COUNT)
        toe_indices, walks = np.nonzero(sources >= 0)
        source_blocks = np.array(np.unravel_index(sources[toe_indices, walks], window.shape)) + corner
        parts.append(np.vstack([source_blocks * terrain.step + terrain.step // 2, toes.owners[is_inside][toe_indices]]))
    rows, cols, owners = np.hstack(parts)
    sources_cells = replace(toes, rows=rows, cols=cols, owners=owners)
    return sources_cells.select(np.lexsort((cols, rows)))


def weight_by_prior(sample: Sample) -> Sample:
    """Weight each landslide's traced cells by the prior, so that the fit keeps the prior's curves of local shape."""
    weights = sample.landslides * np.exp(expected_log_scores(fit_prior(sample), sample.values))
    totals = np.bincount(sample.landslide_id + 1, weights)[sample.landslide_id + 1]
    return replace(sample, landslides=np.divide(weights, totals, out=weights, where=totals > 0))
