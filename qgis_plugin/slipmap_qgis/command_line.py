"""The arguments for slipmap, from the values of an algorithm's parameters."""

import json
import re
from typing import Any

from qgis.core import QgsProcessingException

OTHER_SETTINGS = "*"
"""The key of the hint for a setting that has no box of its own."""


def arguments_for(entries: list[dict[str, Any]], values: dict[str, Any]) -> list[str]:
    """An entry goes to a `key` of the study, to a `flag`, or else before the flags."""
    plain: list[str] = []
    flags: list[str] = []
    names: set[tuple[str, str]] = set()
    for entry in entries:
        if (value := values[entry["name"]]) is None or entry.get("is_part"):
            continue
        if entry["kind"] == "flags":
            flags += _split_flags(value)
        elif entry.get("is_list"):
            flags.append(f"--set={entry['key']}={json.dumps([layer for _, layer in value])}")
        elif entry["kind"] == "layers":
            for name, layer in value:
                if (entry["key"], name) in names:
                    raise QgsProcessingException(f"Two of the layers are called '{name}'. Rename one, or give it once.")
                names.add((entry["key"], name))
                one = {entry["under"]: layer, **entry.get("with", {})} if "under" in entry else layer
                flags.append(f"--set={entry['key']}={json.dumps({name: one})}")
        elif "key" in entry and "flag" not in entry:
            flags.append(f"--set={entry['key']}={json.dumps(entry.get('means', value))}")
        elif "flag" in entry:
            flags.append(entry["flag"] if value is True else f"{entry['flag']}={value}")
        elif isinstance(value, dict):  # A layer, with the way to read it.
            field = values.get(f"{entry['name']}_FIELD") or value.get("field")
            plain.append(value["path"] + (f"#{field}" if field else ""))
            flags += [f"--{key}={value['path']}={one}" for key, one in value.items() if key not in ("path", "field")]
        else:
            plain.append(value)
    return [*plain, *flags]


def _split_flags(text: str) -> list[str]:
    """Split typed flags at each `--`, so that a value with spaces needs no quotes."""
    flags = [flag.strip().split(None, 1) for flag in re.split(r"(?:^|\s)(?=--)", text) if flag.strip()]
    return ["=".join(parts).replace('"', "") for parts in flags]


def hints_for(entries: list[dict[str, Any]]) -> dict[str, str]:
    """slipmap's messages name flags. By the setting that a message gives, this says what to do in the dialog."""
    boxes = {entry.get("key") or entry["name"].lower(): f"In this dialog, see '{entry['label']}'." for entry in entries}
    answers = [
        f"In this dialog, type the flag under '{entry['label']}'." for entry in entries if entry["kind"] == "flags"
    ]
    return boxes | {
        OTHER_SETTINGS: "".join(answers),
        "field": "In QGIS, style a vector layer as Categorized or Graduated by that field, and a raster by one band.",
        "factors": "In QGIS, each factor takes the name of its layer.",
    }
