"""Landslides and stable samples as cells of the grid, from points, lines, polygons, a raster or a table."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import shapely

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, Problems, listing
from slipmap.core.grid import Grid
from slipmap.core.spelling import label_key
from slipmap.io.formats import format_of
from slipmap.io.inventory.cells import Footprints
from slipmap.io.inventory.doubts import TwoKinds, report_coarse_locations, two_kinds
from slipmap.io.inventory.facts import landslide_facts
from slipmap.io.inventory.merging import merge_inventories, polygonize_footprints
from slipmap.io.inventory.rasterizing import read_raster_footprints
from slipmap.io.inventory.selection import matching_rows, split_in_time
from slipmap.io.layer_reader import LayerReader
from slipmap.io.table.labels import read_labels
from slipmap.io.table.numerals import is_number, parse_number
from slipmap.io.vector.features import Features
from slipmap.study.layers import Layer
from slipmap.study.sections import Inventory

_NO_LABEL = "none"


class WholeInventory(NamedTuple):
    """As `Evidence`, with every cell of each landslide."""

    known: Footprints
    stable: Footprints | None
    test: Footprints | None
    facts: dict[str, Array]
    doubts: list[TwoKinds]


def read_whole_inventory(inventory: Inventory, reader: LayerReader) -> WholeInventory:
    first, *others = inventory.sources
    if format_of(first) == "raster" and not others:
        footprints = read_raster_footprints(first, reader, _wanted_values(inventory, first))
        known, stable, later, facts, doubts = WholeInventory(footprints, None, None, {}, [])
    else:
        known, stable, later, facts, doubts = _read_and_merge(inventory, reader)
    stable = _further_footprints(inventory.stable, inventory, 0, reader) if inventory.stable else stable
    later = _further_footprints(inventory.test, inventory, 1, reader) if inventory.test else later
    if inventory.learn_by == "area" and not known.has_outlines:
        raise InputError(
            f"{known.name} has no polygons, so its landslides have no area to learn by. Give their outlines, or leave "
            "out --learn-by.",
            Code.WRONG_GEOMETRY,
            "inventory.learn_by",
        )
    return WholeInventory(known, stable, later.apart_from(known) if later else None, facts, doubts)


def _read_and_merge(inventory: Inventory, reader: LayerReader) -> WholeInventory:
    problems, selections = Problems(), []
    inventories: list[Features] = []
    for layer in inventory.sources:
        with problems.noting():
            inventories.append(_read_features(layer, inventory, reader))
    problems.raise_any()
    vectors = [features for features, layer in zip(inventories, inventory.sources) if format_of(layer) != "raster"]
    for features in inventories:
        is_known = np.ones(len(features.table), bool)
        with problems.noting():
            selections.append(
                _select_rows(features, inventory, reader, vectors)
                if any(features is vector for vector in vectors)
                else _Selection(is_known, ~is_known, ~is_known, [])
            )
    problems.raise_any()
    known_masks, later_masks, stable_masks, doubts = map(list, zip(*selections))
    if inventory.label and not any(_get_label(inventory, features) for features in inventories):
        inventories[0].table.find(inventory.label.partition("=")[0])  # Raises, since no file has the column.
    if inventory.where and not any(mask.any() for mask in (*known_masks, *later_masks)):
        message = f"No landslide of {listing(each.name for each in inventories)} meets all of --where. Change it."
        raise InputError(message, Code.UNUSABLE_INVENTORY, "inventory.where")
    grid = reader.grid
    known, known_masks = merge_inventories(inventories, known_masks, grid, inventory.join_points)
    later, later_masks = merge_inventories(inventories, later_masks, grid, inventory.join_points)
    if known is None or (inventory.test_from and later is None):
        known_count, later_count = (footprints.counts["read"] if footprints else 0 for footprints in (known, later))
        raise InputError(
            f"{listing(features.name for features in inventories)} has {known_count:,} landslides before "
            f"{inventory.test_from} and {later_count:,} from then on, by '{inventory.date}'. Choose a date with some "
            "on each side.",
            Code.UNUSABLE_INVENTORY,
            "inventory.test_from",
        )
    stable = None if inventory.stable else merge_inventories(inventories, stable_masks, grid)[0]
    parts = [
        landslide_facts(features, is_known | is_later, inventory.date, grid)
        for features, is_known, is_later in zip(inventories, known_masks, later_masks)
        if np.any(is_known | is_later)
    ]
    facts = {key: np.concatenate([other[key] for other in parts if key in other]) for part in parts for key in part}
    return WholeInventory(known, stable, later, facts, list(chain(*doubts)))


class _Selection(NamedTuple):
    """Masks of one inventory's landslides to learn from, its later ones and its stable samples."""

    is_known: Array
    is_later: Array
    is_stable: Array
    doubts: list[TwoKinds]


def _read_features(layer: Layer, inventory: Inventory, reader: LayerReader) -> Features:
    if format_of(layer) != "raster":
        return reader.features(layer)
    # Among several files, the conditions on fields are for those that have fields.
    where = {name: value for name, value in (inventory.where or {}).items() if name.casefold() == "value"}
    values = _wanted_values(inventory.model_copy(update={"where": where}), layer)
    return polygonize_footprints(read_raster_footprints(layer, reader, values), layer, reader.grid)


