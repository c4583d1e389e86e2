"""The study of a prediction: the layers that are given, over those that the saved model learnt from."""

from pathlib import Path
from typing import Any

from slipmap.core.codes import Code
from slipmap.core.columns import SLOPES
from slipmap.core.diagnostics import report, report_unused
from slipmap.core.errors import InputError, listing
from slipmap.factors.catalogue import derivable_names
from slipmap.models.model import Model
from slipmap.pipeline.read.slopes import ModelSlope
from slipmap.pipeline.resolve.unused import changed_keys
from slipmap.study.factors import Factor
from slipmap.study.in_memory import InMemory
from slipmap.study.layers import Layer
from slipmap.study.schema import Study

_DECLARATIONS = (
    *("effect", "effect_range", "scores", "role", "weight", "distance_weight"),
    *("breaks", "quantiles", "order", "labels"),
)


def study_for_model(study: Study, saved: Study, model: Model) -> Study:
    """The study with just the model's factors. On the same DEM or table, what is not given stays as it was."""
    needed = [column.name for column in model.columns]
    known = {
        name.casefold() for name in (*saved.factors, *needed, *(study.stability.factors if study.stability else ()))
    }
    if strangers := [name for name in study.factors if name.casefold() not in known]:
        raise InputError(
            f"The model has no factor {listing(strangers)}; it has {listing(needed, 60)}. "
            "Name a layer for the factor that it replaces, as in --factor NAME=FILE.",
            Code.MODEL_MISMATCH,
            "factors",
        )
    if study.surface and saved.surface and (study.dem is None) != (saved.dem is None):
        raise InputError(
            f"The model is of land, and {study.surface.name} is given as a seabed. Make a model of the seabed for it."
            if saved.dem
            else f"The model is of the seabed, and {study.surface.name} is given as land. If it is a seabed, give it "
            "as 'bathymetry' (--bathymetry).",
            Code.MODEL_MISMATCH,
            "bathymetry",
        )
    same_ground = bool(_ground(study)) and _ground(study) == _ground(saved)
    if not same_ground:
        _check_not_in_doubt(study, saved)
    kept = ("dem", "bathymetry", "table", "waves", "stability", "grid", "mask") if same_ground else ()
    changes = {key: _over(getattr(study, key), getattr(saved, key)) for key in kept}
    changes |= {"overlays": study.overlays or saved.overlays} if same_ground else {}
    if same_ground and saved.reach.whole_catchment and "whole_catchment" not in study.reach.given:
        changes["reach"] = study.reach.model_copy(update={"whole_catchment": True})
    if same_ground and not (study.all_land or study.has_sea):
        changes |= {"all_land": saved.all_land, "has_sea": saved.has_sea}
    if study.stability:  # Its keys go together, so it replaces the saved one whole.
        changes["stability"] = study.stability
    if study.waves and not same_ground:  # Numbers hold anywhere, but layers do not.
        changes["waves"] = _over(study.waves, saved.waves and saved.waves.without_layers())
    if saved.waves and (waves := changes.get("waves")):
        changes["waves"] = waves.as_answered()
    study = Study.assembled(study, **changes)
    changes = {
        "factors": _factors(study, saved, model, same_ground),
        "terrain": (),
        # A model of a grid takes its terrain from the surface, even if the sites have columns of those names.
        "columns": None
        if not study.table or (study.surface and study.columns is None and saved.columns is None)
        else (),
    }
    changes |= {"inventory": None, "reference": None, "without": (), "is_prediction": True}
    changes |= {"seabed": saved.is_seabed, "caveat": study.caveat or saved.caveat, "model": saved.model}
    return Study.assembled(study, **changes)


def get_model_slopes(model: Model, study: Study, saved: Study) -> dict[str, ModelSlope]:
    """Return how `model` learnt each factor, for the conversion of the slopes of `study`.

    A layer that the model learnt from unconverted stays so, since slipmap 0.1 took some percentages for degrees.
    """
    slopes = {}
    for column in model.columns:
        now, before = (each.factors.get(column.name, Factor()) for each in (study, saved))
        is_same = _same_files(now, before) if now.origin else bool(study.table) and _ground(study) == _ground(saved)
        stays = column.quantity not in SLOPES or (is_same and now.units == before.units and not column.given_units)
        is_from_dem = saved.surface and not before.origin
        are_units_known = bool(is_from_dem or before.units or (model.levels and model.levels.scale))
        slopes[column.name] = ModelSlope("" if stays else column.units, are_units_known and not before.breaks)
    return slopes


