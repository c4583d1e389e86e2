"""Whether a place is on the map."""

import numpy as np

from slipmap.core.compiled import Array
from slipmap.pipeline.tiles.outputs import BEYOND_THE_DEM
from slipmap.products.rasters import Worst

STATUSES = ("mapped", "partly mapped", "no data", "off the map", "no position")
MAPPED, PARTLY_MAPPED, NO_DATA, OFF_THE_MAP, NO_POSITION = range(len(STATUSES))


def may_be_reached_from_beyond(worst: Worst) -> Array:
    """Return a mask of the places whose reach level is only a lower bound, since slopes beyond the DEM are unseen."""
    return worst.cautions & BEYOND_THE_DEM > 0


def statuses_of(worst: Worst, on_grid: Array, is_whole: Array) -> Array:
    is_mapped = worst.levels[0] > 0
    return np.select([is_mapped & is_whole, is_mapped, on_grid > 0], [MAPPED, PARTLY_MAPPED, NO_DATA], OFF_THE_MAP)
