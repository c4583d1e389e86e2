"""Every product. A new one is a module with a Product, and one entry here."""

from dataclasses import replace

from slipmap.core.diagnostics import report_unused
from slipmap.core.errors import listing
from slipmap.core.grid import Grid
from slipmap.pipeline.findings import Findings
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.workspace import Workspace
from slipmap.products.change import map_change
from slipmap.products.product import FinishedMap
from slipmap.products.stability import STABILITY_MAPS
from slipmap.products.units.given import write_scored_polygons
from slipmap.products.units.mapping import MAPPING_UNITS, SLOPE_UNITS
from slipmap.products.zones import ZONES
from slipmap.study.schema import Study

PRODUCTS = [STABILITY_MAPS, ZONES, SLOPE_UNITS, MAPPING_UNITS]
"""They are made in this order, so each may read the rasters of those before it."""


def check_products(study: Study, grid: Grid) -> None:
    for product in PRODUCTS:
        if product.is_wanted(study):
            product.check(study, grid)


def make_products(findings: Findings, inputs: Inputs, workspace: Workspace) -> None:
    bands = dict(findings.exhibits.bands) if findings.model else {}
    finished = FinishedMap(inputs, workspace.reading_back(), inputs.grid, bands, findings) if inputs.grid else None
    for product in (one for one in PRODUCTS if one.is_wanted(inputs.study)):
        if finished and set(product.reads) <= finished.bands.keys():
            product.make(finished)
        elif findings.summary["command"] != "compare" or product is not STABILITY_MAPS:
            report_unused(product.switch, f"this run makes no raster of {listing(product.reads)}")
    if findings.model and findings.origin and finished:
        map_change(replace(finished, workspace=workspace.reading_back(findings.origin.folder)), findings.origin)
    if findings.model and inputs.table and inputs.table.polygons is not None:
        write_scored_polygons(findings, inputs, workspace)
