"""How much of the assessed features lies in each level."""

import numpy as np

from slipmap.core.compiled import Array
from slipmap.products.tables import blanks, stacked


def totals_of(
    table: dict[str, Array], dimensions: Array, names: Array, count: int, has_reach: bool
) -> dict[str, Array]:
    """A row for each line, for all lines, for the points, for the polygons, and for their area.

    `names` are by row of the `table`, and `count` is that of the levels.
    """
    kinds = {"level": "level", "reach": "reach_level"} if has_reach else {"level": "level"}

    def summed(of: str, unit: str, rows: Array, groups: Array, amounts: Array) -> dict[str, Array]:
        size = groups.max() + 1
        found = {"of": np.full(size, of, object), "unit": np.full(size, unit, object)}
        found["total"] = np.bincount(groups, amounts)
        for kind, column in kinds.items():
            slots = groups * (count + 1) + np.ma.filled(table[column][rows], 0)
            sums = np.bincount(slots, amounts, size * (count + 1)).reshape(size, -1).T
            found |= {f"{kind}_not_known": sums[0]} | {f"{kind}_{at}": sums[at] for at in range(1, count + 1)}
        return found

    parts = []
    if len(rows := np.flatnonzero(dimensions == 1)):
        features, first, groups = np.unique(table["feature"][rows], return_index=True, return_inverse=True)
        lengths = np.nan_to_num(table["length_m"][rows])
        parts.append({"feature": features, "name": names[rows[first]]} | summed("line", "m", rows, groups, lengths))
        parts += [summed("all lines", "m", rows, groups * 0, lengths)] * (len(features) > 1)
    for dimension, of in ((0, "points"), (2, "polygons")):
        if len(rows := np.flatnonzero(dimensions == dimension)):
            parts.append(summed(of, "count", rows, rows * 0, np.ones(len(rows))))
    if "area_m2" in table:
        columns = {"total": "area_m2"} | {"level_not_known": "unmapped_m2"}
        columns |= {"reach_not_known": "reach_not_known_m2"} if has_reach else {}
        columns |= {f"{kind}_{at}": f"{kind}_{at}_m2" for kind in kinds for at in range(1, count + 1)}
        areas = {name: np.nansum(table[column], keepdims=True) for name, column in columns.items()}
        parts.append({"of": np.array(["area of polygons"], object), "unit": np.array(["m2"], object)} | areas)
    found = stacked(parts)
    size = len(found["of"])
    found = {"of": found["of"], "feature": blanks(size, table["feature"]), "name": blanks(size, names)} | found
    return {name: np.round(one, 3) if one.dtype.kind == "f" else one for name, one in found.items()}
