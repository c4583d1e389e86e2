"""Writes CSV and JSON."""

import csv
import json
import math
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from slipmap.core.columns import TableRows
from slipmap.core.compiled import Array
from slipmap.core.grid import Cells
from slipmap.io.table.numerals import is_number
from slipmap.io.table.places import coordinate_columns
from slipmap.io.table.table import CsvFile, Table

_ROWS_AT_ONCE = 20_000


def write_rows(path: Path, rows: TableRows) -> None:
    _write_csv(path, {name: [as_cell(row[name]) for row in rows] for name in rows[0]})


def write_columns(path: Path, columns: Mapping[str, Array]) -> None:
    """Floats are written in full, so round them first. NaN and masked values are blank."""
    _write_csv(path, {name: _cells(values) for name, values in columns.items()})


def _cells(values: Array) -> list[str]:
    if values.dtype == object:
        written = {text: as_cell(text) for text in set(values)}
        return list(map(written.__getitem__, values))
    distinct, which = np.unique(np.ma.getdata(values), return_inverse=True)
    texts = [str(one).removesuffix(".0") if one == one else "" for one in distinct.tolist()]
    return np.array([*texts, ""], object)[np.where(np.ma.getmaskarray(values), len(texts), which)].tolist()


def significant(values: Array, digits: int) -> Array:
    """Rounded, as float64."""
    values = values.astype(float)
    sizes = np.log10(np.abs(values), out=np.zeros(values.shape), where=np.isfinite(values) & (values != 0))
    places = np.clip(digits - 1 - np.floor(sizes), -22, 22)  # Higher powers of ten are not exact.
    scale = 10 ** np.abs(places)
    return np.where(places >= 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale)


def read_written(path: Path, text_columns: Iterable[str] = ()) -> pd.DataFrame:
    """A table that this module wrote, without the marks that keep a spreadsheet from running its text."""
    options = {"keep_default_na": False, "na_values": [""], "low_memory": False}
    head = pd.read_csv(path, encoding="utf-8-sig", dtype=str, nrows=1000, na_filter=False)
    codes = [name for name, column in head.items() if column.str.match(r"0\d").any()]  # Such as 007.
    texts = dict.fromkeys([*map(as_cell, text_columns), *codes], str)
    frame = pd.read_csv(path, encoding="utf-8-sig", dtype=texts, **options)
    marked = r"^'(?=[=+\-@\t\r])"
    return frame.replace(marked, "", regex=True).rename(columns=lambda name: re.sub(marked, "", name))


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def plain(content: Any) -> Any:
    """Python's own types throughout, with floats to 6 digits and None for NaN."""
    if isinstance(content, dict):
        return {key: plain(value) for key, value in content.items()}
    if isinstance(content, list | tuple | np.ndarray):
        return [plain(value) for value in content]
    if isinstance(content, float | np.floating):
        return float(f"{content:.6g}") if math.isfinite(content) else None
    return content.item() if isinstance(content, np.generic) else content


class TableWriter:
    """Writes a table's rows as they were given, with the model's outputs in new columns."""

    def __init__(self, path: Path, table: Table, keys: Iterable[str]) -> None:
        self._path, self._table = path, table
        self._outputs = {key: np.full(len(table), np.nan) for key in keys}

    def write(self, cells: Cells, outputs: dict[str, Array]) -> None:
        for key, column in self._outputs.items():
            column[cells.rows] = outputs[key]

    def finish(self, areas: dict[str, Array]) -> None:
        headings: list[str] = []
        for heading in self._table.columns:
            while heading in self._outputs or heading in headings:
                heading += "_input"
            headings.append(heading)
        if self._table.as_given is not None:
            return _write_after_rows(self._path, headings, self._table.as_given, self._table.lines, self._outputs)
        outputs = {key: _cells(significant(values, 7)) for key, values in self._outputs.items()}
        columns, coordinates = {}, coordinate_columns(self._table)
        for heading, name in zip(headings, self._table.columns):
            texts = self._table.with_decimal_points(name).tolist()
            is_safe = name in self._table.parsed and name not in coordinates  # -3°58' is no number.
            columns[heading] = texts if is_safe else list(map(as_cell, texts))
        _write_csv(self._path, columns | outputs)

    def close(self) -> None:
        """There is nothing to release."""


def as_cell(value: Any) -> str:
    """A value as text that a spreadsheet will not take for a formula."""
    text = "" if value is None else str(value)
    return f"'{text}" if text[:1] in "=+-@\t\r" and len(text) > 1 and not is_number(text) else text


def _write_csv(path: Path, columns: dict[str, Any], is_ascii: bool = True) -> None:
    # Excel needs a byte-order mark to read accents, and some scripts trip on one, so it comes only with them.
    is_ascii = is_ascii and all("".join([name, *cells]).isascii() for name, cells in columns.items())
    with path.open("w", newline="", encoding="utf-8" if is_ascii else "utf-8-sig") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_cell, columns))
        writer.writerows(zip(*columns.values()))


def _write_after_rows(
    path: Path, headings: list[str], given: CsvFile, line_numbers: Array, added: dict[str, Array]
) -> None:
    _write_csv(path, {name: [] for name in (*headings, *added)}, given.is_ascii)
    with given.open_lines(line_numbers) as lines, path.open("ab") as file:
        for start in range(0, len(line_numbers), _ROWS_AT_ONCE):
            rows = (line.decode().rstrip() for line in islice(lines, _ROWS_AT_ONCE))
            cells = (_cells(significant(values[start : start + _ROWS_AT_ONCE], 7)) for values in added.values())
            file.write("\n".join([*map(",".join, zip(rows, *cells, strict=True)), ""]).encode())
