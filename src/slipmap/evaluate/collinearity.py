"""Variance inflation: how well the other factors predict each one."""

import numpy as np

from slipmap.core.columns import SLOPES, select_rows
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.models.encoding import fit_encoding

COLLINEAR = 5.0
_LARGEST = 1e6
_MOST_ROWS = 20_000


def inflation_factors(sample: Sample) -> dict[str, float]:
    """Each factor's VIF, whose inverse is its tolerance.

    A factor of several coordinates gets the generalised VIF (Fox and Monette 1992) to the power of
    1 / coordinates, which reads on the same scale.
    """
    values = select_rows(sample.values, sample.background[:_MOST_ROWS])
    encoding = fit_encoding(sample.columns, values, "none", with_radius=False)
    rows, owners = encoding.rows(values).astype(float), encoding.owners
    kept = np.ptp(rows, axis=0) > 0
    for position, column in enumerate(encoding.columns):
        if column.kind == "categorical":
            kept[np.argmax(owners == position)] = False  # One category is implied by the others.
    correlation = np.atleast_2d(np.corrcoef(rows[:, kept].T)) + 1e-10 * np.eye(kept.sum())
    inverse = np.linalg.inv(correlation)
    found = {
        column.name: _inflation(correlation, inverse, owners[kept] == position)
        for position, column in enumerate(encoding.columns)
    }
    return {column.name: found[column.name] for column in sample.columns}


def _inflation(correlation: Array, inverse: Array, own: Array) -> float:
    log_gvif = sum(np.linalg.slogdet(matrix[np.ix_(own, own)])[1] for matrix in (correlation, inverse))
    return float(np.clip(np.exp(log_gvif / max(own.sum(), 1)), 1, _LARGEST))


def collinear_factors(sample: Sample) -> list[str]:
    """The factors to drop, worst first, until no VIF is 5 or more. Slope, on which the prior rests, stays."""
    dropped: list[str] = []
    while True:
        rest = sample.without(dropped)
        inflation = inflation_factors(rest)
        candidates = [column.name for column in reversed(rest.columns) if column.quantity not in SLOPES]
        worst = max(candidates, key=lambda name: round(inflation[name], 6), default=None)
        if worst is None or inflation[worst] < COLLINEAR:
            return dropped
        dropped.append(worst)
