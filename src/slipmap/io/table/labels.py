"""Which rows of a table are landslides, by a column of answers or of counts."""

import re

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import by_class
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, find_name, listing
from slipmap.core.spelling import label_key
from slipmap.io.table.numerals import is_number
from slipmap.io.table.table import Table

_LABEL_NAME = re.compile(r"label|class|target|(is_?)?(ls|lsl|lslpts|(land)?slides?)|presence|occurrence")
_YES = {
    *("true", "yes", "y", "t", "landslide", "slide", "unstable", "present", "presence"),
    *("wahr", "ja", "vrai", "oui", "verdadero", "sí", "si", "sì", "sim", "да", "是"),
}
_NO = {
    *("false", "no", "n", "f", "none", "stable", "absent", "absence"),
    *("falsch", "nein", "faux", "non", "falso", "não", "нет", "否"),
}
_NEGATION = re.compile(r"(no[nt]?|without|sin|sem|sans|keine?|nicht|非|无|不|не)[\s_-]*(?P<rest>.+)")


def is_label_name(name: str) -> bool:
    return bool(_LABEL_NAME.fullmatch(name.casefold()))


def split_label(table: Table, label: str) -> tuple[str, str | None]:
    """The column of COLUMN or COLUMN=VALUE, and the value that marks a landslide."""
    name, _, value = (label, "", "") if label in table.columns else label.partition("=")
    return table.find(name.strip()), value.strip() or None


def read_labels(table: Table, label: str) -> Array:
    """1 for a landslide, 0 for none and NaN for a blank."""
    name, value = split_label(table, label)
    classes, positions = table.classes(name)
    if not value and _word(re.sub(r"^is[ _]?", "", label_key(name)), []) == 0 and len(name) > 2:
        raise InputError(
            f"By its name, '{name}' marks the places that did not slide. Say which of {listing(classes, 6)} is a "
            f"landslide: --label {name}=VALUE.",
            Code.AMBIGUOUS_INPUT,
            "inventory.label",
        )
    if value:
        marked = find_name(value, classes, f"No row of {table.layer.name} has, in '{name}', the value")
        found: list[float] | None = [float(one == marked) for one in classes]
    elif (found := answers(classes)) and all(map(is_number, classes)):
        _report_on_numbers(table, name, classes, found)
    if found is None:
        odd = next((one for one in classes if not is_number(one) and _word(one, []) is None), None)
        where = f"{table.place_of(name, odd)} is neither yes nor no" if odd else f"'{name}' has no 0 and no 'no'"
        raise InputError(
            f"{where}, so it is not clear which of {listing(classes, 6)} marks a landslide. Say which: "
            f"--label {name}=VALUE.",
            Code.AMBIGUOUS_INPUT,
            "inventory.label",
        )
    return by_class(found, positions)


def answers(classes: tuple[str, ...]) -> list[float] | None:
    """What each distinct value says, or None if that is in doubt. Beside 0 and 1, -1 or 255 is a blank."""
    if all(map(is_number, classes)):
        numbers = np.array(classes, float)
        if len(numbers) > 1 and numbers.min() > 0:
            return None
        is_null = (numbers < 0) | ((numbers >= 9) & (set(numbers[numbers < 9]) == {0, 1}) & (len(numbers) == 3))
        return np.where(is_null & (0 in numbers), np.nan, numbers > 0).tolist()
    keys = list(map(label_key, classes))
    found = [_word(key, keys) for key in keys]
    negated = {match["rest"] for key in keys if (match := _NEGATION.fullmatch(key))}
    found = [1 if key in negated else one for key, one in zip(keys, found)]
    return None if None in found else [float(one or 0) for one in found]


def says_no(value: str, values: tuple[str, ...]) -> bool:
    return (
        float(value) <= 0 if all(map(is_number, values)) and value else _word(value, list(map(label_key, values))) == 0
    )


def _word(text: str, others: list[str]) -> float | None:
    key = re.sub(r"[.,]0+$", "", label_key(text))
    if key in _YES | {"1"} or key in _NO | {"0"}:
        return float(key in _YES | {"1"})
    negated = _NEGATION.fullmatch(key)
    if negated and (negated["rest"].rstrip("s") in _YES or negated["rest"] in others):
        return 0
    return 1 if key.rstrip("s") in _YES else None


def _report_on_numbers(table: Table, name: str, classes: tuple[str, ...], found: list[float]) -> None:
    if found.count(1) > 1:
        report(
            Code.ASSUMED_LABELS,
            f"{table.layer.name}: '{name}' runs up to {classes[-1]}, and any row above 0 was taken for a landslide. "
            f"If these are codes, give --label {name}=VALUE.",
            "inventory.label",
        )
    if blanks := [one for one, answer in zip(classes, found) if np.isnan(answer)]:
        message = f"{table.layer.name}: rows with {listing(blanks)} in '{name}' are neither landslides nor stable."
        report(Code.ROWS_LEFT_OUT, message, "inventory.label")
