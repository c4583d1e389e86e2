"""What a factor is, and how its values are held."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from slipmap.core.compiled import Array
from slipmap.core.spelling import label_key

type Kind = Literal["numeric", "circular", "categorical", "ordinal", "interval"]

type Values = dict[str, Array]
"""float32 arrays by factor name, in the user's units, with NaN where a value is missing.

Rows run along the last axis. An interval has the shape (2, rows): low, then high. A category is a
position in its column's labels, and an ordinal class is its code.
A direction is in degrees clockwise from grid north, or FLAT.
"""

type TableRows = list[dict[str, Any]]
"""One of a result's small tables. Its columns depend on the study, and a command need not import pandas for it."""

SLOPES = ("slope", "seabed_slope")

FLAT = -1.0
"""The aspect of level ground."""


@dataclass(frozen=True)
class Column:
    """One factor."""

    name: str
    kind: Kind = "numeric"
    units: str = ""
    labels: tuple[str, ...] = ()
    quantity: str = ""
    """What it measures, where slipmap knows: "distance", or a terrain attribute such as "slope"."""
    effect: str | None = None
    """"increases", "decreases" or "none": what the user expects higher values to do to susceptibility."""
    weight: float = 1.0
    """Its weight in the prior."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """The expected susceptibility of each class, by label; higher is more susceptible."""
    distance_weight: float = 1.0
    """Its weight in the distance between two cells."""
    role: str = "factor"
    codes: tuple[str, ...] = ()
    """Where a raster's classes have names, the code of each label. A class may be called by either."""
    given_units: str = ""
    """Where a slope was converted, the units that it came in."""
    effect_range: tuple[float, ...] = ()
    """The low and the high value between which its effect grows, if they do not depend on the area."""

    @property
    def direction(self) -> int:
        """-1 if higher values are expected to lower susceptibility, and otherwise 1."""
        return -1 if self.effect == "decreases" else 1

    def label_for(self, name: str) -> str:
        """The label that a name stands for, if it is a class's code and no class's label."""
        return self.labels[self.codes.index(name)] if name in self.codes and name not in self.labels else name

    def positions_of(self, other: Column) -> list[int | None]:
        """Where each class of another layer stands among these labels. A raster without names goes by its codes."""
        by_code = bool(self.codes) != bool(other.codes) and not set(self.labels) & set(other.labels)
        own, theirs = ((one.codes or one.labels) if by_code else one.labels for one in (self, other))
        # An older model may have learnt two spellings as two classes.
        exact, alike = ({key(label): at for at, label in enumerate(own)} for key in (str, label_key))
        return [exact.get(label, alike.get(label_key(label))) for label in theirs]

    def label_of(self, value: float) -> str:
        """A class's name. Categories count their labels from 0, and ordinal classes from 1."""
        return self.labels[int(value) - (self.kind == "ordinal")] if self.labels else number_label(value)


def midpoints(values: Array) -> Array:
    """One number a row: an interval's midpoint, or the value itself."""
    return values if values.ndim == 1 else (values[0] + values[1]) * np.float32(0.5)


def by_class(values: Sequence[Any] | Array, positions: Array, missing: Any = np.nan) -> Array:
    """Each row's entry of `values`, which has one for each class. A position of NaN gets `missing`."""
    return np.append(values, missing)[np.fmin(positions, len(values)).astype(np.int64)]


def select_rows(values: Values, rows: Array | slice) -> Values:
    return {name: np.ascontiguousarray(array[..., rows]) for name, array in values.items()}


def join_rows(parts: Sequence[Values]) -> Values:
    return {name: np.concatenate([part[name] for part in parts], -1) for name in parts[0]}


def count_rows(values: Values) -> int:
    return next(iter(values.values())).shape[-1]


def number_label(number: float) -> str:
    """A class code as text, the same whether it was stored as 3 or as 3.0."""
    return f"{number:.0f}" if float(number).is_integer() else f"{number:.7g}"


_QUANTITIES = {
    "slope": re.compile(
        r"(slope|slp|gradient|steepness|pendiente|pendenza|pente|(hang)?neigung|declividade|坡度)( ?(angle|gradient))?"
    ),
    "aspect": re.compile(r"(slope ?)?(asp|aspect|exposition|坡向)"),
    "elevation": re.compile(r"dem|dtm|elev|elevation|altitude|高程"),
    "depth": re.compile(r"(water ?)?depth|bathy|bathymetry"),
}
_DISTANCE = re.compile(r"dis(t|tance)?(2|[ _]).*|.*[ _]dist(ance)?")
_UNIT = r"deg|degrees?|pct|perc|percent(?:age)?|rad|radians?"
_SAYS_NOTHING_MORE = re.compile(rf"mean|avg|ave|average|median|m|{_UNIT}")
"""Words that leave a quantity what it is, unlike "std" or "length"."""


def quantity_named(name: str) -> str:
    """What a factor's name says that it measures, if anything."""
    if _DISTANCE.fullmatch(name.casefold()):
        return "distance"
    spaced = re.sub(rf"(?<=[a-z])(?=[A-Z])|(?<=[sS]lope)(?={_UNIT})|[(\[].*|(?<=^[dD][eEgGtT][mM])(?=slope)", " ", name)
    words = [word for word in re.findall(r"[^\W\d_]+", spaced.casefold()) if not _SAYS_NOTHING_MORE.fullmatch(word)]
    words = words[1:] if words[1:] and words[0] in ("dem", "dgm", "dtm") else words
    return next((quantity for quantity, pattern in _QUANTITIES.items() if pattern.fullmatch(" ".join(words))), "")


def units_named(name: str) -> str:
    """The units that a name gives, as in "slope (%)" or "slope_deg"."""
    pattern = rf"[(\[](.+)[)\]]$|(?:[ _.]|(?<=slope))({_UNIT})(?![a-z])|([%°])$"
    found = re.search(pattern, name.strip(), re.IGNORECASE)
    if found and found[1] and found[1].casefold() in ("mean", "median", "min", "max", "average"):
        return ""
    return (found[1] or found[2] or found[3]) if found else ""
