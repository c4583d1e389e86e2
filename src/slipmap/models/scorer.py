"""What every fitted model can do."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from slipmap.core.columns import Values, count_rows
from slipmap.core.compiled import Array


class Contributions(NamedTuple):
    """ln(score) = baseline + the sum of the factors' terms, so each term is the log of a multiple."""

    baseline: float
    """The log score of a row of which nothing is known."""
    terms: Values


class Scorer(ABC):
    """Scores any rows, each by its own values alone. It is picklable, and safe to share between threads."""

    @abstractmethod
    def outputs(self, values: Values) -> dict[str, Array]:
        """A positive float32 "score" and, where the scorer has them, "cluster" and "uncertainty"."""

    @property
    def cluster_count(self) -> int | None:
        """None unless each row belongs to one cluster."""
        return None

    @property
    def has_uncertainty(self) -> bool:
        return False

    def scores(self, values: Values) -> Array:
        return self.outputs(values)["score"]

    def contributions(self, values: Values) -> Contributions:
        """How much each factor raises or lowers each row's score.

        Factors become known one after another, and each gets the change that it makes. The mean over that order and
        its reverse estimates the Shapley value. A scorer that is a sum gives its own terms instead.
        """
        unknown = {name: np.full_like(one, np.nan) for name, one in values.items()}

        def log_scores(known: list[str]) -> Array:
            scores = self.scores(unknown | {name: values[name] for name in known})
            return np.nan_to_num(np.log(scores, dtype=float))  # A row that cannot be scored counts as average.

        start, terms = log_scores([]), {name: np.zeros(count_rows(values)) for name in values}
        for order in (list(values), list(values)[::-1]):
            changes = np.diff([start, *(log_scores(order[: at + 1]) for at in range(len(order)))], axis=0)
            for name, change in zip(order, changes):
                terms[name] += change / 2
        return Contributions(float(start[0]), terms)


class ResampledScorer(Scorer):
    """One whose weights have LANES lanes: the fit itself, then draws from the posterior."""

    @property
    def has_uncertainty(self) -> bool:
        return True

    @abstractmethod
    def with_resamples(self, resamples: list[Self]) -> Self: ...
