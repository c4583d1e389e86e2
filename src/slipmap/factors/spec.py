"""How a kind of factor describes itself to catalogue.py."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from slipmap.core.grid import Grid
from slipmap.factors.base import Provider
from slipmap.factors.dem import Dem
from slipmap.io.layer_reader import LayerReader
from slipmap.study.factors import Factor
from slipmap.study.method_names import CLUSTERINGS
from slipmap.study.schema import ResolvedStudy, Study

if TYPE_CHECKING:  # A dataclass reads its annotations, which would load a lazy import.
    from slipmap.factors.interpolation import Interpolator


@dataclass
class FactorContext:
    """What a factor may draw on while it is opened."""

    study: ResolvedStudy
    reader: LayerReader
    dem: Dem | None = None
    providers: dict[str, Provider] = field(default_factory=dict)
    """The factors that are open so far, by name."""
    interpolations: list[Interpolator] = field(default_factory=list)
    """Kept for a check of their quality."""

    @property
    def grid(self) -> Grid:
        return self.reader.grid


@dataclass(frozen=True)
class LayerSpec:
    """A kind of factor that is made from the user's layers."""

    open: Callable[[str, Factor, FactorContext], Provider]
    settings: tuple[str, ...] = ()
    """The keys of [factors.NAME] that it reads. Keys that every factor reads are not listed."""
    bounds_the_map: bool = True
    """Whether its extent helps to decide the area of a study without a DEM. A distance exists everywhere."""


@dataclass(frozen=True)
class DerivedSpec:
    """Factors that are worked out together from the DEM, and perhaps from other factors."""

    names: Callable[[Study], Iterable[str]]
    """Those that a study with a DEM can ask for."""
    open: Callable[[dict[str, Factor], Dem, FactorContext], list[Provider]]
    settings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """As in LayerSpec, for each name."""
    defaults: Callable[[Study], Iterable[str]] = lambda _: ()
    """Those that come unasked."""
    needs: Callable[[Study], Iterable[str]] = lambda _: ()
    """The other factors that they use, where the study has them. Those are opened first."""
    cost: Callable[[list[str], Grid], str] | None = None
    """For long work: a sentence on what it needs, which `check` gives in place of doing it."""


def for_learning(names: Iterable[str]) -> Callable[[Study], Iterable[str]]:
    """Defaults that have no expected effect, so they come only with landslides. They would blur a single clustering."""

    def defaults(study: Study) -> Iterable[str]:
        has_landslides = study.inventory and (study.inventory.path or study.table)
        return names if has_landslides and not (study.model.preset or study.model.method in CLUSTERINGS) else ()

    return defaults
