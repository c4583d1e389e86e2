"""Rain gauges, each as the interval in which most of its records lie."""

import calendar
import re

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, by_class
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, listing
from slipmap.core.grid import Grid
from slipmap.factors.base import Provider
from slipmap.factors.points import distinct_places, make_interpolator
from slipmap.factors.polygons import chosen_field
from slipmap.factors.spec import FactorContext, LayerSpec
from slipmap.io.table.dates import Span, readings
from slipmap.io.table.table import Table
from slipmap.io.vector.features import Features
from slipmap.io.vector.geometry import dimension_of
from slipmap.study.factors import Factor
lazy from slipmap.factors.interpolation import Interpolator

_PERCENTILES = (10, 90)
_FEWEST_RECORDS = 3
_SHORTEST_SHARE = 0.2
"""A gauge needs this share of the usual gauge's records, or its interval would be too narrow."""
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}


def interpolate_gauges(name: str, features: Features, months: tuple[int, ...] | None, grid: Grid) -> Interpolator:
    """One row is one record, and rows at one place are one gauge. Gauges of one record give a plain value."""
    if dimension_of(features.geometries) > 0:
        raise InputError(
            f"{features.name} holds lines or polygons, but gauges are points. Check the file.", Code.WRONG_GEOMETRY
        )
    records = features.table.measurements(chosen_field(features))
    if months:
        records[~np.isin(_months(features.table), months)] = np.nan
    rows, places, first, gauge = distinct_places(features, records)
    counts = np.bincount(gauge)

    has_series = len(counts) > 0 and np.median(counts) >= _FEWEST_RECORDS
    kept = counts >= (max(_FEWEST_RECORDS, _SHORTEST_SHARE * np.median(counts)) if has_series else 1)
    if not kept.all():
        short = listing(_gauge_name(features.table, row) for row in rows[first[~kept]])
        report(
            Code.ROWS_LEFT_OUT,
            f"{features.name}: the records of {short} are too short to give a range, and were left out.",
        )
    series = np.split(records[rows][np.argsort(gauge, kind="stable")], np.cumsum(counts)[:-1])
    percentiles = _PERCENTILES if has_series else [50]
    known = np.array([np.percentile(one, percentiles) for one, keep in zip(series, kept) if keep])
    return make_interpolator(
        Column(name, "interval" if has_series else "numeric"), features, grid, places[:, kept], known.T, "idw"
    )


def _months(table: Table) -> Array:
    names = {name.casefold(): name for name in table.columns}
    if "month" in names and table.holds_numbers(names["month"]):
        return table.numbers(names["month"])
    if column := names.get("month") or names.get("date"):
        labels, positions = table.classes(column)
        months = [_month(text, spans, table) for text, spans in zip(labels, readings(labels))]
        return by_class(months, positions)
    raise InputError(
        f"{table.layer.name} has no column 'month' or 'date', which 'months' needs. Add one.",
        Code.MISSING_SETTING,
        "months",
    )


def _month(text: str, spans: set[Span] | None, table: Table) -> int:
    if len(months := {day.month for span in spans or () for day in span}) == 1:
        return months.pop()
    if text[:3].lower() in _MONTHS:
        return _MONTHS[text[:3].lower()]
    raise InputError(
        f"{table.layer.name}: '{text}' is not a month. Use 1 to 12, English names, or dates as 2020-10-31.",
        Code.INVALID_VALUE,
    )


def _gauge_name(table: Table, row: int) -> str:
    named = [name for name in table.columns if re.search("station|gauge|name|site", name, re.IGNORECASE)]
    return str(table.columns[named[0]][row]) if named else f"the gauge in {table.row_word} {table.lines[row]}"


def _open(name: str, factor: Factor, context: FactorContext) -> Provider:
    features = context.reader.features(factor.layers[0])
    context.interpolations.append(interpolate_gauges(name, features, factor.months, context.grid))
    return context.interpolations[-1]


GAUGES = LayerSpec(_open, bounds_the_map=False)
