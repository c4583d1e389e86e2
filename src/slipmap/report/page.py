"""Writes report.html and figures/."""

import json
import platform
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from slipmap.io.colours import hex_of
from slipmap.pipeline.findings import Exhibits
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.workspace import Workspace
from slipmap.report import charts, index_charts, maps, product_sheets, rows, sheets, skill, words
from slipmap.report.data import ReportData
from slipmap.report.drawing import ReportFigure, styled
from slipmap.report.graded import GRADED, Graded
from slipmap.report.templating import template
from slipmap.report.viewer.contents import viewer_data, viewer_shapes
from slipmap.report.viewer.details import read_details
from slipmap.results.result import Result
from slipmap.study.files import study_text
from slipmap.version import __version__

_SHEETS = (
    sheets.map_sheet,
    sheets.reach_sheet,
    product_sheets.units_sheet,
    product_sheets.change_sheet,
    product_sheets.stability_sheet,
    product_sheets.stability_maps,
)
_START_MAP_FIGURES = (
    maps.factor_maps,
    maps.class_maps,
    maps.method_maps,
    maps.reference_maps,
    maps.inventory_map,
    maps.cluster_map,
    charts.responses,
    index_charts.sweep,
    index_charts.indices_by_model,
    index_charts.importance_by_index,
    skill.learning_curves,
    charts.level_shares,
    charts.inventory_charts,
    charts.collinearity,
    charts.importance,
    charts.signatures,
    skill.rate_curves,
    skill.stable_curves,
    skill.confusion,
    skill.method_scores,
    skill.agreement,
)
"""These may be drawn before reach and the products exist, so they must show nothing of those."""
_LIBRARIES = ("numpy", "numba", "scipy", "rasterio", "pyproj")


type Drawn = dict[str, tuple[dict[str, Any], Future[str]]]
"""By a figure's name: what the page says of it, and its data URL once it is saved."""


def draw_start_map_figures(result: Result, exhibits: Exhibits, inputs: Inputs, workspace: Workspace) -> Drawn:
    """`result` need hold only the start map."""
    return _draw(_START_MAP_FIGURES, _report_data(result, exhibits, inputs), workspace)


def write_report(result: Result, exhibits: Exhibits, inputs: Inputs, workspace: Workspace, early: Drawn) -> None:
    """`early` is what `draw_start_map_figures` gave, or empty."""
    folder, threads = workspace.staging, workspace.runner.threads
    keys = [key for key in GRADED if inputs.grid and result.model and key in exhibits.bands]
    graded = threads.map(Graded.read, [folder / exhibits.bands[key].file for key in keys], [inputs.grid] * len(keys))
    data = replace(_report_data(result, exhibits, inputs), graded=dict(zip(keys, graded)))
    settings = study_text(result.study, None)  # The page goes to other people, so it names files without their folders.
    details = read_details(data, inputs, workspace)
    workspace.runner.announce("Drawing the report")
    # Matplotlib draws on this thread alone, while the others compress.
    viewer = threads.submit(viewer_data, data, details, viewer_shapes(data))
    drawn = early | _draw(_SHEETS if early else _SHEETS + _START_MAP_FIGURES, data, workspace)
    layout = template("page.html")  # Compiled while the last figure is saved.
    figures = {name: facts | {"url": url.result()} for name, (facts, url) in drawn.items()}

    band = data.exhibits.bands.get("level")
    page = layout.render(
        summary=data.result.summary,
        tables=data.result.tables,
        study=data.result.study,
        study_text=settings,
        rows=rows.page_rows(data),
        figures=figures,
        byline=data.byline,
        viewer=viewer.result(),
        level_colours=list(map(hex_of, band.colours)) if band else [],
        methods=words.methods_paragraph(data),
        versions={"slipmap": __version__, "Python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _report_data(result: Result, exhibits: Exhibits, inputs: Inputs) -> ReportData:
    source = inputs.source
    return ReportData(
        result,
        exhibits,
        source.columns,
        source.evidence.facts,
        source.is_survey_inferred,
        inputs.sites,
        inputs.overlays,
    )


def _draw(
    figures: Sequence[Callable[[ReportData], ReportFigure | None]], data: ReportData, workspace: Workspace
) -> Drawn:
    (folder := workspace.staging / "figures").mkdir(exist_ok=True)
    names = [text for overlay in data.overlays for _, _, text in overlay.labels]
    text = json.dumps(
        [data.result.summary, [column.labels for column in data.columns], list(data.inventory.get("types", ())), names],
        ensure_ascii=False,
    )
    with styled(text + study_text(data.result.study, None)):
        return {
            figure.name: (figure.facts, workspace.runner.threads.submit(figure.save, folder))
            for draw in figures
            if (figure := draw(data))
        }
