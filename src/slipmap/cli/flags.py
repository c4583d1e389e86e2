"""Flags are shorthand for a study file: this turns them into one Study."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from slipmap.cli.options import READING
from slipmap.cli.reading_flags import with_reading_flags
from slipmap.cli.startup import preload
from slipmap.core.codes import Code
from slipmap.core.diagnostics import collecting
from slipmap.core.errors import InputError
from slipmap.io.archives import is_archive
from slipmap.io.formats import format_of
from slipmap.io.raster.band_choice import REDUCTIONS
from slipmap.io.table.places import coordinate_pair, coordinates
from slipmap.io.table.reader import read_table
from slipmap.io.vector.files import read_vector
from slipmap.io.vector.geometry import has_varying_z
from slipmap.study.changes import check_preset_applies, merge_settings
from slipmap.study.files import build_study, read_settings
from slipmap.study.layers import Layer, is_survey_keyword, lowered
from slipmap.study.paths import absolute, matching, split_reference
from slipmap.study.schema import Study, StudyFile

_KINDS = {"factor": None, "categorical": "categorical", "ordinal": "ordinal", "distance_to": None}
_INVENTORY_FILES = {"surveyed": "surveyed", "stable": "stable", "test_inventory": "test"}
_KEYED_FLAGS = ("set", "kind", "effect_range", *READING)
"""Repeatable flags of the form KEY=VALUE, in which each KEY takes one value."""
_SECTIONS = {
    "method": "model",
    "preset": "model",
    "clusters": "model",
    "levels": "model",
    "levels_by": "model",
    "weak_ground": "model",
    "learn_by": "inventory",
    "learn_from": "inventory",
    "sweep": "model",
    "splits": "validation",
    "workers": "run",
}


def study_from_flags(sources: list[str] | None, flags: dict[str, Any]) -> Study:
    """The study of a DEM, a table or a study file, with the flags that were given on top."""
    flags = {name: value for name, value in flags.items() if value is not None and value is not False and value != ()}
    _check_no_conflicts(flags)
    is_seabed = "bathymetry" in flags or "positive" in flags or flags.get("preset", "").lower() == "submarine"
    draft = _Draft.of(sources, is_seabed) if sources else _Draft({"seabed": is_seabed})
    file_values = _flatten(draft.settings)
    if "positive" in flags:
        draft.section("bathymetry")["positive"] = flags["positive"]
    if "inventory" in flags:
        first, *others = map(absolute, flags["inventory"])
        draft.merge({"inventory": {"path": first, "additional_paths": others or None}})
    if "separate_points" in flags or "join_points" in flags:
        draft.section("inventory")["join_points"] = "join_points" in flags
    if "preset" in flags:
        check_preset_applies(flags["preset"], draft.section("model"), sources[0] if sources else "")
    draft.set_levels(flags)
    for name, section in _SECTIONS.items():
        if name in flags:
            draft.section(section)[name] = flags[name]
    for flag, key in _INVENTORY_FILES.items():
        if flag in flags:
            draft.section("inventory")[key] = (
                flags[flag] if key == "surveyed" and is_survey_keyword(flags[flag]) else absolute(flags[flag])
            )
    for name in ("label", "date", "test_from"):
        if name in flags:
            draft.section("inventory")[name] = flags[name]
    if "where" in flags:
        draft.section("inventory")["where"] = _conditions(flags["where"])
    if "no_report" in flags:
        draft.section("output")["report"] = False
    if "no_reach" in flags:
        draft.section("output")["reach"] = False
    if "reach_angle" in flags:
        draft.section("reach")["angle"] = _angles(flags["reach_angle"])
    if "whole_catchment" in flags:
        draft.section("reach")["whole_catchment"] = True
    if "zones" in flags or "min_zone" in flags:
        draft.section("output").update(
            {"zones": True} | ({"min_zone_ha": flags["min_zone"]} if "min_zone" in flags else {})
        )
    if "slope_units" in flags or "unit_size" in flags:
        size = {"unit_size_ha": flags["unit_size"]} if "unit_size" in flags else {}
        draft.section("output").update({"slope_units": True} | size)
    if "export_factors" in flags:
        draft.section("output")["factors"] = True
    draft.settings |= {key: absolute(flags[key]) for key in ("mask", "mapping_units") if key in flags}
    draft.settings |= {key: flags[key] for key in ("seed", "title", "author", "all_land", "has_sea") if key in flags}
    for reference in flags.get("overlay", ()):
        draft.add_overlay(reference)
    if "without" in flags:
        draft.settings["without"] = [*draft.settings.get("without", ()), *flags["without"]]

    for flag in _KINDS:
        for reference in flags.get(flag, ()):
            draft.add_factor(flag, reference)
    if "reference" in flags and _is_file(flags["reference"]):
        draft.section("factors")["reference"] = {"path": absolute(flags["reference"]), "role": "reference"}
    elif "reference" in flags:
        draft.settings["reference"] = flags["reference"]
    for name in flags.get("terrain", ()):
        draft.section("factors").setdefault(name, {})
    if both := set(flags.get("increases", ())) & set(flags.get("decreases", ())):
        raise InputError(
            f"'{both.pop()}' is given both as increasing and as decreasing susceptibility. Keep one.",
            Code.CONFLICTING_SETTINGS,
        )
    for effect in ("increases", "decreases"):
        for name in flags.get(effect, ()):
            draft.factor(name)["effect"] = effect
    for name, _, ends in (one.rpartition("=") for one in flags.get("effect_range", ())):
        if not name or len(_numbers(ends)) != 2:
            message = f"--effect-range needs a factor and two values, and got '{ends}'. Write it as NAME=LOW,HIGH."
            raise InputError(message, Code.INVALID_SETTING, "effect_range")
        draft.factor(name)["effect_range"] = _numbers(ends)
    for name in flags.get("bias", ()):
        draft.factor(name)["role"] = "bias"
    for key in ("trust", "extrapolate"):
        for name in flags.get(key, ()):
            draft.factor(name)[key] = True
    for name, _, kind in (one.rpartition("=") for one in flags.get("kind", ())):
        if not name:
            raise InputError(f"--kind {kind} names no factor. Write it as NAME={kind}.", Code.INVALID_SETTING, "kind")
        draft.factor(name)["kind"] = kind
    set_keys: set[str] = set()
    for setting in flags.get("set", ()):
        previous_values = _flatten(draft.settings)
        draft.set(setting)
        values = _flatten(draft.settings)
        _check_unchanged(
            {key for key, text in previous_values.items() if text != file_values.get(key)}, previous_values, values
        )
        set_keys |= {key for key, text in values.items() if text != previous_values.get(key)}
    study = build_study(draft.settings, draft.file.path and draft.file.path.parent, draft.file)
    preload(needs_vectors=study.output.zones or study.output.slope_units or any(map(_is_vector, study.layers)))
    changed_study = with_reading_flags(study, flags)
    if reading_keys := {key for key in set_keys if key.rpartition(".")[2] in READING}:
        _check_unchanged(reading_keys, _flatten(study.model_dump()), _flatten(changed_study.model_dump()))
    return changed_study


def _check_unchanged(keys: set[str], previous_values: dict[str, str], values: dict[str, str]) -> None:
    """Refuse a second value for any of `keys`, which earlier flags have set."""
    for key in sorted(keys & previous_values.keys() & values.keys()):
        if previous_values[key] != values[key]:
            message = f"--set and another flag give '{key}' both {previous_values[key]} and {values[key]}. Keep one."
            raise InputError(message, Code.CONFLICTING_SETTINGS, "set")


def _flatten(settings: Any, prefix: str = "") -> dict[str, str]:
    """Return each value as text, by its dotted key. A layer has the same key with its `path` or without."""
    if not isinstance(settings, dict):
        return {prefix.removesuffix(".path").lstrip("."): str(settings)}
    return {key: text for name, value in settings.items() for key, text in _flatten(value, f"{prefix}.{name}").items()}


def _check_no_conflicts(flags: dict[str, Any]) -> None:
    """Refuse flags of which one would override another."""
    if "separate_points" in flags and "join_points" in flags:
        raise InputError("--separate-points and --join-points are opposites. Keep one.", Code.CONFLICTING_SETTINGS)
    assignments = [(flag, *text.partition("=")[::2]) for flag in _KEYED_FLAGS for text in flags.get(flag, ())]
    assignments = [(flag, key, value) if value else (flag, "", key) for flag, key, value in assignments]
    named_layers = [_named(text) for flag in _KINDS for text in flags.get(flag, ())]
    assignments += [("factor", name, reference) for name, reference in named_layers if name]
    values: dict[tuple[str, str], str] = {}
    for flag, key, value in assignments:
        is_merged = flag == "set" and value.lstrip().startswith("{")
        if not is_merged and values.setdefault((flag, key), value) != value:
            raise InputError(
                f"--{flag.replace('_', '-')} gives {f"'{key}' " * bool(key)}both {values[flag, key]} and {value}. "
                "Keep one.",
                Code.CONFLICTING_SETTINGS,
            )


def split_list(text: str) -> list[str]:
    """Semicolons separate items that have commas in them. Chinese and Arabic have marks of their own."""
    text = text.strip("[] ").translate({0xFF0C: ",", 0x3001: ",", 0x060C: ",", 0xFF1B: ";"})
    return [one.strip() for one in text.split(";" if ";" in text else ",")]


def _numbers(text: str) -> list[str]:
    return [one.replace(",", ".").rstrip("%° ") for one in split_list(text)]


def _angles(text: str) -> str | list[str]:
    """One, or a range such as 20,35 or 20-35. "22,5" would run backwards, so it is a decimal."""
    ends = _numbers(re.sub(r"(?<=[\d°])\s*(-|\u2013|:|\.\.|to)\s*(?=\d)", ";", text))
    if re.fullmatch(r"\d+,\d", text.strip("° ")) and int(ends[1]) < int(ends[0]):
        return ".".join(ends)
    return ends[0] if len(ends) == 1 else ends


def _is_vector(layer: Layer) -> bool:
    with suppress(InputError):  # The run names every fault at once.
        return format_of(layer) == "vector"
    return False


def _conditions(given: list[str]) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for condition in given:
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError(
                f"--where {condition} has no value. Write it as FIELD=VALUE, such as type=slide.",
                Code.INVALID_SETTING,
                "inventory.where",
            )
        conditions.setdefault(name.strip(), []).append(value.strip())
    return conditions


def _factor_name(path: Path, part: str | None) -> str:
    """The field or variable that FILE#NAME picks, or else the file."""
    picked = (part or "").rpartition("#")[2].partition(":")[0]
    if picked.isdigit() or picked in REDUCTIONS:
        return f"{_stem(path)}_{picked}"
    is_member = is_archive(path) and "." in picked
    return (_stem(Path(picked)) if is_member else picked) or _stem(path)


