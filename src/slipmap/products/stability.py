"""The rasters of the factor of safety, and how it agrees with the levels."""

from dataclasses import replace
from functools import partial

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import TableRows, Values
from slipmap.core.diagnostics import report
from slipmap.core.grid import Cells
from slipmap.evaluate.metrics import auc
from slipmap.factors.stability import FRESH_WATER, SEA_WATER, InfiniteSlope
from slipmap.io import colours
from slipmap.io.raster.bands import Band
from slipmap.io.raster.reader import Raster
from slipmap.models.levels import share_text
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.tiles.stage import Stage
from slipmap.products.product import FinishedMap, Product
from slipmap.results.summary import StabilitySummary
from slipmap.study.layers import Layer
from slipmap.study.schema import Study
from slipmap.study.stability import LIMITS, ByClass, Range

_BREAKS = 1.0, 1.25, 1.5
_NAMES = "stable", "moderately stable", "marginal", "unstable"
_MEANINGS = "from 1.5", "1.25 to 1.5", "1 to 1.25", "under 1"
_PALETTE = colours.ramp(len(_NAMES))
_CONFLICTS = "they do not conflict", "high level, but stable", "unstable, but no high level"
BANDS = {
    "stability": Band(
        "stability.tif",
        "class of the factor of safety",
        np.uint8,
        0,
        ("", *_NAMES),
        ((255, 255, 255), *_PALETTE),
        (),
        ("", *_MEANINGS),
    ),
    "safety": Band("safety.tif", "factor of safety", colours=tuple(_PALETTE[::-1]), stops=(0.9, 1.125, 1.375, 1.8)),
    "failure_probability": Band(
        "failure_probability.tif",
        "probability of failure",
        colours=tuple(colours.ramp(5)),
        stops=(0, 0.05, 0.2, 0.5, 0.9),
    ),
    "critical_seismic": Band(
        "critical_seismic.tif",
        "critical seismic coefficient",
        colours=tuple(colours.ramp(5)[::-1]),
        stops=(0, 0.05, 0.1, 0.2, 0.4),
    ),
}
CONFLICT = Band("", "", np.uint8, 255, _CONFLICTS, tuple(colours.CHANGE[at] for at in (2, 0, 4)))
_CLIFF_DEGREES = 60
_TOO_MUCH, _WORTH_A_WARNING = 0.25, 0.005
"""Shares of the map."""


def _map_stability(finished: FinishedMap) -> None:
    source, findings, study = finished.inputs.source, finished.findings, finished.inputs.study
    assert isinstance(source, GridSource) and study.stability is not None
    slope = next(one for one in source.providers if isinstance(one, InfiniteSlope))
    count = len(finished.bands["level"].values)
    # Without a unit weight, which cancels under water, nothing is known of an earthquake's force.
    bands = {key: band for key, band in BANDS.items() if key != "critical_seismic" or study.stability.unit_weight}
    with finished.open("level") as levels:
        stage = Stage(
            "Factor of safety",
            partial(_outputs, slope, source, levels, count),
            bands,
            ("stability",),
            ("table", "sums"),
        )
        previews = [
            replace(one, keys={key: key for key in (*bands, "conflict")}) for one in findings.exhibits.previews[:1]
        ]
        totals = finished.run(stage, previews)
    findings.exhibits.bands.update(bands)

    table, (failing, at_rest, cliffs) = totals["table"].reshape(len(_NAMES) + 1, count + 1), totals["sums"]
    areas, whole, is_high = table.sum(axis=1), table.sum(), np.arange(count + 1) > (count + 1) / 2
    findings.tables["stability"] = [
        {
            "class": at,
            "name": _NAMES[at - 1],
            "safety": _MEANINGS[at - 1],
            "area_km2": areas[at],
            "share_of_area": areas[at] / whole,
        }
        | {f"level_{level}_km2": table[at, level] for level in range(1, count + 1)}
        for at in range(len(_NAMES), 0, -1)
    ]
    sample = finished.inputs.sample
    summary = findings.summary["stability"] = StabilitySummary(
        verdict="",
        assumptions=_assumptions(study, slope.liquefaction is not None),
        share_unstable=areas[-1] / whole,
        share_unstable_at_rest=at_rest / whole,
        share_expected_to_fail=failing / whole if slope.has_ranges else None,
        share_unstable_but_not_high=table[-1, ~is_high].sum() / whole,
        share_high_but_stable=table[1, is_high].sum() / whole,
        critical_seismic=_low_critical(slope, finished) if "critical_seismic" in bands else None,
        auc=auc(-sample.values["safety"], sample.landslides, sample.surveyed) if sample.landslide_count >= 10 else None,
    )
    summary["verdict"] = _verdict(summary, areas[-2] / whole, study)
    _report(summary, areas[0] / whole, at_rest / whole)
    if cliffs:
        report(
            Code.SCREENING_ESTIMATE,
            f"{cliffs * 100:.3g} ha are steeper than {_CLIFF_DEGREES}° and have a factor of safety over 1. The formula "
            "holds for a layer of soil, and says nothing of cliffs and rockfall.",
            "stability",
        )


