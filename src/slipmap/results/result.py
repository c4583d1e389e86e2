"""What a command returns."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy import rioxarray
lazy import xarray as xr
lazy from PIL import Image

from slipmap.core.codes import Code, Severity
from slipmap.core.columns import TableRows
from slipmap.core.diagnostics import Diagnostic
from slipmap.core.errors import InputError, find_name
from slipmap.io.pictures import data_url
from slipmap.io.table.writer import read_written
from slipmap.models.model import Model
from slipmap.results.samples import load_samples
from slipmap.results.summary import Summary
from slipmap.study.schema import Study


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The contents of a result folder. A notebook shows its verdict, its warnings and its map.

    Attributes
    ----------
    study : Study
        The study with its defaults filled in.
    summary : Summary
        Every figure in the report, as in summary.json.
    verdict : str
        How far the map can be trusted, in a sentence or two.
    diagnostics : tuple of Diagnostic
        The warnings that change how the map may be used, from the gravest down, and then the notes.
    warnings : list of str
        The messages of all the diagnostics.
    samples : pandas.DataFrame
        The cells or sites that the model was fitted and tested on. docs/python.md explains its columns.
    tables : dict
        The rows of each small table, as lists of dicts. `table` gives one as a DataFrame.
    files : dict
        The path of each map by its name, such as ``"susceptibility"`` and ``"score"``.
    folder : Path
        Where the files are.
    report : Path or None
        The page, if one was written.
    model : Model or None
        What `predict` applies. A comparison and a validation have none.

    Examples
    --------
    >>> result = slipmap.open_result("result")
    >>> sorted(result.files)
    ['caution', 'reach', 'reach_score', 'score', 'susceptibility', 'uncertainty']
    >>> round(result.samples["landslide_weight"].sum())
    250
    """

    study: Study
    model: Model | None
    summary: Summary
    tables: dict[str, TableRows]
    folder: Path
    _stamp: list[tuple[int, int]] = field(default_factory=list)
    """The inode and the time of the folder's summary.json, once it is there. Another run changes them."""

    def pinned(self) -> Result:
        """For the commands: from now on, refuse to read the folder if another run replaces it."""
        self._stamp[:] = [_stamp_of(self.folder)]
        return self

    def own(self, path: Path) -> Path:
        """For the commands: a path in the folder, if that still holds this result."""
        if not path.exists():
            raise InputError(f"{path} is no longer there. Put it back, or rerun the study.", Code.MISSING_FILE)
        if self._stamp and self._stamp != [_stamp_of(self.folder)]:
            raise InputError(
                f"Another run has replaced this result in {self.folder}. Use that run's Result, or give each run a "
                "folder of its own.",
                Code.NOT_IN_RESULT,
            )
        return path

    @property
    def verdict(self) -> str:
        return self.summary["verdict"]

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        stored = self.summary["diagnostics"]
        return tuple(
            Diagnostic(one["code"], Severity(one["severity"]), one["message"], one["setting"]) for one in stored
        )

    @property
    def warnings(self) -> list[str]:
        return self.summary["warnings"]

    @property
    def files(self) -> dict[str, Path]:
        # A table of sites, or a layer of units, comes later than its raster here, and so has the name.
        names = sorted(
            (name for name in self.summary["maps"] if "/" not in name), key=lambda one: not one.endswith(".tif")
        )
        return {Path(name).stem: self.folder / name for name in names}

    @property
    def report(self) -> Path | None:
        return self.folder / "report.html" if self.study.output.report else None

    @cached_property
    def samples(self) -> pd.DataFrame:
        return load_samples(self.own(self.folder) / "samples.npz")

    def raster(self, name: str) -> xr.DataArray:
        """One of the rasters. Its cells are read only when they are used.

        Its file stays open while the array lives. Before a run replaces the folder, take a ``.load().copy()`` of what
        you want to keep and delete the array, since Windows cannot replace an open file.

        Parameters
        ----------
        name : str
            ``"susceptibility"`` (levels from 1, the lowest), ``"score"`` (higher is more susceptible),
            ``"reach"``, ``"reach_score"``, ``"uncertainty"``, ``"caution"``, ``"clusters"``, ``"surveyed"``,
            ``"units"``, ``"change"``, ``"safety"`` or any other that it has; or the name of an exported factor.

        Returns
        -------
        xarray.DataArray
            Floats on the dimensions y and x, with NaN for no data. Its ``rio`` has the CRS and the transform.

        Raises
        ------
        InputError
            If the result has no such raster.

        Examples
        --------
        >>> levels = slipmap.open_result("result").raster("susceptibility")
        >>> levels.dims, float(levels.max()), levels.rio.crs.to_epsg()
        (('y', 'x'), 5.0, 4326)
        """
        files = [Path(one) for one in self.summary["maps"] if one.endswith(".tif")]
        # A factor's file starts with its number. Where a factor is called "score", the map keeps that name.
        paths = {re.sub(r"^\d+_", "", one.stem): self.folder / one for one in reversed(files)}
        if not paths:
            advice = (
                'Its rows are in table("susceptibility").' if self.files else "Only `map` and `predict` write them."
            )
            raise InputError(f"This result has no rasters. {advice}", Code.NOT_IN_RESULT)
        name = find_name(re.sub(r"\W+", "_", name).strip("_"), sorted(paths), "The result has no raster")
        array: Any = rioxarray.open_rasterio(self.own(paths[name]), masked=True, lock=False)
        return array.squeeze("band", drop=True).rename(name)

    def table(self, name: str) -> pd.DataFrame:
        """One of the tables.

        Parameters
        ----------
        name : str
            The name of its CSV file, such as ``"levels"``, ``"classes"``, ``"clusters"`` or ``"comparison"``. Where
            the input was a table, ``"susceptibility"`` has its rows in order, with their scores and levels.

        Returns
        -------
        pandas.DataFrame
            A new frame, with the columns of that file.

        Raises
        ------
        InputError
            If the result has no such table.

        Examples
        --------
        >>> slipmap.open_result("result").table("levels")["name"].tolist()
        ['very low', 'low', 'moderate', 'high', 'very high']
        """
        scored = {name: path for name, path in self.files.items() if path.suffix == ".csv"}
        scored |= {name: self.folder / f"{name}.csv" for name in self.summary["listings"]}
        name = find_name(name, [*self.tables, *scored], "The result has no table")
        return read_written(self.own(scored[name])) if name in scored else pd.DataFrame(self.tables[name])

    def _repr_html_(self) -> str:
        def items(severity: Severity) -> str:
            return "".join(f"<li>{escape(one.message)}</li>" for one in self.diagnostics if one.severity == severity)

        notes = (
            f"<details><summary>Notes</summary><ul>{found}</ul></details>" if (found := items(Severity.NOTE)) else ""
        )
        # The class keeps a notebook from reading dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.verdict)}</b></p>'
            f"<ul>{items(Severity.WARNING)}</ul>{notes}{_picture(self.folder / 'figures' / 'map.png')}</div>"
        )

    def __repr__(self) -> str:
        rest = f" See its diagnostics ({len(self.warnings)})." if self.warnings else ""
        return f"<slipmap.Result in {self.folder}: {self.verdict}{rest}>"


def _stamp_of(folder: Path) -> tuple[int, int]:
    found = (folder / "summary.json").stat() if (folder / "summary.json").exists() else None
    return (found.st_ino, found.st_mtime_ns) if found else (0, 0)


def _picture(path: Path) -> str:
    if not path.exists():
        return ""
    with Image.open(path) as image:
        return f'<img src="{data_url(image)}" alt="The map" style="max-width:100%;width:720px">'
