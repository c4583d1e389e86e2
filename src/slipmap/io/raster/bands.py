"""How a raster of a result is stored, named and coloured."""

from dataclasses import dataclass, replace

import numpy as np

from slipmap.io.colours import NOT_KNOWN, Colour


@dataclass(frozen=True)
class Band:
    file: str
    description: str
    dtype: type = np.float32
    nodata: float = np.nan
    names: tuple[str, ...] = ()
    """For classes: the name of each value from 0."""
    colours: tuple[Colour, ...] = ()
    stops: tuple[float, ...] = ()
    """For measurements: the value at which each colour stands."""
    meanings: tuple[str, ...] = ()
    """For classes: a few words on each value from 0."""

    def legend(self, value: int) -> str:
        return f"{self.names[value]}: {self.meanings[value]}" if self.meanings else self.names[value]

    def with_unknown(self) -> Band:
        """For features, which are drawn even where they have no class."""
        return replace(self, names=("not known", *self.names[1:]), colours=(NOT_KNOWN, *self.colours[1:]))

    @property
    def values(self) -> list[int]:
        """The classes that cells can have."""
        return [value for value in range(len(self.names)) if value != self.nodata]
