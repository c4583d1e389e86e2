"""Progress, results and errors for a terminal."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from slipmap.cli.events import WANTED, emit, emit_progress
from slipmap.core.codes import Code, Severity
from slipmap.core.diagnostics import Diagnostic
from slipmap.core.errors import InputError, listing
lazy from slipmap.cli.compiling_ahead import compiling_ahead
lazy from slipmap.core.kernel_cache import start_runtime
lazy from slipmap.evaluate.figures import Figures, Validation
lazy from slipmap.results.check import Check
lazy from slipmap.results.result import Result
lazy from slipmap.results.summary import with_reach_shares


def console(stderr: bool = False) -> Console:
    """Users' names may hold brackets and colons, which must stay text."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def reporting() -> Iterator[Callable[[str, int, int], None]]:
    """Shows a progress bar while a command works, and turns an InputError into a message and exit status 2."""
    start_runtime()
    errors = console(stderr=True)
    words, as_json = "Compiling for this computer, which a first run must do. Later runs are quicker.", WANTED.get()
    notice = partial(emit, "notice", message=words) if as_json else partial(errors.print, words, style="dim")
    columns = TextColumn("{task.description:<24}"), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=errors, transient=True)
    try:
        with bar if errors.is_terminal and not as_json else nullcontext(), compiling_ahead(notice):
            task = bar.add_task("Starting", total=None)

            def advance(stage: str, done: int, total: int) -> None:
                bar.update(task, description=stage, completed=done, total=total + 1e-9)

            yield emit_progress if as_json else advance
    except InputError as error:
        show_diagnostics(error.diagnostics)
        raise typer.Exit(2) from None
    except MemoryError:
        message = "There is not enough memory. Close other programs, give --workers 1, or map a smaller area."
        show_diagnostics([Diagnostic.of(Code.OVER_LIMIT, message)])
        raise typer.Exit(2) from None
    except Exception as error:  # The last resort, for a fault that is not the input's.
        if os.environ.get("SLIPMAP_DEBUG"):
            raise
        message = (
            f"slipmap failed ({type(error).__name__}: {error}). An earlier result is as it was. If the machine "
            "is not short of memory or disk, please report this, with the output of a run with SLIPMAP_DEBUG=1."
        )
        show_diagnostics([Diagnostic("failure", Severity.ERROR, message, None)])
        raise typer.Exit(1) from None


def show_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    for one in diagnostics:
        if WANTED.get():
            emit(str(one.severity), code=one.code, message=one.message, setting=one.setting)
            continue
        style = {"error": "red", "warning": "yellow", "note": "dim"}[one.severity]
        words = f"{one.severity.capitalize()}: {one.message}"
        console(stderr=one.severity == "error").print(words, style=style, soft_wrap=True)


def show_table(headings: list[str], rows: list[list[str]]) -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    out = console()
    out.width = out.width if out.is_terminal else 200
    out.print(table, "")


def show_check(check: Check) -> None:
    if found := check.found:
        show_table(["File", "Contents", "CRS"], [[one["file"], one["contents"], one["crs"]] for one in found["layers"]])
        rows = [
            [one["factor"], one["from"], one["kind"], one["units"], _range_of(one), f"{one['coverage']:.0%}"]
            for one in found["factors"]
        ]
        show_table(["Factor", "From", "Kind", "Units", "Sampled range", "Coverage"], rows)
        if landslides := found["landslides"]:
            console().print(f"{landslides['used']:,} of {landslides['read']:,} landslides can be used.")
    show_diagnostics(sorted(check.diagnostics, key=lambda one: one.severity == "error"))
    if not check.problems:
        console().print("No problems: the study can be mapped.", style="bold")


def _range_of(factor: dict[str, Any]) -> str:
    if "classes" in factor:
        return f"{len(factor['classes'])} classes: {listing(factor['classes'], 3)}"
    return f"{factor['lowest']:.5g} to {factor['highest']:.5g}"


