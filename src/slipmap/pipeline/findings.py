"""What the pipeline hands on, to be finished, drawn and published."""

from dataclasses import dataclass, field

from slipmap.core.columns import TableRows, Values
from slipmap.core.compiled import Array
from slipmap.core.grid import Grid
from slipmap.core.sample import Sample
from slipmap.io.raster.bands import Band
from slipmap.models.learner import Learner
from slipmap.models.model import Model
from slipmap.pipeline.tiles.previews import Lattice, Preview
from slipmap.results.result import Result
from slipmap.results.samples import SampleTable
from slipmap.results.summary import Summary
from slipmap.study.schema import Study


@dataclass(frozen=True, eq=False)
class UnitShapes:
    """Mapping units, to be drawn."""

    polygons: Array
    grid: Grid
    """One that holds them, in their CRS."""
    levels: Array
    band: Band


@dataclass(frozen=True, eq=False)
class Exhibits:
    """What the report draws, beside the summary and the tables."""

    sample: Sample
    bands: dict[str, Band] = field(default_factory=dict)
    fitted: Values = field(default_factory=dict)
    """The outputs for the sample's rows."""
    previews: tuple[Preview, ...] = ()
    """Of the outputs and of the factors; none for a table."""
    alternatives: dict[str, tuple[Lattice, Array]] = field(default_factory=dict)
    """Other methods' levels."""
    best: Array | None = None
    """In a comparison, the first method's levels on the factors' lattice."""
    units: list[UnitShapes] = field(default_factory=list)
    """Its products add to this and to the next."""
    changes: list[Preview] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Findings:
    study: Study
    """As it is to be saved."""
    summary: Summary
    tables: dict[str, TableRows]
    samples: SampleTable
    exhibits: Exhibits
    model: Model | None = None
    """The one whose outputs were written."""
    learner: Learner | None = None
    """What fitted it, unless it was saved."""
    origin: Result | None = None
    """The result that a saved model came from, if that is whole."""
