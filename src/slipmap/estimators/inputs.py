"""What the estimators' inputs have in common."""

from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state

from slipmap.core.compiled import Array
from slipmap.core.errors import listing

type Intervals = Sequence[tuple[int | str, int | str]] | None
"""Pairs of columns, by position or name, that hold the low and high ends of intervals."""


def position_of(estimator: Any, column: int | str) -> int:
    names = list(getattr(estimator, "feature_names_in_", ()))
    if column in names:
        return names.index(column)
    if isinstance(column, Integral) and 0 <= int(column) < estimator.n_features_in_:
        return int(column)
    raise ValueError(
        f"There is no column {column!r}. Give a position below {estimator.n_features_in_}, or a name in {names}."
    )


def ends_of(estimator: Any, rows: Array) -> tuple[Array, Array, list[int]]:
    """Low and high ends as (rows, factors), plain columns first, and which factors are intervals."""
    pairs = [[position_of(estimator, end) for end in pair] for pair in getattr(estimator, "intervals", None) or ()]
    plain = [at for at in range(rows.shape[1]) if not any(at in pair for pair in pairs)]
    low, high = (rows[:, plain + [pair[end] for pair in pairs]] for end in (0, 1))
    if np.any(low > high):
        raise ValueError("An interval's low end exceeds its high end. Give each pair in `intervals` as (low, high).")
    return low, high, list(range(len(plain), low.shape[1]))


def generator(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def weights_of(sample_weight: Any, rows: Array) -> Array:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(len(rows), 1 if sample_weight is None else sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (len(rows),):
        raise ValueError(f"sample_weight has the shape {weights.shape}. Give one weight for each of {len(rows)} rows.")
    if np.any(weights < 0) or not weights.any():
        raise ValueError("No sample weight may be negative, and at least one weight must be non-zero.")
    return weights


def check_choice(estimator: Any, name: str, choices: Collection[str]) -> None:
    if (given := getattr(estimator, name)) not in choices:
        raise ValueError(f"{name} cannot be {given!r}. Choose from {listing(choices)}.")
