"""Study files: TOML, with paths relative to the file."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from slipmap.core.codes import Code
from slipmap.core.diagnostics import Diagnostic
from slipmap.core.errors import InputError
from slipmap.core.text import UTF8_ENCODINGS, detect_encoding
from slipmap.study.schema import Study, StudyFile

_CANNOT_RERUN = """\
# This study cannot rerun as it is: each value in <angle brackets> was an object in memory.
# Put a file's path in its place, or give the object again: slipmap.load_study(...).with_changes(...).

"""


def load_study(path: str | Path) -> Study:
    """Read and validate a study file.

    Parameters
    ----------
    path : str or Path
        A TOML file, such as the ``study.toml`` of a result. Paths in it are relative to it.

    Returns
    -------
    Study
        Its layers have not been opened yet; `check` does that.

    Raises
    ------
    InputError
        If the file cannot be read, or the study is not valid.

    Examples
    --------
    >>> study = slipmap.load_study("study.toml")
    >>> list(study.factors)
    ['geology']
    """
    settings, file = read_settings(Path(path))
    return build_study(settings, Path(path).resolve().parent, file)


def as_study(given: Study | str | Path, to_predict: bool = False) -> Study:
    if not isinstance(given, Study | str | os.PathLike):
        message = f"A {type(given).__name__} is not a study. Pass Study(dem=...) or Study(table=...) for it."
        raise InputError(message, Code.INVALID_SETTING)
    if not isinstance(given, Study) and Path(given).suffix.lower() != ".toml":
        raise InputError(
            f"{Path(given).name} is not a study file. Pass Study(dem=...) or Study(table=...) for it.",
            Code.INVALID_SETTING,
        )
    study = given if isinstance(given, Study) else load_study(given)
    if study.is_prediction and not to_predict:
        raise InputError(
            "This study holds the inputs of a prediction, and not what its model learnt from. To repeat it, give its "
            "folder and this file to `slipmap predict`.",
            Code.CONFLICTING_SETTINGS,
        )
    return study


def build_study(settings: dict[str, Any], folder: Path | None = None, file: StudyFile | None = None) -> Study:
    """Validate settings whose relative paths start at `folder`."""
    return Study.model_validate(settings, context={"folder": folder, "file": file or StudyFile()})


def read_settings(path: Path) -> tuple[dict[str, Any], StudyFile]:
    """A study file's keys, not yet validated, and what was assumed in reading it."""
    try:
        data = path.read_bytes()
    except OSError as error:
        message = f"Cannot read the study file {path}: {error.strerror}. Check the path."
        raise InputError(message, Code.MISSING_FILE) from None
    try:
        text = data.decode(encoding := detect_encoding(data)[0])
        settings = tomllib.loads(text)
    except UnicodeError:
        raise InputError(f"{path.name} is not text. Save it as UTF-8.", Code.UNREADABLE_INPUT) from None
    except tomllib.TOMLDecodeError as error:
        message = f"{path.name} is not valid TOML: {error}. {_remedy(text, str(error))}"
        raise InputError(message, Code.UNREADABLE_INPUT) from None
    message = f"{path.name} is not UTF-8, and was read as {encoding}. If names look wrong, save it as UTF-8."
    notes = () if encoding in UTF8_ENCODINGS else (Diagnostic.of(Code.ENCODING, message),)
    return settings, StudyFile(path.resolve(), notes)


def _remedy(text: str, complaint: str) -> str:
    number = re.search(r"at line (\d+)", complaint)
    line = text.split("\n")[int(number[1]) - 1 if number else -1].strip()
    if "\\" not in line:
        return "Put text in straight quotes, and write decimals with a point."
    cured = line.replace("\\", "/") if "'" in line else re.sub(r'"([^"]*\\[^"]*)"', r"'\1'", line)
    return f"In double quotes a backslash starts an escape. Put a Windows path in single quotes, or use /: {cured}"


def study_text(study: Study, folder: Path | None) -> str:
    """The study as a file that is to lie in `folder`; without one, with files by name alone."""
    settings = study.model_dump(mode="json", exclude_none=True, context={"folder": folder, "by_name": not folder})
    return (_CANNOT_RERUN if study.objects else "") + tomli_w.dumps(settings)
