"""The columns of an assessment that say why. They need the study's layers, which a result does not hold."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import listing
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.runner import Runner
from slipmap.products.assessment.threats import Threats
from slipmap.products.assessment.why import Why, explain
from slipmap.products.rasters import MapRasters, Worst
from slipmap.products.tables import spread
from slipmap.results.result import Result


@dataclass(frozen=True, eq=False)
class Explained:
    sentences: Array
    """For every row."""
    rows: Array
    """Those whose `factors` are known."""
    factors: dict[str, Array]
    struck: Array
    """The rows that owe their reach to landslides from above."""
    is_sound: Array
    """For each of them, whether its threat can be trusted."""
    threats: Threats | None

    def threat_columns(self) -> dict[str, Array]:
        count = len(self.sentences)
        columns = {"reach_why": spread(np.full(len(self.struck), "not known", object), self.struck, count)}
        columns["source_x"], columns["source_y"] = np.full((2, count), np.nan)
        for name, values in self.threats.columns().items() if self.threats else ():
            columns[name][self.struck[self.is_sound]] = values[self.is_sound]
        return columns


def explained(
    result: Result,
    source: GridSource | None,
    gone: list[str],
    worst: Worst,
    rasters: MapRasters,
    runner: Runner,
    stack: ExitStack,
) -> Explained:
    """`gone` names the layers that could not be found. The threats may be worked on until `stack` closes."""
    is_high, threats = worst.levels[1] > (rasters.level_count + 1) / 2, None
    struck = np.flatnonzero((worst.levels[1] > worst.levels[0]) | (is_high & (worst.scores[1] > worst.scores[0])))
    if source and source.dem and (reach := result.summary["reach"]) and len(struck):
        pool = ThreadPoolExecutor(1)
        stack.callback(pool.shutdown, cancel_futures=True)
        threats = Threats(worst.cells[1, struck], source.dem, rasters, reach, pool)

    mapped = np.flatnonzero(worst.cells[0] >= 0)
    cells, first, which = np.unique(worst.cells[0, mapped], return_index=True, return_inverse=True)
    why = Why(np.zeros(len(cells), bool), np.empty(0, object), {})
    if source and source.columns and result.model and len(cells):
        why = explain(result, source, cells, worst.scores[0, mapped[first]], runner.mapper("Explaining"))
    is_known = why.is_known[which]
    rows, at = mapped[is_known], (np.cumsum(why.is_known) - 1)[which[is_known]]
    sentences = spread(why.sentences[at], rows, len(worst.cautions))
    sentences[mapped[~is_known]] = "not known"
    _report_lacking(result, gone, int((~is_known).sum()), len(mapped))

    # Where a score has changed, the DEM may have been edited in a way that its fingerprint misses.
    is_sound = np.isin(struck, rows) | (bool(gone or not result.model) and "dem_fingerprint" in result.summary["input"])
    return Explained(sentences, rows, {name: one[at] for name, one in why.table.items()}, struck, is_sound, threats)


def _report_lacking(result: Result, gone: list[str], lacking: int, mapped: int) -> None:
    if not lacking:
        return
    if not result.model:
        cause = "the result holds no model, as only the ensemble and the clusterings are saved. Assess it from Python"
    elif gone:
        cause = f"{listing(gone)} cannot be found. Put back what the result's study.toml names, or correct its paths"
    else:
        cause = "the study's layers no longer give the map's scores there. Put back the old layers, or map again"
    report(
        Code.NO_REASONS,
        f"The levels are the map's own, but for {lacking:,} of {mapped:,} rows it is not known why: {cause}.",
    )
