"""From the sample as it was read to the sample that is learnt from: classes, effects, and what to leave out."""

from dataclasses import dataclass, replace

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, midpoints
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, Problems, find_name, listing
from slipmap.core.sample import Sample, weighted_quantiles
from slipmap.core.spelling import label_key
from slipmap.evaluate.collinearity import COLLINEAR, collinear_factors, inflation_factors
from slipmap.factors.catalogue import derivable_names
from slipmap.models.classes import Classes, classed_sample, range_labels
from slipmap.models.level_rules import rule_of
from slipmap.models.slope_scale import fixed_effect, is_liquefied_depth
from slipmap.pipeline.preset_classes import adapted, classes_present, holds_preset_codes, over_preset
from slipmap.pipeline.read.inputs import Inputs
from slipmap.study.factors import Factor
from slipmap.study.schema import ResolvedStudy
from slipmap.study.sections import ModelSettings

_CROWDED = 0.8


@dataclass(frozen=True)
class Prepared:
    study: ResolvedStudy
    factors: dict[str, Factor]
    """The study's, with the preset's classes and effects written in."""
    sample: Sample
    """Classed, with declared effects, and without the factors that take no part in the model."""
    classes: tuple[Classes, ...]
    reference: tuple[Column, Array] | None
    inflation: dict[str, float]


def prepare(inputs: Inputs) -> Prepared:
    study, measured = inputs.study, inputs.sample
    preset = study.model.defaults
    is_coded = holds_preset_codes(inputs, preset)
    if is_coded:
        report(
            Code.ASSUMED_KIND,
            "The table's values were taken for the preset's class codes, from 1 in the order of its tables.",
            "kind",
        )
    factors, classes, problems = {}, [], Problems()
    for column in measured.columns:
        values = midpoints(measured.values[column.name])[measured.background]
        with problems.noting():
            factor = study.factors[column.name]
            factor = (
                adapted(column, values, factor, measured) if preset.table_of(column.name) and not is_coded else factor
            )
            factors[column.name] = over_preset(column, values, factor, preset, is_coded)
            classes += _classes(column, values, measured.area[measured.background], factors[column.name])
    problems.raise_any()
    sample = classed_sample(measured, tuple(classes))
    sample = replace(sample, columns=tuple(_declared(one, factors[one.name], sample) for one in sample.columns))
    for one in classes:
        _warn_if_crowded(one, sample)
    for column in measured.columns:
        _warn_if_out_of_range(column, factors[column.name], measured)

    reference = next(
        ((one, sample.values[one.name]) for one in sample.columns if one.name == study.reference_name), None
    )
    # The values of a factor with no role stay, for a method that ranks by it alone.
    sample = replace(sample, columns=tuple(one for one in sample.columns if one.role != "none"))
    sample = _without_constants(
        sample.without([one.name for one in sample.columns if one.role == "reference"]), study.model
    )
    inflation = inflation_factors(sample)
    sample = _without_collinear(sample, inflation, study)
    return Prepared(study, factors, sample, tuple(classes), reference, inflation)


def _classes(column: Column, values: Array, area: Array, factor: Factor) -> list[Classes]:
    name = column.name
    if factor.order:
        codes = {label_key(column.label_for(label)): code for code, label in enumerate(factor.order, 1)}
        if unknown := [label for label in classes_present(column, values) if label_key(label) not in codes]:
            raise InputError(
                f"'{name}' has the class {listing(unknown)}, and its order knows only {listing(factor.order)}. Give "
                f"[factors.{name}] an 'order' or 'scores' that name all of its classes, or correct the name.",
                Code.UNKNOWN_NAME,
                f"factors.{name}.order",
            )
        return [Classes(name, factor.order, codes=tuple(codes.get(label_key(label), 0) for label in column.labels))]
    if not factor.is_classed:
        return []
    if column.kind in ("categorical", "circular"):
        raise InputError(
            f"'{name}' is {column.kind}, so it cannot be cut at breaks or quantiles. Give it an 'order'.",
            Code.CONFLICTING_SETTINGS,
            f"factors.{name}.order",
        )
    breaks = factor.breaks or ()
    if factor.quantiles:
        found = np.unique(weighted_quantiles(values, area, np.arange(1, factor.quantiles) / factor.quantiles))
        # A top value that many cells share would leave the last class empty.
        below_top = values[values < np.nanmax(values)].max(initial=found[0] - 1)
        breaks = tuple(np.unique(np.minimum(found, below_top)).tolist())
    if factor.labels and len(factor.labels) != len(breaks) + 1:
        raise InputError(
            f"'{name}' has {len(breaks) + 1} classes but {len(factor.labels)} labels. Give one for each.",
            Code.CONFLICTING_SETTINGS,
            f"factors.{name}.labels",
        )
    return [Classes(name, factor.labels or range_labels(breaks, column.units), breaks)]


