"""A model holds only for cells of about its own size, since finer ones show steeper and rougher ground."""

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.diagnostics import collecting, report
from slipmap.core.errors import InputError, listing
from slipmap.factors import waves
from slipmap.io.formats import require_layer
from slipmap.io.raster.gdal_state import check_proj_database
from slipmap.models.model import Model
from slipmap.pipeline.read.grid_choice import grid_of
from slipmap.pipeline.read.inputs import Inputs
from slipmap.study.schema import Study
from slipmap.study.sections import GridSettings

_MOST_RATIO = 1.25
_OF_ONE_CELL = ("elevation", "depth", *waves.ATTRIBUTES)
"""The factors from a DEM that do not look at a cell's neighbours."""


def on_model_cells(study: Study, model: Model) -> Study:
    """With a grid that averages a finer DEM to the model's cells, unless the study has a grid of its own."""
    if study.grid or not (study.surface and model.cell_size and _shape_factors(study, model)):
        return study
    check_proj_database()
    require_layer(study.surface)
    with collecting():  # The run says all this again.
        grid = grid_of(study, {}, None)
    if (times := model.cell_size / grid.cell_size) < _MOST_RATIO:
        return study
    report(
        Code.UNLIKE_TRAINING,
        f"The cells of {study.surface.name} are {grid.cell_size:.3g} m and the model's were {model.cell_size:.3g} m. "
        "It was averaged to match, and the map has the model's cells.",
        "grid",
    )
    a, b, _, d, e, _ = grid.transform[:6]
    return Study.assembled(study, grid=GridSettings(spacing=(times * np.hypot(a, d), times * np.hypot(b, e))))


def check_cells(model: Model, learnt_dem_cells: float | None, inputs: Inputs) -> None:
    """`learnt_dem_cells` is the metres of the cells of the model's DEM, if it is known. Its map's may be finer."""
    study, grid = inputs.study, inputs.grid
    if not (grid and model.cell_size):
        return
    shapes, own = _shape_factors(study, model), max(grid.cell_size, inputs.dem_cell_size or 0)
    learnt = max(model.cell_size, learnt_dem_cells or 0)
    if shapes and own >= _MOST_RATIO * learnt:
        message = (
            f"The terrain's cells are {own:.3g} m and the model's were {learnt:.3g} m. Coarser cells smooth "
            f"{listing(shapes, 3)}, so the ground seems safer than it is, however the DEM is resampled. Give a DEM "
            f"with finer detail, or make the model again on cells of {own:.3g} m: --set grid.spacing=SIZE, in the "
            "units of its CRS."
        )
        if not (study.grid and study.grid.bounds):
            raise InputError(message, Code.MODEL_MISMATCH, "grid.spacing")
        report(Code.UNLIKE_TRAINING, message, "grid.spacing")
    elif not 1 / _MOST_RATIO < grid.cell_size / model.cell_size < _MOST_RATIO:
        report(
            Code.UNLIKE_TRAINING,
            f"The cells are {grid.cell_size:.3g} m and the model's were {model.cell_size:.3g} m. Slope and curvature "
            "depend on cell size, so any factor of that kind has changed its meaning.",
            "grid.spacing",
        )


def _shape_factors(study: Study, model: Model) -> list[str]:
    """The model's factors that come from the shape of the study's DEM."""
    learnt = [column.name for column in model.columns if study.surface and column.name in study.factors]
    return [name for name in learnt if not (study.factors[name].origin or name.casefold() in _OF_ONE_CELL)]
