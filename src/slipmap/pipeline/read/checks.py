"""Checks that the factors and the landslides make sense, as far as the sample shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import SLOPES, Column, midpoints
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, Problems, giving, listing
from slipmap.core.sample import Sample
from slipmap.evaluate.leaks import leak_in
from slipmap.evaluate.metrics import area_ranks
from slipmap.factors.base import InterpolationQuality
from slipmap.io.inventory.doubts import TwoKinds
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.read.sampling import CellCounts
from slipmap.pipeline.read.source import Source
from slipmap.study.factors import Factor

_MOST_SLID, _STEEPEST_MEDIAN = 0.7, 62
_LITTLE_SKILL, _MUCH_GROUND, _COARSE_METRES = 0.85, 0.2, 200


def count_landslides(source: Source, cell_counts: CellCounts, sample: Sample) -> dict[str, int] | None:
    """How many landslides were read and used, and why the others were lost."""
    evidence = source.evidence
    if evidence.landslides is None:
        return None
    name, counts = evidence.landslides.name, dict(evidence.landslides.counts)
    read = counts.pop("read")
    counts["on no data"] = read - sum(counts.values()) - cell_counts.landslides_mapped
    counts["outside the surveyed area"] = cell_counts.landslides_mapped - sample.landslide_count
    losses = ", ".join(f"{count:,} {cause}" for cause, count in counts.items() if count)
    if sample.landslide_count == 0 or not sample.surveyed.any():
        raise InputError(
            f"None of the {read:,} landslides in {name} lies on ground that is both mapped and surveyed ({losses}). "
            "Check its CRS, the mask and the surveyed area.",
            Code.UNUSABLE_INVENTORY,
            "inventory.surveyed",
        )
    if evidence.landslides.cells_covered > _MOST_SLID * cell_counts.mapped:
        raise InputError(
            f"The landslides in {name} cover {min(evidence.landslides.cells_covered / cell_counts.mapped, 1):.0%} of "
            "the map, "
            "which leaves no ground to compare them with. If it is the study area, pass it as --mask or --surveyed; "
            f"if it is a raster, give its background as {giving(name, 'nodata', 'VALUE')}.",
            Code.UNUSABLE_INVENTORY,
        )
    if losses:
        are_most_lost = (
            sum(counts.get(one, 0) for one in ("off the map", "on no data", "without a position")) > read * 2 / 3
        )
        report(
            Code.LANDSLIDES_LOST if are_most_lost else Code.ROWS_LEFT_OUT,
            f"{name}: {sample.landslide_count:,} of {read:,} landslides were used ({losses})."
            + " If they were all meant to lie on the map, check the CRS and the extent." * are_most_lost,
        )
    if evidence.test is not None and (sample.test is None or not sample.test.any()):
        raise InputError(
            f"No landslide of {evidence.test.name} is left to test on: all are off the surveyed ground, or "
            "among those that are learnt from. Give other landslides.",
            Code.UNUSABLE_INVENTORY,
            "inventory.test",
        )
    if evidence.stable is not None and not sample.stable.any():
        raise InputError(
            f"None of the stable samples in {evidence.stable.name} lies on mapped ground. Check its CRS.",
            Code.OFF_THE_MAP,
            "inventory.stable",
        )
    return {"read": read, "used": sample.landslide_count} | {cause.replace(" ", "_"): n for cause, n in counts.items()}


def screen_factors(sample: Sample, factors: dict[str, Factor], problems: Problems) -> Sample:
    """The sample, without the factors that are at fault."""
    sound = []
    for column in sample.columns:
        with problems.noting():
            values = midpoints(sample.values[column.name])[sample.background]
            known = values[~np.isnan(values)]
            layers = factors[column.name].layers
            name = f"'{column.name}'" + (f" ({layers[0].name})" if layers else "")
            if len(known) == 0:
                raise InputError(
                    f"{name} has no values in the mapped area. Check its extent, or leave it out.",
                    Code.EMPTY_INPUT,
                    "without",
                )
            if (missing := 1 - len(known) / len(values)) >= 0.01 and factors[column.name].role != "none":
                report(
                    Code.FACTOR_GAPS,
                    f"'{column.name}' is missing on {missing:.0%} of the map, which is scored without it.",
                )
            _check_direction(name, column, known, factors[column.name].kind is not None)
            _check_no_leak(name, column, sample, factors[column.name])
            sound.append(column)
    return replace(sample, columns=tuple(sound))


def _check_no_leak(name: str, column: Column, sample: Sample, factor: Factor) -> None:
    """A reference is not learnt from, and may be as good as it likes."""
    if factor.role == "reference" or not (sample.landslide_count and sample.surveyed.any()):
        return
    values = midpoints(sample.values[column.name])
    evidence = _describe_leaking_gaps(sample, ~np.isnan(values))
    if not evidence and (factor.origin or sample.has_absences):
        leak = leak_in(column, values, sample.landslides, sample.surveyed, sample.slid_share)
        evidence = leak.evidence if leak else None
    if evidence and factor.trust:
        message = f"{name} {evidence}, and is used by 'trust'. If it records the landslides, the figures are too high."
        report(Code.FLATTERED_FIGURE, message, f"factors.{column.name}.trust")
    elif evidence:
        raise InputError(
            f"{name} {evidence}. If it records the landslides, it gives the answer away and no test could be fair: "
            f"give --without {column.name}. If it was known before they happened, give --trust {column.name}.",
            Code.TARGET_LEAK,
            f"factors.{column.name}.trust",
        )


def check_one_kind(doubts: Sequence[TwoKinds], sample: Sample) -> None:
    """Landslides are steeper than the ground at large. Rows that are not, beside others that are, may be stable."""
    if not doubts or sample.cells is None or not sample.surveyed.any():
        return
    ranks = None if sample.slope is None else area_ranks(sample.slope, sample.surveyed)
    for one in doubts:
        if ranks is None:
            if one.is_even:
                raise one.error(", in about as many rows each")
            continue
        kinds = [ranks[(sample.landslides > 0) & np.isin(sample.cells, cells)] for cells in one.cells]
        if min(map(len, kinds)) < 15:
            continue
        gentler, steeper = sorted(kind.mean() for kind in kinds)
        chance = np.sqrt(sum(1 / len(kind) for kind in kinds) / 12)  # The standard error of two mean ranks.
        if gentler < 0.56 and steeper - gentler > (2.5 if one.is_even else 3.5) * chance:
            value = one.values[int(kinds[1].mean() < kinds[0].mean())]
            raise one.error(f", and the rows with {value} are no steeper than the ground at large")


def _describe_leaking_gaps(sample: Sample, is_known: Array) -> str | None:
    """A value that is recorded only for landslides, such as their volume, would find them all and mean nothing."""
    at_slides, elsewhere = (np.average(is_known, weights=weights) for weights in (sample.landslides, sample.surveyed))
    is_leak = abs(at_slides - elsewhere) > 0.9 or (sample.has_absences and elsewhere == 0)
    if is_leak and sample.landslide_count >= 5:
        return f"is known at {at_slides:.0%} of the landslides and {elsewhere:.0%} of other places"
    return None


def _check_direction(name: str, column: Column, values: Array, is_declared: bool) -> None:
    is_compass = values.min() >= -1 and 17 < values.max() <= 360.5
    if column.kind == "circular" and not is_compass:
        raise InputError(
            f"{name} is read as a direction, in degrees from 0 to 360 with -1 for flat ground, but it runs "
            f"from {values.min():g} to {values.max():g}. Convert it, or declare its kind: categorical for classes.",
            Code.IMPLAUSIBLE_VALUES,
            f"factors.{column.name}.kind",
        )
    fills_the_circle = is_compass and values.max() > 358 and min(np.mean(values < 10), np.mean(values > 350)) > 0.005
    if column.kind == "numeric" and fills_the_circle and not (is_declared or column.quantity):
        raise InputError(
            f"{name} runs from 0 to 360, as a direction does, in which 359 and 1 are neighbours. If it is one, call it "
            f"aspect or give --kind {column.name}=circular; if not, give --kind {column.name}=numeric.",
            Code.AMBIGUOUS_INPUT,
            f"factors.{column.name}.kind",
        )


def check_steepness(name: str | None, sample: Sample) -> None:
    """`name` is the DEM's, if there is one."""
    slope = sample.degrees(*SLOPES)
    if slope is not None and (typical := np.nanmedian(slope[sample.background])) > _STEEPEST_MEDIAN:
        remedy = f"Check that it holds heights. Give its unit or CRS: --units {name}=ft, --crs {name}=EPSG:..."
        raise InputError(
            f"Half of {name or 'the ground'} is steeper than {typical:.0f} degrees, which no terrain is. "
            + (remedy if name else "If the slope is a percentage, give --units NAME=%."),
            Code.IMPLAUSIBLE_VALUES,
            "units",
        )


