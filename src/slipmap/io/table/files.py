"""From a text file or a workbook to a frame of the rows under its header."""

import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from slipmap.core.codes import Code
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, find_name, giving, listing
from slipmap.core.text import UTF8_ENCODINGS, require_encoding
from slipmap.io.formats import WORKBOOKS, only_file
from slipmap.io.table.layout import HEAD_ROW_COUNT, MISSING_NUMBERS, extract_rows
from slipmap.io.table.table import CsvFile, file_stamp
from slipmap.io.table.writer import as_cell
from slipmap.study.layers import Layer

_DELIMITERS = "\t;|, "
"""In order of preference, since a comma may be a decimal mark."""
_WKT = re.compile(r"(MULTI)?(POINT|LINESTRING|POLYGON)[ ZM]*\([\d\s.,()eE+-]+\)\s*", re.IGNORECASE)
_MIN_BYTES_TO_PARSE = 5_000_000
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?")


class Frame(NamedTuple):
    rows: pd.DataFrame
    """Indexed by line number. Each column is trimmed text, or floats."""
    units: dict[str, str]
    """Of the columns that give theirs."""
    csv_file: CsvFile | None
    """The file, if its lines can be written out again as they are."""


def read_frame(layer: Layer, may_parse_numbers: bool = False) -> Frame:
    """Read a table. If it `may_parse_numbers`, a long file's columns of plain numbers need not keep their text."""
    path, layer = only_file(layer, layer.path, "table")
    try:
        if path.suffix.lower() in WORKBOOKS:
            cells = _trim(_read_workbook(path, layer).fillna(""))
            head, rest, csv_file = cells.iloc[:HEAD_ROW_COUNT], cells.iloc[HEAD_ROW_COUNT:], None
        else:
            head, rest, csv_file = _read_text(path, layer, may_parse_numbers)
    except (UnicodeError, LookupError) as error:
        message = f"{layer.name} cannot be read as text: {error}. Give its encoding, such as --encoding cp1250."
        raise InputError(message, Code.UNREADABLE_INPUT, "encoding") from None
    except (OSError, ValueError, csv.Error, CalamineError) as error:
        reason = str(error).strip().rstrip(".")
        raise InputError(
            f"{layer.name} cannot be read as a table: {reason}. Save it as CSV or xlsx, with two columns or more.",
            Code.UNREADABLE_INPUT,
        ) from None
    rows, units = extract_rows(head, rest, layer)
    return Frame(rows, units, csv_file)


def _read_workbook(path: Path, layer: Layer) -> pd.DataFrame:
    sheets = pd.read_excel(path, None, header=None, dtype=str, engine="calamine", keep_default_na=False)
    if layer.layer:
        return sheets[find_name(layer.layer, sheets, f"{layer.name} has no sheet")]
    filled = {name: sheet for name, sheet in sheets.items() if min(sheet.shape) > 1} or sheets
    if len(filled) > 1:
        raise InputError(
            f"{layer.name} has several sheets: {listing(filled)}. Pick one: {giving(layer.name, 'layer', 'NAME')}.",
            Code.AMBIGUOUS_INPUT,
            "layer",
        )
    if others := [name for name, sheet in sheets.items() if name not in filled and sheet.size]:
        report(
            Code.ASSUMED_PART, f"{layer.name}: the sheet {listing(others)} holds no table, and was not read.", "layer"
        )
    return next(iter(filled.values()))


def _read_text(path: Path, layer: Layer, may_parse_numbers: bool) -> tuple[pd.DataFrame, pd.DataFrame, CsvFile | None]:
    """Return the first rows as text, the remaining rows, and the file if its lines are plain CSV."""
    stamp, data = file_stamp(path), path.read_bytes()
    encoding = layer.encoding or require_encoding(data, layer.name)
    data = data.decode(encoding).lstrip("\ufeff").rstrip("\0\x1a\r\n").encode()
    lines = [line for line in islice(io.TextIOWrapper(io.BytesIO(data), "utf-8"), HEAD_ROW_COUNT) if line.strip()]
    if not lines:
        return pd.DataFrame(), pd.DataFrame(), None
    delimiter = _choose_delimiter(lines)
    columns = range(max(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True))))

    def read_rows(numeric_columns: Sequence[int] = (), **options: Any) -> pd.DataFrame:
        cells = pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if delimiter == " " else delimiter,
            names=columns,
            dtype={column: float if column in numeric_columns else object for column in columns},
            na_values=dict.fromkeys(numeric_columns, MISSING_NUMBERS),
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            **options,
        )
        return _trim(cells)

    # As text, a long file's numbers would take ten times the memory.
    is_plain_dialect = delimiter == "," and encoding in UTF8_ENCODINGS and not layer.decimal
    if may_parse_numbers and len(data) >= _MIN_BYTES_TO_PARSE and is_plain_dialect:
        head = read_rows(nrows=HEAD_ROW_COUNT)
        is_plain = head.iloc[1:].map(lambda text: text in MISSING_NUMBERS or bool(_PLAIN_NUMBER.fullmatch(text))).all()
        with suppress(ValueError):  # A later cell is no number.
            rest = read_rows([column for column in columns if is_plain[column]], skiprows=len(head))
            if _has_plain_lines(data, head, rest):
                return head, rest, CsvFile(path, stamp, data.isascii())
    cells = read_rows()
    return cells.iloc[:HEAD_ROW_COUNT], cells.iloc[HEAD_ROW_COUNT:], None


def _choose_delimiter(lines: list[str]) -> str:
    """Return the delimiter that splits all `lines`, or else most of them into rows of one length.

    csv.Sniffer is misled by quotes.
    """
    if _WKT.fullmatch(lines[-1]):  # A single column, whose commas and spaces separate coordinates.
        return "\t"

    def compute_regular_share(delimiter: str) -> float:
        lengths = np.array([len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)])
        share = np.bincount(lengths[lengths > 1], minlength=1).max() / len(lengths)
        # Spaces also occur within cells, so they must split every row alike, or be the only candidate.
        if delimiter == " ":
            return max(share * (share == 1), 0.01)
        return 1.0 if lengths.min() > 1 else share * (np.mean(lengths > 1) >= 0.5)

    return max(_DELIMITERS, key=compute_regular_share)


def _has_plain_lines(data: bytes, head: pd.DataFrame, rest: pd.DataFrame) -> bool:
    """Return whether each line of `data` is one full row, without a cell that a spreadsheet would run."""
    counts = [column.value_counts() for part in (head, rest) for _, column in part.items() if column.dtype == object]
    quoted_comma_count = sum(text.count(",") * count for each in counts for text, count in each.items())
    row_count = len(head) + len(rest)
    return (
        all(head.iloc[0])
        and isinstance(rest.index, pd.RangeIndex)  # pandas makes an index of a first row's extra cell.
        and data.count(b"\n") + 1 == row_count
        and data.count(b",") == row_count * (head.shape[1] - 1) + quoted_comma_count
        and all(as_cell(text) == text for each in counts for text in each.index)
    )


def _trim(cells: pd.DataFrame) -> pd.DataFrame:
    strip = np.frompyfunc(str.strip, 1, 1)
    columns = {
        name: column if column.dtype == float else pd.Series(strip(column.to_numpy(object)), column.index, object)
        for name, column in cells.items()
    }
    return pd.DataFrame(columns, copy=False)
