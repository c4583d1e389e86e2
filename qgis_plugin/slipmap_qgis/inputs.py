"""The project's layers as files that slipmap can read, exactly as QGIS shows them."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from .rasters import copy_raster

_READ_ALIKE = (".shp", ".gpkg", ".geojson", ".fgb")


class Inputs:
    """Whatever is not simply a file is copied into the result's folder, where reasons and predictions need it later."""

    def __init__(self, out: Path, context: Any, feedback: QgsProcessingFeedback) -> None:
        self._out, self._context, self._feedback = out, context, feedback
        self._folder: Path | None = None
        self._is_new = not out.exists()

    def raster(self, layer: QgsRasterLayer) -> dict[str, Any]:
        if layer.providerType() != "gdal" or not (path := Path(_source(layer).get("path") or "?")).exists():
            raise QgsProcessingException(f"'{layer.name()}' is not a file. Export it as a GeoTIFF, and give that.")
        provider, bands = layer.dataProvider(), set(layer.renderer().usesBands() if layer.renderer() else ())
        band = min(bands) if len(bands) == 1 else 1
        found: dict[str, Any] = {"field": str(band)} if len(bands) == 1 < layer.bandCount() else {}
        gaps = [(one.min(), one.max()) for one in provider.userNoDataValues(band)]
        keeps_all = provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
        is_part = bool(_source(layer).get("layerName")) or layer.source().startswith(("NETCDF:", "HDF5:"))
        if gaps or keeps_all or is_part or _is_scratch(path):
            path = self._path(layer.name(), ".tif")
            copy_raster(layer.source(), path, band if found else None, gaps, keeps_all)
            self._feedback.pushInfo(f"'{layer.name()}' was copied to {path}.")
            found = {"nodata": "none"} if keeps_all else {}
        return found | {"path": str(path.absolute())} | _crs(layer, provider.crs())

    def vector(self, layer: QgsVectorLayer, source: Any = None) -> dict[str, Any]:
        """`source` has its features as Processing gives them, if only some are wanted."""
        parts = _source(layer)
        path, is_whole = Path(parts.get("path") or "?"), source is None and not layer.subsetString()
        is_as_saved = not layer.isModified() and layer.fields().names() == layer.dataProvider().fields().names()
        is_plain = layer.providerType() == "ogr" and path.suffix.lower() in _READ_ALIKE and path.is_file()
        is_plain = is_plain and not (
            "geometrytype=" in layer.source() or isinstance(parts.get("layerId"), int) or _is_scratch(path)
        )
        if is_whole and is_as_saved and is_plain:
            found = {"path": str(path.absolute())} | _crs(layer, layer.dataProvider().crs())
            found |= {"encoding": layer.dataProvider().encoding()} if _has_own_encoding(layer, path) else {}
            return found | ({"layer": parts["layerName"]} if parts.get("layerName") and path.suffix == ".gpkg" else {})
        return {"path": str(self._copy_features(layer, source or layer))}

    def discard(self) -> None:
        """After a run that failed, so that it leaves nothing."""
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
            for folder in (self._folder.parent, *[self._out] * self._is_new):
                with suppress(OSError):
                    folder.rmdir()

    def _path(self, name: str, suffix: str) -> Path:
        if self._folder is None:  # One for each run, since an earlier result may still need its own.
            (self._out / "inputs").mkdir(parents=True, exist_ok=True)
            self._folder = Path(tempfile.mkdtemp(prefix="run-", dir=self._out / "inputs"))
            self._folder.chmod(self._out.stat().st_mode)
        stem = "".join(one if one.isalnum() else "_" for one in name)[:60] or "layer"
        while (self._folder / f"{stem}{suffix}").exists():
            stem += "_"
        return self._folder / f"{stem}{suffix}"

    def _copy_features(self, layer: QgsVectorLayer, source: Any) -> Path:
        path = self._path(layer.name(), ".gpkg" if layer.isSpatial() else ".csv")
        options = QgsVectorFileWriter.SaveVectorOptions()
        # A field of the user's that is called fid need not be unique.
        options.driverName, options.fileEncoding, options.layerOptions = "GPKG", "UTF-8", ["FID=slipmap_row"]
        if not layer.isSpatial():  # slipmap finds a table's coordinates itself.
            options.driverName, options.layerOptions = "CSV", []
        writer = QgsVectorFileWriter.create(
            str(path), source.fields(), source.wkbType(), layer.crs(), self._context.transformContext(), options
        )
        # A selection that was made before the filter still holds the features that this hides.
        count, shown = 0, set(layer.allFeatureIds()) if layer.subsetString() else None
        for feature in (one for one in source.getFeatures() if shown is None or one.id() in shown):
            if writer.hasError() or not writer.addFeature(feature):
                raise QgsProcessingException(f"Cannot copy '{layer.name()}' to {path}: {writer.errorMessage()}")
            count += 1
        del writer  # That closes the file.
        if not count:
            raise QgsProcessingException(f"'{layer.name()}' has no features, or none is selected or passes its filter.")
        self._feedback.pushInfo(f"'{layer.name()}' was copied to {path}. Its features number {count:,}.")
        return path


def is_partial(value: Any) -> bool:
    """Whether a parameter's value asks for some of a layer's features."""
    return isinstance(value, QgsProcessingFeatureSourceDefinition) and bool(
        value.selectedFeaturesOnly or value.featureLimit >= 0 or getattr(value, "filterExpression", "")
    )


def _source(layer: Any) -> dict[str, Any]:
    return QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())


def _is_scratch(path: Path) -> bool:
    """Whether it is another algorithm's temporary output, which goes when QGIS closes."""
    return Path(QgsProcessingUtils.tempFolder()).resolve() in path.resolve().parents


def _has_own_encoding(layer: QgsVectorLayer, path: Path) -> bool:
    return path.suffix.lower() == ".shp" and layer.dataProvider().encoding() not in ("UTF-8", "System", "")


def _crs(layer: Any, own: QgsCoordinateReferenceSystem) -> dict[str, str]:
    """One that the user has assigned in QGIS counts."""
    crs = layer.crs()
    return {"crs": crs.toWkt(QgsCoordinateReferenceSystem.WKT_PREFERRED)} if crs.isValid() and crs != own else {}
