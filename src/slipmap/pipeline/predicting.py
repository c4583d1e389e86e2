"""Applies a saved model on another area, or on the same one with changed layers."""

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, midpoints
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, Problems, listing
from slipmap.core.units import is_same_unit
from slipmap.evaluate.verdict import describe_surface_type
from slipmap.factors.flow import routed_factors
from slipmap.factors.slope_units import RELATIVE_UNITS
from slipmap.models.model import Model
from slipmap.pipeline.findings import Exhibits, Findings
from slipmap.pipeline.input_facts import describe_input
from slipmap.pipeline.reach.mapping import plan_reach, with_reach
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.resolve.model_cells import check_cells
from slipmap.pipeline.sample_table import sample_table
from slipmap.pipeline.saved_study import saved_study
from slipmap.pipeline.site_table import with_sites
from slipmap.pipeline.tables import caution_shares, level_rule, map_tables, report_on_cautions
from slipmap.pipeline.tiles.scoring import score_area, with_legends
from slipmap.pipeline.workspace import Workspace
from slipmap.results.result import Result
from slipmap.results.summary import new_summary

_SPREAD_RATIO = 3
_OUTSIDE_SHARE = 0.9
_UNIT_RATIO = 50
"""A range that starts at 0 holds its own values in any larger unit, as a percentage holds a fraction."""
_KIND_REMEDY = "Give it from the same kind of source; for liquefaction, as many cyclic resistances."
_VERDICT = (
    "This map applies a saved model, with its own level breaks, and has not been tested on this ground. "
    "Test it on landslides that the model has not seen; for a raster, `slipmap validate` does that."
)


def predict_area(
    model: Model,
    folder: str,
    origin: Result | None,
    without: tuple[str, ...],
    is_same_dem: bool,
    inputs: Inputs,
    workspace: Workspace,
) -> Findings:
    """`folder` names that of the model, `without` the factors that the user left out, and `origin` its whole result."""
    _check_differences(model, inputs)
    check_cells(model, _learnt_dem_cells(model, origin, is_same_dem, inputs), inputs)
    plan = plan_reach(inputs, workspace.runner, model.reach)
    matched = model.for_columns(inputs.source.columns)
    areas, previews = score_area(matched, inputs, workspace)
    fitted = matched.predict(inputs.sample.values)
    tables = map_tables(model, inputs.sample, fitted, areas)
    report_on_cautions(areas)
    summary = new_summary("predict", _VERDICT + describe_surface_type(inputs.study.is_seabed), describe_input(inputs))
    summary["method"] = str(inputs.study.model.method)
    summary["model"] = {"from": folder, "landslides": model.landslides}
    summary["landslides_per_km2"] = origin.summary["landslides_per_km2"] if origin else None
    summary["caution"] = caution_shares(areas)
    summary["clusters"] = model.cluster_count
    summary["levels"] = tables.get("levels", [])
    summary["level_rule"] = level_rule(model, True)
    samples = sample_table(inputs, {"score": fitted["score"]} if "score" in fitted else {})
    exhibits = Exhibits(
        inputs.sample, with_legends(model, summary["levels"], areas, inputs, workspace), fitted, previews
    )
    findings = Findings(saved_study(inputs, without=without), summary, tables, samples, exhibits, model, origin=origin)
    return with_sites(with_reach(findings, plan, inputs, workspace), inputs, workspace)


def _learnt_dem_cells(model: Model, origin: Result | None, is_same_dem: bool, inputs: Inputs) -> float | None:
    """Where the result does not say, a file of the same name is taken for the same DEM if it gives the same cells."""
    if origin and origin.summary["command"] == "map" and (saved := origin.summary["input"].get("dem_cell_size_m")):
        return saved
    has_same_cells = inputs.grid and model.cell_size and np.isclose(inputs.grid.cell_size, model.cell_size, 0.01)
    return inputs.dem_cell_size if is_same_dem and has_same_cells else None


