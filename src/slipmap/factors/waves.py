"""What linear waves do to the seabed. These are screening estimates, and no substitute for a site study."""

import re
from dataclasses import dataclass

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, Kind, Values, midpoints
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, find_name, listing
from slipmap.core.grid import Cells
from slipmap.factors.base import Constant, Provider, only_values
from slipmap.factors.dem import Dem
from slipmap.factors.one_layer import convert_provider, open_quantity
from slipmap.factors.soils import can_liquefy
from slipmap.factors.spec import DerivedSpec, FactorContext
from slipmap.io.formats import format_of
from slipmap.study.factors import Factor, Waves
from slipmap.study.layers import Layer
from slipmap.study.schema import Study

ATTRIBUTES = ("liquefaction", "orbital_velocity")
GRAVITY = 9.81
SEAWATER = 10.055
"""Its unit weight, in kN/m³."""
_BREAKING, _STEEPEST = 0.78, 0.142
_HIGHEST_OF_A_STORM = 1.86
"""Over the significant height: the likeliest highest of 1,000 waves, by Rayleigh's distribution."""
_HEIGHT_KINDS = {
    "significant": r"signif|\b(hs|hsig|v?hm0|swh)\b",
    "maximum": r"max\w* (individual )?(wave )?height|\b(h ?max|vcmx)\b",
}
"""In this order, since the maximum of a record of significant heights is a significant height."""
_SHALLOWEST = 0.01
"""The formulas are singular at zero depth, so shallower water counts as this many metres."""


def wave_number(period: Array, depth: Array) -> Array:
    """k in 1/m, from ω² = g k tanh(k h), for a period in seconds and a depth in metres."""
    depth = np.maximum(depth, _SHALLOWEST)
    deep = (2 * np.pi / period) ** 2 * depth / GRAVITY
    kh = deep / np.sqrt(np.tanh(deep))  # Eckart's estimate is within 5%, and Newton's method does the rest.
    for _ in range(4):
        tanh = np.tanh(kh)
        kh = kh - (kh * tanh - deep) / (tanh + kh * (1 - tanh**2))
    return kh / depth


def unbroken_height(height: Array, period: Array, depth: Array) -> Array:
    """A wave breaks at 0.78 of the depth, or once it is as steep as Miche's (1944) limit, 0.142 tanh(k h)."""
    k = wave_number(period, depth)
    return np.minimum(height, np.minimum(_BREAKING * depth, _STEEPEST * np.tanh(k * depth) * 2 * np.pi / k))


def bottom_pressure(height: Array, period: Array, depth: Array) -> Array:
    """The amplitude of the wave's pressure on the bed, in kPa."""
    return SEAWATER * unbroken_height(height, period, depth) / (2 * np.cosh(_relative_depth(period, depth)))


def orbital_velocity(height: Array, period: Array, depth: Array) -> Array:
    """The greatest speed of the water at the bed, in m/s."""
    return np.pi * unbroken_height(height, period, depth) / (period * np.sinh(_relative_depth(period, depth)))


def liquefied_depth(height: Array, period: Array, depth: Array, resistance: Array, unit_weight: float) -> Array:
    """Metres below the bed down to which the cyclic stress ratio exceeds the cyclic resistance ratio.

    After Ishihara and Yamazaki (1984). `unit_weight` is the soil's submerged one, in kN/m³.
    """
    k = wave_number(period, depth)
    stress_at_bed = bottom_pressure(height, period, depth) * k / unit_weight
    return np.log(np.maximum(stress_at_bed / resistance, 1)) / k


def _relative_depth(period: Array, depth: Array) -> Array:
    """k h, held below the point where cosh overflows."""
    return np.minimum(wave_number(period, depth) * np.maximum(depth, _SHALLOWEST), 300)


@dataclass(frozen=True, eq=False)
class Storm:
    dem: Dem
    height: Provider
    period: Provider
    to_maximum: float

    def at(self, cells: Cells) -> tuple[Array, Array, Array]:
        """The height of the highest wave, its period, and the water's depth."""
        height, period = (midpoints(only_values(one, cells)).astype(float) for one in (self.height, self.period))
        depth = -cells.take(self.dem.heights(cells.window))
        return np.maximum(height, 0) * self.to_maximum, np.where(period > 0, period, np.nan), depth


