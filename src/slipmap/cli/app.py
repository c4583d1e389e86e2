"""The commands and their flags. Each imports its work only when it runs, so that --help is quick."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from slipmap.cli.assessments import show_assessment
from slipmap.cli.options import (
    EVIDENCE,
    EXPORTS,
    LAYERS,
    LEVELS,
    MODEL,
    READING,
    READING_PLACES,
    REPORT,
    RUN,
    TESTS,
    StrictCommand,
    options_of_one_file,
    taking,
)
from slipmap.cli.startup import drop_foreign_gis_settings, preload, quick_process
from slipmap.cli.terminal import reporting, show_check, show_comparison, show_result, show_validation
from slipmap.core.codes import Code
from slipmap.core.errors import InputError
from slipmap.study.method_names import METHOD_NAMES
from slipmap.version import __version__
lazy from slipmap.cli.flags import split_list, study_from_flags
lazy from slipmap.commands.assess import assess
lazy from slipmap.commands.check import check
lazy from slipmap.commands.compare import compare
lazy from slipmap.commands.demo import run_demo
lazy from slipmap.commands.map import map_susceptibility
lazy from slipmap.commands.predict import predict
lazy from slipmap.commands.validate import validate

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


_COMPARED = f"Only these, from {', '.join(METHOD_NAMES)}."
Input = Annotated[
    list[str] | None,
    typer.Argument(metavar="[INPUT]", help="A DEM or its tiles, a table of sites, or a study.toml. Rasters need none."),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the result.")]
Scheduler = Annotated[str | None, typer.Option(metavar="URL", help="Run the tiles on this Dask cluster.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result in that folder.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"slipmap {__version__}")
        raise typer.Exit


@app.callback()
def slipmap(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Map landslide susceptibility by clustering, and say how far the map can be trusted."""


@app.command("map", cls=StrictCommand)
@taking(LAYERS | READING | EVIDENCE | TESTS | MODEL | LEVELS | REPORT | EXPORTS | RUN)
def map_command(
    out: Out, source: Input = None, overwrite: Overwrite = False, scheduler: Scheduler = None, **flags: Any
) -> None:
    """Make a susceptibility map."""
    with reporting() as progress:
        result = map_susceptibility(
            study_from_flags(source, flags), out, overwrite=overwrite, executor=scheduler, progress=progress
        )
    show_result(result)


@app.command("check", cls=StrictCommand)
@taking(LAYERS | READING | EVIDENCE | TESTS | MODEL | LEVELS | RUN)
def check_command(source: Input = None, **flags: Any) -> None:
    """List what each layer is read as, and every problem. Maps nothing."""
    with reporting() as progress:
        found = check(study_from_flags(source, flags), progress)
    show_check(found)
    raise typer.Exit(2 if found.problems else 0)


@app.command("compare", cls=StrictCommand)
@taking(
    LAYERS
    | READING
    | EVIDENCE
    | TESTS
    | MODEL
    | LEVELS
    | REPORT
    | RUN
    | {"splits": (str | None, "spatial|random", "How the learning curves split the data. Random ones flatter.")}
    | {"method": (list[str] | None, "NAME,...", _COMPARED)}
)
def compare_command(
    out: Out, source: Input = None, overwrite: Overwrite = False, scheduler: Scheduler = None, **flags: Any
) -> None:
    """Compare methods on the same factors, folds and samples."""
    with reporting() as progress:
        methods = [name for given in flags.pop("method") or () for name in given.split(",") if name.strip()]
        result = compare(
            study_from_flags(source, flags),
            out,
            methods=methods,
            overwrite=overwrite,
            executor=scheduler,
            progress=progress,
        )
    show_comparison(result)


