"""An assessment in a few sentences."""

import numpy as np

from slipmap.core.compiled import Array
from slipmap.models.levels import share_text

_MOST_LINES = 6


def high_amounts(totals: dict[str, Array], count: int, kind: str | None = None) -> Array:
    """For each row of the totals, what lies above the middle of `count` levels; by default in reach, if any."""
    kind = kind or ("reach" if "reach_1" in totals else "level")
    return sum((totals[f"{kind}_{level}"] for level in range((count + 1) // 2 + 1, count + 1)), totals["total"] * 0)


def amount_words(amount: float, unit: str, whole: float) -> str:
    """In a unit that suits the `whole`. Only nothing is ever shown as 0."""
    if unit == "count" or amount == 0:
        return f"{amount:,.0f}"
    small, large, size = ("m", "km", 1000) if unit == "m" else ("m²", "ha", 10_000)
    if whole < 2 * size or amount < size / 100:
        return f"{amount:,.0f} {small}" if amount >= 1 else f"under 1 {small}"
    return f"{amount / size:,.{2 if whole < 200 * size else 0 if amount > 100 * size else 2}f} {large}"


def findings_of(totals: dict[str, Array], names: tuple[str, ...]) -> tuple[str, ...]:
    """One for each line, unless there are many, and for the points and the polygons. `names` are the levels'."""
    count, has_reach, is_line = len(names), "reach_1" in totals, totals["of"] == "line"
    if count < 2:
        return ()
    high, starts = high_amounts(totals, count), high_amounts(totals, count, "level")
    levels = names[(count + 1) // 2 :]
    levels_words = " or ".join(levels) if len(levels) < 3 else f"{levels[0]} or above"
    found = []
    for at in np.flatnonzero(totals["of"] != ("line" if is_line.sum() > _MOST_LINES else "all lines")):
        of, unit, whole = totals["of"][at], totals["unit"][at], totals["total"][at]
        name = totals["name"][at] if is_line[at] else of.capitalize()
        unknown = totals[f"{'reach' if has_reach else 'level'}_not_known"][at]
        if totals["level_not_known"][at] == unknown == whole:
            found.append(f"{name}: nothing is known, since none of it is wholly on the map.")
            continue
        if unknown == whole:
            words = f"{name}: reach is not known, since slopes beyond the DEM could send landslides there. As a start, "
            words += f"{amount_words(starts[at], unit, whole)} of {amount_words(whole, unit, whole)} is {levels_words}."
            found.append(words)
            continue
        words = f"{name}: {amount_words(high[at], unit, whole)} of {amount_words(whole, unit, whole)} "
        words += (
            f"({share_text(high[at] / whole)}) {'are' if unit == 'count' and high[at] != 1 else 'is'} {levels_words}"
        )
        words += f" in reach, and {amount_words(starts[at], unit, whole)} as a start." if has_reach else " as a start."
        kind = "level" if unknown == totals["level_not_known"][at] else "reach level"
        found.append(words + f" For {amount_words(unknown, unit, whole)}, the {kind} is not known." * bool(unknown))
    return tuple(found)


def safety_findings(own: dict[str, Array], names: Array) -> tuple[str, ...]:
    """A sentence on the least factor of safety, if the map has any. The arrays run over the rows."""
    if np.isnan(safety := own.get("safety", np.empty(0))).all():
        return ()
    at, lengths = int(np.nanargmin(safety)), own.get("length_m", np.full(len(safety), np.nan))
    words = f"The least factor of safety is {safety[at]:.2f}, on {names[at]}"
    words += f" at {own['weakest_m'][at] / 1000:,.3f} km." if lengths[at] >= 0 else "."
    if whole := np.nansum(lengths):
        words += f" It is under 1 along {amount_words(np.nansum(own['unstable_m']), 'm', whole)}."
    if (is_place := np.isnan(lengths)).any():
        words += f" It is under 1 at {np.sum(safety[is_place] < 1):,} of {is_place.sum():,} places."
    return (words,)
