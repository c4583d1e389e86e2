from functools import partial

import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from landscapes import write_raster
from slipmap import map_susceptibility
from slipmap.io.raster.bands import Band
from slipmap.pipeline.tiles.stage import Stage
from slipmap.products import catalogue
from slipmap.products.product import Product

SWITCHED_ON = {"zones": True, "report": False}


def worst_nearby(raster, cells):
    padded = np.nan_to_num(raster.read(cells.window.padded(3)))
    return {"worst": cells.take(np.ascontiguousarray(maximum_filter(padded, 7)[3:-3, 3:-3]))}


def make_worst_nearby(finished):
    with finished.open("score") as raster:
        finished.run(Stage("Looking around", partial(worst_nearby, raster), {"worst": Band("worst.tif", "worst")}))


@pytest.mark.parametrize("tile_size", [16, 256])
def test_a_product_is_one_entry_and_reads_finished_rasters_across_tiles(land, tmp_path, monkeypatch, tile_size):
    monkeypatch.setattr(catalogue, "PRODUCTS", [Product("output.zones", ("score",), make_worst_nearby)])
    dem = write_raster(tmp_path / "dem.tif", np.where(land.rock == 10, np.nan, land.heights))
    result = map_susceptibility(land.study(dem=dem, run={"tile_size": tile_size}, output=SWITCHED_ON))
    score = result.raster("score").values
    expected = np.where(np.isnan(score), np.nan, maximum_filter(np.nan_to_num(score), 7, mode="constant"))
    assert np.array_equal(result.raster("worst"), expected, equal_nan=True)
