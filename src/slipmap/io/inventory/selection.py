"""Chooses among an inventory's landslides, by attribute or by date."""

import re
from collections.abc import Sequence
from datetime import date
from difflib import get_close_matches

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import by_class
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, find_name, listing
from slipmap.core.spelling import label_key
from slipmap.io.table.dates import Span, readings
from slipmap.io.table.table import Table


def matching_rows(
    table: Table, conditions: dict[str, str | tuple[str, ...]], among: Array, other_tables: Sequence[Table] = ()
) -> Array:
    """Select, `among` some rows, those that have one of the given values in each field, and note the others.

    A value that neither `table` nor any of the `other_tables` has raises InputError.
    """
    for name, given_values in conditions.items():
        labels, positions = table.classes(table.find(name))
        known_labels = [*labels, *(label for other in other_tables for label in other.classes(other.find(name))[0])]
        complaint = f"No landslide of {table.layer.name} has, in '{name}', the value"
        names = [given_values] if isinstance(given_values, str) else given_values
        keys = {label_key(find_name(value, known_labels, complaint)) for value in names}
        values = [label for label in labels if label_key(label) in keys]
        is_match = np.isin(positions, list(map(labels.index, values)))
        if np.any(among & ~is_match):
            counts = np.bincount(np.fmin(positions, len(labels))[among & ~is_match].astype(np.int64))
            _report_others(table, name, values, {one: n for one, n in zip([*labels, ""], counts.tolist()) if n})
        among = among & is_match
    return among


def _report_others(table: Table, name: str, kept: list[str], counts: dict[str, int]) -> None:
    """Values that are spelt nearly as a wanted one come first."""
    keys = list(map(label_key, kept))
    near = [one for one in counts if re.search(r"[^\W\d]", one) and get_close_matches(label_key(one), keys, 1, 0.75)]
    order = sorted(counts, key=lambda one: (one not in near, -counts[one]))
    shown = ", ".join(f"'{one}' ({counts[one]:,})" if one else f"blank ({counts[one]:,})" for one in order[:8])
    report(
        Code.ROWS_LEFT_OUT,
        f"{table.layer.name}: {sum(counts.values()):,} rows were left out for what they have in '{name}': {shown}"
        + (f" and {len(order) - 8} more values." if order[8:] else ".")
        + (f" If {listing(near, 3)} means the same, add --where {name}=VALUE for it." if near else ""),
        "inventory.where",
    )


def split_in_time(table: Table, chosen: Array, field: str, start: str) -> tuple[Array, Array]:
    """Of the chosen rows, those dated before `start`, a year or an ISO date, and those from then on."""
    labels, positions = table.classes(table.find(field))
    try:
        start_date = date.fromisoformat(start if len(start) > 4 else f"{start}-01-01")
    except ValueError:
        message = f"{start} is not a date. Give a year, or one such as 2005-10-08."
        raise InputError(message, setting="inventory.test_from") from None
    used = set(positions[chosen].tolist())
    spans_by_label = [None if spans and min(spans).first > date.today() else spans for spans in readings(labels)]
    is_later = [
        _is_from(label, spans, start_date, table) if index in used and spans else np.nan
        for index, (label, spans) in enumerate(zip(labels, spans_by_label))
    ]
    answers = by_class(is_later, positions)
    earlier, later = chosen & (answers == 0), chosen & (answers == 1)
    unreadable = [index for index, spans in enumerate(spans_by_label) if spans is None and index in used]
    unreadable_count = int((chosen & np.isin(positions, unreadable)).sum())
    if unreadable:
        report(
            Code.ROWS_LEFT_OUT,
            f"{table.layer.name}: {unreadable_count:,} landslides were left out, since their '{field}' is unreadable "
            f"as a past date: {listing(labels[index] for index in unreadable)}.",
            "inventory.date",
        )
    vague = [
        index for index, spans in enumerate(spans_by_label) if spans and index in used and np.isnan(is_later[index])
    ]
    if vague_count := int((chosen & np.isin(positions, vague)).sum()):
        report(
            Code.ROWS_LEFT_OUT,
            f"{table.layer.name}: {vague_count:,} landslides were left out, since their '{field}' may be on either "
            f"side of {start_date}: {listing(labels[index] for index in vague)}.",
            "inventory.date",
        )
    if undated_count := int((chosen & np.isnan(answers)).sum()) - unreadable_count - vague_count:
        report(
            Code.ROWS_LEFT_OUT,
            f"{table.layer.name}: {undated_count:,} landslides have no date in '{field}' and were left out.",
        )
    return earlier, later


def _is_from(text: str, spans: set[Span], start: date, table: Table) -> float:
    """Return 1 if the date is `start` or later, 0 if it is earlier, and NaN if it is a period that holds `start`."""
    sides = {day >= start for span in spans for day in span}
    if len(sides) > 1 < len(spans):
        raise InputError(
            f"{table.layer.name}: it is not clear whether '{text}' is before {start}, since the order of its day, "
            "month and year is in doubt. Write dates as 2005-10-08.",
            Code.INVALID_VALUE,
        )
    return float(sides.pop()) if len(sides) == 1 else np.nan