@app.command("validate", cls=StrictCommand)
@taking(EVIDENCE | READING | {"mask": LAYERS["mask"], "set": LAYERS["set"], "seed": MODEL["seed"]} | RUN)
def validate_command(
    raster: Annotated[
        str, typer.Argument(metavar="MAP", help="A raster or polygons#FIELD of scores or levels, or a result folder.")
    ],
    dem: Annotated[str | None, typer.Option(metavar="FILE", help="A DEM, to set the map beside slope alone.")] = None,
    is_reversed: Annotated[bool, typer.Option("--reversed", help="Lower values are the more susceptible.")] = False,
    order: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The map's class names, from the lowest up.")
    ] = None,
    unmapped: Annotated[
        str | None,
        typer.Option(metavar="lowest|skip", help="Whether the map's gaps are its lowest level, or untested."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write the figures to this folder.")] = None,
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Score any susceptibility map against known landslides."""
    with reporting() as progress:
        given = study_from_flags([raster], flags | {"factor": [f"dem={dem}"] if dem else None})
        options: dict[str, Any] = {
            "mask": given.mask,
            "dem": given.factors["dem"].layers[0] if "dem" in given.factors else None,
            "is_reversed": is_reversed,
            "order": split_list(order) if order else None,
            "unmapped": unmapped,
            "seed": given.seed,
            "workers": given.run.workers,
        }
        layer = given.dem or given.table or raster
        result = validate(layer, given.inventory, out, overwrite=overwrite, progress=progress, **options)
    show_validation(result, out is not None)


@app.command("predict", cls=StrictCommand)
@taking(LAYERS | READING | REPORT | EXPORTS | RUN)
def predict_command(
    saved: Annotated[Path, typer.Argument(metavar="RESULT", help="The result folder that holds the model.")],
    out: Out,
    source: Input = None,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    **flags: Any,
) -> None:
    """Apply a saved model to another area or scenario."""
    with reporting() as progress:
        result = predict(
            saved, study_from_flags(source, flags), out, overwrite=overwrite, executor=scheduler, progress=progress
        )
    show_result(result)


@app.command("assess", cls=StrictCommand)
@taking(READING_PLACES)
def assess_command(
    saved: Annotated[Path, typer.Argument(metavar="RESULT", help="The folder of a map or a prediction.")],
    features: Annotated[
        str | None,
        typer.Argument(metavar="[FEATURES[#FIELD]]", help="Lines, points, polygons or a table. FIELD names them."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder for the tables and the page.")] = None,
    at: Annotated[
        list[str] | None, typer.Option(metavar="PLACE", help="Print one place: 'X, Y' or 'LAT, LON'. Repeatable.")
    ] = None,
    width: Annotated[float | None, typer.Option(metavar="METRES", help="Of a line's corridor; 20 by default.")] = None,
    min_length: Annotated[
        float | None, typer.Option(metavar="METRES", help="Shorter stretches join a higher one; 50 by default.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="CHAINAGE", help="At a line's start: 12500, 12+500, 'KP 12.5' or a field.")
    ] = None,
    as_line: Annotated[bool, typer.Option("--as-line", help="The points are one route, in their order.")] = False,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The page's title.")] = None,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Say what a map means for your own roads, cables, sites or parcels, and why."""
    with reporting() as progress:
        preload(needs_vectors=bool(out))
        if features and out is None and not at:
            raise InputError("Give a folder for the assessment: --out DIR.", Code.MISSING_SETTING, "out")
        layer = features and {"path": features, **options_of_one_file(features, reading)}
        lines: dict[str, Any] = {"width": width, "min_length": min_length, "start": start, "as_line": as_line}
        found = assess(saved, layer, out, at=at, title=title, overwrite=overwrite, progress=progress, **lines)
    show_assessment(found, bool(at))


@app.command("demo", cls=StrictCommand)
@taking({})
def demo_command(
    out: Out,
    setting: Annotated[str, typer.Argument(metavar="[land|seabed]", help="Which example.")] = "land",
    overwrite: Overwrite = False,
    no_report: Annotated[bool, typer.Option("--no-report", help=REPORT["no_report"][2])] = False,
) -> None:
    """Write an example study with its layers, then map it."""
    with reporting() as progress:
        result = run_demo(setting, out, overwrite, not no_report, progress)
    show_result(result)


def main() -> None:
    drop_foreign_gis_settings()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A Windows pipe cannot take every name.
    with quick_process():
        app(windows_expand_args=False)  # A quoted pattern is one layer's tiles, which slipmap expands itself.
