"""Columns of a table, or fields of a vector layer, as numbers or classes."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import number_label
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError, find_name, giving, listing
from slipmap.core.spelling import label_key
from slipmap.core.units import parse_heading_units
from slipmap.io.nodata import (
    LARGEST_VALUE,
    count_extremes,
    find_outlier,
    find_sentinels,
    make_nodata_question,
    report_nodata,
)
from slipmap.io.table.numerals import (
    UNCLEAR,
    AmbiguousNumberError,
    decimal_mark,
    decimal_marks,
    find_missing_labels,
    is_blank,
    is_number,
    parse_angle,
    parse_number,
)
from slipmap.study.layers import Layer

_ROWS_TO_JUDGE = 1000
_MAP_SYMBOL = re.compile(r"(?!no$)[a-z]{1,2}\d*", re.IGNORECASE)
"""In geological symbols such as Tm and TM, letter case matters."""
_PLAIN = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


def file_stamp(path: Path) -> tuple[int, int]:
    return path.stat().st_size, path.stat().st_mtime_ns


@dataclass(frozen=True)
class CsvFile:
    """A file with one line for each row. It is read again for the output, which saves memory."""

    path: Path
    stamp: tuple[int, int]
    is_ascii: bool

    @contextmanager
    def open_lines(self, line_numbers: Array) -> Iterator[Iterator[bytes]]:
        """Give the lines with these ascending numbers, which count from 1."""
        if not self.path.exists() or file_stamp(self.path) != self.stamp:
            raise InputError(f"{self.path.name} changed while it was being mapped. Run again.", Code.UNREADABLE_INPUT)
        with self.path.open("rb") as file:
            is_selected = np.zeros(line_numbers[-1], bool)
            is_selected[line_numbers - 1] = True
            yield compress(file, is_selected.tolist())


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, each an array of numbers or of text."""

    layer: Layer
    columns: dict[str, Array]
    lines: Array
    """Each row's number in the file, for messages."""
    row_word: str = "line"
    units: dict[str, str] = field(default_factory=dict)
    """From a row of units under the header."""
    label: str | None = None
    """The column that was added to tell the rows of a table of landslides from those of a table of stable ground."""
    polygons: Array | None = None
    """Each row's, in a polygon layer. Its columns of x and y were then added, for a point in each."""
    factor_name: str | None = None
    """The factor that a column is being read for, whose own `nodata` then settles a question about it."""
    as_given: CsvFile | None = None
    """A long CSV file, if its rows can be written out again as they are."""
    _glimpses: dict[str, Array] = field(default_factory=dict)
    parsed: dict[str, Array] = field(default_factory=dict)
    """The columns that have been read as numbers so far."""

    def __len__(self) -> int:
        return len(self.lines)

    def for_writing(self) -> Table:
        """All that the output needs. Rows that are written as they were given need only the headings."""
        if self.as_given is None:
            return self
        return replace(self, columns={name: np.empty(0) for name in self.columns}, parsed={})

    def find(self, name: str) -> str:
        """Return the column that `name` stands for, in any letter case."""
        descriptions = [column for key, column in self.columns.items() if key.casefold() == "description"]
        is_in_html = any(
            f">{name.casefold()}<" in str(text).casefold() for column in descriptions for text in column[:5]
        )
        if is_in_html and label_key(name) not in map(label_key, self.columns):
            raise InputError(
                f"{self.layer.name} has '{name}' only inside the HTML of its description, as ArcGIS writes the fields "
                "of a KML file. Export the original layer as a GeoPackage or a shapefile, and give that.",
                Code.UNKNOWN_NAME,
            )
        return find_name(name, self.columns, f"{self.layer.name} has no column or field")

    def get_units(self, name: str) -> str:
        """Return a column's units from the row of units, or else from its heading."""
        return self.units.get(name) or parse_heading_units(name)

    def holds_numbers(self, name: str) -> bool:
        """Whether most of the column's entries are numbers."""
        column = self.columns[name]
        if column.dtype != object:
            return True
        texts = [text for text in spread_sample(column) if not is_blank(text)]
        return sum(map(is_number, texts)) >= len(texts) / 2

    def numbers(self, name: str, may_be_angles: bool = False) -> Array:
        """The column as float64, with NaN for blanks. Angles may be in degrees, minutes and seconds."""
        if name not in self.parsed:
            self.parsed[name] = self._as_numbers(name, may_be_angles)
        return self.parsed[name].copy()

    def _as_numbers(self, name: str, may_be_angles: bool) -> Array:
        column = self.columns[name]
        if column.dtype != object:
            return np.asarray(column, float)
        mark = self._mark_in(name)
        if mark not in (",", UNCLEAR):
            try:
                return np.where(column.astype(bool), column, "nan").astype(float)
            except ValueError:
                pass  # Not all plain numbers: read them one by one.
        texts, which = factorise(column)
        return np.array([self._parse(text, mark, name, may_be_angles) for text in texts])[which]

    def distinct_numbers(self, name: str) -> Array:
        values = self._read_without_sentinels(name)[0]
        return np.unique(values[~np.isnan(values)])

    def measurements(self, name: str) -> Array:
        """Return `numbers`, with NaN also for the declared nodata value and for conventional sentinels.

        Any other integer that lies as far out raises InputError, which asks what it is.
        """
        values, has_sentinels = self._read_without_sentinels(name)
        while self.layer.nodata != "none" and self.layer.repair is not False:
            extremes, is_measured = count_extremes(values)
            if not is_measured or (outlier := find_outlier(extremes)) is None:
                break
            finding = self._describe_far_value(name, outlier, extremes[outlier])
            if not self.layer.repair:
                question = make_nodata_question(self.factor_name or self.layer.name, finding, outlier, has_sentinels)
                raise InputError.of_all([question])
            values[values == outlier] = np.nan
            report_nodata(self.factor_name or self.layer.name, finding)
        return values

    def _read_without_sentinels(self, name: str) -> tuple[Array, bool]:
        """Return the column's numbers with NaN for no data, and whether that included a conventional sentinel."""
        values = self.numbers(name)
        values[~(np.abs(values) < LARGEST_VALUE)] = np.nan
        if self.layer.nodata == "none":
            return values, False
        values[values == self.layer.nodata] = np.nan
        extremes = count_extremes(values)[0]
        for sentinel in (sentinels := find_sentinels(extremes)):
            values[values == sentinel] = np.nan
            finding = self._describe_far_value(name, sentinel, extremes[sentinel])
            report_nodata(self.factor_name or self.layer.name, finding)
        return values, bool(sentinels)

    def _describe_far_value(self, name: str, value: float, count: int) -> str:
        return f"{self.layer.name}, '{name}': {value:.10g} lies far from the other values ({count:,} times)"

    def with_decimal_points(self, name: str) -> Array:
        """A column as text, as it was given but with points for decimal commas."""
        column = self.columns[name]
        if column.dtype != object:
            return np.where(np.isnan(column), "", column.astype(str)).astype(object)
        if self._mark_in(name) != "," or not (name in self.parsed or self._is_full_of_numbers(name)):
            return column
        return np.array(
            [f"{parse_number(text, ','):.15g}" if is_number(text) and "," in text else text for text in column]
        )

    def as_fields(self) -> dict[str, Array]:
        """The columns for another file: numbers where that loses nothing, unlike 007, and text elsewhere."""
        found = {}
        for name, column in self.columns.items():
            found[name] = texts = self.with_decimal_points(name).astype(object) if column.dtype == object else column
            if self.row_word != "feature" and texts.dtype == object and any(texts):
                with suppress(ValueError, OverflowError):
                    found[name] = _as_plain_numbers(texts)
            elif texts.dtype.kind == "f" and _are_whole_with_blanks(texts):
                found[name] = np.ma.array(np.nan_to_num(texts).astype(np.int64), mask=np.isnan(texts))
        return found

    def classes(self, name: str, is_factor: bool = False) -> tuple[tuple[str, ...], Array]:
        """The distinct labels, and each row's position among them as a float; NaN for blanks.

        Labels that differ only in letter case or spacing are one class, under the commonest spelling. In a column
        that `is_factor`, short symbols that differ in case raise InputError, unless the layer's `repair` is given.
        """
        column = self.columns[name]
        if column.dtype != object or all(is_number(text) or is_blank(text) for text in set(column)):
            values = self._read_without_sentinels(name)[0]
            codes = np.unique(values[~np.isnan(values)])
            return tuple(map(number_label, codes)), np.where(np.isnan(values), np.nan, np.searchsorted(codes, values))
        texts, which = factorise(column)
        keys = [label_key(text) for text in texts]
        is_missing = find_missing_labels(texts)
        if is_factor and not self.layer.repair:
            symbols = {text for text, blank in zip(texts, is_missing) if _MAP_SYMBOL.fullmatch(text) and not blank}
            self._check_symbols_differ(name, symbols)
            keys = [
                f"{key} {text}" if text in symbols and self.layer.repair is False else key
                for text, key in zip(texts, keys)
            ]
        spelling = {keys[index]: texts[index] for index in np.argsort(np.bincount(which)) if not is_missing[index]}
        position = {key: at for at, key in enumerate(sorted(spelling))}
        return tuple(spelling[key] for key in position), np.where(
            is_missing, np.nan, [position.get(key, np.nan) for key in keys]
        )[which]

    def _check_symbols_differ(self, name: str, symbols: set[str]) -> None:
        counts = Counter(map(str.casefold, symbols))
        if self.layer.repair is None and (clashes := sorted(text for text in symbols if counts[text.casefold()] > 1)):
            owner = self.factor_name or self.layer.name
            raise InputError(
                f"{self.layer.name}, '{name}': {listing(clashes)} differ only in letter case. If such symbols are one "
                f"class, give {giving(owner, 'repair', 'yes')}. If they are not, give {giving(owner, 'repair', 'no')}.",
                Code.AMBIGUOUS_INPUT,
                "repair",
            )

    def glimpse(self, name: str) -> Array:
        """Some rows from all over, as numbers or angles, with NaN for anything else. It never fails."""
        if name not in self._glimpses:
            sample = spread_sample(self.columns[name])
            mark = self._mark_in(name) if sample.dtype == object else None
            numbers = [_leniently(text, mark) for text in sample] if sample.dtype == object else sample
            self._glimpses[name] = np.array(numbers, float)
        return self._glimpses[name]

    def as_points(self) -> Table:
        """A table of two or three columns without a header is x, y and perhaps z."""
        if list(self.columns) not in (["column_1", "column_2"], ["column_1", "column_2", "column_3"]) or self.layer.x:
            return self
        return Table(self.layer, dict(zip("xyz", self.columns.values())), self.lines, self.row_word)

    def _mark_in(self, name: str) -> str | None:
        """A column's own numbers decide its decimal mark. Only if none does, do the other columns of numbers."""
        own = self._marks[name]
        if self.layer.decimal or own["."] or own[","] > 1:
            return self.layer.decimal or decimal_mark(own)
        others = (marks for other, marks in self._marks.items() if other == name or self._is_full_of_numbers(other))
        mark = decimal_mark(sum(others, Counter()))
        return UNCLEAR if own and mark == "." else mark

    @cached_property
    def _marks(self) -> dict[str, Counter[str]]:
        texts = {name: column for name, column in self.columns.items() if column.dtype == object}
        return {name: decimal_marks(spread_sample(column)) for name, column in texts.items()}

    def _is_full_of_numbers(self, name: str) -> bool:
        """Unlike a column of remarks with a stray "12,13"."""
        sample = spread_sample(self.columns[name])
        return sum(map(is_number, sample)) > len(sample) / 2

    def _parse(self, text: str, mark: str | None, name: str, may_be_angle: bool) -> float:
        try:
            return parse_number(text, mark)
        except AmbiguousNumberError:
            raise InputError(
                f"{self.place_of(name, text)} could have a decimal comma or a thousands separator. "
                f"Say which mark is decimal: {giving(self.layer.name, 'decimal', ',')} or a point in its place.",
                Code.AMBIGUOUS_INPUT,
                "decimal",
            ) from None
        except ValueError:
            if may_be_angle and not np.isnan(angle := _leniently(text, mark)):
                return angle
            complaint = "a number. Correct it, leave it empty, or declare the column categorical"
            if may_be_angle:
                complaint = """a coordinate. Write it as -3.97 or 3°58'12"S, or leave it empty"""
            raise InputError(f"{self.place_of(name, text)} is not {complaint}.", Code.INVALID_VALUE) from None

    def place_of(self, name: str, text: str) -> str:
        line = self.lines[np.argmax(self.columns[name].astype(str) == text)]
        return f"{self.layer.name}, {self.row_word} {line}: '{text[:60]}' in '{name}'"


