"""The warnings and notes that a map's figures lead to."""

from collections.abc import Mapping

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import SLOPES, TableRows
from slipmap.core.diagnostics import report
from slipmap.core.errors import listing
from slipmap.core.sample import FLAT_GROUND_DEGREES, Sample
from slipmap.evaluate.figures import Figures, Validation, quoted_auc
from slipmap.evaluate.leaks import scar_classes
from slipmap.evaluate.verdict import gain_by_area
from slipmap.models.level_rules import FEWEST_FOR_SHARES
from slipmap.models.levels import Levels
from slipmap.models.prior import variation

_GENTLE_SEABED = 2.0
_WAVE_BASE = 30.0
_NEARLY_ALL = 0.8


def report_on_areas(found: Figures, may_learn_by_area: bool) -> None:
    if gain := gain_by_area(found):
        report(
            Code.MISSES_LARGE_LANDSLIDES if gain < 0 else Code.FINDS_LARGE_LANDSLIDES,
            f"The map finds large landslides {'less well' if gain < 0 else 'better'} than small ones. The high levels "
            f"hold {found['sensitivity']:.0%} of the landslides and {found['sensitivity_by_area']:.0%} of their "
            f"area, and the AUC is {found['auc']:.2f} by count and {found['auc_by_area']:.2f} by area."
            + " If the large ones matter most, give --learn-by area."
            * (gain < 0 and may_learn_by_area),
            "inventory.learn_by",
        )


def _report_on_test(test: Figures) -> None:
    if test["auc"] is None:
        message = f"The {test['landslides']} test landslides are too few, or too close together, to give a figure."
        return report(Code.NO_FAIR_TEST, message)
    if test["auc_interval"][0] <= 0.5:
        report(
            Code.NO_SKILL,
            f"On the landslides kept for the test, the map shows no skill: the interval of its AUC, "
            f"{test['auc_interval'][0]:.2f} to {test['auc_interval'][1]:.2f}, does not lie above 0.5.",
        )
    if test["covers_other_ground"]:
        report(
            Code.HARDER_TEST,
            f"The landslides kept for the test lie on other ground than those learnt from (their spreads overlap by "
            f"{test['overlap']:.0%}). If different parts were searched for each, the test measures that too.",
        )


def report_if_untested(validation: Validation, sample: Sample) -> None:
    if sample.landslide_count and validation["held_out"]["auc"] is None:
        report(Code.NO_FAIR_TEST, "The landslides are too few, or too close together, for any to be held out.")


def report_on_validation(validation: Validation, sample: Sample) -> None:
    held_out, key = validation["held_out"], validation["headline"]
    if "test" in validation:
        _report_on_test(validation["test"])
    if held_out["auc"] is None:
        return
    auc, by_slope = quoted_auc(held_out, key)[0], validation["slope_only"].get(key)
    if sample.is_traced:
        message = "The figures for starts are on cells that were traced up from toes. Do not quote them as a test."
        report(Code.FLATTERED_FIGURE, message, "inventory.learn_from")
    elif not validation["has_skill"]:
        report(
            Code.NO_SKILL,
            "The map has no shown skill on held-out landslides. More landslides or other factors may help.",
        )
    elif by_slope is not None and by_slope > auc + 0.01:
        report(
            Code.SLOPE_IS_BETTER,
            f"Slope alone (AUC {by_slope:.2f}) predicts held-out landslides better than this map ({auc:.2f}).",
        )
    report_on_areas(held_out, not sample.learns_by_area)
    steep_alone = validation["slope_only"]["auc"]
    if steep_alone is not None and validation["negatives"] == "stable samples" and not 0.35 < steep_alone < 0.97:
        report(
            Code.FLATTERED_FIGURE,
            f"Slope alone has an AUC of {steep_alone:.2f}, which real ground seldom gives. Check that the labels are "
            "not reversed, that both kinds of row give slope in one unit, and that stable samples are not all flat.",
            "inventory.label",
        )
    if key == "auc_sloping":
        report(
            Code.FLATTERED_FIGURE,
            f"Flat ground flatters the held-out AUC of {held_out['auc']:.2f}. Quote the one for sloping ground, "
            f"{auc:.2f}.",
        )
    if validation["scheme"] == "stratified folds":
        report(
            Code.FLATTERED_FIGURE,
            "The table has no coordinates, so folds are stratified and not spatial. Neighbouring samples can then "
            "fall on both sides of a test, which flatters the map.",
            "table.x",
        )


def report_on_factors(validation: Validation, importance: TableRows, sample: Sample) -> None:
    if biases := [column.name for column in sample.columns if column.role == "bias" and sample.landslide_count]:
        report(
            Code.HARDER_TEST,
            f"{listing(biases)}: held constant in the map, as a bias of the inventory. The held-out landslides "
            "share that bias, so the test is harder on this map than on one that copies it.",
        )
    if validation["has_skill"] and len(importance) > 1:
        whole = quoted_auc(validation["held_out"], "auc")[0]
        exempt = [column.name for column in sample.columns if column.quantity in (*SLOPES, "relief")]
        best = max(importance, key=lambda entry: entry["auc_alone"])
        if best["factor"] not in exempt and best["auc_alone"] > max(0.7, 0.5 + _NEARLY_ALL * (whole - 0.5)):
            report(
                Code.DOMINANT_FACTOR,
                f"'{best['factor']}' alone gives a held-out AUC of {best['auc_alone']:.2f}, against the whole map's "
                f"{whole:.2f}. If it shows where people looked, or the scars themselves, rather than why slopes fail, "
                f'set role = "bias" for it (--bias).',
                f"factors.{best['factor']}.role",
            )


