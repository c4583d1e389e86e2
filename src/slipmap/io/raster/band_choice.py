"""Which variable and which bands of a file are meant. Where several could be, the user is asked."""

from dataclasses import dataclass
from typing import Any

from slipmap.core.codes import Code
from slipmap.core.columns import quantity_named
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, find_name, listing, picking
from slipmap.io.raster.stored import Holds, pick_band

REDUCTIONS = ("mean", "sum", "min", "max")


@dataclass(frozen=True)
class Bands:
    numbers: tuple[int, ...]
    """From 1."""
    joined_by: str | None = None
    """One of REDUCTIONS, or "colour"."""


def pick_variable(dataset: Any, field: str | None, holds: Holds, owner: str) -> tuple[str, str | None]:
    """The address of one of a file's variables, and what is left of VARIABLE:STEP."""
    variables = {address.rsplit(":", 1)[-1].strip("/"): address for address in dataset.subdatasets}
    if field:
        name, _, step = (field, "", "") if field in variables else field.partition(":")
        return variables[find_name(name, variables, f"{owner} has no variable")], step or None
    grids = [name for name in variables if not name.endswith(("_bnds", "_bounds"))]
    if len(sensible := grids if len(grids) == 1 else _heights(grids, holds)) != 1:
        raise InputError(
            f"{owner} holds several variables: {listing(variables)}. Pick one: {picking(owner, 'NAME')}.",
            Code.AMBIGUOUS_INPUT,
            "field",
        )
    report(Code.ASSUMED_PART, f"{owner}: of {listing(variables)}, '{sensible[0]}' was read.", "field")
    return variables[sensible[0]], None


def pick_bands(dataset: Any, field: str | None, holds: Holds, owner: str) -> Bands:
    colours = {number: colour.name for number, colour in zip(dataset.indexes, dataset.colorinterp)}
    numbers = tuple(number for number, colour in colours.items() if colour != "alpha") or (1,)
    if field is None and len(numbers) == 1:
        return Bands(numbers)
    if field is None and [colours[number] for number in numbers] == ["red", "green", "blue"]:
        if holds.is_surface:
            raise picture_error(owner, "has bands of red, green and blue", f"{picking(owner, 1)} with its units")
        if holds is Holds.CATEGORIES and dataset.dtypes[0] == "uint8":
            return Bands(numbers, "colour")
        message = (
            f"{owner} has 3 bands, of red, green and blue. If its colours are classes, give it with --categorical."
        )
        raise InputError(f"{message} Otherwise pick one: {picking(owner, 1)}.", Code.AMBIGUOUS_INPUT, "field")
    labels = [
        dataset.descriptions[number - 1] or dataset.tags(number).get("NETCDF_VARNAME") or str(number)
        for number in dataset.indexes
    ]
    name, _, step = (field, "", "") if field is None or field in labels else field.partition(":")
    is_series = len(set(labels)) == 1
    if is_series and name and name.casefold() == labels[0].casefold():
        field = step or None
    if field and field not in labels and field.casefold() in REDUCTIONS:
        return Bands(numbers, field.casefold())
    if is_series and len(numbers) > 1 and field and field.isdigit() and not 1 <= int(field) <= len(numbers):
        message = f"{owner} has no step {field}. Its steps run from 1 to {len(numbers)}."
        raise InputError(message, Code.UNKNOWN_NAME, "field")
    if field is None and is_series and len(numbers) > 1:
        raise _steps_error(owner, labels[0], len(numbers))
    if field is None and len(heights := _heights(labels, holds)) == 1:
        report(Code.ASSUMED_PART, f"{owner}: of the bands {listing(labels)}, '{heights[0]}' was read.", "field")
        field = heights[0]
    return Bands((pick_band(labels, field, owner) + 1,))


def picture_error(owner: str, sign: str, remedy: str) -> InputError:
    return InputError(
        f"{owner} {sign}, so it seems to be a picture, such as a hillshade, and not heights. Give the DEM that it was "
        f"drawn from or, if these are heights, insist: {remedy}.",
        Code.IMPLAUSIBLE_VALUES,
        "units",
    )


def _heights(names: list[str], holds: Holds) -> list[str]:
    is_wanted = holds.is_surface or holds is Holds.ANYTHING  # A file that sets the grid is nearly always the DEM.
    return [name for name in names if is_wanted and quantity_named(name) in ("elevation", "depth")]


def _steps_error(owner: str, variable: str, count: int) -> InputError:
    def picked(step: object) -> str:
        return picking(owner, f"{variable}:{step}")

    return InputError(
        f"'{variable}' in {owner} has {count} steps, such as months. Pick one by its number, as in {picked(1)}, or "
        f"join them with {picked('mean')}, :sum, :min or :max. For an interval, give the last two as a factor's 'low' "
        "and 'high'.",
        Code.AMBIGUOUS_INPUT,
        "field",
    )