def _stem(path: Path) -> str:
    """What a layer is called: its file or, where that is a pattern or one part of an ArcInfo grid, its folder."""
    path = path.with_suffix("") if path.suffix.lower() in (".gz", ".zip") and len(path.suffixes) > 1 else path
    return path.parent.name if path.suffix.lower() == ".adf" else path.stem.strip("*_- ") or path.parent.name


def _named(reference: str) -> tuple[str, str]:
    """The two parts of [NAME=]FILE."""
    name, equals, rest = reference.partition("=")
    return (name, rest) if equals and name and not _is_file(reference) else ("", reference)


def _is_file(reference: str) -> bool:
    return matching(split_reference(absolute(reference))[0])[0].exists()


def _is_soundings(source: str, is_seabed: bool) -> bool:
    """Whether a table is a surface, with coordinates and one value, and not a list of sites with factors."""
    layer = Layer.model_validate(source)
    if layer.field or layer.path.suffix.lower() == ".xyz" or not is_seabed:
        return bool(layer.field or layer.path.suffix.lower() == ".xyz")
    with collecting():  # The run reads the table again, and gives its notes then.
        if format_of(layer) == "vector" and has_varying_z(read_vector(layer)[0]):
            return True
        table = read_table(layer).as_points()
        # Three columns of class codes are no coordinates: they repeat too much.
        is_spread = coordinate_pair(table) is not None and len(set(coordinates(table)[0])) > 4
    return len(table.columns) == 3 and is_spread


