"""What a study says of the ground's strength, for a factor of safety."""

from contextlib import suppress
from numbers import Real
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo, model_validator

from slipmap.core.errors import listing
from slipmap.study.layers import Layer, Section, is_layer

Range = tuple[float, float]

LIMITS = {
    "cohesion": (0, 400, "kPa"),
    "friction_angle": (0, 60, "degrees"),
    "undrained_strength": (0.01, 900, "kPa"),
    "strength_ratio": (0.01, 3, ""),
    "soil_depth": (0.05, 500, "m"),
    "unit_weight": (10.1, 30, "kN/m³"),
    "saturation": (0, 1, ""),
    "seismic_coefficient": (0, 1.5, "g"),
    "recharge": (0, 2000, "mm/day"),
    "transmissivity": (0.001, 100_000, "m²/day"),
}
"""Each property's least and greatest believable value, and its units."""

DEEPEST_ON_LAND = 50
"""In metres. A deeper slide is no infinite slope, and such a value is probably in centimetres."""


class ByClass(Section):
    by: str
    """The factor whose classes these are."""
    values: dict[str, Range]


def _unquoted(value: Any) -> Any:
    """A number in quotes is a number, as under any other key, and no file's name."""
    if isinstance(value, list | tuple) and len(value) == 2:
        return [_unquoted(one) for one in value]
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


def _range(value: Any, name: str) -> Range:
    ends = list(value) if isinstance(value, list | tuple) else [value, value]
    if len(ends) != 2 or any(isinstance(one, bool) or not isinstance(one, Real) for one in ends):
        raise ValueError(
            f'{value!r} is not a number, a range such as [5, 10], a layer, or {{by = "FACTOR", CLASS = 5}}'
        )
    least, most, units = LIMITS[name]
    if not least <= min(ends) <= max(ends) <= most or (name == "friction_angle" and 0 < max(ends) < 2):
        total = " It is the total weight, and not the submerged one." * (name == "unit_weight")
        raise ValueError(f"{value} is not believable.{total} Give it from {least:g} to {most:,g} {units}".rstrip())
    return float(min(ends)), float(max(ends))


def _property(value: Any, info: ValidationInfo) -> Range | Layer | ByClass | None:
    name, value = info.field_name or "", _unquoted(value)
    if value is None or isinstance(value, ByClass | Layer):
        return value
    if isinstance(value, dict) and "by" in value:
        classes = (
            value["values"]
            if isinstance(value.get("values"), dict)
            else {key: one for key, one in value.items() if key != "by"}
        )
        return ByClass(
            by=value["by"], values={str(label): _range(_unquoted(one), name) for label, one in classes.items()}
        )
    is_range = isinstance(value, list | tuple) and any(isinstance(one, Real) for one in value[:1])
    if not is_range and (is_layer(value) or (isinstance(value, dict) and "path" in value)):
        return Layer.model_validate(value, context=info.context)
    return _range(value, name)


def _written(value: Range | Layer | ByClass | None, info: SerializationInfo) -> Any:
    if isinstance(value, Layer):
        return value.model_dump(mode=info.mode, context=info.context, exclude_none=True)
    if isinstance(value, ByClass):
        return {"by": value.by, "values": {label: _written(one, info) for label, one in value.values.items()}}
    return value and (value[0] if value[0] == value[1] else list(value))


Property = Annotated[Range | Layer | ByClass | None, PlainValidator(_property), PlainSerializer(_written)]


class Stability(Section):
    """An infinite slope. A range stands for values that are all equally likely, and no strength has a default."""

    cohesion: Property = None
    friction_angle: Property = None
    undrained_strength: Property = None
    strength_ratio: Property = None
    """Of the undrained strength to the effective vertical stress."""
    soil_depth: Property = None
    """Vertical, down to the slip surface."""
    unit_weight: Property = None
    saturation: Property = None
    """The share of that depth which lies below the water table."""
    seismic_coefficient: Property = None
    recharge: Property = None
    transmissivity: Property = None

    @model_validator(mode="after")
    def _has_one_strength(self) -> Self:
        given = self.given
        strengths = [name for name in ("friction_angle", "undrained_strength", "strength_ratio") if name in given]
        if len(strengths) != 1 or ("cohesion" in given) != ("friction_angle" in given):
            raise ValueError(
                "give one kind of strength: 'cohesion' with 'friction_angle', or 'undrained_strength', or "
                "'strength_ratio'. None has a default, so write cohesion = 0 if there is none"
            )
        if ("recharge" in given) != ("transmissivity" in given) or {"recharge", "saturation"} <= given.keys():
            raise ValueError("give the water as 'saturation', or as both 'recharge' and 'transmissivity'")
        return self

    def fault(self, is_seabed: bool, has_waves: bool) -> str | None:
        """What is lacking, or out of place, for such ground."""
        given, is_drained = self.given, self.friction_angle is not None
        water = [name for name in ("saturation", "recharge") if name in given]
        if water and (is_seabed or not is_drained):
            return f"{listing(water)} is for drained ground on land. Remove it"
        if self.strength_ratio and not is_seabed:
            return "'strength_ratio' is for the seabed. Give 'undrained_strength', or 'cohesion' and 'friction_angle'"
        depths = self.soil_depth.values.values() if isinstance(self.soil_depth, ByClass) else [self.soil_depth]
        if not is_seabed and any(isinstance(one, tuple) and one[1] > DEEPEST_ON_LAND for one in depths):
            return f"'soil_depth' is in metres, and on land it is at most {DEEPEST_ON_LAND}. Convert it"
        # The depth, and then the weight, cancel out where strength and stress both grow with them.
        needs_depth = has_waves or self.undrained_strength or self.cohesion not in (None, (0, 0))
        needs_weight = needs_depth or not is_seabed or self.seismic_coefficient not in (None, (0, 0))
        needed = {
            "soil_depth": needs_depth,
            "unit_weight": needs_weight,
            "saturation": is_drained and not (is_seabed or water),
        }
        lacking = [name for name, is_needed in needed.items() if is_needed and name not in given]
        return f"it also needs {listing(lacking)}, for which there is no default" if lacking else None

    @property
    def factors(self) -> list[str]:
        """Those by whose classes a property is given."""
        return list(dict.fromkeys(one.by for _, one in self if isinstance(one, ByClass)))

    @property
    def layers_by_key(self) -> dict[str, Layer]:
        return {key: one for key, one in self if isinstance(one, Layer)}
