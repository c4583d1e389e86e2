"""`slipmap validate`."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from slipmap.commands.open_result import open_result
from slipmap.commands.running import run_command
from slipmap.core.codes import Code
from slipmap.core.errors import InputError
from slipmap.core.tasks import Progress
from slipmap.pipeline.resolve.tested_map import make_validation_study
from slipmap.pipeline.validating import ValidationOptions, validate_map
from slipmap.results.result import Result
from slipmap.study.layers import Layer, LayerInput


def validate(
    raster: Result | LayerInput,
    inventory: LayerInput,
    out: str | Path | None = None,
    *,
    mask: LayerInput | None = None,
    dem: LayerInput | None = None,
    is_reversed: bool = False,
    order: Sequence[str] | None = None,
    unmapped: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Score a susceptibility map from any tool against known landslides.

    Only you know whether the map has seen these landslides. If it has, the figures flatter it.

    Parameters
    ----------
    raster : Result or layer
        A raster of scores or levels, or polygons with a field of them, in which higher is more susceptible. `Study`
        says what a layer can be. A result, or its folder, stands for its scores.
    inventory : layer, list or dict
        The landslides, as in `Study`.
    out : str or Path, optional
        The folder for the result. Without it, the files go to a temporary folder that lasts until Python exits.
    mask : layer, optional
        The area to test on.
    dem : layer, optional
        Heights, for the AUC on sloping ground and that of slope alone.
    is_reversed : bool, default False
        Whether lower values are the more susceptible.
    order : list of str, optional
        The names of the map's classes, from the lowest to the highest. Names such as "very high" need none. A
        class that is omitted counts as not mapped.
    unmapped : {"lowest", "skip"}, optional
        Whether ground on which the map has no value counts as its lowest level, or is left out with its landslides.
        By default a raster's no data is left out, and gaps between polygons that hold landslides are an error.
    seed : int, default 0
        For the sample of cells and the interval.
    workers : int, optional
        How many threads to use. The default is one for each core.
    overwrite : bool, default False
        Whether to replace an earlier result in that folder. Other files there are never touched.
    progress : callable, optional
        It is called with a step's name, the parts of it that are done, and its parts in all.

    Returns
    -------
    Result
        The figures are in ``summary["validation"]["test"]``.

    Raises
    ------
    InputError
        For any fault in the input. Nothing is written.

    Examples
    --------
    >>> tested = slipmap.validate("result/score.tif", "landslides.geojson")
    >>> tested.summary["validation"]["test"]["landslides"]
    250
    """
    if unmapped not in (None, "lowest", "skip"):
        raise InputError(f"'unmapped' cannot be '{unmapped}'. Give lowest or skip.", Code.INVALID_SETTING, "unmapped")
    make_study = partial(
        make_validation_study, _get_layer(raster), inventory, mask, seed=seed, run={"workers": workers}
    )
    study, study_without_dem = make_study(dem, unmapped == "lowest"), None
    assert study.inventory is not None
    changes = {"inventory": {"surveyed": study.inventory.surveyed or "all", "learn_from": "whole"}}
    if dem is not None:
        with suppress(InputError):  # Polygons without a field take their extent from the DEM.
            study_without_dem = make_study(None, False).with_changes(**changes)
    options = ValidationOptions(is_reversed, order, unmapped, study.inventory.surveyed is not None, study_without_dem)
    work, study = partial(validate_map, options), study.with_changes(**changes)
    # Where the map has no data nothing is scored, so its gaps need no warning.
    return run_command(study, work, out, overwrite, None, progress, (), [Code.FACTOR_GAPS])


def _get_layer(raster: Result | LayerInput) -> LayerInput:
    """Return the scores of a result or of its folder, and any other map as it is."""
    path = raster.path if isinstance(raster, Layer) else raster
    if isinstance(path, str | Path) and (Path(path).expanduser() / "summary.json").is_file():
        raster = open_result(path)
    if not isinstance(raster, Result):
        return raster
    if "score" not in raster.files:
        message = f"The result in {raster.folder} is not a raster map: it has no score.tif. Give one of a grid."
        raise InputError(message, Code.NOT_IN_RESULT)
    return raster.own(raster.files["score"])
