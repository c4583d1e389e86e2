"""Finds how well any tool's map finds known landslides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import TableRows, by_class, number_label
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import collecting, report, report_unused
from slipmap.core.errors import InputError, listing
from slipmap.core.sample import Sample, weighted_quantiles
from slipmap.evaluate.figures import Figures, Validation, no_validation, quoted_auc
from slipmap.evaluate.metrics import area_ranks
from slipmap.evaluate.validation import FEWEST_LANDSLIDES, Predictions, figures, slope_alone, testable_folds
from slipmap.evaluate.verdict import headline, judgement
from slipmap.evaluate.warnings import report_on_areas
from slipmap.io.formats import files_of, format_of
from slipmap.models.classes import Classes, range_labels
from slipmap.pipeline.findings import Exhibits, Findings
from slipmap.pipeline.input_facts import describe_input
from slipmap.pipeline.read.inputs import Inputs, read_inputs
from slipmap.pipeline.read.survey import empty_ground, infer_survey
from slipmap.pipeline.resolve.tested_map import rank_class_names
from slipmap.pipeline.sample_table import sample_table
from slipmap.pipeline.saved_study import saved_study
from slipmap.pipeline.workspace import Workspace
from slipmap.results.summary import new_summary
from slipmap.study.files import load_study
from slipmap.study.schema import Study

_MOST_LEVELS = 12
_MAX_GAP_SHARE = 0.02
"""Of the landslides. Slivers between polygons hold fewer."""


@dataclass(frozen=True)
class ValidationOptions:
    """The arguments of `slipmap.validate` that are no keys of a study."""

    is_reversed: bool
    order: Sequence[str] | None
    unmapped: str | None
    is_survey_known: bool
    study_without_dem: Study | None
    """If the study has a DEM, and the map has an extent of its own."""


def validate_map(options: ValidationOptions, inputs: Inputs, workspace: Workspace) -> Findings:
    study = inputs.study
    values, labels, is_reversed = _get_ranked_values(inputs, options)
    if options.unmapped == "lowest":
        gap_value = np.nanmax(values) + 1 if is_reversed else np.nanmin(values) - 1
        values = np.where(np.isnan(values), gap_value, values)
        labels = labels | {gap_value.item(): "not mapped"}
    sample = _where_mapped(inputs.sample, ~np.isnan(values))
    counts = _counts(inputs.landslide_counts or {}, sample.landslide_count)
    _check_dem_covers_map(study, counts, options, workspace)
    _check_polygon_gaps(study, counts, options)
    if (folds := testable_folds(sample, study.validation, study.seed)) is None:
        raise InputError(
            f"{sample.landslide_count} landslides lie on the map. A figure that means anything needs at least "
            f"{FEWEST_LANDSLIDES}, spread over the surveyed ground. Add some, or narrow it with --surveyed.",
            Code.UNUSABLE_INVENTORY,
            "inventory.surveyed",
        )
    levels, names = _levels(values, sample.surveyed, is_reversed, labels)
    scores = -values if is_reversed else values
    gap_level_count = int(names[0] == "not mapped" and len(names) > 2)  # The gaps do not move the middle level.
    is_high = levels > (len(names) + gap_level_count + 1) / 2
    predictions = Predictions(scores[None], area_ranks(scores, sample.surveyed)[None], levels[None], is_high[None])
    validation = no_validation()
    validation["test"] = found = figures(predictions, sample, folds, study.seed)
    found["landslides"] = sample.landslide_count
    if by_slope := slope_alone(sample, found["high_share_of_area"]):
        validation["slope_only"] = figures(by_slope, sample, folds, study.seed)
    _report_on_test(study, found)
    report_on_areas(found, False)
    # The map itself may explain an empty region, and that would be skill. So it stays in the test.
    if (
        inputs.grid
        and not options.is_survey_known
        and (survey := infer_survey(sample, inputs.grid, sample.landslides > 0))
    ):
        advice = "If it was not searched, these figures are wrong: give --surveyed. If it was, give --surveyed all."
        report(Code.PART_NOT_SURVEYED, f"{empty_ground(survey, sample, inputs.grid)} {advice}", "inventory.surveyed")
    verdict = _verdict(validation)
    if untested_count := counts["on_no_data"]:
        source = "map or the DEM" if study.dem else "map"
        verdict += f" Another {untested_count:,} landslides lie where the {source} has no value, and are not tested."
        advice = "If the map's gaps stand for safe ground, give --unmapped lowest to count the landslides on them."
        report(Code.ROWS_LEFT_OUT, advice, "unmapped")
    summary = new_summary("validate", verdict, describe_input(inputs))
    summary["landslides"] = counts
    summary["validation"], summary["levels"] = validation, _level_rows(sample, levels, names)
    samples = sample_table(inputs, {})
    return Findings(saved_study(inputs), summary, {"levels": summary["levels"]}, samples, Exhibits(sample))


def _get_ranked_values(inputs: Inputs, options: ValidationOptions) -> tuple[Array, dict[float, str], bool]:
    """Return the map's sampled values as numbers, the names of any named ones, and whether lower ones are worse."""
    column = next(column for column in inputs.sample.columns if column.name == "map")
    values = inputs.sample.values["map"]
    if column.kind != "categorical":
        if options.order:
            report_unused("order", "the map's values are numbers without names")
        return values, {}, options.is_reversed
    layer_name = inputs.study.factors["map"].layers[0].name
    ranks, is_ascending = rank_class_names(column.labels, options.order, layer_name)
    if is_ascending and options.is_reversed:
        report(
            Code.UNUSED_SETTING, "--reversed has no effect: the names of the classes give their order.", "is_reversed"
        )
    if omitted := [label for label, rank in zip(column.labels, ranks) if np.isnan(rank)]:
        report(Code.ROWS_LEFT_OUT, f"--order omits {listing(omitted)}, which counts as not mapped.", "order")
    labels = dict(zip(np.array(ranks, np.float32).tolist(), column.labels))
    return by_class(ranks, values).astype(np.float32), labels, options.is_reversed and not is_ascending