def _declared(column: Column, factor: Factor, sample: Sample) -> Column:
    if column.kind in ("categorical", "circular") and factor.effect in ("increases", "decreases"):
        raise InputError(
            f"'{column.name}' is {column.kind}, so it has no order and can have no effect. Remove the effect, or "
            "give its classes scores.",
            Code.CONFLICTING_SETTINGS,
            f"factors.{column.name}.effect",
        )
    scores: dict[str, float] = {}
    if factor.scores:
        if column.kind not in ("categorical", "ordinal"):
            raise InputError(
                f"'{column.name}' is {column.kind}, and only classes take scores. Give it an effect.",
                Code.CONFLICTING_SETTINGS,
                f"factors.{column.name}.scores",
            )
        scores = _scores(column, factor.scores, classes_present(column, sample.values[column.name]))
    return replace(
        column,
        effect=factor.effect or column.effect,
        effect_range=(1, len(column.labels))
        if factor.breaks or factor.order
        else factor.effect_range or column.effect_range,
        scores=scores,
        role=factor.role,
        weight=factor.weight,
        distance_weight=factor.distance_weight,
    )


def _scores(column: Column, given: dict[str, float], present: list[str]) -> dict[str, float]:
    """By label. A class that this area lacks may have a score too, unless it could be a misspelling of one without."""
    labels = {label_key(label): label for label in column.labels or present}
    named = {name: labels.get(label_key(column.label_for(name))) for name in given}
    unscored = [label for label in present if label not in named.values()]
    complaint, setting = f"The scores of '{column.name}' name the unknown class", f"factors.{column.name}.scores"
    for name in (name for name, label in named.items() if label is None and unscored):
        named[name] = find_name(column.label_for(name), list(labels.values()), complaint)
    if absent := [name for name, label in named.items() if label is None]:
        report(
            Code.DEFAULT_CLASSES, f"'{column.name}' has scores for {listing(absent)}, which this area lacks.", setting
        )
    if unscored := [label for label in unscored if label not in named.values()]:
        message = f"'{column.name}' has no score for {listing(unscored)}, which therefore count as average."
        report(Code.DEFAULT_CLASSES, message, setting)
    return {named[name] or name: score for name, score in given.items()}


def _warn_if_out_of_range(column: Column, factor: Factor, sample: Sample) -> None:
    if factor.effect_range is None:
        return
    (low, high), values = factor.effect_range, midpoints(sample.values[column.name])
    if np.nanmax(values) < low or np.nanmin(values) > high:
        report(
            Code.OUT_OF_RANGE,
            f"'{column.name}' runs from {np.nanmin(values):.3g} to {np.nanmax(values):.3g}, wholly beyond its effect "
            f"range of {low:g} to {high:g}, so all of the map counts as that end. Check that their units agree.",
            f"factors.{column.name}.effect_range",
        )


def _warn_if_crowded(classes: Classes, sample: Sample) -> None:
    codes = sample.values[classes.name]
    known = ~np.isnan(codes)
    areas = np.bincount(codes[known].astype(np.int64) - 1, sample.area[known])
    if (share := areas.max() / areas.sum()) > _CROWDED:
        remedy = "its own 'breaks', or quantiles = 4" if classes.breaks else "a finer 'order'"
        report(
            Code.WEAK_FACTOR,
            f"{share:.0%} of the area is in one class of '{classes.name}' ({classes.labels[areas.argmax()]}), so it "
            f"tells little. To reclass it, give [factors.{classes.name}] {remedy}.",
            f"factors.{classes.name}.breaks",
        )


def _without_constants(sample: Sample, settings: ModelSettings) -> Sample:
    """On the fixed scale a declared effect stays, since a site that lies wholly on weak rock is the worse for it."""
    constant, left_out, is_fixed = [], [], rule_of(settings, sample) == "fixed"
    for column in sample.columns:
        values = np.atleast_2d(sample.values[column.name])
        if not np.ptp(values[:, ~np.isnan(values[0])], axis=1).any():
            constant.append(column.name)
            if not (is_fixed and (fixed_effect(column) or is_liquefied_depth(column))):
                left_out.append(column.name)
                report(Code.FACTOR_LEFT_OUT, f"'{column.name}' is the same everywhere, so it was left out.")
    if all(column.name in constant for column in sample.mapped_columns):
        raise InputError(
            "No factor varies over the mapped area, so there is nothing to map by. Add one that does.",
            Code.TOO_LITTLE_VARIETY,
            "factors",
        )
    return sample.without(left_out)


def _without_collinear(sample: Sample, inflation: dict[str, float], study: ResolvedStudy) -> Sample:
    collinear = [name for name, vif in inflation.items() if vif >= COLLINEAR]
    if collinear and study.model.drop_collinear:
        dropped = collinear_factors(sample)
        report(
            Code.FACTOR_LEFT_OUT,
            f"Left out, since other factors all but repeat them (VIF of 5 or more): {listing(dropped)}.",
            "model.drop_collinear",
        )
        return sample.without(dropped)
    if any(study.factors[name].origin or name not in derivable_names(study) for name in collinear):  # Terrain overlaps.
        report(
            Code.COLLINEAR,
            f"Other factors largely repeat {listing(collinear)} (VIF of 5 or more), so importance is shared.",
            "model.drop_collinear",
        )
    return sample