def _select_rows(features: Features, inventory: Inventory, reader: LayerReader, vectors: list[Features]) -> _Selection:
    """Select the rows of `features`, which is one of the inventory's `vectors`."""
    label = _get_label(inventory, features) or (features.field if features.table.layer.field else None)
    labels = _labels(features, label, 1)
    other_tables = [other.table for other in vectors if other is not features]
    is_known = matching_rows(features.table, inventory.where or {}, labels == 1, other_tables)
    if not is_known.any():
        return _Selection(is_known, is_known, labels == 0, [])
    doubts = [] if label else two_kinds(features, is_known, reader.grid, _fields_used(features, inventory))
    _refuse_if_a_factor(features, labels == 1, reader)
    _check_on_map(features, is_known, reader.grid)
    report_coarse_locations(features, is_known, reader.grid)
    is_later = np.zeros_like(is_known)
    if inventory.date and inventory.test_from:
        is_known, is_later = split_in_time(features.table, is_known, inventory.date, inventory.test_from)
    return _Selection(is_known, is_later, labels == 0, doubts)


def _get_label(inventory: Inventory, features: Features) -> str | None:
    """Return the inventory's label. Among several files, it applies to those that have its column."""
    return inventory.label if _has_label(inventory, features) or not inventory.additional_paths else None


def _has_label(inventory: Inventory, features: Features) -> bool:
    return label_key((inventory.label or "").partition("=")[0]) in {_NO_LABEL, *map(label_key, features.table.columns)}


def _check_on_map(features: Features, is_selected: Array, grid: Grid) -> None:
    """One of several inventories may have the wrong CRS, and its landslides must not merely count as lost."""
    geometries = features.geometries[is_selected]
    if shapely.is_missing(geometries).all():
        raise InputError(
            f"No chosen row of {features.name} has a position. Check the selection and the coordinates.",
            Code.UNUSABLE_INVENTORY,
        )
    if not shapely.intersects(shapely.envelope(geometries), shapely.box(*grid.bounds)).any():
        raise features.missing_the_map(grid)


def _wanted_values(inventory: Inventory, layer: Layer) -> list[float]:
    """A raster's only field is its value."""
    where = {name.casefold(): wanted for name, wanted in (inventory.where or {}).items()}
    wanted = where.pop("value", ())
    values = [wanted] if isinstance(wanted, str) else wanted
    if where or inventory.date or not all(map(is_number, values)):
        raise InputError(
            f"{layer.name} is a raster, with no dates and no fields but its value. Select as in --where value=1.",
            Code.CONFLICTING_SETTINGS,
            "inventory.where",
        )
    return [parse_number(one, ".") for one in values]


def _fields_used(features: Features, inventory: Inventory) -> list[str]:
    keys = {label_key(name) for name in (*(inventory.where or ()), inventory.date or "")}
    return [name for name in features.table.columns if label_key(name) in keys]


def _further_footprints(layer: Layer, inventory: Inventory, wanted: int, reader: LayerReader) -> Footprints:
    """Stable samples (0) or test landslides (1). The inventory's label and filter apply where the file has them."""
    if format_of(layer) == "raster":
        return read_raster_footprints(layer, reader, [])
    features = reader.features(layer)
    fields = set(map(str.casefold, features.table.columns))
    shared = inventory.label if _has_label(inventory, features) else None
    label = features.field if layer.field else shared
    chosen = _labels(features, label, wanted) == wanted
    if wanted:
        conditions = {name: one for name, one in (inventory.where or {}).items() if name.casefold() in fields}
        chosen = matching_rows(features.table, conditions, chosen)
        _refuse_if_a_factor(features, chosen, reader)
    if label is None:
        two_kinds(features, chosen, reader.grid, _fields_used(features, inventory))
    _check_on_map(features, chosen, reader.grid)
    footprints = merge_inventories([features], [chosen], reader.grid, inventory.join_points if wanted else False)[0]
    assert footprints is not None
    return footprints


def _refuse_if_a_factor(features: Features, is_landslide: Array, reader: LayerReader) -> None:
    """The factors were read first, so a layer of these very shapes is one of theirs, under whatever name."""
    if is_landslide.all() and (name := reader.factor_shapes.get(features.fingerprint)):
        raise InputError(
            f"'{name}' is made from the landslides themselves, so no test could be fair. Remove it.",
            Code.TARGET_LEAK,
            "without",
        )


def _labels(features: Features, label: str | None, wanted: int) -> Array:
    """1 for a landslide and 0 for another place. Without a label, every row is of the `wanted` kind."""
    table = features.table
    if label is None or (label.casefold() == _NO_LABEL and label not in table.columns):
        return np.full(len(table), wanted)
    labels = read_labels(table, label)
    if not np.any(labels == wanted):
        raise InputError(
            f"{features.name} has no row with {wanted} in '{label}'. Mark landslides 1, and others 0.",
            Code.UNUSABLE_INVENTORY,
            "inventory.label",
        )
    if blank := int(np.isnan(labels).sum()):
        report(Code.ROWS_LEFT_OUT, f"{features.name}: {blank:,} rows with nothing in '{label}' were left out.")
    return labels
