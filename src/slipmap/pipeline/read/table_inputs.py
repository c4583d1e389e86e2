"""Reads a table of samples or sites into a TableSource."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, Values
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report, report_unused
from slipmap.core.errors import InputError, giving
from slipmap.core.groups import find_interpolated_rows
from slipmap.factors.kinds import (
    MOST_CODES,
    described,
    implied_kind,
    is_known_to_be_ordered,
    kind_of_numbers,
    look_like_codes,
)
from slipmap.factors.polygons import field_values
from slipmap.factors.rasters import interval
from slipmap.io.crs import could_be_degrees
from slipmap.io.formats import format_of
from slipmap.io.inventory.cells import Evidence, InventoryCells
from slipmap.io.inventory.scars import join_points
from slipmap.io.layer_reader import LayerFacts
from slipmap.io.nodata import FEW_VALUES
from slipmap.io.table.labels import read_labels
from slipmap.io.table.places import coordinates, guessed_pair, has_places
from slipmap.io.table.reader import read_table, with_stable_rows
from slipmap.io.table.table import Table
from slipmap.pipeline.read.checks import check_interpolations
from slipmap.pipeline.read.grid_inputs import ReadContext, read_grid_source
from slipmap.pipeline.read.sites import locate_sites
from slipmap.pipeline.read.table_source import TableSource
from slipmap.pipeline.resolve.table_columns import column_factors, interval_columns, label_of
from slipmap.study.factors import Factor
from slipmap.study.layers import Layer
from slipmap.study.presets import Preset
from slipmap.study.schema import ResolvedStudy, Study

_METRES_PER_DEGREE = 111_000
_MAX_PROBED_ROWS = 50_000


def read_samples(study: Study) -> Table | None:
    """The study's table; with stable samples in a second one, both."""
    if study.table is None:
        return None
    table, inventory = read_table(study.table, may_be_long=True), study.inventory
    if inventory and inventory.stable and not inventory.path and format_of(inventory.stable) != "raster":
        return with_stable_rows(table, read_table(inventory.stable), inventory.label)
    return table


def table_facts(table: Table) -> LayerFacts:
    return LayerFacts(file=table.layer.name, contents=f"{len(table):,} rows", crs=table.layer.crs or "")


def read_table_source(study: ResolvedStudy, table: Table, context: ReadContext) -> TableSource:
    """A column that is at fault is noted and left out."""
    context.layer_facts.append(table_facts(table))
    own, intervals = column_factors(study, table), interval_columns(table)
    layered = {name: one for name, one in study.factors.items() if name not in own}
    columns, values, cell_size = _sample_layers(study, layered, table, context) if layered else ({}, {}, None)
    for key in () if layered else (key for key in ("dem", "bathymetry", "grid") if getattr(study, key)):
        report_unused(key, "every factor is a column of the table")
    for name, factor in own.items():
        with context.problems.noting():
            ends = factor.columns or (None if factor.field else intervals.get(name))
            column, values[name] = _read_factor(name, factor, ends, study.model.defaults, table)
            columns[name] = described(column, factor, study.is_seabed)
    ordered = tuple(columns[name] for name in study.factors if name in columns)
    labels, places = _labels(study, table), _coordinates(table, own)
    if labels is not None:
        labels = _unlabel_interpolated_rows(table.layer, labels, [values[name] for name in own if name in values])
    has_derived_slope = "slope" in layered and not layered["slope"].origin
    should_join = study.inventory.join_points if study.inventory else None
    evidence = Evidence() if labels is None else _evidence(table.layer.name, labels, places, should_join)
    return TableSource(
        table.layer.name, ordered, values, labels, places, evidence, cell_size if has_derived_slope else None
    )


