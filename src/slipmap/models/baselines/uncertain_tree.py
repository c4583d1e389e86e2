"""A gain-ratio decision tree for intervals (DTU). It is a reconstruction.

A row goes left with the share of its interval that lies below the threshold, and its interval is
clipped to each side. With zero widths this is an ordinary tree.
"""

from dataclasses import dataclass

import numpy as np

from slipmap.core.compiled import Array, inlined, kernel

_INTERVAL_THRESHOLDS = 32


@dataclass(frozen=True, eq=False)
class Node:
    shares: Array
    """Each class's share of the weight that reached this node."""
    feature: int = -1
    threshold: float = 0.0
    children: tuple[Node, ...] = ()

    def predict(self, low: Array, high: Array) -> Array:
        """Class shares for rows whose ends are (rows, features)."""
        if not self.children:
            return np.tile(self.shares, (len(low), 1))
        out = np.zeros((len(low), len(self.shares)))
        for child, (rows, share, ends) in zip(self.children, _sides(low, high, self.feature, self.threshold)):
            out[rows] += share[:, None] * child.predict(*ends)
        return out


def grow(low: Array, high: Array, weights: Array, depth: int, least_weight: float) -> Node:
    """`weights` is (rows, classes). No leaf gets less than `least_weight`."""
    totals = weights.sum(axis=0)
    shares = totals / totals.sum()
    if depth == 0 or shares.max() > 1 - 1e-12:
        return Node(shares)
    splits = [_best_split(*ends, weights, totals, least_weight) for ends in zip(low.T.copy(), high.T.copy())]
    gains, ratios, thresholds = np.array(splits).T
    if not np.any(gains > 1e-12):
        return Node(shares)
    # As in C4.5, only a split of at least average gain competes, or slivers would win on their small denominator.
    feature = int(np.argmax(np.where(gains >= gains[gains > 1e-12].mean() - 1e-12, ratios, -1)))
    sides = _sides(low, high, feature, thresholds[feature])
    children = (grow(*ends, weights[rows] * share[:, None], depth - 1, least_weight) for rows, share, ends in sides)
    return Node(shares, feature, float(thresholds[feature]), tuple(children))


def _best_split(
    low: Array, high: Array, weights: Array, totals: Array, least_weight: float
) -> tuple[float, float, float]:
    """The gain and the gain ratio of one feature's threshold of greatest gain, and that threshold."""
    if np.array_equal(low, high):
        thresholds, left = _sums_below(low, np.argsort(low), weights)
    else:
        thresholds = np.unique(np.quantile([low, high], np.linspace(0, 1, _INTERVAL_THRESHOLDS + 2)[1:-1]))
        left = _share_below(low, high, thresholds[:, None]) @ weights
    gain, ratio, best = _greatest_gain(left, totals, max(least_weight - 1e-9, 1e-9))
    return (gain, ratio, thresholds[best]) if best >= 0 else (0.0, 0.0, 0.0)


@kernel
def _sums_below(values: Array, order: Array, weights: Array) -> tuple[Array, Array]:
    """A threshold between each two distinct values, and each class's weight below it."""
    thresholds, left, count = np.empty(len(order)), np.zeros((len(order), weights.shape[1])), 0
    for at in range(len(order) - 1):
        own, following = values[order[at]], values[order[at + 1]]
        for kind in range(weights.shape[1]):
            left[count, kind] += weights[order[at], kind]
        if own != following:
            thresholds[count], count = (own + following) / 2, count + 1
            for kind in range(weights.shape[1]):
                left[count, kind] = left[count - 1, kind]
    return thresholds[:count], left[:count]


@kernel
def _greatest_gain(left: Array, totals: Array, least_weight: float) -> tuple[float, float, int]:
    """The gain, the gain ratio and the row of `left` of the best split. The row is -1 if none is allowed."""
    whole, before = 0.0, 0.0
    for total in totals:
        whole, before = whole + total, before - _times_its_log(total)
    best, best_gain, best_ratio = -1, -np.inf, 0.0
    for at in range(len(left)):
        size = within = 0.0
        for kind in range(len(totals)):
            size += left[at, kind]
        if min(size, whole - size) < least_weight:
            continue
        for kind in range(len(totals)):
            within += _times_its_log(left[at, kind]) + _times_its_log(totals[kind] - left[at, kind])
        split = _times_its_log(whole) - _times_its_log(size) - _times_its_log(whole - size)
        gain = before + within + split
        if gain > best_gain:
            best, best_gain, best_ratio = at, gain, gain / split
    return best_gain / whole, best_ratio, best


@inlined
def _times_its_log(weight: float) -> float:
    """In bits. Entropy times total weight is this of the total, less this of each class."""
    return weight * np.log2(weight) if weight > 0 else 0.0


def _share_below(low: Array, high: Array, threshold: Array | float) -> Array:
    width = high - low
    return np.where(width > 0, np.clip((threshold - low) / np.where(width > 0, width, 1), 0, 1), low <= threshold)


def _sides(low: Array, high: Array, feature: int, threshold: float) -> list[tuple[Array, Array, tuple[Array, Array]]]:
    """For the left and the right: the rows that reach it, their shares, and their clipped ends."""
    below, sides = _share_below(low[:, feature], high[:, feature], threshold), []
    for share, clip in ((below, np.minimum), (1 - below, np.maximum)):
        rows = np.flatnonzero(share)
        ends = low[rows], high[rows]
        for end in ends:
            end[:, feature] = clip(end[:, feature], threshold)
        sides.append((rows, share[rows], ends))
    return sides
