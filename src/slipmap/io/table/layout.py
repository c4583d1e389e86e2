"""Finds a table's rows of data among its titles, headings, units, totals and footnotes."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile

import numpy as np
import pandas as pd

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, listing
from slipmap.io.table.numerals import is_blank, is_number
from slipmap.study.layers import Layer

HEAD_ROW_COUNT = 200
MISSING_NUMBERS = ["", "NA", "NaN", "nan", "N/A", "#N/A", "NULL"]
_MOST_ROWS_OF_UNITS = 2
_STATISTIC = re.compile(
    r"(grand )?(totals?|sum|mean|average|median|sd|std?\.? ?dev\w*|min(imum)?|max(imum)?|count)\.?:?", re.IGNORECASE
)
_STARTS_AS_NUMBER = re.compile(r"[^\w(\[]*[NSEW]?\s*\d(?!/|0\^)")
"""Unlike a unit, even one such as 1/m."""


def extract_rows(head: pd.DataFrame, rest: pd.DataFrame, layer: Layer) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the rows of data, indexed by line number, and the units of the columns that give theirs.

    `head` has the first HEAD_ROW_COUNT rows of cells as text. `rest` has the others, in columns of text or of floats.
    """
    head.index, rest.index = pd.RangeIndex(1, len(head) + 1), pd.RangeIndex(len(head) + 1, len(head) + len(rest) + 1)
    is_filled = [_find_filled_cells(part) for part in (head, rest)]
    has_cells = is_filled[0].any(axis=0) | is_filled[1].any(axis=0)
    head, rest = (part.loc[filled.any(axis=1), has_cells] for part, filled in zip((head, rest), is_filled))
    rows, units = (head, {}) if head.empty else _read_under_header(_without_numbering(head, layer), rest, layer)
    if (rows := _without_footer(rows, layer)).empty:
        raise InputError(f"{layer.name} has no rows of data. Check that it is the right file.", Code.EMPTY_INPUT)
    return rows, units


def _find_filled_cells(cells: pd.DataFrame) -> Array:
    columns = [column.to_numpy() for _, column in cells.items()]
    is_filled = [column.astype(bool) if column.dtype == object else ~np.isnan(column) for column in columns]
    return np.array(is_filled, bool).reshape(cells.shape[::-1]).T


def _join_rows(head: pd.DataFrame, rest: pd.DataFrame) -> pd.DataFrame:
    """Return `head` above `rest`, with its text parsed in the columns that `rest` has as numbers."""
    columns = {}
    for name, column in rest.items():
        texts = head[name].to_numpy(object)
        values = (
            texts if column.dtype == object else np.where(np.isin(texts, MISSING_NUMBERS), "nan", texts).astype(float)
        )
        columns[name] = pd.Series(np.concatenate([values, column.to_numpy()]), dtype=column.dtype, copy=False)
    return pd.DataFrame(columns, copy=False).set_axis(head.index.append(rest.index))


def _without_numbering(cells: pd.DataFrame, layer: Layer) -> pd.DataFrame:
    """Official tables number their columns, in a row above or below the header."""
    head, numbering = cells.head(4), [str(at + 1) for at in range(cells.shape[1])]
    lines = [line for line, row in head.iterrows() if row.tolist() == numbering][:1]
    if cells.shape[1] < 4 or not lines or head.map(is_number).any(axis=1).all():
        return cells
    _report_lines(layer, lines, "the columns' numbers")
    return cells.drop(lines)


