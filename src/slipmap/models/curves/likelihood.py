"""The likelihood of the known landslides under a density that is being fitted."""

import numpy as np

from slipmap.core.compiled import Array, inlined, kernel

_BACKGROUND_SATURATION = 0.02
_PSEUDO_COUNT = 10.0
_LEARNING_RATE = 0.1
_LANDSLIDES_FOR_FULL_RATE = 500


class Likelihood:
    """Each row's relative density, and the landslides that it leads one to expect.

    The likelihood is logistic: a row's odds of being a landslide are `saturation` × density. With absences that is
    exact. Against background ground the saturation is small, which makes the likelihood nearly Poisson, and keeps the
    density finite on ground so rare that only its landslides were sampled.
    """

    def __init__(self, landslides: Array, ground: Array, has_absences: bool) -> None:
        self.total = float(landslides.sum())
        self.saturation = self.total / float(ground.sum()) if has_absences else _BACKGROUND_SATURATION
        self._slid = np.flatnonzero(landslides)
        self._landslides = landslides[self._slid].astype(np.float32)
        self._trials = (ground * (self.total / ground.sum()) + self.saturation * landslides).astype(np.float32)
        self.density = np.ones(len(ground), np.float32)
        self._expected = self._trials / np.float32(1 + self.saturation)

    def found(self, groups: Array, count: int) -> Array:
        return _sum_by(groups[self._slid], self._landslides, count)

    def expected(self, groups: Array, count: int) -> Array:
        """Each group's expected count, and its Fisher information: how fast that grows with its log density."""
        return _expected_by(groups, count, self._expected, self.saturation, self.density)

    def add(self, groups: Array, changes: Array) -> None:
        """Add each group's change to the log density of its rows."""
        _add(groups, changes, self._trials, self.saturation, self.density, self._expected)

    def fit_intercept(self) -> float:
        """Scale all densities so that as many landslides are expected as were found; gives the log of the scale."""
        shift, everything = 0.0, np.zeros(len(self.density), np.uint16)
        for _ in range(1 if self.saturation == _BACKGROUND_SATURATION else 3):
            expected, information = self.expected(everything, 1)[:, 0]
            change = float(np.log(self.total / expected) * min(expected / information, 3))
            self.add(everything, np.array([change]))
            shift += change
        return shift

    def boost(self, clusters: Array, count: int) -> Array:
        """Gradient boosting, with the clusterings (members, rows) as weak learners. Gives their log weights.

        The last of the `count` clusters holds the rows that a member cannot place, and stays at 0.
        """
        # A few landslides can shape curves, but not interactions, so the learning rate grows with their number.
        strength = min(self.total / _LANDSLIDES_FOR_FULL_RATE, 1)
        passes = 1 if strength <= 0.5 else 2
        rate = (
            _LEARNING_RATE * (2 * strength / passes) * (1 + 2 * min(self.saturation, 1))
        )  # Saturation shrinks each update.
        state = self._trials, self.saturation, self.density, self._expected
        return _boost(clusters, count, passes * len(clusters), rate, self._slid, self._landslides, *state)


@kernel
def _sum_by(groups: Array, weights: Array, count: int) -> Array:
    sums = np.zeros(count)
    for row in range(len(groups)):
        sums[groups[row]] += weights[row]
    return sums


@kernel
def _expected_by(groups: Array, count: int, expected: Array, saturation: float, density: Array) -> Array:
    sums = np.zeros((2, count))
    for row in range(len(groups)):
        sums[0, groups[row]] += expected[row]
        sums[1, groups[row]] += expected[row] / (np.float32(1) + np.float32(saturation) * density[row])
    return sums


@kernel
def _add(groups: Array, changes: Array, trials: Array, saturation: float, density: Array, expected: Array) -> None:
    factors = np.empty(len(changes), np.float32)
    for group in range(len(changes)):
        factors[group] = np.exp(changes[group])
    for row in range(len(groups)):
        density[row] *= factors[groups[row]]
    for row in range(len(groups)):
        expected[row] = _expected_count(trials[row], saturation, density[row])


@inlined
def _expected_count(trials: np.float32, saturation: float, density: np.float32) -> np.float32:
    return trials * density / (np.float32(1) + np.float32(saturation) * density)


@kernel
def _boost(
    clusters: Array,
    count: int,
    rounds: int,
    rate: float,
    slid: Array,
    landslides: Array,
    trials: Array,
    saturation: float,
    density: Array,
    expected: Array,
) -> Array:
    weights, found = np.zeros((len(clusters), count)), np.zeros((len(clusters), count))
    for member in range(len(clusters)):
        for at in range(len(slid)):
            found[member, clusters[member, slid[at]]] += landslides[at]
    if rounds == 0:  # A single factor has no members.
        return weights
    predicted, factors = _sum_by(clusters[0], expected, count), np.ones(count, np.float32)
    for turn in range(rounds):
        member = turn % len(clusters)
        for cluster in range(count - 1):
            change = rate * np.log((found[member, cluster] + _PSEUDO_COUNT) / (predicted[cluster] + _PSEUDO_COUNT))
            weights[member, cluster] += change
            factors[cluster], predicted[cluster] = np.exp(change), 0
        own, following = clusters[member], clusters[(turn + 1) % len(clusters)]
        for row in range(len(own)):  # One pass applies this member, and sums for the next.
            changed = density[row] * factors[own[row]]
            count_here = _expected_count(trials[row], saturation, changed)
            density[row], expected[row] = changed, count_here
            predicted[following[row]] += count_here
    return weights
