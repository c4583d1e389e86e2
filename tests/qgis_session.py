"""Runs in QGIS's own Python, with the plugin installed, and prints what happened: qgis_session.py OUT AREA."""

import json
import os
import sys
from pathlib import Path

from qgis import core

folder, area = map(Path, sys.argv[1:])
application = core.QgsApplication([], False)
application.initQgis()
sys.path += [f"{application.pkgDataPath()}/python/plugins", os.environ["SLIPMAP_PLUGINS"]]
import processing  # noqa: E402

import slipmap_qgis  # noqa: E402

(plugin := slipmap_qgis.classFactory(None)).initProcessing()
project, found = core.QgsProject.instance(), {}


class Feedback(core.QgsProcessingFeedback):
    def __init__(self, cancel_at=None):
        super().__init__()
        self.stages, self.warnings, self.errors, self.cancel_at = [], [], [], cancel_at

    def setProgressText(self, text):
        self.stages.append(text)
        if text == self.cancel_at:
            self.cancel()

    def pushWarning(self, text):
        self.warnings.append(text)

    def reportError(self, text, is_fatal=False):
        self.errors.append(text)


def run(name, feedback=None, **parameters):
    """The outputs and the layers to load; or the error."""
    context, feedback = core.QgsProcessingContext(), feedback or Feedback()
    context.setProject(project)
    try:
        outputs = processing.run(f"slipmap:{name}", parameters, feedback=feedback, context=context)
    except core.QgsProcessingException as error:
        return {"error": " ".join([str(error), *feedback.errors])}
    loaded, ticked = {}, []
    for source in context.layersToLoadOnCompletion():
        details = context.layerToLoadOnCompletionDetails(source)
        layer = core.QgsProcessingUtils.mapLayerFromString(source, context, typeHint=details.layerTypeHint)
        project.addMapLayer(context.takeResultLayer(layer.id()))
        details.postProcessor().postProcessLayer(layer, context, feedback)
        is_raster = isinstance(layer, core.QgsRasterLayer)
        legend = layer.legendSymbologyItems() if is_raster else [[one.label()] for one in layer.renderer().categories()]
        loaded[details.name] = legend[-1][0]
        ticked += [details.name] * project.layerTreeRoot().findLayer(layer.id()).isVisible()
        project.removeMapLayer(layer)
    return outputs | {"loaded": loaded, "ticked": ticked}


def added(layer):
    assert layer.isValid()
    return project.addMapLayer(layer)


dem = added(core.QgsRasterLayer(str(area / "dem.tif"), "Heights"))
slides = added(core.QgsVectorLayer(str(area / "slides.gpkg"), "Slides"))
slides.setSubsetString("fid <= 150")
slides.selectByIds(list(range(31, 181)))
rocks = added(core.QgsVectorLayer(f"Polygon?crs={dem.crs().authid()}&field=note&field=rock", "Rock = 1.b", "memory"))
rocks.startEditing()  # The edits are never saved.
for at, rock in enumerate(("shale", "grès")):
    feature, box = core.QgsFeature(rocks.fields()), dem.extent()
    box.setXMinimum(box.xMinimum() + at * 2000), box.setXMaximum(box.xMaximum() if at else box.xMinimum() + 2000)
    feature.setAttributes(["x", rock]), feature.setGeometry(core.QgsGeometry.fromRect(box))
    rocks.addFeature(feature)
rocks.setRenderer(core.QgsCategorizedSymbolRenderer("rock"))
study = {
    "DEM": dem,
    "INVENTORY": core.QgsProcessingFeatureSourceDefinition(slides.id(), True),
    "CLASSES": [rocks],
    "CAVEAT": "-1 = a caveat",
    "MODEL_LEVEL_NAMES": "baja, media, alta",
    "OUTPUT_REPORT": False,
    "VALIDATION_REPEATS": 1,
    "OUT": str(folder / "first"),
}
found["map"] = run("map", feedback := Feedback(), **study)
found["stages"], found["warnings"] = feedback.stages, feedback.warnings
files = sorted(map(str, (folder / "first").rglob("*")))
found["cancelled"] = run("map", Feedback("Mapping"), **study, OVERWRITE=True, SEED=1)
found["refused"] = run("map", **study)
found["is_untouched"] = files == sorted(map(str, (folder / "first").rglob("*")))
found["assess"] = run("assess", RESULT=study["OUT"], FEATURES=rocks, FEATURES_FIELD="rock", OUT=str(folder / "plots"))
found["check"] = run("check", DEM=dem, DISTANCES=[str(area / "road.gpkg")])
found["predict"] = run("predict", RESULT=study["OUT"], DEM=dem, OUTPUT_REPORT=False, OUT=str(folder / "again"))
found["validate"] = run("validate", MAP=found["map"].get("SCORE"), INVENTORY=slides, DEM=dem, OUT=str(folder / "test"))
dem.dataProvider().setUserNoDataValue(1, [core.QgsRasterRange(0, 1000)])
found["gaps"] = run("map", DEM=dem, OUTPUT_REPORT=False, OUT=str(folder / "gaps"))
feet = added(core.QgsRasterLayer(str(folder / "feet.tif"), "Feet"))
feet.setRenderer(core.QgsSingleBandGrayRenderer(feet.dataProvider(), 2))
feet.dataProvider().setUserNoDataValue(2, [core.QgsRasterRange(-9999, -9999)])
table = added(core.QgsVectorLayer(str(folder / "table.csv"), "Without geometry"))
found["feet"] = run(
    "map", DEM=feet, INVENTORY=table, INVENTORY_WHERE="year=2000", OUTPUT_REPORT=False, OUT=str(folder / "ft")
)
burnt = {"DEM": str(area / "dem.tif"), "MEASURED": [str(folder / "burn.tif")], "INVENTORY": table}
found["question"] = run("check", **burnt)
found["answer"] = run("check", **burnt, ANSWERS="--nodata burn.tif=none", MORE_INVENTORIES=[str(area / "slides.gpkg")])
rocks.setRenderer(core.QgsRuleBasedRenderer.convertFromRenderer(rocks.renderer()))
found["no field"] = run("check", DEM=dem, CLASSES=[rocks])
found["demo"] = run("demo", Feedback("Sampling the factors"), OUT=str(folder / "demo"))
found["setup"] = run("setup")
os.environ["SLIPMAP_PROGRAM"] = sys.executable
found["wrong program"] = run("check", DEM=dem)
print(json.dumps(found), flush=True)
os._exit(0)
