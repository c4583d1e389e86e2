"""Measures of how well scores or levels tell landslides from other ground."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.compiled import Array


def area_ranks(scores: Array, ground: Array) -> Array:
    """For each row, the share of the ground that scores lower, with ties at half. NaN ranks as 0.5."""
    known = ~np.isnan(scores)
    _, which = np.unique(scores[known], return_inverse=True)
    at_score = np.bincount(which, ground[known])
    ranks = np.full(len(scores), 0.5)
    if at_score.any():
        ranks[known] = ((np.cumsum(at_score) - at_score / 2) / at_score.sum())[which]
    return ranks


def auc(scores: Array, landslides: Array, ground: Array) -> float | None:
    """The area under the ROC curve: the chance that a landslide scores above other ground, with ties at half."""
    if not (landslides.any() and ground.any()):
        return None
    return float(area_ranks(scores, ground) @ landslides / landslides.sum())


def rate_curve(scores: Array, landslides: Array, ground: Array, points: int = 101) -> list[float]:
    """The share of landslides in the highest-scoring 0%, 1%, ... 100% of the ground: the ROC curve."""
    _, which = np.unique(-np.nan_to_num(scores, nan=-np.inf), return_inverse=True)
    covered, caught = (
        np.r_[0, np.cumsum(np.bincount(which, weights)) / weights.sum()] for weights in (ground, landslides)
    )
    return [0.0, *np.interp(np.linspace(0, 1, points)[1:], covered, caught).tolist()]


@dataclass(frozen=True)
class Confusion:
    """Landslides predicted (tp) and missed (fn); stable samples cleared (tn) and wrongly flagged (fp)."""

    tp: float
    fn: float
    tn: float
    fp: float

    @classmethod
    def of(cls, flagged: Array, landslides: Array, stable: Array) -> Confusion:
        """`flagged` is how far each row is predicted to be a landslide, from 0 to 1."""
        tp, fp = float(flagged @ landslides), float(flagged @ stable)
        return cls(tp, float(landslides.sum()) - tp, float(stable.sum()) - fp, fp)

    @property
    def total(self) -> float:
        return self.tp + self.fn + self.tn + self.fp

    @property
    def accuracy(self) -> float:
        return (self.tp + self.tn) / self.total

    @property
    def sensitivity(self) -> float:
        return self.tp / (self.tp + self.fn)

    @property
    def specificity(self) -> float:
        return self.tn / (self.tn + self.fp)

    @property
    def kappa(self) -> float:
        agreeing = (self.tp + self.fn) * (self.tp + self.fp) + (self.tn + self.fp) * (self.tn + self.fn)
        by_chance = agreeing / self.total**2
        return (self.accuracy - by_chance) / (1 - by_chance)
