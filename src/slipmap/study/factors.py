"""What a study says of each factor, and of the waves from which some are derived."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from slipmap.core.columns import Kind
from slipmap.core.errors import listing
from slipmap.core.spelling import label_key
from slipmap.study.layers import AnyCase, Finite, Interpolation, Layer, Name, Positive, ReadOptions, Section, is_layer

ORIGINS = (("path",), ("distance_to",), ("gauges",), ("low", "high"), ("red", "nir"), ("mud", "sand", "gravel"))


class Factor(ReadOptions):
    """A factor. Without a file it is the terrain attribute, or the table's column, of its name."""

    path: Layer | None = None
    distance_to: Layer | None = None
    gauges: Layer | None = None
    low: Layer | None = None
    high: Layer | None = None
    red: Layer | None = None
    nir: Layer | None = None
    mud: Layer | None = None
    sand: Layer | None = None
    gravel: Layer | None = None
    columns: tuple[Name, Name] | None = None
    """The two columns of a table that hold an interval's low and high ends."""

    kind: Annotated[Kind | None, AnyCase] = None
    effect: Annotated[Literal["increases", "decreases", "none"] | None, AnyCase] = None
    effect_range: tuple[Finite, Finite] | None = None
    """The low and the high value between which the effect grows. It puts the factor on a fixed scale."""
    scores: dict[str, Finite] | None = None
    """Each class's expected susceptibility, by label; higher is more susceptible."""
    role: Annotated[Literal["factor", "bias", "reference", "none"], AnyCase] = "factor"
    """With "none" it is read and shown, and takes no part in the model."""
    trust: bool | None = None
    """Whether to use it even if it seems to leak the label."""
    extrapolate: bool | None = None
    """Whether a prediction may use it outside the training range."""
    weight: Positive = 1.0
    distance_weight: Positive = 1.0

    breaks: tuple[Finite, ...] | None = None
    """The greatest value of each class but the last."""
    quantiles: Annotated[int, Field(ge=2, le=100)] | None = None
    order: tuple[Name, ...] | None = None
    """The categories in order, which makes them ordinal."""
    labels: tuple[Name, ...] | None = None

    interpolation: Interpolation = None
    width: Positive | None = None
    """The width in metres of the features of `distance_to`; distances count from their edge."""
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] | None = None
    radius: Annotated[int, Field(ge=1, le=200)] | None = None
    """Half the window of `position_index` or `relief`, in cells."""
    catchment_km2: Positive | None = None
    """The catchment area from which `stream_distance` takes a cell for a stream."""

    @model_validator(mode="before")
    @classmethod
    def _from_layer(cls, data: Any) -> Any:
        return {"path": data} if is_layer(data) else data

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        given = [keys for keys in ORIGINS if any(getattr(self, key) for key in keys)]
        if len(given) > 1:
            raise ValueError(f"{listing(keys[0] for keys in given)} cannot go together. Keep one of them")
        if given and not all(getattr(self, key) for key in given[0]):
            raise ValueError(f"{listing(given[0])} go together. Give them all")
        if self.months and not self.gauges:
            raise ValueError("'months' picks records of rain gauges. Give 'gauges', or remove it")
        if self.effect_range and (self.effect not in ("increases", "decreases") or self.is_classed):
            raise ValueError("'effect_range' goes with an 'effect' (--increases, --decreases), and without classes")
        if self.effect_range and self.effect_range[0] >= self.effect_range[1]:
            raise ValueError(f"the range {list(self.effect_range)} does not rise. Give the lower value first")
        if self.scores and self.effect:
            raise ValueError("'scores' and 'effect' both say what the factor does. Keep one of them")
        return self

    @model_validator(mode="after")
    def _has_sound_classes(self) -> Self:
        if len(given := [key for key in ("breaks", "quantiles", "order") if getattr(self, key)]) > 1:
            raise ValueError(f"{listing(given)} each define the classes. Keep one of them")
        if self.breaks and any(low >= high for low, high in pairwise(self.breaks)):
            raise ValueError(f"the breaks {list(self.breaks)} are out of order. List them from lowest to highest")
        if self.labels and not (self.breaks or self.quantiles):
            raise ValueError("'labels' name the classes of 'breaks' or 'quantiles'. Give one of those")
        for names in (self.order or (), self.labels or ()):
            if len(set(map(label_key, names))) < len(names):
                raise ValueError(f"a class is named twice among {listing(names)}. Name each once")
        return self

    @property
    def is_classed(self) -> bool:
        return bool(self.breaks or self.quantiles or self.order)

    @property
    def origin(self) -> str | None:
        """The key that says where the values come from; the first, of a pair."""
        return next((keys[0] for keys in ORIGINS if getattr(self, keys[0])), None)

    @property
    def layer_keys(self) -> list[str]:
        """The keys that hold its layers."""
        return [key for keys in ORIGINS for key in keys if getattr(self, key)]

    @property
    def layers(self) -> list[Layer]:
        return [getattr(self, key).read_as(self) for key in self.layer_keys]


class Waves(Section):
    """The design storm and the soil, each as a number or a layer."""

    height: Positive | Layer | None = None
    """Metres. Default: the factor called wave_height."""
    height_is: Annotated[Literal["maximum", "significant"], AnyCase] | None = None
    """It is needed unless the layer of heights declares its kind."""
    period: Positive | Layer | None = None
    """Seconds."""
    cyclic_resistance: Positive | tuple[Positive, Positive] | Layer = (0.10, 0.15)
    submerged_unit_weight: Positive = 9.0
    """kN/m³."""
    sediment: str | None = None
    """The factor that says which soil is where. Default: the one called sediment, or else Folk's classes."""
    clays: tuple[Name, ...] | None = None
    """More of its classes that do not liquefy. Any others whose names do not say then may."""
    liquefiable: tuple[Name, ...] | None = None
    """All of its classes that can liquefy. Default: by their names."""

    def as_answered(self) -> Self:
        """For a finished map, whose sediments of unknown kind were either listed or, before 0.4, taken to liquefy."""
        return self.model_copy(update={"clays": self.clays or ()})

    def without_layers(self) -> Self:
        return self.model_copy(update={key: Waves.model_fields[key].default for key in self.layers_by_key})

    @property
    def layers_by_key(self) -> dict[str, Layer]:
        return {key: one for key, one in self if isinstance(one, Layer)}
