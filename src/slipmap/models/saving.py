"""model.npz: a model's arrays, and a JSON description of how they fit together. Nothing is pickled."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from slipmap.cluster.partition import Partition
from slipmap.core.codes import Code
from slipmap.core.columns import Column
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError
from slipmap.models.caution import TrainingRange
from slipmap.models.classes import Classes
from slipmap.models.clustering.scorer import ClusterScorer
from slipmap.models.curves.bins import Binning
from slipmap.models.encoding import Encoding, Scale
from slipmap.models.ensemble.members import Members
from slipmap.models.ensemble.scorer import EnsembleScorer
from slipmap.models.levels import Levels
from slipmap.models.model import Model
from slipmap.models.prior import Expectation
from slipmap.models.reach import Reach
from slipmap.models.slope_scale import SlopeScale

FORMAT_VERSION = 4
_ADDED: dict[tuple[type, str], int] = {
    **{(Column, name): 2 for name in ("codes", "given_units")},
    (Column, "effect_range"): 3,
    **{(SlopeScale, name): 4 for name in ("is_seabed", "liquefaction", "floor")},
    **{(Model, name): 3 for name in ("reach", "routing")},
    **{
        (Levels, name): 3
        for name in ("rule", "is_by_area", "shares", "scale", "relative_to", "given_names", "given_colours")
    },
}
"""The version that added a field. It is stored only where it is set, so a model may have an earlier version."""

# The file format: each part's stored name, and the fields of its class. A change to what is stored needs a new version
# and a migration, so a class or a field that is renamed in the code keeps its stored name here.
_PARTS: dict[str, type] = {
    "Model": Model,
    "Column": Column,
    "Levels": Levels,
    "SlopeScale": SlopeScale,
    "Expectation": Expectation,
    "Reach": Reach,
    "Classes": Classes,
    "Experience": TrainingRange,
    "ClusterScoring": ClusterScorer,
    "Encoding": Encoding,
    "Scale": Scale,
    "Partition": Partition,
    "EnsembleScoring": EnsembleScorer,
    "Axis": Binning,
    "Members": Members,
}
_STORED_PARTS = {part: name for name, part in _PARTS.items()}
_FIELDS = {"scoring": "scorer", "experience": "training_ranges", "axes": "binnings"}
_STORED_FIELDS = {field: name for name, field in _FIELDS.items()}


def can_be_saved(model: Model) -> bool:
    """A classifier of scikit-learn's could be stored only as a pickle, and opening one of those runs code."""
    return type(model.scorer) in _STORED_PARTS


def save_model(model: Model, path: Path) -> None:
    arrays: dict[str, Any] = {}
    versions = {1}
    description = json.dumps(_describe(model, arrays, versions))
    np.savez_compressed(path, format_version=max(versions), description=description, **arrays)


def load_model(path: Path) -> Model:
    try:
        with np.load(path, allow_pickle=False) as file:
            if (version := int(file["format_version"])) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format {version}, and this slipmap reads up to {FORMAT_VERSION}. Upgrade slipmap.",
                    Code.NEWER_FORMAT,
                )
            return _rebuild(json.loads(str(file["description"])), file)
    except FileNotFoundError:
        raise InputError(
            f"There is no model at {path}. Give a folder that `slipmap map` wrote with the ensemble or a clustering.",
            Code.MISSING_FILE,
        ) from None
    except InputError, MemoryError:
        raise
    except Exception:  # Damage shows as an error of zip, zlib, JSON or NumPy's parser, whichever it reaches first.
        raise InputError(
            f"{path} is damaged, or is not a slipmap model. Run `slipmap map` again.", Code.UNREADABLE_INPUT
        ) from None


def _describe(part: Any, arrays: dict[str, Array], versions: set[int]) -> Any:
    """It adds to `arrays` and to `versions` those that the description needs."""
    if is_dataclass(part):
        content = {}
        for field in fields(part):
            value, version = getattr(part, field.name), _ADDED.get((type(part), field.name), 1)
            if version == 1 or value != field.default:
                content[_STORED_FIELDS.get(field.name, field.name)] = _describe(value, arrays, versions)
                versions.add(version)
        return {"type": _STORED_PARTS[type(part)], "fields": content}
    if isinstance(part, np.ndarray):
        arrays[name := f"array_{len(arrays)}"] = part
        return {"type": "array", "name": name}
    if isinstance(part, dict):
        return {"type": "mapping", "items": part}
    return [_describe(item, arrays, versions) for item in part] if isinstance(part, tuple) else part


def _rebuild(description: Any, arrays: Any) -> Any:
    match description:
        case {"type": "array", "name": name}:
            return arrays[name]
        case {"type": "mapping", "items": items}:
            return items
        case {"type": part, "fields": content}:
            return _PARTS[part](**{_FIELDS.get(name, name): _rebuild(value, arrays) for name, value in content.items()})
        case list():
            return tuple(_rebuild(item, arrays) for item in description)
    return description
