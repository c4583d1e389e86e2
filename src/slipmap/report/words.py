"""The page's prose."""

from slipmap.evaluate.figures import Validation
from slipmap.models.level_rules import FEWEST_FOR_SHARES
from slipmap.models.methods import contenders, method_of
from slipmap.report.data import ReportData
from slipmap.report.templating import number
from slipmap.results.result import Result

# Downwards from the high levels, and upwards. The breaks go the same way, so ground keeps its advice with any count.
_BELOW_HIGH = (
    "Have a geologist inspect the site. Cuts, fills and drainage can tip it.",
    "Usual checks, unless steeper ground lies above or below.",
    "Least prone, which does not mean safe: debris can arrive from elsewhere.",
)
_MODERATE_SEABED = "Survey and sample the bed. Loading, dredging, scour or an earthquake can tip it."
_HIGH = (
    "Investigate the site before siting anything, and design for slope stability.",
    "Avoid if you can. Build only after a site investigation, and expect to stabilise.",
)


_ABOUT = {
    "level": "Where landslides are likely to start.",
    "reach": "Where landslides start or pass. Judge a road or a house by this layer.",
    "reach_score": "How often landslides start at a place or pass it. Higher is worse.",
    "uncertainty": "How far the score may be from one that many more landslides would give: at 0.4 by a factor of 1.5, "
    "at 0.7 by a factor of 2, and at 1.4 by a factor of 4. It leaves out faults in the layers and the model.",
    "caution": "Reasons to doubt the level of a place.",
    "cluster": "Cells of one colour have similar factors. Colours have no order.",
    "safety": "Under 1, the stress on the slip surface exceeds its strength.",
    "shade": "The ground, lit from the north-west, to help you find your way.",
}


def about_layer(key: str, data: ReportData) -> str:
    """What the viewer says under a layer's legend."""
    summary = data.result.summary
    if key == "level" and summary["command"] == "compare":
        return f"The levels of '{summary['comparison'][0]['method']}'. For a map to use, run slipmap map."
    if key == "score" and summary["landslides_per_km2"]:
        return "The density of landslides, as a multiple of the surveyed ground's average."
    return "Higher is more susceptible." if key == "score" else _ABOUT.get(key, "")


