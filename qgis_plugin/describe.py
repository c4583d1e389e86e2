"""The plugin's parameters, from the study's schema and the command line's flags."""

import inspect
import re
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from slipmap import Study, __version__
from slipmap.cli.app import app
from slipmap.study.layers import Layer, ReadOptions
from slipmap.study.method_names import METHOD_NAMES
from slipmap.study.sections import GridSettings
from slipmap.study.stability import LIMITS, Stability

Entry = dict[str, Any]

_FIRST = {
    "dem": ("raster", "DEM"),
    "bathymetry": ("raster", "Or the seabed's bathymetry"),
    "inventory.path": ("vector", "Known landslides"),
    "inventory.surveyed": ("vector", "Where landslides were looked for"),
    "mask": ("vector", "Area to map"),
}
"""The layers that most studies have. The other keys are advanced, and a layer among them may be of either kind."""
_EVERYWHERE = {
    "name": "SURVEYED_ALL",
    "kind": "flag",
    "label": "Landslides were looked for everywhere",
    "default": False,
}
_EVERYWHERE |= {"key": "inventory.surveyed", "means": "all"}
_MORE_INVENTORIES = {
    "name": "MORE_INVENTORIES",
    "kind": "layers",
    "label": "More known landslides, to merge with the first",
    "key": "inventory.additional_paths",
    "is_list": True,
}
_ANSWERS = {
    "name": "ANSWERS",
    "kind": "flags",
    "label": "Answers to slipmap's questions",
    "help": "The flags that an error message offers, such as --nodata burn.tif=none --units dem.tif=m.",
}
_VECTORS = ("table", "mapping_units", "inventory.stable", "inventory.test")
_FIELD = "A vector layer gives the field that it is coloured by."
_LISTS: list[Entry] = [
    {"name": "MEASURED", "label": "Measured factors, such as rainfall", "under": "path", "field_from": "colours"},
    {"name": "CLASSES", "label": "Factors of classes, such as geology", "under": "path", "field_from": "colours"}
    | {"with": {"kind": "categorical"}},
    {"name": "DISTANCES", "label": "Distances to layers, such as faults", "under": "distance_to"},
    {"name": "OVERLAYS", "label": "Roads and places to draw on the report", "key": "overlays", "field_from": "labels"},
]
_SAVED_ONLY = ("format", "is_prediction", "model.default_clusters", "overlays", "inventory.additional_paths")
_NOT_PREDICTED = ("inventory", "model", "validation", "seed", "reference", "terrain")
_VALIDATED = ("inventory.path", "inventory.surveyed", "inventory.label", "inventory.where", "inventory.stable", "mask")
_ADVICE = {
    "map": "A DEM alone is enough, and known landslides make the map better. A vector layer of factors gives the field "
    "that it is coloured by.\nChoose a lasting folder for the result: the other tools read it. Then read the "
    "report's verdict and warnings before you use the map.",
    "check": "It takes the same inputs as 'Map susceptibility'. The answer is in the log.",
    "assess": "It reads the folder that 'Map susceptibility' wrote, and gives a layer and a page to hand over.\n"
    "Choose another, lasting folder for the assessment, since QGIS deletes a temporary one.",
    "demo": "The example's layers go to 'inputs' in the folder that you choose. The tutorial uses those of 'land'.",
    "validate": "The test is fair only if the map was made without these landslides. The answer is in the log.",
    "predict": "Give the same DEM and a changed factor for a scenario, or another area's layers. Each factor's layer "
    "must have the name that it had in the first map.",
}
_COMMANDS = typer.main.get_command(app).commands  # type: ignore[attr-defined]
_HELP = {one.name: one.help for one in _COMMANDS["map"].params if getattr(one, "help", None)}


def description() -> dict[str, Any]:
    keys = {entry["key"]: entry for entry in _keys_of(Study, "")}
    lists = [{"kind": "layers", "key": "factors", "help": _FIELD * ("field_from" in one)} | one for one in _LISTS]
    lists[-1]["help"] = "A layer's labels are drawn too."
    file = {"name": "STUDY", "kind": "study", "label": "A study file, which the other parameters override"}
    study = [
        *(keys[key] for key in _FIRST),
        _EVERYWHERE,
        *lists,
        file,
        _ANSWERS,
        _MORE_INVENTORIES | {"is_advanced": True},
        *(one for key, one in keys.items() if key not in _FIRST),
    ]
    result = {"name": "RESULT", "kind": "result", "label": "The folder of a slipmap result", "is_required": True}
    features = {"name": "FEATURES", "kind": "vector", "label": "Roads, cables, sites or plots", "is_required": True}
    field = {"name": "FEATURES_FIELD", "kind": "field", "of": "FEATURES", "label": "The field that names them"}
    scores = {"name": "MAP", "kind": "layer", "label": "Scores or levels, from any tool", "is_required": True}
    map_field = {"name": "MAP_FIELD", "kind": "text", "label": "The field of levels, in polygons", "is_part": True}
    slope = {"name": "DEM", "kind": "raster", "label": "A DEM, to set the map beside slope", "key": "factors.dem"}
    of_lines = _flags("assess", "width", "min_length", "start", "as_line", "title", "overwrite")
    tested = [keys[key] | {"is_required": key == "inventory.path"} for key in _VALIDATED]
    predicted = [one for one in study if one.get("key", "").partition(".")[0] not in _NOT_PREDICTED]
    example = {
        "name": "EXAMPLE",
        "kind": "choice",
        "label": "Example",
        "choices": ["land", "seabed"],
        "default": "land",
    }
    commands = {
        "map": ("Map susceptibility", [*study, *_flags("map", "overwrite")]),
        "check": ("Check the inputs", study),
        "assess": ("Assess roads, cables and sites", [result, features, field | {"is_part": True}, *of_lines]),
        "validate": (
            "Validate a map",
            [
                scores,
                map_field,
                *tested,
                slope,
                *_flags("validate", "is_reversed", "order", "unmapped", "overwrite"),
                _ANSWERS,
            ],
        ),
        "predict": ("Apply a saved model", [result, *predicted, *_flags("predict", "overwrite")]),
        "demo": ("Write and map an example", [example, *_flags("demo", "overwrite")]),
    }
    return {
        "version": __version__,
        "least_python": [3, 15],
        "commands": {
            name: {"title": title, "help": f"{_COMMANDS[name].help}\n{_ADVICE[name]}", "parameters": parameters}
            for name, (title, parameters) in commands.items()
        },
    }