def report_on_scars(sample: Sample, auc: float | None, aucs_without: Mapping[str, float | None]) -> None:
    for one in scar_classes(sample):
        without = aucs_without.get(one.factor)
        report(
            Code.SCARS_AS_CLASS,
            f"The class '{one.label}' of '{one.factor}' holds {one.share_of_landslides:.0%} of the landslides on "
            f"{one.share_of_ground:.2%} of the ground, so it may be the scars themselves. "
            + (f"Without that factor the held-out AUC is {without:.2f}, not {auc:.2f}. " if auc and without else "")
            + f"If so, give the class that was there before, or --without {one.factor}.",
            "without",
        )


def report_on_prior(sample: Sample, expected: list[str], levels: Levels | None) -> None:
    """What to know of a map that rests on assumptions. `expected` names the factors whose effects were assumed."""
    if levels and levels.scale:
        _report_on_fixed_scale(sample, levels)
    if sample.landslide_count or not expected or levels is None:
        return
    for column in sample.mapped_columns:
        if column.name in expected and (share := variation(column, sample)) < 0.5:
            report(
                Code.WEAK_FACTOR,
                f"'{column.name}' varies little for its size, so its effect counts only {share:.0%} of the usual. If "
                f"such small changes matter, give their range: --effect-range {column.name}=LOW,HIGH.",
                f"factors.{column.name}.effect_range",
            )
    if idle := [column.name for column in sample.columns if column.name not in expected]:
        report(
            Code.WEAK_FACTOR,
            f"With no landslides and no expected effect, {listing(idle)} did not rank the ground. "
            "Give effects with --increases and --decreases, or scores for classes.",
            "effect",
        )
    slope = sample.degrees(*SLOPES)
    if (
        levels.scale is None
        and slope is not None
        and (steepest := np.nanmax(slope)) < (_GENTLE_SEABED if sample.is_seabed else FLAT_GROUND_DEGREES)
    ):
        report(
            Code.SLIGHT_SLOPES,
            f"All slopes are slight: the steepest sampled is {steepest:.2g} degrees. Levels are relative to this area, "
            "so even the highest says only that this ground differs from the rest, not that it can slide.",
        )


def _report_on_fixed_scale(sample: Sample, levels: Levels) -> None:
    if levels.relative_to:
        report(
            Code.RELATIVE_LEVELS,
            f"{listing(levels.relative_to)}: judged against this area's average, so the levels are relative and carry "
            "no advice. For fixed ones, give the values between which each effect grows: --effect-range NAME=LOW,HIGH.",
            "effect_range",
        )
    depth = sample.measurements("depth")
    shallow = 0 if depth is None else sample.area @ (depth < _WAVE_BASE) / sample.area.sum()
    if levels.scale and levels.scale.is_seabed and not levels.scale.liquefaction and shallow >= 0.05:
        report(
            Code.WAVES_LEFT_OUT,
            f"{shallow:.0%} of the map is under {_WAVE_BASE:g} m deep, where storm waves can make even a level bed of "
            "sand or silt fail. The levels leave that out. Give [waves] in a study file.",
            "waves",
        )
    if 0 < sample.landslide_count < FEWEST_FOR_SHARES:
        report(
            Code.FEW_LANDSLIDES,
            f"With fewer than {FEWEST_FOR_SHARES} landslides, they shape the score but not the levels, which stay "
            "on the fixed scale. For levels by them all the same, give --levels-by landslides.",
            "model.levels_by",
        )
    lower = ~levels.is_high(levels.of(np.ones(len(sample), np.float32), sample.values))
    if sample.landslide_count and (missed := lower @ sample.landslides / sample.landslides.sum()) > 0.5:
        report(
            Code.WEAK_GROUND,
            f"{missed:.0%} of the known landslides lie below the high levels, so the fixed scale may be too mild "
            "for this ground. Give --weak-ground, or --levels-by landslides.",
            "model.weak_ground",
        )


def report_on_levels(levels: TableRows, is_single: bool) -> None:
    largest = max(levels, key=lambda row: row["share_of_area"], default=None)
    slivers = sum(row["share_of_area"] < 0.02 for row in levels)
    if largest is None or not is_single or (largest["share_of_area"] < 0.85 and slivers < len(levels) / 2):
        return
    report(
        Code.LOPSIDED_LEVELS,
        f"The clustering split off a few odd patches and left {largest['share_of_area']:.0%} of the area as "
        f"'{largest['name']}', so the levels say little. Try --method best or kmeans, more clusters, or other classes.",
        "model.method",
    )
