"""Loads a result's layers into the project. Their styles come with their files."""

import json
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
    QgsProviderRegistry,
)

_SHOWN = {
    "change.tif": "Change of the score",
    "stability.tif": "Factor of safety",
    "units.gpkg": "Units",
    "zones.gpkg": "Zones",
    "reach.tif": "Reach",
    "susceptibility.tif": "Susceptibility",
    "clusters.tif": "Clusters",
    "susceptibility.csv": "Sites",
}


class _OwnStyle(QgsProcessingLayerPostProcessorInterface):
    """Processing loads a layer without the style that lies beside it, and always ticks it."""

    def __init__(self, is_ticked: bool) -> None:
        super().__init__()
        self._is_ticked = is_ticked

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        layer.loadDefaultStyle()
        layer.triggerRepaint()
        if (node := context.project().layerTreeRoot().findLayer(layer.id())) is not None:
            node.setItemVisibilityChecked(self._is_ticked)


_STYLERS: list[_OwnStyle] = []
"""Python must keep them until QGIS has used them."""


def load_layers(folder: Path, command: str, context: Any) -> dict[str, str]:
    """Gives the files that other algorithms may want, by the names of the outputs."""
    if command == "assess":
        path = folder / "assessment.gpkg"
        parts = QgsProviderRegistry.instance().querySublayers(str(path))
        shown = {
            f"{path}|layername={one.name()}": one.name().capitalize() for one in parts if one.name() != "layer_styles"
        }
        found = {"ASSESSMENT": path, "REPORT": folder / "assessment.html"}
    else:
        summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
        names = [
            name for name in _SHOWN if name in summary["maps"] and not (name == "clusters.tif" and summary["levels"])
        ]
        shown = {str(folder / name): _SHOWN[name] for name in names}
        found = {name.upper(): folder / f"{name}.tif" for name in ("susceptibility", "reach", "score")}
        found["REPORT"] = folder / "report.html"
    for at, (source, name) in enumerate(shown.items() if context.project() else ()):
        hint = QgsProcessingUtils.LayerHint.Raster if source.endswith(".tif") else QgsProcessingUtils.LayerHint.Vector
        details = QgsProcessingContext.LayerDetails(f"{name} ({folder.name})", context.project(), "", hint)
        details.forceName, details.layerSortKey = True, -at
        context.addLayerToLoadOnCompletion(source, details)
        # An older QGIS ignores the order, and the start levels would hide the ground that landslides reach.
        _STYLERS.append(_OwnStyle(not (name == "Susceptibility" and "Reach" in shown.values())))
        context.layerToLoadOnCompletionDetails(source).setPostProcessor(_STYLERS[-1])
    return {name: str(path) for name, path in found.items() if path.exists()}
