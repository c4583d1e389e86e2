"""The sections of a study, other than its factors."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    WrapSerializer,
    WrapValidator,
    model_validator,
)

from slipmap.core.errors import suggestion
from slipmap.study.in_memory import InMemory
from slipmap.study.layers import (
    AnyCase,
    CrsName,
    Finite,
    Layer,
    Name,
    Positive,
    ReadOptions,
    Section,
    is_layer,
    is_survey_keyword,
    lowered,
)
from slipmap.study.levels import LevelSettings
from slipmap.study.method_names import METHOD_NAMES
from slipmap.study.presets import NO_PRESET, PRESETS, Preset


def _method(value: Any) -> str | InMemory:
    if (memory := InMemory.of(value, "model.method")) and memory.kind in ("classifier", None):
        if isinstance(kind := memory.content, type):
            raise ValueError(f"{kind.__name__} is a class. Give an instance of it, such as {kind.__name__}()")
        return memory
    if not isinstance(value, str) or lowered(value) not in METHOD_NAMES:
        raise ValueError(f"there is no method '{value}'. {suggestion(str(value), METHOD_NAMES).rstrip('.')}")
    return lowered(value)


def _validate_surveyed(value: Any, as_layer: Callable[[Any], Any]) -> Any:
    return lowered(value) if is_survey_keyword(value) else as_layer(value)


def _serialise_surveyed(value: Any, as_layer: Callable[[Any], Any]) -> Any:
    return value if isinstance(value, str) else as_layer(value)


if TYPE_CHECKING:
    LayerOrAll = Layer | Literal["all", "infer"] | None
else:  # As a union, a faulty layer would also get an error for not being "all".
    LayerOrAll = Annotated[Layer | None, WrapValidator(_validate_surveyed), WrapSerializer(_serialise_surveyed)]


def _is_tile(path: Any) -> bool:
    """Return whether a list's entry is a raster file, and so a tile of one inventory and not a whole one."""
    return isinstance(path, str | Path) and str(path).lower().endswith((".tif", ".tiff", ".asc", ".img"))


class Inventory(ReadOptions):
    """Known landslides, and where they were looked for."""

    path: Layer | None = None
    additional_paths: tuple[Layer, ...] | None = None
    """Further inventories, which are merged with `path`. A landslide that is in several counts once."""
    label: Name | None = None
    surveyed: LayerOrAll = None
    """Without it, or as "infer", wide regions that are empty far beyond chance are taken as not surveyed."""
    stable: Layer | None = None
    where: dict[str, Name | tuple[Name, ...]] | None = None
    """Use only the landslides with these values in these fields."""
    date: Name | None = None
    """The field that holds each landslide's year or date."""
    test_from: Annotated[str | None, BeforeValidator(str), Field(pattern=r"^\d{4}(-\d\d-\d\d)?$")] = None
    """Landslides from this year or date on are kept for a test, and only earlier ones are learnt from."""
    test: Layer | None = None
    """Other landslides, to test on."""
    join_points: bool | None = None
    """Whether many points on one scar count as one landslide. Default: if they are a raster's cells."""
    learn_from: Annotated[Literal["upper", "whole", "sources", "toes"], AnyCase] = "upper"
    """The part of a large landslide that counts as its start. Outlines of "sources" say nothing of reach.

    With "toes", points mark where landslides stopped, and are traced up to their sources.
    """
    learn_by: Annotated[Literal["count", "area"], AnyCase] = "count"

    @model_validator(mode="before")
    @classmethod
    def _from_layer(cls, data: Any) -> Any:
        settings = {"path": data} if is_layer(data) else data
        paths = settings.get("path") if isinstance(settings, dict) else None
        if not isinstance(paths, list | tuple) or not paths or InMemory.of(paths) or all(map(_is_tile, paths)):
            return settings
        return settings | {
            "path": paths[0],
            "additional_paths": (*paths[1:], *(settings.get("additional_paths") or ())) or None,
        }

    @model_validator(mode="after")
    def _has_landslides(self) -> Self:
        if self.path is None and self.label is None and self.stable is None:
            raise ValueError(
                "no landslides are given. Add 'path' (--inventory), or 'label' (--label) for a table's column"
            )
        if self.additional_paths and self.path is None:
            raise ValueError("'additional_paths' adds to the landslides of 'path', which is not given. Add it")
        if (self.date is None) != (self.test_from is None):
            raise ValueError("'date' (--date) and 'test_from' (--test-from) go together. Give both")
        if self.test and self.test_from:
            raise ValueError("'test' and 'test_from' each choose the landslides to test on. Keep one of them")
        if self.path is None and (self.where or self.date):
            raise ValueError("'where' and 'date' select among the landslides of a layer, not the rows of a table")
        return self

    @property
    def layers_by_key(self) -> dict[str, Layer]:
        layers = {key: layer for key, layer in self if isinstance(layer, Layer)}
        return layers | dict(
            zip(
                ("path", *(f"additional_paths.{index}" for index in range(len(self.additional_paths or ())))),
                self.sources,
            )
        )

    @property
    def sources(self) -> list[Layer]:
        """The layers of landslides to learn from, with the reading options that stand beside them."""
        return [layer.read_as(self) for layer in (self.path, *(self.additional_paths or ())) if layer]


