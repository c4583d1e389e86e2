"""The factor of safety and the probability of failure, from a study's [stability]."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, Values, by_class, quantity_named
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import collecting, report_unused
from slipmap.core.errors import InputError, find_name, giving, listing
from slipmap.core.grid import Cells
from slipmap.core.spelling import label_key
from slipmap.factors import infinite_slope
from slipmap.factors.base import Provider, only_values
from slipmap.factors.dem import Dem
from slipmap.factors.flow import Routed, routed
from slipmap.factors.infinite_slope import PRESSURE, SLOPE, SUPPLY, WAVE_NUMBER
from slipmap.factors.kinds import described
from slipmap.factors.one_layer import open_quantity
from slipmap.factors.slope_units import RELATIVE_UNITS, SlopeInDegrees, detect_slope_units
from slipmap.factors.spec import DerivedSpec, FactorContext
from slipmap.factors.terrain import Terrain
from slipmap.factors.waves import Storm, bottom_pressure, open_storm, open_wave_factors, sediment_of, wave_number
from slipmap.study.factors import Factor
from slipmap.study.layers import Layer
from slipmap.study.schema import Study
from slipmap.study.stability import DEEPEST_ON_LAND, LIMITS, ByClass, Range

FRESH_WATER, SEA_WATER = 9.81, 10.0
"""In kN/m³, as engineers round them."""
ATTRIBUTES = {
    "safety": Column("safety", quantity="safety", effect="decreases", effect_range=(1.0, 2.0)),
    "failure_probability": Column("failure_probability", effect="increases", effect_range=(0.0, 1.0)),
}
# Each key's row, and what turns it into that row's units.
_ROWS = {
    "cohesion": (infinite_slope.STRENGTH, 1),
    "undrained_strength": (infinite_slope.STRENGTH, 1),
    "friction_angle": (infinite_slope.FRICTION, np.pi / 180),
    "strength_ratio": (infinite_slope.RATIO, 1),
    "soil_depth": (infinite_slope.DEPTH, 1),
    "unit_weight": (infinite_slope.WEIGHT, 1),
    "saturation": (infinite_slope.WETNESS, 1),
    "recharge": (infinite_slope.WETNESS, 1e-3),
    "transmissivity": (infinite_slope.TRANSMISSIVITY, 1),
    "seismic_coefficient": (infinite_slope.SEISMIC, 1),
}
_NEUTRAL = np.array([0, 0, 0, 1, 20, 0, 1, 0], np.float32)
"""For what is not given. A study may leave out the depth and the weight only where they cancel."""


@dataclass(frozen=True, eq=False)
class Property:
    key: str
    source: Provider | None = None
    ends: Array | None = None
    """(2, 1), or (2, classes) of the `source`. Without them, its values are the property."""

    def at(self, cells: Cells) -> Array:
        """Its least and its greatest, with NaN where a layer has no believable value."""
        if self.source is None:
            assert self.ends is not None
            return self.ends
        values, (least, most, _) = only_values(self.source, cells), LIMITS[self.key]
        if self.ends is not None:
            return np.array([by_class(end, values) for end in self.ends])
        is_possible = values > 0 if self.key == "soil_depth" else values >= least  # Soil may thin out to nothing.
        return np.tile(np.where(is_possible & (values <= most), values, np.nan), (2, 1))


@dataclass(frozen=True, eq=False)
class InfiniteSlope:
    names: tuple[str, ...]
    dem: Dem
    slope: Provider
    """In degrees: the user's own factor called slope, or else the DEM's."""
    properties: tuple[Property, ...]
    is_seabed: bool
    catchment: Routed | None
    storm: Storm | None
    liquefaction: Provider | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(ATTRIBUTES[name] for name in self.names)

    @property
    def has_ranges(self) -> bool:
        return any(one.ends is not None and np.any(one.ends[1] > one.ends[0]) for one in self.properties)

    def values(self, cells: Cells) -> Values:
        found = self.outputs(cells, "failure_probability" in self.names)
        return {name: found[name] for name in self.names}

    def outputs(self, cells: Cells, with_probability: bool) -> Values:
        """The "safety" and the "critical_seismic" coefficient are for the middle of each range."""
        middles, halves = np.repeat(_NEUTRAL[:, None], len(cells), 1), np.zeros((len(_NEUTRAL), len(cells)), np.float32)
        for one in self.properties:
            (row, unit), (low, high) = _ROWS[one.key], one.at(cells)
            middles[row], halves[row] = (low + high) * (unit / 2), (high - low) * (unit / 2)
        setting = self._setting(cells)
        waters = (np.float32(0), np.float32(SEA_WATER)) if self.is_seabed else (np.float32(FRESH_WATER), np.float32(0))
        found = dict(zip(("safety", "critical_seismic"), infinite_slope.safety(middles, setting, *waters)))
        if with_probability:
            draws = infinite_slope.even_draws()
            found["failure_probability"] = infinite_slope.failure_probability(middles, halves, setting, *waters, draws)
        if self.liquefaction:  # A bed that the waves liquefy down to the slip surface has no strength there.
            depths, slip = np.atleast_2d(self.liquefaction.values(cells)["liquefaction"]), middles[infinite_slope.DEPTH]
            share = np.clip((depths[-1] - slip) / (depths[-1] - depths[0] + 1e-9), 0, 1)
            for name in found:
                worse = np.maximum(found[name], share) if name == "failure_probability" else found[name] * (share < 0.5)
                found[name] = worse.astype(np.float32)
        return found | {"slope": setting[SLOPE]}

    def _setting(self, cells: Cells) -> Array:
        setting = np.zeros((4, len(cells)), np.float32)
        setting[SLOPE], setting[SUPPLY] = np.radians(only_values(self.slope, cells)), 1
        if self.catchment:
            per_metre = only_values(self.catchment, cells) / np.sqrt(self.dem.grid.cell_areas(cells) * 1e6)
            setting[SUPPLY] = per_metre / np.maximum(np.sin(setting[SLOPE]), 1e-6)
        if self.storm:
            sea = self.storm.at(cells)
            setting[PRESSURE], setting[WAVE_NUMBER] = bottom_pressure(*sea), wave_number(*sea[1:])
        return setting


def _open(factors: dict[str, Factor], dem: Dem, context: FactorContext) -> list[Provider]:
    study, name = context.study, "spread_catchment_area"
    assert study.stability is not None
    properties = tuple(_open_property(key, given, context) for key, given in study.stability.given.items())
    catchment = Routed(name, routed(dem, [name], 0)[name], dem) if study.stability.recharge else None
    storm = open_storm(dem, context) if study.waves else None
    # An undrained strength is that of clay, unless a layer of sediments says otherwise.
    may_liquefy = storm and (study.stability.friction_angle or sediment_of(study) in context.providers)
    liquefaction = open_wave_factors({"liquefaction": Factor()}, dem, context)[0] if may_liquefy else None
    slope = _open_slope(dem, context)
    return [InfiniteSlope(tuple(factors), dem, slope, properties, study.is_seabed, catchment, storm, liquefaction)]


def get_slope_factor_name(study: Study) -> str | None:
    """Return the name of the user's layer of slopes: the one called "slope", or else the only one."""
    names = [
        name
        for name, factor in study.factors.items()
        if factor.origin
        and factor.role != "reference"
        and factor.kind in (None, "numeric")
        and quantity_named(name) == "slope"
    ]
    names = [name for name in names if name.casefold() == "slope"] or names
    if len(names) > 1:
        message = f"The factor of safety could use any of {listing(names)}. Call one 'slope': --factor slope=FILE."
        raise InputError(message, Code.AMBIGUOUS_INPUT, "factors")
    return names[0] if names else None


