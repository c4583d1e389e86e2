"""What is to be assessed: a layer, or some typed places."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from pyproj import CRS

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, find_name, listing, picking
from slipmap.core.grid import Grid
from slipmap.core.spelling import label_key
from slipmap.io.crs import report_unknown_shift
from slipmap.io.formats import format_of, report_rest_of_archive, require_layer
from slipmap.io.pasted import chainage_in_metres, in_both_forms, place_on
from slipmap.io.table.table import factorise
from slipmap.io.vector.features import read_in_own_crs
from slipmap.io.vector.geometry import MULTIPLE, enclosed, only, single_parts, valid
from slipmap.study.layers import Layer


@dataclass(frozen=True, eq=False)
class Places:
    name: str
    geometries: Array
    crs: CRS | None
    fields: dict[str, Array]
    label: str | None = None
    """The field that names them on the page."""
    is_label_given: bool = False

    @classmethod
    def of_layer(cls, layer: Layer, grid: Grid) -> Places:
        require_layer(layer)
        if (form := format_of(layer)) == "raster":
            message = f"{layer.name} is a raster. Give lines, points or polygons, or a table of places."
            raise InputError(message, Code.WRONG_GEOMETRY, "features")
        features, crs = read_in_own_crs(layer, grid)
        report_rest_of_archive(layer, form)
        report_unknown_shift(layer.name, features.crs, grid)
        fields, picked = features.table.as_fields(), features.field if layer.field else None
        return cls(layer.name, features.geometries, crs, fields, picked or _label(fields), bool(picked))

    @classmethod
    def typed(cls, texts: Sequence[str], grid: Grid) -> Places:
        places = np.array([place_on(grid, text) for text in texts])
        points = only(shapely.points(np.nan_to_num(places)), np.isfinite(places).all(axis=1))
        fields = {"place": texts, "read_as": [in_both_forms(grid, x, y) for x, y in places]}
        return cls(
            "the list of places", points, grid.crs, {key: np.array(one, object) for key, one in fields.items()}, "place"
        )

    def as_lines(self, start: float | str | None) -> Places:
        """Through its points in their order: one line, or one for each value of a field that was picked.

        They keep the fields that are the same all along each, and the first value of one that gives the `start`.
        """
        if len(wrong := np.flatnonzero(shapely.get_type_id(self.geometries) != 0)):
            fault = (
                f"feature {wrong[0] + 1} of {self.name} is no point with a position. Correct it, or leave the flag out"
            )
            raise InputError(f"--as-line joins points, and {fault}.", Code.WRONG_GEOMETRY, "as_line")
        names = self.fields[self.label] if self.label and self.is_label_given else np.zeros(len(self.geometries))
        routes = factorise(np.array(list(map(str, names.tolist())), object))[1]
        order, sizes = np.argsort(routes, kind="stable"), np.bincount(routes)
        if sizes.min() < 2:
            owner = f"each value of '{self.label}'" if self.is_label_given else self.name
            raise InputError(f"--as-line needs two or more points for {owner}.", Code.WRONG_GEOMETRY, "as_line")
        lines = shapely.linestrings(shapely.get_coordinates(self.geometries[order]), indices=routes[order])
        firsts = order[np.cumsum(sizes) - sizes]
        kept = {
            name: one[firsts]
            for name, one in self.fields.items()
            if str(one.tolist()) == str(one[firsts][routes].tolist()) or label_key(name) == label_key(str(start))
        }
        if varying := [name for name, one in self.fields.items() if name not in kept and one.dtype == object]:
            report(
                Code.ASSUMED_PART,
                f"{self.name} was joined into {len(lines):,} line{'s' * (len(lines) > 1)}, along which "
                f"{listing(varying)} change. If a field tells its routes apart, give {picking(self.name, 'FIELD')}.",
                "as_line",
            )
        return Places(self.name, lines, self.crs, kept, self.label if self.label in kept else _label(kept))

    def names(self) -> Array:
        """What the page calls each. One whose name is blank, or is another's too, gets its number."""
        given = self.fields[self.label].tolist() if self.label else [None] * len(self.geometries)
        names = ["" if one is None or one != one else str(one).removesuffix(".0") for one in given]
        counts = Counter(names)
        numbered = [
            name if name and counts[name] == 1 else f"{name or 'Feature'} #{at}" for at, name in enumerate(names, 1)
        ]
        return np.array(numbered, object)

    def by_dimension(self) -> list[tuple[Array, Array]]:
        """The points, the lines and the polygons: which features have any, and those. One may have all three."""
        shapes = valid(self.geometries)
        is_mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
        parts, owners = single_parts(only(shapes, is_mixed))
        found = []
        for dimension, gather in enumerate(MULTIPLE):
            own = only(shapes, ~is_mixed & (shapely.get_dimensions(shapes) == dimension))
            if (is_own := shapely.get_dimensions(parts) == dimension).any():
                gather(parts[is_own], indices=owners[is_own], out=own)
                own[is_mixed] = valid(own[is_mixed])
            if dimension == 2 and (is_closed := ~shapely.is_missing(outlined := enclosed(shapes))).any():
                own[is_closed] = outlined[is_closed]
                message = (
                    f"{self.name}: {is_closed.sum():,} lines are closed, so the ground within each is assessed too."
                )
                report(Code.ASSUMED_PART, message)
            features = np.flatnonzero(~shapely.is_missing(own) & ~shapely.is_empty(own))
            found.append((features, own[features]))
        return found

    def starts(self, start: float | str, features: Array) -> Array:
        """The chainage at which each of some lines starts, in metres. `start` is one for all, or a field."""
        try:
            texts, is_in_km = [str(start)] * len(features), False
            chainage_in_metres(str(start).strip())
        except ValueError:
            complaint = "--start is a chainage, such as 12500, 12+500 or KP 12.5, or a field. There is no field"
            name = find_name(str(start), self.fields, complaint)
            texts = list(map(str, self.fields[name][features].tolist()))
            is_in_km = bool(re.search(r"(?<![a-z])(kp|km|pk)|(kp|km|pk)(?![a-z])", name.lower()))
            is_in_km &= not re.search(r"(?<![a-z])(m|met(re|er)s?)(?![a-z])", name.lower())
            report(Code.ASSUMED_UNITS, f"Plain numbers in '{name}' were read as {'km' if is_in_km else 'm'}.", "start")
        found = []
        for feature, text in zip(features, texts):
            try:
                found.append(chainage_in_metres(text.strip(), is_in_km))
            except ValueError:
                message = f"{self.name}, feature {feature + 1}: '{text}' is no chainage. Give it as 12500 or 12+500."
                raise InputError(message, Code.INVALID_VALUE, "start") from None
        return np.array(found)


def _label(fields: dict[str, Array]) -> str | None:
    """The field that reads most like names, by a sample: words that tell the features apart, and not codes."""

    def likeness(name: str) -> tuple[bool, bool, int]:
        words = [text for text in samples[name] if not re.search(r"\d", text)]
        return "name" in name.casefold(), len(words) > max(len(samples[name]) / 2, 1), len(samples[name])

    samples = {
        name: {text for text in one[:500] if re.fullmatch(r"(?=.*[^\W\d])[^:]{1,60}", text)}
        for name, one in fields.items()
        if one.dtype == object
    }
    return max((name for name in samples if samples[name]), key=likeness, default=None)
