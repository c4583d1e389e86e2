"""Chooses which columns of a table are factors."""

import re
from contextlib import suppress

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, quantity_named
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, listing
from slipmap.evaluate.leaks import Leak, leak_in
from slipmap.factors.catalogue import default_names, derivable_names
from slipmap.factors.kinds import IDENTIFIER, is_class_name
from slipmap.io.formats import format_of
from slipmap.io.table.labels import is_label_name, read_labels, split_label
from slipmap.io.table.places import coordinate_columns, coordinate_pair, shape_column
from slipmap.io.table.table import Table
from slipmap.pipeline.resolve.factors import chosen_factors, resolve_grid
from slipmap.study.factors import Factor
from slipmap.study.schema import ResolvedStudy, Study

_OUTPUTS = ("cluster", "score", "level", "uncertainty", "caution", "reach_level", "reach_score", "disagreement")
_BOOKKEEPING = re.compile(
    r"(shape|st)[_. ]*(st)?(leng?(th)?|le_?\d+|area|ar_?\d+)\W*|dn|cat|rand(om)?|buff_dist|join_count|system:index"
)
"""Fields that GIS programs add by themselves."""
_ROWS_OF_A_KIND = 20_000
_INTERVAL_END = re.compile(r"(.+)_(lo|low|min)")
_OTHER_END = {"lo": "hi", "low": "high", "min": "max"}


def are_sites_on_a_map(study: Study, table: Table) -> bool:
    """Whether the table only says where to read a map of the whole surface. It then has neither labels nor factors."""
    has_labels = study.inventory.path is None if study.inventory else table.label is not None
    return bool(study.surface) and not has_labels and not _has_own_factors(study, table)


def _has_own_factors(study: Study, table: Table) -> bool:
    """Whether the study, or its preset, names a column as a factor."""
    fileless = {name: one for name, one in study.factors.items() if not one.origin}
    if study.columns or any(one.field or one.columns for one in fileless.values()):
        return True
    columns = {name.casefold() for name in (*table.columns, *interval_columns(table))}
    if study.columns is None:
        # Unless the columns were chosen, as in a saved study of a table, a route's depths give way to the surface's.
        columns -= set(derivable_names(study))
        unclaimed = columns - {name.casefold() for name in (*study.factors, *study.without)}
        if any(map(study.model.defaults.table_of, unclaimed)):
            return True
    return any(name.casefold() in columns for name in (*fileless, study.reference or ""))


def resolve_sites(study: Study, table: Table) -> ResolvedStudy:
    """The study of the grid. Its `columns` stay unchosen, so that it is the same when it has been saved."""
    left_out = {name.casefold() for name in study.without}
    others = [
        name for name in table.columns if name not in coordinate_columns(table) and name.casefold() not in left_out
    ]
    if others and study.columns is None:
        report(
            Code.FACTOR_LEFT_OUT,
            f"The sites of {table.layer.name} get the levels of the whole area, so their own columns are no factors: "
            f"{listing(others)}. To rank the sites alone by some, list them in 'columns'. "
            "To learn from one, give --label.",
            "columns",
        )
    known = {name.casefold() for name in (*study.factors, *derivable_names(study))}
    only_columns = {name.casefold() for name in table.columns} - known
    without = tuple(name for name in study.without if name.casefold() not in only_columns)
    return ResolvedStudy.assembled(resolve_grid(Study.assembled(study, without=without, columns=None)), columns=None)


def resolve_table(study: Study, table: Table) -> ResolvedStudy:
    _check_fits_table(study)
    given, intervals = label_of(study, table), interval_columns(table)
    label = split_label(table, given)[0] if given else None
    defaults = study.columns if study.columns is not None else _default_columns(study, table, label, intervals)
    derived, derivable = (_not_in_table(names, table) for names in (default_names(study), derivable_names(study)))
    offered = [*table.columns, *intervals, *derivable]
    factors = chosen_factors(study, [*derived, *defaults], offered, f"{table.layer.name} has no column")
    resolved = ResolvedStudy.of(study, factors)
    if label in [table.find(one.field) if one.field else name for name, one in column_factors(resolved, table).items()]:
        message = f"'{label}' is the label, so it cannot also be a factor. Remove one of the two."
        raise InputError(message, Code.TARGET_LEAK, "inventory.label")
    return resolved


def label_of(study: Study, table: Table) -> str | None:
    """As COLUMN or COLUMN=VALUE."""
    return (study.inventory.label if study.inventory else None) or table.label


def column_factors(study: ResolvedStudy, table: Table) -> dict[str, Factor]:
    """The factors that the table itself holds. The others are sampled from layers."""
    derivable = _not_in_table(derivable_names(study), table)
    return {name: one for name, one in study.factors.items() if not one.origin and (one.field or name not in derivable)}


def _not_in_table(names: list[str], table: Table) -> list[str]:
    own = {name.casefold() for name in (*table.columns, *interval_columns(table))}
    return [name for name in names if name not in own]


def _check_fits_table(study: Study) -> None:
    if study.output.zones or study.output.factors or study.output.slope_units or study.mapping_units:
        message = "Zones, units and factor rasters need a grid, and only the table's rows are mapped. Leave them out."
        raise InputError(message, Code.CONFLICTING_SETTINGS, "output")
    if study.inventory and study.inventory.learn_by == "area":
        message = "The landslides are rows of a table, which have no area to learn by. Leave out --learn-by."
        raise InputError(message, Code.CONFLICTING_SETTINGS, "inventory.learn_by")
    layers = {key: one for key, one in study.layers_by_key.items() if key.split(".")[0] in ("mask", "inventory")}
    if files := [one.name for key, one in layers.items() if key != "inventory.stable" or format_of(one) == "raster"]:
        raise InputError(
            f"The input is a table, whose rows are all mapped and whose landslides --label names; {listing(files)} "
            "cannot be used with it. To use it, give a DEM or bathymetry, and let the table only say where your sites "
            "are. If the rows are themselves soundings, add --bathymetry.",
            Code.CONFLICTING_SETTINGS,
        )


