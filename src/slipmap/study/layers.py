"""How a study refers to a file or an object, and the small types that its sections share."""

import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from slipmap.study.in_memory import InMemory
from slipmap.study.paths import absolute, host_of, is_network_allowed, matching, portable, split_reference


def lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def is_survey_keyword(value: Any) -> bool:
    """Return whether the surveyed ground is given by a keyword, in place of a file."""
    return isinstance(value, str) and lowered(value) in ("all", "infer")


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


_NEVER_CHANGES = "A study never changes. Make another with study.with_changes(...)."

type LayerInput = Any
"""A path, a dict of keys or an object. The objects' libraries are optional, so their types cannot be named here."""

AnyCase = BeforeValidator(lowered)
Name = Annotated[str, BeforeValidator(_as_text)]
CrsName = Annotated[str, BeforeValidator(lambda crs: crs.to_string() if hasattr(crs, "to_wkt") else _as_text(crs))]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Interpolation = Annotated[Literal["idw", "linear", "kriging", "nearest"] | None, AnyCase]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class _ReadOnlyDict(dict[Any, Any]):
    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError(_NEVER_CHANGES)

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> Any:
        return type(self), (dict(self),)


class Section(BaseModel):
    """A part of a study. Neither it nor anything in it can be changed."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True)

    def model_post_init(self, _: Any, /) -> None:
        vars(self).update({key: _ReadOnlyDict(value) for key, value in vars(self).items() if type(value) is dict})

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        Section.model_post_init(copy, None)
        return copy

    def __repr_args__(self) -> Any:
        return [(key, value) for key, value in self.given.items() if value != ()]

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(_NEVER_CHANGES)
        super().__setattr__(name, value)

    @property
    def given(self) -> dict[str, Any]:
        """The keys that were given, with their values."""
        return {key: value for key, value in self if key in self.model_fields_set and value is not None}


def is_layer(value: Any) -> bool:
    """Whether a value is a file or an object by itself, and not a table of keys."""
    return isinstance(value, str | Path | list | tuple | Layer) or InMemory.of(value) is not None


class ReadOptions(Section):
    """How to read a file, where it does not say so itself."""

    field: Name | None = None
    """A field, column, band or variable."""
    layer: Name | None = None
    """A layer of a GeoPackage or geodatabase, or a sheet of a workbook."""
    crs: CrsName | None = None
    x: Name | None = None
    y: Name | None = None
    nodata: Annotated[float | Literal["none"] | None, AnyCase] = None
    """A further value that means no data; or "none", if only the file's own tag is to count."""
    repair: bool | None = None
    """Whether to make the corrections that slipmap asks about. False also turns off those that it makes unasked."""
    units: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None


class Layer(ReadOptions):
    """A file or an object in memory: "FILE", "FILE#NAME", the object, or a table with `path` and `ReadOptions`."""

    path: Path
    tiles: tuple[Path, ...] = Field((), exclude=True)
    """All the files, where a list or a pattern gives several tiles of one raster. `path` is then the first."""
    memory: InMemory | None = Field(None, exclude=True)
    """The object that was given in place of a file. `path` is then only its name."""

    is_unasked: bool = Field(False, exclude=True)
    """Whether a study file put it on another machine than its own. Such a path is never touched."""

    @model_validator(mode="before")
    @classmethod
    def _from_reference(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, Layer):
            return data.given
        if not isinstance(data, dict):
            data = {"path": data}
        if (memory := InMemory.of(given := data.get("path"))) and memory.kind != "classifier":
            return data | {"path": Path(str(memory)), "memory": memory}
        references: Any = given if isinstance(given, list | tuple) else [given]
        if given is None:
            return data
        if not references or not all(isinstance(one, str | os.PathLike) for one in references):
            raise ValueError(
                f"a layer cannot be {reprlib.repr(given) if isinstance(given, int | float | list) else 'this object'}. "
                "Give a file's path, the paths of its tiles, a DataArray, an open rasterio dataset, a tuple (array, "
                "transform, crs), a GeoDataFrame or a DataFrame"
            )
        folder = (info.context or {}).get("folder")
        paths = [absolute(one, folder) for one in references]
        hosts = {host_of(path) for path, one in zip(paths, references) if folder and isinstance(one, str)}
        if (data.get("is_unasked") or hosts - {None, host_of(folder or "")}) and not is_network_allowed():
            return data | {"path": paths[0], "tiles": paths if len(paths) > 1 else (), "is_unasked": True}
        found = list(map(split_reference, paths))
        paths = [match for path, _ in found for match in matching(path)]
        return {"field": found[0][1], **data, "path": paths[0], "tiles": paths if len(paths) > 1 else ()}

    @model_serializer(mode="wrap")
    def _to_reference(self, handler: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        context = info.context or {}
        paths = [path.name if context.get("by_name") else portable(path, context.get("folder")) for path in self.paths]
        path = str(self.memory) if self.memory else paths if self.tiles else paths[0]
        options = {key: value for key, value in handler(self).items() if key != "path" and value is not None}
        return {"path": path, **options} if options else path

    @property
    def given(self) -> dict[str, Any]:
        options = {key: value for key, value in super().given.items() if key not in ("tiles", "memory")}
        return options | {"path": self.memory or self.tiles or self.path}

    @property
    def paths(self) -> tuple[Path, ...]:
        return () if self.memory else self.tiles or (self.path,)

    @property
    def source(self) -> Path | InMemory:
        """Equal for two layers of one file or one object."""
        return self.memory or self.path

    @property
    def name(self) -> str:
        """How messages refer to it."""
        if self.memory:
            return str(self.memory)
        file = f"{self.path.parent.name}/{self.path.name}" if self.path.suffix.lower() == ".adf" else self.path.name
        return f"{file} (and {len(self.tiles) - 1} more tiles)" if self.tiles else file

    def read_as(self, section: ReadOptions) -> Layer:
        """This layer, with the reading options that stand beside it in `section`."""
        beside = {key: getattr(section, key) for key in ReadOptions.model_fields if getattr(self, key) is None}
        return self.model_copy(update=beside)


class Bathymetry(Layer):
    """The seabed, as a raster or as soundings."""

    positive: Annotated[Literal["up", "down"] | None, AnyCase] = None
    """Which way its values grow. It is needed only where they have both signs."""
    water_level: Finite | None = None
    """The height of the water's surface, for a lake bed that is given as heights."""
    interpolation: Interpolation = None