def _check_dem_covers_map(
    study: Study, counts: dict[str, int], options: ValidationOptions, workspace: Workspace
) -> None:
    """The test runs on the DEM's cells, so a DEM that is smaller than the map would drop landslides from it."""
    lost_count = counts["on_no_data"] + counts.get("off_the_map", 0)
    if options.study_without_dem is None or study.dem is None or lost_count <= _MAX_GAP_SHARE * counts["used"]:
        return
    with collecting(), read_inputs(options.study_without_dem, workspace.runner) as inputs:
        dropped_count = inputs.sample.landslide_count - counts["used"]
    if dropped_count > _MAX_GAP_SHARE * counts["used"]:
        raise InputError(
            f"{dropped_count:,} landslides lie on the map where {study.dem.name} has no height, and would not be "
            "tested. Give a DEM that covers the map, leave out --dem, or limit the test with --mask.",
            Code.AMBIGUOUS_INPUT,
            "dem",
        )


def _check_polygon_gaps(study: Study, counts: dict[str, int], options: ValidationOptions) -> None:
    """A raster declares its gaps to be no data. Polygons may be drawn round the hazardous ground alone."""
    layer = study.factors["map"].layers[0]
    has_many = counts["on_no_data"] > _MAX_GAP_SHARE * (counts["used"] + counts["on_no_data"])
    if has_many and options.unmapped is None and format_of(layer) == "vector":
        raise InputError(
            f"{counts['on_no_data']:,} landslides lie outside the polygons of {layer.name}"
            f"{' or in a class that --order omits' * bool(options.order)}, and {counts['used']:,} "
            "within them. If the ground outside was judged safe, give --unmapped lowest"
            f"{'' if study.dem or study.mask else ', and the tested area as --mask or --dem'}. If it was not assessed, "
            "give --unmapped skip.",
            Code.AMBIGUOUS_INPUT,
            "unmapped",
        )


def _where_mapped(sample: Sample, is_mapped: Array) -> Sample:
    weights = {name: getattr(sample, name) * is_mapped for name in ("area", "surveyed", "landslides", "stable")}
    areas = None if sample.landslide_area is None else sample.landslide_area * is_mapped
    return replace(sample, **weights, landslide_area=areas)


