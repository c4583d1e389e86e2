"""The result of a polygon layer whose fields are the factors, as polygons."""

import numpy as np
import shapely

from slipmap.core.codes import Code
from slipmap.core.columns import select_rows
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.evaluate.metrics import auc
from slipmap.io.crs import parse_crs
from slipmap.io.soundings import grid_through
from slipmap.io.table.labels import split_label
from slipmap.io.table.writer import significant
from slipmap.io.vector.geometry import only_polygons, polygon_areas
from slipmap.io.vector.writer import VectorLayer, beside, write_layer
from slipmap.models.scorer import ResampledScorer
from slipmap.pipeline.findings import Findings, UnitShapes
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.read.table_source import TableSource
from slipmap.pipeline.resolve.table_columns import label_of
from slipmap.pipeline.workspace import Workspace
from slipmap.products.reasons import leading_words
from slipmap.products.tables import spread

_SIZE_MATTERS = 0.6
_COUNTS = "landslides", "rows_labelled"


def write_scored_polygons(findings: Findings, inputs: Inputs, workspace: Workspace) -> None:
    table, source, count = inputs.table, inputs.source, inputs.source.shape[0]
    assert table and table.polygons is not None and findings.model and isinstance(source, TableSource)
    rows = np.concatenate([source.cells(chunk).rows for chunk in inputs.cell_counts.chunks])
    model, values = findings.model.for_columns(source.columns), select_rows(source.all_values, rows)
    outputs, key = model.predict(values), "level" if model.levels else "cluster"
    band, classes = findings.exhibits.bands[key], np.ma.filled(spread(outputs[key], rows, count), 0)
    found = {
        name: significant(one, 5) if one.dtype.kind == "f" else one.astype(np.int32) for name, one in outputs.items()
    }
    if model.levels:
        terms = model.contributions(values).terms
        found["level_name"] = np.array(band.names, object)[outputs["level"]]
        found["leading_factors"] = leading_words(model.columns, np.array([terms[one.name] for one in model.columns]))
        found |= _chances(outputs["score"], rows, findings, inputs, source)
    fields = {name: spread(one, rows, count) for name, one in found.items()}
    polygons, crs = only_polygons(table.polygons), parse_crs(table.layer.crs, table.layer.name)
    west, south, east, north = bounds = tuple(shapely.total_bounds(polygons).tolist())
    grid = grid_through(crs, bounds, step, step) if (step := max(east - west, north - south) / 100) > 0 else None
    if grid and model.levels and "expected_landslides" in fields and source.labels is not None:
        areas = polygon_areas(polygons, grid) / 1e6
        fields["expected_per_km2"] = significant(fields["expected_landslides"] / areas, 4)
        _report_on_sizes(np.nan_to_num(areas), model.levels.is_high(classes), source.labels)
    added = table.layer.x, table.layer.y
    own = beside({name: one for name, one in table.as_fields().items() if name not in added}, {"unit", *fields})

    band = band if classes.all() else band.with_unknown()
    fields = {"unit": np.arange(1, count + 1, dtype=np.int32)} | own | fields
    write_layer(workspace.staging / "units.gpkg", VectorLayer("units", 2, polygons, fields, key, band), crs)
    if grid:
        findings.exhibits.units.append(UnitShapes(polygons, grid, classes, band))


def _report_on_sizes(areas: Array, is_high: Array, labels: Array) -> None:
    by_size, share = auc(areas, labels == 1, labels == 0) or 0.5, areas @ is_high / areas.sum()
    if by_size > _SIZE_MATTERS:
        report(
            Code.FLATTERED_FIGURE,
            f"Larger polygons have landslides more often, and their size alone gives an AUC of {by_size:.2f}. The high "
            f"levels are {is_high.mean():.0%} of the polygons and {share:.0%} of the area. A level is for a whole "
            "polygon; to compare ground, use 'expected_per_km2' in units.gpkg.",
        )


def _chances(scores: Array, rows: Array, findings: Findings, inputs: Inputs, source: TableSource) -> dict[str, Array]:
    """Each row's chance of any landslide, and how many are expected. None where the scores are only an order."""
    if findings.origin and isinstance(findings.model and findings.model.scorer, ResampledScorer):
        slid, labelled = (sum(row.get(key, 0) for row in findings.origin.summary["levels"]) for key in _COUNTS)
        return {"probability": significant(np.minimum(scores * slid / labelled, 0.999), 4)} if labelled else {}
    if source.labels is None or not (findings.learner and findings.learner.gives_densities):
        return {}
    assert inputs.table is not None
    labels = source.labels[rows]
    is_labelled = ~np.isnan(labels * scores)
    chances = np.minimum(scores * (labels[is_labelled].sum() / scores[is_labelled].sum(dtype=float)), 0.999)
    expected, (name, value) = chances, split_label(inputs.table, label_of(inputs.study, inputs.table) or "")
    if not value and inputs.table.holds_numbers(name):
        counts = inputs.table.numbers(name)[rows][is_labelled & (labels == 1)]
        if counts.max() > 1 and not np.any(counts % 1):  # Poisson rates, scaled to the total of the counts.
            rates = -np.log1p(-chances)
            expected = rates * counts.sum() / rates[is_labelled].sum()
    return {"probability": significant(chances, 4), "expected_landslides": significant(expected, 4)}
