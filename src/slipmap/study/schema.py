"""The Study: every setting that a study file or a flag can give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, cast

from pydantic import (
    Field,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    model_validator,
)

from slipmap.core.codes import Code
from slipmap.core.diagnostics import Diagnostic
from slipmap.core.errors import InputError
from slipmap.study.changes import Keys, check_preset_applies, merge_settings
from slipmap.study.factors import Factor, Waves
from slipmap.study.in_memory import InMemory, with_named_objects
from slipmap.study.layers import (
    Bathymetry,
    Layer,
    LayerInput,
    Name,
    Section,
)
from slipmap.study.messages import explain
from slipmap.study.sections import (
    GridSettings,
    Inventory,
    ModelSettings,
    OutputSettings,
    ReachSettings,
    RunSettings,
    ValidationSettings,
)
from slipmap.study.stability import Stability

FORMAT_VERSION = 1


@dataclass(frozen=True)
class StudyFile:
    """Where a study was read from, and what was assumed in reading it. It takes no part in a study's equality."""

    path: Path | None = field(default=None, compare=False)
    notes: tuple[Diagnostic, ...] = field(default=(), compare=False)


def _is_same(first: Layer, second: Layer) -> bool:
    return (first.source, first.layer, first.field) == (second.source, second.layer, second.field)


