"""The parts of a summary that describe the input."""

from typing import Any

import numpy as np

from slipmap.core.columns import Column
from slipmap.core.sample import Sample
from slipmap.io.crs import crs_name
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.read.inputs import Inputs
from slipmap.results.summary import Extent, InputFacts


def describe_input(inputs: Inputs) -> InputFacts:
    return InputFacts(
        input=_extent(inputs),
        layers=inputs.layer_facts,
        factors=[_describe_factor(one, inputs.sample) | _origin(one, inputs) for one in inputs.sample.columns],
        interpolation=inputs.interpolations,
        landslides=inputs.landslide_counts,
    )


def _extent(inputs: Inputs) -> Extent:
    grid, counts = inputs.grid, inputs.cell_counts
    if grid is None:
        return Extent(kind="table", rows=inputs.source.shape[0], rows_mapped=counts.mapped)
    dem = inputs.source.dem if isinstance(inputs.source, GridSource) else None
    return Extent(
        kind="grid",
        crs=crs_name(grid.crs),
        shape=list(grid.shape),
        cell_size_m=grid.cell_size,
        cells_mapped=counts.mapped,
        cells_surveyed=counts.surveyed,
        dem_cell_size_m=inputs.dem_cell_size,
        dem_fingerprint=dem.fingerprint() if dem else None,
    )


def _origin(column: Column, inputs: Inputs) -> dict[str, str]:
    study, factor = inputs.study, inputs.study.factors[column.name]
    is_a_column = inputs.table and (factor.field or column.name) in inputs.table.columns
    own = study.table if is_a_column else study.surface or study.table
    return {"from": ", ".join(dict.fromkeys(layer.name for layer in factor.layers or ([own] if own else [])))}


def _describe_factor(column: Column, sample: Sample) -> dict[str, Any]:
    """What a factor was read as, judged on the sample."""
    values = np.atleast_2d(sample.values[column.name])[:, sample.background]
    known = values[:, ~np.isnan(values[0])]
    facts = {
        "factor": column.name,
        "kind": column.kind,
        "units": column.units,
        "given_units": column.given_units,
        "coverage": known.size / values.size,
    }
    if column.kind == "categorical":
        return facts | {"classes": [column.labels[int(code)] for code in np.unique(known)]}
    return facts | {"lowest": known.min() + 0, "highest": known.max() + 0}  # Adding 0 turns -0 into 0.
