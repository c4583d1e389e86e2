"""Numbers as people type them: decimal commas, grouped thousands, words for "missing"."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

BLANKS = {
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "<null>",
    "nodata",
    "no data",
    "-",
    "--",
    "\u2013",
    "\u2014",
}

UNCLEAR = "?"

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[.,' \u00a0\u202f\u2019])\d{3}((?P=group)\d{3})*(?P<rest>[.,]\d+)?")
_PART = r"\d+(?:[.,]\d+)?"
_MARKS = r"""[\s°:'"′\u2019\u201d\u0301]"""
_ANGLE = re.compile(
    rf"(?P<before>[NSEW])?\s*(?P<sign>[+-])?(?P<parts>{_PART}(?:{_MARKS}+{_PART}){{0,2}}){_MARKS}*(?P<after>[NSEW])?",
    re.IGNORECASE,
)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class AmbiguousNumberError(ValueError):
    """A number such as 1,234, with nothing to tell a decimal comma from a thousands separator."""


def is_blank(text: str) -> bool:
    return text.casefold() in BLANKS


def find_missing_labels(labels: Sequence[str]) -> list[bool]:
    """Return which of a column's distinct class `labels` mean no data.

    "Na" and "Nan" are names, as no program writes a missing value so. Among short codes in capitals, so is "NA".
    """
    names = [label for label in labels if not is_blank(label)]
    are_codes = len(names) > 2 and all(len(name) <= 3 and name.isupper() for name in names)
    return [is_blank(label) and label not in ("Na", "Nan", "NA" if are_codes else None) for label in labels]


def is_number(text: str) -> bool:
    text = _plain(text)
    return bool(_PLAIN.fullmatch(text) or _GROUPED.fullmatch(text))


def decimal_marks(texts: Iterable[str]) -> Counter[str]:
    """The decimal marks of the numbers that can be read in only one way."""
    marks: Counter[str] = Counter()
    for text in map(_plain, texts):
        if ("," not in text and "." not in text) or _EITHER.fullmatch(text):
            continue
        if grouped := _GROUPED.fullmatch(text):
            if grouped["rest"] or grouped["group"] in ",.":
                marks[grouped["rest"][0] if grouped["rest"] else "," if grouped["group"] == "." else "."] += 1
        elif _PLAIN.fullmatch(text):
            marks["," if "," in text else "."] += 1
    return marks


def decimal_mark(marks: Counter[str]) -> str | None:
    """The mark that the numbers agree on; UNCLEAR if they do not, or if one comma is all that there is to go by."""
    if not marks[","]:
        return "." if marks else None
    if marks["."] >= 10 * marks[","]:
        return "."
    return "," if marks[","] >= max(10 * marks["."], 2) else UNCLEAR


def parse_number(text: str, mark: str | None) -> float:
    """The number in `text`, or NaN for a blank. `mark` decides where a comma or a point could be either."""
    text = _plain(text)
    if is_blank(text) or text.casefold() == "none":
        return float("nan")
    if _EITHER.fullmatch(text):
        if mark == UNCLEAR or (mark is None and "," in text):
            raise AmbiguousNumberError(text)
        return float(text.replace(",", ".") if (mark or ".") in text else re.sub("[.,]", "", text))
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["group"], "")
    if not _PLAIN.fullmatch(text):
        raise ValueError(text)
    return float(text.replace(",", "."))


def parse_angle(text: str) -> float:
    """Degrees from 3°58'12.5"S, S 3 58.2, -3:58:12 or 3.97° S. South and west are negative."""
    text = _plain(re.sub(r"(?<=\d)-(?=\d)", " ", text).replace("º", "°").replace("˚", "°")).strip()
    text = re.sub(r"(?<=\d)\s*(?:deg|d)(?![a-z])|(?<=\d)m(?:\s*([\d.,]+)s)?", r" \1", text)
    if not (found := _ANGLE.fullmatch(text)) or (found["before"] and found["after"]):
        raise ValueError(text)
    *whole, last = parts = [float(one.replace(",", ".")) for one in re.findall(_PART, found["parts"])]
    if any(one >= 60 for one in parts[1:-1]) or (whole and last > 60) or any(one % 1 for one in whole):
        raise ValueError(text)
    size = sum(part / 60**at for at, part in enumerate(parts))
    # Beyond 360 it is a grid reference, whose letter names its axis or its hemisphere and is no sign.
    is_negative = found["sign"] == "-" or ((found["before"] or found["after"] or "N").upper() in "SW" and size <= 360)
    return -size if is_negative else size


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\u2212", "-")