class ModelSettings(LevelSettings):
    """The method and its options."""

    preset: Annotated[Literal["ocure-pam", "submarine"] | None, AnyCase] = None
    method: Annotated[str | InMemory, PlainValidator(_method), PlainSerializer(lambda method: str(method))] = "ensemble"
    """One of METHOD_NAMES, or a scikit-learn classifier."""
    members: Annotated[Literal["kmeans", "ocure"], AnyCase] = "kmeans"
    clusters: Annotated[int, Field(ge=2, le=5000)] | None = None
    default_clusters: dict[str, int] | None = None
    """In a saved study, the method that `clusters` was filled in for. Another method gets its own default."""
    scaling: Annotated[Literal["standard", "maximum", "none"], AnyCase] = "standard"
    density: Annotated[Literal["shrunk", "raw"], AnyCase] = "shrunk"
    drop_collinear: bool = False
    sample_size: Annotated[int, Field(ge=1000, le=2_000_000)] = 50_000
    cluster_sample_size: Annotated[int, Field(ge=100, le=100_000)] = 10_000
    representatives: Annotated[int, Field(ge=1, le=100)] = 10
    shrink: Annotated[float, Field(ge=0, le=1)] = 0.3
    influence_test: bool | None = None
    """Default: on for O-CURE and off for CURE."""
    merge_distance: Positive | None = None
    adaptive_weights: bool = False
    gamma: Positive | None = None
    graph: Annotated[Literal["full", "neighbours"], AnyCase] = "full"
    laplacian: Annotated[Literal["normalised", "unnormalised"], AnyCase] = "normalised"
    linkage: Annotated[Literal["ward", "average", "complete"] | None, AnyCase] = None
    metric: Annotated[Literal["euclidean", "manhattan", "cosine"] | None, AnyCase] = None
    sweep: bool = False
    cluster_levels: dict[int, int | str] | None = None
    """Levels given to clusters by hand, by number or by name."""

    @model_validator(mode="before")
    @classmethod
    def _drop_count_of_another_method(cls, data: Any) -> Any:
        filled = data.get("default_clusters") if isinstance(data, dict) else None
        if (
            isinstance(filled, dict)
            and data.get("clusters") in filled.values()
            and str(data.get("method")) not in filled
        ):
            return data | {"clusters": None, "default_clusters": None}
        return data

    @property
    def given_clusters(self) -> int | None:
        return None if self.clusters in (self.default_clusters or {}).values() else self.clusters

    @model_validator(mode="after")
    def _ward_is_euclidean(self) -> Self:
        if self.linkage == "ward" and self.metric not in (None, "euclidean"):
            raise ValueError(f'Ward\'s linkage cannot use the {self.metric} metric. Use "average" or "complete"')
        return self

    @property
    def defaults(self) -> Preset:
        return PRESETS[self.preset] if self.preset else NO_PRESET

    @property
    def level_count(self) -> int:
        return self.given_levels or self.defaults.levels

    def with_preset(self) -> Self:
        """These settings, with the preset's for the keys that were not given."""
        defaults = self.defaults.model | ({"metric": "euclidean"} if self.preset and self.linkage == "ward" else {})
        return self.model_copy(update=defaults | self.given)


class GridSettings(Section):
    """A grid whose outermost cell centres lie on the bounds: west, south, east, north. Or just another spacing."""

    crs: CrsName | None = None
    bounds: tuple[Finite, Finite, Finite, Finite] | None = None
    spacing: Positive | tuple[Positive, Positive]

    @model_validator(mode="after")
    def _has_an_area(self) -> Self:
        if (self.crs is None) != (self.bounds is None):
            raise ValueError("'crs' and 'bounds' go together. Give both, or neither to keep those of the DEM")
        if self.bounds and (self.bounds[0] >= self.bounds[2] or self.bounds[1] >= self.bounds[3]):
            raise ValueError(f"the bounds {list(self.bounds)} enclose nothing. Give them as west, south, east, north")
        return self


class ValidationSettings(Section):
    """How the surveyed ground is held out."""

    folds: Annotated[int, Field(ge=2, le=20)] = 5
    blocks: Annotated[int, Field(ge=10, le=200)] = 25
    repeats: Annotated[int, Field(ge=1, le=20)] = 2
    splits: Annotated[Literal["spatial", "random"], AnyCase] = "spatial"
    """For the learning curves of a comparison. Every other figure is always on spatial folds."""

    @model_validator(mode="after")
    def _fills_every_fold(self) -> Self:
        if self.blocks < self.folds:
            raise ValueError(f"{self.blocks} blocks cannot fill {self.folds} folds. Raise 'blocks'")
        return self


def _as_range(angle: Any) -> Any:
    if isinstance(angle, list | tuple) and len(angle) != 2:
        raise ValueError(f"give one angle or the two ends of a range, and not {len(angle)} values")
    return (angle, angle) if isinstance(angle, int | float | str) else angle


class ReachSettings(Section):
    """How far landslides run."""

    angle: Annotated[tuple[Finite, Finite] | None, BeforeValidator(_as_range)] = None
    """In degrees below the horizontal, from a landslide's source to its toe: one value, or the ends of a range."""
    whole_catchment: bool = False
    """Whether the DEM ends at its divides, so that no landslide arrives from beyond it."""

    @model_validator(mode="after")
    def _is_an_angle(self) -> Self:
        if wrong := [one for one in self.angle or () if not 1 <= one <= 80]:
            raise ValueError(
                f"a reach angle is from 1 to 80 degrees, and cannot be {wrong[0]:g}. "
                "For a ratio of height to length, give its arctangent: 0.4 is 22"
            )
        return self


class OutputSettings(Section):
    """What is written beside the maps."""

    report: bool = True
    reach: bool = True
    zones: bool = False
    min_zone_ha: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    """Default: 25 cells."""
    slope_units: bool = False
    unit_size_ha: Positive | None = None
    """Their mean size. Default: 600 cells, and at least 5 ha."""
    factors: bool = False


class RunSettings(Section):
    """How the work is shared out. None of it changes the map."""

    workers: Annotated[int, Field(ge=1, le=512)] | None = None
    tile_size: Annotated[int, Field(ge=16, le=4096)] = 256
