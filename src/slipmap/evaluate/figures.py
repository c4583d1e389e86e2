"""The figures of a validation, as summary.json holds them."""

from typing import Literal, NotRequired, Required, TypedDict


class Figures(TypedDict, total=False):
    """How well one map finds some landslides. Where `auc` is None there was no fair test, and the rest is absent."""

    auc: Required[float | None]
    auc_interval: list[float]
    auc_sloping: float | None
    """Without flat ground, which flatters any map."""
    auc_sloping_interval: list[float] | None
    accuracy: float
    sensitivity: float
    specificity: float
    kappa: float
    tp: float
    fn: float
    tn: float
    fp: float
    high_share_of_area: float
    rate_curve: list[float]
    auc_stable: float | None
    """This key and the next set the landslides against the stable samples of a grid, in place of its ground."""
    roc_stable: list[float]
    auc_by_area: float | None
    """This key and the next weigh each landslide by its area, where the inventory has outlines."""
    sensitivity_by_area: float
    landslides: int
    """This key and the next three belong to a test on landslides that were kept aside."""
    overlap: float
    covers_other_ground: bool
    slope_only_auc: float | None


class ReachFigures(TypedDict):
    """How well reach finds the lowest third of landslides that it has not seen."""

    landslides: int
    auc: float
    auc_interval: list[float]
    start_auc: float
    """The start map's, on the same cells."""
    level_shares: NotRequired[list[float]]


class UnitFigures(TypedDict):
    """How well mapping units are ranked by models that have not seen them."""

    units: int
    units_with_landslides: int
    auc: float | None
    """Of the expected landslides, for units with any against those with none. None if either kind is rare."""
    auc_interval: list[float] | None
    auc_of_size: float | None
    """The same for a unit's size alone, which flatters that figure."""
    auc_of_density: float
    """Of the mean score, for landslides against ground, as for cells."""
    auc_of_density_interval: list[float]
    level_shares: list[float]


type Headline = Literal["auc", "auc_sloping"]


class Validation(TypedDict):
    """How far a map can be trusted: ``summary["validation"]``. docs/results.md explains each key."""

    scheme: str | None
    held_out: Figures
    fit: Figures
    slope_only: Figures
    headline: Headline
    """Which AUC to quote."""
    has_skill: bool | None
    """Whether the held-out AUC is clearly above chance; None if there is none."""
    test: NotRequired[Figures]
    folds: NotRequired[int]
    blocks: NotRequired[int]
    repeats: NotRequired[int]
    negatives: NotRequired[str]
    method: NotRequired[str]
    """In a comparison, the best method, whose figures these are."""


def no_validation() -> Validation:
    return Validation(
        scheme=None, held_out={"auc": None}, fit={"auc": None}, slope_only={"auc": None}, headline="auc", has_skill=None
    )


def quoted_auc(figures: Figures, headline: Headline) -> tuple[float, float, float]:
    """The AUC to quote, and the two ends of its interval."""
    auc, interval = figures[headline], figures["auc_interval" if headline == "auc" else "auc_sloping_interval"]
    assert auc is not None and interval is not None
    return auc, interval[0], interval[1]
