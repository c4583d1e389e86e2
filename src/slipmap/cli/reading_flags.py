"""Lays flags such as --crs [FILE=]VALUE over the layers that they are meant for."""

from typing import Any

from slipmap.cli.options import READING
from slipmap.core.codes import Code
from slipmap.core.diagnostics import collecting
from slipmap.core.errors import InputError, listing, suggestion
from slipmap.io.formats import format_of
from slipmap.io.raster.opening import raster_grid
from slipmap.io.vector.files import read_vector
from slipmap.pipeline.resolve.unused import why_not_read
from slipmap.study.changes import Keys, nest_settings
from slipmap.study.layers import Layer
from slipmap.study.paths import absolute
from slipmap.study.schema import Study


def with_reading_flags(study: Study, flags: dict[str, Any]) -> Study:
    changes: dict[Keys, Any] = {}
    for option in READING:
        default_values: dict[Keys, str] = {}
        named_values: dict[Keys, str] = {}
        for given in flags.get(option, ()):
            name, equals, value = given.partition("=")
            if not equals or name.startswith("+"):  # A PROJ string has such signs of its own.
                default_values |= dict.fromkeys(_unnamed(study, option, given), given)
                continue
            for keys in _named(study, name, option):
                if named_values.setdefault(keys, value) != value:
                    message = f"--{option} gives '{name}' both {named_values[keys]} and {value}. Keep one."
                    raise InputError(message, Code.CONFLICTING_SETTINGS, option)
        changes |= {(*keys, option): value for keys, value in (default_values | named_values).items()}
    return study.with_changes(**nest_settings(changes)) if changes else study


def _named(study: Study, name: str, option: str) -> list[Keys]:
    """By a file's path, or else by its name or its factor's."""
    layers, folded = study.layers_by_path, name.casefold()
    by_path = [keys for keys, one in layers.items() if absolute(name) in one.paths]
    by_name = [
        keys
        for keys, one in layers.items()
        if folded in map(str.casefold, (one.name, *(path.name for path in one.paths), *keys[:2]))
    ]
    if found := by_path or by_name:
        return [keys[:2] if option == "units" and keys[0] == "factors" else keys for keys in found]
    if option in ("units", "nodata", "repair") and study.table:
        return [("factors", name)]
    known = [one.path.name for one in layers.values()]
    raise InputError(f"--{option} names '{name}', which is no layer here. {suggestion(name, known)}", Code.UNKNOWN_NAME)


def _unnamed(study: Study, option: str, value: str) -> list[Keys]:
    """The layer that lacks a CRS; the input, for its no data or units; or else the only layer that it can be for."""
    layers = study.layers_by_path
    able = {keys: one for keys, one in layers.items() if option in "xy" and format_of(one) == "table"} or {
        keys: one for keys, one in layers.items() if not why_not_read(option, ".".join(keys), one)
    }
    inputs = [keys for keys in able if keys[0] in ("dem", "bathymetry", "table")]
    if option == "crs" and len(able) > 1:
        able = {keys: one for keys, one in able.items() if _lacks_crs(one)} or able
    if option in ("nodata", "repair", "units") and inputs:
        return inputs
    if len({one.path for one in able.values()}) == 1:
        return list(able)
    choices = f"one of {listing(dict.fromkeys(one.path.name for one in able.values()))}" if able else "no layer here"
    raise InputError(
        f"--{option} {value} could be for {choices}. Name the file: --{option} FILE={value}.",
        Code.AMBIGUOUS_INPUT,
        option,
    )


def _lacks_crs(layer: Layer) -> bool:
    with collecting():  # The run reads the layer again, and gives its notes then.
        form = format_of(layer)
        own = raster_grid(layer).crs if form == "raster" else read_vector(layer)[2] if form == "vector" else layer.crs
    return own is None
