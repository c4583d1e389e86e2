"""Writes assessment.html and figures/."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from slipmap.core.compiled import Array
from slipmap.core.diagnostics import Diagnostic
from slipmap.io.colours import hex_of
from slipmap.products.assessment.assessing import Assessed
from slipmap.products.assessment.findings import amount_words, high_amounts
from slipmap.report.assessment.overview import overview_map
from slipmap.report.assessment.strips import route_strips
from slipmap.report.drawing import styled
from slipmap.report.templating import percent, template
from slipmap.report.words import planning_lines
from slipmap.results.result import Result
from slipmap.version import __version__

type Row = dict[str, Any]
MOST_ROUTES, _MOST_ROWS = 6, 12
_KINDS = ("points", "stretches", "polygons")


@contextmanager
def writing_page(
    assessed: Assessed,
    result: Result,
    diagnostics: Sequence[Diagnostic],
    title: str | None,
    folder: Path,
    threads: Executor,
) -> Iterator[None]:
    """The figures are drawn before the block, and saved while it runs. The page follows it."""
    own, totals, is_seabed = assessed.own, assessed.totals, result.study.is_seabed
    title = title or f"Landslide assessment of {assessed.places.name}"
    ranked = np.argsort(np.ma.filled(own["rank"], len(own["rank"]) + 1))[: np.ma.count(own["rank"])]
    worst = {kind: ranked[assessed.dimensions[ranked] == at][:_MOST_ROWS] for at, kind in enumerate(_KINDS)}
    unknown, routes = (
        np.flatnonzero((own["status"] != "mapped") | np.ma.getmaskarray(own["rank"])),
        _shown_routes(assessed),
    )
    named = np.concatenate([*worst.values(), np.searchsorted(own["feature"], totals["feature"][routes])])
    (folder / "figures").mkdir()
    with styled(" ".join([title, *assessed.band.names, *assessed.names[named]])):
        drawn = [overview_map(assessed, result, title, np.concatenate(list(worst.values())))]
        drawn += [route_strips(assessed, totals["feature"][routes].tolist(), is_seabed)] if len(routes) else []
    figures = {one.name: (one.facts, threads.submit(one.save, folder / "figures")) for one in drawn if one}
    yield
    colours = list(map(hex_of, assessed.band.colours))
    safety = own.get("safety", np.empty(0))
    shown = [*routes, *np.flatnonzero(totals["of"] != "line")]
    page = template("assessment.html").render(
        title=title,
        source=assessed.places.name,
        summary=result.summary,
        map_name=result.study.title or result.folder.name,
        diagnostics=diagnostics,
        findings=assessed.findings,
        figures={name: facts | {"url": url.result()} for name, (facts, url) in figures.items()},
        levels=list(zip(assessed.band.names, colours, ["", *(planning_lines(result) or [""] * len(colours))])),
        totals=[_total(totals, at, len(colours)) for at in shown],
        lines=int(np.sum(totals["of"] == "line")),
        shown_lines=len(routes),
        worst={kind: [_row(assessed, at, colours) for at in rows] for kind, rows in worst.items() if len(rows)},
        unknown=[_row(assessed, at, colours) for at in unknown[:_MOST_ROWS]],
        weakest=[_row(assessed, at, colours) for at in np.argsort(safety)[:_MOST_ROWS] if safety[at] >= 0],
        unknown_count=len(unknown),
        settings=assessed.settings,
        chainage="KP" if is_seabed else "km",
        made=f"slipmap {__version__}, {date.today()}",
    )
    (folder / "assessment.html").write_text(page, encoding="utf-8")


def _shown_routes(assessed: Assessed) -> Array:
    """Rows of the totals: every line, or else those with the most length in the high levels."""
    totals = assessed.totals
    lines = np.flatnonzero((totals["of"] == "line") & (totals["total"] > 0))
    high = high_amounts(totals, len(assessed.band.names) - 1)[lines]
    return np.sort(lines[np.argsort(-high, kind="stable")[:MOST_ROUTES]])


def _total(totals: dict[str, Array], at: int, count: int) -> Row:
    of, unit, whole = totals["of"][at], totals["unit"][at], totals["total"][at]
    name = totals["name"][at] if of == "line" else of.capitalize()
    amounts = {
        words: [amount_words(totals[f"{kind}_{level or 'not_known'}"][at], unit, whole) for level in range(count)]
        for kind, words in (("level", "start"), ("reach", "reach"))
        if f"{kind}_1" in totals
    }
    return {"name": name, "total": amount_words(whole, unit, whole), "amounts": amounts}


def _row(assessed: Assessed, at: int, colours: list[str]) -> Row:
    row: Row = {
        name: None if (value := one[at : at + 1].tolist()[0]) != value else value
        for name, one in assessed.columns.items()
    }
    row["name"] = assessed.names[at]
    if row.get("from_m") is not None:
        row["span"] = f"{row['from_m'] / 1000:,.3f} to {row['to_m'] / 1000:,.3f}"
    if row.get("area_m2"):
        high = range(len(colours) // 2 + 1, len(colours))
        kind = "reach" if assessed.has_reach else "level"
        row["high_share"] = percent(sum(row[f"{kind}_{level}_m2"] for level in high) / row["area_m2"])
    return row | {key: colours[row[f"{kind}level"] or 0] for key, kind in (("colour", ""), ("reach_colour", "reach_"))}
