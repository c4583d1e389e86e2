"""Small copies of a result's rasters, gathered tile by tile, for the page and the figures."""

from dataclasses import dataclass, field

import numpy as np

from slipmap.core.columns import Values, select_rows
from slipmap.core.compiled import Array
from slipmap.core.grid import Cells, Grid
from slipmap.models.classes import Classes, classify
from slipmap.models.levels import Levels
from slipmap.models.scorer import Scorer

_RESULT_CELLS = 850_000
_FACTOR_CELLS = 1_500_000
"""Shared among all the factors."""


@dataclass(frozen=True)
class Lattice:
    """Every `stride`th cell of a grid, each from the middle of its square."""

    grid: Grid
    stride: int
    takes_highest: bool = False
    """Whether each square has the highest of its cells instead, so that no small, bad place is lost."""

    @classmethod
    def of_at_most(cls, grid: Grid, cells: float, side: float = 8000) -> Lattice:
        stride = max(int(np.sqrt(grid.shape[0] * grid.shape[1] / cells)), 1)
        while np.prod(cls(grid, stride).shape) > cells or max(cls(grid, stride).shape) > side:
            stride += 1
        return cls(grid, stride)

    @property
    def shape(self) -> tuple[int, int]:
        return -(-self.grid.shape[0] // self.stride), -(-self.grid.shape[1] // self.stride)

    def pick(self, cells: Cells, values: Values) -> tuple[Array, Values]:
        """The flat places on the lattice of those cells that lie on it, and their values."""
        if self.takes_highest:
            return cells.rows // self.stride * self.shape[1] + cells.cols // self.stride, values
        window = cells.window
        rows, cols = (
            np.minimum(np.arange(count) * self.stride + self.stride // 2, size - 1)
            for count, size in zip(self.shape, self.grid.shape)
        )
        down = np.flatnonzero((rows >= window.row) & (rows < window.row + window.height))
        across = np.flatnonzero((cols >= window.col) & (cols < window.col + window.width))
        wanted = ((rows[down, None] - window.row) * window.width + cols[across] - window.col).ravel()
        at = np.minimum(np.searchsorted(cells.index, wanted), len(cells) - 1)
        is_mapped = cells.index[at] == wanted
        places = (down[:, None] * self.shape[1] + across).ravel()[is_mapped]
        return places, {name: array[..., at[is_mapped]] for name, array in values.items()}


@dataclass(eq=False)
class Preview:
    """Some layers on one lattice, as float32 with NaN for no data."""

    lattice: Lattice
    keys: dict[str, str]
    """For each layer, its key among the values that a stage computes."""
    layers: Values = field(default_factory=dict)

    def add(self, places: Array, values: Values) -> None:
        for name, array in values.items():
            if name not in self.layers:
                self.layers[name] = np.full((*array.shape[:-1], *self.lattice.shape), np.nan, np.float32)
            if self.lattice.takes_highest:
                np.fmax.at(self.layers[name].ravel(), places, array.astype(np.float32))
            else:
                self.layers[name].reshape(*array.shape[:-1], -1)[..., places] = array

    def thinned(self, cells: int) -> Preview:
        """Every so many of its cells, for a picture alone: they are no longer the middles of their squares."""
        step = int(np.sqrt(np.prod(self.lattice.shape) / cells)) + 1
        layers = {name: layer[..., ::step, ::step] for name, layer in self.layers.items()}
        return Preview(Lattice(self.lattice.grid, self.lattice.stride * step), self.keys, layers)


def blank_previews(grid: Grid, outputs: dict[str, str], factors: dict[str, str]) -> tuple[Preview, Preview]:
    """One for the model's outputs and the heights, and a coarser one for the factors."""
    per_factor = min(_FACTOR_CELLS / len(factors), _RESULT_CELLS)
    return Preview(Lattice.of_at_most(grid, _RESULT_CELLS), outputs), Preview(
        Lattice.of_at_most(grid, per_factor), factors
    )


def previewed_levels(scorer: Scorer, levels: Levels, classes: tuple[Classes, ...], factors: Preview) -> Array:
    """A model's levels on the lattice of the factors' preview, with NaN where nothing is mapped."""
    values = {name: layer.reshape(*layer.shape[:-2], -1) for name, layer in factors.layers.items()}
    mapped = np.flatnonzero(~np.isnan(np.vstack(list(values.values()))).all(axis=0))
    found = np.full(factors.lattice.shape, np.nan, np.float32)
    values = classify(classes, select_rows(values, mapped))
    found.ravel()[mapped] = levels.of(scorer.scores(values), values)
    return np.where(found > 0, found, np.nan)
