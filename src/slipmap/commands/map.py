"""`slipmap map`."""

from concurrent.futures import Executor
from pathlib import Path

from slipmap.commands.running import run_command
from slipmap.core.tasks import Progress
from slipmap.pipeline.mapping import map_area
from slipmap.results.result import Result
from slipmap.study.files import as_study
from slipmap.study.schema import Study


def map_susceptibility(
    study: Study | str | Path,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    executor: Executor | str | None = None,
    progress: Progress | None = None,
) -> Result:
    """Make a susceptibility map, and find how far it can be trusted.

    Parameters
    ----------
    study : Study, str or Path
        A study, or the path of a study file.
    out : str or Path, optional
        The folder for the result. Without it, the files go to a temporary folder that lasts until Python exits.
    overwrite : bool, default False
        Whether to replace an earlier result in that folder. Other files there are never touched.
    executor : concurrent.futures.Executor or str, optional
        What runs the tiles, or a Dask scheduler's address. The default is a thread for each core.
    progress : callable, optional
        It is called with a step's name, the parts of it that are done, and its parts in all.

    Returns
    -------
    Result
        The rasters, the tables and the report. Read its ``verdict`` and its ``diagnostics`` first.

    Raises
    ------
    InputError
        For any fault in the input. Nothing is written.

    Examples
    --------
    >>> study = slipmap.Study(dem="dem.tif", inventory="landslides.geojson", output={"report": False})
    >>> result = slipmap.map_susceptibility(study)
    >>> result.summary["validation"]["has_skill"]
    True

    With a scikit-learn classifier of your own:

    >>> from sklearn.linear_model import LogisticRegression
    >>> own = slipmap.map_susceptibility(study.with_changes(model={"method": LogisticRegression()}))
    >>> own.raster("score").shape
    (344, 403)
    """
    return run_command(as_study(study), map_area, out, overwrite, executor, progress)
