"""How a prediction differs from the map that its model came from, where both are on one grid."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, TableRows, Values
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import listing
from slipmap.core.grid import Cells
from slipmap.core.spelling import label_key
from slipmap.io.colours import CHANGE
from slipmap.io.raster.bands import Band
from slipmap.pipeline.read.reopening import reopen_factors
from slipmap.pipeline.read.source import Source
from slipmap.pipeline.tiles.previews import Preview
from slipmap.pipeline.tiles.stage import Stage
from slipmap.products.product import FinishedMap
from slipmap.products.rasters import LEVEL, REACH, SCORE, MapRasters, open_map
from slipmap.results.result import Result
from slipmap.results.summary import ChangeSummary
from slipmap.study.schema import Study

RATIO = Band("change.tif", "the score over that of the first map", colours=CHANGE, stops=(0.25, 0.5, 1, 2, 4))
STEPS = ("the same", "lower by one level", "lower by two or more", "higher by one level", "higher by two or more")
"""Where a figure has one pixel for several cells, the later of these shows."""
_LITTLE_GROUND, _PART_OF_THE_CHANGE = 0.01, 0.02
"""Shares of the surveyed ground, and of the ground that changed."""


@dataclass(frozen=True, eq=False)
class _Classes:
    """One factor's classes as they were learnt: rows of classes.csv."""

    column: Column
    rows: TableRows
    is_replaced: bool
    """Whether another layer gives it now. A file that was edited in place no longer shows what it held."""

    def of(self, source: Source, values: Values) -> Array | None:
        """Each cell's row; one more for a class that the surveyed ground lacks, and two more for no data."""
        offered = next((one for one in source.columns if one.name.casefold() == self.column.name.casefold()), None)
        if offered is None:
            return None
        codes, which = np.unique(np.nan_to_num(values[offered.name], nan=np.inf), return_inverse=True)
        if offered.kind == "categorical":
            labels = [None if at is None else self.column.labels[at] for at in self.column.positions_of(offered)]
        rows = {label_key(str(row["class"])): at for at, row in enumerate(self.rows)}
        names = [
            labels[int(code)] if offered.kind == "categorical" else offered.label_of(code)
            for code in codes[codes < np.inf]
        ]
        return np.array([*(rows.get(label_key(name or ""), len(rows)) for name in names), len(rows) + 1])[which]


def map_change(finished: FinishedMap, origin: Result) -> None:
    names = [name for name in origin.summary["maps"] if (origin.folder / name).exists()]
    if "level" not in finished.bands or not {"susceptibility.tif", "score.tif", "caution.tif"} <= set(names):
        return
    findings, count = finished.findings, len(finished.bands["level"].values)
    with open_map(origin.folder, names, count) as before, finished.open_levels() as after, ExitStack() as stack:
        if not before.grid.matches(after.grid):
            return
        classes = _learnt_classes(origin, finished.inputs.study)
        factors = [one.column.name for one in classes]
        earlier = reopen_factors(origin, factors, after.grid, finished.workspace.runner, stack)[0] if classes else None
        compare = partial(_compare, before, after, finished.inputs.source, earlier, classes)
        stage = Stage(
            "Mapping the change", compare, {"change": RATIO}, (), ("moves", "changed", *map(str, range(len(classes))))
        )
        previews = [
            Preview(replace(one.lattice, takes_highest=True), {"steps": "steps"})
            for one in findings.exhibits.previews[:1]
        ]
        totals = finished.run(stage, previews)
    findings.exhibits.changes.extend(previews)

    moves, changed = totals["moves"].reshape(2, count + 1, count + 1), float(totals["changed"][0])
    # A cell that only the first map has is not among the new map's cells.
    for kind, rows in enumerate((origin.summary["levels"], origin.summary["reach_levels"])):
        whole = np.array([row["area_km2"] for row in rows] or moves[kind, 1:].sum(axis=1))
        lost = whole - moves[kind, 1:].sum(axis=1)
        moves[kind, 1:, 0] += np.where(lost > 1e-4 * whole, lost, 0)
    has_reach, level_names = before.has_reach and after.has_reach, ("no data", *finished.bands["level"].names[1:])
    findings.tables["change"] = [
        {"from_level": one, "to_level": other, "from_name": level_names[one], "to_name": level_names[other]}
        | {"area_km2": moves[0, one, other]}
        | ({"reach_area_km2": moves[1, one, other]} if has_reach else {})
        for one, other in np.ndindex(count + 1, count + 1)
        if (one and other) or moves[: 1 + has_reach, one, other].any()
    ]
    findings.summary["change"] = _summary(moves[: 1 + has_reach, 1:, 1:], changed)
    for at, one in enumerate(classes):
        _report_rare_classes(one, totals[str(at)], changed, finished.grid.cell_size**2 / 1e6)