def _check_not_in_doubt(study: Study, saved: Study) -> None:
    """A folder cannot tell whether an object is the one that it was made from, whose settings would still hold."""
    given, before = study.surface or study.table, saved.surface or saved.table
    if not (given and before and before.memory and before.memory.content is None):
        return
    lacking = [key for key in changed_keys(before) if key != "path" and getattr(given, key, None) is None]
    lacking += [key for key in ("mask", "grid") if getattr(saved, key) and not getattr(study, key)]
    if lacking := [key for key in lacking if key != "memory"]:
        report(
            Code.UNLIKE_TRAINING,
            f"The model was made from an object in memory, so {given.name} is taken for other ground, and the saved "
            f"{listing(lacking)} did not apply. If it is the same ground, give the same again.",
        )


def _factors(study: Study, saved: Study, model: Model, same_ground: bool) -> dict[str, Factor]:
    given = {name.casefold(): factor for name, factor in study.factors.items()}
    factors, lacking = {}, []
    for column in model.columns:
        if column.name.casefold() in map(str.casefold, study.without):
            continue
        before, factor = saved.factors.get(column.name, Factor()), given.get(column.name.casefold())
        is_offered = study.table or (not before.origin and column.name.casefold() in derivable_names(study))
        if factor is None and not (is_offered or (same_ground and before.origin)):
            lacking.append(column.name)
            continue
        if factor is None:
            factor = before if same_ground or not before.origin else Factor()
        elif factor.origin == before.origin or not factor.origin:
            factor = _over(
                factor,
                before if _same_files(factor, before) or (same_ground and not factor.origin) else _derivation(before),
            )
        factors[column.name] = factor.model_copy(update={"kind": factor.kind or column.kind})
    if study.stability:
        earlier = {name.casefold(): one for name, one in saved.factors.items() if same_ground}
        for name in study.stability.factors:
            is_needed = name.casefold() not in map(str.casefold, (*factors, *lacking))
            if is_needed and (factor := (earlier | given).get(name.casefold())):
                factors[name] = factor.model_copy(update={"role": "none"})
        factors.setdefault("safety", Factor(role="none"))
    if lacking:
        raise InputError(
            f"The model also needs {listing(lacking)}. Give each, as in --factor NAME=FILE, or score without it: "
            "--without NAME.",
            Code.MODEL_MISMATCH,
            "factors",
        )
    return factors


def _same_files(first: Factor, second: Factor) -> bool:
    return [layer.source for layer in first.layers] == [layer.source for layer in second.layers]


def _derivation(factor: Factor) -> Factor:
    """How a factor is worked out, which holds for any files."""
    return Factor.model_construct(**{key: getattr(factor, key) for key in ("interpolation", "width", "months")})


def _over(given: Any, before: Any) -> Any:
    """A section with the keys that were given, and for the others what it had before. Another file starts afresh."""
    if given is None or before is None or (isinstance(given, Layer) and given.source != before.source):
        return given or before
    changes = {key: getattr(given, key) for key in given.model_fields_set if getattr(given, key) is not None}
    nested = {
        key: _over(one, getattr(before, key))
        for key, one in changes.items()
        if isinstance(one, Layer) and isinstance(getattr(before, key), Layer)
    }
    return before.model_copy(update=changes | nested)


def _ground(study: Study) -> list[Path | InMemory]:
    return [layer.source for layer in (study.surface, study.table) if layer]


def report_unused_in_prediction(study: Study, saved: Study) -> None:
    """A study that was mapped can be given again, so only what differs from the saved one is named."""
    reason = "a prediction applies the saved model as it is"
    keys = [f"model.{key}" for key in changed_keys(study.model) if key in changed_keys(study.model, saved.model)]
    keys += [f"validation.{key}" for key in changed_keys(study.validation) if study.validation != saved.validation]
    keys += [key for key in ("inventory", "reference") if getattr(study, key) not in (None, getattr(saved, key))]
    keys += ["terrain"] if set(study.terrain or ()) - set(saved.factors) else []
    for name, factor in study.factors.items():
        differing = set(changed_keys(factor)) & set(changed_keys(factor, saved.factors.get(name)))
        keys += [f"factors.{name}.{key}" for key in _DECLARATIONS if key in differing]
    for key in keys:
        report_unused(key, reason)
