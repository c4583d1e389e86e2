"""`slipmap predict`."""

from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from pathlib import Path

from slipmap.commands.open_result import open_result
from slipmap.commands.running import run_command
from slipmap.core.codes import Code
from slipmap.core.diagnostics import collecting
from slipmap.core.errors import InputError
from slipmap.core.tasks import Progress
from slipmap.models.saving import load_model
from slipmap.pipeline.predicting import predict_area
from slipmap.pipeline.resolve.model_cells import on_model_cells
from slipmap.pipeline.resolve.prediction import get_model_slopes, report_unused_in_prediction, study_for_model
from slipmap.results.folder import result_folder
from slipmap.results.migrations import add_recorded_answers
from slipmap.results.result import Result
from slipmap.study.files import as_study, load_study
from slipmap.study.schema import Study


def predict(
    result: Result | str | Path,
    study: Study | str | Path,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    executor: Executor | str | None = None,
    progress: Progress | None = None,
) -> Result:
    """Apply the model of an earlier map to another area, or to changed layers of the same one.

    Factors are matched by name and categories by label, and the level breaks stay as they were. On the same DEM or
    table, whatever the study does not give stays as it was. An object in memory is the same only as itself, and only
    for the `Result` that was made from it.

    Parameters
    ----------
    result : Result, str or Path
        The earlier map, or its folder.
    study : Study, str or Path
        The layers to score. Its landslides and its method are not used.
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
        A map that has not been validated.

    Raises
    ------
    InputError
        For any fault in the input. Nothing is written.

    Examples
    --------
    >>> study = slipmap.Study(dem="dem.tif", without=["geology"], output={"report": False})
    >>> slipmap.predict("result", study).warnings[0]
    "'geology' was left out, so every cell is scored without it."
    """
    folder = result.folder if isinstance(result, Result) else result_folder(result)
    if out is not None and Path(out).expanduser().resolve() == folder:
        message = f"{folder} holds the saved model's own result, which would be lost. Choose another folder."
        raise InputError(message, Code.CANNOT_WRITE, "out")
    if isinstance(result, Result) and result.model:
        model, saved = result.model, result.study
    else:
        model, saved = load_model(folder / "model.npz"), load_study(folder / "study.toml")
    origin = _whole(result)
    asked = as_study(study, to_predict=True)
    with collecting() as said:
        saved = add_recorded_answers(saved, origin) if origin else saved
        report_unused_in_prediction(asked, saved)
        matched = on_model_cells(study_for_model(asked, saved, model), model)
    is_same_dem = bool(matched.surface and saved.surface and matched.surface.source == saved.surface.source)
    work = partial(predict_area, model, folder.name, origin, asked.without, is_same_dem)
    slopes = get_model_slopes(model, matched, saved)
    known = (*asked.file.notes, *said)
    return run_command(matched, work, out, overwrite, executor, progress, known, model_slopes=slopes)


def _whole(result: Result | str | Path) -> Result | None:
    """None if only its model and its study were kept."""
    with suppress(InputError):
        found = result if isinstance(result, Result) else open_result(result)
        found.own(found.folder / "summary.json")
        return found
    return None
