"""Finds points that stand for one scar, as when an inventory's cells or polygons were turned into points."""

import numpy as np
lazy from scipy.spatial import KDTree

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError
from slipmap.core.groups import first_of_groups

_WIDEST_SPACING = 100.0
"""Metres. Points that lie farther apart than this are never joined."""
_FEWEST_POINTS = 9
_MIN_INTERIOR_SHARE = 0.2
"""Separate landslides that were snapped to cells would have to fill four fifths of the cells to reach this."""


def join_points(name: str, points: Array, counts: dict[str, int], should_join: bool | None) -> Array:
    """Return each point's landslide as the index of its first point, for (points, axes) in metres.

    Unless `should_join` says, a raster's cells are joined, and other clumps raise InputError. The inventory's `counts`
    get an entry for the points that were joined.
    """
    indices = np.arange(len(points))
    scars, is_certain = (indices, True) if should_join is False else _find_scars(points)
    sizes = np.bincount(scars)
    point_count, scar_count = int(sizes[sizes > 1].sum()), int((sizes > 1).sum())
    # Any dense inventory has a few clumps, or one that spans it. Points that were put on scars make many.
    is_suspect = point_count > len(points) / 4 and sizes.max() < point_count / 2
    if not point_count or not (should_join or is_certain or is_suspect):
        return indices
    if not (should_join or is_certain):
        raise InputError(
            f"{name}: {point_count:,} of {len(points):,} points lie in {scar_count:,} tight clumps. If each clump is "
            "one landslide, give --join-points. If each point is a landslide of its own, give --separate-points.",
            Code.AMBIGUOUS_INPUT,
            "inventory.join_points",
        )
    counts["on the scar of another"] = point_count - scar_count
    report(
        Code.ASSUMED_LABELS,
        f"{name}: {point_count:,} points adjoin each other, and were joined into {scar_count:,} landslides. If each "
        "is a landslide of its own, give --separate-points.",
        "inventory.join_points",
    )
    return scars


def _find_scars(points: Array) -> tuple[Array, bool]:
    """Return each point's candidate landslide, and whether the points are certainly the cells of a raster."""
    boxes = (points // (2 * _WIDEST_SPACING)).astype(np.int64) @ (1_000_003 ** np.arange(points.shape[1]))
    if len(points) < _FEWEST_POINTS or np.unique(boxes, return_counts=True)[1].max() < _FEWEST_POINTS:
        return np.arange(len(points)), False
    distances, neighbours = KDTree(points).query(points, _FEWEST_POINTS)
    scars, interior_share = _on_a_lattice(points, distances, neighbours)
    return _in_tight_clumps(distances, neighbours) if scars is None else scars, interior_share > _MIN_INTERIOR_SHARE


def _on_a_lattice(points: Array, distances: Array, neighbours: Array) -> tuple[Array | None, float]:
    """Return the groups of points that adjoin on a lattice, if any, and the share that have all eight neighbours."""
    near, far, tolerance = distances[:, [1]], distances[:, [3]], 0.05 * distances[:, [1]]
    expected = np.hstack([near, near, far, far, *[np.hypot(near, far)] * 4])
    offsets = np.linalg.norm(points[neighbours].mean(axis=1) - points, axis=1, keepdims=True)
    is_inner = np.all((np.abs(distances[:, 1:] - expected) < tolerance) & (offsets < tolerance), axis=1)
    is_inner &= distances[:, 1] <= _WIDEST_SPACING
    if not is_inner.any():
        # Scars too narrow for that show in nearly every point's having two neighbours, at the same two distances.
        spacing = np.median(distances[:, 1:3], axis=0)
        is_alike = (np.abs(distances[:, 1:3] - spacing) < 0.05 * spacing).all(axis=1)
        is_lattice = is_alike.mean() > 0.7 and spacing[1] <= _WIDEST_SPACING
        return _linked(distances, neighbours, 1.05 * np.hypot(*spacing)) if is_lattice else None, 0.0
    groups = _linked(distances, neighbours, 1.05 * np.median(distances[is_inner, -1]))
    is_scar = np.isin(groups, groups[is_inner])
    # If blocks hold most of the points, the layer is a raster's cells, and its small patches are scars too.
    return groups if is_scar.mean() > 0.5 else np.where(is_scar, groups, np.arange(len(groups))), is_inner.mean()


def _in_tight_clumps(distances: Array, neighbours: Array) -> Array:
    """Real landslides clump at every scale. Points thrown into scars form clumps that stay apart at twice the scale."""
    alone, reach = np.arange(len(distances)), 4 * np.median(distances[:, 1])
    if reach > _WIDEST_SPACING:
        return alone
    groups, wider = (_linked(distances, neighbours, one) for one in (reach, 2 * reach))
    sizes, wider_sizes = np.bincount(groups)[groups], np.bincount(wider)[wider]
    is_scar = (sizes >= _FEWEST_POINTS) & (wider_sizes <= 1.25 * sizes) & (sizes < len(groups) / 2)
    return np.where(np.isin(wider, wider[is_scar]), wider, groups) if is_scar.mean() > 0.6 else alone


def _linked(distances: Array, neighbours: Array, reach: float) -> Array:
    rows, ranks = np.nonzero(distances <= reach)
    return first_of_groups(rows, neighbours[rows, ranks], len(distances))
