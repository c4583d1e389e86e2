"""Converts the slopes that the user gives. What counts as flat or steep ground depends on their units."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from slipmap.core.columns import SLOPES, Column, midpoints
from slipmap.core.compiled import Array
from slipmap.core.errors import Problems
from slipmap.core.sample import Sample
from slipmap.core.steepness import steepness_unit
from slipmap.factors.slope_units import convert_valid_slope, detect_slope_units
from slipmap.factors.terrain import Terrain
from slipmap.models.level_rules import rule_of
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.read.source import Source
from slipmap.study.schema import ResolvedStudy

_COMPARED_CELL_COUNT = 500


class ModelSlope(NamedTuple):
    """How a saved model learnt a slope."""

    units: str
    """Empty if the factor is to stay as it is."""
    are_units_known: bool
    """False if its layer declared none, so that another such layer is on the same footing."""


def convert_slopes(
    source: Source, sample: Sample, study: ResolvedStudy, model_slopes: Mapping[str, ModelSlope], problems: Problems
) -> tuple[Source, Sample]:
    """Convert each slope to degrees, or to its units in a saved model. One with breaks keeps its own."""
    for column in sample.columns:
        factor = study.factors[column.name]
        model_slope = model_slopes.get(column.name)
        target_units = model_slope.units if model_slope else "degrees"
        is_from_user = factor.origin or column.units != "degrees" or factor.units
        is_measured = column.quantity in SLOPES and column.kind == "numeric" and steepness_unit(target_units)
        values = midpoints(sample.values[column.name])[sample.background]
        if not (is_from_user and is_measured) or np.isnan(values).all():
            continue
        with problems.noting():
            are_units_required = (
                model_slope.are_units_known if model_slope else _are_units_required(column, sample, study)
            )
            dem_slopes = _sample_dem_slopes(sample, source)
            if units := detect_slope_units(column, values, dem_slopes, are_units_required, bool(factor.breaks)):
                target_units = units if factor.breaks and not model_slope else target_units
                convert = partial(convert_valid_slope, source_units=units, target_units=target_units)
                given_units = "" if units == steepness_unit(target_units) else units
                source = source.converted(replace(column, units=target_units, given_units=given_units), convert)
                converted = sample.values | {column.name: convert(sample.values[column.name])}
                sample = replace(sample, columns=source.columns, values=converted)
    return source, sample


def _are_units_required(column: Column, sample: Sample, study: ResolvedStudy) -> bool:
    """Return whether the levels go by this slope's absolute value, and not by what landslides or breaks say of it."""
    factor = study.factors[column.name]
    if factor.breaks or factor.role != "factor" or study.model.defaults.table_of(column.name):
        return False
    is_first_slope = column is next(other for other in sample.columns if other.quantity in SLOPES)
    return (
        is_first_slope and rule_of(study.model, replace(sample, columns=(replace(column, units="degrees"),))) == "fixed"
    )


def _sample_dem_slopes(sample: Sample, source: Source) -> Array | None:
    """Return the DEM's slope in degrees at the first background rows, or None without a DEM."""
    if not isinstance(source, GridSource) or source.dem is None or sample.cells is None:
        return None
    terrain = replace(source, providers=(Terrain(source.dem, {"slope": 2}),), conversions={})
    return terrain.values_at(sample.cells[sample.background[:_COMPARED_CELL_COUNT]])["slope"]
