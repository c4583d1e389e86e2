"""A field of a polygon layer as a factor."""

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, Kind, Values
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, listing, picking
from slipmap.core.grid import Cells, Grid
from slipmap.factors.kinds import IDENTIFIER
from slipmap.io.raster.value_counts import MAX_CLASSES
from slipmap.io.regions import polygon_runs
from slipmap.io.table.table import Table
from slipmap.io.vector.features import Features
from slipmap.io.vector.geometry import Runs


class PolygonField:
    """The value of the polygon under each cell's centre."""

    def __init__(self, name: str, kind: Kind | None, features: Features, grid: Grid) -> None:
        self._runs = polygon_runs(features, grid)
        column, values = field_values(name, kind, features.table, chosen_field(features))
        if len(column.labels) == len(values) > 20:
            complaint = (
                f"'{features.field}' in {features.name} has a different class for each of its {len(values)} polygons"
            )
            if IDENTIFIER.fullmatch(str(features.field).casefold()) and features.table.holds_numbers(
                str(features.field)
            ):
                raise InputError(
                    f"{complaint}, so it is an identifier. Pick the field that holds their classes.",
                    Code.IMPLAUSIBLE_VALUES,
                    "field",
                )
            report(
                Code.WEAK_FACTOR,
                f"{complaint}, so what is learnt of one says nothing of another. Is it the right field?",
                "field",
            )
        self.columns = (column,)
        self._by_polygon = np.append(values, np.float32(np.nan))

    def values(self, cells: Cells) -> Values:
        return {self.columns[0].name: self._by_polygon[self._runs.owners_at(cells)]}


class Presence:
    """1 inside the polygons and 0 elsewhere."""

    def __init__(self, name: str, runs: Runs) -> None:
        self.columns, self._runs = (Column(name),), runs

    def values(self, cells: Cells) -> Values:
        return {self.columns[0].name: (self._runs.owners_at(cells) >= 0).astype(np.float32)}


def chosen_field(features: Features) -> str:
    if features.field is None:
        raise InputError(
            f"Say which field of {features.name} to use: {picking(features.name, 'FIELD')}. "
            f"It has {listing(features.table.columns, 24) or 'none'}.",
            Code.AMBIGUOUS_INPUT,
            "field",
        )
    return features.field


def field_values(name: str, kind: Kind | None, table: Table, field: str) -> tuple[Column, Array]:
    """A table's column as a factor, with each row's value. Text is categorical unless the study says otherwise."""
    kind = kind or ("numeric" if table.holds_numbers(field) else "categorical")
    if kind != "categorical":
        return Column(name, kind, table.get_units(field)), table.measurements(field).astype(np.float32)
    labels, positions = table.classes(field, is_factor=True)
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"'{field}' in {table.layer.name} has {len(labels):,} different values, and the limit for categories is "
            f"{MAX_CLASSES:,}. Pick a field that holds classes, not one that names each feature.",
            Code.OVER_LIMIT,
            "field",
        )
    return Column(name, kind, labels=labels), positions.astype(np.float32)
