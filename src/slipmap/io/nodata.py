"""Sentinels: numbers that stand for "no data" although no tag says so."""

from collections.abc import Collection, Mapping

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import number_label
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import Diagnostic, report
from slipmap.core.errors import giving

USUAL_SENTINELS = (
    *(-2147483648.0, -2147483647.0, -9999999.0, -999999.0, -99999.0, -32768.0, -32767.0, -9999.0, -9998.0, -8888.0),
    *(-7777.0, -999.0, 9999.0, 32767.0, 65535.0, 99999.0, 999999.0, 2147483647.0, 4294967295.0),
    *(sign * float(dtype(value)) for sign in (-1, 1) for dtype in (np.float32, float) for value in (1e10, 1e15, 1e20)),
)
LARGEST_VALUE = 1e30
"""Anything larger is one of the many spellings of float32's limit."""
_MAX_CAP_RATIO = 4
"""To the largest of the other values. A number up to 50 is too small for a fill value, whatever they are."""
FEW_VALUES = 40
"""A layer with no more distinct values than this may be classes, whose codes can lie any distance apart."""
EXTREME_COUNT = 6
"""How many of the lowest and of the highest distinct values the rules here need."""


def find_sentinels(extremes: Collection[float], is_byte: bool = False) -> list[float]:
    """Return those of a layer's lowest and highest values that are conventional sentinels, apart from the rest."""
    candidates = [value for value in extremes if value in USUAL_SENTINELS or (is_byte and value == 255)]
    others = [value for value in extremes if value not in candidates]
    if not others:
        return [value for value in candidates if value < 0]
    lowest, highest = min(others), max(others)
    return [
        value
        for value in candidates
        if (value < 0 or lowest < highest)  # 0 and 255 alone are a mask.
        and max(lowest - value, value - highest) > (0.25 if value == 255 else 0.05) * (highest - lowest)
    ]


def find_outlier(extremes: Mapping[float, int]) -> float | None:
    """Return an integer that lies as far from a layer's measurements as a sentinel would, if there is one.

    `extremes` maps the lowest and highest distinct values to their counts.
    """
    if len(extremes) < 4:
        return None
    lowest, second_lowest, *_, second_highest, highest = sorted(extremes)
    is_low_apart = second_lowest - lowest > highest - second_lowest
    if lowest < 0 and lowest.is_integer() and is_low_apart and (extremes[lowest] > 1 or second_lowest >= 0):
        return lowest
    # The maximum of a long tail does not repeat.
    is_high_apart = highest - second_highest > 3 * (second_highest - lowest)
    is_repeated = highest.is_integer() and extremes[highest] > 1
    return highest if is_high_apart and is_repeated and not is_cap(highest, extremes) else None


def is_cap(value: float, extremes: Collection[float]) -> bool:
    """Return whether `value` is a positive round number near the other `extremes`, as a cap or a default is."""
    others = [other for other in extremes if other != value] or [value]
    is_near = value <= max(_MAX_CAP_RATIO * max(map(abs, others)), 50)
    return value > 0 and value != 99 and is_near and bool(np.isclose(float(f"{value:.2g}"), value, rtol=1e-6, atol=0))


def count_extremes(values: Array) -> tuple[dict[float, int], bool]:
    """Return the counts of the lowest and highest distinct `values`, and whether they are measurements, not codes."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    indices = [index for index in range(-EXTREME_COUNT, EXTREME_COUNT) if -len(counts) <= index < len(counts)]
    is_measured = len(distinct) > FEW_VALUES or bool(np.any(distinct % 1) and len(distinct) > 12)
    return {float(distinct[index]): int(counts[index]) for index in indices}, is_measured


def report_nodata(owner: str, finding: str) -> None:
    """Note that values were read as no data. `owner` is the file or factor that the `nodata` flag would name."""
    report(
        Code.ASSUMED_NODATA,
        f"{finding} and was read as no data. If it is data, give {giving(owner, 'nodata', 'none')}.",
        "nodata",
    )


def make_nodata_question(owner: str, finding: str, value: float, has_sentinels: bool) -> Diagnostic:
    """Return the error that asks whether `value` is no data. `none` is no answer if the layer `has_sentinels` too."""
    keep_option = giving(owner, "repair", "no") if has_sentinels else giving(owner, "nodata", "none")
    return Diagnostic.of(
        Code.AMBIGUOUS_INPUT,
        f"{finding}. If it is no data, give {giving(owner, 'nodata', number_label(value))}. If it is data, give "
        f"{keep_option}.",
        "nodata",
    )