def interval_columns(table: Table) -> dict[str, tuple[str, str]]:
    """Pairs of columns such as rain_low and rain_high, by their common name."""
    lows = (found for name in table.columns if (found := _INTERVAL_END.fullmatch(name)))
    pairs = {low[1]: (low[0], f"{low[1]}_{_OTHER_END[low[2]]}") for low in lows}
    return {name: pair for name, pair in pairs.items() if pair[1] in table.columns and name not in table.columns}


def _default_columns(study: Study, table: Table, label: str | None, intervals: dict[str, tuple[str, str]]) -> list[str]:
    """Every column but the label, coordinates, identifiers, and those that the study uses otherwise."""
    declared = {name.casefold() for name in (*study.factors, *study.without)}
    used = [
        end
        for factor in study.factors.values()
        if not factor.origin
        for end in (*(factor.columns or ()), factor.field)
        if end
    ]
    taken = {label, *map(table.find, used), *(coordinate_pair(table) or ())}
    places = [name for name in coordinate_columns(table) if name not in taken and name.casefold() not in declared]
    if others := [name for name in places if coordinate_pair(table) or name != shape_column(table)]:
        report(
            Code.FACTOR_LEFT_OUT, f"{listing(others)}: taken for coordinates, and so not used as factors.", "columns"
        )
    taken |= set(places)
    answers = read_labels(table, given) if (given := label_of(study, table)) else None
    names = {end: name for name, pair in intervals.items() for end in pair}
    labels = [name for name in table.columns if is_label_name(name)]
    chosen, identifiers = [], []
    for name in table.columns:
        if name in taken:
            continue
        if name.casefold() in declared:
            chosen.append(names.get(name, name))
        elif name in labels:
            advice = "" if label else " To learn from it, give --label."
            message = f"'{name}' looks like a landslide label and was not used.{advice}"
            report(Code.FACTOR_LEFT_OUT, message, "inventory.label")
        elif _is_identifier(name, table, answers):
            identifiers.append(name)
        elif answers is not None and (leak := _leak_in(name, table, answers)) and leak.is_certain:
            message = (
                f"'{name}' {leak.evidence}, which gives the answer away, so it was not used as a factor. If it was "
                f"known before the landslides happened, give --trust {name}."
            )
            report(Code.LEAK_LEFT_OUT, message, f"factors.{name}.trust")
        else:
            chosen.append(names.get(name, name))
    if identifiers:
        report(
            Code.FACTOR_LEFT_OUT,
            f"{listing(identifiers, 30)}: empty, or taken for identifiers, remarks or bookkeeping, and so not used.",
            "columns",
        )
    return chosen


def _leak_in(name: str, table: Table, answers: Array) -> Leak | None:
    is_text = not table.holds_numbers(name)
    try:
        values = table.classes(name)[1] if is_text else table.numbers(name)
    except InputError:  # It is named when the factor is read.
        return None
    column = Column(name, "categorical" if is_text else "numeric", quantity=quantity_named(name))
    kinds = (np.flatnonzero(answers == one) for one in (0, 1))
    rows = np.concatenate([one[:: len(one) // _ROWS_OF_A_KIND + 1] for one in kinds])
    return leak_in(column, values[rows], answers[rows], 1 - answers[rows])


def _is_identifier(name: str, table: Table, answers: Array | None) -> bool:
    folded = name.casefold()
    if (
        (IDENTIFIER.fullmatch(folded) and not is_class_name(name))
        or _BOOKKEEPING.fullmatch(folded)
        or (name in _OUTPUTS and "caution" in table.columns)
    ):
        return True
    column = table.columns[name]
    is_text = column.dtype == object
    if len(filled := column[column.astype(bool) if is_text else ~np.isnan(column)]) == 0:
        return True
    if not table.holds_numbers(name):
        return len(filled) < len(column) / 2 or len(set(filled)) > max(len(filled) / 2, 10)
    if is_text and len(filled) <= 2 < len(column) / 10:  # A remark that happens to be a number.
        return True
    some = table.glimpse(name)
    if len(column) <= 10 or quantity_named(name) or np.any(some % 1 > 0) or len(np.unique(some)) < len(some) / 3:
        return False
    with suppress(InputError):
        numbers = table.numbers(name)
        # Each kind of row may have been numbered by itself, before the two were joined.
        kinds = [numbers] if answers is None else [numbers[answers == one] for one in (0, 1)]
        is_first = name == next(iter(table.columns))  # There a row number may have wide gaps.
        return _numbers_rows(numbers) or all(map(_numbers_rows, kinds)) or (is_first and min(np.diff(numbers)) > 0)
    return False


def _numbers_rows(numbers: Array) -> bool:
    """Whether whole numbers lie so close together that, as measurements, some would surely be equal."""
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < 2:
        return False
    repeats, span = len(numbers) - len(np.unique(numbers)), np.ptp(numbers) + 1
    by_chance = len(numbers) - span * -np.expm1(-len(numbers) / span)
    return bool((span == len(numbers) and not repeats) or (by_chance > 10 and repeats < by_chance / 20))
