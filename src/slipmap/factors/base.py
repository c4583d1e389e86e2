"""What all factors of a grid have in common."""

from dataclasses import dataclass
from typing import NotRequired, Protocol, TypedDict

import numpy as np

from slipmap.core.columns import Column, Values
from slipmap.core.compiled import Array
from slipmap.core.grid import Cells


class Provider(Protocol):
    """Gives one or more factors for any cells. It is picklable, and safe to share between threads."""

    @property
    def columns(self) -> tuple[Column, ...]: ...

    def values(self, cells: Cells) -> Values: ...


def only_values(provider: Provider, cells: Cells) -> Array:
    """The values of a provider of one factor."""
    return provider.values(cells)[provider.columns[0].name]


@dataclass(frozen=True)
class Constant:
    value: float
    columns = (Column("constant"),)

    def values(self, cells: Cells) -> Values:
        return {"constant": np.full(len(cells), self.value, np.float32)}


@dataclass(frozen=True, eq=False)
class Scaled:
    """Another provider's values times a constant."""

    source: Provider
    factor: float

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.source.columns

    def values(self, cells: Cells) -> Values:
        return {name: values * np.float32(self.factor) for name, values in self.source.values(cells).items()}


class InterpolationQuality(TypedDict):
    """How well a factor is known between its points. docs/seabed.md explains the measures."""

    factor: str
    method: str
    points: int
    far_m: float
    share_far: float
    variogram: NotRequired[dict[str, float]]
    measure: NotRequired[str]
    error: NotRequired[float]
    blind_error: NotRequired[float]