def show_result(result: Result) -> None:
    out, summary, levels = console(), result.summary, result.model and result.model.levels
    if summary["levels"]:
        out.print(_level_table(with_reach_shares(summary), bool(levels and levels.is_by_area)))
    out.print(f"\n{summary['verdict']}", style="bold", soft_wrap=True)
    if (rule := summary["level_rule"]) and (summary["landslides"] or summary["model"]):  # Or the verdict says it.
        out.print(rule["text"], soft_wrap=True)
    if summary["validation"]["held_out"]["auc"] is not None:
        out.print(_auc_line(summary["validation"]), soft_wrap=True)
    if reach := summary["reach"]:
        out.print(f"{reach['verdict']} {reach['basis']}", soft_wrap=True)
    if stability := summary["stability"]:
        out.print(stability["verdict"], soft_wrap=True)
    if units := summary["units"]:
        words = f"There are {units['count']:,} {units['kind']}, of {units['mean_size_ha']:,.1f} ha on average."
        out.print(words, units["verdict"], soft_wrap=True)
    if change := summary["change"]:
        out.print(change["verdict"], style="bold", soft_wrap=True)
    if (test := summary["validation"].get("test")) and test["auc"] is not None:
        out.print(f"On the {test['landslides']:,} landslides kept aside: {_with_interval(test)}.", soft_wrap=True)
    if (reference := summary.get("reference")) and reference["rank_correlation"] is not None:
        out.print(f"Rank correlation with '{reference['factor']}': {reference['rank_correlation']:.2f}.")
    show_diagnostics(result.diagnostics)
    main = result.report or result.files.get("susceptibility") or result.files["clusters"]
    also = " and reach.tif" * (main.suffix == ".tif" and "reach" in result.files)
    out.print(f"\nWrote {result.folder}. Start with {main.name}{also}.", soft_wrap=True)


def show_comparison(result: Result) -> None:
    rows = result.tables["comparison"]
    shown = {
        "method": "Method",
        "auc": "AUC, held out",
        "auc_low": "from",
        "auc_high": "to",
        "against_best": "Against the best",
        "auc_fit": "AUC, fitted",
        "kappa": "Kappa",
    }
    if rows[0]["auc"] is None:
        shown = {"method": "Method", "calinski_harabasz": "Calinski-Harabasz", "silhouette": "Silhouette"}
        shown |= {"davies_bouldin": "Davies-Bouldin", "reference_correlation": "With the reference"}
    cells = [[row[key] for key in (*shown, "seconds")] for row in rows]
    show_table(
        [*shown.values(), "Seconds"],
        [[f"{one:.3f}" if isinstance(one, float) else one or "" for one in row] for row in cells],
    )
    console().print(result.summary["verdict"], style="bold", soft_wrap=True)
    show_diagnostics(result.diagnostics)
    console().print(
        f"\nWrote {result.folder}. Start with {'report.html' if result.report else 'comparison.csv'}.", soft_wrap=True
    )


def show_validation(result: Result, was_written: bool) -> None:
    rows = [
        [row["name"], f"{row['share_of_area']:.0%}", f"{row['share_of_landslides']:.0%}", f"{row['density']:.3g}"]
        for row in reversed(result.tables["levels"])
    ]
    show_table(["Map value", "Area", "Landslides", "Per km2"], rows)
    console().print(result.summary["verdict"], style="bold", soft_wrap=True)
    show_diagnostics(result.diagnostics)
    if was_written:
        console().print(f"\nWrote {result.folder}.", soft_wrap=True)


def _with_interval(figures: Figures) -> str:
    low, high = figures["auc_interval"]
    return f"AUC {figures['auc']:.2f} (95% interval {low:.2f} to {high:.2f})"


def _level_table(levels: list[dict[str, Any]], is_by_area: bool) -> Table:
    shown = {
        "area_km2": ("Area, km2", "{:,.1f}" if max(level.get("area_km2", 0) for level in levels) > 5 else "{:.2g}"),
        "rows": ("Rows", "{:,}"),
        "share_of_area": ("Share", "{:.0%}"),
        "reach_share": ("With reach", "{:.0%}"),
        "equivalent_slope_from": ("From equivalent slope", "{:g}"),
        "share_expected": ("Landslide area expected" if is_by_area else "Landslides expected", "{:.0%}"),
        "share_of_landslides_held_out": ("Held out", "{:.0%}"),
        "share_of_landslide_area_held_out": ("Held out, by area", "{:.0%}"),
        "share_of_landslides": ("Landslides, fitted", "{:.0%}"),
    }
    if "share_expected" in levels[0]:
        del shown["share_of_landslides"]
    else:
        shown["share_of_landslides_held_out"] = ("Landslides, held out", "{:.0%}")
    keys = [key for key in shown if key in levels[0]]
    table = Table("Level", box=None, pad_edge=False)
    for key in keys:
        table.add_column(shown[key][0], justify="right")
    for level in reversed(levels):
        table.add_row(f"{level['level']} {level['name']}", *(shown[key][1].format(level[key]) for key in keys))
    return table


def _auc_line(validation: Validation) -> str:
    key = validation["headline"]
    low, high = validation["held_out"]["auc_interval" if key == "auc" else "auc_sloping_interval"] or (0, 1)
    line = f"AUC{' on sloping ground' if key != 'auc' else ''}: {validation['held_out'][key]:.2f} held out"
    line += f" (95% interval {low:.2f} to {high:.2f}), {validation['fit'][key]:.2f} fitted"
    by_slope = validation["slope_only"].get(key)
    return line + ("." if by_slope is None else f", {by_slope:.2f} for slope alone.")
