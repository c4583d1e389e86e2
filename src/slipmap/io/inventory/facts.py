"""What an inventory's shapes and fields say of its landslides, for the report."""

import re

import numpy as np
import shapely

from slipmap.core.columns import by_class
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import collecting
from slipmap.core.grid import Grid
from slipmap.io.table.dates import readings
from slipmap.io.table.table import Table
from slipmap.io.vector.features import Features

_TYPE_FIELD = re.compile(r"(.*_)?(type|typ|kind|mechanism|movement|tipo)|类型")
_DATE_FIELD = re.compile(r"(.*_)?(year|date|jahr|fecha)(_.*)?|年份|日期")


def landslide_facts(features: Features, chosen: Array, date_field: str | None, grid: Grid) -> dict[str, Array]:
    """ "sizes" in m², "types" and "years", each where the layer has it; and the "shapes", unless all are points."""
    table = features.table
    facts = {"sizes": shapely.area(features.geometries[chosen]) * grid.cell_size**2 / abs(grid.transform.determinant)}
    facts["sizes"] = facts["sizes"][facts["sizes"] > 0]
    if np.any(shapely.get_dimensions(features.geometries[chosen]) > 0):
        facts["shapes"] = features.geometries[chosen]
    if types := [name for name in table.columns if _TYPE_FIELD.fullmatch(name.casefold())]:
        names = table.columns[types[0]][chosen].astype(str)
        facts["types"] = names[names != ""]
    years = read_years(table, date_field)[chosen]
    facts["years"] = years[~np.isnan(years)].astype(np.int64)
    return {name: values for name, values in facts.items() if len(values)}


def read_years(table: Table, date_field: str | None) -> Array:
    """Return each row's year or NaN, from `date_field` or else from a field that is named as a date."""
    names = (
        [table.find(date_field)]
        if date_field
        else [name for name in table.columns if _DATE_FIELD.fullmatch(name.casefold())]
    )
    if not names:
        return np.full(len(table), np.nan)
    with collecting():  # The field selects no rows here, so it needs no notes.
        labels, positions = table.classes(names[0])
    years = by_class([min(spans).first.year if spans else np.nan for spans in readings(labels)], positions)
    return np.where((years >= 1500) & (years < 2100), years, np.nan)
