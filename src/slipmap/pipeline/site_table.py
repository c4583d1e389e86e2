"""The table of sites that lie on a map."""

from contextlib import ExitStack, closing

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import select_rows
from slipmap.core.diagnostics import report
from slipmap.core.grid import Cells, Window
from slipmap.io.raster.opening import open_raster
from slipmap.io.table.writer import TableWriter
from slipmap.pipeline.findings import Findings
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.workspace import Workspace
from slipmap.study.layers import Layer


def with_sites(findings: Findings, inputs: Inputs, workspace: Workspace) -> Findings:
    """Writes what the finished rasters hold at each site, and counts the sites in each level."""
    sites, source = inputs.sites, inputs.source
    if sites is None or not isinstance(source, GridSource):
        return findings
    files = {"reach_level" if key == "reach" else key: band.file for key, band in findings.exhibits.bands.items()}
    with ExitStack() as stack:
        rasters = {
            key: stack.enter_context(closing(open_raster(Layer(path=workspace.staging / file))))
            for key, file in files.items()
        }
        found = source.scattered(
            lambda cells: {key: cells.take(one.read(cells.window)) for key, one in rasters.items()}, sites.cells
        )
    is_mapped = ~np.isnan(found["caution"])
    if lost := len(sites.table) - int(is_mapped.sum()):
        report(
            Code.SITES_OFF_THE_MAP,
            f"{lost:,} of the {len(sites.table):,} sites of {sites.table.layer.name} are off the map or on no data. "
            "They have no level, which does not mean a low one.",
        )
    writer = TableWriter(workspace.staging / "susceptibility.csv", sites.table, files)
    writer.write(Cells(Window(0, 0, len(sites.table), 1), sites.rows[is_mapped]), select_rows(found, is_mapped))
    writer.finish({})
    for table, key in (("levels", "level"), ("reach_levels", "reach_level")):
        for row in findings.tables.get(table, []):
            row["rows"] = np.count_nonzero(found[key] == row["level"])
    return findings
