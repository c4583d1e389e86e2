"""From values in the user's units to the coordinates in which cells are clustered."""

from dataclasses import dataclass, replace

import numpy as np

from slipmap.cluster.partition import Points
from slipmap.core.columns import Column, Values, count_rows, midpoints
from slipmap.core.compiled import Array

_LOG_QUANTITIES = ("distance", "catchment_area", "seabed_slope")


@dataclass(frozen=True)
class Scale:
    """One factor's coordinates: (clipped, perhaps logged value - centre) × stretch.

    An interval gives a midpoint and a radius, a direction its sine and cosine, and a category a
    corner of a simplex, so that any two differ equally.
    """

    column: Column
    stretch: float = 1.0
    centre: float = 0.0
    low: float | None = None
    high: float | None = None
    log_offset: float | None = None
    corners: tuple[int, ...] = ()
    """The categories that were sampled, as positions among the labels, in order of first appearance."""
    with_radius: bool = True

    def coordinates(self, values: Array) -> list[Array]:
        """The float32 coordinates of a factor that is not categorical."""
        stretch = np.float32(self.stretch)
        if self.column.kind == "circular":
            radians, length = np.radians(values), np.where(values < 0, np.float32(0), stretch)
            return [np.sin(radians) * length, np.cos(radians) * length]
        scaled = (self.transformed(values) - np.float32(self.centre)) * stretch
        if scaled.ndim == 2 and self.with_radius:
            return [midpoints(scaled), (scaled[1] - scaled[0]) * np.float32(0.5)]
        return [midpoints(scaled)]

    def transformed(self, values: Array) -> Array:
        if self.low is not None or self.high is not None:
            values = np.clip(values, self.low, self.high)
        return values if self.log_offset is None else np.log(np.maximum(values, 0) + np.float32(self.log_offset))

    @property
    def palette(self) -> Array:
        """A categorical factor's coordinates for each of its labels."""
        return np.eye(len(self.column.labels), dtype=np.float32)[:, list(self.corners)] * np.float32(self.stretch)

    @property
    def width(self) -> int:
        """How many coordinates the factor has."""
        if self.column.kind == "categorical":
            return len(self.corners)
        return 2 if self.column.kind == "circular" or (self.column.kind == "interval" and self.with_radius) else 1


@dataclass(frozen=True)
class Encoding:
    """The scales of some factors, categorical ones last, in the order of their coordinates."""

    scales: tuple[Scale, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(scale.column for scale in self.scales)

    @property
    def owners(self) -> Array:
        """For each coordinate, the position of its factor."""
        return np.repeat(np.arange(len(self.scales)), [scale.width for scale in self.scales])

    @property
    def radii(self) -> tuple[int, ...]:
        """The coordinates that are radii, each of the interval whose midpoint comes just before it."""
        ends = np.cumsum([scale.width for scale in self.scales])
        return tuple(
            int(end) - 1 for end, one in zip(ends, self.scales) if one.column.kind == "interval" and one.with_radius
        )

    def points(self, values: Values) -> Points:
        plain, codes, palettes = [], [], []
        for scale in self.scales:
            found = values[scale.column.name]
            if scale.column.kind == "categorical":
                codes.append(np.fmax(found, np.float32(-1)))
                palettes.append(scale.palette)
            else:
                plain += scale.coordinates(found)
        rows = count_rows(values)
        return Points(
            np.array(plain, np.float32).reshape(len(plain), rows),
            np.array(codes, np.int32).reshape(len(codes), rows),
            tuple(palettes),
        )

    def rows(self, values: Values) -> Array:
        """Full coordinates as (rows, dimensions), imputed from these very rows. It is for fitting, not scoring."""
        rows = self.points(values).full()
        return imputed(rows, known_means(rows))

    def stretched(self, factors: Array) -> Encoding:
        return Encoding(tuple(replace(one, stretch=one.stretch * float(by)) for one, by in zip(self.scales, factors)))


def known_means(rows: Array) -> Array:
    """Each coordinate's mean over the rows that have it; 0 if none does."""
    return (np.nansum(rows, axis=0, dtype=float) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)).astype(np.float32)


def imputed(rows: Array, means: Array) -> Array:
    return np.where(np.isnan(rows), means, rows)


def fit_encoding(columns: tuple[Column, ...], values: Values, scaling: str, with_radius: bool = True) -> Encoding:
    """Scales from background values. `scaling` is "standard", "maximum" or "none"."""
    ordered = sorted(columns, key=lambda column: column.kind == "categorical")
    encoding = Encoding(
        tuple(replace(fit_scale(column, values[column.name], scaling), with_radius=with_radius) for column in ordered)
    )
    return encoding.stretched(np.array([column.distance_weight for column in ordered]))


def fit_scale(column: Column, values: Array, scaling: str) -> Scale:
    known = values[..., ~np.isnan(midpoints(values))].astype(float)
    if column.kind in ("categorical", "circular"):
        codes, first = np.unique(known if column.kind == "categorical" else [], return_index=True)
        corners = tuple(int(code) for code in codes[np.argsort(first)])
        return Scale(column, stretch=0.5 if scaling == "maximum" else 1.0, corners=corners)
    if scaling == "none" or known.size == 0:
        return Scale(column)
    if scaling == "maximum":
        return Scale(column, stretch=1 / (float(np.abs(known).max()) or 1))
    if column.kind == "ordinal":
        steps = np.diff(np.unique(known))
        return Scale(column, stretch=1 / float(steps.min()) if len(steps) else 1.0, centre=float(known.mean()))

    scale = Scale(column, low=_clip_at(known, 1), high=_clip_at(known, 99))
    if column.quantity in _LOG_QUANTITIES and np.any(known > 0):
        scale = replace(scale, log_offset=float(np.percentile(known[known > 0], 5)))
    transformed = scale.transformed(known)
    spread = float(np.sqrt(np.atleast_2d(transformed).var(axis=1).mean()))
    return replace(scale, centre=float(transformed.mean()), stretch=1 / (spread or 1))


def _clip_at(values: Array, percent: float) -> float | None:
    """A percentile to clip to, unless that would merge the rare values beyond it into a common one."""
    limit = float(np.percentile(values, percent, method="nearest"))
    return None if np.mean(values == limit) > 0.02 else limit
