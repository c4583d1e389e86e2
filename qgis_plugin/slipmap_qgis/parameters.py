"""Turns the entries of description.json into Processing's parameters, and their values back into settings."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis import core

from .inputs import Inputs, is_partial

Entry = dict[str, Any]
_ANY_VECTOR = [core.QgsProcessing.TypeVector]


def definition(entry: Entry) -> core.QgsProcessingParameterDefinition:
    names, kind, default = (entry["name"], entry["label"]), entry["kind"], entry.get("default")
    optional = {"optional": not entry.get("is_required")}
    if kind == "vector":
        found = core.QgsProcessingParameterFeatureSource(*names, _ANY_VECTOR, **optional)
    elif kind == "field":
        found = core.QgsProcessingParameterField(*names, parentLayerParameterName=entry["of"], **optional)
    elif kind == "layers":
        found = core.QgsProcessingParameterMultipleLayers(*names, core.QgsProcessing.TypeMapLayer, **optional)
    elif kind == "choice":
        strings = {"defaultValue": default, "usesStaticStrings": True}
        found = core.QgsProcessingParameterEnum(*names, entry["choices"], **optional, **strings)
    elif kind == "flag":
        found = core.QgsProcessingParameterBoolean(*names, bool(default))
    elif kind in ("integer", "number"):
        number = core.QgsProcessingParameterNumber
        found = number(*names, number.Integer if kind == "integer" else number.Double, default, **optional)
        found.setMinimum(entry.get("least", -(2**31) + 2))
        found.setMaximum(min(entry.get("most", 2**31 - 2), 2**31 - 2))
    elif kind in ("study", "result"):
        file = core.QgsProcessingParameterFile
        where = {"extension": "toml"} if kind == "study" else {"behavior": file.Folder}
        found = file(*names, **where, **optional)
    else:
        plain = {"raster": core.QgsProcessingParameterRasterLayer, "layer": core.QgsProcessingParameterMapLayer}
        found = plain.get(kind, core.QgsProcessingParameterString)(*names, **optional)
    found.setHelp(entry.get("help", ""))
    if entry.get("is_advanced"):
        found.setFlags(found.flags() | core.QgsProcessingParameterDefinition.FlagAdvanced)
    return found


class Values:
    """What the user chose. Layers are read here, on QGIS's own thread."""

    def __init__(self, algorithm: core.QgsProcessingAlgorithm, given: dict[str, Any], context: Any, inputs: Inputs):
        self._algorithm, self._given, self._context, self._inputs = algorithm, given, context, inputs

    def of(self, entry: Entry) -> Any:
        """None if it was left as it was, so that a study file's own value holds."""
        name, kind, algorithm = entry["name"], entry["kind"], self._algorithm
        if (given := self._given.get(name)) is None or given in ("", [], core.NULL):
            return None
        asked = self._given, name, self._context
        if kind == "layers":
            layers = algorithm.parameterAsLayerList(*asked)
            return [(layer.name(), self._layer(layer) | _styled_field(layer, entry)) for layer in layers]
        if kind == "vector":
            source = algorithm.parameterAsSource(*asked) if is_partial(given) else None
            whole = (
                {name: given.source} if isinstance(given, core.QgsProcessingFeatureSourceDefinition) else self._given
            )
            return self._inputs.vector(algorithm.parameterAsVectorLayer(whole, name, self._context), source)
        if kind in ("raster", "layer"):
            return self._layer(algorithm.parameterAsLayer(*asked))
        if kind in ("study", "result"):
            return str(Path(algorithm.parameterAsFile(*asked)).absolute())
        readers = {
            "flag": algorithm.parameterAsBoolean,
            "integer": algorithm.parameterAsInt,
            "number": algorithm.parameterAsDouble,
        }
        value = readers.get(kind, algorithm.parameterAsString)(*asked)
        return None if value == entry.get("default") else _typed(value, kind)

    def _layer(self, layer: core.QgsMapLayer) -> dict[str, Any]:
        if isinstance(layer, core.QgsRasterLayer):
            return self._inputs.raster(layer)
        if isinstance(layer, core.QgsVectorLayer):
            return self._inputs.vector(layer)
        raise core.QgsProcessingException(f"'{layer.name()}' is neither a raster nor a vector layer.")


def _styled_field(layer: core.QgsMapLayer, entry: Entry) -> dict[str, str]:
    """A list of layers has no box for a field, so it is the one that the layer is coloured or labelled by."""
    if not isinstance(layer, core.QgsVectorLayer) or "field_from" not in entry:
        return {}
    if entry["field_from"] == "colours":
        name = getattr(layer.renderer(), "classAttribute", str)()
    else:
        name = layer.labeling().settings().fieldName if layer.labelsEnabled() else ""
    name = name.strip().removeprefix('"').removesuffix('"')
    return {"field": name} if name in layer.fields().names() else {}


def _typed(value: Any, kind: str) -> Any:
    if kind == "json":
        with suppress(ValueError):
            return json.loads(value)
    if kind == "list":
        return [one.strip() for one in value.strip("[] ").split(";" if ";" in value else ",")]
    return value
