"""Folk's (1954) classes of sediment, from its mud, sand and gravel."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.columns import Column, Values
from slipmap.core.compiled import Array
from slipmap.core.grid import Cells
from slipmap.factors.base import Provider, only_values
from slipmap.factors.one_layer import open_layer
from slipmap.factors.spec import FactorContext, LayerSpec
from slipmap.study.factors import Factor

# Rows by gravel: under a trace, to 5%, to 30%, to 80%, and more. Columns by sand to mud: under 1:9, 1:1, 9:1, and more.
_TRIANGLE = (
    ("mud", "sandy mud", "muddy sand", "sand"),
    ("slightly gravelly mud", "slightly gravelly sandy mud", "slightly gravelly muddy sand", "slightly gravelly sand"),
    ("gravelly mud", "gravelly mud", "gravelly muddy sand", "gravelly sand"),
    ("muddy gravel", "muddy gravel", "muddy sandy gravel", "sandy gravel"),
    ("gravel",) * 4,
)
_TRACE = 0.01
"""Folk's trace is 0.01%. The British Geological Survey's 1% is used, since interpolation leaves a trace everywhere."""
CLASSES = tuple(dict.fromkeys(name for row in _TRIANGLE for name in row))


def folk_classes(mud: Array, sand: Array, gravel: Array) -> Array:
    """Positions in CLASSES, or NaN. The three shares may be in any one unit."""
    mud, sand, gravel = (np.maximum(share, 0) for share in (mud, sand, gravel))
    total = mud + sand + gravel
    row = np.sum([gravel >= limit * total for limit in (_TRACE, 0.05, 0.3, 0.8)], axis=0)
    col = np.sum([sand >= ratio * mud for ratio in (1 / 9, 1, 9)], axis=0)
    positions = np.array([[CLASSES.index(name) for name in names] for names in _TRIANGLE], np.float32)
    return np.where(total > 0, positions[row, col], np.float32(np.nan))


@dataclass(frozen=True)
class Folk:
    name: str
    shares: tuple[Provider, ...]
    """Mud, sand and gravel."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(self.name, "categorical", labels=CLASSES),)

    def values(self, cells: Cells) -> Values:
        return {self.name: folk_classes(*(only_values(share, cells) for share in self.shares))}


def _open(name: str, factor: Factor, context: FactorContext) -> Folk:
    parts = zip(factor.layer_keys, factor.layers)
    return Folk(
        name, tuple(open_layer(f"{name} ({key})", one, context, method=factor.interpolation) for key, one in parts)
    )


FOLK = LayerSpec(_open, ("interpolation",), bounds_the_map=False)
