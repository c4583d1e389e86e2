"""What the heights along a landslide's path show: where it stopped, and its reach angle."""

from dataclasses import replace

import numpy as np

from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.pipeline.read.grid_source import GridSource

_MIN_ROWS_FOR_ANGLE, _ROWS_PER_BAND, _MIN_BAND_CELLS = 6, 2, 2
_MIN_LENGTH_FOR_ANGLE = 3.0
"""In cells, from top to toe."""


def add_toes_and_angles(sample: Sample, source: GridSource, has_toe_points: bool) -> Sample:
    """Return `sample` with `toes` and `reach_angles` from its rows of paths, if it has any."""
    assert sample.cells is not None and sample.position is not None
    is_path = (sample.landslide_id >= 0) & (sample.landslides == 0)
    sizes = np.bincount(sample.landslide_id + 1, is_path)[sample.landslide_id + 1]
    rows = np.flatnonzero(is_path & ((sizes >= _MIN_ROWS_FOR_ANGLE) | ((sizes == 1) & has_toe_points)))
    if len(rows) == 0:
        return sample
    heights = source.heights_at(sample.cells[rows])
    order = np.lexsort((heights, sample.landslide_id[rows]))
    rows, heights = rows[order], heights[order]
    ids, toe, group, counts = np.unique(sample.landslide_id[rows], True, True, True)
    top = toe + counts - 1
    drop = heights[top] - heights[toe]
    length = _measure_path_lengths(sample.position[:, rows], toe, counts, source.cell_size)
    has_angle = (drop > 0) & (length >= _MIN_LENGTH_FOR_ANGLE * source.cell_size)
    angles = np.full(sample.landslide_count, np.nan)
    angles[ids] = np.where(has_angle, np.degrees(np.arctan2(drop, length)), np.nan)

    is_toe = np.arange(len(rows)) - toe[group] + 0.5 < np.maximum(counts[group] / 3, 1)
    toes = np.zeros(len(sample))
    toes[rows] = is_toe / np.bincount(group, is_toe)[group]
    return replace(sample, toes=toes, reach_angles=angles)


def _measure_path_lengths(positions: Array, firsts: Array, counts: Array, cell_size: float) -> Array:
    """Return each path's length from toe to top, through the centroids of its rows in bands of height.

    Reach follows the bends of a path too. `positions` are in order of path, and within each in order of height.
    """
    group = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(group)) - firsts[group]
    # Bands that are shorter than the path is wide would zigzag across it.
    chords = positions[:, firsts + counts - 1] - positions[:, firsts]
    lengths = np.maximum(np.hypot(*chords), cell_size)
    max_band_counts = np.minimum(counts // _ROWS_PER_BAND, lengths // (_MIN_BAND_CELLS * cell_size))
    band_counts = np.maximum(max_band_counts.astype(np.int64), 1)[group]
    bands = np.select([ranks == 0, ranks == counts[group] - 1], [-1, band_counts], ranks * band_counts // counts[group])
    is_first = (ranks == 0) | (np.diff(bands, prepend=0) != 0)
    vertices = np.cumsum(is_first) - 1
    centroids = np.array([np.bincount(vertices, axis) for axis in positions]) / np.bincount(vertices)
    steps = np.hypot(*np.diff(centroids)) * (np.diff(group[is_first]) == 0)
    return np.bincount(group[is_first][1:], steps, len(counts))