@dataclass(frozen=True, eq=False)
class WaveFactors:
    names: tuple[str, ...]
    storm: Storm
    resistances: tuple[Provider, ...]
    """One cyclic resistance ratio; or the strongest and the weakest, which make the depth an interval."""
    unit_weight: float
    sediment: Provider | None = None
    firm: tuple[float, ...] = ()
    """The sediment's values that do not liquefy."""

    @property
    def columns(self) -> tuple[Column, ...]:
        kind: Kind = "interval" if len(self.resistances) > 1 else "numeric"
        known = {
            "liquefaction": Column("liquefaction", kind, "m", effect="increases"),
            "orbital_velocity": Column("orbital_velocity", units="m/s", effect="increases"),
        }
        return tuple(known[name] for name in self.names)

    def values(self, cells: Cells) -> Values:
        sea, found = self.storm.at(cells), {}
        if "orbital_velocity" in self.names:
            found["orbital_velocity"] = orbital_velocity(*sea)
        if "liquefaction" in self.names:
            ratios = np.array([only_values(one, cells) for one in self.resistances])
            depths = liquefied_depth(*sea, np.where(ratios > 0, ratios, np.nan), self.unit_weight)
            if self.sediment is not None:
                depths[:, np.isin(only_values(self.sediment, cells), self.firm)] = 0
            found["liquefaction"] = depths if len(depths) > 1 else depths[0]
        return {name: values.astype(np.float32) for name, values in found.items()}


def open_storm(dem: Dem, context: FactorContext) -> Storm:
    sea, others = context.study.waves, context.providers
    assert sea is not None
    if sea.period is None:
        raise InputError("[waves] has no 'period'. Give it in seconds.", Code.MISSING_SETTING, "waves.period")
    if sea.height is None and "wave_height" not in others:
        message = "[waves] has no 'height'. Give it in metres, or add a factor called wave_height."
        raise InputError(message, Code.MISSING_SETTING, "waves.height")
    if sea.height is None:
        layers = context.study.factors["wave_height"].layers
        layer = layers[0] if layers else None
        height = convert_provider(others["wave_height"], layer, "m") if layer else others["wave_height"]
    else:
        layer = sea.height if isinstance(sea.height, Layer) else None
        height = _open_number_or_layer("wave height", sea.height, "m", context)
    is_significant = _get_height_kind(layer, context) == "significant"
    if is_significant:
        message = f"The highest wave is {_HIGHEST_OF_A_STORM} times the significant height, unless it breaks."
        report(Code.ASSUMED_UNITS, message, "waves.height_is")
    period = _open_number_or_layer("wave period", sea.period, "s", context)
    return Storm(dem, height, period, _HIGHEST_OF_A_STORM if is_significant else 1)


def _get_height_kind(layer: Layer | None, context: FactorContext) -> str:
    """Return "significant" or "maximum", by the study or else by the CF names, band or field of `layer`."""
    assert context.study.waves is not None
    names = [layer.field or ""] if layer else []
    if layer and format_of(layer) == "raster":
        names = [*context.reader.raster(layer).raster.header.descriptions, *names]
    phrases = [re.sub(r"[\W_]+", " ", name.casefold()) for name in names]
    matches = (kind for phrase in phrases for kind, pattern in _HEIGHT_KINDS.items() if re.search(pattern, phrase))
    declared, specified = next(matches, None), context.study.waves.height_is
    # A prediction inherits `height_is` from the model's study, where it described another layer.
    if layer and declared and specified and declared != specified and context.study.is_prediction:
        raise InputError(
            f"{layer.name} declares a {declared} wave height, and 'height_is' is \"{specified}\". Give "
            f"--set waves.height_is={declared}.",
            Code.CONFLICTING_SETTINGS,
            "waves.height_is",
        )
    if kind := specified or declared:
        return kind
    raise InputError(
        f"{layer.name if layer else '[waves]'} does not say which wave height it gives, and the highest wave "
        f"is {_HIGHEST_OF_A_STORM} times the significant one. Give --set waves.height_is=significant (Hs, Hm0) or "
        "--set waves.height_is=maximum.",
        Code.AMBIGUOUS_INPUT,
        "waves.height_is",
    )


