"""`slipmap assess`."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from numbers import Real
from pathlib import Path

from pydantic import ValidationError

from slipmap.commands.open_result import open_result
from slipmap.core.codes import Code, Severity
from slipmap.core.diagnostics import Diagnostic, collecting, ranked
from slipmap.core.errors import InputError
from slipmap.core.tasks import Progress
from slipmap.io.formats import files_of
from slipmap.io.publish import publishing
from slipmap.io.raster.gdal_state import check_proj_database
from slipmap.io.table.writer import write_columns
from slipmap.pipeline.runner import Runner, running
from slipmap.pipeline.workspace import folder_of
from slipmap.products.assessment.assessing import Assessed, LineSettings, assess_places, write_layers
from slipmap.products.assessment.places import Places
from slipmap.products.rasters import open_map
from slipmap.results.assessment import Assessment
from slipmap.results.result import Result
from slipmap.study.in_memory import with_named_objects
from slipmap.study.layers import Layer, LayerInput
from slipmap.study.messages import explain
from slipmap.study.sections import RunSettings
lazy from slipmap.report.assessment.page import writing_page

_FILES = ("assessment.csv", "assessment.gpkg", "assessment.html", "totals.csv", "why.csv")


def assess(
    result: Result | str | Path,
    features: LayerInput | None = None,
    out: str | Path | None = None,
    *,
    at: str | Sequence[str] | None = None,
    width: float | None = None,
    min_length: float | None = None,
    start: float | str | None = None,
    as_line: bool = False,
    title: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Assessment:
    """Say what a map means for your own roads, cables, sites, buildings or parcels, and why.

    Parameters
    ----------
    result : Result, str or Path
        A map or a prediction, or its folder.
    features : layer, optional
        Lines, points or polygons, or a table of places, in any CRS. `Study` says what a layer can be. Its ``field``
        names them on the page.
    out : str or Path, optional
        The folder for the tables, the GeoPackage and the page. Without it, nothing is written.
    at : str or list of str, optional
        In place of ``features``: map coordinates, or latitude and longitude, such as ``"34.55, 73.35"``.
    width : float, default 20
        The whole width, in metres, of the corridor whose worst cell gives a line its levels.
    min_length : float, default 50
        In metres. A shorter stretch joins a higher neighbour, and is never lowered.
    start : float or str, default 0
        The chainage at the start of each line: metres, text such as ``"12+500"`` or ``"KP 12.5"``, or a field.
    as_line : bool, default False
        Whether the points are a route, in their order. With a ``field``, each of its values is one.
    title : str, optional
        The page's title.
    overwrite : bool, default False
        Whether to replace an earlier assessment in that folder. Other files there are never touched.
    progress : callable, optional
        It is called with a step's name, the parts of it that are done, and its parts in all.

    Returns
    -------
    Assessment
        A row for each stretch, point and polygon.

    Raises
    ------
    InputError
        For any fault in the input. Nothing is written.

    Examples
    --------
    >>> place = slipmap.assess("result", at="36.6, -84.25").table.iloc[0]
    >>> place["status"], bool(place["reach_level"] >= place["level"])
    ('mapped', True)
    """
    check_proj_database()
    result = result if isinstance(result, Result) else open_result(result)
    layer, texts = _asked(features, at)
    settings, names = LineSettings(_metres("width", width), _metres("min_length", min_length), start), _maps_of(result)
    with collecting() as found, ExitStack() as stack:
        folder = None if out is None else _apart_from_results(folder_of(out))
        inputs = files_of(layer) if layer else []
        staging = folder and stack.enter_context(publishing(folder, overwrite, _FILES, inputs))
        runner = stack.enter_context(running(RunSettings(), None, progress))
        rasters = stack.enter_context(open_map(result.folder, names, len(result.summary["levels"])))
        runner.announce("Reading the features")
        places = Places.of_layer(layer, rasters.grid) if layer else Places.typed(texts, rasters.grid)
        assessed = assess_places(
            result, places.as_lines(start) if as_line else places, settings, rasters, runner, stack
        )
        warnings = [one for one in result.diagnostics if one.severity == Severity.WARNING]
        diagnostics = ranked([*warnings, *found])
        if staging:
            runner.announce("Writing")
            _write(assessed, result, diagnostics, title, staging, runner)
        tables = {"assessment": assessed.table, "totals": assessed.totals, "why": assessed.why}
    return Assessment(tables, assessed.findings, result.verdict, diagnostics, folder)


def _write(
    assessed: Assessed,
    result: Result,
    diagnostics: Sequence[Diagnostic],
    title: str | None,
    staging: Path,
    runner: Runner,
) -> None:
    with writing_page(assessed, result, diagnostics, title, staging, runner.threads):
        for name in ("why", "totals"):
            write_columns(staging / f"{name}.csv", getattr(assessed, name))
        write_columns(staging / "assessment.csv", assessed.table)
        write_layers(assessed, staging / "assessment.gpkg")


def _asked(features: LayerInput | None, at: str | Sequence[str] | None) -> tuple[Layer | None, list[str]]:
    texts = [at] if isinstance(at, str) else list(at) if isinstance(at, Sequence) else [] if at is None else [at]
    if (features is None) != bool(texts):
        message = "Give a file of features, or a place with --at, but not both."
        raise InputError(message, Code.CONFLICTING_SETTINGS if texts else Code.MISSING_SETTING, "at")
    if not all(isinstance(one, str) for one in texts):
        raise InputError(f"A place is text, such as '34.55, 73.35', and cannot be {at!r}.", Code.INVALID_SETTING, "at")
    try:
        named = with_named_objects({"features": features})["features"]
        return None if texts else Layer.model_validate(named), texts
    except ValidationError as error:
        raise InputError.of_all(explain(error, Layer)) from None


def _metres(name: str, value: float | None) -> float | None:
    if value is not None and not (isinstance(value, Real) and math.isfinite(value) and value >= 0):
        raise InputError(f"'{name}' cannot be {value!r}. Give metres, from 0 up.", Code.INVALID_SETTING, name)
    return value


def _maps_of(result: Result) -> list[str]:
    names = result.summary["maps"]
    if "susceptibility.tif" not in names:
        raise InputError(
            f"{result.folder.name} has no raster of levels to assess against. Give the folder of a map or a prediction "
            "that was made on a grid, with landslides, a slope or a declared effect to rank the ground.",
            Code.NOT_IN_RESULT,
        )
    result.own(result.folder)
    return names


def _apart_from_results(folder: Path) -> Path:
    if (folder / "summary.json").exists() and (folder / "study.toml").exists():
        message = f"{folder} holds a map, which would be lost. Choose another folder, such as one inside it."
        raise InputError(message, Code.CANNOT_WRITE, "out")
    return folder