def _open_slope(dem: Dem, context: FactorContext) -> Provider:
    terrain = Terrain(dem, {"slope": 1})
    if (name := get_slope_factor_name(context.study)) is None:
        return terrain
    source = context.providers[name]
    column = described(source.columns[0], context.study.factors[name], context.study.is_seabed)
    if column.kind != "numeric" or column.units == RELATIVE_UNITS:  # Classes and ranks give no angle.
        return terrain
    probes = [dem.cells(row) for row in context.grid.sample_rows()]
    values, dem_slopes = (
        np.concatenate([only_values(provider, cells) for cells in probes if len(cells)] or [np.empty(0)])
        for provider in (source, terrain)
    )
    with collecting():  # The factor's own check gives the notes.
        units = detect_slope_units(column, values, dem_slopes, are_units_required=True)
    return SlopeInDegrees(source, units) if units else terrain


def _open_property(key: str, given: Range | Layer | ByClass, context: FactorContext) -> Property:
    if isinstance(given, Layer):
        return Property(
            key, _believable(key, given, open_quantity(key, given, LIMITS[key][2] or "1", context), context)
        )
    if not isinstance(given, ByClass):
        return Property(key, ends=np.array(given)[:, None])
    source = context.providers[find_name(given.by, context.providers, f"'stability.{key}' goes by the unknown factor")]
    if (column := source.columns[0]).kind != "categorical":
        message = (
            f"'stability.{key}' goes by the classes of '{given.by}', which has none. Give it kind = \"categorical\"."
        )
        raise InputError(message, Code.CONFLICTING_SETTINGS, f"factors.{given.by}.kind")
    ends = {label_key(column.label_for(label)): one for label, one in given.values.items()}
    if lacking := [label for label in column.labels if label_key(label) not in ends]:
        message = f"'stability.{key}' has no value for {listing(lacking)} of '{given.by}'. Give one for every class."
        raise InputError(message, Code.MISSING_SETTING, f"stability.{key}")
    known = set(map(label_key, column.labels))
    if absent := [label for label in given.values if label_key(column.label_for(label)) not in known]:
        report_unused(f"stability.{key}.{absent[0]}", f"'{given.by}' has no class {listing(absent)} on this map")
    return Property(key, source, np.array([ends[label_key(label)] for label in column.labels]).T)


def _believable(key: str, layer: Layer, source: Provider, context: FactorContext) -> Provider:
    """A layer in other units would give a factor of safety that looks sound. Some rows of it are read to see."""
    least, most, units = LIMITS[key]
    most = DEEPEST_ON_LAND if key == "soil_depth" and not context.study.is_seabed else most
    values = np.concatenate([only_values(source, Cells.filling(row)) for row in context.grid.sample_rows()])
    if len(values := values[~np.isnan(values)]):
        low, middle, high = np.quantile(values, [0.02, 0.5, 0.98])
        if (
            low < least * (key != "soil_depth")
            or high > most
            or middle < least
            or (key == "friction_angle" and high < 2)
        ):
            raise InputError(
                f"{layer.name} runs from about {low:.3g} to {high:.3g}, and '{key}' is from {least:g} to {most:,g} "
                f"{units}".rstrip()
                + f". Give its unit, as in {giving(layer.name, 'units', 'UNIT')}, or convert it.",
                Code.IMPLAUSIBLE_VALUES,
                f"stability.{key}",
            )
    return source


STABILITY = DerivedSpec(
    names=lambda study: ATTRIBUTES if study.stability else (),
    open=_open,
    needs=lambda study: (
        "wave_height",
        sediment_of(study) or "",
        get_slope_factor_name(study) or "",
        *(study.stability.factors if study.stability else ()),
    ),
)
