"""Lays a preset's classes and effects under a study's own, where they suit the area."""

import re
from typing import Any

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import SLOPES, Column
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, listing
from slipmap.core.sample import MappingUnit, Sample
from slipmap.core.spelling import label_key
from slipmap.pipeline.read.inputs import Inputs
from slipmap.study.factors import Factor
from slipmap.study.presets import Preset

_MOST_CODES = 12
_DELTA_METRES, _DELTA_DEGREES = 30.0, 0.5
"""Half of a delta is shallower than this, and three quarters of it are gentler."""
_SLOPE_WEIGHT = 3.0


def holds_preset_codes(inputs: Inputs, preset: Preset) -> bool:
    """Whether the numeric factors that the preset knows hold its class codes, and not measurements."""
    sample, factors = inputs.sample, inputs.study.factors
    tables = {one.name: preset.table_of(one.name) for one in sample.columns if one.kind == "numeric"}
    known = {
        name: table for name, table in tables.items() if table and "breaks" in table and not factors[name].is_classed
    }
    unsaid = [name for name in known if factors[name].kind is None]
    is_table = sample.unit is MappingUnit.SITE
    # Among several coded factors, one with a code too many is an error to point out, and no measurement.
    if is_table and len(unsaid) == len(known) > 2 and all(_are_codes(sample.values[one], 6) for one in known):
        return True
    doubtful = [name for name in unsaid if _are_codes(sample.values[name], len(known[name]["labels"]))]
    if doubtful and not (is_table and len(doubtful) == len(known)):
        raise InputError(
            f"{listing(doubtful)} could hold the preset's class codes or measurements. Say which: --ordinal for codes, "
            "or --kind NAME=numeric.",
            Code.AMBIGUOUS_INPUT,
            "kind",
        )
    return bool(doubtful)


def _are_codes(values: Array, most: int) -> bool:
    return bool(np.isin(values[~np.isnan(values)], np.arange(1, most + 1)).all())


def over_preset(column: Column, values: Array, factor: Factor, preset: Preset, is_coded: bool) -> Factor:
    """The factor, with the preset's settings for those that the user did not give."""
    if not preset.tables or factor.role != "factor" or column.kind == "circular":
        return factor
    table = preset.table_of(column.name)
    if table is None:
        if factor.is_classed or column.kind not in ("numeric", "interval") or _are_codes(values, _MOST_CODES):
            return factor
        # Unscaled measurements would outweigh the class codes of all other factors.
        report(
            Code.DEFAULT_CLASSES,
            f"The preset has no classes for '{column.name}', so it was cut into quartiles.",
            f"factors.{column.name}.breaks",
        )
        return factor.model_copy(update={"quantiles": 4})

    defaults: dict[str, Any] = {key: table[key] for key in ("weight", "effect") if key in table}
    has_own_classes = factor.is_classed or (
        factor.scores and column.labels and not _are_among(column, values, table["labels"])
    )
    if not has_own_classes:  # The preset's scores go with its classes.
        defaults |= {"scores": table.get("scores")} | _preset_classes(column, values, table, is_coded)
    if factor.effect or factor.scores:
        defaults |= {"effect": factor.effect, "scores": factor.scores}
    return factor.model_copy(update={key: one for key, one in defaults.items() if key not in factor.model_fields_set})


def _preset_classes(column: Column, values: Array, table: dict[str, Any], is_coded: bool) -> dict[str, Any]:
    """The settings that give a factor the preset's classes, whether it holds names, codes or measurements."""
    labels = table["labels"]
    if column.kind == "categorical":
        return {"order": labels}
    if "breaks" in table and column.kind != "ordinal" and not is_coded:
        units = re.sub(r"[^a-z°]+|per|\ba\b", "", column.units.casefold())
        if (units and not re.fullmatch(table["units"][1], units)) or np.nanmax(values) < 0:
            raise InputError(
                f"The preset's breaks for '{column.name}' are positive and in {table['units'][0]}, but it runs from "
                f"{np.nanmin(values):g} to {np.nanmax(values):g} {column.units}. Convert it, or give it 'breaks'.",
                Code.IMPLAUSIBLE_VALUES,
                f"factors.{column.name}.breaks",
            )
        return {"breaks": table["breaks"], "labels": labels}
    if not _are_codes(values, len(labels)):
        raise InputError(
            f"The preset takes '{column.name}' as the codes 1 to {len(labels)} ({listing(labels)}), but it runs from "
            f"{np.nanmin(values):g} to {np.nanmax(values):g}. Recode it, or give it 'breaks' or an 'order'.",
            Code.IMPLAUSIBLE_VALUES,
            f"factors.{column.name}.breaks",
        )
    return {"breaks": tuple(np.arange(1.5, len(labels)).tolist()), "labels": labels}


def classes_present(column: Column, values: Array) -> list[str]:
    return [column.label_of(code) for code in np.unique(values[~np.isnan(values)])]


def _are_among(column: Column, values: Array, labels: tuple[str, ...]) -> bool:
    return set(map(label_key, classes_present(column, values))) <= set(map(label_key, labels))


def adapted(column: Column, values: Array, factor: Factor, sample: Sample) -> Factor:
    """The preset's depths and slopes are those of a shallow, nearly level delta. Elsewhere they would mislead."""
    if factor.is_classed or factor.scores or factor.role != "factor" or column.kind != "numeric":
        return factor
    if column.quantity == "depth" and (depth := np.nanmedian(values)) > _DELTA_METRES:
        is_used = bool(sample.landslide_count or factor.effect)
        changes: dict[str, Any] = {"quantiles": 4} if is_used else {"role": "none"}
        words = f"Half of the area is over {depth:.0f} m deep, and the preset ranks only depths at which waves act. So "
        words += f"'{column.name}' was {'cut into quartiles' if is_used else 'left out'}."
    elif (
        column.quantity in SLOPES
        and column.units == "degrees"
        and (steep := np.nanquantile(values, 0.75)) > _DELTA_DEGREES
    ):
        first = float(f"{max(np.nanmedian(values), steep / 4):.2g}")
        changes = {"breaks": (first, 2 * first, 4 * first)}  # They double, as the paper's do.
        changes |= {} if "weight" in factor.model_fields_set else {"weight": _SLOPE_WEIGHT}
        words = f"A quarter of the area is steeper than {steep:.2g}°, and the preset's last class begins at 0.11°. So "
        words += f"'{column.name}' was cut at {first:g}°, {2 * first:g}° and {4 * first:g}°, and given full weight."
    else:
        return factor
    report(
        Code.PRESET_ADAPTED, f"{words} The default method suits such ground better.", f"factors.{column.name}.breaks"
    )
    return factor.model_copy(update=changes)
