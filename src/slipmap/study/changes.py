"""Merges changes into a study's settings, for `Study.with_changes` and for the command line."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from slipmap.core.codes import Code
from slipmap.core.errors import InputError, suggestion
from slipmap.study.factors import ORIGINS
from slipmap.study.in_memory import InMemory
from slipmap.study.layers import Layer, ReadOptions, Section, is_layer, lowered

type Keys = tuple[str, ...]

LAYER_KEYS = frozenset(key for keys in ORIGINS for key in keys)
KEYS_OF_ONE_FILE = frozenset(
    {*ReadOptions.model_fields, "months", "positive", "water_level", "is_unasked", "additional_paths"}
)
"""The settings that describe a file, and so do not pass to the file that replaces it."""


def merge_settings(current: Any, change: Any, keys: Keys = ()) -> Any:
    """Return the unvalidated settings of `current` with `change` merged in.

    `current` is a section, or the raw settings of one, at the path `keys` of the study. In `change`, None removes a
    key. A new layer keeps what is declared about its factor or inventory, but not how the old layer was read.
    """
    is_section = keys == ("inventory",) or (len(keys) == 2 and keys[0] == "factors")
    if isinstance(current, list | tuple) and keys == ("inventory", "additional_paths") and isinstance(change, Mapping):
        return [merge_settings(layer, change.get(str(index), {})) for index, layer in enumerate(current)]
    if is_layer(current) and not isinstance(current, Layer) and not _is_range(current):
        current = {"path": current}
    settings = dict(current.given if isinstance(current, Section) else current if isinstance(current, Mapping) else {})
    # An object may be the one that a saved study only names, whose reading options then still hold.
    has_own_keys = is_section or keys == ("bathymetry",) or (isinstance(current, Layer) and InMemory.of(change))
    if has_own_keys and settings and is_layer(change) and (is_section or not isinstance(change, Layer)):
        layer_keys = list(LAYER_KEYS & settings.keys())
        change = {layer_keys[0] if len(layer_keys) == 1 else "path": change}
    if not isinstance(change, Mapping):
        return change
    if keys[:1] == ("stability",) and "by" in change.keys() - settings.keys():  # Classes replace a layer whole.
        return change
    new_layer_keys = {key for key in LAYER_KEYS & change.keys() if _replaces_layer(settings.get(key), change[key])}
    if new_layer_keys and (is_section or "path" in settings):
        origin_keys = {key for origin in ORIGINS if new_layer_keys & set(origin) for key in origin}
        stale_keys = KEYS_OF_ONE_FILE | (LAYER_KEYS - origin_keys) | new_layer_keys
        settings = {key: value for key, value in settings.items() if key not in stale_keys}
    for key, value in change.items():
        if value is None:
            _check_removable(key, current, keys)
            settings.pop(key, None)
        elif (merged := merge_settings(settings.get(key), value, (*keys, key))) != {} or value == {} or key in settings:
            settings[key] = merged
    return settings


def nest_settings(values: Mapping[Keys, Any]) -> dict[str, Any]:
    """Return nested settings from `values`, which are keyed by their paths."""
    settings: dict[str, Any] = {}
    for (*parents, key), value in values.items():
        reduce(lambda section, parent: section.setdefault(parent, {}), parents, settings)[key] = value
    return settings


def _is_range(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(end, int | float) for end in value)


def _replaces_layer(previous: Any, value: Any) -> bool:
    """To give again an object that a saved study only names is no change of layer."""
    memory = previous.memory if isinstance(previous, Layer) else previous
    is_placeholder = isinstance(memory, InMemory) and memory.content is None
    return (is_layer(value) or (isinstance(value, Mapping) and "path" in value)) and not is_placeholder


def _check_removable(key: str, current: Any, keys: Keys) -> None:
    if isinstance(current, Section):
        known_keys, advice = list(type(current).model_fields), ""
    elif keys == ("factors",):
        known_keys, advice = list(current or ()), " To leave out a factor that comes by default, use 'without'."
    else:  # Raw settings do not show which keys exist.
        return
    if key not in known_keys:
        message = f"There is no '{key}' to remove. {suggestion(str(key), map(str, known_keys))}{advice}"
        raise InputError(message, Code.UNKNOWN_NAME)


def check_preset_applies(preset: Any, model: Mapping[str, Any], owner: str) -> None:
    """`model` has the keys that were given under [model]. A saved study gives them all."""
    if {"sample_size", "scaling"} <= model.keys() and lowered(preset) != model.get("preset"):
        raise InputError(
            f"A preset gives defaults, but {owner} has all its settings filled in, so it would change nothing. "
            "Give it with the original inputs.",
            Code.CONFLICTING_SETTINGS,
            "model.preset",
        )
