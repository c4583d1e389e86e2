"""What a raster in a file and a raster in memory have in common."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
from affine import Affine

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError, find_name, listing, picking
from slipmap.core.grid import Window


class Holds(Enum):
    """What a raster is given as, which decides how its bands and its no data are judged."""

    ANYTHING = auto()
    HEIGHTS = auto()
    DEPTHS = auto()
    AMOUNTS = auto()
    RANKS = auto()
    DIRECTIONS = auto()
    CATEGORIES = auto()
    MARKS = auto()
    """Features on a background of 0, as in a mask or an inventory."""

    @property
    def is_surface(self) -> bool:
        return self in (Holds.HEIGHTS, Holds.DEPTHS)


@dataclass(frozen=True)
class Header:
    """How a band is stored. A value is the stored number × scale + offset."""

    shape: tuple[int, int]
    transform: Affine
    crs: str | None
    dtype: np.dtype[Any]
    block: tuple[int, int]
    """The rows and columns that are best read together."""
    nodata: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    units: str = ""
    bytes_per_strip_row: int = 0
    """What GDAL must cache for each row, where it can only unpack whole rows."""
    names: Mapping[float, str] = field(default_factory=dict)
    """Of its classes, from an attribute table."""
    colours: Literal["palette", "bands"] | None = None
    """How it gives colours, if it does. Those of three bands are read as one number, 0xRRGGBB."""
    sign_of_depth: str = ""
    """What in its metadata calls its values depths, if anything does."""
    positive: str = ""
    """Its CF attribute of that name, in lower case: "up", "down" or empty."""
    descriptions: tuple[str, ...] = ()
    """The names that its metadata gives to the quantity, the most formal first."""

    @cached_property
    def exact_type(self) -> type:
        return np.result_type(self.dtype, np.float32).type


def get_descriptions(names: Iterable[object], attributes: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the CF names among a band's `attributes`, and then its other `names`."""
    cf_names = (attributes.get(key) for key in ("standard_name", "long_name", "NETCDF_VARNAME"))
    return tuple(str(name) for name in (*cf_names, *names) if name)


def sign_of_depth(names: Iterable[object], attributes: Mapping[str, Any]) -> str:
    """What calls a layer's values depths, if anything: one of its names, or its attributes under the CF conventions."""
    if (positive := str(attributes.get("positive")).casefold()) in ("up", "down"):
        return 'its attribute positive = "down"' if positive == "down" else ""
    for name in get_descriptions(names, attributes):
        words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
        if re.search(r"\b(depth|bathy)", words) and not re.search(r"\b(elev|height|alti|topo|d[est]m\b)", words):
            return f"the name '{name}'"
    return ""


class StoredBand(Protocol):
    """It is picklable, and safe to share between threads."""

    header: Header

    def read(self, window: Window) -> Array:
        """A new, contiguous array of the stored numbers as `exact_type`, with NaN where a mask hides them."""

    def close(self) -> None: ...


def pick_band(labels: list[str], name: str | None, owner: str) -> int:
    """The position of the band that a name or a number from 1 picks. With one band, no name is needed."""
    if name is None and len(labels) > 1:
        raise InputError(
            f"{owner} has {len(labels)} bands: {listing(labels)}. Pick one by name or number: {picking(owner, 1)}.",
            Code.AMBIGUOUS_INPUT,
            "field",
        )
    if name is None:
        return 0
    if name.isdigit() and 1 <= int(name) <= len(labels):
        return int(name) - 1
    name = find_name(name, labels, f"{owner} has no band")
    if labels.count(name) > 1:
        raise InputError(
            f"{labels.count(name)} bands of {owner} are called '{name}'. Pick one by number: {picking(owner, 1)}.",
            Code.AMBIGUOUS_INPUT,
            "field",
        )
    return labels.index(name)
