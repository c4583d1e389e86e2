"""Reads what earlier releases stored as today's release would have stored it."""

import re
from typing import Any

from slipmap.core.codes import Code
from slipmap.core.diagnostics import report
from slipmap.results.result import Result
from slipmap.study.changes import Keys, nest_settings
from slipmap.study.schema import Study

_GUESSING_RELEASE = re.compile(r"0\.[0-5]\.")
# These match messages that are stored in result folders of 0.2 to 0.5, and so never change.
_NODATA_NOTE = re.compile(r": (?:the constant area of )?(\S+) .* give --nodata none\.$")
_ENLARGEMENT_NOTE = re.compile(r" repeats its rows and columns: .* about ([\d.]+) times")
_BLUR_NOTE = re.compile(r": \d+ classes \(.* were blurred by ")
_CRS_UNIT_NOTE = re.compile(r" does not give the unit of its heights, so that of its CRS was used: (.+?)\. If ")
_ENCODING_NOTE = re.compile(r" is not UTF-8, and was read as ([\w-]+)\. ")
_MAXIMUM_WAVE_NOTE = "The wave height was taken for that of the highest wave."


def add_recorded_answers(study: Study, result: Result) -> Study:
    """Return `study`, which `result` saved, with the readings that the result's diagnostics record.

    Before 0.6, slipmap chose a reading and noted it where it now asks. The result's layers must be read as they were
    then, or they would no longer give its scores.
    """
    if not _GUESSING_RELEASE.match(result.summary["slipmap"]):
        return study
    answers: dict[Keys, Any] = {}
    if (study.dem and study.dem.nodata == "none") or any(each.code == "below-sea-level" for each in result.diagnostics):
        answers["all_land",] = True
    if any(each.message.startswith(_MAXIMUM_WAVE_NOTE) for each in result.diagnostics):
        answers["waves", "height_is"] = "maximum"
    for keys, layer in study.layers_by_path.items():
        if keys[0] == "table" or (keys[0] == "factors" and (layer.field or study.factors[keys[1]].field)):
            answers[*keys, "repair"] = True  # Class names were merged without a note.
        for message in (each.message for each in result.diagnostics if each.message.startswith(layer.name)):
            note = message.removeprefix(layer.name)
            for key, value in _parse_reading(note, is_surface=keys[0] in ("dem", "bathymetry")).items():
                if getattr(layer, key) is None:
                    answers[*keys, key] = value
            if (match := _ENLARGEMENT_NOTE.match(note)) and float(match[1]) < 1.5:
                report(
                    Code.UNLIKE_TRAINING,
                    f"An earlier slipmap smoothed {layer.name}, perhaps only for its rounded heights. It may now be "
                    "read as it is stored, and its scores then differ. Make the model again with `slipmap map`.",
                )
    return study.with_changes(**nest_settings(answers)) if answers else study


def _parse_reading(note: str, is_surface: bool) -> dict[str, Any]:
    """Return the reading options that repeat what `note` says of a layer."""
    if match := _NODATA_NOTE.match(note):
        # Round values and class codes are no longer candidates for a factor's collar.
        is_positive = re.fullmatch(r"[\d.e+]+", match[1]) and float(match[1]) > 0
        return {"repair": True} | ({"nodata": float(match[1])} if is_positive and not is_surface else {})
    if _ENLARGEMENT_NOTE.match(note) or _BLUR_NOTE.match(note):
        return {"repair": True}
    if match := _ENCODING_NOTE.match(note):
        return {"encoding": match[1]}
    return {"units": match[1]} if (match := _CRS_UNIT_NOTE.match(note)) else {}