@dataclass
class _Draft:
    """A study's settings, not yet validated."""

    settings: dict[str, Any]
    file: StudyFile = field(default_factory=StudyFile)
    aliases: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, sources: list[str], is_seabed: bool) -> _Draft:
        source = sources[0]
        path, _ = split_reference(absolute(source))
        if len(sources) > 1:
            if format_of(path, is_surface=True) != "raster" or {absolute(one).suffix for one in sources} != {
                path.suffix
            }:
                raise InputError(
                    f"'{sources[1]}' follows the input without a flag. Put a flag before each layer, and quotes "
                    "round a name with spaces. A table of stable samples goes after --stable.",
                    Code.INVALID_SETTING,
                )
            return cls({"bathymetry" if is_seabed else "dem": [absolute(one) for one in sources]})
        if path.suffix.lower() == ".toml":
            settings, file = read_settings(path)
            if is_seabed and "bathymetry" not in settings:
                settings |= {"bathymetry": settings.pop("dem")} if "dem" in settings else {"seabed": True}
            return cls(settings, file)
        if format_of(Layer.model_validate(source), is_surface=True) != "raster" and not _is_soundings(
            source, is_seabed
        ):
            return cls({"table": absolute(source), "seabed": is_seabed})
        return cls({"bathymetry" if is_seabed else "dem": absolute(source)})

    def merge(self, change: dict[str, Any]) -> None:
        self.settings = merge_settings(self.settings, change)

    def section(self, name: str) -> dict[str, Any]:
        if not isinstance(self.settings.setdefault(name, {}), dict):
            self.settings[name] = {"path": self.settings[name]}
        return self.settings[name]

    def set_levels(self, flags: dict[str, Any]) -> None:
        """A study file's count of levels gives way to a list, and its breaks to another rule."""
        readers = {"level_breaks": _numbers, "level_names": split_list, "level_colours": split_list}
        if lists := {name: read(flags[name]) for name, read in readers.items() if name in flags}:
            self.section("model").pop("levels", None)
        if "levels_by" in flags and lowered(flags["levels_by"]) != lowered(self.section("model").get("levels_by")):
            self.section("model").pop("level_breaks", None)
        if lists:
            self.section("model").update(lists)

    def add_factor(self, flag: str, reference: str) -> None:
        factors, kind = self.section("factors"), {"kind": _KINDS[flag]} if _KINDS[flag] else {}
        if "table" in self.settings and flag != "distance_to" and not _is_file(reference.rpartition("=")[2]):
            factors[reference] = factors.get(reference, {}) | kind
            if flag == "factor":
                self.settings.setdefault("columns", [])  # Naming the plain factors leaves the other columns out.
            return
        given_name, reference = _named(reference)
        path, part = split_reference(absolute(reference))
        names = [_factor_name(path, part), f"{_stem(path)}_{(part or flag).replace(':', '_')}"]
        names.append(f"{path.parent.name}_{path.name}_{part or flag}")
        entry = {"distance_to" if flag == "distance_to" else "path": absolute(reference), **kind}
        if given_name:  # It replaces the study's layer of that name, and keeps what is declared about the factor.
            self.merge({"factors": {given_name: entry}})
            return
        if entry in factors.values():
            raise InputError(f"{reference} is given twice. Give each factor once.", Code.CONFLICTING_SETTINGS)
        name = next((name for name in names if name not in factors), f"{names[0]}_{len(factors)}")
        factors[name] = entry
        for alias in (path.stem, path.name, reference):
            self.aliases.setdefault(alias.casefold(), name)

    def set(self, text: str) -> None:
        key, equals, value = text.partition("=")
        if not (key and equals):
            message = f"--set {text} has no key or no value. Write it as KEY=VALUE, such as waves.period=8."
            raise InputError(message, Code.INVALID_SETTING, "set")
        change: Any = value
        with suppress(ValueError):
            change = json.loads(value)
        if key == "model.preset":
            check_preset_applies(change, self.section("model"), "the study file")
        for name in reversed(key.strip().split(".")):
            change = {name: change}
        self.merge(change)

    def add_overlay(self, reference: str) -> None:
        (name, reference), overlays = _named(reference), self.section("overlays")
        name = name or _stem(split_reference(absolute(reference))[0])
        overlays[f"{name} {len(overlays) + 1}" if name in overlays else name] = absolute(reference)

    def factor(self, name: str) -> dict[str, Any]:
        """A factor's settings, found by its name or its file's."""
        factors = self.section("factors")
        name = (self.aliases | {other.casefold(): other for other in factors}).get(name.casefold(), name)
        factors[name] = merge_settings(factors.get(name), {})
        return factors[name]
