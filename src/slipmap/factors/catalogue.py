"""Every kind of factor. A new kind is a module with a provider and a spec, and one entry here."""

from collections.abc import Callable

from slipmap.core.codes import Code
from slipmap.core.diagnostics import report
from slipmap.core.errors import Problems
from slipmap.factors.distance import DISTANCE
from slipmap.factors.flow import FLOW
from slipmap.factors.folk import FOLK
from slipmap.factors.gauges import GAUGES
from slipmap.factors.one_layer import ONE_LAYER
from slipmap.factors.rasters import INTERVAL, NDVI
from slipmap.factors.roughness import ROUGHNESS
from slipmap.factors.spec import FactorContext
from slipmap.factors.stability import STABILITY
from slipmap.factors.terrain import TERRAIN
from slipmap.factors.valley_side import VALLEY_SIDE
from slipmap.factors.waves import WAVES
from slipmap.study.factors import Factor
from slipmap.study.schema import Study

FROM_LAYERS = {"path": ONE_LAYER, "distance_to": DISTANCE, "gauges": GAUGES, "low": INTERVAL, "red": NDVI, "mud": FOLK}
"""By the key of [factors.NAME] that holds the first layer."""

DERIVED = (TERRAIN, ROUGHNESS, VALLEY_SIDE, FLOW, WAVES, STABILITY)
"""They are opened in this order and after the layers, so each may need any factor before it."""


def derivable_names(study: Study) -> list[str]:
    return [name for spec in DERIVED for name in spec.names(study)] if study.surface else []


def default_names(study: Study) -> list[str]:
    """The factors to derive, other than those that the study names under [factors]."""
    if study.terrain is not None or study.surface is None:
        return list(study.terrain or ())
    return [name for spec in DERIVED for name in spec.defaults(study)]


def factor_settings_read(name: str, factor: Factor) -> tuple[str, ...]:
    """Which of the keys that depend on the kind of factor have an effect on this one."""
    if factor.origin:
        return FROM_LAYERS[factor.origin].settings
    return tuple(key for spec in DERIVED for key in spec.settings.get(name, ()))


def open_factors(factors: dict[str, Factor], context: FactorContext, problems: Problems) -> None:
    """Adds the factors that come from layers to `context.providers`. One that is at fault is noted and left out."""
    for name, factor in factors.items():
        if factor.origin:
            with problems.noting():
                context.providers[name] = FROM_LAYERS[factor.origin].open(name, factor, context)


def derive_factors(
    factors: dict[str, Factor],
    context: FactorContext,
    problems: Problems,
    is_dry_run: bool,
    announce: Callable[[str], None],
) -> None:
    """Adds the derived factors. Long work is left out of a dry run, and of a run that is going to stop."""
    study, dem = context.study, context.dem
    for spec in DERIVED if dem else ():
        wanted = {name: factors[name] for name in spec.names(study) if name in factors and not factors[name].origin}
        has_failed = any(name in factors and name not in context.providers for name in spec.needs(study))
        if not wanted or has_failed:
            continue
        with problems.noting():
            if spec.cost and (is_dry_run or problems.found):
                report(Code.COST, spec.cost(list(wanted), context.grid))
            elif dem:
                if spec.cost:
                    announce(spec.cost(list(wanted), context.grid))
                context.providers |= {
                    column.name: provider for provider in spec.open(wanted, dem, context) for column in provider.columns
                }
