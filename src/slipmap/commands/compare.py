"""`slipmap compare`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

from slipmap.commands.running import run_command
from slipmap.core.tasks import Progress
from slipmap.pipeline.comparing import compare_methods
from slipmap.pipeline.resolve.methods import named_methods
from slipmap.results.result import Result
from slipmap.study.files import as_study
from slipmap.study.schema import Study


def compare(
    study: Study | str | Path,
    out: str | Path | None = None,
    *,
    methods: Sequence[str | Mapping[str, Any]] | Mapping[str, Any] = (),
    overwrite: bool = False,
    executor: Executor | str | None = None,
    progress: Progress | None = None,
) -> Result:
    """Test several methods on the same factors, sample and folds. No map is written.

    Parameters
    ----------
    study : Study, str or Path
        A study, or the path of a study file.
    out : str or Path, optional
        The folder for the result. Without it, the files go to a temporary folder that lasts until Python exits.
    methods : list or dict, optional
        The names of built-in methods; or a dict from names of your own to scikit-learn classifiers; or a list of
        both. A value of the dict may also be a built-in method's name. The default is every built-in method that
        the study allows. A classifier is cloned, and gets the same standardised factors as the built-in ones.
    overwrite : bool, default False
        Whether to replace an earlier result in that folder. Other files there are never touched.
    executor : concurrent.futures.Executor or str, optional
        What runs the tiles, or a Dask scheduler's address. The default is a thread for each core.
    progress : callable, optional
        It is called with a step's name, the parts of it that are done, and its parts in all.

    Returns
    -------
    Result
        Its ``table("comparison")`` has a row for each method, best first.

    Raises
    ------
    InputError
        For any fault in the input. Nothing is written.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> study = slipmap.Study(dem="dem.tif", inventory="landslides.geojson", output={"report": False})
    >>> result = slipmap.compare(study, methods=["ensemble", "slope", {"bayes": GaussianNB()}])
    >>> sorted(result.table("comparison")["method"])
    ['bayes', 'ensemble', 'slope']
    """
    work = partial(compare_methods, named_methods(methods))
    return run_command(as_study(study), work, out, overwrite, executor, progress)