def check_interpolations(source: GridSource, cells: Array) -> list[InterpolationQuality]:
    """How well each interpolation does, judged at some mapped cells of the flattened grid."""
    rows, cols = np.divmod(cells[:5000], source.shape[1])
    places = source.grid.ground_points(*source.grid.to_map(rows + 0.5, cols + 0.5))
    found = [one.quality(places) for one in source.interpolations]
    for one in found:
        if "error" in one and one["error"] > _LITTLE_SKILL * one["blind_error"] > 0:
            report(
                Code.POOR_INTERPOLATION,
                f"'{one['factor']}' is poorly known between its {one['points']:,} points: leaving each out gives an "
                f"error of {one['error']:.3g} ({one['measure']}), against {one['blind_error']:.3g} for one value "
                "everywhere.",
            )
    for share, metres in dict.fromkeys((one["share_far"], one["far_m"]) for one in found):
        if share > _MUCH_GROUND:
            names = listing(one["factor"] for one in found if (one["share_far"], one["far_m"]) == (share, metres))
            report(
                Code.POOR_INTERPOLATION,
                f"{share:.0%} of the map is over {metres:,.0f} m from any point of {names}: guesswork there.",
                "mask",
            )
    return found


def check_resolution(source: GridSource, sample: Sample) -> None:
    if (size := source.grid.cell_size) > _COARSE_METRES:
        report(
            Code.COARSE_CELLS,
            f"The cells are {size:,.0f} m across, larger than most landslides, and smooth away short, steep slopes. "
            "The map can screen a region, but cannot clear a site or a route.",
        )
    heights, slope = sample.measurements("depth", "elevation"), sample.slope
    if source.dem and heights is not None and slope is not None and np.all(np.nan_to_num(heights) % 1 == 0):
        rise = np.tan(np.radians(np.nanpercentile(slope, 25))) * size
        if rise < 1:
            report(
                Code.STEPPED_HEIGHTS,
                "Heights come in whole metres, and much ground rises less than that in a cell. Slope there shows the "
                "steps between those values, as bands along the contours, more than the true gradient.",
            )