def _unlabel_interpolated_rows(layer: Layer, labels: Array, factors: list[Array]) -> Array:
    """Return `labels` with NaN for landslides that oversampling made, if the layer's `repair` confirms that it did.

    Such a row would be tested on the rows that it was made from. Correlated columns line up both kinds of row, and
    oversampling only the landslides.
    """
    landslide_rows, stable_rows = (np.flatnonzero(labels == label) for label in (1, 0))
    if layer.repair is False or len(landslide_rows) < 30:
        return labels
    probes = [values[landslide_rows[:1000]] for values in factors if values.ndim == 1]
    measured = [
        values
        for values, probe in zip((values for values in factors if values.ndim == 1), probes)
        if len(np.unique(probe)) > 0.8 * len(probe) and not np.isnan(values[landslide_rows]).any()
    ]
    if len(measured) < 3:
        return labels

    def get_points(rows: Array, max_count: int) -> Array:
        points = np.column_stack([values[rows[:: len(rows) // max_count + 1]] for values in measured]).astype(float)
        return points[np.isfinite(points).all(axis=1)]

    share = find_interpolated_rows(get_points(landslide_rows, _MAX_PROBED_ROWS), 100).mean()
    if share < 0.2:
        return labels
    controls = get_points(stable_rows, _MAX_PROBED_ROWS)
    if len(controls) >= 30 and controls.std(axis=0).all() and find_interpolated_rows(controls, 100).mean() > share / 10:
        return labels
    if not layer.repair:
        raise InputError(
            f"{layer.name}: about {share:.0%} of the landslides lie exactly between two others, as oversampling "
            "(SMOTE) makes them, which would flatter every test. To leave those out, give "
            f"{giving(layer.name, 'repair', 'yes')}. If they are all real, give {giving(layer.name, 'repair', 'no')}.",
            Code.AMBIGUOUS_INPUT,
            "table.repair",
        )
    interpolated_rows = landslide_rows[find_interpolated_rows(get_points(landslide_rows, len(labels)))]
    report(
        Code.ROWS_LEFT_OUT,
        f"{layer.name}: {len(interpolated_rows):,} of {len(landslide_rows):,} landslides lie exactly between two "
        "others. They were scored, but neither learnt from nor tested on.",
        "table.repair",
    )
    return np.where(np.isin(np.arange(len(labels)), interpolated_rows), np.nan, labels)


def _evidence(name: str, labels: Array, places: Array | None, should_join: bool | None) -> Evidence:
    rows = np.flatnonzero(labels == 1)
    landslides, counts = np.arange(len(rows)), {"read": len(rows)}
    if places is not None and should_join is not False:
        placed = np.flatnonzero(np.isfinite(places[:, rows]).all(axis=0))
        x, y = places[:, rows[placed]]
        if len(placed) and could_be_degrees(x, y):
            x, y = x * np.cos(np.radians(y.mean())) * _METRES_PER_DEGREE, y * _METRES_PER_DEGREE
        distinct, which = np.unique(x + 1j * y, return_inverse=True)
        scars = join_points(name, np.column_stack([distinct.real, distinct.imag]), counts, should_join)[which]
        if scars.size and len(counts) > 1:
            landslides[placed] = len(rows) + scars
            counts["on the scar of another"] = len(rows) - len(np.unique(landslides))
    return Evidence(InventoryCells(name, rows, np.zeros_like(rows), landslides, counts))


def _labels(study: Study, table: Table) -> Array | None:
    if (label := label_of(study, table)) is None:
        return None
    labels = read_labels(table, label)
    if blank := int(np.isnan(labels).sum()):
        message = (
            f"{table.layer.name}: {blank:,} rows have no answer in '{label}', and were scored but not learnt from."
        )
        report(Code.ROWS_LEFT_OUT, message)
    if not (np.any(labels == 1) and np.any(labels == 0)):
        raise InputError(
            f"'{label}' in {table.layer.name} must mark both landslides (1) and other rows (0), and has only one kind. "
            "Give the others' table as --stable, or give a DEM and pass this table as --inventory.",
            Code.UNUSABLE_INVENTORY,
            "inventory.label",
        )
    return labels


def _sample_layers(
    study: ResolvedStudy, factors: dict[str, Factor], table: Table, context: ReadContext
) -> tuple[dict[str, Column], Values, float | None]:
    """The factors that layers give, in the cells where the table's sites lie, and the size of those cells."""
    source = read_grid_source(study, factors, context, table)
    sites, values = locate_sites(table, source.grid), {}
    for name, found in source.values_at(sites.cells).items():
        values[name] = np.full((*found.shape[:-1], len(table)), np.nan, np.float32)
        values[name][..., sites.rows] = found
    context.interpolations += check_interpolations(source, sites.cells)
    return {column.name: column for column in source.columns}, values, source.cell_size


def _read_factor(
    name: str, factor: Factor, ends: tuple[str, str] | None, preset: Preset, table: Table
) -> tuple[Column, Array]:
    options = {key: value for key in ("nodata", "repair") if (value := getattr(factor, key)) is not None}
    table = replace(table, layer=table.layer.model_copy(update=options), factor_name=name)
    if ends:
        return Column(name, "interval"), interval(name, *(table.measurements(table.find(end)) for end in ends))
    if factor.kind == "interval":
        raise InputError(
            f'\'{name}\' is an interval, so it needs two columns: columns = ["LOW", "HIGH"].',
            Code.MISSING_SETTING,
            f"factors.{name}.columns",
        )
    field = table.find(factor.field or name)
    kind = implied_kind(name, factor, preset)
    is_ordered = is_known_to_be_ordered(name, factor, preset) or bool(preset.tables)
    if kind is None and not is_ordered and table.holds_numbers(field):
        distinct = table.distinct_numbers(field)
        kind = kind_of_numbers(name, table.layer.name, distinct, False)
        if (
            kind == "numeric"
            and look_like_codes(distinct, len(distinct) <= MOST_CODES)
            and len(distinct) < len(table) / (10 if len(distinct) <= FEW_VALUES else 4)
        ):
            report(
                Code.ASSUMED_KIND,
                f"'{name}' was read as amounts. If its {len(distinct)} values are codes, give --categorical.",
                f"factors.{name}.kind",
            )
    return field_values(name, kind, table, field)


def _coordinates(table: Table, factors: Container[str]) -> Array | None:
    if not has_places(table) or any(name in factors for name in guessed_pair(table) or ()):
        return None
    x, y = coordinates(table)
    missing = ~(np.isfinite(x) & np.isfinite(y))
    if missing.mean() > 0.2:
        report(Code.ROWS_LEFT_OUT, f"{table.layer.name}: {missing.sum():,} rows lack coordinates, so none were used.")
        return None
    return np.array([x, y])
