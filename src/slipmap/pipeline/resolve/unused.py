"""Names each setting that has no effect in its study.

A saved study gives every key, so a setting counts only where it differs from its default.
"""

from collections.abc import Sequence

from slipmap.core.diagnostics import report_unused
from slipmap.core.sample import Sample
from slipmap.factors.catalogue import factor_settings_read
from slipmap.io.archives import is_archive
from slipmap.io.formats import WORKBOOKS, format_of
from slipmap.io.table.table import Table
from slipmap.models.methods import settings_read
from slipmap.models.prior import fit_prior
from slipmap.pipeline.resolve.table_columns import column_factors
from slipmap.study.layers import Layer, ReadOptions, Section
from slipmap.study.schema import ResolvedStudy, Study
from slipmap.study.sections import ModelSettings

_READ_BY = {
    "raster": ("field", "crs", "nodata", "repair", "units"),
    "vector": ("field", "layer", "crs", "nodata", "repair", "units", "encoding", "decimal"),
    "table": tuple(ReadOptions.model_fields),
}
_FOR_LEVELS = ("levels", "levels_by", "level_breaks", "level_names", "level_colours")
_FOR_EVERY_METHOD = ("preset", "method", "default_clusters", "drop_collinear", "sample_size", *_FOR_LEVELS)
_ONLY_FOR = {
    "weak_ground": "it moves the usual breaks of the fixed scale, which this map does not use (--levels-by fixed)",
    "level_scale": "it is for levels by PAM, and a classifier's are always cut on its log odds",
}
_BY_KIND_OF_FACTOR = ("interpolation", "width", "radius", "catchment_km2", "columns")
_BY_METHOD = ("effect", "effect_range", "scores", "weight", "distance_weight")


def changed_keys(section: Section, defaults: Section | None = None) -> list[str]:
    """The keys whose values are not those of `defaults`, or else not the section's own defaults."""
    usual = dict(defaults) if defaults else {key: one.default for key, one in type(section).model_fields.items()}
    return [key for key, value in section if value is not None and value != usual[key]]


def report_unused_in_layers(study: ResolvedStudy, table: Table | None) -> None:
    """What can be told before the layers are read."""
    for key, layer in study.layers_by_key.items():
        for option in changed_keys(layer):
            if option in ReadOptions.model_fields and (reason := why_not_read(option, key, layer)):
                report_unused(f"{key}.{option}", reason)
    for key in ("all_land", "has_sea"):
        if getattr(study, key) and not study.dem:
            report_unused(key, "the study has no DEM of land")
    own = column_factors(study, table) if table else {}
    for name, factor in study.factors.items():
        read = ("columns", "field", "nodata", "repair") if name in own else factor_settings_read(name, factor)
        candidates = (*_BY_KIND_OF_FACTOR, *(() if factor.origin else ReadOptions.model_fields.keys() - {"units"}))
        for key in (key for key in changed_keys(factor) if key in candidates and key not in read):
            source = (
                "a column of the table"
                if name in own
                else f"given by '{factor.origin}'"
                if factor.origin
                else "derived"
            )
            advice = ", so give it with 'table'" if name in own and key in ReadOptions.model_fields else ""
            report_unused(
                f"factors.{name}.{key}", f"it is for another kind of factor, and this one is {source}{advice}"
            )
    if inventory := study.inventory:
        for key in changed_keys(inventory) if inventory.path is None else ():
            if key in ReadOptions.model_fields:
                report_unused(f"inventory.{key}", "the landslides are rows of the table, so give it with 'table'")
        if (
            inventory.label
            and inventory.path
            and format_of(inventory.path) == "raster"
            and len(inventory.layers_by_key) == 1
        ):
            report_unused("inventory.label", f"{inventory.path.name} is a raster, whose non-zero cells are landslides")
    if study.waves and "liquefaction" not in study.factors:
        only_speed = "orbital_velocity" in study.factors or study.stability
        for key in (
            key for key in changed_keys(study.waves) if not (only_speed and key in ("height", "height_is", "period"))
        ):
            report_unused(f"waves.{key}", "no factor is worked out from it")
    if study.overlays and (table or not study.output.report):
        report_unused("overlays", "this run draws no map of a grid")
    if study.output.min_zone_ha is not None and not study.output.zones:
        report_unused("output.min_zone_ha", "zones are not asked for")
    if study.output.unit_size_ha and not study.output.slope_units:
        report_unused("output.unit_size_ha", "slope units are not asked for")


def why_not_read(option: str, key: str, layer: Layer) -> str | None:
    form, is_workbook = format_of(layer), layer.path.suffix.lower() in WORKBOOKS
    if option not in _READ_BY[form] and not (option == "layer" and not layer.memory and is_archive(layer.path)):
        return f"{layer.name} is a {form} layer"
    if layer.memory and option in ("layer", "encoding"):
        return f"{layer.name} is already in memory"
    if form == "table" and option == ("encoding" if is_workbook else "layer"):
        return f"{layer.name} is {'a' if is_workbook else 'no'} workbook"
    if option in ("x", "y") and not (layer.x and layer.y):
        return "'x' and 'y' go together"
    if option == "units" and key.split(".")[0] not in ("dem", "bathymetry", "factors", "stability", "waves"):
        return f"{layer.name} holds no quantity to convert"
    return "a table's factors are chosen with 'columns'" if (option, key) == ("field", "table") else None


def report_unused_in_methods(study: ResolvedStudy, methods: Sequence[ModelSettings], sample: Sample) -> None:
    """`methods` are the settings of each method that will run."""
    read = {key for settings in methods for key in settings_read(settings, sample)}
    reason = f"the method '{methods[0].method}' does" if len(methods) == 1 else "the methods that are compared do"
    reason += " not use it in this study"
    for key in changed_keys(study.model, ModelSettings(preset=study.model.preset).with_preset()):
        if key not in (*_FOR_EVERY_METHOD, *read) and (key != "clusters" or study.model.given_clusters):
            report_unused(f"model.{key}", _ONLY_FOR.get(key, reason))
    for name in (column.name for column in sample.mapped_columns):
        for key in (key for key in changed_keys(study.factors[name]) if key in _BY_METHOD):
            if key not in read:
                report_unused(f"factors.{name}.{key}", reason)
            elif key == "weight" and name not in fit_prior(sample):
                report_unused(f"factors.{name}.weight", "it weighs an expected effect, and this factor has none")
    for name, factor in study.factors.items():
        for key in (key for key in changed_keys(factor) if factor.role == "reference" and key.endswith("weight")):
            report_unused(f"factors.{name}.{key}", "a reference takes no part in the model")
    for key in changed_keys(study.validation) if not sample.landslide_count else ():
        report_unused(f"validation.{key}", "there are no landslides to test on")


def report_unused_without_levels(study: Study) -> None:
    given = {f"model.{key}": getattr(study.model, key) for key in _FOR_LEVELS} | {
        "reference": study.reference_name,
        "reach.angle": study.reach.angle,
        "reach.whole_catchment": study.reach.whole_catchment,
    }
    for key in (key for key, value in given.items() if value):
        report_unused(key, "nothing ranks the ground, so there are no levels")
