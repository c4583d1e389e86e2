"""The files of a result folder, other than its maps and its report: writing them, and reading them back."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

from slipmap.core.codes import Code
from slipmap.core.columns import TableRows
from slipmap.core.diagnostics import Diagnostic
from slipmap.core.errors import InputError
from slipmap.evaluate.figures import no_validation
from slipmap.io.table.writer import plain, read_written, write_json, write_rows
from slipmap.models.saving import can_be_saved, load_model, save_model
from slipmap.results.result import Result
from slipmap.results.samples import SampleTable, save_samples
from slipmap.results.summary import Command, Summary, new_summary, set_diagnostics
from slipmap.study.comments import with_comments_of
from slipmap.study.files import load_study, study_text

_MAP_SUFFIXES = (".tif", ".csv", ".gpkg")
# What slipmap 0.1 could write, since its summaries do not list their files. Nothing new belongs here.
_FIRST_MAPS = (
    "susceptibility.*",
    "score.tif",
    "uncertainty.tif",
    "caution.tif",
    "clusters.tif",
    "zones.gpkg",
    "factors/*",
)
_FIRST_TABLES = ("levels", "clusters", "responses", "sweep", "models", "comparison", "agreement", "learning_curves")
_ADDED_LATER = (
    "level_rule",
    "landslides_per_km2",
    "classes",
    "reach",
    "reach_levels",
    "units",
    "unit_levels",
    "change",
    "models_agree",
    "stability",
    "listings",
    "stable_curves",
)


def write_result(result: Result, samples: SampleTable, staging: Path, study_file: Path | None) -> None:
    """Write into `staging` the files that are to lie in the result's folder. `study_file` is the one that ran."""
    for name, rows in result.tables.items():
        write_rows(staging / f"{name}.csv", rows)
    write_json(staging / "summary.json", result.summary)
    text = study_text(result.study, result.folder)
    if study_file == result.folder / "study.toml" and study_file.exists():
        text = with_comments_of(study_file, text)
    (staging / "study.toml").write_text(text, encoding="utf-8")
    save_samples(samples, staging / "samples.npz")
    if result.model and can_be_saved(result.model):
        save_model(result.model, staging / "model.npz")


def map_files(folder: Path, patterns: Iterable[str] = ("**/*",)) -> list[str]:
    paths = (path for pattern in patterns for path in folder.glob(pattern) if path.suffix in _MAP_SUFFIXES)
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def result_folder(path: str | Path) -> Path:
    """The folder that a path names, or that holds the file that it names."""
    found = Path(path).expanduser().resolve()
    return found.parent if found.is_file() else found


def read_result(folder: Path) -> Result:
    summary = _read_summary(folder)
    stored: Mapping[str, Any] = summary
    tables = {name: stored.get(name) for name in summary["tables"]}
    for name in (name for name, rows in tables.items() if not isinstance(rows, list)):
        tables[name] = _read_rows(folder / f"{name}.csv")
    model = load_model(folder / "model.npz") if (folder / "model.npz").exists() else None
    return Result(
        load_study(folder / "study.toml"), model, summary, cast(dict[str, TableRows], tables), folder
    ).pinned()


def _read_summary(folder: Path) -> Summary:
    try:
        stored = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
        empty: Mapping[str, Any] = new_summary("map", "", cast(Any, {}))
        later = {key: empty[key] for key in _ADDED_LATER}
        summary = later | stored if "command" in stored else _from_first_release(stored, folder)
        if not Summary.__required_keys__ <= summary.keys():
            raise KeyError
    except FileNotFoundError, NotADirectoryError:
        message = f"There is no result in {folder}: it has no summary.json. Give a folder that slipmap wrote."
        raise InputError(message, Code.MISSING_FILE) from None
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        message = f"{folder / 'summary.json'} is damaged, or is not slipmap's. Rerun the study.toml beside it."
        raise InputError(message, Code.UNREADABLE_INPUT) from None
    return cast(Summary, summary)


def _from_first_release(stored: Any, folder: Path) -> Summary:
    """slipmap 0.1 wrote only the keys of the command at hand, and warnings without codes."""
    marks: dict[str, Command] = {"comparison": "compare", "model": "predict", "method": "map", "levels": "validate"}
    command = [command for key, command in marks.items() if key in stored]
    summary = new_summary(command[0] if command else "map", stored["verdict"], stored)
    cast(dict[str, Any], summary).update(stored, validation=no_validation() | stored["validation"])
    set_diagnostics(summary, [Diagnostic.of(Code.UNCODED, message) for message in stored["warnings"]])
    summary["maps"] = map_files(folder, _FIRST_MAPS)
    summary["tables"] = [name for name in _FIRST_TABLES if (folder / f"{name}.csv").exists()]
    return summary


def _read_rows(path: Path) -> TableRows:
    """A column that has a share beside it holds class names, even if they look like numbers."""
    try:
        names = read_written(path).columns
        frame = read_written(path, [name.removesuffix("_share") for name in names if name.endswith("_share")])
    except OSError, ValueError:
        raise InputError(
            f"{path} is missing or damaged. Rerun the study.toml beside it.", Code.UNREADABLE_INPUT
        ) from None
    return plain(frame.to_dict("records"))