def _outputs(slope: InfiniteSlope, source: GridSource, levels: Raster, count: int, cells: Cells) -> Values:
    found, areas = slope.outputs(cells, True), source.areas(cells)
    level, is_known = np.nan_to_num(cells.take(levels.read(cells.window))).astype(np.int64), ~np.isnan(found["safety"])
    classes = ((len(_NAMES) - np.digitize(found["safety"], _BREAKS)) * is_known).astype(np.uint8)
    is_high = level > (count + 1) / 2
    is_cliff = (found["slope"] > np.radians(_CLIFF_DEGREES)) & (found["safety"] >= 1)
    return found | {
        "stability": classes,
        "conflict": (is_high & (classes == 1)) + 2 * (~is_high & (classes == len(_NAMES))),
        "table": np.bincount(classes * np.int64(count + 1) + level, areas, (len(_NAMES) + 1) * (count + 1)),
        "sums": np.array([np.nan_to_num(found["failure_probability"]), found["critical_seismic"] == 0, is_cliff])
        @ areas,
    }


def _low_critical(slope: InfiniteSlope, finished: FinishedMap) -> dict[str, float]:
    """The seismic coefficients at which some shares of the map fail."""
    source, sample = finished.inputs.source, finished.inputs.sample
    assert isinstance(source, GridSource) and sample.cells is not None
    found = source.scattered(partial(slope.outputs, with_probability=False), sample.cells[sample.background[:10_000]])
    known = found["critical_seismic"][~np.isnan(found["critical_seismic"])]
    return {f"{share:.0%}": float(np.quantile(known, share)) for share in (0.05, 0.25, 0.5) if len(known)}


def _assumptions(study: Study, liquefies: bool) -> TableRows:
    assert study.stability is not None

    def words(given: Range | Layer | ByClass) -> str:
        if isinstance(given, ByClass):
            return f"by {given.by}: " + "; ".join(f"{label} {words(one)}" for label, one in given.values.items())
        return given.name if isinstance(given, Layer) else " to ".join(f"{end:g}" for end in dict.fromkeys(given))

    rows = [(key, words(given), LIMITS[key][2]) for key, given in study.stability.given.items()]
    rows += [("seismic_coefficient", "0", "g")] * (study.stability.seismic_coefficient is None)
    rows += [("water's unit weight", f"{SEA_WATER if study.is_seabed else FRESH_WATER:g}", "kN/m³")]
    rows += [("waves", "those of [waves]" if study.waves else "none", "")] * study.is_seabed
    rows += [("liquefied ground", "has no strength", "")] * liquefies
    return [{"property": key.replace("_", " "), "value": value, "units": units} for key, value, units in rows]


def _verdict(summary: StabilitySummary, marginal: float, study: Study) -> str:
    is_shaken = study.stability and study.stability.seismic_coefficient not in (None, (0, 0))
    loads = " and the earthquake" * bool(is_shaken) + " and the storm" * bool(study.waves)
    words = f"With the strengths{loads} that were given, the factor of safety is under 1 on "
    words += f"{share_text(summary['share_unstable'])} "
    words += f"of the map, and from 1 to 1.25 on {share_text(marginal)}."
    if is_shaken:
        words += f" Without the earthquake it is under 1 on {share_text(summary['share_unstable_at_rest'])}."
    if (failing := summary["share_expected_to_fail"]) is not None:
        words += f" Over their ranges, {share_text(failing)} is expected to fail."
    if summary["auc"] is not None:
        words += f" On the known landslides its AUC is {summary['auc']:.2f}."
    return words


def _report(summary: StabilitySummary, unknown: float, at_rest: float) -> None:
    """`at_rest` is the share of the map that fails without an earthquake."""
    if unknown >= 0.0005:
        message = f"{share_text(unknown)} of the map has no factor of safety, since a property is missing there."
        report(Code.FACTOR_GAPS, message, "stability")
    if at_rest > _TOO_MUCH:
        report(
            Code.TOO_WEAK_TO_STAND,
            f"{at_rest:.0%} of the map has a factor of safety under 1 without an earthquake. If that ground has stood "
            "through such conditions, the strengths are too low, the soil too deep or the water too high.",
            "stability",
        )
    if (share := summary["share_unstable_but_not_high"]) >= _WORTH_A_WARNING:
        message = f"On {share_text(share)} of the map the factor of safety is under 1, but the level is not high."
        report(Code.UNSTABLE_BUT_LOW, f"{message} Go by the worse of the two.", "stability")


STABILITY_MAPS = Product("stability", ("level",), _map_stability)