def _levels(values: Array, ground: Array, is_reversed: bool, labels: dict[float, str]) -> tuple[Array, list[str]]:
    """A classed map keeps its classes; any other is cut into fifths of the area."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) == 1:
        raise InputError(
            f"The map is {distinct[0]:g} everywhere, so it ranks nothing. For polygons, give their field of levels: "
            "FILE#FIELD. If the map's gaps stand for safe ground, give --unmapped lowest.",
            Code.IMPLAUSIBLE_VALUES,
        )
    breaks = tuple(distinct[:-1].tolist())
    names = tuple(labels.get(value) or number_label(value) for value in distinct.tolist())
    if len(distinct) > _MOST_LEVELS:
        breaks = tuple(
            np.unique(np.minimum(weighted_quantiles(values, ground, [0.2, 0.4, 0.6, 0.8]), distinct[-2])).tolist()
        )
        names = range_labels(breaks, "")
    levels = Classes("map", names, breaks)(values)
    return np.nan_to_num(len(names) + 1 - levels if is_reversed else levels).astype(np.uint8), list(
        names[:: -1 if is_reversed else 1]
    )


def _level_rows(sample: Sample, levels: Array, names: list[str]) -> TableRows:
    area, slid = (np.bincount(levels, weights, len(names) + 1)[1:] for weights in (sample.surveyed, sample.landslides))
    return [
        {
            "level": at + 1,
            "name": name,
            "surveyed_km2": area[at],
            "share_of_area": area[at] / area.sum(),
            "landslides": slid[at],
            "share_of_landslides": slid[at] / slid.sum(),
            "density": slid[at] / area[at],
        }
        for at, name in enumerate(names)
        if area[at]
    ]


def _verdict(validation: Validation) -> str:
    test, by_slope = validation["test"], validation["slope_only"]["auc"]
    low, high = test["auc_interval"]
    words = f"AUC {test['auc']:.3f} (95% interval {low:.2f} to {high:.2f}) on {test['landslides']:,} landslides"
    if by_slope is not None:
        words += f"; {test['auc_sloping']:.3f} on sloping ground, and {by_slope:.3f} for slope alone"
    if low <= 0.5:
        return f"The map has no shown skill. {words}."
    auc, quoted = quoted_auc(test, key := headline(test))[0], validation["slope_only"].get(key)
    return (
        f"The map {judgement(auc, quoted)}. {words}. "
        f"The levels above the middle cover {test['high_share_of_area']:.0%} of the surveyed area and hold "
        f"{test['sensitivity']:.0%} of the landslides (accuracy {test['accuracy']:.2f}, kappa {test['kappa']:.2f})."
    )


def _counts(counts: dict[str, int], used: int) -> dict[str, int]:
    """With a DEM, some landslides may lie on it but off the map."""
    return counts | {"used": used, "on_no_data": counts["on_no_data"] + counts["used"] - used}


def _was_fitted_to_these(study: Study) -> bool:
    """Whether the map lies in a slipmap result whose model learnt from the same inventory."""
    for path in files_of(study.factors["map"].layers[0]):
        if path.with_name("study.toml").exists() and path.with_name("model.npz").exists():
            inventories = (each.inventory for each in (load_study(path.with_name("study.toml")), study))
            used, given = ({layer.source for layer in each.sources} if each else set() for each in inventories)
            return bool(used & given)
    return False


def _report_on_test(study: Study, found: Figures) -> None:
    report(
        Code.FLATTERED_FIGURE,
        "The map was made with these very landslides, so this is its fit. Its summary has the held-out figure."
        if _was_fitted_to_these(study)
        else "These figures flatter the map if it was made with the same landslides. Test on ones that it has "
        "not seen.",
    )
    if found["auc_interval"][1] < 0.5:
        report(
            Code.MAP_SEEMS_REVERSED,
            "Landslides favour the map's low values. If its lowest class is the most susceptible, add --reversed.",
            "is_reversed",
        )
    if study.dem is None:
        report(
            Code.FLATTERED_FIGURE,
            "Flat ground flatters any map. Give --dem for the figure without it, and for slope alone.",
            "dem",
        )