def _keys_of(section: type[BaseModel], prefix: str) -> Iterator[Entry]:
    for name, field in section.model_fields.items():
        key, (forms, limits) = prefix + name, _forms(field.annotation, field.metadata)
        if key in _SAVED_ONLY or (issubclass(section, ReadOptions) and name in ReadOptions.model_fields):
            continue  # QGIS has read the layer already.
        models = [one for one in forms if isinstance(one, type) and issubclass(one, BaseModel)]
        if models and len(forms) == 1 and not issubclass(models[0], Layer):
            yield from _keys_of(models[0], f"{key}.")
            continue
        words = re.sub(r"^.", lambda first: first[0].upper(), key.replace(".", ": ").replace("_", " "))
        entry = {"name": key.upper().replace(".", "_").removesuffix("_PATH"), "key": key, "label": words}
        entry |= {"help": _help(section, name), "is_advanced": True} | _kind(key, forms, field) | limits
        if key == "inventory.where":
            entry |= {"kind": "text", "flag": "--where", "help": _HELP["where"]}
        if section is Stability:
            entry["label"] += f" ({units})" if (units := LIMITS[name][2]) else ""
            entry["help"] += " A number, a range such as [5, 10], or the path of a layer."
        if key in _FIRST:
            entry |= dict(zip(("kind", "label"), _FIRST[key])) | {"is_advanced": False, "help": ""}
        yield entry
        if key == "bathymetry":
            own = {one["key"]: one for one in _keys_of(models[0], f"{key}.")}
            yield from (own[f"{key}.{name}"] for name in ("positive", "water_level"))


def _forms(annotation: Any, metadata: Any = ()) -> tuple[list[Any], dict[str, float]]:
    """The types that a key takes, and its limits."""
    limits = {}
    for one in metadata:
        limits |= _forms(NoneType, one.metadata)[1] if isinstance(one, FieldInfo) else {}
        names = {"ge": "least", "gt": "least", "le": "most", "lt": "most"}
        limits |= {name: getattr(one, bound) for bound, name in names.items() if hasattr(one, bound)}
    if get_origin(annotation) is Annotated:
        return _forms(get_args(annotation)[0], [*metadata, *get_args(annotation)[1:]])
    if get_origin(annotation) in (Union, UnionType):
        parts = [_forms(one, metadata) for one in get_args(annotation) if one is not NoneType]
        return [form for forms, _ in parts for form in forms], parts[0][1]
    return [annotation], limits


def _kind(key: str, forms: list[Any], field: FieldInfo) -> Entry:
    (form, *others), default = forms, field.default if isinstance(field.default, str | int | float) else None
    if key == "model.method":
        return {"kind": "choice", "choices": list(METHOD_NAMES), "default": default}
    if not others and get_origin(form) is Literal:
        return {"kind": "choice", "choices": list(get_args(form)), "default": default}
    if not others and isinstance(form, type) and issubclass(form, Layer):
        return {"kind": "vector" if key in _VECTORS else "layer"}
    if not others and form is bool and default is None:
        return {"kind": "choice", "choices": ["true", "false"]}
    if not others and form in (bool, int, float):
        return {"kind": {bool: "flag", int: "integer", float: "number"}[form], "default": default}
    if not others and get_origin(form) is tuple and key != "reach.angle":
        return {"kind": "list"}
    return {"kind": "text" if forms == [str] else "json"}


def _help(section: type[BaseModel], name: str) -> str:
    """The docstring under the key, or else the help of its flag."""
    source = "".join(inspect.getsource(one) for one in section.__mro__ if one.__module__.startswith("slipmap"))
    found = re.search(rf'\n    {name}: .*\n    """(.*?)"""', source)
    return found[1] if found and name != "method" else _HELP.get(name, "") * (section is not GridSettings)


def _flags(command: str, *names: str) -> list[Entry]:
    options, found = {one.name: one for one in _COMMANDS[command].params}, []
    callback = next(one.callback for one in app.registered_commands if one.name == command)
    for name in names:
        option, ((form,), _) = options[name], _forms(inspect.signature(callback).parameters[name].annotation)
        label = option.help if form is bool else f"{name.replace('_', ' ').capitalize()} ({option.metavar.lower()})"
        entry = {"name": name.upper().removeprefix("IS_"), "flag": option.opts[0], "label": label.rstrip(".")}
        kind = {bool: {"kind": "flag", "default": False}, float: {"kind": "number", "least": 0}, str: {"kind": "text"}}
        found.append(entry | kind[form] | {"help": option.help})
    return found
