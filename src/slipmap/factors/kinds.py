"""What kind of factor a layer is, from what the study declares, from its name and from its values."""

import re
from dataclasses import replace

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, Kind, quantity_named, units_named
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError
from slipmap.io.nodata import FEW_VALUES
from slipmap.io.raster.value_counts import MAX_CLASSES
from slipmap.study.factors import Factor
from slipmap.study.presets import Preset

MOST_CODES = 100
"""Beyond this, only a name or a raster's patches show whole numbers to be codes."""
_AMOUNT_NAME = re.compile(r"dist|dens|thick|depth|share|percent|pct|%|score|weight|strength|\bfr\b|index")
_CLASS_NAME = re.compile(
    r"lithol|litho\b|litho\d|geolog|geol\b|corine|^clc|land[ _-]?(use|cover)|lulc"
    r"|formation|^(soil|rock)([ _]?type)?\d?$|岩性"
)
IDENTIFIER = re.compile(
    r"(.*[ _])?([ofgcu]?id|objectid|uuid)([ _].*|\d*)|no\.?|nr\.?|#|index|row(_?names?)?|name"
    r"|(site|station|sample|point)([ _]?(id|no|name))?|unnamed.*"
    r"|date|remarks?|notes?|comments?|description|source|geometry|wkt|序号|编号"
)


def is_class_name(name: str) -> bool:
    words = name.casefold().replace("_", " ")
    return bool(_CLASS_NAME.search(words)) and not _AMOUNT_NAME.search(words)


def look_like_codes(distinct: Array | None, is_patchwork: bool = False) -> bool:
    """A few whole numbers, or many in patches of no order. Two values read the same either way."""
    is_whole = distinct is not None and 2 < len(distinct) <= MAX_CLASSES and bool(np.all(distinct % 1 == 0))
    return is_whole and distinct is not None and (is_patchwork or len(distinct) <= FEW_VALUES)


def are_many_codes(distinct: Array, count: int) -> bool:
    """Whether the values of `count` features repeat, or count up from 1, as the units of a map do."""
    return 0 < len(distinct) <= MOST_CODES and (len(distinct) <= count / 3 or distinct[-1] < 1.2 * len(distinct))


def kind_of_numbers(name: str, file: str, distinct: Array | None, must_know: bool, is_patchwork: bool = False) -> Kind:
    """Whole numbers under a name such as lithology are categories. Under any other, codes are in doubt."""
    is_named = is_class_name(name)
    has_few = distinct is not None and 2 < len(distinct) <= 20  # Under such a name, even 1.1 and 1.2 are codes.
    if not (look_like_codes(distinct, is_patchwork or is_named) or (is_named and has_few)):
        return "numeric"
    assert distinct is not None
    if is_named:
        report(
            Code.ASSUMED_KIND,
            f"'{name}' holds {len(distinct)} codes, which were read as categories and not as amounts.",
            f"factors.{name}.kind",
        )
        return "categorical"
    if must_know:
        raise InputError(
            f"'{name}' in {file} holds only {len(distinct)} whole numbers, from {distinct[0]:g} to {distinct[-1]:g}, "
            f"which may be class codes. Say what they are: --categorical, --ordinal, or --kind {name}=numeric.",
            Code.AMBIGUOUS_INPUT,
            f"factors.{name}.kind",
        )
    return "numeric"


def described(column: Column, factor: Factor, is_seabed: bool) -> Column:
    """A layer's column, with its declared units and with what its name says that it measures."""
    quantity = column.quantity
    if not quantity and column.kind in ("numeric", "circular", "ordinal") and factor.role != "reference":
        quantity = quantity_named(column.name)
    if factor.kind not in (None, column.kind) and not factor.is_classed:
        raise InputError(
            f"'{column.name}' is {column.kind} by its source, and cannot be {factor.kind}. Remove its kind.",
            Code.CONFLICTING_SETTINGS,
            f"factors.{column.name}.kind",
        )
    column = replace(column, role="none") if factor.role == "none" else column
    renamed = {"slope": "seabed_slope"} if is_seabed else {"depth": ""}
    return replace(
        column, quantity=renamed.get(quantity, quantity), units=factor.units or column.units or units_named(column.name)
    )


def implied_kind(name: str, factor: Factor, preset: Preset) -> Kind | None:
    """The kind that a factor's other settings, or its name, say that it has."""
    if factor.order:
        return "categorical"
    if factor.kind:
        return factor.kind
    if quantity_named(name) == "aspect":  # 359 and 1 are neighbours.
        return "circular"
    return "categorical" if factor.scores and not (factor.is_classed or preset.table_of(name)) else None


def is_known_to_be_ordered(name: str, factor: Factor, preset: Preset) -> bool:
    """Whether a few whole numbers can be taken as amounts, without asking if they are class codes."""
    is_named = quantity_named(name)
    return bool(factor.effect or factor.is_classed or factor.role == "reference" or preset.table_of(name) or is_named)