def _check_range(column: Column, model: Model, inputs: Inputs) -> None:
    """A layer in other units, or on another scale, shows in a range that has moved, collapsed or exploded."""
    name, factor = column.name, inputs.study.factors[column.name]
    trained = next((each for each in model.training_ranges if each.name.casefold() == name.casefold()), None)
    is_derived = not factor.origin and (inputs.table is None or (factor.field or name) not in inputs.table.columns)
    if trained is None or (is_derived and inputs.study.surface) or not 0 < trained.width < np.inf:
        return
    values = midpoints(inputs.sample.values[name])[inputs.sample.background]
    values = values[~np.isnan(values)]
    low, high = values.min(), values.max()
    scale_ratio = max(abs(low), abs(high)) / max(map(abs, trained.ends))
    is_rescaled = not 1 / _SPREAD_RATIO < scale_ratio < _SPREAD_RATIO
    # A few sites may fairly span little, or lie just outside, so their magnitude must also have changed.
    has_enough_values = len(values) > (5 if is_rescaled else 30)
    is_outside = np.mean((values < trained.ends[0]) | (values > trained.ends[1])) > _OUTSIDE_SHARE
    has_collapsed = high - low < trained.width / _SPREAD_RATIO and has_enough_values
    is_other_unit = has_enough_values and low < high and scale_ratio < 1 / _UNIT_RATIO
    ranges = (
        f"it runs from {low:.3g} to {high:.3g}, and the model learnt it from {trained.ends[0]:.3g} to "
        f"{trained.ends[1]:.3g}"
    )
    if (is_other_unit or (is_outside and (has_enough_values or is_rescaled))) and not factor.extrapolate:
        raise InputError(
            f"'{name}' is unlike its training: {ranges}. If it is in other units, convert it. If the values are right, "
            f"give --extrapolate {name} to go on, or --without {name}.",
            Code.MODEL_MISMATCH,
            f"factors.{name}.extrapolate",
        )
    if has_collapsed or high - low > _SPREAD_RATIO * trained.width:
        report(
            Code.UNLIKE_TRAINING,
            f"The spread of '{name}' has {'collapsed' if has_collapsed else 'exploded'}: {ranges}.",
            f"factors.{name}.units",
        )


def _object_to_units(now: Column, before: Column) -> None:
    message = f"'{now.name}' is in {now.units}, but the model learnt it in {before.units}."
    setting = f"factors.{now.name}.units"
    if RELATIVE_UNITS not in (now.units, before.units):  # That is no unit, so the scale may still be the same.
        remedy = f"Convert it or, if these are the same unit, give --units {now.name}={before.units}."
        raise InputError(f"{message} {remedy}", Code.MODEL_MISMATCH, setting)
    report(Code.UNLIKE_TRAINING, message, setting)


def _check_differences(model: Model, inputs: Inputs) -> None:
    """How the new layers differ from those that the model learnt from."""
    found = {column.name.casefold(): column for column in inputs.source.columns}
    problems = Problems()
    for before in model.columns:
        if (now := found.get(before.name.casefold())) is None:
            report(Code.FACTOR_GAPS, f"'{before.name}' was left out, so every cell is scored without it.", "without")
        elif now.kind != before.kind:
            raise InputError(
                f"'{now.name}' is {now.kind}, but the model learnt it as {before.kind}. {_KIND_REMEDY}",
                Code.MODEL_MISMATCH,
            )
        elif now.units and before.units and not is_same_unit(now.units, before.units):
            _object_to_units(now, before)
        elif now.kind in ("numeric", "interval"):
            with problems.noting():
                _check_range(now, model, inputs)
        elif now.kind == "categorical":
            codes = inputs.sample.values[now.name]
            present = [now.labels[int(code)] for code in np.unique(codes[~np.isnan(codes)])]
            positions = dict(zip(now.labels, before.positions_of(now)))
            new = [label for label in present if positions[label] is None]
            if new == present:
                raise InputError(
                    f"No class of '{now.name}' ({listing(present, 5)}) is among the model's "
                    f"({listing(before.labels, 5)}). Check its labels and its encoding, or give --without.",
                    Code.MODEL_MISMATCH,
                    "without",
                )
            if new:
                report(
                    Code.UNLIKE_TRAINING,
                    f"The model has not met {listing(new)} in '{now.name}', and scores them without it.",
                )
    problems.raise_any()
    if model.routing < 2 and (routed := routed_factors(inputs.study)):
        report(
            Code.UNLIKE_TRAINING,
            f"The model learnt {listing(routed)} from the faulty flow routing of an earlier slipmap, so its scores "
            "differ from those that it first gave. Make the model again with `slipmap map`.",
        )
