"""Signs in an inventory's own fields that it is not simply a list of exact landslides."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import shapely

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import collecting, report
from slipmap.core.errors import InputError, listing
from slipmap.core.grid import Grid
from slipmap.io.table.labels import answers, is_label_name, says_no
from slipmap.io.table.numerals import is_number
from slipmap.io.table.table import spread_sample
from slipmap.io.vector.features import Features

_FEWEST_OF_A_KIND, _MOST_VALUES = 10, 12
_ACCURACY_NAME = re.compile(r"accura|precis|uncert|genauig|loc.*err|pos.*err|精度", re.IGNORECASE)
_LENGTH = re.compile(r"\D*?(?:[\d.]+\s*-\s*)?(\d+(?:\.\d+)?)\s*(km|m)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class TwoKinds:
    """A field that parts the rows in two, one of which may be places that did not slide."""

    owner: str
    field: str
    values: tuple[str, str]
    """What each kind has there, for a message."""
    cells: tuple[Array, Array]
    """Of the flattened grid, for the rows of each kind."""
    is_readable: bool
    """Whether the field's values would do as a label."""
    is_even: bool
    """Whether the kinds are about as many as each other, as drawn samples are, and the field is coded as a label is."""

    def error(self, sign: str) -> InputError:
        return InputError(
            f"{self.owner} may hold both landslides and other places: its column '{self.field}' is "
            f"{' or '.join(self.values)}{sign}. If it marks places that did not slide, give --label {self.field}"
            f"{'' if self.is_readable else '=VALUE'}. If all the rows are of one kind, give --label none.",
            Code.AMBIGUOUS_INPUT,
            "inventory.label",
        )


def two_kinds(features: Features, chosen: Array, grid: Grid, used: Collection[str]) -> list[TwoKinds]:
    """The fields that only the ground can decide on. It is an error if a field's name or its counts are sign enough."""
    table, found = features.table, []
    for name, column in table.columns.items():
        if name in used or len(set(spread_sample(column).astype(str))) > _MOST_VALUES:
            continue
        with collecting():  # The field may never be used, so its notes are dropped.
            values, positions = table.classes(name)
        which = np.where(chosen, np.fmin(positions, len(values)), -1).astype(np.int64)
        if not (parts := _parted(values, np.bincount(which[chosen], minlength=len(values) + 1))):
            continue
        (no, yes), has_no = (np.isin(which, part) for part in parts), says_no([*values, ""][parts[0][0]], values)
        names = [listing([*values, ""][at] for at in part).replace("''", "blank") for part in parts]
        fewer, more = sorted((int(no.sum()), int(yes.sum())))
        is_coded = len(values) == 2 and (
            values in (("0", "1"), ("-1", "1"), ("1", "2")) or (has_no and not is_number(values[0]))
        )
        is_even = fewer >= _FEWEST_OF_A_KIND and (more <= 1.25 * fewer if is_coded else more == fewer >= 50)
        cells = _cells(features, no, grid), _cells(features, yes, grid)
        one = TwoKinds(features.name, name, (names[0], names[1]), cells, has_no and bool(answers(values)), is_even)
        # A word such as "stable" or "no landslide" speaks for itself, unlike 0, no and false.
        is_telling = has_no and any(len(values[at]) > 5 for at in parts[0])
        is_drawn = is_coded and fewer >= 2 * _FEWEST_OF_A_KIND and more == fewer
        if is_telling or is_drawn or (is_label_name(name) and (has_no or len(values) == 1)):
            raise one.error(f" ({no.sum():,} and {yes.sum():,} rows)")
        if is_even and has_no:
            message = f"{features.name}: the {no.sum():,} rows with {names[0]} in '{name}' were used like the others."
            report(
                Code.ASSUMED_LABELS, f"{message} If they are of another kind, give --label {name}.", "inventory.label"
            )
        found.append(one)
    return found


def _parted(values: tuple[str, ...], counts: Array) -> tuple[list[int], list[int]] | None:
    """Those that say no against the rest; or else the two values, blank among them, that nearly all rows have."""
    present = np.flatnonzero(counts[:-1]).tolist()
    nos = [at for at in present if says_no(values[at], values)]
    if 0 < len(nos) < len(present):
        return nos, [at for at in present if at not in nos]
    second, first = np.argsort(counts, kind="stable")[-2:].tolist() if len(counts) > 1 else (0, 0)
    are_years = all(re.search(r"\d{4}", one) for one in values)
    if first == second or not counts[second] or counts[[first, second]].sum() < 0.95 * counts.sum() or are_years:
        return None
    return ([first], [second]) if first < second else ([second], [first])


def _cells(features: Features, rows: Array, grid: Grid) -> Array:
    places = grid.to_position(*shapely.get_coordinates(shapely.point_on_surface(features.geometries[rows])).T)
    down, across = np.array(places)[:, grid.window.holds(*places)].astype(np.int64)
    return down * grid.shape[1] + across


def report_coarse_locations(features: Features, chosen: Array, grid: Grid) -> None:
    """By a field that gives each landslide's accuracy, or else by coordinates that were rounded."""
    table, limit = features.table, max(3 * grid.cell_size, 100)
    for name in filter(_ACCURACY_NAME.search, table.columns):
        texts, which = np.unique(table.columns[name][chosen].astype(str), return_inverse=True)
        metres = np.array([_metres(text, "km" in name.casefold()) for text in texts])
        if len(coarse := metres[which][metres[which] > limit]) > len(which) / 4:
            exact = listing(texts[~(metres > limit)], 4) or "none"
            report(
                Code.COARSE_LOCATIONS,
                f"{features.name}: by '{name}', {len(coarse):,} of {len(which):,} landslides are placed only to "
                f"{coarse.min() / 1000:g}-{coarse.max() / 1000:g} km, and the cells are {grid.cell_size:.3g} m. They "
                f"blur what is learnt. Keep the exact ones with --where {name}=VALUE (its other values: {exact}).",
                "inventory.where",
            )
    if features.rounded_to > limit:
        report(
            Code.COARSE_LOCATIONS,
            f"{features.name}: its coordinates are rounded to about {features.rounded_to:,.0f} m, and the cells are "
            f"{grid.cell_size:.3g} m. That blurs what is learnt. Use a copy with all their digits.",
        )


def _metres(text: str, is_in_km: bool) -> float:
    if not (found := _LENGTH.fullmatch(text)):
        return np.nan
    return float(found[1]) * (1000 if (found[2] or "km" * is_in_km).casefold() == "km" else 1)