def _learnt_classes(origin: Result, study: Study) -> list[_Classes]:
    model, before = origin.model, origin.study.factors
    replaced = [name for name, factor in study.factors.items() if factor.layers != before.get(name, factor).layers]
    regrouped = [one.name for one in model.classes] if model else []
    found = [
        _Classes(one, [row for row in origin.summary["classes"] if row["factor"] == one.name], one.name in replaced)
        for one in (model.columns if model and model.landslides else ())
        if one.kind in ("categorical", "ordinal") and one.name not in regrouped
    ]
    if unchecked := [one.column.name for one in found if not one.rows]:
        message = f"The first result does not say how much ground each class of {listing(unchecked)} was learnt from, "
        report(Code.RARE_CLASS, message + "so the change may rest on a rare one. Rerun its study.toml to find out.")
    return [one for one in found if one.rows]


def _compare(
    before: MapRasters, after: MapRasters, source: Source, earlier: Source | None, classes: list[_Classes], cells: Cells
) -> Values:
    old, new = (cells.take(one.read(cells.window)) for one in (before, after))
    areas, size, ratio = source.areas(cells), after.level_count + 1, new[SCORE] / old[SCORE]
    was, now = (np.nan_to_num(one[[LEVEL, REACH]]).astype(np.int64) for one in (old, new))
    changed = np.flatnonzero(np.abs(ratio - 1) > 1e-4)
    steps = np.clip((now - was) * (was > 0), -2, 2)[: 1 + (before.has_reach and after.has_reach)]
    found = {
        "change": ratio,
        "steps": np.where(steps.max(axis=0) > 0, 2 + steps.max(axis=0), -steps.min(axis=0)),
        "moves": np.concatenate([np.bincount(one, areas, size**2) for one in was * size + now]),
        "changed": areas[changed].sum(keepdims=True),
    }
    found |= {str(at): np.zeros((2, len(one.rows) + 2)) for at, one in enumerate(classes)}
    if not (len(changed) and classes):
        return found
    some = Cells(cells.window, cells.index[changed])
    values, earlier_values = source.values(some), earlier.values(some) if earlier else {}
    for at, one in enumerate(classes):
        if (became := one.of(source, values)) is not None:
            first = one.of(earlier, earlier_values) if earlier and one.is_replaced else None
            weights = areas[changed] * (True if first is None else first != became)
            for way, rows in enumerate([became] if first is None else [became, first]):
                found[str(at)][way] = np.bincount(rows, weights, len(one.rows) + 2)
    return found


def _summary(moves: Array, changed: float) -> ChangeSummary:
    raised, lowered = np.triu(moves, 1).sum(axis=(1, 2)), np.tril(moves, -1).sum(axis=(1, 2))
    words = f"Against the first map, the score changes on {_km2(changed)}. "
    words += f"The level rises on {_km2(raised[0])} and falls on {_km2(lowered[0])}"
    words += f"; reach rises on {_km2(raised[1])} and falls on {_km2(lowered[1])}." if len(moves) > 1 else "."
    if not (changed or raised.any() or lowered.any()):
        words = "Against the first map, nothing changes."
    return ChangeSummary(verdict=words, changed_km2=changed, raised_km2=raised[0], lowered_km2=lowered[0])


def _km2(area: float) -> str:
    return f"{area:,.0f} km²" if area >= 100 else f"{area:.3g} km²"


def _report_rare_classes(classes: _Classes, areas: Array, changed: float, cell: float) -> None:
    """`areas` (2, classes) went to each class, and came from each. They, and that of a `cell`, are in km²."""
    surveyed = sum(row["cells"] for row in classes.rows)
    for way, at in np.argwhere(areas[:, :-1] > _PART_OF_THE_CHANGE * changed).tolist():
        row = classes.rows[at] if at < len(classes.rows) else None
        if row and row["cells"] >= _LITTLE_GROUND * surveyed:
            continue
        if row and not classes.is_replaced and areas[way, at] < 1.2 * row["cells"] * cell:
            continue  # It was there all along.
        what = "a class that the surveyed ground lacks, so the model knows nothing of it"
        if row:
            what = (
                f"the class '{row['class']}'. That was learnt from only {row['cells']:,} cells "
                f"({row['cells'] / surveyed:.2%} of the surveyed ground) with {row['landslides']:.0f} landslides, "
                "so the change there is little more than a guess"
            )
        share = f"{areas[way, at] / changed:.0%} of the ground whose score changes"
        report(Code.RARE_CLASS, f"On {share}, '{classes.column.name}' {('now has', 'had')[way]} {what}.")
