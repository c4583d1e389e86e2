"""What grids and tables have in common. A table is treated as a grid of one column."""

from collections.abc import Callable
from typing import Protocol

from slipmap.core.columns import Column, Values
from slipmap.core.compiled import Array
from slipmap.core.grid import Cells, Window
from slipmap.core.sample import Design, MappingUnit
from slipmap.io.inventory.cells import Evidence


class Source(Protocol):
    """Offers factors in chunks. It is picklable, and safe to share between threads."""

    @property
    def columns(self) -> tuple[Column, ...]: ...

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def unit(self) -> MappingUnit: ...

    @property
    def design(self) -> Design: ...

    @property
    def evidence(self) -> Evidence: ...

    @property
    def cell_size(self) -> float | None:
        """In metres, of the grid that the factors come from."""

    @property
    def is_survey_inferred(self) -> bool:
        """Whether the surveyed ground was judged from where the landslides lie."""

    def converted(self, column: Column, convert: Callable[[Array], Array]) -> Source:
        """With one factor in other units, which `column` names."""

    def chunks(self, tile_size: int) -> list[Window]: ...

    def cells(self, window: Window) -> Cells:
        """The cells of a chunk that are to be mapped."""

    def values(self, cells: Cells) -> Values: ...

    def surveyed(self, cells: Cells) -> Array:
        """Whether each cell counts as ground against which landslides are compared."""

    def areas(self, cells: Cells) -> Array:
        """Each cell's area in km²; 1 for a table's row."""

    def positions(self, rows: Array, cols: Array) -> Array | None:
        """(2, cells) in roughly equal units along both axes, if cells have a place."""

    def locate(self, cells: Array) -> dict[str, Array]:
        """The columns that tell a user where some cells of the flattened grid are, such as "x" and "y"."""
