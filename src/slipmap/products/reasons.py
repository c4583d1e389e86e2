"""Why some rows have their scores: each factor's multiple, and the same in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slipmap.core.columns import FLAT, Column, Values, by_class
from slipmap.core.compiled import Array
from slipmap.io.table.writer import significant

_NAMED = 4
_SLIGHT = 0.02
"""In log score. A factor that does less than this is not named."""
_SYMBOLS = {"degrees": "°", "%": "%", "": ""}


@dataclass(frozen=True, eq=False)
class Reasons:
    """A row's score is exp(baseline + the sum of its terms)."""

    columns: tuple[Column, ...]
    values: Values
    baseline: float
    terms: Array
    """(factors, rows)"""

    def sentences(self) -> list[str]:
        """The leading factors with their values. The multiples in each sentence give its score."""
        at, rows = leading(self.terms, _NAMED), np.arange(self.terms.shape[1])
        terms = np.where(at >= 0, self.terms[at, rows], 0)
        named = np.full(at.shape, "", object)
        for number, column in enumerate(self.columns):
            place = np.nonzero(at == number)
            named[place] = value_words(column, self.values[column.name][..., place[1]])
        named[at >= 0] += _texts(significant(np.exp(terms[at >= 0]), 3), " (×{:g}), ")
        rests = _texts(significant(np.exp(self.baseline + self.terms.sum(axis=0) - terms.sum(axis=0)), 3), "×{:g}")
        raised, lowered = (map("".join, zip(*np.where(sign * terms > 0, named, "").tolist())) for sign in (1, -1))
        return [
            f"{up and f'raised by {up[:-2]}; '}{down and f'lowered by {down[:-2]}; '}all else {rest}"
            for up, down, rest in zip(raised, lowered, rests)
        ]

    def table(self, taken: tuple[str, ...]) -> dict[str, Array]:
        """Each factor's value and multiple, under names that are not `taken`."""
        found: dict[str, Array] = {"baseline": significant(np.full(self.terms.shape[1], np.exp(self.baseline)), 5)}
        for column, terms in zip(self.columns, self.terms):
            name, values = column.name, self.values[column.name]
            while {name, f"{name}_multiple"} & {*taken, *found}:
                name = f"factor_{name}"
            if column.labels:
                found[name] = by_class(np.array(column.labels, object), values - (column.kind == "ordinal"), "")
            else:
                ends = ("_low", "_high") if column.kind == "interval" else ("",)
                found |= {name + end: one for end, one in zip(ends, significant(np.atleast_2d(values), 4))}
            found[f"{name}_multiple"] = significant(np.exp(terms), 4)
        return found


def leading(terms: Array, most: int) -> Array:
    """(most, rows): the factors that move each row furthest, and then -1."""
    at = np.argsort(-np.abs(terms), axis=0, kind="stable")[:most]
    return np.where(np.abs(np.take_along_axis(terms, at, 0)) > _SLIGHT, at, -1)


def leading_words(columns: tuple[Column, ...], terms: Array) -> Array:
    """For each row, as "slope ×2.1, geology ×0.7"."""
    at, names = leading(terms, _NAMED - 1), np.array([column.name for column in columns], object)
    multiples = significant(np.exp(np.take_along_axis(terms, at, 0)), 3)
    words = np.where(at >= 0, names[at] + _texts(multiples, " ×{:g}, "), "").sum(axis=0)
    return np.array([one[:-2] for one in words], object)


def value_words(column: Column, values: Array) -> Array:
    """As "slope 38.2°" or "geology 'shale'"."""
    if column.labels:
        names = np.array([f"{column.name} '{label}'" for label in column.labels], object)
        return by_class(names, values - (column.kind == "ordinal"), f"no {column.name}")
    ends = significant(np.atleast_2d(values), 3)
    numbers = _texts(ends[0], "{:,.12g}") + (_texts(ends[1], " to {:,.12g}") if len(ends) > 1 else "")
    words = f"{column.name} " + numbers + _SYMBOLS.get(column.units, f" {column.units}")
    words[(ends[0] == FLAT) & (column.kind == "circular")] = f"{column.name} flat"
    words[np.isnan(ends[0])] = f"no {column.name}"
    return words


def signature_words(signature: dict[str, Any], columns: list[Column]) -> str:
    """What a row of clusters.csv says that its cluster is like."""
    words = []
    for column in columns:
        keys = f"factor_{column.name}", column.name, f"{column.name}_low", f"{column.name}_high"
        ends = [signature[key] for key in keys if signature.get(key) is not None][: 1 + (column.kind == "interval")]
        if ends and isinstance(ends[0], str):
            words.append(f"{column.name} '{ends[0]}'")
        elif ends:
            words.append(value_words(column, np.array(ends, float)[:, None])[0])
    return ", ".join(words)


def _texts(numbers: Array, form: str) -> Array:
    distinct, which = np.unique(numbers, return_inverse=True)
    return np.array(list(map(form.format, distinct.tolist())), object)[which].reshape(numbers.shape)
