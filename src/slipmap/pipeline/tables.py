"""The tables of a map: its levels and its clusters."""

from typing import Any

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import TableRows
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.sample import MappingUnit, Sample
from slipmap.evaluate.signatures import reasons, signatures
from slipmap.evaluate.validation import Predictions
from slipmap.models.caution import CAUTIONS
from slipmap.models.clustering.scorer import ClusterScorer
from slipmap.models.learner import Learner
from slipmap.models.levels import share_text
from slipmap.models.model import Model
from slipmap.pipeline.tiles.stage import Areas
from slipmap.results.summary import LevelRule

_MANY_LANDSLIDES = 10


def map_tables(
    model: Model,
    sample: Sample,
    fitted: dict[str, Array],
    areas: Areas,
    held_out: Predictions | None = None,
    learner: Learner | None = None,
) -> dict[str, TableRows]:
    """levels.csv and clusters.csv. `fitted` has the model's outputs for the sample."""
    tables = {}
    if "level" in fitted:
        tables["levels"] = _level_rows(model, sample, fitted["level"], areas["level"][:, 1:], held_out)
        for row in tables["levels"]:
            row["meaning"] = _meaning(model, row, learner is None)
    if "cluster" in fitted:
        tables["clusters"] = _cluster_rows(model, sample, fitted["cluster"], areas["cluster"][:, 1:], learner)
    for row in tables["levels"] if "levels" in tables and "clusters" in tables else ():
        row["clusters"] = sum(one["level"] == row["level"] for one in tables["clusters"])
        row["share_of_clusters"] = row["clusters"] / len(tables["clusters"])
    return tables


def _meaning(model: Model, row: dict[str, Any], is_prediction: bool) -> str:
    """What a legend says of a level: its rule, and what it held of the landslides that the model had not seen."""
    assert model.levels is not None
    words, rule = model.levels.meanings[row["level"] - 1], model.levels.rule
    if is_prediction:
        return words + " where the model was fitted" * bool(model.levels.shares or model.levels.is_relative)
    unseen = row.get(f"share_of_{'landslide_area' if model.levels.is_by_area else 'landslides'}_held_out")
    if rule == "landslides":
        return f"{words}, " + ("untested" if unseen is None else f"{share_text(unseen)} of unseen")
    return words if unseen is None else f"{words}; {share_text(unseen)} of unseen landslides"


def level_rule(model: Model, is_prediction: bool) -> LevelRule | None:
    if (levels := model.levels) is None:
        return None
    text = levels.basis.replace("this area", "the model's own area") if is_prediction else levels.basis
    if is_prediction and levels.rule == "landslides":
        text = "Levels keep the model's breaks, which go by the share of landslides expected where it was fitted."
    return LevelRule(by=levels.rule, is_relative=levels.is_relative, text=text)


def caution_shares(areas: Areas) -> dict[str, float]:
    return dict(zip(CAUTIONS, areas["caution"][0] / areas["caution"][0].sum()))


def report_on_cautions(areas: Areas) -> None:
    if (unlike := areas["caution"][0, 2:].sum() / areas["caution"][0].sum()) >= 0.01:
        message = f"{unlike:.0%} of the map is unlike any ground that the model learnt from."
        report(Code.UNLIKE_TRAINING, f"{message} The caution output shows where.")


def _level_rows(model: Model, sample: Sample, levels: Array, areas: Array, held_out: Predictions | None) -> TableRows:
    """`levels` has each sampled row's level, and `areas` each level's mapped and surveyed area."""
    assert model.levels is not None
    count = model.levels.count
    columns: dict[str, Any] = {
        "level": range(1, count + 1),
        "name": model.levels.names,
        "equivalent_slope_from" if model.levels.scale else "score_from": (0.0, *model.levels.breaks),
        **_amounts(sample, levels, areas),
    }
    if model.levels.rule == "landslides" and sample.landslide_count:
        columns["share_expected"] = model.levels.shares
    if held_out:
        landslides = np.mean([_totals(repeat, sample.landslides, count) for repeat in held_out.levels], axis=0)
        ground = np.mean([_totals(repeat, sample.exposure, count) for repeat in held_out.levels], axis=0)
        columns["share_of_landslides_held_out"] = landslides / sample.landslides.sum()
        columns["density_held_out"] = _ratio(landslides, ground)
        if (sizes := sample.landslide_area) is not None:
            held = np.mean([_totals(repeat, sizes, count) for repeat in held_out.levels], axis=0)
            columns["share_of_landslide_area_held_out"] = held / sizes.sum()
    for name, values in (("slope", sample.slope), ("depth", sample.measurements("depth"))):
        if values is not None:
            inside = [values[(levels == level) & (sample.area > 0)] for level in columns["level"]]
            ranges = [np.nanpercentile(one, [5, 95]) if np.isfinite(one).any() else [np.nan] * 2 for one in inside]
            columns[f"{name}_from"], columns[f"{name}_to"] = zip(*ranges)
    return _rows(columns)


def _cluster_rows(model: Model, sample: Sample, clusters: Array, areas: Array, learner: Learner | None) -> TableRows:
    """`clusters` has each sampled row's cluster, from 1."""
    count = areas.shape[1]
    columns: dict[str, Any] = {"cluster": range(1, count + 1), **_amounts(sample, clusters, areas)}
    if isinstance(model.scorer, ClusterScorer) and model.levels:
        columns["score"] = model.scorer.of_clusters(np.arange(count))["score"]
        columns["level"] = model.levels.of(columns["score"])
    described = signatures(sample, clusters.astype(np.int64) - 1, count)
    if learner and model.levels and not sample.landslide_count:
        found = (
            reasons(sample, learner.prior, clusters.astype(np.int64) - 1, described) if learner.prior else [""] * count
        )
        by_hand = learner.settings.cluster_levels or {}
        columns["reason"] = ["level given by hand" if at in by_hand else one for at, one in enumerate(found, 1)]
    elif learner and model.levels:
        columns["reason"] = [
            "its own landslides"
            if one >= _MANY_LANDSLIDES
            else "its few landslides and its factors"
            if one
            else "its factors"
            for one in columns["landslides"]
        ]
    return [
        row | {f"factor_{name}" if name in row else name: value for name, value in signature.items()}
        for row, signature in zip(_rows(columns), described)
    ]


def _amounts(sample: Sample, groups: Array, areas: Array) -> dict[str, Any]:
    """Each group's size, landslides and density: per km² of surveyed ground, or the share of labelled rows."""
    mapped, surveyed = areas
    amounts: dict[str, Any] = {"rows": mapped.astype(int)} if sample.unit is MappingUnit.SITE else {"area_km2": mapped}
    amounts["share_of_area"] = mapped / mapped.sum()
    if sample.landslide_count:
        landslides = _totals(groups, sample.landslides, len(mapped))
        surveyed = surveyed + landslides if sample.has_absences else surveyed
        amounts["rows_labelled" if sample.has_absences else "surveyed_km2"] = surveyed
        amounts["landslides"] = landslides
        amounts["share_of_landslides"] = landslides / sample.landslides.sum()
        amounts["density"] = _ratio(landslides, surveyed)
    return amounts


def _totals(groups: Array, weights: Array, count: int) -> Array:
    return np.bincount(groups, weights, count + 1)[1 : count + 1]


def _ratio(amounts: Array, per: Array) -> Array:
    return amounts / np.where(per > 0, per, np.nan)


def _rows(columns: dict[str, Any]) -> TableRows:
    return [dict(zip(columns, row)) for row in zip(*columns.values())]