def _are_whole_with_blanks(numbers: Array) -> bool:
    known = numbers[~np.isnan(numbers)]
    return 0 < len(known) < len(numbers) and np.abs(known).max() < 2**53 and not np.any(known % 1)


def _as_plain_numbers(texts: Array) -> Array:
    is_blank, filled = texts == "", texts[texts != ""]
    if any(len(text) > 15 and "." not in text for text in filled) or not all(map(_PLAIN.fullmatch, filled)):
        raise ValueError
    if not any("." in text for text in filled):
        return np.ma.array(np.where(is_blank, "0", texts).astype(np.int64), mask=is_blank)
    if len(set(filled)) > len(set(filled.astype(float))):
        raise ValueError
    return np.where(is_blank, "nan", texts).astype(float)


def _leniently(text: str, mark: str | None) -> float:
    with suppress(ValueError):
        return parse_number(text, "." if mark in (None, UNCLEAR) else mark)
    with suppress(ValueError):
        return parse_angle(text)
    return np.nan


def spread_sample(column: Array) -> Array:
    return column[:: max(len(column) // _ROWS_TO_JUDGE, 1)]


def factorise(column: Array) -> tuple[list[str], Array]:
    """The distinct entries as text, and which of them each row has."""
    seen: dict[str, int] = {}
    texts = column if column.dtype == object else column.astype(str).tolist()
    which = np.array([seen.setdefault(text, len(seen)) for text in texts], np.int64)
    return list(seen), which