def planning_lines(result: Result) -> list[str]:
    """Advice for each level from the lowest, but only where the levels have their usual meaning on every map."""
    levels, settings = result.model and result.model.levels, result.study.model
    if not levels or levels.is_relative or settings.level_breaks or levels.count > 5:
        return []
    if levels.rule == "landslides" and result.model and result.model.landslides < FEWEST_FOR_SHARES:
        return []
    below = (_MODERATE_SEABED, *_BELOW_HIGH[1:]) if result.study.is_seabed else _BELOW_HIGH
    return [*below[: (levels.count + 1) // 2][::-1], *_HIGH[: levels.count // 2]]


def methods_paragraph(data: ReportData) -> str:
    summary, given = data.result.summary, data.result.summary["input"]
    extent = (
        f"{given['rows_mapped']:,} sites"
        if given["kind"] == "table"
        else f"{given['cells_mapped']:,} cells of {number(given['cell_size_m'])} m ({given['crs']})"
    )
    names = [column.name for column in data.exhibits.sample.mapped_columns]
    sentences = [
        f"Landslide susceptibility was assessed with slipmap {summary['slipmap']} on {extent}, from {_and(names)}."
    ]
    if summary["command"] == "compare":
        sentences.append(
            f"The methods compared, on the same sample, were {_and([row['method'] for row in summary['comparison']])}."
        )
    elif summary["command"] == "predict":
        sentences.append(
            f"A model fitted earlier ({summary['method']}) was applied unchanged, with its own level breaks."
        )
    else:
        sentences += _model_sentences(data)
    return " ".join([*sentences, *_validation_sentences(summary["validation"]), _reach_sentences(data)])


def _reach_sentences(data: ReportData) -> str:
    if (reach := data.result.summary["reach"]) is None:
        return "Runout was not modelled."
    return (
        "Runout was screened with an energy line from every cell, weighted by its score, along paths that spread to "
        f"all lower neighbours. {reach['basis']} {reach['verdict']}"
    )


def _model_sentences(data: ReportData) -> list[str]:
    summary, sample, settings = data.result.summary, data.exhibits.sample, data.result.study.model
    drawn = f"a random sample of {len(sample.background):,} (seed {summary['seed']})"
    method = method_of(
        settings.model_copy(update={"method": summary["method"]}) if contenders(settings) else settings, sample
    )
    if summary["clusters"]:
        clustered = min(len(sample.background), settings.cluster_sample_size)
        sentences = [
            f"Up to {clustered:,} of {drawn} were grouped into {summary['clusters']} clusters by "
            f"{method.description}, and all others took the cluster of their nearest prototype."
        ]
    elif sample.landslide_count:
        sentences = [f"The model, fitted on {drawn}, was {method.description}."]
    else:
        sentences = [f"The factors were standardised on {drawn}."]
    if method.scores:
        sentences.append(f"Scores are {method.scores}.")
    elif sample.landslide_count:
        shrunk = "raw" if summary["clusters"] and settings.density == "raw" else "shrunk"
        sentences.append(
            f"Scores are the {shrunk} density of the known landslides ({sample.landslide_count:,}) relative to the "
            "surveyed average."
        )
    elif summary["levels"]:
        sentences.append(
            "No landslides were used: scores rest on the assumed effects of the factors, and order this area."
        )
    if biases := [column.name for column in sample.columns if column.role == "bias"]:
        handling = "left out" if method.scores else "fitted and held constant"
        sentences.append(f"The effect of {_and(biases)} was taken for a bias of the inventory, and {handling}.")
    if sample.is_traced:
        sentences.append(
            "Starts were learnt from the slopes that can reach the given toes, so their AUC is no independent test."
        )
    elif sample.toes is not None:
        crowns = f"the crowns of the {sample.crown_count:,} longest landslides, and the whole of any others"
        sentences.append(f"Starts were learnt from {crowns if sample.crown_count else 'whole outlines'}.")
    if sample.learns_by_area:
        sentences.append("Each landslide was weighted by its area.")
    if data.is_survey_inferred:
        sentences.append("Wide regions without any landslide were taken as not surveyed, and not learnt from.")
    if (rule := summary["level_rule"]) and rule["by"] == "pam":
        sentences.append(f"Scores were grouped into {len(summary['levels'])} levels by partitioning around medoids.")
    if rule and (levels := data.result.model and data.result.model.levels):
        cuts = "" if levels.is_relative and not levels.shares else f" From the lowest: {'; '.join(levels.meanings)}."
        sentences.append(rule["text"] + cuts)
    return sentences


def _validation_sentences(validation: Validation) -> list[str]:
    if (held_out := validation["held_out"])["auc"] is None:
        return ["The result has not been validated against landslides."]
    low, high = held_out["auc_interval"]
    scheme = (
        f"{validation['blocks']} spatial blocks"
        if validation["scheme"] == "spatial blocks"
        else "stratified random folds"
    )
    subject = f" of the best method ({validation['method']})" if "method" in validation else ""
    words = (
        f"In {validation['folds']}-fold cross-validation on {scheme}, repeated {validation['repeats']} times, "
        "the area under the ROC "
        f"curve{subject} was {held_out['auc']:.2f} (95% interval {low:.2f} to {high:.2f})"
    )
    if validation["headline"] == "auc_sloping":
        words += f", or {held_out['auc_sloping']:.2f} without flat ground"
    if (by_slope := validation["slope_only"])["auc"] is None:
        return [f"{words}."]
    words += f"; slope alone gave {by_slope['auc']:.2f}"
    if validation["headline"] == "auc_sloping" and by_slope.get("auc_sloping") is not None:
        words += f", or {by_slope['auc_sloping']:.2f} without flat ground"
    return [f"{words}."]


def _and(names: list[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)
