"""Objects that stand in a study where a file or a method's name would. Their libraries are not imported here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

type ObjectKind = Literal["raster", "vector", "table", "classifier"]

_KINDS: dict[str, ObjectKind] = {
    "xarray.DataArray": "raster",
    "xarray.Dataset": "raster",
    "geopandas.GeoDataFrame": "vector",
    "geopandas.GeoSeries": "vector",
    "pandas.DataFrame": "table",
}
_SAVED = re.compile(r"<(.*): (\w+)>", re.DOTALL)


@dataclass(frozen=True, eq=False)
class InMemory:
    """An object, which is referred to and never copied or changed. A saved study holds only its `str`."""

    key: str
    """Where it stands in the study, such as "factors.rain"."""
    type_name: str
    content: Any = field(default=None, repr=False)
    """None where the study was read back from a file."""

    @classmethod
    def of(cls, value: Any, key: str = "layer") -> InMemory | None:
        """The object that a setting's value is, or that a saved study names; None for any other value."""
        if isinstance(value, InMemory):
            return value
        if isinstance(value, str):
            return cls(found[1], found[2]) if (found := _SAVED.fullmatch(value)) else None
        return cls(key, "array" if isinstance(value, tuple) else type(value).__name__, value) if _kind(value) else None

    @property
    def kind(self) -> ObjectKind | None:
        return _kind(self.content)

    @property
    def _identity(self) -> object:
        if self.content is None:
            return str(self)
        return (id(self.content[0]), *map(str, self.content[1:])) if self.type_name == "array" else id(self.content)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InMemory) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __deepcopy__(self, _: Any) -> InMemory:
        return self

    def __str__(self) -> str:
        return f"<{self.key}: {self.type_name}>"


def with_named_objects(settings: Any, keys: tuple[str, ...] = ()) -> Any:
    """Settings in which each object is an InMemory that knows its key, so that messages can name it."""
    if isinstance(settings, Mapping) and not _kind(settings):
        return {key: with_named_objects(value, (*keys, str(key))) for key, value in settings.items()}
    if isinstance(settings, list) and keys[:1] == ("inventory",):
        return [with_named_objects(value, (*keys, str(index + 1))) for index, value in enumerate(settings)]
    key = ".".join(keys).removesuffix(".path")
    return InMemory.of(settings, key) if _kind(settings) else settings


def _kind(value: Any) -> ObjectKind | None:
    if isinstance(value, tuple):
        return "raster" if value and "numpy.ndarray" in _class_names(value[0]) else None
    if kind := next((_KINDS[name] for name in _class_names(value) if name in _KINDS), None):
        return kind
    if all(hasattr(type(value), name) for name in ("read", "read_masks", "transform")):  # An open rasterio dataset.
        return "raster"
    return "classifier" if hasattr(value, "fit") else None


def _class_names(value: Any) -> list[str]:
    return [f"{one.__module__.partition('.')[0]}.{one.__name__}" for one in type(value).__mro__]