def _open_number_or_layer(name: str, setting: float | Layer, units: str, context: FactorContext) -> Provider:
    return open_quantity(name, setting, units, context) if isinstance(setting, Layer) else Constant(setting)


def open_wave_factors(factors: dict[str, Factor], dem: Dem, context: FactorContext) -> list[Provider]:
    sea, storm = context.study.waves, open_storm(dem, context)
    assert sea is not None
    given, name = sea.cyclic_resistance, sediment_of(context.study)
    ratios = sorted(given, reverse=True) if isinstance(given, tuple) else [given]
    resistances = tuple(_open_number_or_layer("cyclic resistance", ratio, "1", context) for ratio in ratios)
    sediment, firm, loose = None, dict[str, float](), list[str]()
    if "liquefaction" in factors:
        if name and (name in context.providers or sea.sediment):
            sediment = context.providers[find_name(name, context.providers, "[waves] names the unknown factor")]
            firm, loose = _firm_classes(sediment.columns[0], sea, context.study)
        soil = "All of the seabed was taken to be sand or silt."
        if firm:
            soil = f"Taken not to liquefy: {listing(firm, 60)}. Taken to liquefy: "
            soil += f"{listing(loose, 60)}{', and ' * bool(loose)}ground whose sediment is missing."
        message = f"'liquefaction' is a screening estimate, and very sensitive to the cyclic resistance. {soil}"
        report(Code.SCREENING_ESTIMATE, message, "waves.cyclic_resistance")
    return [WaveFactors(tuple(factors), storm, resistances, sea.submerged_unit_weight, sediment, tuple(firm.values()))]


def sediment_of(study: Study) -> str | None:
    """The factor that says which soil is where."""
    named = [name for name in study.factors if re.fullmatch(r"sediments?([ _]?(type|class))?", name.casefold())]
    found = [
        study.waves.sediment if study.waves else None,
        *named,
        *(name for name, one in study.factors.items() if one.mud),
    ]
    return next(filter(None, found), None)


def _firm_classes(column: Column, sea: Waves, study: Study) -> tuple[dict[str, float], list[str]]:
    """The classes that do not liquefy, with their values; and the others. A factor of plain numbers has neither."""
    coded = (study.model.defaults.table_of(column.name) or {}).get("labels", ())
    values = {label: float(at) for at, label in enumerate(column.labels or coded, not column.labels)}
    if not values and (sea.clays or sea.liquefiable):
        raise InputError(
            f"'{column.name}' holds numbers, which do not say what can liquefy. Make it categorical, and list those "
            "classes under [waves] as 'liquefiable'.",
            Code.AMBIGUOUS_INPUT,
            "waves.liquefiable",
        )
    clays, liquefiable = (
        [find_name(column.label_for(label), values, "[waves] names the unknown sediment") for label in given or ()]
        for given in (sea.clays, sea.liquefiable)
    )
    able = {label: label in liquefiable if sea.liquefiable is not None else can_liquefy(label) for label in values}
    if sea.clays is None and (unknown := [label for label, one in able.items() if one is None]):
        raise InputError(
            f"It is not known whether waves can liquefy {listing(unknown)} in '{column.name}'. Under [waves], list all "
            "of its classes that can, as 'liquefiable'.",
            Code.AMBIGUOUS_INPUT,
            "waves.liquefiable",
        )
    firm = {label: value for label, value in values.items() if able[label] is False or label in clays}
    return firm, [label for label in values if label not in firm]


WAVES = DerivedSpec(
    names=lambda study: ATTRIBUTES if study.waves else (),
    open=open_wave_factors,
    defaults=lambda study: ("liquefaction",) if study.waves else (),
    needs=lambda study: ("wave_height", sediment_of(study) or ""),
)