class Study(Section):
    """What to map, and how. It is validated when it is made, and never changes.

    The arguments are the keys of a study file, which docs/studies.md lists in full. A section is a dict. Relative
    paths start at the working folder.

    A *layer* is a path, ``"FILE#NAME"``, an xarray DataArray or Dataset, an open rasterio dataset, a tuple
    ``(array, transform, crs)``, a GeoDataFrame or a DataFrame. To say how it is read, give a dict such as
    ``{"path": LAYER, "units": "ft"}``. Objects are neither copied nor changed, and are read when the study is run.

    Parameters
    ----------
    dem : layer, optional
        Heights on land, positive up, in metres unless the layer or its ``units`` say otherwise.
    bathymetry : layer, optional
        The seabed, in place of ``dem``: a raster or soundings of depths or of negative heights.
    table : layer, optional
        Samples or sites, one a row, to score in place of a grid. Beside a surface, they get the levels of its map.
    inventory : layer, list or dict, optional
        Known landslides. A list of layers is merged. As a dict it also takes ``surveyed``, ``label``, ``where`` and
        others.
    factors : dict, optional
        For each factor's name, a layer, or a dict such as ``{"path": LAYER, "kind": "categorical"}`` or
        ``{"distance_to": LAYER, "effect": "decreases"}``.
    mask : layer, optional
        The area to map: polygons, or a raster's non-zero cells.
    mapping_units : layer, optional
        Polygons, such as parcels or catchments, that each get a level and their expected landslides.
    terrain : list of str, optional
        The factors to derive from the DEM. The default is seven, and six more if there are landslides.
    columns : list of str, optional
        The table's columns that are factors. The default is all but coordinates, identifiers and the label.
    without : list of str, optional
        Factors to leave out.
    seabed : bool, default False
        Whether a study without ``bathymetry`` is of the seabed.
    all_land : bool, default False
        Whether ``dem`` is all dry land, however far below sea level it goes.
    has_sea : bool, default False
        Whether the ground of ``dem`` below 0 is the seabed, and is left out.
    waves : dict, optional
        The design storm: ``height`` in metres, ``period`` in seconds, and the soil's resistance.
    stability : dict, optional
        For a factor of safety: ``cohesion``, ``friction_angle``, ``soil_depth`` and the others of docs/stability.md.
    grid : dict, optional
        ``crs``, ``bounds`` and ``spacing``, in place of the DEM's grid; or ``spacing`` alone, for other cells over it.
    reference : str, optional
        The name of a factor to compare the levels with.
    model : dict, optional
        ``method``, which is a name or a scikit-learn classifier, and ``preset``, ``levels_by`` and others.
    reach : dict, optional
        ``angle``: the reach angle in degrees, or its range. By default it is learnt, or else cautious.
    validation : dict, optional
        ``folds``, ``blocks`` and ``repeats`` of the spatial cross-validation, and ``splits`` for learning curves.
    output : dict, optional
        ``report``, ``reach``, ``zones``, ``min_zone_ha``, ``slope_units``, ``unit_size_ha`` and ``factors``.
    run : dict, optional
        ``workers`` and ``tile_size``. Neither changes the map.
    seed : int, default 0
        The same seed gives the same map.
    title : str, optional
        The report's title.
    author : str, optional
        Who made the map, for the report and its sheets.
    overlays : dict, optional
        Roads, sites or names to draw over the map, as a layer for each name in the legend. Its ``field`` labels it.
    caveat : str, optional
        A sentence that heads the warnings.

    Raises
    ------
    InputError
        If a key is unknown, a value is not allowed, or two settings do not go together.

    Examples
    --------
    >>> study = slipmap.Study(
    ...     dem="dem.tif",
    ...     inventory="landslides.geojson",
    ...     factors={"geology": {"path": "geology.geojson", "field": "rock"}},
    ... )
    >>> study.dem.path.name
    'dem.tif'
    """

    format: int = FORMAT_VERSION
    is_prediction: bool = False
    """Set in the study that `predict` saves, from which nothing can be learnt again."""
    title: str | None = None
    author: str | None = None
    caveat: str | None = None
    """Something that every reader of the result must know. It heads the warnings."""
    dem: Layer | None = None
    bathymetry: Bathymetry | None = None
    table: Layer | None = None
    seabed: bool = False
    """Whether a study without bathymetry is of the seabed."""
    all_land: bool = False
    """Whether the DEM is all dry land, however far below sea level it goes."""
    has_sea: bool = False
    """Whether the DEM's ground below 0 is the seabed, and is left out."""
    mask: Layer | None = None
    mapping_units: Layer | None = None
    terrain: tuple[str, ...] | None = None
    """The factors derived from the DEM, besides those named under `factors`."""
    columns: tuple[Name, ...] | None = None
    """The table's columns that are factors, besides those named under `factors`. Default: all that fit."""
    without: tuple[Name, ...] = ()
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    reference: str | None = None
    """A factor that the levels are compared with, as is any that has the role "reference"."""
    grid: GridSettings | None = None
    inventory: Inventory | None = None
    waves: Waves | None = None
    stability: Stability | None = None
    factors: dict[str, Factor] = Field(default_factory=dict)
    overlays: dict[str, Layer] | None = None
    """What is drawn over the maps, by its name in the legend."""
    model: ModelSettings = ModelSettings()
    reach: ReachSettings = ReachSettings()
    validation: ValidationSettings = ValidationSettings()
    output: OutputSettings = OutputSettings()
    run: RunSettings = RunSettings()

    _file: StudyFile = PrivateAttr(StudyFile())

    if TYPE_CHECKING:  # The fields give the types after validation, and these are the types before it.

        def __init__(
            self,
            *,
            dem: LayerInput | None = None,
            bathymetry: LayerInput | None = None,
            table: LayerInput | None = None,
            inventory: LayerInput | None = None,
            factors: Mapping[str, LayerInput] = ...,
            mask: LayerInput | None = None,
            mapping_units: LayerInput | None = None,
            terrain: Sequence[str] | None = None,
            columns: Sequence[str] | None = None,
            without: Sequence[str] = (),
            seabed: bool = False,
            all_land: bool = False,
            has_sea: bool = False,
            waves: Mapping[str, Any] | Waves | None = None,
            stability: Mapping[str, Any] | Stability | None = None,
            grid: Mapping[str, Any] | GridSettings | None = None,
            reference: str | None = None,
            model: Mapping[str, Any] | ModelSettings = ...,
            reach: Mapping[str, Any] | ReachSettings = ...,
            validation: Mapping[str, Any] | ValidationSettings = ...,
            output: Mapping[str, Any] | OutputSettings = ...,
            run: Mapping[str, int | None] | RunSettings = ...,
            seed: int = 0,
            title: str | None = None,
            author: str | None = None,
            overlays: Mapping[str, LayerInput] | None = None,
            caveat: str | None = None,
        ) -> None: ...

    def with_changes(self, **changes: Any) -> Study:
        """Another study, which differs from this one in some settings, and is validated anew.

        A dict changes only the keys that it names, at any depth, and ``None`` puts a key back to its default or
        removes a factor. A new layer keeps what is declared about its factor, such as its kind and effect, but not
        how the old layer was read, such as its field and units.

        Parameters
        ----------
        **changes
            Any arguments of `Study`.

        Returns
        -------
        Study
            The changed study. This one stays as it was.

        Raises
        ------
        InputError
            If the changed study is not valid.

        Examples
        --------
        >>> study = slipmap.Study(dem="dem.tif", model={"levels": 3})
        >>> other = study.with_changes(model={"method": "ocure"}, seed=1)
        >>> other.model.method, other.model.levels, study.model.method
        ('ocure', 3, 'ensemble')
        """
        if isinstance(model := changes.get("model"), Mapping) and model.get("preset"):
            check_preset_applies(model["preset"], self.model.given, "this study")
        settings = merge_settings(self, with_named_objects(changes))
        if changes.get("terrain") is not None and self.terrain == ():  # A saved study names its terrain as factors.
            kept = {name: one for name, one in self.factors.items() if one.origin or self.table}
            settings["factors"] = {
                name: one
                for name, one in settings.get("factors", {}).items()
                if name in (*kept, *changes["terrain"], *changes.get("factors", ()))
            }
        return Study.model_validate(settings, context={"file": self._file})

    @classmethod
    def assembled(cls, study: Study, **sections: Any) -> Self:
        """For the pipeline: a study with some keys replaced by values that have already been validated."""
        settings: dict[str, Any] = dict(study) | sections
        return cast(Self, cls.model_construct(**settings))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Pydantic's own would skip validation."""
        return self.model_validate(self.given | dict(update or {}), context={"file": self._file})

    @model_validator(mode="wrap")
    @classmethod
    def _in_plain_words(cls, data: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT_VERSION:
            raise InputError(
                f"The study has format {data['format']}, and this slipmap reads up to {FORMAT_VERSION}. "
                "Upgrade slipmap.",
                Code.NEWER_FORMAT,
            )
        try:
            study = handler(with_named_objects(data))
        except ValidationError as error:
            raise InputError.of_all(explain(error, cls)) from None
        study._check_inputs()
        study._file = (info.context or {}).get("file", study._file)
        return study

    def _check_inputs(self) -> None:
        if self.dem and self.is_seabed:
            raise InputError(
                "The study is of the seabed, but gives 'dem'. Give the seabed as 'bathymetry' alone.",
                Code.CONFLICTING_SETTINGS,
                "bathymetry",
            )
        if self.all_land and self.has_sea:
            raise InputError("'all_land' and 'has_sea' are opposites. Keep one.", Code.CONFLICTING_SETTINGS, "has_sea")
        inventories = self.inventory.sources if self.inventory else []
        for name, factor in self.factors.items():
            is_inventory = any(_is_same(inventory, layer) for inventory in inventories for layer in factor.layers)
            if is_inventory and factor.role != "reference":
                raise InputError(
                    f"'{name}' is made from the landslides themselves, so no test could be fair. Remove it.",
                    Code.TARGET_LEAK,
                    f"factors.{name}",
                )
        if self.table and not self.surface and (self.output.zones or self.output.factors):
            raise InputError(
                "Zones and factor rasters need a grid, and the input is a table. Leave them out.",
                Code.CONFLICTING_SETTINGS,
                "output",
            )
        if self.output.slope_units and (self.mapping_units or not self.surface):
            reason = (
                "a study has one kind of unit. Keep them or --mapping-units"
                if self.surface
                else "the study has no DEM. Give one"
            )
            raise InputError(
                f"Slope units are asked for, but {reason}.", Code.CONFLICTING_SETTINGS, "output.slope_units"
            )
        if self.stability and not self.surface:
            raise InputError("[stability] needs the slope. Give 'dem' or 'bathymetry'.", Code.MISSING_SETTING, "dem")
        if self.stability and (fault := self.stability.fault(self.is_seabed, self.waves is not None)):
            raise InputError(f"In [stability], {fault}.", Code.MISSING_SETTING, "stability")
        if self.waves and not self.bathymetry:
            raise InputError("[waves] needs the water's depth. Give 'bathymetry'.", Code.MISSING_SETTING, "bathymetry")
        if len({name for name, one in self.factors.items() if one.role == "reference"} | {self.reference} - {None}) > 1:
            raise InputError("The study has more than one reference. Keep one.", Code.CONFLICTING_SETTINGS, "reference")
        if not (self.surface or self.table or self.factors):
            raise InputError(
                "The study has nothing to map. Give 'dem', 'table', or rasters under [factors].",
                Code.MISSING_SETTING,
                "dem",
            )
        if self.table is None and self.inventory and self.inventory.path is None:
            raise InputError(
                "A label or stable samples go with a file of landslides, which is not given. Add --inventory.",
                Code.MISSING_SETTING,
                "inventory.path",
            )

    @property
    def surface(self) -> Layer | None:
        return self.dem or self.bathymetry

    @property
    def is_seabed(self) -> bool:
        return self.seabed or self.bathymetry is not None or self.model.preset == "submarine"

    @property
    def reference_name(self) -> str | None:
        return self.reference or next((name for name, one in self.factors.items() if one.role == "reference"), None)

    @property
    def layers_by_key(self) -> dict[str, Layer]:
        """Every layer that the study reads, by the key under which it stands."""
        layers = {key: one for key, one in self if isinstance(one, Layer)}
        for name, section in (("waves", self.waves), ("stability", self.stability), ("inventory", self.inventory)):
            found = section.layers_by_key if section else {}
            layers |= {f"{name}.{key}".removesuffix(".path"): one for key, one in found.items()}
        for name, factor in self.factors.items():
            keys = (
                [f"factors.{name}"]
                if len(factor.layers) == 1
                else [f"factors.{name}.{key}" for key in factor.layer_keys]
            )
            layers |= zip(keys, factor.layers)
        return layers | {f"overlays.{name}": one for name, one in (self.overlays or {}).items()}

    @property
    def layers_by_path(self) -> dict[Keys, Layer]:
        """Every layer as it was given, by the keys that lead to it in `with_changes`."""
        sections: dict[Keys, Any] = {(): self, ("overlays",): (self.overlays or {}).items()}
        sections |= {(key,): getattr(self, key) for key in ("inventory", "waves", "stability")}
        sections |= {("factors", name): factor for name, factor in self.factors.items()}
        sections["inventory", "additional_paths"] = enumerate(
            (self.inventory and self.inventory.additional_paths) or ()
        )
        return {
            (*keys, str(key)): value
            for keys, section in sections.items()
            for key, value in section or ()
            if isinstance(value, Layer)
        }

    @property
    def layers(self) -> list[Layer]:
        return list(self.layers_by_key.values())

    @property
    def objects(self) -> list[InMemory]:
        """What was given in memory, and so cannot be saved in a study file."""
        found = (*(layer.memory for layer in self.layers), self.model.method)
        return [one for one in found if isinstance(one, InMemory)]

    @property
    def file(self) -> StudyFile:
        return self._file


class ResolvedStudy(Study):
    """A study as the pipeline runs it: `factors` names every factor, and `model` holds the preset's settings."""

    @classmethod
    def of(cls, study: Study, factors: dict[str, Factor]) -> Self:
        named = {"factors": factors, "terrain": (), "columns": () if study.table else None, "without": ()}
        return cls.assembled(study, **named, model=study.model.with_preset())
