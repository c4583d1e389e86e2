"""Names every factor of a study."""

from collections.abc import Iterable

from slipmap.core.codes import Code
from slipmap.core.errors import InputError, find_name, suggestion
from slipmap.factors.catalogue import default_names, derivable_names
from slipmap.study.factors import Factor
from slipmap.study.schema import ResolvedStudy, Study


def resolve_grid(study: Study) -> ResolvedStudy:
    if study.columns is not None:
        message = "'columns' picks the columns of a table, and the study has none. Remove it."
        raise InputError(message, Code.CONFLICTING_SETTINGS, "columns")
    lacking = "there is no terrain attribute" if study.surface else "there is no DEM for"
    complaint = f"A factor without a file is derived from the DEM, but {lacking}"
    return ResolvedStudy.of(study, chosen_factors(study, default_names(study), derivable_names(study), complaint))


def chosen_factors(study: Study, defaults: Iterable[str], offered: Iterable[str], complaint: str) -> dict[str, Factor]:
    """The default factors and the declared ones, less those in `without`.

    A factor without a file must be among those `offered` by the DEM or the table; `complaint` says so.
    """
    offered = list(offered)
    factors = {find_name(name, offered, complaint): Factor() for name in defaults}
    for name, factor in study.factors.items():
        if factor.origin or (study.table and (factor.columns or factor.field)):
            # The user's own slope layer, say, takes the place of the derived one.
            factors = {
                other: one for other, one in factors.items() if one.origin or other.casefold() != name.casefold()
            }
            factors[name] = factor
        else:
            factors[find_name(name, offered, complaint)] = factor
    for name in study.without:
        factors.pop(find_name(name, [*factors, *offered], "'without' names the unknown factor"), None)
    if study.stability and any(name.casefold() == "safety" and one.origin for name, one in factors.items()):
        message = "With [stability], 'safety' is the factor of safety. Give your own factor another name."
        raise InputError(message, Code.CONFLICTING_SETTINGS, "factors.safety")
    if study.stability and "safety" not in factors:  # It is worked out and shown, but not learnt from.
        factors["safety"] = Factor(role="none")
    if study.reference and study.reference not in factors:
        raise InputError(
            f"The reference '{study.reference}' is not a factor. {suggestion(study.reference, factors)}",
            Code.UNKNOWN_NAME,
            "reference",
        )
    if not factors:
        raise InputError(
            "The study has no factors left to map by. Add one, or leave fewer out.", Code.MISSING_SETTING, "factors"
        )
    return factors
