"""Tables as columns of arrays, with blanks."""

import numpy as np

from slipmap.core.compiled import Array


def stacked(parts: list[dict[str, Array]]) -> dict[str, Array]:
    """The rows of several tables, blank in the columns that their own lacks."""
    found = {}
    for name, example in {name: one for part in parts for name, one in part.items()}.items():
        pieces = [part[name] if name in part else blanks(len(next(iter(part.values()))), example) for part in parts]
        found[name] = (np.ma if any(map(np.ma.isMaskedArray, pieces)) else np).concatenate(pieces)
    return found


def blanks(count: int, example: Array) -> Array:
    if example.dtype.kind in "Of":
        return np.full(count, "" if example.dtype == object else np.nan, example.dtype)
    return np.ma.array(np.zeros(count, example.dtype), mask=True)


def spread(values: Array, rows: Array, count: int) -> Array:
    """A column of `count` rows that has values in some, and blanks in the rest."""
    column = blanks(count, values)
    column[rows] = values
    return column
