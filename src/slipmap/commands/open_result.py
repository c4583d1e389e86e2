"""`slipmap.open_result`."""

from pathlib import Path

from slipmap.results.folder import read_result, result_folder
from slipmap.results.result import Result


def open_result(folder: str | Path) -> Result:
    """Open a result folder that any command, of this or an earlier release, wrote.

    Parameters
    ----------
    folder : str or Path
        The folder, or any file directly in it. The inputs of its study need not exist any more.

    Returns
    -------
    Result
        As the command returned it, but without any objects that were given in memory.

    Raises
    ------
    InputError
        If the folder holds no result, or a damaged one.

    Examples
    --------
    >>> slipmap.open_result("result").summary["method"]
    'ensemble'
    """
    return read_result(result_folder(folder))