def _read_under_header(head: pd.DataFrame, rest: pd.DataFrame, layer: Layer) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the rows of data under their headings, and the columns' units.

    The header is the fullest row of `head` above the first row with numbers in the columns that hold numbers.
    """
    numbers, blanks = head.map(is_number), head.map(is_blank)
    lower = slice(len(head) // 2, None)
    numeric = numbers.iloc[lower].sum() > (~numbers & ~blanks).iloc[lower].sum()
    fits = (numbers | blanks).loc[:, numeric].all(axis=1)
    filled = (head != "").sum(axis=1)
    is_full = filled > filled.median() / 2
    is_data = fits & is_full & numbers.loc[:, numeric].any(axis=1)
    start = int(is_data.to_numpy().argmax()) if is_data.any() else len(head)
    if not is_full.iloc[:start].any():
        _report_lines(layer, head.index[:start], "above the data")
        frame = _join_rows(head.iloc[start:], rest)
        return frame.set_axis([f"column_{number + 1}" for number in range(frame.shape[1])], axis=1), {}

    line = filled.iloc[:start].idxmax()
    _report_lines(layer, head.index[head.index < line], "above the header")
    frame = _join_rows(head.loc[line + 1 :], rest)
    names = [" ".join(name.split()) or f"unnamed_{number + 1}" for number, name in enumerate(head.loc[line])]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(
            f"{layer.name}, line {line}: the heading {listing(repeated)} is repeated. Rename one.", Code.AMBIGUOUS_INPUT
        )
    _check_not_shifted(frame, head.loc[line].tolist(), layer)
    is_header = (frame.iloc[:, :2] == head.loc[line].iloc[:2]).all(axis=1).to_numpy()
    _report_lines(layer, frame.index[is_header], "the header again")
    # Any other row that does not parse is data all the same, and its fault is named when its column is read.
    under = head.loc[line + 1 :, numeric].iloc[:_MOST_ROWS_OF_UNITS]
    units_rows = list(takewhile(lambda row: _holds_units(under.loc[row].tolist()), under.index))
    _report_lines(layer, units_rows, "units or remarks under the header")
    units = dict(zip(names, (text.strip("()[] ") for text in head.loc[units_rows[-1]]))) if units_rows else {}
    unwanted = is_header | frame.index.isin(units_rows)
    frame = (frame[~unwanted] if unwanted.any() else frame).set_axis(names, axis=1)
    return frame, {name: text for name, text in units.items() if not is_blank(text) and len(text) < 12}


def _check_not_shifted(frame: pd.DataFrame, header: list[str], layer: Layer) -> None:
    """A decimal comma without quotes splits a cell, and moves the rest of its row into the wrong columns."""
    if header[-1] or len(spilt := frame.iloc[:, -1][_find_filled_cells(frame.iloc[:, -1:])[:, 0]]) > len(frame) / 2:
        return
    if len(shifted := spilt[spilt.map(str).map(is_number) | spilt.isin(frame.iloc[:HEAD_ROW_COUNT, -2])]):
        raise InputError(
            f"{layer.name}, line {shifted.index[0]} has more cells than the header, so its values may be in the wrong "
            "columns. Look for a stray comma, or give that column a heading.",
            Code.INVALID_VALUE,
        )


def _holds_units(texts: list[str]) -> bool:
    """`texts` are a row's cells in the columns of numbers. A row of gaps, such as NA, is data."""
    filled = [text for text in texts if text and not (is_blank(text) and any(map(str.isalpha, text)))]
    return bool(filled) and not any(map(_STARTS_AS_NUMBER.match, filled))


def _report_lines(layer: Layer, lines: Sequence[int], what: str) -> None:
    if len(lines):
        shown = ", ".join(map(str, lines[:5])) + (f" and {len(lines) - 5:,} more" if len(lines) > 5 else "")
        report(
            Code.ROWS_LEFT_OUT, f"{layer.name}: line {shown} ({what}) {'were' if len(lines) > 1 else 'was'} left out."
        )


def _without_footer(frame: pd.DataFrame, layer: Layer) -> pd.DataFrame:
    end = len(frame)
    while end > 1 and _is_footer(frame.iloc[:end]):
        end -= 1
    if end < len(frame):
        report(
            Code.ROWS_LEFT_OUT,
            f"{layer.name}: from line {frame.index[end]} on it holds totals or remarks, which were left out.",
        )
    return frame.iloc[:end]


def _format_cell(cell: str | float) -> str:
    return "" if pd.isna(cell) else str(cell)


def _is_footer(frame: pd.DataFrame) -> bool:
    """Whether the last row is a remark, or sums up the others with or without saying so."""
    last, width = [_format_cell(cell) for cell in frame.iloc[-1]], frame.shape[1]
    texts = [text for text in last if text]
    is_a_class = frame.iloc[:-1].head(HEAD_ROW_COUNT).isin(texts[:1]).any(axis=None)  # "SD" may be a rock.
    if (len(texts) == 1 < width and " " in texts[0]) or (_STATISTIC.fullmatch(texts[0]) and not is_a_class):
        return True
    above = frame.iloc[:-1].head(20).map(_format_cell)
    is_numeric = [all(map(is_number, above.iloc[:, at])) for at in range(width)]
    odd = [text for text, numeric in zip(last, is_numeric) if numeric and not is_number(text)]
    if not odd or len(above) < 5:
        return False
    if last[0] in odd and " " in last[0] and not _STARTS_AS_NUMBER.match(last[0]) and len(texts) <= max(width / 2, 2):
        return True  # A remark that its commas have split.
    columns = (pd.to_numeric(frame.iloc[:, at], errors="coerce") for at in range(width) if is_numeric[at] and last[at])
    matches = [
        any(np.isclose(one.iloc[-1], total, rtol=2e-3) for total in (one.iloc[:-1].sum(), one.iloc[:-1].mean()))
        for one in islice(columns, 4)
    ]
    return len(matches) >= 2 and all(matches)
