"""Landslides or stable samples, as cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.grid import Window
from slipmap.io.inventory.doubts import TwoKinds
from slipmap.io.vector.geometry import Runs, counting_up

_CELLS_BY_AREA = 4000


@dataclass(frozen=True, eq=False)
class InventoryCells:
    """A few cells of each landslide or stable sample, evenly spread over it, in order of row."""

    name: str
    rows: Array
    cols: Array
    owners: Array
    """The landslide, or the stable sample, that each cell belongs to."""
    counts: dict[str, int]
    """How many the file holds ("read"), and how many were lost, by cause."""
    cells_covered: int = 0
    stands_for: Array | None = None
    """By owner, how many of its cells each of these stands for; None where the landslides have no outlines."""

    def within(self, window: Window) -> tuple[Array, Array]:
        """The positions in the flattened window of the cells that lie in it, and their owners."""
        part = slice(*np.searchsorted(self.rows, [window.row, window.row + window.height]))
        rows, cols = self.rows[part], self.cols[part]
        inside = window.holds(rows, cols)
        return ((rows - window.row) * window.width + cols - window.col)[inside], self.owners[part][inside]

    def select(self, selection: Array) -> InventoryCells:
        """Return the cells that a mask or an array of indices selects."""
        return replace(self, rows=self.rows[selection], cols=self.cols[selection], owners=self.owners[selection])

    def substitute(self, other: InventoryCells) -> InventoryCells:
        """Return these with `other` in place of all the cells of its owners."""
        is_kept = ~np.isin(self.owners, other.owners)
        rows, cols, all_owners = (
            np.r_[getattr(self, name)[is_kept], getattr(other, name)] for name in ("rows", "cols", "owners")
        )
        return replace(self, rows=rows, cols=cols, owners=all_owners).select(np.lexsort((cols, rows)))

    def subsample(self, max_count: int) -> InventoryCells:
        """Return at most `max_count` cells of each owner, at even steps."""
        order = np.argsort(self.owners, kind="stable")
        counts = np.unique(self.owners, return_counts=True)[1]
        steps = np.repeat(max_count / counts, counts)
        ranks = counting_up(counts)
        return self.select(np.sort(order[np.floor((ranks + 1) * steps + 0.5) > np.floor(ranks * steps + 0.5)]))


@dataclass(frozen=True, eq=False)
class Footprints:
    """All the cells of each landslide or stable sample."""

    name: str
    runs: Array
    """Row, first column, column after the last, and owner, as (4, runs), in order of owner."""
    counts: dict[str, int]
    has_outlines: bool
    geometries: Array | None = None
    """By owner, in the grid's CRS, unless they come from a raster."""

    @classmethod
    def of(cls, name: str, parts: list[Runs], counts: dict[str, int], has_outlines: bool) -> Footprints:
        runs = np.hstack([[part.rows, part.starts, part.stops, part.owners] for part in parts])
        lost = sum(count for cause, count in counts.items() if cause != "read")
        off_the_map = counts["read"] - lost - len(np.unique(runs[3]))
        return cls(name, runs[:, np.lexsort(runs[[1, 0, 3]])], counts | {"off the map": off_the_map}, has_outlines)

    def apart_from(self, other: Footprints) -> Footprints:
        """Without those that share a cell with one of the other's, and so may be the same landslide."""
        (starts, stops), theirs = ((one.runs[0] << 32) + one.runs[1:3] for one in (self, other))
        theirs = theirs[:, np.argsort(theirs[0])]
        reached = np.r_[-1, np.maximum.accumulate(theirs[1])][np.searchsorted(theirs[0], stops)]
        seen = np.unique(self.runs[3, reached > starts])
        if len(seen):
            report(
                Code.ROWS_LEFT_OUT,
                f"{self.name}: {len(seen):,} test landslides overlap ones that are learnt from, and were left out.",
            )
        return replace(self, runs=self.runs[:, ~np.isin(self.runs[3], seen)])

    def count_cells(self) -> Array:
        """Return the count of each owner's cells, indexed by owner."""
        return np.bincount(self.runs[3], self.runs[2] - self.runs[1])

    def thinned(self, most: int) -> InventoryCells:
        """`most` cells of each, at even steps through its runs. One that has much of the whole area gets more."""
        rows, starts, stops, owners = self.runs
        sizes = np.bincount(np.unique(owners, return_inverse=True)[1], stops - starts).astype(np.int64)
        taken = np.minimum(sizes, np.maximum(most, _CELLS_BY_AREA * sizes // max(int(sizes.sum()), 1)))
        owner = np.repeat(np.arange(len(sizes)), taken)
        cell = (np.cumsum(sizes) - sizes)[owner] + ((counting_up(taken) + 0.5) * (sizes / taken)[owner]).astype(
            np.int64
        )
        run_ends = np.cumsum(stops - starts)
        run = np.searchsorted(run_ends, cell, side="right")
        rows, cols = rows[run], stops[run] - (run_ends[run] - cell)
        order = np.lexsort((cols, rows))
        stands_for = sizes / taken if self.has_outlines and np.any(sizes > 1) else None
        owner = np.unique(owners)[owner]
        if stands_for is not None:
            stands_for = np.bincount(np.unique(owners), stands_for)
        return InventoryCells(
            self.name, rows[order], cols[order], owner[order], self.counts, int(sizes.sum()), stands_for
        )


@dataclass(frozen=True)
class Evidence:
    landslides: InventoryCells | None = None
    """Those to learn from."""
    stable: InventoryCells | None = None
    test: InventoryCells | None = None
    """Landslides that are kept aside."""
    facts: dict[str, Array] = field(default_factory=dict)
    """The landslides' sizes, types and years."""
    doubts: Sequence[TwoKinds] = ()
    paths: InventoryCells | None = None
    """Cells all over the outlines of `landslides` that show a path, and the toes that were given as points."""
    crown_count: int = 0
    """How many of `landslides` were cut to their crowns."""
