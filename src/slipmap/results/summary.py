"""What summary.json holds. docs/results.md explains the keys."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from slipmap.cluster.indices import INDICES
from slipmap.core.columns import TableRows
from slipmap.core.diagnostics import Diagnostic
from slipmap.evaluate.figures import ReachFigures, UnitFigures, Validation, no_validation
from slipmap.evaluate.reference import Agreement
from slipmap.factors.base import InterpolationQuality
from slipmap.io.layer_reader import LayerFacts
from slipmap.version import __version__

type Command = Literal["map", "predict", "compare", "validate"]


class Extent(TypedDict, total=False):
    """The grid or the table that was mapped."""

    kind: Literal["grid", "table"]
    crs: str
    shape: list[int]
    cell_size_m: float
    cells_mapped: int
    cells_surveyed: int
    dem_cell_size_m: float | None
    dem_fingerprint: float | None
    rows: int
    rows_mapped: int


class InputFacts(TypedDict):
    """The inputs as they were read."""

    input: Extent
    layers: list[LayerFacts]
    factors: TableRows
    interpolation: list[InterpolationQuality]
    landslides: dict[str, int] | None


class StoredDiagnostic(TypedDict):
    code: str
    severity: str
    message: str
    setting: str | None


SavedModel = TypedDict("SavedModel", {"from": str, "landslides": int})
"""The folder that a prediction's model came from, and how many landslides it learnt from."""


class LevelRule(TypedDict):
    """How a map's levels were made."""

    by: str
    is_relative: bool
    text: str


class ReachSummary(TypedDict):
    """Where landslides go."""

    verdict: str
    basis: str
    angles: list[float]
    cell_size_m: float
    held_out: ReachFigures | None


class UnitSummary(TypedDict):
    """Slope units, or the user's polygons."""

    kind: str
    count: int
    mean_size_ha: float
    share_of_map: float
    verdict: str
    held_out: UnitFigures | None


class StabilitySummary(TypedDict):
    """The factor of safety. Shares are of the map."""

    verdict: str
    assumptions: TableRows
    share_unstable: float
    share_unstable_at_rest: float
    """Without any earthquake."""
    share_expected_to_fail: float | None
    share_unstable_but_not_high: float
    share_high_but_stable: float
    critical_seismic: dict[str, float] | None
    """The coefficient at which each share of the map fails."""
    auc: float | None


class ChangeSummary(TypedDict):
    """How a prediction differs from the map that its model came from."""

    verdict: str
    changed_km2: float
    """Where the score differs. The next two are where the start level does."""
    raised_km2: float
    lowered_km2: float


class Summary(InputFacts):
    """Every figure of a result, as a typed dict with the contents of summary.json.

    Every command gives every key, and leaves empty those that do not apply. docs/results.md explains them.

    Examples
    --------
    >>> summary = slipmap.open_result("result").summary
    >>> summary["validation"]["held_out"]["auc"] > summary["validation"]["slope_only"]["auc"]
    True
    """

    slipmap: str
    command: Command
    verdict: str
    warnings: list[str]
    """The messages of `diagnostics`."""
    diagnostics: list[StoredDiagnostic]
    method: str | None
    preset: str | None
    seed: int | None
    model: SavedModel | None
    caution: dict[str, float]
    collinearity: TableRows
    clusters: int | None
    levels: TableRows
    level_rule: LevelRule | None
    landslides_per_km2: float | None
    """At a score of 1, where scores are in proportion to the number of landslides."""
    classes: TableRows
    reach: ReachSummary | None
    reach_levels: TableRows
    units: UnitSummary | None
    unit_levels: TableRows
    change: ChangeSummary | None
    stability: StabilitySummary | None
    validation: Validation
    reference: Agreement | None
    indices: dict[str, float | None]
    importance: TableRows
    responses: TableRows
    sweep: TableRows
    models: TableRows
    models_agree: dict[str, float] | None
    comparison: TableRows
    agreement: TableRows
    learning_curves: TableRows
    rate_curves: dict[str, list[float]]
    stable_curves: dict[str, list[float]]
    maps: list[str]
    """The files that hold the maps."""
    tables: list[str]
    """The names of the other tables, each of which has a CSV file."""
    listings: list[str]
    """The same for those that may be long, and so are read only when they are asked for."""


def new_summary(command: Command, verdict: str, facts: InputFacts) -> Summary:
    """One in which a command then fills what it has found."""
    return {
        "slipmap": __version__,
        "command": command,
        "verdict": verdict,
        "warnings": [],
        "diagnostics": [],
        "method": None,
        "preset": None,
        "seed": None,
        "model": None,
        **facts,
        "caution": {},
        "collinearity": [],
        "clusters": None,
        "levels": [],
        "level_rule": None,
        "landslides_per_km2": None,
        "classes": [],
        "reach": None,
        "reach_levels": [],
        "units": None,
        "unit_levels": [],
        "change": None,
        "stability": None,
        "validation": no_validation(),
        "reference": None,
        "indices": dict.fromkeys(INDICES),
        "importance": [],
        "responses": [],
        "sweep": [],
        "models": [],
        "models_agree": None,
        "comparison": [],
        "agreement": [],
        "learning_curves": [],
        "rate_curves": {},
        "stable_curves": {},
        "maps": [],
        "tables": [],
        "listings": [],
    }


def set_diagnostics(summary: Summary, diagnostics: Sequence[Diagnostic]) -> None:
    summary["warnings"] = [one.message for one in diagnostics]
    summary["diagnostics"] = [
        StoredDiagnostic(code=one.code, severity=one.severity.value, message=one.message, setting=one.setting)
        for one in diagnostics
    ]


def with_reach_shares(summary: Summary) -> TableRows:
    """The rows of the levels, each with the share of the map that has this level of reach."""
    shares = {row["level"]: {"reach_share": row["share_of_area"]} for row in summary["reach_levels"]}
    return [row | shares.get(row["level"], {}) for row in summary["levels"]]
