"""Dates as people and spreadsheets write them. Each is a span of days, since many give only a year or a month."""

import calendar
import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

lazy from dateutil import parser

_EXCEL_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), datetime(1970, 1, 1)
_NULL_DATES = (_EXCEL_EPOCH, date(1899, 12, 31), date(1900, 1, 1), date(1, 1, 1))
"""What spreadsheets and geodatabases store for an empty date."""
_MIN_YEAR = 1000
_YEAR = re.compile(r"(1[5-9]|20)\d\d")
_UNIX_TIME = re.compile(r"(?:/?Date\()?(-?\d{9,13})(?:[+-]\d{4})?(?:\)/?)?")
_SCIENTIFIC_TIME = re.compile(r"\d\.\d{5,}[eE]\+?(0?9|1[12])")
_COMPACT_TIMESTAMP = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)T?[0-2]\d(?:[0-5]\d){0,2}Z?")
_FIRST, _SECOND = datetime(1604, 1, 1), datetime(1608, 3, 3)
"""Two defaults, which show the parts that a text does not give."""


class Span(NamedTuple):
    first: date
    last: date


def readings(texts: tuple[str, ...]) -> list[set[Span] | None]:
    """What each text can mean: nothing for a blank, and None if it is no date.

    03/04/2019 has two meanings and 03/04/19 has three, unless other dates of the column would then be impossible.
    """
    texts = tuple(re.sub(r"(?<=\d{4})\.0+$", "", text) for text in texts)
    typos = _find_mistyped_years(texts)
    texts = tuple(str(round(float(text))) if _SCIENTIFIC_TIME.fullmatch(text) else text for text in texts)
    # A few numbers of 9 to 11 digits among other dates are typing errors. Milliseconds have 12 or 13.
    digit_counts = [len(match[1].lstrip("-")) for text in texts if (match := _match_unix_time(text))]
    is_in_milliseconds = sum(count > 10 for count in digit_counts) > len(digit_counts) / 2
    if len(digit_counts) <= len(texts) / 2:
        typos |= {text for text in texts if re.fullmatch(r"-?\d{9,11}", text) and _match_unix_time(text)}
    elif is_in_milliseconds:
        typos |= {text for text in texts if re.fullmatch(r"\d{9,10}", text)}
    orders = [
        [None if text in typos else _parse_span(text, *order, is_in_milliseconds) for text in texts]
        for order in ((True, False), (False, False), (False, True))
    ]
    matches = (re.match(r"(\d\d?)[./-](\d\d?)[./-](\d+)", text) for text in texts)
    numbers = [match for match in matches if match and min(int(match[1]), int(match[2])) <= 12]
    possible = [all(int(one[at]) <= 12 for one in numbers) for at in (2, 1, 2)]
    possible[2] &= all(len(one[1]) == len(one[3]) == 2 for one in numbers) and bool(numbers)
    orders = [one for one, may_be in zip(orders, possible) if may_be] or orders[:2]
    future_counts = [sum(bool(span and span.first > date.today()) for span in spans) for spans in orders]
    orders = [spans for spans, count in zip(orders, future_counts) if count == min(future_counts)]
    return [_collect_spans(text, spans) for text, *spans in zip(texts, *orders)]


def _collect_spans(text: str, candidates: list[Span | None]) -> set[Span] | None:
    spans = {span for span in candidates if span}
    is_blank = not re.search("[1-9a-zA-Z]", text) or any(Span(day, day) in spans for day in _NULL_DATES)
    return set() if is_blank else spans or None


def _find_mistyped_years(texts: tuple[str, ...]) -> set[str]:
    """Return those that are one of the column's years with a digit too many, and so not Excel's serial numbers."""
    if not (years := sorted(int(text) for text in texts if _YEAR.fullmatch(text))):
        return set()
    plausible = range(years[0] - 10, years[-1] + 11)
    return {
        text
        for text in texts
        if re.fullmatch(r"\d{5}", text)
        and (_EXCEL_EPOCH + timedelta(int(text))).year not in plausible
        and any(int(text[:index] + text[index + 1 :]) in plausible for index in range(5))
    }


def _match_unix_time(text: str) -> re.Match[str] | None:
    return None if _COMPACT_TIMESTAMP.fullmatch(text) else _UNIX_TIME.fullmatch(text)


def _parse_span(text: str, is_day_first: bool, is_year_first: bool, is_in_milliseconds: bool) -> Span | None:
    if match := _match_unix_time(text):  # As ArcGIS's services and Earth Engine give dates.
        is_in_milliseconds |= len(match[1].lstrip("-")) > 11
        day = (_UNIX_EPOCH + timedelta(seconds=int(match[1]) / (1000 if is_in_milliseconds else 1))).date()
        return Span(day, day)
    if match := _COMPACT_TIMESTAMP.fullmatch(text):
        text = match[1]
    span = _parse_calendar_span(text, is_day_first, is_year_first)
    return None if span and span.last.year < _MIN_YEAR and span.last not in _NULL_DATES else span


def _parse_calendar_span(text: str, is_day_first: bool, is_year_first: bool) -> Span | None:
    if bound := re.fullmatch(r"(?:(pre|before|<)|(post|after|>))[\s-]*(\d{4})", text, re.IGNORECASE):
        year = int(bound[3])
        return (
            Span(date.min, date(max(year - 1, 1), 12, 31))
            if bound[1]
            else Span(date(min(year + 1, 9999), 1, 1), date.max)
        )
    if decade := re.fullmatch(r"((?:1[5-9]|20)\d0)'?s", text):
        return Span(date(int(decade[1]), 1, 1), date(int(decade[1]) + 9, 12, 31))
    # Six digits may be a year and a month. Seven may be a day of the year, or have lost a digit.
    if re.fullmatch(r"\d{7}", text) or (re.fullmatch(r"\d{6}", text) and not "1950" <= text < "2100"):
        return None
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d{5}(\.\d+)?", text):
            day = _EXCEL_EPOCH + timedelta(int(float(text)))
            return Span(day, day) if day.year < 2100 else None
        # A day or a month of 00 is not known, as in a DBF's 20040000.
        if iso := re.fullmatch(r"(\d{4})(?:[-/.年]?(\d\d|\d(?!\d))(?:[-/.月]?(\d\d?)日?(?:[T ].*)?|月)?|年)?", text):
            return _of_parts(*(int(one or 0) for one in iso.groups()))
    with suppress(ValueError, OverflowError):
        first, second = (
            parser.parse(text, default=one, dayfirst=is_day_first, yearfirst=is_year_first, ignoretz=True)
            for one in (_FIRST, _SECOND)
        )
        if first.year == second.year:
            month, day = (
                getattr(first, part) * (getattr(first, part) == getattr(second, part)) for part in ("month", "day")
            )
            return _of_parts(first.year, month, day)
    years = sorted(map(int, re.findall(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)", text)))
    return Span(date(years[0], 1, 1), date(years[-1], 12, 31)) if years else None


def _of_parts(year: int, month: int, day: int) -> Span:
    last = date(year, month or 12, (month and day) or calendar.monthrange(year, month or 12)[1])
    return Span(date(year, month or 1, (month and day) or 1), last)
