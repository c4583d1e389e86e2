"""From a layer to its raster, whether that is a file, tiles, part of an archive or an object in memory."""

from contextlib import closing
from dataclasses import replace

from slipmap.core.grid import Grid
from slipmap.core.tasks import Mapper
from slipmap.io.formats import files_inside, files_of, only_file, require_layer
from slipmap.io.raster.array_bands import array_band
from slipmap.io.raster.attribute_table import class_names
from slipmap.io.raster.gdal_bands import DatasetBand, FileBand, OpenFiles
from slipmap.io.raster.mosaic import joined
from slipmap.io.raster.reader import Raster
from slipmap.io.raster.resample import PlacedRaster
from slipmap.io.raster.stored import Holds
from slipmap.io.raster.true_spacing import at_true_spacing
from slipmap.study.layers import Layer


def open_raster(layer: Layer, holds: Holds = Holds.ANYTHING) -> Raster:
    """As ANYTHING, a file gives its first band, which is enough to know its grid."""
    require_layer(layer)
    if layer.memory:
        is_dataset = hasattr(type(layer.memory.content), "read_masks")
        band = DatasetBand(layer, holds) if is_dataset else array_band(layer)
        for path in files_of(layer) if holds is Holds.CATEGORIES and not layer.field else ():
            band.header = replace(band.header, names=class_names(path, layer)[0])
        return Raster(band, layer, holds)
    if "*" in f"{layer.field}{layer.layer}":
        found = [files_inside(layer, path, "raster") for path in layer.paths]
        paths, rest = [path for inside, _ in found for path in inside.values()], found[0][1]
    else:
        chosen = [only_file(layer, path, "raster") for path in layer.paths]
        paths, rest = [path for path, _ in chosen], chosen[0][1]
    files = OpenFiles()
    if len(paths) == 1:
        return Raster(FileBand(paths[0], rest, holds, files), layer, holds)
    # Notes on a file's bands go under the layer's name, so that each is given once; those on its cells, under its own.
    tiles = [
        Raster(FileBand(path, rest, holds, files), rest.model_copy(update={"path": path, "tiles": ()}), holds)
        for path in paths
    ]
    return joined(tiles, layer)


def raster_grid(layer: Layer) -> Grid:
    return open_raster(layer).grid


def place_raster(layer: Layer, holds: Holds, grid: Grid, mapper: Mapper) -> PlacedRaster:
    """A layer on the map's grid, scanned. Its files are closed, and open again when it is read."""
    with closing(open_raster(layer, holds)) as raster:
        placed = PlacedRaster(raster, grid, mapper=mapper)
        return at_true_spacing(placed, layer, grid) if max(placed.contents.repeats) > 1 else placed
