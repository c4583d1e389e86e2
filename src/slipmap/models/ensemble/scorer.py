"""The fitted ensemble, as look-up tables."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from slipmap.core.columns import Values
from slipmap.core.compiled import Array, kernel
from slipmap.core.simd import LANES, aligned
from slipmap.models.curves.bins import Binning, to_bins
from slipmap.models.ensemble.members import Members, look_up
from slipmap.models.lanes import add_weights, first_and_spread, first_lanes, rounded_to_bits
from slipmap.models.scorer import Contributions, ResampledScorer

_ROWS_AT_ONCE = 384
"""Their totals fit the processor's nearest cache."""


@dataclass(frozen=True, eq=False)
class EnsembleScorer(ResampledScorer):
    """log density = the sum of each binning's curve and of each member's weight for the cell's cluster."""

    binnings: tuple[Binning, ...]
    members: Members
    curves: Array
    """float32 (binnings, bins, LANES). The first also holds the constant."""
    weights: Array
    """float32 (members, clusters, LANES)."""
    saturation: float = 0.0
    """With absences, the landslide rows over the other rows, which turns odds into a share of rows."""

    def outputs(self, values: Values) -> dict[str, Array]:
        return self.of_bins(to_bins(self.binnings, values))

    def of_bins(self, bins: Array) -> dict[str, Array]:
        members, totals = self.members, aligned(np.zeros((_ROWS_AT_ONCE, LANES)))
        out = _sum_terms(
            bins, members.coarse, members.binnings, members.tables, aligned(self.curves), aligned(self.weights), totals
        )
        density, spread = np.exp(out[0]), out[1]
        if self.saturation:
            damping = 1 / (1 + np.float32(self.saturation) * density)
            density, spread = density * damping * np.float32(1 + self.saturation), spread * damping
        return {"score": rounded_to_bits(density, 16), "uncertainty": rounded_to_bits(spread, 8)}

    def contributions(self, values: Values) -> Contributions:
        """A factor's curve, and an equal share of the weight of each member that clusters it."""
        bins, constant = to_bins(self.binnings, values), float(self.curves[0, -1, 0])
        terms = np.take_along_axis(self.curves[..., 0].astype(float), bins.astype(np.intp), axis=1)
        terms[0] -= constant
        for used, weights, clusters in zip(self.members.binnings, self.weights[..., 0], self.members.clusters(bins)):
            share = (weights.astype(float) / len(set(used))).take(clusters)
            for binning in set(used):
                terms[binning] += share
        # With absences the score levels off, so all of a row's terms shrink by the same ratio.
        sums = terms.sum(axis=0)
        baseline = self._log_score(constant)
        terms *= np.divide(self._log_score(constant + sums) - baseline, sums, np.ones(len(sums)), where=sums != 0)
        by_factor = {name: np.zeros(len(sums)) for name in values}
        for binning, term in zip(self.binnings, terms):
            by_factor[binning.column.name] += term
        return Contributions(float(baseline), by_factor)

    def _log_score(self, log_density: Any) -> Any:
        return log_density + np.log1p(self.saturation) - np.log1p(self.saturation * np.exp(log_density))

    def with_resamples(self, resamples: list[Self]) -> Self:
        lanes = (self, *resamples)
        return replace(
            self,
            curves=first_lanes([one.curves for one in lanes]),
            weights=first_lanes([one.weights for one in lanes]),
        )


@kernel
def _sum_terms(
    bins: Array, coarse: Array, binnings: Array, tables: Array, curves: Array, weights: Array, totals: Array
) -> Array:
    out = np.empty((2, bins.shape[1]), np.float32)
    for start in range(0, bins.shape[1], len(totals)):
        part = np.empty((len(bins), min(len(totals), bins.shape[1] - start)), np.uint16)
        for binning in range(len(bins)):
            own, copy = bins[binning, start:], part[binning]
            for row in range(len(copy)):
                copy[row] = own[row]
        totals[:] = 0
        add_weights(totals, part, curves)
        add_weights(totals, look_up(part, coarse, binnings, tables), weights)
        found = first_and_spread(totals)
        for row in range(part.shape[1]):
            out[0, start + row], out[1, start + row] = found[0, row], found[1, row]
    return out
